//! `kill -9` at seeded moments. `HUBDECK_TEST_KILLS=200` runs the long series.
//!
//! Every record holds its own offset, so a handful of numbers describe all that a sandbox should hold.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use kacrab_protocol::generated::describe_configs_request::DescribeConfigsResource;
use kacrab_protocol::generated::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kacrab_protocol::generated::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kacrab_protocol::generated::*;
use kacrab_protocol::record::batch::decode_batches;

use crate::support::process::{Serve, hubdeck, run};
use crate::support::wire::{Client, accepted, batch, text};

const KILLS_PER_SEED: u64 = 5;
const RECORDS_PER_BATCH: i64 = 3;
const KEYS: i64 = 7;
const RETAINED_BYTES: i64 = 2000;
/// No record takes more, with its share of a batch's header.
const RECORD_BYTES_MAX: i64 = 50;
const COUNTED_CONFIG: &str = "file.delete.delay.ms";
const TOPIC_RESOURCE: i8 = 2;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Work {
    /// Writes to the topic of this name.
    Produce(&'static str),
    Commit,
    Configure,
    /// Creates a topic, writes to it and deletes it, in turn.
    Churn,
}

const WORK: [Work; 6] = [
    Work::Produce("kept"),
    Work::Produce("trimmed"),
    Work::Produce("compacted"),
    Work::Commit,
    Work::Configure,
    Work::Churn,
];

/// How many steps each kind of work has taken.
type Steps = [i64; WORK.len()];

impl Work {
    fn step(self, client: &mut Client, taken: i64) -> io::Result<()> {
        match (self, taken % 3) {
            (Self::Produce(topic), _) => write(client, topic, taken * RECORDS_PER_BATCH),
            (Self::Commit, _) => commit(client, taken + 1),
            (Self::Configure, _) => configure(client, taken + 1),
            (Self::Churn, 0) => client.create(&["passing"], 1, &[]),
            (Self::Churn, 1) => write(client, "passing", 0),
            (Self::Churn, _) => client.delete("passing"),
        }
    }

    /// Derived from the stored data, which is also checked. For `Churn` it is only the step within a cycle.
    fn steps_taken(self, client: &mut Client) -> i64 {
        match self {
            Self::Produce(topic) => check_records(client, topic) / RECORDS_PER_BATCH,
            Self::Commit => {
                let request =
                    OffsetFetchRequestData::default().with_group_id(text("readers")).with_topics(None);
                client.call(&request).unwrap().topics[0].partitions[0].committed_offset
            }
            Self::Configure => {
                let resource = DescribeConfigsResource::default()
                    .with_resource_type(TOPIC_RESOURCE)
                    .with_resource_name(text("kept"))
                    .with_configuration_keys(Some(vec![text(COUNTED_CONFIG)]));
                let answer =
                    client.call(&DescribeConfigsRequestData::default().with_resources(vec![resource]));
                answer.unwrap().results[0].configs[0].value.as_ref().unwrap().as_str().parse().unwrap()
            }
            Self::Churn if client.offsets(&["passing"], -1).is_err() => 0,
            Self::Churn => 1 + check_records(client, "passing") / RECORDS_PER_BATCH,
        }
    }
}

fn write(client: &mut Client, topic: &str, first_offset: i64) -> io::Result<()> {
    let record = |offset: i64| (Some((offset % KEYS).to_string().into()), offset.to_string().into());
    let records = batch((first_offset..first_offset + RECORDS_PER_BATCH).map(record))?;
    client.produce(topic, 0, &records).map(|given| assert_eq!(given, first_offset, "in {topic}"))
}

fn commit(client: &mut Client, offset: i64) -> io::Result<()> {
    let partitions = vec![OffsetCommitRequestPartition::default().with_committed_offset(offset)];
    let topic = OffsetCommitRequestTopic::default().with_name(text("kept")).with_partitions(partitions);
    let request = OffsetCommitRequestData::default().with_group_id(text("readers")).with_topics(vec![topic]);
    accepted(client.call(&request)?.topics[0].partitions[0].error_code)
}

fn configure(client: &mut Client, value: i64) -> io::Result<()> {
    let config =
        AlterableConfig::default().with_name(text(COUNTED_CONFIG)).with_value(Some(value.to_string().into()));
    let resource =
        AlterConfigsResource::default().with_resource_type(TOPIC_RESOURCE).with_resource_name(text("kept"));
    let request = IncrementalAlterConfigsRequestData::default()
        .with_resources(vec![resource.with_configs(vec![config])]);
    accepted(client.call(&request)?.responses[0].error_code)
}

/// Returns where the topic ends.
fn check_records(client: &mut Client, topic: &str) -> i64 {
    let [start, end] = [-2, -1].map(|which| client.offsets(&[topic], which).unwrap()[0]);
    let (mut held, mut next) = (Vec::new(), start);
    while next < end {
        // Retention goes on meanwhile.
        let Ok(fetched) = client.fetch(topic, 0, next) else {
            assert!(client.offsets(&[topic], -2).unwrap()[0] > next, "{topic} cannot be read at {next}");
            return check_records(client, topic);
        };
        for batch in decode_batches(&mut fetched.records.unwrap()).unwrap() {
            for record in batch.records {
                let offset = batch.base_offset + i64::from(record.offset_delta);
                assert_eq!(record.value.unwrap(), offset.to_string(), "in {topic}");
                held.push(offset);
            }
            next = batch.base_offset + i64::from(batch.last_offset_delta) + 1;
        }
    }
    let expected_count = match topic {
        "compacted" => KEYS,
        "trimmed" => (end - start).max(RETAINED_BYTES / RECORD_BYTES_MAX),
        _ => end,
    };
    assert!(
        held.ends_with(&Vec::from_iter((end - expected_count).max(0)..end)),
        "{topic} ends at {end}, and has {held:?}"
    );
    end
}

struct KillTest<'a> {
    home: &'a Path,
    random: fastrand::Rng,
    steps: Steps,
}

