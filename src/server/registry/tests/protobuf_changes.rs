use super::*;

fn order(syntax: &str, body: &str) -> Submission {
    protobuf(&format!(
        "syntax = '{syntax}'; package shop; message Order {{ {body} }} message Line {{}} enum State {{ NEW = 0; }}"
    ))
}

#[test]
fn changes_that_keep_the_encoding_are_compatible() {
    for (old, new) in [
        ("int32 total = 1;", "uint64 sum = 1; string note = 2;"),
        ("int32 total = 1; string note = 2;", "State total = 1;"),
        ("optional string note = 1;", "repeated bytes note = 1;"),
        ("optional sint32 a = 1; optional sint32 b = 2;", "sint64 a = 1;"),
        ("map<string, Line> lines = 1;", "map<string, .shop.Line> items = 1;"),
        ("map<string, Line> lines = 1;", ""),
        ("string card = 1;", "oneof payment { string card = 1; string iban = 2; }"),
        ("oneof payment { string card = 1; string iban = 2; }", "string card = 1; string iban = 2;"),
        ("oneof payment { string card = 1; string iban = 2; }", ""),
        ("Order parent = 1; message A {} message B {}", "Order parent = 1; message B {} message A {}"),
    ] {
        assert_eq!(reasons(&order("proto3", old), &order("proto3", new)), [""; 0], "{old} to {new}");
    }
}

#[test]
fn a_breaking_change_names_its_field() {
    for (syntax, old, new, reason) in [
        ("proto3", "int32 total = 1;", "sint32 total = 1;", "'Order.total', int32 cannot be read as sint32"),
        (
            "proto3",
            "float total = 1;",
            "string note = 1;",
            "(number 1 is the field 'note' in the new schema)",
        ),
        (
            "proto3",
            "Line line = 1;",
            "Order line = 1;",
            "the message Line cannot be read as the message Order",
        ),
        (
            "proto3",
            "map<int32, Line> lines = 1;",
            "map<string, Line> lines = 1;",
            "'Order.lines', int32 cannot",
        ),
        ("proto3", "map<int32, Line> lines = 1;", "repeated Line lines = 1;", "a map cannot be read as"),
        (
            "proto3",
            "repeated int32 n = 1;",
            "optional int32 n = 1;",
            "'Order.n', the number is optional in the new",
        ),
        ("proto3", "message A { bool b = 1; }", "message A { double b = 1; }", "'Order.A.b', bool cannot"),
        ("proto3", "message A {}", "", "the new schema lacks the message Order.A"),
        (
            "proto3",
            "oneof o { bool a = 1; bool b = 2; }",
            "oneof o { bool a = 1; }",
            "'Order.b', the new schema lacks",
        ),
        (
            "proto3",
            "bool a = 1; bool b = 2;",
            "oneof o { bool a = 1; bool b = 2; }",
            "'Order.b', version 1 can set both",
        ),
        ("proto2", "", "required bool paid = 1;", "'Order.paid', the new schema requires the field"),
        ("proto2", "required bool paid = 1;", "", "'Order.paid', version 1 requires the field"),
    ] {
        let found = reasons(&order(syntax, old), &order(syntax, new));
        assert!(found.len() == 1 && found[0].contains(reason), "{old} to {new}: {found:?}");
    }
    let found = reasons(&protobuf("package a; message M {}"), &protobuf("package b; message M {}"));
    assert_eq!(found, ["the package is 'b' in the new schema, but 'a' in version 1"]);
}

#[test]
fn imported_messages_are_compared_where_a_field_uses_them() {
    let mut catalog = Catalog::default();
    catalog.set_level(Some("money"), Some(Level::None)).unwrap();
    for body in [
        "message Money { int32 cents = 1; } message Unused {}",
        "message Money { int64 cents = 1; }",
        "message Money { double cents = 1; }",
    ] {
        catalog.register("money", &protobuf(&format!("syntax = 'proto3'; {body}"))).unwrap();
    }
    let using = |version: i32| {
        submission(json!({"schemaType": "PROTOBUF",
            "schema": "syntax = 'proto3'; import 'money.proto'; message Order { Money total = 1; }",
            "references": [{"name": "money.proto", "subject": "money", "version": version}]}))
    };
    assert_eq!([1, 2].map(|version| register(&mut catalog, "order", &using(version))), [Ok(4), Ok(5)]);
    let refusal = catalog.register("order", &using(3)).unwrap_err().to_string();
    assert!(refusal.contains("'Money.cents', int64 cannot be read as double"), "{refusal}");
}
