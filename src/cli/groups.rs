//! `hubdeck group`.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::change::ChangeOptions;

use super::output::{or_dash, print, print_json, print_table, printable, remark, warn};
use super::target::Target;
use super::{Failure, Paths};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::groups::{
    DeleteGroup, DeleteOffsets, Depth, Group, GroupType, Lag, Loss, Member, Position, Reset, ResetOffsets,
    ResetTo, Skip, StuckWatch,
};
use crate::client::kafka::Cluster;
use crate::client::messages::{format_time, parse_time};
use crate::common::limits::{GROUP_WAIT_INTERVAL, GROUPS_PER_DESCRIBE_MAX};
use crate::common::units::{count_of, format_duration, parse_duration};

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
        #[command(flatten)]
        watch: Watch,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show a group's offsets and members
    Describe {
        /// The group's id
        name: String,
        #[command(flatten)]
        watch: Watch,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Move a group's committed offsets. Its consumers must be stopped
    Reset {
        /// The group's id
        name: String,
        #[command(flatten)]
        destination: Destination,
        /// Only in this topic [default: every topic that the group has offsets in]
        #[arg(long, value_name = "NAME")]
        topic: Option<String>,
        /// Only in this partition of the topic
        #[arg(long, value_name = "N", requires = "topic", value_parser = clap::value_parser!(i32).range(0..))]
        partition: Option<i32>,
        #[command(flatten)]
        options: ChangeOptions,
    },
    /// Move a group past the next message of one partition. Its consumers must be stopped
    Skip {
        /// The group's id
        name: String,
        /// The message's topic [default: the only one in which the group lags]
        #[arg(long, value_name = "NAME")]
        topic: Option<String>,
        /// The message's partition [default: the only one in which the group lags]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(0..))]
        partition: Option<i32>,
        /// Fail unless the group or its next message is at this offset
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..))]
        offset: Option<i64>,
        #[command(flatten)]
        options: ChangeOptions,
    },
    /// Delete a group and its offsets
    Delete {
        /// The group's id
        name: String,
        /// Delete only the group's offsets in this topic, and keep the group
        #[arg(long, value_name = "NAME")]
        topic: Option<String>,
        #[command(flatten)]
        options: ChangeOptions,
    },
    /// Wait until a group's lag is 0. If the group does not exist yet, wait for it to appear
    Wait {
        /// The group's id
        name: String,
        /// Fail after this long, such as 30s [default: wait without a limit]
        #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
        timeout: Option<i64>,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Destination {
    /// earliest, latest, or a time: 2026-01-31T09:00Z, 09:00, 15m (ago) or milliseconds
    #[arg(long, value_name = "WHERE", value_parser = parse_destination)]
    to: Option<ResetTo>,
    /// The next offset to read, in each partition
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..))]
    offset: Option<i64>,
    /// Move by this many offsets: -100 goes back, and 100 skips ahead
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    shift: Option<i64>,
}

#[derive(Clone, Copy, clap::Args)]
struct Watch {
    /// Look again after this long, such as 30s, and mark as stuck each offset that stood still while its lag grew
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    watch: Option<i64>,
}

impl Watch {
    /// Calls `look` once, or else again after the time to watch. It passes on each group that it finds.
    fn run<T>(
        self,
        look: impl Fn(&mut dyn FnMut(&mut Group)) -> Result<T, ClusterError>,
    ) -> Result<T, ClusterError> {
        let Some(ms) = self.watch else { return look(&mut |_| {}) };
        let patience = Duration::from_millis(ms.max(0) as u64);
        let mut watch = StuckWatch::with_patience(patience);
        look(&mut |group| watch.observe(group, Instant::now()))?;
        remark(format!("Watching for {}.", format_duration(ms)));
        std::thread::sleep(patience);
        let seen = look(&mut |group| watch.observe(group, Instant::now()))?;
        if watch.time_lacking.is_zero() {
            return Ok(seen);
        }
        let seconds = watch.time_lacking.as_secs() + 1;
        remark(format!(
            "Watching for {seconds} s more, since a running group may only be between two commits."
        ));
        std::thread::sleep(Duration::from_secs(seconds));
        look(&mut |group| watch.observe(group, Instant::now()))
    }

