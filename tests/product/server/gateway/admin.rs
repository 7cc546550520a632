use serde_json::{Value, json};

use crate::support::hub::{Hub, values};

fn names(topics: &Value) -> Vec<&str> {
    topics.as_array().unwrap().iter().map(|topic| topic["name"].as_str().unwrap()).collect()
}

#[test]
fn topics_are_created_listed_and_deleted_as_in_2017() {
    let hub = Hub::message_hub();
    let orders = json!({"name": "orders", "partitions": 3, "replicationFactor": 3, "configs": {"retentionMs": 7_200_000}});
    let created = hub.api.send("POST /admin/topics", &orders);
    created.json(202);
    assert_eq!(
        created.header("Location").unwrap(),
        format!("{}/admin/topics/orders", hub.address("http_url"))
    );
    hub.api.send("POST /admin/topics/", json!({"name": "plain"})).json(202);

    let listed = hub.api.get("/admin/topics/");
    let in_2017 = |topic: &Value| {
        json!(["name", "partitions", "retentionMs", "markedForDeletion"].map(|field| &topic[field]))
    };
    assert_eq!(in_2017(&listed[0]), json!(["orders", 3, 7_200_000, false]));
    assert_eq!(in_2017(&listed[1]), json!(["plain", 1, 86_400_000, false]));

    let again = hub.api.send("POST /admin/topics", &orders).json(422);
    assert_eq!((&again["errorCode"], &again["error_code"]), (&json!(42201), &json!(42236)));
    assert_eq!(again["errorMessage"], again["message"]);
    for _ in 0..2 {
        hub.api.send("DELETE /admin/topics/orders", "").json(202);
    }
    assert_eq!(names(&hub.api.get("/admin/topics")), ["plain"]);
    assert_eq!(hub.api.get("/admin/bridges"), json!([]));
}

#[test]
fn the_plan_holds_over_http_and_no_refusal_looks_like_an_existing_topic() {
    let hub = Hub::message_hub();
    hub.create("most", 99);
    let retention = |ms: i64| json!({"name": "t", "configs": {"retentionMs": ms}});
    for (asked, in_2017, today, cause) in [
        (retention(3_599_999), 42212, 42244, "[3600000..2592000000]"),
        (retention(5_400_000), 42212, 42244, "whole hours"),
        (retention(2_595_600_000), 42212, 42244, "2595600000 was asked for"),
        (json!({"name": "t", "partitions": 2}), 42244, 42244, "100 partitions per space"),
        (json!({"name": "t", "partitions": -1}), 42237, 42237, "at least 1 partition"),
        (json!({"name": "t".repeat(101)}), 42244, 42244, "at most 100 characters"),
        (json!({"name": "a b"}), 42217, 42217, "only ASCII letters"),
        (json!({"name": "t", "replicationFactor": 4}), 42238, 42238, "4"),
        (
            json!({"name": "t", "configs": [{"name": "cleanup.policy", "value": "burn"}]}),
            42240,
            42240,
            "burn",
        ),
        (json!({"name": "t", "configs": 7}), 422, 422, "configs must be"),
        (json!({"partitions": 1}), 422, 422, "`name`"),
        (json!({"name": "t", "partitons": 1}), 422, 422, "`partitons`"),
        (json!({"name": "t", "configs": {"retentionMS": 1}}), 42240, 42240, "retentionMS"),
    ] {
        let reply = hub.api.send("POST /admin/topics", &asked);
        reply.refused(today, cause);
        assert_eq!(reply.json(422)["errorCode"], in_2017, "{asked}");
    }
    hub.api.send("POST /admin/topics", "{\"name\": ").refused(400, "not JSON");
    assert_eq!(names(&hub.api.get("/admin/topics")), ["most"]);
    hub.api.send("POST /admin/topics", retention(2_592_000_000)).json(202);
}

