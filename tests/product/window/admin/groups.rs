use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::json;

use super::Stage;
use crate::support::PATIENCE;

const JOINS_AND_COMMITS: [i16; 5] = [8, 11, 12, 14, 68];

fn with_billing() -> Stage {
    let mut stage = Stage::new(|outsider| {
        outsider.create("orders", 2, &[]);
        outsider.send("orders", &[(0, 5, "first"), (0, 3, "second"), (0, 1, "third"), (1, 4, "other")]);
        outsider.commit("billing", "orders", &[1, 1]);
    });
    stage.window.click("Groups");
    stage
}

#[test]
fn lag_shows_in_messages_and_time_and_leads_to_the_next_message_without_joining() {
    let stage = &mut with_billing();
    let window = &mut stage.window;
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
    assert!(stage.proxy.requests(&JOINS_AND_COMMITS).is_empty());
    assert_eq!(stage.outsider.committed("billing", "orders", 2), [1, 1]);
}

#[test]
fn a_commit_marker_is_no_lag() {
    let stage = &mut Stage::new(|outsider| {
        outsider.create("payments", 1, &[]);
        let producer: BaseProducer = outsider.0.clone().set("transactional.id", "payer").create().unwrap();
        producer.init_transactions(PATIENCE).unwrap();
        producer.begin_transaction().unwrap();
        producer
            .send(BaseRecord::<(), str>::to("payments").payload("paid"))
            .map_err(|(error, _)| error)
            .unwrap();
        producer.commit_transaction(PATIENCE).unwrap();
        outsider.commit("ledger", "payments", &[1]);
    });
    stage.window.click("Groups");
    stage.window.see_row(&["payments", "caught up"]);
    stage.window.click("ledger");
    stage.window.see_row(&["payments", "0", "1", "2", "caught up"]);
}

#[test]
fn a_fetch_that_brings_nothing_does_not_mean_that_a_group_has_caught_up() {
    let stage = &mut with_billing();
    rewrite!(stage.proxy, Fetch, FetchResponseData, |response| {
        let partitions = response.responses.iter_mut().flat_map(|topic| &mut topic.partitions);
        partitions.for_each(|partition| partition.records = Some(Default::default()));
    });
    stage.outsider.commit("audit", "orders", &[0, 0]);
    assert_eq!(stage.json_of("group describe audit")["lag"], 4);
    stage.window.click("Refresh");
    stage.window.click("audit");
    stage.window.see_row(&["orders", "0", "0", "3", "3", "–"]);
}

#[test]
fn each_kind_of_reset_lands_where_its_preview_said() {
    let stage = &mut with_billing();
    stage.window.click("billing");
    let cases = [
        ("Earliest", None, ["1", "0"], [0, 0]),
        ("Latest", None, ["0", "3"], [3, 1]),
        ("Shift", Some("-2"), ["3", "1"], [1, 0]),
        ("Time", Some("2h ago"), ["1", "2"], [2, 1]),
        ("Offset", Some("99"), ["2", "3"], [3, 1]),
    ];
    for (way, value, [now, after], expected) in cases {
        stage.window.click("Reset offsets…");
        stage.window.click(way);
        value.into_iter().for_each(|value| stage.window.fill(way, value));
        stage.window.see_row(&["orders 0", now, after]);
        stage.window.click("Reset 2 offsets");
        stage.window.see_no("Move to");
        assert_eq!(stage.outsider.committed("billing", "orders", 2), expected, "{way}");
    }
}

#[test]
fn an_active_group_is_neither_reset_nor_deleted_and_its_members_are_named() {
    for protocol in ["classic", "consumer"] {
        let stage = &mut with_billing();
        let window = &mut stage.window;
        window.click("billing");
        let member = stage.outsider.join("billing", "orders", protocol);
        window.click("Members");
        window.see_row(&["billing-app", "127.0.0.1", "orders 0, 1"]);
        window.click("Reset offsets…");
        window.see("billing is active: billing-app on 127.0.0.1");
        assert!(!window.can_click("Reset 2 offsets"));
        window.click("Cancel");
        window.command("Delete group");
        window.fill("Type its name to confirm", "billing");
        assert!(!window.can_click("Delete group"));
        drop(member);
        window.click("Delete group");
        window.see("No consumer groups");
    }
}

