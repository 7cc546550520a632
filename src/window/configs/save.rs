//! The review of config changes before they are sent.

use egui::{Context, Ui};

use super::drafts::SharedDraft;
use crate::client::configs::{ChangeConfigs, ConfigDraft, Line, Proposal, Review, review_all};
use crate::client::history::HistoryEntry;
use crate::client::kafka::Resource;
use crate::client::undo::Undoing;
use crate::common::units::count_of;
use crate::window::console::{Answer, Dialog, Flow, Scene, Task, TaskState, run_form};
use crate::window::theme::{RADIUS, fonts, palette};
use crate::window::widgets::{
    Button, Column, DialogResult, Icon, Modal, Table, Tone, alert, icon, row, text, waiting_ui,
};

pub struct SaveConfigsDialog {
    title: String,
    proposals: Vec<Proposal>,
    /// The editor's draft, which is cleared once it is saved.
    draft: Option<SharedDraft>,
    reviews: Option<Answer<Vec<Review>>>,
    /// The History entry that this reverses.
    undoes: Option<uuid::Uuid>,
    is_sending: bool,
    is_copied: bool,
    task: Task,
}

impl SaveConfigsDialog {
    pub fn new(resource: &Resource, draft: ConfigDraft, shared: SharedDraft) -> Self {
        let proposal = Proposal { resource: resource.clone(), draft };
        Self { draft: Some(shared), ..Self::proposing("Change", vec![proposal]) }
    }

    /// The name of what is being changed is appended to `title`.
    pub fn proposing(title: &str, proposals: Vec<Proposal>) -> Self {
        let owners = match &proposals[..] {
            [only] => only.resource.to_string(),
            many => count_of(many.len(), "topic"),
        };
        Self {
            title: format!("{title} {owners}"),
            proposals,
            draft: None,
            reviews: None,
            undoes: None,
            is_sending: false,
            is_copied: false,
            task: Task::default(),
        }
    }

    pub fn undoing(entry: &HistoryEntry) -> Self {
        let proposals = Proposal::undoing(&entry.undo.configs);
        Self { undoes: Some(entry.id), ..Self::proposing("Undo a change to", proposals) }
    }

    pub fn was_sent(&self) -> bool {
        self.task.is_working() || self.task.is_done()
    }
}

impl Dialog for SaveConfigsDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        match self.task.state() {
            TaskState::Done(_) => {
                if let Some(draft) = &self.draft {
                    draft.borrow_mut().clear();
                }
            }
            // After a failure, refresh the preview, so that it shows what a retry would do.
            TaskState::Failed(_) if std::mem::take(&mut self.is_sending) => self.reviews = None,
            _ => {}
        }
        let answer = self
            .reviews
            .get_or_insert_with(|| {
                let (proposals, plan) = (self.proposals.clone(), scene.console.plan());
                scene.console.ask(scene.console.cluster_key, move |cluster, is_awaited| {
                    Ok(review_all(cluster, &proposals, plan.as_ref(), is_awaited))
                })
            })
            .clone();
        let ready: Vec<&Review> =
            answer.value().into_iter().flatten().filter(|review| review.is_ready()).collect();
        let count: usize = ready.iter().map(|review| review.lines.len()).sum();
        let label =
            if count == 0 { "Save".to_owned() } else { format!("Save {}", count_of(count, "change")) };
        let is_harmless = ready.iter().all(|review| review.warnings.is_empty());
        let submit = if is_harmless { Button::new(&label).primary() } else { Button::new(&label).danger() };
        let title = format!("{} in {}", self.title, scene.console.cluster_name());
        let copy = Button::new("Copy as command")
            .icon(if self.is_copied { Icon::Check } else { Icon::Terminal })
            .ghost();
        let modal = Modal {
            width: if self.proposals.len() > 1 { 760.0 } else { 500.0 },
            can_submit: count > 0,
            alternative: Some(
                copy.enabled(answer.value().into_iter().flatten().any(|review| !review.lines.is_empty())),
            ),
            ..Modal::new(&title, submit)
        };
        let result = run_form(ctx, modal, &self.task, |ui| {
            ui.spacing_mut().item_spacing.y = 8.0;
            match answer.get().map(|outcome| outcome.as_deref()) {
                None => waiting_ui(ui, "Asking the broker to validate the change"),
                Some(Err(error)) => alert(ui, Tone::Error, &error.message),
                Some(Ok([review])) => review_ui(ui, review),
                Some(Ok(reviews)) => reviews_ui(ui, reviews),
            }
        });
        let reviews = answer.value().into_iter().flatten().filter(|review| !review.lines.is_empty());
        if result == DialogResult::Alternative {
            let connection = scene.console.public_connection();
            ctx.copy_text(
                reviews.map(|review| review.kafka_command(&connection)).collect::<Vec<String>>().join("\n"),
            );
            self.is_copied = true;
        } else if result == DialogResult::Submit {
            let change = ChangeConfigs::reviewed(reviews.cloned().collect());
            match self.undoes {
                Some(entry) => scene.apply(Undoing { entry, change: Box::new(change) }, &self.task),
                None => scene.apply(change, &self.task),
            }
            self.is_sending = true;
        }
        result.into()
    }
}

