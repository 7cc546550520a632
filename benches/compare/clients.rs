//! The real clients, and the records that they send.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::Instant;

use crate::brokers::{Login, java};
use crate::process::{Process, output_of};
use crate::{Result, Setup};

/// Kafka's producer tool holds its file in memory, and picks lines from it.
const JAVA_LINES: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Library {
    Librdkafka,
    Java,
}

#[derive(Clone, Copy)]
pub struct Workload {
    pub library: Library,
    pub record_bytes: usize,
    pub records: usize,
    pub partitions: i32,
    pub codec: &'static str,
    pub is_secure: bool,
}

impl Workload {
    pub fn name(&self) -> String {
        let client = if self.library == Library::Java { "Java" } else { "kcat" };
        let size = if self.record_bytes == 1000 { "1 KB".into() } else { format!("{} B", self.record_bytes) };
        let codec = if self.codec == "none" { String::new() } else { format!(", {}", self.codec) };
        let spread =
            if self.partitions == 1 { String::new() } else { format!(", {} partitions", self.partitions) };
        format!("{client}, {size}{codec}{spread}{}", if self.is_secure { ", SASL_SSL" } else { "" })
    }

    pub fn megabytes(&self) -> f64 {
        (self.records * self.record_bytes) as f64 / 1e6
    }
}

/// Where one run of a client goes.
pub struct Route<'a> {
    pub address: String,
    pub login: Option<&'a Login>,
    pub topic: &'a str,
}

pub struct Clients {
    dir: tempfile::TempDir,
    commands: ChildStdin,
    answers: BufReader<ChildStdout>,
    _jvm: Process,
}

impl Clients {
    pub fn start(setup: &Setup) -> Result<Self> {
        let mut command = java(setup);
        command.args([
            "-Xmx512m",
            "-XX:+UseParallelGC",
            concat!(env!("CARGO_MANIFEST_DIR"), "/benches/Tools.java"),
        ]);
        let mut jvm = Process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let (commands, answers) = jvm.0.stdin.take().zip(jvm.0.stdout.take()).ok_or("no pipe")?;
        Ok(Self { dir: tempfile::tempdir()?, commands, answers: BufReader::new(answers), _jvm: jvm })
    }

    /// A file with a record on each line, made on first use.
    pub fn data(&self, workload: &Workload) -> Result<PathBuf> {
        let lines = if workload.library == Library::Java { JAVA_LINES } else { workload.records };
        let path = self.dir.path().join(format!("{lines}-of-{}", workload.record_bytes));
        if !path.exists() {
            write_records(&path, lines, workload.record_bytes)?;
        }
        Ok(path)
    }

    /// Returns the seconds that it took, here and below. Both clients wait for `acks=all`.
    pub fn produce(&mut self, workload: &Workload, route: &Route<'_>) -> Result<f64> {
        let data = self.data(workload)?;
        if workload.library == Library::Librdkafka {
            return timed(kcat(route).args(["-P", "-z", workload.codec, "-l"]).arg(data));
        }
        let own = format!(
            "--throughput\t-1\t--payload-file\t{}\t--command-property\tcompression.type={}",
            data.display(),
            workload.codec
        );
        let summary = self.tool("ProducerPerformance", workload, route, &own)?;
        let rate = summary.strip_prefix(&format!("{} records sent, ", workload.records));
        let rate = rate.and_then(|rest| rest.split(' ').next()).ok_or(summary.as_str())?;
        Ok(workload.records as f64 / rate.parse::<f64>()?)
    }

    pub fn consume(&mut self, workload: &Workload, route: &Route<'_>) -> Result<f64> {
        if workload.library == Library::Librdkafka {
            // With its usual queue, librdkafka pauses for a second whenever that is full.
            let large_queue = "-X queued.min.messages=10000000 -X queued.max.messages.kbytes=2000000";
            let mut command = kcat(route);
            command
                .args(["-C", "-q", "-o", "beginning", "-f", "", "-X", "fetch.wait.max.ms=10"])
                .args(large_queue.split(' '));
            return timed(command.args(["-c", &workload.records.to_string()]));
        }
        let own = format!("--hide-header\t--group\t{}", route.topic);
        let summary = self.tool("ConsumerPerformance", workload, route, &own)?;
        match Vec::from_iter(summary.split(", "))[..] {
            [_, _, _, _, count, _, _, fetch_ms, ..] if count.parse() == Ok(workload.records) => {
                Ok(fetch_ms.parse::<f64>()? / 1000.0)
            }
            _ => Err(format!("the consumer did not get every record: {summary}").into()),
        }
    }

    /// Returns the last line that it prints.
    fn tool(&mut self, name: &str, workload: &Workload, route: &Route<'_>, own: &str) -> Result<String> {
        let config = self.dir.path().join("client.properties");
        std::fs::write(&config, route.login.map(java_login).unwrap_or_default())?;
        let (Route { address, topic, .. }, records, config) = (route, workload.records, config.display());
        let shared = format!("--bootstrap-server\t{address}\t--topic\t{topic}\t--num-records\t{records}");
        writeln!(self.commands, "{name}\t{shared}\t--command-config\t{config}\t{own}")?;
        let lines = (&mut self.answers).lines().map_while(std::result::Result::ok);
        Ok(lines.take_while(|line| !line.is_empty()).last().ok_or("Kafka's tool failed")?)
    }
}

fn java_login(Login { user, password, ca_file }: &Login) -> String {
    format!(
        "security.protocol=SASL_SSL
        sasl.mechanism=PLAIN
        sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \
            username=\"{user}\" password=\"{password}\";
        ssl.truststore.type=PEM
        ssl.truststore.location={ca_file}"
    )
}

fn kcat(route: &Route<'_>) -> Command {
    let mut command = Command::new("kcat");
    command.args(["-b", &route.address, "-t", route.topic]);
    if let Some(Login { user, password, ca_file }) = route.login {
        command.args(["-X", "security.protocol=SASL_SSL", "-X", "sasl.mechanism=PLAIN"]);
        for (key, value) in
            [("sasl.username", user), ("sasl.password", password), ("ssl.ca.location", ca_file)]
        {
            command.args(["-X", &format!("{key}={value}")]);
        }
    }
    command
}

fn timed(command: &mut Command) -> Result<f64> {
    let started = Instant::now();
    output_of(command)?;
    Ok(started.elapsed().as_secs_f64())
}

/// JSON with fixed names and random values, the same on every run.
fn write_records(path: &Path, lines: usize, record_bytes: usize) -> Result {
    const STATES: [&str; 4] = ["created", "paid", "shipped", "returned"];
    let (mut out, mut random) = (BufWriter::new(File::create(path)?), fastrand::Rng::with_seed(1));
    for id in 0..lines {
        let mut line = format!(r#"{{"id":{id},"items":["#);
        loop {
            let (sku, state, cents) = (random.u32(..), STATES[random.usize(..4)], random.u32(..100_000));
            let item = format!(r#"{{"sku":"{sku:08x}","state":"{state}","cents":{cents}}},"#);
            if line.len() + item.len() + 1 > record_bytes {
                break;
            }
            line += &item;
        }
        writeln!(out, "{:<record_bytes$}", format!("{}]}}", line.trim_end_matches(',')))?;
    }
    Ok(out.into_inner()?.sync_all()?)
}
