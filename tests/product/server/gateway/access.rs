use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::ssl::{SslConnector, SslMethod, SslVersion};
use serde_json::json;

use crate::support::http::{Client, Reply};
use crate::support::hub::Hub;
use crate::support::wait_for;

#[test]
fn a_key_is_accepted_in_each_form_and_nothing_is_served_without_a_key() {
    let hub = Hub::start(&[]);
    let (key, anonymous) = (hub.credential("api_key"), hub.without_key());
    let basic = |user: &str, password: &str| {
        format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
    };
    let wrong = format!("{}{}", hub.credential("user"), "x".repeat(32));
    for path in ["/admin/topics", "/topics"] {
        for authorization in [
            format!("Bearer {key}"),
            basic("token", key),
            basic(hub.credential("user"), hub.credential("password")),
        ] {
            assert_eq!(anonymous.with("Authorization", &authorization).get(path), json!([]));
        }
        for authorization in [format!("Bearer {wrong}"), basic("token", &wrong), "Basic !".into(), "é".into()]
        {
            anonymous
                .with("Authorization", &authorization)
                .send(&format!("GET {path}"), "")
                .refused(403, "unknown or revoked");
        }
    }
    for line in ["GET /admin/topics", "POST /topics/t", "GET /", "GET /no-such-route"] {
        anonymous.send(line, " ".repeat(2 << 20)).refused(401, "X-Auth-Token");
    }
    hub.registry().with("X-Auth-Token", &wrong).send("GET /subjects", "").refused(401, "unknown or revoked");
}

#[test]
fn https_serves_tls_1_2_and_1_3_under_the_sandboxs_ca() {
    let hub = Hub::start(&[]);
    let client = Client::of(hub.address("https_url")).with("X-Auth-Token", hub.credential("api_key"));
    for version in [SslVersion::TLS1_2, SslVersion::TLS1_3] {
        let mut tls = SslConnector::builder(SslMethod::tls_client()).unwrap();
        tls.set_ca_file(hub.address("ca_file")).unwrap();
        tls.set_min_proto_version(Some(version)).and(tls.set_max_proto_version(Some(version))).unwrap();
        let stream = tls.build().connect("127.0.0.1", client.connect()).unwrap();
        let created = Reply::to(stream, &client.request("POST /consumers/g", "")).json(200);
        assert!(created["base_uri"].as_str().unwrap().starts_with(hub.address("https_url")), "{created}");
    }
}

#[test]
fn requests_from_web_pages_are_refused_even_with_a_key() {
    let hub = Hub::start(&[]);
    for (client, line, body) in [
        (&hub.api, "POST /admin/topics", json!({"name": "t"})),
        (&hub.api, "POST /topics/t", json!({"records": [{"value": ""}]})),
        (&hub.registry(), "POST /subjects/s/versions", json!({"schema": "\"int\""})),
    ] {
        for (name, value, cause) in [
            ("Origin", "https://page.example", "Web pages"),
            ("Origin", "null", "Web pages"),
            ("Sec-Fetch-Site", "cross-site", "Web pages"),
            ("Host", "rebound.example:8082", "rebound.example"),
            ("Host", "127.0.0.1.rebound.example", "rebound.example"),
        ] {
            let reply = client.with(name, value).send(line, &body);
            reply.refused(403, cause);
            assert_eq!(reply.header("Access-Control-Allow-Origin"), None);
        }
    }
    for host in ["LocalHost:1", "[::1]:8082"] {
        assert_eq!(hub.api.with("Host", host).get("/topics"), json!([]));
        assert_eq!(
            hub.registry().with("Host", host).with("Sec-Fetch-Site", "none").get("/subjects"),
            json!([])
        );
    }
}

#[test]
fn a_key_shows_and_touches_only_its_own_space() {
    let hub = Hub::start(&[]);
    let other = hub.without_key().with("X-Auth-Token", &hub.new_space("other"));
    hub.create("t", 1);
    hub.api.send("POST /consumers/g", json!({"name": "c"})).json(200);
    hub.api.get("/consumers/g/instances/c/topics/t");

    for path in ["/topics", "/admin/topics", "/admin/consumergroups"] {
        assert_eq!(other.get(path), json!([]));
    }
    other.send("DELETE /consumers/g/instances/c", "").refused(40403, "not found");
    other.send("DELETE /admin/topics/t", "").json(202);
    other.send("POST /consumers/g", json!({"name": "c"})).json(200);
    assert_eq!(hub.api.get("/topics"), json!(["t"]));
}

