use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::hub::{Hub, values};

#[test]
fn records_go_where_java_would_put_them_and_come_back_as_they_were() {
    let hub = Hub::start(&[]);
    hub.create("t", 7);
    // Java's hash of "abc" is 479470107.
    let records = json!([{"key": "YWJj", "value": "/wA"}, {"value": "", "partition": 4}, {"key": "YWJj", "value": null}]);
    let reply = hub
        .api
        .with("Content-Type", "application/vnd.kafka.binary.v1+json")
        .send("POST /topics/t", json!({"records": records}));
    let stored = |offset| json!({"partition": 4, "offset": offset, "error_code": null, "error": null});
    assert_eq!(
        reply.json(200),
        json!({"offsets": [stored(0), stored(1), stored(2)], "key_schema_id": null, "value_schema_id": null})
    );
    assert_eq!(reply.header("Content-Type"), Some("application/vnd.kafka.v1+json"));
    assert_eq!(
        hub.api.get("/topics/t/partitions/4/messages?offset=0&count=5"),
        json!([
            {"key": "YWJj", "value": "/wA=", "partition": 4, "offset": 0},
            {"key": null, "value": "", "partition": 4, "offset": 1},
            {"key": "YWJj", "value": null, "partition": 4, "offset": 2},
        ])
    );
    hub.api.send("GET /topics/t/partitions/4/messages?offset=9", "").refused(422, "offset");
}

#[test]
fn topics_and_partitions_are_described() {
    let hub = Hub::start(&[]);
    hub.api
        .send(
            "POST /admin/topics",
            json!({"name": "t", "partitions": 2, "configs": {"retentionMs": 3_600_000}}),
        )
        .json(202);
    let partition = |index| json!({"partition": index, "leader": 1, "replicas": [{"broker": 1, "leader": true, "in_sync": true}]});
    assert_eq!(hub.api.get("/topics"), json!(["t"]));
    assert_eq!(hub.api.get("/brokers"), json!({"brokers": [1]}));
    assert_eq!(
        hub.api.get("/topics/t"),
        json!({"name": "t", "configs": {"retention.ms": "3600000"}, "partitions": [partition(0), partition(1)]})
    );
    assert_eq!(hub.api.get("/topics/t/partitions/1"), hub.api.get("/topics/t/partitions")[1]);
    hub.api.send("GET /topics/absent", "").refused(40401, "Topic not found.");
    hub.api.send("GET /topics/t/partitions/2", "").refused(40402, "Partition not found.");
    hub.api.send("GET /topics/t/partitions/first", "").refused(400, "first");
    hub.api.send("PUT /topics/t", "").refused(405, "PUT /topics/t");
    hub.api.send("GET /nothing", "").refused(404, "GET /nothing");
}

#[test]
fn a_request_larger_than_a_batch_is_stored_whole_and_in_order() {
    let hub = Hub::start(&[]);
    hub.create("t", 1);
    let sent = Vec::from_iter((0..1500).map(|number| format!("{number:01000}")));
    hub.produce("t", 0, &Vec::from_iter(sent.iter().map(String::as_str)));
    assert_eq!(values(&hub.api.get("/topics/t/partitions/0/messages?offset=7&count=2000")), sent[7..]);
}

#[test]
fn a_bad_request_names_its_cause_and_stores_nothing() {
    let hub = Hub::start(&[]);
    hub.create("t", 1);
    let after_a_good_one = |record: Value| json!({"records": [{"value": "b2s="}, record]}).to_string();
    let large =
        |size_bytes: usize| after_a_good_one(json!({"value": BASE64_STANDARD.encode(vec![0; size_bytes])}));
    for (body, code, cause) in [
        ("{\"records\": [".to_owned(), 400, "not JSON"),
        ("[".repeat(100_000), 400, "not JSON"),
        (String::new(), 422, "`records`"),
        (json!({"records": []}).to_string(), 422, "1 to 100000 records"),
        (json!({"records": vec![json!({}); 100_001]}).to_string(), 422, "1 to 100000 records"),
        (after_a_good_one(json!({"value": "not base64!"})), 422, "records[1].value is not base64"),
        (after_a_good_one(json!({"value": {"total": 9}})), 422, "Only the binary"),
        (after_a_good_one(json!({"valeu": "b2s="})), 422, "valeu"),
        (after_a_good_one(json!({"value": "b2s=", "partition": 1})), 40402, "Partition not found."),
        (
            json!({"value_schema": "\"int\"", "records": [{"value": "b2s="}]}).to_string(),
            422,
            "Only the binary",
        ),
        (large(1_100_000), 413, "max.message.bytes is 1048588"),
        (" ".repeat(17 << 20), 413, "16 MiB"),
    ] {
        hub.api.send("POST /topics/t", body).refused(code, cause);
    }
    assert_eq!(hub.api.get("/topics/t/partitions/0/messages"), json!([]));
    assert_eq!(hub.api.send("POST /topics/t", large(1_048_000)).json(200)["offsets"][1]["offset"], 1);
}

