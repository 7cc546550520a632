//! The message browser: a toolbar, the list, and the inspector beside it.

mod actions;
mod browsers;
mod columns;
mod conditions;
mod dead_letters;
mod dialogs;
mod document;
mod follow;
mod headers;
mod inspector;
mod list;
mod marks;
mod partition_choice;
mod payload;
mod row_menu;
mod schema_link;
mod search;
mod sorting;
mod status;
mod tabs;
mod timeline;
mod toolbar;
mod value_menu;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use egui::{Frame, Key, Panel, Ui};

pub use conditions::{describe_condition, open_breakdown, show_in_list, take_wanted_breakdown};
pub use dialogs::partitioner_ui;

pub use follow::take_followed_value;
pub use inspector::{Inspected, Inspector};
pub use payload::preview_ui;
pub use status::{footer_ui, progress_bar};

use crate::client::kafka::{Start, Topic};
use crate::client::messages::{Facet, Query, View};
use crate::window::console::{Action, Console, Location, MESSAGES, Scene, Section, SectionInfo, TOPICS};
use crate::window::page::placeholders;
use crate::window::theme::palette;
use crate::window::topics::topic_page_ui;
use crate::window::widgets::{Button, Icon, Modal, Placeholder, band, loading, rule};
use browsers::{Browser, BrowserCommand, Browsers};
use dialogs::SendMessage;

#[derive(Default)]
pub struct MessagesSection {
    browsers: RefCell<Browsers>,
    /// By browser.
    tabs: RefCell<HashMap<uuid::Uuid, Tab>>,
    followed_value: Cell<Option<follow::FollowedValue>>,
    wanted_breakdown: Cell<Option<Facet>>,
}

#[derive(Default)]
struct Tab {
    toolbar: toolbar::Toolbar,
    search: search::SearchBar,
    timeline: timeline::TimelineStrip,
    list: list::List,
    inspector: inspector::Inspector,
}

impl Section for MessagesSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: MESSAGES, title: "Messages", icon: Icon::Inbox, location: Location::ItemOf(TOPICS) }
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        topic_page_ui(ui, scene, |ui, scene, topic| {
            let (browsers, mut tabs) = (self.browsers.borrow(), self.tabs.borrow_mut());
            tabs.retain(|id, _| browsers.is_open(*id));
            if let Some(browser) = &browsers.browser {
                tabs.entry(browser.id).or_default().ui(ui, scene, browser, topic);
            }
        });
    }

    fn banner_ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        tabs::tabs_ui(ui, scene);
    }

    fn actions(&self, console: &Console) -> Vec<Action> {
        actions::display_actions(console)
    }

    fn topic_actions(&self, console: &Console, topic: &Topic) -> Vec<Action> {
        actions::topic_actions(console, topic)
    }

    fn update(&self, console: &mut Console) {
        self.browsers.borrow_mut().sync_tabs(console);
    }

    fn refresh(&self, console: &mut Console) {
        self.browsers.borrow_mut().reread(console);
    }

    fn unfinished_work(&self, _: &Console) -> Vec<String> {
        self.browsers.borrow().unfinished_transfers().collect()
    }

    fn close(&self) {
        self.browsers.borrow_mut().end_transfers();
    }
}

/// Goes to one partition's messages, from `offset` on or else the newest.
pub fn open_messages(scene: &mut Scene<'_>, topic: &str, partition: i32, offset: Option<i64>) {
    scene.run(BrowserCommand::OpenAt { topic: topic.to_owned(), partition, offset });
}

/// What the message list shows, if it is open on this topic.
pub fn open_query(console: &Console, topic: &str) -> Option<Query> {
    let browsers = console.section::<MessagesSection>().browsers.borrow();
    browsers.browser.as_ref().filter(|browser| browser.topic == topic).map(|browser| browser.query.clone())
}

