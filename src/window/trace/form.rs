//! What to follow, in which topics, and during which time.

use egui::{Popup, PopupCloseBehavior, RectAlign, ScrollArea, Ui};

use crate::client::kafka::{Span, Topic};
use crate::client::messages::{Formats, Query, parse_time};
use crate::client::trace::{TopicPattern, Trace, TracedValue};
use crate::common::limits::TRACE_ANY_TIME_RECORDS_MAX;
use crate::common::units::{DAY_MS, HOUR_MS, MINUTE_MS, format_duration};
use crate::window::console::Console;
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};
use crate::window::widgets::{Button, Icon, Input, checkbox, from_right, row, select, text};

const PERIOD_WIDTH: f32 = 210.0;

#[derive(Clone, Copy, Default, PartialEq)]
enum Period {
    /// This long before and after the message in which the value was chosen.
    Around(i64),
    Last(i64),
    Any,
    Between,
    /// Any time on a small cluster, and the last day on a large one.
    #[default]
    Usual,
}

#[derive(Default)]
pub struct Form {
    value: TracedValue,
    topics: String,
    period: Period,
    /// The time of the message in which the value was chosen.
    anchor: Option<i64>,
    from: String,
    until: String,
    problem: Option<String>,
}

fn topics(console: &Console) -> &[Topic] {
    console.listing().map_or(&[], |listing| &listing.topics)
}

impl Form {
    pub fn new(value: TracedValue, anchor: Option<i64>) -> Self {
        let period = anchor.map_or(Period::Usual, |_| Period::Around(HOUR_MS));
        Self { value, anchor, period, ..Self::default() }
    }

    pub fn choose_any_time(&mut self) {
        self.period = Period::Any;
    }

    pub fn allow_parts_of_words(&mut self) {
        self.value.is_whole_word = false;
    }

    fn period(&self, console: &Console) -> Period {
        let count = || {
            let mut counts =
                topics(console).iter().filter(|topic| !topic.is_internal).map(Topic::message_count);
            counts.try_fold(0, |sum: u64, count| Some(sum.saturating_add(count?)))
        };
        match self.period {
            Period::Usual if count().is_some_and(|count| count <= TRACE_ANY_TIME_RECORDS_MAX) => Period::Any,
            Period::Usual => Period::Last(DAY_MS),
            chosen => chosen,
        }
    }

    /// `None` if the form has a problem, which it then shows.
    pub fn submit(&mut self, console: &Console) -> Option<Trace> {
        self.period = self.period(console);
        let checked = self.checked(console);
        self.problem = checked.as_ref().err().cloned();
        checked.ok()
    }

    fn checked(&self, console: &Console) -> Result<Trace, String> {
        let value = TracedValue { text: self.value.text.trim().to_owned(), ..self.value.clone() };
        value.search()?;
        let pattern: TopicPattern = self.topics.parse()?;
        let mut chosen = topics(console).to_vec();
        pattern.choose(&mut chosen)?;
        let formats = |topic: Topic| {
            let formats = &console.topic_preferences(&topic.name).formats;
            (*formats != Formats::default()).then(|| (topic.name, formats.clone()))
        };
        let (now, anchor) = (console.now(), self.anchor.unwrap_or_default());
        let typed = |text: &str| (!text.trim().is_empty()).then(|| parse_time(text, &now)).transpose();
        let (from, until) = match self.period {
            Period::Around(ms) => (Some(anchor.saturating_sub(ms)), Some(anchor.saturating_add(ms))),
            Period::Last(ms) => (Some(now.timestamp().as_millisecond() - ms), None),
            Period::Any | Period::Usual => (None, None),
            Period::Between => (typed(&self.from)?, typed(&self.until)?),
        };
        if until.is_some() && from >= until {
            return Err("The end has to be after the start".to_owned());
        }
        Ok(Trace {
            value,
            topics: pattern,
            query: Query { span: Span { from, until, ..Span::default() }, ..Query::default() },
            formats: Formats::default(),
            topic_formats: chosen.into_iter().filter_map(formats).collect(),
        })
    }

    /// Returns whether the user has asked for a trace.
    pub fn ui(&mut self, ui: &mut Ui, console: &Console) -> bool {
        ui.spacing_mut().item_spacing.y = 6.0;
        let mut is_submitted = row(ui, CONTROL_HEIGHT, |ui| from_right(ui, |ui| self.value_ui(ui)));
        is_submitted |= row(ui, CONTROL_HEIGHT, |ui| {
            from_right(ui, |ui| self.period_ui(ui, console) | self.topics_ui(ui, console))
        });
        if self.period == Period::Between {
            row(ui, CONTROL_HEIGHT, |ui| {
                let width = ((ui.available_width() - 8.0) / 2.0).min(280.0);
                let fields = [
                    ("From", &mut self.from, "From, such as 09:00 or 2h"),
                    ("Until", &mut self.until, "Until, or blank for now"),
                ];
                for (name, text, placeholder) in fields {
                    let response = Input::new(name, text).placeholder(placeholder).width(width).show(ui);
                    is_submitted |= Input::was_submitted(ui, &response);
                }
            });
        }
        if let Some(problem) = &self.problem {
            text::styled(ui, problem, fonts::small(), palette(ui).error);
        }
        is_submitted && !self.value.text.trim().is_empty()
    }

