//! Copying one or several topics as one change. All are planned before any is written.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::change::RunCopy;
use super::{CopyNote, CopyPlan, CopyRequest, ResumePoint, masking};
use crate::client::change::{Change, Preview};
use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, IsCancelled, Progress};
use crate::client::messages::{check_matches, refusal};
use crate::common::configs::PlanRules;
use crate::common::units::{count_of, format_size};

/// How far a copy that ended halfway has got.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CopyRest {
    /// The source topics that are finished.
    done: Vec<String>,
    /// Of the topic after those, if it was begun.
    current: Option<ResumePoint>,
    /// The fingerprint of the masking of each topic that is left.
    masking: Vec<Option<u32>>,
}

pub struct CopyBatch {
    /// Never empty.
    pub plans: Vec<CopyPlan>,
    /// About all topics together.
    pub notes: Vec<CopyNote>,
    earlier: Option<CopyRest>,
}

impl CopyBatch {
    /// `rules` is the target's plan, if it is a space of the sandbox.
    pub fn prepare(
        clusters: [Arc<Cluster>; 2],
        rules: Option<PlanRules>,
        requests: &[CopyRequest],
        earlier: Option<CopyRest>,
        mut on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Self, ClusterError> {
        let CopyRest { done, mut current, masking: fingerprints } = earlier.clone().unwrap_or_default();
        let mut plans: Vec<CopyPlan> = Vec::new();
        for request in requests.iter().filter(|request| !done.contains(&request.topic)) {
            if plans.iter().any(|plan| plan.topic() == request.topic) {
                return Err(refusal(format!("The topic {} is named twice.", request.topic)));
            }
            plans.push(CopyPlan::prepare(
                clusters.clone(),
                rules,
                request,
                current.take(),
                &mut on_progress,
                is_cancelled,
            )?);
        }
        if plans.is_empty() {
            return Err(refusal("There is no topic to copy."));
        }
        let batch = Self { plans, notes: Vec::new(), earlier };
        let key_warning = batch.plans.iter().find_map(|plan| plan.selection.masks.key_warning());
        if batch.earlier.is_some() && batch.fingerprints(0) != fingerprints {
            let cause = "Cannot resume: the first part was copied with other topics, other masking rules or another key for pseudonyms.";
            return Err(refusal(format!("{cause} {}", key_warning.unwrap_or_default()).trim_end()));
        }
        // The first part has shown that the rules match, and they need not match in what is left.
        let filled = batch.plans.iter().filter(|plan| plan.record_count() > 0 && batch.earlier.is_none());
        let unmatched = match check_matches(filled.clone().map(|plan| &plan.selection.masks)) {
            Ok(()) => Vec::from_iter(
                filled
                    .filter_map(|plan| masking::warn_of_unmatched_rules(plan.topic(), &plan.selection.masks)),
            ),
            Err(problem) => vec![CopyNote::Error(problem)],
        };
        let resumed =
            (!done.is_empty()).then(|| CopyNote::Info(format!("Copied earlier: {}.", done.join(", "))));
        let notes = [key_warning.map(CopyNote::Warning), resumed];
        Ok(Self { notes: unmatched.into_iter().chain(notes.into_iter().flatten()).collect(), ..batch })
    }

    fn fingerprints(&self, first: usize) -> Vec<Option<u32>> {
        self.plans[first..].iter().map(|plan| masking::fingerprint(&plan.selection.masks)).collect()
    }

    pub fn target(&self) -> &Cluster {
        self.plans[0].target()
    }

    pub fn record_count(&self) -> u64 {
        self.plans.iter().map(CopyPlan::record_count).sum()
    }

    pub fn summary(&self) -> String {
        if let [plan] = &self.plans[..] {
            return plan.summary();
        }
        let size = format_size(self.plans.iter().map(|plan| plan.source_stats.size_bytes()).sum());
        let (amount, topics) =
            (count_of(self.record_count(), "message"), count_of(self.plans.len(), "topic"));
        format!("{amount} ({size}) to {topics} on {}", self.target().name())
    }

    /// With several topics, it begins with the topic's name.
    pub fn error(&self) -> Option<String> {
        let of_topic = |plan: &CopyPlan| plan.error().map(|error| self.about(plan, error));
        self.plans.iter().find_map(of_topic).or(self
            .notes
            .iter()
            .find_map(CopyNote::error)
            .map(str::to_owned))
    }

    fn about(&self, plan: &CopyPlan, text: &str) -> String {
        if self.plans.len() == 1 { text.to_owned() } else { format!("{}: {text}", plan.topic()) }
    }
}

pub struct RunCopies<'a> {
    batch: &'a CopyBatch,
    raises_retention: bool,
    on_progress: &'a mut dyn FnMut(Progress),
    is_cancelled: IsCancelled<'a>,
    /// The copy goes ahead without a question unless one is set.
    pub question: Option<String>,
    /// Further lines for the preview.
    pub details: Vec<String>,
    /// After a failure: what is left to copy, if the copy can go on.
    pub rest: Option<Box<CopyRest>>,
    history: Vec<String>,
    /// Runs just before anything is written.
    pub on_start: Option<&'a dyn Fn() -> Result<(), ClusterError>>,
}

