//! The sandbox's entries in menus, headers and the command palette.

use egui::Ui;

use crate::configs::{Plan, PlanRules};
use crate::console::sandbox::{SandboxCommand, SandboxPage};
use crate::console::{ClusterKey, Command, Console, Page, Task, Topic};
use crate::control::{MESSAGE_HUB_SPACE, Order, SpaceId, SpaceStatus};
use crate::ui::actions::Action;
use crate::ui::dialogs::sandbox::{
    AddFault, Confirm, ConnectApp, CopyTopic, ExportTopics, FastForward, SandboxDialog, SaveSnapshot,
    SpaceDialog,
};
use crate::ui::scene::Scene;
use crate::ui::widgets::{Button, Icon, ListRow, Tone, badge, rule};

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
    ui.add_space(4.0);
    rule(ui);
    ui.add_space(4.0);
    let delete = ListRow::new("Delete space…").icon(Icon::Trash2).destructive();
    if delete.unless(space.id.check_deletable().err()).show(ui).clicked() {
        scene.open(Confirm::deleting_space(space));
    }
}

pub fn switch_plan(space: &SpaceStatus, plan: Plan) -> SandboxCommand {
    let outcome = if plan == Plan::Open { "behaves as plain Kafka" } else { "has Message Hub's limits" };
    let order = Order::SetPlan { space: space.name.clone(), plan: plan.into() };
    SandboxCommand::Tell(order, format!("The space {} now {outcome}", space.name), Task::default())
}

/// Within a row, from the right: the plan of the space in view, beside its quota.
pub fn plan_ui(ui: &mut Ui, scene: &mut Scene<'_>, plan: Plan) {
    let Some(space) = scene.console.space(scene.console.cluster_key) else { return };
    if plan == Plan::Open {
        if Button::new("Set a quota…").link().clicked(ui) {
            scene.open(SpaceDialog::setting_quota(space));
        }
    } else if Button::new("Change plan…").link().clicked(ui) {
        scene.open(SpaceDialog::editing(space));
    }
    // Plain Kafka is beside the space message-hub already.
    if plan == Plan::MessageHub
        && space.name != MESSAGE_HUB_SPACE
        && Button::new("Switch to plain Kafka").link().clicked(ui)
    {
        scene.run(switch_plan(space, Plan::Open));
    }
    plan_badge(ui, space);
}

/// Within the notice of a refusal, from the right.
pub fn refusal_actions_ui(ui: &mut Ui, scene: &mut Scene<'_>, space: SpaceId) {
    let Some(space) = scene.console.space(ClusterKey::Sandbox(space)) else { return };
    if space.plan.limits().is_some() && Button::new("Change the plan…").small().clicked(ui) {
        scene.open(SpaceDialog::editing(space));
    }
    if Button::new("Show traffic").small().clicked(ui) {
        scene.run(Command::Go(ClusterKey::SANDBOX, Page::Sandbox(SandboxPage::Traffic)));
    }
}

pub fn plan_badge(ui: &mut Ui, space: &SpaceStatus) {
    let name = match space.plan.plan() {
        Plan::Open => "Plain Kafka",
        plan if space.plan == PlanRules::from(plan) => "Message Hub plan",
        _ => "Message Hub plan, edited",
    };
    badge(ui, Tone::Neutral, name).on_hover_text(space.plan.summary());
}

/// Rows of a topic's menu, on any cluster.
pub fn topic_actions_ui(ui: &mut Ui, scene: &mut Scene<'_>, topic: &Topic) {
    let label =
        if scene.console.cluster_key.is_sandbox() { "Copy topic…" } else { "Copy to the sandbox…" };
    if ListRow::new(label).icon(Icon::CopyPlus).show(ui).clicked() {
        scene.open(CopyTopic::new(scene.console, topic));
    }
    if let Some(space) = scene.console.space(scene.console.cluster_key)
        && ListRow::new("Add a fault…").icon(Icon::Zap).show(ui).clicked()
    {
        scene.open(AddFault::new(Some(space.name.clone()), topic.name.clone()));
    }
}

/// Within the header of the topic list, on any cluster.
pub fn list_actions_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    if scene.console.listing().is_some_and(|listing| !listing.topics.is_empty())
        && Button::icon_only(Icon::FileDown, "Export a topics file…").clicked(ui)
    {
        scene.open(ExportTopics::default());
    }
}

/// For the command palette.
pub fn actions(console: &Console) -> Vec<Action> {
    let mut actions = vec![Action::on_scene("Sandbox settings…", Icon::Settings2, |scene| {
        scene.open(SandboxDialog::new(scene.console))
    })];
    if let Some(topic) = console.open_topic().cloned() {
        actions.push(Action::on_scene(
            if console.cluster_key.is_sandbox() { "Copy topic…" } else { "Copy to the sandbox…" },
            Icon::CopyPlus,
            move |scene| scene.open(CopyTopic::new(scene.console, &topic)),
        ));
    }
    actions.extend(console.listing().map(|_| {
        Action::on_scene("Export a topics file…", Icon::FileDown, |scene| {
            scene.open(ExportTopics::default())
        })
    }));
    let Some(status) = console.running_sandbox().map(|running| &running.status) else { return actions };
    actions.extend([
        Action::on_scene("New space…", Icon::Plus, |scene| scene.open(SpaceDialog::blank())),
        Action::on_scene("Save a snapshot…", Icon::Camera, |scene| scene.open(SaveSnapshot::default())),
        Action::on_scene("Fast-forward the sandbox…", Icon::FastForward, |scene| {
            scene.open(FastForward::new(None))
        }),
        Action::on_scene("Add a fault…", Icon::Zap, |scene| scene.open(AddFault::new(None, String::new()))),
        Action::on_scene("Clear all faults", Icon::ZapOff, |scene| scene.run(super::faults::clear(None))),
        Action::on_scene("Restart the REST API", Icon::RefreshCw, |scene| {
            scene.run(super::keys::restart_rest(None))
        }),
    ]);
    for page in [SandboxPage::Traffic, SandboxPage::Faults, SandboxPage::Snapshots] {
        actions.push(Action::on_scene(format!("Go to {}", page.title()), Icon::ArrowRight, move |scene| {
            scene.run(Command::Go(ClusterKey::SANDBOX, Page::Sandbox(page)))
        }));
    }
    for name in status.snapshots.iter().map(|snapshot| snapshot.name.clone()) {
        actions.push(Action::on_scene(
            format!("Restore the snapshot {name}…"),
            Icon::ArchiveRestore,
            move |scene| scene.open(Confirm::restoring(&name)),
        ));
    }
    for space in &status.spaces {
        let (key, name, [connected, planned]) =
            (ClusterKey::Sandbox(space.id), &space.name, [space.clone(), space.clone()]);
        actions.extend([
            Action::on_scene(format!("Go to the space {name}"), Icon::Box, move |scene| {
                scene.run(Command::Go(key, Page::Topics))
            }),
            Action::on_scene(format!("Go to the keys of {name}"), Icon::KeyRound, move |scene| {
                scene.run(Command::Go(key, Page::Sandbox(SandboxPage::Keys)))
            }),
            Action::on_scene(format!("Connect an app to {name}…"), Icon::Plug, move |scene| {
                scene.open(ConnectApp::new(&connected, None))
            }),
            Action::on_scene(format!("Change the plan of {name}…"), Icon::Gauge, move |scene| {
                scene.open(SpaceDialog::editing(&planned))
            }),
        ]);
    }
    actions
}
