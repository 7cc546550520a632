use egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;

use crate::support::proxied_window::ProxiedWindow;
use crate::support::window::Window;

#[track_caller]
fn content_of(window: &mut Window, field: &str) -> String {
    window.settled(field, true).value().unwrap_or_default()
}

#[test]
fn the_keyboard_alone_reaches_a_topic_a_group_and_an_action_and_stars_are_remembered() {
    let ProxiedWindow { mut window, home, cluster: _cluster, proxy: _proxy, .. } =
        ProxiedWindow::new(|external| {
            ["archive", "shop.orders.v2", "shop.payments"]
                .iter()
                .for_each(|name| external.create(name, 1, &[]));
            external.commit("billing-service", "archive", &[0]);
        });
    window.see("archive");
    window.command("ordv2");
    window.see("Star shop.orders.v2");
    window.press_with(Modifiers::COMMAND, Key::D);
    window.press_with(Modifiers::ALT, Key::Num3);
    window.see("Overrides only");
    window.command("bill serv");
    window.see("Back to groups");
    window.press_with(Modifiers::ALT, Key::ArrowLeft);
    window.see("Overrides only");
    window.press_with(Modifiers::COMMAND, Key::Num1);
    window.press(Key::ArrowDown);
    window.press(Key::Enter);
    window.see("Back to topics");
    window.see("Unstar shop.orders.v2");
    window.press(Key::F1);
    window.see("Find a topic, group or action");
    window.press(Key::Escape);
    window.press_with(Modifiers::COMMAND, Key::B);
    window.see_no("Clusters");
    window.wait_until("the settings", |_| {
        std::fs::read_to_string(home.path().join("settings.json"))
            .ok()
            .filter(|text| text.contains("\"hides_sidebar\": true") && text.contains("orders"))
    });
    drop(window);

    let mut window = Window::open(home.path());
    window.see("Your Kafka sandbox is running");
    let shows_sidebar = |window: &Window| window.texts().iter().any(|text| text == "Clusters");
    assert!(!shows_sidebar(&window));
    window.press_with(Modifiers::COMMAND, Key::B);
    window.wait_until("the sidebar", |window| shows_sidebar(window).then_some(()));
    window.click("staging");
    window.click("Open shop.orders.v2");
    window.see("Back to topics");
}

#[test]
fn the_windows_size_is_stored_when_it_closes() {
    let home = tempfile::tempdir().unwrap();
    let mut window = Window::open(home.path());
    window.0.set_size(egui::vec2(1100.0, 700.0));
    window.0.run_steps(2);
    window.close();
    let settings: serde_json::Value =
        serde_json::from_slice(&std::fs::read(home.path().join("settings.json")).unwrap()).unwrap();
    assert_eq!(settings["layout"]["window"]["size"], serde_json::json!([1100.0, 700.0]));
}

#[test]
fn a_config_is_edited_without_the_mouse_and_an_edit_left_behind_is_pointed_out() {
    let setup = &mut ProxiedWindow::new(|external| external.create("orders", 1, &[]));
    let window = &mut setup.window;
    window.click("orders");
    window.press_with(Modifiers::ALT, Key::Num3);
    window.fill("Filter configs", "retention.ms");
    window.press(Key::Enter);
    window.see("Value of retention.ms");
    window.0.run_steps(2);
    window.0.event(egui::Event::Text("9d".to_owned()));
    window.see("1 unsaved change");
    window.press_with(Modifiers::COMMAND, Key::Num1);
    window.see("Config edits to orders are not saved");
    window.see("Saved staging");
    window.click("Show edits");
    window.see("1 unsaved change");
    window.press_with(Modifiers::COMMAND, Key::S);
    window.click("Save 1 change");
    window.see("Saved 1 change");
    setup.external.see_overrides("orders", &[("retention.ms", "777600000")]);
}

