//! A topic's Stats tab: its profile, and its messages broken down by any field.

mod bars;
mod breakdown;
mod picker;
mod profile;
mod run;
mod scope;

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use egui::Ui;
use uuid::Uuid;

use crate::client::kafka::{Cluster, Topic};
use crate::client::messages::{Facet, Query};
use crate::client::stats::{Profile, Question};
use crate::common::limits::{PROFILE_AT_ONCE_BYTES_MAX, PROFILE_AT_ONCE_MESSAGES_MAX};
use crate::window::console::{
    Action, ClusterKey, Console, Location, Page, STATS, Scene, Section, SectionInfo, TOPICS,
};
use crate::window::messages::{open_query, take_wanted_breakdown};
use crate::window::theme::CONTROL_HEIGHT;
use crate::window::topics::topic_page_ui;
use crate::window::widgets::{Button, Icon, Placeholder, band, from_right, row, rule, segmented, text};
use breakdown::BreakdownTable;
use picker::{Picker, Purpose};
use run::{Run, Source};

/// Keeps the figures of one topic only, since a breakdown can be large.
#[derive(Default)]
pub struct StatsSection(RefCell<Option<TopicStats>>);

#[derive(Clone, Copy, PartialEq)]
enum View {
    Profile,
    Breakdown,
}

struct TopicStats {
    cluster: (ClusterKey, Weak<Cluster>),
    topic_id: Uuid,
    source: Source,
    view: View,
    question: Question,
    picker: Picker,
    breakdown: Option<BreakdownTable>,
    profile: Option<Run<Profile>>,
}

impl Section for StatsSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: STATS, title: "Stats", icon: Icon::ChartBar, location: Location::ItemOf(TOPICS) }
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        topic_page_ui(ui, scene, |ui, scene, topic| {
            if let Some(stats) = &mut *self.0.borrow_mut() {
                stats.ui(ui, scene, topic);
            }
        });
    }

    fn actions(&self, console: &Console) -> Vec<Action> {
        let show = |label: &str, view: View, topic: &Topic| {
            Action::on_topic(label, Icon::ChartBar, topic, move |_, scene, topic| {
                scene.go(Page::about(STATS, &topic.name));
                scene.update(move |console| {
                    if let Some(stats) = &mut *console.section::<Self>().0.borrow_mut() {
                        stats.view = view;
                    }
                });
            })
        };
        let views = [("Profile this topic", View::Profile), ("Break down by a field…", View::Breakdown)];
        console
            .open_topic()
            .into_iter()
            .flat_map(|topic| views.map(|(label, view)| show(label, view, topic)))
            .collect()
    }

    fn update(&self, console: &mut Console) {
        let mut stats = self.0.borrow_mut();
        // A changed connection may mask other fields, so what was read through the old one goes at once.
        stats.take_if(|stats| !stats.has_current_client(console));
        let Some((topic, client)) = console.open_topic().zip(console.client()) else { return };
        if console.page.section != STATS {
            return;
        }
        stats.take_if(|stats| !stats.is_of(console, topic));
        let stats = stats.get_or_insert_with(|| TopicStats::new(console, &client, topic));
        let formats = &console.topic_preferences(&topic.name).formats;
        if stats.source.formats != *formats {
            (stats.source.formats, stats.picker) = (formats.clone(), Picker::default());
            stats.forget_figures();
        }
        if let Some(facet) = take_wanted_breakdown(console) {
            stats.set_scope(open_query(console, &topic.name).unwrap_or_default());
            stats.break_down_by(facet);
        }
    }

    fn refresh(&self, console: &mut Console) {
        if let Some(stats) = self.0.borrow_mut().as_mut().filter(|_| console.page.section == STATS) {
            stats.picker = Picker::default();
            stats.start(console);
        }
    }
}

impl TopicStats {
    fn new(console: &Console, client: &Arc<Cluster>, topic: &Topic) -> Self {
        Self {
            cluster: (console.cluster_key, Arc::downgrade(client)),
            topic_id: topic.id,
            source: Source { topic: topic.name.clone(), ..Source::default() },
            view: View::Profile,
            question: Question::default(),
            picker: Picker::default(),
            breakdown: None,
            profile: None,
        }
    }

    fn has_current_client(&self, console: &Console) -> bool {
        console.client_of(self.cluster.0).is_some_and(|client| Arc::as_ptr(client) == self.cluster.1.as_ptr())
    }

    fn is_of(&self, console: &Console, topic: &Topic) -> bool {
        (self.cluster.0, self.topic_id, &self.source.topic) == (console.cluster_key, topic.id, &topic.name)
    }

