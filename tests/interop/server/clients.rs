//! Real clients and Kafka's own tools against the sandbox.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::tempdir;

use crate::support::process::{Finished, Serve, hubdeck, run};
use crate::support::wait_for;
use crate::tools::{CONFIGS, TOPICS, java, kafka_tool, kcat, provided};

fn files_ending(dir: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let found =
        entries.flat_map(|path| if path.is_dir() { files_ending(&path, extension) } else { vec![path] });
    found.filter(|path| path.extension().is_some_and(|other| other == extension)).collect()
}

/// Stops the sandbox, and has Kafka's dump-log tool read its files.
pub fn dump_log(home: &Path, mut serve: Serve, extensions: &[&str]) -> Finished {
    run(hubdeck(home).arg("stop"), "").succeeded();
    wait_for("serve to end", || serve.process.0.try_wait().unwrap());
    let files = extensions.iter().flat_map(|extension| files_ending(&serve.data_dir, extension));
    let files: Vec<String> = files.map(|path| path.display().to_string()).collect();
    java("kafka.tools.DumpLogSegments", &["--print-data-log", "--files", &files.join(",")])
}

fn dump(home: &Path, serve: Serve, extensions: &[&str]) -> String {
    let finished = dump_log(home, serve, extensions);
    assert_eq!(finished.stderr, "", "the tool reports mismatches here");
    finished.succeeded()
}

#[test]
fn the_java_client_round_trips_every_codec_and_dump_log_reads_the_result() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    let expected: String = (0..600).map(|offset| format!("{offset} value-{offset}\n")).collect();
    assert_eq!(java("RoundTrip", &[&serve.bootstrap, "orders"]).succeeded(), expected + "by time 250\n");

    let dumped = dump(home.path(), serve, &["log", "index", "timeindex"]);
    assert_eq!(dumped.matches("payload: value-").count(), 600);
    assert!(dumped.contains("producerId: 0 ") && !dumped.contains("isvalid: false"), "{dumped}");
    assert!(dumped.contains("\noffset: ") && dumped.contains("\ntimestamp: "), "both indexes have entries");
}

#[test]
fn kcat_really_compresses_and_reads_back() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    let lines = "the same line again, so that compressing it pays\n".repeat(200);
    let codecs = ["gzip", "snappy", "lz4", "zstd"];
    for codec in codecs {
        kcat(
            &serve.bootstrap,
            &["-P", "-t", "lines", "-z", codec, "-X", "enable.idempotence=true", "-X", "linger.ms=500"],
            &lines,
        );
    }
    assert_eq!(kcat(&serve.bootstrap, &["-C", "-t", "lines", "-p", "0", "-e", "-q"], ""), lines.repeat(4));
    let dumped = dump(home.path(), serve, &["log"]);
    assert!(codecs.iter().all(|codec| dumped.contains(&format!("compresscodec: {codec}"))));
}

#[test]
fn kafkas_topics_and_configs_tools_work() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &["--plan", "message-hub"]);
    let tool = |class: &str, args: &str| kafka_tool(class, &serve.bootstrap, args);
    tool(TOPICS, "--create --topic orders --partitions 2 --replication-factor 3").succeeded();
    tool(TOPICS, "--alter --topic orders --partitions 5").succeeded();
    tool(CONFIGS, "--alter --topic orders --add-config retention.ms=7200000").succeeded();
    assert!(tool(TOPICS, "--describe --topic orders").succeeded().contains("PartitionCount: 5"));
    let described = tool(CONFIGS, "--describe --topic orders").succeeded();
    let chain = "DYNAMIC_TOPIC_CONFIG:retention.ms=7200000, STATIC_BROKER_CONFIG:log.retention.ms=86400000";
    assert!(described.contains(chain), "{described}");

    let refused = tool(TOPICS, "--create --topic wide --partitions 96");
    assert!(refused.stdout.contains("allows 100 partitions per space; 5 are in use"), "{refused:?}");
    tool(TOPICS, "--delete --topic orders").succeeded();
    assert_eq!(tool(TOPICS, "--list").succeeded().trim(), "");
}

#[test]
fn topic_configs_are_described_as_apache_kafka_describes_them() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    let [ours, kafkas] = [serve.bootstrap.clone(), provided("HUBDECK_TEST_KAFKA")].map(|bootstrap| {
        kafka_tool(TOPICS, &bootstrap, "--create --topic described --config retention.ms=5000").succeeded();
        let described = kafka_tool(CONFIGS, &bootstrap, "--describe --all --topic described").succeeded();
        // Kafka 4.2 sets this one as a cluster default when it is formatted.
        described
            .lines()
            .filter(|line| !line.contains("min.insync.replicas"))
            .map(str::to_owned)
            .collect::<BTreeSet<_>>()
    });
    assert!(ours.len() > 30);
    assert_eq!(ours, kafkas);
}

#[test]
fn the_readmes_two_commands_send_a_record_to_the_message_hub_space() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    let key = ["key", "create", "--space", "message-hub", "--save", "hub"];
    run(hubdeck(home.path()).current_dir(home.path()).args(key), "").succeeded();
    let kcat_with_key = |args: &str, input: &str| {
        let mut command = Command::new("timeout");
        command.current_dir(home.path()).args(["60", "kcat", "-F", "hub/kcat.conf"]).args(args.split(' '));
        run(&mut command, input).succeeded()
    };
    kcat_with_key("-P -t orders", "hello\n");
    assert_eq!(kcat_with_key("-C -t orders -e -q", ""), "hello\n");
    assert!(!kcat(&serve.bootstrap, &["-L"], "").contains("orders"));
}
