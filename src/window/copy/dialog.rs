//! Copying topics to another cluster, with a preview that follows the form.

use std::sync::Arc;

use egui::{Context, Ui};

use super::form::{CopyForm, MessageRange};
use super::jobs::{JobHandle, copy_topics, preview_copy};
use crate::client::copy::{CopyBatch, CopyFailure, CopyNote, CopyPlan, CopyRequest, CopyRest};
use crate::client::kafka::{Start, Topic};
use crate::common::units::{count_of, format_count};
use crate::window::console::{ClusterKey, Console, Dialog, Flow, Scene};
use crate::window::messages::{partitioner_ui, progress_bar};
use crate::window::theme::CONTROL_HEIGHT;
use crate::window::widgets::{
    Button, DialogResult, Field, Input, Modal, Tone, alert, checkbox, message_row, row, segmented, select,
    text,
};

enum Stage {
    /// The form is not complete.
    Waiting(String),
    Reading(JobHandle<Arc<CopyBatch>>),
    Ready(Arc<CopyBatch>),
    Copying(Arc<CopyBatch>, JobHandle<Option<CopyFailure>>),
    Failed(String),
}

pub struct CopyTopic {
    form: CopyForm,
    raises_retention: bool,
    /// The request that `stage` belongs to.
    asked: Option<Result<(ClusterKey, Vec<CopyRequest>), String>>,
    stage: Stage,
    /// What remains after an interrupted copy. The form is locked from then on.
    rest: Option<CopyRest>,
}

impl CopyTopic {
    pub fn new(console: &Console, topic: &Topic) -> Self {
        Self {
            form: CopyForm::new(console, topic),
            raises_retention: true,
            asked: None,
            stage: Stage::Waiting(String::new()),
            rest: None,
        }
    }

    /// Returns whether the copy is done.
    fn advance(&mut self, scene: &mut Scene<'_>) -> bool {
        let wanted = self.form.requests(scene.console).map(|requests| (self.form.target, requests));
        match &self.stage {
            Stage::Copying(_, job) => match job.answer.take() {
                Some(Ok(None)) => return true,
                Some(Ok(Some(CopyFailure { reason, rest }))) => {
                    (self.stage, self.rest) = (Stage::Failed(reason), rest.map(|rest| *rest))
                }
                Some(Err(reason)) => self.stage = Stage::Failed(reason),
                None => {}
            },
            // The rest is of the topics that were first asked for, even if a pattern now matches more.
            _ if self.rest.is_none() && self.asked.as_ref() != Some(&wanted) => {
                self.preview(scene.console, wanted)
            }
            Stage::Reading(job) => {
                if let Some(outcome) = job.answer.take() {
                    self.stage = outcome.map_or_else(Stage::Failed, Stage::Ready);
                }
            }
            _ => {}
        }
        false
    }

    fn preview(&mut self, console: &Console, wanted: Result<(ClusterKey, Vec<CopyRequest>), String>) {
        self.stage = wanted.clone().map_or_else(Stage::Waiting, |(target, requests)| {
            let job = JobHandle::default();
            preview_copy(console, target, requests, self.rest.clone(), job.clone());
            Stage::Reading(job)
        });
        self.asked = Some(wanted);
    }

    /// Why the copy cannot be made. It stands beside the buttons, since the form may be long.
    fn problem(&self) -> Option<String> {
        match &self.stage {
            Stage::Failed(reason) => Some(reason.clone()),
            Stage::Ready(batch) => {
                let refused = batch.plans.iter().find(|plan| plan.error().is_some());
                let is_too_wide = refused.is_some_and(CopyPlan::needs_fewer_partitions);
                let advice = if is_too_wide { " Or give the copy fewer partitions." } else { "" };
                batch.error().map(|reason| format!("{reason}{advice}"))
            }
            _ => None,
        }
    }

    fn stage_ui(&mut self, ui: &mut Ui) {
        ui.spacing_mut().item_spacing.y = 8.0;
        match &self.stage {
            Stage::Waiting(missing) => {
                text::subdued(ui, missing);
            }
            Stage::Reading(job) => {
                text::subdued(ui, "Reading the messages to copy");
                progress_bar(ui, job.progress().share());
            }
            Stage::Ready(plan) => batch_ui(ui, plan, &mut self.raises_retention),
            Stage::Copying(plan, job) => {
                text::strong(ui, format!("Copying {}", plan.summary()));
                progress_bar(ui, job.progress().share());
            }
            Stage::Failed(_) => {}
        }
    }
}