#[test]
fn a_groups_offsets_in_one_topic_can_be_deleted() {
    let stage = &mut with_billing();
    stage.outsider.create("refunds", 1, &[]);
    stage.outsider.commit("billing", "refunds", &[0]);
    stage.window.click("billing");
    stage.window.see_row(&["refunds", "0"]);
    stage.window.command("Delete offsets");
    stage.window.fill("Type its name to confirm", "billing");
    stage.window.click("Delete offsets");
    stage.window.see("Deleted the offsets of billing in orders");
    assert_eq!(
        (stage.outsider.committed("billing", "orders", 2), stage.outsider.committed("billing", "refunds", 1)),
        (vec![-1, -1], vec![0])
    );
}

#[test]
fn the_broker_page_plots_a_topics_rate_and_acls_are_not_offered() {
    let stage = &mut with_billing();
    stage.window.click("Brokers");
    stage.window.see_row(&["Controller", stage.cluster.bootstrap(), "2", "2"]);
    stage.window.wait_until("a rate", |window| {
        stage.outsider.send("orders", &[(0, 0, "more")]);
        window.texts().into_iter().find(|text| text.starts_with("orders: ") && text.ends_with("/s"))
    });
    stage.window.click("ACLs");
    stage.window.see("Not offered by this cluster");
}

#[test]
fn a_reset_whose_preview_has_gone_stale_is_shown_again_and_the_history_keeps_the_old_offsets() {
    let stage = &mut with_billing();
    let window = &mut stage.window;
    window.click("billing");
    window.click("Reset offsets…");
    window.see_row(&["orders 0", "1", "0"]);
    stage.outsider.commit("billing", "orders", &[3]);
    window.click("Reset 2 offsets");
    window.see("have moved since the preview");
    window.see_row(&["orders 0", "3", "0"]);
    window.click("Reset 2 offsets");
    window.see_no("Move to");
    window.click("History");
    window
        .see_row(&["Reset and read back 2 offsets of billing", "orders 0 from 3 to 0; orders 1 from 1 to 0"]);
}

#[test]
fn a_partition_with_messages_and_no_offset_makes_the_lag_a_lower_bound() {
    let stage = &mut with_billing();
    stage.outsider.commit("starter", "orders", &[1]);
    stage.window.click("Refresh");
    stage.window.see_row(&["orders", "at least 2"]);
    stage.window.click("starter");
    stage.window.see_row(&["orders", "1", "–", "1", "no offset yet"]);
}

#[test]
fn an_offset_outside_its_partition_is_flagged_with_the_number_of_messages() {
    let stage = &mut with_billing();
    let mut before = rdkafka::TopicPartitionList::new();
    before.add_partition_offset("orders", 0, rdkafka::Offset::Offset(2)).unwrap();
    super::outsider::wait(stage.outsider.admin().delete_records(&before, &Default::default())).unwrap();
    stage.outsider.commit("late", "orders", &[0, 1]);
    stage.outsider.commit("restored", "orders", &[3, 8]);
    stage.outsider.commit("torn", "orders", &[0, 8]);

    let listed = stage.json_of("group list");
    let figures = |at: usize| ["name", "lag", "lost", "past_end"].map(|field| listed[at][field].clone());
    assert_eq!(json!([figures(1), figures(2)]), json!([["late", 1, 2, 0], ["restored", null, 0, 7]]));
    let described = stage.command("group describe late");
    assert!(
        described.stdout.contains("2 lost") && described.stderr.contains("lost 2 messages"),
        "{described:?}"
    );

    let window = &mut stage.window;
    window.click("Refresh");
    window.see_row(&["late", "classic", "Empty", "0", "orders", "1", "2 lost"]);
    window.see_row(&["restored", "classic", "Empty", "0", "orders", "not known", "7 past the end"]);
    window.see_row(&["torn", "classic", "Empty", "0", "orders", "at least 1", "9 out of range"]);
    window.click("restored");
    window.see_row(&["orders", "1", "8", "1", "7 past the end"]);
    window.see("It can miss the next 7 messages");
    window.click("Reset offsets…");
    window.see("To be read again: 2. Skipped: 0.");
    window.click("Reset 2 offsets");
    window.see_no("7 past the end");
    window.command("late");
    window.see("The group lost 2 messages");
    window.click("Next unread");
    window.click("Consumers");
    window.see_row(&["late", "classic", "Empty", "0", "1", "2 lost"]);
}
