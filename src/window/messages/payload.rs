//! Drawing keys and values: on one line, and in full as data, text or hex.

use egui::text::LayoutJob;
use egui::{Color32, Frame, Label, RichText, Ui};

use super::document::{DocumentView, FieldAction, lines_ui, style};
use super::marks::{marked, trim_to_first_hit};
use super::schema_link::SchemaLink;
use super::value_menu::is_right_clicked;
use crate::client::kafka::{Record, TransactionState};
use crate::client::messages::{Part, Property};
use crate::client::payload::{DiffLine, FieldPath, LineChange, Pattern, Preview, hex, hex_line};
use crate::common::units::{format_count, format_size};
use crate::window::console::Scene;
use crate::window::theme::{RADIUS, fonts, palette};
use crate::window::widgets::{
    Button, Icon, Tone, badge, copy_button, from_left, from_right, row, segmented, text,
};

/// Null and empty use a different font, so that no payload can be mistaken for them.
pub fn preview_ui(ui: &mut Ui, preview: &Preview, color: Color32, pattern: Option<&Pattern>) {
    let p = palette(ui);
    let absent = |word: &str| RichText::new(word).font(fonts::small()).italics().color(p.subdued);
    let shown = match preview {
        Preview::Null => Label::new(absent("(null)")),
        Preview::Empty => Label::new(absent("(empty)")),
        Preview::Text(text) => {
            let line = trim_to_first_hit(
                text,
                pattern,
                (ui.available_width() / fonts::MONO_LETTER_WIDTH) as usize + 1,
            );
            Label::new(marked(LayoutJob::simple_singleline(line, fonts::mono(), color), pattern, p))
        }
        Preview::Hex(text) => Label::new(RichText::new(text).font(fonts::mono()).color(p.json_scalar)),
    };
    ui.add(shown.truncate().show_tooltip_when_elided(false));
}

pub fn transaction_state_ui(ui: &mut Ui, transaction_state: TransactionState) {
    let (tone, label, meaning) = match transaction_state {
        TransactionState::Committed => return,
        TransactionState::Aborted => (
            Tone::Error,
            "aborted",
            "The transaction was aborted, so consumers with read_committed never see this message",
        ),
        TransactionState::Undecided => (
            Tone::Warning,
            "undecided",
            "The transaction may still have been open when this message was read",
        ),
        TransactionState::Unreadable(reason) => (Tone::Error, "unreadable", reason),
    };
    badge(ui, tone, label).on_hover_text(meaning);
}

#[derive(Clone, Copy, PartialEq)]
enum ViewMode {
    Decoded,
    Text,
    Hex,
}

#[derive(Default)]
pub struct PayloadView {
    chosen: Option<ViewMode>,
    decoded: DocumentView,
    text: DocumentView,
    link: SchemaLink,
}

pub struct PayloadDisplay<'a> {
    pub title: &'a str,
    pub topic: &'a str,
    /// Changes for each message, so that each message starts unfolded and scrolled to the top.
    pub id: uuid::Uuid,
    pub bytes: Option<&'a [u8]>,
    pub part: &'a Part,
    /// `None` outside a topic's list, where fields cannot be pinned or filtered by.
    pub pinned: Option<&'a [Property]>,
    pub pattern: Option<&'a Pattern>,
    /// For a payload too large to lay out whole.
    pub max_height: f32,
}

fn inset_ui<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    ui.add_space(-3.0);
    let well = Frame::new().fill(palette(ui).field).corner_radius(RADIUS).inner_margin(10).show(ui, |ui| {
        ui.set_width(ui.available_width());
        content(ui)
    });
    ui.add_space(4.0);
    well.inner
}

