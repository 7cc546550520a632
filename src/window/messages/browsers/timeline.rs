//! Keeping a list's timeline in step with its query, its hits and the topic.

use std::time::Instant;

use super::list::Browser;
use super::{Browsers, report_to};
use crate::client::error::ClusterError;
use crate::client::kafka::{Gaps, Progress, Reading};
use crate::client::messages::{Query, Selection};
use crate::client::timeline::{Scope, TimeCounts, Timeline};
use crate::common::limits::{REPORT_INTERVAL, TIMELINE_REFRESH_INTERVAL};
use crate::window::console::{Console, Job};

#[derive(Default)]
pub struct TimelineState {
    /// `None` until the first answer. The last one stays while the next is fetched.
    pub shown: Option<Result<(Timeline, Gaps), ClusterError>>,
    /// Set while the messages are being counted exactly.
    pub progress: Option<Progress>,
    /// What the last estimate was asked for. `None` asks again.
    asked: Option<Asked>,
    job: Option<Job>,
}

struct Asked {
    scope: Scope,
    /// The sums of the partitions' first and end offsets. They change when messages come or go.
    offsets: (i64, i64),
    /// The hits of the finished search were passed along.
    has_hits: bool,
    at: Instant,
}

impl TimelineState {
    /// Ends the work for the last query.
    pub(super) fn start_over(&mut self) {
        (self.asked, self.job, self.progress) = (None, None, None);
    }
}

impl Browser {
    /// The times of a search's hits so far.
    pub fn hit_times(&self) -> Option<&TimeCounts> {
        self.scan.as_ref()?.times.as_ref()
    }

    pub(super) fn timeline_scope(&self, console: &Console) -> Scope {
        Scope::new(&self.topic, &self.query.span, &console.now())
    }

    fn timeline_arrived(&mut self, outcome: Result<Reading<Timeline>, ClusterError>) {
        let state = &mut self.timeline;
        (state.shown, state.progress, state.job) = (Some(outcome.map(Reading::into_parts)), None, None);
    }
}

impl Browsers {
    pub(super) fn ensure_timeline(&mut self, console: &mut Console) {
        let (Some(browser), Some(client), Some(topic)) =
            (&mut self.browser, console.client(), console.open_topic())
        else {
            return;
        };
        let ranges = topic.partitions.iter().filter_map(|partition| partition.offsets.as_ref());
        let offsets = ranges.fold((0i64, 0i64), |sums, range| {
            (sums.0.wrapping_add(range.start), sums.1.wrapping_add(range.end))
        });
        let (scope, state) = (browser.timeline_scope(console), &browser.timeline);
        let has_hits = browser.scan.as_ref().is_some_and(|scan| scan.is_finished);
        let hits = browser.hit_times().filter(|_| has_hits);
        let timeline = state.shown.as_ref().and_then(|shown| shown.as_ref().ok());
        let lacks_hits = hits.zip(timeline).is_some_and(|(hits, (timeline, _))| !timeline.covers(hits));
        let not_before = match &state.asked {
            Some(asked) if asked.scope == scope => {
                // New messages belong in the timeline only if they also reach the list. They do not
                // replace an exact count, which the user has waited for.
                let follows =
                    browser.is_tailing() && timeline.is_none_or(|(timeline, _)| timeline.is_estimate);
                let has_moved = asked.offsets.0 != offsets.0 || follows && asked.offsets != offsets;
                match (state.job.is_some(), lacks_hits && !asked.has_hits, has_moved) {
                    (false, true, _) => Instant::now(),
                    (false, _, true) if timeline.is_some_and(|(it, _)| it.buckets.is_empty()) => {
                        Instant::now()
                    }
                    (false, false, true) => asked.at + TIMELINE_REFRESH_INTERVAL,
                    _ => return,
                }
            }
            // The list comes first, and its failure would be the timeline's too.
            _ if browser.source.is_none() => {
                // The last query's bars would stay for long, and pass for this one's.
                let is_finding_keys = browser.scan.as_ref().is_some_and(|scan| scan.is_finding_keys);
                if browser.rows.is_empty() && (is_finding_keys || !browser.is_loading()) {
                    browser.timeline.shown = None;
                }
                return;
            }
            _ => Instant::now(),
        };
        let (id, hits) = (browser.id, hits.cloned());
        let at = not_before.max(Instant::now());
        browser.timeline.asked = Some(Asked { scope: scope.clone(), offsets, has_hits, at });
        browser.timeline.progress = None;
        browser.timeline.job = Some(console.jobs.start(move |reporter| {
            std::thread::sleep(at.saturating_duration_since(Instant::now()));
            if !reporter.is_cancelled() {
                let outcome = scope.estimate(&client, hits.as_ref(), &|| reporter.is_cancelled());
                report_to(reporter, id, move |browser| browser.timeline_arrived(outcome));
            }
        }));
    }

    /// Starts to count the timeline's messages by reading them, or stops that.
    pub(super) fn count_timeline(&mut self, console: &mut Console, is_wanted: bool) {
        let (Some(browser), Some(client)) = (&mut self.browser, console.client()) else { return };
        let (id, scope, hits) = (browser.id, browser.timeline_scope(console), browser.hit_times().cloned());
        let formats = console.topic_preferences(&browser.topic).formats.clone();
        browser.timeline.progress = is_wanted.then(Progress::default);
        browser.timeline.job = is_wanted.then(|| {
            console.jobs.start(move |reporter| {
                let (is_cancelled, mut reported_at) = (|| reporter.is_cancelled(), Instant::now());
                let on_progress = |progress| {
                    if reported_at.elapsed() >= REPORT_INTERVAL {
                        reported_at = Instant::now();
                        report_to(reporter, id, move |browser| browser.timeline.progress = Some(progress));
                    }
                };
                let query = Query { span: scope.span.clone(), ..Query::default() };
                let outcome = Selection::open(client, &scope.topic, &query, &formats, drop, &is_cancelled)
                    .and_then(|selection| scope.count(&selection, on_progress, &is_cancelled))
                    .and_then(|reading| {
                        let ((messages, _), gaps) = reading.into_parts();
                        Ok(Reading::new(scope.timeline_of(&messages, hits.as_ref())?, gaps))
                    });
                report_to(reporter, id, move |browser| browser.timeline_arrived(outcome));
            })
        });
    }
}
