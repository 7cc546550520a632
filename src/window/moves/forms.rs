//! The forms that start, throttle and cancel moves, and that elect leaders.

use egui::Ui;

use crate::client::connection::typed_path;
use crate::client::error::ClusterError;
use crate::client::history::Assignment;
use crate::client::kafka::Cluster;
use crate::client::moves::{
    CancelMoves, ElectLeaders, Goal, SetThrottle, StartMoves, parse_broker_ids, parse_rate, read_plan,
    usual_throttle,
};
use crate::common::files::Home;
use crate::common::units::format_exact_size;
use crate::window::console::Console;
use crate::window::page::ChangeForm;
use crate::window::theme::CONTROL_HEIGHT;
use crate::window::widgets::{Field, Input, PathField, PickerKind, copy_button, row, segmented, text};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Aim {
    #[default]
    Balance,
    Drain,
    Factor,
    Partition,
    File,
}

#[derive(Clone, Default, PartialEq)]
pub struct MoveForm {
    aim: Aim,
    topic: String,
    /// The replication factor or the partition.
    number: String,
    brokers: String,
    file: String,
    throttle: String,
}

impl MoveForm {
    pub fn new(console: &Console, aim: Aim, topic: &str) -> Self {
        let throttle = console
            .client()
            .and_then(|cluster| usual_throttle(&cluster))
            .map(|rate| format!("{}/s", format_exact_size(rate as i64)));
        Self { aim, topic: topic.to_owned(), throttle: throttle.unwrap_or_default(), ..Self::default() }
    }

    fn checked_number(&self) -> Result<u16, String> {
        self.number.trim().parse().map_err(|_| "Enter a whole number".to_owned())
    }

    fn checked_throttle(&self) -> Result<Option<u64>, String> {
        Some(self.throttle.trim()).filter(|typed| !typed.is_empty()).map(parse_rate).transpose()
    }

    /// A file is not read here.
    fn goal(&self) -> Result<Goal, String> {
        let topic = self.topic.trim().to_owned();
        Ok(match self.aim {
            Aim::Balance => Goal::Balance,
            Aim::Drain => Goal::Drain(parse_broker_ids(&self.brokers)?),
            Aim::Factor => Goal::Factors([(topic, self.checked_number()?.into())].into()),
            Aim::Partition => Goal::Given(vec![Assignment {
                topic,
                partition: self.checked_number()?.into(),
                replicas: parse_broker_ids(&self.brokers)?,
            }]),
            Aim::File => {
                typed_path(&self.file, None).map(|_| Goal::Given(Vec::new())).ok_or("Choose a file")?
            }
        })
    }

    fn brokers_ui(&mut self, ui: &mut Ui, label: &str) {
        Field::checked(parse_broker_ids(&self.brokers))
            .input(ui, Input::new(label, &mut self.brokers).placeholder("Such as 1, 2").mono());
    }
}

impl ChangeForm for MoveForm {
    type Change = StartMoves;

    fn labels(&self, cluster_name: &str) -> (String, String) {
        (format!("Move partitions in {cluster_name}"), "Start the move".to_owned())
    }

    fn ui(&mut self, ui: &mut Ui, _: &Console) -> bool {
        let aims = [
            (Aim::Balance, "Balance"),
            (Aim::Drain, "Drain"),
            (Aim::Factor, "Replication factor"),
            (Aim::Partition, "One partition"),
            (Aim::File, "From a file"),
        ];
        if let Some(aim) = segmented(ui, CONTROL_HEIGHT, self.aim, &aims) {
            (self.aim, self.number, self.brokers) = (aim, String::new(), String::new());
        }
        match self.aim {
            Aim::Balance => drop(text::subdued(
                ui,
                "Spreads every topic evenly over the brokers, such as after adding one.",
            )),
            Aim::Drain => self.brokers_ui(ui, "Brokers to empty"),
            Aim::File => drop(
                PathField::new("Plan in the JSON of kafka-reassign-partitions", PickerKind::Open)
                    .show(ui, &mut self.file),
            ),
            Aim::Factor | Aim::Partition => {
                ui.columns(if self.aim == Aim::Factor { 2 } else { 3 }, |columns| {
                    Field::default().input(&mut columns[0], Input::new("Topic", &mut self.topic).mono());
                    let label = if self.aim == Aim::Factor { "Replicas" } else { "Partition" };
                    Field::checked(self.checked_number())
                        .input(&mut columns[1], Input::new(label, &mut self.number));
                    columns
                        .iter_mut()
                        .skip(2)
                        .for_each(|ui| self.brokers_ui(ui, "Brokers, the leader first"));
                })
            }
        }
        let field = Field::checked(self.checked_throttle())
            .hint("For each broker. Hubdeck removes it when the move has ended.");
        field.input(ui, Input::new("Throttle", &mut self.throttle).placeholder("None").width(166.0));
        self.goal().is_ok() && self.checked_throttle().is_ok()
    }

    fn plan(&self, home: &Home, cluster: &Cluster) -> Result<StartMoves, ClusterError> {
        let file = typed_path(&self.file, None).filter(|_| self.aim == Aim::File);
        let goal = file
            .map_or_else(|| self.goal(), |path| read_plan(&path).map(Goal::Given))
            .map_err(ClusterError::refused)?;
        StartMoves::plan(home, cluster, &goal, self.checked_throttle().map_err(ClusterError::refused)?)
    }

    fn change_ui(ui: &mut Ui, change: &StartMoves) {
        row(ui, 22.0, |ui| {
            text::note(ui, "The plan as JSON, for kafka-reassign-partitions");
            copy_button(ui, "Copy the plan", || change.to_json());
        });
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct ThrottleForm(String);

impl ChangeForm for ThrottleForm {
    type Change = SetThrottle;

    fn labels(&self, cluster_name: &str) -> (String, String) {
        (format!("Throttle the moves in {cluster_name}"), "Set the throttle".to_owned())
    }

    fn ui(&mut self, ui: &mut Ui, _: &Console) -> bool {
        Field::checked(parse_rate(&self.0)).input(
            ui,
            Input::new("Throttle", &mut self.0).placeholder("Such as 50MiB/s").width(166.0).first(ui),
        );
        parse_rate(&self.0).is_ok()
    }

    fn plan(&self, home: &Home, cluster: &Cluster) -> Result<SetThrottle, ClusterError> {
        SetThrottle::plan(home, cluster, parse_rate(&self.0).map_err(ClusterError::refused)?)
    }
}

#[derive(Clone, PartialEq)]
pub struct CancelForm;

impl ChangeForm for CancelForm {
    type Change = CancelMoves;

    fn is_dangerous(&self) -> bool {
        true
    }

    fn labels(&self, cluster_name: &str) -> (String, String) {
        (format!("Cancel the moves in {cluster_name}"), "Cancel the moves".to_owned())
    }

    fn plan(&self, home: &Home, cluster: &Cluster) -> Result<CancelMoves, ClusterError> {
        CancelMoves::plan(home, cluster, None)
    }
}

#[derive(Clone, PartialEq)]
pub struct ElectForm;

impl ChangeForm for ElectForm {
    type Change = ElectLeaders;

    fn labels(&self, cluster_name: &str) -> (String, String) {
        (format!("Elect preferred leaders in {cluster_name}"), "Elect".to_owned())
    }

    fn plan(&self, _: &Home, cluster: &Cluster) -> Result<ElectLeaders, ClusterError> {
        ElectLeaders::plan(cluster, None)
    }
}
