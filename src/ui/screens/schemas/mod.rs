//! A schema registry's subjects and versions.

use egui::{Frame, Panel, ScrollArea, Ui};

use super::messages::document::DocumentView;
use super::{header, trouble};
use crate::configs::units::count_of;
use crate::console::browser::{BrowserCommand, SchemaType, SchemaView, SubjectDetail};
use crate::console::{Page, TopicTab};
use crate::payload::Document;
use crate::ui::dialogs::ConnectionDialog;
use crate::ui::scene::Scene;
use crate::ui::theme::{CONTROL_HEIGHT, RADIUS, fonts, palette};
use crate::ui::widgets::{
    Button, Icon, Input, ListRow, Placeholder, Tone, alert, arrow_step, badge, band, copy_button, from_left,
    from_right, loading, row, select, text,
};

#[derive(Default)]
pub struct SchemaList {
    filter: String,
    document: DocumentView,
}

impl SchemaList {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        header::ui(ui, scene, |_, _| {});
        let Some(view) = &scene.console.reading.schemas else { return loading(ui, "Listing subjects") };
        let subjects = match (&view.subjects.last, &view.subjects.failure) {
            _ if !view.has_registry => return without_registry_ui(ui, scene),
            (Some(subjects), _) if !subjects.is_empty() => subjects,
            (_, Some(failure)) => return failure_ui(ui, scene, failure),
            (None, None) => return loading(ui, "Listing subjects"),
            (Some(_), None) => {
                let explanation = "Schemas appear here once a program registers them, as serializers do with their first message.";
                Placeholder::new(Icon::FileBraces, "No schemas yet", explanation).show(ui, []);
                return;
            }
        };
        if let Some(failure) = &view.subjects.failure {
            band(ui, 8, |ui| alert(ui, Tone::Error, &format!("Showing what was last seen. {failure}")));
        }
        let panel = Panel::left("subjects").default_size(280.0).size_range(200.0..=420.0).frame(Frame::new());
        panel.show(ui, |ui| band(ui, 10, |ui| self.subjects_ui(ui, scene, view, subjects)));
        match (&view.chosen, &view.detail.last, &view.detail.failure) {
            (None, ..) => scene.run(BrowserCommand::ShowSubject(subjects[0].clone(), None)),
            (_, _, Some(failure)) => failure_ui(ui, scene, failure),
            (_, Some(Some((detail, document))), _) => {
                band(ui, 10, |ui| self.detail_ui(ui, scene, detail, document))
            }
            (_, Some(None), _) => drop(
                Placeholder::new(Icon::SearchX, "This schema is gone", "It has been deleted.").show(ui, []),
            ),
            (_, None, _) => loading(ui, "Reading the schema"),
        }
    }

    fn subjects_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, view: &SchemaView, subjects: &[String]) {
        Input::search(ui, "Filter subjects", &mut self.filter).show(ui);
        let wanted = self.filter.trim().to_lowercase();
        let shown: Vec<&String> = subjects
            .iter()
            .filter(|subject| wanted.is_empty() || subject.to_lowercase().contains(&wanted))
            .collect();
        text::note(
            ui,
            if shown.is_empty() { "No subject matches".to_owned() } else { count_of(shown.len(), "subject") },
        );
        let current = shown
            .iter()
            .position(|subject| view.chosen.as_ref().is_some_and(|(chosen, _)| chosen == *subject));
        let mut picked = arrow_step(ui, current, shown.len());
        let mut list = ScrollArea::vertical().auto_shrink(false);
        if let Some(index) = picked {
            list = list.vertical_scroll_offset(
                (index as f32 * ListRow::HEIGHT - ui.available_height() / 2.0).max(0.0),
            );
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        list.show_rows(ui, ListRow::HEIGHT, shown.len(), |ui, visible| {
            for index in visible {
                if ListRow::new(shown[index]).selected(current == Some(index)).show(ui).clicked() {
                    picked = Some(index);
                }
            }
        });
        picked
            .into_iter()
            .for_each(|index| scene.run(BrowserCommand::ShowSubject(shown[index].clone(), None)));
    }

    fn detail_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, detail: &SubjectDetail, document: &Document) {
        let shown = &detail.shown;
        row(ui, CONTROL_HEIGHT, |ui| {
            from_right(ui, |ui| {
                copy_button(ui, "Copy the schema", || document.text.clone());
                let versions: Vec<i32> = detail.versions.iter().rev().copied().collect();
                let label = |index: usize| match versions.get(index) {
                    Some(version) => format!("Version {version}{}", if index == 0 { ", latest" } else { "" }),
                    None => format!("Version {}", shown.version),
                };
                let current =
                    versions.iter().position(|version| *version == shown.version).unwrap_or(usize::MAX);
                if let Some(index) = select(ui, "Version", 160.0, current, versions.len(), label) {
                    scene.run(BrowserCommand::ShowSubject(
                        shown.subject.clone(),
                        (index > 0).then(|| versions[index]),
                    ));
                }
                from_left(ui, |ui| text::name(ui, &shown.subject, fonts::semibold(15.0), palette(ui).strong));
            });
        });
        ui.horizontal_wrapped(|ui| facts_ui(ui, scene, detail));
        let height = ui.available_height() - 32.0;
        Frame::new().fill(palette(ui).field).corner_radius(RADIUS).inner_margin(10).show(ui, |ui| {
            ui.set_width(ui.available_width());
            let id = (scene.console.cluster_key, shown.id, document.text.len(), document.line_count());
            ScrollArea::vertical()
                .max_height(height)
                .show(ui, |ui| self.document.ui(ui, id, document, height, None, None));
        });
    }
}