impl Dialog for CopyTopic {
    fn unfinished_work(&self) -> Option<String> {
        matches!(self.stage, Stage::Copying(..))
            .then(|| format!("Copying {} has not finished.", self.form.topic))
    }

    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        if self.advance(scene) {
            return Flow::Close;
        }
        let (console, is_copying) = (scene.console, matches!(self.stage, Stage::Copying(..)));
        let (label, can_submit) = match &self.stage {
            Stage::Ready(plan) if self.rest.is_some() => ("Copy the rest".to_owned(), plan.error().is_none()),
            Stage::Ready(plan) if plan.record_count() == 0 => {
                ("Copy without messages".to_owned(), plan.error().is_none())
            }
            Stage::Ready(plan) => {
                (format!("Copy {}", count_of(plan.record_count(), "message")), plan.error().is_none())
            }
            Stage::Failed(_) if self.rest.is_some() => ("Preview the rest".to_owned(), true),
            Stage::Failed(_) => ("Preview again".to_owned(), true),
            _ => ("Copy".to_owned(), false),
        };
        // Writing to a remote cluster gets a red button, which Enter does not trigger.
        let submit = if self.form.target.capabilities().is_local {
            Button::new(&label).primary()
        } else {
            Button::new(&label).danger()
        };
        let (title, dismiss) =
            (format!("Copy {}", self.form.topic), if is_copying { "Stop" } else { "Cancel" });
        let problem = self.problem();
        let body = |ui: &mut Ui| {
            ui.add_enabled_ui(!is_copying && self.rest.is_none(), |ui| form_ui(ui, console, &mut self.form));
            let is_asked = matches!(&self.stage, Stage::Ready(plan) if plan.plans.iter().any(CopyPlan::needs_partitioner));
            if is_asked || self.form.partitioner.is_some() {
                let may_choose = is_asked || !is_copying && self.rest.is_none();
                ui.add_enabled_ui(may_choose, |ui| partitioner_ui(ui, &mut self.form.partitioner));
            }
            ui.vertical(|ui| {
                ui.set_min_height(64.0);
                self.stage_ui(ui);
            });
        };
        let result = Modal { width: 620.0, can_submit, dismiss, ..Modal::new(&title, submit) }.show(
            ctx,
            body,
            problem.map(|problem| move |ui: &mut Ui| alert(ui, Tone::Error, &problem)),
        );
        match (result, &self.stage) {
            (DialogResult::Submit, Stage::Ready(plan)) => {
                let job = JobHandle::default();
                copy_topics(scene.console, plan.clone(), self.raises_retention, job.clone());
                self.stage = Stage::Copying(plan.clone(), job);
            }
            (DialogResult::Submit, _) => {
                if let Some(asked) = self.asked.take() {
                    self.preview(console, asked);
                }
            }
            // The dialog stays, to say how far the copy got and to offer the rest.
            (DialogResult::Cancel, Stage::Copying(_, job)) => {
                job.stop();
                return Flow::Stay;
            }
            _ => {}
        }
        result.into()
    }
}

fn form_ui(ui: &mut Ui, console: &Console, form: &mut CopyForm) {
    let targets = console.cluster_choices();
    let checked = form.checked_topics(console);
    let topics = checked.clone().unwrap_or_else(|_| vec![form.topic.clone()]);
    let field = Field::checked(checked).validate_on_blur();
    let field = if topics.len() > 1 { field.hint(describe_topics(&topics)) } else { field };
    field.input(
        ui,
        Input::new("Also copy these topics", &mut form.others)
            .mono()
            .placeholder("Names or patterns, such as payments, customers-*"),
    );
    ui.columns_const(|[target, name]| {
        let current = targets.iter().position(|(key, _)| *key == form.target).unwrap_or(0);
        let picked = Field::default().show(target, "Target cluster", |ui| {
            select(ui, "Target cluster", ui.available_width(), current, targets.len(), |index| {
                targets[index].1.clone()
            })
        });
        form.set_target(targets[picked.unwrap_or(current)].0);
        if topics.len() > 1 {
            Field::default()
                .input(name, Input::new("Add to each name", &mut form.suffix).mono().placeholder("Nothing"));
        } else {
            Field::checked(form.checked_name())
                .input(name, Input::new("Target topic", &mut form.name).mono());
        }
    });
    ui.columns_const(|[partitions, factor]| {
        let default = if !console.capabilities().has_replicas {
            "Default of the target cluster"
        } else {
            "Same as the source, if possible"
        };
        Field::checked(form.checked_replication_factor()).input(
            factor,
            Input::new("Replication factor", &mut form.replication_factor).placeholder(default),
        );
        let same = if topics.len() > 1 {
            "Same as each source".to_owned()
        } else {
            format!("Same as the source ({})", format_count(form.source_partitions))
        };
        Field::checked(form.checked_partitions())
            .input(partitions, Input::new("Partitions", &mut form.partitions).placeholder(&same));
    });
    range_ui(ui, form, topics.len() > 1);
    form.masking.ui(ui, console, &topics);
}

