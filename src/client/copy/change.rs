//! Carrying out the planned copy of one topic.

use super::{CopyPlan, ResumePoint};
use crate::client::error::ClusterError;
use crate::client::kafka::{IsCancelled, Progress};
use crate::client::messages::{describe_partial, refusal, transfer_history_text};
use crate::common::units::count_of;

pub(super) struct RunCopy<'a> {
    plan: &'a CopyPlan,
    raises_retention: bool,
    on_progress: &'a mut dyn FnMut(Progress),
    is_cancelled: IsCancelled<'a>,
    /// After a failure: what is left to copy, if the copy can go on.
    pub rest: Option<ResumePoint>,
    /// Nothing more can be copied, even if the copy has failed.
    pub is_finished: bool,
    pub history_text: Option<String>,
}

impl<'a> RunCopy<'a> {
    pub fn new(
        plan: &'a CopyPlan,
        raises_retention: bool,
        on_progress: &'a mut dyn FnMut(Progress),
        is_cancelled: IsCancelled<'a>,
    ) -> Self {
        let rest = plan.rest.clone();
        Self {
            plan,
            raises_retention,
            on_progress,
            is_cancelled,
            is_finished: false,
            rest,
            history_text: None,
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
        (self.rest, self.is_finished) = (None, true);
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

    /// Returns a sentence that says what was done.
    pub fn run(&mut self) -> Result<String, ClusterError> {
        let plan = self.plan;
        let not_begun = |error: ClusterError| ClusterError {
            message: format!("{error} No message was copied."),
            ..error
        };
        // The topic may have been created, or its retention raised.
        let mut sender = plan
            .prepare_target(self.raises_retention)
            .inspect_err(|error| {
                self.history_text = Some(format!("Tried to copy messages {}. {error}", self.route()))
            })
            .map_err(not_begun)?;
        let outcome = plan.send(&mut sender, &mut *self.on_progress, self.is_cancelled);
        let summary = format!("Copied {} {}", count_of(sender.sent, "message"), self.route());
        self.history_text = Some(transfer_history_text(&summary, outcome.as_ref().err()));
        let rest = plan.rest_after(sender.checkpoint());
        self.rest = Some(rest.clone());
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
}
