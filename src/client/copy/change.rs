//! Carrying out a planned copy, as a change to the target cluster.

use super::{CopyNote, CopyPlan, ResumePoint};
use crate::client::change::{Change, Preview};
use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, IsCancelled, Progress};
use crate::client::messages::{describe_partial, refusal, transfer_history_text};
use crate::common::units::count_of;

pub struct RunCopy<'a> {
    plan: &'a CopyPlan,
    raises_retention: bool,
    on_progress: &'a mut dyn FnMut(Progress),
    is_cancelled: IsCancelled<'a>,
    /// The copy goes ahead without a question unless one is set.
    pub question: Option<String>,
    /// After a failure: what is left to copy, if the copy can go on.
    pub rest: Option<Box<ResumePoint>>,
    history_text: Option<String>,
    /// Runs just before anything is written.
    pub on_start: Option<&'a dyn Fn() -> Result<(), ClusterError>>,
}

impl<'a> RunCopy<'a> {
    pub fn new(
        plan: &'a CopyPlan,
        raises_retention: bool,
        on_progress: &'a mut dyn FnMut(Progress),
        is_cancelled: IsCancelled<'a>,
    ) -> Self {
        let rest = plan.rest.clone().map(Box::new);
        Self {
            plan,
            raises_retention,
            on_progress,
            is_cancelled,
            question: None,
            rest,
            history_text: None,
            on_start: None,
        }
    }

    /// Such as "from staging to orders on Sandbox".
    fn route(&self) -> String {
        let CopyPlan { selection, destination, target, .. } = self.plan;
        format!("from {} to {} on {}", selection.cluster.name(), destination.topic.name, target.name())
    }

    /// Sets the configs that had to wait for the records, and checks that no record is missing.
    fn finish(
        &mut self,
        summary: String,
        shortfall: Option<String>,
        rest: &ResumePoint,
    ) -> Result<String, ClusterError> {
        let plan = self.plan;
        plan.alter(plan.destination.later_configs.clone()).map_err(|error| {
            refusal(format!(
                "{summary}, but the configs that are set after the copy could not be saved. {error}"
            ))
        })?;
        self.rest = None;
        let missing = rest.total.saturating_sub(rest.checkpoint.sent);
        let shortfall = match shortfall {
            Some(shortfall) => shortfall,
            None if missing == 0 => return Ok(summary),
            None if plan.is_source_compacted() => {
                return Ok(format!("{summary}. Compaction has removed the rest since the preview"));
            }
            None => format!(
                "The source has changed since the preview, and now lacks {}.",
                count_of(missing, "message")
            ),
        };
        Err(refusal(format!("{summary}, but the copy is incomplete. {shortfall}")))
    }
}

impl Change for RunCopy<'_> {
    fn describe(&self) -> String {
        format!("copy messages {}", self.route())
    }

    fn question(&self) -> Option<String> {
        self.question.clone()
    }

    fn is_always_previewed(&self) -> bool {
        true
    }

    fn preview(&self, _: &Cluster) -> Result<Preview, ClusterError> {
        let mut preview = Preview::new(format!("To copy: {}", self.plan.summary()));
        for note in &self.plan.notes {
            match note {
                CopyNote::Info(text) => preview.details.push(text.clone()),
                CopyNote::Warning(text) => preview.warnings.push(text.clone()),
                CopyNote::Error(_) | CopyNote::TooManyPartitions(_) => {}
            }
        }
        preview.warnings.extend(self.plan.retention_offer().map(|(reason, raise)| {
            if self.raises_retention {
                format!("{reason} Planned: {raise}. Add --keep-retention to leave the retention unchanged.")
            } else {
                reason
            }
        }));
        Ok(preview)
    }

    fn send(&mut self, _: &Cluster) -> Result<String, ClusterError> {
        if let Some(on_start) = self.on_start {
            on_start()?;
        }
        let plan = self.plan;
        let not_begun = |error: ClusterError| ClusterError {
            message: format!("{error} No message was copied."),
            ..error
        };
        if let Some(reason) = plan.error() {
            return Err(not_begun(refusal(reason)));
        }
        // The topic may have been created, or its retention raised.
        let mut sender = plan
            .prepare_target(self.raises_retention)
            .inspect_err(|error| self.history_text = Some(format!("Tried to {}. {error}", self.describe())))
            .map_err(not_begun)?;
        let outcome = plan.send(&mut sender, &mut *self.on_progress, self.is_cancelled);
        let summary = format!("Copied {} {}", count_of(sender.sent, "message"), self.route());
        self.history_text = Some(transfer_history_text(&summary, outcome.as_ref().err()));
        let rest = plan.rest_after(sender.checkpoint());
        self.rest = Some(rest.clone().into());
        let shortfall = outcome.map_err(|mut error| {
            error.message +=
                &format!(" {}", describe_partial(rest.checkpoint.sent, rest.total, error.is_unsettled));
            let waiting =
                Vec::from_iter(rest.later_configs.iter().map(|(name, _)| name.as_str())).join(" and ");
            if !waiting.is_empty() {
                error.message += &format!(" {waiting} will be set once the rest is copied.");
            }
            error
        })?;
        self.finish(summary, shortfall, &rest)
    }

    fn history_text(&self, _: &Result<String, ClusterError>) -> Option<String> {
        self.history_text.clone()
    }
}
