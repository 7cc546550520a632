use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{KEY, assert_no_secret, browse, fill, register, run_with_key, send};
use crate::support::sandbox::TestSandbox;

fn with_schema(sandbox: &TestSandbox, topic: &str, kind: &str, schema: &str, values: &[Value]) {
    sandbox.run(&format!("topic create {topic} --partitions 1"));
    register(sandbox, &format!("{topic}-value"), kind, schema);
    send_values(sandbox, topic, values);
}

/// Sending checks each value against the schema.
fn send_values(sandbox: &TestSandbox, topic: &str, values: &[Value]) {
    let message = if topic == "protobuf" { "--message Person" } else { "" };
    send(
        sandbox,
        &format!("{topic} --value-format registry {message}"),
        values.iter().map(|value| json!({"value": value})),
    );
}

/// Masks whole values in both ways, and checks that the results fit the schema and differ in these fields.
fn mask_all(sandbox: &TestSandbox, topic: &str, fields: &str) -> [Value; 2] {
    let original = browse(sandbox, topic)[0]["value"].clone();
    let masked = ["pseudonymize", "redact"].map(|method| {
        assert_no_secret(&run_with_key(sandbox, KEY, &format!("browse {topic} --{method} .value")));
        let record = browse(sandbox, &format!("{topic} --{method} .value")).remove(0);
        assert!(record.get("value_error").is_none(), "{record}");
        for field in fields.split(' ') {
            assert!(
                original.get(field).is_some_and(|was| *was != record["value"][field]),
                "{method} {field}: {record}"
            );
        }
        record["value"].clone()
    });
    send_values(sandbox, topic, &masked);
    masked
}

