//! Choosing one of the profiles of an imported file.

use egui::Ui;

use crate::client::connection::{Imported, Profiles};
use crate::window::console::Answer;
use crate::window::widgets::{Icon, ListRow, Tone, alert, text};

pub struct ProfilePicker {
    profiles: Answer<Profiles>,
    /// Nothing is selected at first, so that a production profile is not imported by accident.
    selected: Option<usize>,
}

impl ProfilePicker {
    pub fn new(profiles: Answer<Profiles>) -> Self {
        Self { profiles, selected: None }
    }

    fn selection(&self) -> Option<&Result<Imported, String>> {
        Some(&self.profiles.value()?.list.get(self.selected?)?.imported)
    }

    pub fn chosen(&self) -> Option<&Imported> {
        self.selection()?.as_ref().ok()
    }

    pub fn ui(&mut self, ui: &mut Ui) {
        let Some(profiles) = self.profiles.value() else { return };
        text::subdued(
            ui,
            format!("These settings have {} profiles. Choose the one to import.", profiles.list.len()),
        );
        egui::ScrollArea::vertical().max_height(8.5 * ListRow::HEIGHT).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 2.0;
            for (index, profile) in profiles.list.iter().enumerate() {
                let icon = match &profile.imported {
                    Ok(imported) if imported.connection.protocol.uses_tls() => Icon::Lock,
                    Ok(_) => Icon::Server,
                    Err(_) => Icon::CircleAlert,
                };
                let row = ListRow::new(&profile.name).icon(icon).detail(Some(profile.detail()));
                if row.selected(self.selected == Some(index)).show(ui).clicked() {
                    self.selected = Some(index);
                }
            }
        });
        if let Some(Err(problem)) = self.selection() {
            alert(ui, Tone::Error, &format!("{problem}."));
        }
    }
}
