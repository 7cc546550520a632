//! The link from a message to the schema that it was written with.

use egui::Ui;

use crate::client::payload::SchemaId;
use crate::client::schemas::VersionName;
use crate::window::console::{Answer, Page, Scene};
use crate::window::widgets::Button;

/// Remembers the last schema that it looked up, because neighbouring messages usually share it.
#[derive(Default)]
pub struct SchemaLink(Option<(SchemaId, Lookup)>);

type Lookup = Answer<Option<(VersionName, u32)>>;

impl SchemaLink {
    /// Draws nothing and returns false until the registry has named the version.
    pub fn ui(
        &mut self,
        ui: &mut Ui,
        scene: &mut Scene<'_>,
        id: SchemaId,
        usual_subject: String,
        format: &str,
    ) -> bool {
        let console = scene.console;
        self.0.take_if(|(known, _)| *known != id);
        let (_, answer) = self.0.get_or_insert_with(|| {
            (
                id,
                console.ask(console.cluster_key, move |cluster, _| {
                    cluster.require_registry()?.name_of_id(id, &usual_subject)
                }),
            )
        });
        let Some(Some((name, id))) = answer.value() else { return false };
        // A long name must not cover the button beside it.
        ui.shrink_clip_rect(ui.max_rect());
        if Button::new(&format!("{name} (id {id})")).link().show(ui).on_hover_text(format).clicked() {
            scene.go(Page::schema(&name.subject, Some(name.version)));
        }
        true
    }
}
