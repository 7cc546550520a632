use egui::Context;

use super::Parts;
use crate::client::cluster_file::ClusterFile;
use crate::client::connection::typed_path;
use crate::common::files::write_privately;
use crate::window::console::{Dialog, Flow, Scene, Task, TaskState, run_form};
use crate::window::widgets::{Button, DialogResult, Field, Modal, PathField, PickerKind, text};

#[derive(Default)]
pub struct ExportCluster {
    parts: Parts,
    path: String,
    task: Task,
}

impl Dialog for ExportCluster {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (console, path, parts) = (scene.console, typed_path(&self.path, None), self.parts.chosen());
        let title = format!("Export {}", console.cluster_name());
        let modal = Modal {
            width: 540.0,
            can_submit: path.is_some() && !parts.is_empty(),
            ..Modal::new(&title, Button::new("Export").primary())
        };
        let result = run_form(ctx, modal, &self.task, |ui| {
            text::body(
                ui,
                "The file is sorted, so it suits version control. It holds no message and no password, and only the topics that this login can see.",
            );
            self.parts.ui(ui);
            let field = Field::default().hint("An existing file with this name is replaced.");
            PathField {
                placeholder: "Such as ~/project/cluster.toml",
                field,
                is_first: true,
                ..PathField::new("File", PickerKind::Save)
            }
            .show(ui, &mut self.path);
        });
        if let (DialogResult::Submit, Some(path)) = (result, path) {
            let (open, task) = (console.opener(console.cluster_key), self.task.clone());
            task.set(TaskState::Working);
            console.jobs.start_detached(move |reporter| {
                let file = open()
                    .and_then(|cluster| ClusterFile::of(&cluster, &parts))
                    .map_err(|error| error.message);
                let write = |file: ClusterFile| {
                    write_privately(&path, file.to_toml().as_bytes()).map_err(|error| {
                        format!("Cannot write {}: {error}. Choose another location.", path.display())
                    })
                };
                let outcome = file.and_then(write).map(|()| format!("Saved {}", path.display()));
                reporter.report(move |console| console.finish_task(task, outcome));
            });
        }
        result.into()
    }
}
