//! What the sandbox has to say on top of a space's pages.

use egui::Ui;

use super::faults::clear;
use crate::configs::units::count_of;
use crate::console::sandbox::SandboxPage;
use crate::console::{ClusterKey, Command, Page};
use crate::control::{ActiveFault, SpaceStatus};
use crate::ui::dialogs::sandbox::SpaceDialog;
use crate::ui::scene::Scene;
use crate::ui::widgets::{Button, Tone, alert_with, band};

pub fn banners_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let console = scene.console;
    let Some((running, space)) = console.running_sandbox().zip(console.space(console.cluster_key)) else {
        return;
    };
    if console.page != Page::Sandbox(SandboxPage::Faults) {
        faults_ui(ui, scene, &running.status.faults);
    }
    if console.page == Page::Topics {
        quota_ui(ui, scene, space);
    }
}

fn banner(ui: &mut Ui, tone: Tone, message: &str, actions: impl FnOnce(&mut Ui)) {
    ui.add_space(10.0);
    band(ui, 0, |ui| alert_with(ui, tone, message, actions));
}

fn faults_ui(ui: &mut Ui, scene: &mut Scene<'_>, faults: &[ActiveFault]) {
    let message = match faults {
        [] => return,
        [ActiveFault { fault, .. }] => {
            format!("A fault is active: {} on {}, {}.", fault.effect, fault.scope(), fault.extent())
        }
        _ => format!("{} are active, so the sandbox misbehaves on purpose.", count_of(faults.len(), "fault")),
    };
    banner(ui, Tone::Warning, &message, |ui| {
        if Button::new(if faults.len() == 1 { "Clear it" } else { "Clear them" }).small().clicked(ui) {
            scene.run(clear(None));
        }
        if Button::new("Show faults").small().clicked(ui) {
            scene.run(Command::Go(ClusterKey::SANDBOX, Page::Sandbox(SandboxPage::Faults)));
        }
    });
}

fn quota_ui(ui: &mut Ui, scene: &mut Scene<'_>, space: &SpaceStatus) {
    if let [first, others @ ..] = &space.marked_for_deletion[..] {
        let more = if others.is_empty() {
            " is".to_owned()
        } else {
            format!(" and {} are", count_of(others.len(), "other topic"))
        };
        let message = format!(
            "{first}{more} marked for deletion. The name and the partitions are free once that is done."
        );
        banner(ui, Tone::Neutral, &message, |_| {});
    }
    if space.plan.limits().is_some_and(|limits| space.partitions >= limits.partitions_max) {
        banner(ui, Tone::Warning, "This space is full. Another space has a quota of its own.", |ui| {
            if Button::new("New space…").small().clicked(ui) {
                scene.open(SpaceDialog::blank());
            }
        });
    }
}
