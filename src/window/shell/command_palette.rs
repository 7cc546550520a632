//! Reaches any topic, group or action by part of its name, in every cluster that has been opened.

use std::cmp::Reverse;
use std::sync::Arc;

use egui::{Align2, Context, Id, Key, Modifiers, ScrollArea, Ui, vec2};
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use super::actions;
use crate::client::groups::GroupList;
use crate::client::kafka::Listing;
use crate::common::limits::PALETTE_ROWS_MAX;
use crate::window::console::{Action, ClusterKey, Console, Dialog, Favourite, Flow, Scene, key_names};
use crate::window::groups::{known_groups, watch_group_list};
use crate::window::theme::palette;
use crate::window::trace::follow_text_action;
use crate::window::widgets::{Icon, Input, ListRow, Modal, band, rule, text};

/// So many rows are in view without scrolling.
const ROWS_IN_VIEW: usize = 11;

#[derive(Default)]
pub struct CommandPalette {
    query: String,
    cursor: usize,
    /// The query and the names from which `hits` were computed.
    inputs: Option<(String, Vec<Names>)>,
    hits: Vec<Hit>,
    matcher: Option<Matcher>,
}

/// The names that have been loaded from one cluster.
struct Names {
    key: ClusterKey,
    listing: Option<Arc<Listing>>,
    groups: Option<Arc<GroupList>>,
}

#[derive(Clone, PartialEq)]
enum Hit {
    Place(ClusterKey, Favourite),
    /// An action, identified by its label.
    Action(String),
    /// Searches the messages for what has been typed.
    Follow,
}

/// The kind of a name that is being scored. The names are borrowed, because there are too many to copy.
enum Candidate {
    Action,
    Topic(ClusterKey),
    Group(ClusterKey),
}

impl Hit {
    fn group(&self, console: &Console, actions: &[Action]) -> &'static str {
        match self {
            Self::Place(key, _) if *key != console.cluster_key => "In other clusters",
            Self::Place(key, place) if console.favourites_in(*key).contains(place) => "Favourites",
            Self::Place(..) | Self::Follow => "Topics and groups",
            Self::Action(label) => {
                actions.iter().find(|action| action.label == *label).map_or("", |action| action.group)
            }
        }
    }
}

impl Names {
    /// The cluster in view first.
    fn loaded(console: &Console) -> Vec<Self> {
        let of_cluster = |(key, _)| {
            let state = console.clusters.get(&key)?;
            Some(Self { key, listing: state.listing.last.clone(), groups: known_groups(console, key) })
        };
        let mut all: Vec<Self> = console.cluster_choices().into_iter().filter_map(of_cluster).collect();
        all.sort_by_key(|names| names.key != console.cluster_key);
        all
    }

    fn identity(&self) -> (Option<*const Listing>, Option<*const GroupList>) {
        (self.listing.as_ref().map(Arc::as_ptr), self.groups.as_ref().map(Arc::as_ptr))
    }

    fn candidates(&self) -> impl Iterator<Item = (&str, Candidate)> {
        let topics = self.listing.iter().flat_map(|listing| &listing.topics);
        let groups = self.groups.iter().flat_map(|list| &list.groups);
        (topics.map(|topic| (topic.name.as_str(), Candidate::Topic(self.key))))
            .chain(groups.map(|group| (group.id.as_str(), Candidate::Group(self.key))))
    }
}

