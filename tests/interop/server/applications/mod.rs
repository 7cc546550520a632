//! Ordinary applications on a sandbox that was started with no options. Each is restarted once.

mod debezium;
mod mirror_maker;
mod spring;

use std::process::Command;

use crate::tools::{TOPICS, java_on, kafka_tool, provided};

/// With MirrorMaker and Debezium beside Kafka's jars.
fn connect_command(class: &str) -> Command {
    java_on(
        &format!("{}:{}/*", provided("HUBDECK_TEST_CLASSPATH"), provided("HUBDECK_TEST_CONNECTORS")),
        class,
    )
}

/// The topic has exactly this partition count, and these among its configs.
#[track_caller]
fn assert_topic(bootstrap: &str, topic: &str, partitions: u32, configs: &[&str]) {
    let described = kafka_tool(TOPICS, bootstrap, &format!("--describe --topic {topic}")).succeeded();
    let heading = described.lines().next().unwrap();
    assert!(heading.contains(&format!("PartitionCount: {partitions}\t")), "{heading}");
    assert!(configs.iter().all(|config| heading.contains(config)), "{heading}");
    assert!(!heading.contains("compact,delete"), "{heading}");
}
