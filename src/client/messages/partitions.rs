//! A choice of partitions as the user types it: `0,3,10-20`.

use std::collections::BTreeSet;

use crate::common::limits::TYPED_PARTITIONS_MAX;
use crate::common::units::format_count;

/// Returns the numbers in order, each once. A range includes both ends.
pub fn parse_partitions(text: &str) -> Result<Vec<i32>, String> {
    let mut numbers = BTreeSet::new();
    for part in text.split(',').map(str::trim).filter(|part| !part.is_empty()) {
        let (first, last) = part.split_once(['-', '–']).unwrap_or((part, part));
        let [Some(first), Some(last)] =
            [first, last].map(|end| end.trim().parse::<i32>().ok().filter(|end| *end >= 0))
        else {
            return Err(format!("{part} is not a partition or a range. Write partitions like 0,3,10-20"));
        };
        if first > last {
            return Err(format!("The range {part} runs backwards. Write {last}-{first}"));
        }
        numbers.extend((first..=last).take(TYPED_PARTITIONS_MAX + 1));
        if numbers.len() > TYPED_PARTITIONS_MAX {
            return Err(format!("Choose at most {} partitions", format_count(TYPED_PARTITIONS_MAX)));
        }
    }
    Ok(numbers.into_iter().collect())
}

/// The reverse of [`parse_partitions`].
pub fn format_partitions(numbers: &[i32]) -> String {
    let runs = numbers.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(|run| match run {
        [first, _, .., last] => format!("{first}-{last}"),
        _ => Vec::from_iter(run.iter().map(i32::to_string)).join(","),
    });
    Vec::from_iter(runs).join(",")
}

#[test]
fn numbers_and_ranges_are_read_and_written_back() {
    let numbers = parse_partitions(" 12 - 14,0, 3,4,13,").unwrap();
    assert_eq!(numbers, [0, 3, 4, 12, 13, 14]);
    assert_eq!(format_partitions(&numbers), "0,3,4,12-14");
    for text in ["-1", "1-", "a", "1 2", "5-2", "1--2", "0-2147483647", "99999999999"] {
        assert!(parse_partitions(text).is_err(), "{text}");
    }
}
