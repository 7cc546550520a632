//! What the lists of topics, groups and ACLs share.

use std::ops::Range;

use egui::{Key, Ui};

use crate::common::limits::{ROWS_AROUND_VIEW, SMALL_LIST_ROWS};
use crate::common::units::{count_of, format_count};
use crate::window::console::{Action, Emphasis, Favourite, Rows, Scene};
use crate::window::theme::palette;
use crate::window::widgets::{
    Button, Icon, Input, ListRow, Modal, Placeholder, Sort, arrow_step, divider_ui, menu, text,
};

/// A list's filter, its order, and the row that the arrow keys are on.
#[derive(Default)]
pub struct ListState {
    pub filter: String,
    pub sort: Sort,
    pub cursor: Option<usize>,
    is_confirmed: bool,
}

impl ListState {
    pub fn input_ui(&mut self, ui: &mut Ui, name: &str) {
        // In a narrow window, the names in the header need the room more.
        let width = (ui.available_width() * 0.38).clamp(160.0, 200.0);
        let filter = Input::search(ui, name, &mut self.filter).width(width).show(ui);
        self.is_confirmed = Input::was_submitted(ui, &filter);
        self.cursor = self.cursor.filter(|_| !filter.changed());
    }

    /// The words of the filter, in lower case. A row must contain all of them.
    pub fn words(&self) -> Vec<String> {
        self.filter.split_whitespace().map(str::to_lowercase).collect()
    }

    /// Returns the row to scroll to, if a key has moved the cursor.
    pub fn step(&mut self, ui: &Ui, count: usize) -> Option<usize> {
        let stepped = arrow_step(ui, self.cursor, count);
        self.cursor = stepped.or(self.cursor).filter(|row| *row < count);
        stepped
    }

    /// The row that Enter opens, if it was pressed.
    pub fn entered(&self, ui: &Ui, scene: &Scene<'_>) -> Option<usize> {
        let can_take_keys = !Modal::is_any_open(ui)
            && scene.opened_dialog.is_none()
            && ui.memory(|memory| memory.focused().is_none());
        let has_entered = can_take_keys && ui.input(|input| input.key_pressed(Key::Enter));
        self.is_confirmed.then(|| self.cursor.unwrap_or(0)).or(self.cursor.filter(|_| has_entered))
    }

    pub fn no_match_ui(&mut self, ui: &mut Ui, total: usize, noun: &str) {
        let explanation =
            format!("None of the {} matches \"{}\".", count_of(total, noun), self.filter.trim());
        if Placeholder::new(Icon::SearchX, "Nothing matches", &explanation)
            .show(ui, [Button::new("Clear the filter")])
            .is_some()
        {
            self.filter.clear();
        }
    }
}

/// Chooses the rows to load details for: all rows if the list is short or is sorted by a detail, and
/// otherwise the rows in and around the view. It rounds to whole blocks, so that scrolling seldom changes the
/// result.
pub fn rows_to_load(
    total: usize,
    needs_all: bool,
    visible: Range<usize>,
    shown: usize,
    name_of: impl Fn(usize) -> String,
) -> Rows {
    if needs_all || total <= SMALL_LIST_ROWS {
        return Rows::All;
    }
    let around = visible.start / ROWS_AROUND_VIEW * ROWS_AROUND_VIEW
        ..visible.end.next_multiple_of(ROWS_AROUND_VIEW).min(shown);
    Rows::Named(around.map(name_of).collect())
}

/// Within a row: one figure of a list's summary.
pub fn total_ui(ui: &mut Ui, value: String, label: &str) {
    ui.spacing_mut().item_spacing.x = 5.0;
    text::strong(ui, value);
    text::subdued(ui, label);
    ui.add_space(14.0);
}

pub fn count_ui(ui: &mut Ui, shown: usize, total: usize, noun: &str) {
    let part = if shown < total { format!("{} of ", format_count(shown)) } else { String::new() };
    total_ui(ui, part + &format_count(total), &format!("{noun}{}", if total == 1 { "" } else { "s" }));
}

pub fn star_ui(ui: &mut Ui, scene: &mut Scene<'_>, favourite: Favourite) {
    let is_starred = scene.console.is_favourite(&favourite);
    let label = format!("{} {}", if is_starred { "Unstar" } else { "Star" }, favourite.name());
    let foreground =
        if is_starred { palette(ui).warning_fill } else { palette(ui).subdued.gamma_multiply(0.7) };
    if Button::icon_only(Icon::Star, &label).small().foreground(foreground).clicked(ui) {
        scene.toggle_favourite(favourite);
    }
}

/// Rows of a menu, with the destructive ones apart at the end.
pub fn action_rows_ui(ui: &mut Ui, scene: &mut Scene<'_>, actions: &[Action]) {
    for emphasis in [Emphasis::Normal, Emphasis::Destructive] {
        for (index, action) in actions.iter().filter(|action| action.emphasis == emphasis).enumerate() {
            let mut row =
                ListRow::new(&action.label).icon(action.icon).disabled_reason(action.disabled_reason);
            if emphasis == Emphasis::Destructive {
                row = row.destructive();
                if index == 0 {
                    divider_ui(ui);
                }
            }
            if row.show(ui).clicked() {
                action.run(ui, scene);
            }
        }
    }
}

/// The menu of what concerns the whole cluster.
pub fn cluster_menu_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let console = scene.console;
    menu(ui, Button::icon_only(Icon::Ellipsis, "Cluster actions"), |ui| {
        action_rows_ui(
            ui,
            scene,
            &Vec::from_iter(console.sections().flat_map(|section| section.cluster_actions(console))),
        );
    });
}
