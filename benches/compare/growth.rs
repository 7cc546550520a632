//! How the broker's CPU time and the bytes that it writes grow with ten times the work.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use kacrab_protocol::KafkaUuid;
use kacrab_protocol::generated::consumer_group_heartbeat_request::TopicPartitions;
use kacrab_protocol::generated::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kacrab_protocol::generated::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kacrab_protocol::generated::{
    ConsumerGroupHeartbeatRequestData, DescribeLogDirsRequestData, IncrementalAlterConfigsRequestData,
    OffsetCommitRequestData,
};
use serde_json::{Value, json};

use crate::brokers::{Installation, Kind};
use crate::process::{Process, output_of, retry};
use crate::support::wire::{Client, accepted, batch, fetch_request, filler, produce_request, text};
use crate::table::{Table, Target};
use crate::{Result, Setup};

const TOPIC: &str = "growth";
/// Long enough for the sync, and any rewrite of a journal, that follow the work.
const SETTLING: Duration = Duration::from_millis(1500);

struct Load {
    name: &'static str,
    /// The smaller of its two sizes.
    size: usize,
    /// How many times the cost may grow.
    growth_max: f64,
    run: fn(&Sandbox<'_>, usize) -> Result<Cost>,
}

const LOADS: [Load; 6] = [
    Load { name: "500 new schemas, with N stored", size: 2000, growth_max: 1.5, run: schemas },
    Load { name: "Compaction of N keys", size: 400_000, growth_max: 12.0, run: compaction },
    Load { name: "N members join on the consumer protocol", size: 30, growth_max: 12.0, run: joins },
    Load { name: "N groups commit 50 offsets each", size: 1000, growth_max: 12.0, run: commits },
    Load { name: "librdkafka reads N partitions", size: 1000, growth_max: 12.0, run: wide_read },
    Load { name: "A fetch session follows N partitions", size: 1000, growth_max: 12.0, run: session },
];

/// By the name of each measure.
type Cost = BTreeMap<&'static str, f64>;

const CPU: &str = "CPU ms";
const WRITTEN: &str = "KiB written";
const MEMORY: &str = "peak MiB";

struct Sandbox<'a> {
    process: Process,
    installation: Installation<'a>,
}

impl Sandbox<'_> {
    fn measure(&self, work: impl FnOnce() -> Result) -> Result<Cost> {
        std::thread::sleep(SETTLING);
        self.process.take_peak_mib()?;
        let (written, mark) = (self.process.written_bytes()?, self.process.cpu_mark()?);
        work()?;
        std::thread::sleep(SETTLING);
        Ok(Cost::from([
            (CPU, self.process.cpu_seconds_since(&mark)? * 1000.0),
            (WRITTEN, (self.process.written_bytes()? - written) / 1024.0),
            (MEMORY, self.process.take_peak_mib()?),
        ]))
    }
}

pub fn run(setup: &Setup, table: &mut Table) -> Result {
    for load in LOADS.iter().filter(|load| load.name.contains(&setup.only)) {
        let size = setup.size.unwrap_or(load.size);
        for _ in 0..setup.rounds {
            let run = |size| -> Result<Cost> {
                let installation = Installation::new(setup, Kind::Hubdeck)?;
                (load.run)(&Sandbox { process: installation.launch()?, installation }, size)
            };
            let (small, large) = (run(size)?, run(10 * size)?);
            for (measure, small) in small {
                let mut record = |size: String, target, value| {
                    table.record(&format!("{}: {measure}, {size}", load.name), target, Kind::Hubdeck, value);
                };
                record(format!("N = {size}"), Target::None, small);
                record(format!("N = {}", 10 * size), Target::None, large[measure]);
                if measure != MEMORY {
                    record("growth".to_owned(), Target::Under(load.growth_max), large[measure] / small);
                }
            }
        }
    }
    Ok(())
}