impl CommandPalette {
    fn search(&mut self, console: &Console, actions: &[Action]) {
        let loaded = Names::loaded(console);
        let known = self.inputs.as_ref().filter(|(query, _)| *query == self.query);
        if known.is_some_and(|(_, known)| {
            known.iter().map(Names::identity).eq(loaded.iter().map(Names::identity))
        }) {
            return;
        }
        let pointed = self.hits.get(self.cursor).filter(|_| known.is_some() && self.cursor > 0).cloned();
        let pattern = Pattern::new(&self.query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        let (matcher, mut buffer) =
            (self.matcher.get_or_insert_with(|| Matcher::new(Config::DEFAULT)), Vec::new());
        let labels = actions.iter().map(|action| (action.label.as_str(), Candidate::Action));
        let is_blank = self.query.trim().is_empty();
        let mut scored: Vec<_> = (labels.chain(loaded.iter().flat_map(Names::candidates)).enumerate())
            .filter_map(|(order, (name, candidate))| {
                let score = pattern.score(Utf32Str::new(name, &mut buffer), matcher)?;
                let (is_elsewhere, is_starred) = match candidate {
                    Candidate::Action => (false, false),
                    Candidate::Topic(key) | Candidate::Group(key) => (
                        key != console.cluster_key,
                        console.favourites_in(key).iter().any(|starred| {
                            starred.name() == name
                                && matches!(starred, Favourite::Topic(_))
                                    == matches!(candidate, Candidate::Topic(_))
                        }),
                    ),
                };
                let length = if is_blank { 0 } else { name.len() };
                Some(((Reverse(score), is_elsewhere, !is_starred, length, order), name, candidate))
            })
            .collect();
        scored.sort_unstable_by_key(|(rank, ..)| *rank);
        let hit = |(_, name, candidate): (_, &str, Candidate)| match candidate {
            Candidate::Action => Hit::Action(name.to_owned()),
            Candidate::Topic(key) => Hit::Place(key, Favourite::Topic(name.to_owned())),
            Candidate::Group(key) => Hit::Place(key, Favourite::Group(name.to_owned())),
        };
        self.hits = scored.into_iter().take(PALETTE_ROWS_MAX).map(hit).collect();
        if follow_text_action(console, &self.query).is_some() {
            self.hits.insert(self.hits.len().min(ROWS_IN_VIEW - 1), Hit::Follow);
        }
        self.cursor = self.hits.iter().position(|hit| Some(hit) == pointed.as_ref()).unwrap_or(0);
        self.inputs = Some((self.query.clone(), loaded));
    }

    /// Returns the hit that was clicked.
    fn hits_ui(&self, ui: &mut Ui, console: &Console, actions: &[Action], has_moved: bool) -> Option<usize> {
        ui.spacing_mut().item_spacing.y = 0.0;
        let (clusters, mut clicked) = (console.cluster_choices(), None);
        let follow = follow_text_action(console, &self.query);
        let mut last_group = "";
        for (index, hit) in self.hits.iter().enumerate() {
            // What has been typed ranks the hits, and then they have no groups.
            let group = hit.group(console, actions);
            if self.query.trim().is_empty() && std::mem::replace(&mut last_group, group) != group {
                super::sidebar::caption_ui(ui, group);
            }
            let row = match hit {
                Hit::Place(key, place) => {
                    let (icon, kind) = if matches!(place, Favourite::Topic(_)) {
                        (Icon::Layers, "Topic")
                    } else {
                        (Icon::Users, "Group")
                    };
                    let elsewhere =
                        clusters.iter().find(|(known, _)| known == key && *key != console.cluster_key);
                    let detail =
                        elsewhere.map_or(kind.to_owned(), |(_, cluster)| format!("{kind} in {cluster}"));
                    let row = ListRow::new(place.name()).detail(Some(detail));
                    if console.favourites_in(*key).contains(place) {
                        row.tinted_icon(Icon::Star, palette(ui).warning_fill)
                    } else {
                        row.icon(icon)
                    }
                }
                Hit::Follow => {
                    let Some(follow) = &follow else { continue };
                    ListRow::new(&follow.label).icon(follow.icon).detail(Some("Search messages".to_owned()))
                }
                Hit::Action(label) => {
                    let Some(action) = actions.iter().find(|action| action.label == *label) else { continue };
                    let keys = action.shortcut.map(|shortcut| key_names(ui, &shortcut));
                    ListRow::new(label).icon(action.icon).detail(keys).disabled_reason(action.disabled_reason)
                }
            };
            let response = row.selected(index == self.cursor).show(ui);
            if has_moved && index == self.cursor {
                response.scroll_to_me_animation(None, egui::style::ScrollAnimation::none());
            }
            clicked = clicked.or(response.clicked().then_some(index));
        }
        clicked
    }
}

impl Dialog for CommandPalette {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (console, p, id) = (scene.console, palette(ctx), Id::unique("command palette"));
        if self.inputs.is_none() {
            scene.update(Console::list_other_spaces);
        }
        watch_group_list(console);
        Modal::capture_keys(ctx);
        let pressed = |key: Key| ctx.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key));
        let (up, down, has_entered, is_dismissed) = (
            pressed(Key::ArrowUp),
            pressed(Key::ArrowDown),
            pressed(Key::Enter) > 0,
            pressed(Key::Escape) > 0,
        );
        let actions = actions::all(console);
        let area = egui::Modal::default_area(id)
            .anchor(Align2::CENTER_TOP, vec2(0.0, 72.0))
            .accessible_name("Command palette");
        let modal =
            egui::Modal::new(id).area(area).frame(p.floating().inner_margin(0)).backdrop_color(p.backdrop);
        let shown = modal.show(ctx, |ui| {
            ui.set_width(620f32.min(ctx.content_rect().width() * 0.9));
            ui.spacing_mut().item_spacing.y = 0.0;
            let input = Input::new("Topic, group or action", &mut self.query)
                .placeholder("Find a topic, a group or an action, or search the messages for a value");
            let has_typed = band(ui, 12, |ui| input.focus_if(!ui.text_edit_focused()).show(ui)).changed();
            self.search(console, &actions);
            self.cursor = (self.cursor + down).saturating_sub(up).min(self.hits.len().saturating_sub(1));
            rule(ui);
            let list = egui::Frame::new().inner_margin(8).show(ui, |ui| {
                if self.hits.iter().all(|hit| *hit == Hit::Follow) {
                    band(ui, 6, |ui| text::subdued(ui, "No topic, group or action has that name"));
                }
                let height = (ROWS_IN_VIEW as f32 + 0.5) * ListRow::HEIGHT;
                ScrollArea::vertical()
                    .max_height(height)
                    .min_scrolled_height(height)
                    .show(ui, |ui| self.hits_ui(ui, console, &actions, has_typed || up + down > 0))
                    .inner
            });
            list.inner
        });
        let chosen =
            shown.inner.or(has_entered.then_some(self.cursor)).and_then(|index| self.hits.get(index));
        match chosen {
            Some(Hit::Place(key, place)) => scene.go_to(*key, place.page()),
            Some(Hit::Action(label)) => {
                if let Some(action) = actions.iter().find(|action| action.label == *label) {
                    action.run(ctx, scene);
                }
            }
            Some(Hit::Follow) => {
                follow_text_action(console, &self.query).iter().for_each(|action| action.run(ctx, scene))
            }
            None if is_dismissed || shown.backdrop_response.clicked() => {}
            None => return Flow::Stay,
        }

        Flow::Close
    }
}
