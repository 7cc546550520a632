//! Tables with a sortable header, of which only the rows in view are laid out.

use egui::{Align, Key, Layout, Role, Sense, Ui, WidgetInfo};
use egui_extras::{TableBuilder, TableRow};

use super::{Icon, from_right, icon, paint_focus, text};
use crate::window::theme::{PAGE_PADDING, fonts, palette};

const HEADER_HEIGHT: f32 = 32.0;
const PAGE_ROWS: isize = 15;

#[derive(Clone, Copy)]
pub struct Column<'a> {
    title: &'a str,
    /// The width, including padding. Columns with `None` share the remaining width.
    width: Option<f32>,
    is_numeric: bool,
    is_padded: bool,
    is_optional: bool,
}

impl<'a> Column<'a> {
    pub fn fixed(title: &'a str, width: f32) -> Self {
        Self { title, width: Some(width), is_numeric: false, is_padded: false, is_optional: false }
    }

    pub fn number(title: &'a str, width: f32) -> Self {
        Self { is_numeric: true, ..Self::fixed(title, width) }
    }

    /// Adds padding, to separate the column from a numeric column on its left.
    pub fn padded(self) -> Self {
        Self { is_padded: true, ..self }
    }

    /// Optional columns are hidden, leftmost first, until the wide columns have enough room.
    pub fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    pub fn wide(title: &'a str) -> Self {
        Self { title, width: None, is_numeric: false, is_padded: false, is_optional: false }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Sort {
    pub column: usize,
    pub is_descending: bool,
}

pub struct Table<'a> {
    pub name: &'a str,
    pub columns: &'a [Column<'a>],
    pub row_height: f32,
    pub sort: Option<&'a mut Sort>,
    pub is_clickable: bool,
    /// The width that each wide column wants, at the cost of the optional ones.
    pub wanted_width: f32,
    pub reveal_row: Option<usize>,
    pub scroll_offset: Option<f32>,
}

pub struct TableOutput {
    pub clicked_row: Option<usize>,
    /// The row, or `None` for the headings, and the column.
    pub right_clicked: Option<(Option<usize>, usize)>,
    pub visible_rows: std::ops::Range<usize>,
    pub scroll_offset: f32,
}

/// One row, filled a cell at a time from the left.
pub struct Cells<'r, 'a, 'b> {
    row: &'r mut TableRow<'a, 'b>,
    /// `None` for hidden columns.
    columns: std::slice::Iter<'r, Option<Column<'r>>>,
}

impl Cells<'_, '_, '_> {
    pub fn select(&mut self, is_selected: bool) {
        self.row.set_selected(is_selected);
    }

    pub fn cell<R>(&mut self, content: impl FnOnce(&mut Ui) -> R) {
        let Some(&Some(Column { is_numeric, is_padded, .. })) = self.columns.next() else { return };
        let (index, is_last) = (self.row.col_index(), self.columns.len() == 0);
        self.row.col(|ui| {
            ui.spacing_mut().item_spacing.x = 8.0;
            // Cells have half the page's padding each, and the first has no neighbour.
            if index == 0 || is_padded {
                ui.add_space(f32::from(PAGE_PADDING / 2));
            }
            if is_numeric {
                from_right(ui, |ui| {
                    ui.add_space(if is_last { f32::from(PAGE_PADDING / 2) } else { 0.0 });
                    content(ui)
                })
            } else {
                content(ui)
            };
        });
    }
}

impl<'a> Table<'a> {
    pub fn new(name: &'a str, columns: &'a [Column<'a>], row_height: f32) -> Self {
        Self {
            name,
            columns,
            row_height,
            sort: None,
            is_clickable: true,
            wanted_width: 240.0,
            reveal_row: None,
            scroll_offset: None,
        }
    }

    /// The columns that there is room for, and the width of each wide one.
    fn fitted(&self, width: f32) -> (Vec<Option<Column<'a>>>, f32) {
        let wide_count = self.columns.iter().filter(|column| column.width.is_none()).count().max(1) as f32;
        let mut free = width - self.columns.iter().filter_map(|column| column.width).sum::<f32>();
        let fit = |column: &Column<'a>| {
            let stays = !column.is_optional || free >= self.wanted_width * wide_count;
            free += column.width.filter(|_| !stays).unwrap_or(0.0);
            stays.then_some(*column)
        };
        let columns = self.columns.iter().map(fit).collect();
        (columns, (free / wide_count).max(60.0))
    }

