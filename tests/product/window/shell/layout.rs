//! Every page and dialog in a small window. They are found through the palette and the pages' own buttons, so
//! a new section or dialog is checked without a change to this file.

use std::collections::{BTreeSet, HashMap};

use egui::accesskit::{NodeId, Role};
use egui::{Key, LayerId, Modifiers, Rect, Vec2, vec2};
use egui_kittest::kittest::{NodeT, Queryable};
use tempfile::tempdir;

use crate::support::external_client::ExternalClient;
use crate::support::process::{hubdeck, run};
use crate::support::proxied_window::ProxiedWindow;
use crate::support::window::Window;

const SIZE: Vec2 = vec2(900.0, 600.0);

/// With `HUBDECK_SCREENS=1920x1080-dark`, every screen is saved as a picture of that size, in that theme.
fn screens_to_save() -> Option<(Vec2, String)> {
    let asked = std::env::var("HUBDECK_SCREENS").ok()?;
    let [width, height, theme] = Vec::from_iter(asked.split(['x', '-']))[..] else {
        panic!("HUBDECK_SCREENS must look like 1920x1080-dark");
    };
    Some((vec2(width.parse().unwrap(), height.parse().unwrap()), theme.to_owned()))
}

const INPUTS: [Role; 3] = [Role::TextInput, Role::MultilineTextInput, Role::PasswordInput];
const CHOICES: [Role; 5] = [Role::Button, Role::CheckBox, Role::ComboBox, Role::RadioButton, Role::Tab];

/// A control or a text.
struct Widget {
    id: NodeId,
    name: String,
    role: Role,
    layer: LayerId,
    is_enabled: bool,
    rect: Rect,
    /// The part that is not scrolled or clipped away.
    visible: Rect,
}

impl Widget {
    fn is_control(&self) -> bool {
        INPUTS.contains(&self.role) || CHOICES.contains(&self.role)
    }

    /// A tab has its close button, a text box its clear button, and a heading or a row its texts.
    fn may_hold(&self, inner: &Self) -> bool {
        let is_holder = self.role == Role::Tab
            || INPUTS.contains(&self.role) && inner.role == Role::Button
            || self.role == Role::Button && inner.role == Role::Label;
        is_holder && self.rect.expand(1.0).contains_rect(inner.visible)
    }
}

/// What is in front: the open dialog, or else the page.
fn widgets(window: &Window) -> Vec<Widget> {
    let (ctx, mut widgets) = (&window.0.ctx, Vec::new());
    let drawn = ctx.viewport(|viewport| {
        let all = viewport.prev_pass.widgets.layers().flat_map(|(_, widgets)| widgets);
        HashMap::<_, _>::from_iter(all.map(|widget| (widget.id.accesskit_id(), *widget)))
    });
    for node in window.0.query_all_by(|_| true).map(|node| node.accesskit_node()) {
        let Some(drawn) = drawn.get(&node.locate().0) else {
            continue;
        };
        let value = node.value().filter(|_| node.role() == Role::Label);
        widgets.push(Widget {
            id: node.locate().0,
            name: node.label().or(value).unwrap_or_default(),
            role: node.role(),
            layer: drawn.layer_id,
            is_enabled: drawn.enabled,
            rect: drawn.rect,
            visible: drawn.interact_rect,
        });
    }
    let front = ctx.memory(|memory| memory.top_modal_layer());
    // The inspector gives screen readers a whole document in one label, which paints nothing.
    widgets.retain(|widget| !widget.name.contains('\n') || widget.rect.height() > 24.0);
    widgets.retain(|widget| {
        (widget.is_control() || widget.role == Role::Label) && front.is_none_or(|front| front == widget.layer)
    });
    widgets
}

fn faults_on_screen(window: &Window) -> Vec<String> {
    let (widgets, mut faults) = (widgets(window), Vec::new());
    let size = window.0.ctx.content_rect().size();
    assert!(widgets.iter().any(Widget::is_control), "no control was found");
    for (at, widget) in widgets.iter().enumerate() {
        let Widget { name, rect, visible, .. } = widget;
        if widget.is_control() && name.is_empty() {
            faults.push(format!("a control at {rect:?} has no name"));
        }
        // Lists scroll, so only the width is checked.
        let is_cut_off = visible.height() > 0.0 && visible.width() < rect.width() - 4.0;
        if widget.is_control() && (is_cut_off || rect.left() < 0.0 || rect.right() > size.x) {
            faults.push(format!("{name:?} at {rect:?} is cut off"));
        }
        for other in widgets[at + 1..].iter().filter(|other| other.layer == widget.layer) {
            let shared = visible.intersect(other.visible).size();
            if shared.min_elem() > 2.0 && !widget.may_hold(other) && !other.may_hold(widget) {
                faults
                    .push(format!("{name:?} at {rect:?} is drawn over {:?} at {:?}", other.name, other.rect));
            }
        }
    }
    let dialog = window.0.ctx.memory(|memory| memory.area_rect(memory.top_modal_layer()?.id));
    if let Some(dialog) = dialog.filter(|dialog| dialog.bottom() > size.y || dialog.right() > size.x) {
        faults.push(format!("the dialog at {dialog:?} is larger than the window"));
    }
    faults
}

