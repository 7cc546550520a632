//! `hubdeck copy`.

use std::sync::{Arc, OnceLock};

use super::change::ChangeOptions;
use super::masking::{MaskArgs, warn_of_unmasked};
use super::messages::{RangeArgs, Resumption, progress_bar, show_progress, stop_on_signal};
use super::output::printable;
use super::target::{find_connection, open_named, unlock_production};
use super::{Failure, Paths};
use crate::client::change::Change;
use crate::client::connection::sandbox_access;
use crate::client::copy::{CopyBatch, CopyPlan, CopyRequest, RunCopies, with_registry};
use crate::client::kafka::{Cluster, Progress};
use crate::client::messages::refusal;
use crate::common::configs::PlanRules;
use crate::common::control::DEFAULT_SPACE;
use crate::common::limits::KIB;
use crate::common::wire::partitioner::Partitioner;

const SANDBOX: &str = "sandbox";

#[derive(clap::Args)]
pub struct Args {
    /// One topic or several. All are checked before any is written
    #[arg(required = true, value_name = "TOPIC")]
    topics: Vec<String>,
    /// The cluster to copy from: a connection's name, HOST:PORT, sandbox, or sandbox/SPACE
    #[arg(long, value_name = "A")]
    source: String,
    /// The cluster to copy to, named in the same way as --source
    #[arg(long, value_name = "B", default_value = SANDBOX)]
    target: String,
    /// The space to use when --source or --target is `sandbox` without a space
    #[arg(long, value_name = "NAME", default_value = DEFAULT_SPACE)]
    space: String,
    /// The topic's name on the target [default: its name on the source]
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
    /// The partition count, if the target topic is created [default: the same as on the source]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(i32).range(1..))]
    partitions: Option<i32>,
    /// The replication factor, if the target topic is created [default: the same as on the source, if possible]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(i16).range(1..))]
    replication_factor: Option<i16>,
    /// The partitioner that assigns keys to partitions, if the target has fewer partitions than the source
    #[arg(long, value_name = "NAME")]
    partitioner: Option<Partitioner>,
    /// Continue a copy that failed. Its error message gives the ID
    #[arg(long, value_name = "ID")]
    resume: Option<String>,
    /// The URL of the source's schema registry. For a registry that needs a login, use a saved connection
    #[arg(long, value_name = "URL")]
    source_registry: Option<String>,
    /// The URL of the target's schema registry. For a registry that needs a login, use a saved connection
    #[arg(long, value_name = "URL")]
    target_registry: Option<String>,
    /// Do not raise the target's retention, even if old messages then expire at once
    #[arg(long)]
    keep_retention: bool,
    /// Allow the copy if the target is marked as production
    #[arg(long)]
    unlock: bool,
    #[command(flatten)]
    options: ChangeOptions,
    #[command(flatten)]
    masking: MaskArgs,
    #[command(flatten, next_help_heading = "Which records (default: all that are committed)")]
    range: RangeArgs,
}

