//! The page that follows one value through topics: a form, the timeline, and the inspector beside it.

mod form;
mod run;
mod status;
mod timeline;

use std::cell::RefCell;

use egui::{Frame, Key, Panel, Ui};

use crate::client::trace::TracedValue;
use crate::window::console::{Action, Console, Location, Page, Scene, Section, SectionInfo, TRACE};
use crate::window::messages::{Inspected, Inspector, take_followed_value};
use crate::window::page::{header, placeholders};
use crate::window::theme::palette;
use crate::window::widgets::{Icon, Modal, Placeholder, band, loading, rule};
use form::Form;
use run::Run;

#[derive(Default)]
pub struct TraceSection {
    form: RefCell<Form>,
    /// It goes on while the user looks at other pages.
    run: RefCell<Option<Run>>,
    inspector: RefCell<Inspector>,
}

/// The palette's offer for whatever has been typed.
pub fn follow_text_action(console: &Console, text: &str) -> Option<Action> {
    let text = text.trim().to_owned();
    (!text.is_empty() && console.listing().is_some()).then(|| {
        Action::new(format!("Follow “{text}” through the topics"), Icon::Route, move |scene| {
            let value = TracedValue { text: text.clone(), ..TracedValue::default() };
            scene.go(Page::of(TRACE));
            scene.update(|console| {
                console.with_section(|section: &TraceSection, console| section.follow(console, value, None))
            });
        })
    })
}

/// Changes the form or the run between frames.
fn update(scene: &mut Scene<'_>, change: impl FnOnce(&TraceSection, &mut Console) + 'static) {
    scene.update(|console| console.with_section(change));
}

impl TraceSection {
    /// `timestamp` is that of the message in which the user has chosen the value.
    fn follow(&self, console: &Console, value: TracedValue, timestamp: Option<i64>) {
        *self.form.borrow_mut() = Form::new(value, timestamp);
        self.start(console);
    }

    fn start(&self, console: &Console) {
        if let Some(trace) = self.form.borrow_mut().submit(console) {
            *self.run.borrow_mut() = Run::start(console, trace, None);
        }
    }

    fn inspector_ui(&self, ui: &mut Ui, scene: &mut Scene<'_>, run: &Run) {
        let Some(selected) = &run.selected else { return };
        let widest = (ui.available_width() - 300.0).max(300.0);
        let default = (ui.available_width() * 0.4).clamp(330.0, 440.0);
        let panel = Panel::right("inspector")
            .default_size(scene.remembered_width("inspector", default))
            .size_range(300.0..=widest)
            .frame(Frame::new().fill(palette(ui).panel));
        let inspected = Inspected {
            topic: &selected.step.moment.topic,
            id: selected.id,
            row: &selected.step.row,
            content: selected.content.value(),
            pattern: run.pattern.as_ref(),
        };
        let shown = panel.show(ui, |ui| self.inspector.borrow_mut().ui_without_list(ui, scene, &inspected));
        scene.remember_width(ui, "inspector", shown.response.rect.width());
        let can_take_keys = !Modal::is_any_open(ui) && !egui::Popup::is_any_open(ui);
        if shown.inner || can_take_keys && ui.input(|input| input.key_pressed(Key::Escape)) {
            run::change(scene, |run, _| run.selected = None);
        }
    }
}

impl Section for TraceSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: TRACE, title: "Trace", icon: Icon::Route, location: Location::Cluster }
    }

    fn is_about_data(&self) -> bool {
        true
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let run = self.run.borrow();
        header::ui(ui, scene, |ui, _| run.iter().for_each(|run| status::copy_ui(ui, run)));
        if band(ui, 10, |ui| self.form.borrow_mut().ui(ui, scene.console)) {
            update(scene, |section, console| section.start(console));
        }
        rule(ui);
        let Some(run) = &*run else {
            let explanation = "Type an id to see every message that has it in its key, value or headers, in order of time. \
                You can also choose Follow this value in the menu of any key, header or field.";
            Placeholder::new(Icon::Route, "Follow a value through the topics", explanation).show(ui, []);
            return;
        };
        if let Some(failure) = &run.failure {
            return placeholders::failure_ui(ui, scene, failure);
        }
        status::progress_ui(ui, scene, run);
        self.inspector_ui(ui, scene, run);
        ui.shrink_clip_rect(ui.available_rect_before_wrap());
        status::warnings_ui(ui, scene, run);
        match run.found.steps.is_empty() {
            false => timeline::ui(ui, scene, run),
            true if run.is_running() => loading(ui, "Searching the topics"),
            true => status::empty_ui(ui, scene, run),
        }
    }

    fn update(&self, console: &mut Console) {
        if self.run.borrow_mut().take_if(|run| !run.is_of_cluster_in_view(console)).is_some() {
            self.form.take();
        }
        if let Some((text, timestamp)) = take_followed_value(console) {
            self.follow(console, TracedValue { text, is_whole_word: true, ignores_case: false }, timestamp);
        }
    }

    fn refresh(&self, console: &mut Console) {
        if console.page.section == TRACE && self.run.borrow().is_some() {
            self.start(console);
        }
    }
}
