//! A read is complete, or it reports what is missing.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use std::sync::{LazyLock, mpsc};

use kacrab_protocol::generated::delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
use rdkafka::producer::Producer;

use crate::support::process::{Finished, Running, hubdeck};
use crate::support::scripted::broker::{ApiKey, ErrorCode, Step};
use crate::support::scripted::{
    Cluster, NEW_YEAR_MS, batch_size, begin_with, damage, in_parallel, numbers_in, records_in, sorted,
    transactional_producer,
};
use crate::support::timeout;

const WAYS_TO_READ: [&str; 3] = ["--all", "--oldest 100000", "--newest 100000"];

fn browse(cluster: &Cluster, flags: &str) -> Finished {
    cluster.run_scripted(&format!("browse orders {flags}"), "")
}

/// Whether the message names this offset as missing.
fn reports_missing(message: &str, partition: i64, offset: i64) -> bool {
    const PATTERN: &str = r"offsets? ([\d,]+)(?: to ([\d,]+))? of partition (\d+)|(?:all of p|P)artitions? ([\d, and]+?)(?: did not answer|[,.] |\.$)";
    static PLACES: LazyLock<regex::Regex> = LazyLock::new(|| regex::Regex::new(PATTERN).unwrap());
    let number = |text: regex::Match| text.as_str().replace(',', "").parse::<i64>().unwrap();
    PLACES.captures_iter(message.trim()).any(|found| match found.get(1) {
        Some(first) => {
            let last = found.get(2).unwrap_or(first);
            number(found.get(3).unwrap()) == partition && (number(first)..=number(last)).contains(&offset)
        }
        None => found[4].split([',', ' ']).any(|word| word == partition.to_string()),
    })
}

#[test]
fn under_any_faults_a_read_is_complete_or_reports_its_gaps() {
    in_parallel(0..18u64, |seed| {
        let (cluster, mut random) = (Cluster::start(3, &[]), fastrand::Rng::with_seed(seed));
        let per_batch = random.usize(5..60);
        (0..3)
            .for_each(|partition| cluster.fill(partition, (partition.into()..900).step_by(3), per_batch, 0));
        let all = records_in(&browse(&cluster, "--all").succeeded());
        // Answers of one batch each give the script many fetches to spoil.
        cluster
            .broker
            .edit_fetches(|part| part.records = part.records.take().map(|records| first_batch(&records)));
        let lasting =
            [None, None, None, Some(Step::Empty), Some(Step::HangUp), Some(Step::Silence)][seed as usize / 3];
        let (from, mut silences) = (random.usize(0..8), 0);
        cluster.broker.play(move |cue| {
            let is_fetch = cue.key == ApiKey::Fetch;
            match random.u8(0..24) {
                _ if is_fetch && cue.broker == 2 && cue.number >= from && lasting.is_some() => {
                    lasting.unwrap()
                }
                _ if !is_fetch && cue.key != ApiKey::ListOffsets => Step::Pass,
                0..4 if is_fetch => Step::Empty,
                4 if lasting.is_none() => Step::MoveLeaders,
                5 => Step::Fail(ErrorCode::NotLeaderOrFollower),
                6 => Step::Fail(ErrorCode::KafkaStorageError),
                7 => Step::HangUp,
                8 => Step::LoseAnswer,
                9 if is_fetch && std::mem::replace(&mut silences, 1) == 0 => Step::Silence,
                _ => Step::Pass,
            }
        });
        let finished = browse(&cluster, WAYS_TO_READ[seed as usize % 3]);
        let read = records_in(&finished.stdout);
        let distinct = BTreeSet::from_iter(&read);
        assert!(
            distinct.len() == read.len() && read.iter().all(|record| all.contains(record)),
            "seed {seed}"
        );
        assert_eq!(finished.code, Some(i32::from(lasting.is_some())), "seed {seed}: {}", finished.stderr);
        for record @ (partition, offset, _) in &all {
            let is_named = reports_missing(&finished.stderr, *partition, *offset);
            assert_ne!(distinct.contains(record), is_named, "seed {seed}, {record:?}: {}", finished.stderr);
        }
    });
}

