use serde_json::{Value, json};

use crate::support::hub::Hub;

fn order(fields: Value) -> Value {
    json!({"schema": json!({"type": "record", "name": "Order", "fields": fields}).to_string()})
}

#[test]
fn schemas_are_registered_checked_and_looked_up_and_survive_a_kill() {
    let hub = Hub::start(&[]);
    let registry = hub.registry().with("Content-Type", "application/vnd.schemaregistry.v1+json");
    let (first, second) = (order(json!([])), order(json!([{"name": "total", "type": "int"}])));
    assert_eq!(registry.send("POST /subjects/a%2Fb/versions", &first).json(200), json!({"id": 1}));
    assert_eq!(registry.get("/config"), json!({"compatibilityLevel": "BACKWARD"}));
    registry.send("POST /subjects/a%2Fb/versions", &second).refused(409, "the field 'total'");
    let verdict =
        registry.send("POST /compatibility/subjects/a%2Fb/versions/latest?verbose=True", &second).json(200);
    assert_eq!(
        (&verdict["is_compatible"], verdict["messages"].as_array().unwrap().len()),
        (&json!(false), 1)
    );
    registry.send("GET /config/a%2Fb", "").refused(40408, "a/b");
    registry.send("PUT /config/a%2Fb", json!({"compatibility": "SIDEWAYS"})).refused(42203, "SIDEWAYS");
    registry.send("PUT /config/a%2Fb", json!({"compatibility": "FORWARD"})).json(200);
    assert_eq!(registry.send("POST /subjects/a%2Fb/versions", &second).json(200), json!({"id": 2}));

    let hub = hub.kill_and_restart();
    let registry = hub.registry();
    let latest = json!({"subject": "a/b", "version": 2, "id": 2, "schema": second["schema"]});
    assert_eq!(registry.get("/subjects/a%2Fb/versions/latest"), latest);
    assert_eq!(registry.send("POST /subjects/a%2Fb", &second).json(200), latest);
    assert_eq!(registry.get("/schemas?latestOnly=true"), json!([latest]));
    assert_eq!(
        (registry.get("/subjects"), registry.get("/subjects/a%2Fb/versions")),
        (json!(["a/b"]), json!([1, 2]))
    );
    assert_eq!(registry.get("/schemas/ids/1"), first);
    assert_eq!(registry.send("GET /schemas/ids/1/schema", "").text, first["schema"]);
    assert_eq!(registry.get("/schemas/ids/2/versions"), json!([{"subject": "a/b", "version": 2}]));
    assert_eq!(registry.get("/config/a%2Fb"), json!({"compatibilityLevel": "FORWARD"}));
    for (line, code) in [
        ("GET /subjects/x/versions", 40401),
        ("GET /subjects/a%2Fb/versions/3", 40402),
        ("GET /schemas/ids/3", 40403),
        ("GET /subjects/a%2Fb/versions/0", 42202),
    ] {
        registry.send(line, "").refused(code, "");
    }
}

#[test]
fn a_softly_deleted_schema_is_hidden_but_still_read_by_its_id() {
    let hub = Hub::start(&[]);
    let (registry, schema) = (hub.registry(), order(json!([])));
    registry.send("POST /subjects/s/versions", &schema).json(200);
    registry.send("PUT /mode", json!({"mode": "READONLY"})).json(200);
    registry.send("DELETE /subjects/s", "").refused(42205, "read-only");
    registry.send("DELETE /mode", "").json(200);

    assert_eq!(registry.send("DELETE /subjects/s/versions/latest", "").json(200), 1);
    assert_eq!(
        (registry.get("/subjects"), registry.get("/subjects?deleted=true")),
        (json!([]), json!(["s"]))
    );
    assert_eq!(registry.get("/schemas/ids/1"), schema);
    assert_eq!(registry.send("DELETE /subjects/s?permanent=true", "").json(200), json!([1]));
    registry.send("GET /schemas/ids/1", "").refused(40403, "not found");
}

#[test]
fn each_space_has_its_own_schemas_and_a_new_space_of_the_same_name_has_none() {
    let hub = Hub::start(&[]);
    let in_new_space = || hub.registry().with("Authorization", &format!("Bearer {}", hub.new_space("other")));
    let other = in_new_space();
    other.send("POST /subjects/theirs/versions", order(json!([]))).json(200);
    hub.registry().send("POST /subjects/ours/versions", json!({"schema": "\"int\""})).json(200);
    assert_eq!(other.get("/subjects"), json!(["theirs"]));
    assert_eq!(
        hub.registry().with("X-Auth-Token", hub.credential("api_key")).get("/subjects"),
        json!(["ours"])
    );

    hub.run("space delete other --yes");
    assert_eq!(in_new_space().get("/subjects"), json!([]));
}

