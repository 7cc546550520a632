//! `hubdeck transaction`.

use serde_json::json;

use super::change::ChangeOptions;
use super::output::{or_dash, print_json, print_table};
use super::target::Target;
use super::{Failure, Paths};
use crate::client::transactions::{AbortTransaction, OpenTransaction};
use crate::common::units::format_age;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the open transactions, with a row for each partition that they hold back
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Abort a transaction, by its transactional id or by where it begins
    Abort {
        /// The producer's transactional id
        #[arg(required_unless_present = "topic", conflicts_with = "topic")]
        transactional_id: Option<String>,
        /// The topic, for a hanging transaction, which has no transactional id
        #[arg(long, value_name = "NAME", requires_all = ["partition", "start_offset"])]
        topic: Option<String>,
        /// The partition in which it hangs
        #[arg(long, value_name = "NUMBER", requires = "topic")]
        partition: Option<i32>,
        /// The offset of its first record
        #[arg(long, value_name = "OFFSET", requires = "topic")]
        start_offset: Option<i64>,
        #[command(flatten)]
        options: ChangeOptions,
    },
}

pub fn run(paths: &Paths, Args { command, target }: Args) -> Result<(), Failure> {
    let cluster = target.open(paths)?;
    match command {
        Command::List { json } => list(&cluster.open_transactions(&cluster.list()?)?, json),
        Command::Abort { transactional_id, topic, partition, start_offset, options } => {
            let is_meant = |one: &OpenTransaction| match &transactional_id {
                Some(id) => one.transactional_id() == Some(id),
                None => partition.zip(start_offset) == Some((one.partition, one.first_offset)),
            };
            options.run(paths, &cluster, &mut AbortTransaction::plan(&cluster, topic.as_deref(), is_meant)?)
        }
    }
}

fn list(open: &[OpenTransaction], json: bool) -> Result<(), Failure> {
    if json {
        let object = |one: &OpenTransaction| {
            json!({
                "topic": one.topic, "partition": one.partition, "start_offset": one.first_offset, "held_back": one.held_back,
                "transactional_id": one.transactional_id(), "producer_id": one.producer_id, "state": one.state(), "since_ms": one.since_ms,
            })
        };
        return print_json(&Vec::from_iter(open.iter().map(object)));
    }
    let now_ms = jiff::Timestamp::now().as_millisecond();
    let row = |one: &OpenTransaction| {
        let (id, age) = (
            or_dash(one.transactional_id().map(str::to_owned)),
            format_age(now_ms.saturating_sub(one.since_ms)),
        );
        [
            one.topic.clone(),
            one.partition.to_string(),
            one.first_offset.to_string(),
            one.held_back.to_string(),
            id,
            one.producer_id.to_string(),
            one.state().to_owned(),
            age,
        ]
    };
    print_table(
        [
            "topic",
            "partition",
            "start offset",
            "held back",
            "transactional id",
            "producer id",
            "state",
            "age",
        ],
        open.iter().map(row),
    )
}
