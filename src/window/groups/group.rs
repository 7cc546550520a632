//! One group: its offset in each partition, and its members.

use egui::Ui;

use super::dialogs::ResetOffsetsDialog;
use super::group_actions;
use super::stuck::{SkipDialog, stuck_alert_ui, tone_of};
use super::table::{PARTIAL, age, lag_text, lag_ui, lag_width, loss_ui, oldest_unread};
use super::watch::GroupDetails;
use crate::client::groups::{Group, GroupType, Lag, Member, Position, Unread};
use crate::common::units::format_count;
use crate::window::console::{Favourite, Remote, Scene};
use crate::window::messages::open_messages;
use crate::window::page::{ListState, action_rows_ui, figure_ui, header, placeholders, star_ui};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{
    Button, Cells, Column, Icon, Placeholder, Table, TimePlot, Tone, alert, badge, band, menu, row, rule,
    tabs, text,
};

#[derive(Default)]
pub struct GroupPage {
    shows_members: bool,
    list_state: ListState,
}

impl GroupPage {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, details: &GroupDetails, id: &str) {
        let awaited = Remote::default();
        let known = details.groups.get(id).unwrap_or(&awaited);
        header::ui(ui, scene, |ui, scene| {
            let Some(group) = &known.last else { return };
            if Button::new("Reset offsets…")
                .icon(Icon::Rewind)
                .primary()
                .disabled_reason(scene.console.read_only_reason())
                .clicked(ui)
            {
                scene.open(ResetOffsetsDialog::new(group));
            }
            menu(ui, Button::icon_only(Icon::Ellipsis, "Group actions"), |ui| {
                // The first action has its own button.
                action_rows_ui(ui, scene, &group_actions(scene.console, group)[1..]);
            });
            star_ui(ui, scene, Favourite::Group(id.to_owned()));
        });
        let Some(group) = placeholders::remote_ui(ui, scene, known, "Reading the group") else { return };
        ui.add_space(12.0);
        band(ui, 0, |ui| {
            figures_ui(ui, group);
            for explanation in group.lag(None).into_iter().flat_map(|lag| lag.loss.explanations()) {
                alert(ui, Tone::Error, &explanation);
            }
            stuck_alert_ui(ui, scene, group);
            let is_stale = scene.console.is_stale() || known.failure.is_some();
            ui.add_space(4.0);
            let lags = scene.console.client().and_then(|cluster| cluster.trends.lags(id));
            let lines = lags.iter().map(|lags| (if is_stale { "Last seen" } else { "Now" }, lags)).collect();
            let height = (ui.available_height() * 0.22).clamp(70.0, 150.0);
            TimePlot {
                title: "Lag",
                unit: if group.lag(None).is_some_and(|lag| lag.is_partial) {
                    "or more behind"
                } else {
                    "behind"
                },
                height,
                when_empty: if group.lag(None).is_some() {
                    "The lag is not known"
                } else {
                    "The group has not committed an offset yet"
                },
                lines,
            }
            .show(ui);
            ui.add_space(-2.0);
            let picked =
                row(ui, 36.0, |ui| tabs(ui, self.shows_members, &[(false, "Offsets"), (true, "Members")]));
            self.shows_members = picked.unwrap_or(self.shows_members);
        });
        rule(ui);
        if self.shows_members { members_ui(ui, group) } else { self.positions_ui(ui, scene, group) }
    }

    fn positions_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, group: &Group) {
        if group.positions.is_empty() {
            Placeholder::new(
                Icon::Inbox,
                "No offsets",
                "The group has no committed offsets in any topic that this login can see.",
            )
            .show(ui, []);
            return;
        }
        let has_members = !group.members.is_empty();
        let mut columns = vec![
            Column::wide("Topic"),
            Column::number("Partition", 84.0),
            Column::number(
                if group.group_type == GroupType::Share { "Start offset" } else { "Committed" },
                112.0,
            ),
            Column::number("End", 112.0).optional(),
            Column::number("Lag", lag_width([group].into_iter()) - 36.0),
            Column::number("Oldest unread", 120.0).optional(),
        ];
        columns.extend(has_members.then(|| Column::fixed("Member", 170.0).padded().optional()));
        columns.push(Column::fixed("", 136.0));
        let sort = self.list_state.sort;
        let mut shown: Vec<&Position> = group.positions.iter().collect();
        shown.sort_by_key(|position| match sort.column {
            1 => Some(position.partition.into()),
            2 => position.committed,
            3 => position.log.as_ref().ok().map(|log| log.end),
            4 => position.lag().map(|lag| lag as i64),
            5 => unread_since(position).map(i64::saturating_neg),
            6 => position.owners.first().map(|owner| *owner as i64),
            _ => None,
        });
        if sort.is_descending {
            shown.reverse();
        }
        let (reveal_row, selected) = (self.list_state.step(ui, shown.len()), self.list_state.cursor);
        let table = Table {
            sort: Some(&mut self.list_state.sort),
            reveal_row,
            wanted_width: 140.0,
            ..Table::new("positions", &columns, 32.0)
        };
        let mut opened = None;
        let output = table.show(ui, shown.len(), |row, cells| {
            let position = shown[row];
            cells.select(selected == Some(row));
            position_ui(cells, group, position);
            if has_members {
                cells.cell(|ui| {
                    let names = position.owners.iter().map(|owner| group.members[*owner].client_id.as_str());
                    text::figure(ui, Some(Vec::from_iter(names).join(", ")).filter(|names| !names.is_empty()))
                });
            }
            cells.cell(|ui| {
                if position.first_unread().is_none() {
                    return;
                }
                ui.spacing_mut().item_spacing.x = 2.0;
                if Button::new("Next unread").link().clicked(ui) {
                    opened = Some(row);
                }
                let skip = Button::icon_only(Icon::SkipForward, "Skip the next message…").small();
                if skip.disabled_reason(scene.console.read_only_reason()).clicked(ui) {
                    scene.open(SkipDialog::new(group, position));
                }
            });
        });
        if let Some(position) =
            opened.or(output.clicked_row).or(self.list_state.entered(ui, scene)).map(|row| shown[row])
        {
            open_messages(
                scene,
                &position.topic,
                position.partition,
                position.next_offset().filter(|_| position.lag() > Some(0)),
            );
        }
    }
}

