//! Text, or JSON as a tree that folds. A large one lays out only the lines in view.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::hash::Hash;

use egui::text::LayoutJob;
use egui::{
    Align, Color32, Id, Label, Layout, Rect, Role, ScrollArea, Sense, TextFormat, Ui, UiBuilder, WidgetInfo,
    vec2,
};

use super::marks::marked;
use super::value_menu::{ChosenValue, is_right_clicked};
use crate::client::messages::{Literal, Property};
use crate::client::payload::{Document, FieldPath, Pattern, Token, tokens, with_plain_letters};
use crate::common::limits::SMALL_PAYLOAD_BYTES;
use crate::common::units::count_of;
use crate::window::theme::{Palette, RADIUS, fonts, palette};
use crate::window::widgets::{Button, Icon, copy_button, paint_icon, row};

const LINE_HEIGHT: f32 = 18.0;
const INDENT: f32 = 14.0;
const LINES_ABOVE_HIT: usize = 3;

/// More lines than this take too long to lay out in each frame.
const WRAPPED_LINES_MAX: usize = 150;

pub enum FieldAction {
    Pin(Property),
    Unpin(Property),
    Filter(Property, Literal),
    OpenMenu(ChosenValue),
    /// For the whole key or value.
    OpenMenuFor(Property),
    ChooseFormat,
}

#[derive(Default)]
pub struct DocumentView {
    /// The document that the other fields belong to.
    id: Option<Id>,
    folded: BTreeSet<usize>,
    unfolded_lines: Vec<u32>,
}

impl DocumentView {
    /// If `fields` (a root name and the pinned paths) is given, the line under the pointer shows action
    /// buttons.
    pub fn ui(
        &mut self,
        ui: &mut Ui,
        id: impl Hash + Debug,
        document: &Document,
        max_height: f32,
        fields: Option<(&str, Option<&[Property]>)>,
        pattern: Option<&Pattern>,
    ) -> Option<FieldAction> {
        let id = Id::unique(id);
        let mut first_hit = None;
        if self.id != Some(id) {
            *self = Self {
                id: Some(id),
                folded: BTreeSet::new(),
                unfolded_lines: document.lines_left(&BTreeSet::new()),
            };
            first_hit = pattern.and_then(|pattern| {
                let mut lines = self.unfolded_lines.iter().map(|number| document.line(*number as usize));
                lines.position(|line| pattern.is_in(with_plain_letters(line).as_bytes()))
            });
        }
        let is_small =
            document.text.len() <= SMALL_PAYLOAD_BYTES && document.line_count() <= WRAPPED_LINES_MAX;
        if is_small && !document.is_json {
            let job = LayoutJob::single_section(document.text.clone(), style(palette(ui).strong));
            ui.add(Label::new(marked(job, pattern, palette(ui))).wrap().selectable(true));
            return None;
        }
        let (mut toggled, mut pointed, area) = (None, None, ui.available_rect_before_wrap());
        let mut line_ui = |ui: &mut Ui, place: usize| {
            let number = self.unfolded_lines[place] as usize;
            if tree_line_ui(ui, document, number, self.folded.contains(&number), is_small, pattern) {
                toggled = Some(number);
            }
            let line = Rect::from_x_y_ranges(area.x_range(), ui.min_rect().y_range());
            pointed = pointed.or(ui.rect_contains_pointer(line).then_some((number, line)));
        };
        ui.spacing_mut().item_spacing = vec2(0.0, 0.0);
        if is_small {
            // For screen readers, which would otherwise get a line at a time.
            let whole = ui.interact(area.with_max_y(area.top() + LINE_HEIGHT), id, Sense::hover());
            whole.widget_info(|| WidgetInfo::labeled(Role::Label, true, &document.text));
            for place in 0..self.unfolded_lines.len() {
                let line = ui.horizontal_top(|ui| line_ui(ui, place)).response;
                if first_hit == Some(place) && line.rect.bottom() > ui.clip_rect().bottom() {
                    line.scroll_to_me(Some(Align::Center));
                }
            }
        } else {
            lines_ui(ui, id, self.unfolded_lines.len(), max_height, first_hit, line_ui);
        }
        if let Some(number) = toggled {
            if !self.folded.remove(&number) {
                self.folded.insert(number);
            }
            self.unfolded_lines = document.lines_left(&self.folded);
        }
        let ((number, line), (root, pinned)) = pointed.zip(fields)?;
        let path = document.path_at(number, root).filter(|path| !path.is_root())?;
        field_actions_ui(ui, line, path, pinned, || document.value_at(number))
    }
}

/// Returns whether its fold was clicked.
fn tree_line_ui(
    ui: &mut Ui,
    document: &Document,
    number: usize,
    is_folded: bool,
    wraps: bool,
    pattern: Option<&Pattern>,
) -> bool {
    let (p, line) = (palette(ui), document.line(number));
    let mut is_clicked = false;
    let job = if document.is_json && !document.continues(number) {
        let content = line.trim_ascii_start();
        ui.add_space((line.len() - content.len()) as f32 / 2.0 * INDENT);
        is_clicked = fold_ui(ui, content, document.fold_at(number).map(|_| is_folded));
        coloured(content, p)
    } else {
        let color = if document.is_json { p.json_string } else { p.strong };
        LayoutJob::single_section(line.to_owned(), style(color))
    };
    let mut job = marked(job, pattern, p);
    if let Some((closing, count)) = document.fold_at(number).filter(|_| is_folded) {
        let members = count_of(count, if line.ends_with('{') { "field" } else { "item" });
        job.append(
            &format!(" {members} {}", document.line(closing).trim_ascii_start()),
            0.0,
            style(p.subdued),
        );
    }
    if let Some(readable) = document.readable_at(number) {
        job.append(readable, 12.0, style(p.strong));
    }
    job.wrap.break_anywhere = true;
    let label = Label::new(job).selectable(true);
    ui.add(if wraps { label.wrap() } else { label.extend() });
    is_clicked
}

