mod contexts;
mod json_schema;
mod normalizing;
mod protobuf_changes;
mod reading;
mod store;

use serde_json::{Value, json};

use super::*;

fn submission(body: Value) -> Submission {
    serde_json::from_value(body).unwrap()
}

fn avro(schema: &Value) -> Submission {
    submission(json!({"schema": schema.to_string()}))
}

fn protobuf(text: &str) -> Submission {
    submission(json!({"schemaType": "PROTOBUF", "schema": text}))
}

fn json_schema(schema: &Value) -> Submission {
    submission(json!({"schemaType": "JSON", "schema": schema.to_string()}))
}

fn record(fields: Value) -> Value {
    json!({"type": "record", "name": "Order", "namespace": "shop", "fields": fields})
}

fn with_field(kind: Value) -> Value {
    record(json!([{"name": "a", "type": kind}]))
}

/// The id, or the error's code.
fn register(catalog: &mut Catalog, subject: &str, asked: &Submission) -> Result<i32, u32> {
    let version = catalog.register(subject, asked).map_err(|error| error.code())?;
    Ok(catalog.version(subject, Selector::Number(version), Scope::Live).unwrap().id)
}

/// Why `new` cannot read what `old` wrote.
fn reasons(old: &Submission, new: &Submission) -> Vec<String> {
    let mut catalog = Catalog::default();
    catalog.register("s", old).unwrap();
    let found = catalog.check("s", new, None).unwrap();
    found
        .iter()
        .map(|reason| {
            reason.strip_prefix("the new schema cannot read what version 1 wrote: ").unwrap().to_owned()
        })
        .collect()
}

fn problems(old: &Value, new: &Value) -> Vec<String> {
    reasons(&avro(old), &avro(new))
}

#[test]
fn avro_types_resolve_as_the_specification_says() {
    let colour = |symbols: &[&str]| json!({"type": "enum", "name": "Colour", "symbols": symbols});
    let fixed = |size: u8| json!({"type": "fixed", "name": "Hash", "size": size});
    let named = |name: &str| json!({"type": "record", "name": name, "fields": []});
    let written_and_read = [
        (json!("int"), json!("long"), true),
        (json!("long"), json!("int"), false),
        (json!("float"), json!("double"), true),
        (json!("string"), json!("bytes"), true),
        (json!("string"), json!(["null", "string"]), true),
        (json!(["null", "string"]), json!("string"), false),
        (json!(["null", "int"]), json!(["double", "null", "string"]), true),
        (json!(["null", "int", "string"]), json!(["null", "int"]), false),
        (json!({"type": "array", "items": "int"}), json!({"type": "array", "items": "long"}), true),
        (json!({"type": "map", "values": "long"}), json!({"type": "map", "values": "int"}), false),
        (json!({"type": "int", "logicalType": "date"}), json!("int"), true),
        (colour(&["RED"]), colour(&["RED", "BLUE"]), true),
        (colour(&["RED", "BLUE"]), colour(&["RED"]), false),
        (
            colour(&["RED", "BLUE"]),
            json!({"type": "enum", "name": "Colour", "symbols": ["RED"], "default": "RED"}),
            true,
        ),
        (fixed(4), fixed(8), false),
        (named("A"), named("B"), false),
        (
            named("A"),
            json!({"type": "error", "name": "A", "fields": [{"name": "b", "type": "int", "doc": null, "default": 1}]}),
            true,
        ),
        (named("A"), named("elsewhere.A"), true),
        (named("A"), json!({"type": "record", "name": "B", "aliases": ["A"], "fields": []}), true),
    ];
    for (written, read, fits) in written_and_read {
        let found = problems(&with_field(written.clone()), &with_field(read.clone()));
        assert_eq!(found.is_empty(), fits, "{written} as {read}: {found:?}");
    }
}

#[test]
fn a_new_field_needs_a_default_or_an_alias_and_the_refusal_names_it() {
    let old = with_field(json!("int"));
    let with = |field: Value| problems(&old, &record(json!([field])));
    assert!(with(json!({"name": "b", "type": "int"}))[0].contains("in the field 'b'"));
    assert!(with(json!({"name": "b", "type": ["null", "int"], "default": null})).is_empty());
    assert!(with(json!({"name": "b", "type": "long", "aliases": ["a"]})).is_empty());
}

