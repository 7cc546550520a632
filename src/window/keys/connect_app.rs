//! The "Connect an app" dialog: an API key, and client settings to copy or save.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use egui::{Context, Frame, ScrollArea, Ui, vec2};

use super::store::{UnlockedKey, create_key, save_client_settings, unlock_key};
use crate::client::connection::typed_path;
use crate::common::control::{Snippet, SpaceStatus};
use crate::window::console::{Console, Dialog, Flow, Reply, Scene, Task, TaskState, show_form};
use crate::window::sandbox::SandboxDialog;
use crate::window::theme::{CONTROL_HEIGHT, RADIUS, fonts, palette};
use crate::window::widgets::{
    Button, DialogResult, Field, Icon, Input, ListRow, Modal, PathField, PickerKind, Tone, alert, alert_with,
    copy_button, from_left, from_right, row, text,
};

const PANE_HEIGHT: f32 = 262.0;

pub struct ConnectApp {
    space: SpaceStatus,
    /// The user whose key is to be read from the keyring. Cleared once the request is sent.
    to_unlock: Option<String>,
    /// Create a key without asking for a name. Cleared once the request is sent.
    creates_at_once: bool,
    name: String,
    asked: Option<Reply<UnlockedKey>>,
    key: Option<Result<UnlockedKey, String>>,
    snippet: Snippet,
    shows_password: bool,
    folder: String,
    /// The key is in the keyring, or was copied, saved or shown.
    may_close: bool,
    is_warned: bool,
    /// The last attempt to save found files with the same names in the folder.
    has_conflict: Arc<AtomicBool>,
    task: Task,
}

impl ConnectApp {
    /// Shows the key of `user`, or else offers to create a new key.
    pub fn new(space: &SpaceStatus, user: Option<&str>) -> Self {
        let (name, asked, key, folder, task) = Default::default();
        let (space, to_unlock) = (space.clone(), user.map(str::to_owned));
        Self {
            space,
            to_unlock,
            creates_at_once: false,
            name,
            asked,
            key,
            snippet: Snippet::Credentials,
            shows_password: false,
            may_close: false,
            is_warned: false,
            has_conflict: Arc::default(),
            folder,
            task,
        }
    }

    /// Goes straight to the settings of a new key.
    pub fn with_new_key(space: &SpaceStatus) -> Self {
        Self { creates_at_once: true, ..Self::new(space, None) }
    }

    fn create_key(&mut self, scene: &mut Scene<'_>) {
        let answer = self.asked.insert(Reply::default()).clone();
        create_key(scene.console, self.space.clone(), self.name.clone(), answer);
    }

    fn ask_for_key(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> DialogResult {
        let modal = Modal {
            is_working: self.asked.is_some(),
            ..Modal::new("Connect an app", Button::new("Create key").primary())
        };
        let failure = self.key.as_ref().and_then(|key| key.as_ref().err()).cloned();
        let body = |ui: &mut Ui| {
            text::body(
                ui,
                format!(
                    "An application uses a key to connect to the space {} over SASL_SSL and the HTTP APIs, as it would on Message Hub. The next step shows client settings that are ready to use.",
                    self.space.name
                ),
            );
            let input = Input::new("What the key is for", &mut self.name)
                .placeholder("Optional, such as checkout-service");
            Field::default().input(ui, input.first(ui));
        };
        let result =
            modal.show(ctx, body, failure.map(|reason| move |ui: &mut Ui| alert(ui, Tone::Error, &reason)));
        if result == DialogResult::Submit {
            self.create_key(scene);
        }
        result
    }
}

impl Dialog for ConnectApp {
    fn unfinished_work(&self) -> Option<String> {
        let is_unsaved = matches!(self.key, Some(Ok(_))) && !self.may_close;
        is_unsaved.then(|| "The new key has not been copied or saved.".to_owned())
    }

    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        if std::mem::take(&mut self.creates_at_once) {
            self.create_key(scene);
        }
        if let Some(user) = self.to_unlock.take() {
            let answer = self.asked.insert(Reply::default()).clone();
            unlock_key(scene.console, self.space.clone(), user, answer);
        }
        if let Some(outcome) = self.asked.as_ref().and_then(Reply::take) {
            (self.key, self.asked) = (Some(outcome), None);
        }
        let Some(Ok(key)) = &self.key else { return self.ask_for_key(ctx, scene).into() };

