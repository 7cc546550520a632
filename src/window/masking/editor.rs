//! A list of masking rules, with suggestions and a preview that follows what is typed.

use std::sync::Arc;

use egui::Ui;

use super::example::example_ui;
use crate::client::connection::{MaskMethod, MaskRule};
use crate::client::error::ClusterError;
use crate::client::masking::{MaskPath, Masking, Suggestion, check_rules};
use crate::client::messages::{Formats, MaskPreview, MaskSample, SampledTopic, with_format};
use crate::common::limits::{MASK_PREVIEW_DELAY, MASK_SAMPLE_RECORDS};
use crate::common::units::count_of;
use crate::window::console::{Answer, ClusterKey, Console};
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};
use crate::window::widgets::{
    Button, Icon, Input, Tone, from_left, from_right, loading_dots, message_row, row, segmented, text,
};

const METHODS: [(MaskMethod, &str); 2] =
    [(MaskMethod::Pseudonymize, "Pseudonymize"), (MaskMethod::Redact, "Redact")];

pub struct RulesEditor {
    pub rules: Vec<MaskRule>,
    cluster_key: ClusterKey,
    /// The rules are to be saved on the connection, so each has topics and a format of its own.
    is_for_connection: bool,
    topics: Vec<SampledTopic>,
    sample: Option<Answer<Arc<MaskSample>>>,
    /// The rules that `pending` is for.
    previewed: Option<Vec<MaskRule>>,
    pending: Answer<MaskPreview>,
    /// Stays in view until the next preview has come, so that the dialog does not jump.
    shown: Option<Answer<MaskPreview>>,
    shows_all_suggestions: bool,
}

impl RulesEditor {
    pub fn new(cluster_key: ClusterKey, rules: Vec<MaskRule>, is_for_connection: bool) -> Self {
        Self {
            rules,
            cluster_key,
            is_for_connection,
            topics: Vec::new(),
            sample: None,
            previewed: None,
            pending: Answer::default(),
            shown: None,
            shows_all_suggestions: false,
        }
    }

    /// The rules with valid paths, in their usual spelling.
    fn valid_rules(&self) -> Vec<MaskRule> {
        let complete = |rule: &MaskRule| {
            let path = rule.path.parse::<MaskPath>().ok()?.to_string();
            let rule = MaskRule { path, topics: rule.topics.trim().to_owned(), ..rule.clone() };
            let own = self.topics.iter().find(|topic| topic.name == rule.topics);
            Some(with_format(&rule, own.map_or(&Formats::default(), |topic| &topic.formats)))
        };
        self.rules.iter().filter_map(complete).collect()
    }

    /// A row without a path is not a rule.
    pub fn checked_rules(&self) -> Result<Vec<MaskRule>, String> {
        let typed = Vec::from_iter(self.rules.iter().filter(|rule| !rule.path.trim().is_empty()).cloned());
        check_rules(&typed).map(|()| self.valid_rules())
    }

    /// Call this in each frame. It reads a sample of the topics, and tries the rules on the sample.
    pub fn update(&mut self, console: &Console, topics: Vec<SampledTopic>) {
        if self.sample.is_none() || topics != self.topics {
            let (open, wanted, is_first) =
                (console.opener(self.cluster_key), topics.clone(), self.sample.is_none());
            (self.topics, self.previewed) = (topics, None);
            self.sample = Some(console.answer(move |is_awaited| {
                if !is_first {
                    std::thread::sleep(MASK_PREVIEW_DELAY);
                }
                MaskSample::take(&open()?, &wanted, &|| !is_awaited()).map(Arc::new)
            }));
        }
        let rules = self.valid_rules();
        if let Some(sample) = self.sample().filter(|_| self.previewed.as_ref() != Some(&rules)).cloned() {
            let (store, is_for_connection) = (console.secrets.clone(), self.is_for_connection);
            self.previewed = Some(rules.clone());
            self.pending =
                console.answer(move |_| sample.preview(&Masking::unlock(rules, &*store)?, is_for_connection));
        }
        if self.pending.get().is_some() {
            self.shown = Some(self.pending.clone());
        }
    }

    /// Says why there is no sample.
    pub fn fail(&mut self, console: &Console, error: &ClusterError) {
        let error = error.clone();
        self.sample.get_or_insert_with(|| console.answer(|_| Err(error)));
    }

