//! The keyboard shortcuts that are available on the current page.

use egui::{Context, Key, KeyboardShortcut, Modifiers, Ui};

use super::actions;
use crate::window::console::{Dialog, Flow, Scene, key_names};
use crate::window::widgets::{Button, DialogResult, Modal, Tone, badge, from_left, from_right, row, text};

pub struct Shortcuts;

impl Dialog for Shortcuts {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let command = |key: Key| key_names(ctx, &KeyboardShortcut::new(Modifiers::COMMAND, key));
        let general = [
            ("Find a topic, group or action", key_names(ctx, &actions::PALETTE)),
            ("Filter the list", format!("/ or {}", command(Key::F))),
            ("Move through a list", "Up, Down or K, J".to_owned()),
            ("Select all listed messages", command(Key::A)),
            ("Open the row", "Enter".to_owned()),
            ("Next control", "Tab".to_owned()),
            ("Submit a form", command(Key::Enter)),
            ("Save config edits", command(Key::S)),
            ("Close a dialog", "Esc".to_owned()),
            ("Quit", command(Key::Q)),
        ];
        let listed = actions::all(scene.console)
            .into_iter()
            .filter_map(|action| Some((key_names(ctx, &action.shortcut?), action.label)));
        let lines: Vec<(String, String)> =
            general.into_iter().map(|(label, keys)| (keys, label.to_owned())).chain(listed).collect();
        let body = |ui: &mut Ui| {
            ui.spacing_mut().item_spacing = egui::vec2(28.0, 4.0);
            ui.columns(2, |columns| {
                for (index, (keys, label)) in lines.iter().enumerate() {
                    row(&mut columns[index * 2 / lines.len()], 24.0, |ui| {
                        from_right(ui, |ui| {
                            ui.spacing_mut().item_spacing.x = 8.0;
                            badge(ui, Tone::Neutral, keys);
                            from_left(ui, |ui| text::body(ui, label));
                        })
                    });
                }
            });
        };
        let modal = Modal {
            width: 680.0,
            has_cancel: false,
            ..Modal::new("Keyboard shortcuts", Button::new("Close"))
        };
        if modal.show(ctx, body, None::<fn(&mut Ui)>) == DialogResult::Pending {
            Flow::Stay
        } else {
            Flow::Close
        }
    }
}