#[test]
fn named_types_are_followed_wherever_they_are_defined_and_recursion_ends() {
    let line = |kind: &str| {
        json!({"type": "record", "name": "Line", "fields": [
            {"name": "next", "type": ["null", "Line"]}, {"name": "count", "type": kind}]})
    };
    let old = record(json!([{"name": "a", "type": line("long")}, {"name": "b", "type": "Line"}]));
    let new = |kind| record(json!([{"name": "b", "type": line(kind)}]));
    assert!(problems(&old, &new("double")).is_empty());
    assert!(problems(&old, &new("int"))[0].ends_with("in the field 'b.count', long cannot be read as int"));
}

#[test]
fn each_level_compares_in_its_direction_and_as_far_back_as_it_says() {
    let first = with_field(json!("int"));
    let second = record(json!([{"name": "a", "type": "int"}, {"name": "b", "type": "int", "default": 0}]));
    let needs_b = record(json!([{"name": "a", "type": "int"}, {"name": "b", "type": "int"}]));
    let widened = with_field(json!("long"));
    let lacks_a = record(json!([{"name": "b", "type": "int", "default": 0}]));
    for (level, admitted) in [
        ("NONE", [true, true, true]),
        ("BACKWARD", [true, true, true]),
        ("BACKWARD_TRANSITIVE", [false, true, true]),
        ("FORWARD", [true, false, false]),
        ("FULL", [true, false, false]),
        ("FULL_TRANSITIVE", [false, false, false]),
    ] {
        let mut catalog = Catalog::default();
        catalog.set_level(Some("s"), level.parse().ok()).unwrap();
        assert_eq!(
            [&first, &second].map(|schema| register(&mut catalog, "s", &avro(schema))),
            [Ok(1), Ok(2)]
        );
        let outcomes =
            [&needs_b, &widened, &lacks_a].map(|new| register(&mut catalog.clone(), "s", &avro(new)));
        assert_eq!(
            outcomes,
            admitted.map(|is_admitted| if is_admitted { Ok(3) } else { Err(409) }),
            "{level}"
        );
    }
}

#[test]
fn spelling_does_not_make_a_new_schema_but_a_doc_does() {
    let mut catalog = Catalog::default();
    let respelled =
        json!({"fields": [{"type": {"type": "int"}, "name": "a"}], "name": "shop.Order", "type": "record"});
    let documented = record(json!([{"name": "a", "type": "int", "doc": "How many"}]));
    let ids = [with_field(json!("int")), respelled, documented]
        .map(|schema| register(&mut catalog, "s", &avro(&schema)));
    assert_eq!(ids, [Ok(1), Ok(1), Ok(2)]);
    assert_eq!(register(&mut catalog, "other", &avro(&with_field(json!("int")))), Ok(1));
}

#[test]
fn a_chosen_id_is_taken_where_it_is_free_or_equal() {
    let mut catalog = Catalog::default();
    let with_id = |kind: &str, id: i32| submission(json!({"schema": json!(kind).to_string(), "id": id}));
    assert_eq!(register(&mut catalog, "a", &with_id("int", 2)), Ok(2));
    assert_eq!(register(&mut catalog, "b", &with_id("int", 2)), Ok(2));
    assert_eq!(register(&mut catalog, "a", &with_id("int", i32::MAX)), Ok(i32::MAX));
    assert_eq!(register(&mut catalog, "c", &with_id("string", 2)), Err(42205));
    let chosen = ["string", "long"].map(|kind| register(&mut catalog, kind, &with_id(kind, -1)));
    assert_eq!(chosen, [Ok(1), Ok(3)]);
}

