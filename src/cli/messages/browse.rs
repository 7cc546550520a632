//! `hubdeck browse`.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::ProgressBar;

use super::range::RangeArgs;
use super::{explain_missing_topic, progress_bar, show_progress};
use crate::cli::masking::MaskArgs;
use crate::cli::output::{printable, remark, warn};
use crate::cli::target::Target;
use crate::cli::{Failure, Paths};
use crate::client::error::ClusterError;
use crate::client::kafka::{Reading, Record, describe_stops};
use crate::client::messages::{
    Export, FileFormat, NewHits, Query, ScanStats, Selection, check_matches, refusal,
};
use crate::common::limits::{KIB, PAGE_RECORDS};
use crate::common::units::count_of;

#[derive(clap::Args)]
pub struct Args {
    /// The topic's name
    topic: String,
    #[command(flatten)]
    range: RangeArgs,
    /// Keep printing new records as they arrive, after any existing records that other options select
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
    masking: MaskArgs,
    #[command(flatten)]
    target: Target,
}

struct Printer {
    export: Export,
    bar: ProgressBar,
    /// The reader closed the pipe, as `head` does. That is not an error.
    is_closed: AtomicBool,
}

pub fn run(paths: &Paths, args: &Args) -> Result<(), Failure> {
    let (query, formats) = (args.range.query()?, args.range.formats());
    let cluster = Arc::new(args.target.open(paths)?);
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
    let mut selection =
        Selection::open(cluster.clone(), &args.topic, &query, &formats, on_progress, &|| false)
            .map_err(|error| explain_missing_topic(error, &cluster, &args.topic))?;
    if let Some(problem) = selection.decoders.setup_error() {
        return Err(format!("the chosen format cannot be used: {problem}").into());
    }
    selection.mask_hits(&args.masking.unlock()?, &formats)?;
    selection.masks.key_warning().into_iter().for_each(warn);
    if selection.masks.of_hits().is_some() {
        let is_all = args.range.is_all() || args.follow && names_a_start(&selection, &query);
        let mut checked = selection.clone();
        checked.narrow(
            args.range.count().or((!is_all).then_some(PAGE_RECORDS as u64)),
            on_progress,
            &|| false,
        )?;
        checked.check_masking(on_progress, &|| false).map_err(|error| printable(&error.message))?;
        if args.follow && check_matches([&selection.masks]).is_err() {
            selection.try_masks_on_newest(&formats, &|| false)?;
        }
    }
    match printer.print(&selection, &query, args) {
        Err(_) if printer.is_closed.load(Ordering::Relaxed) => Ok(()),
        outcome => outcome.map_err(Failure::from),
    }
}

fn names_a_start(selection: &Selection, query: &Query) -> bool {
    query.span.from.is_some() || !selection.cursor.is_backwards
}

/// What was printed, and whether the range had no more.
type Printed = Reading<(ScanStats, bool)>;

/// Prints a summary of the read. Returns the reason if records are missing from it.
fn report(printed: Printed, query: &Query, args: &Args) -> Option<String> {
    let ((stats, is_all), gaps) = printed.into_parts();
    let shortfall = stats.shortfall(&gaps);
    if query.lists_unsearched {
        remark(format!("{} could not be searched.", count_of(stats.hits, "record")));
    } else if query.needs_scan() {
        let extent = if !is_all {
            " There may be more: add --all."
        } else if shortfall.is_none() && stats.unsearched() == 0 {
            " The whole range was searched."
        } else {
            ""
        };
        remark(format!("{}.{extent}", stats.summary()));
    } else if !is_all && args.range.count().is_none() {
        remark(format!("Stopped at {PAGE_RECORDS} records. Add --all, --newest N or --oldest N for more."));
    } else if stats.hits == 0 && gaps.is_empty() && gaps.undecided == 0 && !args.follow {
        remark("There are no records in this range.");
    }
    if let Some(hint) = &stats.hint {
        remark(printable(&hint.to_string()));
    }
    if let Some(undecided) = gaps.describe_undecided() {
        remark(undecided);
    }
    let Some(unsearched) = stats.describe_unsearched() else { return shortfall };
    let raw = if stats.undecoded > 0 {
        ", or name their format with --value-format (hex searches the raw bytes)"
    } else {
        ""
    };
    let advice = format!("Add --unsearched to print those records{raw}.");
    if !stats.may_lack_hits() {
        remark(printable(&format!("{unsearched} {advice}")));
        return shortfall;
    }
    shortfall.map(|shortfall| format!("{shortfall} {advice}"))
}

