use egui::{Context, Ui};

use super::{EncoderLookup, typed_path};
use crate::configs::units::{count_of, format_size};
use crate::console::browser::{BrowserCommand, CheckedImport, ImportOptions, Slot, TopicEncoders, Work};
use crate::console::{Task, TaskState, Topic};
use crate::ui::dialogs::{Dialog, Flow, run_form};
use crate::ui::scene::Scene;
use crate::ui::widgets::{Button, Field, Icon, Modal, PathField, Pick, Tone, Verdict, alert, checkbox};

enum Check {
    NotMade,
    Running(Slot<Result<CheckedImport, String>>),
    Made(Result<CheckedImport, String>),
}

pub struct ImportMessages {
    topic: String,
    path: String,
    is_exact: bool,
    encodes: bool,
    lookup: EncoderLookup,
    encoders: TopicEncoders,
    check: Check,
    task: Task,
}

impl ImportMessages {
    pub fn new(topic: &Topic) -> Self {
        Self {
            topic: topic.name.clone(),
            path: String::new(),
            is_exact: false,
            encodes: false,
            lookup: EncoderLookup::default(),
            encoders: TopicEncoders::default(),
            check: Check::NotMade,
            task: Task::default(),
        }
    }

    fn fields_ui(&mut self, ui: &mut Ui) {
        let before = (self.is_exact, self.encodes);
        let field = Field::default().hint("JSON Lines as exported, or CSV with columns called key and value");
        let has_new_path = PathField { field, is_first: true, ..PathField::new("File", Pick::Open) }
            .show(ui, &mut self.path);
        checkbox(ui, &mut self.is_exact, "Keep each message's partition and timestamp");
        let parts = [("keys", &self.encoders.key), ("values", &self.encoders.value)];
        let known: Vec<String> = parts
            .iter()
            .filter_map(|(part, encoder)| Some(format!("{part} as {}", encoder.as_ref()?.label())))
            .collect();
        if !known.is_empty() {
            checkbox(ui, &mut self.encodes, &format!("Encode {}", known.join(" and ")));
        }
        if has_new_path || before != (self.is_exact, self.encodes) {
            self.check = Check::NotMade;
        }
        match &self.check {
            Check::Made(Ok(CheckedImport { summary, .. })) => {
                let amount =
                    format!("{} ({})", count_of(summary.count, "message"), format_size(summary.size_bytes));
                alert(ui, Tone::Success, &format!("Every line is in order. The file holds {amount}."));
                summary.remarks.iter().for_each(|remark| alert(ui, Tone::Warning, remark));
            }
            Check::Made(Err(problem)) => alert(ui, Tone::Error, problem),
            Check::NotMade | Check::Running(_) => {}
        }
    }

    fn start_check(&mut self, scene: &mut Scene<'_>) {
        let TopicEncoders { key, value, .. } =
            if self.encodes { self.encoders.clone() } else { TopicEncoders::default() };
        let options = ImportOptions {
            is_exact: self.is_exact,
            key: key.unwrap_or_default(),
            value: value.unwrap_or_default(),
        };
        self.task.forget_failure();
        let answer = Slot::default();
        self.check = Check::Running(answer.clone());
        scene.run(BrowserCommand::CheckImport {
            topic: self.topic.clone(),
            path: typed_path(&self.path),
            options,
            answer,
        });
    }
}

impl Dialog for ImportMessages {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        if let Some(encoders) = self.lookup.poll(scene, &self.topic) {
            self.encodes = encoders.key.iter().chain(&encoders.value).any(|encoder| encoder.has_schema());
            (self.encoders, self.check) = (encoders, Check::NotMade);
        }
        if let Check::Running(answer) = &self.check
            && let Some(outcome) = answer.take()
        {
            self.check = Check::Made(outcome);
        }
        if matches!(self.task.state(), TaskState::Failed(_)) && matches!(self.check, Check::Made(Ok(_))) {
            self.check = Check::NotMade;
        }
        let (label, can_submit) = match &self.check {
            Check::Made(Ok(checked)) => {
                (format!("Send {}", count_of(checked.summary.count, "message")), checked.summary.count > 0)
            }
            Check::Running(_) => ("Checking…".to_owned(), false),
            Check::NotMade | Check::Made(Err(_)) => {
                ("Check the file".to_owned(), !self.path.trim().is_empty() && self.lookup.pending.is_none())
            }
        };
        let (title, task) =
            (format!("Import into {} in {}", self.topic, scene.console.cluster_name()), self.task.clone());
        let modal = Modal {
            width: 540.0,
            can_submit,
            ..Modal::new(&title, Button::new(&label).icon(Icon::Upload).primary())
        };
        let verdict = run_form(ctx, modal, &task, |ui| self.fields_ui(ui));
        match &self.check {
            _ if verdict != Verdict::Submit => {}
            Check::Made(Ok(checked)) => scene.run(BrowserCommand::Start(Work::Import(checked.clone()), task)),
            _ => self.start_check(scene),
        }
        verdict.into()
    }
}
