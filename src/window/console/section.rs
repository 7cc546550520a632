//! How a feature joins the window. One list of sections feeds the sidebar, the tabs, the palette, the
//! keys and the saved place.

use std::any::Any;

use egui::Ui;

use super::Console;
use super::action::Action;
use super::scene::Scene;
use crate::client::kafka::Topic;
use crate::window::widgets::{Icon, Tone};

#[derive(Clone, Copy)]
pub struct SectionInfo {
    /// Saved in the settings as the page to open on, so it must never change.
    pub id: &'static str,
    pub title: &'static str,
    pub icon: Icon,
    pub location: Location,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Location {
    /// In the sidebar, under the cluster in view.
    Cluster,
    /// In the sidebar, under a space of the sandbox.
    Space,
    /// In the sidebar, below all spaces.
    Sandbox,
    /// About one item, such as a topic, of the section with this id.
    ItemOf(&'static str),
    /// An additional tab of the section with this id.
    TabOf(&'static str),
    /// The section has actions but no page.
    MenusOnly,
}

/// A section lives as long as the window. It keeps its state in cells, since other sections read
/// it while it draws.
pub trait Section: Any {
    fn info(&self) -> SectionInfo;

    /// Whether the cluster in view supports this section.
    fn is_offered(&self, _console: &Console) -> bool {
        true
    }

    /// The sidebar lists the pages about a cluster's data apart from those for running it.
    fn is_about_data(&self) -> bool {
        false
    }

    /// The number beside its title in the sidebar.
    fn count(&self, _console: &Console) -> Option<usize> {
        None
    }

    /// The colour of its icon in the sidebar, if it needs attention.
    fn attention(&self, _console: &Console) -> Option<Tone> {
        None
    }

    /// Whether the header says so when a broker is not answering.
    fn shows_broker_figures(&self) -> bool {
        false
    }

    /// Draws its page. The cluster's topics have been listed by then.
    fn ui(&self, _ui: &mut Ui, _scene: &mut Scene<'_>) {}

    /// Draws under the header of every page.
    fn banner_ui(&self, _ui: &mut Ui, _scene: &mut Scene<'_>) {}

    /// For the palette and the shortcuts.
    fn actions(&self, _console: &Console) -> Vec<Action> {
        Vec::new()
    }

    /// For a topic's menu and header, and for the palette while the topic is open.
    fn topic_actions(&self, _console: &Console, _topic: &Topic) -> Vec<Action> {
        Vec::new()
    }

    /// For the header of the topic list, whose filter is given, and for the palette.
    fn topic_list_actions(&self, _console: &Console, _filter: &str) -> Vec<Action> {
        Vec::new()
    }

    /// For the menu of the whole cluster, and for the palette.
    fn cluster_actions(&self, _console: &Console) -> Vec<Action> {
        Vec::new()
    }

    /// Runs in each frame, whichever page is in view.
    fn watch(&self, _console: &Console) {}

    /// Runs between frames, after anything in the console has changed.
    fn update(&self, _console: &mut Console) {}

    /// The user has asked for a refresh.
    fn refresh(&self, _console: &mut Console) {}

    /// A sentence for each thing that closing the window would lose or cut short.
    fn unfinished_work(&self, _console: &Console) -> Vec<String> {
        Vec::new()
    }

    /// The process is about to end.
    fn close(&self) {}
}

impl Console {
    pub fn sections(&self) -> impl Iterator<Item = &dyn Section> {
        self.sections.iter().map(Box::as_ref)
    }

    pub fn sections_at(&self, location: Location) -> impl Iterator<Item = &dyn Section> {
        self.sections().filter(move |section| section.info().location == location)
    }

    pub fn section_with_id(&self, id: &str) -> Option<&dyn Section> {
        self.sections().find(|section| section.info().id == id)
    }

    pub fn section<S: Section>(&self) -> &S {
        find(&self.sections)
    }

    /// Runs a change that needs both a section and the console.
    pub fn with_section<S: Section>(&mut self, change: impl FnOnce(&S, &mut Self)) {
        change(find(&self.sections.clone()), self);
    }
}

fn find<S: Section>(sections: &[Box<dyn Section>]) -> &S {
    let found = sections.iter().find_map(|section| (section.as_ref() as &dyn Any).downcast_ref());
    found.expect("every section is in the list of sections")
}
