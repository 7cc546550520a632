//! Drives the real window code by accessible labels, with no display.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::accesskit::Role;
use egui::{Event, Key, Modifiers, PointerButton, Pos2};
use egui_kittest::kittest::{By, NodeT, Queryable};
use egui_kittest::{Harness, Node};
use hubdeck::SandboxOptions;
use hubdeck::window::{App, Home, KeyringError, Launch, SecretStore};
use secrecy::SecretString;

use super::timeout;

/// The running window, and every text that has been on its screen while a test waited.
pub struct Window(pub Harness<'static, App>, HashSet<String>);

fn text_of(node: &Node) -> String {
    let node = node.accesskit_node();
    node.label().or(node.value()).unwrap_or_default()
}

pub struct NoKeyring;

impl SecretStore for NoKeyring {
    fn get(&self, _: &str) -> Result<Option<SecretString>, KeyringError> {
        Err(KeyringError("This system has no keyring".into()))
    }

    fn set(&self, name: &str, _: &SecretString) -> Result<(), KeyringError> {
        self.get(name).map(drop)
    }

    fn remove(&self, _: &str) -> Result<(), KeyringError> {
        Ok(())
    }
}

impl Window {
    /// With its sandbox on a free port, and no keyring.
    pub fn open(home: &Path) -> Self {
        Self::open_with(home, Arc::new(NoKeyring), |options| options.port(0))
    }

    /// With the plain port under Message Hub's rules.
    pub fn open_on_message_hub(home: &Path) -> Self {
        Self::open_with(home, Arc::new(NoKeyring), |options| options.port(0).plan(hubdeck::Plan::MessageHub))
    }

    /// Presses the title bar's close button, and returns whether the window asks first.
    pub fn asks_before_closing(&mut self) -> bool {
        let viewport = self.0.input_mut().viewports.entry(egui::ViewportId::ROOT).or_default();
        viewport.events.push(egui::ViewportEvent::Close);
        self.0.step();
        self.0.input_mut().viewports.values_mut().for_each(|viewport| viewport.events.clear());
        self.0.output().viewport_output[&egui::ViewportId::ROOT]
            .commands
            .contains(&egui::ViewportCommand::CancelClose)
    }

    /// Closes the window cleanly, as the user does.
    pub fn close(mut self) {
        eframe::App::on_exit(self.0.state_mut(), None);
    }

    /// The sandbox's bootstrap address, from the status bar.
    pub fn address(&mut self) -> String {
        self.see("Sandbox running");
        self.see("127.0.0.1:")
    }

    pub fn open_with(
        home: &Path,
        secrets: Arc<dyn SecretStore>,
        adjust: impl FnOnce(SandboxOptions) -> SandboxOptions + 'static,
    ) -> Self {
        let home = Home::under(home.to_owned());
        let data_dir = home.data_dir.clone();
        let launch = Launch { home, secrets, adjust: Box::new(|options| adjust(options.data_dir(data_dir))) };
        let builder = Harness::builder().with_size([1280.0, 900.0]).with_step_dt(0.001).with_max_steps(1000);
        Self(builder.build_eframe(|creation| App::new(&creation.egui_ctx, launch)), HashSet::new())
    }

    /// Every label and value on screen, in order.
    pub fn texts(&self) -> Vec<String> {
        let shown = self.0.query_all_by(|node| !matches!(node.role(), Role::TextRun));
        shown.map(|node| text_of(&node)).filter(|text| !text.is_empty()).collect()
    }

    #[track_caller]
    pub fn wait_until<T>(&mut self, what: &str, mut attempt: impl FnMut(&Self) -> Option<T>) -> T {
        let started = std::time::Instant::now();
        loop {
            self.0.step();
            let texts = self.texts();
            self.1.extend(texts);
            if let Some(found) = attempt(self) {
                return found;
            }
            assert!(
                started.elapsed() < timeout(),
                "gave up waiting for {what}; on screen: {:#?}",
                self.texts()
            );
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }

    /// Waits for text that contains `part`, and returns all of it.
    #[track_caller]
    pub fn see(&mut self, part: &str) -> String {
        self.wait_until(part, |window| window.texts().into_iter().find(|text| text.contains(part)))
    }

    /// Waits for these texts to stand next to each other, as the cells of a row do. One that ends in `*`
    /// stands for any text that begins so.
    #[track_caller]
    pub fn see_row(&mut self, cells: &[&str]) {
        let fits = |(text, cell): (&String, &&str)| {
            cell.strip_suffix('*').map_or(text == cell, |start| text.starts_with(start))
        };
        self.wait_until(&cells.join(" | "), |window| {
            window.texts().windows(cells.len()).any(|row| row.iter().zip(cells).all(fits)).then_some(())
        });
    }

    /// Waits for exactly this text to disappear. The text must have been on screen before, so that the
    /// test fails, and does not pass for no reason, once the text is reworded.
    #[track_caller]
    pub fn see_no(&mut self, text: &str) {
        assert!(self.1.contains(text), "{text:?} has never been on screen, so its absence proves nothing");
        self.see_no_data(text);
    }

    /// Like [`Self::see_no`], for a name or value that the test made up, which may never have been shown.
    #[track_caller]
    pub fn see_no_data(&mut self, text: &str) {
        self.wait_until(&format!("no {text}"), |window| {
            (!window.texts().iter().any(|shown| shown == text)).then_some(())
        });
    }

    /// The last enabled node with this label. What lies behind an open dialog takes no click, so it is not found.
    fn find<'a>(&'a self, label: &'a str, wants_input: bool) -> Option<Node<'a>> {
        let is_input =
            |role: Role| matches!(role, Role::TextInput | Role::MultilineTextInput | Role::PasswordInput);
        let id = |node: &Node| node.accesskit_node().id();
        let mut covered: Vec<_> = self.0.query_all_by(|_| true).collect();
        covered.truncate(covered.iter().rposition(|node| text_of(node) == "Close dialog").unwrap_or(0));
        let nodes = self.0.query_all(By::new().label(label));
        let nodes = nodes.filter(|node| covered.iter().all(|other| id(other) != id(node)));
        nodes.rev().find(|node| {
            is_input(node.accesskit_node().role()) == wants_input && !node.accesskit_node().is_disabled()
        })
    }

    /// Waits until the control is there and has stopped moving, as a user would. In a tall dialog, that
    /// may take scrolling to the end.
    #[track_caller]
    pub fn settled<'a>(&'a mut self, label: &'a str, wants_input: bool) -> Node<'a> {
        let mut places = Vec::new();
        self.wait_until(label, |window| {
            places.push(window.find(label, wants_input).map(|node| node.rect()));
            if let ([.., None, None, None], Some(more)) = (&places[..], window.find("More below", false)) {
                more.click_accesskit();
            }
            // The sidebar's rows move down when the sandbox lists its spaces.
            if window.texts().iter().any(|text| text == "Sandbox starting") {
                places.clear();
            }
            matches!(places[..], [.., Some(a), Some(b), Some(c)] if a == b && b == c).then_some(())
        });
        self.find(label, wants_input).unwrap()
    }

    #[track_caller]
    pub fn click(&mut self, label: &str) {
        for _ in 0..5 {
            if self.try_click(label) {
                return self.0.step();
            }
        }
        panic!("{label:?} keeps moving");
    }

    /// A click takes three frames, and an answer that arrives in one of them may move the control or replace it.
    /// Returns false, with nothing clicked, if that happened.
    #[track_caller]
    fn try_click(&mut self, label: &str) -> bool {
        let place = |node: Node| (node.accesskit_node().id(), node.rect().center());
        let aimed = place(self.settled(label, false));
        let button = |pos: Pos2, pressed: bool| Event::PointerButton {
            pos,
            button: PointerButton::Primary,
            pressed,
            modifiers: Modifiers::NONE,
        };
        self.step_with(Event::PointerMoved(aimed.1));
        if self.find(label, false).map(place) != Some(aimed) {
            return false;
        }
        self.step_with(button(aimed.1, true));
        if self.find(label, false).map(place).is_some_and(|now| now != aimed) {
            self.step_with(button(Pos2::new(-1.0, -1.0), false));
            return false;
        }
        self.step_with(button(aimed.1, false));
        let clicked = self.0.ctx.interaction_snapshot(|snapshot| snapshot.clicked);
        clicked.is_none_or(|id| self.0.ctx.viewport(|viewport| viewport.prev_pass.widgets.contains(id)))
    }

    fn step_with(&mut self, event: Event) {
        self.0.event(event);
        self.0.step();
    }

    pub fn can_click(&self, label: &str) -> bool {
        self.find(label, false).is_some()
    }

    /// Replaces a field's text.
    #[track_caller]
    pub fn fill(&mut self, label: &str, text: &str) {
        self.settled(label, true).focus();
        self.0.step();
        self.0.key_press_modifiers(Modifiers::COMMAND, Key::A);
        self.0.event(Event::Paste(text.to_owned()));
        self.0.run_steps(2);
    }

    pub fn drop_file(&mut self, file: PathBuf) {
        self.0.input_mut().dropped_files.push(Arc::new(Dropped(file)));
    }

    pub fn press(&mut self, key: Key) {
        self.0.key_press(key);
        self.0.run_steps(2);
    }

    pub fn press_with(&mut self, modifiers: Modifiers, key: Key) {
        self.0.key_press_modifiers(modifiers, key);
        self.0.run_steps(2);
    }

    /// Takes the palette's best match, once there is one.
    #[track_caller]
    pub fn command(&mut self, typed: &str) {
        self.wait_until("the dialog to close", |window| (!window.can_click("Close dialog")).then_some(()));
        self.press_with(Modifiers::COMMAND, Key::K);
        self.fill("Topic, group or action", typed);
        self.wait_until(typed, |window| {
            (!window.texts().iter().any(|text| text.starts_with("Nothing in "))).then_some(())
        });
        self.press(Key::Enter);
    }

    /// Chooses an option from a drop-down list.
    #[track_caller]
    pub fn choose(&mut self, name: &str, option: &str) {
        self.click(name);
        self.click(option);
    }

    /// Clicks, and returns what that has put on the clipboard.
    #[track_caller]
    pub fn copy_with(&mut self, label: &str) -> String {
        self.settled(label, false).click_accesskit();
        self.wait_until("a copy", |window| {
            window.0.output().platform_output.commands.iter().find_map(|command| match command {
                egui::OutputCommand::CopyText(text) => Some(text.clone()),
                _ => None,
            })
        })
    }

    /// Types a new value in the config editor.
    #[track_caller]
    pub fn edit_config(&mut self, name: &str, value: &str) {
        self.fill("Filter configs", name);
        self.click(name);
        self.fill(&format!("Value of {name}"), value);
    }

    /// Fills the form for a new cluster. `login` is a mechanism and alice's password.
    pub fn start_adding_cluster(
        &mut self,
        name: &str,
        bootstrap: &str,
        protocol: &str,
        login: Option<(&str, &str)>,
    ) {
        self.click("Add cluster");
        self.fill("Name", name);
        self.fill("Bootstrap servers", bootstrap);
        self.click(protocol);
        if let Some((mechanism, password)) = login {
            self.choose("Login", mechanism);
            self.fill("User name", "alice");
            self.fill("Password", password);
        }
    }

    pub fn create_topic(&mut self, name: &str, partitions: &str) {
        self.click("Create topic…");
        self.fill("Name", name);
        self.fill("Partitions", partitions);
        self.click("Create");
        self.see(&format!("Actions for {name}"));
        self.see_no("Close dialog");
    }

    /// From a topic list: create, send, browse, edit, grow, empty and delete. Works on any cluster.
    pub fn run_topic_life_cycle(&mut self, topic: &str) {
        self.create_topic(topic, "6");
        self.click(topic);
        self.see("No messages");

        self.click("Send message…");
        self.fill("Key", "A-17");
        self.fill("Value", r#"{"id":23958446825181076828,"total":9.90}"#);
        for (number, value) in [(1, "first"), (2, "second")] {
            self.click("Add header");
            self.fill(&format!("Name of header {number}"), "trace");
            self.fill(&format!("Value of header {number}"), value);
        }
        self.click("Send");
        self.see(&format!("Sent to partition {JAVA_PARTITION_OF_A17} at offset 0"));
        self.click("A-17");
        self.see("{\n  \"id\": 23958446825181076828,\n  \"total\": 9.90\n}");
        self.see("second");
        self.click("Hex");
        self.see("7b 22 69 64");

        self.click("Config");
        self.fill("Retention", "2h");
        self.click("Review and save…");
        self.see("Messages older than 2 h will be deleted");
        self.click("Save 1 change");
        self.see_row(&["retention.ms", "2 h", "This topic"]);
        assert_eq!(
            self.texts().iter().filter(|text| *text == "This topic").count(),
            1,
            "nothing else was sent"
        );

        self.click("Topic actions");
        self.click("Add partitions…");
        self.fill("New total", "8");
        self.click("Add partitions");
        self.see_row(&["Partitions", "8", "Retention", "2 h"]);

        for (action, outcome) in [("Empty topic", ["Messages", "0"]), ("Delete topic", ["Topics", "Groups"])]
        {
            self.click("Topic actions");
            self.click(&format!("{action}…"));
            self.fill("Type the name to confirm", "another");
            assert!(!self.can_click(action));
            self.fill("Type the name to confirm", topic);
            self.click(action);
            self.see_row(&outcome);
            self.see_no("Type the name to confirm");
        }
        self.see(&format!("Deleted {topic}"));
        self.see_no(topic);
    }
}

/// Where Java's partitioner puts the key `A-17` among six partitions.
const JAVA_PARTITION_OF_A17: i32 = 0;

#[track_caller]
pub fn assert_in_no_file(dir: &Path, secret: &str) {
    for path in std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            assert_in_no_file(&path, secret);
        } else {
            assert!(!String::from_utf8_lossy(&std::fs::read(&path).unwrap()).contains(secret), "{path:?}");
        }
    }
}

#[derive(Debug)]
struct Dropped(PathBuf);

impl egui::DroppedFile for Dropped {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        std::fs::read(&self.0).map_err(|error| error.to_string())
    }
}
