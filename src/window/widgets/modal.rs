//! The frame of every dialog: a title, a scrolling body, and buttons that stay in view.

use egui::{Align2, Context, Id, Key, Modifiers, Popup, Role, ScrollArea, Sense, Ui, WidgetInfo, vec2};

use super::button::Button;
use super::placeholder::loading_dots;
use super::{Icon, band, from_left, from_right, row, rule, text};
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};

/// What the open dialog's fields need to know of it.
#[derive(Clone, Default)]
struct State {
    last_pass: u64,
    visible_passes: u64,
    was_attempted: bool,
    is_submitted: bool,
}

fn state(ctx: &Context) -> State {
    let state: Option<State> = ctx.data(|data| data.get_temp(Id::unique("dialog")));
    state.filter(|state| state.last_pass + 1 >= ctx.cumulative_pass_nr()).unwrap_or_default()
}

fn update(ctx: &Context, change: impl FnOnce(&mut State)) {
    let mut state = state(ctx);
    change(&mut state);
    ctx.data_mut(|data| data.insert_temp(Id::unique("dialog"), state));
}

pub(super) fn is_open(ctx: &Context) -> bool {
    state(ctx).last_pass > 0
}

pub(super) fn has_just_opened(ctx: &Context) -> bool {
    is_open(ctx) && state(ctx).visible_passes <= 1
}

pub(super) fn was_attempted(ctx: &Context) -> bool {
    state(ctx).was_attempted
}

pub(super) fn submit(ctx: &Context) {
    update(ctx, |state| state.is_submitted = true);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DialogResult {
    Pending,
    Submit,
    /// The button at the far left.
    Alternative,
    Cancel,
}

pub struct Modal<'a> {
    pub title: &'a str,
    pub width: f32,
    pub submit: Button<'a>,
    pub can_submit: bool,
    /// The label of the button that closes it.
    pub dismiss: &'a str,
    pub alternative: Option<Button<'a>>,
    pub is_working: bool,
    /// False for a dialog that only shows information.
    pub has_cancel: bool,
}

impl<'a> Modal<'a> {
    pub fn new(title: &'a str, submit: Button<'a>) -> Self {
        Self {
            title,
            width: 460.0,
            submit,
            can_submit: true,
            dismiss: "Cancel",
            alternative: None,
            is_working: false,
            has_cancel: true,
        }
    }

    pub fn has_just_opened(ctx: &Context) -> bool {
        has_just_opened(ctx)
    }

    /// For overlays that are not modals: stops the page from handling keys in this pass.
    pub fn capture_keys(ctx: &Context) {
        update(ctx, |state| state.last_pass = ctx.cumulative_pass_nr());
    }

    pub fn is_any_open(ctx: &Context) -> bool {
        is_open(ctx)
    }

