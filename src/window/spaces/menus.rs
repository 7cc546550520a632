//! A space's entries in menus, headers and the command palette.

use egui::Ui;

use super::dialog::SpaceDialog;
use crate::common::configs::{Plan, PlanRules};
use crate::common::control::{ControlRequest, MESSAGE_HUB_SPACE, SpaceId, SpaceStatus};
use crate::common::units::count_of;
use crate::window::console::{Action, ClusterKey, Console, Page, Scene, Task};
use crate::window::keys::{ConnectApp, revoke_keys};
use crate::window::page::Confirm;
use crate::window::sandbox::FastForward;
use crate::window::traffic::TRAFFIC;
use crate::window::widgets::{Button, Icon, ListRow, Tone, badge, divider_ui};

pub fn space_menu_ui(ui: &mut Ui, scene: &mut Scene<'_>, space: &SpaceStatus) {
    if ListRow::new("Connect an app…").icon(Icon::Plug).show(ui).clicked() {
        scene.open(ConnectApp::new(space, None));
    }
    if ListRow::new("Change plan…").icon(Icon::Gauge).show(ui).clicked() {
        scene.open(SpaceDialog::editing(space));
    }
    if ListRow::new("Fast-forward…").icon(Icon::FastForward).show(ui).clicked() {
        scene.open(FastForward::new(Some(space.name.clone())));
    }
    divider_ui(ui);
    let delete = ListRow::new("Delete space…").icon(Icon::Trash2).destructive();
    if delete.disabled_reason(space.id.check_deletable().err()).show(ui).clicked() {
        scene.open(confirm_deletion(space));
    }
}

fn confirm_deletion(space: &SpaceStatus) -> Confirm {
    let (topics, keys) = (count_of(space.topics, "topic"), count_of(space.keys.len(), "key"));
    let consequence = format!(
        "This also deletes the space's {topics}, its groups and schemas, and its {keys}. This cannot be undone."
    );
    let (name, users) = (space.name.clone(), Vec::from_iter(space.keys.iter().map(|key| key.user.clone())));
    let delete = move |console: &Console, task: Task| {
        revoke_keys(
            console,
            ControlRequest::DeleteSpace { name: name.clone() },
            users.clone(),
            format!("Deleted the space {name}"),
            task,
        );
    };
    Confirm::new(format!("Delete the space {}", space.name), consequence, "Delete space", delete)
        .with_typed_name(&space.name)
}

pub fn switch_plan(console: &Console, space: &SpaceStatus, plan: Plan) {
    let outcome = if plan == Plan::Open { "behaves as plain Kafka" } else { "has Message Hub's limits" };
    let request = ControlRequest::SetPlan { space: space.name.clone(), plan: plan.into() };
    console.send_to_sandbox(request, format!("The space {} now {outcome}", space.name), Task::default());
}

/// Within a row, from the right: the plan of the space in view, beside its quota.
pub fn space_plan_ui(ui: &mut Ui, scene: &mut Scene<'_>, plan: Plan) {
    let Some(space) = scene.console.space(scene.console.cluster_key) else { return };
    if plan == Plan::Open {
        if Button::new("Set a quota…").link().clicked(ui) {
            scene.open(SpaceDialog::setting_quota(space));
        }
    } else if Button::new("Change plan…").link().clicked(ui) {
        scene.open(SpaceDialog::editing(space));
    }
    // The space message-hub needs no such link, because the default space is already plain Kafka.
    if plan == Plan::MessageHub
        && space.name != MESSAGE_HUB_SPACE
        && Button::new("Switch to plain Kafka").link().clicked(ui)
    {
        switch_plan(scene.console, space, Plan::Open);
    }
    plan_badge(ui, space);
}

/// Within the notice of a refusal, from the right.
pub fn refusal_actions_ui(ui: &mut Ui, scene: &mut Scene<'_>, space: SpaceId) {
    let Some(space) = scene.console.space(ClusterKey::Sandbox(space)) else { return };
    if space.plan.limits().is_some() && Button::new("Change its plan…").small().clicked(ui) {
        scene.open(SpaceDialog::editing(space));
    }
    if Button::new("Show traffic").small().clicked(ui) {
        scene.go_to_sandbox(Page::of(TRAFFIC));
    }
}

pub fn plan_badge(ui: &mut Ui, space: &SpaceStatus) {
    let name = match space.plan.plan() {
        Plan::Open => "Plain Kafka (open plan)",
        plan if space.plan == PlanRules::from(plan) => "Message Hub plan",
        _ => "Message Hub plan, edited",
    };
    badge(ui, Tone::Neutral, name).on_hover_text(space.plan.summary());
}

/// For the command palette.
pub fn space_actions(console: &Console) -> Vec<Action> {
    let Some(running) = console.running_sandbox() else { return Vec::new() };
    let mut actions = vec![Action::new("New space…", Icon::Plus, |scene| scene.open(SpaceDialog::blank()))];
    for space in &running.status.spaces {
        let (key, name, [connected, planned]) =
            (ClusterKey::Sandbox(space.id), &space.name, [space.clone(), space.clone()]);
        actions.extend([
            Action::new(format!("Go to the space {name}"), Icon::Box, move |scene| {
                scene.go_to(key, Page::TOPICS)
            }),
            Action::new(format!("Connect an app to {name}…"), Icon::Plug, move |scene| {
                scene.open(ConnectApp::new(&connected, None))
            }),
            Action::new(format!("Change the plan of {name}…"), Icon::Gauge, move |scene| {
                scene.open(SpaceDialog::editing(&planned))
            }),
        ]);
    }
    actions
}
