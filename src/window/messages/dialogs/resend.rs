//! Sending the selected messages again, unchanged.

use std::sync::Arc;

use egui::Context;

use super::partitioner::PlacementLookup;
use super::target_ui;
use crate::client::kafka::TransactionState;
use crate::client::messages::{Messages, Row, Sending};
use crate::common::units::count_of;
use crate::window::console::{Dialog, Flow, Scene, Task, run_form};
use crate::window::masking::masked_reason;
use crate::window::messages::browsers::{Browser, BrowserCommand, End, Work};
use crate::window::widgets::{Button, DialogResult, Icon, Modal, Tone, alert, text};

pub struct Resend {
    source: String,
    target: String,
    rows: Vec<Arc<Row>>,
    /// All that is listed was selected, and the topic has more.
    leaves_some_out: bool,
    placement: PlacementLookup,
    task: Task,
}

impl Resend {
    pub fn new(browser: &Browser, rows: Vec<Arc<Row>>) -> Self {
        let has_more = browser.has_more(End::Top) || browser.has_more(End::Bottom);
        let leaves_some_out = has_more && rows.len() == browser.rows.len();
        Self {
            source: browser.topic.clone(),
            target: String::new(),
            rows,
            leaves_some_out,
            placement: PlacementLookup::default(),
            task: Task::default(),
        }
    }
}

impl Dialog for Resend {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (console, topic) = (scene.console, self.target.trim().to_owned());
        let title = format!("Send again in {}", console.cluster_name());
        let label = format!("Send {}", count_of(self.rows.len(), "message"));
        let is_known = console.listing().is_some_and(|listing| listing.topic(&topic).is_some());
        let has_keys = is_known && self.rows.iter().any(|row| row.record.key.is_some());
        if has_keys {
            self.placement.poll(scene, &topic);
        }
        let masked = masked_reason(self.rows.iter().map(|row| &row.record));
        let modal = Modal {
            width: 500.0,
            can_submit: is_known && masked.is_none() && !self.placement.is_pending(),
            ..Modal::new(&title, Button::new(&label).icon(Icon::Send).primary())
        };
        let uncommitted = self
            .rows
            .iter()
            .filter(|row| {
                matches!(
                    row.record.transaction_state,
                    TransactionState::Aborted | TransactionState::Undecided
                )
            })
            .count();
        let result = run_form(ctx, modal, &self.task, |ui| {
            if let Some(reason) = masked {
                return alert(ui, Tone::Error, reason);
            }
            target_ui(ui, console, &mut self.target);
            text::subdued(
                ui,
                format!(
                    "The messages are sent oldest first, with the same keys, values and headers and a new timestamp. Each key goes to the partition that the target topic already uses for it. The originals stay in {}.",
                    self.source
                ),
            );
            if has_keys {
                self.placement.ui(ui);
            }
            if topic == self.source {
                alert(ui, Tone::Warning, "The messages come from this topic, so it will contain them twice.");
            }
            if self.leaves_some_out {
                let text = "Only the messages loaded so far are selected, and there are more. Scroll to load the rest first, or export the topic and import the file.";
                alert(ui, Tone::Warning, text);
            }
            if uncommitted > 0 {
                alert(
                    ui,
                    Tone::Warning,
                    &format!(
                        "The selection includes {} from aborted or open transactions, which consumers will now receive.",
                        count_of(uncommitted, "message")
                    ),
                );
            }
        });
        if result == DialogResult::Submit {
            let sending =
                Sending::new(topic, Messages::Selected(self.rows.clone()), self.placement.placement());
            scene.run(BrowserCommand::Start(Work::Send(sending.into()), self.task.clone()));
        }
        result.into()
    }
}
