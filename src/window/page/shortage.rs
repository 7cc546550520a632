//! How bad it is that replicas are missing.

use egui::Ui;

use crate::client::health::{Severity, Shortage};
use crate::client::kafka::Topic;
use crate::window::widgets::{Tone, badge};

pub fn tone_of(severity: Severity) -> Tone {
    match severity {
        Severity::Critical => Tone::Error,
        Severity::Warning => Tone::Warning,
        Severity::Info => Tone::Neutral,
    }
}

/// A badge for the topic's worst partition, unless all are healthy.
pub fn topic_health_ui(ui: &mut Ui, topic: &Topic) {
    if let Some(shortage) = Shortage::worst_in(topic) {
        badge(ui, tone_of(shortage.severity()), shortage.label())
            .on_hover_text(format!("A partition has {}.", shortage.meaning()));
    }
}