    pub fn show(
        mut self,
        ui: &mut Ui,
        row_count: usize,
        mut row_ui: impl FnMut(usize, &mut Cells<'_, '_, '_>),
    ) -> TableOutput {
        let (columns, shared) = self.fitted(ui.available_width());
        ui.spacing_mut().item_spacing.y = 0.0;
        let area = ui.available_rect_before_wrap();
        // Across a wide table, the eye needs a line from a row's name to its figures.
        ui.visuals_mut().table.row_stroke =
            if area.width() > 1300.0 { palette(ui).hairline() } else { egui::Stroke::NONE };
        let right_click = ui
            .input(|input| input.pointer.interact_pos().filter(|_| input.pointer.secondary_clicked()))
            .filter(|_| ui.rect_contains_pointer(area));
        let mut clicked_column = 0;

        let mut builder = TableBuilder::new(ui)
            .id_salt(self.name)
            .cell_layout(Layout::left_to_right(Align::Center))
            .sense(if self.is_clickable { Sense::CLICK } else { Sense::hover() })
            .auto_shrink(false)
            .animate_scrolling(false)
            .min_scrolled_height(0.0)
            .max_scroll_height(f32::INFINITY);
        for column in columns.iter().flatten() {
            let content_width = column.width.unwrap_or(shared) - f32::from(PAGE_PADDING);
            builder = builder.column(egui_extras::Column::exact(content_width).clip(true));
        }
        if let Some(row) = self.reveal_row {
            builder = builder.scroll_to_row(row, None);
        }
        if let Some(offset) = self.scroll_offset {
            builder = builder.vertical_scroll_offset(offset);
        }
        let table = builder.header(HEADER_HEIGHT, |mut row| {
            row.set_hovered(false);
            let mut cells = Cells { row: &mut row, columns: columns.iter() };
            for (index, column) in self.columns.iter().enumerate() {
                cells.cell(|ui| {
                    if right_click.is_some_and(|click| click.x >= ui.max_rect().left()) {
                        clicked_column = index;
                    }
                    heading_ui(ui, index, column, self.sort.as_deref_mut())
                });
            }
        });
        let (mut clicked_row, mut visible_rows) = (None, 0..0);
        let output = table.body(|body| {
            body.rows(self.row_height, row_count, |mut row| {
                let index = row.index();
                visible_rows = if visible_rows.is_empty() { index } else { visible_rows.start }..index + 1;
                row_ui(index, &mut Cells { row: &mut row, columns: columns.iter() });
                if row.response().clicked() {
                    clicked_row = Some(index);
                }
            });
        });
        let scroll_offset = output.state.clamped_offset().y;
        let right_clicked = right_click.map(|click| {
            let depth = click.y - area.top() - HEADER_HEIGHT;
            ((depth >= 0.0).then(|| ((depth + scroll_offset) / self.row_height) as usize), clicked_column)
        });
        let right_clicked = right_clicked.filter(|(row, _)| row.is_none_or(|row| row < row_count));
        TableOutput { clicked_row, right_clicked, visible_rows, scroll_offset }
    }
}

/// The row that a navigation key moves to, if one was pressed and nothing else wants it.
pub fn arrow_step(ui: &Ui, current: Option<usize>, row_count: usize) -> Option<usize> {
    if super::modal::Modal::is_any_open(ui) || egui::Popup::is_any_open(ui) {
        return None;
    }
    let pressed = |key: Key| ui.input_mut(|input| input.consume_key(egui::Modifiers::NONE, key));
    // In a text box, these type or move the caret.
    let outside_text = if ui.text_edit_focused() {
        &[][..]
    } else {
        &[(Key::Home, isize::MIN), (Key::End, isize::MAX), (Key::K, -1), (Key::J, 1)]
    };
    let steps =
        [(Key::ArrowUp, -1), (Key::ArrowDown, 1), (Key::PageUp, -PAGE_ROWS), (Key::PageDown, PAGE_ROWS)];
    let (_, step) = steps.iter().chain(outside_text).find(|(key, _)| pressed(*key))?;
    let row = current.map_or(step.saturating_sub(1).max(0) as usize, |row| row.saturating_add_signed(*step));
    // egui would also move the focus to the nearest button.
    ui.memory_mut(|memory| memory.move_focus(egui::FocusDirection::None));
    Some(row.min(row_count.checked_sub(1)?))
}

fn heading_ui(ui: &mut Ui, index: usize, column: &Column<'_>, sort: Option<&mut Sort>) {
    let Some(sort) = sort.filter(|_| !column.title.is_empty()) else {
        text::caption(ui, column.title);
        return;
    };
    let (p, is_current) = (palette(ui), sort.column == index);
    let response = ui.interact(ui.max_rect(), ui.next_auto_id().with("sort"), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Sort by {}", column.title)));
    let foreground = if is_current || response.hovered() { p.strong } else { p.subdued };
    ui.spacing_mut().item_spacing.x = 2.0;
    text::styled(ui, column.title, fonts::semibold(12.0), foreground);
    if is_current {
        icon(ui, if sort.is_descending { Icon::ChevronDown } else { Icon::ChevronUp }, foreground);
    }
    paint_focus(ui, &response, response.rect.shrink(3.0));
    if response.clicked() {
        // Numeric columns sort in descending order first.
        *sort = Sort {
            column: index,
            is_descending: if is_current { !sort.is_descending } else { column.is_numeric },
        };
    }
}
