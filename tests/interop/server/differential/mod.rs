//! The same random requests to the sandbox and to Apache Kafka must get the same answers.

mod cluster;
mod peer;

use std::time::{SystemTime, UNIX_EPOCH};

use fastrand::Rng;
use tempfile::tempdir;

use crate::support::process::Serve;
use crate::support::wait_for;
use crate::tools::provided;
use peer::Peer;

type Config = (&'static str, &'static str);

#[derive(Debug, Clone)]
struct NewRecord {
    key: Option<String>,
    value: Option<String>,
    timestamp: i64,
}

#[derive(Debug, Clone)]
enum Step {
    Create {
        partitions: i32,
        replication_factor: i16,
        configs: Vec<Config>,
    },
    Delete,
    Grow {
        total: i32,
    },
    Alter {
        operation: i8,
        config: Config,
    },
    DescribeConfigs,
    Produce(Vec<NewRecord>),
    /// Sends the sequence number this far from the right one.
    ProduceIdempotently {
        records: Vec<NewRecord>,
        skew: i32,
    },
    /// Begins a transaction, or adds to the open one.
    ProduceInTransaction(Vec<NewRecord>),
    EndTransaction {
        commits: bool,
    },
    Fetch {
        offset: i64,
        isolation_level: i8,
    },
    ListOffset {
        timestamp: i64,
        isolation_level: i8,
    },
    DeleteRecords {
        offset: i64,
    },
    CommitOffset {
        offset: i64,
        metadata_bytes: usize,
    },
    FetchOffset,
    /// For everyone, on the topic or the group.
    AddAcl {
        is_on_group: bool,
        operation: i8,
        is_allowed: bool,
    },
    RemoveAcls,
}

/// What a broker is to a partition. Where no broker has the role, the leader stands in.
#[derive(Debug, Clone, Copy)]
enum Role {
    Leader,
    Follower,
    Stranger,
}

/// None of them makes Kafka delete or compact while the test runs.
const CONFIGS: &[Config] = &[
    ("cleanup.policy", "compact"),
    ("cleanup.policy", "delete"),
    ("cleanup.policy", "shred"),
    ("max.message.bytes", "300"),
    ("max.message.bytes", "-1"),
    ("message.timestamp.type", "LogAppendTime"),
    ("message.timestamp.before.max.ms", "7200000"),
    ("retention.ms", "864000000"),
    ("retention.ms", "soon"),
    ("segment.bytes", "1000"),
    ("min.cleanable.dirty.ratio", "0.25"),
    ("min.insync.replicas", "3"),
    ("no.such.key", "1"),
];

const MINUTE_MS: i64 = 60_000;

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Far from every limit, so that it does not matter when each broker is asked.
fn random_time(rng: &mut Rng, start_ms: i64) -> i64 {
    start_ms
        + pick(rng, &[-10, -10, -10, -10, -20, -20, -20, -30, -30, -30, -200, 200]) * MINUTE_MS
        + rng.i64(0..5)
}

fn random_step(rng: &mut Rng, start_ms: i64) -> Step {
    let records = |rng: &mut Rng| {
        let record = |rng: &mut Rng| NewRecord {
            key: (rng.u8(..10) > 0).then(|| format!("key-{}", rng.u8(..5))),
            value: (rng.u8(..10) > 0).then(|| "v".repeat(rng.usize(..120))),
            timestamp: random_time(rng, start_ms),
        };
        (0..rng.u8(1..4)).map(|_| record(rng)).collect()
    };
    match rng.u8(..100) {
        0..8 => Step::Create {
            partitions: pick(rng, &[0, 1, 2, 2, 2]),
            replication_factor: pick(rng, &[-1, 0, 1, 2, 2, 3, 4]),
            configs: Vec::from_iter(rng.bool().then(|| pick(rng, CONFIGS))),
        },
        8 => Step::Delete,
        9..11 => Step::Grow { total: rng.i32(1..4) },
        11..17 => Step::Alter { operation: pick(rng, &[0, 0, 1, 1, 2]), config: pick(rng, CONFIGS) },
        17..19 => Step::DescribeConfigs,
        19..35 => Step::Produce(records(rng)),
        35..45 => Step::ProduceIdempotently { records: records(rng), skew: pick(rng, &[0, 0, 0, -1, 2]) },
        45..55 => Step::ProduceInTransaction(records(rng)),
        55..60 => Step::EndTransaction { commits: rng.bool() },
        60..78 => Step::Fetch { offset: rng.i64(-1..15), isolation_level: rng.i8(0..2) },
        78..90 => {
            let time = random_time(rng, start_ms);
            Step::ListOffset { timestamp: pick(rng, &[-1, -2, time]), isolation_level: rng.i8(0..2) }
        }
        90..92 => Step::DeleteRecords { offset: rng.i64(-2..8) },
        92..96 => Step::CommitOffset { offset: rng.i64(0..50), metadata_bytes: pick(rng, &[0, 5, 5000]) },
        _ => Step::FetchOffset,
    }
}