fn review_ui(ui: &mut Ui, review: &Review) {
    for line in &review.lines {
        palette(ui).card().corner_radius(RADIUS).inner_margin(10).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 4.0;
            text::styled(ui, line.name(), fonts::mono(), palette(ui).strong);
            row(ui, 20.0, |ui| difference_ui(ui, line));
        });
    }
    for warning in &review.warnings {
        alert(ui, Tone::Warning, warning);
    }
    if let Some(note) = review.note {
        alert(ui, Tone::Neutral, note);
    }
    match &review.refusal {
        Some(refusal) => alert(ui, Tone::Error, refusal),
        None if review.lines.is_empty() => alert(ui, Tone::Neutral, "These values are already set."),
        None => {
            let rest = review.side_effect.as_deref().unwrap_or("Every other setting stays as it is.");
            text::note(
                ui,
                format!("The broker has validated this change. Only the configs above will be sent.\n{rest}"),
            );
        }
    }
}

fn difference_ui(ui: &mut Ui, line: &Line) {
    ui.scope(|ui| {
        ui.set_max_width(ui.available_width() / 2.0);
        text::subdued(ui, &line.before);
    });
    icon(ui, Icon::ArrowRight, palette(ui).subdued);
    text::strong(ui, &line.after);
    if line.is_reset() {
        text::subdued(ui, "(inherited)");
    }
}

fn reviews_ui(ui: &mut Ui, reviews: &[Review]) {
    let count = |is_counted: fn(&Review) -> bool| reviews.iter().filter(|review| is_counted(review)).count();
    let (ready, refused) = (count(Review::is_ready), count(|review| review.refusal.is_some()));
    text::body(
        ui,
        format!(
            "{} to change, {refused} refused by the broker, {} already set to that value.",
            count_of(ready, "topic"),
            reviews.len() - ready - refused
        ),
    );
    let mut shown: Vec<&Review> = reviews.iter().collect();
    shown.sort_by_key(|review| {
        (review.refusal.is_none(), std::cmp::Reverse(review.warnings.len()), review.lines.is_empty())
    });
    let columns = [Column::fixed("Topic", 190.0), Column::fixed("Change", 230.0), Column::wide("")];
    ui.allocate_ui(egui::vec2(ui.available_width(), 34.0 + 28.0 * shown.len().min(9) as f32), |ui| {
        Table { is_clickable: false, ..Table::new("reviews", &columns, 28.0) }.show(
            ui,
            shown.len(),
            |row, cells| {
                let review = shown[row];
                cells.cell(|ui| {
                    text::name(ui, &review.resource.to_string(), fonts::body(), palette(ui).strong)
                });
                cells.cell(|ui| review.lines.iter().for_each(|line| difference_ui(ui, line)));
                cells.cell(|ui| match &review.refusal {
                    Some(refusal) => text::styled(ui, refusal, fonts::small(), palette(ui).error),
                    None if review.lines.is_empty() => text::note(ui, "No change"),
                    // The last warning is the most specific to this topic.
                    None => text::styled(
                        ui,
                        review.warnings.last().map_or("", String::as_str),
                        fonts::small(),
                        palette(ui).warning,
                    ),
                });
            },
        );
    });
    if let Some(review) = shown.iter().find(|review| review.is_ready()) {
        if let Some(warning) = review.warnings.first() {
            let alike =
                shown.iter().filter(|other| other.is_ready() && other.warnings.contains(warning)).count();
            alert(
                ui,
                Tone::Warning,
                &format!("This warning applies to {alike} of the {}: {warning}", count_of(ready, "topic")),
            );
        }
        text::note(
            ui,
            format!(
                "Only {} will be changed, and only in the topics where the broker accepts it.",
                review.lines[0].name()
            ),
        );
    }
}
