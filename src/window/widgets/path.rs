//! A path to type, with the system's file dialog beside it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use egui::{Context, Ui};

use super::button::Button;
use super::input::{Field, Input};
use super::{Icon, from_left, from_right, row};
use crate::window::theme::CONTROL_HEIGHT;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PickerKind {
    Open,
    Save,
    Folder,
}

/// Filled in when the system's dialog closes.
type Picked = Arc<OnceLock<Option<PathBuf>>>;

pub struct PathField<'a> {
    /// Its label, which must be unique within its dialog.
    pub name: &'a str,
    pub placeholder: &'a str,
    pub pick: PickerKind,
    /// For a hint or a problem.
    pub field: Field,
    /// It has the focus when its dialog opens.
    pub is_first: bool,
}

impl<'a> PathField<'a> {
    pub fn new(name: &'a str, pick: PickerKind) -> Self {
        Self { name, placeholder: "", pick, field: Field::default(), is_first: false }
    }

    /// Returns whether the text was typed in or replaced.
    pub fn show(mut self, ui: &mut Ui, text: &mut String) -> bool {
        let id = ui.layer_id().id.with(("file dialog", self.name));
        let picked: Option<Picked> = ui.data(|data| data.get_temp(id));
        let mut has_changed = false;
        match picked.as_ref().and_then(|picked| picked.get()) {
            Some(Some(path)) => (*text, has_changed) = (path.display().to_string(), true),
            // A system with no file dialog answers just as if it had been cancelled.
            Some(None) => {
                self.field = self.field.hint("No file was chosen. If no dialog appeared, type the path")
            }
            None => {}
        }
        let (is_open, mut wants_dialog) = (picked.is_some_and(|picked| picked.get().is_none()), false);
        self.field.show(ui, self.name, |ui| {
            row(ui, CONTROL_HEIGHT, |ui| {
                from_right(ui, |ui| {
                    wants_dialog =
                        Button::new("Browse…").icon(Icon::FolderOpen).enabled(!is_open).clicked(ui);
                    has_changed |= from_left(ui, |ui| {
                        let input = Input::new(self.name, text).placeholder(self.placeholder);
                        if self.is_first { input.first(ui) } else { input }.show(ui).changed()
                    });
                });
            });
        });
        if wants_dialog {
            let picked = pick(ui.ctx().clone(), self.name, self.pick, PathBuf::from(text.trim()));
            ui.data_mut(|data| data.insert_temp(id, picked));
        } else if has_changed {
            ui.data_mut(|data| data.remove::<Picked>(id));
        }
        has_changed
    }
}

/// On a thread, since the system's dialog blocks its caller.
fn pick(ctx: Context, title: &str, pick: PickerKind, start: PathBuf) -> Picked {
    let (picked, title) = (Picked::default(), title.to_owned());
    let answer = picked.clone();
    std::thread::spawn(move || {
        let mut dialog = rfd::FileDialog::new().set_title(title);
        if let Some(folder) = start.parent().filter(|folder| folder.is_dir()) {
            dialog = dialog.set_directory(folder);
        }
        let _ = answer.set(match pick {
            PickerKind::Open => dialog.pick_file(),
            PickerKind::Save => {
                dialog.set_file_name(start.file_name().unwrap_or_default().to_string_lossy()).save_file()
            }
            PickerKind::Folder => dialog.pick_folder(),
        });
        ctx.request_repaint();
    });
    picked
}
