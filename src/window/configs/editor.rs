//! The config editor: describeConfigs as a table, for a topic or a broker.

use egui::{Frame, Panel, Ui};

use super::details;
use super::drafts::{Drafts, Owner};
use super::save::SaveConfigsDialog;
use crate::client::configs::{ConfigDraft, ConfigScope, Edit, readable_value};
use crate::client::kafka::Resource;
use crate::common::configs::{CleanupPolicy, Entry, RETENTION_MS, Source};
use crate::common::units::count_of;
use crate::window::console::{Remote, Scene};
use crate::window::page::placeholders;
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};
use crate::window::topics::{RetentionControl, plan_hint_ui, policy_ui};
use crate::window::widgets::{
    Button, Cells, Column, Icon, Input, Modal, Placeholder, Table, Tone, alert, arrow_step, badge, band,
    checkbox, dot, from_right, icon, loading, row, rule, text,
};

#[derive(Default)]
pub struct ConfigEditor {
    pub drafts: Drafts,
    shown: Option<Owner>,
    filter: String,
    overrides_only: bool,
    selected: Option<String>,
    /// The user pressed Enter, so the value field of the selected config gets the focus.
    wants_editing: bool,
}

impl ConfigEditor {
    pub fn ui(
        &mut self,
        ui: &mut Ui,
        scene: &mut Scene<'_>,
        resource: &Resource,
        remote: &Remote<Vec<Entry>>,
    ) {
        let plan = scene.console.plan();
        let entries = match (&remote.last, &remote.failure) {
            (Some(entries), _) => entries,
            (None, Some(failure)) if !remote.is_loading => {
                return placeholders::failure_ui(ui, scene, failure);
            }
            (None, _) => return loading(ui, "Reading configs"),
        };
        let key =
            (scene.console.cluster_key, resource.clone(), scene.console.open_topic().map(|topic| topic.id));
        if self.shown.as_ref() != Some(&key) {
            *self = Self {
                drafts: std::mem::take(&mut self.drafts),
                shown: Some(key.clone()),
                ..Self::default()
            };
        }
        let shared = self.drafts.of(key);
        let (scope, draft) = (
            ConfigScope {
                resource,
                entries,
                plan: plan.as_ref(),
                is_read_only: scene.console.is_read_only(),
            },
            &mut *shared.borrow_mut(),
        );

        draft.expect_what_is_shown(&scope);
        if !ui.text_edit_focused() {
            draft.prune(&scope);
        }
        let p = palette(ui);
        if !draft.pending(&scope).is_empty() {
            let bar = Panel::bottom("unsaved").resizable(false).frame(Frame::new().fill(p.raised));
            if bar.show(ui, |ui| band(ui, 10, |ui| unsaved_ui(ui, draft, &scope))).inner {
                scene.open(SaveConfigsDialog::new(resource, draft.clone(), shared.clone()));
            }
        }
        if let Some(failure) = &remote.failure {
            band(ui, 8, |ui| alert(ui, Tone::Error, &format!("These values may be out of date. {failure}")));
        }
        if let Some(policy) = draft.policy(&scope) {
            band(ui, 14, |ui| {
                ui.add_enabled_ui(!scope.is_read_only, |ui| cleanup_ui(ui, draft, &scope, policy));
                plan_hint_ui(ui, scene.console);
            });
            rule(ui);
        }
        if let Some(entry) = self.selected.as_ref().and_then(|name| scope.entry(name)) {
            let panel = Panel::right("config details")
                .default_size(scene.remembered_width("config details", 340.0))
                .size_range(280.0..=(ui.available_width() - 340.0).max(280.0));
            let shown = panel
                .frame(Frame::new().fill(p.panel))
                .show(ui, |ui| details::ui(ui, scene, entry, draft, &scope, self.wants_editing));
            scene.remember_width(ui, "config details", shown.response.rect.width());
            self.selected.take_if(|_| shown.inner);
        }
        self.list_ui(ui, draft, &scope);
    }