#[test]
fn a_chosen_id_skips_the_check_only_in_import_mode() {
    let mut catalog = Catalog::default();
    let with_id = |kind: &str, id: i32| submission(json!({"schema": json!(kind).to_string(), "id": id}));
    assert_eq!(register(&mut catalog, "s", &with_id("int", 7)), Ok(7));
    assert_eq!(register(&mut catalog, "s", &with_id("string", 8)), Err(409));
    assert_eq!(register(&mut catalog, "s", &with_id("long", 9)), Ok(9));
    catalog.set_mode(Some("s"), Some(Mode::Import)).unwrap();
    assert_eq!(register(&mut catalog, "s", &with_id("string", 8)), Ok(8));
}

#[test]
fn avro_names_may_be_in_any_script_and_every_broken_field_is_named() {
    let schema = |kind: &str, symbols: &[&str]| {
        json!({"type": "record", "name": "Maß", "namespace": "db-1.läden", "aliases": ["old name"], "fields": [
            {"name": "größe", "type": kind}, {"name": "_U0000E9", "type": kind}, {"name": "é", "type": "int"},
            {"name": "色", "type": {"type": "enum", "name": "色", "symbols": symbols}},
            {"name": "next", "type": ["null", "Maß"]}]})
    };
    let old = schema("long", &["赤", "青"]);
    assert!(problems(&old, &schema("double", &["青", "赤"])).is_empty());
    assert_eq!(
        problems(&old, &schema("int", &["赤"])),
        [
            "in the field 'größe', long cannot be read as int",
            "in the field '_U0000E9', long cannot be read as int",
            "in the field '色', the enum in the new schema has neither 青 nor a default",
        ]
    );
}

#[test]
fn deleting_takes_two_steps_and_spares_what_is_referred_to() {
    let mut catalog = Catalog::default();
    let money = json!({"type": "record", "name": "shop.Money", "fields": []});
    let references = json!([{"name": "shop.Money", "subject": "money", "version": -1}]);
    let order =
        submission(json!({"schema": with_field(json!("Money")).to_string(), "references": references}));
    assert_eq!(register(&mut catalog, "order", &order), Err(42201));
    assert_eq!(register(&mut catalog, "money", &avro(&money)), Ok(1));
    assert_eq!(register(&mut catalog, "order", &order), Ok(2));

    let mut delete =
        |subject, permanently| catalog.delete_subject(subject, permanently).map_err(|error| error.code());
    assert_eq!([delete("money", false), delete("order", true)], [Err(42206), Err(40405)]);
    assert_eq!([delete("order", false), delete("order", false)], [Ok(vec![1]), Err(40404)]);
    assert_eq!([delete("money", false), delete("money", true)], [Ok(vec![1]), Err(42206)]);
    assert_eq!([delete("order", true), delete("order", true)], [Ok(vec![1]), Err(40401)]);
    assert!(catalog.schema("1", "").is_ok() && catalog.schema("2", "").is_err());
    assert_eq!(register(&mut catalog, "new", &avro(&json!("int"))), Ok(3));
}

const PROTO2: &str = r#"
    syntax = "proto2"; package shop;
    import "google/protobuf/descriptor.proto"; import public "google/type/date.proto"; import "confluent/meta.proto";
    option java_package = "com.example"; option optimize_for = CODE_SIZE;
    extend google.protobuf.FieldOptions { repeated string label = 50000; }
    message Order {
      message Before { optional bytes raw = 1 [default = "a\000\""]; }
      map<string, Before> lines = 9;
      message After {}
      required string user_id = 2 [json_name = "who", default = "é\n", (label) = "x", (label) = "y"];
      repeated sint64 counts = 3 [packed = true, (confluent.field_meta) = { tags: ["a", "b"], params: [{key: "k", value: "v"}] }];
      oneof payment { string card = 4; group Cash = 5 { optional double sum = 1 [default = -inf]; } }
      optional State state = 6 [default = NEW];
      enum State { option allow_alias = true; NEW = 1; FRESH = 1 [deprecated = true]; GONE = -1; reserved 5 to max; }
      extensions 100 to max; reserved 20, 30 to 40; reserved "old";
    }
    service Shop { rpc Watch(Order) returns (stream Order) { option deprecated = true; } }
"#;
const PROTO3: &str =
    "syntax = 'proto3'; message B { optional int32 n = 2; repeated A all = 1; } message A {}";

