//! A cluster's consumer groups, and those of one topic.

use std::collections::BTreeSet;
use std::sync::Arc;

use egui::Ui;

use super::stuck::stuck_badge_ui;
use super::watch::{GroupDetails, known_details, watch_consumers, watch_group_list, watch_rows};
use super::{GROUPS, group_actions};
use crate::client::error::ErrorKind;
use crate::client::groups::{Group, GroupList, Lag, ListedGroup, Loss};
use crate::client::kafka::Topic;
use crate::client::trends::LagTrend;
use crate::common::units::{count_of, format_age, format_count};
use crate::window::console::{Console, Favourite, Page, Remote, Scene};
use crate::window::page::{ListState, figures, header, list, placeholders};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{
    Button, Cells, Column, Icon, Placeholder, Sort, Table, Tone, alert, badge, band, from_right, icon,
    loading, menu, row, rule, text,
};

const TYPE: usize = 1;
const STATE: usize = 2;
const MEMBERS: usize = 3;
const TOPICS: usize = 4;
const LAG: usize = 5;
const TREND: usize = 6;

#[derive(Default)]
pub struct GroupTable {
    list_state: ListState,
    /// The inputs from which `order` was computed.
    inputs: Option<(Arc<GroupList>, String, Sort, BTreeSet<Favourite>)>,
    order: Vec<usize>,
}

impl GroupTable {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let (remote, details) = (watch_group_list(scene.console), &*known_details(scene.console));
        header::ui(ui, scene, |ui, _| {
            if remote.last.as_ref().is_some_and(|list| !list.groups.is_empty()) {
                self.list_state.input_ui(ui, "Filter groups");
            }
        });
        let Some(list) = placeholders::remote_ui(ui, scene, &remote, "Listing groups") else { return };
        if list.groups.is_empty() {
            let explanation = "A group appears here when a consumer joins it or commits an offset.";
            Placeholder::new(Icon::Users, "No consumer groups", explanation).show(ui, []);
            return;
        }
        self.arrange(scene.console, list, details);
        band(ui, 12, |ui| {
            row(ui, 22.0, |ui| {
                list::count_ui(ui, self.order.len(), list.groups.len(), "group");
                if let Some(done) = details.scanned.filter(|_| self.list_state.sort.column >= MEMBERS) {
                    from_right(ui, |ui| text::note(ui, format!("Loaded {} so far", format_count(done))));
                }
            });
            gap_ui(ui, list);
        });
        rule(ui);
        if self.order.is_empty() {
            return self.list_state.no_match_ui(ui, list.groups.len(), "group");
        }
        let columns = [
            Column::wide("Group"),
            Column::fixed("Type", 96.0).optional(),
            Column::fixed("State", 120.0),
            Column::number("Members", 94.0),
            Column::fixed("Topics", ui.available_width() * 0.15).padded().optional(),
            Column::number("Lag", lag_width(details.groups.values().flat_map(|known| known.last.as_deref()))),
            Column::fixed("Trend", 140.0).padded().optional(),
            Column::fixed("", 46.0),
        ];
        let (count, cursor) = (self.order.len(), self.list_state.step(ui, self.order.len()));
        let selected = self.list_state.cursor;
        let table = Table {
            sort: Some(&mut self.list_state.sort),
            reveal_row: cursor,
            wanted_width: 170.0,
            ..Table::new("groups", &columns, 36.0)
        };
        let output = table.show(ui, count, |row, cells| {
            let listed = &list.groups[self.order[row]];
            cells.select(selected == Some(row));
            row_ui(cells, scene, details, listed);
        });
        let id_at = |row: usize| list.groups[self.order[row]].id.clone();
        watch_rows(
            scene.console,
            list,
            &list::rows_to_load(
                list.groups.len(),
                self.list_state.sort.column >= MEMBERS,
                output.visible_rows,
                count,
                id_at,
            ),
        );
        if let Some(row) = output.clicked_row.or(self.list_state.entered(ui, scene)) {
            scene.go(Page::group(id_at(row)));
        }
    }

    fn arrange(&mut self, console: &Console, list: &Arc<GroupList>, details: &GroupDetails) {
        let (sort, starred) = (self.list_state.sort, console.favourites());
        let is_current = self.inputs.as_ref().is_some_and(|(known, filter, order, favourites)| {
            Arc::ptr_eq(known, list)
                && *filter == self.list_state.filter
                && *order == sort
                && favourites == starred
        });
        // Details arrive without the list changing.
        if is_current && sort.column < MEMBERS {
            return;
        }
        let words = self.list_state.words();
        let matching = list.groups.iter().enumerate().filter_map(|(index, group)| {
            let (name, measured) = (group.id.to_lowercase(), || details.group(&group.id));
            let figure = match sort.column {
                0 => Some(u64::from(
                    !starred.iter().any(|star| matches!(star, Favourite::Group(id) if *id == group.id)),
                )),
                MEMBERS => measured().map(|group| group.members.len() as u64),
                TOPICS => measured().map(|group| group.topics().len() as u64),
                LAG => measured().and_then(|group| Some(group.lag(None)?.messages)),
                TREND => trend_of(console, &group.id)
                    .map(|trend| (trend.growth / trend.seconds * 60.0).max(0.0) as u64),
                _ => None,
            };
            let text = match sort.column {
                TYPE => group.group_type.name(),
                STATE => group.state.as_str(),
                _ => "",
            };
            words.iter().all(|word| name.contains(word)).then_some((figure, text, name, index))
        });
        let mut keyed: Vec<_> = matching.collect();
        keyed.sort_unstable();
        if sort.is_descending {
            keyed.reverse();
        }
        self.order = keyed.into_iter().map(|(.., index)| index).collect();
        self.inputs = Some((list.clone(), self.list_state.filter.clone(), sort, starred.clone()));
    }
}

