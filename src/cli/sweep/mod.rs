//! `hubdeck sweep`: does a program lose, repeat or reorder records when things fail?

mod points;
mod records;
mod trial;
mod verdict;

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;

use super::Failure;
use super::messages::stop_on_signal;
use super::output::{print, print_json, print_table, printable, remark, warn};
use crate::client::messages::Facet;
use crate::common::limits::{SWEEP_CLEAN_TIMEOUT, SWEEP_GRACE};
use crate::common::units::{count_of, parse_duration, some_of};
use points::Point;
use trial::{Outcome, Trial};
use verdict::Verdict;

#[derive(clap::Args)]
pub struct Args {
    /// Start each run from this case
    #[arg(long, value_name = "FILE")]
    case: Option<PathBuf>,
    /// Start each run from this topics file
    #[arg(long, value_name = "FILE")]
    topics: Option<PathBuf>,
    /// Set a broker config in each run; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = super::start::parse_setting)]
    configs: Vec<(String, String)>,
    /// Try at most this many points of failure
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Chooses the points, if there are more than --runs
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Try only this point, and show the command's output
    #[arg(long, value_name = "POINT")]
    only: Option<Point>,
    /// Report these, but do not fail for them
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    allow: Vec<Allowed>,
    /// What identifies a record, such as .key or .value.order_id. May be repeated [default: its key and value]
    #[arg(long = "id", value_name = "PATH")]
    ids: Vec<Facet>,
    /// A header that identifies a record
    #[arg(long = "id-header", value_name = "NAME")]
    id_headers: Vec<String>,
    /// Compare only these topics [default: all but the changelog and repartition topics of Kafka Streams]
    #[arg(long = "compare", value_name = "TOPICS", value_delimiter = ',')]
    compared: Vec<String>,
    /// How long one run may take [default: 2m for a clean run, then 5 times what that took plus 30s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<i64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// It gets KAFKA_BOOTSTRAP_SERVERS and SCHEMA_REGISTRY_URL, and must end by itself when its work is done
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Allowed {
    Repeats,
    Reordering,
}

#[derive(Serialize)]
struct Run {
    point: String,
    fault: String,
    #[serde(flatten)]
    verdict: Verdict,
    /// False if this run made fewer such requests than the clean run.
    reached: bool,
    failure: Option<String>,
    command: String,
}

impl Args {
    fn compares(&self, topic: &str) -> bool {
        let is_of_streams = || ["-changelog", "-repartition"].iter().any(|ending| topic.ends_with(ending));
        if self.compared.is_empty() {
            !is_of_streams()
        } else {
            self.compared.iter().any(|name| name == topic)
        }
    }

