//! Choosing the partitions to read, by typing or ticking them.

use egui::{Popup, PopupCloseBehavior, ScrollArea, Ui};

use crate::client::messages::{format_partitions, parse_partitions};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{Button, Icon, Input, ListRow, checkbox, divider_ui, row, text};

#[derive(Default)]
pub struct PartitionChoice {
    typed: String,
    /// The choice that `typed` was last filled from.
    seen: Vec<i32>,
    problem: Option<String>,
}

impl PartitionChoice {
    pub fn ui(&mut self, ui: &mut Ui, chosen: &mut Vec<i32>, count: usize) {
        let listed = format_partitions(chosen);
        let label = match chosen[..] {
            [] => "All partitions".to_owned(),
            [only] => format!("Partition {only}"),
            _ if listed.len() <= 9 => format!("Partitions {listed}"),
            _ => format!("{} of {count} partitions", chosen.len()),
        };
        let button = Button::new(&label).icon(Icon::Columns3).pressed(!chosen.is_empty()).show(ui);
        if button.clicked() || self.seen != *chosen {
            *self = Self { typed: listed, seen: chosen.clone(), problem: None };
        }
        let popup = Popup::menu(&button).accessible_name("Partitions to read").gap(4.0);
        popup.close_behavior(PopupCloseBehavior::CloseOnClickOutside).show(|ui| {
            ui.set_width(220.0);
            ui.spacing_mut().item_spacing.y = 0.0;
            self.field_ui(ui, chosen, count);
            ui.add_space(6.0);
            if ListRow::new("Every partition").selected(chosen.is_empty()).show(ui).clicked() {
                chosen.clear();
                ui.close();
            }
            divider_ui(ui);
            ticks_ui(ui, chosen, count);
        });
    }

    fn field_ui(&mut self, ui: &mut Ui, chosen: &mut Vec<i32>, count: usize) {
        let takes_focus = ui.memory(|memory| memory.focused().is_none());
        let input = Input::new("Partition numbers", &mut self.typed)
            .placeholder("0,3,10-20, then Enter")
            .focus_if(takes_focus);
        let response = input.invalid(self.problem.is_some()).show(ui);
        self.problem.take_if(|_| response.changed());
        if Input::was_submitted(ui, &response) {
            let checked = parse_partitions(&self.typed).and_then(|numbers| match numbers.last() {
                Some(last) if *last as usize >= count => {
                    Err(format!("There is no partition {last}. Choose from 0 to {}", count - 1))
                }
                _ => Ok(numbers),
            });
            match checked {
                Ok(numbers) => {
                    *chosen = numbers;
                    ui.close();
                }
                Err(problem) => self.problem = Some(problem),
            }
        }
        if let Some(problem) = &self.problem {
            ui.add_space(4.0);
            // A menu would justify the text.
            ui.vertical(|ui| text::styled(ui, problem, fonts::small(), palette(ui).error));
        }
    }
}

fn ticks_ui(ui: &mut Ui, chosen: &mut Vec<i32>, count: usize) {
    let list = ScrollArea::vertical().max_height(9.5 * ListRow::HEIGHT);
    list.show_rows(ui, ListRow::HEIGHT, count, |ui, visible| {
        for number in visible.map(|number| number as i32) {
            let place = chosen.binary_search(&number);
            let mut is_chosen = place.is_ok();
            row(ui, ListRow::HEIGHT, |ui| {
                ui.add_space(8.0);
                checkbox(ui, &mut is_chosen, &format!("Partition {number}"));
            });
            match place {
                Ok(_) if !is_chosen => chosen.retain(|known| *known != number),
                Err(at) if is_chosen => chosen.insert(at, number),
                _ => {}
            }
        }
    });
}
