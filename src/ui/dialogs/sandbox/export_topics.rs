//! Saving a cluster's topics as a file that a sandbox can start from.

use egui::Context;

use crate::configs::units::count_of;
use crate::console::sandbox::{SandboxCommand, TopicsExport};
use crate::console::{Task, Topic, typed_path};
use crate::ui::dialogs::{Dialog, Flow, run_form};
use crate::ui::scene::Scene;
use crate::ui::widgets::{Button, Field, Input, Modal, PathField, Pick, Verdict, text};

#[derive(Default)]
pub struct ExportTopics {
    filter: String,
    records_each: String,
    path: String,
    task: Task,
}

impl Dialog for ExportTopics {
    fn unfinished_work(&self) -> Option<String> {
        self.task.is_working().then(|| "Exporting the topics file has not finished.".to_owned())
    }

    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (part, listed) = (
            self.filter.trim().to_lowercase(),
            scene.console.listing().into_iter().flat_map(|listing| &listing.topics),
        );
        let topics: Vec<&Topic> =
            listed.filter(|topic| !topic.is_internal && topic.name.to_lowercase().contains(&part)).collect();
        let records_each = match self.records_each.trim() {
            "" => Ok(0),
            count => count.parse::<u64>().map_err(|_| "Give a whole number".to_owned()),
        };
        let (label, path) =
            (format!("Export {}", count_of(topics.len(), "topic")), typed_path(&self.path, None));
        let can_submit = !topics.is_empty() && path.is_some();
        let modal = Modal {
            width: 540.0,
            can_submit,
            ..Modal::new("Export a topics file", Button::new(&label).primary())
        };
        let verdict = run_form(ctx, modal, &self.task, |ui| {
            text::body(
                ui,
                "Keep it in your repository, and hubdeck serve --topics FILE gives everyone a sandbox with these topics and configs.",
            );
            ui.columns_const(|[filter, records]| {
                Field::default().input(
                    filter,
                    Input::new("Topics whose name has", &mut self.filter).placeholder("Anything").mono(),
                );
                let input = Input::new("Newest messages of each", &mut self.records_each).placeholder("None");
                Field::checked(records_each.clone()).input(records, input);
            });
            let field = Field::default()
                .hint("A file of that name is replaced. Its first line has the command to start with.");
            PathField {
                placeholder: "Such as ~/project/topics.toml",
                field,
                ..PathField::new("File", Pick::Save)
            }
            .show(ui, &mut self.path);
        });
        if let (Verdict::Submit, Ok(records_each), Some(path)) = (verdict, records_each, path) {
            let export = TopicsExport { path, topics: topics.into_iter().cloned().collect(), records_each };
            scene.run(SandboxCommand::ExportTopics(export, self.task.clone()));
        }
        verdict.into()
    }
}
