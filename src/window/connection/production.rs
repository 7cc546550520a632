//! Unlocking a connection that is marked as production, and locking it again.

use std::time::Duration;

use egui::{Context, Ui};

use crate::common::limits::UNLOCK_MINUTES;
use crate::window::console::{Action, Console, Dialog, Flow, Scene};
use crate::window::theme::CONTROL_HEIGHT;
use crate::window::widgets::{Button, DialogResult, Field, Icon, Modal, Tone, segmented, text};

pub struct Unlock {
    minutes: u64,
}

impl Default for Unlock {
    fn default() -> Self {
        Self { minutes: UNLOCK_MINUTES[0] }
    }
}

impl Dialog for Unlock {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let Some(connection) = scene.console.unlockable() else { return Flow::Close };
        let title = format!("Unlock {}", connection.name);
        let body = |ui: &mut Ui| {
            text::body(
                ui,
                "This production connection is locked, so it is read-only. Unlocking allows changes from this \
                 window for a while. A change that is still running when the time is up will finish.",
            );
            let labels = UNLOCK_MINUTES.map(|minutes| format!("{minutes} minutes"));
            let options = Vec::from_iter(UNLOCK_MINUTES.into_iter().zip(labels.iter().map(String::as_str)));
            let chosen = Field::default()
                .show(ui, "Unlock for", |ui| segmented(ui, CONTROL_HEIGHT, self.minutes, &options));
            self.minutes = chosen.unwrap_or(self.minutes);
        };
        let result = Modal::new(&title, Button::new("Unlock").danger()).show(ctx, body, None::<fn(&mut Ui)>);
        if result != DialogResult::Submit {
            return result.into();
        }
        let duration = Duration::from_mins(self.minutes);
        scene.update(move |console| console.unlock(duration));
        Flow::Close
    }
}

/// For the palette.
pub(super) fn lock_action(console: &Console) -> Option<Action> {
    console.unlockable()?;
    Some(if console.is_locked() {
        Action::new("Unlock connection…", Icon::LockOpen, |scene| scene.open(Unlock::default()))
    } else {
        Action::new("Lock connection", Icon::Lock, |scene| scene.update(Console::lock))
    })
}

/// For the page's header, beside the cluster's name.
pub fn lock_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let Some(left) = scene.console.unlocked_for() else {
        let button = header_button(ui, Icon::Lock, "Unlock…").small().show(ui);
        if button
            .on_hover_text("This connection is marked as production, and is read-only until you unlock it")
            .clicked()
        {
            scene.open(Unlock::default());
        }
        return;
    };
    let whole_minutes = left.as_secs() / 60;
    ui.request_repaint_after(left - Duration::from_mins(whole_minutes));
    let label = format!("{} min left", whole_minutes + 1);
    let button =
        header_button(ui, Icon::LockOpen, &label).small().foreground(Tone::Warning.color(ui)).show(ui);
    if button
        .on_hover_text(format!("This production connection is unlocked, with {label}. Click to lock it now"))
        .clicked()
    {
        scene.update(Console::lock);
    }
}

/// In a narrow window, the label would crowd out the page's name.
fn header_button<'a>(ui: &Ui, icon: Icon, label: &'a str) -> Button<'a> {
    const ROOM_FOR_LABEL: f32 = 200.0;
    if ui.available_width() >= ROOM_FOR_LABEL {
        Button::new(label).icon(icon)
    } else {
        Button::icon_only(icon, label)
    }
}