fn unread_since(position: &Position) -> Option<i64> {
    match position.unread {
        Unread::Since { timestamp } => Some(timestamp),
        Unread::Unknown | Unread::Forbidden | Unread::Nothing => None,
    }
}

fn figures_ui(ui: &mut Ui, group: &Group) {
    let lag = group.lag(None);
    ui.horizontal_top(|ui| {
        ui.spacing_mut().item_spacing.x = 36.0;
        figure_ui(ui, "State", Some(group.state.clone()));
        figure_ui(ui, "Members", Some(format_count(group.members.len())));
        let total = figure_ui(ui, "Lag", lag.map(lag_text));
        if lag.is_some_and(|lag| lag.is_partial) {
            total.on_hover_text(PARTIAL);
        }
        figure_ui(ui, "Oldest unread", lag.and_then(oldest_unread))
            .on_hover_text("The age of the oldest unread message, based on its timestamp");
        figure_ui(ui, "Type", Some(group.group_type.name().to_owned()));
        if !["", "consumer"].contains(&group.protocol.as_str()) {
            figure_ui(ui, "Protocol", Some(group.protocol.clone()));
        }
        if !group.assignor.is_empty() {
            figure_ui(ui, "Assignor", Some(group.assignor.clone()));
        }
    });
}

fn position_ui(cells: &mut Cells<'_, '_, '_>, group: &Group, position: &Position) {
    cells.cell(|ui| text::name(ui, &position.topic, fonts::body(), palette(ui).strong));
    cells.cell(|ui| text::body(ui, position.partition.to_string()));
    cells.cell(|ui| text::figure(ui, position.committed.map(format_count)));
    cells.cell(|ui| text::figure(ui, position.log.as_ref().ok().map(|log| format_count(log.end))));
    cells.cell(|ui| match &position.log {
        Err(error) => {
            badge(ui, Tone::Neutral, "Not known").on_hover_text(&error.message);
        }
        Ok(_) if position.committed.is_none() => {
            text::note(ui, "no offset yet");
        }
        Ok(_) => match position.lag() {
            Some(messages) => {
                lag_ui(ui, Some(Lag { messages, loss: position.loss(), ..Default::default() }));
                if position.stuck.is_some() {
                    badge(ui, tone_of(group), "Stuck");
                }
            }
            None => loss_ui(ui, position.loss()),
        },
    });
    cells.cell(|ui| match position.unread {
        Unread::Forbidden => {
            text::note(ui, "needs Read").on_hover_text("You need the Read permission on the topic")
        }
        _ => text::figure(ui, unread_since(position).map(age)),
    });
}

fn members_ui(ui: &mut Ui, group: &Group) {
    if group.members.is_empty() {
        Placeholder::new(Icon::Users, "No members", "No consumer is running, so the offsets can be reset.")
            .show(ui, []);
        return;
    }
    let assignment = |member: &Member| {
        let of_topic = |(topic, numbers): (&String, &Vec<i32>)| {
            let mut numbers = numbers.clone();
            numbers.sort_unstable();
            format!("{topic} {}", numbers.iter().map(i32::to_string).collect::<Vec<String>>().join(", "))
        };
        Some(member.assignment.iter().map(of_topic).collect::<Vec<String>>().join("; "))
            .filter(|text| !text.is_empty())
    };
    let columns = [
        Column::fixed("Client", 180.0),
        Column::fixed("Host", 130.0),
        Column::wide("Partitions"),
        Column::wide("Member id"),
    ];
    Table { is_clickable: false, ..Table::new("members", &columns, 32.0) }.show(
        ui,
        group.members.len(),
        |row, cells| {
            let member = &group.members[row];
            cells.cell(|ui| text::name(ui, &member.client_id, fonts::body(), palette(ui).strong));
            cells.cell(|ui| text::body(ui, &member.host));
            // Truncated in the middle, so that the partition numbers after a long name stay visible.
            cells.cell(|ui| match assignment(member) {
                Some(partitions) => text::name(ui, &partitions, fonts::body(), palette(ui).text),
                None => text::figure(ui, None),
            });
            cells.cell(|ui| {
                if let Some(instance) = &member.instance_id {
                    badge(ui, Tone::Neutral, "static").on_hover_text(format!("Instance id {instance}"));
                }
                text::name(ui, &member.id, fonts::mono(), palette(ui).subdued)
            });
        },
    );
}
