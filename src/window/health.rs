//! The page that answers "is anything wrong?".

use std::sync::Arc;

use egui::{ScrollArea, Ui};

use crate::client::error::ClusterError;
use crate::client::health::{Finding, Memory, Remedy, Report, Severity, check};
use crate::client::kafka::Cluster;
use crate::client::transactions::AbortTransaction;
use crate::common::files::Home;
use crate::common::limits::LISTING_INTERVAL;
use crate::common::units::{capitalized, count_of, format_count};
use crate::window::brokers::{BROKER_CONFIG, BROKERS};
use crate::window::configs::TOPIC_CONFIG;
use crate::window::console::{
    Action, Console, GROUP, Location, Pace, Page, Remote, Scene, Section, SectionInfo, Watched,
};
use crate::window::moves::{Aim, ElectForm, MOVES, MoveForm};
use crate::window::page::{ChangeForm, PlannedDialog, header, placeholders};
use crate::window::theme::{fonts, palette};
use crate::window::topics::PARTITIONS;
use crate::window::widgets::{
    Button, Icon, Placeholder, Tone, alert, badge, band, from_left, from_right, row, rule, text,
};

/// Each has its own height, so all are laid out in every frame.
const FINDINGS_SHOWN_MAX: usize = 200;

#[derive(Default)]
pub struct HealthSection(Watched<Remote<Arc<Report>>>);

impl Section for HealthSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: "health", title: "Health", icon: Icon::HeartPulse, location: Location::Cluster }
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let mut memory = Memory::default();
        let remote = self.0.fetch(scene.console, (), Pace::Every(LISTING_INTERVAL * 2), move |cluster| {
            check(cluster, &mut memory).map(Arc::new)
        });
        header::ui(ui, scene, |_, _| {});
        let Some(report) = placeholders::remote_ui(ui, scene, &remote, "Checking the cluster") else {
            return;
        };
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| report_ui(ui, scene, report));
    }
}

fn tone_of(severity: Severity) -> Tone {
    match severity {
        Severity::Critical => Tone::Error,
        Severity::Warning => Tone::Warning,
        Severity::Info => Tone::Neutral,
    }
}

fn report_ui(ui: &mut Ui, scene: &mut Scene<'_>, report: &Report) {
    if report.findings.is_empty() && report.gaps.is_empty() {
        Placeholder::new(Icon::HeartPulse, "Nothing is wrong", &report.describe_scope())
            .tone(Tone::Success)
            .show(ui, []);
        return;
    }
    band(ui, 12, |ui| {
        let [critical, warnings, notes] =
            [Severity::Critical, Severity::Warning, Severity::Info].map(|severity| report.count(severity));
        row(ui, 22.0, |ui| {
            text::strong(
                ui,
                format!(
                    "{} critical, {}, {}",
                    format_count(critical),
                    count_of(warnings, "warning"),
                    count_of(notes, "note")
                ),
            );
            text::note(ui, report.describe_scope());
        });
        report.gaps.iter().for_each(|gap| alert(ui, Tone::Neutral, gap));
    });
    for (index, finding) in report.findings.iter().enumerate().take(FINDINGS_SHOWN_MAX) {
        rule(ui);
        ui.push_id(index, |ui| band(ui, 10, |ui| finding_ui(ui, scene, finding)));
    }
    rule(ui);
    if let Some(rest @ 1..) = report.findings.len().checked_sub(FINDINGS_SHOWN_MAX) {
        band(ui, 10, |ui| {
            text::note(
                ui,
                format!(
                    "The {} least severe findings are not shown. hubdeck health lists all.",
                    format_count(rest)
                ),
            )
        });
    }
}

fn finding_ui(ui: &mut Ui, scene: &mut Scene<'_>, finding: &Finding) {
    ui.spacing_mut().item_spacing.y = 2.0;
    row(ui, 26.0, |ui| {
        from_right(ui, |ui| {
            if let Some(action) = finding.remedy.as_ref().map(|remedy| action_for(scene.console, remedy))
                && Button::new(&action.label).small().disabled_reason(action.disabled_reason).clicked(ui)
            {
                action.run(ui, scene);
            }
            from_left(ui, |ui| {
                badge(ui, tone_of(finding.severity), &capitalized(finding.severity.name()));
                text::name(ui, &finding.subject, fonts::semibold(14.0), palette(ui).strong);
            });
        });
    });
    text::body(ui, &finding.text);
}

fn action_for(console: &Console, remedy: &Remedy) -> Action {
    let show = |label: &str, page: Page| Action::page(label, Icon::ChevronRight, page);
    fn change<F: ChangeForm>(console: &Console, label: &str, form: F) -> Action {
        Action::new(label, Icon::ChevronRight, move |scene| scene.open(PlannedDialog::new(form.clone())))
            .disabled_reason(console.read_only_reason())
    }
    match remedy {
        Remedy::Brokers => show("Show brokers", Page::of(BROKERS)),
        Remedy::Topic(topic) => show("Show partitions", Page::about(PARTITIONS, topic)),
        Remedy::TopicConfig(topic) => show("Show config", Page::about(TOPIC_CONFIG, topic)),
        Remedy::BrokerConfig(id) => show("Show config", Page::about(BROKER_CONFIG, id.to_string())),
        Remedy::Group(id) => show("Show group", Page::about(GROUP, id)),
        Remedy::Moves => show("Show moves", Page::of(MOVES)),
        Remedy::Elect => change(console, "Elect preferred leaders…", ElectForm),
        Remedy::Balance => change(console, "Balance…", MoveForm::new(console, Aim::Balance, "")),
        Remedy::RaiseFactor(topic) => {
            change(console, "Add replicas…", MoveForm::new(console, Aim::Factor, topic))
        }
        Remedy::Abort { topic, partition, first_offset } => {
            change(console, "Abort…", AbortForm { topic: topic.clone(), start: (*partition, *first_offset) })
        }
    }
}

#[derive(Clone, PartialEq)]
struct AbortForm {
    topic: String,
    /// The partition and the offset.
    start: (i32, i64),
}

impl ChangeForm for AbortForm {
    type Change = AbortTransaction;
    const IS_DANGEROUS: bool = true;

    fn labels(&self, cluster_name: &str) -> (String, String) {
        (format!("Abort a transaction in {cluster_name}"), "Abort the transaction".to_owned())
    }

    fn plan(&self, _: &Home, cluster: &Cluster) -> Result<AbortTransaction, ClusterError> {
        AbortTransaction::plan(cluster, Some(&self.topic), |one| {
            (one.partition, one.first_offset) == self.start
        })
    }
}
