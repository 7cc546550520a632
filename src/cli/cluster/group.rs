//! `hubdeck group`.

use serde_json::{Value, json};

use super::{Target, or_dash, warn};
use crate::cli::{Failure, Places, print, print_json, print_table, printable, remark};
use crate::configs::units::count_of;
use crate::console::{Cluster, Depth, Group, GroupType, Lag, Loss, Member, Position, Trouble};
use crate::limits::GROUPS_PER_DESCRIBE_MAX;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the groups, with their type, state and lag
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show a group's offsets and members
    Describe {
        name: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(places: &Places, Args { command, target }: Args) -> Result<(), Failure> {
    match command {
        Command::List { json } => list(&target.open(places)?, json),
        Command::Describe { name, json } => describe(&target.open(places)?, &name, json),
    }
}

fn list(cluster: &Cluster, as_json: bool) -> Result<(), Failure> {
    let list = cluster.list_groups()?;
    let shares = list.groups.chunks(GROUPS_PER_DESCRIBE_MAX);
    let mut described: std::collections::HashMap<_, _> =
        shares.flat_map(|share| cluster.describe_groups(share, Depth::Markers)).collect();
    let (mut rows, mut objects, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for listed in &list.groups {
        let (name, type_name) = (&listed.id, listed.group_type.name());
        match described.remove(name) {
            Some(Ok(group)) => {
                let lag = group.lag(None);
                rows.push([
                    name.clone(),
                    group.group_type.name().to_owned(),
                    group.state.clone(),
                    group.members.len().to_string(),
                    or_dash(lag.map(lag_text)),
                    lag.and_then(|lag| lag.loss.label()).unwrap_or_default(),
                ]);
                objects.push(summary(&group));
            }
            Some(Err(error)) if error.trouble != Trouble::Missing => {
                let dash = || or_dash(None);
                rows.push([
                    name.clone(),
                    type_name.to_owned(),
                    listed.state.clone(),
                    dash(),
                    dash(),
                    error.to_string(),
                ]);
                objects.push(json!({"name": name, "type": type_name, "state": listed.state, "lag": null, "error": error.message}));
                failures.push(error);
            }
            _ => {}
        }
    }
    if as_json {
        print_json(&objects)?;
    } else {
        print_table(["name", "type", "state", "members", "lag", "note"], rows)?;
    }
    list.visibility_note().into_iter().for_each(remark);
    match (list.gap, failures.first()) {
        (Some(gap), _) => Err(printable(&format!("some groups are missing. {gap}")).into()),
        (None, Some(error)) => {
            Err(printable(&format!("{} could not be described. {error}", count_of(failures.len(), "group")))
                .into())
        }
        (None, None) => Ok(()),
    }
}

fn describe(cluster: &Cluster, name: &str, as_json: bool) -> Result<(), Failure> {
    let group = cluster.describe_group(name, Depth::Markers)?;
    if as_json {
        let mut object = summary(&group);
        object["members"] = group.members.iter().map(member_json).collect();
        object["offsets"] = group.positions.iter().map(|position| position_json(&group, position)).collect();
        print_json(&object)?;
    } else {
        print_group(&group)?;
    }
    group.lag(None).into_iter().flat_map(|lag| lag.loss.explanations()).for_each(warn);
    let mut unmeasured =
        group.positions.iter().filter_map(|position| Some((position, position.log.as_ref().err()?)));
    unmeasured.next().map_or(Ok(()), |(Position { topic, partition, .. }, error)| {
        Err(printable(&format!("the lag in partition {partition} of {topic} is not known. {error}")).into())
    })
}

fn print_group(group: &Group) -> Result<(), Failure> {
    print(printable(&format!(
        "{} is a {} group. State: {}. Members: {}. Lag: {}.",
        group.id,
        group.group_type.name(),
        group.state,
        group.members.len(),
        or_dash(group.lag(None).map(lag_text))
    )))?;
    let row = |position: &Position| {
        let owners = position.owners.iter().map(|owner| group.members[*owner].client_id.as_str());
        [
            position.topic.clone(),
            position.partition.to_string(),
            or_dash(position.committed.map(|offset| offset.to_string())),
            or_dash(position.log.as_ref().ok().map(|log| log.end.to_string())),
            or_dash(position.lag().map(|lag| lag.to_string())),
            Vec::from_iter(owners).join(", "),
            position.loss().label().unwrap_or_default(),
        ]
    };
    let offset = if group.group_type == GroupType::Share { "start offset" } else { "committed" };
    print("")?;
    print_table(
        ["topic", "partition", offset, "end", "lag", "client", "note"],
        group.positions.iter().map(row),
    )?;
    if group.members.is_empty() {
        return Ok(());
    }
    print("")?;
    let row = |member: &Member| [member.client_id.clone(), member.host.clone(), member.id.clone()];
    print_table(["client", "host", "member id"], group.members.iter().map(row))
}

fn lag_text(lag: Lag) -> String {
    match lag {
        Lag { is_partial: true, messages: 0, .. } => "not known".to_owned(),
        Lag { is_partial: true, messages, .. } => format!("at least {messages}"),
        Lag { messages, .. } => messages.to_string(),
    }
}

/// A partial lag has a field of its own, so that no script takes it for the whole.
fn summary(group: &Group) -> Value {
    let lag = group.lag(None);
    let loss = lag.map_or_else(Loss::default, |lag| lag.loss);
    json!({
        "name": group.id,
        "type": group.group_type.name(),
        "state": group.state,
        "member_count": group.members.len(),
        "topics": group.topics(),
        "lag": lag.filter(|lag| !lag.is_partial).map(|lag| lag.messages),
        "lag_at_least": lag.map(|lag| lag.messages),
        "lost": loss.deleted_unread,
        "past_end": loss.past_end,
    })
}

fn member_json(member: &Member) -> Value {
    json!({
        "id": member.id,
        "instance_id": member.instance_id,
        "client_id": member.client_id,
        "host": member.host,
        "assignment": member.assignment,
    })
}

fn position_json(group: &Group, position: &Position) -> Value {
    let log = position.log.as_ref().ok();
    json!({
        "topic": position.topic,
        "partition": position.partition,
        "offset": position.committed,
        "start": log.map(|log| log.start),
        "end": log.map(|log| log.end),
        "lag": position.lag(),
        "lost": log.map(|_| position.loss().deleted_unread),
        "past_end": log.map(|_| position.loss().past_end),
        "members": Vec::from_iter(position.owners.iter().map(|owner| &group.members[*owner].id)),
    })
}
