use super::dialogs::Dialog;
use crate::console::{Answer, Command, Console, Page, Question};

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

    pub fn open(&mut self, dialog: impl Dialog + 'static) {
        self.opened_dialog = Some(Box::new(dialog));
    }
}
