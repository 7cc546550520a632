//! The progress of a search, and warnings about what the list is missing.

use egui::{Role, Sense, Ui, WidgetInfo, vec2};

use super::browsers::{Browser, BrowserCommand, End, Scan};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::messages::{Query, Search, View};
use crate::client::payload::{Decoder, Preview, preview};
use crate::common::units::{count_of, format_count};
use crate::window::console::Scene;
use crate::window::page::placeholders;
use crate::window::theme::palette;
use crate::window::widgets::{
    Button, Icon, Placeholder, Tone, alert, alert_with, band, from_left, from_right, icon, row, text,
};

pub fn progress_bar(ui: &mut Ui, share: f32) {
    let (rect, response) = ui.allocate_exact_size(vec2(120.0, 6.0), Sense::hover());
    response.widget_info(|| {
        WidgetInfo::labeled(Role::ProgressIndicator, true, format!("{:.0}% done", share * 100.0))
    });
    ui.painter().rect_filled(rect, 3, palette(ui).track);
    ui.painter().rect_filled(
        rect.with_max_x(rect.left() + (rect.width() * share).clamp(3.0, rect.width())),
        3,
        palette(ui).accent,
    );
}

/// A line below the list, where it can come and go without moving the rows. `line` adds from the right.
pub fn footer_ui(ui: &mut Ui, name: &str, line: impl FnOnce(&mut Ui)) {
    let panel = egui::Panel::bottom(egui::Id::unique(name)).resizable(false).frame(egui::Frame::new());
    panel.show(ui, |ui| band(ui, 0, |ui| row(ui, 30.0, |ui| from_right(ui, line))));
}

pub fn scan_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser) {
    let Some(scan) = &browser.scan else { return };
    let line = |ui: &mut Ui| {
        if let View::History(_) = &browser.query.view
            && Button::new("Back to all keys").small().clicked(ui)
        {
            scene.run(BrowserCommand::Browse(Query { view: View::All, ..browser.query.clone() }));
        }
        if browser.query.lists_unsearched && Button::new("Back to the hits").small().clicked(ui) {
            scene.run(BrowserCommand::Browse(Query { lists_unsearched: false, ..browser.query.clone() }));
        }
        if browser.is_loading() && Button::new("Stop searching").icon(Icon::CircleStop).small().clicked(ui) {
            scene.run(BrowserCommand::StopReading);
        }
        if !browser.is_loading() && !scan.is_finished && Button::new("Search again").small().clicked(ui) {
            scene.run(BrowserCommand::Browse(browser.query.clone()));
        }
        from_left(ui, |ui| {
            let is_complete = scan.is_finished
                && scan.stats.unsearched() == 0
                && browser.gaps.is_empty()
                && browser.format_problem().is_none();
            let done = if browser.query.lists_unsearched { Tone::Neutral } else { Tone::Success };
            let tone = if is_complete { done } else { Tone::Warning };
            if browser.is_loading() {
                progress_bar(ui, scan.stats.progress.share());
            } else {
                icon(ui, tone.icon(), tone.color(ui));
            }
            text::note(ui, describe(browser, scan));
        });
    };
    footer_ui(ui, "search progress", line);
}

/// A time range can lie anywhere in a topic, so finding its messages may take a long read.
pub fn paging_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser) {
    let is_reading = browser.is_loading() && browser.query.span.until.is_some();
    // A later page usually comes at once, and the bar would only flicker.
    let progress = browser.progress.or(browser.rows.is_empty().then(Default::default)).filter(|_| is_reading);
    if browser.scan.is_some() || progress.is_none() && !browser.is_stopped {
        return;
    }
    let line = |ui: &mut Ui| match progress {
        Some(progress) => {
            if Button::new("Stop reading").icon(Icon::CircleStop).small().clicked(ui) {
                scene.run(BrowserCommand::StopReading);
            }
            from_left(ui, |ui| {
                progress_bar(ui, progress.share());
                text::note(ui, "Looking for messages from this time range");
            });
        }
        None => {
            if Button::new("Read again").small().clicked(ui) {
                scene.run(BrowserCommand::Browse(browser.query.clone()));
            }
            from_left(ui, |ui| {
                icon(ui, Tone::Warning.icon(), Tone::Warning.color(ui));
                text::note(ui, "You stopped reading, so there may be more messages in this time range");
            });
        }
    };
    footer_ui(ui, "paging progress", line);
}

