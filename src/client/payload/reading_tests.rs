//! Payloads as real serializers write them. The hex comes from Python's msgpack and cbor2, and from Kafka 4.2.

use std::sync::Arc;

use proptest::prelude::*;

use super::*;
use crate::client::kafka::{Header, Record};

const GUID: uuid::Uuid = uuid::uuid!("0b9cf4a2-5d1e-4c57-9f0e-3a6b1c2d4e5f");
const NESTED: &str = r#"syntax = "proto3"; package shop;
import "google/protobuf/any.proto"; import "google/protobuf/timestamp.proto";
message M { map<string,string> l = 1; message Inner { string name = 1; } }
message Event { string name = 1; google.protobuf.Any any = 2; google.protobuf.Timestamp at = 3; repeated int32 n = 4; }"#;

/// Every id names this schema.
fn decoder(kind: SchemaKind, text: &'static str) -> Decoder {
    let schemas =
        Schemas::new(move |_| Ok(Some(SchemaText { kind, text: text.into(), references: Vec::new() })));
    Decoder::new(&Format::Auto, Some(Arc::new(schemas)))
}

fn encoder(kind: SchemaKind, text: &str) -> Encoder {
    Encoder::with_schema(&SchemaText { kind, text: text.into(), references: Vec::new() }, 1).unwrap()
}

fn framed(body: &[u8]) -> Vec<u8> {
    [b"\0\0\0\0\x01", body].concat()
}

fn field(tag: u8, content: &[u8]) -> Vec<u8> {
    [&[tag, content.len() as u8], content].concat()
}

#[track_caller]
fn json(decoded: Decoded<'_>) -> String {
    let Data::Json(json) = &decoded.data else { panic!("{decoded:?}") };
    json.to_string()
}

fn record(value: &[u8], headers: &[(&str, &[u8])]) -> Record {
    let header =
        |(name, value): &(&str, &[u8])| Header { name: name.as_bytes().into(), value: Some(value.to_vec()) };
    Record { value: Some(value.into()), headers: headers.iter().map(header).collect(), ..Record::default() }
}

#[test]
fn avro_schemas_that_only_java_accepts_are_read_and_written() {
    let schema = r#"{"type":"record","name":"Maß","namespace":"my-shop.v1", /* a comment */ "fields":[
      {"name":"f","type":"string","default":null},
      {"name":"größe","type":{"type":"enum","name":"E","symbols":["GRÖSSER","a-b"],"default":"gone"},"default":"a-b"},
      {"name":"n","type":["int","null"],"default":null},
      {"name":"d","type":{"type":"bytes","logicalType":"decimal","precision":4,"scale":2},"default":"\u0001"},
      {"name":"u","type":["null","Maß",{"type":"map","values":"int"}],"default":null}]}"#;
    let (decoder, encoder) = (decoder(SchemaKind::Avro, schema), encoder(SchemaKind::Avro, schema));
    let bytes = encoder.encode(r#"{"f":"x","u":{"my-shop.v1.Maß":{"f":"y"}}}"#).unwrap();
    assert_eq!(
        json(decoder.decode(Some(&bytes))),
        r#"{"f":"x","größe":"a-b","n":null,"d":0.01,"u":{"my-shop.v1.Maß":{"f":"y","größe":"a-b","n":null,"d":0.01,"u":null}}}"#
    );
    assert_eq!(encoder.encode("{}"), Err(".f is missing".to_owned()));
    assert_eq!(encoder.record_name().unwrap(), "my-shop.v1.Maß");
}

