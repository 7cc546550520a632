//! Trying the schema in the editor on a topic's messages.

use egui::Ui;

use crate::client::schema_trial::{Trial, TrialRequest};
use crate::client::schemas::{RegisteredSchema, topic_named_in};
use crate::common::limits::SCHEMA_TRIAL_RECORDS;
use crate::common::units::{count_of, format_count};
use crate::window::console::{Answer, Console};
use crate::window::theme::CONTROL_HEIGHT;
use crate::window::widgets::{
    Button, Field, Input, Tone, alert, copy_button, from_left, from_right, loading_dots, row, text,
};

/// How many reasons are listed, and how many messages are named under each.
const LISTED_MAX: usize = 3;

#[derive(Default)]
pub struct TrialForm {
    /// Blank means the topic that the subject is named after.
    topic: String,
    count: String,
    result: Option<Answer<Trial>>,
}

impl TrialForm {
    pub fn forget_result(&mut self) {
        self.result = None;
    }

    pub fn ui(&mut self, ui: &mut Ui, console: &Console, subject: &str, schema: Option<RegisteredSchema>) {
        let is_topic = |name: &str| console.listing().is_some_and(|listing| listing.topic(name).is_some());
        let named = topic_named_in(subject, is_topic);
        let topic = Some(self.topic.trim()).filter(|topic| !topic.is_empty()).or(named).map(str::to_owned);
        let count = match self.count.trim() {
            "" => Some(SCHEMA_TRIAL_RECORDS),
            typed => typed.replace(',', "").parse().ok().filter(|count| *count > 0),
        };
        let field =
            Field::checked(count.ok_or_else(|| "Enter how many messages to try, such as 1000".to_owned()));
        let request = schema.zip(topic).zip(count).map(|((schema, topic), count)| TrialRequest {
            subject: subject.to_owned(),
            schema,
            topic,
            count,
        });
        let is_asked = field.show(ui, "Try it on a topic's last messages", |ui| {
            row(ui, CONTROL_HEIGHT, |ui| {
                from_right(ui, |ui| {
                    let is_asked = Button::new("Try").enabled(request.is_some()).clicked(ui);
                    Input::new("Messages to try", &mut self.count)
                        .placeholder(&format_count(SCHEMA_TRIAL_RECORDS))
                        .width(76.0)
                        .show(ui);
                    from_left(ui, |ui| {
                        Input::new("Topic", &mut self.topic).placeholder(named.unwrap_or("Topic")).show(ui)
                    });
                    is_asked
                })
            })
        });
        if let Some(request) = request.filter(|_| is_asked) {
            self.result = Some(console.ask(console.cluster_key, move |cluster, is_awaited| {
                request.run(cluster, &|| !is_awaited())
            }));
        }
        match self.result.as_ref().map(Answer::get) {
            None => drop(text::note(
                ui,
                "Finds the real messages that this schema cannot read. Nothing is registered.",
            )),
            Some(None) => loading_dots(ui),
            Some(Some(Err(error))) => alert(ui, Tone::Error, &error.message),
            Some(Some(Ok(trial))) => result_ui(ui, trial),
        }
    }
}

fn result_ui(ui: &mut Ui, trial: &Trial) {
    let tone = match (trial.unreadable_count(), &trial.warnings[..]) {
        (0, []) if trial.tried > 0 => Tone::Success,
        (0, _) => Tone::Neutral,
        _ => Tone::Error,
    };
    alert(ui, tone, &trial.summary());
    for warning in &trial.warnings {
        alert(ui, Tone::Warning, warning);
    }
    ui.spacing_mut().item_spacing.y = 4.0;
    for (index, problem) in trial.problems.iter().enumerate().take(LISTED_MAX) {
        text::body(ui, &problem.reason);
        row(ui, 22.0, |ui| {
            from_right(ui, |ui| {
                copy_button(ui, &format!("Copy all partitions and offsets for reason {}", index + 1), || {
                    problem.describe_records(usize::MAX)
                });
                from_left(ui, |ui| text::note(ui, problem.describe_records(1)));
            });
        });
    }
    if trial.problems.len() > LISTED_MAX {
        text::note(ui, format!("And {}", count_of(trial.problems.len() - LISTED_MAX, "more reason")));
    }
    if !trial.held.is_empty() {
        ui.add_space(4.0);
        text::caption(ui, trial.held_title());
    }
    for held in &trial.held {
        row(ui, 18.0, |ui| {
            from_right(ui, |ui| {
                text::subdued(ui, count_of(held.messages, "message"));
                from_left(ui, |ui| text::body(ui, held.label()));
            });
        });
    }
}
