//! The sandbox and its commands when the process is suspended, runs out of files, or has a large task.

use std::io::Read;
use std::net::TcpStream;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::tempdir;

use crate::support::process::{Finished, Serve, hubdeck, run};
use crate::support::process::{allow_many_sockets, serve_under};
use crate::support::wait_for;
use crate::support::wire::{Client, filler, produce_request};

fn command(home: &Path, line: &str) -> Finished {
    run(hubdeck(home).args(line.split(' ')), "")
}

fn write_to_each_partition(client: &mut Client, topic: &str, partitions: i32) {
    let answer = client.call(&produce_request(topic, 0..partitions, &filler(1, 10).unwrap())).unwrap();
    assert!(answer.responses[0].partition_responses.iter().all(|partition| partition.error_code == 0));
}

#[test]
fn status_reports_a_suspended_sandbox_and_does_not_use_another() {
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
fn a_sandbox_without_a_run_file_is_not_reported_as_stopped() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    std::fs::remove_file(serve.data_dir.join("run.json")).unwrap();
    let stderr = command(home.path(), "status --wait 1s").stderr;
    assert!(stderr.contains("it is running on") && stderr.contains("disk is full"), "{stderr}");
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
fn excess_connections_are_refused_so_that_storage_keeps_its_file_descriptors() {
    allow_many_sockets();
    let home = tempdir().unwrap();
    let serve = serve_under("-n 256", home.path());
    let status = command(home.path(), "status --json").succeeded();
    let status: serde_json::Value = serde_json::from_str(&status).unwrap();
    let registry = status["schema_registry_url"].as_str().unwrap().trim_start_matches("http://");
    let mut client = Client::connect(&serve.bootstrap).unwrap();
    client.create(&["wide"], 200, &[("flush.messages", "1")]).unwrap();

    let mut clients = Vec::new();
    for (address, refusal) in [(serve.bootstrap.as_str(), ""), (registry, "Too many open connections")] {
        clients.extend((0..300).map(|_| TcpStream::connect(address).unwrap()));
        let mut answer = String::new();
        Client::connect(address).unwrap().0.read_to_string(&mut answer).unwrap();
        assert!(answer.contains(refusal), "{answer}");
    }
    write_to_each_partition(&mut client, "wide", 200);
    command(home.path(), "topic create another").succeeded();
    command(home.path(), "snapshot save crowded").succeeded();

    drop(clients);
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
fn a_slow_change_is_awaited_after_its_request_times_out() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    // The console's own listener is spared from faults, so these commands go to the plain port.
    command(home.path(), "fault add --slow-topics 7s").succeeded();
    let on_plain_port = |line: &str| command(home.path(), &format!("{line} -b {}", serve.bootstrap));
    on_plain_port("topic create slow").succeeded();
    assert!(on_plain_port("topic list").succeeded().contains("slow"));
    assert!(on_plain_port("topic delete slow --yes").succeeded().contains("Deleted slow"));
}
