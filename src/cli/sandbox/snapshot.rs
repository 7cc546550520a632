//! `hubdeck snapshot`.

use super::{DATE_AND_TIME, Listing, Sandbox, local_time};
use crate::cli::{Consent, Failure, confirm, print, print_json, print_table};
use crate::configs::units::{count_of, format_size};
use crate::control::{Order, RESTORE_EFFECTS, SnapshotStatus, Status};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Save every space's topics, records, configs, group offsets and schemas
    Save(Named),
    /// Go back to a snapshot. If the present state differs, it is saved first as before-restore
    Restore(Named),
    /// List the snapshots, newest first
    List(Listing),
    /// Delete a snapshot
    Delete(Named),
}

#[derive(clap::Args)]
pub struct Named {
    name: String,
    #[command(flatten)]
    consent: Consent,
}

pub fn run(sandbox: Sandbox<'_>, status: &Status, command: Command) -> Result<(), Failure> {
    let describe = |name: &str| {
        let found = status.snapshots.iter().find(|snapshot| snapshot.name == name);
        let found = found.ok_or_else(|| {
            format!("there is no snapshot named {name}; `hubdeck snapshot list` shows them")
        })?;
        let (saved, topics) = (local_time(found.saved_ms, DATE_AND_TIME), count_of(found.topics, "topic"));
        Ok::<_, Failure>(format!("{name} ({topics}, saved {saved})"))
    };
    let (preview, consent, done, order) = match command {
        Command::List(Listing { json: true }) => return print_json(&status.snapshots),
        Command::List(_) => {
            return print_table(
                ["Name", "Saved", "Spaces", "Topics", "Size"],
                status.snapshots.iter().map(row),
            );
        }
        Command::Save(Named { name, consent }) => {
            let replaced = describe(&name).ok().map(|old| format!("This replaces the snapshot {old}."));
            let preview =
                replaced.clone().or(consent.dry_run.then(|| format!("This saves a new snapshot, {name}.")));
            (
                preview,
                consent,
                format!("Saved {name}"),
                Order::SaveSnapshot { name, replace: replaced.is_some() },
            )
        }
        Command::Restore(Named { name, consent }) => {
            let preview = format!("Every space goes back to {}. {RESTORE_EFFECTS}", describe(&name)?);
            (Some(preview), consent, format!("Restored {name}"), Order::RestoreSnapshot { name })
        }
        Command::Delete(Named { name, consent }) => {
            let preview = format!("This deletes the snapshot {}.", describe(&name)?);
            (Some(preview), consent, format!("Deleted {name}"), Order::DeleteSnapshot { name })
        }
    };
    if let Some(preview) = preview {
        print(preview)?;
        if !confirm(consent, "Go ahead?")? {
            return Ok(());
        }
    }
    sandbox.tell(order)?;
    print(done)
}

fn row(snapshot: &SnapshotStatus) -> [String; 5] {
    let SnapshotStatus { name, saved_ms, spaces, topics, size_bytes, .. } = snapshot;
    [
        name.clone(),
        local_time(*saved_ms, DATE_AND_TIME),
        spaces.to_string(),
        topics.to_string(),
        format_size(*size_bytes),
    ]
}
