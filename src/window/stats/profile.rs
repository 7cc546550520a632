//! A topic's profile, as figures and cards. A click on a row leads to its messages, its breakdown or its schema.

use egui::{CursorIcon, Role, ScrollArea, Sense, Ui, WidgetInfo, vec2};

use super::bars::{BarLabel, bar_ui};
use super::run::{Run, Source};
use crate::client::messages::{Condition, Facet, FacetValue, Found};
use crate::client::stats::{Profile, format_share, size_range};
use crate::common::units::{capitalized, format_count, format_size};
use crate::window::console::{Console, Page, Scene};
use crate::window::messages::{open_messages, show_in_list};
use crate::window::page::figure_ui;
use crate::window::theme::{RADIUS, palette};
use crate::window::widgets::{Button, Icon, Placeholder, band, from_left, from_right, row, text};

const ROW_HEIGHT: f32 = 26.0;

pub fn start(console: &Console, source: &Source) -> Run<Profile> {
    Run::start(console, source, |selection, reports, is_cancelled| {
        Profile::of(
            selection,
            |counts, stats| reports.post(stats, || Some(counts.profile(selection))),
            is_cancelled,
        )
    })
}

/// Returns whether the user has asked for the profile.
pub fn offer_ui(ui: &mut Ui) -> bool {
    let explanation = "A profile shows the fields, sizes, hottest keys, partitions and schemas. It reads every \
                       message, and you can stop it at any time.";
    Placeholder::new(Icon::ChartBar, "Profile these messages", explanation)
        .show(ui, [Button::new("Make the profile")])
        .is_some()
}

/// Returns the facet that the user wants to break down by.
pub fn ui(ui: &mut Ui, scene: &mut Scene<'_>, source: &Source, run: &mut Run<Profile>) -> Option<Facet> {
    run.take_news(ui);
    let caveats = |profile: &Profile| {
        [profile.describe_undecoded(), profile.describe_cut_fields()].into_iter().flatten().collect()
    };
    let profile = run.frame_ui(ui, scene, caveats)?;
    let mut cards = Cards { scene, source, profile, wanted: None };
    ScrollArea::vertical().id_salt("profile").auto_shrink(false).show(ui, |ui| {
        band(ui, 12, |ui| {
            ui.spacing_mut().item_spacing = vec2(12.0, 12.0);
            figures_ui(ui, profile);
            if ui.available_width() >= 900.0 {
                ui.columns(2, |columns| {
                    cards.content_ui(&mut columns[0]);
                    cards.load_ui(&mut columns[1]);
                });
            } else {
                cards.content_ui(ui);
                cards.load_ui(ui);
            }
        });
    });
    cards.wanted
}

fn figures_ui(ui: &mut Ui, profile: &Profile) {
    ui.horizontal_top(|ui| {
        ui.spacing_mut().item_spacing.x = 30.0;
        figure_ui(ui, "Counted", Some(format_count(profile.messages)));
        for (label, count) in [("Tombstones", profile.tombstones), ("Without a key", profile.without_key)] {
            figure_ui(ui, label, Some(format_count(count)))
                .on_hover_text(format!("{} of the messages", format_share(count, profile.messages)));
        }
        figure_ui(
            ui,
            "Distinct keys",
            Some(profile.distinct_keys.map_or("Too many to count".to_owned(), format_count)),
        );
        figure_ui(ui, "Mean size", profile.mean_size().map(format_size))
            .on_hover_text("The key, the value and the headers, without compression");
        figure_ui(ui, "Skew", profile.skew().map(|skew| format!("{skew:.2}×")))
            .on_hover_text("The messages of the busiest partition, divided by the mean of all partitions");
    });
}

struct Cards<'a, 'b> {
    scene: &'a mut Scene<'b>,
    source: &'a Source,
    profile: &'a Profile,
    wanted: Option<Facet>,
}

/// A row of a card.
struct Line {
    label: BarLabel,
    count: u64,
    /// Texts beside the bar, each with its width.
    cells: Vec<(String, f32)>,
    /// What a click does, if it does anything.
    action: Option<String>,
}

impl Cards<'_, '_> {
    fn content_ui(&mut self, ui: &mut Ui) {
        self.fields_ui(ui);
        self.headers_ui(ui);
        self.formats_ui(ui);
    }

    fn load_ui(&mut self, ui: &mut Ui) {
        self.keys_ui(ui);
        self.partitions_ui(ui);
        self.sizes_ui(ui);
    }

    fn count_cells(&self, text: String, count: u64) -> Vec<(String, f32)> {
        vec![(text, 84.0), (format_share(count, self.profile.messages), 52.0)]
    }