pub fn run(paths: &Paths, args: &Args) -> Result<(), Failure> {
    if args.name.is_some() && args.topics.len() > 1 {
        super::usage_error("--as renames one topic, so it cannot be used with several");
    }
    let (source, _) = open(paths, &args.source, &args.space, args.source_registry.as_deref())?;
    let (target, rules) = open(paths, &args.target, &args.space, args.target_registry.as_deref())?;
    if args.unlock {
        unlock_production(&target);
    }
    args.options.check_allowed(&target)?;
    let options = (&args.range, &args.source_registry, &args.target_registry);
    let resumption = Resumption::new(&paths.home, args.resume.as_deref(), &options)?;
    let (query, masking) = (args.range.query()?, args.masking.unlock()?);
    let request = |topic: &String| CopyRequest {
        topic: topic.clone(),
        name: args.name.as_ref().unwrap_or(topic).clone(),
        partitions: args.partitions,
        replication_factor: args.replication_factor,
        partitioner: args.partitioner,
        masking: masking.clone(),
        query: query.clone(),
        formats: args.range.formats(),
        count: args.range.count(),
    };
    warn_of_unmasked(&source, &args.topics, &args.range.formats(), &masking);
    let bar = progress_bar();
    let plan = CopyBatch::prepare(
        [source, target],
        rules,
        &Vec::from_iter(args.topics.iter().map(request)),
        resumption.load()?,
        |progress| show_progress(&bar, progress),
        &|| false,
    );
    bar.finish_and_clear();
    let plan = plan.map_err(|error| printable(&error.message))?;
    let raises_retention = !args.keep_retention;
    let changes_existing_topic = |plan: &CopyPlan| {
        plan.adds_to_records() && args.resume.is_none()
            || raises_retention && plan.retention_offer().is_some() && !plan.creates_topic()
    };
    let must_ask = rules.is_none() || plan.plans.iter().any(changes_existing_topic);
    // Until the copy starts, Ctrl+C has to end the command as usual.
    let (started, bar) = (OnceLock::new(), progress_bar());
    let on_start = || resumption.forget().map(|()| _ = started.set(stop_on_signal())).map_err(refusal);
    let is_stopped = || started.get().is_some_and(|is_stopped| is_stopped());
    let mut on_progress = |progress: Progress| {
        show_progress(&bar, progress);
        // The result is printed next, and must not land on the bar's line.
        if progress.is_complete() {
            bar.finish_and_clear();
        }
    };
    let mut copy = RunCopies::new(&plan, raises_retention, &mut on_progress, &is_stopped);
    copy.question = must_ask.then(|| "Copy them?".to_owned());
    copy.on_start = Some(&on_start);
    if let Some(reason) = plan.error() {
        args.options.show(&copy.preview(plan.target())?)?;
        let refused = plan.plans.iter().find(|plan| plan.error().is_some());
        let advice = if refused.is_some_and(CopyPlan::needs_fewer_partitions) {
            " Or give the copy fewer partitions (--partitions)."
        } else if refused.is_some_and(CopyPlan::needs_partitioner) {
            " Add --partitioner murmur2, crc32 or fnv1a."
        } else {
            ""
        };
        return Err(printable(&format!("{reason}{advice} No message was copied.")).into());
    }
    copy.details = describe_examples(&plan, args.options.is_dry_run())?;
    let outcome = args.options.run(paths, plan.target(), &mut copy);
    bar.finish_and_clear();
    outcome.map_err(|failure| match copy.rest.filter(|_| started.get().is_some()) {
        Some(rest) => format!("{failure} {}", resumption.save(&rest)).into(),
        None => failure,
    })
}

/// Only a dry run shows the original, since the output of a real copy often ends up in a log.
fn describe_examples(batch: &CopyBatch, shows_original: bool) -> Result<Vec<String>, Failure> {
    let on_one_line = |lines: &[String]| {
        let line = Vec::from_iter(lines.iter().map(|line| line.trim())).join(" ");
        let end = line.floor_char_boundary(4 * KIB);
        format!("{}{}", &line[..end], if end < line.len() { "…" } else { "" })
    };
    let mut details = Vec::new();
    for plan in &batch.plans {
        if let Some(example) = plan.masking_example(&|| false)? {
            details.push(format!("For example, {}:", example.place));
            details.extend(shows_original.then(|| format!("  Before: {}", on_one_line(&example.before))));
            details.push(format!("  After:  {}", on_one_line(&example.after)));
        }
    }
    Ok(details)
}

fn is_only_a_space(paths: &Paths, name: &str) -> bool {
    !name.contains(':')
        && find_connection(paths, name).is_err()
        && paths.find_sandbox().is_ok_and(|(_, status)| status.named_space(name).is_ok())
}

/// Also returns the plan, if the cluster is a space of the sandbox.
pub fn open(
    paths: &Paths,
    name: &str,
    space: &str,
    registry: Option<&str>,
) -> Result<(Arc<Cluster>, Option<PlanRules>), Failure> {
    let space = if name == SANDBOX { Some(space) } else { name.strip_prefix("sandbox/") };
    let (cluster, plan) = match space {
        Some(space) => {
            let (_, status) = paths.find_sandbox()?;
            (Cluster::new(sandbox_access(&status, space)?), Some(status.named_space(space)?.plan))
        }
        None if is_only_a_space(paths, name) => {
            let message =
                format!("there is no connection named {name}; for the sandbox's space, write sandbox/{name}");
            return Err(message.into());
        }
        None => (open_named(name, paths)?, None),
    };
    Ok((
        Arc::new(match registry {
            Some(url) => with_registry(&cluster, url),
            None => cluster,
        }),
        plan,
    ))
}
