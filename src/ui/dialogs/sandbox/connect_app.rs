//! "Connect an app": a key, and ready settings with it to copy or save.

use egui::{Context, Frame, ScrollArea, Ui, vec2};

use crate::console::sandbox::{KeyInHand, Reply, SandboxCommand};
use crate::console::{Task, TaskState, typed_path};
use crate::control::{Snippet, SpaceStatus};

use crate::ui::dialogs::{Dialog, Flow, show_form};
use crate::ui::scene::Scene;
use crate::ui::theme::{CONTROL_HEIGHT, RADIUS, fonts, palette};
use crate::ui::widgets::{
    Button, Field, Icon, Input, ListRow, Modal, PathField, Pick, Tone, Verdict, alert, copy_button,
    from_left, from_right, row, text,
};

const PANE_HEIGHT: f32 = 262.0;

pub struct ConnectApp {
    space: SpaceStatus,
    /// The key to read from the keyring, until that has been asked for.
    to_unlock: Option<String>,
    /// A key is to be created without asking for its name, until that has been asked for.
    creates_at_once: bool,
    name: String,
    asked: Option<Reply<KeyInHand>>,
    key: Option<Result<KeyInHand, String>>,
    snippet: Snippet,
    shows_password: bool,
    folder: String,
    /// The key is in the keyring, or was copied, saved or shown.
    may_close: bool,
    is_warned: bool,
    task: Task,
}

impl ConnectApp {
    /// With a new key, or with the one of `user`.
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
        scene.run(SandboxCommand::CreateKey { space: self.space.clone(), name: self.name.clone(), answer });
    }

    fn ask_for_key(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Verdict {
        let modal = Modal {
            is_working: self.asked.is_some(),
            ..Modal::new("Connect an app", Button::new("Create key").primary())
        };
        let failure = self.key.as_ref().and_then(|key| key.as_ref().err()).cloned();
        let body = |ui: &mut Ui| {
            let about = "over SASL_SSL and the HTTP APIs, as it would on Message Hub. Ready settings follow.";
            text::body(
                ui,
                format!("With a key, an application reaches the space {} {about}", self.space.name),
            );
            let input = Input::new("What the key is for", &mut self.name)
                .placeholder("Optional, such as checkout-service");
            Field::default().input(ui, input.first(ui));
        };
        let verdict =
            modal.show(ctx, body, failure.map(|reason| move |ui: &mut Ui| alert(ui, Tone::Error, &reason)));
        if verdict == Verdict::Submit {
            self.create_key(scene);
        }
        verdict
    }
}

impl Dialog for ConnectApp {
    fn unfinished_work(&self) -> Option<String> {
        let is_at_stake = matches!(self.key, Some(Ok(_))) && !self.may_close;
        is_at_stake.then(|| "The new key has not been copied or saved.".to_owned())
    }

    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        if std::mem::take(&mut self.creates_at_once) {
            self.create_key(scene);
        }
        if let Some(user) = self.to_unlock.take() {
            let answer = self.asked.insert(Reply::default()).clone();
            scene.run(SandboxCommand::UnlockKey { space: self.space.clone(), user, answer });
        }
        if let Some(outcome) = self.asked.as_ref().and_then(Reply::take) {
            (self.key, self.asked) = (Some(outcome), None);
        }
        let Some(Ok(key)) = &self.key else { return self.ask_for_key(ctx, scene).into() };

        let title = format!("Connect an app to {}", self.space.name);
        let has_clash =
            matches!(self.task.state(), TaskState::Failed(reason) if reason.ends_with("replace them."));
        let (dismiss, can_submit) = ("Close", !self.folder.trim().is_empty());
        let modal = Modal {
            width: 820.0,
            dismiss,
            can_submit,
            alternative: has_clash.then(|| Button::new("Replace them").danger()),
            ..Modal::new(&title, Button::new("Save all files").primary())
        };
        let verdict = show_form(ctx, modal, &self.task, |ui| {
            match &key.unstored_reason {
                Some(_) if self.is_warned && !self.task.is_done() => alert(
                    ui,
                    Tone::Error,
                    "This key has not been copied or saved. Close again, and it is lost.",
                ),
                Some(reason) => alert(
                    ui,
                    Tone::Warning,
                    &format!(
                        "{reason}, so this key is shown only now. Copy or save it before you close this."
                    ),
                ),
                None => {}
            }
            ui.horizontal_top(|ui| {
                ui.allocate_ui(vec2(176.0, PANE_HEIGHT), |ui| {
                    ui.vertical(|ui| choices_ui(ui, &mut self.snippet))
                });
                self.may_close |=
                    ui.vertical(|ui| snippet_ui(ui, key, self.snippet, &mut self.shows_password)).inner;
            });
            let hint = "Gets every file here, with the CA and a Java trust store, readable by you alone.";
            PathField { field: Field::default().hint(hint), ..PathField::new("Folder", Pick::Folder) }
                .show(ui, &mut self.folder);
        });
        if let (Verdict::Submit | Verdict::Alternative, Some(dir)) = (verdict, typed_path(&self.folder, None))
        {
            let (kit, replaces) = (key.kit.clone().into(), verdict == Verdict::Alternative);
            scene.run(SandboxCommand::SaveKit { kit, dir, replaces, task: self.task.clone() });
        }
        self.may_close |= self.task.is_done() || key.unstored_reason.is_none();
        if verdict == Verdict::Cancel && !self.may_close && !std::mem::replace(&mut self.is_warned, true) {
            return Flow::Stay;
        }
        verdict.into()
    }
}

fn choices_ui(ui: &mut Ui, chosen: &mut Snippet) {
    ui.spacing_mut().item_spacing.y = 2.0;
    for snippet in Snippet::ALL {
        if ListRow::new(snippet.about().0).selected(snippet == *chosen).show(ui).clicked() {
            *chosen = snippet;
        }
    }
}

/// Returns whether the password has left the dialog, or is in view.
fn snippet_ui(ui: &mut Ui, key: &KeyInHand, snippet: Snippet, shows_password: &mut bool) -> bool {
    let mut is_copied = false;
    let ((_, file_name, use_), content) = (snippet.about(), key.kit.text(snippet));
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
    if let Some(obstacle) = key.kit.obstacle(snippet) {
        alert(ui, Tone::Warning, obstacle);
    }
    let shown =
        if *shows_password { content } else { content.replace(key.kit.password(), &"•".repeat(32)) };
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