fn compare_on_one_broker(seed: u64, steps: usize) {
    compare(&provided("HUBDECK_TEST_KAFKA"), seed, steps, random_step);
}

/// `kafka` lists every broker, by id. Even seeds use transaction version 2.
fn compare(kafka: &str, seed: u64, steps: usize, next_step: fn(&mut Rng, i64) -> Step) {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &["--brokers", &kafka.split(',').count().to_string()]);
    let start_ms = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64;
    let prefix = format!("same-{seed}-{start_ms}");
    let [mut ours, mut kafka] =
        [&serve.bootstrap, kafka].map(|bootstrap| Peer::connect(bootstrap, &prefix, seed.is_multiple_of(2)));
    let (mut rng, mut history) = (Rng::with_seed(seed), Vec::new());
    for _ in 0..steps {
        let topic = format!("{prefix}{}", pick(&mut rng, &["a", "a", "a", "a", "b.b", "b.b", "b.b", "b_b"]));
        let (partition, step) = (pick(&mut rng, &[0, 0, 0, 0, 1, 1, 2]), next_step(&mut rng, start_ms));
        let role = match (rng.u8(..8), &step) {
            (0, _) => Role::Stranger,
            // Kafka's followers serve reads too, a little behind the leader.
            (1, step) if !matches!(step, Step::Fetch { .. }) => Role::Follower,
            _ => Role::Leader,
        };
        let [answer, expected] = [&mut ours, &mut kafka].map(|peer| {
            peer.aim_at(&topic, partition, role);
            peer.take(&topic, partition, &step)
        });
        history.push(format!("{topic}/{partition} at a {role:?} {step:?} => {expected}"));
        assert_eq!(answer, expected, "seed {seed}, after:\n{}", history.join("\n"));
        // Kafka answers these before their effect shows.
        if let Step::Create { .. }
        | Step::Delete
        | Step::Grow { .. }
        | Step::Alter { .. }
        | Step::AddAcl { .. }
        | Step::RemoveAcls
        | Step::EndTransaction { .. } = step
        {
            kafka.settle();
        }
        if let Step::Delete = step {
            let offsets = |peer: &mut Peer| {
                (0..3).map(|partition| peer.take(&topic, partition, &Step::FetchOffset)).collect::<Vec<_>>()
            };
            wait_for("Kafka to drop the topic's offsets", || {
                (offsets(&mut ours) == offsets(&mut kafka)).then_some(())
            });
        }
    }
    let successes = history.iter().filter(|line| line.contains("=> 0")).count();
    assert!(successes > steps / 4 && successes < steps, "{successes} of {steps} steps succeeded");
}

#[test]
fn random_requests_get_apache_kafkas_answers() {
    (1..=3).for_each(|seed| compare_on_one_broker(seed, 400));
}

#[test]
fn first_use_and_a_write_to_an_internal_topic_get_apache_kafkas_answers() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    let [ours, kafkas] = [&serve.bootstrap, &provided("HUBDECK_TEST_KAFKA")].map(|bootstrap| {
        let mut peer = Peer::connect(bootstrap, "first-use", false);
        let first_reply = peer.look_up("used.first", true);
        wait_for("the topic", || (peer.look_up("used.first", false) == 0).then_some(()));
        let colliding = peer.look_up("used_first", true);
        let write = Step::Produce(vec![NewRecord { key: Some("k".into()), value: None, timestamp: 0 }]);
        let writes = ["__consumer_offsets", "__transaction_state"].map(|topic| peer.take(topic, 0, &write));
        (first_reply, colliding, writes)
    });
    assert_eq!(ours, kafkas);
}

mod full {
    #[test]
    fn many_more_random_requests_get_apache_kafkas_answers() {
        (4..=30).for_each(|seed| super::compare_on_one_broker(seed, 600));
    }
}