    fn list(&mut self, facet: Facet, value: FacetValue) {
        show_in_list(self.scene, &self.source.topic, self.source.query.narrowed(Condition { facet, value }));
    }

    fn fields_ui(&mut self, ui: &mut Ui) {
        let fields = &self.profile.fields;
        let clicked = card_ui(ui, "Fields", "Click one to break down by it", |ui| {
            let types_width = (ui.available_width() * 0.34).min(260.0);
            lines_ui(ui, "fields", fields.len(), 30, self.profile.messages, |at| {
                let field = &fields[at];
                let missing = missing_text(field.missing, field.missing + field.present);
                Line {
                    label: if field.path.is_root() {
                        BarLabel::words(format!("The whole {}", field.path.title()))
                    } else {
                        BarLabel { text: field.path.title(), is_data: true }
                    },
                    count: field.present,
                    cells: vec![(field.describe_types(), types_width), (missing, 104.0)],
                    action: Some(format!("Break down by {}", field.path.title())),
                }
            })
        });
        self.wanted = clicked.map(|at| Facet::Field(fields[at].path.clone())).or(self.wanted.take());
    }

    fn headers_ui(&mut self, ui: &mut Ui) {
        let (headers, messages) = (Vec::from_iter(&self.profile.headers), self.profile.messages);
        let clicked = card_ui(ui, "Headers", "", |ui| {
            lines_ui(ui, "headers", headers.len(), 12, messages, |at| {
                let (name, count) = (String::from_utf8_lossy(headers[at].0), *headers[at].1);
                Line {
                    action: Some(format!("Break down by {name}")),
                    label: BarLabel { text: name.into_owned(), is_data: true },
                    count,
                    cells: vec![(missing_text(messages - count, messages), 104.0)],
                }
            })
        });
        self.wanted = clicked.map(|at| Facet::Header(headers[at].0.clone())).or(self.wanted.take());
    }

    fn formats_ui(&mut self, ui: &mut Ui) {
        let formats = &self.profile.formats;
        let clicked = card_ui(ui, "Formats and schemas", "", |ui| {
            lines_ui(ui, "formats", formats.len(), 12, self.profile.messages, |at| {
                let format = &formats[at];
                let name = format
                    .version
                    .as_ref()
                    .map_or(format.label.clone(), |name| format!("{name} ({})", format.label));
                Line {
                    label: BarLabel::words(format!("{}s: {name}", capitalized(format.side.name()))),
                    count: format.count,
                    cells: self.count_cells(format_count(format.count), format.count),
                    action: format.version.as_ref().map(|name| format!("Open {name}")),
                }
            })
        });
        if let Some(name) = clicked.and_then(|at| formats[at].version.as_ref()) {
            self.scene.go(Page::schema(&name.subject, Some(name.version)));
        }
    }

    fn keys_ui(&mut self, ui: &mut Ui) {
        let keys = &self.profile.hot_keys;
        let clicked = card_ui(ui, "Hottest keys", "", |ui| {
            if let Some(estimates) = self.profile.describe_key_estimates() {
                text::note(ui, estimates);
                ui.add_space(6.0);
            } else if keys.first().is_some_and(|hottest| hottest.count == 1) {
                text::subdued(ui, "Every key occurs once.");
                return None;
            }
            lines_ui(ui, "keys", keys.len(), keys.len(), keys.first().map_or(0, |key| key.count), |at| {
                let (key, label) = (&keys[at], BarLabel::of_value(&keys[at].values[0]));
                let action = Some(format!("List the messages with the key {}", label.text));
                Line { label, count: key.count, cells: self.count_cells(key.count_text(), key.count), action }
            })
        });
        if let Some(at) = clicked {
            self.list(Facet::key(), keys[at].values[0].clone());
        }
    }

    fn partitions_ui(&mut self, ui: &mut Ui) {
        let mut partitions = Vec::from_iter(&self.profile.partitions);
        partitions.sort_by_key(|(_, (count, _))| std::cmp::Reverse(*count));
        let most = partitions.first().map_or(0, |(_, (count, _))| *count);
        let clicked = card_ui(ui, "Messages by partition", "The busiest first", |ui| {
            lines_ui(ui, "partitions", partitions.len(), 12, most, |at| {
                let (number, &(count, bytes)) = partitions[at];
                let mut cells = self.count_cells(format_count(count), count);
                cells.insert(0, (format_size(bytes), 64.0));
                let action = Some(format!("List the messages of partition {number}"));
                Line { label: BarLabel::words(format!("Partition {number}")), count, cells, action }
            })
        });
        if let Some(at) = clicked {
            self.list(Facet::Partition, Found::Integer((*partitions[at].0).into()).value());
        }
    }

