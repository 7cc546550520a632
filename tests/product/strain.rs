//! The sandbox and its commands when the process is suspended or starved, or the work is large.

use std::io::Read;
use std::net::TcpStream;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::tempdir;

use crate::durability::client::{Client, filler, produce_request};
use crate::durability::crowds::{allow_many_sockets, serve_under};
use crate::support::process::{Finished, Serve, hubdeck, run};
use crate::support::wait_for;

fn command(home: &Path, line: &str) -> Finished {
    run(hubdeck(home).args(line.split(' ')), "")
}

fn write_to_each_partition(client: &mut Client, topic: &str, partitions: i32) {
    let answer = client.call(&produce_request(topic, 0..partitions, &filler(1, 10).unwrap())).unwrap();
    assert!(answer.responses[0].partition_responses.iter().all(|partition| partition.error_code == 0));
}

#[test]
fn a_suspended_sandbox_is_named_and_no_other_takes_its_place() {
    let home = tempdir().unwrap();
    let (serve, _other) = (Serve::start(home.path(), &[]), Serve::start(home.path(), &["--ephemeral"]));
    let process = Pid::from_child(&serve.process.0);
    kill_process(process, Signal::STOP).unwrap();
    let Finished { code, stderr, .. } = command(home.path(), "status --wait 1s");
    assert_eq!(code, Some(1));
    assert!(stderr.contains(&format!("process {process} ")) && stderr.contains("suspended"), "{stderr}");
    kill_process(process, Signal::CONT).unwrap();
    assert!(command(home.path(), "status").succeeded().contains(&serve.bootstrap));
}

#[test]
fn a_sandbox_that_could_not_write_its_run_file_is_not_taken_for_stopped() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    std::fs::remove_file(serve.data_dir.join("run.json")).unwrap();
    let stderr = command(home.path(), "status --wait 1s").stderr;
    assert!(stderr.contains("it runs on") && stderr.contains("disk is full"), "{stderr}");
}

#[test]
fn every_ephemeral_sandbox_is_found_by_the_folder_that_it_printed() {
    let home = tempdir().unwrap();
    for serve in [(); 2].map(|()| Serve::start(home.path(), &["--ephemeral"])) {
        let on_it =
            |name: &str| run(hubdeck(home.path()).args([name, "--data-dir"]).arg(&serve.data_dir), "");
        assert!(on_it("status").succeeded().contains(&serve.bootstrap));
        on_it("stop").succeeded();
        wait_for("the folder to be removed", || (!serve.data_dir.exists()).then_some(()));
    }
}

#[test]
fn surplus_connections_are_refused_and_leave_storage_and_commands_their_files() {
    allow_many_sockets();
    let home = tempdir().unwrap();
    let serve = serve_under("-n 256", home.path());
    let status = command(home.path(), "status --json").succeeded();
    let status: serde_json::Value = serde_json::from_str(&status).unwrap();
    let registry = status["schema_registry_url"].as_str().unwrap().trim_start_matches("http://");
    let mut client = Client::connect(&serve.bootstrap).unwrap();
    client.create(&["wide"], 200, &[("flush.messages", "1")]).unwrap();

    let mut crowd = Vec::new();
    for (address, refusal) in [(serve.bootstrap.as_str(), ""), (registry, "Too many open connections")] {
        crowd.extend((0..300).map(|_| TcpStream::connect(address).unwrap()));
        let mut answer = String::new();
        Client::connect(address).unwrap().0.read_to_string(&mut answer).unwrap();
        assert!(answer.contains(refusal), "{answer}");
    }
    write_to_each_partition(&mut client, "wide", 200);
    command(home.path(), "topic create another").succeeded();
    command(home.path(), "snapshot save crowded").succeeded();

    drop(crowd);
    wait_for("room", || Client::connect(&serve.bootstrap).ok()?.offsets(&["wide"], -1).ok());
}

#[test]
fn a_topic_with_ten_thousand_partitions_is_deleted_and_its_name_is_free() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &["--ephemeral", "--plan", "open"]);
    command(home.path(), "topic create wide --partitions 10000").succeeded();
    write_to_each_partition(&mut Client::connect(&serve.bootstrap).unwrap(), "wide", 250);
    command(home.path(), "topic delete wide --yes").succeeded();
    command(home.path(), "topic create wide").succeeded();
    command(home.path(), "stop").succeeded();
    wait_for("the folder to be removed", || (!serve.data_dir.exists()).then_some(()));
}

#[test]
fn a_change_that_outlasts_its_request_is_followed_to_its_outcome() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    // The console's own listener is spared from faults, so these commands go to the plain port.
    command(home.path(), "fault add --slow-topics 7s").succeeded();
    let on_plain_port = |line: &str| command(home.path(), &format!("{line} -b {}", serve.bootstrap));
    on_plain_port("topic create slow").succeeded();
    assert!(on_plain_port("topic list").succeeded().contains("slow"));
    assert!(on_plain_port("topic delete slow --yes").succeeded().contains("Deleted slow"));
}
