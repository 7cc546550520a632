//! `hubdeck trace`.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use super::messages::{RangeArgs, progress_bar, show_progress, stop_on_signal};
use super::output::{printable, remark};
use super::target::Target;
use super::{Failure, Paths};
use crate::client::kafka::RecordRef;
use crate::client::messages::{Export, FileFormat, Selection, refusal};
use crate::client::trace::{Moment, SortedLines, TopicPattern, Trace, TraceReport, TracedValue};
use crate::common::limits::TRACE_SORT_BYTES;
use crate::common::units::count_of;

#[derive(clap::Args)]
#[command(
    mut_arg("newest", |arg| arg.help("Print only the last N hits")),
    mut_arg("oldest", |arg| arg.help("Print only the first N hits")),
    mut_arg("all", |arg| arg.help("Print every hit, which is the default")),
    mut_arg("ignore_case", |arg| arg.help("Make TEXT, --find and --regex ignore case")),
    mut_arg("unsearched", |arg| arg.hide(true))
)]
pub struct Args {
    /// What to look for in the decoded keys, values and headers. 0x and hex digits also find those bytes
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    text: String,
    /// Names with * and ? between commas, or a regular expression [default: all but Kafka's internal topics]
    #[arg(long, value_name = "PATTERN")]
    topics: Option<TopicPattern>,
    /// Do not find TEXT inside a longer word or number, so that A-1 does not find A-10
    #[arg(long)]
    whole_word: bool,
    #[command(flatten)]
    range: RangeArgs,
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

pub fn run(paths: &Paths, args: &Args) -> Result<(), Failure> {
    let trace = Trace {
        value: TracedValue {
            text: args.text.clone(),
            ignores_case: args.range.ignores_case(),
            is_whole_word: args.whole_word,
        },
        topics: args.topics.clone().unwrap_or_default(),
        query: args.range.query()?,
        formats: args.range.formats(),
        ..Trace::default()
    };
    let cluster = Arc::new(args.target.open(paths)?);
    let format = if args.csv { FileFormat::Csv } else { FileFormat::JsonLines };
    let export = Export { format, decodes: args.decode, ..Export::default() };
    let gather = |lines: &mut Vec<(Moment, Vec<u8>)>, selection: &Selection, record: &RecordRef<'_>| {
        let (topic, mut line) = (&selection.cursor.topic, Vec::new());
        Export { topic: topic.clone(), ..export.clone() }.push(&mut line, &selection.decoders, record);
        lines.push((Moment::of(topic, record), line));
    };
    let (mut sorted, bar) = (SortedLines::new(TRACE_SORT_BYTES), progress_bar());
    let take = |lines: Vec<(Moment, Vec<u8>)>, report: &TraceReport| {
        show_progress(&bar, report.progress);
        bar.set_message(count_of(report.hits, "hit"));
        lines.into_iter().try_for_each(|(moment, line)| sorted.push(moment, line)).map_err(|error| {
            refusal(format!(
                "cannot keep the hits in the temporary folder to sort them: {error}; narrow the search, or set TMPDIR"
            ))
        })
    };
    let report = trace.run(&cluster, gather, take, &stop_on_signal());
    bar.finish_and_clear();
    let report = report.map_err(|error| printable(&error.message))?;

    let count = args.range.count().unwrap_or(report.hits);
    let first = if args.range.is_newest() { report.hits.saturating_sub(count) } else { 0 };
    match print_lines(&export.opening(), sorted, first..first.saturating_add(count)) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        Err(error) => Err(format!("cannot write the records: {error}").into()),
        Ok(()) => summarize(&report),
    }
}

fn print_lines(opening: &[u8], sorted: SortedLines, wanted: std::ops::Range<u64>) -> io::Result<()> {
    let (mut out, mut number) = (BufWriter::new(io::stdout().lock()), 0);
    out.write_all(opening)?;
    sorted.drain(|line| {
        number += 1;
        if wanted.contains(&(number - 1)) { out.write_all(line) } else { Ok(()) }
    })?;
    out.flush()
}

fn summarize(report: &TraceReport) -> Result<(), Failure> {
    let shortfalls = report.shortfalls();
    remark(format!("{}.", report.summary()));
    report.remarks().iter().chain(&shortfalls).for_each(|line| remark(printable(line)));
    if report.was_stopped {
        return Err("the search was stopped, so hits may be missing".into());
    }
    if shortfalls.is_empty() {
        return Ok(());
    }
    let advice = [
        (shortfalls.len() < report.topics.len(), "leave topics out with --topics"),
        (
            report.topics.iter().any(|topic| topic.stats.undecoded > 0),
            "name their format with --value-format (hex searches the raw bytes)",
        ),
    ];
    let advice = Vec::from_iter(advice.into_iter().filter_map(|(applies, text)| applies.then_some(text)));
    let advice = if advice.is_empty() { String::new() } else { format!("; {}", advice.join(", or ")) };
    let count = count_of(shortfalls.len(), "topic");
    Err(format!("hits may be missing from {count}{advice}").into())
}
