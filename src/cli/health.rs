//! `hubdeck health`.

use std::time::Duration;

use super::output::{print, print_json, printable, remark, warn};
use super::target::Target;
use super::{Failure, Paths};
use crate::client::health::{Finding, Memory, Remedy, Severity, check};
use crate::common::units::{count_of, parse_duration};

#[derive(clap::Args)]
pub struct Args {
    /// Look again after this time, such as 1m, to find groups that are stuck or falling behind
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    watch: Option<i64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

pub fn run(paths: &Paths, args: &Args) -> Result<(), Failure> {
    let (cluster, mut memory) = (args.target.open(paths)?, Memory::default());
    let mut report = check(&cluster, &mut memory)?;
    if let Some(ms) = args.watch {
        std::thread::sleep(Duration::from_millis(ms.max(0) as u64));
        report = check(&cluster, &mut memory)?;
    }
    report.gaps.iter().for_each(warn);
    if args.json {
        print_json(&report.findings)?;
    } else {
        report.findings.iter().try_for_each(|finding| print(describe(finding)))?;
        remark(format_args!(
            "{}{}",
            report.describe_scope(),
            if report.findings.is_empty() { " Nothing was found." } else { "" }
        ));
    }
    match report.count(Severity::Critical) {
        0 => Ok(()),
        count => Err(count_of(count, "critical finding").into()),
    }
}

fn describe(Finding { severity, subject, text, remedy, .. }: &Finding) -> String {
    let command =
        remedy.as_ref().map(|remedy| format!("\n          hubdeck {}", printable(&command_for(remedy))));
    format!(
        "{:<8}  {}: {}{}",
        severity.name(),
        printable(subject),
        printable(text),
        command.unwrap_or_default()
    )
}

fn command_for(remedy: &Remedy) -> String {
    match remedy {
        Remedy::Brokers => "broker list".to_owned(),
        Remedy::Topic(topic) => format!("topic describe {topic}"),
        Remedy::TopicConfig(topic) => format!("config show {topic}"),
        Remedy::BrokerConfig(id) => format!("config show --broker {id}"),
        // Unlike a topic's name, a group's can hold anything.
        Remedy::Group(id) => format!("group describe -- '{}'", id.replace('\'', "'\\''")),
        Remedy::Moves => "reassign status".to_owned(),
        Remedy::Elect => "elect".to_owned(),
        Remedy::Balance => "reassign start --balance".to_owned(),
        Remedy::RaiseFactor(topic) => format!("reassign start --topic {topic} --replication-factor 2"),
        Remedy::Abort { topic, partition, first_offset } => {
            format!("transaction abort --topic {topic} --partition {partition} --start-offset {first_offset}")
        }
    }
}
