use serde_json::json;

use crate::client::schemas::{SchemaSource, SchemaType, compare_fields};

fn source(schema_type: SchemaType, text: impl ToString) -> SchemaSource {
    SchemaSource { schema_type, text: text.to_string(), references: Vec::new() }
}

fn rows(source: &SchemaSource) -> Vec<String> {
    let fields = source.fields().unwrap();
    fields.iter().map(|field| format!("{}: {}; {}", field.path, field.type_name, field.details())).collect()
}

#[test]
fn avro_fields_are_listed_through_references_and_recursion() {
    let money =
        json!({"type": "record", "name": "shop.Money", "fields": [{"name": "cents", "type": "long"}]});
    let order = json!({"type": "record", "name": "Order", "namespace": "shop", "fields": [
        {"name": "prices", "type": {"type": "array", "items": "Money"}},
        {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["A", "B"]}, "default": "A"},
        {"name": "previous", "type": ["null", "Order"], "default": null},
    ]});
    let mut order = source(SchemaType::Avro, order);
    assert!(order.fields().unwrap_err().contains("Money is not defined"));
    order.references.push(("shop.Money".to_owned(), money.to_string()));
    let expected = [
        "prices: list of Money; required",
        "prices.cents: long; required",
        "state: enum State; default \"A\", A | B",
        "previous: null or Order; default null",
    ];
    assert_eq!(rows(&order), expected);
}

#[test]
fn json_schema_properties_are_listed_through_refs() {
    let schema = json!({
        "required": ["id"],
        "properties": {"id": {"type": "string", "maxLength": 8}, "to": {"$ref": "#/$defs/Place"}},
        "$defs": {"Place": {"properties": {"near": {"$ref": "#/$defs/Place"}}}},
    });
    let expected = ["id: string; required, maxLength 8", "to: Place; ", "to.near: Place; "];
    assert_eq!(rows(&source(SchemaType::Json, schema)), expected);
}

#[test]
fn protobuf_fields_are_compared_by_number() {
    let [old, new] = [
        "int64 id = 1; string town = 2; bool gift = 3;",
        "string id = 1; string city = 2; map<string, int32> counts = 4;",
    ]
    .map(|fields| source(SchemaType::Protobuf, format!("syntax = 'proto3'; message Order {{ {fields} }}")));
    let changes = compare_fields(&old.fields().unwrap(), &new.fields().unwrap());
    let expected = [
        "Order.id: Changed: type int64 → string",
        "Order.city: Changed: renamed from Order.town",
        "Order.counts: Added: map<string, int32>, number 4",
        "Order.gift: Removed: bool, number 3",
    ];
    let line = |change: &crate::client::schemas::FieldChange| {
        format!("{}: {}: {}", change.field, change.kind.label(), change.text)
    };
    assert_eq!(Vec::from_iter(changes.iter().map(line)), expected);
}

#[test]
fn a_default_is_a_change_only_if_it_fits_its_field() {
    let changes = |kind: serde_json::Value| {
        let fields =
            [json!({"name": "f", "type": kind}), json!({"name": "f", "type": kind, "default": null})];
        let [old, new] = fields.map(|field| {
            source(SchemaType::Avro, json!({"type": "record", "name": "R", "fields": [field]}))
                .fields()
                .unwrap()
        });
        Vec::from_iter(compare_fields(&old, &new).into_iter().map(|change| change.text))
    };
    assert_eq!(changes(json!("string")), [""; 0]);
    assert_eq!(changes(json!(["null", "string"])), ["gains the default null; no longer required"]);
}

#[test]
fn a_change_shows_wherever_the_type_is_written_and_no_change_is_invented() {
    let changes = |schema_type, old: serde_json::Value, new: serde_json::Value| {
        let [old, new] = [old, new].map(|schema| source(schema_type, schema).fields().unwrap());
        Vec::from_iter(compare_fields(&old, &new).into_iter().map(|change| change.text))
    };
    let referring =
        |kind| json!({"properties": {"a": {"$ref": "#/$defs/A"}}, "$defs": {"A": {"type": kind}}});
    assert_eq!(
        changes(SchemaType::Json, referring("string"), referring("integer")),
        ["type A (string) → A (integer)"]
    );
    assert_eq!(
        changes(SchemaType::Json, json!({"type": "string"}), json!({"type": "integer"})),
        ["type string → integer"]
    );
    let states = |symbols: &[&str]| json!({"type": "enum", "name": "E", "symbols": symbols});
    assert_eq!(changes(SchemaType::Avro, states(&["A"]), states(&["A", "B"])), ["gains B"]);
    let branches =
        json!({"oneOf": [{"properties": {"k": {"const": "a"}}}, {"properties": {"k": {"const": "b"}}}]});
    assert_eq!(changes(SchemaType::Json, branches.clone(), branches), [""; 0]);
}

#[test]
fn fields_that_repeat_a_large_enum_are_listed_up_to_a_limit() {
    let properties =
        serde_json::Map::from_iter((0..1000).map(|at| (format!("f{at}"), json!({"$ref": "#/$defs/E"}))));
    let schema = json!({"properties": properties, "$defs": {"E": {"enum": Vec::from_iter(0..10_000)}}});
    assert_eq!(source(SchemaType::Json, schema).fields().unwrap().len(), 50);
}
