//! The files that `produce` reads.

use std::path::Path;

use serde_json::Value;
use tempfile::tempdir;

use crate::support::process::{Finished, Serve, hubdeck, run};

fn command(home: &Path, args: &str, input: &str) -> Finished {
    run(hubdeck(home).current_dir(home).args(args.split(' ')), input)
}

fn stored(home: &Path, topic: &str, field: &str) -> Vec<Value> {
    let lines = command(home, &format!("browse {topic} --all"), "").succeeded();
    lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()[field].take()).collect()
}

#[test]
fn a_guessed_encoding_is_named_and_can_be_overridden() {
    let dir = tempdir().unwrap();
    let (home, _serve) = (dir.path(), Serve::start(dir.path(), &["--plan", "open"]));
    command(home, "topic create orders --partitions 1", "").succeeded();
    let csv = encoding_rs::SHIFT_JIS.encode("key,value\r\nA-1,東京都の山田さん\r\n").0;
    std::fs::write(home.join("japan.csv"), csv).unwrap();
    let preview = command(home, "produce orders --file japan.csv --dry-run", "");
    assert!(preview.stderr.contains("Shift_JIS: “A-1,東京都の山田さん”"), "{preview:?}");
    command(home, "produce orders --file japan.csv", "").succeeded();

    std::fs::write(home.join("euro.csv"), b"value\n5 \xa4\n").unwrap();
    let chosen = command(home, "produce orders --file euro.csv --encoding iso-8859-15", "");
    assert_eq!(chosen.stderr, "");
    let unknown = command(home, "produce orders --file euro.csv --encoding klingon", "");
    assert!(unknown.stderr.contains("no encoding has this name"), "{unknown:?}");
    assert_eq!(stored(home, "orders", "value"), ["東京都の山田さん", "5 €"]);
}

#[test]
fn odd_timestamps_are_refused_when_typed_and_kept_when_exported() {
    let dir = tempdir().unwrap();
    let (home, _serve) = (dir.path(), Serve::start(dir.path(), &["--plan", "open"]));
    for topic in ["source", "json", "csv"] {
        command(home, &format!("topic create {topic} --partitions 1"), "").succeeded();
    }
    for refused in [
        command(home, "produce source --file - --exact", "value,timestamp\na,1767225600\n"),
        command(home, "browse source --from 1767225600", ""),
        command(home, "browse source --until 1767225600", ""),
    ] {
        let readings = ["ambiguous", "2026-01-01T00:00:00Z", "1970-01-21T10:53:45.6Z"];
        assert!(readings.iter().all(|reading| refused.stderr.contains(reading)), "{refused:?}");
    }
    let times = "value,timestamp\na,1960-01-01T00:00:00.001Z\nb,1970-01-21T10:53:45.6Z\nc,-1\n";
    command(home, "produce source --file - --exact", times).succeeded();
    for (topic, export) in [("json", "browse source --all"), ("csv", "browse source --all --csv")] {
        let file = command(home, export, "").succeeded();
        command(home, &format!("produce {topic} --file - --exact"), &file).succeeded();
        let expected = [Value::from(-315_619_199_999i64), 1_767_225_600.into(), Value::Null];
        assert_eq!(stored(home, topic, "timestamp"), expected);
    }
}
