//! A flipped bit in every kind of file that the real program keeps, including those that the broker does not write.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::released::copy_tree;
use super::{Desk, topics_with};
use crate::support::PATIENCE;
use crate::support::process::Serve;

/// The largest file of each kind, by its name without numbers and ids.
fn collect_kinds(dir: &Path, kinds: &mut BTreeMap<String, (u64, PathBuf)>) {
    for entry in fs::read_dir(dir).unwrap().map(Result::unwrap) {
        let (name, size) = (entry.file_name().into_string().unwrap(), entry.metadata().unwrap().len());
        if entry.path().is_dir() {
            collect_kinds(&entry.path(), kinds);
        } else if size > 0 {
            let kind =
                name.split("-id-").next().unwrap().trim_start_matches(|letter: char| letter.is_ascii_digit());
            let largest = kinds.entry(kind.to_owned()).or_default();
            *largest = largest.clone().max((size, entry.path()));
        }
    }
}

fn registry(desk: &Desk, path: &str) -> String {
    format!("{}{path}", desk.address("schema_registry_url"))
}

fn facts(desk: &Desk) -> BTreeSet<String> {
    let mut facts = BTreeSet::from_iter(desk.records("orders").iter().map(|record| record.to_string()));
    let schemas: Vec<serde_json::Value> =
        ureq::get(registry(desk, "/schemas")).call().unwrap().body_mut().read_json().unwrap();
    facts.extend(schemas.iter().map(|schema| schema.to_string()));
    facts.insert(desk.address("cluster_id"));
    facts.insert(desk.run("config show orders --json"));
    facts.insert(desk.run("snapshot list --json"));
    facts
}

#[test]
fn a_flipped_bit_in_any_kind_of_file_gives_the_right_data_or_a_notice() {
    let sound = Desk::start(&[]);
    sound.run("topic create orders");
    for value in ["a", "b", "c"] {
        sound.produce("orders", [json!({"value": value})]);
        let schema = json!({"type": "record", "name": value, "fields": []}).to_string();
        ureq::post(registry(&sound, &format!("/subjects/{value}/versions")))
            .send_json(json!({"schema": schema}))
            .unwrap();
    }
    let key = sound.json("key create --save kit");
    sound.run("snapshot save one");
    let right = facts(&sound);
    sound.run("stop");
    let mut kinds = BTreeMap::new();
    collect_kinds(&sound.serve.data_dir, &mut kinds);
    assert!(["ca-key.pem", "cluster-id", "last-schema", ".log"].iter().all(|kind| kinds.contains_key(*kind)));

    for (size, path) in kinds.into_values() {
        let (home, path) = (tempfile::tempdir().unwrap(), path.strip_prefix(sound.home.path()).unwrap());
        copy_tree(sound.home.path(), home.path());
        let mut bytes = fs::read(home.path().join(path)).unwrap();
        bytes[size as usize * 3 / 5] ^= 1;
        fs::write(home.path().join(path), bytes).unwrap();

        let desk = Desk { serve: Serve::start(home.path(), &[]), home };
        let (found, status) = (facts(&desk), desk.json("status --json"));
        assert!(found.is_subset(&right), "{path:?}: {:?}", found.difference(&right));
        let is_reported = status["notices"].to_string().contains("damaged");
        assert!(found == right || found.len() + 1 == right.len() && is_reported, "{path:?}: {status}");
        let login = [
            ("bootstrap.servers", status["sasl_bootstrap"].as_str().unwrap()),
            ("sasl.username", "token"),
            ("sasl.password", key["api_key"].as_str().unwrap()),
        ];
        let settings = desk.home.path().join("kit/kcat.conf");
        assert_eq!(topics_with(&settings, &login, PATIENCE).unwrap(), ["orders"], "{path:?}");
    }
}
