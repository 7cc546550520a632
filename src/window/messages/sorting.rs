//! The order of the loaded rows, once the user has clicked a heading.

use std::cmp::Ordering;
use std::sync::Arc;

use super::browsers::Browser;
use super::columns::ColumnKind;
use crate::client::messages::{CellKind, Row};
use crate::client::payload::Preview;

#[derive(Clone, PartialEq)]
pub struct Sorting {
    pub column: ColumnKind,
    pub is_descending: bool,
}

/// The rows in the order of a [`Sorting`]. They are sorted again only when they have changed.
#[derive(Default)]
pub struct SortedRows {
    sorting: Option<Sorting>,
    unsorted: Vec<Arc<Row>>,
    pub rows: Vec<Arc<Row>>,
}

impl SortedRows {
    /// Returns whether the sorting has changed.
    pub fn update(&mut self, browser: &Browser, sorting: Option<&Sorting>) -> bool {
        let is_same = self.unsorted.iter().map(Arc::as_ptr).eq(browser.rows.iter().map(Arc::as_ptr));
        let is_reordered = self.sorting.as_ref() != sorting;
        if is_same && !is_reordered {
            return false;
        }
        (self.sorting, self.unsorted) = (sorting.cloned(), browser.rows.iter().cloned().collect());
        self.rows = sorting.map_or_else(|| self.unsorted.clone(), |sorting| sorted(&self.unsorted, sorting));
        is_reordered
    }
}

/// Rows without a value come last in both directions. Equal rows keep their order.
fn sorted(rows: &[Arc<Row>], sorting: &Sorting) -> Vec<Arc<Row>> {
    let mut keyed: Vec<_> = rows.iter().map(|row| (SortKey::of(row, &sorting.column), row)).collect();
    keyed.sort_by(|(a, _), (b, _)| match (a, b) {
        (Some(a), Some(b)) if sorting.is_descending => b.compare(a),
        (Some(a), Some(b)) => a.compare(b),
        _ => a.is_none().cmp(&b.is_none()),
    });
    keyed.into_iter().map(|(_, row)| row.clone()).collect()
}

enum SortKey {
    /// The second part tells apart whole numbers that round to the same float, as ids do.
    Number(f64, i128),
    Text(String),
}

impl SortKey {
    fn of(row: &Row, column: &ColumnKind) -> Option<Self> {
        let whole = |number: i64| Self::Number(number as f64, number.into());
        match column {
            ColumnKind::Time => row.record.timestamp.map(whole),
            ColumnKind::Partition => Some(whole(row.record.partition.into())),
            ColumnKind::Offset => Some(whole(row.record.offset)),
            ColumnKind::Size => Some(whole(row.record.size_bytes() as i64)),
            ColumnKind::Key => Self::of_preview(&row.key),
            ColumnKind::Value => Self::of_preview(&row.value),
            ColumnKind::Pinned(property) => {
                Self::of_preview(&row.cell(property).filter(|cell| cell.kind != CellKind::NotRead)?.preview)
            }
        }
    }

    /// Text that spells a number counts as that number, because keys and headers have no types.
    fn of_preview(preview: &Preview) -> Option<Self> {
        Some(match preview {
            Preview::Null => return None,
            Preview::Empty => Self::Text(String::new()),
            Preview::Text(text) => match text.parse::<f64>() {
                Ok(number) if number.is_finite() => {
                    Self::Number(number, text.parse().unwrap_or(number as i128))
                }
                // As text, 10:00:00Z would come after 10:00:00.5Z.
                _ if let Ok(time) = text.parse::<jiff::Timestamp>() => {
                    Self::Number(time.as_second() as f64, time.as_nanosecond())
                }
                _ => Self::Text(text.to_lowercase()),
            },
            Preview::Hex(digits) => Self::Text(digits.clone()),
        })
    }

    fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(a, whole_a), Self::Number(b, whole_b)) => a.total_cmp(b).then(whole_a.cmp(whole_b)),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Number(..), Self::Text(_)) => Ordering::Less,
            (Self::Text(_), Self::Number(..)) => Ordering::Greater,
        }
    }
}

#[test]
fn numbers_sort_by_size_even_where_floats_cannot_tell_them_apart() {
    let ordered = [
        "-3",
        "9",
        "9.5",
        "10",
        "2026-01-01T10:00:00Z",
        "2026-01-01T10:00:00.5Z",
        "9007199254740992",
        "9007199254740993",
        "apple",
        "Banana",
        "NaN",
    ];
    let keys = ordered.map(|text| SortKey::of_preview(&Preview::Text(text.into())).unwrap());
    assert!(keys.windows(2).all(|pair| pair[0].compare(&pair[1]).is_lt()));
}
