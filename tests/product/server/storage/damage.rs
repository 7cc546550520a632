//! A flipped bit in every kind of file that the real program keeps, including those that the broker does not write.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::released::copy_tree;
use crate::support::process::Serve;
use crate::support::sandbox::{TestSandbox, topics_with};
use crate::support::timeout;

/// The largest file of each kind, by its name without numbers and ids. A snapshot's files are kinds of their own.
fn collect_kinds(dir: &Path, kinds: &mut BTreeMap<String, (u64, PathBuf)>) {
    for entry in fs::read_dir(dir).unwrap().map(Result::unwrap) {
        let (name, size) = (entry.file_name().into_string().unwrap(), entry.metadata().unwrap().len());
        if entry.path().is_dir() {
            collect_kinds(&entry.path(), kinds);
        } else if size > 0 {
            let kind =
                name.split("-id-").next().unwrap().trim_start_matches(|letter: char| letter.is_ascii_digit());
            let place = if is_in_snapshot(dir) { "saved " } else { "" };
            let largest = kinds.entry(format!("{place}{kind}")).or_default();
            *largest = largest.clone().max((size, entry.path()));
        }
    }
}

fn is_in_snapshot(path: &Path) -> bool {
    path.iter().any(|name| name == "snapshots")
}

fn registry(sandbox: &TestSandbox, path: &str) -> String {
    format!("{}{path}", sandbox.address("schema_registry_url"))
}

fn contents(sandbox: &TestSandbox, restores: bool) -> BTreeSet<String> {
    let mut contents = BTreeSet::from([sandbox.run("snapshot list --json")]);
    if restores {
        sandbox.run("snapshot restore one --yes");
    }
    contents.extend(sandbox.records("orders").iter().map(|record| record.to_string()));
    let schemas: Vec<serde_json::Value> =
        ureq::get(registry(sandbox, "/schemas")).call().unwrap().body_mut().read_json().unwrap();
    contents.extend(schemas.iter().map(|schema| schema.to_string()));
    let run_file = fs::read(sandbox.serve.data_dir.join("run.json")).unwrap();
    let run_file: serde_json::Value = serde_json::from_slice(&run_file).unwrap();
    contents.insert(run_file["cluster_id"].as_str().unwrap().to_owned());
    contents.insert(sandbox.run("config show orders --json"));
    contents
}

#[test]
fn a_flipped_bit_in_any_kind_of_file_gives_the_right_data_or_a_notice() {
    let intact = TestSandbox::start(&[]);
    intact.run("topic create orders");
    for value in ["a", "b", "c"] {
        intact.produce("orders", [json!({"value": value})]);
        let schema = json!({"type": "record", "name": value, "fields": []}).to_string();
        ureq::post(registry(&intact, &format!("/subjects/{value}/versions")))
            .send_json(json!({"schema": schema}))
            .unwrap();
    }
    let key = intact.json("key create --save kit");
    intact.run("snapshot save one");
    let expected = contents(&intact, false);
    intact.run("stop");
    let mut kinds = BTreeMap::new();
    collect_kinds(&intact.serve.data_dir, &mut kinds);
    assert!(
        ["ca-key.pem", "cluster-id", "last-schema", ".log", "schemas.journal", "saved .log"]
            .iter()
            .all(|kind| kinds.contains_key(*kind))
    );

    for (size, path) in kinds.into_values() {
        let (home, path) = (tempfile::tempdir().unwrap(), path.strip_prefix(intact.home.path()).unwrap());
        copy_tree(intact.home.path(), home.path());
        let mut bytes = fs::read(home.path().join(path)).unwrap();
        bytes[size as usize * 3 / 5] ^= 1;
        fs::write(home.path().join(path), bytes).unwrap();

        let sandbox = TestSandbox { serve: Serve::start(home.path(), &[]), home };
        let (found, status) = (contents(&sandbox, is_in_snapshot(path)), sandbox.json("status --json"));
        assert!(found.is_subset(&expected), "{path:?}: {:?}", found.difference(&expected));
        let is_reported = sandbox.run("status").contains("damaged");
        assert!(found == expected || found.len() + 1 == expected.len() && is_reported, "{path:?}: {status}");
        let login = [
            ("bootstrap.servers", status["sasl_bootstrap"].as_str().unwrap()),
            ("sasl.username", "token"),
            ("sasl.password", key["api_key"].as_str().unwrap()),
        ];
        let settings = sandbox.home.path().join("kit/kcat.conf");
        assert_eq!(topics_with(&settings, &login, timeout()).unwrap(), ["orders"], "{path:?}");
    }
}
