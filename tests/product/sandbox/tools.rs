use std::time::Duration;

use hubdeck::{Fault, Sandbox, SandboxOptions};
use rdkafka::ClientConfig;
use rdkafka::producer::{FutureProducer, FutureRecord};
use serde_json::{Value, json};

use super::Desk;
use crate::support::process::Serve;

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

fn seeded() -> Desk {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("topics.toml"), TOPICS).unwrap();
    Desk::start(&["--topics", folder.path().join("topics.toml").to_str().unwrap()])
}

fn values(desk: &Desk, topic: &str) -> Value {
    desk.records(topic).iter().map(|record| record["value"].clone()).collect()
}

#[test]
fn a_topics_file_gives_topics_configs_and_records_once() {
    let mut desk = seeded();
    let [order] = &desk.records("orders")[..] else { panic!() };
    assert_eq!(
        (&order["partition"], &order["headers"]),
        (&json!(0), &json!([{"name": "trace", "value_base64": "/wA="}]))
    );
    assert!(desk.run("config show orders --json").contains("7200000"));
    desk.run("stop");
    let changed = desk.file(
        "topics.toml",
        &format!("\u{feff}{}[[topic]]\nname = 'new'", TOPICS.replace("2h", "3h")).replace('\n', "\r\n"),
    );
    desk.serve = Serve::start(desk.home.path(), &["--topics", changed.to_str().unwrap()]);
    assert!(desk.run("config show orders --json").contains("7200000") && desk.records("new").is_empty());
    assert_eq!(values(&desk, "customers"), json!(["1", "2", null]));
}

#[test]
fn a_bad_topics_file_names_its_line_and_changes_nothing() {
    let mut desk = Desk::start(&["--plan", "message-hub"]);
    desk.run("stop");
    for (ending, complaint) in [
        ("[[topic]]\nname = 'big'\npartitions = 94", "line 18: The message-hub plan allows 100 partitions"),
        ("[[topic]]\nname = 'no spaces'", "line 17: A topic name"),
        ("[[topic]]\nname = 'x'\nconfigs.nonsense = 1", "line 18: Unknown topic config name: nonsense"),
        ("[[topic]]\nname = 'x'\n[[topic.record]]\npartition = 1", "line 18: Topic 'x' has no partition 1"),
        (
            "[[topic]]\nname = 'x'\nconfigs.cleanup.policy = 'compact'\n[[topic.record]]\nvalue = 'v'",
            "line 19",
        ),
        ("[[topic]\nname = 'x'", "line 16"),
    ] {
        desk.file("topics.toml", &format!("{TOPICS}{ending}"));
        desk.fails("serve --port 0 --topics topics.toml", complaint);
    }
    desk.serve = Serve::start(desk.home.path(), &[]);
    assert_eq!(desk.json("topic list --json"), json!([]));
}

#[test]
fn a_fast_forward_shows_what_goes_and_a_restore_brings_it_back_at_the_same_addresses() {
    let desk = seeded();
    let addresses = desk.json("status --json");
    desk.run("snapshot save seeded");
    desk.fails("snapshot save seeded", "--yes");
    desk.fails("snapshot save ../up", "name");
    desk.fails("fast-forward 2d", "--yes");
    let losses = desk.json("fast-forward 2d --dry-run --json");
    assert_eq!([&losses[0]["superseded"], &losses[0]["tombstones"], &losses[1]["expired"]], [&json!(1); 3]);
    assert!(desk.run("fast-forward 2d --yes").contains("Deleted 3 messages"));
    assert_eq!((values(&desk, "customers"), values(&desk, "orders")), (json!(["2"]), json!([])));

    desk.fails("snapshot restore seeded", "--yes");
    desk.fails("snapshot restore other --yes", "snapshot list");
    desk.run("snapshot restore seeded --yes");
    assert_eq!(
        (values(&desk, "customers"), desk.json("status --json")),
        (json!(["1", "2", null]), addresses)
    );
    desk.run("snapshot delete seeded --yes");
    assert_eq!(desk.json("snapshot list --json")[0]["name"], "before-restore");
}

#[test]
fn faults_hit_applications_spare_the_console_and_end_with_the_process() {
    let mut desk = seeded();
    desk.run("fault add --error policy-violation --request CreateTopics --topic wanted");
    desk.fails(&format!("topic create wanted -b {}", desk.serve.bootstrap), "on purpose");
    assert!(desk.run("traffic --errors --for 0").contains("[Error POLICY_VIOLATION]"));
    assert_eq!(desk.json("fault list --json")[0]["hits"], 1);
    desk.run("topic create wanted");
    desk.fails("fault add --error NONSENSE", "no error NONSENSE");
    desk.fails("fault clear 7", "No active fault");
    assert_eq!(desk.try_run("fault add --latency 1s --disconnect").code, Some(2));
    desk.run("stop");
    desk.serve = Serve::start(desk.home.path(), &[]);
    assert_eq!(desk.json("fault list --json"), json!([]));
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
