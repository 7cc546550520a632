use std::io::Write;

use serde_json::{Value, json};

use crate::support::http::{Client, Reply};
use crate::support::hub::{Hub, values};
use crate::support::wait_for;

struct Instance {
    client: Client,
    path: String,
}

impl Instance {
    fn v1(hub: &Hub, config: Value) -> Self {
        Self::create(hub.api.with("Content-Type", "application/vnd.kafka.v1+json"), config)
    }

    fn v2(hub: &Hub, config: Value) -> Self {
        Self::create(hub.api.with("Content-Type", "application/vnd.kafka.v2+json"), config)
    }

    fn create(client: Client, config: Value) -> Self {
        let created = client.send("POST /consumers/g", config).json(200);
        let path = created["base_uri"].as_str().unwrap().strip_prefix(&format!("http://{}", client.address));
        Self { path: path.unwrap().to_owned(), client }
    }

    fn send(&self, method: &str, route: &str, body: impl ToString) -> Reply {
        self.client.send(&format!("{method} {}{route}", self.path), body)
    }

    fn get(&self, route: &str) -> Value {
        self.send("GET", route, "").json(200)
    }

    #[track_caller]
    fn post(&self, route: &str, body: Value) {
        self.send("POST", route, body).json(204);
    }

    /// Reads at least `count` values, and sorts them.
    fn read(&self, route: &str, count: usize) -> Vec<String> {
        let mut read = Vec::new();
        wait_for("records", || {
            read.extend(values(&self.get(route)));
            (read.len() >= count).then_some(())
        });
        read.sort();
        read
    }

    fn wait_for_partitions(&self, count: usize) {
        wait_for("partitions", || {
            (self.get("/assignments")["partitions"].as_array().unwrap().len() == count).then_some(())
        });
    }
}

fn from_the_start() -> Value {
    json!({"auto.offset.reset": "smallest"})
}

#[test]
fn a_v1_instance_reads_and_the_next_one_resumes_from_its_commit() {
    let hub = Hub::start(&[]);
    ["t", "other"].into_iter().for_each(|name| hub.create(name, 1));
    hub.produce("t", 0, &["a", "b", "c"]);
    let config =
        json!({"id": "my one", "name": "ignored", "format": "binary", "auto.offset.reset": "smallest"});
    let first = Instance::v1(&hub, config.clone());
    assert_eq!(first.path, "/consumers/g/instances/my%20one");
    hub.api.send("POST /consumers/g", config).refused(40902, "already exists");
    first.send("GET", "/topics/absent", "").refused(40401, "Topic not found.");

    assert_eq!(first.read("/topics/t?max_bytes=2", 2), ["a", "b"]);
    assert_eq!(
        first.send("POST", "/offsets", "").json(200),
        json!([{"topic": "t", "partition": 0, "consumed": 1, "committed": 1}])
    );
    assert_eq!(first.get("/topics/t"), json!([{"key": null, "value": "Yw==", "partition": 0, "offset": 2}]));
    assert_eq!(first.get("/topics/t"), json!([]));
    first.send("GET", "/topics/other", "").refused(40901, "already subscribed");
    first.send("DELETE", "", "").json(204);
    first.send("GET", "/topics/t", "").refused(40403, "Consumer instance not found.");

    assert_eq!(Instance::v1(&hub, json!({})).read("/topics/t", 1), ["c"]);
    hub.api.send("POST /consumers/g", json!({"auto.offset.reset": "middle"})).refused(42204, "middle");
}

#[test]
fn a_v2_instance_starts_at_the_end_seeks_and_commits_by_itself() {
    let hub = Hub::start(&[]);
    hub.create("t", 1);
    hub.produce("t", 0, &["a", "b"]);
    let (instance, partitions) =
        (Instance::v2(&hub, json!({})), json!({"partitions": [{"topic": "t", "partition": 0}]}));
    instance.send("GET", "/records", "").refused(40903, "no subscription");
    instance.post("/subscription", json!({"topics": ["t"]}));
    instance.wait_for_partitions(1);
    assert_eq!(
        (instance.get("/subscription"), instance.get("/assignments")),
        (json!({"topics": ["t"]}), partitions.clone())
    );
    instance.send("POST", "/assignments", &partitions).refused(40903, "subscription or an assignment");

    hub.produce("t", 0, &["c"]);
    assert_eq!(
        instance.get("/records?timeout=30000"),
        json!([{"topic": "t", "key": null, "value": "Yw==", "partition": 0, "offset": 2}])
    );
    instance.post("/positions", json!({"offsets": [{"topic": "t", "partition": 0, "offset": 1}]}));
    assert_eq!(instance.read("/records", 2), ["b", "c"]);
    instance.post("/positions/beginning", partitions.clone());
    assert_eq!(instance.read("/records?max_bytes=0", 1), ["a"]);
    instance.post("/positions/end", partitions.clone());
    assert_eq!(instance.get("/records?timeout=0"), json!([]));
    instance
        .send("POST", "/positions/end", json!({"partitions": [{"topic": "t", "partition": 5}]}))
        .refused(40903, "not assigned");

    instance.send("DELETE", "/subscription", "").json(204);
    assert_eq!(
        (instance.get("/subscription"), instance.get("/assignments")),
        (json!({"topics": []}), json!({"partitions": []}))
    );
    assert_eq!(instance.send("GET", "/offsets", partitions).json(200)["offsets"][0]["offset"], 3);
}

