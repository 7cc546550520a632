//! Resetting a group's offsets, and deleting them or the group.

use egui::{Context, Ui};

use super::{Dialog, Flow, run_form};
use crate::configs::units::{count_of, format_count};
use crate::console::forms::{parse_offset, parse_time};
use crate::console::{
    Answer, Command, Console, Group, GroupType, Question, Reset, ResetPlan, ResetTo, Task, TaskState, Write,
};
use crate::ui::scene::Scene;
use crate::ui::theme::{CONTROL_HEIGHT, fonts, palette};
use crate::ui::widgets::{
    Button, Column, Field, Input, Modal, Table, Tone, Verdict, alert, loading_dots, segmented, select, text,
};

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Earliest,
    Latest,
    Time,
    Offset,
    Shift,
}

pub struct ResetOffsets {
    group: Group,
    topic: Option<String>,
    partition: Option<i32>,
    way: Way,
    value: String,
    /// The click that chose the way would take the focus back in its own frame.
    wants_focus: bool,
    /// With the text and the members that it was asked for. "15m ago" is another time each frame.
    preview: Option<((Reset, String, usize), Answer<ResetPlan>)>,
    is_sending: bool,
    task: Task,
}

/// The group as it is now, or else as it was when the dialog opened.
fn current<'a>(console: &'a Console, group: &'a Group) -> &'a Group {
    console.panels().and_then(|panels| panels.group_details.get(&group.id)?.last.as_deref()).unwrap_or(group)
}

impl ResetOffsets {
    pub fn new(group: &Group) -> Self {
        let topic =
            Some(group.topics()).filter(|topics| topics.len() == 1).map(|topics| topics[0].to_owned());
        Self {
            group: group.clone(),
            topic,
            partition: None,
            way: Way::Earliest,
            value: String::new(),
            wants_focus: false,
            preview: None,
            is_sending: false,
            task: Task::default(),
        }
    }

    fn destination(&self, console: &Console) -> Result<ResetTo, String> {
        match self.way {
            Way::Earliest => Ok(ResetTo::Earliest),
            Way::Latest => Ok(ResetTo::Latest),
            Way::Time => parse_time(&self.value, &console.now()).map(ResetTo::Time),
            Way::Offset => parse_offset(&self.value).map(ResetTo::Offset),
            Way::Shift => (self.value.replace([',', ' '], "").replace('−', "-").parse().map(ResetTo::Shift))
                .map_err(|_| "Give a whole number: -100 goes back, 100 skips ahead".to_owned()),
        }
    }

    fn refresh_preview(&mut self, scene: &mut Scene<'_>) {
        let Ok(to) = self.destination(scene.console) else { return self.preview = None };
        let reset =
            Reset { group: self.group.id.clone(), topic: self.topic.clone(), partition: self.partition, to };
        let timeless =
            Reset { to: if self.way == Way::Time { ResetTo::Time(0) } else { to }, ..reset.clone() };
        let inputs = (timeless, self.value.clone(), current(scene.console, &self.group).members.len());
        let has_failed =
            matches!(self.task.state(), TaskState::Failed(_)) && std::mem::take(&mut self.is_sending);
        if has_failed || self.preview.as_ref().is_none_or(|(known, _)| *known != inputs) {
            if !has_failed {
                self.task.forget_failure();
            }
            scene.run(Command::Ask(Question::PlanReset(
                reset,
                self.preview.insert((inputs, Answer::default())).1.clone(),
            )));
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
            let label = |index: usize| topics[index].unwrap_or("All of its topics").to_owned();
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
            let ways = [
                (Way::Earliest, "Earliest"),
                (Way::Latest, "Latest"),
                (Way::Time, "Time"),
                (Way::Offset, "Offset"),
                (Way::Shift, "Shift"),
            ];
            let picked =
                Field::default().show(left, "Move to", |ui| segmented(ui, CONTROL_HEIGHT, self.way, &ways));
            let takes_focus = std::mem::replace(&mut self.wants_focus, picked.is_some());
            if let Some(way) = picked {
                (self.way, self.value) = (way, String::new());
            }
            let (now, destination) = (console.now(), self.destination(console));
            let (name, hint) = match (self.way, &destination) {
                (Way::Earliest | Way::Latest, _) => return,
                (Way::Time, Ok(ResetTo::Time(ms))) => ("Time", console.format_time(*ms)),
                (Way::Time, _) => ("Time", format!("Such as 09:00 or 15m ago, in {}", now.strftime("%Z"))),
                (Way::Offset, _) => ("Offset", "The next one to be read".to_owned()),
                (Way::Shift, _) => ("Shift", "-100 goes back, 100 skips ahead".to_owned()),
            };
            Field::checked(destination)
                .hint(hint)
                .input(right, Input::new(name, &mut self.value).focus_if(takes_focus));
        });
    }
}

