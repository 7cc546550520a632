use egui::{Context, Ui};

use crate::console::browser::{BrowserCommand, Preference, SavedSearch, Search};
use crate::ui::dialogs::{Dialog, Flow};
use crate::ui::scene::Scene;
use crate::ui::widgets::{Button, Field, Input, Modal, Verdict, text};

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
                .hint("It is offered on every topic")
                .input(ui, Input::new("Name", &mut self.name).first(ui));
        };
        let verdict = modal.show(ctx, body, None::<fn(&mut Ui)>);
        if verdict != Verdict::Submit {
            return verdict.into();
        }
        scene.run(BrowserCommand::Prefer(Preference::SaveSearch(SavedSearch {
            name,
            search: self.search.clone(),
        })));
        Flow::Close
    }
}
