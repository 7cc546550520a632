//! Cutting time into steps that begin at round times, and counting records in them.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, Zoned};

use crate::common::limits::TIME_COUNTS_MAX;
use crate::common::units::{DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, count_of};

/// Steps of `step_ms`, which begin at round times. Days begin at midnight, also after the clocks have changed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grid {
    pub step_ms: i64,
    zone: TimeZone,
    /// Shorter steps keep to today's offset from UTC, so that they all have one length.
    zone_offset_ms: i64,
}

impl Grid {
    pub fn new(now: &Zoned) -> Self {
        let zone_offset_ms = i64::from(now.offset().seconds()) * SECOND_MS;
        Self { step_ms: 1, zone: now.time_zone().clone(), zone_offset_ms }
    }

    pub fn with_step(&self, step_ms: i64) -> Self {
        Self { step_ms, ..self.clone() }
    }

    /// The finest round step that is a multiple of this one, and cuts `times` into at most `count` buckets.
    pub fn fitted(&self, times: &Range<i64>, count: usize) -> Self {
        let within_a_day = [
            (1, &[1, 2, 5, 10, 20, 50, 100, 200, 500][..]),
            (SECOND_MS, &[1, 2, 5, 10, 20, 30]),
            (MINUTE_MS, &[1, 2, 5, 10, 20, 30]),
            (HOUR_MS, &[1, 2, 3, 6, 12]),
        ];
        let short =
            within_a_day.into_iter().flat_map(|(unit, counts)| counts.iter().map(move |count| unit * count));
        let long = (0..=10).flat_map(|power| [1, 2, 5].map(|digit| DAY_MS * digit * 10i64.pow(power)));
        let grids =
            short.chain(long).filter(|step| step % self.step_ms == 0).map(|step_ms| self.with_step(step_ms));
        let mut fitted = self.clone();
        for grid in grids {
            fitted = grid;
            if fitted.bucket_count(times) <= count as u128 {
                break;
            }
        }
        fitted
    }

    /// Any timestamp can be written to Kafka, so this works in a wider type.
    fn index_of(&self, time: i64) -> i128 {
        let offset_ms = self.instant_if_daily(time.into()).map_or(self.zone_offset_ms, |instant| {
            i64::from(self.zone.to_offset(instant).seconds()) * SECOND_MS
        });
        (i128::from(time) + i128::from(offset_ms)).div_euclid(self.step_ms.into())
    }

    fn start_of(&self, index: i128) -> i64 {
        let on_clock = index * i128::from(self.step_ms);
        let midnight = self
            .instant_if_daily(on_clock)
            .and_then(|day| self.zone.to_timestamp(Offset::UTC.to_datetime(day)).ok());
        let by_offset = (on_clock - i128::from(self.zone_offset_ms)).clamp(i64::MIN.into(), i64::MAX.into());
        midnight.map_or(by_offset as i64, Timestamp::as_millisecond)
    }

    /// `None` also for a time that no calendar holds.
    fn instant_if_daily(&self, ms: i128) -> Option<Timestamp> {
        let ms = i64::try_from(ms).ok().filter(|_| self.step_ms % DAY_MS == 0)?;
        Timestamp::from_millisecond(ms).ok()
    }

    /// `times` must not be empty, here and below.
    pub fn bucket_count(&self, times: &Range<i64>) -> u128 {
        (self.index_of(times.end - 1) - self.index_of(times.start) + 1) as u128
    }

    /// Where each bucket of `times` begins, and where the last one ends.
    pub fn edges(&self, times: &Range<i64>) -> Vec<i64> {
        (self.index_of(times.start)..=self.index_of(times.end - 1) + 1)
            .map(|index| self.start_of(index))
            .collect()
    }
}

/// How many records have each time. The steps grow as needed, so that the memory stays bounded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TimeCounts {
    pub grid: Grid,
    /// By the start of the step.
    counts: BTreeMap<i64, u64>,
    pub(super) times: Option<Range<i64>>,
    /// The records that have no timestamp.
    pub untimed: u64,
}

impl TimeCounts {
    pub fn new(grid: Grid) -> Self {
        Self { grid, counts: BTreeMap::new(), times: None, untimed: 0 }
    }