impl Dialog for ResetOffsets {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        self.refresh_preview(scene);
        let (console, task) = (scene.console, self.task.clone());
        let answer = self.preview.as_ref().map(|(_, answer)| answer.clone());
        let plan = answer.as_ref().and_then(Answer::value);
        let count = plan.map_or(0, |plan| plan.moves.iter().filter(|step| step.to.is_some()).count());
        let title = format!("Reset {} in {}", self.group.id, console.cluster_name());
        let label =
            if count == 0 { "Reset".to_owned() } else { format!("Reset {}", count_of(count, "offset")) };
        let can_submit = count > 0 && plan.is_some_and(|plan| plan.obstacle.is_none());
        let modal = Modal { width: 760.0, can_submit, ..Modal::new(&title, Button::new(&label).danger()) };
        let verdict = run_form(ctx, modal, &task, |ui| {
            self.fields_ui(ui, console);
            match answer.as_ref().map(Answer::get) {
                None => {}
                Some(None) => loading_dots(ui),
                Some(Some(Err(error))) => alert(ui, Tone::Error, &error.message),
                Some(Some(Ok(plan))) => preview_ui(ui, plan),
            }
        });
        if let Some(plan) = plan.filter(|_| verdict == Verdict::Submit) {
            scene.run(Command::Write(Write::ResetOffsets(plan.clone()), task));
            self.is_sending = true;
        }
        verdict.into()
    }
}

fn preview_ui(ui: &mut Ui, plan: &ResetPlan) {
    if let Some(obstacle) = &plan.obstacle {
        alert(ui, Tone::Error, &obstacle.message);
    }
    if matches!(plan.reset.to, ResetTo::Time(ms) if ms > jiff::Timestamp::now().as_millisecond()) {
        alert(ui, Tone::Warning, "That time is in the future, so everything that is there now is skipped.");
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
    let distances = || plan.moves.iter().filter_map(|step| step.distance().map(i128::from));
    let [again, skipped] =
        [-1, 1].map(|sign| distances().map(|distance| (distance * sign).max(0)).sum::<i128>());
    let fresh = match plan.moves.iter().filter(|step| step.from.is_none() && step.to.is_some()).count() {
        0 => String::new(),
        count => format!(
            " Also set, but not in these counts: {} with no offset yet.",
            count_of(count, "partition")
        ),
    };
    text::note(
        ui,
        format!("To be read again: {}. Skipped: {}.{fresh}", format_count(again), format_count(skipped)),
    );
}

pub struct DeleteGroup {
    group: Group,
    /// An index into its topics. `None` is the whole group.
    topic: Option<usize>,
    typed: String,
    task: Task,
}

impl DeleteGroup {
    pub fn whole(group: &Group) -> Self {
        Self { group: group.clone(), topic: None, typed: String::new(), task: Task::default() }
    }

    pub fn offsets(group: &Group) -> Self {
        Self { topic: Some(0), ..Self::whole(group) }
    }
}

impl Dialog for DeleteGroup {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (console, id, topics) = (scene.console, &self.group.id, self.group.topics());
        let (what, label) =
            if self.topic.is_some() { ("offsets", "Delete offsets") } else { ("a group", "Delete group") };
        let title = format!("Delete {what} in {}", console.cluster_name());
        let obstacle = current(console, &self.group).obstacle().filter(|_| self.topic.is_none());
        let can_submit = self.typed.trim() == id.trim() && obstacle.is_none();
        let verdict = run_form(
            ctx,
            Modal { can_submit, ..Modal::new(&title, Button::new(label).danger()) },
            &self.task,
            |ui| {
                text::styled(ui, id, fonts::mono(), palette(ui).strong);
                if let Some(at) = &mut self.topic {
                    let label = |index: usize| topics[index].to_owned();
                    *at = Field::default()
                        .show(ui, "Its offsets in", |ui| {
                            select(ui, "Topic", ui.available_width(), *at, topics.len(), label)
                        })
                        .unwrap_or(*at);
                }
                let setting = match self.group.group_type {
                    GroupType::Share => "the group's share.auto.offset.reset",
                    _ => "their auto.offset.reset",
                };
                text::body(
                    ui,
                    format!("Its consumers will start over where {setting} says. This cannot be undone."),
                );
                obstacle.iter().for_each(|obstacle| alert(ui, Tone::Error, &obstacle.message));
                let input = Input::new("Type its name to confirm", &mut self.typed).mono().first(ui);
                Field::default().input(ui, input);
            },
        );
        if verdict == Verdict::Submit {
            let write = match self.topic {
                Some(at) => Write::DeleteOffsets { group: id.clone(), topic: topics[at].to_owned() },
                None => Write::DeleteGroup(id.clone()),
            };
            scene.run(Command::Write(write, self.task.clone()));
        }
        verdict.into()
    }
}
