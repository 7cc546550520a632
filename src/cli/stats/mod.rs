//! `hubdeck stats`.

mod breakdown;
mod profile;

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::value::RawValue;

use super::messages::{RangeArgs, explain_missing_topic, progress_bar, show_progress, stop_on_signal};
use super::output::{printable, remark};
use super::target::Target;
use super::{Failure, Paths};
use crate::client::kafka::Gaps;
use crate::client::messages::{Facet, FacetValue, Interval, ScanStats, Selection};
use crate::client::stats::{Group, Profile, Question};
use crate::common::units::parse_duration;

#[derive(clap::Args)]
pub struct Args {
    /// The topic's name
    topic: String,
    /// Count the records by this path of the line that `browse --decode` prints, such as .value.country,
    /// .value.items[].sku, .key or .partition
    #[arg(long, value_name = "PATH")]
    by: Option<Facet>,
    /// Count the records by the value of this header
    #[arg(long, value_name = "NAME", conflicts_with = "by")]
    by_header: Option<String>,
    /// Count the records in intervals of this length, such as 5m, 1h or 1d, which are aligned to UTC
    #[arg(long, value_name = "DURATION", value_parser = interval)]
    every: Option<Interval>,
    /// Also show the sum, minimum, maximum and mean of the field at this path
    #[arg(long, value_name = "PATH")]
    sum: Option<Facet>,
    /// Print only the first N rows
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    range: RangeArgs,
    #[command(flatten)]
    target: Target,
}

fn interval(text: &str) -> Result<Interval, String> {
    match parse_duration(text)? {
        ..=0 => Err("an interval has to be longer than 0".to_owned()),
        ms => Ok(Interval { ms, zone: TimeZone::UTC }),
    }
}

pub fn run(paths: &Paths, args: &Args) -> Result<(), Failure> {
    let header = args.by_header.clone().map(|name| Facet::Header(name.into_bytes()));
    let by = [args.every.clone().map(Facet::Time), args.by.clone(), header];
    let question = Question { by: by.into_iter().flatten().collect(), sum: args.sum.clone() };
    let is_profile = question == Question::default();
    if is_profile && args.top.is_some() {
        return Err("--top needs --by, --by-header or --every".into());
    }
    let (query, formats) = (args.range.query()?, args.range.formats());
    let cluster = Arc::new(args.target.open(paths)?);
    let (bar, is_stopped) = (progress_bar(), stop_on_signal());
    let on_progress = |progress| show_progress(&bar, progress);
    let mut selection =
        Selection::open(cluster.clone(), &args.topic, &query, &formats, on_progress, &is_stopped)
            .map_err(|error| explain_missing_topic(error, &cluster, &args.topic))?;
    if let Some(problem) = selection.decoders.setup_error() {
        return Err(format!("the chosen format cannot be used: {problem}").into());
    }
    selection.narrow(args.range.count(), on_progress, &is_stopped)?;

    let (stats, gaps, undecoded) = if is_profile {
        let reading = Profile::of(&selection, |_, stats| on_progress(stats.progress), &is_stopped)?;
        let ((profile, stats), gaps) = reading.into_parts();
        bar.finish_and_clear();
        profile::print_profile(&args.topic, &profile, args.json)?;
        (stats, gaps, None)
    } else {
        let reading = question.answer(&selection, |_, stats| on_progress(stats.progress), &is_stopped)?;
        let ((breakdown, stats), gaps) = reading.into_parts();
        bar.finish_and_clear();
        breakdown::print_breakdown(&question, &breakdown, args.top, args.json)?;
        (stats, gaps, breakdown.describe_undecoded())
    };
    report(&stats, &gaps, undecoded, is_stopped())
}

/// Fails if the figures lack records.
fn report(
    stats: &ScanStats,
    gaps: &Gaps,
    undecoded: Option<String>,
    is_stopped: bool,
) -> Result<(), Failure> {
    remark_on(stats.remarks().into_iter().map(Some).chain([gaps.describe_undecided()]));
    let stopped = is_stopped.then(|| {
        let percent = (stats.progress.share() * 100.0).floor();
        format!("Stopped at {percent:.0}%, so the figures cover only the records that had been read.")
    });
    let undecoded = undecoded.map(|undecoded| {
        format!("{undecoded} If the format is wrong, name it with --value-format or --key-format.")
    });
    let reasons = Vec::from_iter([stopped, stats.shortfall(gaps), undecoded].into_iter().flatten());
    if reasons.is_empty() { Ok(()) } else { Err(printable(&reasons.join(" ")).into()) }
}

fn remark_on(sentences: impl IntoIterator<Item = Option<String>>) {
    sentences.into_iter().flatten().for_each(|sentence| remark(printable(&sentence)));
}

/// A value and its count, in JSON. Bytes that are not text get another name, as they do in `browse`.
#[derive(Serialize)]
struct JsonCount {
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value_base64: Option<String>,
    count: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    estimate: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    count_max: Option<u64>,
}

impl JsonCount {
    fn new(value: &FacetValue, group: &Group, is_estimate: bool) -> Self {
        Self {
            value: value.json().ok().and_then(|json| RawValue::from_string(json.to_owned()).ok()),
            value_base64: value.json().err().map(|bytes| BASE64_STANDARD.encode(bytes)),
            count: group.count,
            estimate: is_estimate,
            count_max: is_estimate.then_some(group.count + group.margin),
        }
    }
}

fn value_cell(value: &FacetValue) -> String {
    /// A table is as wide as its widest cell. JSON has the whole value.
    const LETTERS_MAX: usize = 100;
    let text = value.text();
    match text.char_indices().nth(LETTERS_MAX) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None if text.is_empty() || value.is_ambiguous_text() => format!("\"{text}\""),
        None => text.into_owned(),
    }
}

/// In UTC. A timestamp that no calendar holds stays a number.
fn time_text(ms: i64) -> String {
    jiff::Timestamp::from_millisecond(ms).map_or_else(|_| ms.to_string(), |time| time.to_string())
}