struct Tour<'a> {
    window: &'a mut Window,
    visited: BTreeSet<String>,
    faults: Vec<String>,
}

impl<'a> Tour<'a> {
    fn new(window: &'a mut Window) -> Self {
        // The test has none of the system's fonts.
        window.0.ctx.set_missing_glyph_policy(egui::MissingGlyphPolicy::Tofu);
        window.0.set_size(SIZE);
        if let Some((size, theme)) = screens_to_save() {
            window.0.set_size(size);
            window.command(&format!("Use the {theme} theme"));
        }
        Self { window, visited: BTreeSet::new(), faults: Vec::new() }
    }

    fn names(&self, is_wanted: impl Fn(&Widget) -> bool) -> Vec<String> {
        let enabled =
            widgets(self.window).into_iter().filter(|widget| widget.is_enabled && is_wanted(widget));
        enabled.map(|widget| widget.name).collect()
    }

    /// Also works on a control that is scrolled out of view.
    fn activate(&mut self, name: &str) -> bool {
        let is_wanted =
            |widget: &Widget| widget.name == name && widget.is_enabled && CHOICES.contains(&widget.role);
        let Some(id) = widgets(self.window).into_iter().rfind(is_wanted).map(|widget| widget.id) else {
            return false;
        };
        self.window.0.get_by(|node| node.locate().0 == id).click_accesskit();
        self.window.0.run_steps(2);
        true
    }

    /// Checks the screen once it has loaded, and its controls have stopped coming and going.
    fn check(&mut self, place: &str) {
        let mut counts = Vec::new();
        self.window.wait_until(place, |window| {
            counts.push(window.texts().len());
            let is_loading = window.0.query_all_by_role(Role::ProgressIndicator).next().is_some();
            let is_still = matches!(counts[..], [.., a, b, c] if [a, b] == [c; 2]);
            (is_still && !is_loading || counts.len() > 30).then_some(())
        });
        let faults = faults_on_screen(self.window);
        if screens_to_save().is_some() {
            // Past any fading.
            self.window.0.input_mut().time = Some(self.window.0.ctx.input(|input| input.time) + 0.3);
            self.window.0.run_steps(2);
        }
        if !faults.is_empty() || screens_to_save().is_some() {
            let name: String =
                place.chars().filter(|letter| letter.is_ascii_alphanumeric()).take(80).collect();
            let picture = super::super::pictures::save_for_review(self.window, &format!("screen-{name}"));
            self.faults
                .extend(faults.iter().map(|fault| format!("{place}: {fault}; see {}", picture.display())));
        }
    }

    fn palette_actions(&mut self, typed: &str) -> Vec<String> {
        const PALETTE_ROWS_MAX: usize = 60;
        self.window.press_with(Modifiers::COMMAND, Key::K);
        self.window.fill("Topic, group or action", typed);
        let found = self.names(|row| row.role == Role::Button);
        assert!(found.len() < PALETTE_ROWS_MAX, "the palette does not list everything that has {typed:?}");
        self.window.press(Key::Escape);
        found.into_iter().filter(|name| name.starts_with(typed) || name.ends_with(typed)).collect()
    }

    fn run_action(&mut self, name: &str) {
        self.window.press_with(Modifiers::COMMAND, Key::K);
        self.window.fill("Topic, group or action", name);
        assert!(self.activate(name), "the palette has no {name}");
    }

    /// Tries each of the dialog's choices, scrolls to its end, and closes it.
    fn check_dialog(&mut self, name: &str) {
        self.check(name);
        // Some of these buttons open a menu or a page.
        if !self.window.can_click("Close dialog") {
            if egui::Popup::is_any_open(&self.window.0.ctx) {
                self.window.press(Key::Escape);
            }
            return;
        }
        let mut tried = BTreeSet::new();
        loop {
            // A choice can bring up further choices below it, and another tab hides them all.
            let choices = [Role::Tab, Role::RadioButton].map(|role| self.names(|widget| widget.role == role));
            let Some(choice) = choices.concat().into_iter().rfind(|choice| !tried.contains(choice)) else {
                break;
            };
            if self.activate(&choice) {
                self.check(&format!("{name}, {choice}"));
            }
            tried.insert(choice);
        }
        while self.activate("More below") {
            self.check(&format!("{name}, scrolled"));
        }
        while self.activate("Close dialog") {}
    }

