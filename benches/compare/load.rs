//! Warmed-up brokers in turn, under real clients: CPU, throughput and memory.

use std::time::Duration;

use kacrab_protocol::generated::DescribeLogDirsRequestData;

use crate::brokers::{Installation, Kind, Login};
use crate::clients::{Clients, Library, Route, Workload};
use crate::process::{Process, retry};
use crate::support::wire::{Client, Stream};
use crate::table::{Table, Target};
use crate::{Group, Result, Setup, bare, probe};

const KILOBYTE: Workload = Workload {
    library: Library::Librdkafka,
    record_bytes: 1000,
    records: 300_000,
    partitions: 1,
    codec: "none",
    is_secure: false,
};
const SMALL: Workload = Workload { record_bytes: 100, records: 1_000_000, ..KILOBYTE };
const JAVA: Workload = Workload { library: Library::Java, records: 200_000, ..KILOBYTE };

const WORKLOADS: [(Workload, &[Group]); 9] = [
    (SMALL, &[Group::Cpu]),
    (Workload { codec: "lz4", ..SMALL }, &[Group::Cpu]),
    (Workload { codec: "lz4", ..KILOBYTE }, &[Group::Cpu]),
    (KILOBYTE, &[Group::Cpu, Group::Throughput]),
    (Workload { partitions: 6, ..KILOBYTE }, &[Group::Cpu]),
    (Workload { partitions: 100, ..KILOBYTE }, &[Group::Cpu]),
    (Workload { is_secure: true, ..KILOBYTE }, &[Group::Throughput]),
    (JAVA, &[Group::Throughput]),
    (Workload { is_secure: true, ..JAVA }, &[Group::Throughput]),
];

/// Hubdeck and Kafka sync within this time, which is part of what a write costs them.
const SYNC_WAIT: Duration = Duration::from_millis(1100);

struct Broker<'a> {
    process: Process,
    secure_process: Option<Process>,
    login: Login,
    installation: Installation<'a>,
}

pub fn run(setup: &Setup, table: &mut Table) -> Result {
    let mut clients = Clients::start(setup)?;
    let started = setup.kinds().iter().map(|kind| Broker::start(setup, *kind));
    let mut brokers = started.collect::<Result<Vec<_>>>()?;
    let wanted = WORKLOADS.iter().filter(|(_, groups)| groups.iter().any(|group| setup.wants(*group)));
    for round in 0..=setup.rounds {
        table.is_warming_up = round == 0;
        for (number, (workload, groups)) in wanted.clone().enumerate() {
            let mut stored_bytes = 0;
            for broker in &brokers {
                let topic = format!("load-{round}-{number}");
                stored_bytes = broker.run_workload(workload, groups, &topic, &mut clients, table)?;
            }
            if groups.contains(&Group::Cpu) {
                for ((name, target), seconds) in cpu_rows(workload).into_iter().zip(bare::copy(stored_bytes)?)
                {
                    table.record(&name, target, Kind::Bare, seconds * 1e9 / stored_bytes as f64);
                }
            }
        }
        if setup.wants(Group::Latency) {
            probe::bare_latency(table)?;
        }
        for broker in &brokers {
            let (kind, peak) = (broker.installation.kind, broker.process.take_peak_mib()?);
            if wanted.clone().next().is_some() {
                let target = Target::Fraction(&[(Kind::Kafka, 10.0)], Some(100.0));
                table.record("Memory under load, peak MiB", target, kind, peak);
            }
            if setup.wants(Group::Latency) {
                probe::latency(&broker.installation, &format!("latency-{round}"), table)?;
            }
        }
        // No broker always has the same one before it.
        brokers.rotate_left(1);
    }
    // Last, since the topics stay.
    for round in (0..=setup.rounds).filter(|_| setup.wants(Group::Topics)) {
        table.is_warming_up = round == 0;
        brokers.iter().try_for_each(|broker| probe::many_topics(&broker.installation, round, table))?;
    }
    Ok(())
}

fn cpu_rows(workload: &Workload) -> [(String, Target); 2] {
    let writing = match workload {
        Workload { partitions: 2.., .. } => Target::Fraction(&[(Kind::Kafka, 6.0), (Kind::Bare, 0.8)], None),
        Workload { codec: "lz4", .. } => Target::Fraction(&[(Kind::Kafka, 4.0)], None),
        _ => Target::Cpu,
    };
    [("written", writing), ("read", Target::Cpu)]
        .map(|(verb, target)| (format!("CPU s/GB {verb}: {}", workload.name()), target))
}

impl<'a> Broker<'a> {
    fn start(setup: &'a Setup, kind: Kind) -> Result<Self> {
        let installation = Installation::new(setup, kind)?;
        let process = installation.launch()?;
        let secure_process = (kind == Kind::Kfake).then(|| installation.launch_secure_kfake()).transpose()?;
        probe::first_message(&installation, "first")?;
        Ok(Self { process, secure_process, login: installation.login()?, installation })
    }

    /// Writes a new topic, reads it and deletes it. Returns the bytes that it held.
    fn run_workload(
        &self,
        workload: &Workload,
        groups: &[Group],
        topic: &str,
        clients: &mut Clients,
        table: &mut Table,
    ) -> Result<usize> {
        let login = Some(&self.login).filter(|_| workload.is_secure);
        let route = Route { address: self.installation.address(workload.is_secure), login, topic };
        let second = self.secure_process.as_ref().filter(|_| workload.is_secure);
        let (process, kind) = (second.unwrap_or(&self.process), self.installation.kind);
        let mut probe = self.installation.connect_as(login)?;
        probe.create(&[topic], workload.partitions, &[])?;
        retry(|| probe.record_count(topic, workload.partitions))?;
        clients.data(workload)?;
        // What others left in the OS's memory is not to be written during this run.
        rustix::fs::sync();

        let mark = process.cpu_mark()?;
        let writing = clients.produce(workload, &route)?;
        if kind != Kind::Kfake && !table.is_warming_up {
            std::thread::sleep(SYNC_WAIT);
        }
        let writing_cpu = process.cpu_seconds_since(&mark)?;
        rustix::fs::sync();
        if probe.record_count(topic, workload.partitions)? != workload.records as i64 {
            return Err(format!("{} does not hold what was sent to {topic}", kind.name()).into());
        }
        let mark = process.cpu_mark()?;
        let reading = clients.consume(workload, &route)?;
        let reading_cpu = process.cpu_seconds_since(&mark)?;

        let stored_bytes = stored_bytes(&mut probe, topic)?;
        let figures = [("Produce", writing, writing_cpu), ("Consume", reading, reading_cpu)];
        for ((verb, seconds, cpu), (cpu_row, target)) in figures.into_iter().zip(cpu_rows(workload)) {
            if groups.contains(&Group::Throughput) {
                let name = format!("{verb}, MB/s: {}", workload.name());
                table.record(&name, Target::Ahead, kind, workload.megabytes() / seconds);
            }
            let target = if groups.contains(&Group::Cpu) { target } else { Target::None };
            table.record(&cpu_row, target, kind, cpu * 1e9 / stored_bytes as f64);
        }
        probe.delete(topic)?;
        Ok(stored_bytes)
    }
}

fn stored_bytes(probe: &mut Client<impl Stream>, topic: &str) -> Result<usize> {
    let dirs = probe.call(&DescribeLogDirsRequestData::default().with_topics(None))?.results;
    let found = dirs.iter().flat_map(|dir| &dir.topics).find(|found| found.name.as_str() == topic);
    let partitions = &found.ok_or("the topic has no size")?.partitions;
    Ok(partitions.iter().map(|partition| partition.partition_size as usize).sum())
}
