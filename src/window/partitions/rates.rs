//! How many messages arrive in each second.

use egui::Ui;

use super::PartitionsSection;
use crate::common::limits::SAMPLE_INTERVAL;
use crate::window::console::{Console, Pace};
use crate::window::widgets::TimePlot;

/// Of one topic, or of all topics.
pub fn rates_ui(ui: &mut Ui, console: &Console, topic: Option<&str>, height: f32) {
    let (watched, name) = (&console.section::<PartitionsSection>().rates, topic.map(str::to_owned));
    let remote = watched.fetch_uncached(console, topic, Pace::Steady(SAMPLE_INTERVAL), move |cluster| {
        cluster.rates(name.as_deref())
    });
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
            "No messages have arrived in these partitions so far",
        ),
        (None, None) => ("Incoming messages per second", "/s", "No messages have arrived so far"),
    };
    TimePlot { title, unit, height, when_empty, lines }.show(ui);
}
