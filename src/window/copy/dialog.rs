//! Copying a topic to another cluster, with a preview that follows the form.

use std::sync::Arc;

use egui::{Context, Ui};

use super::form::{CopyForm, MessageRange};
use super::jobs::{JobHandle, copy_topic, preview_copy};
use crate::client::copy::{CopyFailure, CopyNote, CopyPlan, CopyRequest, ResumePoint};
use crate::client::kafka::Topic;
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
    Waiting,
    Reading(JobHandle<Arc<CopyPlan>>),
    Ready(Arc<CopyPlan>),
    Copying(Arc<CopyPlan>, JobHandle<Option<CopyFailure>>),
    Failed(String),
}

pub struct CopyTopic {
    form: CopyForm,
    raises_retention: bool,
    /// The request that `stage` belongs to.
    asked: Option<(ClusterKey, CopyRequest)>,
    stage: Stage,
    /// What remains after an interrupted copy. The form is locked from then on.
    rest: Option<ResumePoint>,
}

impl CopyTopic {
    pub fn new(console: &Console, topic: &Topic) -> Self {
        Self {
            form: CopyForm::new(console, topic),
            raises_retention: true,
            asked: None,
            stage: Stage::Waiting,
            rest: None,
        }
    }

    /// Returns whether the copy is done.
    fn advance(&mut self, scene: &mut Scene<'_>) -> bool {
        let wanted = self.form.request().ok().map(|request| (self.form.target, request));
        match &self.stage {
            Stage::Copying(_, job) => match job.answer.take() {
                Some(Ok(None)) => return true,
                Some(Ok(Some(CopyFailure { reason, rest }))) => {
                    (self.stage, self.rest) = (Stage::Failed(reason), rest.map(|rest| *rest))
                }
                Some(Err(reason)) => self.stage = Stage::Failed(reason),
                None => {}
            },
            _ if wanted != self.asked => {
                self.stage = wanted.clone().map_or(Stage::Waiting, |(target, request)| {
                    let (job, request) =
                        (JobHandle::default(), CopyRequest { rest: self.rest.clone(), ..request });
                    preview_copy(scene.console, target, request, job.clone());
                    Stage::Reading(job)
                });
                self.asked = wanted;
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

    fn stage_ui(&mut self, ui: &mut Ui) {
        ui.spacing_mut().item_spacing.y = 8.0;
        match &self.stage {
            Stage::Waiting => {}
            Stage::Reading(job) => {
                text::subdued(ui, "Reading the messages to copy");
                progress_bar(ui, job.progress().share());
            }
            Stage::Ready(plan) => plan_ui(ui, plan, &mut self.raises_retention),
            Stage::Copying(plan, job) => {
                text::strong(ui, format!("Copying {}", plan.summary()));
                progress_bar(ui, job.progress().share());
            }
            Stage::Failed(reason) => alert(ui, Tone::Error, reason),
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
        let body = |ui: &mut Ui| {
            ui.add_enabled_ui(!is_copying && self.rest.is_none(), |ui| form_ui(ui, console, &mut self.form));
            let is_asked = matches!(&self.stage, Stage::Ready(plan) if plan.needs_partitioner());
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
            None::<fn(&mut Ui)>,
        );
        match (result, &self.stage) {
            (DialogResult::Submit, Stage::Ready(plan)) => {
                let job = JobHandle::default();
                copy_topic(scene.console, plan.clone(), self.raises_retention, job.clone());
                self.stage = Stage::Copying(plan.clone(), job);
            }
            (DialogResult::Submit, _) => self.asked = None,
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
    ui.columns_const(|[target, name]| {
        let current = targets.iter().position(|(key, _)| *key == form.target).unwrap_or(0);
        let picked = Field::default().show(target, "Target cluster", |ui| {
            select(ui, "Target cluster", ui.available_width(), current, targets.len(), |index| {
                targets[index].1.clone()
            })
        });
        form.set_target(targets[picked.unwrap_or(current)].0);
        Field::checked(form.checked_name()).input(name, Input::new("Target topic", &mut form.name).mono());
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
        let same = format!("Same as the source ({})", format_count(form.source_partitions));
        Field::checked(form.checked_partitions())
            .input(partitions, Input::new("Partitions", &mut form.partitions).placeholder(&same));
    });
    let mut ranges = vec![
        (MessageRange::Newest, "The newest"),
        (MessageRange::Between, "A time range"),
        (MessageRange::Everything, "Everything"),
    ];
    ranges.extend(form.search.is_some().then_some((MessageRange::Hits, "Search results")));
    let count = if form.range == MessageRange::Newest { form.checked_count().map(drop) } else { Ok(()) };
    Field::checked(count)
        .hint(
            "Only committed messages are copied. They keep their bytes, partitions, timestamps and headers.",
        )
        .show(ui, "Which messages", |ui| {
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

fn plan_ui(ui: &mut Ui, plan: &CopyPlan, raises_retention: &mut bool) {
    text::strong(ui, plan.summary());
    for remark in &plan.notes {
        match remark {
            CopyNote::Info(fact) => message_row(ui, Tone::Neutral, fact, |_| {}),
            CopyNote::Warning(change) => message_row(ui, Tone::Warning, change, |_| {}),
            CopyNote::Error(reason) => alert(ui, Tone::Error, reason),
            CopyNote::TooManyPartitions(reason) => {
                alert(ui, Tone::Error, &format!("{reason} Or give the copy fewer partitions."))
            }
        }
    }
    if let Some((reason, raise)) = plan.retention_offer() {
        message_row(ui, Tone::Warning, &reason, |_| {});
        checkbox(ui, raises_retention, &raise);
    }
}