/// Avro records of about 1 KB, each in a subject of its own.
fn schemas(sandbox: &Sandbox<'_>, stored: usize) -> Result<Cost> {
    let status = retry(|| output_of(sandbox.installation.hubdeck().args(["status", "--json"])))?;
    let status: Value = serde_json::from_str(&status)?;
    let url = status["schema_registry_url"].as_str().ok_or("the sandbox has no registry")?;
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let fields = Vec::from_iter((0..25).map(|at| json!({"name": format!("field_{at}"), "type": "string"})));
    let register = |number: usize| -> Result {
        let schema = json!({"type": "record", "name": format!("R{number}"), "fields": fields});
        let request = agent.post(format!("{url}/subjects/s{number}/versions"));
        request.send_json(json!({"schema": schema.to_string()}))?.body_mut().read_to_vec()?;
        Ok(())
    };
    (0..stored).try_for_each(register)?;
    sandbox.measure(|| (stored..stored + 500).try_for_each(register))
}

/// Every key is written twice, so compaction has finished when half of the bytes have gone.
fn compaction(sandbox: &Sandbox<'_>, keys: usize) -> Result<Cost> {
    const KEYS_PER_BATCH: usize = 1000;
    let mut client = sandbox.installation.connect()?;
    client.create(&[TOPIC], 1, &[])?;
    for first in (0..2 * keys).step_by(KEYS_PER_BATCH) {
        let record = |at: usize| (Some(format!("key-{:08}", at % keys).into()), vec![b'x'; 50].into());
        client.produce(TOPIC, 0, &batch((first..first + KEYS_PER_BATCH).map(record))?)?;
    }
    let whole_bytes = stored_bytes(&mut client)?;
    let config =
        |(name, value)| AlterableConfig::default().with_name(text(name)).with_value(Some(text(value)));
    let configs = [("cleanup.policy", "compact"), ("max.compaction.lag.ms", "1")].map(config).into();
    let topic =
        AlterConfigsResource { resource_type: 2, resource_name: text(TOPIC), configs, ..Default::default() };
    sandbox.measure(|| {
        let request = IncrementalAlterConfigsRequestData::default().with_resources(vec![topic]);
        accepted(client.call(&request)?.responses[0].error_code)?;
        retry(|| -> Result {
            std::thread::sleep(Duration::from_millis(200));
            let is_done = stored_bytes(&mut client)? * 100 < whole_bytes * 51;
            is_done.then_some(()).ok_or_else(|| "compaction has not finished".into())
        })
    })
}

fn stored_bytes(client: &mut Client) -> Result<i64> {
    let dirs = client.call(&DescribeLogDirsRequestData::default().with_topics(None))?.results;
    Ok(dirs[0]
        .topics
        .iter()
        .flat_map(|topic| &topic.partitions)
        .map(|partition| partition.partition_size)
        .sum())
}

/// One after another, on a topic with a partition for each, and on until every member has its partition.
fn joins(sandbox: &Sandbox<'_>, count: usize) -> Result<Cost> {
    let mut client = sandbox.installation.connect()?;
    client.create(&[TOPIC], count as i32, &[])?;
    let joining = |_| ConsumerGroupHeartbeatRequestData {
        group_id: text("members"),
        member_id: text(&KafkaUuid::from(uuid::Uuid::new_v4()).to_string()),
        rebalance_timeout_ms: 300_000,
        subscribed_topic_names: Some(vec![text(TOPIC)]),
        topic_partitions: Some(Vec::new()),
        ..Default::default()
    };
    let mut members = Vec::from_iter((0..count).map(joining));
    let has_one = |member: &ConsumerGroupHeartbeatRequestData| {
        member.topic_partitions.iter().flatten().map(|topic| topic.partitions.len()).sum::<usize>() == 1
    };
    sandbox.measure(|| {
        for _ in 0..10 {
            members.iter_mut().try_for_each(|member| heartbeat(&mut client, member))?;
            if members.iter().all(has_one) {
                return Ok(());
            }
        }
        Err("the group did not settle".into())
    })
}

