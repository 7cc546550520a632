use std::io::Read;

use encoding_rs::Encoding;
use proptest::prelude::*;

use super::*;
use crate::client::kafka::{Header, NewRecord, Record, TopicRules};
use crate::client::messages::select::Decoders;

const RULES: TopicRules = TopicRules { partition_count: 4, needs_keys: false, record_bytes_max: Some(1000) };

fn import(bytes: &[u8]) -> Result<Vec<NewRecord>, String> {
    import_as(bytes, None)
}

fn import_as(bytes: &[u8], encoding: Option<&'static Encoding>) -> Result<Vec<NewRecord>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let mut records = Vec::new();
    let options = ImportOptions { is_exact: true, encoding, ..Default::default() };
    let outcome = Import::open(file.path(), options)
        .and_then(|import| import.each(&RULES, |record| records.push(record)));
    outcome.map(|()| records).map_err(|error| error.message)
}

fn export(format: FileFormat, records: &[Record]) -> Vec<u8> {
    let export = Export { topic: "orders".into(), format, ..Default::default() };
    let mut out = export.opening();
    records.iter().for_each(|record| export.push(&mut out, &Decoders::default(), &record.borrowed()));
    out
}

#[test]
fn csv_is_read_as_spreadsheets_save_it() {
    let plain = "key,value\nA-1,\"Zoë; \"\"b\"\", c\"\nA-2,2\n";
    let expected = import(plain.as_bytes()).unwrap();
    assert_eq!(expected[0].value.as_deref(), Some("Zoë; \"b\", c".as_bytes()));
    let tabbed = "\u{feff}key\tvalue\r\nA-1\t\"Zoë; \"\"b\"\", c\"\r\nA-2\t2\r\n";
    let variants = [
        "\u{feff}Orders, March;;\r\n;;\r\n Key ;VALUE;\r\n\r\nA-1;\"Zoë; \"\"b\"\", c\";\r\n;;\r\nA-2;2;"
            .into(),
        "sep=;\nkey;value;note\nA-1;\"Zoë; \"\"b\"\", c\";x\nA-2;2\n".into(),
        "key, value\nA-1, \"Zoë; \"\"b\"\", c\"\nA-2, 2\n".into(),
        plain.replace('\n', "\r").into_bytes(),
        tabbed.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        encoding_rs::WINDOWS_1252.encode(plain).0.into_owned(),
    ];
    for variant in variants {
        assert_eq!(import(&variant).as_ref(), Ok(&expected), "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn a_bad_line_is_named() {
    let too_large = format!("{{\"value\":\"{}\"}}", "x".repeat(1000));
    for (text, problem) in [
        ("{\"value\":1}\n\n{\"value\":", "line 3: it is not valid JSON"),
        ("{\"id\":1}", "line 1: it has no \"value\""),
        ("{\"value\":1,\"kye\":2}", "\"kye\" is not a field"),
        ("{\"value_base64\":\"?\"}", "value_base64 is not base64"),
        ("{\"value\":1,\"partition\":4}", "the topic has 4 partitions"),
        (&too_large, "max.message.bytes"),
        ("Title\r\n\r\nkey,value\r\na,\"1\r\n2\"\r\n\r\nb,1,2\r\n", "line 7: it has 3 cells under 2 columns"),
        ("key,value\na,1\nb,\"2\nc,3\n", "line 3: a quote is never closed"),
        (
            "key,value\na,1\nb,\"2\nc,\"3\"\n",
            "line 3: a quote is never closed before the next quote, on line 4",
        ),
        ("key,value\r\"a\rb\",\"2\r", "line 3: a quote is never closed"),
        ("key,value\na,\"5\" disk\"\n", "line 2: text follows a closing quote"),
        ("value,timestamp\na,1767225600\n", "line 2: its timestamp 1767225600 is ambiguous: as seconds"),
        ("{\"value\":1,\"timestamp\":1767225600}", "line 1: its timestamp 1767225600 is ambiguous"),
        ("{\n \"value\": 1\n}\n{\n \"value\": ?\n}\n", "line 5: it is not valid JSON"),
        (
            r#"{"topic":"t","partition":0,"offset":0,"timestamp":1,"key":"k","headers":[]}"#,
            "it has no \"value\"",
        ),
        (r#"{"topic":"t","value":"\\\ufffd","timestamp":1,"partition":0,"offset":0}"#, "the bytes are lost"),
        (r#"{"topic":"t","value_size":3,"timestamp":1,"partition":0,"offset":0}"#, "without --meta-only"),
        (r#"{"key":"k","payload":null,"payload_error":"bad"}"#, "kcat could not decode its payload"),
        (r#"{"payload":"v","headers":["a"]}"#, "as kcat prints them"),
        (r#"{"schema":{},"payload":{}}"#, "\"schema\" is not a field"),
        ("key,value\na,1\nTotal\n", "line 3: it ends before the value column"),
        ("value,timestamp\na,1.76723E+12\n", "line 2: its timestamp 1.76723E+12 is neither"),
        ("[\n {\"value\":1}\n]", "one JSON array"),
        ("value,partition\na,4.0\n", "it names partition 4"),
        ("{\"value\":1,\"transaction\":\"aborted\"}", "was not committed"),
        ("id,name\n1,a\n", "a column called value"),
    ] {
        let error = import(text.as_bytes()).unwrap_err();
        assert!(error.contains(problem), "{error}");
    }
}

#[test]
fn no_cell_becomes_a_formula() {
    let record = |value: &str| Record { value: Some(value.into()), ..Default::default() };
    let records = ["=1+1", "+1", "-1+A1", "-inf", "@A1", "\t1", " =1"].map(record);
    let hidden = Header { name: "h".into(), value: Some("x;=1".into()) };
    let hiding = export(FileFormat::Csv, &[Record { headers: vec![hidden], ..record("x;=1+1;y\n=2") }]);
    assert!(!String::from_utf8(hiding).unwrap().split([';', '\n']).any(|cell| cell.starts_with('=')));
    let csv = export(FileFormat::Csv, &records);
    let rows: Vec<_> =
        csv::Reader::from_reader(&csv[..]).records().map(|row| row.unwrap()[5].to_owned()).collect();
    assert_eq!(rows, ["'=1+1", "'+1", "'-1+A1", "'-inf", "'@A1", "'\t1", "' =1"]);
}

#[test]
fn a_negative_number_stays_a_number() {
    let values = ["-12.5", "-1", "-1e-7", "'-12.5"];
    let records = values.map(|value| Record { value: Some(value.into()), ..Default::default() });
    let csv = export(FileFormat::Csv, &records);
    let rows: Vec<_> =
        csv::Reader::from_reader(&csv[..]).records().map(|row| row.unwrap()[5].to_owned()).collect();
    assert_eq!(rows, ["-12.5", "-1", "-1e-7", "''-12.5"]);
    assert_eq!(import(&csv), Ok(records.map(Record::into_exact_copy).to_vec()));
    assert_eq!(import(b"value\n'-12.5\n").unwrap()[0].value.as_deref(), Some(&b"-12.5"[..]));
}

#[test]
fn an_open_quote_is_refused_before_the_rest_of_the_file_is_read() {
    let endless = Read::chain(&b"key,value\na,1\nb,\"2\n"[..], std::io::repeat(b'\n'));
    let mut checked = quotes::CheckedQuotes::new(std::io::BufReader::new(endless), b',', false, 1 << 20);
    assert!(std::io::copy(&mut checked, &mut std::io::sink()).is_err());
    let (line, problem) = checked.problem.unwrap();
    assert_eq!(line, 3);
    assert!(problem.starts_with("a quote is never closed in the 1 MiB that follow"), "{problem}");
}

#[test]
fn an_encoding_is_guessed_unless_it_is_chosen() {
    let value = |records: Vec<NewRecord>| String::from_utf8(records[0].value.clone().unwrap()).unwrap();
    for (encoding, text) in [
        // The second bytes of ソ and ポ are a backslash and a bar.
        (encoding_rs::SHIFT_JIS, "山田太郎さんのソフトウェアとポイント"),
        (encoding_rs::GBK, "北京市朝阳区的订单已经发货"),
        (encoding_rs::WINDOWS_1251, "Заказ отправлен в Москву"),
        (encoding_rs::WINDOWS_1252, "Größe geändert für Müller"),
    ] {
        let csv = format!("key,value\nA-1,{text}\n");
        assert_eq!(value(import(&encoding.encode(&csv).0).unwrap()), text);
        let json = format!("{{\"value\":\"{text}\"}}");
        let json = encoding.encode(&json).0;
        assert!(import(&json).unwrap_err().contains("line 1: it is not valid UTF-8"));
        assert_eq!(value(import_as(&json, Some(encoding)).unwrap()), text);
    }
    assert_eq!(value(import_as(b"value\n5 \xa4\n", Some(encoding_rs::ISO_8859_15)).unwrap()), "5 €");
    for encoding in [encoding_rs::SHIFT_JIS, encoding_rs::UTF_8] {
        let error = import_as(b"value\na\n\xff\n", Some(encoding)).unwrap_err();
        assert!(error.contains("line 3") && error.contains(encoding.name()), "{error}");
    }
    let unmarked: Vec<u8> = "value\né\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(import(&unmarked).unwrap_err().contains("UTF-16 without a byte-order mark"));
    assert_eq!(value(import_as(&unmarked, Some(encoding_rs::UTF_16LE)).unwrap()), "é");
}

fn record(key: Option<&[u8]>, value: Option<&[u8]>, headers: &[(&str, Option<&[u8]>)]) -> NewRecord {
    let header =
        |(name, value): &(&str, Option<&[u8]>)| Header { name: (*name).into(), value: value.map(Vec::from) };
    NewRecord {
        partition: Some(1),
        timestamp: Some(1_767_225_600),
        key: key.map(Vec::from),
        value: value.map(Vec::from),
        headers: headers.iter().map(header).collect(),
    }
}

#[test]
fn a_kcat_dump_is_read_with_its_nulls_headers_and_binary_data() {
    let start = br#"{"topic":"t","partition":1,"offset":0,"tstype":"create","ts":1767225600,"broker":1,"#;
    let ends: [&[u8]; 5] = [
        r#""headers":["a","b","a","c","n",null,"e",""],"key":"k","payload":"é"}"#.as_bytes(),
        br#""key":"","payload":null}"#,
        b"\"headers\":[\"b\",\"\xff\"],\"key\":\"\xc3\xa9\",\"payload\":\"\\u0000\xff\xc3\\\"\\\\\x7f\\u001F\\n\"}",
        br#""headers":{"a":["b",null],"c":"d"},"key":null,"payload":""}"#,
        br#""key":null,"payload":{"id":1},"value_schema_id":7}"#,
    ];
    let dump = ends.map(|end| [start, end, b"\n"].concat()).concat();
    let headers: [(_, Option<&[u8]>); 4] =
        [("a", Some(b"b")), ("a", Some(b"c")), ("n", None), ("e", Some(b""))];
    let expected = vec![
        record(Some(b"k"), Some("é".as_bytes()), &headers),
        record(Some(b""), None, &[]),
        record(Some("é".as_bytes()), Some(b"\0\xff\xc3\"\\\x7f\x1f\n"), &[("b", Some(b"\xff"))]),
        record(None, Some(b""), &[("a", Some(b"b")), ("a", None), ("c", Some(b"d"))]),
        record(None, Some(br#"{"id":1}"#), &[]),
    ];
    assert_eq!(import(&dump), Ok(expected));
}

#[test]
fn an_rpk_dump_is_read_indented_or_not() {
    let dump = r#"{
  "topic": "t",
  "key": "k",
  "value": "{\"a\":\"\u003c\\ufffd�\"}",
  "headers": [
    {
      "key": "source",
      "value": "ios"
    }
  ],
  "timestamp": 1767225600,
  "partition": 1,
  "offset": 0
}
{"topic":"t","key":"k","timestamp":1767225600,"partition":1,"offset":1}
{"topic":"t","value":"","timestamp":1767225600,"partition":1,"offset":2}
"#;
    let expected = vec![
        record(Some(b"k"), Some(r#"{"a":"<\ufffd�"}"#.as_bytes()), &[("source", Some(b"ios"))]),
        record(Some(b"k"), None, &[]),
        record(None, Some(b""), &[]),
    ];
    assert_eq!(import(dump.as_bytes()).as_ref(), Ok(&expected));
    assert_eq!(import(dump.replace('\n', "\r\n").as_bytes()), Ok(expected));
}

fn payloads() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        "['=\\-\",; \r\n\\\\aé1.]{0,5}".prop_map(String::into_bytes),
        prop::collection::vec(any::<u8>(), 0..5)
    ]
}

proptest! {
    #[test]
    fn both_formats_preserve_the_raw_bytes(
        key in prop::option::of(payloads()),
        value in prop::option::of(payloads()),
        headers in prop::collection::vec((payloads(), prop::option::of(payloads())), 0..3),
        timestamp in prop::option::of(prop_oneof![
            0..2_000_000_000i64,
            -400_000_000_000_000..2_000_000_000_000i64,
            any::<i64>(),
        ]),
    ) {
        let headers = headers.into_iter().map(|(name, value)| Header { name, value }).collect();
        let record = Record { partition: 3, timestamp, key, value, headers, ..Default::default() };
        for format in [FileFormat::JsonLines, FileFormat::Csv] {
            let file = export(format, std::slice::from_ref(&record));
            prop_assert_eq!(import(&file), Ok(vec![record.clone().into_exact_copy()]));
        }
    }
}
