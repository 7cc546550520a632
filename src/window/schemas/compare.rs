//! Two versions of a subject, compared by field and as text.

use egui::{ScrollArea, Ui};

use super::code;
use super::subject::{text_panel_ui, version_select_ui};
use crate::client::schemas::{Comparison, FieldChange, FieldChangeKind, SubjectDetail};
use crate::window::console::{Pace, Remote, Scene, Watched};
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};
use crate::window::widgets::{Icon, Placeholder, Tone, alert, badge, band, loading, row, rule, text};

#[derive(Default)]
pub struct CompareTab {
    /// The subject and version that were shown when `versions` were chosen.
    opened_on: (String, i32),
    versions: [i32; 2],
    comparison: Watched<Remote<Comparison>>,
}

impl CompareTab {
    pub fn ui(&mut self, ui: &mut Ui, scene: &Scene<'_>, detail: &SubjectDetail) {
        if detail.versions.len() < 2 {
            let explanation = "This subject has a single version. Register a new version to compare the two.";
            Placeholder::new(Icon::GitCompare, "Nothing to compare", explanation).show(ui, []);
            return;
        }
        let opened_on = (detail.shown.subject.clone(), detail.shown.version);
        if self.opened_on != opened_on
            || self.versions.iter().any(|version| !detail.versions.contains(version))
        {
            let later =
                detail.versions.iter().position(|version| *version == opened_on.1).unwrap_or(0).max(1);
            (self.opened_on, self.versions) =
                (opened_on, [detail.versions[later - 1], detail.versions[later]]);
        }
        band(ui, 8, |ui| {
            row(ui, CONTROL_HEIGHT, |ui| {
                for (word, version) in ["From", "To"].into_iter().zip(&mut self.versions) {
                    text::subdued(ui, word);
                    *version = version_select_ui(ui, &format!("{word} version"), detail, *version)
                        .unwrap_or(*version);
                }
            });
        });
        rule(ui);
        let (subject, [from, to]) = (detail.shown.subject.clone(), self.versions);
        let remote = self.comparison.fetch_uncached(
            scene.console,
            (&self.opened_on, from, to),
            Pace::WithListing,
            move |cluster| cluster.require_registry()?.compare(&subject, Some(from), Some(to)),
        );
        match (&remote.last, &remote.failure) {
            (Some(comparison), _) => comparison_ui(ui, comparison),
            (None, Some(failure)) => band(ui, 12, |ui| alert(ui, Tone::Error, &failure.message)),
            (None, None) => loading(ui, "Comparing"),
        }
    }
}

fn comparison_ui(ui: &mut Ui, comparison: &Comparison) {
    text_panel_ui(ui, 0.56, |ui| code::diff_ui(ui, comparison.versions, &comparison.lines));
    ScrollArea::vertical().id_salt("field changes").auto_shrink(false).show(ui, |ui| {
        band(ui, 12, |ui| match &comparison.fields {
            Ok(changes) if changes.is_empty() => drop(text::subdued(ui, "The fields are the same.")),
            Ok(changes) => changes_ui(ui, changes),
            Err(problem) => alert(ui, Tone::Warning, &format!("The fields cannot be compared. {problem}")),
        });
    });
}

pub fn changes_ui(ui: &mut Ui, changes: &[FieldChange]) {
    for change in changes {
        let tone = match change.kind {
            FieldChangeKind::Added => Tone::Success,
            FieldChangeKind::Removed => Tone::Error,
            FieldChangeKind::Changed => Tone::Neutral,
        };
        ui.horizontal_top(|ui| {
            let width = badge(ui, tone, change.kind.label()).rect.width();
            ui.add_space(68.0 - width);
            ui.vertical(|ui| {
                ui.spacing_mut().item_spacing.y = 2.0;
                ui.add_space(2.0);
                text::name(ui, &change.field, fonts::mono(), palette(ui).strong);
                text::note(ui, &change.text);
            });
        });
    }
}
