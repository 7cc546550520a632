//! The config editor, for a topic or a broker, and the forms that change or compare configs.

mod bulk;
mod compare;
mod details;
mod drafts;
mod editor;
mod save;

use std::cell::RefCell;

use egui::Ui;

pub use save::SaveConfigsDialog;

use crate::client::kafka::{Resource, Topic};
use crate::common::configs::Entry;
use crate::window::brokers::{BROKER_CONFIG, BROKERS, BrokersSection, LOGGERS, broker_in_view};
use crate::window::console::{
    Action, Console, Location, Pace, Page, Remote, Scene, Section, SectionInfo, TOPICS, Watched,
};
use crate::window::topics::topic_page_ui;
use crate::window::widgets::Icon;
use bulk::BulkConfig;
use compare::Compare;
use editor::ConfigEditor;

pub const TOPIC_CONFIG: &str = "config";
const CLUSTER_DEFAULT: &str = "cluster-default";

/// A topic's Config tab. It also holds the editor for the brokers' tabs.
#[derive(Default)]
pub struct ConfigsSection {
    entries: Watched<Remote<Vec<Entry>>>,
    editor: RefCell<ConfigEditor>,
}

#[derive(Clone, Copy)]
pub enum BrokerConfigsSection {
    Broker,
    ClusterDefault,
    Loggers,
}

fn resource_in_view(console: &Console) -> Option<Resource> {
    match console.page.section {
        TOPIC_CONFIG => Some(Resource::Topic(console.open_topic()?.name.clone())),
        BROKER_CONFIG => broker_in_view(console).map(Resource::Broker),
        LOGGERS => broker_in_view(console).map(Resource::Loggers),
        CLUSTER_DEFAULT => Some(Resource::ClusterDefault),
        _ => None,
    }
}

fn page_of(resource: &Resource) -> Page {
    match resource {
        Resource::Topic(name) => Page::about(TOPIC_CONFIG, name),
        Resource::Broker(id) => Page::about(BROKER_CONFIG, id.to_string()),
        Resource::ClusterDefault => Page::of(CLUSTER_DEFAULT),
        Resource::Loggers(id) => Page::about(LOGGERS, id.to_string()),
    }
}

impl ConfigsSection {
    fn editor_ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let Some(resource) = resource_in_view(scene.console) else { return };
        let asked = resource.clone();
        let entries =
            self.entries.fetch_uncached(scene.console, &resource, Pace::WithListing, move |cluster| {
                cluster.describe_configs(&asked)
            });
        self.editor.borrow_mut().ui(ui, scene, &resource, &entries);
    }
}

impl Section for ConfigsSection {
    fn info(&self) -> SectionInfo {
        SectionInfo {
            id: TOPIC_CONFIG,
            title: "Config",
            icon: Icon::Settings2,
            location: Location::ItemOf(TOPICS),
        }
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        topic_page_ui(ui, scene, |ui, scene, _| self.editor_ui(ui, scene));
    }

    fn banner_ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        self.editor.borrow().drafts.left_behind_ui(ui, scene);
    }

    fn topic_actions(&self, _: &Console, topic: &Topic) -> Vec<Action> {
        vec![
            Action::page("Edit config", Icon::Settings2, Page::about(TOPIC_CONFIG, &topic.name)),
            Action::on_topic("Compare configs…", Icon::GitCompare, topic, |_, scene, topic| {
                scene.open(Compare::new(scene.console.cluster_key, &topic.name))
            }),
        ]
    }

    fn topic_list_actions(&self, console: &Console, filter: &str) -> Vec<Action> {
        let filter = filter.to_owned();
        let change = Action::new("Change many topics…", Icon::ListChecks, move |scene| {
            scene.open(BulkConfig::new(&filter))
        });
        vec![change.disabled_reason(console.read_only_reason())]
    }

    fn unfinished_work(&self, console: &Console) -> Vec<String> {
        self.editor.borrow().drafts.unsaved(console)
    }
}

impl Section for BrokerConfigsSection {
    fn info(&self) -> SectionInfo {
        let (id, title) = match self {
            Self::Broker => (BROKER_CONFIG, "Config"),
            Self::ClusterDefault => (CLUSTER_DEFAULT, "Cluster default"),
            Self::Loggers => (LOGGERS, "Loggers"),
        };
        SectionInfo { id, title, icon: Icon::Settings2, location: Location::TabOf(BROKERS) }
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let console = scene.console;
        console.section::<BrokersSection>().header_ui(ui, scene);
        console.section::<ConfigsSection>().editor_ui(ui, scene);
    }

    fn actions(&self, console: &Console) -> Vec<Action> {
        let label = match self {
            Self::Broker => "Edit broker config",
            Self::ClusterDefault => "Edit the cluster default",
            Self::Loggers => "Edit broker loggers",
        };
        Vec::from_iter(
            console.listing().map(|_| Action::page(label, Icon::Settings2, Page::of(self.info().id))),
        )
    }
}
