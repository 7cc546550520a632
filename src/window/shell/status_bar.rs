//! The sandbox at a glance, whichever cluster is in view.

use egui::Ui;

use crate::common::control::Addresses;
use crate::common::units::{count_of, format_size};
use crate::window::console::{ClusterKey, Page, RunningSandbox, SandboxState, Scene, ThemeChoice};
use crate::window::widgets::{Button, Icon, ListRow, Tone, copy_button, dot, from_right, menu, row, text};

/// `notices` fills the remaining width, from the right.
pub fn ui(ui: &mut Ui, scene: &mut Scene<'_>, notices: impl FnOnce(&mut Ui, &mut Scene<'_>)) {
    row(ui, ui.available_height(), |ui| {
        let (tone, state) = match &scene.console.sandbox {
            SandboxState::Starting => (Tone::Warning, "Sandbox starting"),
            SandboxState::Running(_) => (Tone::Success, "Sandbox running"),
            SandboxState::Stopped => (Tone::Neutral, "Sandbox stopped"),
            SandboxState::Failed(_) => (Tone::Error, "Sandbox not running"),
        };
        dot(ui, tone);
        text::note(ui, state);
        match scene.console.running_sandbox() {
            Some(running) => running_ui(ui, running),
            None if scene.console.cluster_key.is_sandbox() => {}
            None => {
                if Button::new("Show why").link().clicked(ui) {
                    scene.go_to(ClusterKey::SANDBOX, Page::TOPICS);
                }
            }
        }
        from_right(ui, |ui| {
            theme_ui(ui, scene);
            notices(ui, scene);
        });
    });
}

fn running_ui(ui: &mut Ui, running: &RunningSandbox) {
    let status = &running.status;
    text::mono(ui, Addresses::shortened(&status.addresses.bootstrap));
    ui.add_space(-6.0);
    copy_button(ui, "Copy the sandbox's address", || status.addresses.bootstrap.clone());
    ui.add_space(8.0);
    let clients = text::note(ui, count_of(status.clients.len(), "client"));
    if !status.clients.is_empty() {
        clients.on_hover_text(client_names(running));
    }
    if running.bytes_in_per_second > 0 {
        ui.add_space(8.0);
        text::note(ui, format!("in {}/s", format_size(running.bytes_in_per_second)));
    }
    if !running.is_ours {
        ui.add_space(8.0);
        text::note(ui, format!("run by process {}", status.process_id)).on_hover_text(
            "Another Hubdeck process runs this sandbox. This window takes over when that process exits.",
        );
    }
}

/// The first few client ids, one on each line.
pub fn client_names(running: &RunningSandbox) -> String {
    const SHOWN: usize = 8;
    let clients = &running.status.clients;
    let mut names: Vec<String> = (clients.iter().take(SHOWN))
        .map(|client| {
            if client.id.is_empty() {
                "(no client id)".to_owned()
            } else {
                client.id.chars().take(80).collect()
            }
        })
        .collect();
    if clients.len() > SHOWN {
        names.push(format!("and {} more", clients.len() - SHOWN));
    }
    names.join("\n")
}

fn theme_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let choices = [
        (ThemeChoice::System, Icon::Monitor, "Same as system"),
        (ThemeChoice::Light, Icon::Sun, "Light"),
        (ThemeChoice::Dark, Icon::Moon, "Dark"),
    ];
    let current = scene.console.settings.theme;
    let icon =
        choices.iter().find(|(choice, ..)| *choice == current).map_or(Icon::Monitor, |(_, icon, _)| *icon);
    menu(ui, Button::icon_only(icon, "Theme").small(), |ui| {
        for (choice, icon, label) in choices {
            if ListRow::new(label).icon(icon).selected(choice == current).show(ui).clicked() {
                scene.update(move |console| console.set_theme(choice));
            }
        }
    });
}
