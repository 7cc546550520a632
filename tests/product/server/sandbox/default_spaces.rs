//! The spaces that a new data folder starts with.

use std::fs::File;

use hubdeck::{Sandbox, SandboxOptions};
use tempfile::tempdir;

use crate::support::process::{Serve, hubdeck, run};
use crate::support::sandbox::TestSandbox;

const BOTH: &str = "default (open plan), message-hub (message-hub plan)\n";

#[test]
fn a_new_sandbox_is_plain_kafka_with_message_hub_beside_it() {
    for args in [&[][..], &["--ephemeral"]] {
        let sandbox = TestSandbox::start(args);
        assert!(sandbox.run("status").contains(BOTH));
        let create = "topic create prices --set min.insync.replicas=2 --set retention.ms=600000";
        sandbox.run(&format!("{create} -b {}", sandbox.serve.bootstrap));
        sandbox.fails(&format!("{create} --space message-hub"), "message-hub plan");
    }
    let status = TestSandbox::start(&["--plan", "message-hub"]).run("status");
    assert!(status.contains("default (message-hub plan), message-hub (message-hub plan)\n"));

    let (home, data) = (tempdir().unwrap(), tempdir().unwrap());
    let _sandbox = Sandbox::start(SandboxOptions::default().data_dir(data.path())).unwrap();
    let status = run(hubdeck(home.path()).args(["status", "--data-dir"]).arg(data.path()), "");
    assert!(status.succeeded().contains(BOTH));
}

#[test]
fn a_deleted_message_hub_space_does_not_come_back() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.run("space delete message-hub --yes");
    drop(sandbox.serve);
    let sandbox = TestSandbox { serve: Serve::start(sandbox.home.path(), &[]), home: sandbox.home };
    assert!(sandbox.run("status").contains("default (open plan)\n"));
}

#[test]
fn a_refusal_is_logged_as_a_warning_once_and_is_in_the_status() {
    let home = tempdir().unwrap();
    let (log, mut serve) = (home.path().join("serve.log"), hubdeck(home.path()));
    serve
        .args(["serve", "--json", "--port", "0", "--plan", "message-hub"])
        .stderr(File::create(&log).unwrap());
    let sandbox = TestSandbox { serve: Serve::spawn(&mut serve), home };
    for _ in 0..2 {
        sandbox.fails(
            &format!("topic create prices --set retention.ms=600000 -b {}", sandbox.serve.bootstrap),
            "plan",
        );
    }
    let report = "The space default refused the creation of topic prices: Invalid retention.ms";
    assert!(sandbox.run("status").contains(report));
    let logged = std::fs::read_to_string(log).unwrap();
    let warnings = logged.lines().filter(|line| line.contains("WARN") && line.contains(report));
    assert_eq!(warnings.count(), 1, "{logged}");
}