fn first_batch(records: &bytes::Bytes) -> bytes::Bytes {
    records.slice(..batch_size(records).unwrap_or(0))
}

#[test]
fn empty_fetches_before_the_end_are_retried() {
    in_parallel(["delete", "compact"], |policy| {
        let cluster = Cluster::start(1, &[("cleanup.policy", policy)]);
        // With one timestamp for all, the time index says nothing of the later records.
        (0..10)
            .for_each(|batch| cluster.append(0, (batch * 10..batch * 10 + 10).map(|n| (NEW_YEAR_MS, n)), 0));
        cluster
            .broker
            .edit_fetches(|part| part.records = part.records.take().map(|records| first_batch(&records)));
        for flags in WAYS_TO_READ {
            cluster.broker.play_steps(ApiKey::Fetch, &[[Step::Pass].as_slice(), &[Step::Empty; 6]].concat());
            assert_eq!(
                sorted(numbers_in(&browse(&cluster, flags).succeeded())),
                Vec::from_iter(0..100),
                "{flags}"
            );
        }
    });
}

#[test]
fn empty_answers_on_a_compacted_topic_are_not_taken_for_its_end() {
    const REFUSED: Step = Step::Fail(ErrorCode::TopicAuthorizationFailed);
    // More than it takes to confirm a hole.
    const MANY: usize = 8;
    let no_lookup_fails = (ApiKey::Metadata, None, Step::Pass);
    // The case, the version of ListOffsets, the records' time, the empty answers, and one kind of lookup.
    let cases = [
        ("a short pause", 8, NEW_YEAR_MS, 4, no_lookup_fails),
        ("Kafka 2.8", 6, NEW_YEAR_MS, 4, no_lookup_fails),
        ("no timestamps", 8, -1, 4, no_lookup_fails),
        ("Kafka 4.0", 10, NEW_YEAR_MS, MANY, no_lookup_fails),
        ("hidden configs", 8, NEW_YEAR_MS, MANY, (ApiKey::DescribeConfigs, None, REFUSED)),
        ("no first timestamp", 8, NEW_YEAR_MS, MANY, (ApiKey::ListOffsets, Some(0), REFUSED)),
        ("no greatest timestamp", 8, NEW_YEAR_MS, MANY, (ApiKey::ListOffsets, Some(-3), REFUSED)),
        ("no local start", 8, NEW_YEAR_MS, MANY, (ApiKey::ListOffsets, Some(-4), REFUSED)),
        ("a remote tier", 8, NEW_YEAR_MS, MANY, (ApiKey::ListOffsets, Some(-4), Step::Offset(50))),
    ];
    in_parallel(cases, |(case, version, time, mut empties, (key, asked, step))| {
        let cluster = Cluster::start(1, &[("cleanup.policy", "compact")]);
        // The first record has the greatest timestamp, so the time index says nothing of the others.
        (0..6).for_each(|batch| cluster.append(0, (batch * 10..batch * 10 + 10).map(|n| (time, n)), 0));
        cluster.broker.serve_up_to(ApiKey::ListOffsets, version);
        cluster
            .broker
            .edit_fetches(|part| part.records = part.records.take().map(|records| first_batch(&records)));
        cluster.broker.play(move |cue| match (cue.key, cue.asked) {
            (ApiKey::Fetch, Some(40)) if empties > 0 => {
                empties -= 1;
                Step::Empty
            }
            request if request == (key, asked) => step,
            _ => Step::Pass,
        });
        assert_eq!(numbers_in(&browse(&cluster, "--all").succeeded()), Vec::from_iter(0..60), "{case}");
    });
}

