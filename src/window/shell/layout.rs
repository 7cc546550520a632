//! The window's layout: the status bar, the sidebar, and the page in view.

use egui::{CentralPanel, Frame, Margin, Panel, Ui};

use super::notices::Notices;
use super::{sidebar, status_bar};
use crate::window::console::{Scene, Visit};
use crate::window::page::{figures, header, placeholders};
use crate::window::theme::palette;

#[derive(Default)]
pub struct Screens {
    /// The visit that was drawn in the last frame.
    visit: Visit,
    notices: Notices,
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
        if std::mem::replace(&mut self.visit, scene.console.visit()) != scene.console.visit() {
            figures::note_page_opened(ui);
        }
        CentralPanel::no_frame().frame(Frame::new().fill(p.panel)).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            self.notices.strips_ui(ui, scene);
            page_ui(ui, scene);
        });
    }
}

fn page_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let console = scene.console;
    console.sections().for_each(|section| section.watch(console));
    match console.section_with_id(console.page.section).filter(|_| console.listing().is_some()) {
        Some(section) => section.ui(ui, scene),
        None => {
            header::ui(ui, scene, |_, _| {});
            placeholders::without_listing_ui(ui, scene);
        }
    }
}
