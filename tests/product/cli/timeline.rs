//! `timeline`.

use serde_json::Value;

use crate::support::scripted::broker::{ApiKey, ErrorCode, Step};
use crate::support::scripted::{Cluster, NEW_YEAR_MS, damage, numbers_in};

/// Each second has 100 records in partition 0. Partition 1 has 50 more in the third second.
fn four_seconds() -> Cluster {
    let cluster = Cluster::start(3, &[]);
    cluster.fill(0, (0..400).map(|number| number * 10), 70, 0);
    cluster.fill(1, 2000..2050, 20, 0);
    cluster
}

fn column(json: &str, name: &str) -> Vec<i64> {
    let rows: Vec<Value> = serde_json::from_str(json).unwrap();
    rows.iter().map(|row| row[name].as_i64().unwrap()).collect()
}

#[test]
fn offsets_give_the_counts_without_a_record_being_fetched() {
    let cluster = four_seconds();
    let finished = cluster.run_scripted("timeline orders --every 1s --json", "");
    assert!(finished.stderr.contains("estimated from offsets"), "{finished:?}");
    let json = finished.succeeded();
    assert_eq!(column(&json, "messages"), [100, 100, 150, 100]);
    assert_eq!(column(&json, "from"), [0, 1000, 2000, 3000].map(|ms| NEW_YEAR_MS + ms));
    assert!(json.contains(r#""estimate":true"#) && !json.contains("hits"), "{json}");
    assert_eq!(cluster.broker.take_fetched_bytes(), 0);

    let counts = |flags: &str| {
        column(&cluster.run(&format!("timeline orders --json {flags}"), "").succeeded(), "messages")
    };
    assert_eq!((counts("").len(), counts("").iter().sum::<i64>()), (40, 450));
    assert_eq!(counts("--every 1s --partition 1-2"), [50]);
    let range = format!("--every 1s --from {} --until {}", NEW_YEAR_MS + 500, NEW_YEAR_MS + 2010);
    assert_eq!(counts(&range), [50, 100, 11]);
    assert_eq!(counts(&format!("{range} --exact")), [50, 100, 11]);
    assert_eq!(counts("--every 1s --newest 120"), [20, 100]);
    assert!(
        cluster
            .run("timeline orders --every 1s", "")
            .succeeded()
            .contains(&format!("150                  {}", "█".repeat(40)))
    );
}

#[test]
fn a_search_is_counted_exactly_even_where_timestamps_are_out_of_order() {
    let cluster = four_seconds();
    cluster.append(0, [(NEW_YEAR_MS - 1500, 2049), (-1, 2049)], 0);
    let finished = cluster.run("timeline orders --every 1s --json --regex ^(2049|10)$", "");
    assert!(finished.stderr.contains("leaves out 1 hit without a timestamp"), "{finished:?}");
    assert_eq!(column(&finished.succeeded(), "hits"), [1, 0, 1, 0, 1, 0]);
    let exact = cluster.run("timeline orders --every 1s --json --exact", "").succeeded();
    assert_eq!(column(&exact, "messages"), [1, 0, 100, 100, 150, 100]);
    assert!(exact.contains(r#""estimate":false"#));
}

#[test]
fn old_brokers_and_moving_leaders_give_the_same_counts() {
    let cluster = four_seconds();
    let counts =
        || column(&cluster.run_scripted("timeline orders --every 1s --json", "").succeeded(), "messages");
    let moved =
        [Step::Pass, Step::MoveLeaders, Step::Fail(ErrorCode::NotLeaderOrFollower), Step::Pass, Step::HangUp];
    cluster.broker.play_steps(ApiKey::ListOffsets, &moved);
    assert_eq!(counts(), [100, 100, 150, 100]);
    cluster.broker.serve_up_to(ApiKey::ListOffsets, 6);
    assert_eq!(counts(), [100, 100, 150, 100]);
}

#[test]
fn what_could_not_be_counted_is_reported() {
    let cluster = four_seconds();
    cluster.broker.play(|cue| match cue.key {
        ApiKey::ListOffsets if cue.broker == 2 => Step::Fail(ErrorCode::LeaderNotAvailable),
        _ => Step::Pass,
    });
    let finished = cluster.run_scripted("timeline orders --json", "");
    assert!(finished.code == Some(1) && finished.stderr.contains("did not answer"), "{finished:?}");

    cluster.broker.play(|_| Step::Pass);
    cluster.broker.edit_fetches(damage(70, 2, 1));
    let finished = cluster.run_scripted("timeline orders --json --exact", "");
    assert!(finished.code == Some(1) && finished.stderr.contains("offsets 70 to 139"), "{finished:?}");
    assert_eq!(column(&finished.stdout, "messages").iter().sum::<i64>(), 380);
}

#[test]
fn an_empty_topic_an_absurd_timestamp_and_bad_options_are_handled() {
    let cluster = Cluster::start(2, &[("message.timestamp.after.max.ms", "9223372036854775807")]);
    assert_eq!(cluster.run("timeline orders --json", "").succeeded().trim(), "[]");
    cluster.append(0, [(0, 1)], 0);
    cluster.append(0, [(i64::MAX, 2)], 0);
    for flags in ["", "--exact"] {
        let json = cluster.run(&format!("timeline orders --json {flags}"), "").succeeded();
        assert_eq!(column(&json, "messages").iter().sum::<i64>(), 2, "{flags}");
    }
    for (line, problem) in [
        ("orders --every 1s", "Choose a longer step"),
        ("orders --every 0", "longer than 0 ms"),
        ("orders --partition 1-2", "has no partition 2"),
        ("orders --partition 3-1", "runs backwards"),
        ("nowhere", "there is no topic nowhere"),
    ] {
        let finished = cluster.run(&format!("timeline {line}"), "");
        assert!(finished.code != Some(0) && finished.stderr.contains(problem), "{finished:?}");
    }
}

#[test]
fn browse_takes_ranges_of_partitions() {
    let cluster = Cluster::start(6, &[]);
    (0..6).for_each(|partition| cluster.fill(partition, [partition.into()], 1, 0));
    let lines = cluster.run("browse orders --oldest 9 --partition 0,2-4 --partition 3", "").succeeded();
    assert_eq!(numbers_in(&lines), [0, 2, 3, 4]);
}

#[test]
fn the_sandbox_estimates_within_large_batches_only_if_they_are_short_beside_a_bar() {
    let cluster = Cluster::start(1, &[]);
    // Each batch spans 70 ms. Its first record is early, and the rest are at its end.
    let time = |number: i64| number / 700 * 70 + if number % 700 == 0 { 0 } else { 69 };
    cluster.fill(0, (0..21_000).map(time), 700, 60);
    cluster.fill(0, (0..700).map(|number| if number < 699 { 3000 } else { 4999 }), 700, 60);
    let counts = |json: String| column(&json, "messages");
    let line = "timeline orders --every 1s --json";
    assert_eq!(counts(cluster.run(line, "").succeeded()), [10_000, 10_000, 1000, 699, 1]);
    let exact = [9801, 9800, 1399, 699, 1];
    assert_eq!(counts(cluster.run(&format!("{line} --exact"), "").succeeded()), exact);
    assert_eq!(counts(cluster.run_scripted(line, "").succeeded()), exact);
}
