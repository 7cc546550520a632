//! `hubdeck fast-forward`.

use super::Sandbox;
use crate::cli::Failure;
use crate::cli::output::{ConfirmOptions, confirm, print, print_json, print_table};
use crate::common::control::{ControlRequest, Loss};
use crate::common::units::{count_of, format_count, format_duration, parse_duration};

#[derive(clap::Args)]
pub struct Args {
    /// How much time to simulate, such as 24h or 30d. The sandbox's clock does not change
    #[arg(value_parser = parse_duration)]
    duration: i64,
    /// Only this space [default: every space]
    #[arg(long, value_name = "NAME")]
    space: Option<String>,
    /// Print only what is deleted, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    confirmation: ConfirmOptions,
}

pub fn run(sandbox: Sandbox<'_>, args: Args) -> Result<(), Failure> {
    let pass = |is_preview: bool| {
        sandbox.query::<Vec<Loss>>(ControlRequest::FastForward {
            space: args.space.clone(),
            ms: args.duration,
            is_preview,
        })
    };
    let total = |losses: &[Loss]| count_of(losses.iter().map(Loss::total).sum::<u64>(), "message");
    let preview = pass(true)?;
    if args.json {
        print_json(&preview)?;
    } else if preview.is_empty() {
        print(format!("No messages would be deleted within {}", format_duration(args.duration)))?;
    } else {
        let duration = format_duration(args.duration);
        print(format!("Fast-forwarding by {duration} will delete {}:", total(&preview)))?;
        print_table(
            ["Space", "Topic", "Expired", "Removed by compaction", "Tombstones", "Kept"],
            preview.iter().map(row),
        )?;
    }
    if preview.is_empty() || !confirm(args.confirmation, &format!("Delete {}?", total(&preview)))? {
        return Ok(());
    }
    let losses = pass(false)?;
    if args.json { Ok(()) } else { print(format!("Deleted {}", total(&losses))) }
}

fn row(loss: &Loss) -> [String; 6] {
    let [expired, superseded, tombstones, kept] =
        [loss.expired, loss.superseded, loss.tombstones, loss.kept].map(format_count);
    [loss.space.clone(), loss.topic.clone(), expired, superseded, tombstones, kept]
}