    fn sizes_ui(&mut self, ui: &mut Ui) {
        let sizes = &self.profile.sizes;
        let Some((least, (greatest, partition, offset))) = sizes.least.zip(sizes.greatest) else { return };
        let [least, greatest, total] = [least, greatest, sizes.total].map(format_size);
        let bins = Vec::from_iter(&sizes.below);
        let most = sizes.below.values().copied().max().unwrap_or(0);
        let is_wanted =
            card_ui(ui, "Sizes", &format!("From {least} to {greatest}, and {total} in all"), |ui| {
                lines_ui(ui, "sizes", bins.len(), bins.len(), most, |at| {
                    let (&bound, &count) = bins[at];
                    let cells = self.count_cells(format_count(count), count);
                    Line { label: BarLabel::words(size_range(bound)), count, cells, action: None }
                });
                ui.add_space(4.0);
                Button::new("Open the largest message").link().clicked(ui)
            });
        if is_wanted {
            open_messages(self.scene, &self.source.topic, partition, Some(offset));
        }
    }
}

fn missing_text(missing: u64, all: u64) -> String {
    if missing == 0 { "always there".to_owned() } else { format!("{} missing", format_share(missing, all)) }
}

fn card_ui<R>(ui: &mut Ui, title: &str, note: &str, body: impl FnOnce(&mut Ui) -> R) -> R {
    let content = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing = vec2(8.0, 0.0);
        row(ui, 18.0, |ui| {
            text::strong(ui, title);
            if !note.is_empty() {
                from_right(ui, |ui| text::note(ui, note));
            }
        });
        ui.add_space(8.0);
        body(ui)
    };
    palette(ui).card().show(ui, |ui| ui.vertical(content).inner).inner
}

/// Shows the first `shown_max` of `count` lines, and a button for the rest. Returns the line that was clicked.
fn lines_ui(
    ui: &mut Ui,
    plural: &str,
    count: usize,
    shown_max: usize,
    most: u64,
    line_at: impl Fn(usize) -> Line,
) -> Option<usize> {
    let id = egui::Id::unique(("all lines of a profile's card", plural));
    let shows_all = count <= shown_max || ui.data(|data| data.get_temp(id)).unwrap_or(false);
    let mut clicked = None;
    for at in 0..if shows_all { count } else { shown_max } {
        let rect = egui::Rect::from_min_size(ui.cursor().min, vec2(ui.available_width(), ROW_HEIGHT));
        // The first lines are always laid out, so that the Tab key reaches them.
        if at >= shown_max && !ui.is_rect_visible(rect) {
            ui.add_space(ROW_HEIGHT);
            continue;
        }
        let line = line_at(at);
        if let Some(action) = &line.action {
            let response =
                ui.interact(rect, id.with(at), Sense::click()).on_hover_cursor(CursorIcon::PointingHand);
            response.widget_info(|| WidgetInfo::labeled(Role::Button, true, action));
            if response.contains_pointer() || response.has_focus() {
                ui.painter().rect_filled(
                    rect.expand2(vec2(4.0, 0.0)),
                    RADIUS,
                    palette(ui).strong.gamma_multiply(0.06),
                );
            }
            if response.gained_focus() {
                response.scroll_to_me(None);
            }
            clicked = clicked.or(response.clicked().then_some(at));
        }
        row(ui, ROW_HEIGHT, |ui| line_ui(ui, &line, most));
    }
    if count == 0 {
        text::subdued(ui, format!("These messages have no {plural}."));
    } else if count > shown_max {
        ui.add_space(4.0);
        let label = if shows_all {
            format!("Show fewer {plural}")
        } else {
            format!("Show all {} {plural}", format_count(count))
        };
        if Button::new(&label).link().clicked(ui) {
            ui.data_mut(|data| data.insert_temp(id, !shows_all));
        }
    }
    clicked
}

fn line_ui(ui: &mut Ui, line: &Line, most: u64) {
    let cells_width: f32 = line.cells.iter().map(|(_, width)| width + 8.0).sum();
    let cell = |ui: &mut Ui, width: f32, content: &dyn Fn(&mut Ui)| {
        ui.allocate_ui(vec2(width, ROW_HEIGHT), |ui| {
            ui.set_min_size(vec2(width, ROW_HEIGHT));
            content(ui);
        });
    };
    cell(ui, ui.available_width() - cells_width, &|ui| {
        from_left(ui, |ui| bar_ui(ui, &line.label, line.count, most))
    });
    for (text, width) in &line.cells {
        cell(ui, *width, &|ui| drop(from_right(ui, |ui| text::subdued(ui, text))));
    }
}