    fn sample(&self) -> Option<&Arc<MaskSample>> {
        self.sample.as_ref()?.value()
    }

    /// What looks personal and is not masked by these rules, nor by saved rules that stay as they are.
    pub fn suggestions(&self, console: &Console) -> Vec<Suggestion> {
        let saved = console.connection(self.cluster_key).filter(|_| !self.is_for_connection);
        let rules =
            [self.valid_rules(), saved.map(|connection| connection.masking.clone()).unwrap_or_default()]
                .concat();
        self.sample().into_iter().flat_map(|sample| sample.suggestions_beyond(&rules)).cloned().collect()
    }

    /// A saved rule for a field holds for all topics, also for those that are created later. But a key means
    /// something else in each topic, and a schema file belongs to one topic.
    pub fn accept(&mut self, suggestion: &Suggestion) {
        self.rules.retain(|rule| !rule.path.trim().is_empty());
        let rule = MaskRule::new(&suggestion.path, suggestion.method);
        let topics = self
            .topics
            .iter()
            .filter(|topic| self.is_for_connection && suggestion.topics.contains(&topic.name));
        let (with_file, others): (Vec<_>, Vec<_>) =
            topics.partition(|topic| !with_format(&rule, &topic.formats).format.is_empty());
        self.rules
            .extend(with_file.iter().map(|topic| MaskRule { topics: topic.name.clone(), ..rule.clone() }));
        if with_file.is_empty() || !others.is_empty() {
            let is_whole = matches!(rule.path.as_str(), ".key" | ".value");
            let names = others.iter().filter(|_| is_whole).map(|topic| topic.name.as_str());
            self.rules.push(MaskRule { topics: Vec::from_iter(names).join(", "), ..rule });
        }
    }

    pub fn ui(&mut self, ui: &mut Ui, console: &Console) {
        ui.vertical(|ui| {
            ui.spacing_mut().item_spacing.y = 6.0;
            let mut removed = None;
            for at in 0..self.rules.len() {
                removed = removed.or(ui.push_id(at, |ui| self.rule_ui(ui, at)).inner.then_some(at));
            }
            if let Some(at) = removed {
                self.rules.remove(at);
            }
            row(ui, 22.0, |ui| {
                if Button::new("Add rule").icon(Icon::Plus).small().clicked(ui) {
                    self.rules.push(MaskRule::default());
                    Input::focus_next_frame(ui, &format!("Path of rule {}", self.rules.len()));
                }
                text::note(
                    ui,
                    "Such as .value.email, .value.items[].name, .value..phone, .key or .headers.user",
                );
            });
            self.suggestions_ui(ui, console);
            self.preview_ui(ui);
        });
    }

    /// Returns whether the rule is to be removed.
    fn rule_ui(&mut self, ui: &mut Ui, at: usize) -> bool {
        let (rule, number) = (&mut self.rules[at], at + 1);
        let path = (!rule.path.trim().is_empty()).then(|| rule.path.parse::<MaskPath>());
        let (mut is_removed, mut is_being_typed) = (false, false);
        row(ui, CONTROL_HEIGHT, |ui| {
            // The method's two choices, the remove button, and the gaps between the controls.
            const OTHER_CONTROLS: f32 = 226.0;
            const TOPICS_WIDTH: f32 = 150.0;
            let topics_width = if self.is_for_connection { TOPICS_WIDTH + 8.0 } else { 0.0 };
            is_being_typed = Input::new(&format!("Path of rule {number}"), &mut rule.path)
                .mono()
                .placeholder("Path to a field, the key or a header")
                .invalid(matches!(path, Some(Err(_))))
                .width(ui.available_width() - OTHER_CONTROLS - topics_width)
                .show(ui)
                .has_focus();
            if self.is_for_connection {
                let name = format!("Topics of rule {number}");
                let input =
                    Input::new(&name, &mut rule.topics).mono().placeholder("All topics").width(TOPICS_WIDTH);
                input.show(ui).on_hover_text(
                    "Names or patterns such as orders*, customers. Put ! before those to leave out.",
                );
            }
            rule.method = segmented(ui, CONTROL_HEIGHT, rule.method, &METHODS).unwrap_or(rule.method);
            is_removed = from_right(ui, |ui| {
                Button::icon_only(Icon::X, &format!("Remove rule {number}")).small().clicked(ui)
            });
        });
        let preview = self.shown.as_ref().and_then(|answer| answer.value());
        let remark = match path {
            Some(Err(problem)) if !is_being_typed => Some((problem, palette(ui).error)),
            Some(Ok(path))
                if preview.is_some_and(|preview| preview.unmatched.contains(&path.to_string())) =>
            {
                Some((
                    format!("Matches nothing in the newest {MASK_SAMPLE_RECORDS} messages"),
                    palette(ui).warning,
                ))
            }
            _ => (!rule.format.is_empty())
                .then(|| (format!("Decoded as {}", rule.format), palette(ui).subdued)),
        };
        if let Some((remark, color)) = remark {
            text::styled(ui, remark, fonts::small(), color);
        }
        is_removed
    }