    /// Null if nothing was watched, since one look cannot tell.
    fn verdict(self, is_stuck: bool) -> Option<bool> {
        self.watch.map(|_| is_stuck)
    }
}

fn parse_destination(text: &str) -> Result<ResetTo, String> {
    match text.to_lowercase().as_str() {
        "earliest" => Ok(ResetTo::Earliest),
        "latest" => Ok(ResetTo::Latest),
        // A small number is refused, since it is more likely meant as an offset.
        _ => parse_time(text, &jiff::Zoned::now())
            .map(ResetTo::Time)
            .map_err(|problem| format!("{problem}. You can also write earliest or latest, or use --offset")),
    }
}

pub fn run(paths: &Paths, Args { command, target }: Args) -> Result<(), Failure> {
    let cluster = target.open(paths)?;
    match command {
        Command::List { watch, json } => list(&cluster, watch, json),
        Command::Describe { name, watch, json } => describe(&cluster, &name, watch, json),
        Command::Reset {
            name,
            destination: Destination { to, offset, shift },
            topic,
            partition,
            options,
        } => {
            let to = to.or(offset.map(ResetTo::Offset)).unwrap_or(ResetTo::Shift(shift.unwrap_or(0)));
            if let ResetTo::Time(ms) = to {
                let time = format_time(Some(ms), &jiff::tz::TimeZone::system(), "%Y-%m-%d %H:%M:%S %Z (%:z)");
                remark(format!("The destination is the first message at or after {time}."));
            }
            let plan = cluster.plan_reset(&Reset { group: name, topic, partition, to })?;
            if plan.shortfall.is_some() && plan.changed().next().is_some() {
                remark("To reset a partition that does answer, choose it with --topic and --partition.");
            }
            options.run(paths, &cluster, &mut ResetOffsets(plan))
        }
        Command::Skip { name, topic, partition, offset, options } => {
            let mut skip = cluster.plan_skip(&Skip { group: name, topic, partition, offset })?;
            options.run(paths, &cluster, &mut skip)
        }
        Command::Delete { name, topic: None, options } => {
            options.run(paths, &cluster, &mut DeleteGroup(name))
        }
        Command::Delete { name, topic: Some(topic), options } => {
            options.run(paths, &cluster, &mut DeleteOffsets { group: name, topic })
        }
        Command::Wait { name, timeout } => wait(&cluster, &name, timeout),
    }
}

fn wait(cluster: &Cluster, name: &str, timeout_ms: Option<i64>) -> Result<(), Failure> {
    let (started, mut has_warned) = (Instant::now(), false);
    loop {
        let group = cluster.describe_group(name, Depth::Markers);
        let unmeasured = group.as_ref().ok().and_then(describe_unmeasured);
        let unmeasured = unmeasured.map(|reason| format!(" {reason}")).unwrap_or_default();
        let state = match group.map(|group| group.lag(None)) {
            Ok(Some(Lag { messages: 0, is_partial: false, loss, .. })) => {
                loss.explanations().for_each(warn);
                return print(printable(&format!("The group {name} has caught up")));
            }
            Ok(Some(lag)) => format!("Its lag is {}.{unmeasured}", lag_text(lag)),
            Ok(None) => "It has not committed any offset.".to_owned(),
            Err(error) if error.kind == ErrorKind::Missing => error.message,
            Err(error) if error.kind == ErrorKind::Unreachable => {
                // Otherwise a mistyped address would wait for ever without a word.
                if !std::mem::replace(&mut has_warned, true) {
                    warn(format_args!("{error} Trying again."));
                }
                error.message
            }
            Err(error) => return Err(error.into()),
        };
        if let Some(ms) = timeout_ms.filter(|ms| started.elapsed().as_millis() >= *ms as u128) {
            return Err(printable(&format!(
                "the group {name} did not catch up within {}. {state}",
                format_duration(ms)
            ))
            .into());
        }
        std::thread::sleep(GROUP_WAIT_INTERVAL);
    }
}

