//! The sandbox as a Rust test uses it.

use std::time::Instant;

use hubdeck::{Plan, Sandbox, SandboxOptions};

use crate::brokers::Kind;
use crate::process::elapsed_ms;
use crate::restart::fill;
use crate::support::wire::Client;
use crate::table::{Table, Target};
use crate::{Result, Setup};

pub fn run(setup: &Setup, table: &mut Table) -> Result {
    rustix::fs::sync();
    // There is no warm-up: a test pays for the first start of its process too.
    for _ in 0..setup.rounds {
        let started = Instant::now();
        let _sandbox = Sandbox::start(SandboxOptions::default())?;
        table.record("`Sandbox::start`, ms", Target::Under(50.0), Kind::Hubdeck, elapsed_ms(started));
    }
    for _ in 0..setup.rounds {
        let dir = tempfile::tempdir()?;
        let sandbox = Sandbox::start(SandboxOptions::default().plan(Plan::Open).data_dir(dir.path()))?;
        let mut client = Client::connect(sandbox.bootstrap())?;
        client.create(&["orders"], 10, &[])?;
        fill(&mut client, "orders", 10, 1000)?;
        // The first waits for whatever of the gibibyte the disk has yet to take.
        for (snapshot, name) in
            [("first", "straight after writing it"), ("second", "once that is on the disk")]
        {
            let started = Instant::now();
            sandbox.save_snapshot(snapshot)?;
            let name = format!("Snapshot of 1 GiB, {name}, ms");
            table.record(&name, Target::Under(1000.0), Kind::Hubdeck, elapsed_ms(started));
            fill(&mut client, "orders", 10, 1)?;
        }
    }
    Ok(())
}