#[test]
fn avro_and_json_formats_are_refused_wherever_they_are_asked_for() {
    let hub = Hub::start(&[]);
    let body = json!({"records": [{"value": "b2s="}]});
    for format in ["avro", "json"] {
        for version in ["v1", "v2"] {
            let media_type = format!("application/vnd.kafka.{format}.{version}+json");
            hub.api
                .with("Content-Type", &media_type)
                .send("POST /topics/t", &body)
                .refused(415, "Only the binary");
            hub.api
                .with("Accept", &media_type)
                .send("GET /consumers/g/instances/c/records", "")
                .refused(40601, "Only the binary");
        }
        hub.api.send("POST /consumers/g", json!({"format": format})).refused(42204, "Only the binary");
    }
    assert_eq!(hub.api.get("/topics"), json!([]));
}

#[test]
fn producing_creates_the_topic_as_far_as_the_broker_and_the_plan_allow() {
    let body = json!({"records": [{"value": "b2s="}]});
    let hub = Hub::message_hub();
    hub.create("most", 99);
    hub.api.send("POST /admin/topics", json!({"name": "refused", "partitions": 2})).json(422);
    hub.api.send("POST /topics/refused", &body).refused(422, "An earlier request to create this topic");
    hub.api.send("POST /topics/__consumer_offsets", &body).refused(422, "Kafka reserves this name");
    hub.api.send("POST /topics/ghost", json!({"records": [{"partition": 1}]})).refused(40402, "Partition");
    hub.api.send("POST /topics/new", &body).json(200);
    hub.api.send("POST /topics/one-too-many", &body).refused(422, "100 partitions per space");
    let strict = Hub::start(&["--set", "auto.create.topics.enable=false"]);
    strict.api.send("POST /topics/new", &body).refused(40401, "Topic not found.");
}

#[test]
fn a_record_that_the_topic_refuses_fails_alone() {
    let hub = Hub::start(&[]);
    hub.api
        .send("POST /admin/topics", json!({"name": "t", "configs": {"cleanupPolicy": "compact"}}))
        .json(202);
    let records =
        json!([{"key": "aw==", "value": "MQ=="}, {"value": "Mg=="}, {"key": "aw==", "value": "Mw=="}]);
    let offsets = &hub.api.send("POST /topics/t", json!({"records": records})).json(200)["offsets"];
    assert_eq!(
        [&offsets[0]["offset"], &offsets[1]["offset"], &offsets[2]["offset"]],
        [&json!(0), &json!(null), &json!(1)]
    );
    assert_eq!(offsets[1]["error_code"], 50002);
    assert!(offsets[1]["error"].as_str().unwrap().contains("key"), "{offsets}");
}

#[test]
fn faults_reach_the_rest_api() {
    let hub = Hub::start(&[]);
    hub.create("t", 1);
    let produce = || hub.api.send("POST /topics/t", json!({"records": [{"value": "b2s="}]}));
    hub.run("fault add --rest-429 --count 1");
    produce().refused(429, "Too Many Requests");
    hub.run("fault add --error NOT_ENOUGH_REPLICAS --request Produce --count 1");
    assert_eq!(produce().json(200)["offsets"][0]["error_code"], 50003);
    assert_eq!(produce().json(200)["offsets"][0]["offset"], 0);
}

#[test]
fn batches_are_cut_to_a_small_max_message_bytes() {
    let hub = Hub::start(&[]);
    hub.api.send("POST /admin/topics", json!({"name": "t", "configs": {"maxMessageBytes": 1000}})).json(202);
    let sent = [300, 300, 300, 300, 930].map(|size| "x".repeat(size));
    hub.produce("t", 0, &sent.each_ref().map(String::as_str));
    assert_eq!(values(&hub.api.get("/topics/t/partitions/0/messages?count=9")), sent);
    let too_large = json!({"records": [{"value": BASE64_STANDARD.encode("x".repeat(931))}]});
    hub.api.send("POST /topics/t", too_large).refused(413, "takes 1001 bytes");
}
