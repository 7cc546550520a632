//! Searching a topic, beside `kcat | grep` and `kcat | jq` on the same broker, and what the window
//! costs meanwhile: `cargo bench --bench search`. Linux only, since it reads `/proc`.

// Public, so that the helpers which only other programs use do not count as dead code.
#[path = "../tests/support/mod.rs"]
pub mod support;

mod orders;

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use egui_kittest::kittest::Queryable;
use hubdeck::window::OsKeyring;
use orders::{KCAT, MILLION, Outcome, fill, frames_until, spread};
use rdkafka::ClientConfig;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use support::process::{Serve, hubdeck, run};
use support::window::Window;

const ROUNDS: usize = 3;

fn main() -> Outcome<()> {
    hubdeck::cli::run_jq_with(env!("CARGO_BIN_EXE_hubdeck").into());
    let home = tempfile::tempdir()?;
    let serve = Serve::start(home.path(), &["--plan", "open"]);
    fill(home.path(), &serve.bootstrap, "million", 0..MILLION, "none")?;

    let kcat = format!("{KCAT} -t million -b {}", serve.bootstrap);
    let browse = format!("{} browse million --all", env!("CARGO_BIN_EXE_hubdeck"));
    let (ours, theirs) = (format!("{browse} --find C-004242"), format!("{kcat} | grep -F C-004242"));
    compare(home.path(), "text search", 2.0, &ours, &theirs, ROUNDS);
    for (name, jq) in [
        ("jq search on fields that repeat", r#"select(.total > 990 and .status == "paid")"#),
        ("jq search on an id", "select(.id == 4242)"),
    ] {
        let (ours, theirs) = (format!("{browse} --where '.value | {jq}'"), format!("{kcat} | jq -c '{jq}'"));
        // jq takes half a minute, so it runs once.
        compare(home.path(), name, 5.0, &ours, &theirs, 1);
    }

    compare_merges(home.path(), &serve.bootstrap, 1000, 800)?;
    compare_merges(home.path(), &serve.bootstrap, 10_000, 10)?;

    fill(home.path(), &serve.bootstrap, "ten-million", 0..10 * MILLION, "lz4")?;
    measure_window(home.path());
    Ok(())
}

fn compare(home: &Path, name: &str, target: f64, ours: &str, theirs: &str, their_rounds: usize) {
    let time = |pipeline: &str| {
        let started = Instant::now();
        let hits = run(Command::new("sh").args(["-c", pipeline]).env("HUBDECK_HOME", home), "")
            .succeeded()
            .lines()
            .count();
        (started.elapsed().as_secs_f64(), hits)
    };
    let [ours, theirs] = [(ours, ROUNDS), (theirs, their_rounds)]
        .map(|(pipeline, rounds)| Vec::from_iter((0..rounds).map(|_| time(pipeline))));
    assert!(
        ours[0].1 > 0 && ours.iter().chain(&theirs).all(|(_, hits)| *hits == ours[0].1),
        "the hits differ"
    );
    let [ours, theirs] =
        [ours, theirs].map(|runs| spread(runs.into_iter().map(|(seconds, _)| seconds).collect()));
    println!(
        "{name}, s: {}; with kcat: {}; {:.1} times as fast, target {target}",
        ours.1,
        theirs.1,
        theirs.0 / ours.0
    );
}

/// The CPU of merging partitions by time, beside that of reading the same records in any order.
fn compare_merges(home: &Path, bootstrap: &str, partitions: usize, per_batch: usize) -> Outcome<()> {
    let (topic, count) = (format!("wide-{partitions}"), partitions * per_batch);
    run(hubdeck(home).args(["topic", "create", &topic, "--partitions", &partitions.to_string()]), "")
        .succeeded();
    let mut config = ClientConfig::new();
    let producer: BaseProducer =
        config.set("bootstrap.servers", bootstrap).set("linger.ms", "1000").create()?;
    let (value, now_ms) = ("x".repeat(1000), jiff::Timestamp::now().as_millisecond());
    for partition in 0..partitions {
        for at in 0..per_batch {
            // The partitions take turns in time, so a merge needs every batch at once.
            let timestamp = now_ms - (count - at * partitions - partition) as i64;
            let record = BaseRecord::<(), _>::to(&topic).partition(partition as i32).timestamp(timestamp);
            producer.send(record.payload(&value)).map_err(|(error, _)| error)?;
        }
        if partition % 50 == 49 {
            producer.flush(support::timeout())?;
        }
    }
    let cpu_seconds = |flags: &str| {
        let script = format!("TIMEFORMAT='%U %S'; time \"$0\" browse {topic} {flags} >/dev/null");
        let mut bash = Command::new("bash");
        bash.args(["-ec", &script, env!("CARGO_BIN_EXE_hubdeck")]).env("HUBDECK_HOME", home);
        let once = |_| {
            let finished = run(&mut bash, "");
            assert_eq!(finished.code, Some(0), "{}", finished.stderr);
            finished.stderr.split_whitespace().map(|part| part.parse::<f64>().expect("a time")).sum()
        };
        spread((0..ROUNDS).map(once).collect())
    };
    let all = cpu_seconds("--all");
    for flag in ["--oldest", "--newest"] {
        let merged = cpu_seconds(&format!("{flag} {count}"));
        let ratio = merged.0 / all.0;
        println!(
            "{flag} over {partitions} partitions, s of CPU: {}; {ratio:.1} times --all, target 3",
            merged.1
        );
    }
    run(hubdeck(home).args(["topic", "delete", &topic, "--yes"]), "").succeeded();
    Ok(())
}

/// The window's own code with no display, joined to the sandbox in the other process.
fn measure_window(home: &Path) {
    let mut window = Window::open_with(home, Arc::new(OsKeyring), |options| options.port(0));
    for topic in ["million", "ten-million"] {
        let open = |_| {
            window.see(&format!("Actions for {topic}"));
            window.0.get_by_label(topic).click();
            let started = Instant::now();
            frames_until(&mut window, "100 messages so far", Duration::from_millis(2));
            let elapsed = started.elapsed();
            window.0.key_press_modifiers(egui::Modifiers::COMMAND, egui::Key::W);
            elapsed.as_secs_f64() * 1000.0
        };
        println!("newest 100 of {topic} on screen, ms: {}; target 150", spread((0..7).map(open).collect()).1);
    }
    window.click("ten-million");
    window.fill("Search messages", "paid");
    window.press(egui::Key::Enter);
    let frames = frames_until(&mut window, "in 10,000,000 messages", Duration::from_millis(50));
    println!("CPU for a frame while hits stream in, ms: {}; target 8", spread(frames).1);
}
