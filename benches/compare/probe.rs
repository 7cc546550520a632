//! What is timed from inside this process, in microseconds: launch, latency and topic creation.

use std::io::{Read, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use kacrab_protocol::generated::{FetchRequestData, ProduceRequestData};

use crate::brokers::{Installation, Kind};
use crate::process::{Process, elapsed_ms, retry};
use crate::support::wire::{Client, accepted, fetch_request, filler, frame, produce_request};
use crate::table::{Table, Target, quantile};
use crate::{Result, Setup, bare};

const LATENCY_SAMPLES: i64 = 3000;
/// Enough for the JVM to have compiled the path.
const LATENCY_WARM_UP: i64 = 20_000;
/// For the fetch to be waiting at the broker before the record is sent.
const LATENCY_PAUSE: Duration = Duration::from_micros(300);

/// Creates the topic, and returns once a message to it is acknowledged.
pub fn first_message(installation: &Installation<'_>, topic: &str) -> Result<Client> {
    let (mut client, message) = (installation.connect()?, filler(1, 100)?);
    retry(|| client.create(&[topic], 1, &[]))?;
    retry(|| client.produce(topic, 0, &message))?;
    Ok(client)
}

/// On an empty folder. Kafka's is formatted before the clock starts.
pub fn launch(setup: &Setup, table: &mut Table) -> Result {
    for round in 0..=setup.rounds {
        table.is_warming_up = round == 0;
        for &kind in setup.kinds() {
            let installation = Installation::new(setup, kind)?;
            rustix::fs::sync();
            let launched = Instant::now();
            let process = installation.launch()?;
            first_message(&installation, "first")?;
            let (ms, target) = (elapsed_ms(launched), &[(Kind::Kafka, 50.0), (Kind::Kfake, 1.0)]);
            table.record(
                "Launch to first acknowledged message, ms",
                Target::Fraction(target, None),
                kind,
                ms,
            );
            std::thread::sleep(Duration::from_millis(if round == 0 { 0 } else { 1200 }));
            let target = Target::Fraction(
                if cfg!(feature = "console") { &[(Kind::Kafka, 20.0)] } else { &[(Kind::Kfake, 1.0)] },
                None,
            );
            table.record("Memory while idle, MiB", target, kind, process.resident_mib()?);
        }
    }
    Ok(())
}

/// From sending a record to its arrival at a consumer that was waiting for it.
pub fn latency(installation: &Installation<'_>, topic: &str, table: &mut Table) -> Result {
    let (mut producer, mut consumer) = (first_message(installation, topic)?, installation.connect()?);
    let message = frame(&produce_request(topic, [0], &filler(1, 100)?))?;
    let mut samples = Vec::new();
    rustix::fs::sync();
    for offset in 1..=if table.is_warming_up { LATENCY_WARM_UP } else { LATENCY_SAMPLES } {
        consumer.send(&fetch_request(topic, 0, offset).with_max_wait_ms(60_000))?;
        std::thread::sleep(if table.is_warming_up { Duration::from_micros(1) } else { LATENCY_PAUSE });
        let sent = Instant::now();
        producer.0.write_all(&message)?;
        let fetched = consumer.receive::<FetchRequestData>()?;
        samples.push(elapsed_ms(sent) * 1000.0);
        accepted(producer.receive::<ProduceRequestData>()?.responses[0].partition_responses[0].error_code)?;
        if fetched.responses[0].partitions[0].records.as_ref().is_none_or(|records| records.is_empty()) {
            return Err(format!("{} answered a fetch without its record", installation.kind.name()).into());
        }
    }
    record_latency(table, installation.kind, &samples);
    Ok(())
}

/// The least that the system allows: the same pauses, and a program that only writes the bytes down and hands them on.
pub fn bare_latency(table: &mut Table) -> Result {
    let message = frame(&produce_request("latency", [0], &filler(1, 100)?))?;
    let ([mut producer, mut consumer], mut received) = (bare::relay(message.len())?, vec![0; message.len()]);
    let mut samples = Vec::new();
    for _ in 0..LATENCY_SAMPLES {
        std::thread::sleep(LATENCY_PAUSE);
        let sent = Instant::now();
        producer.write_all(&message)?;
        consumer.read_exact(&mut received)?;
        samples.push(elapsed_ms(sent) * 1000.0);
    }
    record_latency(table, Kind::Bare, &samples);
    Ok(())
}

fn record_latency(table: &mut Table, kind: Kind, samples: &[f64]) {
    for (name, share, target) in
        [("median", 0.5, &[(Kind::Kafka, 3.0)]), ("99th percentile", 0.99, &[(Kind::Kafka, 2.0)])]
    {
        let name = format!("End-to-end latency, {name}, µs");
        table.record(&name, Target::Fraction(target, None), kind, quantile(samples, share));
    }
}

/// In one request. Kafka answers once it has noted them, and makes their logs afterwards.
pub fn many_topics(installation: &Installation<'_>, round: u8, table: &mut Table) -> Result {
    let names = Vec::from_iter((0..1000).map(|number| format!("many-{round}-{number}")));
    let (names, mut client) = (Vec::from_iter(names.iter().map(String::as_str)), installation.connect()?);
    let target = Target::Fraction(&[(Kind::Kafka, 5.0)], None);
    rustix::fs::sync();
    let started = Instant::now();
    client.create(&names, 1, &[])?;
    let answered_ms = elapsed_ms(started);
    retry(|| client.offsets(&names[names.len() - 1..], -1))?;
    retry(|| client.offsets(&names, -1))?;
    let usable_ms = elapsed_ms(started);
    table.record("Creating 1,000 topics, until all serve, ms", target, installation.kind, usable_ms);
    table.record("Creating 1,000 topics, until the answer, ms", target, installation.kind, answered_ms);
    Ok(())
}

/// All that a small request costs while the view is closed, beside its cost while the view is open.
pub fn traffic_view(setup: &Setup, table: &mut Table) -> Result {
    const BURSTS: usize = 2000;
    const BURST: usize = 20;
    for _ in 0..setup.rounds {
        let installation = Installation::new(setup, Kind::Hubdeck)?;
        let broker = installation.launch()?;
        let mut client = first_message(&installation, "small")?;
        let burst = frame(&produce_request("small", [0], &filler(1, 100)?))?.repeat(BURST);
        let mut measure = |state: &str| -> Result {
            let mark = broker.cpu_mark()?;
            for _ in 0..BURSTS {
                client.0.write_all(&burst)?;
                (0..BURST).try_for_each(|_| client.receive::<ProduceRequestData>().map(drop))?;
            }
            let micros = broker.cpu_seconds_since(&mark)? * 1e6 / (BURSTS * BURST) as f64;
            table.record(
                &format!("CPU µs a request, traffic view {state}"),
                Target::None,
                installation.kind,
                micros,
            );
            Ok(())
        };
        measure("closed")?;
        let _view = Process::spawn(
            installation.hubdeck().arg("traffic").stdout(Stdio::null()).stderr(Stdio::null()),
        )?;
        std::thread::sleep(Duration::from_millis(300));
        measure("open")?;
    }
    Ok(())
}
