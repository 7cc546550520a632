//! A count that runs in the background: its figures so far, its progress, and what is missing from it.

use std::time::{Duration, Instant};

use egui::Ui;

use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Gaps, IsCancelled, Progress, Reading};
use crate::client::messages::{Formats, Query, ScanStats, Selection, refusal};
use crate::common::limits::REPORT_INTERVAL;
use crate::common::units::{count_of, format_count};
use crate::window::console::{Console, Job, Reporter, Scene, Slot};
use crate::window::messages::progress_bar;
use crate::window::page::placeholders;
use crate::window::widgets::{Icon, Placeholder, Tone, alert, band, icon, loading, row, text};

/// The messages to count.
#[derive(Clone, Default)]
pub struct Source {
    pub topic: String,
    pub query: Query,
    pub formats: Formats,
}

struct Report<T> {
    /// `None` while the latest message of each key is being found.
    figures: Option<T>,
    stats: ScanStats,
    /// `Some` once everything has been read.
    end: Option<(Gaps, Duration)>,
}

/// Takes a job's figures to the window, but not more often than they can be read.
pub struct Reports<'a, T> {
    slot: &'a Slot<Result<Report<T>, ClusterError>>,
    reporter: &'a Reporter,
    posted_at: Instant,
}

impl<T> Reports<'_, T> {
    pub fn post(&mut self, stats: &ScanStats, figures: impl FnOnce() -> Option<T>) {
        if self.posted_at.elapsed() >= REPORT_INTERVAL {
            self.slot.put_and_wake(
                Ok(Report { figures: figures(), stats: stats.clone(), end: None }),
                self.reporter,
            );
            self.posted_at = Instant::now();
        }
    }
}

pub struct Run<T> {
    job: Option<Job>,
    slot: Slot<Result<Report<T>, ClusterError>>,
    last: Report<T>,
    failure: Option<ClusterError>,
}

impl<T: Send + 'static> Run<T> {
    pub fn start(
        console: &Console,
        source: &Source,
        count: impl FnOnce(
            &Selection,
            &mut Reports<'_, T>,
            IsCancelled<'_>,
        ) -> Result<Reading<(T, ScanStats)>, ClusterError>
        + Send
        + 'static,
    ) -> Self {
        let (open, Source { topic, query, formats }) = (console.opener(console.cluster_key), source.clone());
        let slot = Slot::default();
        let filled = slot.clone();
        let job = console.jobs.start(move |reporter| {
            let (started, is_cancelled) = (Instant::now(), || reporter.is_cancelled());
            let mut reports = Reports { slot: &filled, reporter, posted_at: started };
            let outcome = open().and_then(|cluster| {
                let on_progress = |progress: Progress| {
                    reports.post(&ScanStats { progress, ..ScanStats::default() }, || None)
                };
                let selection =
                    Selection::open(cluster, &topic, &query, &formats, on_progress, &is_cancelled)?;
                if let Some(problem) = selection.decoders.setup_error() {
                    return Err(refusal(format!("The chosen format cannot be used: {problem}.")));
                }
                let ((figures, stats), gaps) = count(&selection, &mut reports, &is_cancelled)?.into_parts();
                Ok(Report { figures: Some(figures), stats, end: Some((gaps, started.elapsed())) })
            });
            filled.put_and_wake(outcome, reporter);
        });
        let last = Report { figures: None, stats: ScanStats::default(), end: None };
        Self { job: Some(job), slot, last, failure: None }
    }

    pub fn is_running(&self) -> bool {
        self.job.is_some()
    }

    /// Keeps the figures so far.
    pub fn stop(&mut self) {
        self.job = None;
    }

    /// Returns whether there are new figures.
    pub fn take_news(&mut self, ui: &Ui) -> bool {
        // Also if the job has panicked.
        let has_ended = self.slot.is_abandoned();
        let news = self.job.as_ref().and_then(|_| self.slot.take());
        let is_new = news.is_some();
        match news {
            Some(Ok(report)) => self.last = report,
            Some(Err(failure)) => self.failure = Some(failure),
            None => {}
        }
        if self.job.take_if(|_| has_ended || self.last.end.is_some() || self.failure.is_some()).is_some() {
            // The toolbar has been drawn already.
            ui.request_repaint();
        }
        is_new
    }

    /// Draws the progress and the warnings, and returns the figures if there are any to draw.
    /// `caveats` gives a sentence for each way in which the figures are incomplete.
    pub fn frame_ui(
        &self,
        ui: &mut Ui,
        scene: &mut Scene<'_>,
        caveats: impl FnOnce(&T) -> Vec<String>,
    ) -> Option<&T> {
        match &self.failure {
            Some(failure) if failure.kind == ErrorKind::Refused => {
                Placeholder::new(Icon::CircleAlert, "The count did not finish", &failure.message)
                    .tone(Tone::Error)
                    .show(ui, []);
                return None;
            }
            Some(failure) => {
                placeholders::failure_ui(ui, scene, failure);
                return None;
            }
            None => {}
        }
        let Report { figures, stats, end } = &self.last;
        let gaps = end.as_ref().map(|(gaps, _)| gaps.clone()).unwrap_or_default();
        let mut warnings = Vec::from_iter(stats.shortfall(&gaps).into_iter().chain(stats.remarks()));
        warnings.extend(figures.as_ref().map(caveats).unwrap_or_default());
        let footer = egui::Panel::bottom("count progress").resizable(false).frame(egui::Frame::new());
        footer.show(ui, |ui| band(ui, 0, |ui| row(ui, 30.0, |ui| self.progress_ui(ui, warnings.is_empty()))));
        ui.shrink_clip_rect(ui.available_rect_before_wrap());
        if !warnings.is_empty() {
            band(ui, 6, |ui| alert(ui, Tone::Warning, &warnings.join("\n")));
        }
        if let Some(undecided) = gaps.describe_undecided() {
            band(ui, 6, |ui| alert(ui, Tone::Neutral, &undecided));
        }
        match figures {
            _ if figures.is_some() && stats.hits > 0 => return figures.as_ref(),
            _ if self.is_running() => loading(ui, "Counting"),
            _ => {
                let (title, explanation) = if end.is_some() && gaps.is_empty() {
                    (
                        "No messages to count",
                        "Choose other messages above, or count again when some have been sent.",
                    )
                } else {
                    ("No messages so far", "Part of the topic was not read. Count again to read all of it.")
                };
                Placeholder::new(Icon::SearchX, title, explanation).show(ui, []);
            }
        }
        None
    }

    fn progress_ui(&self, ui: &mut Ui, has_no_warning: bool) {
        let Report { stats, end, .. } = &self.last;
        let (counted, share) = (count_of(stats.hits, "message"), stats.progress.share());
        let counted = if stats.scanned > stats.hits {
            format!("{counted} of {}", format_count(stats.scanned))
        } else {
            counted
        };
        if self.is_running() {
            progress_bar(ui, share);
            text::note(ui, format!("Counted {counted} so far"));
            return;
        }
        let tone = if end.is_some() && has_no_warning { Tone::Success } else { Tone::Warning };
        icon(ui, tone.icon(), tone.color(ui));
        text::note(
            ui,
            match end.as_ref().map(|(_, took)| took.as_secs_f64()) {
                Some(..0.1) => format!("Counted {counted}, in under 0.1 s"),
                Some(seconds) => format!("Counted {counted}, in {seconds:.1} s"),
                None => {
                    format!("Stopped at {:.0}%: the figures cover only {counted}", (share * 100.0).floor())
                }
            },
        );
    }
}
