//! How far the trace has got, and what is missing from it.

use egui::{ScrollArea, Ui};

use super::form::Form;
use super::run::{self, Run};
use super::timeline::{format_wait, wait_between};
use crate::client::messages::LineWriter;
use crate::common::limits::COPY_BYTES_MAX;
use crate::common::units::{count_of, format_count};
use crate::window::console::Scene;
use crate::window::messages::{footer_ui, progress_bar};
use crate::window::widgets::{
    Button, Icon, Placeholder, Tone, alert, alert_with, band, from_left, icon, text,
};

/// More warnings than this are counted.
const WARNINGS_MAX: usize = 50;

fn is_limited_in_time(run: &Run) -> bool {
    let span = &run.trace.query.span;
    span.from.or(span.until).is_some()
}

fn widen(scene: &mut Scene<'_>, change: fn(&mut Form)) {
    super::update(scene, move |section, console| {
        change(&mut section.form.borrow_mut());
        section.start(console);
    });
}

pub fn copy_ui(ui: &mut Ui, run: &Run) {
    let steps = &run.found.steps;
    let is_too_much = steps.iter().map(|step| step.row.memory_bytes()).sum::<usize>() > COPY_BYTES_MAX;
    let reason = is_too_much
        .then_some("These hits are too large for the clipboard. Choose fewer topics or a shorter time.");
    if !steps.is_empty() && Button::new("Copy as JSON").icon(Icon::Copy).disabled_reason(reason).clicked(ui) {
        let mut lines = Vec::new();
        for step in steps {
            LineWriter::new(&step.moment.topic, None).push(&mut lines, &step.row.record.borrowed());
        }
        ui.copy_text(String::from_utf8_lossy(&lines).into_owned());
    }
}

pub fn progress_ui(ui: &mut Ui, scene: &mut Scene<'_>, run: &Run) {
    let (report, steps) = (&run.found.report, &run.found.steps);
    footer_ui(ui, "trace progress", |ui| {
        if run.is_running() {
            if Button::new("Stop searching").icon(Icon::CircleStop).small().clicked(ui) {
                run::change(scene, |run, _| run.stop());
            }
        } else if report.was_stopped {
            if Button::new("Search again").small().clicked(ui) {
                run::change(scene, |run, console| run.restart(console, run.after.clone()));
            }
        } else if is_limited_in_time(run)
            && !steps.is_empty()
            && Button::new("Search any time").small().clicked(ui)
        {
            widen(scene, Form::choose_any_time);
        }
        from_left(ui, |ui| {
            if run.is_running() {
                progress_bar(ui, report.progress.share());
                let is_reading = report.progress.total > 0;
                text::note(
                    ui,
                    if is_reading { report.summary() } else { "Finding the topics to search".to_owned() },
                );
                return;
            }
            let is_complete = !report.was_stopped && report.shortfalls().is_empty();
            let tone = if is_complete { Tone::Success } else { Tone::Warning };
            icon(ui, tone.icon(), tone.color(ui));
            let span = match &steps[..] {
                [first, .., last] if steps.len() as u64 == report.hits => wait_between(first, last),
                _ => None,
            };
            let summary = match span {
                _ if report.was_stopped => {
                    format!(
                        "Stopped at {:.0}%. {}",
                        (report.progress.share() * 100.0).floor(),
                        report.summary()
                    )
                }
                Some(ms) => {
                    format!("{}. {} between the first and the last hit", report.summary(), format_wait(ms))
                }
                None => report.summary(),
            };
            text::note(ui, summary);
        });
    });
}

pub fn warnings_ui(ui: &mut Ui, scene: &mut Scene<'_>, run: &Run) {
    let (found, shortfalls, remarks) =
        (&run.found, run.found.report.shortfalls(), run.found.report.remarks());
    let is_one_page = run.after.is_none() && !found.has_later;
    if is_one_page && shortfalls.is_empty() && remarks.is_empty() {
        return;
    }
    band(ui, 8, |ui| {
        if !is_one_page {
            let (listed, hits) = (format_count(found.steps.len()), count_of(found.report.hits, "hit"));
            let message = format!("The timeline shows {listed} of {hits}.");
            alert_with(ui, Tone::Neutral, &message, |ui| {
                if found.has_later
                    && Button::new("Show later hits").small().enabled(!run.is_running()).clicked(ui)
                {
                    let last = found.steps.last().map(|step| step.moment.clone());
                    run::change(scene, |run, console| run.restart(console, last));
                }
                if run.after.is_some() && Button::new("Back to the first").small().clicked(ui) {
                    run::change(scene, |run, console| run.restart(console, None));
                }
            });
        }
        let lines = shortfalls
            .iter()
            .map(|line| (Tone::Warning, line))
            .chain(remarks.iter().map(|line| (Tone::Neutral, line)));
        if shortfalls.len() > 1 {
            text::note(ui, format!("Hits may be missing from {}", count_of(shortfalls.len(), "topic")));
        }
        ScrollArea::vertical().id_salt("trace warnings").max_height(96.0).show(ui, |ui| {
            lines.take(WARNINGS_MAX).for_each(|(tone, line)| alert(ui, tone, line));
        });
    });
}

pub fn empty_ui(ui: &mut Ui, scene: &mut Scene<'_>, run: &Run) {
    let report = &run.found.report;
    let (title, explanation) = if report.was_stopped {
        ("No hits so far", "The search was stopped before it finished.".to_owned())
    } else if !report.shortfalls().is_empty() {
        ("No hits so far", "Some messages could not be searched, and they may contain hits.".to_owned())
    } else {
        let time = if is_limited_in_time(run) { " from the chosen time" } else { "" };
        (
            "Nothing matches",
            format!("No message{time} has this value, in {}.", count_of(report.chosen_count, "topic")),
        )
    };
    let offers = [
        is_limited_in_time(run).then_some("Search any time"),
        run.trace.value.is_whole_word.then_some("Match parts of words"),
    ];
    let placeholder = Placeholder::new(Icon::SearchX, title, &explanation);
    match placeholder.show(ui, offers.into_iter().flatten().map(Button::new)) {
        Some(0) if is_limited_in_time(run) => widen(scene, Form::choose_any_time),
        Some(_) => widen(scene, Form::allow_parts_of_words),
        None => {}
    }
}
