//! `hubdeck export`, `apply` and `diff`.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::change::ChangeOptions;
use super::moves::{Throttle, follow};
use super::output::{print, print_json, print_table, remark};
use super::target::{Target, open_named};
use super::{Failure, Paths};
use crate::client::change::Change;
use crate::client::cluster_file::{ApplyOptions, ClusterFile, Difference, Part};
use crate::client::kafka::Cluster;
use crate::common::units::count_of;

const PART_NAMES: [&str; 4] = ["topics", "configs", "acls", "quotas"];

#[derive(clap::Args)]
struct Parts {
    /// Only these parts, with commas. configs are the cluster's defaults; topics include their own configs
    #[arg(long, value_name = "PARTS", value_delimiter = ',', value_parser = PossibleValuesParser::new(PART_NAMES).map(part_named))]
    only: Vec<Part>,
}

fn part_named(name: String) -> Part {
    Part::ALL[PART_NAMES.iter().position(|known| *known == name).unwrap_or(0)]
}

impl Parts {
    fn chosen(&self) -> &[Part] {
        if self.only.is_empty() { &Part::ALL } else { &self.only }
    }
}

#[derive(clap::Args)]
pub struct ExportArgs {
    #[command(flatten)]
    parts: Parts,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct ApplyArgs {
    /// A file that `export` has written, or a topics file
    file: PathBuf,
    /// Also delete the topics, config overrides, ACLs and quotas that the file does not have
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    parts: Parts,
    #[command(flatten)]
    throttle: Throttle,
    /// If a replication factor changes, return only when the move has ended
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    options: ChangeOptions,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct DiffArgs {
    /// A saved connection, HOST:PORT, sandbox, or a .toml file that `export` has written
    a: String,
    /// The other cluster
    b: String,
    #[command(flatten)]
    parts: Parts,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn export(paths: &Paths, args: &ExportArgs) -> Result<(), Failure> {
    let cluster = args.target.open(paths)?;
    let file = ClusterFile::of(&cluster, args.parts.chosen())?;
    remark_on_hidden(&cluster, &file, "The file has");
    print(file.to_toml().trim_end())
}

fn remark_on_hidden(cluster: &Cluster, file: &ClusterFile, subject: &str) {
    if let Some(topics) = file.topics.as_ref().filter(|_| cluster.capabilities().may_hide_topics) {
        remark(format_args!("{subject} the {} that this login can see.", count_of(topics.len(), "topic")));
    }
}

pub fn apply(paths: &Paths, args: &ApplyArgs) -> Result<(), Failure> {
    let file = ClusterFile::read(&args.file)?.only(args.parts.chosen());
    let (cluster, plan) = args.target.open_with_plan(paths)?;
    args.options.check_allowed(&cluster)?;
    let options = ApplyOptions { prunes: args.prune, throttle: args.throttle.rate(&cluster), plan };
    let mut steps = file.plan(
        &paths.home,
        &cluster,
        &args.file.file_name().unwrap_or_default().to_string_lossy(),
        options,
    )?;
    args.options.run(paths, &cluster, &mut steps)?;
    if args.options.is_dry_run() || steps.undo().replicas.is_empty() {
        Ok(())
    } else {
        follow(paths, &cluster, args.wait)
    }
}

pub fn diff(paths: &Paths, DiffArgs { a, b, parts, json }: &DiffArgs) -> Result<(), Failure> {
    let read = |name: &String| {
        if Path::new(name).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            return Ok(ClusterFile::read(Path::new(name))?.only(parts.chosen()));
        }
        let cluster = open_named(name, paths)?;
        let file = ClusterFile::of(&cluster, parts.chosen()).map_err(|error| format!("{name}: {error}"))?;
        remark_on_hidden(&cluster, &file, &format!("Of {name}, this compares"));
        Ok::<_, Failure>(file)
    };
    let differences = read(a)?.differences(&read(b)?);
    if *json {
        print_json(&differences)?;
    } else if !differences.is_empty() {
        print_table(["what", a, b], differences.iter().map(Difference::texts))?;
    }
    if differences.is_empty() {
        remark(format_args!(
            "{a} and {b} do not differ. What is set in the brokers' own files was not compared."
        ));
        return Ok(());
    }
    Err(count_of(differences.len(), "difference").into())
}
