//! A write keeps the bytes and the order of its records.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use serde_json::json;

use crate::support::scripted::broker::{ApiKey, ErrorCode, RequestInfo, Step};
use crate::support::scripted::{Cluster, in_parallel, numbers_in, records_in, write_keys};
use crate::support::window::assert_in_no_file;

const PARTITIONS: i64 = 3;
const RECORDS: i64 = 3000;

/// Small batches, so that a script has many requests to spoil.
pub const SMALL_BATCHES: [(&str, &str); 1] = [("max.message.bytes", "4000")];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Writer {
    Produce,
    WithoutIdempotence,
    Copy,
}

fn input() -> String {
    let line = |n: i64| format!("{}\n", json!({"partition": n % PARTITIONS, "value": n.to_string()}));
    (0..RECORDS).map(line).collect()
}

/// Checks that each partition holds a prefix of its input, and returns how many records that is.
#[track_caller]
fn stored_prefix(cluster: &Cluster, case: &str) -> i64 {
    let stored = records_in(&cluster.run("browse orders --all", "").succeeded());
    assert!(
        stored.iter().all(|(partition, offset, n)| *n == offset * PARTITIONS + partition),
        "{case}: {stored:?}"
    );
    stored.len() as i64
}

pub fn resume_id(message: &str) -> Option<&str> {
    Some(message.split_once("--resume ")?.1.trim())
}

/// Writes under the script and, if that fails, resumes as the error message says. Returns that message.
fn write_and_resume(
    writer: Writer,
    case: &str,
    mut script: impl FnMut(RequestInfo) -> Step + Send + 'static,
) -> Option<String> {
    let (cluster, is_repaired) =
        (Cluster::start(PARTITIONS as i32, &SMALL_BATCHES), Arc::new(AtomicBool::new(false)));
    let repaired = is_repaired.clone();
    cluster.broker.play(move |cue| match cue.key {
        ApiKey::InitProducerId if writer == Writer::WithoutIdempotence => {
            Step::Fail(ErrorCode::ClusterAuthorizationFailed)
        }
        ApiKey::Produce if !repaired.load(Ordering::SeqCst) => script(cue),
        _ => Step::Pass,
    });
    let command = if writer == Writer::Copy {
        cluster.run(&format!("topic create source --partitions {PARTITIONS}"), "").succeeded();
        cluster.run("produce source --file - --exact", &input()).succeeded();
        format!("copy source --source sandbox --as orders --yes --target {}", cluster.broker.bootstrap)
    } else {
        format!("produce orders --file - --exact -b {}", cluster.broker.bootstrap)
    };
    let finished = cluster.run(&command, &input());
    let (case, stored) = (format!("{case}, {writer:?}: {}", finished.stderr), stored_prefix(&cluster, case));
    if finished.code == Some(0) {
        assert_eq!(stored, RECORDS, "{case}");
        return None;
    }
    is_repaired.store(true, Ordering::SeqCst);
    let Some(id) = resume_id(&finished.stderr) else {
        assert!(stored == 0 && finished.stderr.contains("No messages were sent"), "{case}");
        return Some(finished.stderr);
    };
    cluster.run(&format!("{command} --resume {id}"), &input()).succeeded();
    assert_eq!(stored_prefix(&cluster, &case), RECORDS, "{case}");
    let again = cluster.run(&format!("{command} --resume {id}"), &input());
    assert!(again.code == Some(1) && again.stderr.contains("nothing to resume"), "{again:?}");
    Some(finished.stderr)
}

const WRITERS: [Writer; 3] = [Writer::Produce, Writer::WithoutIdempotence, Writer::Copy];

