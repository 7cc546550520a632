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
use support::wire::Client;

const ROUNDS: usize = 3;

fn main() -> Outcome<()> {
    hubdeck::cli::run_jq_with(env!("CARGO_BIN_EXE_hubdeck").into());
    let home = tempfile::tempdir()?;
    let serve = Serve::start(home.path(), &["--plan", "open"]);
    fill(home.path(), &serve.bootstrap, "million", 0..MILLION, "none")?;

    let kcat = format!("{KCAT} -t million -b {}", serve.bootstrap);
    let browse = format!("{} browse million --all", env!("CARGO_BIN_EXE_hubdeck"));
    let (ours, theirs) = (format!("{browse} --find C-004242"), format!("{kcat} | grep -F C-004242"));
    compare(home.path(), "text search", 4.0, &ours, &theirs, ROUNDS);
    for (name, target, jq) in [
        ("jq search on fields that repeat", 5.0, r#"select(.total > 990 and .status == "paid")"#),
        ("jq search on an id", 15.0, "select(.id == 4242)"),
    ] {
        let (ours, theirs) = (format!("{browse} --where '.value | {jq}'"), format!("{kcat} | jq -c '{jq}'"));
        // jq takes half a minute, so it runs once.
        compare(home.path(), name, target, &ours, &theirs, 1);
    }

    compare_avro(home.path())?;
    compare_distant()?;
    compare_copy(&serve.bootstrap)?;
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
    let [ours, theirs] = [ours, theirs].map(|runs| runs.into_iter().map(|(seconds, _)| seconds).collect());
    report(name, target, ours, theirs);
}

fn report(name: &str, target: f64, our_seconds: Vec<f64>, their_seconds: Vec<f64>) {
    let (ours, theirs) = (spread(our_seconds), spread(their_seconds));
    println!(
        "{name}, s: {}; the other: {}; {:.1} times as fast, target {target}",
        ours.1,
        theirs.1,
        theirs.0 / ours.0
    );
}

fn compare_avro(home: &Path) -> Outcome<()> {
    let status: serde_json::Value =
        serde_json::from_str(&run(hubdeck(home).args(["status", "--json"]), "").succeeded())?;
    let [bootstrap, registry] =
        ["bootstrap", "schema_registry_url"].map(|name| status[name].as_str().unwrap_or_default());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/avro_search.py");
    let python = format!("{} {script} {bootstrap} {registry} 200000", std::env::var("HUBDECK_BENCH_PYTHON")?);
    run(hubdeck(home).args(["topic", "create", "avro", "--partitions", "6"]), "").succeeded();
    run(Command::new("sh").args(["-c", &python]), "").succeeded();
    let ours = format!("{} browse avro --all --find C-004242", env!("CARGO_BIN_EXE_hubdeck"));
    compare(home, "text search of Avro, beside Python", 10.0, &ours, &format!("{python} C-004242"), 1);
    Ok(())
}

/// On three brokers that each take 50 ms longer for every request.
fn compare_distant() -> Outcome<()> {
    let home = tempfile::tempdir()?;
    let serve = Serve::start(home.path(), &["--plan", "open", "--brokers", "3"]);
    fill(home.path(), &serve.bootstrap, "million", 0..MILLION, "none")?;
    run(hubdeck(home.path()).args(["fault", "add", "--latency", "50ms"]), "").succeeded();
    // By its address, since faults spare the console's own login.
    let ours = format!(
        "{} browse million --all --find C-004242 -b {}",
        env!("CARGO_BIN_EXE_hubdeck"),
        serve.bootstrap
    );
    let theirs = format!("{KCAT} -t million -b {} | grep -F C-004242", serve.bootstrap);
    compare(home.path(), "text search with 50 ms of delay", 2.0, &ours, &theirs, ROUNDS);
    Ok(())
}

/// To a second sandbox. kcat keeps the keys, and only its partitioner puts them back in their partitions.
fn compare_copy(source: &str) -> Outcome<()> {
    let home = tempfile::tempdir()?;
    let target = Serve::start(home.path(), &["--plan", "open"]);
    let ours = format!("{} copy million --source {source} --yes", env!("CARGO_BIN_EXE_hubdeck"));
    let theirs = format!(
        "{KCAT} -t million -b {source} -K '|' | kcat -P -t million -b {} -K '|' -X enable.idempotence=true",
        target.bootstrap
    );
    let time = |pipeline: &str| -> Outcome<f64> {
        run(hubdeck(home.path()).args(["topic", "create", "million", "--partitions", "6"]), "").succeeded();
        let started = Instant::now();
        run(Command::new("sh").args(["-c", pipeline]).env("HUBDECK_HOME", home.path()), "").succeeded();
        let seconds = started.elapsed().as_secs_f64();
        let mut client = Client(std::net::TcpStream::connect(&target.bootstrap)?);
        assert_eq!(client.record_count("million", 6)?, MILLION as i64);
        client.delete("million")?;
        Ok(seconds)
    };
    let rounds = (0..ROUNDS).map(|_| Ok((time(&ours)?, time(&theirs)?)));
    let (ours, theirs) = rounds.collect::<Outcome<(Vec<f64>, Vec<f64>)>>()?;
    report("copy of a million records", 2.0, ours, theirs);
    Ok(())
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