#[test]
fn revoking_a_key_ends_its_requests_and_its_instances() {
    let hub = Hub::start(&[]);
    let other_user =
        hub.without_key().with("X-Auth-Token", hub.json("key create")["api_key"].as_str().unwrap());
    hub.create("t", 1);
    hub.api.send("POST /consumers/g", json!({"name": "c"})).json(200);
    hub.api.send("POST /consumers/g/instances/c/subscription", json!({"topics": ["t"]})).json(204);
    std::thread::scope(|scope| {
        let read = scope.spawn(|| hub.api.send("GET /consumers/g/instances/c/records?timeout=30000", ""));
        hub.run(&format!("key revoke {} --yes", hub.credential("user")));
        read.join().unwrap().refused(403, "revoked");
    });
    wait_for("the member to leave", || {
        (other_user.get("/admin/consumergroups/g")["members"] == json!([])).then_some(())
    });
    other_user.send("GET /consumers/g/instances/c/records", "").refused(40403, "not found");
}

#[test]
fn a_key_that_is_revoked_while_its_body_arrives_stores_nothing() {
    let hub = Hub::start(&[]);
    let other_user =
        hub.without_key().with("X-Auth-Token", hub.json("key create")["api_key"].as_str().unwrap());
    let request = hub.api.request("POST /topics/t", r#"{"records": [{"value": ""}]}"#);
    let (front, end) = request.split_at(request.len() - 1);
    let streams = [(); 8].map(|()| hub.api.connect());
    streams.iter().for_each(|mut stream| stream.write_all(front.as_bytes()).unwrap());
    hub.run(&format!("key revoke {} --yes", hub.credential("user")));
    streams.into_iter().for_each(|stream| Reply::to(stream, end).refused(403, "revoked"));
    assert_eq!(other_user.get("/topics"), json!([]));
}

#[test]
fn refusals_show_in_the_traffic_without_what_was_sent() {
    let hub = Hub::start(&[]);
    hub.without_key()
        .with("X-Auth-Token", "confidential")
        .send("GET /topics?confidential", "")
        .refused(403, "");
    hub.api.send("POST /topics/t", json!({"records": "confidential"})).refused(422, "confidential");
    hub.registry().send("GET /subjects/absent/versions", "").refused(40401, "");
    let traffic = hub.run("traffic --errors --json --for 0");
    let shown = traffic.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    assert_eq!(
        Vec::from_iter(shown.map(|one| json!([one["client_id"], one["request"], one["problem"]["error"]]))),
        [
            json!(["127.0.0.1", "GET /topics", "HTTP 403"]),
            json!([hub.credential("user"), "POST /topics/t", "HTTP 422"])
        ]
    );
    assert!(!traffic.contains("confidential"), "{traffic}");
}

#[test]
fn acls_hold_for_the_rest_and_administration_apis() {
    let hub = Hub::start(&[]);
    hub.create("orders", 1);
    let allow = |operation: &str| {
        hub.run(&format!(
            "acl add --principal {} --operation {operation} --topic * --yes",
            hub.credential("user")
        ))
    };
    let write = || {
        hub.api
            .with("Content-Type", "application/vnd.kafka.binary.v1+json")
            .send("POST /topics/orders", json!({"records": [{"value": "YQ=="}]}))
    };
    hub.run("acl add --principal other --operation All --topic * --cluster --yes");
    assert_eq!([hub.api.get("/topics"), hub.api.get("/admin/topics")], [json!([]), json!([])]);

    allow("Describe");
    assert_eq!(hub.api.get("/topics"), json!(["orders"]));
    assert_eq!(hub.api.get("/admin/topics/orders")["retentionMs"], json!(null));
    write().refused(40301, "Write permission");
    hub.api.send("DELETE /admin/topics/orders", "").refused(40329, "Delete permission");
    hub.api.send("POST /admin/topics", json!({"name": "new"})).refused(40329, "Create permission");
    allow("Write");
    assert_eq!(write().json(200)["offsets"][0]["offset"], 0);
}
