//! `hubdeck dead-letters`.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::change::ChangeOptions;
use super::messages::{
    RangeArgs, Resumption, explain_missing_topic, progress_bar, show_progress, stop_on_signal,
};
use super::output::{or_dash, print, print_json, print_table, printable, remark};
use super::target::Target;
use super::{Failure, Paths};
use crate::client::dead_letters::{
    Causes, DeadLetter, Letters, ResendDeadLetters, ResendPlan, ResumePoint, read_at,
};
use crate::client::error::ClusterError;
use crate::client::kafka::{Bounds, Cluster, RecordRef};
use crate::client::messages::{Formats, LineWriter, ScanStats, Selection, format_time, refusal};
use crate::common::limits::DEAD_LETTERS_LISTED_MAX;
use crate::common::units::{count_of, format_count};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List a topic's dead letters, each with its origin and cause
    List {
        #[command(flatten)]
        choice: Choice,
        /// Print JSON, with the stack traces
        #[arg(long)]
        json: bool,
    },
    /// Count a topic's dead letters by cause
    Causes {
        #[command(flatten)]
        choice: Choice,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show one dead letter's cause and stack trace, and the original record
    Show {
        /// The topic that holds the dead letter
        topic: String,
        /// The dead letter's partition
        #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(i32).range(0..))]
        partition: i32,
        /// The dead letter's offset
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..))]
        offset: i64,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Send dead letters back to their original topics, without the dead-letter headers
    Resend {
        #[command(flatten)]
        choice: Choice,
        /// Send them all to this topic instead
        #[arg(long, value_name = "TOPIC")]
        to: Option<String>,
        /// Continue after a failure. Its error message gives the ID
        #[arg(long, value_name = "ID")]
        resume: Option<String>,
        #[command(flatten)]
        options: ChangeOptions,
    },
}

#[derive(clap::Args, serde::Serialize)]
#[command(mut_arg("newest", |arg| arg.help("Only among the last N records [default: all records]")))]
struct Choice {
    /// The topic that holds the dead letters
    topic: String,
    /// Only dead letters whose exception's class name contains this text
    #[arg(long, value_name = "TEXT")]
    cause: Option<String>,
    #[command(flatten)]
    range: RangeArgs,
}

/// A dead letter and where it is.
#[derive(serde::Serialize)]
struct Listed {
    partition: i32,
    offset: i64,
    timestamp: Option<i64>,
    #[serde(flatten)]
    letter: DeadLetter,
}

pub fn run(paths: &Paths, args: &Args) -> Result<(), Failure> {
    let cluster = Arc::new(args.target.open(paths)?);
    let outcome = match &args.command {
        Command::List { choice, json } => list(&cluster, choice, *json),
        Command::Causes { choice, json } => causes(&cluster, choice, *json),
        Command::Show { topic, partition, offset, json } => {
            show(&cluster, (topic, *partition, *offset), *json)
        }
        Command::Resend { choice, to, resume, options } => {
            let resumption = Resumption::new(&paths.home, resume.as_deref(), &(choice, to))?;
            resend(paths, &cluster, choice, to.clone(), &resumption, *options)
        }
    };
    // An error may quote a header.
    outcome.map_err(|failure| printable(&failure.to_string()).into())
}

impl Choice {
    fn select(&self, cluster: &Arc<Cluster>) -> Result<Selection, Failure> {
        let (query, formats, bar) = (self.range.query()?, self.range.formats(), progress_bar());
        let on_progress = |progress| show_progress(&bar, progress);
        let mut selection =
            Selection::open(cluster.clone(), &self.topic, &query, &formats, on_progress, &|| false)
                .map_err(|error| explain_missing_topic(error, cluster, &self.topic))?;
        if let Some(problem) = selection.decoders.setup_error() {
            return Err(format!("the chosen format cannot be used: {problem}").into());
        }
        selection.narrow(self.range.count(), on_progress, &|| false)?;
        Ok(selection)
    }

