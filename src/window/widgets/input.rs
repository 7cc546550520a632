//! Text boxes, and the label and note that go around a control in a form.

use egui::text::{CCursor, CCursorRange};
use egui::{Align2, Frame, Id, Key, Margin, Response, RichText, Stroke, TextEdit, Ui, vec2};

use super::{Icon, modal, paint_icon, text};
use crate::window::theme::{CONTROL_HEIGHT, ICON_SIZE, RADIUS, fonts, palette};

pub struct Input<'a> {
    /// Its accessible name, which must be unique within its `Ui`.
    name: &'a str,
    text: &'a mut String,
    placeholder: &'a str,
    icon: Option<Icon>,
    width: Option<f32>,
    rows: usize,
    is_mono: bool,
    is_secret: bool,
    is_invalid: bool,
    takes_focus: bool,
}

impl<'a> Input<'a> {
    pub fn new(name: &'a str, text: &'a mut String) -> Self {
        Self {
            name,
            text,
            placeholder: "",
            icon: None,
            width: None,
            rows: 1,
            is_mono: false,
            is_secret: false,
            is_invalid: false,
            takes_focus: false,
        }
    }

    /// Takes the focus on Ctrl+F or `/`.
    pub fn search(ui: &Ui, name: &'a str, text: &'a mut String) -> Self {
        let can_take_keys = !modal::is_open(ui);
        let slash = can_take_keys
            && !ui.text_edit_focused()
            && ui.input(|input| input.events.contains(&egui::Event::Text("/".to_owned())));
        if slash {
            ui.input_mut(|input| input.events.retain(|event| !matches!(event, egui::Event::Text(_))));
        }
        let takes_focus = slash
            || can_take_keys && ui.input_mut(|input| input.consume_key(egui::Modifiers::COMMAND, Key::F));
        Self { icon: Some(Icon::Search), placeholder: name, takes_focus, ..Self::new(name, text) }
    }

    pub fn placeholder(self, placeholder: &'a str) -> Self {
        Self { placeholder, ..self }
    }

    pub fn width(self, width: f32) -> Self {
        Self { width: Some(width), ..self }
    }

    pub fn rows(self, rows: usize) -> Self {
        Self { rows, ..self }
    }

    pub fn mono(self) -> Self {
        Self { is_mono: true, ..self }
    }

    pub fn secret(self, is_secret: bool) -> Self {
        Self { is_secret, ..self }
    }

    pub fn invalid(self, is_invalid: bool) -> Self {
        Self { is_invalid, ..self }
    }

    pub fn focus_if(self, takes_focus: bool) -> Self {
        Self { takes_focus, ..self }
    }

    /// The field that has the focus when its dialog opens.
    pub fn first(self, ui: &Ui) -> Self {
        self.focus_if(modal::has_just_opened(ui))
    }

    /// Focuses a field that will first be drawn in the next frame.
    pub fn focus_next_frame(ui: &Ui, name: &str) {
        ui.memory_mut(|memory| memory.request_focus(Self::id_of(ui, name)));
    }

    /// The id depends only on the name and the layer, so the field keeps the focus when the layout changes.
    pub(super) fn id_of(ui: &Ui, name: &str) -> Id {
        ui.layer_id().id.with(name)
    }

