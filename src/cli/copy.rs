//! `hubdeck copy`.

use std::sync::{Arc, OnceLock};

use super::change::ChangeOptions;
use super::messages::{RangeArgs, Resumption, progress_bar, show_progress, stop_on_signal};
use super::output::printable;
use super::target::open_named;
use super::{Failure, Paths};
use crate::client::change::Change;
use crate::client::connection::sandbox_access;
use crate::client::copy::{CopyPlan, CopyRequest, RunCopy, with_registry};
use crate::client::kafka::{Cluster, Progress};
use crate::client::messages::refusal;
use crate::common::configs::PlanRules;
use crate::common::control::DEFAULT_SPACE;
use crate::common::wire::partitioner::Partitioner;

const SANDBOX: &str = "sandbox";

#[derive(clap::Args)]
pub struct Args {
    topic: String,
    /// The cluster to copy from: a connection's name, HOST:PORT, sandbox, or sandbox/SPACE
    #[arg(long, value_name = "A")]
    source: String,
    /// The cluster to copy to, named in the same way as --source
    #[arg(long, value_name = "B", default_value = SANDBOX)]
    target: String,
    /// The space that a plain `sandbox` stands for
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
    /// The source's schema registry, if it needs no login and no connection names it
    #[arg(long, value_name = "URL")]
    source_registry: Option<String>,
    /// The target's schema registry, if it needs no login and no connection names it
    #[arg(long, value_name = "URL")]
    target_registry: Option<String>,
    /// Do not raise the target's retention, even if old messages then expire at once
    #[arg(long)]
    keep_retention: bool,
    #[command(flatten)]
    options: ChangeOptions,
    #[command(flatten, next_help_heading = "Which records (default: all that are committed)")]
    range: RangeArgs,
}

pub fn run(paths: &Paths, args: &Args) -> Result<(), Failure> {
    let (source, _) = open(paths, &args.source, &args.space, args.source_registry.as_deref())?;
    let (target, rules) = open(paths, &args.target, &args.space, args.target_registry.as_deref())?;
    args.options.check_allowed(&target)?;
    let options = (&args.range, &args.source_registry, &args.target_registry);
    let resumption = Resumption::new(&paths.home, args.resume.as_deref(), &options)?;
    let request = CopyRequest {
        topic: args.topic.clone(),
        name: args.name.clone().unwrap_or_else(|| args.topic.clone()),
        partitions: args.partitions,
        replication_factor: args.replication_factor,
        partitioner: args.partitioner,
        rest: resumption.load()?,
        query: args.range.query()?,
        formats: args.range.formats(),
        count: args.range.count(),
    };
    let bar = progress_bar();
    let plan = CopyPlan::prepare(
        [source, target],
        rules,
        &request,
        |progress| show_progress(&bar, progress),
        &|| false,
    );
    bar.finish_and_clear();
    let plan = plan.map_err(|error| printable(&error.message))?;
    let raises_retention = plan.retention_offer().is_some() && !args.keep_retention;
    let must_ask = rules.is_none()
        || plan.adds_to_records() && args.resume.is_none()
        || raises_retention && !plan.creates_topic();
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
    let mut copy = RunCopy::new(&plan, raises_retention, &mut on_progress, &is_stopped);
    copy.question = must_ask.then(|| "Copy them?".to_owned());
    copy.on_start = Some(&on_start);
    if let Some(reason) = plan.error() {
        args.options.show(&copy.preview(plan.target())?)?;
        let advice = if plan.needs_fewer_partitions() {
            " Or give the copy fewer partitions (--partitions)."
        } else if plan.needs_partitioner() {
            " Add --partitioner murmur2, crc32 or fnv1a."
        } else {
            ""
        };
        return Err(printable(&format!("{reason}{advice}")).into());
    }
    let outcome = args.options.run(paths, plan.target(), &mut copy);
    bar.finish_and_clear();
    outcome.map_err(|failure| match copy.rest.filter(|_| started.get().is_some()) {
        Some(rest) => format!("{failure} {}", resumption.save(&rest)).into(),
        None => failure,
    })
}

/// Also returns the plan, if the cluster is a space of the sandbox.
fn open(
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
