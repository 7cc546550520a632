//! `hubdeck schema check`.

use serde_json::json;

use super::SchemaFile;
use crate::cli::output::{print, print_json, printable, warn};
use crate::cli::target::Target;
use crate::cli::{Failure, Paths};
use crate::client::schema_trial::{Trial, TrialRequest};
use crate::client::schemas::Verdict;
use crate::common::limits::SCHEMA_TRIAL_RECORDS;
use crate::common::units::count_of;

/// How many messages are named under each reason. The JSON names all of them.
const NAMED_MAX: usize = 10;

#[derive(clap::Args)]
pub struct CheckArgs {
    /// The subject's name
    subject: String,
    #[command(flatten)]
    file: SchemaFile,
    /// Also try the schema on this topic's last messages: on their keys if the subject ends in -key
    #[arg(long, value_name = "NAME")]
    topic: Option<String>,
    /// How many messages to try
    #[arg(long, value_name = "N", requires = "topic", default_value_t = SCHEMA_TRIAL_RECORDS, value_parser = clap::value_parser!(u64).range(1..))]
    last: u64,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(paths: &Paths, target: &Target, args: CheckArgs) -> Result<(), Failure> {
    let (schema, cluster) = (args.file.read()?, target.open(paths)?);
    let verdict = cluster.require_registry()?.check(&args.subject, &schema)?;
    let request = args.topic.map(|topic| TrialRequest {
        subject: args.subject.clone(),
        schema,
        topic,
        count: args.last,
    });
    let trial = request.map(|request| request.run(&cluster, &|| false)).transpose()?;
    trial.iter().flat_map(|trial| &trial.warnings).for_each(warn);
    if args.json {
        print_json(&json!({
            "compatible": verdict.is_compatible(),
            "level": verdict.level,
            "same_version": verdict.same_version,
            "latest_version": verdict.latest_version,
            "reasons": verdict.reasons,
            "changes": verdict.changes,
            "unreadable": trial.as_ref().map(Trial::unreadable_count),
            "trial": trial,
        }))?;
    } else {
        report(&args.subject, &verdict, trial.as_ref()).iter().try_for_each(|line| print(printable(line)))?;
    }
    match trial {
        _ if !verdict.is_compatible() => Err("the schema is not compatible".into()),
        Some(trial) if trial.unreadable_count() > 0 => {
            Err(format!("the schema cannot read {}", count_of(trial.unreadable_count(), "message")).into())
        }
        Some(trial) if !trial.warnings.is_empty() => {
            Err("the schema could not be tried on all messages".into())
        }
        _ => Ok(()),
    }
}

fn report(subject: &str, verdict: &Verdict, trial: Option<&Trial>) -> Vec<String> {
    let mut lines = vec![verdict.summary(subject)];
    lines.extend(verdict.reasons.iter().map(|reason| format!("  {reason}")));
    let Some(trial) = trial else { return lines };
    lines.push(trial.summary());
    for problem in &trial.problems {
        lines.extend([
            format!("  {}", problem.reason),
            format!("    {}", problem.describe_records(NAMED_MAX)),
        ]);
    }
    lines.extend((!trial.held.is_empty()).then(|| format!("{}:", trial.held_title())));
    lines.extend(
        trial.held.iter().map(|held| format!("  {}: {}", held.label(), count_of(held.messages, "message"))),
    );
    lines
}
