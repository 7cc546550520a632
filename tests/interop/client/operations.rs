//! Running three Apache Kafka nodes from Hubdeck, with each result checked by Kafka's own tools.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::restarts::eventually;
use crate::support::external_client::ExternalClient;
use crate::support::process::Finished;
use crate::support::sandbox::TestSandbox;
use crate::support::wire::{Client, filler, produce_request, text};
use crate::tools::{CONFIGS, TOPICS, kafka_tool};

const REASSIGN: &str = "org.apache.kafka.tools.reassign.ReassignPartitionsCommand";
const TRANSACTIONS: &str = "org.apache.kafka.tools.TransactionsCommand";

struct Admin {
    kafka: Cluster,
    /// Its home folder is the admin's.
    sandbox: TestSandbox,
}

impl Admin {
    fn try_run(&self, line: &str) -> Finished {
        self.sandbox.run_with_input(&format!("{line} -b {}", self.kafka.open[0]), "hunter2\n")
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        self.try_run(line).succeeded()
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        let finished = self.try_run(&format!("{line} --json"));
        serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:?}"))
    }

    #[track_caller]
    fn tool(&self, class: &str, args: &str) -> String {
        kafka_tool(class, &self.kafka.open[0], args).succeeded()
    }

    fn subjects_of(&self, kind: &str) -> BTreeSet<String> {
        let findings = self.json("health");
        findings
            .as_array()
            .unwrap()
            .iter()
            .filter(|one| one["kind"] == kind)
            .map(|one| one["subject"].as_str().unwrap().to_owned())
            .collect()
    }

    fn external(&self) -> ExternalClient {
        ExternalClient::at(&self.kafka.open[0])
    }

    /// Waits until the broker has heard of the topic.
    fn create(&self, line: &str) {
        self.run(&format!("topic create {line}"));
        eventually("the topic", || {
            self.try_run(&format!("topic describe {}", line.split(' ').next().unwrap())).code == Some(0)
        });
    }

    fn partition(&self, topic: &str) -> Value {
        self.json(&format!("topic describe {topic}"))["partitions"][0].take()
    }
}

fn check_moves(admin: &Admin) {
    admin.create("big --replication-factor 1");
    admin.run("reassign start --topic big --partition 0 --replicas 1 --yes --wait");
    admin.external().send("big", &[(0, 0, &*"x".repeat(900_000)); 20]);
    assert!(admin.subjects_of("one-replica").contains("big"));
    admin.run(
        "reassign start --topic big --partition 0 --replicas 2,1 --throttle 10KiB --export plan.json --yes",
    );
    assert!(admin.tool(REASSIGN, "--list").contains("big-0: replicas: 2,1. adding: 2."));
    assert_eq!(admin.json("reassign status")[0]["size_bytes"], admin.partition("big")["size_bytes"]);
    assert_eq!(
        ["moving", "under-replicated", "at-min-isr"].map(|kind| admin.subjects_of(kind).len()),
        [1, 0, 0]
    );
    assert!(
        admin.tool(CONFIGS, "--describe --broker 2").contains("follower.replication.throttled.rate=10240")
    );
    admin.run("reassign cancel --yes");
    admin.run("reassign status --wait");
    admin.external().see_overrides("big", &[]);
    eventually("the old replicas", || admin.partition("big")["replicas"] == json!([1]));

    admin.run("reassign start --file plan.json --throttle 10KiB --yes");
    eventually("the move", || admin.json("reassign status") != json!([]));
    for line in ["reassign throttle 200MiB --yes", "reassign status --wait"] {
        admin.run(line);
    }
    let plan = admin.sandbox.home.path().join("plan.json");
    let verified = admin.tool(
        REASSIGN,
        &format!("--verify --preserve-throttles --reassignment-json-file {}", plan.display()),
    );
    assert!(verified.contains("big-0 is completed"), "{verified}");
    assert!(!admin.tool(CONFIGS, "--describe --entity-type brokers").contains("throttled"));
    assert_eq!(admin.subjects_of("leader-not-preferred").len(), 1);
    admin.run("elect --yes");
    eventually("the preferred leader", || admin.partition("big")["leader"] == 2);
    admin.run("reassign start --drain 2 --yes --wait");
    eventually("the drain", || admin.partition("big")["replicas"] == json!([3, 1]));
}

