//! Every generation of Kafka's Java client, each reading what the others wrote.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Stdio;

use tempfile::tempdir;

use crate::support::process::{Running, Serve, hubdeck, run};
use crate::tools::{java_command, kcat, old_java_command};

#[test]
fn java_clients_from_0_9_on_produce_consume_in_a_group_commit_and_resume() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    let old = ["0.9.0.1", "0.10.2.1", "0.11.0.3", "2.8.2", "3.9.1"].map(|release| (Some(release), "classic"));
    let clients = [&old[..], &[(None, "classic"), (None, "consumer")]].concat();
    let mut written: Vec<String> = Vec::new();
    let mut read_up_to = vec![0; clients.len()];

    // In its first turn a client reads from the start, and in its second from its own commit.
    for (at, (release, protocol)) in clients.iter().enumerate().cycle().take(2 * clients.len()) {
        let mut command = match release {
            Some(release) => old_java_command(&format!("kafka-clients-{release}"), "Resume"),
            None => java_command("Resume"),
        };
        let label = format!("{}-{protocol}", release.unwrap_or("current"));
        for codec in ["none", "gzip", "snappy", "lz4"] {
            (0..10).for_each(|number| written.push(format!("{} {codec} {label}-{number}\n", written.len())));
        }
        let printed =
            run(command.args([&serve.bootstrap, "mixed", &label, &label, protocol]), "").succeeded();
        assert_eq!(printed, written[read_up_to[at]..].concat(), "{label}");
        read_up_to[at] = written.len();
    }
    assert_eq!(
        kcat(&serve.bootstrap, &["-C", "-t", "mixed", "-e", "-q", "-f", "%o %k %s\n"], ""),
        written.concat()
    );
}

#[test]
fn a_fetch_from_kafka_0_8_is_refused_with_a_logged_reason() {
    let home = tempdir().unwrap();
    let mut command = hubdeck(home.path());
    command.args(["serve", "--json", "--port", "0"]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut serve = Running(command.spawn().unwrap());
    let started = BufReader::new(serve.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let addresses: serde_json::Value = serde_json::from_str(&started).unwrap();

    let mut stream = TcpStream::connect(addresses["bootstrap"].as_str().unwrap()).unwrap();
    stream.write_all(&[&[0, 0, 0, 26, 0, 1, 0, 0][..], &[0; 22]].concat()).unwrap();
    let mut logged = BufReader::new(serve.0.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    let reason = logged.find(|line| line.contains("closed the connection")).unwrap();
    assert!(reason.contains("supports clients from 0.9 on"), "{reason}");
}

#[test]
fn librdkafka_speaking_as_0_9_and_0_10_writes_and_reads_message_sets() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    let lines = "the same line again, so that compressing it pays\n".repeat(50);
    for release in ["0.9.0", "0.10.0"] {
        let (topic, fallback) = (format!("as-{release}"), format!("broker.version.fallback={release}"));
        let speaking = ["-t", &topic, "-X", "api.version.request=false", "-X", &fallback];
        for codec in ["none", "gzip", "snappy", "lz4"] {
            kcat(&serve.bootstrap, &[&speaking[..], &["-P", "-z", codec]].concat(), &lines);
        }
        let read = kcat(&serve.bootstrap, &[&speaking[..], &["-C", "-o", "25", "-e", "-q"]].concat(), "");
        assert_eq!(read, lines.repeat(4)[lines.len() / 2..], "{release}");
    }
}
