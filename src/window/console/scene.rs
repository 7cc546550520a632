use super::dialog::Dialog;
use super::listing_watch::Rows;
use super::page::Page;
use super::settings::Favourite;
use super::task::Task;
use super::{ClusterKey, Console};
use crate::client::change::Change;

/// A feature's own request to change its state between frames.
pub trait Command: 'static {
    fn run(self, console: &mut Console);
}

type Update = Box<dyn FnOnce(&mut Console)>;

/// What a page can read during a frame, and the updates that it queues for after the frame.
pub struct Scene<'a> {
    pub console: &'a Console,
    pub updates: Vec<Update>,
    pub opened_dialog: Option<Box<dyn Dialog>>,
}

impl<'a> Scene<'a> {
    pub fn new(console: &'a Console) -> Self {
        Self { console, updates: Vec::new(), opened_dialog: None }
    }

    pub fn update(&mut self, change: impl FnOnce(&mut Console) + 'static) {
        self.updates.push(Box::new(change));
    }

    pub fn run(&mut self, command: impl Command) {
        self.update(|console| command.run(console));
    }

    /// Applies a change to the cluster in view.
    pub fn apply(&mut self, change: impl Change + Send + 'static, task: &Task) {
        self.apply_then(change, task, |_| {});
    }

    pub fn apply_then(
        &mut self,
        change: impl Change + Send + 'static,
        task: &Task,
        on_success: impl FnOnce(&mut Console) + Send + 'static,
    ) {
        self.console.apply_change(self.console.cluster_key, Box::new(change), task.clone(), on_success);
    }

    /// Goes to another page of the cluster in view.
    pub fn go(&mut self, page: Page) {
        self.go_to(self.console.cluster_key, page);
    }

    pub fn go_to(&mut self, key: ClusterKey, page: Page) {
        self.update(move |console| console.go(key, page));
    }

    /// For a page that is about all spaces. An open space stays open, so that Topics leads back to it.
    pub fn go_to_sandbox(&mut self, page: Page) {
        let open = self.console.cluster_key;
        self.go_to(if open.is_sandbox() { open } else { ClusterKey::SANDBOX }, page);
    }

    pub fn toggle_favourite(&mut self, favourite: Favourite) {
        self.update(|console| console.toggle_favourite(favourite));
    }

    pub fn show_topic_rows(&mut self, rows: Rows) {
        if self.console.cluster().is_some_and(|state| state.topic_rows != rows) {
            self.update(|console| console.show_topic_rows(rows));
        }
    }

    /// A side panel's width as the user last left it.
    pub fn remembered_width(&self, panel: &str, default: f32) -> f32 {
        self.console.settings.layout.widths.get(panel).copied().unwrap_or(default)
    }

    /// Call with the panel's width each frame. It is stored when a drag has changed it.
    pub fn remember_width(&mut self, ui: &egui::Ui, panel: &'static str, width: f32) {
        if ui.drag_stopped_id().is_some() && (self.remembered_width(panel, 0.0) - width).abs() >= 1.0 {
            self.update(move |console| {
                console.change_settings(move |settings| {
                    settings.layout.widths.insert(panel.to_owned(), width.round());
                })
            });
        }
    }

    pub fn open(&mut self, dialog: impl Dialog + 'static) {
        self.opened_dialog = Some(Box::new(dialog));
    }
}
