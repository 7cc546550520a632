//! Sums beside kcat and DuckDB, following a value, the timeline, and the memory of each: `benches/run questions`.
//! Linux only.

// Public, so that the helpers which only other programs use do not count as dead code.
#[path = "../../tests/support/mod.rs"]
pub mod support;

#[path = "../orders/mod.rs"]
mod orders;
mod window;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use orders::{KCAT, MILLION, Outcome, fill, spread};
use serde_json::value::RawValue;
use support::process::Serve;

const HUBDECK: &str = env!("CARGO_BIN_EXE_hubdeck");
const ROUNDS: usize = 5;
const MEMORY_TARGET_MIB: u64 = 250;
/// One order in 50,000 is this customer's.
const CUSTOMER: &str = "C-004242";

fn main() -> Outcome<()> {
    let args = Vec::from_iter(std::env::args());
    let option = |name: &str| args.iter().skip_while(|arg| *arg != name).nth(1);
    if let (Some(work), Some(home)) = (option("--window"), std::env::var_os("HUBDECK_HOME")) {
        return window::work(Path::new(&home), work);
    }
    let size = option("--size").map_or(Ok(MILLION), |size| size.parse())?;
    let python =
        std::env::var("HUBDECK_BENCH_PYTHON").map_err(|_| "run this with `benches/run questions`")?;
    let home = tempfile::tempdir()?;
    let (home, serve) = (home.path(), Serve::start(home.path(), &["--plan", "open"]));

    fill(home, &serve.bootstrap, "orders", 0..size, "none")?;
    for field in ["status", "customer"] {
        compare_sums(home, &serve.bootstrap, &python, field)?;
    }
    for part in 0..10 {
        fill(
            home,
            &serve.bootstrap,
            &format!("part-{part}"),
            size * part / 10..size * (part + 1) / 10,
            "none",
        )?;
    }
    compare_trace(home)?;
    // Otherwise they would compete with the large topic for the page cache.
    shell(home, &format!("for topic in orders part-{{0..9}}; do {HUBDECK} topic delete $topic --yes; done"))?;

    fill(home, &serve.bootstrap, "large", 0..10 * size, "lz4")?;
    shell(home, "sync")?;
    compare_timeline(home)?;
    window::compare_timeline(home);
    measure_memory(home, 10 * size)
}

/// Returns the seconds that the script took, and what it printed.
fn shell(home: &Path, script: &str) -> Outcome<(f64, String)> {
    let started = Instant::now();
    let output =
        Command::new("bash").args(["-ec", script]).env("HUBDECK_HOME", home).current_dir(home).output()?;
    if !output.status.success() {
        return Err(format!("{script}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok((started.elapsed().as_secs_f64(), String::from_utf8(output.stdout)?))
}

/// The two take turns, so that a busy moment does not count against only one. Returns each one's seconds.
fn in_turns(rounds: usize, mut round: impl FnMut() -> Outcome<[f64; 2]>) -> Outcome<[(f64, String); 2]> {
    let all = (0..rounds).map(|_| round()).collect::<Outcome<Vec<_>>>()?;
    Ok([0, 1].map(|side| spread(all.iter().map(|seconds| seconds[side]).collect())))
}

fn compare_sums(home: &Path, bootstrap: &str, python: &str, field: &str) -> Outcome<()> {
    #[derive(serde::Deserialize)]
    struct Row {
        value: String,
        count: u64,
        sum: Box<RawValue>,
    }
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/questions/sum.py");
    let [ours, theirs] = in_turns(ROUNDS, || {
        shell(home, "rm -f orders.jsonl; sync")?;
        let (ours, rows) =
            shell(home, &format!("{HUBDECK} stats orders --by .value.{field} --sum .value.total --json"))?;
        let (dump, _) = shell(home, &format!("{KCAT} -t orders -b {bootstrap} >orders.jsonl"))?;
        // The script times its query, so that starting Python does not count against DuckDB.
        let (_, answer) = shell(home, &format!("{python} {script} orders.jsonl {field}"))?;
        let (query, their_rows) = answer.split_once('\n').ok_or("DuckDB printed nothing")?;
        let rows = serde_json::from_str::<Vec<Row>>(&rows)?;
        let rows =
            BTreeSet::from_iter(rows.iter().map(|row| format!("{} {} {}", row.value, row.count, row.sum)));
        assert!(
            !rows.is_empty() && rows == their_rows.lines().map(str::to_owned).collect(),
            "the sums differ"
        );
        Ok([ours, dump + query.parse::<f64>()?])
    })?;
    shell(home, "rm orders.jsonl")?;
    let ratio = theirs.0 / ours.0;
    println!(
        "sum by {field}, s: {}; with kcat and DuckDB: {}; {ratio:.2} times as fast, target 3",
        ours.1, theirs.1
    );
    Ok(())
}

fn compare_trace(home: &Path) -> Outcome<()> {
    shell(home, "sync")?;
    let [trace, search] = in_turns(ROUNDS, || {
        let trace = shell(home, &format!("{HUBDECK} trace {CUSTOMER} --topics 'part-*'"))?;
        let search = shell(home, &format!("{HUBDECK} browse orders --all --find {CUSTOMER}"))?;
        assert!(
            !trace.1.is_empty() && trace.1.lines().count() == search.1.lines().count(),
            "the hits differ"
        );
        Ok([trace.0, search.0])
    })?;
    let ratio = trace.0 / search.0;
    println!(
        "following through ten topics, s: {}; searching one: {}; {ratio:.2} times as long, target 1.3",
        trace.1, search.1
    );
    Ok(())
}

fn compare_timeline(home: &Path) -> Outcome<()> {
    let ms = |command: &str| Outcome::Ok(shell(home, &format!("{HUBDECK} {command} large"))?.0 * 1000.0);
    let [timeline, newest] = in_turns(11, || Ok([ms("timeline")?, ms("browse")?]))?;
    let ratio = timeline.0 / newest.0;
    println!(
        "timeline command, ms: {}; newest 100: {}; {ratio:.2} times as long, target 3",
        timeline.1, newest.1
    );
    Ok(())
}

/// Each piece of work has a process of its own, so that none is charged with what another has left behind.
fn measure_memory(home: &Path, count: usize) -> Outcome<()> {
    let this = std::env::current_exe()?;
    let commands = [
        "stats large --by .key --sum .value.total --json".to_owned(),
        format!("trace {CUSTOMER} --topics large"),
        "timeline large".to_owned(),
    ];
    let commands = commands.map(|words| (format!("hubdeck {words}"), format!("{HUBDECK} {words}")));
    let in_window =
        window::WORK.map(|work| (format!("window, {work}"), format!("{} --window {work}", this.display())));
    for (name, command) in commands.into_iter().chain(in_window) {
        // Otherwise a window would open on the page and with the search that the last one had.
        shell(home, "rm -f settings.json")?;
        let (seconds, kib) =
            shell(home, &format!("/usr/bin/time -f %M -o peak {command} >/dev/null; cat peak"))?;
        let mib = kib.trim().parse::<u64>()? / 1024;
        println!(
            "peak memory at {count} records, MiB: {mib}, in {seconds:.1} s, target {MEMORY_TARGET_MIB}: {name}"
        );
    }
    Ok(())
}
