//! `hubdeck space`.

use serde_json::json;

use super::{ListArgs, Sandbox};
use crate::cli::Failure;
use crate::cli::output::{ConfirmOptions, confirm, print, print_json, print_table};
use crate::cli::start::parse_plan;
use crate::common::configs::{Plan, PlanLimits, PlanRules};
use crate::common::control::{ControlRequest, SpaceStatus, Status};
use crate::common::units::{count_of, parse_duration, parse_size};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a space
    Create {
        /// The space's name
        name: String,
        #[command(flatten)]
        plan: PlanArgs,
    },
    /// List the spaces with their plans and quotas
    List(ListArgs),
    /// Change a space's plan, or the plan's limits. Existing topics keep their retention and size
    Set {
        /// The space's name
        name: String,
        #[command(flatten)]
        plan: PlanArgs,
        #[command(flatten)]
        confirmation: ConfirmOptions,
    },
    /// Delete a space with its topics, groups, schemas and keys
    Delete {
        /// The space's name
        name: String,
        #[command(flatten)]
        confirmation: ConfirmOptions,
    },
}

#[derive(Default, PartialEq, clap::Args)]
pub struct PlanArgs {
    /// The plan: message-hub or open. A new space gets message-hub by default
    #[arg(long, value_parser = parse_plan)]
    plan: Option<Plan>,
    /// The partition quota
    #[arg(long, value_name = "COUNT")]
    partitions: Option<i64>,
    /// The maximum size of a partition, such as 1GiB
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    partition_size: Option<i64>,
    /// The default retention of topics, in whole hours
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    retention: Option<i64>,
    /// The shortest retention allowed
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    retention_min: Option<i64>,
    /// The longest retention allowed
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    retention_max: Option<i64>,
    /// The maximum length of a topic name
    #[arg(long, value_name = "CHARACTERS")]
    name_length: Option<usize>,
    /// How many REST requests each key may make per second
    #[arg(long, value_name = "COUNT")]
    rest_rate: Option<u32>,
    /// How many REST requests each key may make in one burst
    #[arg(long, value_name = "COUNT")]
    rest_burst: Option<u32>,
}

impl PlanArgs {
    fn over(&self, current: PlanRules) -> Result<PlanRules, Failure> {
        let base = self.plan.filter(|plan| *plan != current.plan()).map_or(current, PlanRules::from);
        let Some(&limits) = base.limits() else {
            let has_numbers = *self != Self { plan: self.plan, ..Self::default() };
            let refusal = "the open plan has no limits to set; add --plan message-hub";
            return if has_numbers { Err(refusal.into()) } else { Ok(base) };
        };
        let rules = PlanRules::MessageHub(PlanLimits {
            partitions_max: self.partitions.unwrap_or(limits.partitions_max),
            retention_default_ms: self.retention.unwrap_or(limits.retention_default_ms),
            retention_min_ms: self.retention_min.unwrap_or(limits.retention_min_ms),
            retention_max_ms: self.retention_max.unwrap_or(limits.retention_max_ms),
            name_length_max: self.name_length.unwrap_or(limits.name_length_max),
            rest_requests_per_second: self.rest_rate.unwrap_or(limits.rest_requests_per_second),
            rest_burst: self.rest_burst.unwrap_or(limits.rest_burst),
            ..self.partition_size.map_or(limits, |bytes| limits.with_partition_bytes(bytes))
        });
        rules.check()?;
        Ok(rules)
    }
}

pub fn run(sandbox: Sandbox<'_>, status: &Status, command: Command) -> Result<(), Failure> {
    match command {
        Command::Create { name, plan } => {
            let plan = plan.over(Plan::MessageHub.into())?;
            sandbox.execute(ControlRequest::CreateSpace { name: name.clone(), plan })?;
            print(format!("Created the space {name} on the {} plan", plan.plan()))
        }
        Command::List(ListArgs { json }) => list(&status.spaces, json),
        Command::Set { name, plan, confirmation } => {
            let current = status.named_space(&name)?.plan;
            if plan == PlanArgs::default() {
                return Err("nothing to set; give --plan, or a limit such as --partitions".into());
            }
            let plan = plan.over(current)?;
            print(format!("Now:  {}\nThen: {}", current.summary(), plan.summary()))?;
            if plan != current && confirm(confirmation, &format!("Change the plan of {name}?"))? {
                sandbox.execute(ControlRequest::SetPlan { space: name.clone(), plan })?;
                print(format!("Changed the plan of {name}"))?;
            }
            Ok(())
        }
        Command::Delete { name, confirmation } => {
            let space = status.named_space(&name)?;
            space.id.check_deletable()?;
            let (topics, keys) = (count_of(space.topics, "topic"), count_of(space.keys.len(), "key"));
            print(format!(
                "The space {name} will be deleted with its {topics}, its groups and schemas, and {keys}."
            ))?;
            if confirm(confirmation, "Delete it?")? {
                sandbox.execute(ControlRequest::DeleteSpace { name: name.clone() })?;
                print(format!("Deleted the space {name}"))?;
            }
            Ok(())
        }
    }
}

fn list(spaces: &[SpaceStatus], json: bool) -> Result<(), Failure> {
    if json {
        let entry = |space: &SpaceStatus| {
            json!({
                "name": space.name,
                "plan": space.plan.plan(),
                "limits": space.plan.limits(),
                "topics": space.topics,
                "partitions": space.partitions,
                "keys": space.keys.len(),
                "marked_for_deletion": space.marked_for_deletion,
            })
        };
        return print_json(&spaces.iter().map(entry).collect::<Vec<_>>());
    }
    let row = |space: &SpaceStatus| {
        let quota = space.plan.limits().map(|limits| format!(" of {}", limits.partitions_max));
        let partitions = format!("{}{}", space.partitions, quota.unwrap_or_default());
        [
            space.name.clone(),
            space.plan.plan().to_string(),
            space.topics.to_string(),
            partitions,
            space.keys.len().to_string(),
        ]
    };
    print_table(["Name", "Plan", "Topics", "Partitions", "Keys"], spaces.iter().map(row))
}