    fn forget_figures(&mut self) {
        (self.breakdown, self.profile) = (None, None);
    }

    fn set_scope(&mut self, query: Query) {
        let query = scope::simplified(query);
        if query != self.source.query {
            self.source.query = query;
            self.forget_figures();
        }
    }

    fn break_down_by(&mut self, facet: Facet) {
        (self.view, self.question.by, self.breakdown) = (View::Breakdown, vec![facet], None);
    }

    /// Counts what is in view, from the start.
    fn start(&mut self, console: &Console) {
        match self.view {
            View::Profile => self.profile = Some(profile::start(console, &self.source)),
            View::Breakdown if self.question.by.is_empty() => {}
            View::Breakdown => {
                self.breakdown = Some(BreakdownTable::start(console, &self.source, &self.question))
            }
        }
    }

    fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, topic: &Topic) {
        band(ui, 8, |ui| {
            row(ui, CONTROL_HEIGHT, |ui| self.toolbar_ui(ui, scene.console));
            if self.view == View::Breakdown {
                row(ui, CONTROL_HEIGHT, |ui| self.question_ui(ui, scene.console));
            }
        });
        rule(ui);
        // A look at the tab must not read a whole production topic.
        let is_small = topic.message_count().is_some_and(|count| {
            // Kafka's default limit for a batch is about 1 MiB.
            let size_bytes = topic.size_bytes().unwrap_or(count.saturating_mul(1 << 20));
            count <= PROFILE_AT_ONCE_MESSAGES_MAX && size_bytes <= PROFILE_AT_ONCE_BYTES_MAX
        });
        let must_start = match (self.view, &mut self.breakdown, &mut self.profile) {
            (View::Breakdown, Some(table), _) => {
                table.ui(ui, scene, &self.source, &self.question);
                false
            }
            (View::Profile, _, Some(run)) => {
                if let Some(facet) = profile::ui(ui, scene, &self.source, run) {
                    self.break_down_by(facet);
                }
                false
            }
            (View::Breakdown, None, _) => !self.question.by.is_empty() || self.choice_ui(ui),
            (View::Profile, _, None) => is_small || profile::offer_ui(ui),
        };
        if must_start {
            self.start(scene.console);
            ui.request_repaint();
        }
    }

    fn toolbar_ui(&mut self, ui: &mut Ui, console: &Console) {
        let views = [(View::Profile, "Profile"), (View::Breakdown, "Breakdown")];
        self.view = segmented(ui, CONTROL_HEIGHT, self.view, &views).unwrap_or(self.view);
        text::subdued(ui, "of");
        let width = (ui.available_width() - 140.0).clamp(120.0, 420.0);
        if let Some(query) = scope::select_ui(ui, console, &self.source, width) {
            self.set_scope(query);
        }
        let is_running = match self.view {
            View::Profile => self.profile.as_ref().map(Run::is_running),
            View::Breakdown => self.breakdown.as_ref().map(|table| table.run.is_running()),
        };
        from_right(ui, |ui| match is_running {
            Some(true) if Button::new("Stop counting").icon(Icon::CircleStop).clicked(ui) => {
                match self.view {
                    View::Profile => self.profile.iter_mut().for_each(Run::stop),
                    View::Breakdown => self.breakdown.iter_mut().for_each(|table| table.run.stop()),
                }
            }
            Some(false) if Button::new("Count again").icon(Icon::RefreshCw).clicked(ui) => {
                self.start(console)
            }
            _ => {}
        });
    }

    fn question_ui(&mut self, ui: &mut Ui, console: &Console) {
        text::subdued(ui, "By");
        let by = self.question.by.first();
        if let Some(Some(facet)) = self.picker.ui(ui, console, &self.source, Purpose::By, by) {
            self.break_down_by(facet);
        }
        ui.add_space(6.0);
        text::subdued(ui, "Sum");
        if let Some(sum) = self.picker.ui(ui, console, &self.source, Purpose::Sum, self.question.sum.as_ref())
        {
            (self.question.sum, self.breakdown) = (sum, None);
        }
    }

    /// Returns whether a facet was chosen.
    fn choice_ui(&mut self, ui: &mut Ui) -> bool {
        let explanation = "Choose a field, a header or a span of time above. In the list of messages, every \
                           value also has Break down by in its right-click menu.";
        let placeholder = Placeholder::new(Icon::ChartBar, "Count messages by a field", explanation);
        let chosen = placeholder.show(ui, ["By key", "By partition"].map(Button::new));
        self.question.by.extend(chosen.map(|at| if at == 0 { Facet::key() } else { Facet::Partition }));
        chosen.is_some()
    }
}
