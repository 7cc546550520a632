//! `hubdeck copy`.

use std::sync::Arc;

use super::cluster::open_named;
use super::records::{RangeArgs, Resumption, progress_bar, show_progress, stop_on_signal};
use super::{Consent, Failure, Places, confirm, print, printable};
use crate::configs::PlanRules;
use crate::console::browser::Partitioner;
use crate::console::sandbox::copy::{CopyPlan, CopyRequest, Remark, with_registry};

use crate::console::{Cluster, sandbox_access};
use crate::control::DEFAULT_SPACE;

const SANDBOX: &str = "sandbox";

#[derive(clap::Args)]
pub struct Args {
    topic: String,
    /// A connection's name, HOST:PORT, sandbox, or sandbox/SPACE
    #[arg(long, value_name = "A")]
    source: String,
    /// As --source
    #[arg(long, value_name = "B", default_value = SANDBOX)]
    target: String,
    /// The space that a plain `sandbox` stands for
    #[arg(long, value_name = "NAME", default_value = DEFAULT_SPACE)]
    space: String,
    /// The copy's name [default: the same]
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
    /// For a new topic, in place of the source's count
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(i32).range(1..))]
    partitions: Option<i32>,
    /// For a new topic, in place of the source's
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(i16).range(1..))]
    replication_factor: Option<i16>,
    /// How keys choose their partitions, if the target has fewer than the source
    #[arg(long, value_name = "NAME")]
    partitioner: Option<Partitioner>,
    /// Copy the rest after a failure, whose message gives the ID
    #[arg(long, value_name = "ID")]
    resume: Option<String>,
    /// The source's schema registry, if it needs no login and no connection names it
    #[arg(long, value_name = "URL")]
    source_registry: Option<String>,
    /// As --source-registry
    #[arg(long, value_name = "URL")]
    target_registry: Option<String>,
    /// Leave the target's retention alone, even if old messages then expire at once
    #[arg(long)]
    keep_retention: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten, next_help_heading = "Which records (default: all that are committed)")]
    range: RangeArgs,
}

pub fn run(places: &Places, args: &Args) -> Result<(), Failure> {
    let (source, _) = open(places, &args.source, &args.space, args.source_registry.as_deref())?;
    let (target, rules) = open(places, &args.target, &args.space, args.target_registry.as_deref())?;
    let options = (&args.range, &args.source_registry, &args.target_registry);
    let resumption = Resumption::new(&places.home, args.resume.as_deref(), &options)?;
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
    let offer = plan.retention_offer();
    print_preview(
        &plan,
        offer.as_ref().map(|(reason, raise)| match args.keep_retention {
            true => reason.clone(),
            false => format!("{reason} Planned: {raise}. --keep-retention leaves it."),
        }),
    )?;
    if let Some(reason) = plan.obstacle() {
        let way_out =
            if plan.needs_partitioner() { " Add --partitioner murmur2, crc32 or fnv1a." } else { "" };
        return Err(printable(&format!("{reason}{way_out}")).into());
    }

    let raises_retention = offer.is_some() && !args.keep_retention;
    let must_ask = rules.is_none()
        || plan.adds_to_records() && args.resume.is_none()
        || raises_retention && !plan.creates_topic();
    if (must_ask || args.consent.dry_run) && !confirm(args.consent, "Copy them?")? {
        return Ok(());
    }
    resumption.forget()?;
    let bar = progress_bar();
    let outcome =
        plan.run(raises_retention, &places.home, |progress| show_progress(&bar, progress), &stop_on_signal());
    bar.finish_and_clear();
    print(outcome.map_err(|failure| {
        let way_on = failure.rest.map(|rest| format!(" {}", resumption.save(&rest)));
        printable(&(failure.reason + &way_on.unwrap_or_default()))
    })?)
}

fn print_preview(plan: &CopyPlan, retention: Option<String>) -> Result<(), Failure> {
    let remarks = plan.remarks.iter().filter_map(|remark| match remark {
        Remark::Fact(text) => Some(format!("  {text}")),
        Remark::Change(text) => Some(format!("! {text}")),
        Remark::Obstacle(_) => None,
    });
    let lines = [format!("To copy: {}", plan.summary())]
        .into_iter()
        .chain(remarks)
        .chain(retention.map(|text| format!("! {text}")));
    lines.map(|line| printable(&line)).try_for_each(print)
}

/// The plan is known for a space of the sandbox.
fn open(
    places: &Places,
    name: &str,
    space: &str,
    registry: Option<&str>,
) -> Result<(Arc<Cluster>, Option<PlanRules>), Failure> {
    let space = if name == SANDBOX { Some(space) } else { name.strip_prefix("sandbox/") };
    let (cluster, plan) = match space {
        Some(space) => {
            let (_, status) = places.find_sandbox()?;
            (Cluster::new(sandbox_access(&status, space)?), Some(status.named_space(space)?.plan))
        }
        None => (open_named(name, places)?, None),
    };
    Ok((
        Arc::new(match registry {
            Some(url) => with_registry(&cluster, url),
            None => cluster,
        }),
        plan,
    ))
}
