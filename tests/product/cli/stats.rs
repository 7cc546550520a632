//! `hubdeck stats`: breakdowns and profiles.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::sandbox::TestSandbox;
use crate::support::scripted::{Cluster, damage};

const NINE_O_CLOCK: i64 = 1_767_258_000_000;

/// Each record is a key and a value as written, a minute after the one before.
fn sandbox_with(records: &[(Option<&str>, Option<&str>)]) -> TestSandbox {
    let sandbox = TestSandbox::start(&[]);
    sandbox.run("topic create orders --partitions 3 --set retention.ms=-1");
    let record = |(at, (key, value)): (i64, &(Option<&str>, Option<&str>))| {
        let headers = [json!({"name": "source", "value": "old"}), json!({"name": "source", "value": "web"})];
        let timestamp = NINE_O_CLOCK + at * 60_000;
        let headers = &headers[..at as usize % 3];
        json!({"partition": at % 2, "timestamp": timestamp, "key": key, "value": value, "headers": headers})
    };
    sandbox.produce("orders", (0..).zip(records).map(record));
    sandbox
}

fn orders() -> TestSandbox {
    sandbox_with(&[
        (Some("a"), Some(r#"{"country":"FR","total":0.10,"items":[{"sku":"x","n":1},{"sku":"y","n":2}]}"#)),
        (Some("b"), Some(r#"{"country":"\u0046R","total":0.2,"items":[{"sku":"x","n":4}]}"#)),
        (
            Some("a"),
            Some(r#" { "country": "XX", "country": "FR", "total": "9007199254740993.01", "items": [] }"#),
        ),
        (Some("c"), Some(r#"{"country":"DE","total":-1e2}"#)),
        (Some("a"), Some(r#"{"country":"DE","total":"n/a"}"#)),
        (None, Some(r#"{"total":null}"#)),
        (Some("c"), None),
    ])
}

fn counts(sandbox: &TestSandbox, options: &str) -> Value {
    let rows = sandbox.json(&format!("stats orders --json {options}"));
    rows.as_array().unwrap().iter().map(|row| json!([row["value"], row["count"]])).collect()
}

#[test]
fn sums_are_exact_and_equal_values_are_one_row() {
    let sandbox = orders();
    let finished = sandbox.try_run("stats orders --by .value.country --sum .value.total --json");
    assert!(finished.stderr.contains("The sum leaves out 1 value of .value.total"), "{finished:?}");
    let expected = [
        r#"[{"value":"FR","count":3,"sum":9007199254740993.31,"min":0.10,"max":9007199254740993.01,"mean":3002399751580331.10333333}"#,
        r#"{"value":"DE","count":2,"sum":-100,"min":-100,"max":-100,"mean":-100}"#,
        r#"{"value":null,"count":2,"sum":null,"min":null,"max":null,"mean":null}]"#,
    ];
    assert_eq!(finished.succeeded().trim(), expected.join(","));
    let table = sandbox.run("stats orders --by .value.country --sum .value.total");
    let words = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    assert_eq!(
        [&words[0], &words[2]],
        ["COUNTRY COUNT SHARE SUM LEAST GREATEST MEAN", "DE 2 28.6% -100 -100 -100 -100"]
    );
    assert!(
        sandbox
            .run("stats orders --sum .value.total --json")
            .contains(r#""count":7,"sum":9007199254740893.31"#)
    );
}

#[test]
fn numbers_beyond_128_bits_stay_exact_and_absurd_ones_are_named() {
    let nines = "9".repeat(38);
    let values =
        [&nines, &nines, "1e-50", "2.50", "25e-1", "1e999999999", "-0.0"].map(|n| format!(r#"{{"n":{n}}}"#));
    let sandbox = sandbox_with(&values.each_ref().map(|value| (None, Some(&**value))));
    let finished = sandbox.try_run("stats orders --sum .value.n --json");
    let sum = format!(r#""sum":2{}3.{}1,"#, "0".repeat(37), "0".repeat(49));
    assert!(finished.stdout.contains(&sum) && finished.stderr.contains("leaves out 1 value"), "{finished:?}");
    let small =
        sandbox_with(&[r#"{"n":-0.05}"#, r#"{"n":0}"#, r#"{"n":0}"#].map(|value| (None, Some(value))));
    let row = small.run("stats orders --sum .value.n --json");
    assert!(row.contains(r#""sum":-0.05,"min":-0.05,"max":0,"mean":-0.01666667"#), "{row}");
    let rows = sandbox.run("stats orders --by .value.n --json");
    assert!(
        rows.contains(r#"{"value":2.5,"count":2,"#) && rows.contains(r#"{"value":0,"count":1,"#),
        "{rows}"
    );
}

#[test]
fn keys_headers_partitions_items_and_time_can_be_counted_within_any_range_or_search() {
    let sandbox = orders();
    for (options, expected) in [
        ("--by .key", json!([["a", 3], ["c", 2], ["b", 1], [null, 1]])),
        ("--by .key --top 1", json!([["a", 3]])),
        ("--by .partition", json!([[0, 4], [1, 3]])),
        ("--by-header source", json!([[null, 3], ["old", 2], ["web", 2]])),
        ("--by .value.items[].sku", json!([[null, 5], ["x", 2], ["y", 1]])),
        ("--by .value.items[1].sku", json!([[null, 6], ["y", 1]])),
        ("--every 5m", json!([["2026-01-01T09:00:00Z", 5], ["2026-01-01T09:05:00Z", 2]])),
        ("--by .key --find DE", json!([["a", 1], ["c", 1]])),
        ("--by .key --where .value.total==0.2", json!([["b", 1]])),
        ("--by .key --newest 2", json!([["c", 1], [null, 1]])),
        ("--by .key --partition 1 --until 2026-01-01T09:04Z", json!([["b", 1], ["c", 1]])),
        ("--by .key --find nowhere", json!([])),
    ] {
        assert_eq!(counts(&sandbox, options), expected, "{options}");
    }
    let items = sandbox.json("stats orders --by .value.items[].sku --sum .value.items[].n --json");
    assert_eq!([&items[1]["sum"], &items[2]["sum"]], [5, 2]);
    assert_eq!(sandbox.json("stats orders --by .key --sum .value.items[].n --json")[0]["sum"], 3);
    let both = sandbox.json("stats orders --every 5m --by .value.country --json");
    assert_eq!(both[2], json!({"time": "2026-01-01T09:05:00Z", "value": null, "count": 2, "sum": null}));
}

#[test]
fn a_wrong_path_is_explained() {
    let sandbox = orders();
    for (options, code, words) in [
        ("--by .country", 2, "Did you mean .value.country?"),
        ("--by .value|length", 2, "not a path"),
        ("--by .headers[0]", 2, "--by-header NAME"),
        ("--every 0s", 2, "longer than 0"),
        ("--by .value.contry", 0, "No message has a value for .value.contry"),
        ("--by .key --sum .value.country", 0, "No message has a number at .value.country"),
    ] {
        let finished = sandbox.try_run(&format!("stats orders {options}"));
        assert!(finished.code == Some(code) && finished.stderr.contains(words), "{finished:?}");
    }
    sandbox.fails("stats absent", "there is no topic absent");
}

#[test]
fn records_that_cannot_be_decoded_or_read_make_the_command_fail_after_its_figures() {
    let sandbox = sandbox_with(&[(None, Some(r#"{"a":1}"#)), (None, Some(r#"{"a":1,"cut":"sho"#))]);
    sandbox
        .produce("orders", [json!({"partition": 0, "key_base64": "3q2+7w==", "value_base64": "3q2+7w=="})]);
    let finished = sandbox.try_run("stats orders --by .value.a --json");
    assert_eq!((finished.code, finished.stdout.trim()), (Some(1), r#"[{"value":1,"count":1,"sum":null}]"#));
    assert!(finished.stderr.contains("2 messages could not be decoded"), "{finished:?}");
    assert_eq!(sandbox.json("stats orders --by .key --json")[1]["value_base64"], "3q2+7w==");
    assert_eq!(sandbox.json("stats orders --json")["undecoded"], 2);

    let cluster = Cluster::start(1, &[]);
    cluster.fill(0, 0..30, 10, 0);
    cluster.broker.edit_fetches(damage(10, 2, 1));
    for (options, counted) in [("", r#""records":20"#), ("--by .partition", r#""count":20"#)] {
        let finished = cluster.run_scripted(&format!("stats orders --json {options}"), "");
        assert!(finished.code == Some(1) && finished.stdout.contains(counted), "{finished:?}");
        assert!(finished.stderr.contains("offsets 10 to 19 of partition 0"), "{finished:?}");
    }
}

#[test]
fn past_the_limit_the_top_values_are_kept_and_marked_as_estimates() {
    let cluster = Cluster::start(1, &[]);
    let numbers = (0..900).map(|number| if number % 9 == 0 { 0 } else { number });
    cluster.fill(0, numbers, 10, 50_000);
    let finished = cluster.run("stats orders --by .value --top 1 --json", "");
    assert!(finished.stderr.contains("their figures are estimates"), "{}", finished.stderr);
    let rows: Value = serde_json::from_str(&finished.succeeded()).unwrap();
    assert_eq!(rows[0]["value"].as_str().unwrap().trim(), "0");
    assert_eq!(json!([rows[0]["count"], rows[0]["count_max"], rows[0]["estimate"]]), json!([100, 100, true]));
}

#[test]
fn the_profile_has_fields_sizes_keys_skew_and_tombstones() {
    let sandbox = orders();
    let profile = sandbox.json("stats orders --json");
    let figures = ["records", "tombstones", "without_key", "distinct_keys"].map(|name| &profile[name]);
    assert_eq!(figures, [7, 1, 1, 3]);
    let field = |path: &str| {
        profile["fields"].as_array().unwrap().iter().find(|field| field["path"] == path).unwrap()
    };
    let types = json!({"number": 3, "string": 2, "null": 1});
    assert_eq!(
        *field(".value.total"),
        json!({"path": ".value.total", "present": 6, "missing": 0, "types": types})
    );
    assert_eq!([&field(".value.country")["missing"], &field(".value.items[].sku")["present"]], [1, 2]);
    assert_eq!(profile["headers"], json!([{"name": "source", "present": 4, "missing": 3}]));
    assert_eq!(profile["hot_keys"][0], json!({"value": "a", "count": 3}));
    assert_eq!(profile["partitions"][2], json!({"partition": 2, "count": 0, "bytes": 0}));
    assert_eq!(format!("{:.3}", profile["skew"].as_f64().unwrap()), "1.714");
    assert_eq!(profile["sizes"]["min"], 1);
    assert_eq!(profile["sizes"]["largest"], json!({"partition": 0, "offset": 1}));
    let text = sandbox.run("stats orders");
    assert!(
        text.contains("number 50.0%, string 33.3%, null 16.7%") && text.contains("1.71 times the mean"),
        "{text}"
    );

    sandbox.run("topic create empty");
    assert_eq!(sandbox.json("stats empty --json")["fields"], json!([]));
    assert!(sandbox.run("stats empty").starts_with("Records          0"));
}

#[test]
fn an_object_with_endless_names_does_not_hide_the_other_fields() {
    let map = Value::from_iter((0..6000).map(|id| (format!("id{id}"), json!(1))));
    let sandbox = sandbox_with(&[(None, Some(&json!({"by_id": map, "status": "ok"}).to_string()))]);
    let finished = sandbox.try_run("stats orders");
    assert!(finished.stderr.contains("Some fields or headers are not listed"), "{}", finished.stderr);
    assert!(finished.succeeded().contains(".value.status"));
}

#[test]
fn avro_decimals_are_summed_and_the_profile_names_the_schema_versions() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.run("topic create orders");
    let price = json!({"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2});
    let fields = [json!({"name": "price", "type": price}), json!({"name": "n", "type": "int", "default": 0})];
    for (version, bodies) in [(1, vec![&b"\x02\x0a"[..]]), (2, vec![b"\x02\x14\x02", b"\x02\x1e\x02"])] {
        let schema = json!({"type": "record", "name": "Order", "fields": fields[..version]});
        sandbox.file("order.avsc", &schema.to_string());
        sandbox.run("schema register orders-value --file order.avsc --yes");
        let framed = |body: &[u8]| BASE64_STANDARD.encode([&[0, 0, 0, 0, version as u8], body].concat());
        sandbox.produce(
            "orders",
            bodies.into_iter().map(|body| json!({"partition": 0, "value_base64": framed(body)})),
        );
    }
    assert!(
        sandbox
            .run("stats orders --by .value.n --sum .value.price --json")
            .contains(r#""count":2,"sum":0.50,"#)
    );
    let formats = &sandbox.json("stats orders --json")["formats"];
    let versions =
        [0, 1].map(|at| json!([formats[at]["subject"], formats[at]["version"], formats[at]["count"]]));
    assert_eq!(versions, [json!(["orders-value", 2, 2]), json!(["orders-value", 1, 1])]);
}
