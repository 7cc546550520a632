//! Pages that have nothing to show yet, or cannot show it.

use egui::Ui;

use crate::client::error::{ClusterError, ErrorKind};
use crate::common::units::capitalized;
use crate::server::sandbox::SandboxError;
use crate::window::connection::ConnectionDialog;
use crate::window::console::{Console, Remote, SandboxState, Scene};
use crate::window::sandbox::SandboxDialog;
use crate::window::widgets::{Button, Icon, Placeholder, Tone, alert, band, loading};

pub fn without_listing_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let console = scene.console;
    let listing = console.cluster().map(|state| &state.listing);
    match (
        listing.filter(|listing| !listing.is_loading).and_then(|listing| listing.failure.as_ref()),
        &console.sandbox,
    ) {
        (Some(failure), _) => failure_ui(ui, scene, failure),
        _ if !console.cluster_key.is_sandbox() => {
            loading(ui, &format!("Connecting to {}", console.cluster_name()))
        }
        (_, SandboxState::Failed(error)) => not_started_ui(ui, scene, error),
        (_, SandboxState::Stopped) => {
            let stopped = Placeholder::new(
                Icon::Power,
                "The sandbox is stopped",
                "It was stopped from the command line.",
            );
            if stopped.show(ui, [Button::new("Start the sandbox").primary()]).is_some() {
                scene.update(Console::restart_sandbox);
            }
        }
        _ => loading(ui, "Starting the sandbox"),
    }
}

/// Returns the data to draw, with a notice if it is stale. If there is no data, shows why.
pub fn remote_ui<'a, T>(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    remote: &'a Remote<T>,
    awaited: &str,
) -> Option<&'a T> {
    // The header already says so if the whole cluster is lost.
    let is_shown_in_header = scene.console.is_stale();
    match (&remote.last, &remote.failure) {
        (None, Some(failure)) => failure_ui(ui, scene, failure),
        (None, None) => loading(ui, awaited),
        (Some(_), Some(failure)) if !is_shown_in_header => {
            ui.add_space(10.0);
            band(ui, 0, |ui| {
                alert(
                    ui,
                    Tone::Error,
                    &format!(
                        "Showing what was last seen before {}. {failure}",
                        scene.console.format_time(remote.failed_at_ms)
                    ),
                )
            });
        }
        (Some(_), _) => {}
    }
    super::figures::fade_if_old(ui, remote.is_loading && remote.last.is_some());
    remote.last.as_ref()
}

pub fn failure_ui(ui: &mut Ui, scene: &mut Scene<'_>, failure: &ClusterError) {
    let (icon, title) = match failure.kind {
        ErrorKind::Unreachable => (Icon::Unplug, "Cannot reach the cluster"),
        ErrorKind::Login => (Icon::KeyRound, "Cannot log in"),
        ErrorKind::NoPassword => (Icon::KeyRound, "The password is needed"),
        ErrorKind::NotPermitted => (Icon::ShieldOff, "Not permitted"),
        ErrorKind::ReadOnly => (Icon::Lock, "The connection is read-only"),
        ErrorKind::NotOffered => (Icon::Ban, "Not supported by this cluster"),
        ErrorKind::Missing => (Icon::SearchX, "Not found"),
        ErrorKind::Refused => (Icon::CircleAlert, "The cluster refused the request"),
    };
    let connection = scene.console.connection(scene.console.cluster_key);
    let fix_button = match failure.kind {
        ErrorKind::NoPassword => Some(Button::new("Enter the password…").primary()),
        ErrorKind::Unreachable | ErrorKind::Login if connection.is_some() => {
            Some(Button::new("Edit connection…"))
        }
        ErrorKind::Unreachable => Some(Button::new("Sandbox settings…")),
        _ => None,
    };
    let actions = std::iter::once(Button::new("Try again").icon(Icon::RefreshCw)).chain(fix_button);
    let tone = if failure.kind == ErrorKind::NotOffered { Tone::Neutral } else { Tone::Error };
    match (Placeholder::new(icon, title, &failure.message).tone(tone).show(ui, actions), connection) {
        (Some(0), _) => scene.update(Console::refresh_on_request),
        (Some(_), Some(connection)) if failure.kind == ErrorKind::NoPassword => {
            scene.open(ConnectionDialog::asking_password(connection, failure))
        }
        (Some(_), Some(connection)) => scene.open(ConnectionDialog::editing(connection)),
        (Some(_), None) => scene.open(SandboxDialog::new(scene.console)),
        (None, _) => {}
    }
}

fn not_started_ui(ui: &mut Ui, scene: &mut Scene<'_>, error: &SandboxError) {
    let (title, explanation) = match error {
        SandboxError::PortBusy { address, .. } => (
            format!("Port {} is in use", address.port()),
            format!(
                "Another program, perhaps another Kafka, is listening on {address}. Stop that program and try again, or use another port for the sandbox."
            ),
        ),
        SandboxError::Locked { dir } => (
            "The data folder is in use".to_owned(),
            format!(
                "Another program has locked {} and is not responding. The sandbox starts as soon as that program exits.",
                dir.display()
            ),
        ),
        SandboxError::Listen { address, source } => (
            "The sandbox could not start".to_owned(),
            format!(
                "Cannot listen on {address}: {source}. Choose another address or port in the sandbox settings."
            ),
        ),
        SandboxError::NewerFormat { dir, format } => (
            "The data folder needs a newer Hubdeck".to_owned(),
            format!(
                "{} was written by a newer Hubdeck (data format {format}). Upgrade Hubdeck to open it.",
                dir.display()
            ),
        ),
        SandboxError::DataFolder { dir, source } => (
            "The data folder cannot be used".to_owned(),
            format!("Cannot read or write {}: {source}. Fix the problem, then try again.", dir.display()),
        ),
        other => ("The sandbox could not start".to_owned(), capitalized(&format!("{other}."))),
    };
    let mut actions = vec![Button::new("Try again").icon(Icon::RefreshCw), Button::new("Sandbox settings…")];
    actions.extend(
        matches!(error, SandboxError::PortBusy { .. }).then(|| Button::new("Use a free port").primary()),
    );
    match Placeholder::new(Icon::TriangleAlert, &title, &explanation).tone(Tone::Warning).show(ui, actions) {
        Some(0) => scene.update(Console::restart_sandbox),
        Some(1) => scene.open(SandboxDialog::new(scene.console)),
        Some(_) => scene.update(Console::move_to_free_port),
        None => {}
    }
}
