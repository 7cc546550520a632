use super::*;

fn normalized(mut asked: Submission) -> Submission {
    asked.normalize = true;
    asked
}

fn text(catalog: &Catalog, id: &str) -> String {
    catalog.schema(id, "").unwrap().1.text.clone()
}

const ONE_ORDER: &str =
    "syntax = 'proto3'; import 'google/type/money.proto'; import 'google/type/date.proto';
    message M { string b = 2; oneof o { int32 d = 4; int32 a = 1; } map<string, int32> m = 3; reserved 9, 7; }
    enum E { ZERO = 0; TWO = 2; MINUS = -1; }";
const OTHER_ORDER: &str =
    "syntax = 'proto3'; import 'google/type/date.proto'; import 'google/type/money.proto';
    message M { map<string, int32> m = 3; oneof o { int32 a = 1; int32 d = 4; } string b = 2; reserved 7, 9; }
    enum E { ZERO = 0; MINUS = -1; TWO = 2; }";

#[test]
fn the_order_of_protobuf_fields_counts_only_without_normalizing() {
    let mut catalog = Catalog::default();
    let mut ids = |subject, prepare: fn(Submission) -> Submission| {
        [ONE_ORDER, OTHER_ORDER].map(|text| register(&mut catalog, subject, &prepare(protobuf(text))))
    };
    assert_eq!(ids("plain", |asked| asked), [Ok(1), Ok(2)]);
    assert_eq!(ids("normalized", normalized), [Ok(3), Ok(3)]);
    assert_eq!(ids("plain", normalized), [Ok(1), Ok(2)], "the subject has them as they were sent");

    let served = protobuf(&text(&catalog, "3"));
    assert_eq!(catalog.look_up("normalized", &served, Scope::Live).unwrap().id, 3);
    assert!(catalog.look_up("normalized", &protobuf(ONE_ORDER), Scope::Live).is_err());
    catalog.set_normalizing(None, Some(true)).unwrap();
    assert_eq!(catalog.look_up("normalized", &protobuf(ONE_ORDER), Scope::Live).unwrap().id, 3);
}

#[test]
fn normalizing_moves_no_message_that_a_record_can_name() {
    for body in [
        "map<string, int32> b = 2; message Inner {} map<string, int32> a = 1;",
        "message First {} map<string, int32> b = 2; map<string, int32> a = 1; message Inner {}",
    ] {
        let mut catalog = Catalog::default();
        let asked = || protobuf(&format!("syntax = 'proto3'; message M {{ {body} }}"));
        let positions = [("a", asked()), ("b", normalized(asked()))].map(|(subject, asked)| {
            catalog.register(subject, &asked).unwrap();
            let schema = catalog.version(subject, Selector::Latest, Scope::Live).unwrap().schema;
            let outer = protobuf::open(schema, &[]).unwrap().messages().next().unwrap();
            outer.child_messages().position(|inner| inner.name() == "Inner")
        });
        assert_eq!(positions[0], positions[1], "{body}");
    }
}

#[test]
fn normalized_json_has_sorted_keys_and_references_and_the_same_numbers() {
    let mut catalog = Catalog::default();
    for name in ["a", "b"] {
        catalog.register(name, &json_schema(&json!({"title": name}))).unwrap();
    }
    let ids = [["b", "a"], ["a", "b"]].map(|names| {
        let references = names.map(|name| json!({"name": name, "subject": name, "version": 1}));
        let text = r#" {"type": "number", "enum": [2, 1.10], "maximum": 123456789012345678901234567890}"#;
        let asked = submission(json!({"schemaType": "JSON", "schema": text, "references": references}));
        register(&mut catalog, "s", &normalized(asked))
    });
    assert_eq!(ids, [Ok(3), Ok(3)]);
    assert_eq!(
        text(&catalog, "3"),
        r#"{"enum":[2,1.10],"maximum":123456789012345678901234567890,"type":"number"}"#
    );
}