        let title = format!("Connect an app to {}", self.space.name);
        let has_conflict =
            matches!(self.task.state(), TaskState::Failed(_)) && self.has_conflict.load(Ordering::Relaxed);
        let (dismiss, can_submit) = ("Close", !self.folder.trim().is_empty());
        let modal = Modal {
            width: 820.0,
            dismiss,
            can_submit,
            alternative: has_conflict.then(|| Button::new("Replace the files").danger()),
            ..Modal::new(&title, Button::new("Save all files").primary())
        };
        let mut wants_settings = false;
        let result = show_form(ctx, modal, &self.task, |ui| {
            match &key.unstored_reason {
                Some(_) if self.is_warned && !self.task.is_done() => alert(
                    ui,
                    Tone::Error,
                    "Copy or save the key now. If you close without doing so, it cannot be shown again.",
                ),
                Some(reason) => alert(
                    ui,
                    Tone::Warning,
                    &format!(
                        "{reason}, so this key is shown only now. Copy or save it before you close this dialog."
                    ),
                ),
                None => {}
            }
            if key.client_config.disabled_reason(self.snippet).is_some() {
                wants_settings = listener_off_ui(ui, scene.console, self.snippet, self.may_close);
            }
            ui.horizontal_top(|ui| {
                ui.allocate_ui(vec2(176.0, PANE_HEIGHT), |ui| {
                    ui.vertical(|ui| choices_ui(ui, &mut self.snippet))
                });
                self.may_close |=
                    ui.vertical(|ui| snippet_ui(ui, key, self.snippet, &mut self.shows_password)).inner;
            });
            let hint = "All the files are saved in this folder, with the CA certificate and a Java trust store. Only you can read them.";
            PathField { field: Field::default().hint(hint), ..PathField::new("Folder", PickerKind::Folder) }
                .show(ui, &mut self.folder);
        });
        if let (DialogResult::Submit | DialogResult::Alternative, Some(dir)) =
            (result, typed_path(&self.folder, None))
        {
            let (client_config, replaces) = (key.client_config.clone(), result == DialogResult::Alternative);
            self.has_conflict = Arc::default();
            save_client_settings(
                scene.console,
                client_config,
                dir,
                replaces,
                self.has_conflict.clone(),
                self.task.clone(),
            );
        }
        self.may_close |= self.task.is_done() || key.unstored_reason.is_none();
        if wants_settings {
            scene.open(SandboxDialog::new(scene.console));
            return Flow::Close;
        }
        if result == DialogResult::Cancel && !self.may_close && !std::mem::replace(&mut self.is_warned, true)
        {
            return Flow::Stay;
        }
        result.into()
    }
}

/// Names the listener that the snippet needs. Returns whether the user asked for the sandbox settings.
fn listener_off_ui(ui: &mut Ui, console: &Console, snippet: Snippet, may_close: bool) -> bool {
    let serves_containers = console
        .running_sandbox()
        .is_some_and(|running| running.status.addresses.containers_bootstrap.is_some());
    let message = if snippet == Snippet::Compose && !serves_containers {
        "The sandbox is not listening for containers."
    } else {
        "SASL_SSL is turned off because its port is in use."
    };
    let disabled_reason = (!may_close).then_some("Copy or save the key first");
    let mut is_clicked = false;
    alert_with(ui, Tone::Warning, message, |ui| {
        is_clicked = Button::new("Sandbox settings…").small().disabled_reason(disabled_reason).clicked(ui);
    });
    is_clicked
}

fn choices_ui(ui: &mut Ui, chosen: &mut Snippet) {
    ui.spacing_mut().item_spacing.y = 2.0;
    for snippet in Snippet::ALL {
        if ListRow::new(snippet.about().0).selected(snippet == *chosen).show(ui).clicked() {
            *chosen = snippet;
        }
    }
}

/// Returns whether the password was copied or is visible.
fn snippet_ui(ui: &mut Ui, key: &UnlockedKey, snippet: Snippet, shows_password: &mut bool) -> bool {
    let mut is_copied = false;
    let ((_, file_name, use_), content) = (snippet.about(), key.client_config.text(snippet));
    ui.spacing_mut().item_spacing = vec2(8.0, 6.0);
    let top = ui.cursor().top();
    row(ui, CONTROL_HEIGHT, |ui| {
        from_right(ui, |ui| {
            copy_button(ui, &format!("Copy {file_name}"), || {
                is_copied = true;
                content.clone()
            });
            let (icon, label) = if *shows_password {
                (Icon::EyeOff, "Hide the password")
            } else {
                (Icon::Eye, "Show the password")
            };
            *shows_password ^= Button::icon_only(icon, label).small().clicked(ui);
            from_left(ui, |ui| {
                text::styled(ui, file_name, fonts::mono(), palette(ui).strong);
                text::note(ui, use_);
            });
        });
    });

    let shown = if *shows_password {
        content
    } else {
        content.replace(key.client_config.password(), &"•".repeat(32))
    };
    let height = PANE_HEIGHT - (ui.cursor().top() - top) - 20.0;
    Frame::new().fill(palette(ui).field).corner_radius(RADIUS).inner_margin(10).show(ui, |ui| {
        ScrollArea::vertical()
            .id_salt(file_name)
            .auto_shrink(false)
            .max_height(height)
            .min_scrolled_height(height)
            .show(ui, |ui| {
                text::styled(ui, shown.trim_end(), fonts::mono(), palette(ui).text);
            });
    });
    is_copied || *shows_password
}
