//! The plan's limits as meters: partitions of the space, and bytes of a partition.

use egui::Ui;

use crate::client::kafka::{Figure, Listing, Topic};
use crate::client::topics::partitions_used;
use crate::common::configs::PlanLimits;
use crate::common::units::{count_of, format_size};
use crate::window::console::Console;
use crate::window::page::figures;
use crate::window::widgets::{QuotaMeter, Share, fill_meter, text};

/// Returns the topic whose share was clicked.
pub fn partitions_ui<'a>(
    ui: &mut Ui,
    listing: &'a Listing,
    limits: Option<&PlanLimits>,
    planned: i64,
) -> Option<&'a str> {
    // No quota counts Kafka's own topics.
    let counted = listing.topics.iter().filter(|topic| limits.is_none() || !topic.is_internal);
    let shares =
        counted.map(|topic| Share { owner: &topic.name, count: topic.partitions.len() as i64 }).collect();
    let name = if limits.is_some() { "Partition quota" } else { "Partitions by topic" };
    let meter = QuotaMeter { name, shares, planned, limit: limits.map(|limits| limits.partitions_max) };
    meter.show(ui, |share, whole| {
        format!("{}: {} of {}", share.owner, share.count, count_of(whole, "partition"))
    })
}

/// Shows in a form how much of the quota `added` more partitions would use.
pub fn preview_ui(ui: &mut Ui, listing: &Listing, limits: &PlanLimits, added: i64) {
    let (used, limit) = (partitions_used(listing), limits.partitions_max);
    ui.vertical(|ui| {
        ui.spacing_mut().item_spacing.y = 4.0;
        partitions_ui(ui, listing, Some(limits), added);
        let outcome = match limit - used - added {
            left @ 0.. => format!("leaves {left} of the space's {limit}"),
            over => format!("exceeds the space's limit of {limit} by {}", -over),
        };
        let storage = format_size((added as u64).saturating_mul(limits.partition_bytes_max as u64));
        text::note(ui, format!("Uses {} (up to {storage}), which {outcome}", count_of(added, "partition")));
    });
}

/// The size at which a topic's partitions start to lose their oldest messages, if it has one.
pub fn size_cap(topic: &Topic, console: &Console) -> Option<u64> {
    let own = topic
        .cleanup
        .filter(|cleanup| cleanup.policy.delete)
        .and_then(|cleanup| u64::try_from(cleanup.retention_bytes).ok());
    let hosted = console.connection(console.cluster_key).and_then(|connection| connection.quota);
    own.or(hosted.filter(|_| !topic.is_internal).map(|quota| quota.partition_bytes_max as u64))
}

/// Within a row: a partition's bytes against its cap.
pub fn bytes_ui(
    ui: &mut Ui,
    meter_width: f32,
    bytes: Option<Figure>,
    cap: Option<u64>,
    limits: Option<&PlanLimits>,
) {
    let Some(figure) = bytes else {
        text::figure(ui, None);
        return;
    };
    let (bytes, shown) = (figure.value, figures::text(figure, format_size));
    let amount_ui = |ui: &mut Ui| {
        let response = text::body(ui, &shown);
        if figure.is_partial {
            response.on_hover_text(figures::PARTIAL);
        }
    };
    let Some(cap) = cap else { return amount_ui(ui) };
    // The plan frees a segment at a time, so a full partition hovers just under its cap.
    let full_from = cap.saturating_sub(limits.map_or(0, |limits| limits.segment_bytes as u64));
    fill_meter(ui, meter_width, bytes, cap, full_from)
        .on_hover_text(format!("{shown} of {}", format_size(cap)));
    ui.spacing_mut().item_spacing.x = 4.0;
    amount_ui(ui);
    if ui.available_width() > 48.0 {
        text::subdued(ui, format!("of {}", format_size(cap)));
    }
}
