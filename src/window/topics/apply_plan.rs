//! The preview before a plan's limits are applied to topics that were created under a looser plan.

use egui::Context;

use crate::client::configs::{ChangeConfigs, PlanAdjustment, plan_adjustments};
use crate::common::units::{count_of, format_size};
use crate::window::console::{Dialog, Flow, Scene, Task, run_form};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{Button, DialogResult, Modal, Tone, alert, text};

#[derive(Default)]
pub struct ApplyPlan {
    task: Task,
}

impl Dialog for ApplyPlan {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let plan = scene.console.plan();
        let Some((listing, limits)) =
            scene.console.listing().zip(plan.as_ref().and_then(|plan| plan.limits()))
        else {
            return Flow::Close;
        };
        let topics: Vec<PlanAdjustment<'_>> = plan_adjustments(listing, limits).collect();
        let label = format!("Change {}", count_of(topics.len(), "topic"));
        let modal = Modal {
            can_submit: !topics.is_empty(),
            ..Modal::new("Apply the plan to existing topics", Button::new(&label).danger())
        };
        let result = run_form(ctx, modal, &self.task, |ui| {
            alert(ui, Tone::Warning, "Messages beyond these limits will be deleted. This cannot be undone.");
            for PlanAdjustment { topic, effects, .. } in &topics {
                text::styled(ui, &topic.name, fonts::mono(), palette(ui).strong);
                ui.add_space(-11.0);
                let fullest = topic
                    .fullest_partition_bytes()
                    .map(|bytes| format!(". Its largest partition holds {}", bytes.in_words(format_size)));
                text::note(
                    ui,
                    format!("This topic gets {}{}", effects.join(", and "), fullest.unwrap_or_default()),
                );
            }
        });
        if result == DialogResult::Submit {
            scene.apply(
                ChangeConfigs::unreviewed(topics.iter().map(PlanAdjustment::proposal).collect()),
                &self.task,
            );
        }
        result.into()
    }
}