    /// This and the following parts lay out their widgets from right to left.
    fn value_ui(&mut self, ui: &mut Ui) -> bool {
        let TracedValue { text, ignores_case, is_whole_word } = &mut self.value;
        let mut is_submitted = Button::new("Follow").primary().enabled(!text.trim().is_empty()).clicked(ui);
        let options = [
            (Button::icon_only(Icon::WholeWord, "Whole words only").pressed(*is_whole_word), is_whole_word),
            (Button::icon_only(Icon::CaseSensitive, "Match case").pressed(!*ignores_case), ignores_case),
        ];
        for (button, option) in options {
            let is_clicked = button.clicked(ui);
            *option ^= is_clicked;
            is_submitted |= is_clicked;
        }
        let input =
            Input::search(ui, "Value to follow", text).placeholder("An order's id, a trace id or any text");
        let response = input.mono().width(ui.available_width()).show(ui);
        is_submitted | Input::was_submitted(ui, &response)
    }

    fn period_ui(&mut self, ui: &mut Ui, console: &Console) -> bool {
        let around =
            [MINUTE_MS, HOUR_MS, DAY_MS].map(Period::Around).into_iter().filter(|_| self.anchor.is_some());
        let others = [Period::Last(HOUR_MS), Period::Last(DAY_MS), Period::Any, Period::Between];
        let (periods, current) = (Vec::from_iter(around.chain(others)), self.period(console));
        let label = |index: usize| match periods[index] {
            Period::Around(ms) => {
                let anchor = console.format_time_as(self.anchor.unwrap_or_default(), "%b %-d, %H:%M");
                format!("Within {} of {anchor}", format_duration(ms))
            }
            Period::Last(ms) => format!("In the last {}", format_duration(ms)),
            Period::Any | Period::Usual => "At any time".to_owned(),
            Period::Between => "Between two times…".to_owned(),
        };
        let at = periods.iter().position(|period| *period == current).unwrap_or_default();
        let Some(index) = select(ui, "Time to search", PERIOD_WIDTH, at, periods.len(), label) else {
            return false;
        };
        self.period = periods[index];
        self.period != Period::Between
    }

    fn topics_ui(&mut self, ui: &mut Ui, console: &Console) -> bool {
        let button = Button::new("Choose topics").icon(Icon::ListChecks).show(ui);
        let popup =
            Popup::menu(&button).accessible_name("Topics to search").align(RectAlign::BOTTOM_END).gap(4.0);
        let shown = popup
            .close_behavior(PopupCloseBehavior::CloseOnClickOutside)
            .show(|ui| self.ticks_ui(ui, console));
        let input = Input::new("Topics to search", &mut self.topics)
            .placeholder("All topics, or names such as orders, pay*");
        let response = input.width(ui.available_width()).show(ui);
        Input::was_submitted(ui, &response) || shown.is_some_and(|shown| shown.inner)
    }

    /// Ticking writes the names into the pattern.
    fn ticks_ui(&mut self, ui: &mut Ui, console: &Console) -> bool {
        const ROW_HEIGHT: f32 = 26.0;
        ui.set_width(280.0);
        ui.spacing_mut().item_spacing.y = 0.0;
        let pattern = self.topics.parse::<TopicPattern>().ok().filter(|_| !self.topics.trim().is_empty());
        let is_ticked = |topic: &Topic| pattern.as_ref().is_some_and(|pattern| pattern.matches(topic));
        let topics = topics(console);
        ScrollArea::vertical().max_height(10.5 * ROW_HEIGHT).show_rows(
            ui,
            ROW_HEIGHT,
            topics.len(),
            |ui, visible| {
                for topic in &topics[visible] {
                    let mut is_on = is_ticked(topic);
                    row(ui, ROW_HEIGHT, |ui| checkbox(ui, &mut is_on, &topic.name));
                    if is_on != is_ticked(topic) {
                        let ticked =
                            topics.iter().filter(|other| is_ticked(other) != (other.name == topic.name));
                        self.topics = Vec::from_iter(ticked.map(|topic| topic.name.as_str())).join(", ");
                    }
                }
            },
        );
        ui.add_space(6.0);
        let label = if pattern.is_some() { "Search the ticked topics" } else { "Search all topics" };
        let is_submitted =
            row(ui, CONTROL_HEIGHT, |ui| from_right(ui, |ui| Button::new(label).small().clicked(ui)));
        if is_submitted {
            ui.close();
        }
        is_submitted
    }
}
