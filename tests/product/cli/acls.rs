//! `hubdeck acl`. The interop tests repeat the main steps on Apache Kafka.

use kacrab_protocol::generated::ErrorCode;
use serde_json::json;

use crate::rewrite;
use crate::support::process::{hubdeck, run};
use crate::support::proxied_window::ProxiedWindow;
use crate::support::sandbox::TestSandbox;

#[test]
fn add_stores_exactly_what_was_asked_and_remove_takes_the_same_options() {
    let setup = ProxiedWindow::new(|_| {});
    let cases: [(&str, &[&str]); 4] = [
        (
            "--preset producer --topic orders --transactional-id pay",
            &[
                "allow User:alice Create topic orders literal *",
                "allow User:alice Describe topic orders literal *",
                "allow User:alice Describe transactional id pay literal *",
                "allow User:alice Write topic orders literal *",
                "allow User:alice Write transactional id pay literal *",
            ],
        ),
        (
            "--preset consumer --topic shop. --group billing- --prefix",
            &[
                "allow User:alice Describe topic shop. prefixed *",
                "allow User:alice Read group billing- prefixed *",
                "allow User:alice Read topic shop. prefixed *",
            ],
        ),
        (
            "--operation read,WRITE --topic * --deny --host 127.0.0.9",
            &[
                "deny User:alice Read topic * literal 127.0.0.9",
                "deny User:alice Write topic * literal 127.0.0.9",
            ],
        ),
        (
            "--operation describe-configs --cluster",
            &["allow User:alice DescribeConfigs cluster kafka-cluster literal *"],
        ),
    ];
    for (options, expected) in cases {
        setup.command(&format!("acl add --principal alice {options} --yes")).succeeded();
        assert_eq!(setup.acls(), expected, "{options}");
        setup.command(&format!("acl remove --principal alice {options} --yes")).succeeded();
        assert_eq!(setup.acls(), [""; 0], "{options}");
    }
}

#[test]
fn add_and_remove_ask_first_and_remove_touches_no_other_acl() {
    const READ: &str = "--principal alice --operation Read --topic orders";
    let setup = ProxiedWindow::new(|_| {});
    assert!(setup.command(&format!("acl add {READ} --dry-run")).succeeded().contains("User:alice"));
    assert!(setup.command(&format!("acl add {READ}")).stderr.contains("--yes"));
    assert_eq!(setup.acls(), [""; 0]);

    setup.command(&format!("acl add {READ} --yes")).succeeded();
    setup.command(&format!("acl add {READ} --prefix --yes")).succeeded();
    assert!(setup.command(&format!("acl remove {READ}")).stderr.contains("--yes"));
    assert_eq!(setup.acls().len(), 2);

    setup.command(&format!("acl remove {READ} --yes")).succeeded();
    assert_eq!(setup.command(&format!("acl remove {READ} --yes")).code, Some(1));
    let left = json!({"principal": "User:alice", "permission": "allow", "operation": "Read", "resource": "topic", "name": "orders", "pattern": "prefixed", "host": "*"});
    assert_eq!(setup.json_of("acl list"), json!([left]));
}

#[test]
fn an_acl_that_could_never_match_is_a_usage_error_that_names_the_way_out() {
    let setup = ProxiedWindow::new(|_| {});
    for (options, advice) in [
        ("--operation Reed --topic orders", "Read"),
        ("--operation Write --topic orders --group billing", "Delete"),
        ("--operation Read --cluster", "ClusterAction"),
        ("--operation Read --topic shop.*", "refix"),
        ("--operation Read --topic orders --host example.test", "IP address"),
        ("--preset producer --topic orders --group billing", "--operation"),
        ("--preset consumer --topic orders", "--group"),
    ] {
        let refused = setup.command(&format!("acl add --principal alice {options} --yes"));
        assert!(refused.code == Some(2) && refused.stderr.contains(advice), "{options}: {refused:?}");
    }
    assert_eq!(setup.acls(), [""; 0]);
}

#[test]
fn a_cluster_without_an_authorizer_refuses_and_nothing_is_recorded() {
    let setup = ProxiedWindow::new(|_| {});
    rewrite!(setup.proxy, DescribeAcls, DescribeAclsResponseData, |response| {
        response.error_code = ErrorCode::SecurityDisabled.code();
    });
    let refused = setup.command("acl add --principal alice --operation Read --topic orders --yes");
    assert!(refused.code == Some(1) && refused.stderr.to_lowercase().contains("authorizer"), "{refused:?}");
    assert_eq!(run(hubdeck(setup.home.path()).args(["history", "list", "--json"]), "").succeeded(), "[]\n");
}

#[test]
fn the_sandboxs_own_commands_cannot_be_locked_out() {
    let sandbox = TestSandbox::start(&[]);
    let denial = "--principal * --operation All --deny --topic * --cluster --yes";
    sandbox.run(&format!("acl add {denial}"));
    sandbox.run("topic create orders");
    assert_eq!(sandbox.json(&format!("topic list --json -b {}", sandbox.serve.bootstrap)), json!([]));
    sandbox.run(&format!("acl remove {denial}"));
    assert_eq!(
        sandbox.json(&format!("topic list --json -b {}", sandbox.serve.bootstrap))[0]["name"],
        "orders"
    );
}
