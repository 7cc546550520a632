//! The window on a sandbox with 10,000 topics and 2,000 groups: `cargo bench --bench scale`.
//! A frame is the real window code's layout and accessibility tree, without painting.

use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{BufMut, BytesMut};
use egui::{Event, Key, Modifiers};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use hubdeck::window::{App, Home, Launch, OsKeyring};
use hubdeck::{Plan, Sandbox, SandboxOptions};
use kacrab_protocol::generated::create_topics_request::{CreatableTopic, CreateTopicsRequestData};
use kacrab_protocol::generated::offset_commit_request::*;

const TOPICS: usize = 10_000;
const GROUPS: usize = 2_000;
const ROUNDS: usize = 5;
const TIMEOUT: Duration = Duration::from_secs(60);

type Outcome<T> = Result<T, Box<dyn Error>>;
type Window = Harness<'static, App>;

const FIGURES: [(&str, Option<f64>); 7] = [
    ("topic names shown after opening the window", Some(1000.0)),
    ("figures of the rows in view shown after that", None),
    ("slowest frame while typing in the topic filter", Some(16.0)),
    ("group names shown after the click", Some(1000.0)),
    ("lag of the rows in view shown after that", None),
    ("slowest frame while typing in the group filter", Some(16.0)),
    ("slowest frame while typing in the palette", Some(16.0)),
];

fn main() -> Outcome<()> {
    time_clean_state()?;
    let dir = tempfile::tempdir()?;
    let home = Home::under(dir.path().to_owned());
    let sandbox = Sandbox::start(SandboxOptions::default().data_dir(&home.data_dir).plan(Plan::Open))?;
    fill(sandbox.bootstrap())?;
    let rounds = (0..ROUNDS).map(|_| measure(&home)).collect::<Outcome<Vec<_>>>()?;
    println!("{TOPICS} topics and {GROUPS} groups");
    for (index, (name, target)) in FIGURES.into_iter().enumerate() {
        let mut values: Vec<f64> = rounds.iter().map(|round| round[index].as_secs_f64() * 1000.0).collect();
        values.sort_by(f64::total_cmp);
        let target = target.map(|target| format!("; target under {target}")).unwrap_or_default();
        println!(
            "{name}, ms: median {:.1}, from {:.1} to {:.1}{target}",
            values[ROUNDS / 2],
            values[0],
            values[ROUNDS - 1]
        );
    }
    compare_health(dir.path())
}

