//! Resetting a group's offsets, and deleting them or the group.

use egui::{Context, Ui};

use super::GROUPS;
use super::watch::known_details;
use crate::client::groups::{DeleteGroup, DeleteOffsets, Group, Reset, ResetOffsets, ResetPlan, ResetTo};
use crate::client::messages::{parse_offset, parse_time};
use crate::common::units::{count_of, format_count};
use crate::window::console::{Answer, Console, Dialog, Flow, Scene, Task, TaskState, run_form};
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};
use crate::window::widgets::{
    Button, Column, DialogResult, Field, Input, Modal, Table, Tone, alert, loading_dots, segmented, select,
    text,
};

#[derive(Clone, Copy, PartialEq)]
enum ResetMode {
    Earliest,
    Latest,
    Time,
    Offset,
    Shift,
}

pub struct ResetOffsetsDialog {
    group: Group,
    topic: Option<String>,
    partition: Option<i32>,
    mode: ResetMode,
    value: String,
    /// The input is focused one frame later, because the click that chose the mode would take the focus back.
    wants_focus: bool,
    /// Keyed by the typed text and the member count, because "15m ago" resolves to a new time in each frame.
    preview: Option<((Reset, String, usize), Answer<ResetPlan>)>,
    is_sending: bool,
    task: Task,
}

/// Calls `inspect` with the latest state of the group, or else its state when the dialog opened.
fn current<T>(console: &Console, group: &Group, inspect: impl FnOnce(&Group) -> T) -> T {
    inspect(known_details(console).group(&group.id).unwrap_or(group))
}

impl ResetOffsetsDialog {
    pub fn new(group: &Group) -> Self {
        let topic =
            Some(group.topics()).filter(|topics| topics.len() == 1).map(|topics| topics[0].to_owned());
        Self {
            group: group.clone(),
            topic,
            partition: None,
            mode: ResetMode::Earliest,
            value: String::new(),
            wants_focus: false,
            preview: None,
            is_sending: false,
            task: Task::default(),
        }
    }

    fn destination(&self, console: &Console) -> Result<ResetTo, String> {
        match self.mode {
            ResetMode::Earliest => Ok(ResetTo::Earliest),
            ResetMode::Latest => Ok(ResetTo::Latest),
            ResetMode::Time => parse_time(&self.value, &console.now()).map(ResetTo::Time),
            ResetMode::Offset => parse_offset(&self.value).map(ResetTo::Offset),
            ResetMode::Shift => {
                (self.value.replace([',', ' '], "").replace('−', "-").parse().map(ResetTo::Shift))
                    .map_err(|_| "Enter a whole number: -100 moves back, 100 skips ahead".to_owned())
            }
        }
    }

    fn refresh_preview(&mut self, scene: &mut Scene<'_>) {
        let Ok(to) = self.destination(scene.console) else { return self.preview = None };
        let reset =
            Reset { group: self.group.id.clone(), topic: self.topic.clone(), partition: self.partition, to };
        let without_time =
            Reset { to: if self.mode == ResetMode::Time { ResetTo::Time(0) } else { to }, ..reset.clone() };
        let inputs = (
            without_time,
            self.value.clone(),
            current(scene.console, &self.group, |group| group.members.len()),
        );
        let has_failed =
            matches!(self.task.state(), TaskState::Failed(_)) && std::mem::take(&mut self.is_sending);
        if has_failed || self.preview.as_ref().is_none_or(|(known, _)| *known != inputs) {
            if !has_failed {
                self.task.forget_failure();
            }
            self.preview = Some((
                inputs,
                scene.console.ask(scene.console.cluster_key, move |cluster, _| cluster.plan_reset(&reset)),
            ));
        }
    }