    fn suggestions_ui(&mut self, ui: &mut Ui, console: &Console) {
        const SHOWN_AT_FIRST: usize = 8;
        match self.sample.as_ref().and_then(Answer::get) {
            Some(Ok(_)) => {}
            Some(Err(error)) => {
                return message_row(
                    ui,
                    Tone::Warning,
                    &format!("There are no suggestions and no preview. {error}"),
                    |_| {},
                );
            }
            None => {
                return row(ui, 22.0, |ui| {
                    loading_dots(ui);
                    text::note(ui, "Looking for fields that seem personal");
                });
            }
        }
        let suggestions = self.suggestions(console);
        if suggestions.is_empty() {
            let others =
                if self.sample().is_some_and(|sample| sample.suggestions.is_empty()) { "" } else { " other" };
            text::note(
                ui,
                format!(
                    "No{others} field of the newest messages looks personal. This is a guess, so check for yourself."
                ),
            );
            return;
        }
        let mut accepted = Vec::new();
        row(ui, 22.0, |ui| {
            from_right(ui, |ui| {
                if Button::new("Mask all of these").link().clicked(ui) {
                    accepted.extend(&suggestions);
                }
                from_left(ui, |ui| text::caption(ui, "These look personal"));
            });
        });
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing = egui::vec2(6.0, 6.0);
            let count = if self.shows_all_suggestions { usize::MAX } else { SHOWN_AT_FIRST };
            for suggestion in suggestions.iter().take(count) {
                let topics = Vec::from_iter(suggestion.topics.iter().take(5).map(String::as_str)).join(", ");
                let width = text::line(ui, &suggestion.path, fonts::small(), 340.0).size().x + 40.0;
                if ui.available_size_before_wrap().x < width {
                    ui.end_row();
                }
                let button = Button::new(&suggestion.path).icon(Icon::Plus).small().show(ui);
                if button.on_hover_text(format!("{}, in {topics}", suggestion.reason)).clicked() {
                    accepted.push(suggestion);
                }
            }
            if let Some(more @ 1..) = suggestions.len().checked_sub(count) {
                if ui.available_size_before_wrap().x < 110.0 {
                    ui.end_row();
                }
                self.shows_all_suggestions = Button::new(&format!("Show {more} more")).link().clicked(ui);
            }
        });
        accepted.into_iter().for_each(|suggestion| self.accept(suggestion));
    }

    fn preview_ui(&self, ui: &mut Ui) {
        if let Some(unread @ 1..) = self.sample().map(|sample| sample.unread_topics) {
            text::note(ui, format!("Hubdeck did not look at {}.", count_of(unread, "topic")));
        }
        match self.shown.as_ref().and_then(|answer| answer.get()) {
            Some(Ok(preview)) => {
                preview.example.iter().for_each(|example| example_ui(ui, example));
                if let Some(problem) = preview.problem.as_ref().filter(|_| self.is_for_connection) {
                    let message = format!(
                        "{problem} Such messages are hidden. To see them, leave their topic out of the rule's topics."
                    );
                    message_row(ui, Tone::Warning, &message, |_| {});
                }
            }
            Some(Err(error)) => message_row(ui, Tone::Error, &error.message, |_| {}),
            None => {}
        }
    }

    /// For a form that has no other way to learn that pseudonyms will differ next time.
    pub fn key_warning_ui(&self, ui: &mut Ui) {
        if let Some(warning) = self.shown.as_ref().and_then(|answer| answer.value()?.key_warning.as_ref()) {
            message_row(ui, Tone::Warning, warning, |_| {});
        }
    }
}
