//! A breakdown as a table of bars. A click on a bar lists its messages.

use egui::Ui;

use super::bars::{BarLabel, bar_ui, number_text};
use super::run::{Run, Source};
use crate::client::messages::{Condition, Facet};
use crate::client::stats::{Breakdown, Group, Numbers, Question, format_share};
use crate::common::limits::GROUPS_WHILE_COUNTING;
use crate::common::units::{DAY_MS, count_of, format_count};
use crate::window::console::{Console, Scene};
use crate::window::messages::show_in_list;
use crate::window::page::ListState;
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{Cells, Column, Sort, Table, text};

const FIGURES: [&str; 4] = ["Sum", "Least", "Greatest", "Mean"];

pub struct BreakdownTable {
    pub run: Run<Breakdown>,
    list: ListState,
    /// Made again when the figures or the sort order change.
    layout: Option<Layout>,
}

struct Layout {
    sort: Sort,
    /// Indexes of groups.
    order: Vec<usize>,
    most: u64,
}

impl BreakdownTable {
    pub fn start(console: &Console, source: &Source, question: &Question) -> Self {
        let mut list = ListState::default();
        if !question.is_by_time() {
            list.sort = Sort { column: 1, is_descending: true };
        }
        let question = question.clone();
        let run = Run::start(console, source, move |selection, reports, is_cancelled| {
            question.answer(
                selection,
                |counts, stats| {
                    reports.post(stats, || Some(counts.breakdown(&question, GROUPS_WHILE_COUNTING)))
                },
                is_cancelled,
            )
        });
        Self { run, list, layout: None }
    }

    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, source: &Source, question: &Question) {
        let is_new = self.run.take_news(ui);
        self.layout.take_if(|layout| is_new || layout.sort != self.list.sort);
        let is_running = self.run.is_running();
        let caveats = |breakdown: &Breakdown| {
            // Later messages may yet have the field.
            let misfits = if is_running { Vec::new() } else { breakdown.describe_misfits(question) };
            [breakdown.describe_undecoded(), breakdown.describe_estimates()]
                .into_iter()
                .flatten()
                .chain(misfits)
                .collect()
        };
        let (Some(breakdown), [facet]) = (self.run.frame_ui(ui, scene, caveats), &question.by[..]) else {
            return;
        };
        let layout = self.layout.get_or_insert_with(|| Layout::new(&breakdown.groups, self.list.sort));
        let (title, totals) = (facet.title(), figure_texts(breakdown.numbers.as_deref()));
        let mut columns = vec![
            Column::wide(&title),
            Column::number(if facet.is_repeated() { "Items" } else { "Messages" }, 104.0),
            Column::number("Share", 72.0).optional(),
        ];
        if question.sum.is_some() {
            let width = |total: &Option<String>| {
                let digits =
                    text::line(ui, total.as_deref().unwrap_or_default(), fonts::semibold(13.0), 200.0);
                (digits.size().x + 26.0).max(88.0)
            };
            columns.extend(
                FIGURES.iter().zip(&totals).map(|(title, total)| Column::number(title, width(total))),
            );
        }
        // The first row has the totals.
        let (row_count, console) = (layout.order.len() + 1, scene.console);
        let (reveal_row, cursor) = (self.list.step(ui, row_count), self.list.cursor);
        let table =
            Table { sort: Some(&mut self.list.sort), reveal_row, ..Table::new("breakdown", &columns, 28.0) };
        let group_in = |row: usize| Some(&breakdown.groups[layout.order[row.checked_sub(1)?]]);
        let output = table.show(ui, row_count, |row, cells| {
            cells.select(cursor == Some(row));
            let Some(group) = group_in(row) else { return totals_ui(cells, breakdown, &totals) };
            cells.cell(|ui| bar_ui(ui, &label_of(console, facet, group), group.count, layout.most));
            cells.cell(|ui| {
                let count = text::body(ui, group.count_text());
                if group.margin > 0 {
                    count.on_hover_text(format!(
                        "An estimate: at most {}",
                        format_count(group.count + group.margin)
                    ));
                }
            });
            cells.cell(|ui| text::subdued(ui, format_share(group.count, breakdown.count)));
            for figure in figure_texts(group.numbers.as_deref()) {
                cells.cell(|ui| {
                    text::figure(
                        ui,
                        figure.map(|text| if group.margin > 0 { format!("≈ {text}") } else { text }),
                    )
                });
            }
        });
        if let Some(row) = output.clicked_row.or(self.list.entered(ui, scene)) {
            let condition =
                group_in(row).map(|group| Condition { facet: facet.clone(), value: group.values[0].clone() });
            let query =
                condition.map_or_else(|| source.query.clone(), |condition| source.query.narrowed(condition));
            show_in_list(scene, &source.topic, query);
        }
    }
}

