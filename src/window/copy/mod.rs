//! Copying a topic, with its configs and schemas, to another cluster or space.

mod dialog;
mod form;
mod jobs;

use crate::client::kafka::Topic;
use crate::window::console::{Action, Console, Location, Section, SectionInfo};
use crate::window::widgets::Icon;
use dialog::CopyTopic;

pub struct CopySection;

impl Section for CopySection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: "copy", title: "Copy", icon: Icon::CopyPlus, location: Location::MenusOnly }
    }

    fn topic_actions(&self, console: &Console, topic: &Topic) -> Vec<Action> {
        let label = if console.capabilities().is_local { "Copy topic…" } else { "Copy to the sandbox…" };
        vec![Action::on_topic(label, Icon::CopyPlus, topic, |_, scene, topic| {
            scene.open(CopyTopic::new(scene.console, topic))
        })]
    }
}
