mod coordinators;
mod stuck;

use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::json;

use crate::rewrite;
use crate::support::proxied_window::ProxiedWindow;
use crate::support::timeout;

const JOINS_AND_COMMITS: [i16; 5] = [8, 11, 12, 14, 68];

fn with_billing() -> ProxiedWindow {
    let mut setup = ProxiedWindow::new(|external| {
        external.create("orders", 2, &[]);
        external.send("orders", &[(0, 5, "first"), (0, 3, "second"), (0, 1, "third"), (1, 4, "other")]);
        external.commit("billing", "orders", &[1, 1]);
    });
    setup.window.click("Groups");
    setup
}

#[test]
fn lag_shows_in_messages_and_time_and_leads_to_the_next_message_without_joining() {
    let setup = &mut with_billing();
    let window = &mut setup.window;
    window.see_row(&["billing", "classic", "Empty", "0", "orders", "2"]);
    window.click("billing");
    window.see_row(&[
        "orders",
        "0",
        "1",
        "3",
        "2",
        "3 h *",
        "Next unread",
        "Skip the next message…",
        "orders",
        "1",
        "1",
        "1",
        "caught up",
    ]);
    window.see("Now: 2 behind");
    window.click("Next unread");
    window.see("second");
    window.click("Consumers");
    window.see_row(&["billing", "classic", "Empty", "0", "2", "3 h *"]);
    assert!(setup.proxy.requests(&JOINS_AND_COMMITS).is_empty());
    assert_eq!(setup.external.committed("billing", "orders", 2), [1, 1]);
}

#[test]
fn a_commit_marker_is_no_lag() {
    let setup = &mut ProxiedWindow::new(|external| {
        external.create("payments", 1, &[]);
        let producer: BaseProducer = external.0.clone().set("transactional.id", "payer").create().unwrap();
        producer.init_transactions(timeout()).unwrap();
        producer.begin_transaction().unwrap();
        producer
            .send(BaseRecord::<(), str>::to("payments").payload("paid"))
            .map_err(|(error, _)| error)
            .unwrap();
        producer.commit_transaction(timeout()).unwrap();
        external.commit("ledger", "payments", &[1]);
    });
    setup.window.click("Groups");
    setup.window.see_row(&["payments", "caught up"]);
    setup.window.click("ledger");
    setup.window.see_row(&["payments", "0", "1", "2", "caught up"]);
}

#[test]
fn a_fetch_that_brings_nothing_does_not_mean_that_a_group_has_caught_up() {
    let setup = &mut with_billing();
    rewrite!(setup.proxy, Fetch, FetchResponseData, |response| {
        let partitions = response.responses.iter_mut().flat_map(|topic| &mut topic.partitions);
        partitions.for_each(|partition| partition.records = Some(Default::default()));
    });
    setup.external.commit("audit", "orders", &[0, 0]);
    assert_eq!(setup.json_of("group describe audit")["lag"], 4);
    setup.window.click("Refresh");
    setup.window.click("audit");
    setup.window.see_row(&["orders", "0", "0", "3", "3", "–"]);
}

#[test]
fn each_kind_of_reset_lands_where_its_preview_said() {
    let setup = &mut with_billing();
    setup.window.click("billing");
    let cases = [
        ("Earliest", None, ["1", "0"], [0, 0]),
        ("Latest", None, ["0", "3"], [3, 1]),
        ("Shift", Some("-2"), ["3", "1"], [1, 0]),
        ("Time", Some("2h ago"), ["1", "2"], [2, 1]),
        ("Offset", Some("99"), ["2", "3"], [3, 1]),
    ];
    for (way, value, [now, after], expected) in cases {
        setup.window.click("Reset offsets…");
        setup.window.click(way);
        if let Some(value) = value {
            setup.window.fill(way, value);
        }
        setup.window.see_row(&["orders 0", now, after]);
        setup.window.click("Reset 2 offsets");
        setup.window.see_no("Move to");
        assert_eq!(setup.external.committed("billing", "orders", 2), expected, "{way}");
    }
}

#[test]
fn an_active_group_is_neither_reset_nor_deleted_and_its_members_are_named() {
    for protocol in ["classic", "consumer"] {
        let setup = &mut with_billing();
        let window = &mut setup.window;
        window.click("billing");
        let member = setup.external.join("billing", "orders", protocol);
        window.click("Members");
        window.see_row(&["billing-app", "127.0.0.1", "orders 0, 1"]);
        window.click("Reset offsets…");
        window.see("billing is active: billing-app on 127.0.0.1");
        assert!(!window.can_click("Reset 2 offsets"));
        window.click("Cancel");
        window.command("Delete group");
        window.fill("Type the name to confirm", "billing");
        assert!(!window.can_click("Delete group"));
        drop(member);
        window.click("Delete group");
        window.see("No consumer groups");
    }
}

