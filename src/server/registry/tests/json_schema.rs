use super::*;

const MODERN: &str = "https://json-schema.org/draft/2020-12/schema";

fn problems(old: &Value, new: &Value) -> Vec<String> {
    reasons(&json_schema(old), &json_schema(new))
}

fn closed(fields: Value) -> Value {
    json!({"type": "object", "properties": fields, "additionalProperties": false})
}

fn of(kind: &str) -> Value {
    json!({"type": kind})
}

#[test]
fn a_schema_may_widen_and_not_narrow() {
    let narrow_and_wide = [
        (of("integer"), of("number"), "number cannot be read as integer"),
        (of("string"), json!(true), "any value cannot be read as string"),
        (of("string"), json!({"type": ["null", "string"]}), "anyOf (null, string) cannot be read as string"),
        (
            json!({"type": ["null", "string"]}),
            json!({"type": ["null", "string", "array"]}),
            "no alternative for array",
        ),
        (
            json!({"maxLength": 3}),
            json!({"maxLength": 8}),
            "maxLength is 3 in the new schema, but 8 in version 1",
        ),
        (
            json!({"type": "string", "pattern": "^A"}),
            of("string"),
            "pattern is \"^A\" in the new schema, but not set",
        ),
        (json!({"exclusiveMinimum": 0.5}), json!({"exclusiveMinimum": -1}), "exclusiveMinimum is 0.5"),
        (json!({"multipleOf": 0.3}), json!({"multipleOf": 0.1}), "multipleOf is 0.3"),
        (
            json!({"type": "string", "enum": ["new"]}),
            json!({"type": "string", "enum": ["paid", "new"]}),
            "the value \"paid\"",
        ),
        (json!({"not": of("number")}), json!({"not": of("integer")}), "'not' excludes more"),
        (
            json!({"allOf": [{"minimum": 1}, {"enum": [1]}]}),
            json!({"allOf": [{"minimum": 1}]}),
            "adds a rule",
        ),
        (json!({"items": of("integer")}), json!({"items": of("number")}), "'order.total[]', number cannot"),
        (json!({"uniqueItems": true}), of("array"), "uniqueItems is true"),
        (
            json!({"items": [of("null")], "additionalItems": false}),
            json!({"items": [of("null"), of("null")], "additionalItems": false}),
            "'order.total[1]', the new schema lacks the item",
        ),
        (
            closed(json!({})),
            closed(json!({"tax": of("number")})),
            "'order.total.tax', the new schema lacks the field",
        ),
        (
            json!({"properties": {"tax": of("number")}}),
            of("object"),
            "'order.total.tax' is new. Version 1 allowed extra fields, so old messages may hold a 'tax' of another type",
        ),
        (
            json!({"properties": {"tax": true}, "required": ["tax"]}),
            json!({"properties": {"tax": true}}),
            "requires a value",
        ),
        (closed(json!({})), of("object"), "forbids fields that it does not list"),
        (
            json!({"additionalProperties": of("integer")}),
            json!({"additionalProperties": of("number")}),
            "'order.total.*'",
        ),
        (
            json!({"properties": {"n_1": of("integer")}, "additionalProperties": false}),
            json!({"patternProperties": {"_\\d": of("number")}, "additionalProperties": false}),
            "'order.total.n_1', number",
        ),
        (json!({"dependencies": {"card": ["cvv"]}}), of("object"), "also needs the field 'cvv'"),
    ];
    for (narrow, wide, reason) in narrow_and_wide {
        let [narrow, wide] = [narrow, wide].map(|schema| {
            closed(json!({"order": {"oneOf": [of("null"), closed(json!({"total": schema}))]}}))
        });
        assert_eq!(problems(&narrow, &wide), [""; 0], "{narrow} to {wide}");
        let found = problems(&wide, &narrow);
        assert!(
            found.len() == 1
                && found[0].trim_start_matches("in ").starts_with("the field 'order.total")
                && found[0].contains(reason),
            "{reason}: {found:?}"
        );
    }
}

