//! Retention and cleanup policy: their names, and the controls that forms share.

use egui::Ui;

use crate::client::configs::{FOREVER, effective_policy, parse_retention, readable_value};
use crate::client::kafka::Cleanup;
use crate::common::configs::{CleanupPolicy, PlanLimits, RETENTION_MS};
use crate::window::console::Console;
use crate::window::theme::CONTROL_HEIGHT;
use crate::window::widgets::{Button, Field, Input, row, segmented, text};

const POLICIES: [CleanupPolicy; 3] = [CleanupPolicy::DELETE, CleanupPolicy::COMPACT, CleanupPolicy::BOTH];

fn name_of(policy: CleanupPolicy) -> &'static str {
    match (policy.delete, policy.compact) {
        (true, false) => "Delete",
        (false, true) => "Compact",
        (true, true) => "Compact and delete",
        (false, false) => "Keep all",
    }
}

pub fn policy_name(cleanup: &Cleanup, limits: Option<&PlanLimits>) -> &'static str {
    name_of(effective_policy(cleanup.policy, cleanup.retention_ms, limits))
}

/// Without the delete policy, `retention.ms` deletes nothing.
pub fn retention_in_force(cleanup: &Cleanup) -> i64 {
    if cleanup.policy.delete { cleanup.retention_ms } else { -1 }
}

pub fn retention_name(cleanup: &Cleanup) -> String {
    readable_value(RETENTION_MS, &retention_in_force(cleanup).to_string())
}

/// `None` stands for the cluster's default, which is offered only if `may_inherit`.
/// Returns the choice that was clicked.
pub fn policy_ui(
    ui: &mut Ui,
    current: Option<CleanupPolicy>,
    may_inherit: bool,
    limits: Option<&PlanLimits>,
) -> Option<Option<CleanupPolicy>> {
    let hint = match current {
        None => "Uses the cluster's log.cleanup.policy",
        Some(CleanupPolicy::DELETE) => "Messages are deleted when they are older than the retention",
        Some(CleanupPolicy::COMPACT) if limits.is_some() => {
            "The latest value of each key is kept, up to the size limit"
        }
        Some(CleanupPolicy::COMPACT) => "The latest value of each key is kept",
        Some(CleanupPolicy::BOTH) => "The latest value of each key is kept until the retention expires",
        Some(_) => "Nothing is ever removed",
    };
    let inherit = may_inherit.then_some((None, "Default"));
    let options: Vec<_> =
        inherit.into_iter().chain(POLICIES.map(|policy| (Some(policy), name_of(policy)))).collect();
    Field::default()
        .hint(hint)
        .show(ui, "Cleanup policy", |ui| segmented(ui, CONTROL_HEIGHT, current, &options))
}

pub struct RetentionControl<'a> {
    pub limits: Option<&'a PlanLimits>,
    /// What a blank field means.
    pub placeholder: &'a str,
    pub problem: Option<String>,
    /// False if the cleanup policy is only compact.
    pub applies: bool,
}

impl RetentionControl<'_> {
    /// Returns whether the text changed.
    pub fn show(self, ui: &mut Ui, text: &mut String) -> bool {
        let current = parse_retention(text, None).ok().filter(|_| self.applies);
        let is_bare_number = text.trim().parse::<u64>().is_ok();
        let hint = match (self.limits, current) {
            _ if !self.applies => "Not used, because compaction does not delete messages by age".to_owned(),
            (_, Some(ms)) if is_bare_number => {
                format!(
                    "A number without a unit is in milliseconds: {}",
                    readable_value(RETENTION_MS, &ms.to_string())
                )
            }
            (Some(limits), _) => format!("The plan allows {}", limits.retention_range()),
            (None, _) => format!("Such as 90m, 12h, 7d or {FOREVER}"),
        };
        let problem = self.problem.filter(|_| self.applies);
        let is_invalid = problem.is_some();
        let control = |ui: &mut Ui| {
            ui.add_enabled_ui(self.applies, |ui| {
                row(ui, CONTROL_HEIGHT, |ui| {
                    let (width, presets) = if ui.available_width() >= 390.0 {
                        (128.0, &["1 h", "24 h", "7 days", "30 days", FOREVER][..])
                    } else {
                        (100.0, &["24 h", "7 days", FOREVER][..])
                    };
                    let input = Input::new("Retention", text).placeholder(self.placeholder).width(width);
                    let mut has_changed = input.invalid(is_invalid).show(ui).changed();
                    ui.spacing_mut().item_spacing.x = 2.0;
                    for &preset in presets {
                        let Ok(ms) = parse_retention(preset, self.limits) else { continue };
                        if Button::new(preset).ghost().small().pressed(current == Some(ms)).clicked(ui) {
                            (*text, has_changed) = (preset.to_owned(), true);
                        }
                    }
                    has_changed
                })
            })
            .inner
        };
        Field::checked(problem.map_or(Ok(()), Err)).hint(hint).show(ui, "Retention", control)
    }
}

/// Shows what a hosted cluster's plan is known to allow. This is only a hint: the cluster decides.
pub fn plan_hint_ui(ui: &mut Ui, console: &Console) {
    if let Some(limits) =
        console.quota().filter(|limits| *limits == PlanLimits::MESSAGE_HUB && console.plan().is_none())
    {
        text::note(
            ui,
            format!(
                "Message Hub's plan allows a retention of {}. The cluster decides what it accepts.",
                limits.retention_range()
            ),
        );
    }
}
