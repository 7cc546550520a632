//! The actions that are available on the current page. The palette and the shortcuts both use this list, so
//! they always agree.

use egui::{Context, Event, Key, KeyboardShortcut, Modifiers};

use super::command_palette::CommandPalette;
use super::shortcuts::Shortcuts;
use crate::client::kafka::Topic;
use crate::window::connection::connection_actions;
use crate::window::console::{
    Action, ClusterKey, Console, Favourite, Location, Page, Scene, Section, SectionInfo, TOPICS, ThemeChoice,
};
use crate::window::sandbox::sandbox_actions;
use crate::window::spaces::space_actions;
use crate::window::widgets::Icon;

pub const PALETTE: KeyboardShortcut = KeyboardShortcut::new(Modifiers::COMMAND, Key::K);

const DIGITS: [Key; 9] =
    [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5, Key::Num6, Key::Num7, Key::Num8, Key::Num9];

/// Runs the action whose shortcut was pressed, if any.
pub fn handle_shortcuts(ctx: &Context, scene: &mut Scene<'_>) {
    let (is_typing, is_mac) = (ctx.text_edit_focused(), ctx.os().is_mac());
    let may_be_shortcut = |event: &Event| match event {
        Event::Key { key: Key::F1, pressed: true, .. } => true,
        Event::Key { key, modifiers, pressed: true, .. } => {
            // In a text box, Alt and an arrow move the caret, and a Mac's Option key types letters.
            let is_for_text = is_typing && (is_mac || matches!(key, Key::ArrowLeft | Key::ArrowRight));
            modifiers.command || modifiers.alt && !is_for_text
        }
        _ => false,
    };
    if ctx.input(|input| input.pointer.button_pressed(egui::PointerButton::Extra1)) {
        scene.update(Console::go_back);
    }
    if !ctx.input(|input| input.events.iter().any(may_be_shortcut)) {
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

/// All actions, the most specific first.
pub fn all(console: &Console) -> Vec<Action> {
    let is_listed = console.listing().is_some();
    let of_sections =
        |of: &dyn Fn(&dyn Section) -> Vec<Action>| Vec::from_iter(console.sections().flat_map(of));
    let mut of_cluster = of_sections(&|section| section.actions(console));
    if is_listed {
        of_cluster.extend(of_sections(&|section| section.topic_list_actions(console, "")));
        of_cluster.extend(of_sections(&|section| section.cluster_actions(console)));
    }
    let of_sandbox = sandbox_actions(console)
        .into_iter()
        .chain(of_sandbox_sections(console))
        .chain(space_actions(console));
    let groups = [
        ("This topic", console.open_topic().map(|topic| of_topic(console, topic)).unwrap_or_default()),
        ("Actions", of_cluster),
        ("Pages", if is_listed { of_pages(console) } else { Vec::new() }),
        ("Connections", Vec::from_iter(connection_actions(console))),
        ("The sandbox", of_sandbox.collect()),
        ("The window", of_window()),
    ];
    let named =
        |(group, actions): (_, Vec<Action>)| actions.into_iter().map(move |action| action.in_group(group));
    groups.into_iter().flat_map(named).collect()
}

fn of_pages(console: &Console) -> Vec<Action> {
    // Health is the first section, but Topics has the key 1.
    let mut sections = Vec::from_iter(console.sections_at(Location::Cluster));
    sections.rotate_left(1);
    let go_to = |section: &dyn Section| {
        let SectionInfo { id, title, icon, .. } = section.info();
        Action::page(format!("Go to {title}"), icon, Page::of(id))
    };
    // Numbered first, so that a section has the same key on every cluster.
    let pages = with_digits(Modifiers::COMMAND, sections.iter().copied().map(go_to)).zip(&sections);
    pages.filter(|(_, section)| section.is_offered(console)).map(|(action, _)| action).collect()
}

/// Gives each of the first nine actions a shortcut.
fn with_digits(modifiers: Modifiers, actions: impl Iterator<Item = Action>) -> impl Iterator<Item = Action> {
    actions.enumerate().map(move |(index, action)| match DIGITS.get(index) {
        Some(digit) => action.key(modifiers, *digit),
        None => action,
    })
}

fn of_topic(console: &Console, topic: &Topic) -> Vec<Action> {
    let tabs = console.sections_at(Location::ItemOf(TOPICS)).map(|section| {
        let SectionInfo { id, title, .. } = section.info();
        Action::page(
            format!("Show the topic's {}", title.to_lowercase()),
            Icon::PanelTop,
            Page::about(id, &topic.name),
        )
    });
    let mut actions =
        Vec::from_iter(console.sections().flat_map(|section| section.topic_actions(console, topic)));
    actions.push(Action::toggle_favourite(console, Favourite::Topic(topic.name.clone())));
    actions.extend(with_digits(Modifiers::ALT, tabs));
    actions
}

fn of_sandbox_sections(console: &Console) -> Vec<Action> {
    let Some(running) = console.running_sandbox() else { return Vec::new() };
    let mut actions = Vec::new();
    for SectionInfo { id, title, icon, .. } in console.sections_at(Location::Sandbox).map(Section::info) {
        actions.push(Action::new(format!("Go to {title}"), icon, move |scene| {
            scene.go_to_sandbox(Page::of(id))
        }));
    }
    for SectionInfo { id, title, icon, .. } in console.sections_at(Location::Space).map(Section::info) {
        for space in &running.status.spaces {
            let (label, key) = (
                format!("Go to the {} of {}", title.to_lowercase(), space.name),
                ClusterKey::Sandbox(space.id),
            );
            actions.push(Action::new(label, icon, move |scene| scene.go_to(key, Page::of(id))));
        }
    }
    actions
}

fn of_window() -> Vec<Action> {
    let themes =
        [(ThemeChoice::System, "system's"), (ThemeChoice::Light, "light"), (ThemeChoice::Dark, "dark")];
    let themes = themes.map(|(theme, name)| {
        Action::new(format!("Use the {name} theme"), Icon::SunMoon, move |scene| {
            scene.update(move |console| console.set_theme(theme))
        })
    });
    let actions = [
        Action::new("Go back", Icon::ArrowLeft, |scene| scene.update(Console::go_back))
            .key(Modifiers::ALT, Key::ArrowLeft),
        Action::new("Refresh", Icon::RefreshCw, |scene| scene.update(Console::refresh_on_request))
            .key(Modifiers::COMMAND, Key::R),
        Action::new("Show or hide the sidebar", Icon::PanelLeft, |scene| {
            scene.update(Console::toggle_sidebar)
        })
        .key(Modifiers::COMMAND, Key::B),
        Action::new("Keyboard shortcuts", Icon::Keyboard, |scene| scene.open(Shortcuts))
            .key(Modifiers::NONE, Key::F1),
    ];
    actions.into_iter().chain(themes).collect()
}
