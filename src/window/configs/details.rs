//! One config: its value to edit, what it means, and where it comes from.

use egui::{ScrollArea, Ui};

use super::editor::{SENSITIVE, source_name, value_ui};
use crate::client::configs::{ConfigDraft, ConfigScope, Edit};
use crate::common::configs::{Entry, Unit, ValueType};
use crate::window::connection::ConnectionDialog;
use crate::window::console::Scene;
use crate::window::spaces::SpaceDialog;
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{
    Button, Field, Icon, Input, Tone, alert, badge, band, from_left, from_right, row, rule, select, text,
};

/// Returns whether the user closed the panel.
pub fn ui(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    entry: &Entry,
    draft: &mut ConfigDraft,
    scope: &ConfigScope<'_>,
    takes_focus: bool,
) -> bool {
    ui.spacing_mut().item_spacing.y = 0.0;
    let is_closed = band(ui, 10, |ui| {
        row(ui, 28.0, |ui| {
            from_right(ui, |ui| {
                let is_closed = Button::icon_only(Icon::X, "Close the details").small().clicked(ui);
                from_left(ui, |ui| text::name(ui, &entry.name, fonts::semibold(13.0), palette(ui).strong));
                is_closed
            })
        })
    });
    rule(ui);
    ScrollArea::vertical().id_salt(&entry.name).auto_shrink(false).show(ui, |ui| {
        band(ui, 12, |ui| {
            ui.spacing_mut().item_spacing.y = 12.0;
            badges_ui(ui, entry);
            value_editor_ui(ui, scene, entry, draft, scope, takes_focus);
            synonyms_ui(ui, entry, scope);
            if let Some(help) = &entry.help {
                Field::default().show(ui, "About", |ui| text::subdued(ui, help));
            }
        });
    });
    is_closed
}

fn badges_ui(ui: &mut Ui, entry: &Entry) {
    row(ui, 20.0, |ui| {
        ui.spacing_mut().item_spacing.x = 6.0;
        if entry.value_type != ValueType::Unknown {
            badge(ui, Tone::Neutral, &format!("{:?}", entry.value_type).to_lowercase());
        }
        if entry.read_only {
            badge(ui, Tone::Warning, "read-only");
        }
        if entry.sensitive {
            badge(ui, Tone::Warning, "sensitive").on_hover_text(SENSITIVE);
        }
    });
}

fn value_editor_ui(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    entry: &Entry,
    draft: &mut ConfigDraft,
    scope: &ConfigScope<'_>,
    takes_focus: bool,
) {
    let pending = draft.pending_for(entry, scope);
    if let Some(reason) = scope.lock_reason(entry) {
        Field::default()
            .show(ui, "Value", |ui| value_ui(ui, &entry.name, entry.value.as_deref(), entry.sensitive));
        alert(ui, Tone::Neutral, reason);
        if !entry.read_only {
            unlock_button_ui(ui, scene);
        }
    } else {
        let mut text = draft.text(entry, scope);
        let problem = pending.as_ref().and_then(|pending| pending.outcome.clone().err());
        let mut field = Field::checked(problem.clone().map_or(Ok(()), Err));
        match (Unit::of(&entry.name), scope.parse(entry, &text)) {
            _ if entry.sensitive => field = field.hint(SENSITIVE),
            (Unit::Milliseconds, Ok(exact)) => {
                field = field.hint(format!("{exact} ms. You can also use units, such as 90m or 7d"))
            }
            (Unit::Bytes, Ok(exact)) => {
                field = field.hint(format!("{exact} bytes. You can also use units, such as 512MiB"))
            }
            _ => {}
        }
        let edited = field.show(ui, "Value", |ui| match scope.choices(entry) {
            Some(choices) => {
                let current = choices.iter().position(|choice| *choice == text).unwrap_or(choices.len());
                let label =
                    |index: usize| choices.get(index).map_or_else(|| text.clone(), ToString::to_string);
                if takes_focus {
                    let id = ui.next_auto_id();
                    ui.memory_mut(|memory| memory.request_focus(id));
                }
                select(ui, "New value", ui.available_width(), current, choices.len(), label)
                    .map(|index| choices[index].to_owned())
            }
            None => {
                let name = format!("Value of {}", entry.name);
                let input =
                    Input::new(&name, &mut text).mono().secret(entry.sensitive).invalid(problem.is_some());
                let response = input.focus_if(takes_focus).show(ui);
                let has_changed = response.changed();
                has_changed.then_some(text)
            }
        });
        if let Some(text) = edited {
            draft.put(&entry.name, Edit::Set(text));
        }
    }
    if pending.is_some() {
        if Button::new("Undo this edit").icon(Icon::Undo2).clicked(ui) {
            draft.undo(&entry.name);
        }
    } else if scope.is_override(entry)
        && !entry.read_only
        && !scope.is_read_only
        && Button::new("Reset to inherited").icon(Icon::RotateCcw).clicked(ui)
    {
        draft.put(&entry.name, Edit::Reset);
    }
}

/// Opens the setting that locks the value: the read-only option of the connection, or the plan of the space.
fn unlock_button_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let console = scene.console;
    if let Some(connection) = console.connection(console.cluster_key) {
        if Button::new("Edit connection…").icon(Icon::Pencil).clicked(ui) {
            scene.open(ConnectionDialog::editing(connection));
        }
    } else if let Some(space) = console.space(console.cluster_key)
        && Button::new("Change plan…").icon(Icon::Gauge).clicked(ui)
    {
        scene.open(SpaceDialog::editing(space));
    }
}

fn synonyms_ui(ui: &mut Ui, entry: &Entry, scope: &ConfigScope<'_>) {
    if !entry.synonyms.is_empty() {
        let field = if entry.synonyms.len() > 1 {
            Field::default()
                .hint("In order of precedence. If you reset the first value, the next one applies")
        } else {
            Field::default()
        };
        field.show(ui, "Synonyms", |ui| {
            for (rank, synonym) in entry.synonyms.iter().enumerate() {
                palette(ui).card().corner_radius(6).inner_margin(8).show(ui, |ui| {
                    ui.spacing_mut().item_spacing.y = 2.0;
                    row(ui, 20.0, |ui| {
                        from_right(ui, |ui| {
                            badge(
                                ui,
                                if rank == 0 { Tone::Accent } else { Tone::Neutral },
                                source_name(synonym.source),
                            );
                            from_left(ui, |ui| {
                                value_ui(ui, &synonym.name, synonym.value.as_deref(), entry.sensitive)
                            });
                        });
                    });
                    text::name(ui, &synonym.name, fonts::mono(), palette(ui).subdued);
                });
            }
        });
    }
    if let Some(default) = scope.default_of(entry) {
        Field::default().show(ui, "Default", |ui| {
            if default.is_empty() { text::note(ui, "empty") } else { text::mono(ui, default) }
        });
    }
}
