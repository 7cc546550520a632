//! What can be done from where the person is. The palette and the shortcuts both come from this
//! list, so they always agree with each other.

use egui::{Context, Event, Key, KeyboardShortcut, Modifiers};

use super::dialogs::{
    AddAcls, BulkConfig, CommandPalette, Compare, ConnectionDialog, CreateTopic, DeleteGroup, DestroyTopic,
    Dialog, GrowTopic, RemoveConnection, ResetOffsets, Shortcuts,
};
use super::scene::Scene;
use super::screens::{self, topic};
use super::widgets::Icon;
use crate::console::{BrokersTab, Command, Console, Favourite, Page, ThemeChoice, Topic};

type Effect = Box<dyn Fn(&Context, &mut Scene<'_>)>;

pub struct Action {
    pub label: String,
    pub icon: Icon,
    pub shortcut: Option<KeyboardShortcut>,
    /// Why it cannot be done now.
    pub obstacle: Option<&'static str>,
    effect: Effect,
}

pub const PALETTE: KeyboardShortcut = KeyboardShortcut::new(Modifiers::COMMAND, Key::K);

impl Action {
    fn new(
        label: impl Into<String>,
        icon: Icon,
        effect: impl Fn(&Context, &mut Scene<'_>) + 'static,
    ) -> Self {
        Self { label: label.into(), icon, shortcut: None, obstacle: None, effect: Box::new(effect) }
    }

    pub fn on_scene(label: impl Into<String>, icon: Icon, effect: impl Fn(&mut Scene<'_>) + 'static) -> Self {
        Self::new(label, icon, move |_, scene| effect(scene))
    }

    fn command(label: impl Into<String>, icon: Icon, command: impl Fn() -> Command + 'static) -> Self {
        Self::new(label, icon, move |_, scene| scene.run(command()))
    }

    fn page(label: &str, icon: Icon, page: Page) -> Self {
        Self::new(label, icon, move |_, scene| scene.go(page.clone()))
    }

    /// `dialog` gives none if what it is about has gone.
    fn dialog<D: Dialog + 'static>(
        label: &str,
        icon: Icon,
        dialog: impl Fn(&Console) -> Option<D> + 'static,
    ) -> Self {
        Self::new(label, icon, move |_, scene| {
            dialog(scene.console).into_iter().for_each(|dialog| scene.open(dialog))
        })
    }

    fn key(self, modifiers: Modifiers, key: Key) -> Self {
        Self { shortcut: Some(KeyboardShortcut::new(modifiers, key)), ..self }
    }

    pub fn unless(self, obstacle: Option<&'static str>) -> Self {
        Self { obstacle, ..self }
    }

    pub fn run(&self, ctx: &Context, scene: &mut Scene<'_>) {
        match self.obstacle {
            Some(obstacle) => scene.run(Command::Warn(obstacle.to_owned())),
            None => (self.effect)(ctx, scene),
        }
    }
}

pub fn key_names(ctx: &Context, shortcut: &KeyboardShortcut) -> String {
    shortcut.format(&egui::ModifierNames::NAMES, ctx.os().is_mac())
}

/// Runs the action whose shortcut was pressed, if any.
pub fn follow_shortcuts(ctx: &Context, scene: &mut Scene<'_>) {
    let (is_typing, is_mac) = (ctx.text_edit_focused(), ctx.os().is_mac());
    let may_be_one = |event: &Event| match event {
        Event::Key { key: Key::F1, pressed: true, .. } => true,
        Event::Key { key, modifiers, pressed: true, .. } => {
            // In a text box, Alt and an arrow move the caret, and a Mac's Option key types letters.
            let is_for_text = is_typing && (is_mac || matches!(key, Key::ArrowLeft | Key::ArrowRight));
            modifiers.command || modifiers.alt && !is_for_text
        }
        _ => false,
    };
    if ctx.input(|input| input.pointer.button_pressed(egui::PointerButton::Extra1)) {
        scene.run(Command::Back);
    }
    if !ctx.input(|input| input.events.iter().any(may_be_one)) {
        return;
    }
    let is_pressed = |shortcut: KeyboardShortcut| ctx.input_mut(|input| input.consume_shortcut(&shortcut));
    if is_pressed(PALETTE) {
        scene.open(CommandPalette::default());
    } else if let Some(action) =
        all(scene.console).iter().find(|action| action.shortcut.is_some_and(is_pressed))
    {
        // Alt and a digit also arrive as that digit's text.
        ctx.input_mut(|input| input.events.retain(|event| !matches!(event, Event::Text(_))));
        action.run(ctx, scene);
    }
}

/// The most particular first.
pub fn all(console: &Console) -> Vec<Action> {
    let mut actions = Vec::new();
    actions.extend(console.open_topic().into_iter().flat_map(|topic| of_topic(console, topic)));
    actions.extend(of_group(console).into_iter().flatten());
    actions.extend(console.listing().into_iter().flat_map(|_| of_cluster(console)));
    actions.extend(of_connections(console));
    actions.extend(screens::messages::actions(console));
    actions.extend(screens::sandbox::actions(console));
    actions.extend(of_window());
    actions
}

fn starring(console: &Console, favourite: Favourite) -> Action {
    let label = if console.is_favourite(&favourite) { "Remove from favourites" } else { "Add to favourites" };
    Action::command(label, Icon::Star, move || Command::ToggleFavourite(favourite.clone()))
        .key(Modifiers::COMMAND, Key::D)
}

fn of_topic(console: &Console, open: &Topic) -> Vec<Action> {
    let on_topic = |label: &str, icon: Icon, effect: fn(&Context, &mut Scene<'_>, &Topic)| {
        Action::new(label, icon, move |ctx, scene| {
            scene.console.open_topic().into_iter().for_each(|topic| effect(ctx, scene, topic))
        })
    };
    let obstacle = topic::change_obstacle(console, open);
    let tabs = topic::TABS.into_iter().zip([Key::Num1, Key::Num2, Key::Num3, Key::Num4]).map(
        |((tab, name), key)| {
            Action::page(
                &format!("Show the topic's {}", name.to_lowercase()),
                Icon::PanelTop,
                Page::Topic(open.name.clone(), tab),
            )
            .key(Modifiers::ALT, key)
        },
    );
    let actions = [
        on_topic("Send message…", Icon::Send, topic::open_send_form)
            .key(Modifiers::COMMAND, Key::M)
            .unless(console.write_obstacle()),
        starring(console, Favourite::Topic(open.name.clone())),
        on_topic("Compare configs…", Icon::GitCompare, |_, scene, topic| {
            scene.open(Compare::new(scene.console.cluster_key, &topic.name))
        }),
        on_topic("Copy the topic's name", Icon::Copy, |ctx, _, topic| ctx.copy_text(topic.name.clone())),
        on_topic("Add partitions…", Icon::SquarePlus, |_, scene, topic| scene.open(GrowTopic::new(topic)))
            .unless(obstacle),
        on_topic("Empty topic…", Icon::Eraser, |_, scene, topic| scene.open(DestroyTopic::emptying(topic)))
            .unless(topic::emptying_obstacle(console, open)),
        on_topic("Delete topic…", Icon::Trash2, |_, scene, topic| {
            scene.open(DestroyTopic::deleting(topic))
        })
        .unless(obstacle),
    ];
    actions.into_iter().chain(tabs).collect()
}

fn of_group(console: &Console) -> Option<[Action; 4]> {
    let (group, obstacle) = (console.open_group()?, console.write_obstacle());
    let with_offsets = |console: &Console| {
        console.open_group().filter(|group| !group.positions.is_empty()).map(DeleteGroup::offsets)
    };
    Some([
        Action::dialog("Reset offsets…", Icon::Rewind, |console| {
            console.open_group().map(ResetOffsets::new)
        })
        .unless(obstacle),
        starring(console, Favourite::Group(group.id.clone())),
        Action::dialog("Delete offsets…", Icon::Eraser, with_offsets)
            .unless(obstacle.or(group.positions.is_empty().then_some("It has no offsets"))),
        Action::dialog("Delete group…", Icon::Trash2, |console| {
            console.open_group().map(DeleteGroup::whole)
        })
        .unless(obstacle),
    ])
}

fn of_cluster(console: &Console) -> Vec<Action> {
    let (obstacle, keys) =
        (console.write_obstacle(), [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5, Key::Num6]);
    let create = Action::dialog("Create topic…", Icon::Plus, |_| Some(CreateTopic::default()))
        .key(Modifiers::COMMAND, Key::N);
    let pages = screens::sidebar::PAGES.into_iter().zip(keys);
    let pages = pages.map(|((name, icon, page), key)| {
        Action::page(&format!("Go to {name}"), icon, page).key(Modifiers::COMMAND, key)
    });
    let rest = [
        Action::page("Edit broker config", Icon::Settings2, Page::Brokers(BrokersTab::Configs(None))),
        Action::page("Edit the cluster default", Icon::Settings2, Page::Brokers(BrokersTab::ClusterDefault)),
        Action::page("Edit broker loggers", Icon::Settings2, Page::Brokers(BrokersTab::Loggers(None))),
        Action::dialog("Change many topics…", Icon::ListChecks, |_| Some(BulkConfig::new("")))
            .unless(obstacle),
    ];
    let acl = (!console.cluster_key.is_sandbox())
        .then(|| Action::dialog("Add ACL…", Icon::Shield, |_| Some(AddAcls::default())).unless(obstacle));
    [create.unless(obstacle)].into_iter().chain(pages).chain(rest).chain(acl).collect()
}

fn of_connections(console: &Console) -> Vec<Action> {
    let others = console.cluster_choices().into_iter().filter(|(key, _)| *key != console.cluster_key);
    let mut actions: Vec<Action> = others
        .map(|(key, name)| {
            Action::command(format!("Switch to {name}"), Icon::Server, move || Command::Go(key, Page::Topics))
        })
        .collect();
    if console.connection(console.cluster_key).is_some() {
        actions.extend([
            Action::dialog("Edit connection…", Icon::Pencil, |console| {
                console.connection(console.cluster_key).map(ConnectionDialog::editing)
            }),
            Action::dialog("Check connection…", Icon::Activity, |console| {
                console.connection(console.cluster_key).map(ConnectionDialog::checking)
            }),
            Action::dialog("Remove connection…", Icon::Trash2, |console| {
                console.connection(console.cluster_key).map(RemoveConnection::new)
            }),
        ]);
    }
    actions.extend([
        Action::dialog("Add cluster…", Icon::Plug, |_| Some(ConnectionDialog::blank())),
        Action::dialog("Import a connection…", Icon::FileUp, |_| Some(ConnectionDialog::importing(None))),
    ]);
    actions
}

fn of_window() -> Vec<Action> {
    let themes =
        [(ThemeChoice::System, "system's"), (ThemeChoice::Light, "light"), (ThemeChoice::Dark, "dark")];
    let themes = themes.map(|(theme, name)| {
        Action::command(format!("Use the {name} theme"), Icon::SunMoon, move || Command::SetTheme(theme))
    });
    let actions = [
        Action::command("Go back", Icon::ArrowLeft, || Command::Back).key(Modifiers::ALT, Key::ArrowLeft),
        Action::command("Refresh", Icon::RefreshCw, || Command::Refresh).key(Modifiers::COMMAND, Key::R),
        Action::command("Show or hide the sidebar", Icon::PanelLeft, || Command::ToggleSidebar)
            .key(Modifiers::COMMAND, Key::B),
        Action::dialog("Keyboard shortcuts", Icon::Keyboard, |_| Some(Shortcuts))
            .key(Modifiers::NONE, Key::F1),
    ];
    actions.into_iter().chain(themes).collect()
}
