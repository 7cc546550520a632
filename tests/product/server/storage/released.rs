//! What a release stored must open, whole, in every later one.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::process::Serve;
use crate::support::sandbox::{TestSandbox, topics_with};
use crate::support::timeout;

pub fn copy_tree(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.file_type().unwrap().is_dir() {
            copy_tree(&entry.path(), &to.join(entry.file_name()));
        } else {
            std::fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

fn values(sandbox: &TestSandbox, topic: &str) -> Value {
    sandbox.records(topic).iter().map(|record| record["value"].clone()).collect()
}

#[test]
fn format_1_opens_with_its_records_configs_offsets_schemas_keys_snapshots_and_settings() {
    let (home, stored) = (
        tempfile::tempdir().unwrap(),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/product/released/format-1"),
    );
    copy_tree(&stored, home.path());
    let sandbox = TestSandbox { serve: Serve::start(home.path(), &[]), home };

    assert_eq!(values(&sandbox, "orders"), json!(["first", "second", "after the snapshot"]));
    assert_eq!(values(&sandbox, "customers --space team --decode"), json!([{"n": 7}]));
    assert!(sandbox.run("status").contains("default (open plan), team (message-hub plan)\n"));
    assert_eq!(sandbox.json("space list --json")[1]["limits"]["partitions_max"], 7);
    assert!(sandbox.run("config show orders --json").contains("123456"));
    assert!(sandbox.run("config show --broker 1 --json").contains("654321"));
    assert!(sandbox.run("connection list --json").contains("staging.example.test:9092"));

    // It opens this folder's space `team`, and nothing else anywhere.
    let key = std::fs::read_to_string(stored.join("key-of-team")).unwrap();
    let new_key = sandbox.json("key create --save kit");
    let login = [("sasl.username", "token"), ("sasl.password", key.trim())];
    assert_eq!(
        topics_with(&sandbox.home.path().join("kit/kcat.conf"), &login, timeout()).unwrap(),
        ["customers"]
    );
    let offset_of_readers = || {
        let group = ureq::get(format!("{}/admin/consumergroups/readers", sandbox.address("http_url")));
        let mut answer = group.header("X-Auth-Token", new_key["api_key"].as_str().unwrap()).call().unwrap();
        answer.body_mut().read_json::<Value>().unwrap()["offsets"][0]["current_offset"].clone()
    };
    assert_eq!(offset_of_readers(), 2);

    sandbox.run("snapshot restore two-orders --yes");
    assert_eq!((values(&sandbox, "orders"), offset_of_readers()), (json!(["first", "second"]), json!(2)));
    sandbox.run("snapshot restore before-restore --yes");
    assert_eq!(values(&sandbox, "orders"), json!(["first", "second", "after the snapshot"]));
    assert!(!sandbox.run("status").contains("damaged"));
}