#[test]
fn following_from_a_time_misses_no_record_that_is_written_while_it_starts() {
    in_parallel(0..4, |lookup| {
        let cluster = Cluster::start(1, &[]);
        cluster.fill(0, [0], 1, 0);
        let ((pause, paused), (go_on, may_go_on)) = (mpsc::channel(), mpsc::channel());
        let mut has_fetched = false;
        cluster.broker.play(move |cue| {
            let is_first_fetch = cue.key == ApiKey::Fetch && !std::mem::replace(&mut has_fetched, true);
            if is_first_fetch || cue.key == ApiKey::ListOffsets && cue.number == lookup && !has_fetched {
                pause.send(is_first_fetch).unwrap();
                may_go_on.recv().unwrap_or(());
            }
            Step::Pass
        });
        let mut command = hubdeck(cluster.home.path());
        let from = (NEW_YEAR_MS + 10).to_string();
        command.args([
            "browse",
            "orders",
            "--all",
            "--follow",
            "--from",
            &from,
            "-b",
            &cluster.broker.bootstrap,
        ]);
        let mut browse = Running(command.stdout(Stdio::piped()).spawn().unwrap());
        for number in 10.. {
            let is_first_fetch = paused.recv_timeout(timeout()).unwrap();
            cluster.fill(0, [number], 1, 0);
            go_on.send(()).unwrap();
            if is_first_fetch {
                break;
            }
        }
        let first = BufReader::new(browse.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        assert_eq!(numbers_in(&first), [10], "written before lookup {lookup}");
    });
}

#[test]
fn a_log_whose_last_records_were_compacted_away_ends_after_a_few_fetches() {
    let cluster = Cluster::start(1, &[("cleanup.policy", "compact"), ("delete.retention.ms", "0")]);
    cluster.run("produce orders --file -", "{\"key\":\"a\",\"value\":\"1\"}").succeeded();
    cluster.run("produce orders --file -", "{\"key\":\"b\",\"value\":null}").succeeded();
    for _ in 0..2 {
        cluster.run("fast-forward 2d --yes", "").succeeded();
    }
    // Kafka before 4.0 keeps no empty batch in the place of the last records.
    cluster.broker.serve_up_to(ApiKey::ListOffsets, 8);
    cluster.broker.edit_fetches(|part| {
        part.records = part
            .records
            .take()
            .map(|records| first_batch(&records))
            .filter(|batch| batch.starts_with(&[0; 8]));
    });
    for flags in WAYS_TO_READ {
        cluster
            .broker
            .play(|cue| if cue.key == ApiKey::Fetch && cue.number > 9 { Step::HangUp } else { Step::Pass });
        assert_eq!(numbers_in(&browse(&cluster, flags).succeeded()), [1], "{flags}");
    }
}

#[test]
fn a_damaged_batch_costs_only_its_own_records_and_is_reported() {
    const BASE_OFFSET: usize = 7;
    const LAST_OFFSET_DELTA: usize = 26;
    let cluster = Cluster::start(1, &[]);
    cluster.fill(0, 0..100, 10, 0);
    let flips = [
        (BASE_OFFSET - 5, 1),
        (BASE_OFFSET - 7, 0x80),
        (BASE_OFFSET, 1),
        (BASE_OFFSET, 0x10),
        (BASE_OFFSET, 0x08),
        (LAST_OFFSET_DELTA - 3, 0x40),
        (LAST_OFFSET_DELTA, 0x08),
        (70, 0x01),
    ];
    for ((at, bits), base) in flips.into_iter().flat_map(|flip| [0, 40, 90].map(|base| (flip, base))) {
        cluster.broker.edit_fetches(damage(base, at, bits));
        for flags in WAYS_TO_READ {
            let finished = browse(&cluster, flags);
            let case = format!("byte {at}, bits {bits}, batch {base}, {flags}: {}", finished.stderr);
            let read = records_in(&finished.stdout);
            let expected = (0..100).filter(|n| !(base..base + 10).contains(n)).map(|n| (0, n, n));
            assert_eq!((finished.code, sorted(read)), (Some(1), expected.collect()), "{case}");
            assert!(
                (0..100).all(|n| reports_missing(&finished.stderr, 0, n) == (base..base + 10).contains(&n)),
                "{case}"
            );
        }
    }
    cluster.broker.edit_fetches(damage(40, BASE_OFFSET - 5, 1));
    assert_eq!(
        numbers_in(&browse(&cluster, "--oldest 20").succeeded()),
        Vec::from_iter(0..20),
        "far from it"
    );
}

/// Runs `browse --all` over 20 MB, and calls `meanwhile` once it is under way.
fn browse_during(cluster: &Cluster, meanwhile: impl FnOnce()) -> (Option<i32>, String) {
    cluster
        .broker
        .edit_fetches(|part| part.records = part.records.take().map(|records| first_batch(&records)));
    let mut command = hubdeck(cluster.home.path());
    command.args(["browse", "orders", "--all", "-b", &cluster.broker.bootstrap]);
    let mut browse = Running(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    let mut output = BufReader::new(browse.0.stdout.take().unwrap());
    output.fill_buf().unwrap();
    meanwhile();
    std::io::copy(&mut output, &mut std::io::sink()).unwrap();
    let mut message = String::new();
    browse.0.stderr.take().unwrap().read_to_string(&mut message).unwrap();
    (browse.0.wait().unwrap().code(), message)
}

#[test]
fn records_that_are_deleted_during_a_reading_are_reported() {
    let cluster = Cluster::start(1, &[]);
    cluster.fill(0, 0..2000, 10, 10_000);
    let (code, message) = browse_during(&cluster, || {
        let up_to = DeleteRecordsPartition::default().with_offset(1900);
        let topic =
            DeleteRecordsTopic::default().with_name("orders".to_owned().into()).with_partitions(vec![up_to]);
        let request =
            kacrab_protocol::generated::DeleteRecordsRequestData::default().with_topics(vec![topic]);
        crate::support::wire::Client::connect(&cluster.serve.bootstrap).unwrap().call(&request).unwrap();
    });
    assert!(
        code == Some(1) && message.contains("were deleted before") && message.contains("to 1,899 of"),
        "{message}"
    );
}

#[test]
fn a_snapshot_that_is_restored_during_a_reading_is_reported_whether_it_is_shorter_or_longer() {
    in_parallel([(1000, 2000), (0, 3000)], |(shared, restored)| {
        let cluster = Cluster::start(1, &[]);
        cluster.fill(0, 0..shared, 10, 10_000);
        cluster.run("snapshot save common", "").succeeded();
        cluster.fill(0, (shared..restored).map(|number| -number).filter(|_| shared == 0), 10, 10_000);
        cluster.run("snapshot save other", "").succeeded();
        cluster.run("snapshot restore common --yes", "").succeeded();
        cluster.fill(0, shared..2000, 10, 10_000);
        let (code, message) = browse_during(&cluster, || {
            cluster.run("snapshot restore other --yes", "").succeeded();
        });
        assert!(
            code == Some(1) && message.contains("Partition 0 changed while the topic was being read"),
            "{message}"
        );
    });
}

#[test]
fn a_topic_that_is_recreated_during_a_read_is_reported() {
    let cluster = Cluster::start(1, &[]);
    cluster.fill(0, 0..2000, 10, 10_000);
    let (code, message) = browse_during(&cluster, || {
        cluster.run("topic delete orders --yes", "").succeeded();
        cluster.run("topic create orders", "").succeeded();
        cluster.fill(0, 0..2000, 1000, 0);
    });
    assert!(code == Some(1) && message.contains("deleted while it was read"), "{message}");
}

#[test]
fn moved_leaders_and_controllers_are_followed() {
    let cluster = Cluster::start(2, &[]);
    cluster.fill(0, 0..5, 5, 0);
    let moved = [
        Step::Fail(ErrorCode::NotLeaderOrFollower),
        Step::MoveLeaders,
        Step::Fail(ErrorCode::OffsetNotAvailable),
    ];
    cluster.broker.play_steps(ApiKey::ListOffsets, &moved);
    assert_eq!(numbers_in(&browse(&cluster, "--all").succeeded()), [0, 1, 2, 3, 4]);
    cluster.broker.play_steps(ApiKey::ListOffsets, &moved);
    assert!(
        cluster.run_scripted("topic list --json", "").succeeded().replace(' ', "").contains("\"messages\":5")
    );
    for (key, command) in
        [(ApiKey::CreateTopics, "topic create other"), (ApiKey::DeleteTopics, "topic delete other --yes")]
    {
        cluster.broker.play_steps(key, &[Step::Fail(ErrorCode::NotController); 2]);
        cluster.run_scripted(command, "").succeeded();
        assert_eq!(cluster.run("topic list", "").succeeded().contains("other"), key == ApiKey::CreateTopics);
    }
}

#[test]
fn a_time_range_is_read_to_the_end_of_the_partition() {
    let cluster = Cluster::start(1, &[]);
    cluster.fill(0, 0..10, 10, 0);
    cluster.fill(0, 100_000..101_200, 50, 10_000);
    cluster.fill(0, 10..20, 10, 0);
    for flags in WAYS_TO_READ {
        let printed = browse(&cluster, &format!("{flags} --until {}", NEW_YEAR_MS + 50)).succeeded();
        assert_eq!(sorted(numbers_in(&printed)), Vec::from_iter(0..20), "{flags}");
    }
}

#[test]
fn a_time_range_ends_early_only_among_records_that_the_broker_has_stamped() {
    let cluster = Cluster::start(1, &[]);
    cluster.fill(0, [0, 900_000, 1], 1, 0);
    cluster.run("config set orders message.timestamp.type=LogAppendTime --yes", "").succeeded();
    cluster.fill(0, 2..500, 10, 10_000);
    let until =
        |ms: i64| numbers_in(&browse(&cluster, &format!("--all --until {}", NEW_YEAR_MS + ms)).succeeded());
    assert_eq!(until(10), [0, 1]);
    let read_to_the_end = cluster.broker.take_fetched_bytes();
    assert_eq!(until(1_000_000), [0, 900_000, 1]);
    assert!(cluster.broker.take_fetched_bytes() * 10 < read_to_the_end);
}

#[test]
fn an_odd_timestamp_hides_nothing() {
    const FAR: i64 = 1_000_000_000;
    for (odd_at, odd_time) in
        [(0, NEW_YEAR_MS + FAR), (500, NEW_YEAR_MS + FAR), (999, 1), (995, 1), (999, -1)]
    {
        for per_batch in [1000, 333, 1] {
            let cluster = Cluster::start(2, &[]);
            // Partition 0 has the oldest and the newest records, and partition 1 those in between.
            let number = |at: i64| if at < 500 { at } else { at + 1000 };
            let records = Vec::from_iter(
                (0..1000)
                    .map(|at| (if at == odd_at { odd_time } else { NEW_YEAR_MS + number(at) }, number(at))),
            );
            let (ends, middle) = ([&records[..8], &records[992..]], &records[8..992]);
            let batches = ends[0].chunks(per_batch).chain([middle]).chain(ends[1].chunks(per_batch));
            let batches =
                if per_batch == 1 { Vec::from_iter(batches) } else { records.chunks(per_batch).collect() };
            batches.into_iter().for_each(|batch| cluster.append(0, batch.iter().copied(), 0));
            cluster.fill(1, 500..1500, 100, 0);
            let case = format!("{odd_time} at {odd_at}, batches of {per_batch}");
            assert_eq!(
                numbers_in(&browse(&cluster, "--newest 100").succeeded()),
                Vec::from_iter((1900..2000).rev()),
                "{case}"
            );
            assert_eq!(
                numbers_in(&browse(&cluster, "--oldest 100").succeeded()),
                Vec::from_iter(0..100),
                "{case}"
            );
        }
    }
}

#[test]
fn merging_by_time_fetches_at_most_three_times_what_reading_all_does() {
    // Large batches that exceed the memory of a merge, and many small partitions.
    in_parallel(
        [(100, 100, 100, 4000), (100, 100, 20, 4000), (2000, 10, 5, 0)],
        |(partitions, each, per_batch, padding)| {
            let cluster = Cluster::start(partitions as i32, &[]);
            let total = partitions * each;
            (0..partitions).for_each(|at| {
                cluster.fill(at as i32, (at..total).step_by(partitions as usize), per_batch, padding)
            });
            browse(&cluster, "--all").succeeded();
            let all = cluster.broker.take_fetched_bytes();
            for (flag, count) in
                [("--oldest", total), ("--newest", total), ("--oldest", 100), ("--newest", total / 3)]
            {
                let expected = (0..count).map(|at| if flag == "--oldest" { at } else { total - 1 - at });
                assert!(
                    numbers_in(&browse(&cluster, &format!("{flag} {count}")).succeeded())
                        .into_iter()
                        .eq(expected)
                );
                let fetched = cluster.broker.take_fetched_bytes();
                assert!(
                    fetched <= 3 * all,
                    "{flag} {count} of {partitions} partitions: {fetched} bytes against {all}"
                );
            }
        },
    );
}

#[test]
fn an_open_transaction_leaves_out_only_its_own_records() {
    let cluster = Cluster::start(1, &[]);
    let [open, other] = ["open", "other"].map(|id| transactional_producer(&cluster, id));
    cluster.fill(0, 0..10, 10, 0);
    begin_with(&open, -1);
    begin_with(&other, -2);
    cluster.fill(0, 10..510, 100, 0);
    other.abort_transaction(timeout()).unwrap();
    begin_with(&other, 510);
    cluster.fill(0, 511..1010, 100, 0);
    other.commit_transaction(timeout()).unwrap();
    for is_batch_by_batch in [false, true] {
        if is_batch_by_batch {
            cluster
                .broker
                .edit_fetches(|part| part.records = part.records.take().map(|records| first_batch(&records)));
        }
        for flags in WAYS_TO_READ {
            let finished = browse(&cluster, flags);
            assert!(
                finished.stderr.contains("1 message in a transaction that is still open is left out"),
                "{finished:?}"
            );
            assert_eq!(sorted(numbers_in(&finished.succeeded())), Vec::from_iter(0..1010), "{flags}");
        }
    }
    let said = cluster.run("copy orders --source sandbox --as copy", "").succeeded();
    assert!(said.contains("Copied 1,010 messages") && said.contains("still open"), "{said}");
}

#[test]
fn following_goes_past_an_open_transaction_and_prints_it_once_it_is_committed() {
    let cluster = Cluster::start(1, &[]);
    let [first, second] = ["first", "second"].map(|id| transactional_producer(&cluster, id));
    begin_with(&first, 100);
    cluster.fill(0, [0], 1, 0);
    begin_with(&second, 1);
    second.commit_transaction(timeout()).unwrap();
    let mut command = hubdeck(cluster.home.path());
    let mut browse = Running(
        command.args(["browse", "orders", "--all", "--follow"]).stdout(Stdio::piped()).spawn().unwrap(),
    );
    let mut lines = BufReader::new(browse.0.stdout.take().unwrap()).lines();
    let mut next =
        |count: usize| Vec::from_iter(lines.by_ref().take(count).flat_map(|line| numbers_in(&line.unwrap())));
    assert_eq!(next(2), [0, 1]);
    begin_with(&second, 101);
    cluster.fill(0, [2, 3], 1, 0);
    assert_eq!(next(2), [2, 3]);
    second.commit_transaction(timeout()).unwrap();
    first.commit_transaction(timeout()).unwrap();
    assert_eq!(next(2), [100, 101]);
    cluster.fill(0, [4], 1, 0);
    assert_eq!(next(1), [4]);
}

#[test]
fn records_that_a_search_cannot_be_tried_on_are_counted_and_can_be_listed() {
    let cluster = Cluster::start(1, &[]);
    let lines = [
        r#"{"value":{"n":1}}"#,
        r#"{"value":"text"}"#,
        r#"{"value_base64":"AAAAAAcCYf8A"}"#,
        r#"{"value_base64":"3q2+7w=="}"#,
    ];
    let lines = lines.join("\n");
    cluster.run("produce orders --file -", &lines).succeeded();
    let search = |flags: &str| cluster.run(&format!("browse orders --all {flags}"), "");
    let outcome = |flags: &str| {
        (search(flags).code, search(&format!("{flags} --unsearched")).succeeded().lines().count())
    };
    assert_eq!(outcome("--find absent"), (Some(1), 2));
    assert!(search("--find absent").stderr.contains("2 messages could not be decoded"));
    assert_eq!(outcome("--find absent --value-format hex"), (Some(0), 0));
    assert_eq!(outcome("--where .value.n==1"), (Some(1), 3));
    assert_eq!(outcome("--where .offset==1"), (Some(0), 0), "the value is not needed");
    assert_eq!(outcome("--where .offset.x"), (Some(1), 4), "it fails on all");
}
