//! One frame: take in results, draw, and run what was asked for.

#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use egui::{Context, Key, Modifiers, ThemePreference, Ui, ViewportCommand};

use super::actions;
use super::closing::{CloseChoice, Closing};
use super::layout::Screens;
use super::sections::all_sections;
use crate::common::control::case::Case;
use crate::server::sandbox::Sandbox;
use crate::window::connection::{ConnectionDialog, Unlock};
use crate::window::console::{
    ClusterKey, Console, Dialog, Flow, Launch, Scene, Section, ThemeChoice, WindowShape,
};
use crate::window::theme;
use crate::window::widgets::Modal;

pub struct App {
    console: Console,
    screens: Screens,
    /// The last dialog is in front. Only the questions on closing and on unlocking cover another dialog.
    dialogs: Vec<Box<dyn Dialog>>,
    /// The cluster that was in view when the dialogs were opened.
    dialogs_cluster: ClusterKey,
    title: String,
    was_unlocked: bool,
    /// Stored when the window closes.
    shape: Option<WindowShape>,
    /// Set by a signal, to close without asking.
    pub(super) must_quit: Arc<AtomicBool>,
    close_choice: Rc<Cell<CloseChoice>>,
    /// Where the sandbox goes if it is to outlive the window.
    pub(super) kept_sandbox: Rc<Cell<Option<Sandbox>>>,
}

impl App {
    pub fn new(ctx: &Context, launch: Launch) -> Self {
        theme::install(ctx);
        let waker = ctx.clone();
        let console = Console::new(launch, all_sections(), move || waker.request_repaint());
        Self {
            dialogs_cluster: console.cluster_key,
            title: "Hubdeck".to_owned(),
            was_unlocked: false,
            console,
            screens: Screens::default(),
            dialogs: Vec::new(),
            shape: None,
            must_quit: Arc::default(),
            close_choice: Rc::default(),
            kept_sandbox: Rc::default(),
        }
    }

    /// A panic in one screen closes only that screen. The window and the broker keep running.
    fn catch_panics(&mut self, work: impl FnOnce(&mut Self)) {
        if catch_unwind(AssertUnwindSafe(|| work(self))).is_err() {
            self.dialogs.clear();
            self.close_choice.set(CloseChoice::NotAsked);
            self.screens = Screens::default();
            self.console.recover();
        }
    }

    fn frame_ui(&mut self, ui: &mut Ui) {
        self.record_shape(ui);
        let mut scene = Scene::new(&self.console);
        let pressed =
            |modifiers: Modifiers, key: Key| ui.input_mut(|input| input.consume_key(modifiers, key));
        if pressed(Modifiers::NONE, Key::F5) || pressed(Modifiers::COMMAND, Key::R) {
            scene.update(Console::refresh_on_request);
        }
        if ui.input(|input| input.events.contains(&egui::Event::WindowFocused(true))) {
            scene.update(Console::reload_connections);
        }
        if pressed(Modifiers::COMMAND, Key::Q) {
            ui.send_viewport_cmd(ViewportCommand::Close);
        }
        if self.dialogs.is_empty() {
            actions::handle_shortcuts(ui, &mut scene);
            if let Some(file) =
                ui.input(|input| input.raw.dropped_files.last().map(|file| file.path().to_owned()))
            {
                if Case::is_at(&file) {
                    scene.update(move |console| console.open_case(file));
                } else {
                    scene.open(ConnectionDialog::importing(Some(file)));
                }
            }
        }
        // The Esc that closes a menu closes nothing behind it.
        if egui::Popup::is_any_open(ui) && ui.input(|input| input.key_pressed(Key::Escape)) {
            Modal::capture_keys(ui);
        }
        self.screens.ui(ui, &mut scene);
        let has_closed = self.dialogs.pop_if(|dialog| dialog.ui(ui, &mut scene) == Flow::Close).is_some();

        let Scene { updates, opened_dialog, .. } = scene;
        if has_closed || opened_dialog.is_some() || !updates.is_empty() {
            ui.request_repaint();
        }
        self.dialogs.extend(opened_dialog.filter(|_| self.dialogs.is_empty()));
        self.console.end_frame();
        for update in updates {
            self.console.update(update);
        }
    }

