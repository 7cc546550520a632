//! The page that answers "is anything wrong?".

use std::collections::HashMap;
use std::sync::Arc;

use egui::{Role, ScrollArea, Ui, WidgetInfo};
use parking_lot::Mutex;

use crate::client::error::ClusterError;
use crate::client::groups::StuckWatch;
use crate::client::health::{Finding, Remedy, Report, Severity, check};
use crate::client::kafka::Cluster;
use crate::client::transactions::AbortTransaction;
use crate::common::files::Home;
use crate::common::limits::{HEALTH_INTERVAL, LISTING_INTERVAL};
use crate::common::units::{capitalized, count_of, format_count};
use crate::window::brokers::{BROKER_CONFIG, BROKERS};
use crate::window::configs::TOPIC_CONFIG;
use crate::window::connectors::connector_page;
use crate::window::console::{
    Action, ClusterKey, Console, Feed, GROUP, HEALTH, Location, Pace, Page, PerVisit, Remote, Scene, Section,
    SectionInfo, Watched, is_retriable,
};
use crate::window::moves::{Aim, ElectForm, MOVES, MoveForm};
use crate::window::page::{ChangeForm, PlannedDialog, cluster_menu_ui, header, placeholders, tone_of};
use crate::window::theme::{fonts, palette};
use crate::window::topics::PARTITIONS;
use crate::window::widgets::{
    Button, Icon, Placeholder, Tone, alert, badge, band, dot, from_left, from_right, row, rule, text,
};

/// Of one kind, until the user asks for more. Every finding in view is laid out in each frame, so they come in steps.
const SHOWN_AT_FIRST: usize = 3;
const SHOWN_PER_CLICK: usize = 50;

#[derive(Default)]
pub struct HealthSection(Watched<Checks>, PerVisit<Clicks>);

/// By the kind of finding, how often more were asked for.
type Clicks = HashMap<&'static str, usize>;

#[derive(Clone, Default)]
struct Checks {
    report: Remote<Arc<Report>>,
    time_ms: i64,
    stuck: Arc<Mutex<StuckWatch>>,
}

impl Checks {
    fn tone(&self) -> Option<Tone> {
        let report = self.report.last.as_ref().filter(|_| self.report.failure.is_none())?;
        match report.worst().filter(|worst| *worst < Severity::Info) {
            Some(worst) => Some(tone_of(worst)),
            None => report.gaps.is_empty().then_some(Tone::Success),
        }
    }

    /// All that other pages show.
    fn outline(&self) -> (Option<Tone>, Option<usize>) {
        let problems =
            |report: &Arc<Report>| report.count(Severity::Critical) + report.count(Severity::Warning);
        (self.tone(), self.report.last.as_ref().map(problems).filter(|count| *count > 0))
    }
}

impl HealthSection {
    /// A dot for a cluster's row in the sidebar.
    pub fn state_ui(&self, ui: &mut Ui, console: &Console, key: ClusterKey, name: &str) {
        let checks = self.0.last(console, key);
        let is_lost = console.clusters.get(&key).is_some_and(|state| state.listing.failure.is_some());
        let time = console.format_time(checks.time_ms);
        let (tone, state) = match checks.tone() {
            _ if is_lost => (Tone::Error, "cannot be reached".to_owned()),
            Some(Tone::Error) => (Tone::Error, format!("had a critical finding at {time}")),
            Some(Tone::Warning) => (Tone::Warning, format!("had a warning at {time}")),
            Some(tone) => (tone, format!("was healthy at {time}")),
            None if checks.report.last.is_some() => (Tone::Neutral, "could not be fully checked".to_owned()),
            None => (Tone::Neutral, "has not been checked".to_owned()),
        };
        ui.scope(|ui| {
            // Only the cluster in view is checked again.
            ui.multiply_opacity(if key == console.cluster_key { 1.0 } else { 0.55 });
            ui.add_space(4.0);
            let (response, state) = (dot(ui, tone), format!("The cluster {name} {state}"));
            response.widget_info(|| WidgetInfo::labeled(Role::Image, true, &state));
            response.on_hover_text(state);
            ui.add_space(6.0);
        });
    }
}

