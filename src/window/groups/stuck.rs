//! Marking a stuck group, and skipping the message that it is stuck on.

use egui::{Context, CursorIcon, Sense, Ui};

use super::watch::known_details;
use crate::client::groups::{Group, Position, Skip, SkipMessage};
use crate::window::console::{Action, Answer, Console, Dialog, Flow, Scene, Task, TaskState, run_form};
use crate::window::messages::open_messages;
use crate::window::page::preview_ui;
use crate::window::widgets::{Button, DialogResult, Icon, Modal, Tone, alert, alert_with, badge, waiting_ui};

const SKIP: &str = "Skip this message…";

/// A group that nobody runs may have been stopped on purpose.
pub fn tone_of(group: &Group) -> Tone {
    if group.members.is_empty() { Tone::Warning } else { Tone::Error }
}

fn show_message(scene: &mut Scene<'_>, position: &Position) {
    open_messages(scene, &position.topic, position.partition, position.next_offset());
}

/// In a list of groups. It leads to the message.
pub fn stuck_badge_ui(ui: &mut Ui, scene: &mut Scene<'_>, group: &Group, topic: Option<&str>) {
    let Some(((position, _), explanation)) =
        group.stuck(topic).first().copied().zip(group.describe_stuck(topic))
    else {
        return;
    };
    let response = badge(ui, tone_of(group), "Stuck").interact(Sense::click());
    let response = response.on_hover_cursor(CursorIcon::PointingHand);
    if response.on_hover_text(format!("{explanation}\nClick to see the message.")).clicked() {
        show_message(scene, position);
    }
}

/// On a group's page.
pub fn stuck_alert_ui(ui: &mut Ui, scene: &mut Scene<'_>, group: &Group) {
    let Some(((position, _), explanation)) =
        group.stuck(None).first().copied().zip(group.describe_stuck(None))
    else {
        return;
    };
    alert_with(ui, tone_of(group), &explanation, |ui| {
        if Button::new(SKIP).small().disabled_reason(scene.console.read_only_reason()).clicked(ui) {
            scene.open(SkipDialog::new(group, position));
        }
        if Button::new("Show the message").small().clicked(ui) {
            show_message(scene, position);
        }
    });
}

/// For the menu of a group, and the palette.
pub fn skip_action(console: &Console, group: &Group) -> Option<Action> {
    let (position, group) = (group.stuck(None).first()?.0.clone(), group.clone());
    let open = move |scene: &mut Scene<'_>| scene.open(SkipDialog::new(&group, &position));
    Some(Action::new(SKIP, Icon::SkipForward, open).disabled_reason(console.read_only_reason()))
}

/// The member count and the committed offset for which a skip was planned, if they were known.
type GroupState = Option<(usize, Option<i64>)>;

pub struct SkipDialog {
    skip: Skip,
    planned: Option<(GroupState, Answer<SkipMessage>)>,
    is_sending: bool,
    task: Task,
}

impl SkipDialog {
    /// It keeps to the offset that the user saw, even if the group moves on.
    pub fn new(group: &Group, position: &Position) -> Self {
        let skip = Skip {
            group: group.id.clone(),
            topic: Some(position.topic.clone()),
            partition: Some(position.partition),
            offset: position.committed,
        };
        Self { skip, planned: None, is_sending: false, task: Task::default() }
    }

    /// Plans again when the consumers stop or commit, and after a failure.
    fn plan(&mut self, console: &Console) -> Answer<SkipMessage> {
        let state = known_details(console).group(&self.skip.group).map(|group| {
            let is_ours = |at: &&Position| {
                (Some(&at.topic), Some(at.partition)) == (self.skip.topic.as_ref(), self.skip.partition)
            };
            (group.members.len(), group.positions.iter().find(is_ours).and_then(|at| at.committed))
        });
        let has_failed =
            matches!(self.task.state(), TaskState::Failed(_)) && std::mem::take(&mut self.is_sending);
        self.planned.take_if(|(known, _)| has_failed || *known != state && !self.is_sending);
        let ask = || {
            let skip = self.skip.clone();
            (state, console.ask(console.cluster_key, move |cluster, _| cluster.plan_skip(&skip)))
        };
        self.planned.get_or_insert_with(ask).1.clone()
    }
}

impl Dialog for SkipDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let console = scene.console;
        let (answer, title) = (self.plan(console), format!("Skip a message in {}", console.cluster_name()));
        let show = Button::new("Show the message").ghost().icon(Icon::Eye);
        let modal = Modal {
            width: 560.0,
            can_submit: answer.value().is_some_and(|planned| planned.active_error().is_none()),
            // The list hides aborted messages, and would show another one.
            alternative: answer.value().filter(|planned| planned.skipped.aborted_count == 0).map(|_| show),
            ..Modal::new(&title, Button::new("Skip the message").danger())
        };
        let result = run_form(ctx, modal, &self.task, |ui| match answer.get() {
            None => waiting_ui(ui, "Finding the group's next message"),
            Some(Err(error)) => alert(ui, Tone::Error, &error.message),
            Some(Ok(planned)) => {
                if let Some(error) = planned.active_error() {
                    let why = "A running consumer keeps its place in memory, and Kafka lets nobody else commit for it. This dialog notices when the last member has left.";
                    alert(ui, Tone::Error, &format!("{error} {why}"));
                }
                preview_ui(ui, &planned.outline(console.cluster_name()));
            }
        });
        match (result, answer.value()) {
            (DialogResult::Submit, Some(planned)) => {
                scene.apply(planned.clone(), &self.task);
                self.is_sending = true;
            }
            (DialogResult::Alternative, Some(planned)) => {
                open_messages(scene, &planned.topic, planned.partition, Some(planned.skipped.first_offset));
                return Flow::Close;
            }
            _ => {}
        }
        result.into()
    }
}
