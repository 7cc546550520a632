//! Searching a topic, beside `kcat | grep` and `kcat | jq` on the same broker, and what the window
//! costs meanwhile: `cargo bench --bench search`. Linux only, since it reads `/proc`.

// Public, so that the helpers which only other programs use do not count as dead code.
#[path = "../tests/support/mod.rs"]
pub mod support;

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use egui_kittest::kittest::Queryable;
use hubdeck::window::OsKeyring;
use rdkafka::ClientConfig;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use support::process::{Serve, hubdeck, run};
use support::window::Window;

type Outcome<T> = Result<T, Box<dyn Error>>;

const MILLION: usize = 1_000_000;
const ROUNDS: usize = 3;

/// With room for the whole topic in its queue, kcat never waits before it fetches again.
const KCAT: &str = "kcat -C -e -q -t million -X queued.min.messages=10000000 -X queued.max.messages.kbytes=2097151 \
                    -X fetch.wait.max.ms=10 -X fetch.message.max.bytes=4194304";

fn main() -> Outcome<()> {
    hubdeck::cli::run_jq_with(env!("CARGO_BIN_EXE_hubdeck").into());
    let home = tempfile::tempdir()?;
    let serve = Serve::start(home.path(), &["--plan", "open"]);
    fill(home.path(), &serve.bootstrap, "million", MILLION, "none")?;

    let kcat = format!("{KCAT} -b {}", serve.bootstrap);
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

    fill(home.path(), &serve.bootstrap, "ten-million", 10 * MILLION, "lz4")?;
    measure_window(home.path())
}

/// All that follows the id: about 1 KB, in 40 fields.
fn order_details(number: usize) -> String {
    let item = |at: usize| {
        let (sku, cents) = ((number * 31 + at * 7) % 9000, (number + at * 13) % 100);
        format!(
            r#"{{"sku":"SKU-{sku:04}","name":"Stoneware teapot with strainer","quantity":{},"price":{}.{cents:02}}}"#,
            at + 1,
            5 + at
        )
    };
    format!(
        r#""customer":"C-{:06}","status":"{}","address":{{"street":"17 Rue des Marronniers","city":"Lyon","country":"FR"}},"items":[{}],"note":"{}","total":{}.90}}"#,
        number % 50_000,
        ["placed", "paid", "shipped"][number % 3],
        (0..7).map(item).collect::<Vec<_>>().join(","),
        "Leave it with the neighbour if nobody is in. ".repeat(5),
        number * 7919 % 1000,
    )
}

fn fill(home: &Path, bootstrap: &str, topic: &str, count: usize, codec: &str) -> Outcome<()> {
    run(hubdeck(home).args(["topic", "create", topic, "--partitions", "6"]), "").succeeded();
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", bootstrap)
        .set("compression.codec", codec)
        .set("queue.buffering.max.kbytes", "32768");
    let producer: BaseProducer = config.create()?;
    let details: Vec<String> = (0..50_000).map(order_details).collect();
    for number in 0..count {
        // No two ids are alike, so that a search on one can recall no earlier verdict.
        let (key, value) =
            (format!("A-{number}"), format!(r#"{{"id":{number},{}"#, details[number % details.len()]));
        while producer.send(BaseRecord::to(topic).key(&key).payload(&value)).is_err() {
            producer.poll(Duration::from_millis(1));
        }
    }
    Ok(producer.flush(support::timeout())?)
}

/// The median, and all as text.
fn spread(mut values: Vec<f64>) -> (f64, String) {
    values.sort_by(f64::total_cmp);
    let median = values[values.len() / 2];
    (median, format!("median {median:.2}, from {:.2} to {:.2}", values[0], values[values.len() - 1]))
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

/// Draws frames until one shows `part`, and returns what each cost, in milliseconds.
fn frames_until(window: &mut Window, part: &str, pause: Duration) -> Vec<f64> {
    let mut frames = Vec::new();
    while frames.is_empty() || window.0.query_all_by_label_contains(part).next().is_none() {
        std::thread::sleep(pause);
        let started = thread_cpu_ms();
        window.0.step();
        window.0.ctx.tessellate(window.0.output().shapes.clone(), 1.0);
        frames.push(thread_cpu_ms() - started);
        assert!(frames.len() < 20_000, "{part} never came");
    }
    frames
}

fn thread_cpu_ms() -> f64 {
    // The scheduler brings its count up to date when the thread leaves the processor.
    std::thread::sleep(Duration::from_micros(1));
    let statistics = std::fs::read_to_string("/proc/thread-self/schedstat").expect("no scheduler statistics");
    statistics.split(' ').next().and_then(|nanoseconds| nanoseconds.parse::<f64>().ok()).expect("no CPU time")
        / 1e6
}

/// The window's own code with no display, joined to the sandbox in the other process.
fn measure_window(home: &Path) -> Outcome<()> {
    std::fs::write("/proc/self/clear_refs", "5")?;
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
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no VmHWM")?;
    let peak_mib = peak.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0;
    println!("peak memory searching ten million, a third of them hits, MiB: {peak_mib:.0}; target 300");
    Ok(())
}