    fn accepts(&self, Run { verdict, failure, .. }: &Run) -> bool {
        let is_fine = |count: usize, what: Allowed| count == 0 || self.allow.contains(&what);
        failure.is_none()
            && verdict.lost + verdict.unexpected == 0
            && is_fine(verdict.repeated, Allowed::Repeats)
            && is_fine(verdict.reordered, Allowed::Reordering)
    }
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let (is_stopped, given) =
        (stop_on_signal(), args.timeout.map(|ms| Duration::from_millis(ms.max(0) as u64)));
    let mut trial = Trial { args, timeout: given.unwrap_or(SWEEP_CLEAN_TIMEOUT), is_stopped: &is_stopped };
    let (clean, checks_order) = run_clean(&trial)?;
    trial.timeout = given.unwrap_or(5 * clean.time + SWEEP_GRACE);
    let points = args
        .only
        .map_or_else(|| points::choose(clean.counts, args.runs.into(), args.seed), |point| vec![point]);
    let all = points::count(clean.counts);
    if args.only.is_none() && points.len() < all {
        remark(format_args!(
            "Trying {} of {all} points of failure. Raise --runs or change --seed to try others",
            points.len()
        ));
    }
    let mut runs = Vec::new();
    for (number, point) in (1..).zip(&points) {
        remark(format_args!("Run {number} of {}: {}", points.len(), point.describe()));
        let Outcome { written, is_reached, failure, .. } = trial.run(Some(*point))?;
        // The records that a failed command never got to are not lost.
        let verdict = if failure.is_some() {
            Verdict::default()
        } else {
            Verdict::of(&clean.written, &written, checks_order)
        };
        runs.push(Run {
            point: point.to_string(),
            fault: point.describe(),
            verdict,
            reached: is_reached,
            failure,
            command: command_for(*point),
        });
    }
    let total = |count: fn(&Verdict) -> usize| runs.iter().map(|run| count(&run.verdict)).sum::<usize>();
    if args.json {
        print_json(&json!({
            "lost": total(|one| one.lost),
            "repeated": total(|one| one.repeated),
            "reordered": total(|one| one.reordered),
            "unexpected": total(|one| one.unexpected),
            "records": clean.written.len(),
            "runs": runs,
        }))?;
    } else {
        report(args, &runs, clean.written.len())?;
    }
    match runs.iter().filter(|run| !args.accepts(run)).count() {
        0 if !is_tested(&runs) => Err(
            "most runs did not get as far as their point of failure, so nothing was tested. The command's requests vary too much between runs".into(),
        ),
        0 => Ok(()),
        failed => Err(format!("{failed} of {} went wrong", count_of(runs.len(), "run")).into()),
    }
}

fn is_tested(runs: &[Run]) -> bool {
    2 * runs.iter().filter(|run| run.reached).count() >= runs.len().max(1)
}

/// Also returns whether two clean runs agree on the order.
fn run_clean(trial: &Trial<'_>) -> Result<(Outcome, bool), Failure> {
    let run = |number: u8| {
        remark(format_args!("Clean run {number} of 2"));
        let outcome = trial.run(None)?;
        let is_empty = |name: &&String| outcome.written.iter().all(|one| one.topic != **name);
        let unwritten = trial.args.compared.iter().find(is_empty);
        match &outcome.failure {
            None if unwritten.is_some() => Err(format!("the command wrote nothing to {}. Check --compare", some_of(unwritten)).into()),
            Some(reason) => Err(format!("the clean run failed. {reason}").into()),
            None if outcome.written.is_empty() => {
                Err("the command wrote no record to compare. It must connect to KAFKA_BOOTSTRAP_SERVERS, and its input must come from --case or --topics".into())
            }
            None => Ok::<_, Failure>(outcome),
        }
    };
    let (mut first, second) = (run(1)?, run(2)?);
    let verdict = Verdict::of(&first.written, &second.written, true);
    if verdict.lost + verdict.repeated + verdict.unexpected > 0 {
        let example = printable(verdict.examples[0].split_once(" in ").map_or("", |(_, record)| record));
        return Err(format!(
            "two clean runs already differ, for example in {example}. If records hold a time or a random value, say what identifies them, such as --id .value.order_id"
        )
        .into());
    }
    if verdict::has_twins(&first.written) {
        warn(
            "Some records of the clean run look the same, so a repeat of one can hide the loss of another. Give an --id that tells them apart",
        );
    }
    if verdict.reordered > 0 {
        remark("Two clean runs differ in their order, so the order is not checked");
    }
    first.counts.iter_mut().zip(second.counts).for_each(|(count, other)| *count = other.min(*count));
    Ok((first, verdict.reordered == 0))
}

/// This very command, for one point.
fn command_for(point: Point) -> String {
    let mut words =
        Vec::from_iter(std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()));
    let options = words.iter().position(|word| word == "--").unwrap_or(words.len());
    if !words[..options].iter().any(|word| word.starts_with("--only")) {
        words.splice(options..options, ["--only".to_owned(), point.to_string()]);
    }
    format!("hubdeck {}", shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default())
}

fn report(args: &Args, runs: &[Run], records: usize) -> Result<(), Failure> {
    let row = |Run { fault, verdict, reached, failure, point, .. }: &Run| {
        let [lost, repeated, reordered, unexpected] =
            [verdict.lost, verdict.repeated, verdict.reordered, verdict.unexpected].map(
                |count| match failure {
                    None if *reached => count.to_string(),
                    _ => "-".to_owned(),
                },
            );
        let note = if failure.is_some() {
            " (failed)"
        } else if *reached {
            ""
        } else {
            " (not reached)"
        };
        [format!("{fault}{note}"), lost, repeated, reordered, unexpected, point.clone()]
    };
    print_table(["fault", "lost", "repeated", "reordered", "unexpected", "point"], runs.iter().map(row))?;
    let worst = runs.iter().filter(|run| !args.accepts(run)).min_by_key(|run| run.verdict.lost == 0);
    let Some(run) = worst else {
        let allowed = match runs.iter().filter(|run| !run.verdict.examples.is_empty()).count() {
            0 => "repeated or reordered".to_owned(),
            count => format!("and the repeats or reordering in {} are allowed", count_of(count, "run")),
        };
        let runs_reached = count_of(runs.iter().filter(|run| run.reached).count(), "run");
        let summary =
            format!("\nIn {runs_reached}, none of {} was lost, {allowed}.", count_of(records, "record"));
        return if is_tested(runs) { print(summary) } else { Ok(()) };
    };
    let findings = run.verdict.examples.iter().map(|example| printable(example)).chain(run.failure.clone());
    let findings = Vec::from_iter(findings).join("\n  ");
    print(format!(
        "\n{}:\n  {findings}\nTo repeat this run (for another, use its point):\n  {}",
        run.fault,
        printable(&run.command)
    ))
}
