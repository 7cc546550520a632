//! Connectors on a real distributed worker, which asks for a client certificate.

use serde_json::{Value, json};

use crate::restarts::{Program, eventually};
use crate::support::lasting_port;
use crate::support::process::{Finished, run};
use crate::support::sandbox::TestSandbox;
use crate::support::window::{Window, assert_in_no_file};
use crate::tools::{java_on, provided};

struct Worker {
    _program: Program,
    sandbox: TestSandbox,
    /// The worker's files, and the home folder of Hubdeck as its user.
    dir: tempfile::TempDir,
    url: String,
}

impl Worker {
    fn start() -> Self {
        let (sandbox, dir) = (TestSandbox::start(&[]), tempfile::tempdir().unwrap());
        let script = format!(
            "source {}/tests/interop/kafka.sh; make_certificates .; cat broker.pem broker.key >client.pem",
            env!("CARGO_MANIFEST_DIR")
        );
        run(std::process::Command::new("bash").args(["-ec", &script]).current_dir(dir.path()), "")
            .succeeded();
        let (url, at) = (format!("https://127.0.0.1:{}", lasting_port()), dir.path().display());
        const STRINGS: &str = "org.apache.kafka.connect.storage.StringConverter";
        let settings = format!(
            "bootstrap.servers={} listeners={url} group.id=workers plugin.discovery=service_load config.storage.topic=configs \
             offset.storage.topic=offsets status.storage.topic=statuses key.converter={STRINGS} value.converter={STRINGS} \
             offset.flush.interval.ms=200 ssl.client.auth=required ssl.keystore.type=PKCS12 ssl.keystore.location={at}/broker.p12 \
             ssl.keystore.password=changeit ssl.truststore.type=PKCS12 ssl.truststore.location={at}/broker.p12 ssl.truststore.password=changeit",
            sandbox.serve.bootstrap
        );
        std::fs::write(dir.path().join("worker.properties"), settings.replace(' ', "\n")).unwrap();
        std::fs::create_dir_all(dir.path().join("META-INF/services")).unwrap();
        std::fs::write(
            dir.path().join("META-INF/services/org.apache.kafka.connect.sink.SinkConnector"),
            "PickySink",
        )
        .unwrap();
        let mut command = java_on(
            &format!("{at}:{}", provided("HUBDECK_TEST_CLASSPATH")),
            "org.apache.kafka.connect.cli.ConnectDistributed",
        );
        let worker = Self {
            _program: Program::start(command.arg(dir.path().join("worker.properties"))),
            sandbox,
            dir,
            url,
        };
        worker.sandbox.run("topic create orders");
        eventually("the worker", || worker.try_run("connector list").code == Some(0));
        worker
    }

    fn file(&self, name: &str) -> String {
        self.dir.path().join(name).display().to_string()
    }

