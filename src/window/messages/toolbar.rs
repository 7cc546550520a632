//! Where to read from, and whether to follow.

use egui::Ui;
use jiff::Zoned;

use super::actions::options_ui;
use super::browsers::{Browser, BrowserCommand, End};
use super::dialogs::ChooseTimeZone;
use super::list::List;
use super::partition_choice::PartitionChoice;
use crate::client::kafka::{Span, Start, Topic};
use crate::client::messages::{Query, format_time, parse_offset, parse_time};
use crate::common::units::{count_of, format_count};
use crate::window::console::Scene;
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};
use crate::window::widgets::{Button, Icon, Input, from_right, menu, row, segmented, text};

const FIELD_WIDTH: f32 = 156.0;
const PARTITIONS_WIDTH: f32 = 160.0;
const LIVE_AND_MENU_WIDTH: f32 = 106.0;

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    Newest,
    Oldest,
    Offset,
    Time,
}

#[derive(Default)]
pub struct Toolbar {
    /// Differs from the query while an offset or a time is being typed.
    mode: Mode,
    /// The bounds that the fields were last filled from, and their time zone.
    seen: Option<(Bounds, String)>,
    offset: String,
    from: String,
    until: String,
    problem: Option<String>,
    wants_focus: bool,
    partitions: PartitionChoice,
}

/// Start, from and until.
type Bounds = (Start, Option<i64>, Option<i64>);