    /// `outcome` stands between the body and the buttons, where scrolling cannot hide it.
    /// A click beside the dialog does not close it: that would lose what was typed.
    pub fn show(
        self,
        ctx: &Context,
        body: impl FnOnce(&mut Ui),
        outcome: Option<impl FnOnce(&mut Ui)>,
    ) -> DialogResult {
        let (p, id, screen) = (palette(ctx), Id::unique(("dialog", self.title)), ctx.content_rect());
        let had_popup = Popup::is_any_open(ctx);
        update(ctx, |state| state.last_pass = ctx.cumulative_pass_nr());
        // Anchored at the top, so that the dialog does not jump when a message makes it taller.
        let top = ((screen.height() - 560.0) * 0.35).clamp(16.0, 140.0);
        let area = egui::Modal::default_area(id)
            .anchor(Align2::CENTER_TOP, vec2(0.0, top))
            .accessible_name(self.title);
        let modal =
            egui::Modal::new(id).area(area).frame(p.floating().inner_margin(0)).backdrop_color(p.backdrop);
        let (can_submit, is_working) = (self.can_submit, self.is_working);
        // Enter never submits a destructive dialog, because the Enter that opened it may still be held down.
        let takes_enter = !self.submit.is_danger()
            && state(ctx).visible_passes > 1
            && ctx.memory(|memory| memory.focused().is_none());

        let content = |ui: &mut Ui| {
            update(ctx, |state| state.visible_passes += u64::from(ui.is_visible()));
            ui.set_width(self.width.min(screen.width() - 32.0));
            ui.spacing_mut().item_spacing.y = 0.0;
            let is_closed = band(ui, 10, |ui| title_ui(ui, self.title));
            rule(ui);
            let room = screen.height() - top - 124.0 - if outcome.is_some() { 76.0 } else { 0.0 };
            ScrollArea::vertical().max_height(room).min_scrolled_height(room).show(ui, |ui| {
                band(ui, 16, |ui| {
                    ui.spacing_mut().item_spacing.y = 14.0;
                    ui.add_enabled_ui(!is_working, body);
                });
            });
            rule(ui);
            let result = band(ui, 12, |ui| {
                if let Some(outcome) = outcome {
                    outcome(ui);
                }
                row(ui, CONTROL_HEIGHT, |ui| from_right(ui, |ui| self.buttons_ui(ui)))
            });
            if is_closed { DialogResult::Cancel } else { result }
        };
        let mut result = modal.show(ctx, content).inner;

        let pressed =
            |modifiers: Modifiers, key: Key| ctx.input_mut(|input| input.consume_key(modifiers, key));
        if (state(ctx).is_submitted
            || pressed(Modifiers::COMMAND, Key::Enter)
            || takes_enter && pressed(Modifiers::NONE, Key::Enter))
            && can_submit
            && !is_working
        {
            result = DialogResult::Submit;
        } else if !had_popup && pressed(Modifiers::NONE, Key::Escape) {
            result = DialogResult::Cancel;
        }
        update(ctx, |state| {
            state.is_submitted = false;
            state.was_attempted |= matches!(result, DialogResult::Submit | DialogResult::Alternative);
        });
        if result != DialogResult::Pending {
            ctx.request_repaint();
        }
        result
    }

    fn buttons_ui(self, ui: &mut Ui) -> DialogResult {
        let mut result = DialogResult::Pending;
        if self.submit.enabled(self.can_submit && !self.is_working).clicked(ui) {
            result = DialogResult::Submit;
        }
        // Once the request is sent, closing the dialog no longer cancels it.
        if self.has_cancel && Button::new(if self.is_working { "Close" } else { self.dismiss }).clicked(ui) {
            result = DialogResult::Cancel;
        }
        if self.is_working {
            loading_dots(ui);
        }
        if let Some(alternative) = self.alternative
            && from_left(ui, |ui| alternative.enabled(!self.is_working).clicked(ui))
        {
            result = DialogResult::Alternative;
        }
        result
    }
}

/// Returns whether the close button was clicked.
fn title_ui(ui: &mut Ui, title: &str) -> bool {
    row(ui, CONTROL_HEIGHT, |ui| {
        from_right(ui, |ui| {
            let is_closed = Button::icon_only(Icon::X, "Close dialog").small().clicked(ui);
            from_left(ui, |ui| title_text_ui(ui, title));
            is_closed
        })
    })
}

/// Truncating in the middle would join the topic's name to the cluster's, so each gets its own line.
fn title_text_ui(ui: &mut Ui, title: &str) {
    let (p, font, width) = (palette(ui), fonts::semibold(15.0), ui.available_width());
    let is_cut = text::line(ui, title, font.clone(), width).text() != title;
    let Some((what, cluster)) = title.split_once(" in ").filter(|_| is_cut) else {
        text::name(ui, title, font, p.strong);
        return;
    };
    let (rect, response) = ui.allocate_exact_size(vec2(width, CONTROL_HEIGHT), Sense::hover());
    let place = text::line(ui, &format!("in {cluster}"), fonts::small(), width);
    text::paint(ui, rect.left_center() - vec2(0.0, 8.0), text::line(ui, what, font, width), p.strong);
    text::paint(ui, rect.left_center() + vec2(0.0, 10.0), place, p.text);
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, title));
    response.on_hover_text(title);
}
