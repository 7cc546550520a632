//! One trace, from its start to its result.

use std::sync::{Arc, Weak};
use std::time::Instant;

use super::TraceSection;
use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, Record, RecordRef};
use crate::client::messages::{Content, Selection, decode_content};
use crate::client::payload::Pattern;
use crate::client::trace::{Moment, Step, Steps, Trace, TraceReport};
use crate::common::limits::REPORT_INTERVAL;
use crate::window::console::{Answer, Console, Job, Reporter, Scene, Slot};

pub struct Run {
    pub id: uuid::Uuid,
    pub trace: Trace,
    pub pattern: Option<Pattern>,
    /// The hits up to this one are counted, and not listed.
    pub after: Option<Moment>,
    pub found: Found,
    pub failure: Option<ClusterError>,
    pub selected: Option<Selected>,
    /// An edited connection gets a new client, and may have new masking rules.
    client: Weak<Cluster>,
    job: Option<Job>,
}

#[derive(Default)]
pub struct Found {
    pub steps: Vec<Arc<Step>>,
    pub has_later: bool,
    pub report: TraceReport,
}

pub struct Selected {
    pub id: uuid::Uuid,
    pub step: Arc<Step>,
    pub content: Answer<Content>,
}

/// Changes the run between frames.
pub fn change(scene: &mut Scene<'_>, change: impl FnOnce(&mut Run, &Console) + 'static) {
    scene.update(|console| with_run(console, change));
}

fn with_run(console: &Console, change: impl FnOnce(&mut Run, &Console)) {
    if let Some(run) = &mut *console.section::<TraceSection>().run.borrow_mut() {
        change(run, console);
    }
}

impl Run {
    /// `None` if the cluster is not connected.
    pub fn start(console: &Console, trace: Trace, after: Option<Moment>) -> Option<Self> {
        let cluster = console.client()?;
        let (client, steps, moved) = (Arc::downgrade(&cluster), Steps::after(after.clone()), trace.clone());
        Some(Self {
            id: uuid::Uuid::new_v4(),
            pattern: trace.value.pattern().ok(),
            trace,
            after,
            found: Found::default(),
            failure: None,
            selected: None,
            client,
            job: Some(console.jobs.start(move |reporter| search(&moved, &cluster, steps, reporter))),
        })
    }

    /// Runs the same trace again, to list the hits that follow `after`.
    pub fn restart(&mut self, console: &Console, after: Option<Moment>) {
        if let Some(run) = Self::start(console, self.trace.clone(), after) {
            *self = run;
        }
    }

    pub fn is_of_cluster_in_view(&self, console: &Console) -> bool {
        console.client().is_some_and(|client| Arc::as_ptr(&client) == self.client.as_ptr())
    }

    pub fn is_running(&self) -> bool {
        self.job.is_some()
    }

    pub fn stop(&mut self) {
        self.found.report.was_stopped |= self.job.take().is_some();
    }

    pub fn select(&mut self, console: &Console, step: Arc<Step>) {
        let moved = step.clone();
        let content = console.answer(move |_| Ok(decode_content(&moved.row, None, &moved.decoders)));
        self.selected = Some(Selected { id: uuid::Uuid::new_v4(), step, content });
    }
}

/// The hits among a group of one topic's records.
type Hits = Option<(Selection, Vec<Record>)>;

fn search(trace: &Trace, cluster: &Arc<Cluster>, mut steps: Steps, reporter: &Reporter) {
    let found = |steps: &Steps, report| Found { steps: steps.listed(), has_later: steps.has_later(), report };
    let gather = |hits: &mut Hits, selection: &Selection, record: &RecordRef<'_>| {
        hits.get_or_insert_with(|| (selection.clone(), Vec::new())).1.push(record.owned());
    };
    let (slot, mut posted_at) = (Slot::default(), Instant::now());
    let take = |hits: Hits, report: &TraceReport| {
        if let Some((selection, records)) = hits {
            records.into_iter().for_each(|record| steps.add(&selection, record));
        }
        if posted_at.elapsed() >= REPORT_INTERVAL {
            posted_at = Instant::now();
            slot.post(found(&steps, report.clone()), reporter, |console, found| {
                with_run(console, |run, _| run.found = found)
            });
        }
        Ok(())
    };
    let outcome = trace.run(cluster, gather, take, &|| reporter.is_cancelled());
    let outcome = outcome.map(|report| found(&steps, report));
    reporter.report(|console| {
        with_run(console, |run, _| {
            run.job = None;
            match outcome {
                Ok(found) => run.found = found,
                Err(failure) => run.failure = Some(failure),
            }
        })
    });
}
