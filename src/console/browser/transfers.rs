//! Sending, and the long work that goes on wherever the person goes: exports, imports, generated
//! messages and exact counts.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use uuid::Uuid;

use super::resend::resend;
use super::{
    Export, Formats, Generator, Import, ImportOptions, ImportSummary, Lens, Query, Row, Selection, Slot,
    Tally, refusal, schemas_of,
};
use crate::cluster::{Cluster, ClusterError, Gaps, IsCancelled, NewRecord, Progress, Start};
use crate::configs::units::{count_of, format_count};
use crate::console::{ClusterKey, Console, History, Level, OpenEntry, Task, TaskState};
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

#[derive(Clone)]
pub struct CheckedImport {
    topic: String,
    import: Arc<Import>,
    pub summary: ImportSummary,
}

pub enum ExportSource {
    Rows(Vec<Arc<Row>>),
    Query(Query),
}

pub enum Work {
    Export { export: Export, source: ExportSource, path: PathBuf, may_replace: bool },
    Import(CheckedImport),
    Generate { topic: String, generator: Generator },
    Resend { topic: String, rows: Vec<Arc<Row>> },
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
            Self::Export { export: Export { topic, .. }, .. }
            | Self::Import(CheckedImport { topic, .. })
            | Self::Generate { topic, .. }
            | Self::Resend { topic, .. }
            | Self::Count(topic) => topic,
        }
    }

    fn title(&self) -> String {
        let verb = match self {
            Self::Export { .. } => "Exporting",
            Self::Import(_) => "Importing into",
            Self::Generate { .. } => "Generating messages for",
            Self::Resend { .. } => "Sending messages again to",
            Self::Count(_) => "Counting",
        };
        format!("{verb} {}", self.topic())
    }

    /// Returns a sentence that says what was done.
    fn carry_out(&self, errand: Errand<'_>) -> Result<String, ClusterError> {
        let topic = self.topic();
        let begin_sending = || {
            let sender = errand.cluster.sender(topic)?;
            Ok::<_, ClusterError>((sender, History::begin_sending(&errand.home, &errand.cluster, topic)?))
        };
        let sent = |entry: OpenEntry, outcome: Result<(), ClusterError>, count: u64| {
            let summary = entry.finish_sending(topic, count, outcome.as_ref().err());
            outcome.and(Ok(summary))
        };
        match self {
            Self::Export { export, source, path, may_replace } => {
                write_file(export, source, path, *may_replace, errand)
            }
            Self::Import(checked) => {
                let (mut sender, entry) = begin_sending()?;
                sent(
                    entry,
                    checked.import.send(&mut sender, errand.on_progress, errand.is_cancelled),
                    sender.sent,
                )
            }
            Self::Generate { generator, .. } => {
                let (mut sender, entry) = begin_sending()?;
                sent(entry, generator.run(&mut sender, errand.on_progress, errand.is_cancelled), sender.sent)
            }
            Self::Resend { rows, .. } => {
                let (mut sender, entry) = begin_sending()?;
                sent(entry, resend(rows, &mut sender, errand.on_progress, errand.is_cancelled), sender.sent)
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
                conclusion(format!("{topic} has {bound} {count}"), &tally, &gaps)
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
        weighty.map(|transfer| format!("{} has not finished.", transfer.title))
    }

    /// Blocks for a moment, so that an export can remove its draft before the process ends.
    pub fn end_transfers(&mut self) {
        self.reading.transfers.iter().for_each(Transfer::cancel);
        let deadline = Instant::now() + CLOSING_PATIENCE;
        while self.reading.transfers.iter().any(Transfer::is_running) && Instant::now() < deadline {
            std::thread::sleep(REPORT_INTERVAL / 10);
        }
    }

    fn client_or_failure(&self) -> Result<Arc<Cluster>, String> {
        self.client().ok_or_else(|| format!("{} is not connected.", self.cluster_name()))
    }

    pub(super) fn send(&mut self, topic: String, record: NewRecord, task: Task) {
        let (client, key, home) = (self.client_or_failure(), self.cluster_key, self.home.clone());
        task.set(TaskState::Working);
        let running = self.track_change(&format!("send a message to {topic}"));
        self.jobs.start_to_the_end(move |reporter| {
            let sent = client.and_then(|client| {
                let entry = History::begin_sending(&home, &client, &topic).map_err(|error| error.message)?;
                let sent = client.send(&topic, &[record]);
                entry.finish_sending(&topic, sent.is_ok().into(), sent.as_ref().err());
                sent.map_err(|error| error.message)
            });
            drop(running);
            let place = sent.map(|sent| {
                sent.map(|sent| {
                    format!("Sent to partition {} at offset {}", sent.partition, format_count(sent.offset))
                })
            });
            reporter.report(move |console| {
                console.conclude(task, place.map(Option::unwrap_or_default));
                console.show_sent(key, &topic);
            });
        });
    }

    fn show_sent(&mut self, key: ClusterKey, topic: &str) {
        self.refresh(key);
        let is_stale = self.reading.browser.as_ref().is_some_and(|browser| {
            (browser.cluster_key, browser.topic.as_str(), browser.query.span.start)
                == (key, topic, Start::Newest)
                && !browser.is_tailing()
                && !browser.query.needs_scan()
        });
        if is_stale {
            self.reread();
        }
    }

    pub(super) fn check_import(
        &mut self,
        topic: String,
        path: PathBuf,
        options: ImportOptions,
        answer: Slot<Result<CheckedImport, String>>,
    ) {
        let client = self.client_or_failure();
        self.jobs.start_to_the_end(move |reporter| {
            let check = |client: Arc<Cluster>| {
                let (rules, import) = (client.sender(&topic)?.rules, Import::open(&path, options)?);
                let summary = import.check(&rules, &|| answer.is_unwanted())?;
                Ok(CheckedImport { topic, import: Arc::new(import), summary })
            };
            answer.give(
                client.and_then(|client| check(client).map_err(|error: ClusterError| error.message)),
                reporter,
            );
        });
    }

    /// The task is done as soon as the work is under way, so that a form stays only to hear a refusal.
    pub(super) fn start_transfer(&mut self, work: Work, task: Task) {
        let cluster = match self.client_or_failure() {
            Ok(cluster) => cluster,
            Err(problem) => return self.conclude(task, Err(problem)),
        };
        let (id, key, flag) = (Uuid::new_v4(), self.cluster_key, Arc::new(AtomicBool::new(false)));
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
                cluster,
                formats,
                on_progress: &mut on_progress,
                is_cancelled: &is_cancelled,
            });
            let was_cancelled = is_cancelled();
            reporter.report(move |console| {
                console.reading.transfers.retain(|known| known.id != id);
                if matches!(work, Work::Import(_) | Work::Generate { .. } | Work::Resend { .. }) {
                    console.show_sent(key, work.topic());
                }
                match outcome {
                    Err(_) if was_cancelled && matches!(work, Work::Export { .. }) => {
                        console.notify(Level::Info, "The export was cancelled, and no file was written")
                    }
                    Err(error) if task.is_done() => console.notify(Level::Error, error.message),
                    outcome => console.conclude(task, outcome.map_err(|error| error.message)),
                }
            });
        });
    }
}