impl Printer {
    fn print(&self, selection: &Selection, query: &Query, args: &Args) -> Result<(), ClusterError> {
        self.write(&self.export.opening())?;
        let printed = match (args.range.count(), args.follow) {
            (None, _) if args.range.is_all() || args.follow && names_a_start(selection, query) => {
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
        if let Some(shortfall) = shortfall {
            remark(shortfall);
        }
        self.follow(selection, query)
    }

    fn follow(&self, selection: &Selection, query: &Query) -> Result<(), ClusterError> {
        let (mut has_warned, mut is_held_back) = (false, false);
        let print = |hits: Reading<NewHits>| {
            let (NewHits { records, stats, stops }, gaps) = hits.into_parts();
            // If there was no record to try the rules on, these are the first.
            check_matches((!records.is_empty()).then_some(&selection.masks))
                .map_err(|problem| refusal(printable(&problem)))?;
            let unsearched =
                stats.describe_unsearched().filter(|_| !std::mem::replace(&mut has_warned, true));
            let stops = describe_stops(&stops);
            let was_held_back = std::mem::replace(&mut is_held_back, stops.is_some());
            let held = stops.filter(|_| !was_held_back && !query.span.shows_uncommitted);
            let held = held.map(|stops| format!("{stops} Records of later transactions are printed then."));
            [unsearched, gaps.describe(), held].iter().flatten().for_each(|text| remark(printable(text)));
            let mut bytes = Vec::new();
            records
                .iter()
                .for_each(|record| self.export.push(&mut bytes, &selection.decoders, &record.borrowed()));
            self.write(&bytes)
        };
        let mut from = selection.cursor.at_end();
        from.takes_new_partitions = query.span.partitions.is_empty();
        selection.follow(&from, print, &|| false)
    }

    fn print_all(&self, selection: &Selection, last: Option<u64>) -> Result<Printed, ClusterError> {
        let mut selection = selection.clone();
        selection.narrow(last, |progress| show_progress(&self.bar, progress), &|| false)?;
        let take = |bytes: Vec<u8>, stats: &ScanStats| {
            show_progress(&self.bar, stats.progress);
            self.bar.set_message(count_of(stats.hits, "record"));
            self.write(&bytes)
        };
        let reading = selection.scan(
            |bytes, record| self.export.push(bytes, &selection.decoders, record),
            take,
            &|| false,
        )?;
        Ok(reading.map(|stats| (stats, last.is_none())))
    }

    fn print_first(
        &self,
        selection: &Selection,
        count: u64,
        is_search: bool,
    ) -> Result<Printed, ClusterError> {
        let (mut bytes, mut left) = (Vec::new(), count);
        let take = |record: Record| {
            self.export.push(&mut bytes, &selection.decoders, &record.borrowed());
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
        Ok(paged?.map(|(rest, stats)| (stats, !rest.has_more())))
    }

    fn write(&self, bytes: &[u8]) -> Result<(), ClusterError> {
        let write = || io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
        if bytes.is_empty() {
            return Ok(());
        }
        let written = if io::stdout().is_terminal() { self.bar.suspend(write) } else { write() };
        written.map_err(|error| {
            self.is_closed.store(error.kind() == io::ErrorKind::BrokenPipe, Ordering::Relaxed);
            refusal(format!("cannot write the records: {error}"))
        })
    }
}
