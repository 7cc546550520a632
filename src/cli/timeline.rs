//! `hubdeck timeline`.

use std::sync::Arc;

use super::messages::{RangeArgs, explain_missing_topic, progress_bar, show_progress};
use super::output::{print_json, print_table, printable, remark};
use super::target::Target;
use super::{Failure, Paths};
use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, Gaps, Start};
use crate::client::messages::{Query, ScanStats, Selection, format_time, refusal};
use crate::client::timeline::{
    NOTHING_ESTIMATED, Scope, TimeCounts, Timeline, WHY_ESTIMATED, describe_untimed,
};
use crate::common::units::{format_count, parse_duration};

const BAR_WIDTH: u64 = 40;

#[derive(clap::Args)]
pub struct Args {
    /// The topic's name
    topic: String,
    #[command(flatten)]
    range: RangeArgs,
    /// The time that each row covers, such as 5min. By default, a round step that gives up to 40 rows
    #[arg(long, value_name = "DURATION", value_parser = step)]
    every: Option<i64>,
    /// Read the records to count them, instead of estimating from offsets
    #[arg(long)]
    exact: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

fn step(text: &str) -> Result<i64, String> {
    Some(parse_duration(text)?)
        .filter(|ms| *ms > 0)
        .ok_or_else(|| "a step must be longer than 0 ms".to_owned())
}

#[derive(serde::Serialize)]
struct Line {
    from: i64,
    until: i64,
    messages: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    hits: Option<u64>,
    estimate: bool,
}

pub fn run(paths: &Paths, args: &Args) -> Result<(), Failure> {
    let query = args.range.query()?;
    let cluster = Arc::new(args.target.open(paths)?);
    let scope = Scope { step_ms: args.every, ..Scope::new(&args.topic, &query.span, &jiff::Zoned::now()) };
    let (mut gaps, explain) = (Gaps::default(), |error| explain_missing_topic(error, &cluster, &args.topic));
    let search =
        query.needs_scan().then(|| count(&cluster, &scope, &query, args.range.count(), args, &mut gaps));
    let (hits, stats) = search.transpose().map_err(explain)?.unzip();

    // With a search, --newest and --oldest count hits. Offsets cannot tell where such a range lies in time.
    let limit = args.range.count().filter(|_| hits.is_none());
    let timeline = if args.exact || limit.is_some() || matches!(query.span.start, Start::Offset(_)) {
        let all = Query { span: query.span.clone(), ..Query::default() };
        // Both readings would count the same open transactions.
        gaps.undecided = Default::default();
        let (messages, _) = count(&cluster, &scope, &all, limit, args, &mut gaps).map_err(explain)?;
        remark_on_untimed(&messages, "message");
        scope.timeline_of(&messages, hits.as_ref())?
    } else {
        scope.estimate(&cluster, hits.as_ref(), &|| false).map_err(explain)?.collect_gaps(&mut gaps)
    };
    print(&timeline, hits.as_ref(), args.json)?;

    if timeline.buckets.is_empty() && timeline.is_estimate {
        remark(format!("{NOTHING_ESTIMATED} Add --exact to count them."));
    } else if timeline.buckets.is_empty() {
        remark("There are no records with a timestamp in this range.");
    } else if timeline.is_estimate {
        remark(format!("{WHY_ESTIMATED} Add --exact to count them."));
    }
    if let Some((hits, stats)) = hits.as_ref().zip(stats.as_ref()) {
        remark(format!("{}.", stats.summary()));
        remark_on_untimed(hits, "hit");
        stats.remarks().iter().for_each(|text| remark(printable(text)));
    }
    gaps.describe_undecided().into_iter().for_each(remark);
    stats.unwrap_or_default().shortfall(&gaps).map_or(Ok(()), |shortfall| Err(printable(&shortfall).into()))
}

fn count(
    cluster: &Arc<Cluster>,
    scope: &Scope,
    query: &Query,
    limit: Option<u64>,
    args: &Args,
    gaps: &mut Gaps,
) -> Result<(TimeCounts, ScanStats), ClusterError> {
    let bar = progress_bar();
    let on_progress = |progress| show_progress(&bar, progress);
    let mut selection =
        Selection::open(cluster.clone(), &args.topic, query, &args.range.formats(), on_progress, &|| false)?;
    if let Some(problem) = selection.decoders.setup_error() {
        return Err(refusal(format!("the chosen format cannot be used: {problem}")));
    }
    selection.narrow(limit, on_progress, &|| false)?;
    Ok(scope.count(&selection, on_progress, &|| false)?.collect_gaps(gaps))
}

fn remark_on_untimed(counts: &TimeCounts, noun: &str) {
    describe_untimed(counts.untimed, noun).into_iter().for_each(remark);
}

fn print(timeline: &Timeline, hits: Option<&TimeCounts>, is_json: bool) -> Result<(), Failure> {
    let lines = Vec::from_iter(timeline.buckets.iter().map(|bucket| {
        let (hits, times) = (hits.map(|hits| hits.within(&bucket.times)), &bucket.times);
        let messages = bucket.messages.max(hits.unwrap_or(0));
        Line { from: times.start, until: times.end, messages, hits, estimate: timeline.is_estimate }
    }));
    if is_json {
        return print_json(&lines);
    }
    let zone = jiff::tz::TimeZone::system();
    let pattern =
        if timeline.step_ms % 1000 == 0 { "%Y-%m-%d %H:%M:%S%.f %Z" } else { "%Y-%m-%d %H:%M:%S%.3f %Z" };
    let drawn = |line: &Line| line.hits.unwrap_or(line.messages);
    let highest = lines.iter().map(drawn).fold(1, u64::max);
    let rows = lines.iter().map(|line| {
        let bar = "█".repeat(drawn(line).saturating_mul(BAR_WIDTH).div_ceil(highest) as usize);
        let hits = format_count(line.hits.unwrap_or(0));
        [format_time(Some(line.from), &zone, pattern), format_count(line.messages), hits, bar]
    });
    let messages = if timeline.is_estimate { "messages (estimate)" } else { "messages" };
    match hits {
        _ if lines.is_empty() => Ok(()),
        Some(_) => print_table(["from", messages, "hits", ""], rows),
        None => {
            print_table(["from", messages, ""], rows.map(|[from, messages, _, bar]| [from, messages, bar]))
        }
    }
}
