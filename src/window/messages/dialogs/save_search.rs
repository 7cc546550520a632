use egui::{Context, Ui};

use crate::client::messages::Search;
use crate::window::console::{Dialog, Flow, Preference, SavedSearch, Scene};
use crate::window::messages::browsers::BrowserCommand;
use crate::window::widgets::{Button, DialogResult, Field, Input, Modal, text};

pub struct SaveSearch {
    name: String,
    search: Search,
}

impl SaveSearch {
    pub fn new(search: Search) -> Self {
        Self { name: String::new(), search }
    }
}

impl Dialog for SaveSearch {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let name = self.name.trim().to_owned();
        let is_taken = scene.console.settings.browser.saved.iter().any(|saved| saved.name == name);
        let submit = Button::new(if is_taken { "Replace" } else { "Save" }).primary();
        let modal = Modal { can_submit: !name.is_empty(), ..Modal::new("Save this search", submit) };
        let body = |ui: &mut Ui| {
            text::mono(ui, &self.search.text);
            Field::default()
                .hint("A saved search is available in every topic")
                .input(ui, Input::new("Name", &mut self.name).first(ui));
        };
        let result = modal.show(ctx, body, None::<fn(&mut Ui)>);
        if result != DialogResult::Submit {
            return result.into();
        }
        scene.run(BrowserCommand::SetPreference(Preference::SaveSearch(SavedSearch {
            name,
            search: self.search.clone(),
        })));
        Flow::Close
    }
}