#[test]
fn json_keeps_every_byte_that_no_rule_names() {
    let sandbox = TestSandbox::start(&[]);
    let cases = [
        (
            ".value.a",
            r#"{"n": 9.90, "a":"secret", "\u0061": "secret"}"#,
            r#"{"n": 9.90, "a":"***", "\u0061": "***"}"#,
        ),
        (".value.a[].b", r#"{"a":[{"b":7,"c":1},{"b":null}]}"#, r#"{"a":[{"b":0,"c":1},{"b":null}]}"#),
        (".value.a.b", r#"{"a":[{"b":true}],"b":1}"#, r#"{"a":[{"b":false}],"b":1}"#),
        (".value..b", r#"{"a":{"x":[{"b":"secret"}]},"b":[1]}"#, r#"{"a":{"x":[{"b":"***"}]},"b":[0]}"#),
        (r#".value["a.b"][1]"#, r#"{"a.b":[1,2]}"#, r#"{"a.b":[1,0]}"#),
        (".value.a.b", r#"{"a":"{\"b\":\"secret\"}"}"#, r#"{"a":"{\"b\":\"***\"}"}"#),
        (".value.a", r#"{"a":{"secret@x.org":1,"b":"\ud800secret"}}"#, r#"{"a":{"b":"***"}}"#),
        (".value.a[]", r#"{"a":{"secret@x.org":1,"b":2}}"#, r#"{"a":{"b":0}}"#),
        (".value", r#"{"2fa":"secret","+49 (30) 12-34":1}"#, r#"{"2fa":"***"}"#),
        (".value.a.b", r#"{"a":"\"{\\\"b\\\":7}\""}"#, r#"{"a":"\"{\\\"b\\\":0}\""}"#),
        (".value..b", r#"{"a":"[INFO] {b} or b: c","b":1}"#, r#"{"a":"[INFO] {b} or b: c","b":0}"#),
        (".value", "secret text", "***"),
    ];
    fill(&sandbox, "t", cases.iter().map(|(_, value, _)| json!({"value": value})));
    for (offset, (path, _, expected)) in cases.iter().enumerate() {
        let line = sandbox.json(&format!("browse t --offset {offset} --oldest 1 --redact {path}"));
        assert_eq!(line["value"], *expected, "{path}");
    }
    assert_eq!(sandbox.try_run("browse t --redact .email").code, Some(2));
}

#[test]
fn avro_stays_valid_with_every_type() {
    let sandbox = TestSandbox::start(&[]);
    let logical =
        |kind: &str, logical: &str| json!({"type": kind, "logicalType": logical, "precision": 6, "scale": 2});
    let record = |name: &str| json!({"type": "record", "name": name, "fields": [{"name": "number", "type": "string"}]});
    let types = json!({
        "id": "long", "name": ["null", "string"], "vip": "boolean", "height": "float", "photo": "bytes",
        "tier": {"type": "enum", "name": "Tier", "symbols": ["A", "B", "C", "D"]},
        "born": logical("int", "date"), "seen": logical("long", "timestamp-micros"), "wakes": logical("int", "time-millis"),
        "uuid": logical("string", "uuid"), "salary": logical("bytes", "decimal"),
        "hash": {"type": "fixed", "name": "Hash", "size": 6},
        "phones": {"type": "array", "items": "string"}, "friends": {"type": "map", "values": "int"},
        "payment": [record("Card"), record("Account")],
    });
    let fields = Vec::from_iter(
        types.as_object().unwrap().iter().map(|(name, kind)| json!({"name": name, "type": kind})),
    );
    let value = json!({
        "id": 4711, "name": "secret", "vip": true, "height": 1.75, "photo": "\u{1}secret", "tier": "C", "born": 5000,
        "seen": 1_700_000_000_000_000i64, "wakes": 25_200_000, "uuid": "0b9cf4a2-5d1e-4c57-9f0e-3a6b1c2d4e5f",
        "salary": 9999.99, "hash": "secret", "phones": ["secret"], "friends": {"secret": 3},
        "payment": {"Card": {"number": "secret"}},
    });
    let schema = json!({"type": "record", "name": "Person", "fields": fields}).to_string();
    with_schema(&sandbox, "people", "AVRO", &schema, &[value]);
    let original = browse(&sandbox, "people").remove(0);
    for path in [".value.payment.Card.number", ".value.payment.number"] {
        let mut expected = original.clone();
        expected["masked"] = json!(true);
        expected["value"]["payment"]["Card"]["number"] = json!("***");
        assert_eq!(
            browse(&sandbox, &format!("people --redact {path} --value-format hex --key-format hex"))[0]
                .get("value"),
            None
        );
        assert_eq!(browse(&sandbox, &format!("people --redact {path}")), [expected]);
    }
    assert_eq!(browse(&sandbox, "people --redact .value.friends[]")[0]["value"]["friends"], json!({}));
    let names = Vec::from_iter(types.as_object().unwrap().keys().map(String::as_str)).join(" ");
    let [pseudonymized, _] = mask_all(&sandbox, "people", &names);
    assert!((0..86_400_000).contains(&pseudonymized["wakes"].as_i64().unwrap()));

    fill(&sandbox, "plain", [json!({"value": {"id": 4711, "name": "secret"}})]);
    let plain = browse(&sandbox, "plain --pseudonymize .value").remove(0);
    assert_eq!(plain["value"], json!({"id": pseudonymized["id"], "name": pseudonymized["name"]}));
}

#[test]
fn protobuf_stays_valid_with_every_type() {
    let sandbox = TestSandbox::start(&[]);
    let schema = r#"syntax = "proto3";
        import "google/protobuf/any.proto"; import "google/protobuf/struct.proto";
        import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
        message Person {
          uint64 id = 1; string full_name = 2; Tier tier = 3; repeated Card cards = 4; map<string, sint32> friends = 5;
          google.protobuf.Timestamp born = 6; google.protobuf.Any extra = 7; google.protobuf.Struct notes = 8;
          google.protobuf.StringValue nick = 9; oneof contact { string mail = 10; int32 room = 11; } double height = 12;
        }
        message Card { string number = 1; }
        enum Tier { NONE = 0; A = 1; B = 2; C = 3; }"#;
    let value = json!({
        "id": 4711, "full_name": "secret", "tier": "B", "cards": [{"number": "secret"}], "friends": {"secret": -3},
        "born": "1984-02-29T10:00:00Z", "extra": {"@type": "type.googleapis.com/Card", "number": "secret"},
        "notes": {"number": "secret"}, "nick": "secret", "mail": "secret@example.com", "height": 1.75,
    });
    with_schema(&sandbox, "protobuf", "PROTOBUF", schema, &[value]);
    let masked = browse(&sandbox, "protobuf --redact .value..number --redact .value.fullName").remove(0);
    let masked = &masked["value"];
    for field in [
        &masked["cards"][0]["number"],
        &masked["extra"]["number"],
        &masked["notes"]["number"],
        &masked["full_name"],
    ] {
        assert_eq!(field, "***", "{masked}");
    }
    assert_eq!([&masked["id"], &masked["nick"]], [&json!(4711), &json!("secret")]);
    let friends = browse(&sandbox, "protobuf --pseudonymize .value.friends[]")[0]["value"]["friends"].clone();
    assert!(friends.as_object().unwrap().len() == 1 && friends.get("secret").is_none(), "{friends}");
    mask_all(&sandbox, "protobuf", "id full_name tier cards friends born extra notes nick mail height");
}

#[test]
fn json_stays_valid_under_its_schema_or_is_refused() {
    let sandbox = TestSandbox::start(&[]);
    let properties = json!({
        "email": {"type": "string", "format": "email"}, "born": {"type": "string", "format": "date"},
        "code": {"$ref": "#/definitions/code"}, "tier": {"enum": ["a", "b", "c"]},
        "name": {"type": "string", "minLength": 5, "maxLength": 8}, "site": {"type": "string", "format": "uri"},
        "age": {"type": "integer", "minimum": 18, "maximum": 120}, "latitude": {"type": "number", "minimum": -90, "maximum": 90},
        "cents": {"type": "integer", "multipleOf": 5, "minimum": 5},
        "phone": {"anyOf": [{"type": "null"}, {"type": "string", "pattern": "^\\+[1-9]\\d{7,14}$"}]},
    });
    let schema = json!({"type": "object", "properties": properties, "definitions": {"code": {"type": "string", "pattern": "^CUST-\\d{3}$"}}});
    let person = |n: u32| {
        json!({
            "email": "secret@example.com", "born": "1984-02-29", "code": format!("CUST-{n:03}"), "tier": "c", "name": "secret",
            "site": "https://secret.example.com/a", "age": 120 - n % 100, "latitude": 89.75, "cents": 1250, "phone": "+4915112345678",
        })
    };
    with_schema(&sandbox, "people", "JSON", &schema.to_string(), &Vec::from_iter((0..200).map(person)));
    let codes = browse(&sandbox, "people --pseudonymize .value.code");
    assert_eq!(
        std::collections::HashSet::<String>::from_iter(
            codes.iter().map(|record| record["value"]["code"].to_string())
        )
        .len(),
        200
    );
    mask_all(&sandbox, "people", "email born code tier name site age latitude cents phone");

    let strict =
        json!({"properties": {"tags": {"uniqueItems": true}, "case": {"pattern": "^(flu|hiv)-\\d+$"}}});
    with_schema(
        &sandbox,
        "strict",
        "JSON",
        &strict.to_string(),
        &[json!({"tags": ["a", "b"], "case": "hiv-17"})],
    );
    sandbox.fails(
        "copy strict --source sandbox --as other --redact .value.tags",
        "no longer fit its JSON Schema",
    );
    sandbox.fails(
        "copy strict --source sandbox --as other --pseudonymize .value.case",
        "redact the field instead",
    );
    sandbox.fails("browse other", "no topic other");
}

#[test]
fn a_protobuf_value_that_a_later_one_overrides_is_dropped() {
    let sandbox = TestSandbox::start(&[]);
    let schema =
        r#"syntax = "proto3"; message P { string email = 1; oneof c { string mail = 2; int32 room = 3; } }"#;
    sandbox.file("p.proto", schema);
    let values = [&b"\x0a\x06secret\x0a\x00\x18\x07"[..], b"\x12\x06secret\x18\x07"];
    fill(&sandbox, "t", values.map(|bytes| json!({"value_base64": BASE64_STANDARD.encode(bytes)})));
    let lines =
        sandbox.run("browse t --value-format protobuf:p.proto#P --redact .value.email --redact .value.mail");
    let values = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["value"].clone());
    assert_eq!(Vec::from_iter(values), ["\u{18}\u{7}"; 2]);
}

#[test]
fn a_string_or_header_that_may_hold_the_field_and_is_not_json_is_refused() {
    let sandbox = TestSandbox::start(&[]);
    let texts = [
        r#"{ "email": "secret", "#,
        r#"[{"email":"secret""#,
        "{\n  \"email\": \"secret",
        r#""{\"email\":\"secret"#,
        r#"body: {"email": "secret"}"#,
        "email=secret",
    ];
    fill(&sandbox, "t", texts.map(|text| json!({"value": {"p": text}, "headers": {"u": text}})));
    for offset in 0..texts.len() {
        for path in [".value.p.email", ".value..email", ".headers.u.email"] {
            let refused = sandbox.try_run(&format!("browse t --offset {offset} --oldest 1 --redact {path}"));
            assert!(refused.stderr.contains("1 message cannot be masked"), "{offset} {path}: {refused:?}");
            assert_no_secret(&refused);
        }
    }
}

#[test]
fn of_an_error_only_the_classes_and_frames_are_left() {
    let sandbox = TestSandbox::start(&[]);
    let trace = |first: &str, second: &str| {
        format!(
            "org.example.MailException: {first}\n\tat java.base/java.lang.Thread.run(Thread.java:2)\n\
             Caused by: com.shop.OutOfStock: {second}\n\tat shop.A.b(Native Method)\n\t... 2 more"
        )
    };
    let headers = json!([
        {"name": "kafka_dlt-exception-message", "value": "Cannot mail Jos\\u00e9: refused"},
        {"name": "x-failure", "value": "Li"},
        {"name": "kafka_dlt-exception-stacktrace", "value": trace("JOSÉ\n at [Source: Li]", "\"Pepe\"")},
        {"name": "kafka_dlt-exception-fqcn", "value": "org.example.MailException"},
        {"name": "trace-id", "value": "abc"},
    ]);
    let values = [json!({"name": "José"}), Value::Null];
    fill(&sandbox, "dead", values.map(|value| json!({"value": value, "headers": headers})));
    let masked = browse(&sandbox, "dead --pseudonymize .value.name");
    let left = masked.iter().map(|record| {
        Vec::from_iter(
            record["headers"].as_array().unwrap().iter().map(|header| header["value"].as_str().unwrap()),
        )
    });
    let trace = trace("***", "***");
    assert_eq!(Vec::from_iter(left), [["***", "***", &trace, "org.example.MailException", "abc"]; 2]);
}