fn fold_ui(ui: &mut Ui, content: &str, is_folded: Option<bool>) -> bool {
    let sense = if is_folded.is_some() { Sense::CLICK } else { Sense::hover() };
    let (rect, response) = ui.allocate_exact_size(vec2(INDENT, LINE_HEIGHT), sense);
    let Some(is_folded) = is_folded else { return false };
    response.widget_info(|| {
        WidgetInfo::labeled(
            Role::Button,
            true,
            format!("{} {content}", if is_folded { "Unfold" } else { "Fold" }),
        )
    });
    let color = if response.hovered() { palette(ui).strong } else { palette(ui).subdued };
    paint_icon(
        ui,
        rect.center() - vec2(2.0, 0.0),
        if is_folded { Icon::ChevronRight } else { Icon::ChevronDown },
        12.0,
        color,
    );
    response.clicked()
}

/// Buttons over the right end of a line.
fn field_actions_ui<'a>(
    ui: &mut Ui,
    line: Rect,
    path: FieldPath,
    pinned: Option<&[Property]>,
    json: impl Fn() -> &'a str,
) -> Option<FieldAction> {
    let (p, title, property) = (palette(ui), path.title(), Property::Field(path));
    let wants_menu = is_right_clicked(ui, line);
    let width = if pinned.is_some() { 88.0 } else { 44.0 };
    let place = Rect::from_min_size(line.right_top() + vec2(-width - 6.0, -2.0), vec2(width, 22.0));
    ui.painter().rect(place, RADIUS, p.raised, egui::Stroke::new(1.0, p.outline), egui::StrokeKind::Outside);
    let ui = &mut ui.new_child(UiBuilder::new().max_rect(place).layout(Layout::left_to_right(Align::Center)));
    let is_pinned = pinned.is_some_and(|pinned| pinned.contains(&property));
    let (icon, label) = if is_pinned {
        (Icon::PinOff, format!("Unpin {title}"))
    } else {
        (Icon::Pin, format!("Pin {title} as a column"))
    };
    let is_toggled = pinned.is_some() && Button::icon_only(icon, &label).small().clicked(ui);
    let is_filter = pinned.is_some()
        && Button::icon_only(Icon::Funnel, &format!("Filter by {title}")).small().clicked(ui);
    copy_button(ui, &format!("Copy {title}"), || {
        serde_json::from_str(json()).unwrap_or_else(|_| json().to_owned())
    });
    let literal = || Literal::Json(json().to_owned());
    if Button::icon_only(Icon::Ellipsis, &format!("Actions for {title}")).small().clicked(ui) || wants_menu {
        Some(FieldAction::OpenMenu(ChosenValue { property, literal: Some(literal()) }))
    } else if is_filter {
        Some(FieldAction::Filter(property, literal()))
    } else if is_pinned {
        is_toggled.then_some(FieldAction::Unpin(property))
    } else {
        is_toggled.then_some(FieldAction::Pin(property))
    }
}

pub fn lines_ui(
    ui: &mut Ui,
    id: impl Hash + Debug,
    count: usize,
    max_height: f32,
    reveal_line: Option<usize>,
    mut line_ui: impl FnMut(&mut Ui, usize),
) {
    ui.spacing_mut().item_spacing.y = 0.0;
    let height = max_height.min(count as f32 * LINE_HEIGHT);
    let mut area =
        ScrollArea::both().id_salt(id).max_height(height).min_scrolled_height(height).auto_shrink(false);
    if let Some(line) = reveal_line {
        area = area.vertical_scroll_offset(line.saturating_sub(LINES_ABOVE_HIT) as f32 * LINE_HEIGHT);
    }
    area.show_rows(ui, LINE_HEIGHT, count, |ui, visible| {
        for index in visible {
            row(ui, LINE_HEIGHT, |ui| line_ui(ui, index));
        }
    });
}

pub fn style(color: Color32) -> TextFormat {
    TextFormat {
        line_height: Some(LINE_HEIGHT),
        valign: Align::Center,
        ..TextFormat::simple(fonts::mono(), color)
    }
}

pub fn token_color(token: Token, p: &Palette) -> Color32 {
    match token {
        Token::Key => p.json_key,
        Token::String => p.json_string,
        Token::Scalar => p.json_scalar,
        Token::Punctuation | Token::Space => p.subdued,
    }
}

fn coloured(json: &str, p: &Palette) -> LayoutJob {
    let mut job = LayoutJob::default();
    for (token, piece) in tokens(json) {
        job.append(&with_plain_letters(piece), 0.0, style(token_color(token, p)));
    }
    job
}
