//! Something that the user can do, from a menu, the palette or a shortcut.

use egui::{Context, Key, KeyboardShortcut, Modifiers};

use super::Console;
use super::page::Page;
use super::scene::Scene;
use super::settings::Favourite;
use crate::client::kafka::Topic;
use crate::window::widgets::Icon;

type Effect = Box<dyn Fn(&Context, &mut Scene<'_>)>;

pub struct Action {
    pub label: String,
    pub icon: Icon,
    pub shortcut: Option<KeyboardShortcut>,
    pub disabled_reason: Option<&'static str>,
    pub emphasis: Emphasis,
    /// The caption that the palette lists it under.
    pub group: &'static str,
    effect: Effect,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Emphasis {
    /// The action has its own button in the page header.
    Primary,
    Normal,
    /// The action is shown last in a menu, in red.
    Destructive,
}

impl Action {
    pub fn with_context(
        label: impl Into<String>,
        icon: Icon,
        effect: impl Fn(&Context, &mut Scene<'_>) + 'static,
    ) -> Self {
        Self {
            label: label.into(),
            icon,
            shortcut: None,
            disabled_reason: None,
            emphasis: Emphasis::Normal,
            group: "",
            effect: Box::new(effect),
        }
    }

    pub fn new(label: impl Into<String>, icon: Icon, effect: impl Fn(&mut Scene<'_>) + 'static) -> Self {
        Self::with_context(label, icon, move |_, scene| effect(scene))
    }

    /// The action does nothing if the topic has been deleted by the time it runs.
    pub fn on_topic(
        label: &str,
        icon: Icon,
        topic: &Topic,
        effect: impl Fn(&Context, &mut Scene<'_>, &Topic) + 'static,
    ) -> Self {
        let name = topic.name.clone();
        Self::with_context(label, icon, move |ctx, scene| {
            if let Some(topic) = scene.console.listing().and_then(|listing| listing.topic(&name)) {
                effect(ctx, scene, topic);
            }
        })
    }

    /// Goes to a page of the cluster in view.
    pub fn page(label: impl Into<String>, icon: Icon, page: Page) -> Self {
        Self::new(label, icon, move |scene| scene.go(page.clone()))
    }

    /// Adds the topic or group to the favourites, or removes it.
    pub fn toggle_favourite(console: &Console, favourite: Favourite) -> Self {
        let label =
            if console.is_favourite(&favourite) { "Remove from favourites" } else { "Add to favourites" };
        Self::new(label, Icon::Star, move |scene| scene.toggle_favourite(favourite.clone()))
            .key(Modifiers::COMMAND, Key::D)
    }

    pub fn key(self, modifiers: Modifiers, key: Key) -> Self {
        Self { shortcut: Some(KeyboardShortcut::new(modifiers, key)), ..self }
    }

    pub fn disabled_reason(self, disabled_reason: Option<&'static str>) -> Self {
        Self { disabled_reason, ..self }
    }

    pub fn in_group(self, group: &'static str) -> Self {
        Self { group, ..self }
    }

    pub fn primary(self) -> Self {
        Self { emphasis: Emphasis::Primary, ..self }
    }

    pub fn destructive(self) -> Self {
        Self { emphasis: Emphasis::Destructive, ..self }
    }

    pub fn run(&self, ctx: &Context, scene: &mut Scene<'_>) {
        match self.disabled_reason {
            Some(reason) => scene.update(move |console| console.warn_about_open_cluster(reason)),
            None => (self.effect)(ctx, scene),
        }
    }
}

pub fn key_names(ctx: &Context, shortcut: &KeyboardShortcut) -> String {
    shortcut.format(&egui::ModifierNames::NAMES, ctx.os().is_mac())
}