/// What the packages for test suites do for each test: start a sandbox, read its addresses, and stop it.
fn time_clean_state() -> Outcome<()> {
    let round = |_| -> Outcome<f64> {
        let (home, started) = (tempfile::tempdir()?, Instant::now());
        let mut command = Command::new(env!("CARGO_BIN_EXE_hubdeck"));
        command.env("HUBDECK_HOME", home.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut serve =
            command.args("serve --ephemeral --port 0 --json --exit-with-parent".split(' ')).spawn()?;
        BufReader::new(serve.stdout.as_mut().ok_or("no output")?).read_line(&mut String::new())?;
        #[cfg(unix)]
        rustix::process::kill_process(
            rustix::process::Pid::from_child(&serve),
            rustix::process::Signal::TERM,
        )?;
        serve.wait()?;
        Ok(started.elapsed().as_secs_f64() * 1000.0)
    };
    let mut times = (0..ROUNDS).map(round).collect::<Outcome<Vec<f64>>>()?;
    times.sort_by(f64::total_cmp);
    let (median, least, most) = (times[ROUNDS / 2], times[0], times[ROUNDS - 1]);
    println!(
        "a clean sandbox for a test, ms: median {median:.1}, from {least:.1} to {most:.1}; target under 50"
    );
    Ok(())
}

/// The commands take turns, so that a busy machine slows them alike.
fn compare_health(home: &Path) -> Outcome<()> {
    let seconds = |words: &[&str]| -> Outcome<f64> {
        let (mut command, started) = (Command::new(env!("CARGO_BIN_EXE_hubdeck")), Instant::now());
        let output = command.env("HUBDECK_HOME", home).args(words).arg("--json").output()?;
        output
            .stdout
            .starts_with(b"[")
            .then(|| started.elapsed().as_secs_f64())
            .ok_or_else(|| String::from_utf8_lossy(&output.stderr).into())
    };
    let ratio = |_| Ok(seconds(&["health"])? / (seconds(&["topic", "list"])? + seconds(&["group", "list"])?));
    let mut ratios = (0..ROUNDS).map(ratio).collect::<Outcome<Vec<f64>>>()?;
    ratios.sort_by(f64::total_cmp);
    let (median, least, most) = (ratios[ROUNDS / 2], ratios[0], ratios[ROUNDS - 1]);
    println!(
        "health, against topic list and group list: median {median:.2} times, from {least:.2} to {most:.2}; target under 3"
    );
    Ok(())
}

fn topic_name(number: usize) -> String {
    format!("team-{:02}.events.{number:05}", number / 100)
}

/// By hand, since a client would take minutes over two thousand groups.
fn fill(bootstrap: &str) -> Outcome<()> {
    const CREATE_TOPICS: i16 = 19;
    const OFFSET_COMMIT: i16 = 8;
    const VERSION: i16 = 4;
    let mut socket = TcpStream::connect(bootstrap)?;
    let mut call = |key: i16, body: BytesMut| -> Outcome<()> {
        let mut frame = Vec::new();
        frame.put_u32(10 + body.len() as u32);
        [key, VERSION, 0, 0, -1].into_iter().for_each(|field| frame.put_i16(field));
        socket.write_all(&[&frame[..], &body].concat())?;
        let mut size = [0; 4];
        socket.read_exact(&mut size)?;
        Ok(socket.read_exact(&mut vec![0; u32::from_be_bytes(size) as usize])?)
    };
    for first in (0..TOPICS).step_by(1000) {
        let topic = |number| CreatableTopic {
            name: topic_name(number).into(),
            num_partitions: 1,
            replication_factor: 1,
            ..Default::default()
        };
        let mut body = BytesMut::new();
        CreateTopicsRequestData::default()
            .with_topics((first..first + 1000).map(topic).collect())
            .write(&mut body, VERSION)?;
        call(CREATE_TOPICS, body)?;
    }
    for number in 0..GROUPS {
        let topic = OffsetCommitRequestTopic::default()
            .with_name(topic_name(number).into())
            .with_partitions(vec![Default::default()]);
        let mut body = BytesMut::new();
        OffsetCommitRequestData::default()
            .with_group_id(format!("service-{number:04}").into())
            .with_topics(vec![topic])
            .write(&mut body, VERSION)?;
        call(OFFSET_COMMIT, body)?;
    }
    Ok(())
}

/// One of each of [`FIGURES`], in a new window that joins the running sandbox.
fn measure(home: &Home) -> Outcome<[Duration; 7]> {
    let (data_dir, opened) = (home.data_dir.clone(), Instant::now());
    let launch = Launch {
        home: home.clone(),
        secrets: Arc::new(OsKeyring),
        adjust: Box::new(|options| options.data_dir(data_dir).port(0)),
    };
    let builder = Harness::builder().with_size([1280.0, 800.0]).with_step_dt(0.001).with_max_steps(1000);
    let window = &mut builder.build_eframe(|creation| App::new(&creation.egui_ctx, launch));
    wait_for(window, &topic_name(0))?;
    let (topic_names, topic_figures) = (opened.elapsed(), wait_for(window, "7 days")?);
    wait_for(window, "10,000")?;
    let topic_filter = type_after(window, Key::F, "events team-99 09999", &topic_name(TOPICS - 1))?;

    window.key_press_modifiers(Modifiers::COMMAND, Key::Num2);
    let (group_names, group_lag) = (wait_for(window, "service-0000")?, wait_for(window, "caught up")?);
    let group_filter = type_after(window, Key::F, "service-1999", "service-1999")?;
    let palette = type_after(window, Key::K, "tm42 ev 04242", &topic_name(4242))?;
    Ok([topic_names, topic_figures, topic_filter, group_names, group_lag, group_filter, palette])
}

fn wait_for(window: &mut Window, label: &str) -> Outcome<Duration> {
    let started = Instant::now();
    while window.query_all_by_label(label).next().is_none() {
        if started.elapsed() > TIMEOUT {
            return Err(format!("{label} never showed").into());
        }
        std::thread::sleep(Duration::from_millis(2));
        window.step();
    }
    Ok(started.elapsed())
}

/// Types a letter a frame, after the shortcut with `key`, and returns the slowest frame.
fn type_after(window: &mut Window, key: Key, text: &str, expected: &str) -> Outcome<Duration> {
    window.key_press_modifiers(Modifiers::COMMAND, key);
    window.run_steps(4);
    let frames = text.chars().map(|letter| {
        window.input_mut().events.push(Event::Text(letter.to_string()));
        let started = Instant::now();
        window.step();
        started.elapsed()
    });
    let slowest = frames.max().unwrap_or_default();
    wait_for(window, expected)?;
    Ok(slowest)
}
