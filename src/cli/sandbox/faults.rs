//! `hubdeck fault`.

use super::{ListArgs, Sandbox};
use crate::cli::Failure;
use crate::cli::output::{print, print_json, print_table};
use crate::common::control::{ActiveFault, ControlRequest, Effect, Fault, Status, parse_share};
use crate::common::units::parse_duration;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a fault. Without --count or --for it lasts until it is cleared, or the sandbox stops
    Add(Box<Add>),
    /// List the faults with their hits, those that are spent too
    List(ListArgs),
    /// Reactivate a fault that has reached its limit, and reset its hits
    Arm {
        /// The fault's id, from `hubdeck fault list`
        id: u32,
    },
    /// End one fault, or all of them
    Clear {
        /// The fault's id, from `hubdeck fault list` [default: all]
        id: Option<u32>,
    },
}

#[derive(clap::Args)]
pub struct Add {
    #[command(flatten)]
    effect: EffectArgs,
    /// Only this request type, such as Produce
    #[arg(long, value_name = "TYPE")]
    request: Option<String>,
    /// Only requests about this topic
    #[arg(long)]
    topic: Option<String>,
    /// Only requests with this client.id. With --rest-429, give the user name of an API key
    #[arg(long, value_name = "ID")]
    client: Option<String>,
    /// Only this space
    #[arg(long, value_name = "NAME")]
    space: Option<String>,
    /// End the fault after it has affected this many requests
    #[arg(long)]
    count: Option<u64>,
    /// Affect only this share of the matching requests, such as 10%
    #[arg(long, value_parser = parse_share)]
    share: Option<f64>,
    /// End the fault after this long
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    duration: Option<i64>,
    /// Print the fault's id as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct EffectArgs {
    /// Delay requests
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    latency: Option<i64>,
    /// Answer with this Kafka error, by name or number [default requests: Produce and Fetch]
    #[arg(long, allow_negative_numbers = true)]
    error: Option<String>,
    /// Drop the connection before the request is carried out
    #[arg(long)]
    disconnect: bool,
    /// Carry the request out, then drop the connection [default request: Produce]
    #[arg(long)]
    lose_reply: bool,
    /// Make a consumer group rebalance [default count: 1]
    #[arg(long)]
    rebalance: bool,
    /// Make topics take this long to be created or deleted
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    slow_topics: Option<i64>,
    /// Make the REST API answer with status 429
    #[arg(long = "rest-429")]
    rest_429: bool,
}

impl From<EffectArgs> for Effect {
    fn from(args: EffectArgs) -> Self {
        match args {
            EffectArgs { latency: Some(ms), .. } => Self::Latency { ms },
            EffectArgs { error: Some(error), .. } => Self::Error { error },
            EffectArgs { slow_topics: Some(ms), .. } => Self::SlowTopics { ms },
            EffectArgs { lose_reply: true, .. } => Self::LoseReply,
            EffectArgs { rebalance: true, .. } => Self::Rebalance,
            EffectArgs { rest_429: true, .. } => Self::RateLimit,
            _ => Self::Disconnect,
        }
    }
}

pub fn run(sandbox: Sandbox<'_>, status: &Status, command: Command) -> Result<(), Failure> {
    match command {
        Command::Add(add) => {
            let Add { effect, request, topic, client, space, count, share, duration: duration_ms, json } =
                *add;
            let fault =
                Fault { effect: effect.into(), space, request, topic, client, count, share, duration_ms };
            let id: u32 = sandbox.query(ControlRequest::AddFault { fault })?;
            if json {
                print_json(&serde_json::json!({ "id": id }))
            } else {
                print(format!("Added fault {id}"))
            }
        }
        Command::List(ListArgs { json: true }) => print_json(&status.faults),
        Command::List(_) => {
            let row = |ActiveFault { id, fault, hits, is_spent, .. }: &ActiveFault| {
                let state = if *is_spent { "spent" } else { "active" }.to_owned();
                [
                    id.to_string(),
                    fault.effect.to_string(),
                    fault.scope(),
                    fault.extent(),
                    hits.to_string(),
                    state,
                ]
            };
            print_table(["Id", "Fault", "On", "How often", "Hits", "State"], status.faults.iter().map(row))
        }
        Command::Arm { id } => {
            sandbox.execute(ControlRequest::ArmFault { id })?;
            print(format!("Armed fault {id} again"))
        }
        Command::Clear { id } => {
            sandbox.execute(ControlRequest::ClearFaults { id })?;
            print(id.map_or_else(|| "Cleared every fault".to_owned(), |id| format!("Cleared fault {id}")))
        }
    }
}
