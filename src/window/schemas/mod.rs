//! A schema registry's subjects: reading, comparing, registering and deleting them.

mod code;
mod compare;
mod dialogs;
mod register;
mod subject;
mod trial;

use egui::{Frame, Panel, ScrollArea, Ui};

use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::Cluster;
use crate::client::schemas::{Setting, SubjectDetail};
use crate::common::limits::SCHEMA_LISTING_INTERVAL;
use crate::common::units::count_of;
use crate::window::connection::ConnectionDialog;
use crate::window::console::{
    Action, Console, Location, Pace, Page, PerVisit, Remote, SCHEMAS, Scene, Section, SectionInfo, Watched,
};
use crate::window::page::{action_rows_ui, header, placeholders};
use crate::window::sandbox::SandboxDialog;
use crate::window::widgets::{
    Button, Icon, Input, ListRow, Placeholder, Tone, alert, arrow_step, band, divider_ui, loading, menu, text,
};
use dialogs::SettingDialog;
use register::RegisterDialog;
use subject::SubjectPage;

const PACE: Pace = Pace::Every(SCHEMA_LISTING_INTERVAL);

#[derive(Default)]
pub struct SchemasSection {
    subjects: Watched<Remote<Vec<ListedSubject>>>,
    detail: Watched<Remote<SubjectDetail>>,
    list: PerVisit<SubjectList>,
    page: PerVisit<SubjectPage>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct ListedSubject {
    name: String,
    is_deleted: bool,
}

#[derive(Default)]
struct SubjectList {
    filter: String,
    shows_deleted: bool,
    /// The subject that was last scrolled into view.
    revealed: String,
}

fn has_registry(console: &Console) -> bool {
    console.client().is_some_and(|cluster| cluster.access().connection.registry.is_some())
}

fn list_subjects(cluster: &Cluster, shows_deleted: bool) -> Result<Vec<ListedSubject>, ClusterError> {
    let registry = cluster.require_registry()?;
    let live = registry.subjects()?;
    let deleted = if shows_deleted { registry.deleted_subjects(&live)? } else { Vec::new() };
    let listed = |names: Vec<String>, is_deleted| {
        names.into_iter().map(move |name| ListedSubject { name, is_deleted })
    };
    let mut subjects = Vec::from_iter(listed(live, false).chain(listed(deleted, true)));
    subjects.sort();
    Ok(subjects)
}

impl Section for SchemasSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: SCHEMAS, title: "Schemas", icon: Icon::FileJson, location: Location::Cluster }
    }

    fn is_about_data(&self) -> bool {
        true
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let console = scene.console;
        if !has_registry(console) {
            header::ui(ui, scene, |_, _| {});
            return without_registry_ui(ui, scene);
        }
        let list = &mut self.list.get(console.visit().cluster);
        header::ui(ui, scene, |ui, scene| list.actions_ui(ui, scene));
        let shows_deleted = list.shows_deleted;
        let remote = self
            .subjects
            .fetch(console, shows_deleted, PACE, move |cluster| list_subjects(cluster, shows_deleted));
        let subjects = match (&remote.last, &remote.failure) {
            (Some(subjects), _) if !subjects.is_empty() => subjects,
            (_, Some(failure)) => return failure_ui(ui, scene, failure),
            (None, None) => return loading(ui, "Listing subjects"),
            (Some(_), None) => return empty_ui(ui, scene),
        };
        if let Some(failure) = &remote.failure {
            band(ui, 8, |ui| alert(ui, Tone::Error, &format!("Showing what was last seen. {failure}")));
        }
        let (subject, version) = console.page.schema_version().unwrap_or((&subjects[0].name, None));
        let panel = Panel::left("subjects").default_size(220.0).size_range(180.0..=420.0).frame(Frame::new());
        panel.show(ui, |ui| band(ui, 10, |ui| list.ui(ui, scene, subjects, subject)));
        let name = subject.to_owned();
        let detail = self.detail.fetch(console, (subject, version), PACE, move |cluster| {
            cluster.require_registry()?.describe_subject(&name, version)
        });
        match (&detail.last, detail.failure.as_ref().filter(|_| !detail.is_loading)) {
            // The banner above reports a registry that does not answer.
            (Some(last), Some(failure))
                if failure.kind == ErrorKind::Unreachable
                    && last.shown.subject == subject
                    && version.is_none_or(|version| version == last.shown.version) =>
            {
                self.page.get(console.visit().cluster).ui(ui, scene, last)
            }
            (_, Some(failure)) => failure_ui(ui, scene, failure),
            (Some(detail), _) => self.page.get(console.visit().cluster).ui(ui, scene, detail),
            (None, _) => loading(ui, "Reading the schema"),
        }
    }

    fn actions(&self, console: &Console) -> Vec<Action> {
        let register =
            Action::new("Register schema…", Icon::FileJson, |scene| scene.open(RegisterDialog::new()));
        let is_offered = has_registry(console) && console.listing().is_some();
        Vec::from_iter(is_offered.then(|| register.disabled_reason(console.read_only_reason())))
    }
}

