//! What `tests/interop/run` provides.

use std::process::Command;

use crate::support::process::{Finished, run};

pub fn provided(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set; start these tests with tests/interop/run"))
}

/// Runs a main class of Apache Kafka's jars, or of `tests/interop/java`.
pub fn java(class: &str, args: &[&str]) -> Finished {
    let logging = concat!(
        "-Dlog4j2.configurationFile=",
        env!("CARGO_MANIFEST_DIR"),
        "/tests/interop/log4j2.properties"
    );
    let mut command = Command::new("java");
    command.args(["-XX:TieredStopAtLevel=1", logging, "-cp", &provided("HUBDECK_TEST_CLASSPATH"), class]);
    run(command.args(args), "")
}

/// One of Kafka's command-line tools, with arguments that hold no spaces.
pub fn kafka_tool(class: &str, bootstrap: &str, args: &str) -> Finished {
    java(class, &[&["--bootstrap-server", bootstrap], &args.split(' ').collect::<Vec<_>>()[..]].concat())
}

pub fn kcat(bootstrap: &str, args: &[&str], input: &str) -> String {
    run(Command::new("timeout").args(["60", "kcat", "-b", bootstrap]).args(args), input).succeeded()
}

pub const TOPICS: &str = "org.apache.kafka.tools.TopicCommand";
pub const CONFIGS: &str = "kafka.admin.ConfigCommand";
