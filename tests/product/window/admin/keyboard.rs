use egui::{Key, Modifiers};

use super::Stage;
use crate::support::app::Window;

#[test]
fn the_keyboard_alone_reaches_a_topic_a_group_and_an_action_and_stars_are_remembered() {
    let Stage { mut window, home, cluster: _cluster, proxy: _proxy, .. } = Stage::new(|outsider| {
        ["archive", "shop.orders.v2", "shop.payments"].iter().for_each(|name| outsider.create(name, 1, &[]));
        outsider.commit("billing-service", "archive", &[0]);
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
    window.see_no("Clusters");
    window.press_with(Modifiers::COMMAND, Key::B);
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
    eframe::App::on_exit(window.0.state_mut(), None);
    let settings: serde_json::Value =
        serde_json::from_slice(&std::fs::read(home.path().join("settings.json")).unwrap()).unwrap();
    assert_eq!(settings["layout"]["window"]["size"], serde_json::json!([1100.0, 700.0]));
}

#[test]
fn a_config_is_edited_without_the_mouse_and_an_edit_left_behind_is_pointed_out() {
    let stage = &mut Stage::new(|outsider| outsider.create("orders", 1, &[]));
    let window = &mut stage.window;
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
}