#[test]
fn protobuf_text_and_descriptor_are_one_schema_and_printing_loses_nothing() {
    for text in [PROTO2, PROTO3] {
        let compiled = protobuf::compile(text, &[]).unwrap();
        let again = protobuf::compile(&compiled.printed, &[])
            .unwrap_or_else(|error| panic!("{error}\n{}", compiled.printed));
        assert_eq!(again.descriptor, compiled.descriptor, "{}", compiled.printed);

        let mut catalog = Catalog::default();
        let ids = [&compiled.descriptor, text].map(|form| register(&mut catalog, "s", &protobuf(form)));
        assert_eq!(ids, [Ok(1), Ok(1)]);
        assert_eq!(catalog.schema("1", "").unwrap().1.text, compiled.printed);
    }
}

#[test]
fn bad_schemas_are_refused_with_the_cause() {
    let deep = format!("option (a) = {}", "{ a /* } */ ".repeat(50_000));
    let json_schema = |text: &str| submission(json!({"schemaType": "JSON", "schema": text}));
    for (asked, cause) in [
        (submission(json!({"schema": " "})), "0 bytes"),
        (submission(json!({"schema": "1", "schemaType": "XML"})), "'XML' is not a schemaType"),
        (submission(json!({"schema": PROTO3})), "read as Avro"),
        (submission(json!({"schema": "[".repeat(10_000)})), "127 levels"),
        (avro(&with_field(json!("Missing"))), "shop.Missing"),
        (protobuf("syntax = 'proto3';\nmessage A { Missing m = 1; }"), "at line 2:"),
        (protobuf("import 'absent.proto';"), "absent.proto"),
        (protobuf("//79"), "neither .proto text nor a descriptor"),
        (protobuf(&deep), "nests"),
        (protobuf(&format!("option (a){} = 1;", ". a".repeat(50_000))), "nests"),
        // A file whose options hold one that is still text.
        (protobuf("QgO6PgA="), "not compiled"),
        (protobuf("YghlZGl0aW9ucw=="), "uses editions"),
        (protobuf("// A shop\n/* é */ edition = \"2023\"; message A { int32 n = 1; }"), "uses editions"),
        (avro(&record(json!([{"name": "grö-ße", "type": "int"}]))), "grö-ße"),
        (avro(&record(json!([{"name": "٣a", "type": "int"}]))), "٣a"),
        (
            submission(
                json!({"schema": "\"int\"", "metadata": (0..126).fold(json!(1), |inner, _| json!([inner]))}),
            ),
            "metadata",
        ),
        (json_schema("[]"), "an object"),
        (
            avro(&json!({"type": "record", "name": "A", "namespace": "n".repeat(600), "fields": []})),
            "full name",
        ),
        (avro(&with_field(record(json!([])))), "defines shop.Order twice"),
        (submission(json!({"schema": "\"int\"", "ruleSet": "x".repeat(1 << 20)})), "1024 KiB"),
    ] {
        let error = Catalog::default().register("s", &asked).unwrap_err();
        assert!(error.code() == 42201 && error.to_string().contains(cause), "{cause}: {error}");
    }
}

#[test]
fn the_deepest_schemas_that_are_allowed_fit_the_stack() {
    let option = format!("option (o){} = {}{{}}{};", ".a".repeat(99), "{ a ".repeat(99), "}".repeat(99));
    let declarations = "import 'google/protobuf/descriptor.proto'; message M { optional M a = 1; } \
                        extend google.protobuf.FileOptions { optional M o = 5000; }";
    let outcome = register(&mut Catalog::default(), "s", &protobuf(&format!("{declarations} {option}")));
    assert_eq!(outcome, Err(42201), "no client could decode it");

    let nested = |levels, kind: &str| {
        (0..levels).fold(json!(kind), |items, _| json!({"type": "array", "items": items}))
    };
    assert!(problems(&nested(99, "int"), &nested(99, "long")).is_empty());
    assert!(problems(&nested(126, "int"), &nested(126, "long"))[0].contains("too deep"));
}