    fn list_ui(&mut self, ui: &mut Ui, draft: &ConfigDraft, scope: &ConfigScope<'_>) {
        let words: Vec<String> = self.filter.split_whitespace().map(str::to_lowercase).collect();
        let matches = |entry: &&Entry| {
            words.iter().all(|word| entry.name.to_lowercase().contains(word))
                && (!self.overrides_only || scope.is_override(entry))
        };
        let mut shown: Vec<&Entry> = scope.entries.iter().filter(matches).collect();
        // A plan locks nearly every config, so the editable configs are listed first.
        let is_fixed_by_plan = |entry: &Entry| !entry.read_only && scope.lock_reason(entry).is_some();
        shown.sort_by_key(|entry| {
            (entry.name != self.filter.trim(), !scope.is_override(entry), is_fixed_by_plan(entry))
        });
        band(ui, 10, |ui| {
            row(ui, CONTROL_HEIGHT, |ui| {
                let width = (ui.available_width() - 140.0).clamp(100.0, 200.0);
                let filter = Input::search(ui, "Filter configs", &mut self.filter).width(width).show(ui);
                let can_take_keys = !Modal::is_any_open(ui) && ui.memory(|memory| memory.focused().is_none());
                self.wants_editing = Input::was_submitted(ui, &filter)
                    || can_take_keys
                        && self.selected.is_some()
                        && ui.input(|input| input.key_pressed(egui::Key::Enter));
                ui.add_space(4.0);
                checkbox(ui, &mut self.overrides_only, "Overrides only");
                if ui.available_width() > 80.0 {
                    from_right(ui, |ui| text::note(ui, count_of(shown.len(), "config")));
                }
            });
        });
        rule(ui);
        if shown.is_empty() {
            let explanation = if words.is_empty() {
                "Nothing is overridden here: every value is inherited."
            } else {
                "No config name matches the filter."
            };
            if Placeholder::new(Icon::SearchX, "Nothing matches", explanation)
                .show(ui, [Button::new("Show all configs")])
                .is_some()
            {
                (self.filter, self.overrides_only) = (String::new(), false);
            }
            return;
        }

        let width = ui.available_width();
        // In a wide window the value takes the spare room, so that it stays near its name.
        let value_width = (width * 0.26).max(110.0).max(width * 0.83 - 620.0);
        let mut columns = vec![
            Column::wide("Name"),
            Column::fixed("Value", value_width),
            Column::fixed("Source", 132.0).optional(),
        ];
        let has_defaults = width > 700.0 && !matches!(scope.resource, Resource::Loggers(_));
        columns.extend(has_defaults.then(|| Column::fixed("Default", width * 0.17)));
        let selected = shown.iter().position(|entry| Some(&entry.name) == self.selected.as_ref());
        let stepped = arrow_step(ui, selected, shown.len());
        let output =
            Table { reveal_row: stepped, wanted_width: 170.0, ..Table::new("configs", &columns, 30.0) }.show(
                ui,
                shown.len(),
                |index, cells| {
                    cells.select(selected == Some(index));
                    row_ui(cells, shown[index], draft, scope);
                    if has_defaults {
                        cells.cell(|ui| {
                            text::styled(
                                ui,
                                scope.default_of(shown[index]).unwrap_or_default(),
                                fonts::mono(),
                                palette(ui).subdued,
                            )
                        });
                    }
                },
            );
        if let Some(index) =
            output.clicked_row.or(stepped).or(self.wants_editing.then(|| selected.unwrap_or(0)))
        {
            self.selected = Some(shown[index].name.clone());
        }
    }
}

fn cleanup_ui(ui: &mut Ui, draft: &mut ConfigDraft, scope: &ConfigScope<'_>, policy: CleanupPolicy) {
    let Some(entry) = scope.entry(RETENTION_MS) else { return };
    ui.columns_const(|[left, right]| {
        let problem = draft.pending_for(entry, scope).and_then(|pending| pending.outcome.err());
        let mut text = draft.text(entry, scope);
        let control = RetentionControl {
            limits: scope.limits(),
            placeholder: "Inherited",
            problem,
            applies: policy.delete,
        };
        if control.show(left, &mut text) {
            draft.put(RETENTION_MS, Edit::Set(text));
        }
        if let Some(Some(chosen)) = policy_ui(right, Some(policy), false, scope.limits()) {
            draft.choose_policy(chosen, scope);
        }
    });
}

