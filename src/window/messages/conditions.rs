//! The ways from the list to a breakdown and back, and the conditions that a clicked bar puts on the list.

use egui::Ui;

use super::MessagesSection;
use super::browsers::{Browser, BrowserCommand};
use crate::client::messages::{Condition, Facet, Query};
use crate::client::payload::Preview;
use crate::window::console::{Console, Page, STATS, Scene};
use crate::window::widgets::{Button, Icon, text};

/// Goes to the topic's Stats tab, and counts the messages that its list selects by this facet.
pub fn open_breakdown(scene: &mut Scene<'_>, topic: &str, facet: Facet) {
    scene.console.section::<MessagesSection>().wanted_breakdown.set(Some(facet));
    scene.go(Page::about(STATS, topic));
}

/// The Stats tab fetches the request, because it uses this module and cannot also be used by it.
pub fn take_wanted_breakdown(console: &Console) -> Option<Facet> {
    console.section::<MessagesSection>().wanted_breakdown.take()
}

/// Goes to a topic's list, and runs the query there.
pub fn show_in_list(scene: &mut Scene<'_>, topic: &str, query: Query) {
    scene.run(BrowserCommand::OpenQuery(topic.to_owned(), query));
}

/// `country is FR`.
pub fn describe_condition(console: &Console, Condition { facet, value }: &Condition) -> String {
    let value = match (facet, value.integer(), value.preview()) {
        (Facet::Time(interval), Some(start), _) => {
            format!(
                "from {} until {}",
                console.format_time(start),
                console.format_time(interval.end_of(start))
            )
        }
        (.., Preview::Null) => "null or missing".to_owned(),
        (.., Preview::Empty) => "empty".to_owned(),
        (.., Preview::Text(text) | Preview::Hex(text)) => text,
    };
    format!("{} is {value}", facet.title())
}

/// A button for each condition, which removes it.
pub(super) fn conditions_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser) {
    if browser.query.conditions.is_empty() {
        return;
    }
    ui.horizontal_wrapped(|ui| {
        text::note(ui, "Only where");
        for (at, condition) in browser.query.conditions.iter().enumerate() {
            let label = describe_condition(scene.console, condition);
            let button = Button::new(&label).icon(Icon::X).small().pressed(true);
            if button.show(ui).on_hover_text("Remove this filter").clicked() {
                let mut query = browser.query.clone();
                query.conditions.remove(at);
                scene.run(BrowserCommand::Browse(query));
            }
        }
    });
}
