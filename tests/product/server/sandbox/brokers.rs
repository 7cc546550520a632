use std::net::TcpStream;
use std::time::Duration;

use hubdeck::{Sandbox, SandboxOptions};
use rdkafka::admin::{NewTopic, TopicReplication};
use serde_json::json;

use crate::support::external_client::ExternalClient;
use crate::support::sandbox::TestSandbox;
use crate::support::wait_for;

#[test]
fn a_stopped_broker_closes_its_port_and_clients_go_on_with_the_others() {
    let sandbox = TestSandbox::start(&["--brokers", "3", "--racks", "east,west"]);
    let addresses = Vec::from_iter(sandbox.serve.bootstrap.split(','));
    let column = |name: &str| {
        json!(Vec::from_iter(
            sandbox.json("broker list --json").as_array().unwrap().iter().map(|broker| broker[name].clone())
        ))
    };
    assert_eq!([column("address"), column("rack")], [json!(addresses), json!(["east", "west", "east"])]);
    sandbox.run("topic create orders --partitions 3 --replication-factor 3");

    assert_eq!(sandbox.run("broker stop 1"), "Stopped broker 1\n");
    assert!(TcpStream::connect(addresses[0]).is_err());
    sandbox.run("broker lag 3");
    assert_eq!(
        [column("state"), column("leads").get(0).unwrap().clone()],
        [json!(["stopped", "up", "lagging"]), json!(0)]
    );
    ExternalClient::at(&sandbox.serve.bootstrap).send("orders", &[(0, 0, "a"), (1, 0, "b"), (2, 0, "c")]);
    assert_eq!(sandbox.records("orders").len(), 3);

    sandbox.fails("broker roll", "Broker 1 is stopped");
    sandbox.fails("broker stop 4", "--brokers");
    ["broker start 1", "broker start 3"].into_iter().for_each(|line| drop(sandbox.run(line)));
    assert_eq!(sandbox.run("broker roll --pause 1ms").lines().count(), 6);
    assert!(addresses.iter().all(|address| TcpStream::connect(address).is_ok()));
    assert_eq!(sandbox.try_run(&format!("broker stop 1 -b {}", addresses[0])).code, Some(2));
}

#[test]
fn a_program_stops_and_starts_the_only_broker() {
    let sandbox = Sandbox::start(SandboxOptions::default()).unwrap();
    let client = ExternalClient::at(sandbox.bootstrap());
    client.create("orders", 1, &[]);
    sandbox.stop_broker(1).unwrap();
    assert!(TcpStream::connect(sandbox.bootstrap()).is_err());
    sandbox.start_broker(1).unwrap();
    wait_for("the topic", || client.has_topic("orders").then_some(()));
    assert!(
        Sandbox::start(SandboxOptions::default().brokers(10))
            .is_err_and(|error| error.to_string().contains("1 to 9"))
    );
}

#[test]
fn a_program_makes_one_broker_fall_behind_and_another_hang() {
    let options = SandboxOptions::default().brokers(3).set("broker.session.timeout.ms", "200");
    let sandbox = Sandbox::start(options).unwrap();
    let client = ExternalClient::at(sandbox.bootstrap().split(',').next().unwrap());
    client.create_all(&[NewTopic::new("orders", 1, TopicReplication::Variable(&[&[1, 2, 3]]))]);
    let wait_until_in_sync = |expected: &[i32]| {
        wait_for("the in-sync set", || {
            let metadata =
                client.admin().inner().fetch_metadata(Some("orders"), Duration::from_secs(5)).ok()?;
            (metadata.topics()[0].partitions().first()?.isr() == expected).then_some(())
        });
    };
    sandbox.lag_broker(2).unwrap();
    wait_until_in_sync(&[1, 3]);
    sandbox.hang_broker(3).unwrap();
    wait_until_in_sync(&[1]);
    assert!(sandbox.bootstrap().split(',').all(|address| TcpStream::connect(address).is_ok()));
}
