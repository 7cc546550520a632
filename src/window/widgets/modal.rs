//! The frame of every dialog: a title, a scrolling body, and buttons that stay in view.
//!
//! Nobody should submit what they have not seen. So until the end of the body has been in view, a button that
//! scrolls down takes the place of the main button.

use egui::{Align2, Context, Id, Key, Modifiers, PointerButton, Popup, Role, Sense, Ui, WidgetInfo, vec2};

use super::button::Button;
use super::modal_body::Body;
use super::placeholder::loading_dots;
use super::{Icon, band, from_left, from_right, row, rule, text};
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};

/// The least distance between a dialog and the top or the bottom of the window.
const MARGIN: f32 = 16.0;

/// The main button ignores clicks for this long after a click on the button that had its place.
const DOUBLE_CLICK_SECONDS: f64 = 0.5;

/// The sizes of a dialog in its last pass.
#[derive(Clone, Copy, Default)]
struct Layout {
    last_pass: u64,
    body: Body,
    /// The height of everything but the body.
    frame_height: f32,
    scroll_clicked_at: Option<f64>,
}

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
    /// Cancelling while it works stops the work.
    pub can_stop: bool,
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
            can_stop: false,
            has_cancel: true,
        }
    }

    pub fn has_just_opened(ctx: &Context) -> bool {
        has_just_opened(ctx)
    }

    /// Whether the user has tried to submit the open dialog.
    pub fn was_attempted(ctx: &Context) -> bool {
        was_attempted(ctx)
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
        let known: Option<Layout> = ctx.data(|data| data.get_temp(id));
        let pass = ctx.cumulative_pass_nr();
        let before = known.filter(|layout| layout.last_pass + 1 >= pass).unwrap_or_default();
        let mut layout = Layout { last_pass: pass, ..before };
        // Anchored at the top, so that the dialog does not jump when a message makes it taller. It moves up
        // only if it would have to scroll.
        let highest_needed = screen.height() - MARGIN - layout.frame_height - layout.body.height;
        let top = ((screen.height() - 560.0) * 0.35).min(highest_needed).clamp(MARGIN, 140.0).floor();
        // Drop-down lists are in the foreground. Among equals, a click would raise the dialog above its list.
        let area = egui::Modal::default_area(id)
            .order(egui::Order::Middle)
            .anchor(Align2::CENTER_TOP, vec2(0.0, top))
            .accessible_name(self.title);
        let modal =
            egui::Modal::new(id).area(area).frame(p.floating().inner_margin(0)).backdrop_color(p.backdrop);
        let (can_submit, is_working) = (self.can_submit, self.is_working);
        let mut must_scroll = false;
        // Enter never submits a destructive dialog, because the Enter that opened it may still be held down.
        let takes_enter = !self.submit.is_danger()
            && state(ctx).visible_passes > 1
            && ctx.memory(|memory| memory.focused().is_none());

        let content = |ui: &mut Ui| {
            // No field can take the focus while egui still has the palette or another dialog in front.
            let is_in_front = ctx.memory(|memory| memory.top_modal_layer()) == Some(ui.layer_id());
            update(ctx, |state| state.visible_passes += u64::from(ui.is_visible() && is_in_front));
            ui.set_width(self.width.min(screen.width() - 32.0));
            ui.spacing_mut().item_spacing.y = 0.0;
            let is_closed = band(ui, 10, |ui| title_ui(ui, self.title));
            rule(ui);
            let room = (screen.height() - top - MARGIN - layout.frame_height).max(2.0 * CONTROL_HEIGHT);
            let body_top = ui.cursor().top();
            layout.body.show(ui, room, |ui| {
                ui.add_enabled_ui(!is_working, body);
            });
            let shown_height = ui.cursor().top() - body_top;
            must_scroll = self.has_cancel && layout.body.has_unseen_part();
            rule(ui);
            let result = band(ui, 12, |ui| {
                if let Some(outcome) = outcome {
                    outcome(ui);
                }
                row(ui, CONTROL_HEIGHT, |ui| {
                    from_right(ui, |ui| self.buttons_ui(ui, must_scroll, &mut layout))
                })
            });
            layout.frame_height = (ui.min_rect().height() - shown_height).round();
            if is_closed { DialogResult::Cancel } else { result }
        };
        let mut result = modal.show(ctx, content).inner;

        let pressed =
            |modifiers: Modifiers, key: Key| ctx.input_mut(|input| input.consume_key(modifiers, key));
        let has_entered = state(ctx).is_submitted
            || pressed(Modifiers::COMMAND, Key::Enter)
            || takes_enter && pressed(Modifiers::NONE, Key::Enter);
        if has_entered && must_scroll {
            layout.body.wants_next_page = true;
        } else if has_entered && can_submit && !is_working {
            result = DialogResult::Submit;
        } else if !had_popup && pressed(Modifiers::NONE, Key::Escape) {
            result = DialogResult::Cancel;
        }
        update(ctx, |state| {
            state.is_submitted = false;
            state.was_attempted |= matches!(result, DialogResult::Submit | DialogResult::Alternative);
        });
        ctx.data_mut(|data| data.insert_temp(id, layout));
        let is_resized =
            (layout.frame_height, layout.body.height) != (before.frame_height, before.body.height);
        if result != DialogResult::Pending || is_resized || layout.body.wants_next_page {
            ctx.request_repaint();
        }
        result
    }

    fn buttons_ui(self, ui: &mut Ui, must_scroll: bool, layout: &mut Layout) -> DialogResult {
        let (mut result, now) = (DialogResult::Pending, ui.input(|input| input.time));
        if must_scroll {
            // With an id of its own, so that a late press of this button never reaches the main button.
            let more = Button::new("More below").icon(Icon::ChevronsDown).pressed(true);
            let more = ui.push_id("more", |ui| more.show(ui)).inner;
            layout.body.wants_next_page |= more.clicked();
            if more.clicked_by(PointerButton::Primary) {
                layout.scroll_clicked_at = Some(now);
            }
        } else if self.submit.enabled(self.can_submit && !self.is_working).clicked(ui)
            && layout.scroll_clicked_at.is_none_or(|then| now - then > DOUBLE_CLICK_SECONDS)
        {
            result = DialogResult::Submit;
        }
        // Once the request is sent, closing the dialog usually no longer cancels it.
        let while_working = if self.can_stop { "Stop" } else { "Close" };
        if self.has_cancel
            && Button::new(if self.is_working { while_working } else { self.dismiss }).clicked(ui)
        {
            result = DialogResult::Cancel;
        }
        if self.is_working {
            loading_dots(ui);
        }
        if let Some(alternative) = self.alternative.filter(|_| !must_scroll)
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
