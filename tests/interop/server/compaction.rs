//! Compacted topics, as clients and Kafka's dump-log tool find them.

use std::collections::BTreeMap;
use std::process::Command;

use tempfile::tempdir;

use super::clients::dump_log;
use crate::restarts::{Program, eventually};
use crate::support::process::{Serve, run};
use crate::tools::{TOPICS, java_command, kafka_tool, kcat, old_java_command, read_committed};

#[test]
fn clients_old_and_new_read_a_compacted_transactional_topic() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &["--plan", "open"]);
    let create = "--create --topic prices --config cleanup.policy=compact --config max.compaction.lag.ms=100";
    kafka_tool(TOPICS, &serve.bootstrap, create).succeeded();
    for (codec, lines) in
        [("gzip", "a:1\nb:1\nc:1\n"), ("snappy", "a:2\nb:\n"), ("lz4", "c:2\nc:3\n"), ("none", "a:3\n")]
    {
        let args = [
            "-P",
            "-t",
            "prices",
            "-K:",
            "-Z",
            "-z",
            codec,
            "-X",
            "transactional.id=prices",
            "-X",
            "linger.ms=200",
        ];
        kcat(&serve.bootstrap, &args, lines);
    }
    let expected = [("b", ""), ("c", "3"), ("a", "3")].map(|(key, value)| (key.to_owned(), value.to_owned()));
    eventually("compaction", || read_committed(&serve.bootstrap, "prices", "%k") == expected);

    let clients =
        [("new", java_command("Resume")), ("old", old_java_command("kafka-clients-0.9.0.1", "Resume"))];
    for (group, mut command) in clients {
        let printed =
            run(command.args([&serve.bootstrap, "prices", "later", group, "classic"]), "").succeeded();
        assert!(printed.starts_with("5 b null\n8 c 3\n10 a 3\n"), "{printed}");
    }
    let dumped = dump_log(home.path(), serve, &["log"]).succeeded();
    assert!(
        dumped.contains("endTxnMarker: COMMIT") && dumped.contains("deleteHorizonMs: OptionalLong["),
        "{dumped}"
    );
    assert!(!dumped.contains("isvalid: false"), "{dumped}");
}

mod full {
    use super::*;

    /// Half of the keys are written once, at the start, where the size cap would reach them first.
    #[test]
    fn two_gibibytes_over_a_thousand_keys_lose_none_on_the_message_hub_plan() {
        const VALUE_BYTES: usize = 16 << 10;
        let home = tempdir().unwrap();
        let serve = Serve::start(home.path(), &["--plan", "message-hub"]);
        kafka_tool(TOPICS, &serve.bootstrap, "--create --topic prices --config cleanup.policy=compact")
            .succeeded();
        let mut command = Command::new("kcat");
        command.args(["-b", &serve.bootstrap, "-P", "-t", "prices", "-K:", "-X", "enable.idempotence=true"]);
        let mut producer = Program::start(command.args(["-X", "queue.buffering.max.kbytes=65536"]));
        let (mut latest, padding) = (BTreeMap::new(), " ".repeat(VALUE_BYTES));
        for number in 0..(2 << 30) / VALUE_BYTES {
            let key = if number < 1000 { number } else { number % 500 };
            producer.say(&format!("{key}:{number}{padding}"));
            latest.insert(key.to_string(), number.to_string());
        }
        producer.close_input();
        let end = format!("offset {}", (2usize << 30) / VALUE_BYTES);
        eventually("the last record", || {
            kcat(&serve.bootstrap, &["-Q", "-t", "prices:0:-1"], "").trim().ends_with(&end)
        });

        let stored = read_committed(&serve.bootstrap, "prices", "%k");
        assert!(stored.len() * VALUE_BYTES <= 1 << 30);
        assert_eq!(
            BTreeMap::from_iter(stored.into_iter().map(|(key, value)| (key, value.trim().to_owned()))),
            latest
        );
    }
}
