//! One version of a subject: its fields beside its text, and what uses it.

use egui::{Frame, Panel, Ui};

use super::compare::CompareTab;
use super::dialogs::DeleteDialog;
use super::register::RegisterDialog;
use super::{code, setting_action};
use crate::client::payload::Document;
use crate::client::schema_trial::{TopicSearch, find_topics};
use crate::client::schemas::{
    SchemaField, Setting, SubjectDetail, SubjectVersion, VersionName, topic_named_in,
};
use crate::window::console::{Action, Answer, Console, Page, Scene};
use crate::window::page::action_rows_ui;
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};
use crate::window::widgets::{
    Button, Column, Icon, Table, Tone, alert, badge, band, copy_button, from_left, from_right, loading_dots,
    menu, row, rule, select, tabs, text,
};

/// How many links stand in a line before the rest go into a menu.
const LINKS_MAX: usize = 3;

#[derive(Default)]
pub struct SubjectPage {
    /// The last version that was drawn, with its lines.
    laid_out: Option<(SubjectVersion, Document)>,
    is_comparing: bool,
    compare: CompareTab,
    /// A subject, and the search for the topics that use it.
    search: Option<(String, Answer<TopicSearch>)>,
}

impl SubjectPage {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, detail: &SubjectDetail) {
        let shown = &detail.shown;
        self.laid_out.take_if(|(version, _)| version != shown);
        self.search.take_if(|(subject, _)| *subject != shown.subject);
        band(ui, 10, |ui| {
            row(ui, CONTROL_HEIGHT, |ui| from_right(ui, |ui| title_ui(ui, scene, detail)));
            ui.horizontal_wrapped(|ui| badges_ui(ui, detail));
            ui.spacing_mut().item_spacing.y = 2.0;
            self.topics_ui(ui, scene, &shown.subject);
            references_ui(ui, scene, detail);
        });
        let document = &self.laid_out.get_or_insert_with(|| (shown.clone(), shown.schema.document())).1;
        band(ui, 0, |ui| {
            row(ui, 36.0, |ui| {
                let picked =
                    tabs(ui, self.is_comparing, &[(false, "Fields and text"), (true, "Compare versions")]);
                self.is_comparing = picked.unwrap_or(self.is_comparing);
                if !self.is_comparing {
                    from_right(ui, |ui| copy_button(ui, "Copy the schema", || document.text.clone()));
                }
            });
        });
        rule(ui);
        if self.is_comparing {
            return self.compare.ui(ui, scene, detail);
        }
        text_panel_ui(ui, 0.44, |ui| code::text_ui(ui, shown.id, shown.schema.schema_type, document));
        match &detail.fields {
            Ok(fields) if fields.is_empty() => {
                band(ui, 12, |ui| drop(text::subdued(ui, "This schema has no named fields.")))
            }
            Ok(fields) => fields_ui(ui, fields),
            Err(problem) => band(ui, 12, |ui| {
                alert(ui, Tone::Warning, &format!("The fields cannot be listed. {problem}"))
            }),
        }
    }

    fn topics_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, subject: &str) {
        let console = scene.console;
        let is_topic = |name: &str| console.listing().is_some_and(|listing| listing.topic(name).is_some());
        let named = topic_named_in(subject, is_topic);
        let search = self.search.as_ref().map(|(_, search)| search.clone());
        let found =
            search.iter().filter_map(Answer::value).flat_map(|search| &search.topics).map(String::as_str);
        let topics = named.into_iter().chain(found.filter(|topic| Some(*topic) != named));
        let links = Vec::from_iter(topics.map(|topic| (topic.to_owned(), Page::topic(topic))));
        links_ui(ui, scene, "Topics", &links, |ui| match search.as_ref().map(Answer::get) {
            Some(None) => loading_dots(ui),
            Some(Some(Ok(search))) => drop(text::note(ui, search.describe())),
            Some(Some(Err(error))) => {
                drop(text::styled(ui, &error.message, fonts::small(), palette(ui).error))
            }
            None => {
                if links.is_empty() {
                    ui.add_space(7.0);
                    text::note(ui, "Not named after a topic");
                }
                let button = Button::new("Search all topics").ghost().small().icon(Icon::Search).show(ui);
                if button
                    .on_hover_text(
                        "Reads the newest messages of every topic, and looks for this subject's schemas",
                    )
                    .clicked()
                {
                    let name = subject.to_owned();
                    let search = console.ask(console.cluster_key, move |cluster, is_awaited| {
                        find_topics(cluster, &name, &|| !is_awaited())
                    });
                    self.search = Some((subject.to_owned(), search));
                }
            }
        });
    }
}

/// Takes this share of the width, on the right.
pub fn text_panel_ui(ui: &mut Ui, share: f32, content: impl FnOnce(&mut Ui)) {
    let width = ui.available_width();
    let panel =
        Panel::right("schema text").exact_size((width * share).round()).resizable(false).frame(Frame::new());
    panel.show(ui, |ui| Frame::new().inner_margin(10).show(ui, content));
}

pub fn version_label(detail: &SubjectDetail, version: i32) -> String {
    let latest = detail.versions.iter().rfind(|version| !detail.deleted_versions.contains(version));
    let note = if detail.deleted_versions.contains(&version) {
        ", deleted"
    } else if latest == Some(&version) {
        ", latest"
    } else {
        ""
    };
    format!("Version {version}{note}")
}