#[test]
fn a_required_field_may_be_added_with_a_default() {
    let with =
        |field: Value| json!({"properties": {"n": field}, "required": ["n"], "additionalProperties": false});
    assert!(problems(&closed(json!({})), &with(json!({"type": "integer", "default": 0}))).is_empty());
    assert_eq!(problems(&closed(json!({})), &with(of("integer"))).len(), 1);
}

#[test]
fn the_draft_decides_which_keywords_count() {
    for (old, new) in [
        (of("object"), json!({"type": "object", "unevaluatedProperties": false})),
        (of("array"), json!({"type": "array", "prefixItems": [of("string")]})),
        (of("array"), json!({"type": "array", "contains": of("string")})),
        (of("string"), json!({"$ref": "#/$defs/text", "maxLength": 1, "$defs": {"text": of("string")}})),
    ] {
        let mut modern = new.clone();
        modern["$schema"] = MODERN.into();
        assert_eq!([&new, &modern].map(|new| problems(&old, new).len()), [0, 1], "{new}");
    }
}

#[test]
fn alternatives_are_paired_in_whichever_way_serves_them_all() {
    let up_to = |lengths: [u8; 2]| json!({"anyOf": lengths.map(|length| json!({"maxLength": length}))});
    assert!(problems(&up_to([1, 5]), &up_to([9, 2])).is_empty());
    assert!(!problems(&up_to([3, 5]), &up_to([9, 2])).is_empty());
}

#[test]
fn refs_are_followed_into_references_and_anchors() {
    let mut catalog = Catalog::default();
    catalog.set_level(Some("money"), Some(Level::None)).unwrap();
    for kind in ["number", "integer"] {
        let definitions =
            json!({"a sum": {"$ref": "#amount"}, "amount": {"$anchor": "amount", "type": kind}});
        catalog.register("money", &json_schema(&json!({"definitions": definitions}))).unwrap();
    }
    let using = |version: i32| {
        submission(json!({"schemaType": "JSON",
            "schema": closed(json!({"total": {"$ref": "../money.json#/definitions/a%20sum"}})).to_string(),
            "references": [{"name": "https://shop.example/money.json", "subject": "money", "version": version}]}))
    };
    catalog.register("order", &using(1)).unwrap();
    assert!(
        catalog.check("order", &using(2), None).unwrap()[0]
            .ends_with("'total', number cannot be read as integer")
    );
}

#[test]
fn what_was_assumed_inside_a_recursion_is_not_kept_when_it_fails() {
    let schema = |kind: &str, first: Value| {
        json!({"properties": {"a": first, "b": {"$ref": "#/$defs/link"}}, "$defs": {
            "node": {"properties": {"link": {"$ref": "#/$defs/link"}, "size": of(kind)}},
            "link": {"properties": {"node": {"$ref": "#/$defs/node"}}}}})
    };
    let node = json!({"$ref": "#/$defs/node"});
    let found = problems(&schema("number", node.clone()), &schema("integer", json!({"anyOf": [node, true]})));
    assert_eq!(found, ["in the field 'b.node.size', number cannot be read as integer"]);
}

#[test]
fn endless_and_huge_schemas_get_an_answer() {
    assert!(problems(&json!({"$ref": "#"}), &json!({"$ref": "#", "title": "again"})).is_empty());
    let chain = |length: usize, last: &str| {
        let link = |at: usize| json!({"anyOf": [{"items": {"$ref": format!("#/$defs/{}", at + 1)}}]});
        let links = Vec::from_iter((0..length).map(link).chain([of(last)]));
        json!({"$ref": "#/$defs/0", "$defs": links})
    };
    assert!(problems(&chain(300, "integer"), &chain(300, "number")).is_empty());
    assert!(
        problems(&chain(300, "number"), &chain(300, "integer"))[0].ends_with("cannot be read as integer")
    );
    assert!(problems(&chain(3000, "integer"), &chain(3000, "number"))[0].contains("too many"));
    let constants =
        |from: usize| json!({"oneOf": Vec::from_iter((from..from + 2000).map(|n| json!({"const": n})))});
    assert!(problems(&constants(0), &constants(2000))[0].contains("too many"));
}
