//! `hubdeck case save`.

use std::path::PathBuf;

use crate::cli::masking::{MaskArgs, warn_of_personal_data};
use crate::cli::messages::{RangeArgs, progress_bar, show_progress};
use crate::cli::output::{print, printable, remark, warn};
use crate::cli::{Failure, Paths, copy};
use crate::client::copy::{CaseRequest, CopyNote, gather_case};
use crate::common::control::case::Case;
use crate::common::control::{DEFAULT_SPACE, Fault};
use crate::common::units::count_of;

#[derive(clap::Args)]
#[command(override_usage = "hubdeck case save <FILE> --topic <NAME>... [OPTIONS]")]
pub struct Args {
    /// The file to write, such as bug.case
    file: PathBuf,
    /// The cluster: a connection's name, HOST:PORT, sandbox, or sandbox/SPACE
    #[arg(long, value_name = "CLUSTER", default_value = "sandbox")]
    source: String,
    /// The URL of the source's schema registry. For a registry that needs a login, use a saved connection
    #[arg(long, value_name = "URL")]
    source_registry: Option<String>,
    /// A topic. May be repeated
    #[arg(long = "topic", value_name = "NAME", required = true, value_delimiter = ',', num_args = 1..)]
    topics: Vec<String>,
    /// A group whose positions in those topics are kept. May be repeated
    #[arg(long = "group", value_name = "ID", num_args = 1..)]
    groups: Vec<String>,
    /// Also keep the faults that are set in the running sandbox
    #[arg(long)]
    faults: bool,
    #[command(flatten)]
    masking: MaskArgs,
    #[command(flatten, next_help_heading = "Which records (default: all that are committed)")]
    range: RangeArgs,
}

pub fn run(paths: &Paths, args: &Args) -> Result<(), Failure> {
    if args.file.exists() && Case::read(&args.file).is_err() {
        return Err(format!("{} exists and is not a case. Give another name", args.file.display()).into());
    }
    let (source, _) = copy::open(paths, &args.source, DEFAULT_SPACE, args.source_registry.as_deref())?;
    let mut faults = if args.faults { paths.find_sandbox()?.1.faults } else { Vec::new() };
    let space = args.source.strip_prefix("sandbox/").unwrap_or(DEFAULT_SPACE);
    faults.retain(|active| active.fault.space.as_ref().is_none_or(|only| only == space));
    let request = CaseRequest {
        topics: &args.topics,
        groups: &args.groups,
        query: args.range.query()?,
        formats: args.range.formats(),
        count: args.range.count(),
        masking: args.masking.unlock()?,
    };
    // Even without any rule, since a case is made to be passed on.
    warn_of_personal_data(&source, &args.topics, &request.formats, &request.masking);
    let bar = progress_bar();
    let gathered = gather_case(&source, &request, |progress| show_progress(&bar, progress));
    bar.finish_and_clear();
    let (mut case, notes) = gathered.map_err(|error| printable(&error.message))?;
    for note in notes {
        match note {
            CopyNote::Info(text) => remark(printable(&text)),
            CopyNote::Warning(text) => warn(printable(&text)),
            CopyNote::Error(text) | CopyNote::TooManyPartitions(text) => {
                return Err(printable(&format!("{text} Nothing was saved.")).into());
            }
        }
    }
    case.faults = faults.into_iter().map(|active| Fault { space: None, ..active.fault }).collect();
    case.write(&args.file)?;
    let counts = [
        (case.topics.len(), "topic"),
        (case.topics.iter().map(|topic| topic.records.len()).sum(), "record"),
        (case.schemas.len(), "schema"),
        (case.positions.len(), "group position"),
        (case.faults.len(), "fault"),
    ];
    let shown = counts.into_iter().filter(|(count, noun)| *count > 0 || *noun == "record");
    let contents = Vec::from_iter(shown.map(|(count, noun)| count_of(count, noun))).join(", ");
    print(format!("Saved {}: {contents}", args.file.display()))
}