fn heartbeat(client: &mut Client, member: &mut ConsumerGroupHeartbeatRequestData) -> Result {
    let answer = client.call(member)?;
    accepted(answer.error_code)?;
    (member.member_epoch, member.rebalance_timeout_ms) = (answer.member_epoch, -1);
    if let Some(assignment) = answer.assignment {
        let owned = assignment.topic_partitions.into_iter().map(|topic| {
            TopicPartitions::default().with_topic_id(topic.topic_id).with_partitions(topic.partitions)
        });
        member.topic_partitions = Some(owned.collect());
    }
    Ok(())
}

fn commits(sandbox: &Sandbox<'_>, groups: usize) -> Result<Cost> {
    let mut client = sandbox.installation.connect()?;
    client.create(&[TOPIC], 50, &[])?;
    let offset = |partition_index| OffsetCommitRequestPartition {
        partition_index,
        committed_offset: 12_345,
        ..Default::default()
    };
    let topic = OffsetCommitRequestTopic::default()
        .with_name(text(TOPIC))
        .with_partitions((0..50).map(offset).collect());
    let mut request = OffsetCommitRequestData::default().with_topics(vec![topic]);
    sandbox.measure(|| {
        (0..groups).try_for_each(|number| {
            request.group_id = text(&format!("group-{number:05}"));
            Ok(accepted(client.call(&request)?.topics[0].partitions[0].error_code)?)
        })
    })
}

/// Creates the topic, with one record in each partition.
fn fill_partitions(sandbox: &Sandbox<'_>, partitions: usize) -> Result {
    let mut client = sandbox.installation.connect()?;
    client.create(&[TOPIC], partitions as i32, &[])?;
    for first in (0..partitions as i32).step_by(100) {
        client.call(&produce_request(
            TOPIC,
            first..(first + 100).min(partitions as i32),
            &filler(1, 100)?,
        ))?;
    }
    // The sync and the checkpoint of each partition are no part of reading it.
    let mut last = 0.0;
    std::thread::sleep(Duration::from_secs(31));
    while std::mem::replace(&mut last, sandbox.process.written_bytes()?) < last {
        std::thread::sleep(SETTLING);
    }
    Ok(())
}

/// From the beginning to the end. librdkafka uses no fetch session.
fn wide_read(sandbox: &Sandbox<'_>, partitions: usize) -> Result<Cost> {
    fill_partitions(sandbox, partitions)?;
    let mut cost = sandbox.measure(|| {
        let mut kcat = Command::new("kcat");
        kcat.args(["-C", "-e", "-q", "-f", ".", "-t", TOPIC, "-b", &sandbox.installation.address(false)]);
        let read = output_of(&mut kcat)?.len();
        (read == partitions).then_some(()).ok_or_else(|| format!("kcat read {read} records").into())
    })?;
    cost.remove(WRITTEN);
    Ok(cost)
}

/// It reads every partition to its end, and then polls a hundred times, as Java's consumer does.
fn session(sandbox: &Sandbox<'_>, partitions: usize) -> Result<Cost> {
    fill_partitions(sandbox, partitions)?;
    let (mut client, mut request) = (sandbox.installation.connect()?, fetch_request(TOPIC, 0, 0));
    let first = request.topics[0].partitions[0].clone();
    let at = |partition, offset| first.clone().with_partition(partition).with_fetch_offset(offset);
    request.topics[0].partitions = (0..partitions as i32).map(|partition| at(partition, 0)).collect();
    let mut cost = sandbox.measure(|| {
        let mut read = 0;
        for epoch in 0..=100 {
            request.session_epoch = epoch;
            let answer = client.call(&request)?;
            accepted(answer.error_code)?;
            let parts = answer.responses.iter().flat_map(|topic| &topic.partitions);
            let served = parts.filter(|part| part.records.as_ref().is_some_and(|bytes| !bytes.is_empty()));
            request.topics[0].partitions = served.map(|part| at(part.partition_index, 1)).collect();
            request.session_id = answer.session_id;
            read += request.topics[0].partitions.len();
        }
        (read == partitions).then_some(()).ok_or_else(|| format!("the session read {read} records").into())
    })?;
    cost.remove(WRITTEN);
    Ok(cost)
}
