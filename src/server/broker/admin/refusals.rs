//! What a space has refused lately. Many applications log a refusal once and carry on, so the sandbox
//! reports it too.

use std::collections::VecDeque;

use crate::common::configs::PlanViolation;
use crate::common::control::RefusalStatus;
use crate::common::limits::{REFUSAL_CHARS_MAX, REFUSAL_SHOWN_MS, REFUSALS_KEPT, REFUSALS_SHOWN};
use crate::common::wire::ErrorCode;
use crate::server::broker::{Refusal, Space};

#[derive(Default)]
pub struct Refusals {
    /// Oldest first.
    reports: VecDeque<Report>,
    /// The topics whose creation was refused, each with the reason. Oldest first.
    topics: VecDeque<(String, RefusalStatus)>,
}

struct Report {
    status: RefusalStatus,
    time_ms: i64,
    is_shown: bool,
}

impl Refusals {
    pub(super) fn remember_topic(&mut self, name: &str, refusal: &Refusal) {
        self.forget_topic(name);
        push_bounded(&mut self.topics, (name.to_owned(), status_of(refusal)));
    }

    pub(super) fn forget_topic(&mut self, name: &str) {
        self.topics.retain(|(other, _)| other != name);
    }

    /// Creating such a topic on first use would give it other settings than the application asked for.
    pub(super) fn check_first_use(&self, name: &str) -> Result<(), Refusal> {
        let Some((_, earlier)) = self.topics.iter().find(|(other, _)| other == name) else { return Ok(()) };
        let cause = "An earlier request to create this topic was refused, so it is not created on first use.";
        let plan_reason = earlier.advice.is_some().then(|| format!("{cause} {}", earlier.reason));
        Err(Refusal { plan_reason, ..Refusal::new(ErrorCode::PolicyViolation, format!("{cause} {earlier}")) })
    }
}

impl Space {
    /// Logs a warning, unless a client is only retrying. With `is_shown`, the refusal also appears in the status.
    pub fn report_refusal(&self, what: &str, refusal: &Refusal, is_shown: bool, now_ms: i64) {
        let mut status = status_of(refusal);
        status.reason = format!("The space {} refused {}: {}", self.name, shorten(what), status.reason);
        let reports = &mut self.refusals.lock().reports;
        let is_repeat = |report: &Report| {
            report.status == status && report.is_shown == is_shown && report.is_recent(now_ms)
        };
        if !reports.iter().any(is_repeat) {
            super::log!(warn, "{status}");
            push_bounded(reports, Report { status, time_ms: now_ms, is_shown });
        }
    }

    /// Oldest first.
    pub fn recent_refusals(&self, now_ms: i64) -> Vec<RefusalStatus> {
        let reports = &self.refusals.lock().reports;
        let shown = reports.iter().filter(|report| report.is_shown && report.is_recent(now_ms));
        let older = shown.clone().count().saturating_sub(REFUSALS_SHOWN);
        shown.skip(older).map(|report| report.status.clone()).collect()
    }
}

impl Report {
    fn is_recent(&self, now_ms: i64) -> bool {
        now_ms - self.time_ms < REFUSAL_SHOWN_MS
    }
}

fn status_of(refusal: &Refusal) -> RefusalStatus {
    RefusalStatus {
        reason: shorten(refusal.plan_reason.as_ref().unwrap_or(&refusal.message)),
        advice: refusal.plan_reason.is_some().then(|| PlanViolation::ADVICE.to_owned()),
    }
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() == REFUSALS_KEPT {
        queue.pop_front();
    }
    queue.push_back(item);
}

/// A reason may quote a client's value, which can be long and can hold line breaks.
fn shorten(text: &str) -> String {
    let letters = text.chars().take(REFUSAL_CHARS_MAX);
    letters.map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}
