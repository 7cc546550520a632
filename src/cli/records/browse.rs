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
use crate::console::browser::{
    Export, FileFormat, NewHits, Query, Record, Selection, Tally, WithGaps, describe_stops, refusal,
};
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
        bar: if query.needs_scan() || query.span.until.is_some() || !io::stdout().is_terminal() {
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
        outcome => outcome.map_err(Failure::from),
    }
}

/// What was printed, and whether the range had no more.
type Printed = WithGaps<(Tally, bool)>;

/// Says how a reading went. Returns why it is incomplete, if it is.
fn report(printed: Printed, query: &Query, args: &Args) -> Option<String> {
    let ((tally, is_all), gaps) = printed.into_parts();
    let shortfall = tally.shortfall(&gaps);
    if query.lists_unsearched {
        remark(format!("{} could not be searched.", count_of(tally.hits, "record")));
    } else if query.needs_scan() {
        let extent = if !is_all {
            " There may be more: add --all."
        } else if shortfall.is_none() && tally.unsearched() == 0 {
            " That was all."
        } else {
            ""
        };
        remark(format!("{}.{extent}", tally.summary()));
    } else if !is_all && args.range.count().is_none() {
        remark(format!("Stopped at {PAGE_RECORDS} records. Add --all, --newest N or --oldest N for more."));
    } else if tally.hits == 0 && gaps.is_empty() && gaps.undecided == 0 && !args.follow {
        remark("No record lies in this range.");
    }
    gaps.describe_undecided().into_iter().for_each(remark);
    let Some(unsearched) = tally.describe_unsearched() else { return shortfall };
    let raw = if tally.undecoded > 0 {
        ", or name their format with --value-format (hex searches the raw bytes)"
    } else {
        ""
    };
    let advice = format!("Add --unsearched to print those records{raw}.");
    if !tally.may_lack_hits() {
        remark(printable(&format!("{unsearched} {advice}")));
        return shortfall;
    }
    shortfall.map(|shortfall| format!("{shortfall} {advice}"))
}

impl Printer {
    fn print(&self, selection: &Selection, query: &Query, args: &Args) -> Result<(), ClusterError> {
        self.write(&self.export.opening())?;
        let names_a_start = query.span.from.is_some() || !selection.cursor.is_backwards;
        let printed = match (args.range.count(), args.follow) {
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
        let shortfall =
            printed.map_or_else(|| selection.cursor.gaps.describe(), |printed| report(printed, query, args));
        let shortfall = shortfall.map(|shortfall| printable(&shortfall));
        if !args.follow {
            return shortfall.map_or(Ok(()), |shortfall| Err(refusal(shortfall)));
        }
        shortfall.into_iter().for_each(remark);
        self.follow(selection, query)
    }

    fn follow(&self, selection: &Selection, query: &Query) -> Result<(), ClusterError> {
        let (mut has_warned, mut is_held_back) = (false, false);
        let print = |hits: WithGaps<NewHits>| {
            let (NewHits { records, tally, stops }, gaps) = hits.into_parts();
            let unsearched =
                tally.describe_unsearched().filter(|_| !std::mem::replace(&mut has_warned, true));
            let stops = describe_stops(&stops);
            let was_held_back = std::mem::replace(&mut is_held_back, stops.is_some());
            let held = stops.filter(|_| !was_held_back && !query.span.shows_uncommitted);
            let held = held.map(|stops| format!("{stops} Records of later transactions are printed then."));
            [unsearched, gaps.describe(), held].iter().flatten().for_each(|text| remark(printable(text)));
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

    fn print_all(&self, selection: &Selection, last: Option<u64>) -> Result<Printed, ClusterError> {
        let mut selection = selection.clone();
        selection.narrow(last, |progress| show_progress(&self.bar, progress), &|| false)?;
        let take = |bytes: Vec<u8>, tally: &Tally| {
            show_progress(&self.bar, tally.progress);
            self.bar.set_message(count_of(tally.hits, "record"));
            self.write(&bytes)
        };
        let reading = selection.scan(
            |bytes, record| self.export.push(bytes, &selection.lens, record),
            take,
            &|| false,
        )?;
        Ok(reading.map(|tally| (tally, last.is_none())))
    }

    fn print_first(
        &self,
        selection: &Selection,
        count: u64,
        is_search: bool,
    ) -> Result<Printed, ClusterError> {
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
        let paged = selection.page(
            &selection.cursor,
            count as usize,
            take,
            |progress| show_progress(&self.bar, progress),
            &|| false,
        );
        self.write(&bytes)?;
        Ok(paged?.map(|(rest, tally)| (tally, !rest.has_more())))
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