/// Opens the dialog for a setting of the subject, or without a subject of the whole registry.
fn setting_action(console: &Console, label: &str, setting: Setting, subject: Option<&str>) -> Action {
    let icon = if setting == Setting::Level { Icon::Shield } else { Icon::Lock };
    let subject = subject.map(str::to_owned);
    Action::new(label, icon, move |scene| {
        scene.open(SettingDialog::new(scene.console, setting, subject.clone()))
    })
    .disabled_reason(console.read_only_reason())
}

impl SubjectList {
    fn actions_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let console = scene.console;
        menu(ui, Button::icon_only(Icon::Ellipsis, "Registry actions"), |ui| {
            ui.set_width(230.0);
            let actions = [
                setting_action(console, "Default compatibility level…", Setting::Level, None),
                setting_action(console, "Default mode…", Setting::Mode, None),
            ];
            action_rows_ui(ui, scene, &actions);
            divider_ui(ui);
            let label = if self.shows_deleted { "Hide deleted subjects" } else { "Show deleted subjects" };
            self.shows_deleted ^= ListRow::new(label).icon(Icon::Eye).show(ui).clicked();
        });
        let register = Button::new("Register schema…").icon(Icon::Plus).primary();
        if register.disabled_reason(console.read_only_reason()).clicked(ui) {
            scene.open(RegisterDialog::new());
        }
    }

    fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, subjects: &[ListedSubject], open: &str) {
        Input::search(ui, "Filter subjects", &mut self.filter).show(ui);
        let wanted = self.filter.trim().to_lowercase();
        let is_wanted =
            |subject: &&ListedSubject| wanted.is_empty() || subject.name.to_lowercase().contains(&wanted);
        let shown = Vec::from_iter(subjects.iter().filter(is_wanted));
        text::note(
            ui,
            if shown.is_empty() { "No subject matches".to_owned() } else { count_of(shown.len(), "subject") },
        );
        let current = shown.iter().position(|subject| subject.name == open);
        let mut picked = arrow_step(ui, current, shown.len());
        let mut list = ScrollArea::vertical().auto_shrink(false);
        if let Some(index) = current.filter(|_| self.revealed != open) {
            open.clone_into(&mut self.revealed);
            list = list.vertical_scroll_offset(
                (index as f32 * ListRow::HEIGHT - ui.available_height() / 2.0).max(0.0),
            );
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        list.show_rows(ui, ListRow::HEIGHT, shown.len(), |ui, visible| {
            for index in visible {
                let ListedSubject { name, is_deleted } = shown[index];
                let row = ListRow::new(name).detail(is_deleted.then(|| "deleted".to_owned()));
                if row.selected(current == Some(index)).show(ui).clicked() {
                    // The list stays where it is under the pointer.
                    self.revealed.clone_from(name);
                    picked = Some(index);
                }
            }
        });
        if let Some(index) = picked {
            scene.go(Page::schema(&shown[index].name, None));
        }
    }
}

fn empty_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let explanation = "Schemas appear here when a program registers them. Serializers usually do this with their first message.";
    let register =
        Button::new("Register the first schema…").disabled_reason(scene.console.read_only_reason());
    if Placeholder::new(Icon::FileBraces, "No schemas yet", explanation).show(ui, [register]).is_some() {
        scene.open(RegisterDialog::new());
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
