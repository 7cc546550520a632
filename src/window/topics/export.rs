//! Saving a cluster's topics as a file that a sandbox can start from.

use egui::Context;

use crate::client::connection::typed_path;
use crate::client::kafka::Topic;
use crate::client::topics::TopicsExport;
use crate::common::units::count_of;
use crate::window::console::{Console, Dialog, Flow, Scene, Task, TaskState, run_form};
use crate::window::widgets::{Button, DialogResult, Field, Input, Modal, PathField, PickerKind, text};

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
            count => count.parse::<u64>().map_err(|_| "Enter a whole number".to_owned()),
        };
        let (label, path) =
            (format!("Export {}", count_of(topics.len(), "topic")), typed_path(&self.path, None));
        let can_submit = !topics.is_empty() && path.is_some();
        let modal = Modal {
            width: 540.0,
            can_submit,
            ..Modal::new("Export a topics file", Button::new(&label).primary())
        };
        let result = run_form(ctx, modal, &self.task, |ui| {
            text::body(
                ui,
                "Keep this file in your repository. Anyone can then run hubdeck serve --topics FILE to start a sandbox with these topics and configs.",
            );
            ui.columns_const(|[filter, records]| {
                Field::default().input(
                    filter,
                    Input::new("Topic name contains", &mut self.filter).placeholder("Anything").mono(),
                );
                let input =
                    Input::new("Newest messages per topic", &mut self.records_each).placeholder("None");
                Field::checked(records_each.clone()).input(records, input);
            });
            let field = Field::default()
                .hint("An existing file with this name is replaced. The first line of the file shows how to start a sandbox from it.");
            PathField {
                placeholder: "Such as ~/project/topics.toml",
                field,
                ..PathField::new("File", PickerKind::Save)
            }
            .show(ui, &mut self.path);
        });
        if let (DialogResult::Submit, Ok(records_each), Some(path)) = (result, records_each, path) {
            let export = TopicsExport { path, topics: topics.into_iter().cloned().collect(), records_each };
            export_topics(scene.console, export, self.task.clone());
        }
        result.into()
    }
}

fn export_topics(console: &Console, export: TopicsExport, task: Task) {
    let cluster = console.opener(console.cluster_key);
    task.set(TaskState::Working);
    console.jobs.start_detached(move |reporter| {
        let outcome = cluster().and_then(|cluster| export.run(&cluster)).map_err(|error| error.message);
        reporter.report(move |console| console.finish_task(task, outcome));
    });
}