    fn fields_ui(&mut self, ui: &mut Ui, console: &Console) {
        let (own, listing) = (self.group.topics(), console.listing().cloned().unwrap_or_default());
        let others = listing
            .topics
            .iter()
            .filter(|topic| !topic.is_internal)
            .map(|topic| topic.name.as_str())
            .filter(|name| !own.contains(name));
        let topics: Vec<Option<&str>> =
            [None].into_iter().chain(own.iter().copied().chain(others).map(Some)).collect();
        let partitions = self
            .topic
            .as_ref()
            .and_then(|name| listing.topic(name))
            .map_or(0, |topic| topic.partitions.len());
        ui.columns_const(|[left, right]| {
            let at = topics.iter().position(|topic| *topic == self.topic.as_deref()).unwrap_or(0);
            let label = |index: usize| topics[index].unwrap_or("All topics of the group").to_owned();
            if let Some(index) = Field::default().show(left, "Topic", |ui| {
                select(ui, "Topic to reset", ui.available_width(), at, topics.len(), label)
            }) {
                (self.topic, self.partition) = (topics[index].map(str::to_owned), None);
            }
            let at = self.partition.map_or(0, |number| number as usize + 1);
            let label = |index: usize| {
                if index == 0 { "All partitions".to_owned() } else { format!("Partition {}", index - 1) }
            };
            if let Some(index) = Field::default().show(right, "Partition", |ui| {
                select(ui, "Partition to reset", ui.available_width(), at, partitions + 1, label)
            }) {
                self.partition = index.checked_sub(1).map(|number| number as i32);
            }
        });
        ui.columns_const(|[left, right]| {
            let modes = [
                (ResetMode::Earliest, "Earliest"),
                (ResetMode::Latest, "Latest"),
                (ResetMode::Time, "Time"),
                (ResetMode::Offset, "Offset"),
                (ResetMode::Shift, "Shift"),
            ];
            let picked =
                Field::default().show(left, "Move to", |ui| segmented(ui, CONTROL_HEIGHT, self.mode, &modes));
            let takes_focus = std::mem::replace(&mut self.wants_focus, picked.is_some());
            if let Some(mode) = picked {
                (self.mode, self.value) = (mode, String::new());
            }
            let (now, destination) = (console.now(), self.destination(console));
            let (name, hint) = match (self.mode, &destination) {
                (ResetMode::Earliest | ResetMode::Latest, _) => return,
                (ResetMode::Time, Ok(ResetTo::Time(ms))) => ("Time", console.format_time(*ms)),
                (ResetMode::Time, _) => {
                    ("Time", format!("Such as 09:00 or 15m ago, in {}", now.strftime("%Z")))
                }
                (ResetMode::Offset, _) => ("Offset", "The offset of the next message to read".to_owned()),
                (ResetMode::Shift, _) => ("Shift", "-100 moves back, 100 skips ahead".to_owned()),
            };
            Field::checked(destination)
                .hint(hint)
                .input(right, Input::new(name, &mut self.value).focus_if(takes_focus));
        });
    }
}

impl Dialog for ResetOffsetsDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        self.refresh_preview(scene);
        let (console, task) = (scene.console, self.task.clone());
        let answer = self.preview.as_ref().map(|(_, answer)| answer.clone());
        let plan = answer.as_ref().and_then(Answer::value);
        let count = plan.map_or(0, |plan| plan.changed().count());
        let title = format!("Reset {} in {}", self.group.id, console.cluster_name());
        let label =
            if count == 0 { "Reset".to_owned() } else { format!("Reset {}", count_of(count, "offset")) };
        let can_submit = plan.is_some_and(|plan| !plan.moves_nothing() && plan.active_error.is_none());
        let modal = Modal { width: 760.0, can_submit, ..Modal::new(&title, Button::new(&label).danger()) };
        let result = run_form(ctx, modal, &task, |ui| {
            self.fields_ui(ui, console);
            match answer.as_ref().map(Answer::get) {
                None => {}
                Some(None) => loading_dots(ui),
                Some(Some(Err(error))) => alert(ui, Tone::Error, &error.message),
                Some(Some(Ok(plan))) => preview_ui(ui, plan),
            }
        });
        if let Some(plan) = plan.filter(|_| result == DialogResult::Submit) {
            scene.apply(ResetOffsets(plan.clone()), &task);
            self.is_sending = true;
        }
        result.into()
    }
}