#[test]
fn assigned_partitions_are_read_outside_the_group_and_a_commit_stores_the_next_offset() {
    let hub = Hub::start(&[]);
    hub.create("t", 2);
    hub.produce("t", 0, &["elsewhere"]);
    hub.produce("t", 1, &["a", "b"]);
    let instance =
        Instance::v2(&hub, json!({"auto.offset.reset": "earliest", "auto.commit.enable": "false"}));
    let only = |partition| json!({"partitions": [{"topic": "t", "partition": partition}]});
    instance.send("POST", "/assignments", only(2)).refused(40402, "Partition not found.");
    instance.post("/assignments", only(1));
    assert_eq!(instance.read("/records", 2), ["a", "b"]);
    assert_eq!(instance.get("/offsets"), json!({"offsets": []}));

    instance
        .send(
            "POST",
            "/offsets",
            json!({"offsets": [{"topic": "t", "partition": 1, "offset": 0, "metadata": "m"}]}),
        )
        .json(200);
    assert_eq!(
        instance.get("/offsets"),
        json!({"offsets": [{"topic": "t", "partition": 1, "offset": 1, "metadata": "m"}]})
    );
    assert_eq!(hub.api.get("/admin/consumergroups/g")["members"], json!([]));

    instance.post("/positions", json!({"offsets": [{"topic": "t", "partition": 1, "offset": 99}]}));
    assert_eq!(instance.read("/records", 2), ["a", "b"], "an offset out of range is reset");
}

#[test]
fn instances_share_the_partitions_and_hand_them_over_without_loss_or_repeat() {
    let hub = Hub::start(&[]);
    hub.create("t", 3);
    let [first, second] = [(); 2].map(|()| {
        Instance::v2(
            &hub,
            json!({"name": format!("c{}", fastrand::u32(..)), "auto.offset.reset": "earliest"}),
        )
    });
    let produce_round = |round: &str| {
        (0..3).for_each(|partition| hub.produce("t", partition, &[&format!("{round}{partition}")]))
    };
    first.post("/subscription", json!({"topics": ["t"]}));
    produce_round("a");
    assert_eq!(first.read("/records", 3), ["a0", "a1", "a2"]);

    second.post("/subscription", json!({"topics": ["t"]}));
    let held = |instance: &Instance| instance.get("/assignments")["partitions"].as_array().unwrap().len();
    wait_for("the rebalance", || (held(&first) + held(&second) == 3 && held(&second) > 0).then_some(()));
    produce_round("b");
    let mut read = [first.read("/records", held(&first)), second.read("/records", held(&second))].concat();
    read.sort();
    assert_eq!(read, ["b0", "b1", "b2"]);

    let mut stale = second.get("/assignments")["partitions"][0].take();
    stale["offset"] = 0.into();
    first.send("POST", "/offsets", json!({"offsets": [&stale]})).refused(40903, "not assigned");
    first.send("POST", "/offsets", json!({"partitions": [&stale]})).refused(422, "`partitions`");
    first.send("DELETE", "", "").json(204);
    produce_round("c");
    assert_eq!(second.read("/records", 3), ["c0", "c1", "c2"]);
}

#[test]
fn a_pattern_follows_topics_that_are_created_grown_and_recreated() {
    let hub = Hub::start(&[]);
    let instance = Instance::v2(&hub, json!({"auto.offset.reset": "latest"}));
    instance
        .send("POST", "/subscription", json!({"topic_pattern": "a".repeat(33_000)}))
        .refused(422, "at most");
    instance.send("POST", "/subscription", json!({"topic_pattern": "("})).refused(422, "regular expression");
    instance.post("/subscription", json!({"topic_pattern": "log-.*"}));
    ["log-a", "not-log-a"].into_iter().for_each(|name| hub.create(name, 1));
    hub.produce("not-log-a", 0, &["unwanted"]);
    hub.produce("log-a", 0, &["appeared"]);
    assert_eq!(instance.read("/records", 1), ["appeared"]);

    hub.api.send("PATCH /admin/topics/log-a", json!({"new_total_partition_count": 2})).json(202);
    hub.produce("log-a", 1, &["grown"]);
    assert_eq!(instance.read("/records", 1), ["grown"]);

    hub.api.send("DELETE /admin/topics/log-a", "").json(202);
    hub.create("log-a", 2);
    hub.produce("log-a", 0, &["again", "and again"]);
    assert_eq!(instance.read("/records", 2), ["again", "and again"]);
}