    fn try_run(&self, line: &str) -> Finished {
        let target = format!(
            "-b {} --connect {} --connect-ca ca.pem --connect-key-store client.pem",
            self.sandbox.serve.bootstrap, self.url
        );
        let mut command = crate::support::process::hubdeck(&self.dir.path().join("home"));
        let finished =
            run(command.current_dir(self.dir.path()).args(line.split(' ')).args(target.split(' ')), "");
        assert!(!finished.stdout.contains("hunter2") && !finished.stderr.contains("hunter2"), "{finished:?}");
        finished
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        self.try_run(line).succeeded()
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    fn see_task(&self, connector: &str, state: &str) {
        eventually(state, || self.json(&format!("connector show {connector}"))["tasks"][0]["state"] == state);
    }
}

fn check_secrets_and_failures(worker: &Worker) {
    let save = |config: Value| std::fs::write(worker.file("door.json"), config.to_string()).unwrap();
    save(
        json!({"name": "door", "config": {"connector.class": "PickySink", "topics": "orders", "sesame": "hunter2-wrong", "knocks": 12}}),
    );
    assert!(
        worker.try_run("connector create --file door.json --yes").stderr.contains("knocks: Invalid value 12")
    );
    worker.run("connector create --file door.json --set knocks=2 --set replacement=**** --yes");
    worker.see_task("door", "FAILED");
    assert!(worker.run("connector show door").contains("java.lang.SecurityException: ******** is wrong"));
    let health = worker.try_run("health");
    assert!(
        health.code == Some(1) && health.stdout.contains("critical  door: Task 0 has failed"),
        "{health:?}"
    );
    assert!(worker.run("connector restart door --yes").contains("Task 0: SecurityException"));

    let mut config = worker.json("connector show door")["config"].take();
    config["sesame"] = json!("hunter2-right");
    save(config);
    assert!(worker.run("connector update door --file door.json --yes").contains("sesame: a new secret"));
    worker.see_task("door", "RUNNING");
    // The mask goes back with the file, and the task runs only if the secret was kept.
    save(worker.json("connector show door")["config"].take());
    assert!(
        worker
            .run("connector update door --file door.json --set tasks.max=2 --yes")
            .contains("tasks.max: not set → 2")
    );
    eventually("two tasks", || worker.run("connector list").contains("2 of 2 running"));
    worker.run("history undo --yes");
    eventually("one task", || worker.run("connector list").contains("1 of 1 running"));
    assert!(
        worker
            .try_run("connector create copy --file door.json --yes")
            .stderr
            .contains("sesame is only a row of stars")
    );
    assert!(worker.run("connector delete door --yes").contains("cannot be undone"));
}

fn check_states_and_offsets(worker: &Worker) {
    std::fs::write(worker.file("in.txt"), "one\ntwo\n").unwrap();
    worker.run(&format!(
        "connector create lines --set connector.class=FileStreamSource --set topic=lines --set file={} --yes",
        worker.file("in.txt")
    ));
    let position = || worker.json("connector offsets lines")[0]["offset"]["position"].clone();
    eventually("an offset", || position() == 8);
    assert!(worker.try_run("connector offsets lines --reset --yes").stderr.contains("Stop it first"));
    for line in ["connector pause lines --yes", "history undo --yes"] {
        worker.run(line);
    }
    assert_eq!(worker.json("connector list")[0]["state"], "RUNNING");
    for line in ["connector stop lines --yes", "connector offsets lines --reset --yes"] {
        worker.run(line);
    }
    assert_eq!(position(), Value::Null);
    worker.run("history undo --yes");
    assert_eq!(position(), 8);
    for line in ["connector offsets lines --reset --yes", "connector resume lines --yes"] {
        worker.run(line);
    }
    eventually("a second copy", || worker.sandbox.records("lines").len() == 4);
    for line in ["connector delete lines --yes", "history undo --yes"] {
        worker.run(line);
    }
    worker.see_task("lines", "RUNNING");
}

fn check_the_window(worker: &Worker) {
    let mut window = Window::open(&worker.dir.path().join("home"));
    window.start_adding_cluster("staging", &worker.sandbox.serve.bootstrap, "PLAINTEXT", None);
    window.click("Connect");
    window.fill("Worker's address", &worker.url);
    window.fill("Connect CA file", &worker.file("ca.pem"));
    window.fill("Connect client certificate or key store", &worker.file("client.pem"));
    window.click("Test connection");
    window.see("has 1 connector");
    for label in ["Save", "Connectors", "Create connector…"] {
        window.click(label);
    }
    window.fill("Name", "gate");
    window.choose("Plug-in", "PickySink");
    for (label, text) in [("topics", "orders"), ("sesame", "hunter2-wrong"), ("knocks", "many")] {
        window.fill(label, text);
    }
    window.click("Review…");
    window.see("knocks: Invalid value many");
    window.fill("knocks", "3");
    window.click("JSON");
    assert!(window.settled("Config as JSON", true).value().unwrap().contains(r#""sesame": "********""#));
    window.click("Review…");
    window.see("sesame=********");
    window.click("Save the connector");
    window.click("Stack trace…");
    window.see("******** is wrong");
    for label in ["Close", "Health", "Show connector", "Edit connector…"] {
        window.click(label);
    }
    window.fill("sesame", "hunter2-right");
    window.click("Review…");
    window.see("sesame: a new secret");
    window.click("Save the connector");
    window.see_row(&["Task 0", "Running"]);
    for label in ["Connector actions", "Pause…"] {
        window.click(label);
    }
    window.see("This pauses gate");
    window.click("Pause the connector");
    window.see_row(&["Task 0", "Paused"]);
    window.click("orders");
    window.see("No messages");
}

#[test]
fn connectors_are_managed_by_command_and_in_the_window_and_no_secret_is_shown_or_lost() {
    let worker = Worker::start();
    check_secrets_and_failures(&worker);
    check_states_and_offsets(&worker);
    check_the_window(&worker);
    assert_in_no_file(&worker.dir.path().join("home"), "hunter2");
}