fn facts_ui(ui: &mut Ui, scene: &mut Scene<'_>, detail: &SubjectDetail) {
    let shown = &detail.shown;
    let kind = match shown.schema.schema_type {
        SchemaType::Avro => "Avro",
        SchemaType::Protobuf => "Protobuf",
        SchemaType::Json => "JSON Schema",
    };
    badge(ui, Tone::Accent, kind);
    badge(ui, Tone::Neutral, &format!("Id {}", shown.id));
    if let Some(level) = &detail.compatibility {
        badge(ui, Tone::Neutral, &format!("Compatibility {}", level.to_lowercase().replace('_', " ")));
    }
    let topic = shown.subject.strip_suffix("-value").or(shown.subject.strip_suffix("-key"));
    if let Some(topic) =
        topic.filter(|topic| scene.console.listing().is_some_and(|listing| listing.topic(topic).is_some()))
        && Button::new("Open the topic").link().clicked(ui)
    {
        scene.go(Page::Topic(topic.to_owned(), TopicTab::Messages));
    }
    for reference in &shown.schema.references {
        if Button::new(&format!("Refers to {}, version {}", reference.subject, reference.version))
            .link()
            .clicked(ui)
        {
            scene.run(BrowserCommand::ShowSubject(reference.subject.clone(), Some(reference.version)));
        }
    }
}

fn failure_ui(ui: &mut Ui, scene: &mut Scene<'_>, failure: &crate::console::ClusterError) {
    if failure.trouble != crate::console::Trouble::Unreachable {
        return trouble::failure_ui(ui, scene, failure);
    }
    let placeholder = Placeholder::new(Icon::Unplug, "Cannot reach the schema registry", &failure.message)
        .tone(Tone::Error);
    if placeholder.show(ui, [Button::new("Try again").icon(Icon::RefreshCw)]).is_some() {
        scene.run(crate::console::Command::Refresh);
    }
}

fn without_registry_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let connection = scene.console.connection(scene.console.cluster_key);
    let explanation = match connection {
        Some(_) => {
            "Give this connection its registry's address, to list schemas and to read Avro and Protobuf messages."
        }
        None => {
            "The sandbox's registry is off, since its port was in use. Choose another in the sandbox's settings."
        }
    };
    let placeholder = Placeholder::new(Icon::FileBraces, "No schema registry", explanation);
    if let Some((_, connection)) =
        placeholder.show(ui, connection.map(|_| Button::new("Edit connection…"))).zip(connection)
    {
        scene.open(ConnectionDialog::editing(connection));
    }
}
