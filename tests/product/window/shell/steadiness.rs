//! Nothing moves, closes or is submitted behind the user's back.

use egui::{Key, Rect, vec2};
use tempfile::tempdir;

use super::super::{Program, SOME_TIME};
use crate::support::external_client::ExternalClient;
use crate::support::process::{hubdeck, run};
use crate::support::proxied_window::ProxiedWindow;
use crate::support::window::Window;

fn place_of(window: &mut Window, label: &str) -> Rect {
    window.settled(label, false).rect()
}

fn tabs(window: &Window) -> Vec<String> {
    window.texts().iter().filter_map(|text| Some(text.strip_prefix("Tab ")?.to_owned())).collect()
}

#[test]
fn the_sidebar_keeps_its_rows_in_place_whichever_cluster_is_open() {
    let ProxiedWindow { window, .. } = &mut ProxiedWindow::new(|_| {});
    let rows = ["Groups", "Menu of the space message-hub", "Snapshots", "Actions for staging"];
    let before = rows.map(|row| place_of(window, row));
    for (row, caption) in
        [("message-hub", "In message-hub"), ("Traffic", "In message-hub"), ("staging", "In staging")]
    {
        window.click(row);
        window.see(caption);
        assert_eq!(rows.map(|row| place_of(window, row)), before, "{row}");
    }
}

#[test]
fn traffic_stands_still_under_the_pointer_and_catches_up_afterwards() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    let address = window.address();
    window.click("Traffic");
    window.see("No traffic yet");
    let program = Program::connect(&address);
    program.send("orders", [(0, SOME_TIME, None)]);
    window.see("librdkafka 2.");
    window.settled("Produce", false).hover();
    window.see("Held by the pointer");
    let before = place_of(&mut window, "Produce");

    let other = ExternalClient::at(&address);
    other.create("refunds", 1, &[]);
    let _member = other.join("billing", "refunds", "classic");
    window.see("billing-app");
    assert_eq!(place_of(&mut window, "Produce"), before);
    assert!(!window.texts().contains(&"JoinGroup".to_owned()));

    window.0.remove_cursor();
    window.fill("Filter by client, request, topic or error", "Join");
    window.see("JoinGroup");
}

#[test]
fn tabs_survive_a_restart_and_none_is_closed_without_a_word() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    let external = ExternalClient::at(&window.address());
    let topics = Vec::from_iter((1..=9).map(|number| format!("topic-{number}")));
    topics.iter().for_each(|topic| external.create(topic, 1, &[]));
    window.see("topic-9");
    for topic in &topics {
        window.command(topic);
        window.see_row(&["Back to topics", topic]);
    }
    window.see("Closed the tab topic-1, because at most 8 can be open");
    window.close();

    let mut window = Window::open(home.path());
    window.see("Tab topic-9");
    assert_eq!(tabs(&window), topics[1..]);
    run(hubdeck(home.path()).args(["topic", "delete", "topic-2", "--yes"]), "").succeeded();
    window.see("Closed the tab topic-2, because its topic is gone");
    window.click("Close topic-9");
    window.see_row(&["Back to topics", "topic-8"]);
    window.close();

    let mut window = Window::open(home.path());
    window.see("Tab topic-8");
    assert_eq!(tabs(&window), topics[2..8]);
}

#[test]
fn a_dialog_cannot_be_submitted_before_its_last_field_has_been_in_view() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    window.create_topic("orders", "1");
    window.click("orders");
    window.0.set_size(vec2(900.0, 360.0));
    window.command("Generate messages…");
    window.see("More below");
    assert!(!window.can_click("Start"));
    window.fill("How many", "3");
    window.press(Key::Enter);
    window.settled("Start", false);
    let last_field = window.settled("Value", true).rect();
    assert!(last_field.bottom() < place_of(&mut window, "Start").top());
    window.click("Start");
    window.see_no("Per second");
    window.see_row(&["Messages", "3"]);
}

#[test]
fn similar_names_that_are_cut_still_differ() {
    let name =
        |region: &str| format!("company.production.fulfilment.{region}.warehouse.shipment-status.events.v1");
    let regions = ["europe", "america", "asia"];
    let ProxiedWindow { window, .. } = &mut ProxiedWindow::new(|external| {
        regions.iter().for_each(|region| external.create(&name(region), 1, &[]))
    });
    window.0.set_size(vec2(900.0, 600.0));
    let see_painted = |window: &mut Window, region: &str| {
        window.wait_until(region, |window| {
            let mut texts = window.0.output().shapes.iter().filter_map(|clipped| match &clipped.shape {
                egui::Shape::Text(text) => Some(text.galley.text()),
                _ => None,
            });
            texts.any(|text| text.contains('…') && text.contains(region)).then_some(())
        })
    };
    regions.iter().for_each(|region| see_painted(window, region));
    window.click(&name("europe"));
    window.see("No messages");
    see_painted(window, "europe");
}

#[test]
fn a_refusal_stays_while_the_user_is_elsewhere_and_then_goes_by_itself() {
    let home = tempdir().unwrap();
    let mut window = Window::open_on_message_hub(home.path());
    let address = window.address();
    let wait_a_minute = |window: &mut Window| {
        window.0.input_mut().time = Some(window.0.ctx.input(|input| input.time) + 60.0);
        window.0.run_steps(3);
    };
    window.0.input_mut().focused = false;
    run(hubdeck(home.path()).args(["topic", "create", "huge", "--partitions", "500", "-b", &address]), "");
    window.see("Show traffic");
    wait_a_minute(&mut window);
    assert!(window.can_click("Show traffic"));
    window.0.input_mut().focused = true;
    window.0.run_steps(2);
    wait_a_minute(&mut window);
    window.see_no("Show traffic");
}

#[test]
fn a_dialog_that_is_opened_again_has_the_focus_and_its_lists_in_front() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    window.create_topic("orders", "1");
    window.click("orders");
    for _ in 0..3 {
        window.command("Import messages…");
        window.settled("File", true);
        window.0.event(egui::Event::Text("typed.csv".to_owned()));
        window.0.run_steps(2);
        assert_eq!(window.settled("File", true).value().as_deref(), Some("typed.csv"));
        window.choose("Value format", "Hex");
        assert_eq!(window.settled("Value format", false).value().as_deref(), Some("Hex"));
        window.click("Cancel");
    }
}
