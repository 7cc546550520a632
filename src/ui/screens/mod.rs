//! The window's layout, and what each screen remembers between frames.

mod acls;
mod brokers;
mod configs;
mod figures;
mod groups;
mod header;
mod history;
mod list;
pub mod messages;
mod notices;
mod partitions;
pub mod quota;
pub mod retention;
pub mod sandbox;
mod schemas;
pub mod sidebar;
pub mod status_bar;
pub mod topic;
mod topics;
mod trouble;

use egui::{CentralPanel, Frame, Margin, Panel, Ui};

pub use configs::SharedDraft;

use super::scene::Scene;
use super::theme::palette;
use crate::console::{BrokersTab, ClusterKey, Console, Page, TopicTab};

#[derive(Default)]
pub struct Screens {
    /// Where the window was in the last frame.
    place: Option<(ClusterKey, Page)>,
    topics: topics::TopicList,
    groups: groups::GroupTable,
    group: groups::group::GroupPage,
    health: brokers::ListedHealth,
    history: history::HistoryTable,
    /// For the lists that forget their filter and cursor when they are left.
    finder: list::Finder,
    messages: messages::MessageList,
    configs: configs::ConfigEditor,
    schemas: schemas::SchemaList,
    sandbox: sandbox::SandboxScreens,
    notices: notices::Notices,
}

impl Screens {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let p = palette(ui);
        let frame =
            |horizontal: i8| Frame::new().fill(p.sidebar).inner_margin(Margin::symmetric(horizontal, 0));
        Panel::bottom("status")
            .exact_size(32.0)
            .resizable(false)
            .frame(frame(16))
            .show(ui, |ui| status_bar::ui(ui, scene, |ui, scene| self.notices.pills_ui(ui, scene)));
        if !scene.console.settings.layout.hides_sidebar {
            let sidebar = Panel::left("sidebar")
                .default_size(scene.remembered_width("sidebar", 216.0))
                .size_range(160.0..=340.0);
            let width = sidebar.frame(frame(8)).show(ui, |ui| sidebar::ui(ui, scene)).response.rect.width();
            scene.remember_width(ui, "sidebar", width);
        }
        self.follow(ui, scene.console.cluster_key, &scene.console.page);
        CentralPanel::no_frame().frame(Frame::new().fill(p.panel)).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            self.notices.strips_ui(ui, scene);
            self.configs.drafts.left_behind_ui(ui, scene);
            self.page_ui(ui, scene);
        });
    }

    /// Forgets all but what the person has typed and not saved.
    pub fn reset(&mut self) {
        let drafts = std::mem::take(&mut self.configs.drafts);
        *self = Self::default();
        self.configs.drafts = drafts;
    }

    /// A sentence for each topic or broker that has them.
    pub fn unsaved_edits(&self, console: &Console) -> Vec<String> {
        self.configs.drafts.unsaved(console)
    }

    /// A filter or a cursor means nothing in another list.
    fn follow(&mut self, ctx: &egui::Context, key: ClusterKey, page: &Page) {
        let Some((left_key, left_page)) = self.place.replace((key, page.clone())) else { return };
        if left_key != key {
            self.groups = Default::default();
        }
        if left_key != key || left_page != *page {
            (self.group, self.finder) = Default::default();
            figures::note_page_opened(ctx);
        }
    }

    fn page_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let console = scene.console;
        let Some((listing, panels)) = console.listing().zip(console.panels()) else {
            header::ui(ui, scene, |_, _| {});
            return trouble::without_listing_ui(ui, scene);
        };
        match (&console.page, console.open_topic()) {
            (Page::Schemas, _) => self.schemas.ui(ui, scene),
            (Page::Sandbox(page), _) => self.sandbox.ui(ui, scene, *page),
            (Page::Topics, _) => self.topics.ui(ui, scene, listing),
            (Page::Groups, _) => self.groups.ui(ui, scene, panels),
            (Page::Group(id), _) => self.group.ui(ui, scene, panels, id),
            (Page::Acls, _) => acls::ui(ui, scene, panels, &mut self.finder),
            (Page::History, _) => self.history.ui(ui, scene),
            (Page::Brokers(tab), _) => {
                self.health.update(listing);
                brokers::header_ui(ui, scene, &self.health, &panels.controller, *tab);
                match tab {
                    BrokersTab::Overview => {
                        brokers::overview::ui(ui, scene, &self.health, panels, &mut self.finder)
                    }
                    _ => self.configs.ui(ui, scene),
                }
            }
            (Page::Topic(name, _), None) => topic::missing_ui(ui, scene, name),
            (Page::Topic(_, tab), Some(open)) => {
                topic::header_ui(ui, scene, open, *tab);
                match tab {
                    TopicTab::Messages => self.messages.ui(ui, scene, open),
                    TopicTab::Partitions => {
                        partitions::ui(ui, scene, panels, listing, open, &mut self.finder)
                    }
                    TopicTab::Consumers => groups::consumers_ui(ui, scene, panels, open, &mut self.finder),
                    TopicTab::Config => self.configs.ui(ui, scene),
                }
            }
        }
    }
}