fn list(cluster: &Cluster, watch: Watch, as_json: bool) -> Result<(), Failure> {
    let (list, mut described) = watch.run(|observe| {
        let list = cluster.list_groups()?;
        let chunks = list.groups.chunks(GROUPS_PER_DESCRIBE_MAX);
        let mut described: HashMap<_, _> =
            chunks.flat_map(|chunk| cluster.describe_groups(chunk, Depth::Markers)).collect();
        described.values_mut().flatten().for_each(observe);
        Ok((list, described))
    })?;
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
                    note(!group.stuck(None).is_empty(), lag.map_or_else(Loss::default, |lag| lag.loss)),
                ]);
                objects.push(summary(&group, watch));
            }
            Some(Err(error)) if error.kind != ErrorKind::Missing => {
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
    if let Some(note) = list.visibility_note() {
        remark(note);
    }
    match (list.gap, failures.first()) {
        (Some(gap), _) => Err(printable(&format!("some groups are missing. {gap}")).into()),
        (None, Some(error)) => {
            Err(printable(&format!("{} could not be described. {error}", count_of(failures.len(), "group")))
                .into())
        }
        (None, None) => Ok(()),
    }
}

fn describe(cluster: &Cluster, name: &str, watch: Watch, as_json: bool) -> Result<(), Failure> {
    let group = watch.run(|observe| {
        let mut group = cluster.describe_group(name, Depth::Markers)?;
        observe(&mut group);
        Ok(group)
    })?;
    if as_json {
        let mut object = summary(&group, watch);
        object["members"] = group.members.iter().map(member_json).collect();
        object["offsets"] =
            group.positions.iter().map(|position| position_json(&group, position, watch)).collect();
        print_json(&object)?;
    } else {
        print_group(&group)?;
    }
    if let Some(lag) = group.lag(None) {
        lag.loss.explanations().for_each(warn);
    }
    if let Some(explanation) = group.describe_stuck(None) {
        warn(printable(&explanation));
    }
    describe_unmeasured(&group).map_or(Ok(()), |reason| Err(printable(&reason).into()))
}

/// Says why the lag of some partitions is not known.
fn describe_unmeasured(group: &Group) -> Option<String> {
    const REASONS_MAX: usize = 3;
    let errors = Vec::from_iter(group.positions.iter().filter_map(|position| position.log.as_ref().err()));
    let reasons = BTreeSet::from_iter(errors.iter().map(|error| error.message.as_str()));
    let reasons = Vec::from_iter(reasons.into_iter().take(REASONS_MAX)).join(" ");
    (!errors.is_empty())
        .then(|| format!("The lag in {} is not known. {reasons}", count_of(errors.len(), "partition")))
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
            note(position.stuck.is_some(), position.loss()),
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

fn note(is_stuck: bool, loss: Loss) -> String {
    Vec::from_iter(is_stuck.then(|| "stuck".to_owned()).into_iter().chain(loss.label())).join(", ")
}

fn lag_text(lag: Lag) -> String {
    match lag {
        Lag { is_partial: true, messages: 0, .. } => "not known".to_owned(),
        Lag { is_partial: true, messages, .. } => format!("at least {messages}"),
        Lag { messages, .. } => messages.to_string(),
    }
}

/// A partial lag has its own field, so that no script mistakes it for the total lag.
fn summary(group: &Group, watch: Watch) -> Value {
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
        "stuck": watch.verdict(!group.stuck(None).is_empty()),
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

fn position_json(group: &Group, position: &Position, watch: Watch) -> Value {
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
        "stuck": watch.verdict(position.stuck.is_some()),
        "members": Vec::from_iter(position.owners.iter().map(|owner| &group.members[*owner].id)),
    })
}
