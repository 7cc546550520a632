//! The preview before topics from a looser plan are held to this one.

use egui::Context;

use super::{Dialog, Flow, run_form};
use crate::configs::units::{count_of, format_size};
use crate::console::forms::{Tightening, tightenings};
use crate::console::{Command, Task, Write};
use crate::ui::scene::Scene;
use crate::ui::theme::{fonts, palette};
use crate::ui::widgets::{Button, Modal, Tone, Verdict, alert, text};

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
        let topics: Vec<Tightening<'_>> = tightenings(listing, limits).collect();
        let label = format!("Change {}", count_of(topics.len(), "topic"));
        let modal = Modal {
            can_submit: !topics.is_empty(),
            ..Modal::new("Apply the plan to older topics", Button::new(&label).danger())
        };
        let verdict = run_form(ctx, modal, &self.task, |ui| {
            alert(ui, Tone::Warning, "Messages beyond these limits will be deleted. This cannot be undone.");
            for Tightening { topic, effects, .. } in &topics {
                text::styled(ui, &topic.name, fonts::mono(), palette(ui).strong);
                ui.add_space(-11.0);
                let fullest = topic
                    .fullest_partition_bytes()
                    .map(|bytes| format!(". Its fullest has {}", bytes.in_words(format_size)));
                text::note(ui, format!("Gets {}{}", effects.join(", and "), fullest.unwrap_or_default()));
            }
        });
        if verdict == Verdict::Submit {
            scene.run(Command::Write(
                Write::AlterConfigs(topics.iter().map(Tightening::request).collect()),
                self.task.clone(),
            ));
        }
        verdict.into()
    }
}
