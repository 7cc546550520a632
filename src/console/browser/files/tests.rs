use proptest::prelude::*;

use super::*;
use crate::cluster::{Header, NewRecord, Record, TopicRules};
use crate::console::browser::Lens;

const RULES: TopicRules = TopicRules { partition_count: 4, needs_keys: false, record_bytes_max: Some(1000) };

fn import(bytes: &[u8]) -> Result<Vec<NewRecord>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let mut records = Vec::new();
    let options = ImportOptions { is_exact: true, ..Default::default() };
    let outcome = Import::open(file.path(), options)
        .and_then(|import| import.each(&RULES, |record| records.push(record)));
    outcome.map(|()| records).map_err(|error| error.message)
}

fn export(format: FileFormat, records: &[Record]) -> Vec<u8> {
    let export = Export { topic: "orders".into(), format, ..Default::default() };
    let mut out = export.opening();
    records.iter().for_each(|record| export.push(&mut out, &Lens::default(), &record.borrowed()));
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
        ("{\"value\":1,\"kye\":2}", "\"kye\" is no field"),
        ("{\"value_base64\":\"?\"}", "value_base64 is not base64"),
        ("{\"value\":1,\"partition\":4}", "the topic has 4 partitions"),
        (&too_large, "max.message.bytes"),
        ("Title\r\n\r\nkey,value\r\na,\"1\r\n2\"\r\n\r\nb,1,2\r\n", "line 7: it has 3 cells under 2 columns"),
        ("key,value\na,1\nb,\"2\nc,3\n", "line 3: a quote is never closed"),
        ("key,value\na,1\nTotal\n", "line 3: it ends before the value column"),
        ("value,timestamp\na,1.76723E+12\n", "line 2: its timestamp, 1.76723E+12,"),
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
    let records = ["=1+1", "+1", "-1", "@A1", "\t1", " =1"].map(record);
    let hidden = Header { name: "h".into(), value: Some("x;=1".into()) };
    let hiding = export(FileFormat::Csv, &[Record { headers: vec![hidden], ..record("x;=1+1;y\n=2") }]);
    assert!(!String::from_utf8(hiding).unwrap().split([';', '\n']).any(|cell| cell.starts_with('=')));
    let csv = export(FileFormat::Csv, &records);
    let rows: Vec<_> =
        csv::Reader::from_reader(&csv[..]).records().map(|row| row.unwrap()[5].to_owned()).collect();
    assert_eq!(rows, ["'=1+1", "'+1", "'-1", "'@A1", "'\t1", "' =1"]);
}

fn payloads() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        "['=\\-\",; \r\n\\\\aé]{0,5}".prop_map(String::into_bytes),
        prop::collection::vec(any::<u8>(), 0..5)
    ]
}

proptest! {
    #[test]
    fn both_formats_bring_back_the_very_bytes(
        key in prop::option::of(payloads()),
        value in prop::option::of(payloads()),
        headers in prop::collection::vec((payloads(), prop::option::of(payloads())), 0..3),
        timestamp in prop_oneof![0..2_000_000_000_000i64, 0..i64::MAX],
    ) {
        let headers = headers.into_iter().map(|(name, value)| Header { name, value }).collect();
        let record = Record { partition: 3, timestamp: Some(timestamp), key, value, headers, ..Default::default() };
        for format in [FileFormat::JsonLines, FileFormat::Csv] {
            let file = export(format, std::slice::from_ref(&record));
            prop_assert_eq!(import(&file), Ok(vec![record.clone().into_exact_copy()]));
        }
    }
}