#[test]
fn what_avro_shows_is_encoded_to_the_same_bytes() {
    let decimal = r#"{"type":"bytes","logicalType":"decimal","precision":5,"scale":2}"#;
    let lookalikes =
        r#"["string",{"type":"enum","name":"E","symbols":["A"]},{"type":"map","values":"string"}]"#;
    let nan = [&[0], &f64::NAN.to_le_bytes()[..]].concat();
    let cases: [(&str, &[u8], &str); 7] = [
        (r#""bytes""#, b"hello", r#""hello""#),
        (r#"{"type":"bytes"}"#, b"", r#""""#),
        (decimal, b"09", "123.45"),
        (r#"["null","string"]"#, b"\0", r#"{"null":null}"#),
        (r#"["int","string"]"#, b"\x02\x0442", r#""42""#),
        (r#"["double","string"]"#, &nan, r#"{"double":"NaN"}"#),
        (lookalikes, b"\x04\x02\x0cstring\x02x\0", r#"{"map":{"string":"x"}}"#),
    ];
    for (schema, body, shown) in cases {
        assert_eq!(json(decoder(SchemaKind::Avro, schema).decode(Some(&framed(body)))), shown);
        assert_eq!(encoder(SchemaKind::Avro, schema).encode(shown), Ok(framed(body)), "{schema}");
    }
}

#[test]
fn times_and_debezium_decimals_are_readable_beside_their_stored_values() {
    let schema = r#"{"type":"record","name":"R","fields":[
      {"name":"day","type":{"type":"int","logicalType":"date"}},
      {"name":"at","type":["null",{"type":"long","logicalType":"timestamp-millis"}]},
      {"name":"time","type":{"type":"long","connect.name":"io.debezium.time.MicroTime"}},
      {"name":"sum","type":{"type":"record","name":"VariableScaleDecimal","namespace":"io.debezium.data",
        "fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]}},
      {"name":"never","type":{"type":"long","logicalType":"timestamp-millis"}}]}"#;
    let stored = r#"{"day":20823,"at":1767225600000,"time":3600000000,"sum":{"scale":2,"value":"09"},"never":9223372036854775807}"#;
    let bytes = encoder(SchemaKind::Avro, schema).encode(stored).unwrap();
    let Decoded { data, readable, .. } = decoder(SchemaKind::Avro, schema).decode(Some(&bytes));
    assert_eq!(data, Data::Json(stored.into()));
    assert_eq!(
        with_readable_values(stored, stored, &readable),
        r#"{"day":"2027-01-05","at":"2026-01-01T00:00:00Z","time":"01:00:00","sum":123.45,"never":9223372036854775807}"#
    );
    assert_eq!(with_readable_values(stored, &stored[7..12], &readable), r#""2027-01-05""#);
    let mut document = Document::of(&data).unwrap();
    document.add_readable_values(stored, &readable);
    let lines = [1, 4, 5].map(|line| (document.line(line).trim(), document.readable_at(line)));
    assert_eq!(
        lines,
        [(r#""day": 20823,"#, Some("2027-01-05")), (r#""sum": {"#, Some("123.45")), (r#""scale": 2,"#, None)]
    );
}

#[test]
fn map_entries_are_not_counted_among_nested_messages() {
    // Java's indexes, and then Python's.
    for indexes in [b"\x04\0\0", b"\x04\0\x02"] {
        let bytes = framed(&[&indexes[..], &field(0x0a, b"bob")].concat());
        assert_eq!(json(decoder(SchemaKind::Protobuf, NESTED).decode(Some(&bytes))), r#"{"name":"bob"}"#);
    }
}

#[test]
fn indexes_that_java_and_python_read_differently_get_a_note() {
    let schema = "syntax = 'proto3'; message M { map<string, string> l = 1; message A {} message B {} }";
    let decoder = Decoder::new(
        &Format::Registry,
        Some(Arc::new(Schemas::new(move |_| {
            Ok(Some(SchemaText { kind: SchemaKind::Protobuf, text: schema.into(), references: Vec::new() }))
        }))),
    );
    let note = |index: u8| decoder.decode(Some(&framed(&[4, 0, index * 2]))).problem;
    let expected = "The message was read as M.B, but it is M.A if Confluent's Python serializer wrote it";
    assert_eq!([0, 1, 2].map(note), [None, Some(expected.to_owned()), None]);
}

#[test]
fn a_protobuf_field_that_cannot_be_shown_does_not_hide_the_others() {
    let any =
        |url: &str, value: &[u8]| field(0x12, &[field(0x0a, url.as_bytes()), field(0x12, value)].concat());
    let unknown = any("x/other.T", b"\x08\x01");
    let cases = [
        (
            unknown.clone(),
            r#""any":{"@type":"x/other.T","value":"CAE="}"#,
            "The field any is shown as base64, because the schema does not import its type other.T",
        ),
        (any("x/shop.M", b"\xff"), r#""value":"/w==""#, "because it is not a valid shop.M"),
        (
            any("x/shop.Event", &unknown),
            r#""any":{"@type":"x/shop.Event","name":"","any":{"@type":"x/other.T""#,
            "other.T",
        ),
        (any("x/shop.M", b"\x48\x01"), r#""any":{"@type":"x/shop.M","l":{}}"#, "lacks field 9"),
        (
            field(0x1a, b"\x08\xff\xff\xff\xff\xff\xff\x7f"),
            r#""at":{"seconds":562949953421311,"nanos":0}"#,
            "Timestamp",
        ),
        (field(0x0a, b"b\xf6b"), "\"name\":\"b\u{fffd}b\"", "name is not UTF-8"),
    ];
    let decoder = decoder(SchemaKind::Protobuf, NESTED);
    for (body, shown, reason) in cases {
        let bytes = framed(&[b"\x02\x02\x20\x4d", &body[..]].concat());
        let decoded = decoder.decode(Some(&bytes));
        assert!(decoded.problem.as_ref().is_some_and(|problem| problem.contains(reason)), "{decoded:?}");
        let json = json(decoded);
        assert!(json.contains(shown) && json.ends_with(r#""n":[77]}"#), "{json}");
        assert_eq!(Pattern::text("77", false).unwrap().is_in_payload(&decoder, Some(&bytes)), Ok(true));
    }
}

#[test]
fn a_dead_letter_is_copied_with_the_schema_of_its_own_payload() {
    let schemas = Schemas::new(|id| {
        let text = if id == SchemaId::Number(1) { r#""string""# } else { r#""double""# };
        Ok(Some(SchemaText { kind: SchemaKind::Avro, text: text.into(), references: Vec::new() }))
    });
    let decoder = Decoder::new(&Format::Auto, Some(Arc::new(schemas)));
    let id_of = |value: &[u8]| {
        let record = record(value, &[("__value_schema_id", b"\0\0\0\0\x02")]);
        decoder.framing_in_use(&record.borrowed()).map(|framed| framed.id)
    };
    assert_eq!(id_of(&framed(b"\x02a")), Some(SchemaId::Number(1)));
    // These 8 bytes fit both schemas.
    assert_eq!(id_of(&framed(b"\x04ab")), Some(SchemaId::Number(2)));
}

#[test]
fn ids_in_headers_and_apicurios_ids_are_followed_and_kept_by_an_edit() {
    let (bob, long_id) = (field(0x0a, b"bob"), 7u64.to_be_bytes());
    let guid = [&[1], &GUID.as_bytes()[..], b"\x04\0\0"].concat();
    let type_name = [&[7], &field(0x0a, b"Inner")[..]].concat();
    let cases = [
        (record(&bob, &[("__value_schema_id", b"stale"), ("__value_schema_id", &guid)]), GUID.to_string()),
        (record(&bob, &[("__value_schema_id", &framed(b"\x04\0\0"))]), "1".into()),
        (
            record(
                &bob,
                &[("apicurio.value.globalId", &long_id), ("apicurio.value.msgType", b"shop.Shop$M$Inner")],
            ),
            "7".into(),
        ),
        (record(&[&[0], &long_id[..], &type_name, &bob].concat(), &[]), "7".into()),
        (record(&framed(&[&type_name[..], &bob].concat()), &[("__key_schema_id", &guid)]), "1".into()),
    ];
    let decoder = decoder(SchemaKind::Protobuf, NESTED);
    for (record, id) in cases {
        let decoded = decoder.decode_record(&record.borrowed());
        let encoder = decoder.encoder_for_record(&record.borrowed(), &decoded).unwrap();
        assert_eq!(decoded.label, format!("Protobuf Inner, schema {id}"));
        assert_eq!(encoder.encode(&json(decoded)).ok(), record.value);
    }
    let without_registry = |value| {
        let record = record(value, &[("__value_schema_id", &guid)]);
        Decoder::default().decode_record(&record.borrowed()).problem
    };
    assert_eq!(without_registry(b"{}"), None);
    assert!(without_registry(b"\0\0\0\x02").unwrap().contains("which a header names"));
}

#[test]
fn message_pack_and_cbor_are_detected() {
    let shared =
        r#"{"id":18446744073709551615,"n":-300,"f":1.5,"ok":true,"no":null,"l":[1,"é"],"b":"AP8=","7":{},"#;
    let cases = [
        (
            "8aa26964cfffffffffffffffffa16ed1fed4a166cb3ff8000000000000a26f6bc3a26e6fc0a16c9201a2c3a9a162c40200ff0780a26174d7ff773594006955b900a178d40561",
            "MessagePack",
            format!(r#"{shared}"at":"2026-01-01T00:00:00.5Z","x":{{"extension":5,"value":"YQ=="}}}}"#),
        ),
        (
            "ac6269641bffffffffffffffff616e39012b6166fb3ff8000000000000626f6bf5626e6ff6616c820162c3a961624200ff07a0626174c0781b323032362d30312d30315430303a30303a30302e3530303030305a63626967c3493fffffffffffffffff6175d82550000000000000000000000000000000016164c482211903de",
            "CBOR",
            format!(
                r#"{shared}"at":"2026-01-01T00:00:00.500000Z","big":-1180591620717411303424,"u":"00000000-0000-0000-0000-000000000001","d":{{"tag":4,"value":[-2,990]}}}}"#
            ),
        ),
        // Open lengths, as Jackson writes them, and a 16-bit float.
        ("bf61619ff93e00ff61627f61786179ffff", "CBOR", r#"{"a":[1.5],"b":"xy"}"#.to_owned()),
    ];
    for (digits, label, shown) in cases {
        let bytes = parse_hex(digits).unwrap();
        let decoded = Decoder::default().decode(Some(&bytes));
        assert_eq!((decoded.label.clone(), json(decoded)), (label.into(), shown));
    }
    for (format, byte) in [(Format::MessagePack, 0x91), (Format::Cbor, 0x81), (Format::Cbor, 0xc1)] {
        assert!(
            Decoder::new(&format, None)
                .decode(Some(&[byte; 100_000]))
                .problem
                .unwrap()
                .contains("nests more")
        );
    }
    let keys_within_keys = [[0x81; 100], [0xa0; 100]].concat();
    assert!(
        Decoder::new(&Format::MessagePack, None)
            .decode(Some(&keys_within_keys))
            .problem
            .unwrap()
            .contains("too large")
    );
}

fn internal(topic: &str, key: &[u8], value: &[u8]) -> [Result<String, String>; 2] {
    let record = Record { key: Some(key.into()), value: Some(value.into()), ..Record::default() };
    [Side::Key, Side::Value].map(|side| {
        let schemas = Arc::new(Schemas::new(|id| panic!("asked for the schema {id}")));
        let decoder = Decoder::of_topic(topic, side, &Format::Auto, Some(schemas), |_| true);
        assert!(decoder.framing(&record.borrowed()).is_none());
        let decoded = decoder.decode_record(&record.borrowed());
        decoded.problem.clone().map_or_else(|| Ok(json(decoded)), Err)
    })
}

#[test]
fn the_coordinators_topics_are_decoded_without_the_registry() {
    let offset = [
        r#"{"type":"offset","group":"g","topic":"t","partition":2}"#,
        r#"{"offset":42,"leader_epoch":-1,"metadata":"","commit_timestamp":1767225600000}"#,
    ];
    let transaction = [
        r#"{"type":"transaction","transactional_id":"tx"}"#,
        r#"{"producer_id":7,"producer_epoch":0,"timeout_ms":60000,"state":"Ongoing","topics":[{"topic":"t","partitions":[2]}],"update_timestamp":1767225600000,"start_timestamp":1767225600000}"#,
    ];
    let group = [
        r#"{"type":"classic group","group":"g"}"#,
        r#"{"protocol_type":"consumer","generation":1,"protocol":"range","leader":"m","state_timestamp":1767225600000,"members":[{"member":"m","instance_id":null,"client_id":"c","client_host":"/h","rebalance_timeout_ms":-1,"session_timeout_ms":9,"subscription":"AQ==","assignment":""}]}"#,
    ];
    let assignment = [
        r#"{"type":"current assignment","group":"g","member":"m"}"#,
        r#"{"epoch":2,"previous_epoch":0,"state":"Stable","assigned":[{"topic_id":"AAAAAAAAAAEAAAAAAAAAAg","partitions":[0,1]}],"to_revoke":[]}"#,
    ];
    let (groups, transactions) = ("__consumer_offsets", "__transaction_state");
    let cases = [
        (groups, "000100016700017400000002", "0003000000000000002affffffff00000000019b76daa800", offset),
        (
            groups,
            "000100016700017400000002",
            "0004000000000000002affffffff010000019b76daa80001001000000000000000010000000000000002",
            offset,
        ),
        (
            groups,
            "0002000167",
            "00030008636f6e73756d657200000001000572616e676500016d0000019b76daa8000000000100016dffff00016300022f68ffffffff00000009000000010100000000",
            group,
        ),
        (
            groups,
            "000800016700016d",
            "00000000000200000000000200000000000000010000000000000002030000000000000001000100",
            assignment,
        ),
        (
            transactions,
            "000000027478",
            "0000000000000000000700000000ea60010000000100017400000001000000020000019b76daa8000000019b76daa800",
            transaction,
        ),
        (
            transactions,
            "000000027478",
            "0001000000000000000700000000ea60010202740200000002000000019b76daa8000000019b76daa80000",
            transaction,
        ),
    ];
    for (topic, key, value, shown) in cases {
        let [key, value] = [key, value].map(|digits| parse_hex(digits).unwrap());
        assert_eq!(internal(topic, &key, &value), shown.map(|json| Ok(json.to_owned())));
    }
    let [key, _] = internal(groups, b"\0\x63\0\x01g", b"\0\0\0\0\x01");
    assert!(key.unwrap_err().contains("record type 99"));
}

#[cfg(unix)]
#[test]
fn a_decoder_command_keeps_running_and_is_started_again_after_a_failure() {
    let script = r#"n=0; while read -r line; do n=$((n+1)); case $line in
      YmFk) echo "error: no good";; ZXhpdA==) exit;; aGFuZw==) sleep 60;; dHdv) printf 'a\nb\n';;
      *) echo "$HUBDECK_TOPIC $HUBDECK_PART $n $line";; esac; done"#;
    let mut command = command::DecoderCommand::new(script, "t", Side::Key);
    assert_eq!(command.decode(b"\xff\n").unwrap(), "t key 1 /wo=");
    assert_eq!(command.decode(b"bad").unwrap_err(), "no good");
    assert_eq!(command.decode(b"").unwrap(), "t key 3 ");
    assert!(command.decode(b"exit").unwrap_err().contains("ended without"));
    assert_eq!(command.decode(b"a").unwrap(), "t key 1 YQ==");
    assert!(command.decode(b"two").unwrap_err().contains("more than one line"));
    command.timeout = std::time::Duration::from_millis(50);
    for payload in [b"hang", b"hang", b"fine"] {
        assert!(command.decode(payload).unwrap_err().contains("printed no line"));
    }
}

proptest! {
    #[test]
    fn any_coordinator_record_gives_valid_json_or_a_reason(
        kind in 0u8..24,
        version in 0u8..5,
        rest in prop::collection::vec(prop_oneof![0u8..3, any::<u8>()], 0..40),
    ) {
        let (key, value) = ([&[0, kind], &rest[..]].concat(), [&[0, version], &rest[..]].concat());
        for shown in internal("__consumer_offsets", &key, &value).into_iter().flatten() {
            prop_assert!(serde_json::from_str::<serde_json::Value>(&shown).is_ok());
        }
    }
}