fn totals_ui(cells: &mut Cells<'_, '_, '_>, breakdown: &Breakdown, totals: &[Option<String>; 4]) {
    let values = count_of(breakdown.group_count, "value");
    let about = match breakdown.groups.len() {
        shown if breakdown.floor > 0 || shown < breakdown.group_count => {
            format!("top {} below", format_count(shown))
        }
        _ => values,
    };
    cells.cell(|ui| {
        ui.add_space(8.0);
        text::strong(ui, "All");
        text::styled(ui, about, fonts::small(), palette(ui).subdued)
    });
    cells.cell(|ui| text::strong(ui, format_count(breakdown.count)));
    cells.cell(|_| {});
    for total in totals {
        cells.cell(|ui| text::strong(ui, total.as_deref().unwrap_or("–")));
    }
}

fn figure_texts(numbers: Option<&Numbers>) -> [Option<String>; 4] {
    let Some(numbers) = numbers else { return Default::default() };
    [&numbers.sum, &numbers.least, &numbers.greatest, &numbers.mean(2)]
        .map(|number| Some(number_text(number)))
}

fn label_of(console: &Console, facet: &Facet, group: &Group) -> BarLabel {
    match (facet, group.values[0].integer()) {
        (Facet::Time(interval), Some(start)) => {
            let pattern = match interval.ms {
                ..60_000 => "%Y-%m-%d %H:%M:%S",
                60_000..DAY_MS => "%Y-%m-%d %H:%M",
                _ => "%Y-%m-%d",
            };
            BarLabel { text: console.format_time_as(start, pattern), is_data: true }
        }
        _ => BarLabel::of_value(group.readable.as_ref().unwrap_or(&group.values[0])),
    }
}

impl Layout {
    fn new(groups: &[Group], sort: Sort) -> Self {
        fn sorted<K: Ord>(
            groups: &[Group],
            is_descending: bool,
            key: impl Fn(&Group) -> Option<K>,
        ) -> Vec<usize> {
            let mut keys = Vec::from_iter(groups.iter().map(key).enumerate());
            // Groups without a figure come last in either direction.
            keys.sort_by(|(_, left), (_, right)| {
                let order = if is_descending { right.cmp(left) } else { left.cmp(right) };
                left.is_none().cmp(&right.is_none()).then(order)
            });
            keys.into_iter().map(|(at, _)| at).collect()
        }
        let order = match sort.column {
            0 => sorted(groups, sort.is_descending, |group| {
                let value = Some(&group.values[0]).filter(|value| !value.is_null())?;
                Some(value.number().ok_or_else(|| value.text().to_lowercase()))
            }),
            1 | 2 => sorted(groups, sort.is_descending, |group| Some(group.count)),
            column => sorted(groups, sort.is_descending, |group| {
                let numbers = group.numbers.as_deref()?;
                let stored = [&numbers.sum, &numbers.least, &numbers.greatest].get(column - 3).copied();
                Some(stored.map_or_else(|| numbers.mean(4), Clone::clone))
            }),
        };
        Self { sort, order, most: groups.iter().map(|group| group.count).max().unwrap_or(0) }
    }
}