    /// Returns why dead letters may be missing, which the caller reports after its result.
    fn read(
        &self,
        cluster: &Arc<Cluster>,
        mut take: impl FnMut(Listed) -> Result<(), ClusterError>,
    ) -> Result<Option<String>, Failure> {
        let (selection, bar) = (self.select(cluster)?, progress_bar());
        let gather = |part: &mut Vec<Listed>, record: &RecordRef<'_>| {
            let RecordRef { partition, offset, timestamp, .. } = *record;
            part.extend(DeadLetter::of(record).map(|letter| Listed { partition, offset, timestamp, letter }));
        };
        let mut count = 0;
        let take_part = |part: Vec<Listed>, stats: &ScanStats| {
            show_progress(&bar, stats.progress);
            count += part.len() as u64;
            let is_wanted =
                |listed: &Listed| self.cause.as_ref().is_none_or(|text| listed.letter.has_cause(text));
            part.into_iter().filter(is_wanted).try_for_each(&mut take)
        };
        let (stats, gaps) = selection.scan(gather, take_part, &|| false)?.into_parts();
        bar.finish_and_clear();
        if let others @ 1.. = stats.hits.saturating_sub(count) {
            let others = count_of(others, "record");
            remark(format!(
                "Left out {others} without the dead-letter headers of Spring Kafka or Kafka Connect."
            ));
        }
        gaps.describe_undecided().into_iter().for_each(remark);
        Ok(stats.shortfall(&gaps))
    }
}

fn time(timestamp: Option<i64>) -> String {
    format_time(timestamp, &jiff::tz::TimeZone::system(), "%Y-%m-%d %H:%M:%S")
}

fn list(cluster: &Arc<Cluster>, choice: &Choice, is_json: bool) -> Result<(), Failure> {
    let (mut rows, mut count) = (BTreeMap::new(), 0);
    let shortfall = choice.read(cluster, |listed| {
        count += 1;
        if is_json {
            // The array is printed as it is read, since a topic may hold millions of stack traces.
            let opening = if count == 1 { "[" } else { "," };
            let element = serde_json::to_string(&listed).map_err(refusal)?;
            return print(format!("{opening}{element}")).map_err(refusal);
        }
        let Listed { partition, offset, timestamp, letter } = &listed;
        let place = (*timestamp, *partition, *offset);
        // Partitions arrive in no fixed order, so the oldest are kept: the same rows each time.
        if rows.len() < DEAD_LETTERS_LISTED_MAX
            || rows.last_key_value().is_some_and(|(last, _)| place < *last)
        {
            let stack_trace = letter.parse_stack_trace();
            let message = letter.own_message(&stack_trace).and_then(|message| message.lines().next());
            let row = [
                partition.to_string(),
                offset.to_string(),
                time(*timestamp),
                or_dash(letter.describe_origin()),
                letter.short_cause().to_owned(),
                or_dash(message.map(|message| message.chars().take(100).collect())),
            ];
            rows.insert(place, row);
        }
        if rows.len() > DEAD_LETTERS_LISTED_MAX {
            rows.pop_last();
        }
        Ok(())
    })?;
    if is_json {
        print(if count == 0 { "[]" } else { "]" })?;
    } else {
        let shown = rows.len();
        print_table(["Partition", "Offset", "Time", "Original", "Cause", "Message"], rows.into_values())?;
        if count > shown {
            let (shown, count) = (format_count(shown), count_of(count, "dead letter"));
            remark(format!(
                "The table shows the oldest {shown} of {count}. Narrow the range, or add --json for all."
            ));
        }
    }
    shortfall.map_or(Ok(()), |shortfall| Err(shortfall.into()))
}

fn causes(cluster: &Arc<Cluster>, choice: &Choice, is_json: bool) -> Result<(), Failure> {
    let mut causes = Causes::default();
    let shortfall = choice.read(cluster, |listed| {
        causes.add(&listed.letter, listed.timestamp);
        Ok(())
    })?;
    if is_json {
        print_json(&causes.sorted())?;
    } else {
        let rows = causes.sorted().into_iter().map(|row| {
            [
                or_dash(row.cause.clone()),
                format_count(row.count),
                time(row.first_timestamp),
                time(row.last_timestamp),
            ]
        });
        print_table(["Cause", "Count", "First", "Last"], rows)?;
    }
    let uncounted = (causes.uncounted > 0).then(|| {
        let count = count_of(causes.uncounted, "dead letter");
        format!("there are too many causes, so the list leaves out {count}; narrow it with --cause")
    });
    shortfall.or(uncounted).map_or(Ok(()), |shortfall| Err(shortfall.into()))
}