impl<'a> RunCopies<'a> {
    pub fn new(
        batch: &'a CopyBatch,
        raises_retention: bool,
        on_progress: &'a mut dyn FnMut(Progress),
        is_cancelled: IsCancelled<'a>,
    ) -> Self {
        Self {
            batch,
            raises_retention,
            on_progress,
            is_cancelled,
            question: None,
            details: Vec::new(),
            rest: batch.earlier.clone().map(Box::new),
            history: Vec::new(),
            on_start: None,
        }
    }
}

impl Change for RunCopies<'_> {
    fn describe(&self) -> String {
        let plans = &self.batch.plans;
        let names = Vec::from_iter(plans.iter().map(|plan| plan.destination.topic.name.as_str())).join(", ");
        format!(
            "copy messages from {} to {names} on {}",
            plans[0].selection.cluster.name(),
            self.batch.target().name()
        )
    }

    fn question(&self) -> Option<String> {
        self.question.clone()
    }

    fn is_always_previewed(&self) -> bool {
        true
    }

    fn preview(&self, _: &Cluster) -> Result<Preview, ClusterError> {
        let batch = self.batch;
        let mut preview = Preview::new(format!("To copy: {}", batch.summary()));
        let mut notes = Vec::new();
        for plan in &batch.plans {
            notes.extend((batch.plans.len() > 1).then(|| (None, CopyNote::Info(plan.summary()))));
            let retention = plan.retention_offer().map(|(reason, raise)| {
                CopyNote::Warning(if self.raises_retention {
                    format!(
                        "{reason} Planned: {raise}. Add --keep-retention to leave the retention unchanged."
                    )
                } else {
                    reason
                })
            });
            notes.extend(plan.notes.iter().cloned().chain(retention).map(|note| (Some(plan), note)));
        }
        for (plan, note) in notes.into_iter().chain(batch.notes.iter().map(|note| (None, note.clone()))) {
            let placed = |text: String| plan.map_or(text.clone(), |plan| batch.about(plan, &text));
            match note {
                CopyNote::Info(text) => preview.details.push(placed(text)),
                CopyNote::Warning(text) => preview.warnings.push(placed(text)),
                CopyNote::Error(_) | CopyNote::TooManyPartitions(_) => {}
            }
        }
        preview.details.extend(self.details.iter().cloned());
        Ok(preview)
    }

    fn send(&mut self, _: &Cluster) -> Result<String, ClusterError> {
        if let Some(on_start) = self.on_start {
            on_start()?;
        }
        let batch = self.batch;
        if let Some(reason) = batch.error() {
            return Err(refusal(format!("{reason} No message was copied.")));
        }
        let mut done = batch.earlier.as_ref().map(|earlier| earlier.done.clone()).unwrap_or_default();
        let total = batch.plans.iter().map(|plan| plan.selection.cursor.offset_count()).sum();
        let (mut summaries, mut passed) = (Vec::new(), 0);
        for (at, plan) in batch.plans.iter().enumerate() {
            let mut on_progress = |progress: Progress| {
                (self.on_progress)(Progress { done: passed + progress.done, total, ..progress })
            };
            let mut copy = RunCopy::new(plan, self.raises_retention, &mut on_progress, self.is_cancelled);
            let outcome = copy.run();
            let (current, is_finished) = (copy.rest, copy.is_finished);
            self.history.extend(copy.history_text);
            done.extend(is_finished.then(|| plan.topic().to_owned()));
            let next = at + usize::from(is_finished);
            let can_go_on = next < batch.plans.len() && (current.is_some() || !done.is_empty());
            self.rest = can_go_on
                .then(|| CopyRest { done: done.clone(), current, masking: batch.fingerprints(next) }.into());
            summaries.push(outcome.map_err(|error| {
                let earlier = String::from_iter(summaries.iter().map(|summary| format!("{summary}. ")));
                let waiting = Vec::from_iter(batch.plans[at + 1..].iter().map(CopyPlan::topic)).join(", ");
                let waiting = if waiting.is_empty() { waiting } else { format!(" Not begun: {waiting}.") };
                ClusterError {
                    message: format!("{earlier}{}{waiting}", batch.about(plan, &error.message)),
                    ..error
                }
            })?);
            passed += plan.selection.cursor.offset_count();
        }
        Ok(summaries.join(". "))
    }

    fn history_text(&self, _: &Result<String, ClusterError>) -> Option<String> {
        (!self.history.is_empty()).then(|| self.history.join(". "))
    }
}