fn check_access(admin: &Admin) {
    admin.run("user set dora --yes");
    admin.run("quota set --user dora consumer_byte_rate=20MiB --yes");
    let described = admin.tool(CONFIGS, "--describe --user dora");
    assert!(
        described.contains("SCRAM-SHA-512=iterations=4096")
            && described.contains("consumer_byte_rate=2.097152E7"),
        "{described}"
    );
    for rule in [
        "--principal dora --operation Read --topic shop. --prefix",
        "--principal * --operation Write --topic shop.o --prefix",
        "--principal dora --operation Write --topic shop.old --deny",
        "--principal dora --operation Read --topic shop.cards --deny --host 127.0.0.1",
        "--principal eve --operation All --topic *",
    ] {
        admin.run(&format!("acl add {rule} --yes"));
    }
    let settings = format!(
        "bootstrap.servers={} security.protocol=SASL_SSL ssl.ca.location={} sasl.mechanism=SCRAM-SHA-512 sasl.username=dora sasl.password=hunter2",
        admin.kafka.sasl,
        admin.kafka.file("ca.pem")
    );
    admin.sandbox.file("dora.properties", &settings.replace(' ', "\n"));
    let succeeds = |line: String| {
        let finished = admin
            .sandbox
            .run_with_input(&format!("{line} --config dora.properties"), r#"{"value": "hello"}"#);
        assert!(finished.code == Some(0) || finished.stderr.contains("permission"), "{finished:?}");
        finished.code == Some(0)
    };
    for topic in ["shop.orders", "shop.old", "shop.cards", "other"] {
        admin.create(topic);
        let grants = admin.json(&format!("acl check --topic {topic}"));
        let line = grants.as_array().unwrap().iter().rfind(|one| one["principal"] == "User:dora");
        let is_granted = |operation: &str| {
            line.is_some_and(|line| line["allowed"].as_array().unwrap().contains(&json!(operation)))
        };
        admin.external().send(topic, &[(0, 0, "to be read")]);
        let outcomes = [format!("produce {topic} --file -"), format!("browse {topic}")].map(succeeds);
        assert_eq!(["Write", "Read"].map(is_granted), outcomes, "{topic}");
    }
}

/// Writes a transaction's record without telling a coordinator, as a late request does on a broker that does not verify.
fn leave_hanging(admin: &Admin, topic: &str) {
    let mut batch = filler(1, 10).unwrap().to_vec();
    batch[22] |= 0x10;
    batch[43..57].copy_from_slice(&[&777_777_i64.to_be_bytes()[..], &[0; 6]].concat());
    let checksum = crc_fast::checksum(crc_fast::CrcAlgorithm::Crc32Iscsi, &batch[21..]) as u32;
    batch[17..21].copy_from_slice(&checksum.to_be_bytes());
    let request = produce_request(topic, [0], &batch.into()).with_transactional_id(Some(text("nobody")));
    let leader = &admin.kafka.open[admin.partition(topic)["leader"].as_u64().unwrap() as usize - 1];
    assert_eq!(
        Client::connect(leader).unwrap().call(&request).unwrap().responses[0].partition_responses[0]
            .error_code,
        0
    );
}

fn check_transactions(admin: &Admin) {
    let _producer = admin.external().begin_transaction("pay-1", "shop.old");
    leave_hanging(admin, "other");
    let open = admin.json("transaction list");
    assert_eq!(
        [0, 1].map(|at| json!([open[at]["topic"], open[at]["state"], open[at]["start_offset"]])),
        [json!(["other", "hanging", 1]), json!(["shop.old", "open", 1])]
    );
    assert!(
        admin
            .tool(TRANSACTIONS, "describe --transactional-id pay-1")
            .contains(&format!("\t{} ", open[1]["producer_id"]))
    );
    assert_eq!(admin.subjects_of("transaction-hanging"), ["other-0".to_owned()].into());
    for line in [
        "transaction abort pay-1 --yes",
        "transaction abort --topic other --partition 0 --start-offset 1 --yes",
    ] {
        admin.run(line);
    }
    eventually("both to end", || admin.json("transaction list") == json!([]));
}

fn check_the_file(admin: &Admin) {
    let exported = admin.run("export");
    admin.sandbox.file("kafka.toml", &exported);
    admin.sandbox.run("apply kafka.toml --prune --yes");
    assert_eq!(admin.sandbox.run(&format!("diff sandbox {}", admin.kafka.open[0])), "");

    let added = "[[topic]]\nname = 'strict'\npartitions = 3\nreplication_factor = 3\nconfigs.min.insync.replicas = 3\n\
                 [[topic]]\nname = 'lax'\nreplication_factor = 3\nconfigs.min.cleanable.dirty.ratio = '0.50'\n";
    let edited = exported.replace(
        "name = \"other\"\npartitions = 1\nreplication_factor = 1",
        "name = \"other\"\npartitions = 2\nreplication_factor = 2",
    );
    admin.sandbox.file(
        "edited.toml",
        &(edited.replace("User:eve", "User:fay").replace("20971520", "1000000") + added),
    );
    admin.run("apply edited.toml --prune --yes --wait");
    eventually("a second run to change nothing", || {
        admin.json("apply edited.toml --prune --dry-run")["preview"]["changes_nothing"] == true
    });
    assert!(
        admin.tool(TOPICS, "--describe --topic other").contains("PartitionCount: 2\tReplicationFactor: 2")
    );
    assert_eq!(admin.sandbox.try_run(&format!("diff sandbox {}", admin.kafka.open[0])).code, Some(1));
}

fn check_an_outage(admin: &mut Admin) {
    admin.kafka.stop_node_3();
    let by_kafka = |option: &str| {
        let lines = admin.tool(TOPICS, &format!("--describe --{option}-partitions"));
        BTreeSet::from_iter(
            lines
                .lines()
                .filter_map(|line| Some(line.split_once("Topic: ")?.1.split('\t').next()?.to_owned())),
        )
    };
    eventually("the outage", || admin.subjects_of("under-min-isr").contains("strict"));
    let [offline, under, at, short] =
        ["offline", "under-min-isr", "at-min-isr", "under-replicated"].map(|kind| admin.subjects_of(kind));
    assert_eq!(offline, by_kafka("unavailable"));
    assert_eq!(&offline | &under, by_kafka("under-min-isr"));
    assert_eq!(&(&offline | &under) | &(&at | &short), by_kafka("under-replicated"));
    assert_eq!(
        (admin.try_run("health").code, admin.subjects_of("broker-down")),
        (Some(1), ["Broker 3".to_owned()].into())
    );
}

#[test]
fn moves_users_transactions_files_and_health_agree_with_kafkas_own_tools() {
    let kafka = Cluster::with_properties(&[
        "transaction.partition.verification.enable=false",
        "transaction.state.log.num.partitions=2",
    ]);
    let admin = &mut Admin { kafka, sandbox: TestSandbox::start(&["--brokers", "3"]) };
    check_moves(admin);
    check_access(admin);
    check_transactions(admin);
    check_the_file(admin);
    check_an_outage(admin);
}
