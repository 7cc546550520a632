//! `hubdeck history`.

use serde_json::Value;

use super::groups::with_billing;
use crate::support::proxied_window::ProxiedWindow;

#[test]
fn changes_are_listed_newest_first_and_a_config_change_is_undone_by_its_id() {
    let (sandbox, external) = with_billing();
    external.set("orders", "segment.ms", "5000");
    sandbox.run("config set orders segment.ms=9s retention.ms=2d --yes");
    sandbox.run("topic create refunds");

    let history = sandbox.json("history list --json");
    let [creation, change] = &history.as_array().unwrap()[..] else { panic!("{history}") };
    assert!(creation["summary"].as_str().unwrap().contains("refunds"), "{creation}");
    assert_eq!([&creation["can_undo"], &change["can_undo"]], [&Value::Bool(false), &Value::Bool(true)]);
    let id = change["id"].as_str().unwrap();
    let table = sandbox.run("history list");
    assert!(table.lines().any(|line| line.contains(id) && line.contains("segment.ms")), "{table}");

    sandbox.fails("history undo --yes", "undone");
    sandbox.fails("history undo nonsense --yes", "history list");
    sandbox.fails(&format!("history undo {id} --space message-hub --yes"), "--space");
    sandbox.fails(&format!("history undo {id}"), "--yes");
    sandbox.run(&format!("history undo {id} --dry-run"));
    external.see_overrides("orders", &[("retention.ms", "172800000"), ("segment.ms", "9000")]);

    sandbox.run(&format!("history undo {id} --yes"));
    external.see_overrides("orders", &[("segment.ms", "5000")]);
    let history = sandbox.json("history list --json");
    assert_eq!([&history[0]["can_undo"], &history[2]["can_undo"]], [true, false], "{history}");
}

#[test]
fn an_offset_reset_is_undone_and_the_undo_can_be_undone() {
    let (sandbox, external) = with_billing();
    sandbox.run("group reset billing --to earliest --yes");
    for expected in [[1, 1], [0, 0]] {
        sandbox.run("history undo --yes");
        assert_eq!(external.committed("billing", "orders", 2), expected);
    }
    let history = sandbox.json("history list --json");
    let [redo, undo, reset] = &history.as_array().unwrap()[..] else { panic!("{history}") };
    assert_eq!(
        [&redo["undoes"], &undo["undoes"], &reset["undoes"]],
        [&undo["id"], &reset["id"], &Value::Null]
    );
    assert_eq!([&undo["undone_by"], &reset["undone_by"]], [&redo["id"], &Value::Null]);
    assert!(sandbox.run("history list").contains(&format!("(undoes {})", reset["id"].as_str().unwrap())));
}

#[test]
fn a_change_that_format_1_stored_for_the_default_space_is_still_undone_there() {
    let (sandbox, external) = with_billing();
    sandbox.run("config set orders retention.ms=2d --yes");
    let path = sandbox.home.path().join("history.json");
    let mut stored: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    assert_eq!(stored["changes"][0]["cluster"], "default");
    (stored["format"], stored["changes"][0]["cluster"]) = (1.into(), "Sandbox".into());
    stored["changes"][0].as_object_mut().unwrap().remove("is_local");
    std::fs::write(&path, stored.to_string()).unwrap();

    assert_eq!(sandbox.json("history list --json")[0]["cluster"], "default");
    sandbox.run("history undo --yes");
    external.see_overrides("orders", &[]);
}

#[test]
fn undoing_a_reset_deletes_the_offset_of_a_partition_that_had_none() {
    let (sandbox, external) = with_billing();
    external.commit("starter", "orders", &[1]);
    sandbox.run("group reset starter --to latest --yes");
    assert_eq!(external.committed("starter", "orders", 2), [3, 1]);

    sandbox.run("history undo --yes");
    assert_eq!(external.committed("starter", "orders", 2), [1, -1]);
}

#[test]
fn undoing_an_acl_change_touches_only_the_acls_that_it_changed() {
    const READ: &str = "allow User:alice Read topic orders literal *";
    const WRITE: &str = "allow User:alice Write topic orders literal *";
    let setup = ProxiedWindow::new(|_| {});
    let change = |verb: &str, operations: &str| {
        setup
            .command(&format!("acl {verb} --principal alice --topic orders --operation {operations} --yes"))
            .succeeded()
    };
    change("add", "Read");

    change("add", "Read,Write");
    assert_eq!(setup.acls(), [READ, WRITE]);
    setup.command("history undo --yes").succeeded();
    assert_eq!(setup.acls(), [READ], "an ACL that existed before must stay");

    change("remove", "Read,Write");
    assert_eq!(setup.acls(), [""; 0]);
    setup.command("history undo --yes").succeeded();
    assert_eq!(setup.acls(), [READ], "an ACL that never existed must not be added");
}

#[test]
fn adding_an_acl_that_exists_leaves_nothing_to_undo() {
    const ADD: &str = "acl add --principal alice --topic orders --operation Read --yes";
    let setup = ProxiedWindow::new(|_| {});
    setup.command(ADD).succeeded();
    std::fs::remove_file(setup.home.path().join("history.json")).unwrap();

    assert_eq!(setup.json_of(ADD)["applied"], false);
    assert_eq!(setup.command("history undo --yes").code, Some(1));
    assert_eq!(setup.acls().len(), 1);
}

#[test]
fn an_undo_restores_the_retention_that_the_plan_changed_with_the_policy() {
    let sandbox = crate::support::sandbox::TestSandbox::start(&[]);
    let run = |line: &str| sandbox.run(&format!("{line} --space message-hub"));
    run("topic create users --set retention.ms=30d");
    let before = run("config show users --overrides");
    let preview = run("config set users cleanup.policy=compact --yes");
    let effect = "stores compact as compact,delete and changes retention.ms from 30 days to forever";
    assert!(preview.contains(effect), "{preview}");
    let compacted = run("config show users --overrides");
    for expected in [&before, &compacted] {
        run("history undo --yes");
        assert_eq!(run("config show users --overrides"), *expected);
    }
}

#[test]
fn undoing_a_config_change_warns_if_the_topic_was_created_again() {
    let (sandbox, _external) = with_billing();
    sandbox.run("config set orders retention.ms=2d --yes");
    let undo =
        format!("history undo {} --dry-run", sandbox.json("history list --json")[0]["id"].as_str().unwrap());
    assert!(!sandbox.run(&undo).contains("a different topic"));
    sandbox.run("topic delete orders --yes");
    sandbox.run("topic create orders --set retention.ms=2d");
    assert!(sandbox.run(&undo).contains("a different topic"));
}