/// Returns whether the user asked to save.
fn unsaved_ui(ui: &mut Ui, draft: &mut ConfigDraft, scope: &ConfigScope<'_>) -> bool {
    let pending = draft.pending(scope);
    let disabled_reason = pending
        .iter()
        .find_map(|pending| Some(format!("{}: {}", pending.entry.name, pending.outcome.as_ref().err()?)));
    row(ui, CONTROL_HEIGHT, |ui| {
        dot(ui, if disabled_reason.is_some() { Tone::Error } else { Tone::Warning });
        text::strong(ui, count_of(pending.len(), "unsaved change"));
        from_right(ui, |ui| {
            let is_to_save = Button::new("Review and save…")
                .primary()
                .disabled_reason(disabled_reason.as_deref())
                .clicked(ui);
            if Button::new("Discard").clicked(ui) {
                draft.clear();
            }
            let can_take_keys = disabled_reason.is_none() && !Modal::is_any_open(ui);
            is_to_save
                || can_take_keys
                    && ui.input_mut(|input| input.consume_key(egui::Modifiers::COMMAND, egui::Key::S))
        })
    })
}

fn row_ui(cells: &mut Cells<'_, '_, '_>, entry: &Entry, draft: &ConfigDraft, scope: &ConfigScope<'_>) {
    let pending = draft.pending_for(entry, scope);
    cells.cell(|ui| {
        // The page header already says if the connection is read-only.
        let (p, lock) = (palette(ui), ConfigScope { is_read_only: false, ..*scope }.lock_reason(entry));
        let marks =
            [lock.map(|reason| (Icon::Lock, reason)), entry.sensitive.then_some((Icon::EyeOff, SENSITIVE))];
        ui.scope(|ui| {
            ui.set_max_width(ui.available_width() - 22.0 * marks.iter().flatten().count() as f32);
            text::name(ui, &entry.name, fonts::mono(), if lock.is_some() { p.text } else { p.strong });
        });
        for (symbol, meaning) in marks.into_iter().flatten() {
            icon(ui, symbol, p.subdued).on_hover_text(meaning);
        }
    });
    cells.cell(|ui| match &pending {
        Some(pending) => {
            text::styled(ui, pending.after(scope), fonts::mono(), palette(ui).warning);
        }
        None => value_ui(ui, &entry.name, entry.value.as_deref(), entry.sensitive),
    });
    cells.cell(|ui| match entry.source {
        _ if pending.is_some() => badge(ui, Tone::Warning, "Unsaved"),
        Source::Default | Source::Logger => text::note(ui, source_name(entry.source)),
        Source::Static
            if entry.synonyms.first().is_some_and(|synonym| {
                scope.plan.is_some_and(|plan| plan.fixes_broker_key(&synonym.name))
            }) =>
        {
            badge(ui, Tone::Neutral, "Plan")
        }
        source => badge(
            ui,
            if scope.is_override(entry) { Tone::Accent } else { Tone::Neutral },
            source_name(source),
        ),
    });
}

pub const SENSITIVE: &str =
    "This config is sensitive. The cluster never shows its value, but you can set a new value";

pub fn value_ui(ui: &mut Ui, name: &str, value: Option<&str>, is_sensitive: bool) {
    match value {
        _ if is_sensitive => text::note(ui, "hidden"),
        None => text::note(ui, "not set"),
        Some("") => text::note(ui, "empty"),
        Some(value) => text::mono(ui, readable_value(name, value)),
    };
}

pub fn source_name(source: Source) -> &'static str {
    match source {
        Source::Topic => "This topic",
        Source::Broker => "This broker",
        Source::ClusterDefault => "Cluster default",
        Source::Static => "Broker start-up",
        Source::Default => "Default",
        Source::Logger => "Logger",
        Source::Unknown => "Other",
    }
}
