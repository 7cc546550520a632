use std::time::Duration;

use hubdeck::{Fault, Sandbox, SandboxOptions};
use rdkafka::ClientConfig;
use rdkafka::producer::{FutureProducer, FutureRecord};
use serde_json::{Value, json};

use crate::support::http::Client;
use crate::support::process::{Serve, hubdeck, run};
use crate::support::sandbox::TestSandbox;

const TOPICS: &str = r#"
[[topic]]
name = "orders"
partitions = 6
configs.retention.ms = "2h"

[[topic.record]]
key = "A-17"
value = '{"id":23958446825181076828}'
headers = [{ name = "trace", value_base64 = "/wA=" }]

[[topic]]
name = "customers"
configs = { "cleanup.policy" = "compact" }
record = [{ key = "a", value = "1" }, { key = "a", value = "2" }, { key = "b" }]
"#;

fn seeded() -> TestSandbox {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("topics.toml"), TOPICS).unwrap();
    TestSandbox::start(&["--topics", folder.path().join("topics.toml").to_str().unwrap()])
}

fn values(sandbox: &TestSandbox, topic: &str) -> Value {
    sandbox.records(topic).iter().map(|record| record["value"].clone()).collect()
}

#[test]
fn a_topics_file_gives_topics_configs_and_records_once() {
    let mut sandbox = seeded();
    let [order] = &sandbox.records("orders")[..] else { panic!() };
    assert_eq!(
        (&order["partition"], &order["headers"]),
        (&json!(0), &json!([{"name": "trace", "value_base64": "/wA="}]))
    );
    assert!(sandbox.run("config show orders --json").contains("7200000"));
    sandbox.run("stop");
    let changed = sandbox.file(
        "topics.toml",
        &format!("\u{feff}{}[[topic]]\nname = 'new'", TOPICS.replace("2h", "3h")).replace('\n', "\r\n"),
    );
    sandbox.serve = Serve::start(sandbox.home.path(), &["--topics", changed.to_str().unwrap()]);
    assert!(
        sandbox.run("config show orders --json").contains("7200000") && sandbox.records("new").is_empty()
    );
    assert_eq!(values(&sandbox, "customers"), json!(["1", "2", null]));
}

#[test]
fn a_bad_topics_file_names_its_line_and_changes_nothing() {
    let mut sandbox = TestSandbox::start(&["--plan", "message-hub"]);
    sandbox.run("stop");
    for (ending, complaint) in [
        ("[[topic]]\nname = 'big'\npartitions = 94", "line 18: The message-hub plan allows 100 partitions"),
        ("[[topic]]\nname = 'no spaces'", "line 17: A topic name"),
        ("[[topic]]\nname = 'x'\nconfigs.nonsense = 1", "line 18: Unknown topic config name: nonsense"),
        (
            "[[topic]]\nname = 'x'\nconfigs.flush.ms = 5\nconfigs.cleanup.policy = 'delete'",
            "line 18: The mess",
        ),
        ("[[topic]]\nname = 'x'\n[[topic.record]]\npartition = 1", "line 18: Topic 'x' has no partition 1"),
        (
            "[[topic]]\nname = 'x'\nconfigs.cleanup.policy = 'compact'\n[[topic.record]]\nvalue = 'v'",
            "line 19",
        ),
        ("[[topic]\nname = 'x'", "line 16"),
    ] {
        sandbox.file("topics.toml", &format!("{TOPICS}{ending}"));
        sandbox.fails("serve --port 0 --topics topics.toml", complaint);
    }
    sandbox.serve = Serve::start(sandbox.home.path(), &[]);
    assert_eq!(sandbox.json("topic list --json"), json!([]));
}

#[test]
fn a_fast_forward_previews_its_deletions_and_a_restore_reverses_them() {
    let sandbox = seeded();
    let addresses = sandbox.json("status --json");
    sandbox.run("snapshot save seeded");
    sandbox.fails("snapshot save seeded", "--yes");
    sandbox.fails("snapshot save ../up", "name");
    sandbox.fails("fast-forward 2d", "--yes");
    let losses = sandbox.json("fast-forward 2d --dry-run --json");
    assert_eq!([&losses[0]["superseded"], &losses[0]["tombstones"], &losses[1]["expired"]], [&json!(1); 3]);
    assert!(sandbox.run("fast-forward 2d --yes").contains("Deleted 3 messages"));
    assert_eq!((values(&sandbox, "customers"), values(&sandbox, "orders")), (json!(["2"]), json!([])));

    sandbox.fails("snapshot restore seeded", "--yes");
    sandbox.fails("snapshot restore other --yes", "snapshot list");
    sandbox.run("snapshot restore seeded --yes");
    assert_eq!(
        (values(&sandbox, "customers"), sandbox.json("status --json")),
        (json!(["1", "2", null]), addresses)
    );
    sandbox.run("snapshot delete seeded --yes");
    assert_eq!(sandbox.json("snapshot list --json")[0]["name"], "before-restore");
}

