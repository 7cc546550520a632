//! The search box, with the searches that are remembered.

use egui::text::LayoutJob;
use egui::{Label, Popup, RectAlign, ScrollArea, TextFormat, Ui};

use super::browsers::{Browser, BrowserCommand};
use super::dialogs::SaveSearch;
use crate::client::messages::{Query, Search, SearchKind, View};
use crate::client::payload::ExpressionError;
use crate::common::units::capitalized;
use crate::window::console::{Preference, Scene};
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};
use crate::window::widgets::{
    Button, Icon, Input, ListRow, divider_ui, from_left, from_right, menu, row, segmented, text,
};

const KINDS: [(SearchKind, &str); 3] =
    [(SearchKind::Text, "Plain"), (SearchKind::Regex, "Regex"), (SearchKind::Jq, "jq")];

pub struct SearchBar {
    /// The search being typed, which has not been run yet.
    draft: Search,
    seen: Option<Search>,
    problem: Option<ExpressionError>,
}

impl Default for SearchBar {
    fn default() -> Self {
        Self { draft: Search { ignores_case: true, ..Search::default() }, seen: None, problem: None }
    }
}

impl SearchBar {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser) {
        let mut query = browser.query.clone();
        if self.seen != query.search {
            (self.seen, self.problem) = (query.search.clone(), None);
            self.draft = query.search.clone().unwrap_or(Search { text: String::new(), ..self.draft.clone() });
        }
        let mut is_submitted = false;
        row(ui, CONTROL_HEIGHT, |ui| {
            if let Some(kind) = segmented(ui, CONTROL_HEIGHT, self.draft.kind, &KINDS) {
                (self.draft.kind, self.problem) = (kind, None);
            }
            from_right(ui, |ui| {
                ui.spacing_mut().item_spacing.x = 4.0;
                views_ui(ui, &mut query);
                is_submitted = self.controls_ui(ui, scene, query.search.is_some());
            });
        });
        if is_submitted {
            let search = Some(self.draft.clone()).filter(|search| !search.text.is_empty());
            self.problem = search.as_ref().and_then(|search| search.check().err());
            query.search = if self.problem.is_none() { search } else { query.search };
        }
        if let Some(problem) = &self.problem {
            problem_ui(ui, &self.draft.text, problem);
        }
        if is_submitted && self.problem.is_none() || query != browser.query {
            scene.run(BrowserCommand::Browse(query));
        }
    }

    /// Lays out its widgets from right to left. Returns whether to run the search.
    fn controls_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, is_searching: bool) -> bool {
        let mut is_submitted = self.saved_searches_ui(ui, scene);
        let case = Button::icon_only(Icon::CaseSensitive, "Match case").pressed(!self.draft.ignores_case);
        if self.draft.kind != SearchKind::Jq && case.clicked(ui) {
            (self.draft.ignores_case, is_submitted) = (!self.draft.ignores_case, is_searching);
        }
        if (is_searching || !self.draft.text.is_empty())
            && Button::icon_only(Icon::X, "Clear the search").clicked(ui)
        {
            (self.draft.text, self.problem, is_submitted) = (String::new(), None, is_searching);
        }
        let placeholder = match self.draft.kind {
            SearchKind::Text => "Find in keys, values and headers, then press Enter",
            SearchKind::Regex => "A regular expression, such as A-1\\d{3}",
            SearchKind::Jq => ".value.total > 100 and .partition == 2",
        };
        let input =
            Input::search(ui, "Search messages", &mut self.draft.text).placeholder(placeholder).mono();
        let response = from_left(ui, |ui| input.invalid(self.problem.is_some()).show(ui));
        self.problem.take_if(|_| response.changed());
        if Input::was_submitted(ui, &response) {
            response.request_focus();
            is_submitted = true;
        }
        is_submitted
    }

    /// Returns whether a remembered search has replaced the draft.
    fn saved_searches_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) -> bool {
        let button = Button::icon_only(Icon::Bookmark, "Saved and recent searches").show(ui);
        let mut picked = None;
        Popup::menu(&button).accessible_name("Searches").align(RectAlign::BOTTOM_END).gap(4.0).show(|ui| {
            ui.set_width(340.0);
            ui.spacing_mut().item_spacing.y = 0.0;
            let disabled_reason = self.draft.text.is_empty().then_some("Type a search first");
            if ListRow::new("Save this search…")
                .icon(Icon::BookmarkPlus)
                .disabled_reason(disabled_reason)
                .show(ui)
                .clicked()
            {
                scene.open(SaveSearch::new(self.draft.clone()));
            }
            picked = ScrollArea::vertical().max_height(340.0).show(ui, |ui| remembered_ui(ui, scene)).inner;
        });
        let Some(search) = picked else { return false };
        self.draft = search;
        true
    }
}