impl PayloadView {
    pub fn ui(
        &mut self,
        ui: &mut Ui,
        scene: &mut Scene<'_>,
        shown: &PayloadDisplay<'_>,
    ) -> Option<FieldAction> {
        let PayloadDisplay { title, part, .. } = *shown;
        let decoded_label = part.decoded.as_ref().map(|decoded| {
            if decoded.is_json && decoded.line_count() > 1 {
                "JSON"
            } else if !decoded.is_json && part.encoder.is_none() {
                "Text"
            } else {
                "Decoded"
            }
        });
        let forms = [
            (ViewMode::Decoded, decoded_label),
            (ViewMode::Text, part.text.as_ref().map(|_| "Raw")),
            (ViewMode::Hex, Some("Hex")),
        ];
        let forms: Vec<(ViewMode, &str)> =
            forms.into_iter().filter_map(|(form, label)| Some((form, label?))).collect();
        let default = if part.decoded.is_some() { ViewMode::Decoded } else { ViewMode::Hex };
        let form =
            self.chosen.filter(|chosen| forms.iter().any(|(form, _)| form == chosen)).unwrap_or(default);
        let document = [(ViewMode::Decoded, &part.decoded), (ViewMode::Text, &part.text)]
            .into_iter()
            .find(|(known, _)| *known == form);
        let document = document.and_then(|(_, document)| document.as_ref());
        // A Protobuf message with nothing set is no bytes at all, and still has fields to show.
        let bytes = shown
            .bytes
            .filter(|bytes| !bytes.is_empty() || document.is_some_and(|document| document.is_json));

        let (root, top, mut wants_menu) = (title.to_lowercase(), ui.cursor().top(), false);
        row(ui, 22.0, |ui| {
            text::caption(ui, title);
            from_right(ui, |ui| {
                ui.spacing_mut().item_spacing.x = 2.0;
                wants_menu =
                    Button::icon_only(Icon::Ellipsis, &format!("Actions for the {root}")).small().clicked(ui);
                let Some(bytes) = bytes else { return };
                let copied = || document.map_or_else(|| hex(bytes), |document| document.text.clone());
                copy_button(ui, &format!("Copy the {root}"), copied);
                ui.add_space(4.0);
                self.chosen = segmented(ui, 22.0, form, &forms).or(self.chosen);
                from_left(ui, |ui| text::note(ui, format_size(bytes.len() as u64)));
            });
        });
        let link_ui = |ui: &mut Ui| {
            let subject = format!("{}-{}", shown.topic, title.to_lowercase());
            part.schema_id.is_some_and(|id| self.link.ui(ui, scene, id, subject, &part.label))
        };
        let asked = format_note_ui(ui, part, link_ui).then_some(FieldAction::ChooseFormat);
        let view = if form == ViewMode::Decoded { &mut self.decoded } else { &mut self.text };
        let action = inset_ui(ui, |ui| {
            match (bytes, document) {
                (Some(_), Some(document)) => {
                    return view.ui(
                        ui,
                        (shown.id, title),
                        document,
                        shown.max_height,
                        Some((&root, shown.pinned)),
                        shown.pattern,
                    );
                }
                (Some(bytes), None) => hex_ui(ui, shown, bytes),
                (None, _) => preview_ui(
                    ui,
                    if shown.bytes.is_some() { &Preview::Empty } else { &Preview::Null },
                    Color32::PLACEHOLDER,
                    None,
                ),
            }
            None
        });
        wants_menu |= is_right_clicked(ui, ui.min_rect().with_min_y(top));
        let menu = wants_menu.then(|| FieldAction::OpenMenuFor(Property::Field(FieldPath::root(&root))));
        asked.or(action).or(menu)
    }
}

/// Names the format that was used, unless it is obvious. Returns whether the user asked to change it.
/// `link_ui` returns whether it has drawn a link in place of the format's name.
fn format_note_ui(ui: &mut Ui, part: &Part, link_ui: impl FnOnce(&mut Ui) -> bool) -> bool {
    if let Some(problem) = &part.problem {
        ui.add_space(-4.0);
        text::styled(ui, problem, fonts::small(), palette(ui).warning);
    }
    if ["", "JSON", "Text"].contains(&part.label.as_str()) {
        return false;
    }
    ui.add_space(-6.0);
    row(ui, 22.0, |ui| {
        from_right(ui, |ui| {
            let is_asked = Button::new("Change format…").link().clicked(ui);
            from_left(ui, |ui| (!link_ui(ui)).then(|| text::note(ui, &part.label)));
            is_asked
        })
    })
}

fn hex_ui(ui: &mut Ui, shown: &PayloadDisplay<'_>, bytes: &[u8]) {
    let p = palette(ui);
    let per_line = match ui.available_width() {
        560.0.. => 16,
        316.0.. => 8,
        _ => 4,
    };
    lines_ui(
        ui,
        (shown.id, shown.title, "hex"),
        bytes.len().div_ceil(per_line),
        shown.max_height,
        None,
        |ui, line| {
            let mut job = LayoutJob::default();
            for (part, color) in
                hex_line(bytes, line, per_line).into_iter().zip([p.subdued, p.strong, p.json_string])
            {
                job.append(&part, if job.is_empty() { 0.0 } else { 12.0 }, style(color));
            }
            ui.add(Label::new(job).extend().selectable(true));
        },
    );
}

/// What a version of a key's value has changed.
pub fn changes_ui(ui: &mut Ui, changes: &[DiffLine], previous: &Record, record: &Record) {
    let p = palette(ui);
    row(ui, 22.0, |ui| {
        text::caption(ui, "Changes");
        text::note(
            ui,
            format!("since partition {}, offset {}", previous.partition, format_count(previous.offset)),
        );
    });
    inset_ui(ui, |ui| match (changes, &previous.value, &record.value) {
        (_, Some(_), None) => {
            text::subdued(ui, "A null value deleted the key");
        }
        ([], before, now) if before == now => {
            text::subdued(ui, "The value is the same");
        }
        ([], ..) => {
            text::subdued(ui, "The bytes differ, but the decoded value is the same");
        }
        _ => lines_ui(
            ui,
            ("changes", record.partition, record.offset),
            changes.len(),
            240.0,
            None,
            |ui, line| {
                let (change, content) = &changes[line];
                let (sign, color) = match change {
                    LineChange::Kept => (' ', p.subdued),
                    LineChange::Removed => ('-', p.error),
                    LineChange::Added => ('+', p.success),
                    LineChange::Gap => ('…', p.subdued),
                };
                ui.add(
                    Label::new(LayoutJob::single_section(format!("{sign} {content}"), style(color)))
                        .extend()
                        .selectable(true),
                );
            },
        ),
    });
}