#[test]
fn faults_hit_applications_spare_the_console_and_end_with_the_process() {
    let mut sandbox = seeded();
    sandbox.run("fault add --error policy-violation --request CreateTopics --topic wanted");
    sandbox.fails(&format!("topic create wanted -b {}", sandbox.serve.bootstrap), "on purpose");
    assert!(sandbox.run("traffic --errors --for 0").contains("[Error POLICY_VIOLATION]"));
    assert_eq!(sandbox.json("fault list --json")[0]["hits"], 1);
    sandbox.run("topic create wanted");
    sandbox.fails("fault add --error NONSENSE", "no error NONSENSE");
    sandbox.fails("fault clear 7", "No fault has");
    assert_eq!(sandbox.try_run("fault add --latency 1s --disconnect").code, Some(2));
    sandbox.run("stop");
    sandbox.serve = Serve::start(sandbox.home.path(), &[]);
    assert_eq!(sandbox.json("fault list --json"), json!([]));
}

#[test]
fn the_library_can_make_the_rest_api_answer_429() {
    let (sandbox, home) = (Sandbox::start(SandboxOptions::default()).unwrap(), tempfile::tempdir().unwrap());
    let text_of = |line: &str, field: &str| {
        let mut command = hubdeck(home.path());
        let printed = run(command.args(line.split(' ')).arg("--data-dir").arg(sandbox.data_dir()), "");
        serde_json::from_str::<Value>(&printed.succeeded()).unwrap()[field].as_str().unwrap().to_owned()
    };
    let api = Client::of(&text_of("status --json", "http_url"))
        .with("X-Auth-Token", &text_of("key create", "api_key"));
    sandbox.add_fault(Fault::rest_rate_limit().times(1)).unwrap();
    api.send("GET /topics", "").refused(429, "Too Many Requests");
    assert_eq!(api.get("/topics"), json!([]));
}

async fn send(sandbox: &Sandbox) -> Option<i64> {
    let producer: FutureProducer =
        ClientConfig::new().set("bootstrap.servers", sandbox.bootstrap()).create().unwrap();
    let sent = producer.send(FutureRecord::<(), _>::to("orders").payload("a"), Duration::ZERO).await;
    sent.ok().map(|delivery| delivery.offset)
}

#[tokio::test]
async fn the_library_has_snapshots_fast_forward_and_faults_in_async_code_too() {
    let sandbox = Sandbox::start(SandboxOptions::default()).unwrap();
    assert_eq!(send(&sandbox).await, Some(0));
    sandbox.save_snapshot("one").unwrap();
    sandbox.add_fault(Fault::error("TOPIC_AUTHORIZATION_FAILED").topic("orders")).unwrap();
    assert_eq!(send(&sandbox).await, None);
    sandbox.clear_faults().unwrap();
    assert_eq!(send(&sandbox).await, Some(1));
    sandbox.fast_forward(Duration::from_secs(86_400)).unwrap();
    sandbox.restore_snapshot("one").unwrap();
    assert_eq!(
        (send(&sandbox).await, sandbox.snapshots()),
        (Some(1), vec!["before-restore".into(), "one".into()])
    );
    assert!(sandbox.restore_snapshot("two").unwrap_err().to_string().contains("no snapshot named two"));
}

#[test]
fn many_sandboxes_run_side_by_side_and_leave_nothing_behind() {
    let starts: Vec<_> =
        (0..16).map(|_| std::thread::spawn(|| Sandbox::start(SandboxOptions::default()).unwrap())).collect();
    let sandboxes: Vec<Sandbox> = starts.into_iter().map(|start| start.join().unwrap()).collect();
    let folders: std::collections::HashSet<_> =
        sandboxes.iter().map(|sandbox| sandbox.data_dir().to_owned()).collect();
    assert!(
        folders.len() == 16
            && sandboxes.iter().all(|sandbox| std::net::TcpStream::connect(sandbox.bootstrap()).is_ok())
    );
    drop(sandboxes);
    assert!(folders.iter().all(|folder| !folder.exists()));
}
