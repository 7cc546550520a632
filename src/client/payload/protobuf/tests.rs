use super::*;

const ORDER: &str = r#"syntax = "proto3"; package shop;
import "common/address.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/any.proto";
message Order { uint64 id = 1; Address ship_to = 2; google.protobuf.Timestamp at = 3;
  message Line { string sku = 1; } }
message Chain { Chain next = 1; google.protobuf.Any any = 2; }"#;
const ADDRESS: &str = r#"syntax = "proto3"; package shop; message Address { string city = 1; }"#;

fn order() -> ProtoSchema {
    ProtoSchema::compile(ORDER, &[("common/address.proto".into(), ADDRESS.into())]).unwrap()
}

#[test]
fn json_survives_the_round_trip_and_indexes_choose_the_message() {
    let json = r#"{"id":18446744073709551615,"ship_to":{"city":"Lyon"},"at":"2026-01-01T00:00:00Z"}"#;
    let mut bytes = vec![0];
    order().encode(&[0], json, &mut bytes).unwrap();
    assert_eq!(order().decode_indexed(&bytes).unwrap().data, Data::Json(json.into()));
    let line = order().decode_indexed(b"\x04\0\0\x0a\x03MUG\x48\x01").unwrap();
    assert_eq!((line.data, &*line.label), (Data::Json(r#"{"sku":"MUG"}"#.into()), "Protobuf Line"));
    assert!(line.problem.unwrap().contains("lacks field 9"));
    assert!(order().encode(&[0], r#"{"colour":1}"#, &mut bytes).unwrap_err().contains("colour"));
}

#[test]
fn a_file_finds_its_imports_above_it_and_names_a_bad_line() {
    let root = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        path
    };
    write("common/address.proto", &format!("\u{feff}{ADDRESS}"));
    let names = message_names(&write("orders/order.proto", ORDER)).unwrap();
    assert_eq!(names, ["shop.Order", "shop.Order.Line", "shop.Chain"]);
    assert!(
        message_names(&write("bad.proto", "syntax = \"proto3\";\nmessage {"))
            .unwrap_err()
            .contains("bad.proto:2")
    );
}

#[test]
fn endless_nesting_is_refused_also_through_any() {
    let field = |tag: u8, inner: &[u8]| {
        let mut bytes = vec![tag];
        prost::encoding::encode_varint(inner.len() as u64, &mut bytes);
        [&bytes, inner].concat()
    };
    let chain = (0..2000).fold(Vec::new(), |inner, _| field(0x0a, &inner));
    let url = field(0x0a, b"type.googleapis.com/shop.Chain");
    let packed =
        (0..2000).fold(Vec::new(), |inner, _| field(0x12, &[url.clone(), field(0x12, &inner)].concat()));
    for bytes in [chain, packed] {
        assert!(order().decode_indexed(&[b"\x02\x02", &bytes[..]].concat()).is_err());
        assert_eq!(json::check(&decode_raw(&bytes).unwrap()), Ok(()));
    }
}

#[test]
fn without_a_schema_fields_go_by_number() {
    let bytes =
        [&b"\x08\x01\x08\x02\x12\x06\x0a\x04Lyon\x19"[..], &9.9f64.to_le_bytes(), b"\x22\x01\xff"].concat();
    assert_eq!(decode_raw(&bytes).unwrap(), r#"{"1":[1,2],"2":{"1":"Lyon"},"3":9.9,"4":"0xff"}"#);
}

#[test]
fn a_schema_that_would_overflow_the_compilers_stack_is_refused() {
    let deep = format!("syntax = \"proto3\"; option (a) = {{{}}};", "b <".repeat(50_000));
    assert!(ProtoSchema::compile(&deep, &[]).err().unwrap().contains("nests more than"));
}
