//! The partitions that are being moved, and the removal of their throttle.

mod forms;

use egui::Ui;

pub use forms::{Aim, ElectForm, MoveForm};

use crate::client::kafka::Topic;
use crate::client::moves::{Moving, remove_spent_throttle, throttle_rate};
use crate::common::limits::{LISTING_INTERVAL, SAMPLE_INTERVAL};
use crate::common::units::{count_of, format_size};
use crate::window::brokers::{BROKERS, BrokersSection};
use crate::window::console::{Action, Console, Location, Pace, Remote, Scene, Section, SectionInfo, Watched};
use crate::window::page::{PlannedDialog, header, placeholders};
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};
use crate::window::widgets::{
    Button, Column, Icon, Placeholder, Table, Tone, band, from_left, from_right, part_meter, row, rule, text,
};
use forms::{CancelForm, ThrottleForm};

pub const MOVES: &str = "moves";

#[derive(Default)]
pub struct MovesSection {
    /// With the throttle that Hubdeck has set.
    moves: Watched<Remote<(Vec<Moving>, Option<u64>)>>,
    throttle_removal: Watched<Remote<()>>,
}

impl Section for MovesSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: MOVES, title: "Moves", icon: Icon::Shuffle, location: Location::TabOf(BROKERS) }
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let (console, home) = (scene.console, scene.console.home.clone());
        console.section::<BrokersSection>().header_ui(ui, scene);
        let remote = self.moves.fetch(console, (), Pace::Every(SAMPLE_INTERVAL), move |cluster| {
            Ok((cluster.list_moves_with_progress()?, throttle_rate(&home, cluster)?))
        });
        let Some((moves, rate)) = placeholders::remote_ui(ui, scene, &remote, "Asking for moves") else {
            return;
        };
        if !moves.is_empty() {
            return moves_ui(ui, scene, moves, *rate);
        }
        let (actions, about) = (
            self.cluster_actions(console),
            match console.capabilities().has_replicas {
                true => {
                    "Drain a broker, balance onto a new one, or change a topic's replicas. You see the plan first."
                }
                false => "The sandbox has one broker. Add more in the sandbox settings.",
            },
        );
        let buttons = actions.iter().map(|action| {
            Button::new(&action.label).icon(action.icon).disabled_reason(action.disabled_reason)
        });
        if let Some(index) =
            Placeholder::new(Icon::Shuffle, "No partition is being moved", about).show(ui, buttons)
        {
            actions[index].run(ui, scene);
        }
    }

    /// Runs on every page. It sends no request unless a throttle is on file.
    fn banner_ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let home = scene.console.home.clone();
        let removal =
            self.throttle_removal.fetch(scene.console, (), Pace::Every(LISTING_INTERVAL), move |cluster| {
                remove_spent_throttle(&home, cluster).map(drop)
            });
        if let Some(failure) = removal.failure.as_ref().filter(|_| !scene.console.is_stale()) {
            header::banner_ui(ui, Tone::Warning, &failure.message, |ui| {
                if Button::new("Remove the throttle").small().clicked(ui) {
                    scene.update(Console::refresh_on_request);
                }
            });
        }
    }

    fn cluster_actions(&self, console: &Console) -> Vec<Action> {
        let actions = [
            Action::new("Move partitions…", Icon::Shuffle, |scene| {
                scene.open(PlannedDialog::new(MoveForm::new(scene.console, Aim::Balance, "")))
            }),
            Action::new("Elect preferred leaders…", Icon::Crown, |scene| {
                scene.open(PlannedDialog::new(ElectForm))
            }),
        ];
        let is_offered = console.listing().is_some() && console.capabilities().has_replicas;
        actions
            .into_iter()
            .filter(|_| is_offered)
            .map(|action| action.disabled_reason(console.read_only_reason()))
            .collect()
    }

    fn topic_actions(&self, console: &Console, topic: &Topic) -> Vec<Action> {
        let action = Action::on_topic("Change replicas…", Icon::Shuffle, topic, |_, scene, topic| {
            scene.open(PlannedDialog::new(MoveForm::new(scene.console, Aim::Factor, &topic.name)));
        });
        Vec::from_iter(
            console.capabilities().has_replicas.then(|| action.disabled_reason(console.read_only_reason())),
        )
    }
}

fn moves_ui(ui: &mut Ui, scene: &mut Scene<'_>, moves: &[Moving], rate: Option<u64>) {
    let disabled_reason = scene.console.read_only_reason();
    band(ui, 10, |ui| {
        row(ui, CONTROL_HEIGHT, |ui| {
            from_right(ui, |ui| {
                if Button::new("Cancel moves…").disabled_reason(disabled_reason).clicked(ui) {
                    scene.open(PlannedDialog::new(CancelForm));
                }
                if Button::new("Throttle…").icon(Icon::Gauge).disabled_reason(disabled_reason).clicked(ui) {
                    scene.open(PlannedDialog::new(ThrottleForm::default()));
                }
                let throttle =
                    rate.map(|rate| format!(", at up to {}/s", format_size(rate))).unwrap_or_default();
                let summary = format!(
                    "{} and {} to go{throttle}",
                    count_of(moves.len(), "partition"),
                    format_size(moves.iter().map(Moving::bytes_left).sum())
                );
                from_left(ui, |ui| text::body(ui, summary));
            });
        });
    });
    rule(ui);
    let columns = [Column::wide("Move"), Column::wide("Copied")];
    Table { is_clickable: false, ..Table::new("moves", &columns, 32.0) }.show(
        ui,
        moves.len(),
        |row, cells| {
            cells.cell(|ui| text::name(ui, &moves[row].describe(), fonts::body(), palette(ui).strong));
            cells.cell(|ui| {
                if let Some((copied, whole)) = moves[row].progress_bytes {
                    part_meter(ui, (ui.available_width() - 160.0).max(16.0), copied, whole);
                }
                text::figure(ui, moves[row].describe_progress())
            });
        },
    );
}