#[test]
fn under_any_faults_a_write_stores_a_prefix_of_its_input_and_can_be_resumed() {
    in_parallel(0..20u64, |seed| {
        let (mut random, writer) = (fastrand::Rng::with_seed(seed), WRITERS[seed as usize % 3]);
        let refusals = [ErrorCode::InvalidRecord, ErrorCode::TopicAuthorizationFailed];
        let refusal = (seed >= 12).then(|| (random.usize(0..12), refusals[random.usize(0..2)]));
        let mut silences = 0;
        let failure =
            write_and_resume(writer, &format!("seed {seed}"), move |cue| match (refusal, random.u8(0..30)) {
                (Some((number, code)), _) if cue.number == number => Step::Fail(code),
                (_, 0) => Step::MoveLeaders,
                (_, 1) => Step::Fail(ErrorCode::NotLeaderOrFollower),
                (_, 2) => Step::Fail(ErrorCode::NotEnoughReplicas),
                (_, 3) => Step::Fail(ErrorCode::RequestTimedOut),
                (_, 4) => Step::HangUp,
                (_, 5) => Step::LoseAnswer,
                (_, 6) if std::mem::replace(&mut silences, 1) == 0 => Step::Silence,
                _ => Step::Pass,
            });
        assert!(
            failure.is_none() || refusal.is_some() || writer == Writer::WithoutIdempotence,
            "seed {seed}: {failure:?}"
        );
    });
}

#[test]
fn a_batch_that_is_stored_despite_an_error_is_not_repeated_when_the_next_one_is_refused() {
    // One record to a batch, for which librdkafka would have several batches under way.
    let line = |n: i64| format!("{}\n", json!({"key": "k".repeat(3000), "value": n.to_string()}));
    in_parallel(1..6, |first| {
        let cluster = Cluster::start(1, &SMALL_BATCHES);
        cluster.broker.play(move |cue| match cue.number.checked_sub(first) {
            Some(0) if cue.key == ApiKey::Produce => {
                // So that later batches can be under way before the answer comes.
                std::thread::sleep(std::time::Duration::from_millis(100));
                Step::FailAfterwards(ErrorCode::NotLeaderOrFollower)
            }
            Some(1) if cue.key == ApiKey::Produce => Step::Fail(ErrorCode::NotEnoughReplicas),
            _ => Step::Pass,
        });
        cluster.run_scripted("produce orders --file -", &String::from_iter((0..30).map(line))).succeeded();
        let stored = numbers_in(&cluster.run("browse orders --all", "").succeeded());
        assert_eq!(stored, Vec::from_iter(0..30), "request {first}");
    });
}

#[test]
fn large_records_are_stored_once_under_any_mix_of_retriable_faults() {
    let line = |n: i64| {
        format!("{}\n", json!({"partition": n % PARTITIONS, "key": "k".repeat(3000), "value": n.to_string()}))
    };
    in_parallel(0..8, |seed| {
        let (cluster, mut random) =
            (Cluster::start(PARTITIONS as i32, &SMALL_BATCHES), fastrand::Rng::with_seed(seed));
        cluster.broker.play(move |cue| match random.u8(0..16) {
            _ if cue.key != ApiKey::Produce => Step::Pass,
            0 | 1 => Step::FailAfterwards(ErrorCode::NotEnoughReplicasAfterAppend),
            2 | 3 => Step::Fail(ErrorCode::NotEnoughReplicas),
            4 => Step::MoveLeaders,
            5 => Step::LoseAnswer,
            _ => Step::Pass,
        });
        let input = String::from_iter((0..60).map(line));
        cluster.run_scripted("produce orders --file - --exact", &input).succeeded();
        assert_eq!(stored_prefix(&cluster, &format!("seed {seed}")), 60);
    });
}

