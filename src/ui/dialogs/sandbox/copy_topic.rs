//! Copying a topic to another cluster, with a preview that follows the form.

use std::sync::Arc;

use egui::{Context, Ui};

use crate::configs::units::{count_of, format_count};
use crate::console::sandbox::copy::{CopyFailure, CopyPlan, CopyRequest, Remark, Rest};
use crate::console::sandbox::{CopyForm, Extent, Followed, SandboxCommand};
use crate::console::{ClusterKey, Console, Topic};
use crate::ui::dialogs::messages::partitioner_ui;
use crate::ui::dialogs::{Dialog, Flow};
use crate::ui::scene::Scene;
use crate::ui::screens::messages::progress_bar;
use crate::ui::theme::CONTROL_HEIGHT;
use crate::ui::widgets::{
    Button, Field, Input, Modal, Tone, Verdict, alert, checkbox, message_row, row, segmented, select, text,
};

enum Stage {
    /// The form is not complete.
    Waiting,
    Reading(Followed<Arc<CopyPlan>>),
    Ready(Arc<CopyPlan>),
    Copying(Arc<CopyPlan>, Followed<Option<CopyFailure>>),
    Failed(String),
}

pub struct CopyTopic {
    form: CopyForm,
    raises_retention: bool,
    /// What the stage is about.
    asked: Option<(ClusterKey, CopyRequest)>,
    stage: Stage,
    /// What a copy that ended halfway has left. The form is locked from then on.
    rest: Option<Rest>,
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
                        (Followed::default(), CopyRequest { rest: self.rest.clone(), ..request });
                    scene.run(SandboxCommand::PreviewCopy(target, request.into(), job.clone()));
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
                text::subdued(ui, "Reading what is to be copied");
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
            Stage::Ready(plan) if self.rest.is_some() => {
                ("Copy the rest".to_owned(), plan.obstacle().is_none())
            }
            Stage::Ready(plan) if plan.record_count() == 0 => {
                ("Copy the topic alone".to_owned(), plan.obstacle().is_none())
            }
            Stage::Ready(plan) => {
                (format!("Copy {}", count_of(plan.record_count(), "message")), plan.obstacle().is_none())
            }
            Stage::Failed(_) if self.rest.is_some() => ("Preview the rest".to_owned(), true),
            Stage::Failed(_) => ("Preview again".to_owned(), true),
            _ => ("Copy".to_owned(), false),
        };
        // A write to someone else's cluster looks like one, and Enter does not set it off.
        let submit = if self.form.target.is_sandbox() {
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
        let verdict = Modal { width: 620.0, can_submit, dismiss, ..Modal::new(&title, submit) }.show(
            ctx,
            body,
            None::<fn(&mut Ui)>,
        );
        match (verdict, &self.stage) {
            (Verdict::Submit, Stage::Ready(plan)) => {
                let job = Followed::default();
                scene.run(SandboxCommand::Copy {
                    plan: plan.clone(),
                    raises_retention: self.raises_retention,
                    job: job.clone(),
                });
                self.stage = Stage::Copying(plan.clone(), job);
            }
            (Verdict::Submit, _) => self.asked = None,
            // The dialog stays, to say how far the copy got and to offer the rest.
            (Verdict::Cancel, Stage::Copying(_, job)) => {
                job.stop();
                return Flow::Stay;
            }
            _ => {}
        }
        verdict.into()
    }
}

fn form_ui(ui: &mut Ui, console: &Console, form: &mut CopyForm) {
    let targets = console.cluster_choices();
    ui.columns_const(|[target, name]| {
        let current = targets.iter().position(|(key, _)| *key == form.target).unwrap_or(0);
        let picked = Field::default().show(target, "To", |ui| {
            select(ui, "To", ui.available_width(), current, targets.len(), |index| targets[index].1.clone())
        });
        form.set_target(targets[picked.unwrap_or(current)].0);
        Field::checked(form.checked_name()).input(name, Input::new("As", &mut form.name).mono());
    });
    ui.columns_const(|[partitions, factor]| {
        let usual = if console.cluster_key.is_sandbox() {
            "The target's default"
        } else {
            "The same, if the target allows it"
        };
        Field::checked(form.checked_replication_factor())
            .input(factor, Input::new("Replication factor", &mut form.replication_factor).placeholder(usual));
        let same = format!("The same, {}", format_count(form.source_partitions));
        Field::checked(form.checked_partitions())
            .input(partitions, Input::new("Partitions", &mut form.partitions).placeholder(&same));
    });
    let mut extents = vec![
        (Extent::Newest, "The newest"),
        (Extent::Between, "A time range"),
        (Extent::Everything, "Everything"),
    ];
    extents.extend(form.search.is_some().then_some((Extent::Hits, "The search's hits")));
    let count = if form.extent == Extent::Newest { form.checked_count().map(drop) } else { Ok(()) };
    Field::checked(count)
        .hint("Committed messages only, with their bytes, partitions, timestamps and headers.")
        .show(ui, "Which messages", |ui| {
            row(ui, CONTROL_HEIGHT, |ui| {
                form.extent = segmented(ui, CONTROL_HEIGHT, form.extent, &extents).unwrap_or(form.extent);
                if form.extent == Extent::Newest {
                    Input::new("How many", &mut form.count).width(90.0).show(ui);
                }
            });
        });
    if form.extent == Extent::Between {
        let zone = form.opened_at.strftime("%Z").to_string();
        let [from, until] =
            [&form.from, &form.until].map(|text| Field::checked(form.checked_time(text)).patient());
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
    for remark in &plan.remarks {
        match remark {
            Remark::Fact(fact) => message_row(ui, Tone::Neutral, fact, |_| {}),
            Remark::Change(change) => message_row(ui, Tone::Warning, change, |_| {}),
            Remark::Obstacle(reason) => alert(ui, Tone::Error, reason),
        }
    }
    if let Some((reason, raise)) = plan.retention_offer() {
        message_row(ui, Tone::Warning, &reason, |_| {});
        checkbox(ui, raises_retention, &raise);
    }
}