fn describe(browser: &Browser, scan: &Scan) -> String {
    let (stats, seconds) = (&scan.stats, scan.elapsed.as_secs_f64());
    let took = if seconds < 0.1 { "under 0.1 s".to_owned() } else { format!("{seconds:.1} s") };
    let found = match &browser.query.view {
        _ if scan.is_finding_keys => "Finding each key's last message".to_owned(),
        _ if browser.query.lists_unsearched => {
            format!(
                "{} of {} could not be searched",
                format_count(stats.hits),
                count_of(stats.scanned, "message")
            )
        }
        View::History(_) if browser.query.search.is_some() => {
            format!("{} among this key's versions", count_of(stats.hits, "hit"))
        }
        View::History(key) => {
            let key = match preview(&Decoder::default().decode(Some(key)).data) {
                Preview::Text(text) | Preview::Hex(text) => text.chars().take(40).collect(),
                Preview::Null | Preview::Empty => "the empty key".to_owned(),
            };
            format!("{} of {key} in {}", count_of(stats.hits, "version"), count_of(stats.scanned, "message"))
        }
        View::LatestPerKey => {
            format!("{} in {}", count_of(stats.hits, "key"), count_of(stats.scanned, "message"))
        }
        View::All | View::Key(_) => stats.summary(),
    };
    let is_whole = browser.query.is_of_whole_topic();
    match (browser.is_loading(), scan.is_finished) {
        (true, _) if stats.scanned == 0 => found,
        (true, _) => {
            format!("{found}, {} a second", format_count((stats.scanned as f64 / seconds.max(0.001)) as u64))
        }
        (false, false) => format!(
            "Stopped at {:.0}%: {found}. The rest was not searched",
            (stats.progress.share() * 100.0).floor()
        ),
        (false, true) if browser.query.lists_unsearched => found,
        (false, true) if !browser.gaps.is_empty() => format!("{found}. Part of the topic could not be read"),
        (false, true) if stats.unsearched() > 0 => {
            format!("{found}, of which {} could not be searched", format_count(stats.unsearched()))
        }
        (false, true) => format!(
            "{found}, in {took}. Searched {}",
            if is_whole { "the whole topic" } else { "all of the chosen range" }
        ),
    }
}

/// Shows a warning whenever the list is incomplete.
pub fn warnings_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser) {
    let mut offer = |ui: &mut Ui, message: &str, action: Option<(&str, Query)>| {
        let button = |ui: &mut Ui| {
            if let Some((_, query)) = action.filter(|(label, _)| Button::new(label).small().clicked(ui)) {
                scene.run(BrowserCommand::Browse(query));
            }
        };
        band(ui, 8, |ui| alert_with(ui, Tone::Warning, message, button));
    };
    if let Some(gaps) = browser.gaps.describe() {
        offer(ui, &gaps, browser.gaps.is_retriable().then(|| ("Read again", browser.query.clone())));
    }
    if let Some((hint, search)) =
        browser.scan.as_ref().and_then(|scan| scan.stats.hint.as_ref()).zip(browser.query.search.as_ref())
    {
        let corrected = hint.corrected(&search.text).map(|text| Search { text, ..search.clone() });
        let corrected = corrected.map(|search| Query { search: Some(search), ..browser.query.clone() });
        offer(ui, &hint.to_string(), corrected.map(|query| ("Correct the search", query)));
    }
    if let Some(unsearched) = browser.scan.as_ref().and_then(|scan| scan.stats.describe_unsearched()) {
        offer(
            ui,
            &unsearched,
            Some(("List them", Query { lists_unsearched: true, ..browser.query.clone() })),
        );
    }
    if let Some(problem) = browser.format_problem() {
        offer(ui, &problem, None);
    }
    if let Some(note) = browser.open_transactions() {
        band(ui, 8, |ui| alert(ui, Tone::Neutral, &note));
    }
    let (tone, message, action, command) = match (&browser.failure, &browser.scan) {
        (Some(failure), _) => {
            (Tone::Error, failure.message.clone(), "Try again", BrowserCommand::Browse(browser.query.clone()))
        }
        _ if browser.is_paused_for_room => {
            let newer = scene.console.open_topic().map_or(0, |topic| browser.newer_count(topic));
            let message = format!(
                "The list is full, so Live has paused to keep your place. Not shown yet: up to {}.",
                count_of(newer, "newer message")
            );
            (Tone::Neutral, message, "Go to the newest", BrowserCommand::SetLive(true))
        }
        (_, Some(scan)) if browser.has_more(End::Top) || browser.has_more(End::Bottom) => {
            return hit_pages_ui(ui, scene, browser, scan);
        }
        _ => return,
    };
    // Below the list, so that the row being read stays where it is.
    egui::Panel::bottom("list caveat")
        .resizable(false)
        .show_separator_line(false)
        .frame(egui::Frame::new())
        .show(ui, |ui| {
            band(ui, 8, |ui| {
                alert_with(ui, tone, &message, |ui| {
                    if Button::new(action).small().clicked(ui) {
                        scene.run(command);
                    }
                });
            });
        });
}

fn hit_pages_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser, scan: &Scan) {
    let [first, last] = [scan.hits_above() + 1, scan.hits_above() + browser.rows.len()].map(format_count);
    band(ui, 8, |ui| {
        alert_with(
            ui,
            Tone::Neutral,
            &format!("Listing hits {first} to {last}. An export includes all the hits."),
            |ui| {
                for (label, end) in [("Next hits", End::Bottom), ("Previous hits", End::Top)] {
                    if Button::new(label)
                        .small()
                        .enabled(browser.has_more(end) && !browser.is_loading())
                        .clicked(ui)
                    {
                        scene.run(BrowserCommand::LoadMore(end));
                    }
                }
            },
        );
    });
}

/// Here a refusal is caused by the expression or the query, not by the cluster.
pub fn search_failure_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser, failure: &ClusterError) {
    if failure.kind != ErrorKind::Refused {
        return placeholders::failure_ui(ui, scene, failure);
    }
    let placeholder =
        Placeholder::new(Icon::CircleAlert, "The search did not finish", &failure.message).tone(Tone::Error);
    if placeholder.show(ui, [Button::new("Show all messages")]).is_some() {
        scene.run(BrowserCommand::Browse(Query { span: browser.query.span.clone(), ..Query::default() }));
    }
}
