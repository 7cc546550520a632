//! The part of the copy and export forms that masks messages.

use egui::Ui;

use super::editor::RulesEditor;
use crate::client::connection::MaskRule;
use crate::client::messages::SampledTopic;
use crate::common::units::count_of;
use crate::window::console::Console;
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{checkbox, row, text};

pub struct MaskChoice {
    is_on: bool,
    /// Masking was turned on, and the suggestions that it starts with have yet to come.
    awaits_suggestions: bool,
    editor: RulesEditor,
}

impl MaskChoice {
    pub fn new(console: &Console) -> Self {
        Self {
            is_on: false,
            awaits_suggestions: false,
            editor: RulesEditor::new(console.cluster_key, Vec::new(), false),
        }
    }

    /// These apply in addition to the connection's rules.
    pub fn checked_rules(&self) -> Result<Vec<MaskRule>, String> {
        match self.editor.checked_rules() {
            _ if !self.is_on => Ok(Vec::new()),
            Ok(rules) if rules.is_empty() => Err("Add a masking rule, or turn masking off.".to_owned()),
            checked => checked,
        }
    }

    pub fn ui(&mut self, ui: &mut Ui, console: &Console, topics: &[String]) {
        let sampled = |name: &String| SampledTopic {
            name: name.clone(),
            formats: console.topic_preferences(name).formats.clone(),
        };
        self.editor.update(console, topics.iter().map(sampled).collect());
        let saved =
            console.connection(console.cluster_key).into_iter().flat_map(|connection| &connection.masking);
        let saved = saved.filter(|rule| topics.iter().any(|topic| rule.applies_to(topic))).count();
        let (was_on, suggestions) = (self.is_on, self.editor.suggestions(console));
        ui.vertical(|ui| {
            ui.spacing_mut().item_spacing.y = 8.0;
            row(ui, 20.0, |ui| {
                checkbox(
                    ui,
                    &mut self.is_on,
                    if saved > 0 { "Mask more personal data" } else { "Mask personal data" },
                );
                if saved > 0 {
                    text::note(
                        ui,
                        format!(
                            "Hubdeck also applies the {} of this connection.",
                            count_of(saved, "saved rule")
                        ),
                    );
                }
                if !self.is_on && !suggestions.is_empty() {
                    let verb = if suggestions.len() == 1 { "looks" } else { "look" };
                    let remark = format!("{} {verb} personal", count_of(suggestions.len(), "field"));
                    text::styled(ui, remark, fonts::small(), palette(ui).warning);
                }
            });
            if self.is_on && !was_on && self.editor.rules.is_empty() {
                self.editor.rules.push(MaskRule::default());
                self.awaits_suggestions = true;
            }
            self.awaits_suggestions &= self.is_on && self.editor.rules == [MaskRule::default()];
            if self.awaits_suggestions && !suggestions.is_empty() {
                self.awaits_suggestions = false;
                suggestions.iter().for_each(|suggestion| self.editor.accept(suggestion));
            }
            if self.is_on {
                self.editor.ui(ui, console);
            }
        });
    }

    pub fn key_warning_ui(&self, ui: &mut Ui) {
        self.editor.key_warning_ui(ui);
    }
}
