//! One connector: its tasks, its config and its offsets, with links to what it reads and writes.

use egui::Ui;

use super::editor::ConnectorEditor;
use super::orders::{order_action, order_actions};
use super::{CONNECT, CONNECTOR, names_in_view, state_ui};
use crate::client::connectors::{ConnectorDetail, ConnectorOffset, Order};
use crate::client::error::ErrorKind;
use crate::client::stack_trace::short_class_name;
use crate::common::limits::{CONNECT_INTERVAL, LISTING_INTERVAL};
use crate::window::console::{
    Action, Console, Location, Pace, Page, PerVisit, Remote, Scene, Section, SectionInfo, Watched,
};
use crate::window::page::{StackTraceDialog, action_rows_ui, header, placeholders};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{
    Button, Column, Icon, Placeholder, Table, Tone, alert_with, band, from_left, from_right, menu, row, rule,
    tabs, text,
};

const TOPICS_LINKED_MAX: usize = 12;

#[derive(Clone, Copy, Default, PartialEq)]
enum Tab {
    #[default]
    Tasks,
    Config,
    Offsets,
}

#[derive(Default)]
pub struct ConnectorSection {
    detail: Watched<Remote<ConnectorDetail>>,
    offsets: Watched<Remote<Vec<ConnectorOffset>>>,
    tab: PerVisit<Tab>,
}

fn edit_action(console: &Console, detail: &ConnectorDetail) -> Action {
    let ((connect, _), detail) = (names_in_view(console), detail.clone());
    Action::new("Edit connector…", Icon::Pencil, move |scene| {
        scene.open(ConnectorEditor::editing(&connect, &detail))
    })
    .disabled_reason(console.read_only_reason())
}

impl Section for ConnectorSection {
    fn info(&self) -> SectionInfo {
        SectionInfo {
            id: CONNECTOR,
            title: "Connector",
            icon: Icon::Cable,
            location: Location::ItemOf(CONNECT),
        }
    }

    fn actions(&self, console: &Console) -> Vec<Action> {
        let remote = self.detail.last(console, console.cluster_key);
        let Some(detail) = remote.last.as_ref().filter(|_| console.page.section == CONNECTOR) else {
            return Vec::new();
        };
        [edit_action(console, detail)]
            .into_iter()
            .chain(order_actions(console, &names_in_view(console).0, &detail.connector))
            .collect()
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let (console, (connect, name)) = (scene.console, names_in_view(scene.console));
        let (asked, pace) = (names_in_view(console), Pace::Every(CONNECT_INTERVAL));
        let remote = self.detail.fetch_uncached(console, &console.page.item, pace, move |cluster| {
            cluster.connect_client(Some(&asked.0))?.connector(&asked.1)
        });
        let is_gone = remote.failure.as_ref().is_some_and(|failure| failure.kind == ErrorKind::Missing);
        header::ui(ui, scene, |ui, scene| {
            if let Some(detail) = remote.last.as_ref().filter(|_| !is_gone) {
                let edit = edit_action(console, detail);
                if Button::new(&edit.label)
                    .icon(edit.icon)
                    .primary()
                    .disabled_reason(edit.disabled_reason)
                    .clicked(ui)
                {
                    edit.run(ui, scene);
                }
                menu(ui, Button::icon_only(Icon::Ellipsis, "Connector actions"), |ui| {
                    action_rows_ui(ui, scene, &order_actions(console, &connect, &detail.connector))
                });
            }
        });
        if is_gone {
            let explanation = format!("{name} is no longer on this Connect cluster.");
            let clicked = Placeholder::new(Icon::SearchX, "Connector not found", &explanation)
                .show(ui, [Button::new("Show all connectors")]);
            return clicked.into_iter().for_each(|_| scene.go(Page::of(CONNECT)));
        }
        let Some(detail) = placeholders::remote_ui(ui, scene, &remote, "Reading the connector") else {
            return;
        };
        let mut tab = self.tab.get(console.visit().page);
        ui.add_space(12.0);
        band(ui, 0, |ui| {
            summary_ui(ui, scene, &connect, detail);
            let options = [(Tab::Tasks, "Tasks"), (Tab::Config, "Config"), (Tab::Offsets, "Offsets")];
            *tab = row(ui, 36.0, |ui| tabs(ui, *tab, &options)).unwrap_or(*tab);
        });
        rule(ui);
        match *tab {
            Tab::Tasks => tasks_ui(ui, scene, detail),
            Tab::Config => pairs_ui(
                ui,
                ["Config", "Value"],
                &Vec::from_iter(detail.config.iter().map(|(key, value)| [key.clone(), value.clone()])),
            ),
            Tab::Offsets => {
                let pace = Pace::Every(LISTING_INTERVAL);
                let remote = self.offsets.fetch_uncached(console, &console.page.item, pace, move |cluster| {
                    cluster.connect_client(Some(&connect))?.offsets(&name)
                });
                match placeholders::remote_ui(ui, scene, &remote, "Reading the offsets") {
                    Some(offsets) if offsets.is_empty() => drop(
                        Placeholder::new(
                            Icon::Rewind,
                            "No offsets",
                            "The connector has not stored any progress yet.",
                        )
                        .show(ui, []),
                    ),
                    Some(offsets) => pairs_ui(
                        ui,
                        ["Partition", "Offset"],
                        &Vec::from_iter(offsets.iter().map(ConnectorOffset::texts)),
                    ),
                    None => {}
                }
            }
        }
    }
}

