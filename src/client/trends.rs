//! The rates and lags that have been measured on a cluster, whichever page or check asked for them.

use std::collections::{BTreeMap, HashMap, VecDeque};

use parking_lot::Mutex;

use crate::common::limits::{PLOT_LINES_MAX, PLOT_POINTS_MAX};
use crate::common::units::{format_age, format_count};

/// Seconds since 1970, and a value.
pub type Series = VecDeque<[f64; 2]>;

/// The next offset by topic and partition.
pub type Ends = HashMap<String, BTreeMap<i32, i64>>;

/// Two pages can measure the same thing at once, and a rate over so short a time would be noise.
const SPACING_SECONDS_MIN: f64 = 1.0;
/// A trend is taken from this much of the past, and needs at least the shorter time.
const TREND_SECONDS: std::ops::Range<f64> = 20.0..120.0;

#[derive(Default)]
pub struct Trends {
    rates: Mutex<HashMap<String, RateMeter>>,
    lags: Mutex<HashMap<String, Series>>,
}

#[derive(Default)]
struct RateMeter {
    last: Option<(f64, BTreeMap<i32, i64>)>,
    /// While the topic is idle, only its latest zero.
    rates: Series,
}

/// How a group's lag has changed, if by more than it swings between two commits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LagTrend {
    /// Negative if the group is catching up.
    pub growth: f64,
    pub seconds: f64,
    lag: f64,
}

pub fn now_seconds() -> f64 {
    jiff::Timestamp::now().as_millisecond() as f64 / 1000.0
}

fn add_point(series: &mut Series, time: f64, value: f64) {
    if series.len() >= PLOT_POINTS_MAX {
        series.pop_front();
    }
    series.push_back([time, value]);
}

fn is_idle(series: &Series) -> bool {
    series.iter().all(|[_, rate]| *rate == 0.0)
}

impl RateMeter {
    fn sample(&mut self, now: f64, ends: &BTreeMap<i32, i64>) {
        if self.last.as_ref().is_some_and(|(then, _)| now - then < SPACING_SECONDS_MIN) {
            return;
        }
        let Some((then, before)) = self.last.replace((now, ends.clone())) else { return };
        // A partition that was out of reach must not count as if it had started from zero.
        let grown =
            |(number, end): (&i32, &i64)| Some(end.saturating_sub(*before.get(number)?).max(0) as f64);
        if let Some(added) = ends.iter().filter_map(grown).reduce(|a, b| a + b) {
            if added == 0.0 && is_idle(&self.rates) {
                self.rates.clear();
            }
            add_point(&mut self.rates, now, added / (now - then));
        }
    }
}

impl Trends {
    pub fn note_ends(&self, now: f64, ends: &Ends) {
        let mut meters = self.rates.lock();
        for (topic, partitions) in ends {
            meters.entry(topic.clone()).or_default().sample(now, partitions);
        }
    }

    pub fn note_lag(&self, now: f64, group: &str, lag: u64) {
        let mut lags = self.lags.lock();
        let series = lags.entry(group.to_owned()).or_default();
        if series.back().is_some_and(|[then, _]| now - then < SPACING_SECONDS_MIN) {
            series.pop_back();
        }
        add_point(series, now, lag as f64);
    }

    pub fn keep_topics(&self, exists: impl Fn(&str) -> bool) {
        self.rates.lock().retain(|topic, _| exists(topic));
    }

    pub fn keep_groups(&self, exists: impl Fn(&str) -> bool) {
        self.lags.lock().retain(|group, _| exists(group));
    }

    /// Messages per second, of the busiest of the topics that are `wanted`.
    pub fn rates(&self, wanted: impl Fn(&str) -> bool) -> BTreeMap<String, Series> {
        let meters = self.rates.lock();
        let mut busiest =
            Vec::from_iter(meters.iter().filter(|(topic, meter)| wanted(topic) && !is_idle(&meter.rates)));
        busiest.sort_by_cached_key(|(topic, meter)| {
            (std::cmp::Reverse(meter.rates.iter().map(|[_, rate]| rate).sum::<f64>() as u64), *topic)
        });
        busiest
            .into_iter()
            .take(PLOT_LINES_MAX)
            .map(|(topic, meter)| (topic.clone(), meter.rates.clone()))
            .collect()
    }

    pub fn lags(&self, group: &str) -> Option<Series> {
        self.lags.lock().get(group).cloned()
    }

