//! A sandbox of 10 GiB in 1,000 partitions: its memory as it grows, and its restarts.

use std::io::Write;
use std::time::Instant;

use kacrab_protocol::generated::ProduceRequestData;

use crate::brokers::{Installation, Kind};
use crate::process::{Process, elapsed_ms};
use crate::support::wire::{Client, accepted, filler, frame, produce_request};
use crate::table::{Table, Target};
use crate::{Result, Setup};

const TOPIC: &str = "large";
const PARTITIONS: i32 = 1000;
const RECORDS_PER_BATCH: usize = 107;
/// A pass writes one batch to every partition.
const PASSES_PER_GIB: usize = 10;

pub fn run(setup: &Setup, table: &mut Table) -> Result {
    let installation = Installation::new(setup, Kind::Hubdeck)?;
    let mut broker = installation.launch()?;
    installation.connect()?.create(&[TOPIC], PARTITIONS, &[])?;
    let mut passes = 0;
    let mut write = |more: usize| {
        passes += more;
        fill(&mut installation.connect()?, TOPIC, PARTITIONS, more).map(|()| passes)
    };
    write(PASSES_PER_GIB)?;
    let first_mib = broker.take_peak_mib()?;
    write(9 * PASSES_PER_GIB)?;
    let later_mib = broker.take_peak_mib()?;
    table.record(
        "Peak memory up to 1 GiB in 1,000 partitions, MiB",
        Target::None,
        installation.kind,
        first_mib,
    );
    let flat = Target::Under((first_mib * 1.25).ceil());
    table.record("Peak memory from there to 10 GiB, MiB", flat, installation.kind, later_mib);

    for _ in 0..setup.rounds {
        let passes = write(2)?;
        drop(broker);
        let ms;
        (broker, ms) = restart(&installation, passes)?;
        table.record("Restart with 10 GiB after a kill, ms", Target::Under(3000.0), installation.kind, ms);

        let stopping = Instant::now();
        broker.stop_cleanly()?;
        table.record(
            "Clean stop after that restart, ms",
            Target::None,
            installation.kind,
            elapsed_ms(stopping),
        );
        let ms;
        (broker, ms) = restart(&installation, passes)?;
        table.record(
            "Restart with 10 GiB after a clean stop, ms",
            Target::Under(500.0),
            installation.kind,
            ms,
        );
    }
    Ok(())
}

/// Writes a batch of 107 KB to each partition, so many times.
pub fn fill(client: &mut Client, topic: &str, partitions: i32, passes: usize) -> Result {
    const PER_REQUEST: i32 = 10;
    let batch = filler(RECORDS_PER_BATCH, 1000)?;
    for first in (0..passes).flat_map(|_| (0..partitions).step_by(PER_REQUEST as usize)) {
        client.0.write_all(&frame(&produce_request(topic, first..first + PER_REQUEST, &batch))?)?;
        let answers = &client.receive::<ProduceRequestData>()?.responses[0].partition_responses;
        answers.iter().try_for_each(|answer| accepted(answer.error_code))?;
    }
    Ok(())
}

/// With the time until the last record of the last partition has been read.
fn restart(installation: &Installation<'_>, passes: usize) -> Result<(Process, f64)> {
    let (launched, end) = (Instant::now(), (passes * RECORDS_PER_BATCH) as i64);
    let broker = installation.launch()?;
    let mut client = installation.connect()?;
    client.fetch(TOPIC, PARTITIONS - 1, end - 1)?;
    let ms = elapsed_ms(launched);
    for partition in 0..PARTITIONS {
        if client.fetch(TOPIC, partition, end)?.high_watermark != end {
            return Err(format!("partition {partition} does not end at {end} after a restart").into());
        }
    }
    Ok((broker, ms))
}
