//! Kafka Connect: the list of connectors, one connector's page, and the forms that change it.

mod connector;
mod editor;
mod fields;
mod orders;

use egui::Ui;

pub use connector::ConnectorSection;

use crate::client::connectors::{Connector, Instance};
use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;
use crate::client::stack_trace::short_class_name;
use crate::common::limits::CONNECT_INTERVAL;
use crate::common::units::capitalized;
use crate::window::connection::ConnectionDialog;
use crate::window::console::{
    Action, Console, Location, Pace, Page, PerVisit, Remote, Scene, Section, SectionInfo, Watched,
    is_retriable,
};
use crate::window::page::{ListState, action_rows_ui, header, list, placeholders};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{
    Button, Column, Icon, Placeholder, Table, Tone, alert, badge, band, menu, row, rule, text,
};
use editor::ConnectorEditor;
use orders::order_actions;

const CONNECT: &str = "connect";
const CONNECTOR: &str = "connector";

/// The Connect cluster is named only if there are several.
pub fn connector_page(console: &Console, connect: &str, connector: &str) -> Page {
    Page::about(
        CONNECTOR,
        if connect_names(console).len() > 1 {
            format!("{connect}/{connector}")
        } else {
            connector.to_owned()
        },
    )
}

/// The Connect cluster's name, and the connector's.
fn names_in_view(console: &Console) -> (String, String) {
    let (names, item) = (connect_names(console), console.page.item.as_str());
    let (connect, name) = match &names[..] {
        [only] => (only.as_str(), item),
        _ => item.split_once('/').unwrap_or(("", item)),
    };
    (connect.to_owned(), name.to_owned())
}

#[derive(Default)]
pub struct ConnectSection {
    listed: Watched<Remote<Listed>>,
    list_state: PerVisit<ListState>,
}

#[derive(Clone, Default, PartialEq)]
struct Listed {
    /// Each with the name of its Connect cluster.
    connectors: Vec<(String, Connector)>,
    failures: Vec<ClusterError>,
}

/// Fails only if no Connect cluster answers.
fn list_all(cluster: &Cluster) -> Result<Listed, ClusterError> {
    let (clients, mut listed) = (cluster.connect_clients(), Listed::default());
    for connect in &clients {
        match connect.connectors() {
            Ok(all) => listed
                .connectors
                .extend(all.into_iter().map(|connector| (connect.name().to_owned(), connector))),
            Err(error) => listed.failures.push(error),
        }
    }
    let telling = listed
        .failures
        .iter()
        .max_by_key(|failure| is_retriable(failure))
        .filter(|_| listed.failures.len() == clients.len());
    telling.cloned().map_or(Ok(listed), Err)
}

fn connect_names(console: &Console) -> Vec<String> {
    console
        .connection(console.cluster_key)
        .into_iter()
        .flat_map(|connection| &connection.connect)
        .map(|connect| connect.name.clone())
        .collect()
}

impl Section for ConnectSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: CONNECT, title: "Connectors", icon: Icon::Cable, location: Location::Cluster }
    }

    fn is_offered(&self, console: &Console) -> bool {
        !console.cluster_key.is_sandbox()
    }

    fn count(&self, console: &Console) -> Option<usize> {
        Some(self.listed.if_watched(console)?.last.as_ref()?.connectors.len())
    }

    fn actions(&self, console: &Console) -> Vec<Action> {
        let create = Action::new("Create connector…", Icon::Plus, |scene| {
            scene.open(ConnectorEditor::creating(connect_names(scene.console)))
        });
        Vec::from_iter(
            (!connect_names(console).is_empty()).then(|| create.disabled_reason(console.read_only_reason())),
        )
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let (console, mut list_state) = (scene.console, self.list_state.get(scene.console.visit().cluster));
        let Some(create) = self.actions(console).pop() else { return without_connect_ui(ui, scene) };
        let remote = self.listed.fetch(console, (), Pace::Every(CONNECT_INTERVAL), list_all);
        header::ui(ui, scene, |ui, scene| {
            if let Some(listed) = &remote.last {
                if Button::new(&create.label)
                    .icon(create.icon)
                    .primary()
                    .disabled_reason(create.disabled_reason)
                    .clicked(ui)
                {
                    create.run(ui, scene);
                }
                if !listed.connectors.is_empty() {
                    list_state.input_ui(ui, "Filter connectors");
                }
            }
        });
        let Some(Listed { connectors, failures }) =
            placeholders::remote_ui(ui, scene, &remote, "Listing connectors")
        else {
            return;
        };
        let words = list_state.words();
        let shown = Vec::from_iter(
            connectors
                .iter()
                .filter(|(_, one)| words.iter().all(|word| one.name.to_lowercase().contains(word))),
        );
        band(ui, 12, |ui| {
            row(ui, 22.0, |ui| list::count_ui(ui, shown.len(), connectors.len(), "connector"));
            failures.iter().for_each(|failure| {
                alert(ui, Tone::Error, &format!("Some connectors are missing. {failure}"))
            });
        });
        rule(ui);
        if connectors.is_empty() {
            Placeholder::new(
                Icon::Cable,
                "No connectors",
                "A connector copies records between Kafka and another system.",
            )
            .show(ui, []);
        } else if shown.is_empty() {
            list_state.no_match_ui(ui, connectors.len(), "connector");
        } else {
            table_ui(ui, scene, &shown, &mut list_state);
        }
    }
}