#[test]
fn todays_routes_show_filter_and_change_topics() {
    let hub = Hub::message_hub();
    let configs = json!([{"name": "cleanup.policy", "value": "compact"}]);
    hub.api
        .send(
            "POST /admin/topics",
            json!({"name": "a.1", "partitions": 1, "partition_count": 2, "configs": configs}),
        )
        .json(202);
    let shown = hub.api.get("/admin/topics/a.1");
    assert_eq!((&shown["partitions"], &shown["retentionMs"]), (&json!(2), &json!(-1)));
    assert_eq!(shown["configs"]["retention.bytes"], "1073741824");
    let second = &shown["replicaAssignments"][1];
    assert_eq!([&second["id"], &second["brokers"]["replicas"][0], &shown["replicationFactor"]], [1, 1, 3]);
    hub.api.send("GET /admin/topics/absent", "").refused(40403, "Topic not found");

    ["a.2", "ab3"].into_iter().for_each(|name| hub.create(name, 1));
    assert_eq!(names(&hub.api.get("/admin/topics?topic_filter=a.*")), ["a.1", "a.2"]);
    let last_page = hub.api.send("GET /admin/topics?per_page=2&page=2", "");
    assert_eq!((names(&last_page.json(200)), last_page.header("X-Total-Count")), (vec!["ab3"], Some("3")));
    hub.api.send("GET /admin/topics?page=0", "").refused(400, "page");

    let patch = |count: u32, config: Value| {
        hub.api
            .send("PATCH /admin/topics/ab3", json!({"new_total_partition_count": count, "configs": [config]}))
    };
    let shape =
        || json!(["partitions", "retentionMs"].map(|field| hub.api.get("/admin/topics/ab3")[field].clone()));
    let too_short = patch(5, json!({"name": "retention.ms", "value": "1"}));
    too_short.refused(42244, "retention.ms");
    assert_eq!(too_short.json(422)["errorCode"], 42212);
    assert_eq!(shape(), json!([1, 86_400_000]), "half of a refused change was made");
    assert!(hub.run("status").contains("message-hub refused changes to topic ab3: Invalid retention.ms"));
    patch(5, json!({"name": "retention.ms", "value": "3600000"})).json(202);
    patch(4, json!({"name": "retention.ms", "value": "7200000"})).refused(42237, "5");
    assert_eq!(shape(), json!([5, 3_600_000]));
    patch(5, json!({"name": "retention.ms", "reset_to_default": true})).json(202);
    assert_eq!(shape(), json!([5, 86_400_000]));
}

#[test]
fn records_are_deleted_from_every_partition_named_or_from_none() {
    let hub = Hub::start(&[]);
    hub.create("t", 2);
    hub.produce("t", 0, &["a", "b", "c"]);
    let cut = |second: i64| {
        let cuts = json!([{"partition": 0, "before_offset": 2}, {"partition": 1, "before_offset": second}]);
        hub.api.send("DELETE /admin/topics/t/records", json!({"records_to_delete": cuts}))
    };
    let left = || values(&hub.api.get("/topics/t/partitions/0/messages?count=9"));
    cut(1).refused(42200, "Partition 1 ends at offset 0");
    assert_eq!(left(), ["a", "b", "c"]);
    cut(0).json(202);
    assert_eq!(left(), ["c"]);
}

#[test]
fn groups_are_described_and_are_reset_or_deleted_only_without_members() {
    let hub = Hub::start(&[]);
    hub.create("t", 1);
    hub.produce("t", 0, &["a", "b"]);
    hub.api.send("POST /consumers/g", json!({"name": "c", "auto.offset.reset": "smallest"})).json(200);
    assert_eq!(values(&hub.api.get("/consumers/g/instances/c/topics/t?max_bytes=1")), ["a"]);
    hub.api.send("POST /consumers/g/instances/c/offsets", "").json(200);

    assert_eq!(hub.api.get("/admin/consumergroups"), json!(["g"]));
    let group = hub.api.get("/admin/consumergroups/g");
    assert_eq!((&group["state"], &group["members"][0]["client_id"]), (&json!("Stable"), &json!("c")));
    assert_eq!(group["members"][0]["assignments"], json!([{"topic": "t", "partition": 0}]));
    assert_eq!(
        group["offsets"],
        json!([{"topic": "t", "partition": 0, "current_offset": 1, "end_offset": 2}])
    );

    assert_eq!(hub.run("traffic --errors --json --for 0"), "");

    let reset = |asked: Value| hub.api.send("PATCH /admin/consumergroups/g", asked);
    let current = || hub.api.get("/admin/consumergroups/g")["offsets"][0]["current_offset"].clone();
    reset(json!({"mode": "latest", "execute": true})).refused(42225, "has members");
    hub.api.send("DELETE /admin/consumergroups/g", "").refused(42268, "not empty");
    hub.api.send("DELETE /consumers/g/instances/c", "").json(204);
    assert_eq!(
        reset(json!({"mode": "earliest"})).json(200),
        json!([{"topic": "t", "partition": 0, "offset": 0}])
    );
    assert_eq!(current(), 1);
    reset(
        json!({"topic": "t", "mode": "datetime", "value": "2999-01-01T00:00:00.000+0100", "execute": true}),
    )
    .json(200);
    assert_eq!(current(), 2);
    hub.api.send("DELETE /admin/consumergroups/g", "").json(202);
    hub.api.send("GET /admin/consumergroups/g", "").refused(40469, "g");
}

#[test]
fn a_topic_is_listed_as_marked_while_its_deletion_is_slow() {
    let hub = Hub::start(&[]);
    hub.create("t", 2);
    hub.run("fault add --slow-topics 2m");
    hub.api.send("DELETE /admin/topics/t", "").json(202);
    let topic = &hub.api.get("/admin/topics")[0];
    assert_eq!(
        json!(["name", "partitions", "markedForDeletion"].map(|field| &topic[field])),
        json!(["t", 2, true])
    );
}