#[test]
fn a_restored_snapshot_brings_its_schemas_back() {
    let hub = Hub::start(&[]);
    let register = |subject: &str| {
        hub.registry().send(&format!("POST /subjects/{subject}/versions"), order(json!([]))).json(200)
    };
    register("before");
    hub.run("snapshot save one");
    let new_id = |kind: &str| {
        hub.registry()
            .send("POST /subjects/after/versions", json!({"schema": json!(kind).to_string()}))
            .json(200)
    };
    assert_eq!(new_id("int"), json!({"id": 2}));
    hub.run("snapshot restore one --yes");
    assert_eq!(hub.registry().get("/subjects"), json!(["before"]));
    assert_eq!(new_id("string"), json!({"id": 3}), "a client may still have the other schema under 2");
}

#[test]
fn an_id_that_a_restore_took_away_is_not_given_again_after_a_restart() {
    let hub = Hub::start(&[]);
    let register = |hub: &Hub, kind: &str| {
        hub.registry().send("POST /subjects/s/versions", json!({"schema": json!(kind).to_string()})).json(200)
    };
    hub.run("snapshot save empty");
    assert_eq!(register(&hub, "int"), json!({"id": 1}));
    hub.run("snapshot restore empty --yes");
    assert_eq!(register(&hub.kill_and_restart(), "string"), json!({"id": 2}));
}

#[test]
fn a_context_is_named_in_the_subject_or_in_the_url_and_keeps_its_ids_over_a_restore() {
    let hub = Hub::start(&[]);
    let schema = |kind: &str| json!({"schema": json!(kind).to_string()});
    let register = |hub: &Hub, path: &str, kind: &str| {
        hub.registry().send(&format!("POST {path}/versions"), schema(kind)).json(200)["id"].clone()
    };
    assert_eq!(register(&hub, "/subjects/:.:a", "string"), 1);
    assert_eq!(register(&hub, "/subjects/:.test:b", "int"), 1);
    hub.run("snapshot save one");
    assert_eq!(register(&hub, "/contexts/.test/subjects/b", "long"), 2);
    hub.run("snapshot restore one --yes");
    let hub = hub.kill_and_restart();
    assert_eq!(register(&hub, "/contexts/test/subjects/b", "double"), 3);

    let registry = hub.registry();
    registry.send("PUT /contexts/test/config", json!({"compatibility": "NONE"})).json(200);
    let in_test = json!({"schema": "\"int\"", "subject": ":.test:b", "version": 1});
    for (path, expected) in [
        ("/contexts", json!([".", ".test"])),
        ("/subjects", json!([":.test:b", "a"])),
        ("/subjects?subjectPrefix=:.:", json!(["a"])),
        ("/subjects?subjectPrefix=:*:b", json!([":.test:b"])),
        ("/contexts/test/subjects", json!([":.test:b"])),
        ("/schemas/ids/1", schema("string")),
        ("/schemas/ids/1?subject=b", in_test.clone()),
        ("/contexts/test/schemas/ids/1", schema("int")),
        ("/schemas/ids/1/subjects?subject=:.test:", json!([":.test:b"])),
        ("/config", json!({"compatibilityLevel": "BACKWARD"})),
        ("/config/:.test:b?defaultToGlobal=true", json!({"compatibilityLevel": "NONE"})),
    ] {
        assert_eq!(registry.get(path), expected, "{path}");
    }
    assert_eq!(registry.get("/subjects/b/versions/1")["subject"], in_test["subject"]);
    registry.send("DELETE /subjects/b", "").refused(40401, "'b'");
}

#[test]
fn schemas_are_normalized_if_the_request_or_the_config_says_so() {
    let hub = Hub::start(&[]);
    let message = |fields: &str| json!({"schemaType": "PROTOBUF", "schema": format!("syntax = 'proto3'; message M {{ {fields} }}")});
    let (sorted, unsorted) = (message("bool a = 1; bool b = 2;"), message("bool b = 2; bool a = 1;"));
    let registry = hub.registry();
    assert_eq!(registry.send("POST /subjects/s/versions?normalize=true", &unsorted).json(200)["id"], 1);
    assert_eq!(registry.send("POST /subjects/s", &sorted).json(200)["id"], 1);
    registry.send("POST /subjects/s", &unsorted).refused(40403, "not found");
    registry.send("PUT /config", json!({"normalize": true})).json(200);

    let hub = hub.kill_and_restart();
    assert_eq!(hub.registry().get("/config"), json!({"compatibilityLevel": "BACKWARD", "normalize": true}));
    assert_eq!(hub.registry().send("POST /subjects/s", &unsorted).json(200)["id"], 1);
}
