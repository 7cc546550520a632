//! The long work that goes on wherever the person goes: exports, exact counts and sending many messages.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use uuid::Uuid;

use super::sending::Failure;
use super::{
    Export, Formats, Lens, Messages, Query, Row, Selection, Sending, Slot, Tally, refusal, schemas_of,
};
use crate::cluster::{Cluster, ClusterError, Gaps, IsCancelled, Progress};
use crate::configs::units::count_of;
use crate::console::{ClusterKey, Console, Level, Task, TaskState};
use crate::home::Home;
use crate::limits::{CLOSING_PATIENCE, REPORT_INTERVAL};

pub struct Transfer {
    pub id: Uuid,
    pub title: String,
    /// Its total is 0 if it has no end.
    pub progress: Progress,
    /// Stopping it leaves something half done.
    is_weighty: bool,
    is_cancelled: Arc<AtomicBool>,
}

impl Transfer {
    /// Its job holds the flag for as long as it lives.
    pub(in crate::console) fn is_running(&self) -> bool {
        Arc::strong_count(&self.is_cancelled) > 1
    }

    pub(super) fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        self.cancel();
    }
}

/// Sending that ended halfway, and can go on.
pub struct Interrupted {
    pub id: Uuid,
    pub reason: String,
    cluster_key: ClusterKey,
    cluster: Arc<Cluster>,
    rest: Box<Sending>,
}

pub enum ExportSource {
    Rows(Vec<Arc<Row>>),
    Query(Box<Query>),
}

pub enum Work {
    Export { export: Export, source: ExportSource, path: PathBuf, may_replace: bool },
    Send(Box<Sending>),
    Count(String),
}

/// What all work needs.
struct Errand<'a> {
    home: Home,
    cluster: Arc<Cluster>,
    formats: Formats,
    on_progress: &'a mut dyn FnMut(Progress),
    is_cancelled: IsCancelled<'a>,
}

impl Work {
    fn topic(&self) -> &str {
        match self {
            Self::Export { export: Export { topic, .. }, .. } | Self::Count(topic) => topic,
            Self::Send(sending) => &sending.topic,
        }
    }

    fn title(&self) -> String {
        let verb = match self {
            Self::Export { .. } => "Exporting",
            Self::Send(sending) => match sending.messages {
                Messages::Imported(_) => "Importing into",
                Messages::Generated(_) => "Generating messages for",
                Messages::Selected(_) => "Sending messages again to",
            },
            Self::Count(_) => "Counting",
        };
        format!("{verb} {}", self.topic())
    }

    /// Returns a sentence that says what was done.
    fn carry_out(&self, errand: Errand<'_>) -> Result<String, Failure> {
        let topic = self.topic();
        match self {
            Self::Export { export, source, path, may_replace } => {
                Ok(write_file(export, source, path, *may_replace, errand)?)
            }
            Self::Send(sending) => {
                sending.run(&errand.home, &errand.cluster, errand.on_progress, errand.is_cancelled)
            }
            Self::Count(_) => {
                let selection = Selection::open(
                    errand.cluster,
                    topic,
                    &Query::default(),
                    &errand.formats,
                    drop,
                    errand.is_cancelled,
                )?;
                let take = |(), tally: &Tally| {
                    (errand.on_progress)(tally.progress);
                    Ok(())
                };
                let (tally, gaps) = selection.scan(|(), _| {}, take, errand.is_cancelled)?.into_parts();
                let count = count_of(tally.scanned, "committed message");
                let bound =
                    if tally.progress.is_complete() && gaps.is_empty() { "exactly" } else { "at least" };
                Ok(conclusion(format!("{topic} has {bound} {count}"), &tally, &gaps)?)
            }
        }
    }
}

/// A reading that lacks something is a failure, also when its result is kept.
fn conclusion(done: String, tally: &Tally, gaps: &Gaps) -> Result<String, ClusterError> {
    if let Some(shortfall) = tally.shortfall(gaps) {
        return Err(refusal(format!("{done}, but that is not all. {shortfall}")));
    }
    let remarks = gaps.describe_undecided().into_iter().chain(tally.describe_unsearched());
    Ok(remarks.fold(done, |text, remark| format!("{}. {remark}", text.trim_end_matches('.'))))
}

/// The file appears only once it has been written to its end.
fn write_file(
    export: &Export,
    source: &ExportSource,
    path: &Path,
    may_replace: bool,
    errand: Errand<'_>,
) -> Result<String, ClusterError> {
    let failed =
        |error: std::io::Error| refusal(format!("Cannot write {}: {}.", path.display(), error.kind()));
    if path.exists() && !may_replace {
        return Err(refusal(format!(
            "{} exists. Choose another name, or let it be replaced.",
            path.display()
        )));
    }
    let mut file =
        tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new("."))).map_err(failed)?;
    file.write_all(&export.opening()).map_err(failed)?;
    (errand.on_progress)(Progress::default());
    let (tally, gaps) = match source {
        ExportSource::Rows(rows) => {
            let (lens, mut bytes) = (Lens::new(&errand.formats, schemas_of(&errand.cluster)), Vec::new());
            rows.iter().for_each(|row| export.push(&mut bytes, &lens, &row.record.borrowed()));
            file.write_all(&bytes).map_err(failed)?;
            (Tally { hits: rows.len() as u64, ..Tally::default() }, Gaps::default())
        }
        ExportSource::Query(query) => {
            let on_progress = &mut *errand.on_progress;
            let mut selection = Selection::open(
                errand.cluster,
                &export.topic,
                query,
                &errand.formats,
                &mut *on_progress,
                errand.is_cancelled,
            )?;
            selection.narrow(None, drop, errand.is_cancelled)?;
            let take = |bytes: Vec<u8>, tally: &Tally| {
                on_progress(tally.progress);
                file.write_all(&bytes).map_err(failed)
            };
            selection
                .scan(|bytes, record| export.push(bytes, &selection.lens, record), take, errand.is_cancelled)?
                .into_parts()
        }
    };
    if (errand.is_cancelled)() {
        return Err(refusal("cancelled"));
    }
    file.as_file().sync_all().map_err(failed)?;
    file.persist(path).map_err(|error| failed(error.error))?;
    conclusion(format!("Exported {} to {}", count_of(tally.hits, "message"), path.display()), &tally, &gaps)
}