impl Toolbar {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser, topic: &Topic, list: &List) {
        let (mut span, now) = (browser.query.span.clone(), scene.console.now());
        self.sync_with_query(&span, &now, &scene.console.settings.browser.time_zone);
        let (mut picked, mut bounds) = (None, None);
        // The fields go on a row of their own if the other controls leave too little room.
        let mut has_fields_left = false;
        row(ui, CONTROL_HEIGHT, |ui| {
            let modes = [
                (Mode::Newest, "Newest"),
                (Mode::Oldest, "Oldest"),
                (Mode::Offset, "From offset"),
                (Mode::Time, "From time"),
            ];
            picked = segmented(ui, CONTROL_HEIGHT, self.mode, &modes);
            if let Some(mode) = picked {
                (self.mode, self.problem) = (mode, None);
            }
            let has_partitions = topic.partitions.len() > 1;
            let room = ui.available_width()
                - LIVE_AND_MENU_WIDTH
                - if has_partitions { PARTITIONS_WIDTH } else { 0.0 };
            match self.mode {
                Mode::Newest => bounds = picked.map(|_| (Start::Newest, None, None)),
                Mode::Oldest => bounds = picked.map(|_| (Start::Oldest, None, None)),
                Mode::Offset if room < FIELD_WIDTH + 48.0 => has_fields_left = true,
                Mode::Time if room < 2.0 * FIELD_WIDTH + 130.0 => has_fields_left = true,
                Mode::Offset | Mode::Time => bounds = self.bounds_ui(ui, scene, &now, picked.is_some()),
            }
            if has_partitions {
                self.partitions.ui(ui, &mut span.partitions, topic.partitions.len());
            }
            from_right(ui, |ui| {
                ui.spacing_mut().item_spacing.x = 6.0;
                menu(ui, Button::icon_only(Icon::Settings2, "Message options"), |ui| {
                    options_ui(ui, scene, browser, topic, list)
                });
                self.live_ui(ui, scene, browser);
            });
        });
        if has_fields_left {
            bounds = row(ui, CONTROL_HEIGHT, |ui| self.bounds_ui(ui, scene, &now, picked.is_some()));
        }
        if let Some(problem) = &self.problem {
            text::styled(ui, problem, fonts::small(), palette(ui).error);
        }
        if let Some(bounds) = bounds {
            (span.start, span.from, span.until) = bounds;
            self.seen = Some((bounds, scene.console.settings.browser.time_zone.clone()));
        }
        if bounds.is_some() || span != browser.query.span {
            scene.run(BrowserCommand::Browse(Query { span, ..browser.query.clone() }));
        }
    }

    /// Updates the fields when the query or the time zone was changed elsewhere.
    fn sync_with_query(&mut self, span: &Span, now: &Zoned, zone_name: &str) {
        let seen = ((span.start, span.from, span.until), zone_name.to_owned());
        if self.seen.replace(seen.clone()) == Some(seen) {
            return;
        }
        let typed = |ms: Option<i64>| {
            ms.map(|ms| format_time(Some(ms), now.time_zone(), "%Y-%m-%d %H:%M:%S%.f")).unwrap_or_default()
        };
        self.problem = None;
        self.mode = match span.start {
            Start::Time(ms) => {
                (self.from, self.until) = (typed(Some(ms)), String::new());
                Mode::Time
            }
            _ if span.until.is_some() => {
                (self.from, self.until) = (typed(span.from), typed(span.until));
                Mode::Time
            }
            Start::Offset(offset) => {
                self.offset = offset.to_string();
                Mode::Offset
            }
            Start::Newest => Mode::Newest,
            Start::Oldest => Mode::Oldest,
        };
    }

    /// Returns the bounds, once they have been typed.
    fn bounds_ui(
        &mut self,
        ui: &mut Ui,
        scene: &mut Scene<'_>,
        now: &Zoned,
        is_just_picked: bool,
    ) -> Option<Bounds> {
        let is_time = self.mode == Mode::Time;
        // A frame later, since the click that picked the mode would take the focus away again.
        let takes_focus = std::mem::replace(&mut self.wants_focus, is_just_picked);
        if is_just_picked {
            ui.request_repaint();
        }
        let blanks = [is_time && self.from.is_empty() && !self.until.is_empty(), self.until.is_empty()];
        let inputs = if is_time {
            vec![
                Input::new("Start time", &mut self.from)
                    .placeholder("09:00 or 15m ago")
                    .focus_if(takes_focus),
                Input::new("End time (exclusive)", &mut self.until).placeholder("The end"),
            ]
        } else {
            vec![Input::new("First offset", &mut self.offset).placeholder("Offset").focus_if(takes_focus)]
        };
        let (mut is_submitted, spacing) =
            (false, std::mem::replace(&mut ui.spacing_mut().item_spacing.x, 4.0));
        for (at, (input, is_blank)) in inputs.into_iter().zip(blanks).enumerate() {
            if at > 0 {
                text::subdued(ui, "to");
            }
            let response = input.width(FIELD_WIDTH).invalid(self.problem.is_some() && !is_blank).show(ui);
            self.problem.take_if(|_| response.changed());
            is_submitted |= Input::was_submitted(ui, &response);
        }
        if is_time
            && Button::new(&now.strftime("%Z").to_string())
                .link()
                .show(ui)
                .on_hover_text("Change the time zone")
                .clicked()
        {
            scene.open(ChooseTimeZone::new(scene.console));
        }
        ui.spacing_mut().item_spacing.x = spacing;
        is_submitted |= Button::new("Go").clicked(ui);
        // Apply text that is already in the fields at once, so that the fields always describe the rows
        // below.
        let has_text =
            if is_time { !self.from.is_empty() || !self.until.is_empty() } else { !self.offset.is_empty() };
        if !(is_submitted || is_just_picked && has_text) {
            return None;
        }
        let parsed = if is_time {
            self.times(now)
        } else {
            parse_offset(&self.offset).map(|offset| (Start::Offset(offset), None, None))
        };
        self.problem = parsed.as_ref().err().cloned();
        parsed.ok()
    }

    fn times(&self, now: &Zoned) -> Result<Bounds, String> {
        if self.until.trim().is_empty() {
            return Ok((Start::Time(parse_time(&self.from, now)?), None, None));
        }
        let from = (!self.from.trim().is_empty()).then(|| parse_time(&self.from, now)).transpose()?;
        match parse_time(&self.until, now)? {
            until if from >= Some(until) => Err("The end has to be after the start".to_owned()),
            until => Ok((if from.is_some() { Start::Oldest } else { Start::Newest }, from, Some(until))),
        }
    }

    fn live_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser) {
        let is_live = browser.is_tailing();
        let hint = if is_live {
            "New messages appear as they arrive. Click to pause"
        } else {
            "Show new messages as they arrive"
        };
        let button =
            Button::new("Live").icon(if is_live { Icon::Radio } else { Icon::Play }).pressed(is_live);
        if button.show(ui).on_hover_text(hint).clicked() {
            self.seen = None;
            scene.run(BrowserCommand::SetLive(!is_live));
        }
        if browser.skipped > 0 && ui.available_width() > 40.0 {
            text::styled(
                ui,
                format!("{} skipped", format_count(browser.skipped)),
                fonts::small(),
                palette(ui).warning,
            )
            .on_hover_text("These messages arrived too fast to be listed. Scroll down to load them");
        }
        if ui.available_width() > 130.0 && !browser.rows.is_empty() && browser.scan.is_none() {
            let more = if browser.has_more(End::Bottom) { " so far" } else { "" };
            text::note(ui, format!("{}{more}", count_of(browser.rows.len(), "message")));
        }
    }
}
