//! What a release stored must open, whole, in every later one.

use std::path::Path;

use serde_json::{Value, json};

use super::{Desk, topics_with};
use crate::support::PATIENCE;
use crate::support::process::Serve;

pub fn copy_tree(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.file_type().unwrap().is_dir() {
            true => copy_tree(&entry.path(), &to.join(entry.file_name())),
            false => drop(std::fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

fn values(desk: &Desk, topic: &str) -> Value {
    desk.records(topic).iter().map(|record| record["value"].clone()).collect()
}

#[test]
fn format_1_opens_with_its_records_configs_offsets_schemas_keys_snapshots_and_settings() {
    let (home, stored) = (
        tempfile::tempdir().unwrap(),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/product/released/format-1"),
    );
    copy_tree(&stored, home.path());
    let desk = Desk { serve: Serve::start(home.path(), &[]), home };

    assert_eq!(values(&desk, "orders"), json!(["first", "second", "after the snapshot"]));
    assert_eq!(values(&desk, "customers --space team --decode"), json!([{"n": 7}]));
    assert!(desk.run("status").contains("default (open plan), team (message-hub plan)\n"));
    assert_eq!(desk.json("space list --json")[1]["limits"]["partitions_max"], 7);
    assert!(desk.run("config show orders --json").contains("123456"));
    assert!(desk.run("config show --broker 1 --json").contains("654321"));
    assert!(desk.run("connection list --json").contains("staging.example.test:9092"));

    // It opens this folder's space `team`, and nothing else anywhere.
    let key = std::fs::read_to_string(stored.join("key-of-team")).unwrap();
    let new_key = desk.json("key create --save kit");
    let login = [("sasl.username", "token"), ("sasl.password", key.trim())];
    assert_eq!(
        topics_with(&desk.home.path().join("kit/kcat.conf"), &login, PATIENCE).unwrap(),
        ["customers"]
    );
    let offset_of_readers = || {
        let group = ureq::get(format!("{}/admin/consumergroups/readers", desk.address("http_url")));
        let mut answer = group.header("X-Auth-Token", new_key["api_key"].as_str().unwrap()).call().unwrap();
        answer.body_mut().read_json::<Value>().unwrap()["offsets"][0]["current_offset"].clone()
    };
    assert_eq!(offset_of_readers(), 2);

    desk.run("snapshot restore two-orders --yes");
    assert_eq!((values(&desk, "orders"), offset_of_readers()), (json!(["first", "second"]), json!(2)));
    desk.run("snapshot restore before-restore --yes");
    assert_eq!(values(&desk, "orders"), json!(["first", "second", "after the snapshot"]));
    assert!(!desk.run("status").contains("damaged"));
}