/// Lays out its widgets from right to left. In a narrow window, the search box needs the room of the labels.
fn views_ui(ui: &mut Ui, query: &mut Query) {
    let (is_roomy, is_latest) = (ui.available_width() > 640.0, query.view == View::LatestPerKey);
    let shows_uncommitted = &mut query.span.shows_uncommitted;
    let transactions = match *shows_uncommitted {
        true if is_roomy => Button::new("Also uncommitted").icon(Icon::ListFilter).pressed(true),
        is_on => Button::icon_only(Icon::ListFilter, "Transactions to show").pressed(is_on),
    };
    menu(ui, transactions, |ui| {
        for (label, choice) in [("Committed only", false), ("Also uncommitted", true)] {
            if ListRow::new(label).selected(*shows_uncommitted == choice).show(ui).clicked() {
                *shows_uncommitted = choice;
            }
        }
    });
    let latest = if is_roomy || is_latest {
        Button::new("Latest per key").icon(Icon::KeyRound)
    } else {
        Button::icon_only(Icon::KeyRound, "Latest per key")
    };
    let hint = "Show only the latest value of each key, as compaction would leave it";
    if latest.pressed(is_latest).show(ui).on_hover_text(hint).clicked() {
        query.view = if is_latest { View::All } else { View::LatestPerKey };
    }
}

fn remembered_ui(ui: &mut Ui, scene: &mut Scene<'_>) -> Option<Search> {
    let (settings, mut picked) = (&scene.console.settings.browser, None);
    let kind = |search: &Search| {
        KINDS.iter().find(|(kind, _)| *kind == search.kind).map(|(_, label)| (*label).to_owned())
    };
    if !settings.saved.is_empty() {
        divider_ui(ui);
    }
    for saved in &settings.saved {
        row(ui, ListRow::HEIGHT, |ui| {
            from_right(ui, |ui| {
                if Button::icon_only(Icon::Trash2, &format!("Delete the search {}", saved.name))
                    .small()
                    .clicked(ui)
                {
                    scene.run(BrowserCommand::SetPreference(Preference::ForgetSearch(saved.name.clone())));
                }
                let entry = ListRow::new(&saved.name).icon(Icon::Bookmark).detail(kind(&saved.search));
                if entry.show(ui).on_hover_text(&saved.search.text).clicked() {
                    picked = Some(saved.search.clone());
                }
            });
        });
    }
    if !settings.recent.is_empty() {
        divider_ui(ui);
        for search in &settings.recent {
            if ListRow::new(&search.text).icon(Icon::Clock).detail(kind(search)).show(ui).clicked() {
                picked = Some(search.clone());
            }
        }
        if ListRow::new("Clear recent searches").icon(Icon::Eraser).show(ui).clicked() {
            scene.run(BrowserCommand::SetPreference(Preference::ClearRecentSearches));
        }
    }
    picked
}

/// The problem, and the expression with its place marked.
fn problem_ui(ui: &mut Ui, expression: &str, problem: &ExpressionError) {
    const CONTEXT: usize = 40;
    let (p, at) = (palette(ui), problem.position);
    let part = |from: usize, to: usize| expression.chars().take(to).skip(from).collect::<String>();
    let plain = TextFormat::simple(fonts::mono(), p.text);
    let mut job = LayoutJob::default();
    job.append(if at > CONTEXT { "…" } else { "" }, 8.0, plain.clone());
    job.append(&part(at.saturating_sub(CONTEXT), at), 0.0, plain.clone());
    let marked = TextFormat { background: p.danger, color: p.on_danger, ..plain.clone() };
    job.append(&format!("{:1}", part(at, at + 1)), 0.0, marked);
    job.append(&part(at + 1, at + CONTEXT), 0.0, plain);
    row(ui, 18.0, |ui| {
        text::styled(ui, capitalized(&problem.to_string()), fonts::small(), p.error);
        ui.add(Label::new(job).truncate());
    });
}
