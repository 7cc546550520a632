//! What `tests/interop/run` provides.

use std::process::Command;

use crate::support::process::{Finished, run};

pub fn provided(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set; start these tests with tests/interop/run"))
}

/// Whether the brokers are of this Kafka release or a later one. `run --kafka` can choose an older release.
pub fn kafka_is_at_least(release: [u32; 2]) -> bool {
    let Ok(chosen) = std::env::var("HUBDECK_TEST_BROKER_RELEASE") else { return true };
    chosen.split('.').map(|number| number.parse::<u32>().unwrap()).ge(release)
}

/// Runs a main class of Apache Kafka's jars, or of `tests/interop/java`.
pub fn java(class: &str, args: &[&str]) -> Finished {
    run(java_command(class).args(args), "")
}

pub fn java_command(class: &str) -> Command {
    java_on(&provided("HUBDECK_TEST_CLASSPATH"), class)
}

/// With an earlier `release`, such as `kafka-clients-0.9.0.1`, in place of Kafka's current jars.
pub fn old_java_command(release: &str, class: &str) -> Command {
    let classpath = provided("HUBDECK_TEST_CLASSPATH");
    let (own_classes, _) = classpath.split_once(':').unwrap();
    java_on(&format!("{own_classes}:{}/{release}/*", provided("HUBDECK_TEST_OLD_CLIENTS")), class)
}

pub fn java_on(classpath: &str, class: &str) -> Command {
    let logging = concat!(
        "-Dlog4j2.configurationFile=",
        env!("CARGO_MANIFEST_DIR"),
        "/tests/interop/log4j2.properties"
    );
    let mut command = Command::new("java");
    command.args(["-XX:TieredStopAtLevel=1", logging, "-cp", classpath, class]);
    command
}

/// One of Kafka's command-line tools, with arguments that hold no spaces.
pub fn kafka_tool(class: &str, bootstrap: &str, args: &str) -> Finished {
    java(class, &[&["--bootstrap-server", bootstrap], &args.split(' ').collect::<Vec<_>>()[..]].concat())
}

pub fn kcat(bootstrap: &str, args: &[&str], input: &str) -> String {
    run(Command::new("timeout").args(["60", "kcat", "-b", bootstrap]).args(args), input).succeeded()
}

/// Each committed record's value, behind the field that kcat calls `label`, such as `%k`.
pub fn read_committed(bootstrap: &str, topic: &str, label: &str) -> Vec<(String, String)> {
    let args = [
        "-C",
        "-t",
        topic,
        "-e",
        "-q",
        "-X",
        "isolation.level=read_committed",
        "-f",
        &format!("{label} %s\n"),
    ];
    let pair = |line: &str| line.split_once(' ').map(|(label, value)| (label.to_owned(), value.to_owned()));
    kcat(bootstrap, &args, "").lines().filter_map(pair).collect()
}

pub const TOPICS: &str = "org.apache.kafka.tools.TopicCommand";
pub const CONFIGS: &str = "kafka.admin.ConfigCommand";
