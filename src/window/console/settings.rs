//! What the window remembers.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::navigation::{Place, SavedTab};
use super::notices::Level;
use super::page::Page;
use super::{ClusterKey, Console};
use crate::common::control::SandboxSettings;
use crate::common::files::{Document, Home};

/// The content of `settings.json`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub theme: ThemeChoice,
    pub layout: Layout,
    /// By the id of a connection or of a space.
    pub favourites: BTreeMap<Uuid, BTreeSet<Favourite>>,

    pub browser: super::preferences::BrowserSettings,
    pub sandbox: SandboxSettings,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ThemeChoice {
    #[default]
    System,
    Light,
    Dark,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    pub window: Option<WindowShape>,
    pub place: Option<Place>,
    /// The open topics, in the order of their tabs.
    pub tabs: Vec<SavedTab>,
    pub hides_sidebar: bool,
    /// The widths of the panels that the user has resized, by panel name.
    pub widths: BTreeMap<String, f32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct WindowShape {
    /// The size when the window is not maximized.
    pub size: [f32; 2],
    pub is_maximized: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Favourite {
    Topic(String),
    Group(String),
}

impl Favourite {
    pub fn name(&self) -> &str {
        let (Self::Topic(name) | Self::Group(name)) = self;
        name
    }

    pub fn page(&self) -> Page {
        match self {
            Self::Topic(name) => Page::topic(name),
            Self::Group(id) => Page::group(id),
        }
    }
}

impl Layout {
    /// Reads the layout before the window opens. An unreadable file is reported later, in the window.
    pub fn read(home: &Home) -> Self {
        Settings::document(home).read().unwrap_or_default().layout
    }
}

impl Settings {
    pub fn document(home: &Home) -> Document<Self> {
        Document::at(home.settings_file())
    }
}

impl Console {
    /// The favourites of the cluster in view.
    pub fn favourites(&self) -> &BTreeSet<Favourite> {
        self.favourites_in(self.cluster_key)
    }

    pub fn favourites_in(&self, key: ClusterKey) -> &BTreeSet<Favourite> {
        static NONE: BTreeSet<Favourite> = BTreeSet::new();
        self.settings.favourites.get(&key.id()).unwrap_or(&NONE)
    }

    pub fn is_favourite(&self, favourite: &Favourite) -> bool {
        self.favourites().contains(favourite)
    }

    pub fn toggle_favourite(&mut self, favourite: Favourite) {
        let (cluster, is_added) = (self.cluster_key.id(), !self.is_favourite(&favourite));
        self.change_settings(move |settings| {
            let favourites = settings.favourites.entry(cluster).or_default();
            if is_added {
                favourites.insert(favourite.clone());
            } else {
                favourites.remove(&favourite);
            }
        });
    }

    pub fn set_theme(&mut self, theme: ThemeChoice) {
        self.change_settings(move |settings| settings.theme = theme);
    }

    pub fn toggle_sidebar(&mut self) {
        let is_hidden = !self.settings.layout.hides_sidebar;
        self.change_settings(move |settings| settings.layout.hides_sidebar = is_hidden);
    }

    /// Blocks, since the process is about to end.
    pub fn remember_window(&self, shape: Option<WindowShape>) {
        let known = &self.settings.layout;
        let (shape, place) = (shape.or(known.window), self.place_to_remember().or(known.place.clone()));
        // The job that stores the tabs may not have run yet.
        let (tabs, document) = (known.tabs.clone(), Settings::document(&self.home));
        let stored = document.read().unwrap_or_default().layout;
        if (shape, &place, &tabs) != (stored.window, &stored.place, &stored.tabs) {
            let _ = document.update(|Settings { layout, .. }| {
                (layout.window, layout.place, layout.tabs) = (shape, place, tabs)
            });
        }
    }

    /// Takes effect at once. The file is written in the background.
    pub fn change_settings(&mut self, change: impl Fn(&mut Settings) + Send + 'static) {
        change(&mut self.settings);
        let document = Settings::document(&self.home);
        self.jobs.start_detached(move |reporter| {
            if let Err(error) = document.update(change) {
                reporter.report(move |console| {
                    console.notify(Level::Error, format!("The setting was not saved: {error}"))
                });
            }
        });
    }
}
