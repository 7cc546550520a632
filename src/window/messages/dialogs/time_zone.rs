use egui::{Context, ScrollArea, Ui};

use crate::window::console::{Console, Dialog, Flow, Preference, Scene};
use crate::window::messages::browsers::BrowserCommand;
use crate::window::widgets::{Button, DialogResult, Input, ListRow, Modal, text};

const SYSTEM: &str = "System time zone";

pub struct ChooseTimeZone {
    names: Vec<String>,
    filter: String,
    chosen: String,
}

impl ChooseTimeZone {
    pub fn new(console: &Console) -> Self {
        let mut places: Vec<String> = jiff::tz::db().available().map(|name| name.to_string()).collect();
        places.retain(|name| {
            name.contains('/') && !["Etc/", "posix/", "right/"].iter().any(|prefix| name.starts_with(prefix))
        });
        places.sort();
        let chosen = Some(console.settings.browser.time_zone.clone()).filter(|name| !name.is_empty());
        Self {
            names: [SYSTEM.to_owned(), "UTC".to_owned()].into_iter().chain(places).collect(),
            filter: String::new(),
            chosen: chosen.unwrap_or(SYSTEM.to_owned()),
        }
    }

    fn list_ui(&mut self, ui: &mut Ui) {
        text::subdued(ui, "All times in the window are shown and entered in this time zone.");
        let is_typed = Input::new("Find a zone", &mut self.filter)
            .placeholder("A city, or UTC")
            .first(ui)
            .show(ui)
            .changed();
        let wanted = self.filter.trim().to_lowercase().replace(' ', "_");
        let shown: Vec<&String> =
            self.names.iter().filter(|name| name.to_lowercase().contains(&wanted)).collect();
        if let Some(first) = shown.first().filter(|_| is_typed) {
            self.chosen.clone_from(first);
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        let height = 7.5 * ListRow::HEIGHT;
        let list = ScrollArea::vertical().max_height(height).min_scrolled_height(height).auto_shrink(false);
        list.show_rows(ui, ListRow::HEIGHT, shown.len(), |ui, visible| {
            for name in &shown[visible] {
                let now =
                    if *name == SYSTEM { Ok(jiff::Zoned::now()) } else { jiff::Timestamp::now().in_tz(name) };
                let detail = now.ok().map(|now| now.strftime("%H:%M %Z").to_string());
                if ListRow::new(name).detail(detail).selected(**name == self.chosen).show(ui).clicked() {
                    self.chosen.clone_from(name);
                }
            }
        });
    }
}

impl Dialog for ChooseTimeZone {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let modal = Modal::new("Time zone", Button::new("Use this zone").primary());
        let result = modal.show(ctx, |ui| self.list_ui(ui), None::<fn(&mut Ui)>);
        if result != DialogResult::Submit {
            return result.into();
        }
        let name = if self.chosen == SYSTEM { String::new() } else { self.chosen.clone() };
        scene.run(BrowserCommand::SetPreference(Preference::TimeZone(name)));
        Flow::Close
    }
}
