//! Where to read from, and whether to follow.

use egui::Ui;
use jiff::Zoned;

use crate::configs::units::count_of;
use crate::console::browser::BrowserCommand;
use crate::console::forms::{parse_offset, parse_time};
use crate::console::{Browser, Start, Topic};
use crate::ui::scene::Scene;
use crate::ui::theme::{CONTROL_HEIGHT, fonts, palette};
use crate::ui::widgets::{Button, Icon, Input, from_right, loading_dots, row, segmented, select, text};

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
    /// Runs ahead of the query while an offset or a time is being typed.
    mode: Mode,
    seen: Option<(String, Start)>,
    offset: String,
    time: String,
    problem: Option<String>,
}

impl Toolbar {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser, topic: &Topic) {
        self.follow_query(browser);
        let mut query = browser.query;
        let mut is_asked_again = false;
        row(ui, CONTROL_HEIGHT, |ui| {
            let modes = [
                (Mode::Newest, "Newest"),
                (Mode::Oldest, "Oldest"),
                (Mode::Offset, "From offset"),
                (Mode::Time, "From time"),
            ];
            let picked = segmented(ui, CONTROL_HEIGHT, self.mode, &modes);
            if let Some(mode) = picked {
                (self.mode, self.problem) = (mode, None);
            }
            if let Some(start) = self.start_ui(ui, picked.is_some()) {
                (query.start, is_asked_again) = (start, true);
            }
            if topic.partitions.len() > 1 {
                let numbers = &topic.partitions;
                let current = numbers
                    .iter()
                    .position(|partition| Some(partition.number) == query.partition)
                    .map_or(0, |at| at + 1);
                let label = |index: usize| {
                    index
                        .checked_sub(1)
                        .map_or("All partitions".to_owned(), |at| format!("Partition {}", numbers[at].number))
                };
                if let Some(index) = select(ui, "Partition to read", 126.0, current, numbers.len() + 1, label)
                {
                    query.partition = index.checked_sub(1).map(|at| numbers[at].number);
                }
            }
            from_right(ui, |ui| self.live_ui(ui, scene, browser));
        });
        if let Some(problem) = &self.problem {
            text::styled(ui, problem, fonts::small(), palette(ui).error);
        }
        if is_asked_again || query != browser.query {
            scene.run(BrowserCommand::Browse(query));
        }
    }

    fn follow_query(&mut self, browser: &Browser) {
        let start = browser.query.start;
        if self.seen.as_ref().is_some_and(|(topic, _)| *topic != browser.topic) {
            *self = Self::default();
        }
        if self.seen.as_ref().is_none_or(|(topic, seen)| *topic != browser.topic || *seen != start) {
            (self.seen, self.problem) = (Some((browser.topic.clone(), start)), None);
            self.mode = match start {
                Start::Newest => Mode::Newest,
                Start::Oldest => Mode::Oldest,
                Start::Offset(_) => Mode::Offset,
                Start::Time(_) => Mode::Time,
            };
        }
    }

    /// Returns where to start, once that has been chosen or typed.
    fn start_ui(&mut self, ui: &mut Ui, is_just_picked: bool) -> Option<Start> {
        let input = match self.mode {
            Mode::Newest => return is_just_picked.then_some(Start::Newest),
            Mode::Oldest => return is_just_picked.then_some(Start::Oldest),
            Mode::Offset => Input::new("First offset", &mut self.offset).placeholder("Offset").width(100.0),
            Mode::Time => {
                Input::new("First time", &mut self.time).placeholder("09:00 or 15m ago").width(140.0)
            }
        };
        let response = input.invalid(self.problem.is_some()).focus_if(is_just_picked).show(ui);
        let now = Zoned::now();
        if self.mode == Mode::Time {
            text::note(ui, now.strftime("%Z").to_string());
        }
        if response.changed() {
            self.problem = None;
        }
        // Text from before counts at once, or it would stand above rows that it does not describe.
        let has_text = !(if self.mode == Mode::Time { &self.time } else { &self.offset }).is_empty();
        if !(Button::new("Go").clicked(ui)
            || Input::was_submitted(ui, &response)
            || is_just_picked && has_text)
        {
            return None;
        }
        let parsed = match self.mode {
            Mode::Time => parse_time(&self.time, &now).map(Start::Time),
            _ => parse_offset(&self.offset).map(Start::Offset),
        };
        self.problem = parsed.as_ref().err().cloned();
        parsed.ok()
    }

    fn live_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser) {
        let is_live = browser.is_tailing();
        let hint = if is_live {
            "New messages appear as they arrive. Click to pause"
        } else {
            "Show new messages as they arrive"
        };
        if Button::new("Live")
            .icon(if is_live { Icon::Radio } else { Icon::Play })
            .pressed(is_live)
            .show(ui)
            .on_hover_text(hint)
            .clicked()
        {
            self.seen = None;
            scene.run(BrowserCommand::SetLive(!is_live));
        }
        if ui.available_width() > 150.0 && !browser.rows.is_empty() {
            let more = if browser.has_more() { " so far" } else { "" };
            text::note(ui, format!("{}{more}", count_of(browser.rows.len(), "message")));
            if browser.is_loading() {
                loading_dots(ui);
            }
        }
    }
}
