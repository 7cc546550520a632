//! Which messages are counted: the whole topic, or what the list's range, search and filters select.

use egui::Ui;

use super::run::Source;
use crate::client::kafka::Start;
use crate::client::messages::{Query, SearchKind, View};
use crate::common::units::format_count;
use crate::window::console::Console;
use crate::window::messages::{describe_condition, open_query};
use crate::window::widgets::select;

/// The list's order makes no difference to a count.
pub fn simplified(mut query: Query) -> Query {
    if query.span.start == Start::Oldest {
        query.span.start = Start::Newest;
    }
    query
}

/// Returns the query that was chosen.
pub fn select_ui(ui: &mut Ui, console: &Console, source: &Source, width_max: f32) -> Option<Query> {
    let mut choices = vec![Query::default(), source.query.clone()];
    choices.dedup();
    let current = choices.len() - 1;
    choices.extend(
        open_query(console, &source.topic).map(simplified).filter(|listed| !choices.contains(listed)),
    );
    let width = if choices.len() > 1 { width_max } else { 150.0 };
    let label = |at: usize| describe(console, &choices[at]);
    let chosen = select(ui, "Messages to count", width, current, choices.len(), label)?;
    Some(choices.swap_remove(chosen))
}

fn describe(console: &Console, query: &Query) -> String {
    let span = &query.span;
    let time = |word: &str, ms: i64| format!("{word} {}", console.format_time_as(ms, "%Y-%m-%d %H:%M:%S"));
    let partitions = Vec::from_iter(span.partitions.iter().map(i32::to_string)).join(", ");
    let search = query.search.as_ref().map(|search| match search.kind {
        _ if query.lists_unsearched => "that could not be searched".to_owned(),
        SearchKind::Text => format!("containing \"{}\"", search.text),
        SearchKind::Regex | SearchKind::Jq => format!("matching {}", search.text),
    });
    let conditions =
        query.conditions.iter().map(|condition| format!("where {}", describe_condition(console, condition)));
    let ranges = [
        match query.view {
            View::All => None,
            View::LatestPerKey => Some("that are the latest of their key".to_owned()),
            View::History(_) | View::Key(_) => Some("of one key".to_owned()),
        },
        match span.start {
            Start::Offset(offset) => Some(format!("from offset {}", format_count(offset))),
            Start::Time(ms) => Some(time("from", ms)),
            Start::Newest | Start::Oldest => None,
        },
        span.from.map(|ms| time("from", ms)),
        span.until.map(|ms| time("until", ms)),
        (!partitions.is_empty()).then(|| {
            format!("in partition{} {partitions}", if span.partitions.len() > 1 { "s" } else { "" })
        }),
        span.shows_uncommitted.then(|| "including uncommitted ones".to_owned()),
    ];
    let parts = Vec::from_iter(search.into_iter().chain(conditions).chain(ranges.into_iter().flatten()));
    if parts.is_empty() { "the whole topic".to_owned() } else { format!("messages {}", parts.join(", ")) }
}