fn without_connect_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    header::ui(ui, scene, |_, _| {});
    let connection = scene.console.connection(scene.console.cluster_key);
    let none = Placeholder::new(
        Icon::Cable,
        "No Connect cluster",
        "Add the address of a Kafka Connect worker to see and manage its connectors here.",
    );
    if let Some((_, connection)) =
        none.show(ui, connection.map(|_| Button::new("Add a Connect cluster…").primary())).zip(connection)
    {
        scene.open(ConnectionDialog::adding_connect(connection));
    }
}

fn table_ui(ui: &mut Ui, scene: &mut Scene<'_>, shown: &[&(String, Connector)], list_state: &mut ListState) {
    let has_several = connect_names(scene.console).len() > 1;
    let mut columns = vec![
        Column::wide("Connector"),
        Column::fixed("Type", 80.0),
        Column::wide("Plug-in"),
        Column::fixed("State", 104.0),
        Column::fixed("Tasks", 190.0),
    ];
    columns.extend(
        has_several
            .then(|| Column::fixed("Connect cluster", 130.0).optional())
            .into_iter()
            .chain([Column::fixed("", 46.0)]),
    );
    let table =
        Table { reveal_row: list_state.step(ui, shown.len()), ..Table::new("connectors", &columns, 36.0) };
    let output = table.show(ui, shown.len(), |row, cells| {
        let (connect, connector) = shown[row];
        cells.select(list_state.cursor == Some(row));
        cells.cell(|ui| text::name(ui, &connector.name, fonts::body(), palette(ui).strong));
        cells.cell(|ui| text::body(ui, &connector.kind));
        cells.cell(|ui| text::name(ui, short_class_name(&connector.class), fonts::body(), palette(ui).text));
        cells.cell(|ui| state_ui(ui, &connector.instance));
        cells.cell(|ui| {
            text::body(ui, connector.describe_tasks());
            let failed = connector.tasks.iter().filter(|task| task.has_failed()).count();
            (failed > 0).then(|| badge(ui, Tone::Error, &format!("{failed} failed")))
        });
        if has_several {
            cells.cell(|ui| text::body(ui, connect));
        }
        cells.cell(|ui| {
            ui.scope_builder(
                egui::UiBuilder::new().scope_id(egui::Id::unique((
                    "connector menu",
                    connect,
                    &connector.name,
                ))),
                |ui| {
                    menu(
                        ui,
                        Button::icon_only(Icon::Ellipsis, &format!("Actions for {}", connector.name)).small(),
                        |ui| {
                            action_rows_ui(ui, scene, &order_actions(scene.console, connect, connector));
                        },
                    );
                },
            );
        });
    });
    if let Some((connect, connector)) =
        output.clicked_row.or(list_state.entered(ui, scene)).map(|row| shown[row])
    {
        scene.go(connector_page(scene.console, connect, &connector.name));
    }
}

fn state_ui(ui: &mut Ui, instance: &Instance) {
    let tone = match instance.state.as_str() {
        "RUNNING" => Tone::Success,
        "FAILED" => Tone::Error,
        _ => Tone::Neutral,
    };
    badge(ui, tone, &capitalized(&instance.state.to_lowercase()));
}