    fn check_buttons(&mut self) {
        for name in self.names(|widget| widget.role == Role::Button && widget.name.ends_with('…')) {
            if self.visited.insert(name.clone()) && self.activate(&name) {
                self.check_dialog(&name);
            }
        }
    }

    /// The page in view, and each dialog that it or the palette offers and that has not been checked yet.
    fn check_page(&mut self, page: &str) {
        self.visited.insert(page.to_owned());
        self.check(page);
        self.check_buttons();
        for name in self.palette_actions("…") {
            if self.visited.insert(name.clone()) {
                self.run_action(&name);
                self.check_dialog(&name);
            }
        }
    }

    fn check_page_and_tabs(&mut self, page: &str) {
        self.check_page(page);
        for tab in self.names(|widget| widget.role == Role::Tab && !widget.name.starts_with("Tab ")) {
            if self.activate(&tab) {
                self.check_page(&format!("{page}, {tab}"));
            }
        }
    }

    /// `first` is a text that the page shows once it has loaded.
    fn check_item(&mut self, name: &str, first: &str) {
        self.window.command(name);
        self.window.see(first);
        self.check_page_and_tabs(name);
    }

    /// The pages of a cluster, and those of the sandbox.
    fn check_sections(&mut self, cluster: &str) {
        for page in self.palette_actions("Go to ") {
            self.run_action(&page);
            self.check_page_and_tabs(&page);
            assert!(self.activate(cluster), "the sidebar has no {cluster}");
            self.window.click("Topics");
            self.window.see("Create topic…");
        }
    }

    #[track_caller]
    fn finish(self, must_have_visited: &[&str]) {
        assert!(self.faults.is_empty(), "{}", self.faults.join("\n"));
        for place in must_have_visited {
            assert!(self.visited.contains(*place), "{place} is not among {:#?}", self.visited);
        }
    }
}

#[test]
fn no_controls_overlap_on_any_screen_of_a_cluster_with_names_that_are_far_too_long() {
    let (topic, group) =
        (format!("lengthy{}", ".shipment-status".repeat(15)), format!("請求-wordy{}", "-billing".repeat(25)));
    let setup = &mut ProxiedWindow::new(|external| {
        external.create(&topic, 2, &[]);
        external.send(&topic, &[(0, 0, "Заказ отправлен"), (0, 0, "注文")]);
        external.commit(&group, &topic, &[1, 7]);
    });
    setup.command(&format!("acl add --principal alice --topic {topic} --operation Read --yes")).succeeded();
    let mut tour = Tour::new(&mut setup.window);
    tour.window.click("Groups");
    tour.window.see(&group);
    tour.check_item("wordy", "Next unread");
    tour.check_item("lengthy", "Заказ");
    tour.check_sections("staging");
    tour.finish(&["wordy, Members", "lengthy, Partitions", "Go to Access", "Generate messages…", "Undo…"]);
}

#[test]
fn no_controls_overlap_on_any_screen_of_a_sandbox_that_is_in_use() {
    let home = tempdir().unwrap();
    let window = &mut Window::open(home.path());
    let external = ExternalClient::at(&window.address());
    super::super::schemas::add_samples(window);
    external.commit("invoicing", "orders", &[1]);
    let _member = external.join("invoicing", "orders", "classic");
    for command in ["config set orders retention.ms=30d --yes", "snapshot save before", "key create"] {
        run(hubdeck(home.path()).args(command.split(' ')), "").succeeded();
    }
    window.command("Add a fault…");
    window.fill("Request type", "DeleteRecords");
    window.click("Add fault");
    window.see("A fault is active");
    let mut tour = Tour::new(window);
    // The other tour has these, and they do not depend on what the sandbox holds.
    let elsewhere = ["Add your first cluster…", "Add cluster…", "Import a connection…", "Sandbox settings…"];
    tour.visited.extend(elsewhere.map(str::to_owned));
    tour.window.click("Groups");
    tour.window.see("invoicing");
    tour.check_item("invoicing", "Next unread");
    tour.check_item("shipments", "postcode");
    tour.window.command("Show the topic's config");
    tour.window.click("cleanup.policy");
    tour.check("a config's details");
    tour.window.command("Show the topic's messages");
    tour.window.see("postcode");
    tour.window.press(Key::ArrowDown);
    tour.window.see("Close the inspector");
    tour.check("the inspector");
    tour.check_sections("default");
    tour.finish(&["Go to Traffic", "Go to Schemas, Compare versions", "Restore…", "New space…"]);
}
