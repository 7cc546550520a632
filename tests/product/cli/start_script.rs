//! The Docker image's start script, and `serve --exit-with-parent`.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};

use rdkafka::ClientConfig;
use rdkafka::producer::{BaseProducer, Producer};

use crate::support::lasting_port;
use crate::support::process::{Serve, run};
use crate::support::sandbox::TestSandbox;
use crate::support::wait_for;

fn with_hubdeck(program: &str, home: &Path) -> Command {
    let folder = Path::new(env!("CARGO_BIN_EXE_hubdeck")).parent().unwrap().display();
    let mut command = Command::new(program);
    command
        .env("PATH", format!("{folder}:/usr/bin:/bin"))
        .env("HUBDECK_HOME", home)
        .env("HUBDECK_BIND", "127.0.0.1");
    command
}

fn start_script(home: &Path) -> Command {
    let mut command = with_hubdeck(concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/docker/run"), home);
    command.args("--json --tls-port 0 --http-port 0 --https-port 0 --registry-port 0".split(' '));
    command
}

#[test]
fn the_start_script_takes_the_settings_that_testcontainers_gives_kafka() {
    let home = tempfile::tempdir().unwrap();
    let [outer, inner, published] = [(); 3].map(|()| lasting_port());
    let mut script = start_script(home.path());
    script.stderr(Stdio::piped()).envs([
        (
            "KAFKA_LISTENERS",
            format!("PLAINTEXT://0.0.0.0:{outer},BROKER://:{inner},CONTROLLER://0.0.0.0:9094"),
        ),
        (
            "KAFKA_ADVERTISED_LISTENERS",
            format!("PLAINTEXT://localhost:{published},BROKER://127.0.0.1:{inner}"),
        ),
        (
            "KAFKA_LISTENER_SECURITY_PROTOCOL_MAP",
            "BROKER:PLAINTEXT,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT".into(),
        ),
        ("KAFKA_CONTROLLER_LISTENER_NAMES", "CONTROLLER".into()),
        ("KAFKA_CONTROLLER_QUORUM_VOTERS", "1@localhost:9094".into()),
        ("KAFKA_PROCESS_ROLES", "broker,controller".into()),
        ("KAFKA_NODE_ID", "1".into()),
        ("KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR", "1".into()),
        ("KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS", "1".into()),
        ("KAFKA_TRANSACTION_STATE_LOG_MIN_ISR", "1".into()),
        ("KAFKA_LOG_FLUSH_INTERVAL_MESSAGES", i64::MAX.to_string()),
        ("KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS", "0".into()),
        ("KAFKA_NUM_PARTITIONS", "4".into()),
        ("KAFKA_HEAP_OPTS", "-Xmx1G".into()),
    ]);
    let mut sandbox = TestSandbox { serve: Serve::spawn(&mut script), home };
    let mut log = BufReader::new(sandbox.serve.process.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(log.any(|line| line == "KAFKA_HEAP_OPTS has no effect in the sandbox"));
    assert!(log.any(|line| line.contains("Transitioning from RECOVERY to RUNNING")));
    for (port, expected) in [(outer, format!("localhost:{published}")), (inner, format!("127.0.0.1:{inner}"))]
    {
        let client: BaseProducer =
            ClientConfig::new().set("bootstrap.servers", format!("127.0.0.1:{port}")).create().unwrap();
        let metadata = client.client().fetch_metadata(None, crate::support::timeout()).unwrap();
        assert_eq!(format!("{}:{}", metadata.brokers()[0].host(), metadata.brokers()[0].port()), expected);
    }
    let configs = sandbox.run("config show --broker 1");
    assert!(
        configs.lines().any(|line| line.starts_with("num.partitions ") && line.ends_with(" 4")),
        "{configs}"
    );
}

#[test]
fn a_listener_that_should_need_a_login_is_refused_and_a_command_is_run() {
    let home = tempfile::tempdir().unwrap();
    let mut script = start_script(home.path());
    script.envs([
        ("KAFKA_LISTENERS", "OUTSIDE://:1"),
        ("KAFKA_LISTENER_SECURITY_PROTOCOL_MAP", "OUTSIDE:SASL_PLAINTEXT"),
    ]);
    assert!(run(&mut script, "").stderr.contains("OUTSIDE asks for SASL_PLAINTEXT"));
    assert_eq!(
        run(Command::new(script.get_program()).args(["sh", "-c", "echo own"]), "").succeeded(),
        "own\n"
    );
}

#[test]
fn a_sandbox_ends_cleanly_when_its_parent_is_killed() {
    let home = tempfile::tempdir().unwrap();
    let line = "hubdeck serve --ephemeral --port 0 --json --exit-with-parent </dev/null; true";
    let Serve { process, bootstrap, data_dir } =
        Serve::spawn(with_hubdeck("sh", home.path()).args(["-c", line]));
    assert!(TcpStream::connect(&bootstrap).is_ok() && data_dir.exists());
    drop(process);
    wait_for("the data to go", || (!data_dir.exists()).then_some(()));
}