    /// `None` if the lag is steady, or has not been watched for long enough.
    pub fn lag_trend(&self, group: &str) -> Option<LagTrend> {
        let lags = self.lags.lock();
        let (series, &[now, lag]) = lags.get(group).and_then(|series| Some((series, series.back()?)))?;
        // A large cluster is checked so seldom that three looks take longer.
        let count =
            series.iter().rev().take_while(|[time, _]| now - time <= TREND_SECONDS.end).count().max(3);
        let recent = Vec::from_iter(series.range(series.len().checked_sub(count)?..));
        let bounds = |part: &[&[f64; 2]]| {
            part.iter().fold((f64::MAX, 0f64), |(low, high), [_, lag]| (low.min(*lag), high.max(*lag)))
        };
        let (early, late) = (&recent[..count.div_ceil(3)], &recent[count - count.div_ceil(3)..]);
        let [(early_low, early_high), middle, (late_low, late_high)] =
            [early, &recent[count / 2..=count / 2], late].map(bounds);
        let is_rising =
            late_low > early_high && (early_low..late_high).contains(&middle.0) && middle.0 > early_low;
        let is_falling =
            late_high < early_low && (late_low..early_high).contains(&middle.0) && middle.0 > late_low;
        let [since, first] = *recent[0];
        (now - since >= TREND_SECONDS.start && lag > 0.0 && (is_rising || is_falling)).then_some(LagTrend {
            growth: lag - first,
            seconds: now - since,
            lag,
        })
    }
}

impl LagTrend {
    /// A few words for a table.
    pub fn label(self) -> String {
        if self.growth > 0.0 {
            format!("+{}/min", format_count((self.growth * 60.0 / self.seconds).ceil() as u64))
        } else {
            format!("{} to go", format_age((self.lag * self.seconds / -self.growth * 1000.0) as i64))
        }
    }

    pub fn describe(self) -> String {
        let (verb, time) =
            (if self.growth > 0.0 { "grown" } else { "fallen" }, format_age((self.seconds * 1000.0) as i64));
        format!(
            "Its lag has {verb} by {} in {time}, to {}.",
            format_count(self.growth.abs() as u64),
            format_count(self.lag as u64)
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rates_of(samples: &[&[(i32, i64)]]) -> Vec<[f64; 2]> {
        let trends = Trends::default();
        for (look, offsets) in samples.iter().enumerate() {
            trends.note_ends(
                look as f64 * 2.0,
                &Ends::from([("t".to_owned(), offsets.iter().copied().collect())]),
            );
        }
        trends.rates(|_| true).into_values().flatten().collect()
    }

    #[test]
    fn a_partition_that_comes_back_is_no_burst_and_an_unmeasured_rate_is_not_zero() {
        assert_eq!(rates_of(&[&[(0, 100)], &[(0, 110), (1, 9000)], &[]]), [[2.0, 5.0]]);
    }

    #[test]
    fn a_line_begins_at_zero_only_if_the_topic_was_seen_idle() {
        assert_eq!(rates_of(&[&[(0, 100)], &[(0, 120)], &[(0, 140)]]), [[2.0, 10.0], [4.0, 10.0]]);
        assert_eq!(rates_of(&[&[(0, 7)], &[(0, 7)], &[(0, 7)], &[(0, 9)]]), [[4.0, 0.0], [6.0, 1.0]]);
    }

    #[test]
    fn a_lag_has_a_trend_only_if_it_keeps_going_one_way() {
        let label = |step: f64, lags: &[u64]| {
            let trends = Trends::default();
            lags.iter().enumerate().for_each(|(look, lag)| trends.note_lag(look as f64 * step, "g", *lag));
            trends.lag_trend("g").map(LagTrend::label)
        };
        assert_eq!(label(30.0, &[100, 130, 160]).as_deref(), Some("+60/min"));
        assert_eq!(label(30.0, &[900, 600, 300]).as_deref(), Some("30 s to go"));
        assert_eq!(label(300.0, &[5, 0, 300, 600]).as_deref(), Some("+60/min"));
        for lags in [&[10, 50, 20, 40, 10, 60][..], &[0, 0, 500], &[0, 500, 500], &[100, 130], &[60, 30, 0]] {
            assert_eq!(label(20.0, lags), None, "{lags:?}");
        }
        assert_eq!(label(2.0, &[1, 2, 3]), None);
    }
}