impl KillTest<'_> {
    fn start(&self) -> (Serve, Client) {
        let serve = Serve::start(self.home, &["--plan", "open"]);
        let client = Client::connect(&serve.bootstrap).unwrap();
        (serve, client)
    }

    fn run_command(&self, args: &[&str]) -> bool {
        run(hubdeck(self.home).args(args).arg("--yes"), "").code == Some(0)
    }

    fn prepare(&self) {
        let (_serve, mut client) = self.start();
        let (rolls, retained) = (("segment.ms", "10"), RETAINED_BYTES.to_string());
        client.create(&["kept"], 1, &[rolls, (COUNTED_CONFIG, "0")]).unwrap();
        client.create(&["trimmed"], 1, &[rolls, ("retention.bytes", &retained)]).unwrap();
        let compacts = [rolls, ("cleanup.policy", "compact"), ("min.cleanable.dirty.ratio", "0")];
        client.create(&["compacted"], 1, &compacts).unwrap();
        commit(&mut client, 0).unwrap();
    }

    /// Starts again, and returns what the sandbox holds.
    fn inspect(&self) -> Steps {
        let (_serve, mut client) = self.start();
        let status = run(hubdeck(self.home).args(["status", "--json"]), "").succeeded();
        assert!(!status.contains("damaged") && !status.contains("out of service"), "{status}");
        WORK.map(|work| work.steps_taken(&mut client))
    }

    fn kill_during_work(&mut self) {
        let ((serve, _), pause) = (self.start(), Duration::from_millis(self.random.u64(20..400)));
        let clients = WORK.map(|_| Client::connect(&serve.bootstrap).unwrap());
        let mut acknowledged = self.steps;
        std::thread::scope(|scope| {
            for ((work, taken), mut client) in WORK.into_iter().zip(&mut acknowledged).zip(clients) {
                scope.spawn(move || {
                    let error = loop {
                        match work.step(&mut client, *taken) {
                            Ok(()) => *taken += 1,
                            Err(error) => break error,
                        }
                        std::thread::sleep(Duration::from_micros(500));
                    };
                    assert_ne!(error.kind(), io::ErrorKind::InvalidInput, "{work:?} was refused: {error}");
                });
            }
            // This runs retention and compaction.
            scope.spawn(|| while self.run_command(&["fast-forward", "1s"]) {});
            std::thread::sleep(pause);
            drop(serve);
        });
        self.steps = self.inspect();
        for ((work, held), acknowledged) in WORK.into_iter().zip(self.steps).zip(acknowledged) {
            let unacknowledged =
                if work == Work::Churn { (held - acknowledged).rem_euclid(3) } else { held - acknowledged };
            assert!((0..=1).contains(&unacknowledged), "{work:?}: {held} held, {acknowledged} acknowledged");
        }
    }

    fn kill_during_restore(&mut self) {
        let ((serve, mut client), saved) = (self.start(), self.steps);
        let saving = Instant::now();
        assert!(self.run_command(&["snapshot", "save", "earlier"]));
        // A restore takes about twice as long as a save.
        let pause = saving.elapsed().mul_f64(self.random.f64() * 3.0);
        for (work, taken) in WORK.into_iter().zip(&mut self.steps) {
            work.step(&mut client, *taken).unwrap();
            *taken = work.steps_taken(&mut client);
        }
        let is_acknowledged = std::thread::scope(|scope| {
            let restore = scope.spawn(|| self.run_command(&["snapshot", "restore", "earlier"]));
            std::thread::sleep(pause);
            drop(serve);
            restore.join().unwrap()
        });
        let held = self.inspect();
        assert!(
            held == saved || !is_acknowledged && held == self.steps,
            "{held:?}, from {:?} to {saved:?}",
            self.steps
        );
        self.steps = held;
    }
}

#[test]
fn every_acknowledged_record_offset_and_config_survives_a_kill_at_any_moment() {
    let kills: u64 = std::env::var("HUBDECK_TEST_KILLS").map_or(10, |count| count.parse().unwrap());
    for seed in 0..kills.div_ceil(KILLS_PER_SEED) {
        println!("seed {seed}");
        let home = tempfile::tempdir().unwrap();
        let mut test =
            KillTest { home: home.path(), random: fastrand::Rng::with_seed(seed), steps: Steps::default() };
        test.prepare();
        let restore_at = test.random.u64(1..KILLS_PER_SEED);
        for kill in 0..KILLS_PER_SEED {
            if kill == restore_at { test.kill_during_restore() } else { test.kill_during_work() }
        }
    }
}