    pub fn add(&mut self, timestamps: &[Option<i64>]) {
        for run in timestamps.chunk_by(|a, b| a == b) {
            let Some(time) = run[0].map(|time| time.min(i64::MAX - 1)) else {
                self.untimed += run.len() as u64;
                continue;
            };
            self.times = union(self.times.take(), Some(time..time + 1));
            self.add_at(time, run.len() as u64);
        }
    }

    /// Both must have begun with the same grid.
    pub fn merge(&mut self, other: Self) {
        while self.grid.step_ms < other.grid.step_ms {
            self.coarsen();
        }
        self.times = union(self.times.take(), other.times);
        self.untimed += other.untimed;
        other.counts.into_iter().for_each(|(start, count)| self.add_at(start, count));
    }

    fn add_at(&mut self, time: i64, count: u64) {
        *self.counts.entry(self.grid.start_of(self.grid.index_of(time))).or_default() += count;
        while self.counts.len() > TIME_COUNTS_MAX {
            self.coarsen();
        }
    }

    /// Each new step is a multiple of the old one, and divides the steps that a timeline of that length has.
    fn coarsen(&mut self) {
        let old = self.grid.step_ms;
        self.grid.step_ms = match old {
            10_000 => MINUTE_MS,
            600_000 => HOUR_MS,
            HOUR_MS => DAY_MS,
            _ => old.saturating_mul(10),
        };
        for (start, count) in std::mem::take(&mut self.counts) {
            *self.counts.entry(self.grid.start_of(self.grid.index_of(start))).or_default() += count;
        }
    }

    /// Exact if the bucket is made of whole steps, or if what it cuts off holds no records.
    pub fn within(&self, bucket: &Range<i64>) -> u64 {
        let start = self.grid.start_of(self.grid.index_of(bucket.start));
        self.counts.range(start..bucket.end.max(start)).map(|(_, count)| count).sum()
    }
}

/// `None` if the count is 0. `noun` is "hit" or "message".
pub fn describe_untimed(count: u64, noun: &str) -> Option<String> {
    (count > 0).then(|| format!("The timeline leaves out {} without a timestamp.", count_of(count, noun)))
}

pub(super) fn union(a: Option<Range<i64>>, b: Option<Range<i64>>) -> Option<Range<i64>> {
    a.into_iter().chain(b).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn india() -> Grid {
        Grid::new(&Timestamp::UNIX_EPOCH.to_zoned(TimeZone::posix("IST-5:30").unwrap()))
    }

    #[test]
    fn days_begin_at_local_midnight_in_every_season() {
        let times = 100 * DAY_MS..130 * DAY_MS;
        let grid = india().fitted(&times, 40);
        assert_eq!((grid.step_ms, grid.edges(&times)[1]), (DAY_MS, 101 * DAY_MS - 330 * MINUTE_MS));

        let at = |text: &str| text.parse::<Timestamp>().unwrap();
        let summer = at("2026-07-01T12:00Z").to_zoned(TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap());
        let edges = ["2026-03-28T00:00+01:00", "2026-03-29T00:00+01:00", "2026-03-30T00:00+02:00"]
            .map(|text| at(text).as_millisecond());
        assert_eq!(Grid::new(&summer).with_step(DAY_MS).edges(&(edges[0]..edges[2])), edges);
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(24))]
        #[test]
        fn counts_stay_exact_and_bounded_for_any_times(first: i64, shift in 0u32..48, count in 1usize..40_000) {
            let times: Vec<i64> = (0..count as i64).map(|at| first.saturating_add(at << shift)).collect();
            let mut counts = TimeCounts::new(india());
            counts.add(&times.iter().copied().map(Some).collect::<Vec<_>>());
            prop_assert!(counts.counts.len() <= TIME_COUNTS_MAX);
            let range = counts.times.clone().unwrap();
            let edges = counts.grid.fitted(&range, 40).edges(&range);
            prop_assert!(edges.len() <= 41);
            for pair in edges.windows(2) {
                let is_inside = |time: &&i64| (pair[0]..pair[1]).contains(&(**time).min(i64::MAX - 1));
                prop_assert_eq!(counts.within(&(pair[0]..pair[1])), times.iter().filter(is_inside).count() as u64);
            }
        }
    }
}
