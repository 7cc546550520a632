//! The last look at config changes before they are sent.

use egui::{Context, Ui};

use super::{Dialog, Flow, run_form};
use crate::configs::units::count_of;
use crate::console::forms::values::readable;
use crate::console::forms::{ConfigScope, Pending};
use crate::console::{Command, Resource, Task, Write};
use crate::ui::scene::Scene;
use crate::ui::screens::SharedDraft;
use crate::ui::theme::{RADIUS, fonts, palette};
use crate::ui::widgets::{Button, Icon, Modal, Tone, Verdict, alert, icon, row, text};

pub struct SaveConfigs {
    draft: SharedDraft,
    task: Task,
}

impl SaveConfigs {
    pub fn new(draft: SharedDraft) -> Self {
        Self { draft, task: Task::default() }
    }
}

impl Dialog for SaveConfigs {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (console, plan, mut draft) = (scene.console, scene.console.plan(), self.draft.borrow_mut());
        if self.task.is_done() {
            draft.clear();
        }
        let Some((view, entries)) =
            console.configs.as_ref().and_then(|view| Some((view, view.entries.last.as_ref()?)))
        else {
            return Flow::Close;
        };
        let scope = ConfigScope { resource: &view.resource, entries, plan: plan.as_ref() };
        let (pending, warnings, changes) =
            (draft.pending(&scope), draft.warnings(&scope), draft.changes(&scope).unwrap_or_default());
        let title = match &view.resource {
            Resource::Topic(name) => format!("Change {name} in {}", console.cluster_name()),
            other => format!("Change {other} of {}", console.cluster_name()),
        };
        let label = format!("Save {}", count_of(changes.len(), "change"));
        let submit =
            if warnings.is_empty() { Button::new(&label).primary() } else { Button::new(&label).danger() };
        let verdict = run_form(
            ctx,
            Modal { can_submit: !changes.is_empty(), ..Modal::new(&title, submit) },
            &self.task,
            |ui| {
                ui.spacing_mut().item_spacing.y = 8.0;
                pending.iter().for_each(|pending| change_ui(ui, pending, &scope));
                warnings.iter().for_each(|warning| alert(ui, Tone::Warning, warning));
                let rest = draft
                    .side_effect(&scope)
                    .unwrap_or_else(|| "Every other setting stays as it is.".to_owned());
                text::note(ui, format!("Only these keys are sent. {rest}"));
            },
        );
        if verdict == Verdict::Submit {
            scene.run(Command::Write(
                Write::AlterConfigs(vec![(view.resource.clone(), changes)]),
                self.task.clone(),
            ));
        }
        verdict.into()
    }
}

fn change_ui(ui: &mut Ui, pending: &Pending<'_>, scope: &ConfigScope<'_>) {
    let (p, entry) = (palette(ui), pending.entry);
    let before = match entry.value.as_deref() {
        _ if entry.sensitive => "hidden".to_owned(),
        None | Some("") => "not set".to_owned(),
        Some(value) => readable(&entry.name, value),
    };
    p.card().corner_radius(RADIUS).inner_margin(10).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 4.0;
        text::styled(ui, &entry.name, fonts::mono(), p.strong);
        row(ui, 20.0, |ui| {
            ui.scope(|ui| {
                ui.set_max_width(ui.available_width() / 2.0);
                text::subdued(ui, before);
            });
            icon(ui, Icon::ArrowRight, p.subdued);
            text::strong(ui, pending.after(scope));
            if pending.outcome == Ok(None) {
                text::subdued(ui, "(inherited)");
            }
        });
    });
}
