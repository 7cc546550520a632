//! `hubdeck health`.

use std::time::{Duration, Instant};

use super::connect_options::ConnectOptions;
use super::output::{print, print_json, printable, remark, warn};
use super::target::Target;
use super::{Failure, Paths};
use crate::client::groups::StuckWatch;
use crate::client::health::{Finding, Remedy, Severity, check};
use crate::common::limits::LISTING_INTERVAL;
use crate::common::units::{count_of, parse_duration};

#[derive(clap::Args)]
pub struct Args {
    /// Keep looking for this long, such as 1m, to find groups that are stuck or falling behind
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    watch: Option<i64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    connect: ConnectOptions,
}

pub fn run(paths: &Paths, args: &Args) -> Result<(), Failure> {
    let (cluster, mut stuck) = (args.connect.added_to(args.target.open(paths)?)?, StuckWatch::default());
    let (mut report, started) = (check(&cluster, &mut stuck)?, Instant::now());
    let span = Duration::from_millis(args.watch.unwrap_or(0).max(0) as u64);
    while let Some(left) = span.checked_sub(started.elapsed()).filter(|left| !left.is_zero()) {
        std::thread::sleep(left.min(LISTING_INTERVAL));
        report = check(&cluster, &mut stuck)?;
    }
    report.gaps.iter().for_each(warn);
    if args.json {
        print_json(&report.findings)?;
    } else {
        report.findings.iter().try_for_each(|finding| print(describe(finding, &args.target.words())))?;
        remark(format_args!(
            "{}{}",
            report.describe_scope(),
            if report.findings.is_empty() { " Nothing was found." } else { "" }
        ));
    }
    match report.count(Severity::Critical) {
        0 if report.lacks_answers => Err("the cluster did not answer every check; try again".into()),
        0 => Ok(()),
        count => Err(count_of(count, "critical finding").into()),
    }
}

fn describe(Finding { severity, subject, text, remedy, .. }: &Finding, target: &str) -> String {
    let command = remedy.as_ref().map(|remedy| {
        format!("\n          hubdeck {}", printable(&with_target(&command_for(remedy), target)))
    });
    format!(
        "{:<8}  {}: {}{}",
        severity.name(),
        printable(subject),
        printable(text),
        command.unwrap_or_default()
    )
}

/// The options may not follow `--`.
fn with_target(command: &str, target: &str) -> String {
    let (start, rest) = command.split_at(command.find(" -- ").unwrap_or(command.len()));
    format!("{start}{}{target}{rest}", if target.is_empty() { "" } else { " " })
}

/// Unlike a topic's name, a group's or a connector's can hold anything.
fn quoted(name: &str) -> String {
    format!(
        "{}{}",
        if name.starts_with('-') { "-- " } else { "" },
        shlex::try_quote(name).unwrap_or_default()
    )
}

fn command_for(remedy: &Remedy) -> String {
    match remedy {
        Remedy::Brokers => "broker list".to_owned(),
        Remedy::Topic(topic) => format!("topic describe {topic}"),
        Remedy::TopicConfig(topic) => format!("config show {topic}"),
        Remedy::BrokerConfig(id) => format!("config show --broker {id}"),
        Remedy::Group(id) => format!("group describe {}", quoted(id)),
        Remedy::Connector(connect, name) => {
            format!("connector show --connect {} {}", quoted(connect), quoted(name))
        }
        Remedy::Moves => "reassign status".to_owned(),
        Remedy::Elect => "elect".to_owned(),
        Remedy::Balance => "reassign start --balance".to_owned(),
        Remedy::RaiseFactor(topic) => format!("reassign start --topic {topic} --replication-factor 2"),
        Remedy::Abort { topic, partition, first_offset } => {
            format!("transaction abort --topic {topic} --partition {partition} --start-offset {first_offset}")
        }
    }
}
