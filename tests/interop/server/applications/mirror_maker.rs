//! MirrorMaker 2 between the sandbox and Apache Kafka.

use super::{assert_topic, connect_command};
use crate::restarts::{Program, RestartableSandbox, eventually};
use crate::tools::{TOPICS, kafka_tool, kcat, provided};

fn values(bootstrap: &str, topic: &str) -> String {
    if !kcat(bootstrap, &["-L"], "").contains(&format!("\"{topic}\"")) {
        return String::new();
    }
    kcat(bootstrap, &["-C", "-t", topic, "-e", "-q"], "")
}

#[test]
fn mirror_maker_copies_in_both_directions_and_resumes_after_a_restart() {
    let (sandbox, kafka) = (RestartableSandbox::start(""), provided("HUBDECK_TEST_KAFKA"));
    // The replication factors are for the one Apache Kafka node. The sandbox takes the defaults.
    let settings = format!(
        "clusters=sandbox,kafka sandbox.bootstrap.servers={} kafka.bootstrap.servers={kafka} \
             sandbox->kafka.enabled=true kafka->sandbox.enabled=true topics=mirrored \
             kafka.config.storage.replication.factor=1 kafka.offset.storage.replication.factor=1 \
             kafka.status.storage.replication.factor=1 kafka->sandbox.offset-syncs.topic.replication.factor=1 \
             sandbox->kafka.replication.factor=1 sandbox->kafka.heartbeats.topic.replication.factor=1 \
             sandbox->kafka.checkpoints.topic.replication.factor=1",
        sandbox.bootstrap
    );
    let properties = sandbox.home.path().join("mm2.properties");
    std::fs::write(&properties, settings.replace(' ', "\n")).unwrap();
    let flows =
        [(&sandbox.bootstrap, &kafka, "sandbox.mirrored"), (&kafka, &sandbox.bootstrap, "kafka.mirrored")];
    for (source, ..) in flows {
        let create = "--create --topic mirrored --partitions 2 --config cleanup.policy=compact --config segment.ms=600000";
        kafka_tool(TOPICS, source, create).succeeded();
    }

    for (value, expected) in [("one", "one\n"), ("two", "one\ntwo\n")] {
        for (source, ..) in flows {
            kcat(source, &["-P", "-t", "mirrored", "-p", "1", "-k", value], value);
        }
        let mirror =
            Program::start(connect_command("org.apache.kafka.connect.mirror.MirrorMaker").arg(&properties));
        for (_, target, copy) in flows {
            eventually(copy, || values(target, copy).contains(value));
            assert_eq!(values(target, copy), expected, "{copy}");
        }
        mirror.stop();
    }
    for (_, target, copy) in flows {
        assert_topic(target, copy, 2, &["cleanup.policy=compact", "segment.ms=600000"]);
    }
}