fn show(cluster: &Arc<Cluster>, position: (&str, i32, i64), is_json: bool) -> Result<(), Failure> {
    let ((topic, partition, offset), formats) = (position, Formats::default());
    let (record, _) = read_at(cluster, position, &formats, &|| false)
        .map_err(|error| explain_missing_topic(error, cluster, topic))?;
    let record = record.ok_or_else(|| {
        format!(
            "{topic} has no record at partition {partition}, offset {offset}; see `hubdeck dead-letters list`"
        )
    })?;
    let letter = DeadLetter::of(&record.borrowed())
        .ok_or("that record has none of the dead-letter headers of Spring Kafka or Kafka Connect")?;
    let original = letter.find_original(cluster, &formats, &|| false).map(|(record, selection)| {
        let mut line = Vec::new();
        LineWriter::new(&selection.cursor.topic, Some(&selection.decoders))
            .push(&mut line, &record.borrowed());
        String::from_utf8_lossy(line.trim_ascii_end()).into_owned()
    });
    if is_json {
        #[derive(serde::Serialize)]
        struct Shown {
            #[serde(flatten)]
            listed: Listed,
            original: Option<Box<serde_json::value::RawValue>>,
            original_error: Option<String>,
        }
        return print_json(&Shown {
            listed: Listed { partition, offset, timestamp: record.timestamp, letter },
            original_error: original.as_ref().err().map(ToString::to_string),
            original: original.ok().map(serde_json::value::RawValue::from_string).transpose()?,
        });
    }
    let stack_trace = letter.parse_stack_trace();
    let facts = [
        ("Cause", letter.cause.clone()),
        ("Message", letter.own_message(&stack_trace).map(str::to_owned)),
        ("Failed in", letter.describe_consumer()),
        ("Original", letter.describe_origin()),
    ];
    let facts =
        facts.into_iter().filter_map(|(name, fact)| Some(format!("{name:<11}{}\n", printable(&fact?))));
    let original = original.unwrap_or_else(|error| error.message);
    let text = format!("{}\n{stack_trace}\n{original}", String::from_iter(facts));
    text.lines().try_for_each(|line| print(printable(line)))
}

/// What `--resume` needs.
#[derive(serde::Serialize, serde::Deserialize)]
struct Rest {
    bounds: Bounds,
    point: ResumePoint,
}

fn resend(
    paths: &Paths,
    cluster: &Arc<Cluster>,
    choice: &Choice,
    target: Option<String>,
    resumption: &Resumption,
    options: ChangeOptions,
) -> Result<(), Failure> {
    options.check_allowed(cluster)?;
    let (mut selection, mut point) = (choice.select(cluster)?, ResumePoint::default());
    if let Some(rest) = resumption.load::<Rest>()? {
        selection.cursor.set_bounds(rest.bounds);
        point = rest.point;
    }
    let bounds = selection.cursor.bounds();
    let letters = Letters::Selected { selection: Box::new(selection), cause: choice.cause.clone() };
    let plan = ResendPlan::new(cluster, &choice.topic, letters, target, &|| false)?;
    // Until the user has agreed, Ctrl+C ends the command at once.
    let (bar, started) = (progress_bar(), OnceLock::new());
    let mut on_start = || resumption.forget().map(|()| _ = started.set(stop_on_signal())).map_err(refusal);
    let mut on_progress = |progress| show_progress(&bar, progress);
    let is_stopped = || started.get().is_some_and(|is_stopped| is_stopped());
    let mut change = ResendDeadLetters::new(&plan, point, &mut on_progress, &is_stopped);
    change.on_start = Some(&mut on_start);
    options.run(paths, cluster, &mut change).map_err(|failure| match started.get() {
        Some(_) => format!("{failure} {}", resumption.save(&Rest { bounds, point: change.point })).into(),
        None => failure,
    })
}