#[test]
fn the_palette_reaches_the_topics_and_groups_of_a_cluster_that_was_opened_before() {
    let ProxiedWindow { window, .. } = &mut ProxiedWindow::new(|external| {
        external.create("shop.orders.v2", 1, &[]);
        external.commit("billing-service", "shop.orders.v2", &[0]);
    });
    window.click("Groups");
    window.see("billing-service");
    for (typed, crumbs) in [
        ("ordv2", ["staging", "Back to topics", "shop.orders.v2"]),
        ("bill serv", ["staging", "Back to groups", "billing-service"]),
    ] {
        window.command("Switch to Sandbox: default");
        window.see("Your Kafka sandbox is running");
        window.command(typed);
        window.see_row(&crumbs);
    }
}

#[test]
fn no_notice_covers_a_control() {
    let ProxiedWindow { window, .. } =
        &mut ProxiedWindow::new(|external| external.create("orders", 1, &[("cleanup.policy", "compact")]));
    window.0.set_size(egui::vec2(1024.0, 640.0));
    window.click("orders");
    window.click("Config");
    window.edit_config("segment.ms", "1h");
    window.command("Empty topic");
    let warning = window.see("staging: Kafka cannot empty");
    window.0.run_steps(3);
    for text in [warning.as_str(), "Saved staging"] {
        let notice = window.0.get_by_label(text).rect();
        for label in ["Review and save…", "Discard", "Theme", "Dismiss"] {
            assert!(!window.0.get_by_label(label).rect().intersects(notice), "{text} covers {label}");
        }
    }
    window.click("Discard");
    window.see_no("1 unsaved change");
}

fn type_text(window: &mut Window, text: &str) {
    window.0.run_steps(4);
    window.0.event(egui::Event::Text(text.to_owned()));
    window.0.run_steps(2);
}

#[test]
fn typing_replaces_what_a_field_offered_and_goes_to_a_new_header() {
    let ProxiedWindow { window, .. } = &mut ProxiedWindow::new(|_| {});
    window.command("Switch to Sandbox: default");
    window.click("Create topic…");
    window.see("Close dialog");
    type_text(window, "orders");
    window.press(Key::Tab);
    type_text(window, "6");
    window.press(Key::Enter);
    window.see_row(&["orders", "6"]);

    window.click("orders");
    window.command("Add partitions");
    window.see("The topic has 6 partitions now");
    type_text(window, "12");
    window.see("so this adds 6");
    window.press(Key::Escape);

    window.click("Send message…");
    window.click("Add header");
    type_text(window, "typed-at-once");
    assert_eq!(content_of(window, "Name of header 1"), "typed-at-once");
}

#[test]
fn a_tabs_shortcut_types_no_digit_and_esc_closes_one_thing_at_a_time() {
    let ProxiedWindow { window, .. } = &mut ProxiedWindow::new(|external| {
        external.create("orders", 1, &[]);
        external.send("orders", &[(0, 0, "first")]);
    });
    window.0.ctx.set_os(egui::os::OperatingSystem::Nix);
    window.click("orders");
    window.click("Config");
    window.fill("Retention", "5000");
    let (key, modifiers) = (Key::Num1, Modifiers::ALT);
    let press = egui::Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers };
    window.0.input_mut().events.extend([press, egui::Event::Text("1".to_owned())]);
    window.click("first");
    window.click("Topic actions");
    window.see("Add partitions…");
    window.press(Key::Escape);
    window.see_no("Add partitions…");
    assert!(window.can_click("Close the inspector"));
    window.click("Config");
    assert_eq!(content_of(window, "Retention"), "5000");
}

#[test]
fn the_palette_finds_a_topic_that_the_sandbox_got_while_another_cluster_was_in_view() {
    let ProxiedWindow { window, .. } = &mut ProxiedWindow::new(|_| {});
    crate::support::external_client::ExternalClient::at(&window.address()).create("copied.meanwhile", 1, &[]);
    window.command("copied.meanwhile");
    window.see("Star copied.meanwhile");
}