#[test]
fn an_instance_takes_one_request_at_a_time_and_an_abandoned_read_loses_nothing() {
    let hub = Hub::start(&[]);
    hub.create("t", 1);
    let instance = Instance::v2(&hub, json!({"name": "c", "auto.offset.reset": "earliest"}));
    instance.post("/subscription", json!({"topics": ["t"]}));
    let status = || instance.send("GET", "/subscription", "").status;
    // The read itself gets the 409 if it arrives during a look at the status.
    let waiting = wait_for("a read to be in progress", || {
        let mut stream = instance.client.connect();
        stream
            .write_all(
                instance
                    .client
                    .request(&format!("GET {}/records?timeout=30000", instance.path), "")
                    .as_bytes(),
            )
            .unwrap();
        (0..20).any(|_| status() == 409).then_some(stream)
    });
    for (method, route) in [("GET", "/records"), ("POST", "/offsets"), ("DELETE", "")] {
        instance
            .send(method, route, "")
            .refused(40910, "Another request is in progress for consumer \"g:c\".");
    }
    drop(waiting);
    wait_for("the instance to be free", || (status() == 200).then_some(()));
    hub.produce("t", 0, &["a"]);
    assert_eq!(instance.read("/records", 1), ["a"]);
}

#[test]
fn a_restart_answers_503_then_forgets_the_instances_and_keeps_the_offsets() {
    let hub = Hub::start(&[]);
    hub.create("t", 1);
    hub.produce("t", 0, &["a", "b"]);
    let before = Instance::v1(&hub, from_the_start());
    assert_eq!(before.read("/topics/t?max_bytes=1", 1), ["a"]);
    before.send("POST", "/offsets", "").json(200);

    let down = wait_for("a request during the restart", || {
        hub.run("rest restart");
        Some(before.send("GET", "/topics/t", "")).filter(|reply| reply.status == 503)
    });
    assert!((1..=3).contains(&down.header("Retry-After").unwrap().parse().unwrap()));
    assert_eq!(hub.api.get("/admin/topics")[0]["name"], "t");
    let after = wait_for("the restart to end", || {
        std::thread::sleep(std::time::Duration::from_millis(100));
        Some(before.send("GET", "/topics/t", "")).filter(|reply| reply.status != 503)
    });
    assert_eq!(
        (after.status, after.text.as_str()),
        (404, r#"{"error_code":40403,"message":"Consumer instance not found."}"#)
    );
    assert_eq!(Instance::v1(&hub, from_the_start()).read("/topics/t", 1), ["b"]);
}

#[test]
fn an_instance_retries_a_failed_offset_lookup_without_rebalancing_its_group() {
    let hub = Hub::start(&[]);
    hub.create("t", 1);
    let instance = Instance::v2(&hub, json!({}));
    hub.run("fault add --latency 1 --request SyncGroup");
    hub.run("fault add --error NOT_LEADER_OR_FOLLOWER --request ListOffsets --count 2");
    instance.send("POST", "/subscription", json!({"topics": ["t"]})).refused(50003, "");
    instance.wait_for_partitions(1);
    assert_eq!(hub.json("fault list --json")[0]["hits"], 1);
}

#[test]
fn an_instance_reads_on_while_one_of_its_partitions_is_offline() {
    let hub = Hub::start(&["--brokers", "2"]);
    hub.api
        .send("POST /admin/topics", json!({"name": "t", "partitions": 2, "replicationFactor": 1}))
        .json(202);
    let instance = Instance::v1(&hub, from_the_start());
    (0..2).for_each(|partition| hub.produce("t", partition, &["before"]));
    assert_eq!(instance.read("/topics/t", 2), ["before"; 2]);
    instance.send("POST", "/offsets", "").json(200);

    hub.run("broker stop 2");
    let online = u32::from(hub.api.get("/topics/t/partitions/1")["leader"] == 1);
    hub.produce("t", online, &["after"]);
    assert_eq!(instance.read("/topics/t", 1), ["after"]);
    assert_eq!(
        hub.api.get("/admin/consumergroups/g")["offsets"][1 - online as usize]["end_offset"],
        json!(null)
    );
}
