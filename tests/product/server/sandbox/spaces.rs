use std::io::Read;
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::support::process::{Running, hubdeck};
use crate::support::sandbox::{TestSandbox, topics_with};
use crate::support::timeout;
use crate::support::window::assert_in_no_file;

#[test]
fn a_key_opens_its_own_space_over_sasl_ssl_until_it_is_revoked() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.run("space create team");
    sandbox.run("topic create theirs --space team");
    sandbox.run("topic create ours");
    let credentials = sandbox.json("key create --space team --name billing --save kit");
    let [key, user, password] =
        ["api_key", "user", "password"].map(|field| credentials[field].as_str().unwrap());
    assert_eq!((key, user.len(), password.len()), (&*format!("{user}{password}"), 16, 32));
    assert_eq!(credentials["kafka_brokers_sasl"], json!([sandbox.address("sasl_bootstrap")]));
    assert_eq!(
        [&credentials["kafka_admin_url"], &credentials["kafka_rest_url"]],
        [&json!(sandbox.address("https_url")); 2]
    );

    let settings = sandbox.home.path().join("kit/librdkafka.properties");
    assert_eq!(topics_with(&settings, &[], timeout()).unwrap(), ["theirs"]);
    assert_eq!(
        topics_with(&settings, &[("sasl.username", "token"), ("sasl.password", key)], timeout()).unwrap(),
        ["theirs"]
    );
    assert_in_no_file(&sandbox.serve.data_dir, password);
    let listed = sandbox.run("key list") + &sandbox.run("key list --json");
    assert!(listed.contains(user) && listed.contains("billing") && !listed.contains(password));

    sandbox.fails("key create --save kit", "--yes");
    sandbox.fails("key revoke billing", "--yes");
    sandbox.run("key revoke billing --dry-run");
    assert_eq!(sandbox.json("key list --json").as_array().unwrap().len(), 1);
    assert!(!sandbox.run(&format!("key revoke {key} --yes")).contains(password));
    assert_eq!(topics_with(&settings, &[], Duration::from_secs(1)), None);
}

#[cfg(unix)]
#[test]
fn saved_settings_and_the_ca_key_are_readable_only_by_their_owner() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.run("key create --save kit");
    let saved: Vec<_> = std::fs::read_dir(sandbox.home.path().join("kit"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert_eq!(saved.len(), 10);
    for path in saved.into_iter().chain([sandbox.serve.data_dir.join("ca-key.pem")]) {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o077, 0, "{path:?}");
    }
    sandbox.file("in-the-way", "");
    sandbox.fails("key create --save in-the-way/kit", "another folder");
    assert_eq!(
        sandbox.json("key list --json").as_array().unwrap().len(),
        1,
        "a key that nobody got is not kept"
    );
}

#[test]
fn spaces_are_created_edited_and_deleted_with_a_question_first() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.run("space create small --partitions 3 --retention 2h");
    sandbox.fails("space create small", "already");
    sandbox.fails("space create other --plan open --partitions 3", "no limits");
    sandbox.fails("space create other --retention 90m", "whole number of hours");
    sandbox.fails("topic create big --partitions 4 --space small", "3 partitions");
    sandbox.fails("space set small --partitions 4", "--yes");
    sandbox.run("space set small --partitions 4 --yes");
    sandbox.run("topic create big --partitions 4 --space small");
    let small = &sandbox.json("space list --json")[2];
    assert_eq!(
        (&small["partitions"], &small["limits"]["retention_default_ms"]),
        (&json!(4), &json!(7_200_000))
    );

    sandbox.fails("space delete default --yes", "cannot be deleted");
    assert!(sandbox.run("space delete small --dry-run").contains("1 topic"));
    sandbox.run("space delete small --yes");
    sandbox.fails("key create --space small", "it has default");
}

#[test]
fn the_admin_managers_logger_shows_each_step_from_the_moment_it_is_set_to_all() {
    let home = tempfile::tempdir().unwrap();
    let mut serve = Running(
        hubdeck(home.path())
            .args(["serve", "--port", "0"])
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let run =
        |line: &str| crate::support::process::run(hubdeck(home.path()).args(line.split(' ')), "").succeeded();
    run("status --wait 60s");
    run("topic create quiet");
    run("config set --loggers 1 kafka.server.AdminManager=ALL --yes");
    run("topic create loud");
    run("stop");
    let mut log = String::new();
    serve.0.stderr.take().unwrap().read_to_string(&mut log).unwrap();
    let steps = log.lines().filter(|line| {
        line.contains("kafka.server.AdminManager: [Admin Manager on Broker 1]") && line.contains("loud")
    });
    assert!(steps.count() >= 4 && !log.contains("quiet"), "{log}");
}
