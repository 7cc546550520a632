//! Printing a breakdown.

use serde::Serialize;
use serde_json::value::RawValue;

use super::{JsonCount, remark_on, time_text, value_cell};
use crate::cli::Failure;
use crate::cli::output::{or_dash, print_json, print_rows, remark};
use crate::client::messages::Found;
use crate::client::stats::{Breakdown, Group, Question, format_share};
use crate::common::units::{count_of, format_count};

/// A table is for reading. JSON has every row.
const TABLE_ROWS: usize = 1000;

#[derive(Serialize)]
struct JsonRow {
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<Option<String>>,
    #[serde(flatten)]
    count: JsonCount,
    sum: Option<Box<RawValue>>,
    #[serde(flatten)]
    more: Option<JsonNumbers>,
}

#[derive(Serialize)]
struct JsonNumbers {
    min: Option<Box<RawValue>>,
    max: Option<Box<RawValue>>,
    mean: Option<Box<RawValue>>,
}

/// Makes each row only when it is written, since there can be very many.
struct JsonRows<'a>(&'a Question, &'a [Group], bool);

impl Serialize for JsonRows<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(question, groups, is_estimate) = *self;
        serializer.collect_seq(groups.iter().map(|group| {
            let time = question.is_by_time().then(|| group.values[0].integer().map(time_text));
            let value = match (&time, &group.values[..]) {
                (Some(Some(time)), [_]) => &Found::Text(time).value(),
                (_, values) => &values[values.len() - 1],
            };
            let [sum, min, max, mean] = figures(group, 6).map(|text| RawValue::from_string(text?).ok());
            let more = question.sum.as_ref().map(|_| JsonNumbers { min, max, mean });
            JsonRow { count: JsonCount::new(value, group, is_estimate), time, sum, more }
        }))
    }
}

/// The sum, the least, the greatest and the mean.
fn figures(group: &Group, more_places: u32) -> [Option<String>; 4] {
    let Some(numbers) = &group.numbers else { return Default::default() };
    let mean = numbers.mean(more_places).shortest();
    [numbers.sum.to_string(), numbers.least.to_string(), numbers.greatest.to_string(), mean].map(Some)
}

pub fn print_breakdown(
    question: &Question,
    breakdown: &Breakdown,
    top: Option<usize>,
    is_json: bool,
) -> Result<(), Failure> {
    let rows_max = top.unwrap_or(if is_json { usize::MAX } else { TABLE_ROWS });
    let groups = &breakdown.groups[..rows_max.min(breakdown.groups.len())];
    if is_json {
        print_json(&JsonRows(question, groups, breakdown.floor > 0))?;
    } else if !groups.is_empty() {
        let figure_titles =
            ["sum", "least", "greatest", "mean"].into_iter().filter(|_| question.sum.is_some());
        let titles = ["count", "share"].into_iter().chain(figure_titles).map(str::to_owned);
        let header = question.by.iter().map(|facet| facet.title()).chain(titles);
        print_rows(header, groups.iter().map(|group| cells(question, breakdown, group)))?;
    }
    if groups.len() < breakdown.groups.len() && top.is_none() {
        remark(format!(
            "These are the first {} of {}. Add --top N or --json for more.",
            format_count(groups.len()),
            count_of(breakdown.groups.len(), "row")
        ));
    }
    if breakdown.messages + breakdown.undecoded.count == 0 {
        remark("No records were selected.");
    }
    remark_on(
        breakdown.describe_misfits(question).into_iter().map(Some).chain([breakdown.describe_estimates()]),
    );
    Ok(())
}

fn cells(question: &Question, breakdown: &Breakdown, group: &Group) -> Vec<String> {
    let mut cells = Vec::from_iter(group.values.iter().take(question.by.len()).map(value_cell));
    if let Some(time) = group.values[0].integer().filter(|_| question.is_by_time()) {
        cells[0] = time_text(time);
    }
    cells.extend([group.count_text(), format_share(group.count, breakdown.count)]);
    cells.extend(question.sum.iter().flat_map(|_| figures(group, 2).map(or_dash)));
    cells
}
