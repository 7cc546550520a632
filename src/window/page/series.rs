//! The points of a plot over time.

use std::collections::VecDeque;

use crate::common::limits::PLOT_POINTS_MAX;

/// Seconds since 1970, and a value.
pub type Series = VecDeque<[f64; 2]>;

pub fn now_seconds() -> f64 {
    jiff::Timestamp::now().as_millisecond() as f64 / 1000.0
}

pub fn add_point(series: &mut Series, time: f64, value: f64) {
    if series.len() >= PLOT_POINTS_MAX {
        series.pop_front();
    }
    series.push_back([time, value]);
}
