//! The fast-forward dialog, with a preview of what will be deleted.

use egui::{Context, Ui};

use super::space_choice::space_choice_ui;
use crate::common::control::{ControlRequest, DEFAULT_SPACE, Loss};
use crate::common::units::{DAY_MS, HOUR_MS, count_of, format_count, format_duration, parse_duration};
use crate::window::console::{Dialog, Flow, Reply, Scene, Task, run_form};
use crate::window::theme::{CONTROL_HEIGHT, RADIUS, palette};
use crate::window::widgets::{
    Button, Column, DialogResult, Field, Input, Modal, Table, Tone, alert, loading_dots, row, segmented, text,
};

type PreviewKey = (Option<String>, i64);

pub struct FastForward {
    duration: String,
    space: Option<String>,
    /// Only one preview runs at a time, so that typing does not start a compaction for each keystroke.
    asked: Option<(PreviewKey, Reply<Vec<Loss>>)>,
    preview: Option<(PreviewKey, Result<Vec<Loss>, String>)>,
    task: Task,
}

impl FastForward {
    pub fn new(space: Option<String>) -> Self {
        Self { duration: format_duration(DAY_MS), space, asked: None, preview: None, task: Task::default() }
    }

    fn keep_preview_current(&mut self, scene: &mut Scene<'_>, wanted: &PreviewKey) {
        if let Some(outcome) = self.asked.as_ref().and_then(|(_, answer)| answer.take()) {
            self.preview = self.asked.take().map(|(question, _)| (question, outcome));
        }
        if self.asked.is_none() && self.preview.as_ref().is_none_or(|(question, _)| question != wanted) {
            let answer = Reply::default();
            let request =
                ControlRequest::FastForward { space: wanted.0.clone(), ms: wanted.1, is_preview: true };
            scene.console.query_sandbox(answer.clone(), |control| {
                control.query(request).map_err(|error| error.to_string())
            });
            self.asked = Some((wanted.clone(), answer));
        }
    }
}

impl Dialog for FastForward {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (console, checked) = (scene.console, parse_duration(&self.duration));
        let wanted = checked.clone().ok().map(|ms| (self.space.clone(), ms));
        if let Some(wanted) = &wanted {
            self.keep_preview_current(scene, wanted);
        }
        let preview = self
            .preview
            .as_ref()
            .filter(|(question, _)| Some(question) == wanted.as_ref())
            .map(|(_, outcome)| outcome);
        let total: u64 = preview.into_iter().flatten().flatten().map(Loss::total).sum();
        let label = if total > 0 {
            format!("Delete {}", count_of(total, "message"))
        } else {
            "Fast-forward".to_owned()
        };
        let modal = Modal {
            width: 600.0,
            can_submit: total > 0,
            ..Modal::new("Fast-forward", Button::new(&label).danger())
        };
        let result = run_form(ctx, modal, &self.task, |ui| {
            text::body(
                ui,
                "Runs retention and compaction once, as if this much time had passed. The sandbox's clock does not change.",
            );
            Field::checked(checked.clone()).validate_on_blur().show(ui, "Time to skip", |ui| {
                row(ui, CONTROL_HEIGHT, |ui| {
                    let presets = [
                        (HOUR_MS, "An hour"),
                        (DAY_MS, "A day"),
                        (7 * DAY_MS, "A week"),
                        (31 * DAY_MS, "A month"),
                    ];
                    if let Some(ms) = segmented(ui, CONTROL_HEIGHT, checked.clone().unwrap_or(0), &presets) {
                        self.duration = format_duration(ms);
                    }
                    Input::new("Duration", &mut self.duration).width(110.0).show(ui);
                });
            });
            space_choice_ui(ui, console, &mut self.space);
            match preview {
                Some(Ok(losses)) if losses.is_empty() => {
                    alert(ui, Tone::Neutral, "No messages would be deleted in that time.")
                }
                Some(Ok(losses)) => losses_ui(ui, losses),
                Some(Err(reason)) => alert(ui, Tone::Error, reason),
                None if wanted.is_some() => row(ui, 34.0, loading_dots),
                None => {}
            }
        });
        if let (DialogResult::Submit, Some((space, ms))) = (result, wanted) {
            let summary = format!("Fast-forwarded {}", format_duration(ms));
            scene.console.send_to_sandbox(
                ControlRequest::FastForward { space, ms, is_preview: false },
                summary,
                self.task.clone(),
            );
        }
        result.into()
    }
}

fn losses_ui(ui: &mut Ui, losses: &[Loss]) {
    const ROW_HEIGHT: f32 = 26.0;
    let numbers = [("Expired", 76.0), ("Removed by compaction", 164.0), ("Tombstones", 92.0), ("Kept", 76.0)];
    let columns: Vec<Column<'_>> = [Column::wide("Topic")]
        .into_iter()
        .chain(numbers.map(|(title, width)| Column::number(title, width)))
        .collect();
    egui::Frame::new().stroke(palette(ui).hairline()).corner_radius(RADIUS).show(ui, |ui| {
        ui.set_height(losses.len().min(6) as f32 * ROW_HEIGHT + 36.0);
        Table { is_clickable: false, ..Table::new("losses", &columns, ROW_HEIGHT) }.show(
            ui,
            losses.len(),
            |index, cells| {
                let loss = &losses[index];
                let space =
                    if loss.space == DEFAULT_SPACE { String::new() } else { format!("{} / ", loss.space) };
                cells.cell(|ui| text::body(ui, format!("{space}{}", loss.topic)));
                for count in [loss.expired, loss.superseded, loss.tombstones, loss.kept] {
                    cells.cell(|ui| {
                        if count == 0 { text::subdued(ui, "0") } else { text::body(ui, format_count(count)) }
                    });
                }
            },
        );
    });
}