fn summary_ui(ui: &mut Ui, scene: &mut Scene<'_>, connect: &str, detail: &ConnectorDetail) {
    let ConnectorDetail { connector, topics, group, dead_letter_topic, .. } = detail;
    row(ui, 22.0, |ui| {
        state_ui(ui, &connector.instance);
        text::strong(ui, short_class_name(&connector.class)).on_hover_text(&connector.class);
        text::subdued(
            ui,
            format!(
                "A {} with {}",
                connector.kind,
                connector.describe_tasks().replace("running", "tasks running")
            ),
        );
    });
    let links = [
        ("Topics", Vec::from_iter(topics.iter().map(Page::topic))),
        ("Group", group.iter().map(Page::group).collect()),
        ("Dead letters", dead_letter_topic.iter().map(Page::topic).collect()),
    ];
    ui.spacing_mut().interact_size.y = 24.0;
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().item_spacing = egui::vec2(6.0, 4.0);
        for (label, pages) in links.into_iter().filter(|(_, pages)| !pages.is_empty()) {
            text::note(ui, label);
            for page in pages.iter().take(TOPICS_LINKED_MAX) {
                if Button::new(&page.item).small().clicked(ui) {
                    scene.go(page.clone());
                }
            }
            if let Some(rest @ 1..) = pages.len().checked_sub(TOPICS_LINKED_MAX) {
                text::note(ui, format!("and {rest} more"));
            }
            ui.add_space(12.0);
        }
    });
    if let Some(failure) = connector.describe_failure() {
        let restart = order_action(scene.console, connect, connector, Order::RestartFailed);
        alert_with(ui, Tone::Error, &failure, |ui| {
            if Button::new(&restart.label).small().disabled_reason(restart.disabled_reason).clicked(ui) {
                restart.run(ui, scene);
            }
        });
    }
}

fn tasks_ui(ui: &mut Ui, scene: &mut Scene<'_>, ConnectorDetail { connector, .. }: &ConnectorDetail) {
    let rows = Vec::from_iter([&connector.instance].into_iter().chain(&connector.tasks));
    let columns = [
        Column::fixed("Task", 104.0),
        Column::fixed("State", 104.0),
        Column::fixed("Worker", 170.0).optional(),
        Column::wide("Cause of the failure"),
    ];
    Table { is_clickable: false, wanted_width: 300.0, ..Table::new("tasks", &columns, 36.0) }.show(
        ui,
        rows.len(),
        |row, cells| {
            let instance = rows[row];
            cells.cell(|ui| {
                text::body(ui, instance.id.map_or("Connector".to_owned(), |id| format!("Task {id}")))
            });
            cells.cell(|ui| state_ui(ui, instance));
            cells.cell(|ui| text::figure(ui, instance.worker_id.clone()));
            cells.cell(|ui| {
                let Some(trace) = &instance.trace else { return };
                from_right(ui, |ui| {
                    if Button::new("Stack trace…").small().clicked(ui) {
                        scene.open(StackTraceDialog::new(trace));
                    }
                    from_left(ui, |ui| text::figure(ui, instance.cause()));
                });
            });
        },
    );
}

fn pairs_ui(ui: &mut Ui, titles: [&str; 2], rows: &[[String; 2]]) {
    Table { is_clickable: false, ..Table::new(titles[0], &titles.map(Column::wide), 32.0) }.show(
        ui,
        rows.len(),
        |row, cells| {
            cells.cell(|ui| text::name(ui, &rows[row][0], fonts::body(), palette(ui).strong));
            cells.cell(|ui| text::name(ui, &rows[row][1], fonts::mono(), palette(ui).text));
        },
    );
}