fn gap_ui(ui: &mut Ui, list: &GroupList) {
    if let Some(gap) = &list.gap {
        alert(ui, Tone::Warning, &format!("Some groups are missing. {gap}"));
    }
    if let Some(note) = list.visibility_note() {
        text::note(ui, note);
    }
}

/// The column of lags is wider while a group has lost messages or is stuck.
pub fn lag_width<'a>(groups: impl Iterator<Item = &'a Group>) -> f32 {
    let positions = groups.flat_map(|group| &group.positions);
    let (has_loss, is_stuck) = positions.fold((false, false), |(loss, stuck), at| {
        (loss || !at.loss().is_none(), stuck || at.stuck.is_some())
    });
    140.0 + if has_loss { 90.0 } else { 0.0 } + if is_stuck { 50.0 } else { 0.0 }
}

/// A cell with a fetched value. It is faded if the latest refresh did not update the value.
fn measured_cell(
    cells: &mut Cells<'_, '_, '_>,
    known: Option<&Remote<Arc<Group>>>,
    content: impl FnOnce(&mut Ui),
) {
    cells.cell(|ui| {
        figures::fade_if_old(ui, known.is_some_and(|known| known.is_loading || known.failure.is_some()));
        content(ui);
    });
}

/// The lag in one topic, or in all.
fn lag_cell(
    cells: &mut Cells<'_, '_, '_>,
    scene: &mut Scene<'_>,
    known: Option<&Remote<Arc<Group>>>,
    topic: Option<&str>,
) {
    let group = known.and_then(|known| known.last.as_deref());
    match known.and_then(|known| known.failure.as_ref()) {
        Some(failure) => {
            cells.cell(|ui| badge(ui, Tone::Neutral, "Not known").on_hover_text(&failure.message))
        }
        None => measured_cell(cells, known, |ui| {
            lag_ui(ui, group.and_then(|group| group.lag(topic)));
            if let Some(group) = group {
                stuck_badge_ui(ui, scene, group, topic);
            }
        }),
    }
}

