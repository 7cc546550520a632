use super::dialogs::Dialog;
use crate::console::browser::BrowserCommand;
use crate::console::{Answer, Command, Console, Page, Question, Rows};

/// What a screen sees, and where it puts what the person asks for.
pub struct Scene<'a> {
    pub console: &'a Console,
    pub commands: Vec<Command>,
    pub opened_dialog: Option<Box<dyn Dialog>>,
}

impl<'a> Scene<'a> {
    pub fn new(console: &'a Console) -> Self {
        Self { console, commands: Vec::new(), opened_dialog: None }
    }

    pub fn run(&mut self, command: impl Into<Command>) {
        self.commands.push(command.into());
    }

    /// Returns where the answer will appear.
    pub fn ask<T>(&mut self, question: impl FnOnce(Answer<T>) -> Question) -> Answer<T> {
        let answer = Answer::default();
        self.run(Command::Ask(question(answer.clone())));
        answer
    }

    /// To another page of the cluster in view.
    pub fn go(&mut self, page: Page) {
        self.run(Command::Go(self.console.cluster_key, page));
    }

    /// To one partition's messages, from `offset` on or else the newest.
    pub fn open_messages(&mut self, topic: &str, partition: i32, offset: Option<i64>) {
        self.run(BrowserCommand::OpenAt { topic: topic.to_owned(), partition, offset });
    }

    pub fn show_rows(&mut self, rows: Rows) {
        if self.console.rows_in_view().is_some_and(|known| *known != rows) {
            self.run(Command::ShowRows(rows));
        }
    }

    /// A side panel's width as the person last left it.
    pub fn remembered_width(&self, panel: &str, default: f32) -> f32 {
        self.console.settings.layout.widths.get(panel).copied().unwrap_or(default)
    }

    /// Call with the panel's width each frame. It is stored when a drag has changed it.
    pub fn remember_width(&mut self, ui: &egui::Ui, panel: &'static str, width: f32) {
        if ui.drag_stopped_id().is_some() && (self.remembered_width(panel, 0.0) - width).abs() >= 1.0 {
            self.run(Command::RememberWidth(panel, width.round()));
        }
    }

    pub fn open(&mut self, dialog: impl Dialog + 'static) {
        self.opened_dialog = Some(Box::new(dialog));
    }
}
