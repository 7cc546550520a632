use proptest::prelude::*;

use super::{AvroSchema, decimal};

const ORDER: &str = r#"{"type":"record","name":"Order","namespace":"shop","fields":[
  {"name":"id","type":"long"},
  {"name":"total","type":{"type":"bytes","logicalType":"decimal","precision":30,"scale":2}},
  {"name":"state","type":{"type":"enum","name":"State","symbols":["NEW","PAID"]},"default":"NEW"},
  {"name":"note","type":["null","string"],"default":null},
  {"name":"weight","type":"float","default":0},
  {"name":"raw","type":"bytes","default":""},
  {"name":"tags","type":{"type":"map","values":{"type":"array","items":"int"}},"default":{}},
  {"name":"to","type":["null","Address"],"default":null},
  {"name":"next","type":["null","Order"],"default":null}]}"#;
const ADDRESS: &str =
    r#"{"type":"record","name":"Address","namespace":"shop","fields":[{"name":"city","type":"string"}]}"#;

fn order() -> AvroSchema {
    AvroSchema::parse(ORDER, &[("shop.Address".into(), ADDRESS.into())]).unwrap()
}

fn encode(json: &str) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    order().encode(json, &mut bytes).map(|()| bytes)
}

#[test]
fn numbers_and_every_kind_of_field_survive_the_round_trip() {
    let json = r#"{"id":9223372036854775807,"total":-1234567890123456789012345.90,"state":"PAID","note":"é\n","weight":0.1,"raw":"\u0000ÿ","tags":{"a":[1,-2],"b":[]},"to":{"city":"Lyon"},"next":null}"#;
    assert_eq!(order().decode(&encode(json).unwrap()).unwrap(), json);
}

#[test]
fn defaults_fill_in_and_a_union_may_name_its_branch() {
    let expected = b"\x02\x04\x03\xde\x00\x02\x02x\0\0\0\0\0\0\0\0".to_vec();
    assert_eq!(encode(r#"{"id":1,"total":9.9,"note":"x"}"#), Ok(expected.clone()));
    assert_eq!(encode(r#"{"id":1,"total":"9.90","note":{"string":"x"}}"#), Ok(expected));
}

#[test]
fn the_error_names_the_field_that_does_not_fit() {
    for (json, problem) in [
        (r#"{"total":1}"#, ".id is missing"),
        (r#"{"id":1.5,"total":1}"#, ".id must be a whole number of 64 bits"),
        (r#"{"id":1,"total":1.234}"#, ".total must be a number of at most 30 digits, 2 of them decimals"),
        (r#"{"id":1,"total":1,"colour":2}"#, ".colour is not a field of Order"),
        (r#"{"id":1,"total":1,"to":{"city":7}}"#, ".to.city must be a string"),
        (r#"{"id":1,"total":1,"note":7}"#, ".note must be null or a string"),
        (r#"{"id":1,"total":1,"tags":{"a":[1,true]}}"#, ".tags.a[1] must be a whole number of 32 bits"),
    ] {
        assert_eq!(encode(json), Err(problem.to_owned()));
    }
}

#[test]
fn a_unions_branch_survives_the_round_trip() {
    let event = |name: &str| {
        format!(r#"{{"type":"record","name":"{name}","fields":[{{"name":"id","type":"int"}}]}}"#)
    };
    let schema =
        AvroSchema::parse(&format!(r#"["double","long","string",{},{}]"#, event("Made"), event("Gone")), &[])
            .unwrap();
    for json in [r#"{"Gone":{"id":1}}"#, r#"{"Made":{"id":1}}"#, r#"{"long":9007199254740993}"#, r#""NaN""#] {
        let mut bytes = Vec::new();
        schema.encode(json, &mut bytes).unwrap();
        assert_eq!(schema.decode(&bytes).unwrap(), json);
    }
}

#[test]
fn endless_nesting_and_growth_are_refused() {
    let list = r#"{"type":"record","name":"L","fields":[{"name":"n","type":["null","L"]}]}"#;
    assert!(
        AvroSchema::parse(list, &[]).unwrap().decode(&[2; 100_000]).unwrap_err().contains("nests more than")
    );
    let nulls = AvroSchema::parse(r#"{"type":"array","items":"null"}"#, &[]).unwrap();
    assert_eq!(
        nulls.decode(b"\xfe\xff\xff\xff\xff\xff\xff\x7f\0"),
        Err("the decoded message would be too large".to_owned())
    );
}

proptest! {
    #[test]
    fn decimals_agree_with_integers(number: i64) {
        let bytes = decimal::from_digits(&number.to_string(), 20, 0).unwrap();
        prop_assert!(number.to_be_bytes().ends_with(&bytes));
        prop_assert_eq!(decimal::to_digits(&bytes, 0), Ok(number.to_string()));
    }

    #[test]
    fn any_bytes_give_valid_json_or_a_reason(bytes in prop::collection::vec(prop_oneof![0u8..3, any::<u8>()], 0..24)) {
        if let Ok(json) = order().decode(&bytes) {
            prop_assert_eq!(crate::client::payload::json::check(&json), Ok(()));
        }
    }
}
