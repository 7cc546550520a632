//! A schema registry's subjects and versions.

mod subjects;

use std::rc::Rc;

use egui::{Frame, Panel, ScrollArea, Ui};

use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::Cluster;
use crate::client::payload::Document;
use crate::client::schemas::{SchemaType, SubjectVersion};
use crate::common::limits::SCHEMA_LISTING_INTERVAL;
use crate::common::units::count_of;
use crate::window::connection::ConnectionDialog;
use crate::window::console::{
    Console, Location, Pace, Page, PerVisit, Remote, Scene, Section, SectionInfo, Watched,
};
use crate::window::messages::DocumentView;
use crate::window::page::{header, placeholders};
use crate::window::sandbox::SandboxDialog;
use crate::window::theme::{CONTROL_HEIGHT, RADIUS, fonts, palette};
use crate::window::widgets::{
    Button, Icon, Input, ListRow, Placeholder, Tone, alert, arrow_step, badge, band, copy_button, from_left,
    from_right, loading, row, select, text,
};
use subjects::{SubjectDetail, describe_subject, document_of};

#[derive(Default)]
pub struct SchemasSection {
    subjects: Watched<Remote<Vec<String>>>,
    /// Holds `None` for a subject that is gone.
    detail: Watched<Remote<Option<SubjectDetail>>>,
    list: PerVisit<SchemaList>,
}

impl Section for SchemasSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: "schemas", title: "Schemas", icon: Icon::FileJson, location: Location::Cluster }
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        header::ui(ui, scene, |_, _| {});
        if scene.console.client().is_none_or(|cluster| cluster.access().connection.registry.is_none()) {
            return without_registry_ui(ui, scene);
        }
        self.list.get(scene.console.visit().cluster).ui(ui, scene, self);
    }
}

const PACE: Pace = Pace::Every(SCHEMA_LISTING_INTERVAL);

#[derive(Default)]
struct SchemaList {
    filter: String,
    /// The subject that is open, and the version unless it is the latest.
    chosen: Option<(String, Option<i32>)>,
    /// The last version that was drawn, with its cached layout.
    laid_out: Option<(SubjectVersion, Rc<Document>)>,
    document: DocumentView,
}

impl SchemaList {
    fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, section: &SchemasSection) {
        let list =
            |cluster: &Cluster| cluster.registry().map_or(Ok(Vec::new()), |registry| registry.subjects());
        let remote = section.subjects.fetch(scene.console, (), PACE, list);
        let subjects = match (&remote.last, &remote.failure) {
            (Some(subjects), _) if !subjects.is_empty() => subjects,
            (_, Some(failure)) => return failure_ui(ui, scene, failure),
            (None, None) => return loading(ui, "Listing subjects"),
            (Some(_), None) => {
                let explanation = "Schemas appear here when a program registers them. Serializers usually do this with their first message.";
                Placeholder::new(Icon::FileBraces, "No schemas yet", explanation).show(ui, []);
                return;
            }
        };
        if let Some(failure) = &remote.failure {
            band(ui, 8, |ui| alert(ui, Tone::Error, &format!("Showing what was last seen. {failure}")));
        }
        let panel = Panel::left("subjects").default_size(280.0).size_range(200.0..=420.0).frame(Frame::new());
        panel.show(ui, |ui| band(ui, 10, |ui| self.subjects_ui(ui, subjects)));
        let chosen = self.chosen.get_or_insert_with(|| (subjects[0].clone(), None));
        let (subject, version) = chosen.clone();
        let detail = section.detail.fetch(scene.console, &*chosen, PACE, move |cluster| {
            cluster.registry().map_or(Ok(None), |registry| describe_subject(&registry, &subject, version))
        });
        match (&detail.last, detail.failure.as_ref().filter(|_| !detail.is_loading)) {
            (_, Some(failure)) => failure_ui(ui, scene, failure),
            (Some(Some(detail)), _) => band(ui, 10, |ui| self.detail_ui(ui, scene, detail)),
            (Some(None), _) => {
                Placeholder::new(Icon::SearchX, "Schema not found", "This schema has been deleted.")
                    .show(ui, []);
            }
            (None, _) => loading(ui, "Reading the schema"),
        }
    }

    fn subjects_ui(&mut self, ui: &mut Ui, subjects: &[String]) {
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
            .position(|subject| self.chosen.as_ref().is_some_and(|(chosen, _)| chosen == *subject));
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
        if let Some(index) = picked {
            self.chosen = Some((shown[index].clone(), None));
        }
    }

    fn detail_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, detail: &SubjectDetail) {
        let shown = &detail.shown;
        self.laid_out.take_if(|(version, _)| version != shown);
        let document =
            &*self.laid_out.get_or_insert_with(|| (shown.clone(), Rc::new(document_of(shown)))).1.clone();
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
                    self.chosen = Some((shown.subject.clone(), (index > 0).then(|| versions[index])));
                }
                from_left(ui, |ui| text::name(ui, &shown.subject, fonts::semibold(15.0), palette(ui).strong));
            });
        });
        ui.horizontal_wrapped(|ui| facts_ui(ui, scene, detail, &mut self.chosen));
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

fn facts_ui(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    detail: &SubjectDetail,
    chosen: &mut Option<(String, Option<i32>)>,
) {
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
        scene.go(Page::topic(topic.to_owned()));
    }
    for reference in &shown.schema.references {
        if Button::new(&format!("Refers to {}, version {}", reference.subject, reference.version))
            .link()
            .clicked(ui)
        {
            *chosen = Some((reference.subject.clone(), Some(reference.version)));
        }
    }
}

fn failure_ui(ui: &mut Ui, scene: &mut Scene<'_>, failure: &ClusterError) {
    if failure.kind != ErrorKind::Unreachable {
        return placeholders::failure_ui(ui, scene, failure);
    }
    let placeholder = Placeholder::new(Icon::Unplug, "Cannot reach the schema registry", &failure.message)
        .tone(Tone::Error);
    if placeholder.show(ui, [Button::new("Try again").icon(Icon::RefreshCw)]).is_some() {
        scene.update(Console::refresh_on_request);
    }
}

fn without_registry_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let connection = scene.console.connection(scene.console.cluster_key);
    let explanation = match connection {
        Some(_) => {
            "Add a schema registry URL to this connection to list schemas and to decode Avro and Protobuf messages."
        }
        None => {
            "The sandbox's schema registry is turned off because its port was in use. Choose another port in the sandbox settings."
        }
    };
    let placeholder = Placeholder::new(Icon::FileBraces, "No schema registry", explanation);
    let label = if connection.is_some() { "Edit connection…" } else { "Sandbox settings…" };
    if placeholder.show(ui, [Button::new(label)]).is_some() {
        match connection {
            Some(connection) => scene.open(ConnectionDialog::editing(connection)),
            None => scene.open(SandboxDialog::new(scene.console)),
        }
    }
}
