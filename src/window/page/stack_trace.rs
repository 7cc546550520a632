//! A Java stack trace, with the root cause first and the frameworks' lines folded.

use std::collections::HashSet;

use egui::{Context, Frame, Label, RichText, ScrollArea, Ui};

use crate::client::stack_trace::{Exception, StackTrace};
use crate::window::console::{Dialog, Flow, Scene, Task, show_form};
use crate::window::theme::{RADIUS, fonts, palette};
use crate::window::widgets::{Button, DialogResult, Icon, Modal, row, text};

const LINE_HEIGHT: f32 = 20.0;

pub struct StackTraceDialog {
    text: String,
    stack_trace: StackTrace,
    /// Each is the index of an exception, and of its frames.
    unfolded: HashSet<(usize, usize)>,
}

impl StackTraceDialog {
    pub fn new(text: &str) -> Self {
        Self { text: text.to_owned(), stack_trace: StackTrace::parse(text), unfolded: HashSet::new() }
    }
}

impl Dialog for StackTraceDialog {
    fn ui(&mut self, ctx: &Context, _: &mut Scene<'_>) -> Flow {
        let modal = Modal {
            width: 820.0,
            has_cancel: false,
            alternative: Some(Button::new("Copy the whole stack trace").icon(Icon::Copy)),
            ..Modal::new("Stack trace", Button::new("Close").primary())
        };
        let result = show_form(ctx, modal, &Task::default(), |ui| {
            for (index, exception) in self.stack_trace.exceptions.iter().enumerate() {
                exception_ui(ui, index, exception, &mut self.unfolded);
            }
            if self.stack_trace.is_cut {
                text::subdued(ui, "The stack trace is too long to show in full. Copy it to see the rest.");
            }
        });
        if result == DialogResult::Alternative {
            ctx.copy_text(self.text.clone());
        }
        if matches!(result, DialogResult::Submit | DialogResult::Cancel) { Flow::Close } else { Flow::Stay }
    }
}

fn exception_ui(ui: &mut Ui, index: usize, exception: &Exception, unfolded: &mut HashSet<(usize, usize)>) {
    let p = palette(ui);
    ui.vertical(|ui| {
        ui.spacing_mut().item_spacing.y = 4.0;
        text::caption(ui, if index == 0 { "Root cause" } else { "Wrapped in" });
        text::strong(ui, &exception.class);
        if !exception.message.is_empty() {
            ui.add(Label::new(RichText::new(&exception.message).color(p.text)).wrap().selectable(true));
        }
        if exception.frames.is_empty() {
            return;
        }
        Frame::new().fill(p.field).corner_radius(RADIUS).inner_margin(8).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            ScrollArea::horizontal().id_salt(index).auto_shrink([false, true]).show(ui, |ui| {
                for (at, frames) in exception.frames.iter().enumerate() {
                    if frames.are_library && !unfolded.contains(&(index, at)) {
                        let summary = frames.summary();
                        let button =
                            Button::new(&summary).icon(Icon::ChevronRight).link().foreground(p.subdued);
                        unfolded.extend(row(ui, LINE_HEIGHT, |ui| button.clicked(ui)).then_some((index, at)));
                        continue;
                    }
                    let colour = if frames.are_library { p.subdued } else { p.strong };
                    for line in &frames.lines {
                        let label = Label::new(RichText::new(line).font(fonts::mono()).color(colour));
                        row(ui, LINE_HEIGHT, |ui| ui.add(label.extend().selectable(true)));
                    }
                }
            });
        });
    });
}