impl Console {
    /// A sentence for each that closing the window would cut short.
    pub fn unfinished_transfers(&self) -> impl Iterator<Item = String> {
        let weighty = self.reading.transfers.iter().filter(|transfer| transfer.is_weighty);
        let halfway = |known: &Interrupted| {
            format!("Only part of the messages for {} have been sent.", known.rest.topic)
        };
        weighty
            .map(|transfer| format!("{} has not finished.", transfer.title))
            .chain(self.reading.interrupted.iter().map(halfway))
    }

    /// Blocks for a moment, so that an export can remove its draft before the process ends.
    pub fn end_transfers(&mut self) {
        self.reading.transfers.iter().for_each(Transfer::cancel);
        let deadline = Instant::now() + CLOSING_PATIENCE;
        while self.reading.transfers.iter().any(Transfer::is_running) && Instant::now() < deadline {
            std::thread::sleep(REPORT_INTERVAL / 10);
        }
    }

    pub(super) fn client_or_failure(&self) -> Result<Arc<Cluster>, String> {
        self.client().ok_or_else(|| format!("{} is not connected.", self.cluster_name()))
    }

    /// The task is done as soon as the work is under way, so that a form stays only to hear a refusal.
    pub(super) fn start_transfer(&mut self, work: Work, task: Task) {
        match self.client_or_failure() {
            Ok(cluster) => self.start_transfer_on(self.cluster_key, cluster, work, task),
            Err(problem) => self.conclude(task, Err(problem)),
        }
    }

    pub(super) fn resume_transfer(&mut self, id: Uuid) {
        let found = Vec::from_iter(self.reading.interrupted.extract_if(.., |known| known.id == id));
        for Interrupted { cluster_key, cluster, rest, .. } in found {
            // The login may have been mended since.
            let cluster = self.client().filter(|_| cluster_key == self.cluster_key).unwrap_or(cluster);
            self.start_transfer_on(cluster_key, cluster, Work::Send(rest), Task::default());
        }
    }

    fn start_transfer_on(&mut self, key: ClusterKey, cluster: Arc<Cluster>, work: Work, task: Task) {
        let (id, flag) = (Uuid::new_v4(), Arc::new(AtomicBool::new(false)));
        let (home, formats) = (self.home.clone(), self.topic_preferences(work.topic()).formats.clone());
        self.reading.transfers.push(Transfer {
            id,
            title: work.title(),
            progress: Progress::default(),
            is_weighty: !matches!(work, Work::Count(_)),
            is_cancelled: flag.clone(),
        });
        task.set(TaskState::Working);
        self.jobs.start_to_the_end(move |reporter| {
            let (slot, mut posted_at) = (Slot::default(), None::<Instant>);
            let mut on_progress = |progress: Progress| {
                if posted_at.is_none_or(|at| at.elapsed() >= REPORT_INTERVAL) {
                    posted_at = Some(Instant::now());
                    task.set(TaskState::Done(String::new()));
                    slot.post(progress, reporter, move |console, progress| {
                        console
                            .reading
                            .transfers
                            .iter_mut()
                            .filter(|known| known.id == id)
                            .for_each(|known| known.progress = progress)
                    });
                }
            };
            let is_cancelled = || flag.load(Ordering::Relaxed);
            let outcome = work.carry_out(Errand {
                home,
                cluster: cluster.clone(),
                formats,
                on_progress: &mut on_progress,
                is_cancelled: &is_cancelled,
            });
            let was_cancelled = is_cancelled();
            reporter.report(move |console| {
                console.reading.transfers.retain(|known| known.id != id);
                if matches!(work, Work::Send(_)) {
                    console.show_sent(key, work.topic());
                }
                match outcome {
                    Err(_) if was_cancelled && matches!(work, Work::Export { .. }) => {
                        console.notify(Level::Info, "The export was cancelled, and no file was written")
                    }
                    Err(Failure { error, rest: Some(rest) }) => {
                        task.set(TaskState::Done(String::new()));
                        let reason = format!("{} has not finished. {error}", work.title());
                        console.reading.interrupted.push(Interrupted {
                            id,
                            reason,
                            cluster_key: key,
                            cluster,
                            rest,
                        });
                    }
                    Err(failure) if task.is_done() => console.notify(Level::Error, failure.error.message),
                    outcome => console.conclude(task, outcome.map_err(|failure| failure.error.message)),
                }
            });
        });
    }
}