impl Tab {
    fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser, topic: &Topic) {
        band(ui, 6, |ui| {
            ui.spacing_mut().item_spacing.y = 4.0;
            self.toolbar.ui(ui, scene, browser, topic, &self.list);
            self.search.ui(ui, scene, browser);
            conditions::conditions_ui(ui, scene, browser);
        });
        // An empty topic has nothing to show, and a time range must always have its way back.
        if !browser.rows.is_empty() || browser.is_loading() || browser.query != Query::default() {
            self.timeline.ui(ui, scene, browser);
        }
        rule(ui);
        status::scan_ui(ui, scene, browser);
        status::paging_ui(ui, scene, browser);
        if let Some(inspection) = &browser.inspection {
            let widest = (ui.available_width() - 340.0).max(300.0);
            let default = (ui.available_width() * 0.4).clamp(330.0, 560.0);
            // egui keeps a panel's size under its id, so a much larger window needs another id to get its default.
            let panel = Panel::right(egui::Id::unique(("inspector", default as i32 / 100)))
                .default_size(scene.remembered_width("inspector", default))
                .size_range(300.0..=widest);
            let frame = Frame::new().fill(palette(ui).panel);
            let shown =
                panel.frame(frame).show(ui, |ui| self.inspector.ui(ui, scene, browser, inspection, topic));
            scene.remember_width(ui, "inspector", shown.response.rect.width());
            let can_take_keys = !Modal::is_any_open(ui) && !egui::Popup::is_any_open(ui);
            if can_take_keys && ui.input(|input| input.key_pressed(Key::Escape)) {
                scene.run(BrowserCommand::Inspect(None));
            }
        }
        match &browser.failure {
            _ if !browser.rows.is_empty() => {
                ui.shrink_clip_rect(ui.available_rect_before_wrap());
                status::warnings_ui(ui, scene, browser);
                self.list.ui(ui, scene, browser);
            }
            Some(failure) if browser.query.needs_scan() => {
                status::search_failure_ui(ui, scene, browser, failure)
            }
            Some(failure) => placeholders::failure_ui(ui, scene, failure),
            None if browser.is_loading() => {
                loading(ui, if browser.scan.is_some() { "Searching" } else { "Reading messages" })
            }
            None => {
                status::warnings_ui(ui, scene, browser);
                empty_ui(ui, scene, browser, topic);
            }
        }
    }
}

fn empty_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser, topic: &Topic) {
    let Query { span, search, view, .. } = &browser.query;
    if !browser.gaps.is_empty() || browser.is_stopped && browser.scan.is_none() {
        let explanation = "Part of the topic was not read, so it may have messages that are not shown.";
        Placeholder::new(Icon::SearchX, "No messages so far", explanation).show(ui, []);
        return;
    }
    if browser.query != Query::default() && (topic.message_count() != Some(0) || browser.scan.is_some()) {
        let (title, explanation) = match span.start {
            _ if browser.scan.as_ref().is_some_and(|scan| !scan.is_finished) => {
                ("Nothing matches so far", "The search was stopped before it finished.")
            }
            _ if browser.scan.as_ref().is_some_and(|scan| scan.stats.may_lack_hits()) => {
                ("No hits so far", "Some messages could not be searched, and they may contain hits.")
            }
            _ if search.is_some() => ("Nothing matches", "Try other words, or a wider range."),
            _ if !browser.query.conditions.is_empty() => ("Nothing matches", "Remove a filter above."),
            _ if *view != View::All => ("Nothing here", "No key has a value in this range."),
            _ if span.until.is_some() => ("Nothing here", "There are no messages in this time range."),
            Start::Offset(_) => ("Nothing here", "No message has this offset or a later one."),
            Start::Time(_) => ("Nothing here", "There are no messages at or after this time."),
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
    let explanation = if browser.open_transactions().is_some() {
        "No message has been committed yet."
    } else if browser.is_tailing() {
        "Messages appear here as soon as a program sends them."
    } else {
        "Turn on Live to see messages as they arrive."
    };
    let writes = ["Send the first one…", "Generate some…"]
        .map(|label| Button::new(label).disabled_reason(scene.console.read_only_reason()));
    match Placeholder::new(Icon::Inbox, "No messages", explanation).show(ui, writes) {
        Some(0) => scene.open(SendMessage::new(ui, topic)),
        Some(_) => scene.open(dialogs::Generate::new(topic)),
        None => {}
    }
}