/// A drop-down of the subject's versions, newest first. Returns the version that was clicked.
pub fn version_select_ui(ui: &mut Ui, name: &str, detail: &SubjectDetail, current: i32) -> Option<i32> {
    let versions = Vec::from_iter(detail.versions.iter().rev().copied());
    let position = versions.iter().position(|version| *version == current).unwrap_or(usize::MAX);
    let label = |index: usize| version_label(detail, versions.get(index).copied().unwrap_or(current));
    select(ui, name, 156.0, position, versions.len(), label).map(|index| versions[index])
}

fn menu_actions(console: &Console, detail: &SubjectDetail) -> [Action; 4] {
    let delete = |label: &str, version: Option<i32>| {
        let detail = detail.clone();
        Action::new(label, Icon::Trash2, move |scene| {
            scene.open(DeleteDialog::new(scene.console, &detail, version))
        })
        .destructive()
        .disabled_reason(console.read_only_reason())
    };
    [
        setting_action(console, "Compatibility level…", Setting::Level, Some(&detail.shown.subject)),
        setting_action(console, "Mode…", Setting::Mode, Some(&detail.shown.subject)),
        delete(&format!("Delete version {}…", detail.shown.version), Some(detail.shown.version)),
        delete("Delete subject…", None),
    ]
}

/// Lays out its widgets from right to left.
fn title_ui(ui: &mut Ui, scene: &mut Scene<'_>, detail: &SubjectDetail) {
    let (console, shown) = (scene.console, &detail.shown);
    menu(ui, Button::icon_only(Icon::Ellipsis, "Subject actions"), |ui| {
        action_rows_ui(ui, scene, &menu_actions(console, detail));
    });
    if Button::new("New version…").disabled_reason(console.read_only_reason()).clicked(ui) {
        scene.open(RegisterDialog::starting_from(shown));
    }
    if let Some(version) = version_select_ui(ui, "Version", detail, shown.version) {
        scene.go(Page::schema(&shown.subject, Some(version)));
    }
    from_left(ui, |ui| text::name(ui, &shown.subject, fonts::semibold(15.0), palette(ui).strong));
}

fn badges_ui(ui: &mut Ui, detail: &SubjectDetail) {
    badge(ui, Tone::Accent, detail.shown.schema.schema_type.label());
    badge(ui, Tone::Neutral, &format!("Id {}", detail.shown.id));
    let mode = detail.mode.as_ref().filter(|mode| mode.value != "READWRITE");
    for (setting, name, value) in
        [(Setting::Level, "Compatibility", detail.level.as_ref()), (Setting::Mode, "Mode", mode)]
    {
        let Some(value) = value else { continue };
        let source = if value.is_inherited {
            "This is the registry's default."
        } else {
            "This is set for the subject."
        };
        let meaning = setting.meaning_of(&value.value).unwrap_or_default();
        badge(ui, Tone::Neutral, &format!("{name} {}", value.value))
            .on_hover_text(format!("{meaning} {source}"));
    }
    if detail.is_deleted() {
        badge(ui, Tone::Warning, "Soft-deleted")
            .on_hover_text("Messages that were written with it can still be decoded");
    }
}

fn links_ui(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    title: &str,
    links: &[(String, Page)],
    rest: impl FnOnce(&mut Ui),
) {
    row(ui, 22.0, |ui| {
        ui.shrink_clip_rect(ui.max_rect());
        ui.spacing_mut().item_spacing.x = 2.0;
        let width = text::caption(ui, title).rect.width();
        ui.add_space(88.0 - width);
        let (first, more) = links.split_at(if links.len() > LINKS_MAX { LINKS_MAX - 1 } else { links.len() });
        for (label, page) in first {
            if Button::new(label).link().clicked(ui) {
                scene.go(page.clone());
            }
        }
        if !more.is_empty() {
            menu(ui, Button::new(&format!("{} more", more.len())).link(), |ui| {
                ui.set_width(300.0);
                let actions =
                    more.iter().map(|(label, page)| Action::page(label, Icon::ArrowRight, page.clone()));
                egui::ScrollArea::vertical()
                    .max_height(300.0)
                    .show(ui, |ui| action_rows_ui(ui, scene, &Vec::from_iter(actions)));
            });
        }
        rest(ui);
    });
}

fn references_ui(ui: &mut Ui, scene: &mut Scene<'_>, detail: &SubjectDetail) {
    let link = |name: &VersionName| (name.to_string(), Page::schema(&name.subject, Some(name.version)));
    let references = detail.shown.schema.references.iter();
    let references =
        references.map(|to| link(&VersionName { subject: to.subject.clone(), version: to.version }));
    let referrers = detail.referrers.iter().flatten().map(link);
    for (title, links) in
        [("Refers to", Vec::from_iter(references)), ("Referred to by", Vec::from_iter(referrers))]
    {
        if !links.is_empty() {
            links_ui(ui, scene, title, &links, |_| {});
        }
    }
}

fn fields_ui(ui: &mut Ui, fields: &[SchemaField]) {
    let columns = [Column::wide("Field"), Column::wide("Type"), Column::fixed("Details", 130.0).optional()];
    let table = Table { is_clickable: false, wanted_width: 150.0, ..Table::new("fields", &columns, 30.0) };
    table.show(ui, fields.len(), |index, cells| {
        let (field, details) = (&fields[index], fields[index].details());
        let about = format!("{}\n{details}", field.doc);
        cells.cell(|ui| {
            let name = text::name(ui, &field.path, fonts::mono(), palette(ui).strong);
            (!about.trim().is_empty()).then(|| name.on_hover_text(about.trim()))
        });
        cells.cell(|ui| text::body(ui, &field.type_name));
        cells.cell(|ui| text::subdued(ui, details));
    });
}
