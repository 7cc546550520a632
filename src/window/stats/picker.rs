//! Choosing what to break down by, or what to sum, among the fields of the newest messages or by typing.

use egui::{Popup, PopupCloseBehavior, ScrollArea, Ui};

use super::run::Source;
use crate::client::messages::{Facet, Interval, Query, Selection};
use crate::client::stats::{JsonType, Profile};
use crate::common::limits::FIELD_SAMPLE_RECORDS;
use crate::common::units::{DAY_MS, capitalized};
use crate::window::console::{Answer, Console};
use crate::window::theme::fonts;
use crate::window::widgets::{Button, Icon, Input, ListRow, text};

const INTERVALS: [(i64, &str); 5] = [
    (1000, "every second"),
    (60_000, "every minute"),
    (600_000, "every 10 minutes"),
    (3_600_000, "every hour"),
    (DAY_MS, "every day"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    By,
    Sum,
}

#[derive(Default)]
pub struct Picker {
    /// Read when a menu first opens.
    sample: Option<Answer<Profile>>,
    typed: String,
}

/// A facet, or `None` for no sum, and what kind of thing it is.
type Choice = (Option<Facet>, String);

fn label_of(facet: Option<&Facet>) -> String {
    match facet {
        None => "Nothing".to_owned(),
        Some(facet @ Facet::Time(interval)) => {
            let known = INTERVALS.iter().find(|(ms, _)| *ms == interval.ms);
            known.map_or_else(|| facet.to_string(), |(_, words)| format!("time, {words}"))
        }
        Some(facet) => facet.title(),
    }
}

impl Picker {
    /// Returns the choice, if one was made.
    pub fn ui(
        &mut self,
        ui: &mut Ui,
        console: &Console,
        source: &Source,
        purpose: Purpose,
        current: Option<&Facet>,
    ) -> Option<Option<Facet>> {
        let (name, prompt, word) = match purpose {
            Purpose::By => ("Fields to break down by", "Choose a field…", "By"),
            Purpose::Sum => ("Fields to sum", "Choose a number…", "Sum of"),
        };
        let label = if current.is_some() { label_of(current) } else { prompt.to_owned() };
        // Two long paths must fit the row of a small window.
        let shown = text::line(ui, &label, fonts::body(), 220.0);
        let button = Button::new(shown.text()).icon(Icon::ChevronDown).show(ui);
        let button =
            if current.is_some() { button.accessible_name(format!("{word} {label}")) } else { button };
        let popup = Popup::menu(&button).accessible_name(name).gap(4.0);
        let shown = popup.close_behavior(PopupCloseBehavior::CloseOnClickOutside).show(|ui| {
            ui.set_width(320.0);
            ui.spacing_mut().item_spacing.y = 0.0;
            let input = Input::new("Field, header or jq path", &mut self.typed);
            let input = input.placeholder("Filter, or type a path such as .value.country").mono();
            let input = input
                .focus_if(ui.memory(|memory| memory.focused().is_none_or(|id| id == button.id)))
                .show(ui);
            ui.add_space(6.0);
            let sample = self.sample.get_or_insert_with(|| ask_for_sample(console, source));
            let choices = choices(console, purpose, sample.value(), self.typed.trim());
            let mut picked = Input::was_submitted(ui, &input).then_some(0);
            let height = (ui.content_rect().bottom() - button.rect.bottom() - 100.0)
                .clamp(84.0, 10.5 * ListRow::HEIGHT);
            let list = ScrollArea::vertical().max_height(height).min_scrolled_height(height);
            list.show_rows(ui, ListRow::HEIGHT, choices.len(), |ui, visible| {
                for (at, (facet, kind)) in visible.clone().zip(&choices[visible]) {
                    let (label, is_current) = (label_of(facet.as_ref()), facet.as_ref() == current);
                    if ListRow::new(&label).detail(Some(kind.clone())).selected(is_current).show(ui).clicked()
                    {
                        picked = Some(at);
                    }
                }
            });
            let note = match (sample.get(), self.typed.parse::<Facet>()) {
                (_, Err(problem)) if choices.is_empty() => Some(capitalized(&problem)),
                (None, _) => Some("Reading the fields of the newest messages".to_owned()),
                (Some(sample), _) => sample.as_ref().err().map(|failure| failure.message.clone()),
            };
            if let Some(note) = note {
                ui.add_space(6.0);
                text::note(ui, note);
            }
            let (facet, _) = choices.into_iter().nth(picked?)?;
            ui.close();
            Some(facet)
        });
        if button.clicked() {
            self.typed.clear();
        }
        shown?.inner
    }
}

fn ask_for_sample(console: &Console, source: &Source) -> Answer<Profile> {
    let (open, Source { topic, formats, .. }) = (console.opener(console.cluster_key), source.clone());
    console.answer(move |is_awaited| {
        let is_cancelled = || !is_awaited();
        let mut selection =
            Selection::open(open()?, &topic, &Query::default(), &formats, drop, &is_cancelled)?;
        selection.narrow(Some(FIELD_SAMPLE_RECORDS), drop, &is_cancelled)?;
        // Gaps do no harm to a sample.
        let ((profile, _), _) = Profile::of(&selection, |_, _| {}, &is_cancelled)?.into_parts();
        Ok(profile)
    })
}

fn choices(console: &Console, purpose: Purpose, sample: Option<&Profile>, typed: &str) -> Vec<Choice> {
    let choice = |facet: Facet, kind: &str| (Some(facet), kind.to_owned());
    let mut fields = Vec::from_iter(sample.iter().flat_map(|sample| &sample.fields));
    // Strings are offered for a sum too, since they can hold digits.
    fields.retain(|field| match purpose {
        Purpose::By => !(field.path.is_root() && field.path.is_in_key()),
        Purpose::Sum => field.has_type(JsonType::Number) || field.has_type(JsonType::String),
    });
    fields.sort_by_key(|field| match purpose {
        Purpose::By => field.has_type(JsonType::Object) || field.has_type(JsonType::Array),
        Purpose::Sum => !field.has_type(JsonType::Number),
    });
    let fields = fields.into_iter().map(|field| {
        choice(Facet::Field(field.path.clone()), field.types.first().map_or("", |(kind, _)| kind.name()))
    });
    let headers = sample.iter().flat_map(|sample| sample.headers.keys());
    let headers = headers.map(|name| choice(Facet::Header(name.clone()), "header"));
    let zone = console.now().time_zone().clone();
    let times = INTERVALS.map(|(ms, _)| choice(Facet::Time(Interval { ms, zone: zone.clone() }), ""));
    let mut choices: Vec<Choice> = match purpose {
        Purpose::By => {
            let first = [choice(Facet::key(), ""), choice(Facet::Partition, "")];
            first.into_iter().chain(fields).chain(headers).chain(times).collect()
        }
        Purpose::Sum => [(None, String::new())].into_iter().chain(fields).chain(headers).collect(),
    };
    let lower = typed.to_lowercase();
    choices.retain(|(facet, _)| {
        facet.as_ref().map_or(typed.is_empty(), |facet| {
            [facet.to_string(), label_of(Some(facet))].iter().any(|name| name.to_lowercase().contains(&lower))
        })
    });
    // Older messages may have fields and headers that the sample lacks.
    match typed.parse::<Facet>() {
        Ok(facet) => {
            let known = choices.iter().position(|(known, _)| known.as_ref() == Some(&facet));
            let exact = known.map_or_else(|| choice(facet, "as typed"), |at| choices.remove(at));
            choices.insert(0, exact);
        }
        Err(_) if choices.is_empty() && !typed.starts_with('.') => {
            choices
                .extend(format!(".value.{typed}").parse().ok().map(|facet| choice(facet, "field, as typed")));
            choices.push(choice(Facet::Header(typed.into()), "header, as typed"));
        }
        Err(_) => {}
    }
    choices
}
