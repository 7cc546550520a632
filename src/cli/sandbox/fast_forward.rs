//! `hubdeck fast-forward`.

use super::Sandbox;
use crate::cli::{Consent, Failure, confirm, print, print_json, print_table};
use crate::configs::units::{count_of, format_count, format_duration, parse_duration};
use crate::control::{Loss, Order};

#[derive(clap::Args)]
pub struct Args {
    /// Such as 24h or 30d. The clock stays real
    #[arg(value_parser = parse_duration)]
    duration: i64,
    /// [default: every space]
    #[arg(long, value_name = "NAME")]
    space: Option<String>,
    /// Print only what goes, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    consent: Consent,
}

pub fn run(sandbox: Sandbox<'_>, args: Args) -> Result<(), Failure> {
    let pass = |is_preview: bool| {
        sandbox.ask::<Vec<Loss>>(Order::FastForward {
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
        print(format!("No message would go within {}", format_duration(args.duration)))?;
    } else {
        print_table(
            ["Space", "Topic", "Expired", "Superseded", "Tombstones", "Kept"],
            preview.iter().map(row),
        )?;
    }
    if preview.is_empty() || !confirm(args.consent, &format!("Delete {}?", total(&preview)))? {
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
