//! The topic list, what all tabs of one topic share, and the forms that change a topic.

mod add_partitions;
mod apply_plan;
mod create;
mod delete;
mod export;
mod quota;
mod retention;
mod table;
mod topic;

use std::cell::RefCell;

use egui::{Key, Modifiers, Ui};

pub use add_partitions::AddPartitionsDialog;
pub use quota::{bytes_ui, size_cap};
pub use retention::{RetentionControl, plan_hint_ui, policy_ui};
pub use topic::{PARTITIONS, change_disabled_reason, topic_page_ui};

use crate::client::kafka::Topic;
use crate::window::console::{Action, Console, Location, PerVisit, Scene, Section, SectionInfo, TOPICS};
use crate::window::widgets::Icon;
use create::CreateTopicDialog;
use delete::DeleteTopicDialog;
use export::ExportTopics;
use table::TopicList;
use topic::emptying_disabled_reason;

#[derive(Default)]
pub struct TopicsSection {
    list: PerVisit<TopicList>,
    /// The topic that was just created from this window, for the list to point at.
    created: RefCell<Option<String>>,
}

impl Section for TopicsSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: TOPICS, title: "Topics", icon: Icon::Layers, location: Location::Cluster }
    }

    fn is_about_data(&self) -> bool {
        true
    }

    fn count(&self, console: &Console) -> Option<usize> {
        Some(console.listing()?.topics.len())
    }

    fn shows_broker_figures(&self) -> bool {
        true
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let Some(listing) = scene.console.listing() else { return };
        let created = self.created.borrow_mut().take_if(|name| listing.topic(name).is_some());
        self.list.get(scene.console.visit().cluster).ui(ui, scene, listing, created.as_deref());
    }

    fn actions(&self, console: &Console) -> Vec<Action> {
        let create =
            Action::new("Create topic…", Icon::Plus, |scene| scene.open(CreateTopicDialog::default()));
        Vec::from_iter(
            console
                .listing()
                .map(|_| create.key(Modifiers::COMMAND, Key::N).disabled_reason(console.read_only_reason())),
        )
    }

    fn topic_actions(&self, console: &Console, topic: &Topic) -> Vec<Action> {
        let disabled_reason = change_disabled_reason(console, topic);
        vec![
            Action::on_topic("Add partitions…", Icon::SquarePlus, topic, |_, scene, topic| {
                scene.open(AddPartitionsDialog::new(topic))
            })
            .disabled_reason(disabled_reason),
            Action::on_topic("Copy the topic's name", Icon::Copy, topic, |ctx, _, topic| {
                ctx.copy_text(topic.name.clone())
            }),
            Action::on_topic("Empty topic…", Icon::Eraser, topic, |_, scene, topic| {
                scene.open(DeleteTopicDialog::emptying(topic))
            })
            .destructive()
            .disabled_reason(emptying_disabled_reason(console, topic)),
            Action::on_topic("Delete topic…", Icon::Trash2, topic, |_, scene, topic| {
                scene.open(DeleteTopicDialog::deleting(topic))
            })
            .destructive()
            .disabled_reason(disabled_reason),
        ]
    }

    fn topic_list_actions(&self, _: &Console, _: &str) -> Vec<Action> {
        vec![Action::new("Export a topics file…", Icon::FileDown, |scene| {
            scene.open(ExportTopics::default())
        })]
    }
}