fn row_ui(
    cells: &mut Cells<'_, '_, '_>,
    scene: &mut Scene<'_>,
    details: &GroupDetails,
    listed: &ListedGroup,
) {
    let id = listed.id.as_str();
    let (group, known) = (details.group(id), details.groups.get(id));
    let current = group.filter(|_| known.is_some_and(|known| !known.is_loading && known.failure.is_none()));
    cells.cell(|ui| {
        ui.add_space(-4.0);
        ui.spacing_mut().item_spacing.x = 4.0;
        list::star_ui(ui, scene, Favourite::Group(id.to_owned()));
        text::name(ui, id, fonts::body(), palette(ui).strong)
    });
    cells.cell(|ui| text::body(ui, current.map_or(listed.group_type, |group| group.group_type).name()));
    cells.cell(|ui| state_ui(ui, current.map_or(&listed.state, |group| &group.state)));
    let topics = group.map(|group| group.topics().join(", ")).filter(|topics| !topics.is_empty());
    measured_cell(cells, known, |ui| {
        text::figure(ui, group.map(|group| format_count(group.members.len())));
    });
    measured_cell(cells, known, |ui| {
        match topics {
            Some(topics) => text::name(ui, &topics, fonts::body(), palette(ui).text),
            None => text::figure(ui, None),
        };
    });
    lag_cell(cells, scene, known, None);
    measured_cell(cells, known, |ui| trend_ui(ui, trend_of(scene.console, id)));
    cells.cell(|ui| {
        ui.scope_builder(egui::UiBuilder::new().scope_id(egui::Id::unique(("group menu", id))), |ui| {
            menu(ui, Button::icon_only(Icon::Ellipsis, &format!("Actions for {id}")).small(), |ui| {
                if let Some(group) = group {
                    list::action_rows_ui(ui, scene, &group_actions(scene.console, group));
                }
            });
        });
    });
}

fn trend_of(console: &Console, group: &str) -> Option<LagTrend> {
    console.client()?.trends.lag_trend(group)
}

fn trend_ui(ui: &mut Ui, trend: Option<LagTrend>) {
    let Some(trend) = trend else { return };
    let (p, is_growing) = (palette(ui), trend.growth > 0.0);
    let (arrow, colour) =
        if is_growing { (Icon::TrendingUp, p.warning) } else { (Icon::TrendingDown, p.text) };
    ui.spacing_mut().item_spacing.x = 4.0;
    icon(ui, arrow, colour);
    text::styled(ui, trend.label(), fonts::body(), colour).on_hover_text(trend.describe());
}

fn state_ui(ui: &mut Ui, state: &str) {
    match state {
        "" => text::figure(ui, None),
        "Stable" => badge(ui, Tone::Success, state),
        "Empty" | "Dead" => badge(ui, Tone::Neutral, state).on_hover_text("The group has no members now"),
        "PreparingRebalance" | "CompletingRebalance" | "Assigning" | "Reconciling" => {
            badge(ui, Tone::Warning, "Rebalancing").on_hover_text(state)
        }
        "NotReady" => badge(ui, Tone::Warning, "Not ready").on_hover_text(
            "A topic that the application needs is missing or has the wrong number of partitions",
        ),
        _ => badge(ui, Tone::Neutral, state),
    };
}

pub const PARTIAL: &str =
    "Some partitions have no usable offset or could not be measured, so the lag may be higher";

pub fn lag_text(lag: Lag) -> String {
    match lag {
        Lag { is_partial: true, messages: 0, .. } => "not known".to_owned(),
        Lag { is_partial: true, messages, .. } => format!("at least {}", format_count(messages)),
        Lag { messages: 0, loss, .. } if loss.is_none() => "caught up".to_owned(),
        Lag { messages, .. } => format_count(messages),
    }
}

pub fn lag_ui(ui: &mut Ui, lag: Option<Lag>) {
    match lag {
        Some(lag) if lag.is_partial => text::subdued(ui, lag_text(lag)).on_hover_text(PARTIAL),
        Some(lag) if lag.messages == 0 => text::subdued(ui, lag_text(lag)),
        lag => text::figure(ui, lag.map(lag_text)),
    };
    if let Some(lag) = lag {
        loss_ui(ui, lag.loss);
    }
}

pub fn loss_ui(ui: &mut Ui, loss: Loss) {
    // The column has no room for both numbers.
    let has_both = loss.deleted_unread > 0 && loss.past_end > 0;
    let sum = || format!("{} out of range", format_count(loss.deleted_unread.saturating_add(loss.past_end)));
    if let Some(label) = has_both.then(sum).or_else(|| loss.label()) {
        badge(ui, Tone::Error, &label).on_hover_text(Vec::from_iter(loss.explanations()).join("\n"));
    }
}

