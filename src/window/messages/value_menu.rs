//! The one menu for a field, the key, a header or the partition, wherever the user has pointed at it.

use egui::{Align, Id, Layout, Popup, PopupKind, Pos2, SetOpenCommand, Ui};

use super::browsers::{Browser, BrowserCommand};
use crate::client::messages::{Literal, Property, Row};
use crate::window::console::{Preference, Scene};
use crate::window::masking::{MASK_ICON, SavedRules};
use crate::window::widgets::{Icon, ListRow};

pub const TOO_LONG_TO_FILTER: &str = "This value is too long to filter by. Search for a part of it instead.";

/// What a menu is about.
#[derive(Clone)]
pub struct ChosenValue {
    pub property: Property,
    /// `None` for a column's heading, and for a message that lacks the property.
    pub literal: Option<Literal>,
}

impl ChosenValue {
    pub fn of_heading(property: Property) -> Self {
        Self { property, literal: None }
    }

    pub fn in_row(property: Property, row: &Row) -> Self {
        Self { literal: row.literal(&property), property }
    }

    /// The value as a user would paste it.
    pub fn text(&self) -> Option<String> {
        self.literal.as_ref().map(|literal| self.property.text_of(literal))
    }
}

/// The rows of the menu. `row` is the message that the value is from, which has its time.
pub fn rows_ui(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    browser: &Browser,
    chosen: &ChosenValue,
    row: Option<&Row>,
) {
    let (property, title) = (&chosen.property, chosen.property.title());
    if let Some(literal) = &chosen.literal {
        let filtered = browser.query.filtered(property, literal);
        let disabled_reason = filtered.is_none().then_some(TOO_LONG_TO_FILTER);
        let entry = ListRow::new("Filter by this value").icon(Icon::Funnel).disabled_reason(disabled_reason);
        if entry.show(ui).clicked()
            && let Some(query) = filtered
        {
            scene.run(BrowserCommand::Browse(query));
        }
    }
    super::follow::row_ui(ui, scene, chosen, row);
    if ListRow::new(&format!("Break down by {title}")).icon(Icon::ChartBar).show(ui).clicked() {
        super::open_breakdown(scene, &browser.topic, property.into());
    }
    if property.can_be_pinned() {
        let is_pinned = scene.console.topic_preferences(&browser.topic).columns.contains(property);
        let (icon, label, preference) = if is_pinned {
            (Icon::PinOff, format!("Unpin {title}"), Preference::Unpin(property.clone()))
        } else {
            (Icon::Pin, format!("Pin {title} as a column"), Preference::Pin(property.clone()))
        };
        if ListRow::new(&label).icon(icon).show(ui).clicked() {
            scene.run(BrowserCommand::SetPreference(preference));
        }
    }
    if let Some((connection, path)) =
        scene.console.connection(scene.console.cluster_key).zip(property.mask_path())
        && ListRow::new("Mask on this connection…").icon(MASK_ICON).show(ui).clicked()
    {
        scene.open(SavedRules::new(connection).with_rule(scene.console, &path.to_string(), &browser.topic));
    }
    copy_rows_ui(ui, chosen);
}

pub fn copy_rows_ui(ui: &mut Ui, chosen: &ChosenValue) {
    if chosen.literal.is_some() && ListRow::new("Copy this value").icon(Icon::Copy).show(ui).clicked() {
        ui.copy_text(chosen.text().unwrap_or_default());
    }
    if let Property::Field(path) = &chosen.property
        && ListRow::new("Copy the jq path").icon(Icon::Braces).show(ui).clicked()
    {
        ui.copy_text(path.to_string());
    }
}

/// A menu at the pointer. It keeps its subject, because Live may move the row that it was opened on.
pub struct PointerMenu<T> {
    open: Option<(T, Pos2)>,
    is_new: bool,
}

impl<T> Default for PointerMenu<T> {
    fn default() -> Self {
        Self { open: None, is_new: false }
    }
}

impl<T> PointerMenu<T> {
    pub fn open(&mut self, ui: &Ui, subject: T) {
        let focused =
            || ui.read_response(ui.memory(|memory| memory.focused())?).map(|it| it.rect.left_bottom());
        let clicked = ui.input(|input| input.pointer.interact_pos().filter(|_| input.pointer.any_click()));
        let position = clicked.or_else(focused).unwrap_or(ui.clip_rect().center());
        (self.open, self.is_new) = (Some((subject, position)), true);
    }

    /// `name` must be unique in the window.
    pub fn show(&mut self, ui: &Ui, name: &str, rows: impl FnOnce(&mut Ui, &T)) {
        let Some((subject, position)) = &self.open else { return };
        let popup = Popup::new(Id::unique(name), ui.ctx().clone(), *position, ui.layer_id())
            .kind(PopupKind::Menu)
            .layout(Layout::top_down_justified(Align::Min))
            .style(egui::containers::menu::menu_style)
            .accessible_name(name)
            .open_memory(std::mem::take(&mut self.is_new).then_some(SetOpenCommand::Bool(true)));
        let shown = popup.show(|ui| {
            ui.set_width(240.0);
            ui.spacing_mut().item_spacing.y = 0.0;
            rows(ui, subject);
        });
        if shown.is_none() {
            self.open = None;
        }
    }
}

/// Whether the user has just right-clicked in this rectangle, whatever widget is there.
pub fn is_right_clicked(ui: &Ui, rect: egui::Rect) -> bool {
    ui.input(|input| input.pointer.secondary_clicked()) && ui.rect_contains_pointer(rect)
}