#[test]
fn a_groups_offsets_in_one_topic_can_be_deleted() {
    let setup = &mut with_billing();
    setup.external.create("refunds", 1, &[]);
    setup.external.commit("billing", "refunds", &[0]);
    setup.window.click("billing");
    setup.window.see_row(&["refunds", "0"]);
    setup.window.command("Delete offsets");
    setup.window.fill("Type the name to confirm", "billing");
    setup.window.click("Delete offsets");
    setup.window.see("Deleted the offsets of billing in orders");
    assert_eq!(
        (setup.external.committed("billing", "orders", 2), setup.external.committed("billing", "refunds", 1)),
        (vec![-1, -1], vec![0])
    );
}

#[test]
fn the_broker_page_plots_a_topics_rate() {
    let setup = &mut with_billing();
    setup.window.click("Brokers");
    setup.window.see_row(&["Controller", setup.cluster.bootstrap(), "2", "2"]);
    setup.window.wait_until("a rate", |window| {
        setup.external.send("orders", &[(0, 0, "more")]);
        window.texts().into_iter().find(|text| text.starts_with("orders: ") && text.ends_with("/s"))
    });
}

#[test]
fn a_reset_whose_preview_has_gone_stale_is_shown_again_and_the_history_keeps_the_old_offsets() {
    let setup = &mut with_billing();
    let window = &mut setup.window;
    window.click("billing");
    window.click("Reset offsets…");
    window.see_row(&["orders 0", "1", "0"]);
    setup.external.commit("billing", "orders", &[3]);
    window.click("Reset 2 offsets");
    window.see("have moved since the preview");
    window.see_row(&["orders 0", "3", "0"]);
    window.click("Reset 2 offsets");
    window.see_no("Move to");
    window.click("History");
    window.see_row(&[
        "Reset 2 offsets of the group billing",
        "orders, partition 0: from 3 to 0; orders, partition 1: from 1 to 0",
    ]);
}

#[test]
fn a_partition_with_messages_and_no_offset_makes_the_lag_a_lower_bound() {
    let setup = &mut with_billing();
    setup.external.commit("starter", "orders", &[1]);
    setup.window.click("Refresh");
    setup.window.see_row(&["orders", "at least 2"]);
    setup.window.click("starter");
    setup.window.see_row(&["orders", "1", "–", "1", "no offset yet"]);
}

#[test]
fn an_offset_outside_its_partition_is_flagged_with_the_number_of_messages() {
    let setup = &mut with_billing();
    let mut before = rdkafka::TopicPartitionList::new();
    before.add_partition_offset("orders", 0, rdkafka::Offset::Offset(2)).unwrap();
    crate::support::external_client::wait(
        setup.external.admin().delete_records(&before, &Default::default()),
    )
    .unwrap();
    setup.external.commit("late", "orders", &[0, 1]);
    setup.external.commit("restored", "orders", &[3, 8]);
    setup.external.commit("torn", "orders", &[0, 8]);

    let listed = setup.json_of("group list");
    let figures = |at: usize| ["name", "lag", "lost", "past_end"].map(|field| listed[at][field].clone());
    assert_eq!(json!([figures(1), figures(2)]), json!([["late", 1, 2, 0], ["restored", null, 0, 7]]));
    let described = setup.command("group describe late");
    assert!(
        described.stdout.contains("2 lost") && described.stderr.contains("lost 2 messages"),
        "{described:?}"
    );

    let window = &mut setup.window;
    window.click("Refresh");
    window.see_row(&["late", "classic", "Empty", "0", "orders", "1", "2 lost"]);
    window.see_row(&["restored", "classic", "Empty", "0", "orders", "not known", "7 past the end"]);
    window.see_row(&["torn", "classic", "Empty", "0", "orders", "at least 1", "9 out of range"]);
    window.click("restored");
    window.see_row(&["orders", "1", "8", "1", "7 past the end"]);
    window.see("It can miss the next 7 messages");
    window.click("Reset offsets…");
    window.see("2 messages will be read again.");
    window.click("Reset 2 offsets");
    window.see_no("7 past the end");
    window.command("late");
    window.see("The group lost 2 messages");
    window.click("Next unread");
    window.click("Consumers");
    window.see_row(&["late", "classic", "Empty", "0", "1", "2 lost"]);
}

#[test]
fn the_sidebar_counts_the_groups_only_while_they_are_watched() {
    let setup = &mut with_billing();
    let window = &mut setup.window;
    let count = |window: &crate::support::window::Window| {
        // The count is only painted, on the same line as the row's label.
        let painted = window.0.output().shapes.iter().filter_map(|clipped| match &clipped.shape {
            egui::Shape::Text(text) if text.pos.x < 216.0 => Some((text.pos.y, text.galley.text())),
            _ => None,
        });
        let (line, _) = painted.clone().find(|(_, text)| *text == "Groups").unwrap();
        painted.filter(|(y, _)| (y - line).abs() < 8.0).find_map(|(_, text)| text.parse::<usize>().ok())
    };
    window.wait_until("a count of 1", |window| (count(window) == Some(1)).then_some(()));
    window.click("History");
    window.wait_until("no count", |window| count(window).is_none().then_some(()));
}
