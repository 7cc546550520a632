//! The window's layout, and what each screen remembers between frames.

mod broker;
mod configs;
mod header;
pub mod messages;
mod partitions;
pub mod quota;
pub mod retention;
pub mod sandbox;
mod schemas;
mod sidebar;
pub mod status_bar;
mod toasts;
mod topic;
mod topics;
mod trouble;

use egui::{CentralPanel, Frame, Margin, Panel, Ui};

pub use configs::SharedDraft;

use super::scene::Scene;
use super::theme::palette;
use crate::console::{Page, TopicTab};

#[derive(Default)]
pub struct Screens {
    topics: topics::TopicList,
    messages: messages::MessageList,
    configs: configs::ConfigEditor,
    schemas: schemas::SchemaList,
    sandbox: sandbox::SandboxScreens,
    toasts: toasts::Toasts,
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
            .show(ui, |ui| status_bar::ui(ui, scene));
        Panel::left("sidebar")
            .default_size(216.0)
            .size_range(160.0..=340.0)
            .frame(frame(8))
            .show(ui, |ui| sidebar::ui(ui, scene));
        CentralPanel::no_frame().frame(Frame::new().fill(p.panel)).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            self.page_ui(ui, scene);
        });
        self.toasts.ui(ui, scene);
    }

    fn page_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let console = scene.console;
        let Some(listing) = console.listing() else {
            header::ui(ui, scene, |_, _| {});
            return trouble::without_listing_ui(ui, scene);
        };
        match (&console.page, console.open_topic()) {
            (Page::Schemas, _) => self.schemas.ui(ui, scene),
            (Page::Sandbox(page), _) => self.sandbox.ui(ui, scene, *page),
            (Page::Topics, _) => self.topics.ui(ui, scene, listing),
            (Page::Broker(_), _) => {
                broker::header_ui(ui, scene, listing);
                self.configs.ui(ui, scene);
            }
            (Page::Topic(name, _), None) => topic::missing_ui(ui, scene, name),
            (Page::Topic(_, tab), Some(open)) => {
                topic::header_ui(ui, scene, open, *tab);
                match tab {
                    TopicTab::Messages => self.messages.ui(ui, scene, open),
                    TopicTab::Partitions => partitions::ui(ui, scene, open),
                    TopicTab::Config => self.configs.ui(ui, scene),
                }
            }
        }
    }
}