impl Section for HealthSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: HEALTH, title: "Health", icon: Icon::HeartPulse, location: Location::Cluster }
    }

    fn count(&self, console: &Console) -> Option<usize> {
        self.0.last(console, console.cluster_key).outline().1
    }

    fn attention(&self, console: &Console) -> Option<Tone> {
        self.0.last(console, console.cluster_key).tone().filter(|tone| *tone != Tone::Success)
    }

    /// The checks also measure the rates and lags that other pages plot.
    fn watch(&self, console: &Console) {
        let is_in_view = console.page.section == HEALTH;
        let pace = if is_in_view { Pace::Every(LISTING_INTERVAL) } else { Pace::Steady(HEALTH_INTERVAL) };
        self.0.watch(console, is_in_view, pace, |checks| {
            checks.report.is_loading = is_in_view;
            // The page that has just been opened gets the cluster to itself at first.
            let (stuck, mut waits, mut shown) = (checks.stuck.clone(), !is_in_view, None);
            move |cluster: &Cluster, feed: &Feed<'_, Checks>| {
                if std::mem::take(&mut waits) {
                    return true;
                }
                let outcome = check(cluster, &mut stuck.lock()).map(Arc::new);
                let should_continue = outcome.as_ref().err().is_none_or(is_retriable);
                let mut is_news = is_in_view && shown.replace(outcome.clone()).as_ref() != Some(&outcome);
                feed.update_quietly(|checks| {
                    let before = checks.outline();
                    checks.report.set_outcome(outcome);
                    checks.time_ms = jiff::Timestamp::now().as_millisecond();
                    is_news |= before != checks.outline();
                });
                if is_news {
                    feed.update(|_| {});
                }
                should_continue
            }
        });
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let checks = self.0.last(scene.console, scene.console.cluster_key);
        header::ui(ui, scene, cluster_menu_ui);
        let Some(report) = placeholders::remote_ui(ui, scene, &checks.report, "Checking the cluster") else {
            return;
        };
        if report.findings.is_empty() && report.gaps.is_empty() {
            let well = Placeholder::new(Icon::HeartPulse, "Nothing is wrong", &report.describe_scope())
                .tone(Tone::Success)
                .show(ui, [Button::new("Show topics")]);
            return well.into_iter().for_each(|_| scene.go(Page::TOPICS));
        }
        ScrollArea::vertical()
            .auto_shrink(false)
            .show(ui, |ui| report_ui(ui, scene, report, &mut self.1.get(scene.console.visit().page)));
    }
}

fn report_ui(ui: &mut Ui, scene: &mut Scene<'_>, report: &Report, clicks: &mut Clicks) {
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
    for alike in report.findings.chunk_by(|a, b| (a.severity, a.kind) == (b.severity, b.kind)) {
        let shown = clicks.get(alike[0].kind).map_or(SHOWN_AT_FIRST, |clicks| clicks * SHOWN_PER_CLICK);
        for (index, finding) in alike.iter().enumerate().take(shown) {
            rule(ui);
            ui.push_id((finding.kind, finding.severity.name(), index), |ui| {
                band(ui, 10, |ui| finding_ui(ui, scene, finding))
            });
        }
        if let Some(rest @ 1..) = alike.len().checked_sub(shown) {
            let label = format!("Show {} more of this kind", format_count(rest));
            if band(ui, 4, |ui| Button::new(&label).link().clicked(ui)) {
                *clicks.entry(alike[0].kind).or_default() += 1;
            }
            ui.add_space(6.0);
        }
    }
    rule(ui);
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
        Remedy::Connector(connect, name) => show("Show connector", connector_page(console, connect, name)),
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

    fn is_dangerous(&self) -> bool {
        true
    }

    fn labels(&self, cluster_name: &str) -> (String, String) {
        (format!("Abort a transaction in {cluster_name}"), "Abort the transaction".to_owned())
    }

    fn plan(&self, _: &Home, cluster: &Cluster) -> Result<AbortTransaction, ClusterError> {
        AbortTransaction::plan(cluster, Some(&self.topic), |one| {
            (one.partition, one.first_offset) == self.start
        })
    }
}
