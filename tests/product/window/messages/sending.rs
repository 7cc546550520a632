//! What the window sends arrives once, in order, and in its key's partition.

use serde_json::json;

use super::browsing::see_typed;
use super::gaps::window_on;
use crate::support::scripted::broker::{ApiKey, ErrorCode, Step};
use crate::support::scripted::{Cluster, numbers_in, records_in, write_keys};
use crate::support::window::Window;

fn check_file(window: &mut Window, cluster: &Cluster, records: impl Iterator<Item = serde_json::Value>) {
    let file = cluster.home.path().join("orders.jsonl");
    std::fs::write(&file, records.map(|record| format!("{record}\n")).collect::<String>()).unwrap();
    window.choose("Message options", "Import messages…");
    window.fill("File", file.to_str().unwrap());
    window.click("Check the file");
}

fn stored(cluster: &Cluster) -> String {
    cluster.run("browse orders --all", "").succeeded()
}

const THREE_BATCHES_AND_A_REFUSAL: [Step; 4] =
    [Step::Pass, Step::Pass, Step::Pass, Step::Fail(ErrorCode::InvalidRecord)];

#[test]
fn an_import_that_fails_halfway_offers_to_send_the_rest() {
    let cluster = Cluster::start(1, &[("max.message.bytes", "4000")]);
    let (mut window, _home) = window_on(&cluster);
    cluster.broker.play_steps(ApiKey::Produce, &THREE_BATCHES_AND_A_REFUSAL);
    check_file(&mut window, &cluster, (0..2000).map(|n| json!({"value": n.to_string()})));
    window.click("Send 2,000 messages");
    window.see("of 2,000 messages were sent, in order");
    assert!(window.asks_before_closing());
    window.press(egui::Key::Escape);

    window.click("Send the rest");
    window.see("Sent the rest of 2,000 messages");
    assert_eq!(numbers_in(&stored(&cluster)), Vec::from_iter(0..2000));
}

#[test]
fn a_copy_that_fails_halfway_offers_to_copy_the_rest() {
    let cluster = Cluster::start(1, &[("max.message.bytes", "4000")]);
    let lines: String = (0..2000).map(|n| format!("{}\n", json!({"value": n.to_string()}))).collect();
    cluster.run("produce orders --file -", &lines).succeeded();
    let (mut window, _home) = window_on(&cluster);
    cluster.broker.play_steps(ApiKey::Produce, &THREE_BATCHES_AND_A_REFUSAL);
    window.choose("Topic actions", "Copy to the sandbox…");
    window.choose("Target cluster", "staging");
    window.fill("Target topic", "copy");
    window.click("Everything");
    window.see("replication factor 2");
    window.click("Copy 2,000 messages");
    window.see("of 2,000 messages were sent, in order");
    window.click("Preview the rest");
    window.click("Copy the rest");
    window.see("Copied ");
    assert_eq!(numbers_in(&cluster.run("browse copy --all", "").succeeded()), Vec::from_iter(0..2000));
}

#[test]
fn the_send_form_shows_and_uses_the_partition_in_which_the_topic_has_the_key() {
    let cluster = Cluster::start(6, &[]);
    write_keys(&cluster, "consistent_random", 0..40);
    let partitions_of = |key: i64| {
        let records = records_in(&stored(&cluster)).into_iter().filter(|(.., number)| *number == key);
        Vec::from_iter(records.map(|(partition, ..)| partition))
    };
    let (mut window, _home) = window_on(&cluster);
    for key in 0..4 {
        let partition = partitions_of(key)[0];
        window.click("Send message…");
        window.fill("Key", &key.to_string());
        window.fill("Value", &key.to_string());
        see_typed(&mut window, &format!("By key: partition {partition}"));
        window.click("Send");
        window.see_no("Close dialog");
        assert_eq!(partitions_of(key), [partition; 2]);
    }
}

#[test]
fn a_copy_asks_for_the_partitioner_when_none_fits_the_target() {
    let cluster = Cluster::start(6, &[]);
    write_keys(&cluster, "consistent", 0..60);
    let line =
        |key: i64| format!("{}\n", json!({"partition": key % 3, "key": key.to_string(), "value": "0"}));
    cluster.run("topic create copy --partitions 3", "").succeeded();
    cluster.run("produce copy --file - --exact", &String::from_iter((0..60).map(line))).succeeded();
    let (mut window, _home) = window_on(&cluster);
    window.choose("Topic actions", "Copy to the sandbox…");
    window.choose("Target cluster", "staging");
    window.fill("Target topic", "copy");
    window.see("do not follow any partitioner");
    assert!(!window.can_click("Copy 60 messages"));
    window.choose("Partitioner", "CRC32, as in librdkafka and kcat");
    window.see("by their keys, with CRC32");
    window.click("Copy 60 messages");
    window.see("Copied 60 messages");
    let copied = records_in(&cluster.run("browse copy --all", "").succeeded());
    assert!(
        copied.len() == 120 && copied.iter().all(|(partition, _, key)| *key == 0 || key % 3 == *partition)
    );
}

#[test]
fn an_import_asks_for_the_partitioner_when_none_fits_the_topic() {
    let cluster = Cluster::start(6, &[]);
    let record = |key: i64| json!({"partition": key % 6, "key": key.to_string(), "value": key.to_string()});
    let lines: String = (0..60).map(|key| format!("{}\n", record(key))).collect();
    cluster.run("produce orders --file - --exact", &lines).succeeded();
    let (mut window, _home) = window_on(&cluster);
    check_file(&mut window, &cluster, (60..70).map(record));
    window.see("do not follow any partitioner");
    window.choose("Partitioner", "CRC32, as in librdkafka and kcat");
    window.click("Send 10 messages");
    window.see("Sent 10 messages");

    write_keys(&cluster, "consistent", 60..70);
    let places = records_in(&stored(&cluster)).into_iter().map(|(partition, _, key)| (key, partition));
    assert_eq!(std::collections::BTreeSet::from_iter(places).len(), 70, "each key is in one partition");
}
