//! `hubdeck user`, `hubdeck quota` and `hubdeck acl check`.

use serde_json::json;

use crate::support::sandbox::TestSandbox;
use crate::support::window::assert_in_no_file;

#[test]
fn a_user_logs_in_with_its_latest_password_which_is_in_no_file() {
    let sandbox = TestSandbox::start(&[]);
    let logs_in = |password: &str| {
        let settings = format!(
            "bootstrap.servers={}\nsecurity.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512\nssl.ca.location={}\nsasl.username=alice\nsasl.password={password}",
            sandbox.address("sasl_bootstrap"),
            sandbox.address("ca_file")
        );
        let file = sandbox.file("alice.properties", &settings);
        let code = sandbox.try_run("topic list --config alice.properties").code;
        std::fs::remove_file(file).map(|()| code == Some(0)).unwrap()
    };
    sandbox.fails("user set alice --yes", "password is empty");
    for password in ["hunter2-old", "hunter2-new"] {
        assert!(
            !sandbox
                .run_with_input("user set alice --yes", &format!("{password}\r\n"))
                .succeeded()
                .contains("hunter2")
        );
    }
    assert_eq!(sandbox.json("user list --json"), json!([{"name": "alice", "mechanisms": ["SCRAM-SHA-512"]}]));
    assert_eq!(["hunter2-old", "hunter2-new"].map(logs_in), [false, true]);
    assert_in_no_file(sandbox.home.path(), "hunter2");
    sandbox.run("user delete alice --yes");
    assert!(!logs_in("hunter2-new"));
}

#[test]
fn a_quota_changes_only_the_keys_that_are_named_and_is_undone() {
    let sandbox = TestSandbox::start(&[]);
    let limits = || {
        Vec::from_iter(
            sandbox
                .json("quota list --json")
                .as_array()
                .unwrap()
                .iter()
                .map(|one| one["value"].as_f64().unwrap()),
        )
    };
    sandbox.run(
        "quota set --user alice --client-id <default> producer_byte_rate=1MiB request_percentage=50% --yes",
    );
    sandbox.run("quota set --user alice --client-id <default> producer_byte_rate=2MiB/s --yes");
    assert_eq!(limits(), [2_097_152.0, 50.0]);
    sandbox.run("history undo --yes");
    assert_eq!(limits(), [1_048_576.0, 50.0]);
    sandbox.run("quota remove --user alice --client-id <default> --yes");
    assert_eq!(limits(), [0.0; 0]);
    assert_eq!(sandbox.try_run("quota set --user User:alice producer_byte_rate=1").code, Some(2));
}

#[test]
fn access_follows_prefixes_wildcards_and_denials() {
    let sandbox = TestSandbox::start(&[]);
    for rule in [
        "--principal shop --preset streams --topic orders --output-topic totals --group counter",
        "--principal * --operation Write --topic ord --prefix",
        "--principal shop --operation Write --topic * --deny --host 10.0.0.9",
    ] {
        sandbox.run(&format!("acl add {rule} --yes"));
    }
    let lines = |question: &str| {
        let grants = sandbox.json(&format!("acl check {question} --json"));
        Vec::from_iter(
            grants
                .as_array()
                .unwrap()
                .iter()
                .map(|one| json!([one["principal"], one["host"], one["allowed"], one["denied"]])),
        )
    };
    let expected = [
        json!(["User:*", "*", ["Write", "Describe"], []]),
        json!(["User:shop", "*", ["Read", "Write", "Describe"], []]),
        json!(["User:shop", "10.0.0.9", ["Read", "Describe"], ["Write"]]),
    ];
    assert_eq!(lines("--topic orders"), expected);
    assert!(
        sandbox
            .run("acl check --principal shop")
            .contains("every transactional id that starts with counter-")
    );
    let preview =
        sandbox.json("acl add --principal * --operation Read --topic orders --deny --dry-run --json");
    assert_eq!(preview["preview"]["needs_typed_name"], true);
}
