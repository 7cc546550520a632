use egui::Context;

use super::{Dialog, Flow, run_form};
use crate::configs::units::count_of;
use crate::console::forms::parse_partitions;
use crate::console::{Command, Task, Topic, Write};
use crate::ui::scene::Scene;
use crate::ui::screens::quota;
use crate::ui::widgets::{Button, Field, Input, Modal, Tone, Verdict, alert};

pub struct GrowTopic {
    name: String,
    current: i32,
    total: String,
    task: Task,
}

impl GrowTopic {
    pub fn new(topic: &Topic) -> Self {
        let current = topic.partitions.len() as i32;
        Self { name: topic.name.clone(), current, total: String::new(), task: Task::default() }
    }
}

impl Dialog for GrowTopic {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (listing, plan) = (scene.console.listing().cloned().unwrap_or_default(), scene.console.plan());
        let limits = plan.as_ref().and_then(|plan| plan.limits());
        let title = format!("Add partitions to {} in {}", self.name, scene.console.cluster_name());
        let verdict = run_form(
            ctx,
            Modal::new(&title, Button::new("Add partitions").primary()),
            &self.task,
            |ui| {
                let total = parse_partitions(&self.total, self.current, &listing, limits);
                let added = total.as_ref().map(|total| format!(", so this adds {}", total - self.current));
                let hint = format!(
                    "It has {} now{}",
                    count_of(self.current, "partition"),
                    added.unwrap_or_default()
                );
                let input = Input::new("New total", &mut self.total).width(128.0).first(ui);
                Field::checked(total).hint(hint).input(ui, input);
                if let Some(limits) = &scene.console.quota() {
                    let total = i64::from(self.total.trim().parse::<u32>().unwrap_or(0));
                    quota::preview_ui(ui, &listing, limits, (total - i64::from(self.current)).max(0));
                }
                let warning = "Partitions cannot be removed again. Keys will map to other partitions, so a key's old and new messages may be read out of order.";
                alert(ui, Tone::Warning, warning);
            },
        );
        if verdict == Verdict::Submit
            && let Ok(total) = parse_partitions(&self.total, self.current, &listing, limits)
        {
            scene.run(Command::Write(Write::GrowTopic { name: self.name.clone(), total }, self.task.clone()));
        }
        verdict.into()
    }
}