#[test]
fn a_single_record_is_stored_once_whatever_happens_to_its_first_requests() {
    let unsure = [Step::LoseAnswer, Step::FailAfterwards(ErrorCode::NotLeaderOrFollower), Step::HangUp];
    let next = [Step::Pass, Step::Fail(ErrorCode::NotEnoughReplicas), Step::Fail(ErrorCode::InvalidRecord)];
    in_parallel(unsure.into_iter().flat_map(|first| next.map(|second| [first, second])), |steps| {
        let (cluster, input) = (Cluster::start(1, &[]), r#"{"value": "7"}"#);
        cluster.broker.play_steps(ApiKey::Produce, &steps);
        let finished = cluster.run_scripted("produce orders --file -", input);
        assert_eq!(finished.code, Some(i32::from(steps[1] == next[2])), "{steps:?}: {finished:?}");
        if finished.code == Some(1) {
            let id = resume_id(&finished.stderr).expect(&finished.stderr);
            cluster.run_scripted(&format!("produce orders --file - --resume {id}"), input).succeeded();
        }
        assert_eq!(numbers_in(&cluster.run("browse orders --all", "").succeeded()), [7], "{steps:?}");
    });
}

#[test]
fn a_connections_compression_applies_to_one_record_and_to_several() {
    in_parallel(["gzip", "snappy", "lz4", "zstd"], |codec| {
        let (cluster, padding) = (Cluster::start(1, &[]), " ".repeat(2000));
        let home = cluster.home.path();
        std::fs::write(home.join("settings"), format!("bootstrap.servers={}", cluster.serve.bootstrap))
            .unwrap();
        cluster.run("connection import settings --name work", "").succeeded();
        let file = home.join("connections.json");
        let mut saved: serde_json::Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        saved["connections"][0]["properties"] = json!({"compression.type": codec});
        std::fs::write(file, saved.to_string()).unwrap();
        for numbers in [0..1, 1..5] {
            let lines = numbers.map(|n| format!("{}\n", json!({"key": padding, "value": n.to_string()})));
            cluster.run("produce orders --file - -c work", &String::from_iter(lines)).succeeded();
        }
        assert_eq!(numbers_in(&cluster.run("browse orders --all", "").succeeded()), [0, 1, 2, 3, 4]);
        assert_in_no_file(&cluster.serve.data_dir, &padding);
    });
}

const KEYS: i64 = 70;
const SOURCE_PARTITIONS: i64 = 7;

#[test]
fn keyed_records_stay_together_and_in_order_through_two_failures() {
    in_parallel(0..12u64, |seed| {
        let (cluster, writer) =
            (Cluster::start(PARTITIONS as i32, &SMALL_BATCHES), WRITERS[seed as usize % 3]);
        let line = |n: i64| {
            let (key, partition) = ((n % KEYS).to_string(), n % SOURCE_PARTITIONS);
            format!("{}\n", json!({"partition": partition, "key": key, "value": n.to_string()}))
        };
        let input: String = (0..RECORDS).map(line).collect();
        let command = if writer == Writer::Copy {
            cluster.run(&format!("topic create source --partitions {SOURCE_PARTITIONS}"), "").succeeded();
            cluster.run("produce source --file - --exact", &input).succeeded();
            format!("copy source --source sandbox --as orders --yes --target {}", cluster.broker.bootstrap)
        } else {
            format!("produce orders --file - -b {}", cluster.broker.bootstrap)
        };
        let mut resume = String::new();
        for attempt in 0..3 {
            let mut random = fastrand::Rng::with_seed(seed * 3 + attempt);
            let last = random.usize(2..5);
            cluster.broker.play(move |cue| match (cue.key, random.u8(0..12)) {
                (ApiKey::InitProducerId, _) if writer == Writer::WithoutIdempotence => {
                    Step::Fail(ErrorCode::ClusterAuthorizationFailed)
                }
                (key, _) if key != ApiKey::Produce => Step::Pass,
                _ if attempt < 2 && cue.number == last => Step::LoseAnswer,
                _ if attempt < 2 && cue.number > last => Step::Fail(ErrorCode::InvalidRecord),
                (_, 0) => Step::MoveLeaders,
                (_, 1) => Step::FailAfterwards(ErrorCode::NotLeaderOrFollower),
                (_, 2) => Step::Fail(ErrorCode::NotEnoughReplicas),
                _ => Step::Pass,
            });
            let finished = cluster.run(&format!("{command} {resume}"), &input);
            let case = format!("seed {seed}, attempt {attempt}: {}", finished.stderr);
            assert_eq!(finished.code, Some(i32::from(attempt < 2)), "{case}");
            resume = resume_id(&finished.stderr).map(|id| format!("--resume {id}")).unwrap_or_default();

            let stored = numbers_in(&cluster.run("browse orders --all", "").succeeded());
            for key in 0..KEYS {
                let of_key = Vec::from_iter(stored.iter().copied().filter(|n| n % KEYS == key));
                let all = Vec::from_iter((key..RECORDS).step_by(KEYS as usize));
                assert!(all.starts_with(&of_key) && (attempt < 2 || all == of_key), "{case}: {of_key:?}");
            }
        }
        assert_eq!(split_keys(&cluster), [""; 0], "seed {seed}");
    });
}

#[test]
fn a_transient_failure_is_retried_on_any_request() {
    let steps = [
        Step::Fail(ErrorCode::NotLeaderOrFollower),
        Step::FailAfterwards(ErrorCode::NotLeaderOrFollower),
        Step::FailAfterwards(ErrorCode::KafkaStorageError),
        Step::Fail(ErrorCode::NotEnoughReplicas),
        Step::LoseAnswer,
    ];
    for (step, at) in steps.into_iter().flat_map(|step| [0, 4].map(|at| (step, at))) {
        in_parallel(WRITERS, |writer| {
            let script = move |cue: RequestInfo| if cue.number == at { step } else { Step::Pass };
            let failure = write_and_resume(writer, &format!("{step:?} at {at}"), script);
            assert_eq!(
                failure.is_some(),
                (writer, step) == (Writer::WithoutIdempotence, Step::LoseAnswer),
                "{failure:?}"
            );
        });
    }
}

#[test]
fn a_lasting_failure_names_its_cause_and_resuming_finds_what_was_never_confirmed() {
    let lasting = [
        (Step::Fail(ErrorCode::NotEnoughReplicas), "in-sync replicas"),
        (Step::LoseAnswer, "may have arrived"),
    ];
    in_parallel(
        lasting.into_iter().flat_map(|case| WRITERS.map(|writer| (case, writer))),
        |((step, words), writer)| {
            let failure =
                write_and_resume(writer, words, move |cue| if cue.number >= 6 { step } else { Step::Pass });
            assert!(
                failure.as_ref().is_some_and(|message| message.contains(words)),
                "{writer:?}: {failure:?}"
            );
        },
    );
}

#[test]
fn records_without_a_key_or_a_partition_are_resumed_too() {
    let cluster = Cluster::start(PARTITIONS as i32, &SMALL_BATCHES);
    let input: String = (0..5000).map(|n| format!("{}\n", json!({"value": n.to_string()}))).collect();
    cluster.broker.play_steps(
        ApiKey::Produce,
        &[[Step::Pass; 7].as_slice(), &[Step::Fail(ErrorCode::InvalidRecord)]].concat(),
    );
    let failed = cluster.run_scripted("produce orders --file -", &input);
    let resume = format!("produce orders --file - --resume {}", resume_id(&failed.stderr).unwrap());
    assert!(
        cluster.run_scripted(&resume, &input[input.find('\n').unwrap()..]).stderr.contains("now has 4,999")
    );
    cluster.run_scripted(&resume, &input).succeeded();
    let stored = numbers_in(&cluster.run("browse orders --all", "").succeeded());
    assert_eq!(crate::support::scripted::sorted(stored), Vec::from_iter(0..5000));
}

pub fn lines_for(keys: std::ops::Range<i64>, is_tombstone: bool) -> String {
    let line = |key: String| format!("{}\n", json!({"key": key, "value": (!is_tombstone).then_some(&key)}));
    keys.map(|key| line(key.to_string())).collect()
}

/// The keys whose records lie in more than one partition.
pub fn split_keys(cluster: &Cluster) -> Vec<String> {
    let lines = cluster.run("browse orders --all", "").succeeded();
    let records = lines.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let places = std::collections::BTreeSet::from_iter(
        records.map(|record| (record["key"].to_string(), record["partition"].as_i64())),
    );
    let places = Vec::from_iter(places);
    places.windows(2).filter(|pair| pair[0].0 == pair[1].0).map(|pair| pair[0].0.clone()).collect()
}

#[test]
fn keys_go_where_the_topics_own_producer_puts_them() {
    for (partitioner, known) in
        [("consistent_random", 8), ("consistent_random", 5000), ("fnv1a_random", 50), ("murmur2_random", 0)]
    {
        let cluster = Cluster::start(6, &[]);
        write_keys(&cluster, partitioner, 0..known);
        cluster.run("produce orders --file -", &lines_for(0..60, true)).succeeded();
        write_keys(&cluster, partitioner, 0..60);
        assert_eq!(split_keys(&cluster), [""; 0], "{partitioner} with {known} keys");
    }
}

#[test]
fn where_no_partitioner_fits_known_keys_keep_their_partitions_and_new_ones_need_a_choice() {
    let cluster = Cluster::start(6, &[]);
    let placed: String = (0..60)
        .map(|key| format!("{}\n", json!({"partition": key % 6, "key": key.to_string(), "value": "1"})))
        .collect();
    cluster.run("produce orders --file - --exact", &placed).succeeded();
    cluster.run("produce orders --file -", &lines_for(0..30, true)).succeeded();
    let asked = cluster.run("produce orders --file -", &lines_for(30..90, false));
    assert!(asked.code == Some(1) && asked.stderr.contains("--partitioner"), "{asked:?}");
    assert_eq!(cluster.run("browse orders --all", "").succeeded().lines().count(), 90, "nothing was sent");
    cluster.run("produce orders --file - --partitioner crc32", &lines_for(30..90, false)).succeeded();
    write_keys(&cluster, "consistent", 60..90);
    assert_eq!(split_keys(&cluster), [""; 0]);
}

fn grow_to_five_partitions(cluster: &Cluster) {
    let grown = kacrab_protocol::generated::create_partitions_request::CreatePartitionsTopic::default();
    let grown = grown.with_name("orders".to_owned().into()).with_count(5).with_assignments(None);
    let request = kacrab_protocol::generated::CreatePartitionsRequestData::default().with_topics(vec![grown]);
    crate::support::wire::Client::connect(&cluster.serve.bootstrap).unwrap().call(&request).unwrap();
}

#[test]
fn a_tombstone_finds_a_key_from_before_the_topic_grew() {
    let cluster = Cluster::start(3, &[]);
    write_keys(&cluster, "consistent", 0..100);
    grow_to_five_partitions(&cluster);
    cluster.run("produce orders --file -", &lines_for(0..120, true)).succeeded();
    write_keys(&cluster, "consistent", 100..120);
    assert_eq!(split_keys(&cluster), [""; 0]);
}

#[test]
fn a_copy_into_fewer_partitions_sends_a_tombstone_to_its_key_or_asks() {
    let cluster = Cluster::start(3, &[]);
    write_keys(&cluster, "consistent", 0..100);
    grow_to_five_partitions(&cluster);
    cluster.run("topic create source --partitions 12", "").succeeded();
    cluster.run("produce source --file -", &lines_for(0..100, true)).succeeded();
    let copy = "copy source --source sandbox --as orders --yes";
    cluster.run(copy, "").succeeded();
    assert_eq!(split_keys(&cluster), [""; 0]);

    let line =
        |key: i64| format!("{}\n", json!({"partition": key % 5, "key": key.to_string(), "value": "1"}));
    cluster.run("produce orders --file - --exact", &String::from_iter((100..300).map(line))).succeeded();
    let asked = cluster.run(copy, "");
    assert!(asked.code == Some(1) && asked.stderr.contains("--partitioner"), "{asked:?}");
    assert_eq!(cluster.run("browse orders --all", "").succeeded().lines().count(), 400, "nothing was sent");
    cluster.run(&format!("{copy} --partitioner fnv1a"), "").succeeded();
    assert_eq!(split_keys(&cluster), [""; 0]);
}

#[test]
fn a_copy_from_the_sandbox_fits_the_targets_default_replication_factor() {
    let cluster = Cluster::start(1, &[("min.insync.replicas", "2")]);
    let preview = |target: &str| {
        cluster
            .run(&format!("copy orders --source sandbox --target {target} --as copy --dry-run"), "")
            .succeeded()
    };
    let said = preview(&cluster.broker.bootstrap);
    assert!(
        said.contains("replication factor 1. It will override") && said.contains("is 1 in place of 2"),
        "{said}"
    );
    assert!(!preview("sandbox").contains("in place of"));
}

#[test]
fn a_copy_takes_the_sources_replication_factor_unless_another_is_asked_for() {
    let cluster = Cluster::start(1, &[("min.insync.replicas", "2")]);
    let preview = |more: &str| {
        let command = format!("copy orders --source {} --as copy --dry-run {more}", cluster.broker.bootstrap);
        cluster.run(&command, "").succeeded()
    };
    let same = preview("");
    assert!(
        same.contains("replication factor 2. It will override") && !same.contains("min.insync"),
        "{same}"
    );
    let fewer = preview("--replication-factor 1");
    assert!(
        fewer.contains("replication factor 1. It will override")
            && fewer.contains("min.insync.replicas is 1 in place of 2"),
        "{fewer}"
    );
}

#[test]
fn a_copy_that_reads_and_writes_on_several_connections_keeps_each_partitions_order() {
    let (source, target) = (Cluster::start(4, &[]), Cluster::start(4, &[]));
    (0..4).for_each(|partition| source.fill(partition, (partition.into()..84_000).step_by(4), 1000, 200));
    source.broker.play(|cue| match cue.key {
        ApiKey::Fetch if cue.number % 7 == 3 => Step::HangUp,
        _ => Step::Pass,
    });
    target.run("fault add --lose-reply --share 20%", "").succeeded();
    let (from, to) = (&source.broker.bootstrap, &target.serve.bootstrap);
    target.run(&format!("copy orders --source {from} --target {to} --yes"), "").succeeded();
    let stored = records_in(&target.run("browse orders --all", "").succeeded());
    assert_eq!(stored.len(), 84_000);
    assert!(stored.iter().all(|(partition, offset, number)| *number == offset * 4 + partition));

    source.broker.play(|cue| match cue.key {
        ApiKey::Fetch if cue.number == 2 => Step::Fail(ErrorCode::TopicAuthorizationFailed),
        _ => Step::Pass,
    });
    let refused = source.run_scripted("browse orders --all", "");
    assert!(refused.code == Some(1) && refused.stderr.contains("Read permission"), "{}", refused.stderr);
}

#[test]
fn batches_stay_large_after_many_partitions_have_refused_one_as_too_large() {
    let (cluster, requests) = (Cluster::start(24, &SMALL_BATCHES), Arc::new(AtomicUsize::new(0)));
    let counted = requests.clone();
    cluster.broker.play(move |cue| {
        counted.fetch_add(usize::from(cue.key == ApiKey::Produce), Ordering::SeqCst);
        // So that the limit is found only by trying.
        if cue.key == ApiKey::DescribeConfigs { Step::HangUp } else { Step::Pass }
    });
    let line = |n: i64| format!("{}\n", json!({"partition": n % 24, "value": format!("{n:200}")}));
    cluster
        .run_scripted("produce orders --file - --exact", &String::from_iter((0..6000).map(line)))
        .succeeded();
    assert_eq!(records_in(&cluster.run("browse orders --all", "").succeeded()).len(), 6000);
    assert!(requests.load(Ordering::SeqCst) < 200, "{requests:?}");
}
