use egui::Context;

use super::quota;
use crate::client::kafka::Topic;
use crate::client::topics::{GROWTH_WARNING, GrowTopic, parse_partitions};
use crate::common::units::count_of;
use crate::window::console::{Dialog, Flow, Scene, Task, run_form};
use crate::window::widgets::{Button, DialogResult, Field, Input, Modal, Tone, alert};

pub struct AddPartitionsDialog {
    name: String,
    current: i32,
    total: String,
    task: Task,
}

impl AddPartitionsDialog {
    pub fn new(topic: &Topic) -> Self {
        let current = topic.partitions.len() as i32;
        Self { name: topic.name.clone(), current, total: String::new(), task: Task::default() }
    }
}

impl Dialog for AddPartitionsDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (listing, plan) = (scene.console.listing().cloned().unwrap_or_default(), scene.console.plan());
        let limits = plan.as_ref().and_then(|plan| plan.limits());
        let title = format!("Add partitions to {} in {}", self.name, scene.console.cluster_name());
        let result =
            run_form(ctx, Modal::new(&title, Button::new("Add partitions").primary()), &self.task, |ui| {
                let total = parse_partitions(&self.total, self.current, &listing, limits);
                let added = total.as_ref().map(|total| format!(", so this adds {}", total - self.current));
                let hint = format!(
                    "The topic has {} now{}",
                    count_of(self.current, "partition"),
                    added.unwrap_or_default()
                );
                let input = Input::new("New total", &mut self.total).width(128.0).first(ui);
                Field::checked(total).hint(hint).input(ui, input);
                if let Some(limits) = &scene.console.quota() {
                    let total = i64::from(self.total.trim().parse::<u32>().unwrap_or(0));
                    quota::preview_ui(ui, &listing, limits, (total - i64::from(self.current)).max(0));
                }
                alert(ui, Tone::Warning, GROWTH_WARNING);
            });
        if result == DialogResult::Submit
            && let Ok(total) = parse_partitions(&self.total, self.current, &listing, limits)
        {
            scene.apply(GrowTopic { name: self.name.clone(), total }, &self.task);
        }
        result.into()
    }
}
