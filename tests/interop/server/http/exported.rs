//! Each exported file, in the hands of the client that it is for.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value, json};

use super::{Exported, python, source};
use crate::restarts::{Program, eventually};
use crate::support::process::run;
use crate::tools::{java_command, kcat, old_java_command};

const SAMPLE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/docs/examples/console/src/main/java/ConsoleSample.java");
const OLD_CLIENT: &str = "kafka-clients-0.10.2.1";

impl Exported {
    fn kcat(&self, file: &str, args: &str, input: &str) -> String {
        run(
            Command::new("timeout").args(["60", "kcat", "-F"]).arg(self.file(file)).args(args.split(' ')),
            input,
        )
        .succeeded()
    }

    /// Runs the sample with these client properties, on a topic of its own.
    fn check_sample(&self, mut java: Command, topic: &str, properties: &str) {
        assert!(properties.contains("ssl.enabled.protocols=TLSv1.2\n"), "{properties}");
        std::fs::write(self.file("client.properties"), properties).unwrap();
        // The program retries a failed login for ever.
        let mut sample = Program::start(java.arg(&self.dir).arg(topic));
        sample.wait_for_lines("read", 2);
        assert_eq!(
            sample.lines,
            ["status of the request to create the topic: 202", "partitions: 3", "read: one", "read: two"],
            "{topic}"
        );
    }
}

fn check_java(sample: impl Fn() -> Command) {
    let app = Exported::start(&[]);
    let properties = app.text("client.properties");
    app.check_sample(sample(), "inline", &properties);

    let without_login: String =
        properties.split_inclusive('\n').filter(|line| !line.starts_with("sasl.jaas")).collect();
    let mut java = sample();
    java.env("JDK_JAVA_OPTIONS", "-Djava.security.auth.login.config=jaas.conf")
        .current_dir(app.hub.home.path());
    std::fs::copy(app.file("jaas.conf"), app.hub.home.path().join("jaas.conf")).unwrap();
    app.check_sample(java, "from-file", &without_login);
    assert_eq!(app.hub.api.get("/topics"), json!([]), "the key's topics are in its own space");
}

#[test]
fn java_0_10_runs_the_sample_with_sasl_jaas_config_and_with_jaas_conf() {
    check_java(|| old_java_command(OLD_CLIENT, SAMPLE));
}

#[test]
fn streams_0_10_runs_with_three_replicas_and_nothing_but_a_key() {
    let app = Exported::start(&[]);
    for topic in ["lines", "counts"] {
        app.hub.run(&format!("topic create {topic} --space message-hub"));
    }
    app.kcat("librdkafka.properties", "-P -t lines", "to be or not\nto be\n");
    let mut command = old_java_command("kafka-streams-0.10.2.1", "WordCount");
    let _program = Program::start(command.arg(app.file("client.properties")).arg(app.file("state")).arg("3"));
    eventually("the counts", || {
        app.kcat("librdkafka.properties", "-C -t counts -e -q -K=", "").contains("be=2")
    });
}

#[test]
fn current_java_runs_the_sample_with_sasl_jaas_config_and_with_jaas_conf() {
    check_java(|| java_command(SAMPLE));
}

#[test]
fn the_spring_settings_connect_once_read_as_spring_boot_reads_them() {
    let app = Exported::start(&[]);
    let spring = app.text("application.properties");
    assert!(spring.lines().all(|line| line.starts_with("spring.kafka.")), "{spring}");
    let passed_on = spring
        .replace("spring.kafka.bootstrap-servers", "bootstrap.servers")
        .replace("spring.kafka.properties.", "");
    app.check_sample(java_command(SAMPLE), "spring", &passed_on);
}

#[test]
fn streams_counts_over_sasl_ssl_with_no_set_up_and_kcat_reads_the_result() {
    let app = Exported::start(&[]);
    app.kcat("kcat.conf", "-P -t words", "to\nbe\nto\n");
    app.kcat("librdkafka.properties", "-P -t counts -K =", "to=0\n");
    let mut java = java_command(&source("java/SecureCount.java"));
    let _streams =
        Program::start(java.arg(app.file("streams.properties")).arg(app.hub.home.path().join("state")));
    eventually("the counts", || {
        let read = app.kcat("kcat.conf", "-C -t counts -e -q -K =", "");
        BTreeMap::from_iter(read.lines().filter_map(|line| line.split_once('=')))
            == [("be", "1"), ("to", "2")].into()
    });
}

#[test]
fn the_compose_file_is_yaml_and_leads_to_the_listeners() {
    let app = Exported::start(&["--containers"]);
    let variables = {
        let compose = run(python("scripts/yaml_to_json.py").arg(app.file("compose.yaml")), "").succeeded();
        let service = serde_json::from_str::<Value>(&compose).unwrap()["services"]["app"].take();
        assert_eq!(service["extra_hosts"], json!(["host.docker.internal:host-gateway"]));
        serde_json::from_value::<BTreeMap<String, String>>(service["environment"].clone()).unwrap()
    };
    let on_this_host = |name: &str| variables[name].replace("host.docker.internal", "127.0.0.1");
    let login = ["SECURITY_PROTOCOL", "SASL_MECHANISM", "SASL_USERNAME", "SASL_PASSWORD"].map(|name| {
        format!("-X{}={}", name.to_lowercase().replace('_', "."), variables[&format!("KAFKA_{name}")])
    });
    let trust = format!("-Xssl.ca.location={}", app.file("ca.pem").display());
    let args = Vec::from_iter(login.iter().map(String::as_str).chain([trust.as_str(), "-L"]));
    assert!(kcat(&on_this_host("KAFKA_BOOTSTRAP_SERVERS"), &args, "").contains("3 brokers"));

    let registry = crate::support::http::Client::of(&on_this_host("SCHEMA_REGISTRY_URL"));
    assert_eq!(registry.with("Host", "host.docker.internal").get("/subjects"), json!([]));
}