fn describe_topics(topics: &[String]) -> String {
    const NAMED_MAX: usize = 6;
    let more = if topics.len() > NAMED_MAX { " and more" } else { "" };
    format!("{}: {}{more}", count_of(topics.len(), "topic"), topics[..topics.len().min(NAMED_MAX)].join(", "))
}

fn range_ui(ui: &mut Ui, form: &mut CopyForm, has_several_topics: bool) {
    let mut ranges = vec![
        (MessageRange::Newest, "The newest"),
        (MessageRange::Between, "A time range"),
        (MessageRange::Everything, "Everything"),
    ];
    let shown = form.shown.as_ref();
    ranges.extend(shown.map(|query| {
        (MessageRange::Shown, if query.needs_scan() { "Search results" } else { "The tab's range" })
    }));
    let has_positions = shown.is_some_and(|query| {
        !query.span.partitions.is_empty() || matches!(query.span.start, Start::Offset(_))
    });
    let hint = match form.range {
        MessageRange::Shown if has_several_topics && has_positions => {
            format!(
                "The tab's partitions and offset apply only to {}. Only committed messages are copied.",
                form.topic
            )
        }
        MessageRange::Newest if has_several_topics => {
            "This many of each topic. Only committed messages are copied.".to_owned()
        }
        _ => "Only committed messages are copied. They are not changed, except by masking.".to_owned(),
    };
    let count = if form.range == MessageRange::Newest { form.checked_count().map(drop) } else { Ok(()) };
    Field::checked(count).hint(hint).show(ui, "Which messages", |ui| {
        row(ui, CONTROL_HEIGHT, |ui| {
            form.range = segmented(ui, CONTROL_HEIGHT, form.range, &ranges).unwrap_or(form.range);
            if form.range == MessageRange::Newest {
                Input::new("How many", &mut form.count).width(90.0).show(ui);
            }
        });
    });
    if form.range == MessageRange::Between {
        let zone = form.opened_at.strftime("%Z").to_string();
        let [from, until] =
            [&form.from, &form.until].map(|text| Field::checked(form.checked_time(text)).validate_on_blur());
        ui.columns_const(|[left, right]| {
            from.input(
                left,
                Input::new(&format!("From ({zone})"), &mut form.from)
                    .placeholder("Such as 09:00, or 2h for 2 hours ago"),
            );
            until.input(right, Input::new(&format!("Until ({zone})"), &mut form.until).placeholder("Now"));
        });
    }
}

fn batch_ui(ui: &mut Ui, batch: &CopyBatch, raises_retention: &mut bool) {
    text::strong(ui, batch.summary());
    notes_ui(ui, &batch.notes);
    for plan in &batch.plans {
        if batch.plans.len() > 1 {
            text::caption(ui, plan.summary());
        }
        notes_ui(ui, &plan.notes);
        if let Some((reason, _)) = plan.retention_offer() {
            message_row(ui, Tone::Warning, &reason, |_| {});
        }
    }
    match &Vec::from_iter(batch.plans.iter().filter_map(CopyPlan::retention_offer))[..] {
        [] => {}
        [(_, raise)] => checkbox(ui, raises_retention, raise),
        _ => checkbox(ui, raises_retention, "Raise their retention, so that no message expires at once"),
    }
}

fn notes_ui(ui: &mut Ui, notes: &[CopyNote]) {
    for note in notes {
        match note {
            CopyNote::Info(fact) => message_row(ui, Tone::Neutral, fact, |_| {}),
            CopyNote::Warning(change) => message_row(ui, Tone::Warning, change, |_| {}),
            CopyNote::Error(_) | CopyNote::TooManyPartitions(_) => {}
        }
    }
}
