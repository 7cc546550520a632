//! Sending the selected messages again, unchanged.

use std::sync::Arc;

use egui::Context;

use super::{PlacementLookup, target_ui};
use crate::configs::units::count_of;
use crate::console::browser::{Browser, BrowserCommand, End, Messages, Sending, Standing, Work};
use crate::console::{Row, Task};
use crate::ui::dialogs::{Dialog, Flow, run_form};
use crate::ui::scene::Scene;
use crate::ui::widgets::{Button, Icon, Modal, Tone, Verdict, alert, text};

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
        let modal = Modal {
            width: 500.0,
            can_submit: is_known && !self.placement.is_pending(),
            ..Modal::new(&title, Button::new(&label).icon(Icon::Send).primary())
        };
        let uncommitted = self
            .rows
            .iter()
            .filter(|row| matches!(row.record.standing, Standing::Aborted | Standing::Undecided))
            .count();
        let verdict = run_form(ctx, modal, &self.task, |ui| {
            target_ui(ui, console, &mut self.target);
            text::subdued(
                ui,
                format!(
                    "The oldest go first, with the same keys, values and headers and a new timestamp. A key goes to the partition where that topic has it. They also stay in {}.",
                    self.source
                ),
            );
            if has_keys {
                self.placement.ui(ui);
            }
            if topic == self.source {
                alert(ui, Tone::Warning, "That is the topic they come from, so it will hold them twice.");
            }
            if self.leaves_some_out {
                let text = "These are the messages listed so far, and there are more. Scroll to load them first, or export the topic and import the file.";
                alert(ui, Tone::Warning, text);
            }
            if uncommitted > 0 {
                alert(
                    ui,
                    Tone::Warning,
                    &format!(
                        "This also delivers {} that no transaction has committed.",
                        count_of(uncommitted, "message")
                    ),
                );
            }
        });
        if verdict == Verdict::Submit {
            let sending =
                Sending::new(topic, Messages::Selected(self.rows.clone()), self.placement.placement());
            scene.run(BrowserCommand::Start(Work::Send(sending.into()), self.task.clone()));
        }
        verdict.into()
    }
}
