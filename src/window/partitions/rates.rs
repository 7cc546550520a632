//! How many messages arrive in each second.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use egui::Ui;

use super::PartitionsSection;
use crate::client::brokers::Ends;
use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;
use crate::common::limits::{PLOT_LINES_MAX, SAMPLE_INTERVAL};
use crate::window::console::{Console, Pace, Remote};
use crate::window::page::{Series, add_point, now_seconds};
use crate::window::widgets::TimePlot;

#[derive(Clone, PartialEq)]
pub struct Rates {
    /// Messages a second, of the busiest topics.
    pub topics: BTreeMap<String, Series>,
    /// Why some partitions are not counted.
    pub gap: Option<ClusterError>,
}

#[derive(Default)]
struct RateMeter {
    last: Option<(f64, Ends)>,
    /// The topics that were measured in the last interval, and got no message.
    idle: BTreeSet<String>,
    rates: BTreeMap<String, Series>,
}

impl RateMeter {
    fn sample(&mut self, now: f64, ends: Ends) -> BTreeMap<String, Series> {
        if let Some((then, before)) = self.last.as_ref().filter(|(then, _)| *then < now) {
            let idle = std::mem::take(&mut self.idle);
            for (topic, partitions) in &ends {
                // A partition that was out of reach must not count as if it had started from zero.
                let grown = |(number, end): (&i32, &i64)| {
                    Some(end.saturating_sub(*before.get(topic)?.get(number)?).max(0) as f64)
                };
                let Some(added) = partitions.iter().filter_map(grown).reduce(|a, b| a + b) else { continue };
                if added > 0.0 || self.rates.contains_key(topic) {
                    // A line rises from zero only if zero was measured.
                    let start = || Series::from_iter(idle.contains(topic).then_some([*then, 0.0]));
                    add_point(
                        self.rates.entry(topic.clone()).or_insert_with(start),
                        now,
                        added / (now - then),
                    );
                } else {
                    self.idle.insert(topic.clone());
                }
            }
        }
        self.rates
            .retain(|topic, series| ends.contains_key(topic) && series.iter().any(|[_, rate]| *rate > 0.0));
        self.last = Some((now, ends));
        let mut busiest = Vec::from_iter(&self.rates);
        busiest.sort_by_cached_key(|(_, series)| {
            std::cmp::Reverse(series.iter().map(|[_, rate]| rate).sum::<f64>() as u64)
        });
        busiest
            .into_iter()
            .take(PLOT_LINES_MAX)
            .map(|(topic, series)| (topic.clone(), series.clone()))
            .collect()
    }
}

/// Watches the rate of one topic, or of all topics.
fn watch_rates(console: &Console, topic: Option<&str>) -> Arc<Remote<Rates>> {
    let (mut meter, name) = (RateMeter::default(), topic.map(str::to_owned));
    let sample = move |cluster: &Cluster| {
        let (ends, gap) = cluster.ends(name.as_deref())?;
        Ok(Rates { topics: meter.sample(now_seconds(), ends), gap })
    };
    console.section::<PartitionsSection>().rates.fetch_uncached(
        console,
        topic,
        Pace::Steady(SAMPLE_INTERVAL),
        sample,
    )
}

pub fn rates_ui(ui: &mut Ui, console: &Console, topic: Option<&str>, height: f32) {
    let remote = watch_rates(console, topic);
    let rates = remote.last.as_ref();
    let lines = rates
        .iter()
        .flat_map(|rates| &rates.topics)
        .map(|(topic, series)| (topic.as_str(), series))
        .collect();
    let (title, unit, when_empty) = match (&remote.failure, rates.and_then(|rates| rates.gap.as_ref())) {
        (Some(failure), _) if rates.is_some() => {
            ("Incoming messages per second (out of date)", "/s", failure.message.as_str())
        }
        (Some(failure), _) => ("Incoming messages per second", "/s", failure.message.as_str()),
        (None, Some(_)) => (
            "Incoming messages per second, in the partitions that answer",
            "/s or more",
            "No messages have arrived in these partitions since you opened this page",
        ),
        (None, None) => {
            ("Incoming messages per second", "/s", "No messages have arrived since you opened this page")
        }
    };
    TimePlot { title, unit, height, when_empty, lines }.show(ui);
}

#[test]
fn a_partition_that_comes_back_is_no_burst_of_messages() {
    let ends = |offsets: &[(i32, i64)]| Ends::from([("t".to_owned(), offsets.iter().copied().collect())]);
    let mut meter = RateMeter::default();
    assert!(meter.sample(0.0, ends(&[(0, 100)])).is_empty());
    assert_eq!(meter.sample(2.0, ends(&[(0, 110), (1, 9000)]))["t"], [[2.0, 5.0]]);
    assert_eq!(meter.sample(4.0, ends(&[]))["t"], [[2.0, 5.0]], "an unmeasured rate is not zero");
}

#[test]
fn a_line_begins_at_zero_only_if_the_topic_was_seen_idle() {
    let ends = |busy: i64, quiet: i64| {
        Ends::from([("busy", busy), ("quiet", quiet)].map(|(name, end)| (name.to_owned(), [(0, end)].into())))
    };
    let mut meter = RateMeter::default();
    meter.sample(0.0, ends(100, 7));
    meter.sample(2.0, ends(120, 7));
    let rates = meter.sample(4.0, ends(140, 9));
    assert_eq!(rates["busy"], [[2.0, 10.0], [4.0, 10.0]]);
    assert_eq!(rates["quiet"], [[2.0, 0.0], [4.0, 1.0]]);
}
