//! `hubdeck browse`.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::ProgressBar;

use super::{RangeArgs, name_missing, progress_bar, show_progress};
use crate::cli::cluster::Target;
use crate::cli::{Failure, Places, printable, remark};
use crate::configs::units::count_of;
use crate::console::ClusterError;
use crate::console::browser::{Export, FileFormat, Query, Record, Selection, Tally, refusal};
use crate::limits::{KIB, PAGE_RECORDS};

#[derive(clap::Args)]
pub struct Args {
    topic: String,
    #[command(flatten)]
    range: RangeArgs,
    /// Print records as they arrive, after those that another flag asks for
    #[arg(long, conflicts_with_all = ["until", "latest_per_key"])]
    follow: bool,
    /// Print keys and values as decoded data, in place of their bytes
    #[arg(long)]
    decode: bool,
    /// Print CSV
    #[arg(long)]
    csv: bool,
    /// The output is JSON anyway
    #[arg(long, hide = true, conflicts_with = "csv")]
    json: bool,
    #[command(flatten)]
    target: Target,
}

struct Printer {
    export: Export,
    bar: ProgressBar,
    /// Its reader has what it wanted, which is no error.
    is_closed: AtomicBool,
}

pub fn run(places: &Places, args: &Args) -> Result<(), Failure> {
    let (query, formats) = (args.range.query()?, args.range.formats());
    let cluster = Arc::new(args.target.open(places)?);
    let format = if args.csv { FileFormat::Csv } else { FileFormat::JsonLines };

    let printer = Printer {
        export: Export { topic: args.topic.clone(), format, decodes: args.decode, columns: Vec::new() },
        // Among a flood of records a bar would only flicker.
        bar: if query.needs_scan() || !io::stdout().is_terminal() {
            progress_bar()
        } else {
            ProgressBar::hidden()
        },
        is_closed: AtomicBool::new(false),
    };
    let on_progress = |progress| show_progress(&printer.bar, progress);
    let selection = Selection::open(cluster, &args.topic, &query, &formats, on_progress, &|| false)
        .map_err(|error| name_missing(error, &args.topic))?;
    if let Some(obstacle) = selection.lens.obstacle() {
        return Err(format!("the chosen format cannot be used: {obstacle}").into());
    }
    match printer.print(&selection, &query, args) {
        Err(_) if printer.is_closed.load(Ordering::Relaxed) => Ok(()),
        outcome => {
            outcome.and(selection.gap().map_or(Ok(()), |gap| Err(refusal(gap)))).map_err(Failure::from)
        }
    }
}

impl Printer {
    fn print(&self, selection: &Selection, query: &Query, args: &Args) -> Result<(), ClusterError> {
        self.write(&self.export.opening())?;
        let names_a_start = query.span.from.is_some() || !selection.cursor.is_backwards;
        let outcome = match (args.range.count(), args.follow) {
            (None, _) if args.range.is_all() || args.follow && names_a_start => {
                Some(self.print_all(selection, None)?)
            }
            (None, true) => None,
            (Some(count), true) if selection.cursor.is_backwards => {
                Some(self.print_all(selection, Some(count))?)
            }
            (count, _) => {
                Some(self.print_first(selection, count.unwrap_or(PAGE_RECORDS as u64), query.needs_scan())?)
            }
        };
        self.bar.finish_and_clear();
        let is_cut_unasked =
            args.range.count().is_none() && outcome.as_ref().is_some_and(|(_, is_all)| !is_all);
        if is_cut_unasked && !query.needs_scan() {
            remark(format!(
                "Stopped at {PAGE_RECORDS} records. Add --all, --newest N or --oldest N for more."
            ));
        }
        if !args.follow && !query.needs_scan() && outcome.as_ref().is_some_and(|(tally, _)| tally.hits == 0) {
            remark("No record lies in this range.");
        }
        selection.omission().into_iter().for_each(remark);
        if let Some((tally, is_all)) = outcome.filter(|_| query.needs_scan()) {
            let extent = match is_all {
                true if tally.undecoded > 0 || selection.omission().or(selection.gap()).is_some() => {
                    "That was all that could be searched"
                }
                true => "That was all",
                false => "There may be more: add --all",
            };
            remark(format!("{}. {extent}.", tally.summary()));
            tally.failures().into_iter().for_each(|failures| remark(printable(&failures)));
        }
        if !args.follow {
            return Ok(());
        }
        selection.gap().into_iter().for_each(remark);
        let mut has_warned = false;
        let print = |records: Vec<Record>, tally: Tally| {
            if let Some(failures) = tally.failures().filter(|_| !std::mem::replace(&mut has_warned, true)) {
                remark(printable(&failures));
            }
            let mut bytes = Vec::new();
            records
                .iter()
                .for_each(|record| self.export.push(&mut bytes, &selection.lens, &record.borrowed()));
            self.write(&bytes)
        };
        let mut from = selection.cursor.at_end();
        from.takes_new_partitions = query.span.partitions.is_empty();
        selection.follow(&from, print, &|| false)
    }

    fn print_all(&self, selection: &Selection, last: Option<u64>) -> Result<(Tally, bool), ClusterError> {
        let mut selection = selection.clone();
        selection.narrow(last, &|| false)?;
        let take = |bytes: Vec<u8>, tally: &Tally| {
            show_progress(&self.bar, tally.progress);
            self.bar.set_message(count_of(tally.hits, "record"));
            self.write(&bytes)
        };
        let tally = selection.scan(
            |bytes, record| self.export.push(bytes, &selection.lens, record),
            take,
            &|| false,
        )?;
        Ok((tally, last.is_none()))
    }

    fn print_first(
        &self,
        selection: &Selection,
        count: u64,
        is_search: bool,
    ) -> Result<(Tally, bool), ClusterError> {
        let (mut bytes, mut left) = (Vec::new(), count);
        let take = |record: Record| {
            self.export.push(&mut bytes, &selection.lens, &record.borrowed());
            // The next hit may be long in coming.
            if is_search || bytes.len() > 64 * KIB {
                self.write(&std::mem::take(&mut bytes))?;
            }
            left -= 1;
            Ok(left > 0)
        };
        let paged = selection.page(selection.cursor.clone(), count as usize, take, &|| false);
        self.write(&bytes)?;
        paged.map(|(rest, tally)| (tally, !rest.has_more()))
    }

    fn write(&self, bytes: &[u8]) -> Result<(), ClusterError> {
        let write = || io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
        let written = match () {
            () if bytes.is_empty() => Ok(()),
            () if io::stdout().is_terminal() => self.bar.suspend(write),
            () => write(),
        };
        written.map_err(|error| {
            self.is_closed.store(error.kind() == io::ErrorKind::BrokenPipe, Ordering::Relaxed);
            refusal(format!("cannot write the records: {error}"))
        })
    }
}
