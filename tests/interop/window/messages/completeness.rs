//! Reads and copies on Apache Kafka are complete.

use rdkafka::ClientConfig;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::{Value, json};
use tempfile::tempdir;

use super::on_kafka;
use crate::support::process::{hubdeck, run};
use crate::support::timeout;
use crate::tools::provided;

const WAYS_TO_READ: [&[&str]; 3] = [&["--all"], &["--oldest", "100000"], &["--newest", "100000"]];

fn sorted_keys(lines: &str) -> Vec<i64> {
    let key = |line| serde_json::from_str::<Value>(line).unwrap()["key"].as_str().unwrap().parse().unwrap();
    let mut keys: Vec<i64> = lines.lines().map(key).collect();
    keys.sort();
    keys
}

#[test]
fn an_open_transaction_hides_only_its_own_record() {
    on_kafka(|browser| {
        let records =
            |keys: std::ops::Range<i64>| keys.map(|key| json!({"key": key.to_string(), "value": ""}));
        browser.create("half-open", "1", &[]);
        browser.produce("half-open", records(0..10));
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &browser.bootstrap).set("transactional.id", "half-open");
        let producer: BaseProducer = config.set("transaction.timeout.ms", "600000").create().unwrap();
        producer.init_transactions(timeout()).unwrap();
        producer.begin_transaction().unwrap();
        producer.send(BaseRecord::to("half-open").key("-1").payload("")).unwrap();
        producer.flush(timeout()).unwrap();
        browser.produce("half-open", records(10..1010));

        for flags in WAYS_TO_READ {
            let lines = browser.command(&[&["browse", "half-open"], flags].concat(), "");
            assert_eq!(sorted_keys(&lines), Vec::from_iter(0..1010), "{flags:?}");
        }
        producer.abort_transaction(timeout()).unwrap();
    });
}

#[test]
fn a_copy_has_no_more_in_sync_replicas_than_replicas() {
    let (home, kafka) = (tempdir().unwrap(), provided("HUBDECK_TEST_KAFKA"));
    let _sandbox = crate::support::process::Serve::start(home.path(), &["--plan", "open"]);
    let command = |line: &str, input| run(hubdeck(home.path()).args(line.split(' ')), input).succeeded();
    command("topic create guarded --replication-factor 3 --set min.insync.replicas=3", "");
    command("produce guarded --file -", r#"{"key":"7","value":""}"#);
    let said = command(&format!("copy guarded --source sandbox --target {kafka} --yes"), "");
    assert!(said.contains("replication factor 1") && said.contains("is 1 in place of 3"), "{said}");
    assert_eq!(sorted_keys(&command(&format!("browse guarded -b {kafka}"), "")), [7]);
}

mod full {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    use super::*;
    use crate::support::wait_for;

    #[test]
    fn a_slow_remote_tier_is_read_to_the_end() {
        let (home, dir) = (tempdir().unwrap(), tempdir().unwrap());
        let mut script =
            Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/window/messages/tiered.sh"));
        let mut kafka = script.arg(dir.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let bootstrap = BufReader::new(kafka.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let command = |args: &[&str], input: &str| {
            run(hubdeck(home.path()).args(args).args(["-b", &bootstrap]), input).succeeded()
        };
        let create = "topic create tiered --partitions 1 --set remote.storage.enable=true \
                      --set segment.bytes=1048576 --set local.retention.ms=1000";
        command(&Vec::from_iter(create.split_whitespace()), "");
        let line = |key: i64| format!("{}\n", json!({"key": key.to_string(), "value": "x".repeat(1000)}));
        command(&["produce", "tiered", "--file", "-"], &String::from_iter((0..5000).map(line)));
        let first_segment = dir.path().join(format!("data/tiered-0/{:020}.log", 0));
        wait_for("the first segment to leave the disk", || (!first_segment.exists()).then_some(()));

        for flags in WAYS_TO_READ {
            let lines = command(&[&["browse", "tiered"], flags].concat(), "");
            assert_eq!(sorted_keys(&lines), Vec::from_iter(0..5000), "{flags:?}");
        }
        kafka.wait().unwrap();
    }
}