    pub fn show(self, ui: &mut Ui) -> Response {
        let (p, id) = (palette(ui), Self::id_of(ui, self.name));
        if self.takes_focus {
            ui.memory_mut(|memory| memory.request_focus(id));
        }
        let outline = if self.is_invalid {
            p.error
        } else if ui.memory(|memory| memory.has_focus(id)) {
            p.accent
        } else {
            p.track
        };
        let vertical = if self.rows > 1 { 7 } else { 2 };
        let margin = Margin {
            left: if self.icon.is_some() { 28 } else { 9 },
            right: 9,
            top: vertical,
            bottom: vertical,
        };
        let frame = Frame::new()
            .fill(p.field)
            .stroke(Stroke::new(1.0, outline))
            .corner_radius(RADIUS)
            .inner_margin(margin);
        let font = if self.is_mono { fonts::mono() } else { fonts::body() };
        let edit = match self.rows {
            1 => {
                TextEdit::singleline(self.text).align(Align2::LEFT_CENTER).min_size(vec2(0.0, CONTROL_HEIGHT))
            }
            rows => TextEdit::multiline(self.text).desired_rows(rows),
        };
        let edit = edit
            .id(id)
            .frame(frame)
            .hint_text(RichText::new(self.placeholder).font(fonts::body()).italics())
            .font(font)
            .text_color(p.strong)
            .password(self.is_secret)
            .desired_width(self.width.unwrap_or(ui.available_width()));
        let response = ui.add(edit).accessible_name(self.name);
        // Select the text on focus. Otherwise typing 12 into a field that shows 7 would give 712.
        let came_by_keys =
            response.gained_focus() && !response.is_pointer_button_down_on() && !response.clicked();
        if self.rows == 1 && came_by_keys && !response.changed() {
            Self::select_all(ui, &response, self.text);
        }
        if let Some(icon) = self.icon {
            paint_icon(ui, response.rect.left_center() + vec2(16.0, 0.0), icon, ICON_SIZE, p.subdued);
        }
        if self.is_secret && !response.has_focus() {
            // Its undo history would keep the secret for as long as the window lives.
            ui.data_mut(|data| data.remove::<egui::text_edit::TextEditState>(id));
        }
        if Self::was_submitted(ui, &response) && modal::is_open(ui) {
            modal::submit(ui);
            response.request_focus();
        }
        response
    }

    /// So that typing replaces the text.
    fn select_all(ui: &Ui, response: &Response, text: &str) {
        let mut state = TextEdit::load_state(ui, response.id).unwrap_or_default();
        state
            .cursor
            .set_char_range(Some(CCursorRange::two(CCursor::new(0), CCursor::new(text.chars().count()))));
        state.store(ui, response.id);
    }

    pub fn was_submitted(ui: &Ui, response: &Response) -> bool {
        response.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter))
    }
}

/// A label above a control, and under it a hint or, in its place, what is wrong.
#[derive(Default)]
pub struct Field {
    hint: Option<String>,
    problem: Option<String>,
    validates_on_blur: bool,
}

impl Field {
    /// A field that shows the error of `checked`, if there is one.
    pub fn checked<T>(checked: Result<T, String>) -> Self {
        Self { problem: checked.err(), ..Self::default() }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Hides the error while the field has the focus, for text that is invalid until it is complete.
    pub fn validate_on_blur(self) -> Self {
        Self { validates_on_blur: true, ..self }
    }

    /// Uses the input's name as the label. A blank field shows no error until the form is submitted.
    pub fn input(mut self, ui: &mut Ui, input: Input<'_>) -> Response {
        let is_being_typed =
            self.validates_on_blur && ui.memory(|memory| memory.has_focus(Input::id_of(ui, input.name)));
        if (input.text.is_empty() || is_being_typed) && !modal::was_attempted(ui) {
            self.problem = None;
        }
        let is_invalid = self.problem.is_some();
        self.show(ui, input.name, |ui| input.invalid(is_invalid).show(ui))
    }

    pub fn show<R>(self, ui: &mut Ui, label: &str, control: impl FnOnce(&mut Ui) -> R) -> R {
        let column = |ui: &mut Ui| {
            ui.spacing_mut().item_spacing.y = 5.0;
            text::styled(ui, label, fonts::semibold(12.0), palette(ui).text);
            let inner = control(ui);
            match (self.problem, self.hint) {
                (Some(problem), _) => {
                    text::styled(ui, problem, fonts::small(), palette(ui).error);
                }
                (None, Some(hint)) => {
                    text::note(ui, hint);
                }
                (None, None) => {}
            }
            inner
        };
        ui.vertical(column).inner
    }
}
