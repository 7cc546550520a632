//! Long jobs that continue when the user leaves the page: exports, exact counts and sending many messages.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use uuid::Uuid;

use super::{Browsers, browsers_mut, with_browsers};
use crate::client::connection::{MaskRule, SecretStore};
use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, Gaps, IsCancelled, Progress};
use crate::client::masking::Masking;
use crate::client::messages::{
    Decoders, Export, Failure, Formats, Masks, Messages, Query, Row, ScanStats, Selection, Sending, refusal,
};
use crate::common::files::Home;
use crate::common::limits::{CLOSE_TIMEOUT, REPORT_INTERVAL};
use crate::common::units::count_of;
use crate::window::console::{ClusterKey, Console, Level, Slot, Task, TaskState};

pub struct Transfer {
    pub id: Uuid,
    pub title: String,
    /// The total is 0 if the transfer runs until it is stopped.
    pub progress: Progress,
    /// Closing the window would leave this transfer half done.
    warns_on_close: bool,
    is_cancelled: Arc<AtomicBool>,
}

impl Transfer {
    /// The job holds a reference to the cancel flag for as long as it runs.
    pub fn is_running(&self) -> bool {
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

/// A send that was interrupted, and can be resumed.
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
    Export { export: Export, source: ExportSource, rules: Vec<MaskRule>, path: PathBuf, may_replace: bool },
    Send(Box<Sending>),
    Count(String),
}

/// What every kind of transfer needs.
struct TransferContext<'a> {
    home: Home,
    secrets: Arc<dyn SecretStore>,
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
    fn run(&self, context: TransferContext<'_>) -> Result<String, Failure> {
        let topic = self.topic();
        match self {
            Self::Export { export, source, rules, path, may_replace } => {
                let masking = Masking::unlock(rules.clone(), &*context.secrets)?;
                Ok(write_file(export, source, &masking, path, *may_replace, context)?)
            }
            Self::Send(sending) => {
                sending.run(&context.home, &context.cluster, context.on_progress, context.is_cancelled)
            }
            Self::Count(_) => {
                let selection = Selection::open(
                    context.cluster,
                    topic,
                    &Query::default(),
                    &context.formats,
                    drop,
                    context.is_cancelled,
                )?;
                let take = |(), stats: &ScanStats| {
                    (context.on_progress)(stats.progress);
                    Ok(())
                };
                let (stats, gaps) = selection.scan(|(), _| {}, take, context.is_cancelled)?.into_parts();
                let count = count_of(stats.scanned, "committed message");
                let bound =
                    if stats.progress.is_complete() && gaps.is_empty() { "exactly" } else { "at least" };
                Ok(summary_or_error(format!("{topic} has {bound} {count}"), &stats, &gaps)?)
            }
        }
    }
}

/// An incomplete read is reported as a failure, even if its result is kept.
fn summary_or_error(done: String, stats: &ScanStats, gaps: &Gaps) -> Result<String, ClusterError> {
    if let Some(shortfall) = stats.shortfall(gaps) {
        return Err(refusal(format!("{done}, but the result is incomplete. {shortfall}")));
    }
    let remarks = gaps.describe_undecided().into_iter().chain(stats.describe_unsearched());
    Ok(remarks.fold(done, |text, remark| format!("{}. {remark}", text.trim_end_matches('.'))))
}

/// The file is created only after all of it has been written.
fn write_file(
    export: &Export,
    source: &ExportSource,
    masking: &Masking,
    path: &Path,
    may_replace: bool,
    context: TransferContext<'_>,
) -> Result<String, ClusterError> {
    let failed =
        |error: std::io::Error| refusal(format!("Cannot write {}: {}.", path.display(), error.kind()));
    let unwritten = |reason: String| refusal(format!("{reason} No file was written."));
    if path.exists() && !may_replace {
        return Err(refusal(format!(
            "{} already exists. Choose another name, or tick the option to replace the file.",
            path.display()
        )));
    }
    let mut file =
        tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new("."))).map_err(failed)?;
    file.write_all(&export.opening()).map_err(failed)?;
    // The first report closes the form, which must stay open if its rules are refused.
    if masking.rules.is_empty() {
        (context.on_progress)(Progress::default());
    }
    let (stats, gaps) = match source {
        ExportSource::Rows(rows) => {
            let (decoders, mut bytes) =
                (Decoders::new(&context.cluster, &export.topic, &context.formats), Vec::new());
            let masks = Masks::of_rows(&context.cluster, &export.topic, masking, &context.formats)?;
            let mut stats = ScanStats { hits: rows.len() as u64, ..ScanStats::default() };
            for row in rows {
                export.push(
                    &mut bytes,
                    &decoders,
                    &masks.mask_hit(row.record.clone(), &mut stats).borrowed(),
                );
            }
            masks.of_hits().map_or(Ok(()), |_| masks.verdict(&stats)).map_err(unwritten)?;
            file.write_all(&bytes).map_err(failed)?;
            (stats, Gaps::default())
        }
        ExportSource::Query(query) => {
            let on_progress = &mut *context.on_progress;
            let mut selection = Selection::open(
                context.cluster,
                &export.topic,
                query,
                &context.formats,
                &mut *on_progress,
                context.is_cancelled,
            )?;
            selection.narrow(None, drop, context.is_cancelled)?;
            selection.mask_hits(masking, &context.formats)?;
            // Not even the temporary file may get what a mistyped rule has missed.
            if selection.masks.of_hits().is_some() {
                selection
                    .check_masking(drop, context.is_cancelled)
                    .map_err(|error| unwritten(error.message))?;
            }
            let take = |bytes: Vec<u8>, stats: &ScanStats| {
                on_progress(stats.progress);
                file.write_all(&bytes).map_err(failed)
            };
            selection
                .scan(
                    |bytes, record| export.push(bytes, &selection.decoders, record),
                    take,
                    context.is_cancelled,
                )?
                .into_parts()
        }
    };
    if (context.is_cancelled)() {
        return Err(refusal("cancelled"));
    }
    file.as_file().sync_all().map_err(failed)?;
    crate::common::files::put_in_place(file, path).map_err(failed)?;
    summary_or_error(
        format!("Exported {} to {}", count_of(stats.hits, "message"), path.display()),
        &stats,
        &gaps,
    )
}

