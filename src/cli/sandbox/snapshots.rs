//! `hubdeck snapshot`.

use super::{DATE_AND_TIME, ListArgs, Sandbox, local_time};
use crate::cli::Failure;
use crate::cli::output::{ConfirmOptions, confirm, print, print_json, print_table};
use crate::common::control::{ControlRequest, RESTORE_EFFECTS, SnapshotStatus, Status};
use crate::common::units::{count_of, format_size};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Save every space's topics, records, configs, group offsets, ACLs, users, quotas and schemas
    Save(Named),
    /// Go back to a snapshot. If the current state differs, it is saved first as before-restore
    Restore(Named),
    /// List the snapshots, newest first
    List(ListArgs),
    /// Delete a snapshot
    Delete(Named),
}

#[derive(clap::Args)]
pub struct Named {
    /// The snapshot's name
    name: String,
    #[command(flatten)]
    confirmation: ConfirmOptions,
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
    let (preview, confirmation, done, request) = match command {
        Command::List(ListArgs { json: true }) => return print_json(&status.snapshots),
        Command::List(_) => {
            return print_table(
                ["Name", "Saved", "Spaces", "Topics", "Size"],
                status.snapshots.iter().map(row),
            );
        }
        Command::Save(Named { name, confirmation }) => {
            let replaced = describe(&name).ok().map(|old| format!("This replaces the snapshot {old}."));
            let preview = replaced
                .clone()
                .or(confirmation.dry_run.then(|| format!("This saves a new snapshot, {name}.")));
            (
                preview,
                confirmation,
                format!("Saved {name}"),
                ControlRequest::SaveSnapshot { name, replace: replaced.is_some() },
            )
        }
        Command::Restore(Named { name, confirmation }) => {
            let preview = format!("Every space goes back to {}. {RESTORE_EFFECTS}", describe(&name)?);
            (
                Some(preview),
                confirmation,
                format!("Restored {name}"),
                ControlRequest::RestoreSnapshot { name },
            )
        }
        Command::Delete(Named { name, confirmation }) => {
            let preview = format!("This deletes the snapshot {}.", describe(&name)?);
            (Some(preview), confirmation, format!("Deleted {name}"), ControlRequest::DeleteSnapshot { name })
        }
    };
    if let Some(preview) = preview {
        print(preview)?;
        if !confirm(confirmation, "Go ahead?")? {
            return Ok(());
        }
    }
    sandbox.execute(request)?;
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