pub fn oldest_unread(lag: Lag) -> Option<String> {
    Some(format!("{}{}", if lag.is_age_partial { "at least " } else { "" }, age(lag.oldest_unread?)))
}

/// The time that has passed since `timestamp`.
pub fn age(timestamp: i64) -> String {
    format_age(jiff::Timestamp::now().as_millisecond().saturating_sub(timestamp))
}

/// A topic's Consumers tab.
pub fn consumers_ui(ui: &mut Ui, scene: &mut Scene<'_>, topic: &Topic, list_state: &mut ListState) {
    let (remote, details) = (watch_group_list(scene.console), &*watch_consumers(scene.console, &topic.name));
    let Some(list) = placeholders::remote_ui(ui, scene, &remote, "Listing groups") else { return };
    let groups = list.groups.iter().filter_map(|listed| details.group(&listed.id));
    let (readers, rebalancing): (Vec<&Group>, Vec<&Group>) =
        groups.filter(|group| group.may_read(&topic.name)).partition(|group| group.reads(&topic.name));
    let progress = details
        .scanned
        .map(|done| format!("Checked {} of {}", format_count(done), count_of(list.groups.len(), "group")));
    let unread = list.groups.iter().filter_map(|listed| details.groups.get(&listed.id)?.failure.as_ref());
    let gap = list.gap.iter().chain(unread.filter(|failure| failure.kind != ErrorKind::Missing)).next();
    let gap = gap.map(ToString::to_string).or_else(|| {
        let id = &rebalancing.first()?.id;
        Some(format!(
            "The group {id} is rebalancing. Kafka does not report its topics until the rebalance ends."
        ))
    });
    if let Some(gap) = &gap {
        band(ui, 8, |ui| alert(ui, Tone::Warning, &format!("Some groups may be missing. {gap}")));
    }
    if let Some(note) = list.visibility_note() {
        band(ui, 8, |ui| text::note(ui, note));
    }
    match (readers.is_empty(), progress) {
        (true, Some(progress)) => return loading(ui, &progress),
        (true, None) => {
            let none = Placeholder::new(
                Icon::Users,
                if gap.is_none() && list.visibility_note().is_none() {
                    "No consumers"
                } else {
                    "No consumers found"
                },
                "None of the groups that Hubdeck could check has members or offsets in this topic.",
            );
            if none.show(ui, [Button::new("Show all groups")]).is_some() {
                scene.go(Page::of(GROUPS));
            }
            return;
        }
        (false, Some(progress)) => {
            band(ui, 8, |ui| text::note(ui, progress));
        }
        (false, None) => {}
    }
    let columns = [
        Column::wide("Group"),
        Column::fixed("Type", 96.0).optional(),
        Column::fixed("State", 120.0),
        Column::number("Members", 94.0),
        Column::number("Lag", lag_width(readers.iter().copied())),
        Column::number("Oldest unread", 170.0).optional(),
    ];
    let table =
        Table { reveal_row: list_state.step(ui, readers.len()), ..Table::new("consumers", &columns, 36.0) };
    let output = table.show(ui, readers.len(), |row, cells| {
        let (group, lag) = (readers[row], readers[row].lag(Some(&topic.name)));
        cells.select(list_state.cursor == Some(row));
        cells.cell(|ui| text::name(ui, &group.id, fonts::body(), palette(ui).strong));
        let known = details.groups.get(&group.id);
        let members = group.members.iter().filter(|member| member.assignment.contains_key(&topic.name));
        cells.cell(|ui| text::body(ui, group.group_type.name()));
        measured_cell(cells, known, |ui| state_ui(ui, &group.state));
        measured_cell(cells, known, |ui| {
            text::body(ui, format_count(members.count()));
        });
        lag_cell(cells, scene, known, Some(&topic.name));
        measured_cell(cells, known, |ui| {
            text::figure(ui, lag.and_then(oldest_unread));
        });
    });
    if let Some(row) = output.clicked_row.or(list_state.entered(ui, scene)) {
        scene.go(Page::group(readers[row].id.clone()));
    }
}
