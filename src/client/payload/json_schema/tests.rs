use serde_json::{Value, json};

use super::JsonSchema;
use crate::client::payload::Template;

fn schema(root: &Value, references: &[(&str, Value)]) -> JsonSchema {
    let references = references.iter().map(|(name, schema)| ((*name).to_owned(), schema.to_string()));
    JsonSchema::new(&root.to_string(), &Vec::from_iter(references))
}

#[test]
fn each_problem_names_its_field() {
    let order = json!({"type": "object", "required": ["id"], "additionalProperties": false, "properties": {
        "id": {"type": "integer", "minimum": 1},
        "state": {"enum": ["new", "paid"]},
        "at": {"type": "string", "format": "date-time"},
        "note": {"oneOf": [{"type": "null"}, {"type": "string", "maxLength": 2}]},
        "lines": {"type": "array", "items": {"$ref": "#/definitions/line"}}},
        "definitions": {"line": {"required": ["sku"]}}});
    let order = schema(&order, &[]);
    assert_eq!(order.validate(r#"{"id":1,"note":null,"lines":[{"sku":1}]}"#), Ok(()));
    for (json, problem) in [
        ("[]", "it must be an object"),
        ("{}", ".id is missing"),
        (r#"{"id":"1"}"#, ".id must be a whole number"),
        (r#"{"id":0}"#, ".id must be at least 1"),
        (r#"{"id":1,"town":1}"#, ".town is not a field of the schema"),
        (r#"{"id":1,"state":"x"}"#, r#".state must be one of "new", "paid""#),
        (r#"{"id":1,"at":"today"}"#, ".at must have the format date-time"),
        (r#"{"id":1,"note":1}"#, ".note must be null or a string"),
        (r#"{"id":1,"note":"long"}"#, ".note must have a length of at most 2"),
        (r#"{"id":1,"lines":[{}]}"#, ".lines[0].sku is missing"),
    ] {
        assert_eq!(order.validate(json), Err(problem.to_owned()));
    }
}

#[test]
fn a_ref_reaches_the_registrys_references() {
    let references = [
        (
            "common/address.json",
            json!({"properties": {"zip": {"$ref": "https://example.com/zip#/$defs/zip"}}}),
        ),
        ("https://example.com/zip", json!({"$defs": {"zip": {"type": "integer"}}})),
    ];
    for mut root in [json!({}), json!({"$id": "https://example.com/schemas/order.json"})] {
        root["properties"] = json!({"to": {"$ref": "common/address.json"}});
        let order = schema(&root, &references);
        assert_eq!(order.validate(r#"{"to":{"zip":1}}"#), Ok(()));
        assert_eq!(order.validate(r#"{"to":{"zip":"a"}}"#).unwrap_err(), ".to.zip must be a whole number");
    }
}

#[test]
fn a_ref_reaches_neither_a_file_nor_the_network() {
    let (folder, listener) =
        (tempfile::tempdir().unwrap(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    listener.set_nonblocking(true).unwrap();
    let file = folder.path().join("anything.json");
    std::fs::write(&file, r#"{"type":"string"}"#).unwrap();
    let path = file.to_str().unwrap().replace('\\', "/");
    let urls = [format!("file://{path}"), path, format!("http://{}/a.json", listener.local_addr().unwrap())];
    for url in urls {
        let problem = schema(&json!({"$ref": url}), &[]).validate("\"text\"").unwrap_err();
        assert!(problem.contains("not among its references in the registry"), "{problem}");
        let with_meta_schema = schema(&json!({"$schema": url, "type": "integer"}), &[]);
        assert_eq!(with_meta_schema.validate("1"), Ok(()));
    }
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn schemas_that_java_accepts_are_enforced() {
    let password = schema(&json!({"items": {"pattern": "^(?=.*\\d)(?!admin).+$"}}), &[]);
    assert_eq!(
        password.validate(r#"["a1","é.\n2"]"#).unwrap_err(),
        "[1] must match the pattern ^(?=.*\\d)(?!admin).+$"
    );
    assert_eq!(password.validate(r#"["a1","é (2"]"#), Ok(()));
    assert!(password.validate(r#"["admin1"]"#).is_err());
    let draft_4 = schema(&json!({"minimum": 0, "exclusiveMinimum": true}), &[]);
    assert_eq!(draft_4.validate("0").unwrap_err(), "it must be greater than 0");
    assert!(schema(&json!({"$ref": "#"}), &[]).validate("1").unwrap_err().contains("leads in a circle"));
}

#[test]
fn the_sample_fits_its_schema_and_shows_optional_fields() {
    let root = json!({"type": "object", "required": ["id"], "additionalProperties": false, "properties": {
        "id": {"type": "string", "pattern": "^ORD-\\d{6}-[A-Z]+$"},
        "at": {"type": "string", "format": "date-time"},
        "email": {"type": ["null", "string"], "format": "email"},
        "country": {"type": "string", "minLength": 3, "maxLength": 3},
        "state": {"enum": ["in progress", "{{odd}}", 3, "done"]},
        "share": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        "debt": {"type": "integer", "maximum": -500},
        "boxes": {"type": "integer", "minimum": 7, "multipleOf": 6},
        "pair": {"type": "array", "items": [{"const": "{{"}, {"type": "boolean"}]},
        "tags": {"type": "array", "minItems": 2, "items": {"type": "string"}},
        "to": {"oneOf": [{"type": "null"}, {"$ref": "address.json"}]},
        "parent": {"$ref": "#"}}});
    let address = json!({"type": "object", "allOf": [{"required": ["city"]}, {"$ref": "#/$defs/city"}],
        "$defs": {"city": {"properties": {"city": {"type": "string"}}}}});
    let order = schema(&root, &[("address.json", address)]);
    let text = order.sample().unwrap().to_template();
    assert!(
        text.contains("\"to\": {\n    \"city\": \"{{city}}\"\n  }") && text.contains("@example.com"),
        "{text}"
    );
    for number in 0..50 {
        let filled = Template::parse(&text).unwrap().fill(number, jiff::Timestamp::now());
        assert_eq!(order.validate(&filled), Ok(()), "{filled}");
    }
}

#[test]
fn a_schema_that_doubles_its_work_at_each_level_is_refused() {
    let doubling = |levels: usize, start: &str| {
        let mut root = json!({"properties": {"a": {"$ref": format!("{start}d0")}}});
        for level in 0..levels {
            let next = json!({"$ref": format!("{start}d{}", level + 1)});
            root["definitions"][format!("d{level}")] =
                json!({"$id": format!("#d{level}"), "allOf": [next, next]});
        }
        root["definitions"][format!("d{levels}")] = json!({"$id": format!("#d{levels}"), "type": "integer"});
        schema(&root, &[]).validate(r#"{"a":1}"#)
    };
    for start in ["#/definitions/", "#"] {
        assert_eq!(doubling(8, start), Ok(()));
        assert!(doubling(40, start).unwrap_err().contains("the JSON Schema is too complex"));
    }
}

#[test]
fn a_message_whose_every_level_doubles_the_work_is_refused() {
    let nested =
        |open: &str, close: &str, levels| format!("{}1{}", open.repeat(levels), close.repeat(levels));
    let again = json!({"$ref": "#"});
    for (half, open, close) in [
        (json!({"properties": {"a": again}}), "{\"a\":", "}"),
        (json!({"additionalProperties": again}), "{\"a\":", "}"),
        (json!({"items": again}), "[", "]"),
    ] {
        let doubling = schema(&json!({"allOf": [half, half]}), &[]);
        assert_eq!(doubling.validate(&nested(open, close, 8)), Ok(()));
        assert!(doubling.validate(&nested(open, close, 60)).unwrap_err().contains("too complex"));
        assert_eq!(schema(&half, &[]).validate(&nested(open, close, 60)), Ok(()));
    }
}
