use egui::{Context, Event, Ui};

use super::retention::{self, RetentionControl, policy_ui};
use super::{TopicsSection, quota};
use crate::client::kafka::Listing;
use crate::client::topics::{CreateTopic, NewTopic, TopicForm, parse_partitions};
use crate::common::configs::{CleanupPolicy, PlanLimits};
use crate::common::units::format_duration;
use crate::window::console::{Answer, Console, Dialog, Flow, Scene, Task, run_form};
use crate::window::widgets::{Button, DialogResult, Field, Input, Modal, Tone, alert};

#[derive(Default)]
pub struct CreateTopicDialog {
    form: TopicForm,
    /// What the health check would say, and the replication factor that it was asked about.
    risks: Option<(Option<i16>, Answer<Vec<String>>)>,
    task: Task,
}

impl CreateTopicDialog {
    fn risks_ui(&mut self, ui: &mut Ui, listing: &Listing, console: &Console) {
        let Ok(replication_factor) = self.form.checked_replication_factor() else { return };
        let Some(name) =
            Some(self.form.name.trim()).filter(|name| listing.nodes.len() > 1 && !name.is_empty())
        else {
            return;
        };
        self.risks.take_if(|(asked, _)| *asked != replication_factor);
        // The name may be half typed, and so be refused. Then the next letter tries again.
        self.risks.take_if(|(_, answer)| {
            answer.failure().is_some()
                && ui.input(|input| input.events.iter().any(|event| matches!(event, Event::Text(_))))
        });
        let topic =
            NewTopic { name: name.to_owned(), partitions: 1, replication_factor, ..NewTopic::default() };
        let ask = || {
            (replication_factor, console.ask(console.cluster_key, move |cluster, _| cluster.risks_of(&topic)))
        };
        let (_, answer) = self.risks.get_or_insert_with(ask);
        answer.value().into_iter().flatten().for_each(|risk| alert(ui, Tone::Warning, risk));
    }
}

impl Dialog for CreateTopicDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (console, plan) = (scene.console, scene.console.plan());
        let (listing, limits) =
            (console.listing().cloned().unwrap_or_default(), plan.as_ref().and_then(|plan| plan.limits()));
        let title = format!("Create a topic in {}", console.cluster_name());
        let result =
            run_form(ctx, Modal::new(&title, Button::new("Create").primary()), &self.task.clone(), |ui| {
                fields_ui(ui, &mut self.form, &listing, limits, console);
                self.risks_ui(ui, &listing, console);
            });
        if result == DialogResult::Submit
            && let Ok(topic) = self.form.request(&listing, limits)
        {
            let name = topic.name.clone();
            scene.apply_then(CreateTopic::new(topic, false), &self.task, |console| {
                console.section::<TopicsSection>().created.replace(Some(name));
            });
        }
        result.into()
    }
}

fn fields_ui(
    ui: &mut Ui,
    form: &mut TopicForm,
    listing: &Listing,
    limits: Option<&PlanLimits>,
    console: &Console,
) {
    let name = Field::checked(form.checked_name(listing, limits).map(drop));
    let input = Input::new("Name", &mut form.name).first(ui);
    name.input(ui, input);

    let partitions = Field::checked(parse_partitions(&form.partitions, 0, listing, limits));
    if !console.capabilities().has_replicas {
        partitions.input(ui, Input::new("Partitions", &mut form.partitions).width(128.0));
    } else {
        ui.columns_const(|[left, right]| {
            partitions.input(left, Input::new("Partitions", &mut form.partitions));
            let factor = Field::checked(form.checked_replication_factor());
            factor.input(
                right,
                Input::new("Replication factor", &mut form.replication_factor).placeholder("Cluster default"),
            );
        });
    }
    if let Some(limits) = &console.quota() {
        ui.add_space(-6.0);
        quota::preview_ui(ui, listing, limits, form.partitions.trim().parse::<u32>().unwrap_or(0).into());
    }

    // Under a plan the default policy is known to be delete, so it needs no separate button.
    let default_policy = limits.map(|_| CleanupPolicy::DELETE);
    if let Some(chosen) = policy_ui(ui, form.policy.or(default_policy), limits.is_none(), limits) {
        form.policy = chosen.filter(|_| chosen != default_policy);
    }
    let placeholder = limits.map_or_else(
        || "Default".to_owned(),
        |limits| format!("Default, {}", format_duration(limits.retention_default_ms)),
    );
    let control = RetentionControl {
        limits,
        placeholder: &placeholder,
        problem: form.checked_retention(limits).err(),
        applies: form.uses_retention(),
    };
    control.show(ui, &mut form.retention);
    retention::plan_hint_ui(ui, console);
}
