//! Sending the selected dead letters back, each to its own original topic.

use std::sync::Arc;
use std::time::Instant;

use egui::{Context, Ui};
use parking_lot::Mutex;

use crate::client::change::{apply, log_warning};
use crate::client::dead_letters::{DeadLetter, Letters, ResendDeadLetters, ResendPlan, ResumePoint};
use crate::client::kafka::{Progress, Start};
use crate::client::messages::{Query, Row, Selection};
use crate::common::limits::REPORT_INTERVAL;
use crate::common::units::count_of;
use crate::window::console::{Answer, Console, Dialog, Flow, Scene, Task, TaskState, run_form};
use crate::window::messages::browsers::{Browser, End};
use crate::window::messages::dialogs::{Resend, target_ui};
use crate::window::messages::progress_bar;
use crate::window::page::preview_ui;
use crate::window::theme::CONTROL_HEIGHT;
use crate::window::widgets::{
    Button, DialogResult, Icon, Modal, Tone, alert, checkbox, loading_dots, row, segmented, text,
};

/// Opens the form for dead letters if there is one among the rows, and otherwise the ordinary form.
pub fn open_resend(scene: &mut Scene<'_>, browser: &Browser, rows: Vec<Arc<Row>>) {
    let names_a_topic = |row: &Arc<Row>| {
        DeadLetter::of(&row.record.borrowed()).is_some_and(|letter| letter.original_topic.is_some())
    };
    let unchanged = Resend::new(browser, rows.clone());
    if !rows.iter().any(names_a_topic) {
        return scene.open(unchanged);
    }
    let has_more = browser.has_more(End::Top) || browser.has_more(End::Bottom);
    scene.open(SendBack {
        source: browser.topic.clone(),
        query: (has_more && rows.len() == browser.rows.len()).then(|| covering(&browser.query, &rows)),
        rows,
        unchanged: Some(unchanged),
        choice: Choice::default(),
        plan: None,
        sending: None,
        task: Task::default(),
    });
}

/// A list that starts at an offset or a time also loads earlier rows, and those that are selected must be sent.
fn covering(query: &Query, rows: &[Arc<Row>]) -> Query {
    let (mut query, records) = (query.clone(), rows.iter().map(|row| &row.record));
    match &mut query.span.start {
        Start::Offset(first) => *first = records.map(|record| record.offset).fold(*first, i64::min),
        Start::Time(first) => *first = records.filter_map(|record| record.timestamp).fold(*first, i64::min),
        Start::Newest | Start::Oldest => {}
    }
    query
}

struct SendBack {
    source: String,
    rows: Vec<Arc<Row>>,
    /// The list's query, if all of its rows are selected and it has more that are not loaded.
    query: Option<Query>,
    unchanged: Option<Resend>,
    choice: Choice,
    plan: Option<(Choice, Answer<Arc<ResendPlan>>)>,
    /// From the first try on. The choice is then fixed, since part of the plan may have been sent.
    sending: Option<Arc<Mutex<Sending>>>,
    task: Task,
}

#[derive(Clone, Default, PartialEq)]
struct Choice {
    /// As typed. `None` stands for the original topics.
    target: Option<String>,
    includes_unloaded: bool,
}

#[derive(Default)]
struct Sending {
    point: ResumePoint,
    progress: Progress,
    must_stop: bool,
}

impl SendBack {
    fn ensure_plan(&mut self, console: &Console) {
        let target = self.choice.target.as_ref().map(|name| name.trim().to_owned());
        self.plan.take_if(|(planned, _)| *planned != self.choice);
        let is_unknown =
            |name: &String| console.listing().is_none_or(|listing| listing.topic(name).is_none());
        if self.plan.is_some() || target.as_ref().is_some_and(is_unknown) {
            return;
        }
        let (open, source, rows) =
            (console.opener(console.cluster_key), self.source.clone(), self.rows.clone());
        let query = self.query.clone().filter(|_| self.choice.includes_unloaded);
        let formats = console.topic_preferences(&source).formats.clone();
        let answer = console.answer(move |is_awaited| {
            let (cluster, is_cancelled) = (open()?, || !is_awaited());
            let letters = match query {
                Some(query) => {
                    let mut selection =
                        Selection::open(cluster.clone(), &source, &query, &formats, drop, &is_cancelled)?;
                    selection.narrow(None, drop, &is_cancelled)?;
                    Letters::Selected { selection: Box::new(selection), cause: None }
                }
                None => Letters::Rows(rows),
            };
            ResendPlan::new(&cluster, &source, letters, target, &is_cancelled).map(Arc::new)
        });
        self.plan = Some((self.choice.clone(), answer));
    }

