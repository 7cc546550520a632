//! Pages that have nothing to show yet, or cannot show it.

use egui::Ui;

use crate::console::forms::capitalized;
use crate::console::sandbox::SandboxCommand;
use crate::console::{ClusterError, Command, Remote, SandboxError, SandboxState, Trouble};
use crate::ui::dialogs::{ConnectionDialog, SandboxDialog};
use crate::ui::scene::Scene;
use crate::ui::widgets::{Button, Icon, Placeholder, Tone, alert, band, loading};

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
                "It was ended by the command hubdeck stop.",
            );
            if stopped.show(ui, [Button::new("Start the sandbox").primary()]).is_some() {
                scene.run(SandboxCommand::Start);
            }
        }
        _ => loading(ui, "Starting the sandbox"),
    }
}

/// The data to draw, under a notice if it is stale. With none, this says why.
pub fn remote_ui<'a, T>(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    remote: &'a Remote<T>,
    awaited: &str,
) -> Option<&'a T> {
    // The header already says so if the whole cluster is lost.
    let is_said = scene.console.is_stale();
    match (&remote.last, &remote.failure) {
        (None, Some(failure)) => failure_ui(ui, scene, failure),
        (None, None) => loading(ui, awaited),
        (Some(_), Some(failure)) if !is_said => {
            ui.add_space(10.0);
            band(ui, 0, |ui| alert(ui, Tone::Error, &format!("Showing what was last seen. {failure}")));
        }
        (Some(_), _) => {}
    }
    super::figures::fade_if_old(ui, remote.is_loading && remote.last.is_some());
    remote.last.as_ref()
}

pub fn failure_ui(ui: &mut Ui, scene: &mut Scene<'_>, failure: &ClusterError) {
    let (icon, title) = match failure.trouble {
        Trouble::Unreachable => (Icon::Unplug, "Cannot reach the cluster"),
        Trouble::Login => (Icon::KeyRound, "Cannot log in"),
        Trouble::NoPassword => (Icon::KeyRound, "The password is needed"),
        Trouble::NotPermitted => (Icon::ShieldOff, "Not permitted"),
        Trouble::ReadOnly => (Icon::Lock, "The connection is read-only"),
        Trouble::NotOffered => (Icon::Ban, "Not offered by this cluster"),
        Trouble::Missing => (Icon::SearchX, "Not found"),
        Trouble::Refused => (Icon::CircleAlert, "The cluster refused"),
    };
    let connection = scene.console.connection(scene.console.cluster_key);
    let mend = match failure.trouble {
        Trouble::NoPassword => Some(Button::new("Enter the password…").primary()),
        Trouble::Unreachable | Trouble::Login if connection.is_some() => {
            Some(Button::new("Edit connection…"))
        }
        Trouble::Unreachable => Some(Button::new("Sandbox settings…")),
        _ => None,
    };
    let actions = std::iter::once(Button::new("Try again").icon(Icon::RefreshCw)).chain(mend);
    let tone = if failure.trouble == Trouble::NotOffered { Tone::Neutral } else { Tone::Error };
    match (Placeholder::new(icon, title, &failure.message).tone(tone).show(ui, actions), connection) {
        (Some(0), _) => scene.run(Command::Refresh),
        (Some(_), Some(connection)) if failure.trouble == Trouble::NoPassword => {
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
                "Another program, perhaps another Kafka, listens on {address}. Stop it and try again, or give the sandbox another port."
            ),
        ),
        SandboxError::Locked { dir } => (
            "The data folder is in use".to_owned(),
            format!(
                "Another program has locked {} and does not answer. The sandbox starts as soon as that ends. Or start Hubdeck with --data-dir.",
                dir.display()
            ),
        ),
        other => ("The sandbox could not start".to_owned(), capitalized(&format!("{other}."))),
    };
    let mut actions = vec![Button::new("Try again").icon(Icon::RefreshCw), Button::new("Sandbox settings…")];
    actions.extend(
        matches!(error, SandboxError::PortBusy { .. }).then(|| Button::new("Use a free port").primary()),
    );
    match Placeholder::new(Icon::TriangleAlert, &title, &explanation).tone(Tone::Warning).show(ui, actions) {
        Some(0) => scene.run(SandboxCommand::Start),
        Some(1) => scene.open(SandboxDialog::new(scene.console)),
        Some(_) => scene.run(SandboxCommand::StartOnFreePort),
        None => {}
    }
}