    fn follow_production_lock(&mut self, ctx: &Context) {
        let title = self.console.window_title();
        if title != self.title {
            self.title.clone_from(&title);
            ctx.send_viewport_cmd(ViewportCommand::Title(title));
        }
        // An open form covers the header's Unlock button, and closing the form would lose what was typed.
        let was_unlocked = std::mem::replace(&mut self.was_unlocked, self.console.unlocked_for().is_some());
        if was_unlocked && self.console.has_unlock_expired() && !self.dialogs.is_empty() {
            self.dialogs.push(Box::new(Unlock::default()));
        }
    }

    fn record_shape(&mut self, ctx: &Context) {
        let viewport = ctx.input(|input| input.viewport().clone());
        let is_maximized = viewport.maximized == Some(true);
        let size: [f32; 2] = (ctx.viewport_rect().size() * ctx.zoom_factor()).round().into();
        let before = self.shape.or(self.console.settings.layout.window).map(|shape| shape.size);
        if viewport.minimized != Some(true) && viewport.fullscreen != Some(true) {
            self.shape =
                Some(WindowShape { size: before.filter(|_| is_maximized).unwrap_or(size), is_maximized });
        }
    }

    fn ask_before_closing(&mut self, ctx: &Context) {
        let has_clients = self
            .console
            .running_sandbox()
            .is_some_and(|running| running.is_ours && !running.status.clients.is_empty());
        let mut unfinished_work = Vec::from_iter(
            self.console.sections().flat_map(|section| section.unfinished_work(&self.console)),
        );
        unfinished_work.extend(self.dialogs.iter().filter_map(|dialog| dialog.unfinished_work()));
        let has_changes = !self.console.unfinished_changes().is_empty();
        if !has_clients && !has_changes && unfinished_work.is_empty()
            || matches!(self.close_choice.get(), CloseChoice::Keep | CloseChoice::Stop)
        {
            return;
        }
        ctx.send_viewport_cmd(ViewportCommand::CancelClose);
        ctx.send_viewport_cmd(ViewportCommand::Minimized(false));
        if self.close_choice.replace(CloseChoice::Asking) != CloseChoice::Asking {
            self.dialogs.push(Box::new(Closing {
                close_choice: self.close_choice.clone(),
                unfinished_work,
                has_changes,
                has_clients,
            }));
        }
    }
}

impl eframe::App for App {
    fn logic(&mut self, ctx: &Context, _: &mut eframe::Frame) {
        self.catch_panics(|app| app.console.apply_job_updates());
        // A form must never be sent to another cluster than the one it was filled in for.
        if std::mem::replace(&mut self.dialogs_cluster, self.console.cluster_key) != self.console.cluster_key
        {
            self.dialogs.clear();

            self.close_choice.set(CloseChoice::NotAsked);
        }
        self.follow_production_lock(ctx);
        if self.must_quit.load(Ordering::Relaxed) {
            self.close_choice.set(CloseChoice::Stop);
            ctx.send_viewport_cmd(ViewportCommand::Close);
        }
        ctx.set_theme(match self.console.settings.theme {
            ThemeChoice::System => ThemePreference::System,
            ThemeChoice::Light => ThemePreference::Light,
            ThemeChoice::Dark => ThemePreference::Dark,
        });
        if ctx.input(|input| input.viewport().close_requested()) {
            self.ask_before_closing(ctx);
        }
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        self.catch_panics(|app| app.frame_ui(ui));
    }

    fn on_exit(&mut self, _: Option<&eframe::glow::Context>) {
        self.console.remember_window(self.shape);
        self.console.sections().for_each(Section::close);
        if self.close_choice.get() == CloseChoice::Keep {
            self.kept_sandbox.set(self.console.release_sandbox());
        }
    }
}
