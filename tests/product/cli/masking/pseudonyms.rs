use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{browse, fill, run_with_key};
use crate::support::sandbox::TestSandbox;

#[test]
fn no_two_keys_share_a_pseudonym_and_none_keeps_its_own() {
    let sandbox = TestSandbox::start(&[]);
    let letters = ('a'..='z').flat_map(|first| ('a'..='z').map(move |second| format!("{first}{second}")));
    let forms = (1..=1200).flat_map(|n| {
        [n.to_string(), format!("0{n:03}"), format!("c-{n}"), format!("é{n}"), format!("-{n}")]
    });
    let keys = Vec::from_iter(letters.chain(forms));
    fill(&sandbox, "keys", keys.iter().map(|key| json!({"key": key, "value": "v"})));
    let masked = browse(&sandbox, "keys --pseudonymize .key");
    let masked = Vec::from_iter(masked.iter().map(|record| record["key"].as_str().unwrap()));
    assert_eq!(HashSet::<&&str>::from_iter(&masked).len(), keys.len());
    assert!(keys.iter().zip(&masked).all(|(key, pseudonym)| key != pseudonym));
}

#[test]
fn a_pseudonym_keeps_the_form_of_its_value_and_is_the_same_in_any_place() {
    let sandbox = TestSandbox::start(&[]);
    let value = json!({
        "number": 4711, "text": "4711", "largest": i32::MAX, "least": i64::MIN, "price": 12.75, "none": null,
        "email": "ann@example.com", "uuid": "0b9cf4a2-5d1e-4c57-9f0e-3a6b1c2d4e5f", "ip": "10.1.2.3",
        "born": "1984-02-29", "seen": "2026-01-31T09:00:00.250Z", "code": "AB-12cd", "name": "Zoë 山田",
    });
    let key = BASE64_STANDARD.encode(4711i64.to_be_bytes());
    fill(
        &sandbox,
        "t",
        [json!({"key_base64": key, "value": value, "headers": [{"name": "n", "value": "4711"}]})],
    );
    let record =
        &browse(&sandbox, "t --pseudonymize .value --pseudonymize .key --pseudonymize .headers.n")[0];
    let masked = &record["value"];
    for (name, original) in value.as_object().unwrap() {
        assert_eq!(masked[name] == *original, original.is_null(), "{name} in {masked}");
    }
    let number = masked["number"].as_i64().unwrap();
    assert!((1000..10_000).contains(&number));
    assert_eq!(record["key"], number);
    assert_eq!([&masked["text"], &record["headers"][0]["value"]], [&json!(number.to_string()); 2]);
    assert!(i32::try_from(masked["largest"].as_i64().unwrap()).is_ok() && masked["least"].is_i64());
    assert!((10.0..100.0).contains(&masked["price"].as_f64().unwrap()));
    let text = |name: &str| masked[name].as_str().unwrap();
    assert!(text("email").ends_with("@masked.example") && text("name").is_ascii());
    text("uuid").parse::<uuid::Uuid>().unwrap();
    text("ip").parse::<std::net::Ipv4Addr>().unwrap();
    text("born").parse::<jiff::civil::Date>().unwrap();
    text("seen").parse::<jiff::Timestamp>().unwrap();
    assert!(regex::Regex::new(r"^[A-Z]{2}-\d\d[a-z]{2}$").unwrap().is_match(text("code")));
}

#[test]
fn the_key_decides_the_pseudonyms_and_a_missing_keyring_is_reported() {
    let sandbox = TestSandbox::start(&[]);
    fill(&sandbox, "t", [json!({"key": "ann@example.com", "value": "v"})]);
    let with = |key: &str| run_with_key(&sandbox, key, "browse t --pseudonymize .key");
    let key_of = |key: &str| serde_json::from_str::<Value>(&with(key).succeeded()).unwrap()["key"].clone();
    assert_eq!(key_of("the first of two keys"), key_of("the first of two keys"));
    assert_ne!(key_of("the first of two keys"), key_of("the second of two keys"));
    let short = with("short");
    assert!(
        short.code == Some(1) && short.stdout.is_empty() && short.stderr.contains("16 random"),
        "{short:?}"
    );
    assert!(!sandbox.try_run("browse t --redact .key").stderr.contains("keyring"));
    // Other systems have a keyring that a test cannot take away.
    if cfg!(target_os = "linux") {
        let [first, second] = [with(""), with("")];
        assert!(first.stderr.contains("set HUBDECK_PSEUDONYM_KEY"), "{first:?}");
        assert_ne!(first.succeeded(), second.succeeded());
    }
}
