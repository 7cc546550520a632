//! If the registry calls two schemas compatible, then an independent library reads with the one what was written
//! with the other.

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};
use prost::Message;
use prost_reflect::{DynamicMessage, Kind, MessageDescriptor, Value as Field};

use super::*;

const NAMES: [&str; 3] = ["a", "b", "c"];

/// A record whose fields each have one of `types` types, or are absent, with a flag whose meaning is the format's.
type Fields = [Option<(usize, bool)>; 3];

/// `try_reading` gets the writer and the reader, and returns whether the registry accepted the pair.
fn for_changed_records(types: usize, try_reading: impl Fn(&Fields, &Fields) -> bool) {
    let field = || prop::option::weighted(0.8, (0..types, any::<bool>()));
    let changes = prop::collection::vec((0..NAMES.len(), field()), 1..3);
    let config = ProptestConfig { cases: 300, failure_persistence: None, ..ProptestConfig::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let accepted = std::cell::Cell::new(0);
    let outcome = runner.run(&([field(), field(), field()], changes), |(writer, changes)| {
        let mut reader = writer;
        changes.into_iter().for_each(|(at, field)| reader[at] = field);
        accepted.set(accepted.get() + usize::from(reader != writer && try_reading(&writer, &reader)));
        Ok(())
    });
    outcome.unwrap();
    assert!((30..270).contains(&accepted.get()), "{} pairs were compatible", accepted.get());
}

fn present(fields: &Fields) -> impl Iterator<Item = (usize, usize, bool)> {
    fields.iter().enumerate().filter_map(|(at, field)| field.map(|(kind, flag)| (at, kind, flag)))
}

#[test]
fn compatible_avro_schemas_read_each_other() {
    use apache_avro::types::Value as Datum;
    let types = [
        (json!("int"), json!(0), vec![Datum::Int(i32::MIN)]),
        (json!("long"), json!(0), vec![Datum::Long(i64::MAX)]),
        (json!("double"), json!(0.5), vec![Datum::Double(0.25)]),
        (json!("string"), json!(""), vec![Datum::String("é".to_owned())]),
        (json!("bytes"), json!(""), vec![Datum::Bytes(b"x".to_vec())]),
        (
            json!(["null", "long"]),
            json!(null),
            vec![Datum::Union(0, Datum::Null.into()), Datum::Union(1, Datum::Long(i64::MAX).into())],
        ),
        (json!({"type": "array", "items": "int"}), json!([]), vec![Datum::Array(vec![Datum::Int(1)])]),
        (
            json!({"type": "array", "items": "long"}),
            json!([]),
            vec![Datum::Array(vec![Datum::Long(i64::MAX)])],
        ),
    ];
    let schema = |fields: &Fields| {
        let field = |(at, kind, has_default): (usize, usize, bool)| {
            let mut field = json!({"name": NAMES[at], "type": types[kind].0});
            if has_default {
                field["default"] = types[kind].1.clone();
            }
            field
        };
        record(present(fields).map(field).collect())
    };
    for_changed_records(types.len(), |writer, reader| {
        if !problems(&schema(writer), &schema(reader)).is_empty() {
            return false;
        }
        let [written, read] = [writer, reader]
            .map(|fields| apache_avro::Schema::parse_str(&schema(fields).to_string()).unwrap());
        for choice in 0..2 {
            let value = |(at, kind, _): (usize, usize, bool)| {
                (NAMES[at].to_owned(), types[kind].2[choice % types[kind].2.len()].clone())
            };
            let mut file = apache_avro::Writer::new(&written, Vec::new()).unwrap();
            file.append_value(Datum::Record(present(writer).map(value).collect())).unwrap();
            let bytes = file.into_inner().unwrap();
            apache_avro::Reader::builder(&bytes[..])
                .reader_schema(&read)
                .build()
                .unwrap()
                .next()
                .unwrap()
                .unwrap();
        }
        true
    });
}

fn sample(kind: &Kind) -> Field {
    match kind {
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => Field::I32(7),
        Kind::Int64 | Kind::Sint64 => Field::I64(7),
        Kind::Fixed32 => Field::U32(7),
        Kind::Double => Field::F64(7.0),
        Kind::Bytes => Field::Bytes("7".into()),
        _ => Field::String("7".to_owned()),
    }
}

#[test]
fn compatible_protobuf_schemas_read_each_other_without_losing_a_field() {
    let types = ["int32", "int64", "sint32", "sint64", "fixed32", "sfixed32", "double", "string", "bytes"];
    let schema = |fields: &Fields| {
        let declare = |in_oneof: bool| {
            let chosen = present(fields).filter(|(.., flag)| *flag == in_oneof);
            String::from_iter(
                chosen.map(|(at, kind, _)| format!("{} {} = {};", types[kind], NAMES[at], at + 1)),
            )
        };
        protobuf(&format!(
            "syntax = 'proto3'; message M {{ {} oneof o {{ bool z = 9; {} }} }}",
            declare(false),
            declare(true)
        ))
    };
    let message = |fields: &Fields| -> MessageDescriptor {
        let stored = Catalog::default().parse("s", &schema(fields)).unwrap().schema;
        protobuf::open(&stored, &[]).unwrap().messages().next().unwrap()
    };
    for_changed_records(types.len(), |writer, reader| {
        if !reasons(&schema(writer), &schema(reader)).is_empty() {
            return false;
        }
        let (written_as, read_as) = (message(writer), message(reader));
        let mut written = DynamicMessage::new(written_as.clone());
        for field in written_as.fields().filter(|field| field.name() != "z") {
            written.set_field(&field, sample(&field.kind()));
        }
        let read = DynamicMessage::decode(read_as.clone(), &written.encode_to_vec()[..]).unwrap();
        for field in written.fields().filter_map(|(field, _)| read_as.get_field(field.number())) {
            assert_eq!(*read.get_field(&field), sample(&field.kind()));
        }
        true
    });
}

/// The validator comes with the console.
#[cfg(feature = "console")]
#[test]
fn a_compatible_json_schema_accepts_what_the_other_accepts() {
    let types = [
        json!({"type": "integer", "minimum": 0}),
        json!({"type": "number"}),
        json!({"type": "string", "maxLength": 1}),
        json!({"type": "string", "enum": ["x", "long"]}),
        json!({"type": "string"}),
        json!({"type": ["null", "string", "number"]}),
        json!({"type": "array", "items": {"type": "integer"}}),
        json!(true),
    ];
    let values = [
        json!(1),
        json!(-0.5),
        json!("x"),
        json!("long"),
        json!("other"),
        json!(null),
        json!([1]),
        json!([""]),
    ];
    // The last field's flag opens the object. The other flags make a field required.
    let schema = |fields: &Fields| {
        let properties =
            Value::from_iter(present(fields).map(|(at, kind, _)| (NAMES[at], types[kind].clone())));
        let required = Vec::from_iter(
            present(fields).filter(|(at, _, flag)| *flag && *at < 2).map(|(at, ..)| NAMES[at]),
        );
        let is_open = fields[2].is_some_and(|(_, flag)| flag);
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": is_open})
    };
    let mut documents = vec![json!({})];
    for name in NAMES {
        for document in documents.clone() {
            documents.extend(values.iter().map(|value| {
                let mut document = document.clone();
                document[name] = value.clone();
                document
            }));
        }
    }
    for_changed_records(types.len(), |writer, reader| {
        if !reasons(&json_schema(&schema(writer)), &json_schema(&schema(reader))).is_empty() {
            return false;
        }
        let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
        let [written, read] = [("urn:writer", writer), ("urn:reader", reader)].map(|(name, fields)| {
            compiler.add_resource(name, schema(fields)).unwrap();
            compiler.compile(name, &mut schemas).unwrap()
        });
        for document in documents.iter().filter(|document| schemas.validate(document, written).is_ok()) {
            assert!(schemas.validate(document, read).is_ok(), "{document}");
        }
        true
    });
}
