//! The message browser: a toolbar, the list, and the inspector beside it.

mod actions;
mod columns;
pub(super) mod document;
mod headers;
mod inspector;
mod list;
mod marks;
mod payload;
mod search;
mod status;
mod tabs;
mod toolbar;

use std::collections::HashMap;

use egui::{Frame, Key, Panel, Ui};

pub use actions::{actions, topic_actions_ui};
pub use status::progress_bar;
pub use tabs::tabs_ui;

use super::trouble;
use crate::console::browser::{BrowserCommand, Query, View};
use crate::console::{Browser, Start, Topic};
use crate::ui::dialogs::SendMessage;
use crate::ui::scene::Scene;
use crate::ui::theme::palette;
use crate::ui::widgets::{Button, Icon, Modal, Placeholder, band, loading, rule};

#[derive(Default)]
pub struct MessageList {
    /// By browser.
    tabs: HashMap<uuid::Uuid, Tab>,
}

#[derive(Default)]
struct Tab {
    toolbar: toolbar::Toolbar,
    search: search::SearchBar,
    list: list::List,
    inspector: inspector::Inspector,
}

impl MessageList {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, topic: &Topic) {
        let reading = &scene.console.reading;
        self.tabs.retain(|id, _| reading.is_open(*id));
        if let Some(browser) = &reading.browser {
            self.tabs.entry(browser.id).or_default().ui(ui, scene, browser, topic);
        }
    }
}

impl Tab {
    fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser, topic: &Topic) {
        band(ui, 10, |ui| {
            self.toolbar.ui(ui, scene, browser, topic, &self.list);
            self.search.ui(ui, scene, browser);
        });
        rule(ui);
        status::scan_ui(ui, scene, browser);
        status::paging_ui(ui, scene, browser);
        if let Some(inspection) = &browser.inspection {
            let widest = (ui.available_width() - 300.0).max(300.0);
            let usual = (ui.available_width() * 0.4).clamp(330.0, 440.0);
            let panel = Panel::right("inspector")
                .default_size(scene.remembered_width("inspector", usual))
                .size_range(300.0..=widest);
            let frame = Frame::new().fill(palette(ui).panel);
            let shown =
                panel.frame(frame).show(ui, |ui| self.inspector.ui(ui, scene, browser, inspection, topic));
            scene.remember_width(ui, "inspector", shown.response.rect.width());
            let is_free = !Modal::is_any_open(ui) && !egui::Popup::is_any_open(ui);
            if is_free && ui.input(|input| input.key_pressed(Key::Escape)) {
                scene.run(BrowserCommand::Inspect(None));
            }
        }
        match &browser.failure {
            _ if !browser.rows.is_empty() => {
                ui.shrink_clip_rect(ui.available_rect_before_wrap());
                status::caveats_ui(ui, scene, browser);
                self.list.ui(ui, scene, browser);
            }
            Some(failure) if browser.query.needs_scan() => {
                status::search_failure_ui(ui, scene, browser, failure)
            }
            Some(failure) => trouble::failure_ui(ui, scene, failure),
            None if browser.is_loading() => {
                loading(ui, if browser.scan.is_some() { "Searching" } else { "Reading messages" })
            }
            None => {
                status::caveats_ui(ui, scene, browser);
                empty_ui(ui, scene, browser, topic);
            }
        }
    }
}

fn empty_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser, topic: &Topic) {
    let Query { span, search, view, .. } = &browser.query;
    if !browser.gaps.is_empty() || browser.is_stopped && browser.scan.is_none() {
        let explanation = "Part of the topic was not read, so it may have messages that belong here.";
        Placeholder::new(Icon::SearchX, "No messages so far", explanation).show(ui, []);
        return;
    }
    if browser.query != Query::default() && (topic.message_count() != Some(0) || browser.scan.is_some()) {
        let (title, explanation) = match span.start {
            _ if browser.scan.as_ref().is_some_and(|scan| !scan.is_finished) => {
                ("Nothing matches so far", "The search was stopped before its end.")
            }
            _ if browser.scan.as_ref().is_some_and(|scan| scan.tally.may_lack_hits()) => {
                ("No hits so far", "The messages that could not be searched may hold some.")
            }
            _ if search.is_some() => ("Nothing matches", "Try other words, or a wider range."),
            _ if *view != View::All => ("Nothing here", "No key has a value in this range."),
            _ if span.until.is_some() => ("Nothing here", "No message is from between these times."),
            Start::Offset(_) => ("Nothing here", "No message has this offset or a later one."),
            Start::Time(_) => ("Nothing here", "No message is from this time or later."),
            Start::Newest | Start::Oldest => ("Nothing here", "These partitions have no messages."),
        };
        if Placeholder::new(Icon::SearchX, title, explanation)
            .show(ui, [Button::new("Show the newest")])
            .is_some()
        {
            scene.run(BrowserCommand::Browse(Query::default()));
        }
        return;
    }
    let explanation = match browser.is_tailing() {
        _ if browser.open_transactions().is_some() => "None is committed yet.",
        true => "Messages appear here as soon as a program sends them.",
        false => "Turn on Live to see messages as they arrive.",
    };
    let writes = ["Send the first one…", "Generate some…"]
        .map(|label| Button::new(label).unless(scene.console.write_obstacle()));
    match Placeholder::new(Icon::Inbox, "No messages", explanation).show(ui, writes) {
        Some(0) => scene.open(SendMessage::new(ui, topic)),
        Some(_) => scene.open(crate::ui::dialogs::messages::Generate::new(topic)),
        None => {}
    }
}