impl Browsers {
    /// One sentence for each transfer that closing the window would interrupt.
    pub fn unfinished_transfers(&self) -> impl Iterator<Item = String> {
        let unfinished = self.transfers.iter().filter(|transfer| transfer.warns_on_close);
        let describe_interrupted = |known: &Interrupted| {
            format!("Only some of the messages for {} have been sent.", known.rest.topic)
        };
        unfinished
            .map(|transfer| format!("{} has not finished.", transfer.title))
            .chain(self.interrupted.iter().map(describe_interrupted))
    }

    /// Blocks briefly, so that an export can remove its temporary file before the process exits.
    pub fn end_transfers(&mut self) {
        self.transfers.iter().for_each(Transfer::cancel);
        let deadline = Instant::now() + CLOSE_TIMEOUT;
        while self.transfers.iter().any(Transfer::is_running) && Instant::now() < deadline {
            std::thread::sleep(REPORT_INTERVAL / 10);
        }
    }

    /// The task is done as soon as the transfer starts, so the form stays open only if the transfer is
    /// refused.
    pub(super) fn start_transfer(&mut self, console: &mut Console, work: Work, task: Task) {
        match client_or_failure(console) {
            Ok(cluster) => self.start_transfer_on(console, console.cluster_key, cluster, work, task),
            Err(problem) => console.finish_task(task, Err(problem)),
        }
    }

    pub(super) fn resume_transfer(&mut self, console: &mut Console, id: Uuid) {
        let found = Vec::from_iter(self.interrupted.extract_if(.., |known| known.id == id));
        for Interrupted { cluster_key, cluster, rest, .. } in found {
            // Use the current client, because the user may have fixed the login since.
            let cluster = console.client().filter(|_| cluster_key == console.cluster_key).unwrap_or(cluster);
            self.start_transfer_on(console, cluster_key, cluster, Work::Send(rest), Task::default());
        }
    }

    fn start_transfer_on(
        &mut self,
        console: &mut Console,
        key: ClusterKey,
        cluster: Arc<Cluster>,
        work: Work,
        task: Task,
    ) {
        let (id, flag) = (Uuid::new_v4(), Arc::new(AtomicBool::new(false)));
        let (home, formats) = (console.home.clone(), console.topic_preferences(work.topic()).formats.clone());
        let secrets = console.secrets.clone();
        self.transfers.push(Transfer {
            id,
            title: work.title(),
            progress: Progress::default(),
            warns_on_close: !matches!(work, Work::Count(_)),
            is_cancelled: flag.clone(),
        });
        task.set(TaskState::Working);
        console.jobs.start_detached(move |reporter| {
            let (slot, mut posted_at) = (Slot::default(), None::<Instant>);
            let mut on_progress = |progress: Progress| {
                if posted_at.is_none_or(|at| at.elapsed() >= REPORT_INTERVAL) {
                    posted_at = Some(Instant::now());
                    task.set(TaskState::Done(String::new()));
                    slot.post(progress, reporter, move |console, progress| {
                        let mut browsers = browsers_mut(console);
                        if let Some(transfer) = browsers.transfers.iter_mut().find(|known| known.id == id) {
                            transfer.progress = progress;
                        }
                    });
                }
            };
            let is_cancelled = || flag.load(Ordering::Relaxed);
            let outcome = work.run(TransferContext {
                home,
                secrets,
                cluster: cluster.clone(),
                formats,
                on_progress: &mut on_progress,
                is_cancelled: &is_cancelled,
            });
            let was_cancelled = is_cancelled();
            reporter.report(move |console| {
                browsers_mut(console).transfers.retain(|known| known.id != id);
                if matches!(work, Work::Send(_)) {
                    with_browsers(console, |browsers, console| {
                        browsers.show_sent(console, key, work.topic())
                    });
                }
                match outcome {
                    Err(_) if was_cancelled && matches!(work, Work::Export { .. }) => {
                        console.notify(Level::Info, "The export was cancelled, and no file was written")
                    }
                    Err(Failure { error, rest: Some(rest) }) => {
                        task.set(TaskState::Done(String::new()));
                        let reason = format!("{} has not finished. {error}", work.title());
                        browsers_mut(console).interrupted.push(Interrupted {
                            id,
                            reason,
                            cluster_key: key,
                            cluster,
                            rest,
                        });
                    }
                    Err(failure) if task.is_done() => console.notify(Level::Error, failure.error.message),
                    outcome => console.finish_task(task, outcome.map_err(|failure| failure.error.message)),
                }
            });
        });
    }
}

pub(super) fn client_or_failure(console: &Console) -> Result<Arc<Cluster>, String> {
    console.client().ok_or_else(|| format!("{} is not connected.", console.cluster_name()))
}