fn preview_ui(ui: &mut Ui, plan: &ResetPlan) {
    if let Some(active_error) = &plan.active_error {
        alert(ui, Tone::Error, &active_error.message);
    }
    for warning in plan.warnings.iter().chain(&plan.shortfall) {
        alert(ui, Tone::Warning, warning);
    }
    if plan.moves.is_empty() {
        return alert(ui, Tone::Neutral, "The group has no offsets yet. Choose a topic.");
    }
    let columns = [
        Column::wide("Partition"),
        Column::number("Now", 90.0),
        Column::number("After", 90.0),
        Column::number("Lag after", 90.0),
        Column::fixed("", if plan.moves.iter().all(|step| step.note.is_empty()) { 8.0 } else { 290.0 })
            .padded(),
    ];
    ui.allocate_ui(egui::vec2(ui.available_width(), 34.0 + 26.0 * plan.moves.len().min(8) as f32), |ui| {
        Table { is_clickable: false, ..Table::new("reset preview", &columns, 26.0) }.show(
            ui,
            plan.moves.len(),
            |row, cells| {
                let step = &plan.moves[row];
                cells.cell(|ui| {
                    text::name(
                        ui,
                        &format!("{} {}", step.topic, step.partition),
                        fonts::body(),
                        palette(ui).text,
                    )
                });
                cells.cell(|ui| text::figure(ui, step.from.map(format_count)));
                cells.cell(|ui| step.to.map(|to| text::strong(ui, format_count(to))));
                cells.cell(|ui| {
                    text::figure(
                        ui,
                        step.log
                            .as_ref()
                            .zip(step.to)
                            .map(|(log, to)| format_count(log.end.saturating_sub(to))),
                    )
                });
                cells.cell(|ui| text::styled(ui, &step.note, fonts::small(), palette(ui).warning));
            },
        );
    });
    if plan.moves_nothing() {
        text::note(ui, "This reset moves no offset.");
    } else if let Some(distance) = plan.describe_distance() {
        text::note(ui, distance);
    }
}

pub struct DeleteGroupDialog {
    group: Group,
    /// An index into the group's topics. `None` deletes the whole group.
    topic: Option<usize>,
    typed: String,
    task: Task,
}

impl DeleteGroupDialog {
    pub fn whole(group: &Group) -> Self {
        Self { group: group.clone(), topic: None, typed: String::new(), task: Task::default() }
    }

    pub fn offsets(group: &Group) -> Self {
        Self { topic: Some(0), ..Self::whole(group) }
    }
}

impl Dialog for DeleteGroupDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (console, id, topics) = (scene.console, &self.group.id, self.group.topics());
        let (what, label) =
            if self.topic.is_some() { ("offsets", "Delete offsets") } else { ("a group", "Delete group") };
        let title = format!("Delete {what} in {}", console.cluster_name());
        let active_error =
            current(console, &self.group, Group::active_error).filter(|_| self.topic.is_none());
        let can_submit = self.typed.trim() == id.trim() && active_error.is_none();
        let result = run_form(
            ctx,
            Modal { can_submit, ..Modal::new(&title, Button::new(label).danger()) },
            &self.task,
            |ui| {
                text::styled(ui, id, fonts::mono(), palette(ui).strong);
                if let Some(at) = &mut self.topic {
                    let label = |index: usize| topics[index].to_owned();
                    *at = Field::default()
                        .show(ui, "Delete the offsets for this topic", |ui| {
                            select(ui, "Topic", ui.available_width(), *at, topics.len(), label)
                        })
                        .unwrap_or(*at);
                }
                text::body(ui, self.group.deletion_warning());
                if let Some(active_error) = &active_error {
                    alert(ui, Tone::Error, &active_error.message);
                }
                let input = Input::new("Type the name to confirm", &mut self.typed).mono().first(ui);
                Field::default().input(ui, input);
            },
        );
        match self.topic {
            _ if result != DialogResult::Submit => {}
            Some(at) => {
                scene.apply(DeleteOffsets { group: id.clone(), topic: topics[at].to_owned() }, &self.task)
            }
            None => {
                let deleted = id.clone();
                scene.apply_then(DeleteGroup(id.clone()), &self.task, move |console| {
                    console.leave_deleted(GROUPS, &deleted)
                });
            }
        }
        result.into()
    }
}