    fn choice_ui(&mut self, ui: &mut Ui, console: &Console) {
        let options = [(false, "To their original topics"), (true, "To another topic")];
        let clicked = row(ui, CONTROL_HEIGHT, |ui| {
            segmented(ui, CONTROL_HEIGHT, self.choice.target.is_some(), &options)
        });
        if let Some(is_another) = clicked {
            self.choice.target = is_another.then(String::new);
        }
        if let Some(target) = &mut self.choice.target {
            target_ui(ui, console, target);
        }
        if self.query.is_some() {
            checkbox(
                ui,
                &mut self.choice.includes_unloaded,
                "Include the messages that the list has not loaded yet",
            );
        }
    }

    fn send(&mut self, console: &Console, plan: Arc<ResendPlan>) {
        let (key, home, task) = (console.cluster_key, console.home.clone(), self.task.clone());
        let (open, sending) = (console.opener(key), self.sending.get_or_insert_default().clone());
        let running = console.track_change(key, &format!("send dead letters from {}", self.source));
        sending.lock().must_stop = false;
        task.set(TaskState::Working);
        console.jobs.start_detached(move |reporter| {
            let mut posted_at = Instant::now();
            let mut on_progress = |progress| {
                if posted_at.elapsed() >= REPORT_INTERVAL {
                    (posted_at, sending.lock().progress) = (Instant::now(), progress);
                    reporter.report(|_| {});
                }
            };
            let (point, must_stop) = (sending.lock().point.clone(), || sending.lock().must_stop);
            let mut change = ResendDeadLetters::new(&plan, point, &mut on_progress, &must_stop);
            let outcome = open().and_then(|cluster| apply(&home, &cluster, &mut change, log_warning));
            sending.lock().point = change.point;
            drop(running);
            reporter.report(move |console| {
                console.finish_task(task, outcome.map_err(|error| error.message));
                console.refresh_after_change(key);
            });
        });
    }
}

impl Dialog for SendBack {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (console, is_working) = (scene.console, self.task.is_working());
        self.ensure_plan(console);
        let answer = self.plan.as_ref().map(|(_, answer)| answer.clone());
        let plan = answer.as_ref().and_then(Answer::value).filter(|plan| plan.total() > 0).cloned();
        let title = format!("Send dead letters again in {}", console.cluster_name());
        let label = match &plan {
            Some(_) if self.sending.is_some() && !is_working => "Send the rest".to_owned(),
            Some(plan) => format!("Send {}", count_of(plan.total(), "message")),
            None => "Send".to_owned(),
        };
        let modal = Modal {
            width: 540.0,
            can_submit: plan.is_some(),
            can_stop: true,
            alternative: self.sending.is_none().then(|| Button::new("Keep the headers…")),
            ..Modal::new(&title, Button::new(&label).icon(Icon::Send).primary())
        };
        let result = run_form(ctx, modal, &self.task.clone(), |ui| {
            ui.add_enabled_ui(self.sending.is_none(), |ui| self.choice_ui(ui, console));
            match answer.as_ref().map(Answer::get) {
                None => {}
                Some(None) => row(ui, 20.0, |ui| {
                    loading_dots(ui);
                    text::subdued(ui, "Checking the messages");
                }),
                Some(Some(Ok(plan))) => preview_ui(ui, &plan.preview()),
                Some(Some(Err(failure))) => alert(ui, Tone::Error, &failure.message),
            }
            if let Some(sending) = self.sending.as_ref().filter(|_| is_working) {
                let Sending { progress, must_stop, .. } = *sending.lock();
                row(ui, 20.0, |ui| {
                    progress_bar(ui, progress.share());
                    let stopping = if must_stop { ". Stopping after those that are under way" } else { "" };
                    text::body(ui, format!("Sent {}{stopping}", count_of(progress.done, "message")));
                });
            }
        });
        match (result, plan, self.sending.clone()) {
            (DialogResult::Submit, Some(plan), _) => self.send(console, plan),
            (DialogResult::Alternative, ..) => {
                self.unchanged.take().into_iter().for_each(|form| scene.open(form));
                return Flow::Close;
            }
            // The form stays, to say how many were sent and to offer the rest.
            (DialogResult::Cancel, _, Some(sending)) if is_working => sending.lock().must_stop = true,
            _ => return result.into(),
        }
        Flow::Stay
    }
}
