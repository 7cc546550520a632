//! No file and no log of a whole run holds a key or a password, right or wrong.

use std::io::{Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::ssl::{SslConnector, SslMethod};
use serde_json::json;

use crate::support::http::Client;
use crate::support::traced::TracedSandbox;

const WRONG: &str = "NearlyRightSoJustAsSecret0123456";

/// SaslHandshake and SaslAuthenticate, or before Kafka 1.0 the bare token. Says whether it was let in.
fn log_in(run: &TracedSandbox, password: &str, handshake_version: u8) -> bool {
    let mut tls = SslConnector::builder(SslMethod::tls_client()).unwrap();
    tls.set_ca_file(run.status["ca_file"].as_str().unwrap()).unwrap();
    let socket = Client::of(run.status["sasl_bootstrap"].as_str().unwrap()).connect();
    let mut stream = tls.build().connect("127.0.0.1", socket).unwrap();
    let sized = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    let mut exchange = |frame: &[u8]| {
        let mut size = [0; 4];
        stream.write_all(&sized(frame)).and_then(|()| stream.read_exact(&mut size)).ok()?;
        let mut answer = vec![0; u32::from_be_bytes(size) as usize];
        stream.read_exact(&mut answer).ok().map(|()| answer)
    };
    exchange(&[&[0, 17, 0, handshake_version, 0, 0, 0, 1, 0, 0, 0, 5][..], b"PLAIN"].concat()).unwrap();
    let token = format!("\0{}\0{password}", run.user).into_bytes();
    match handshake_version {
        0 => exchange(&token).is_some(),
        _ => {
            exchange(&[&[0, 36, 0, 0, 0, 0, 0, 2, 0, 0][..], &sized(&token)].concat()).unwrap()[4..6]
                == [0, 0]
        }
    }
}

fn use_http(run: &TracedSandbox, password: &str) -> Vec<u16> {
    let key = format!("{}{password}", run.user);
    let basic = |pair: String| ("Authorization", format!("Basic {}", BASE64_STANDARD.encode(pair)));
    let forms = [
        ("X-Auth-Token", key.clone()),
        ("Authorization", format!("Bearer {key}")),
        basic(format!("token:{key}")),
        basic(format!("{}:{password}", run.user)),
    ];
    let requests = [
        ("http_url", "POST /topics/t", json!({"records": [{"value": "b2s="}]})),
        ("http_url", "POST /consumers/g", json!({})),
        ("schema_registry_url", "POST /subjects/s/versions", json!({"schema": "\"int\""})),
    ];
    let mut statuses = Vec::new();
    for (name, value) in forms {
        for (url, line, body) in &requests {
            statuses.push(
                Client::of(run.status[url].as_str().unwrap()).with(name, &value).send(line, body).status,
            );
        }
    }
    statuses
}

#[cfg(feature = "console")]
fn use_the_console(run: &TracedSandbox) {
    let properties = std::fs::read_to_string(run.exported.path().join("client.properties")).unwrap();
    let variants =
        [("wrong", properties.replace(&run.password, WRONG)), ("unclosed", properties.replace("\";", ""))];
    for (name, text) in variants {
        std::fs::write(run.exported.path().join(name), text).unwrap();
        assert_eq!(run.run(&format!("topic list --config {name}"), "").code, Some(1), "{name}");
    }
    for file in ["credentials.json", "client.properties", "librdkafka.properties", "application.properties"] {
        run.run(&format!("connection import {file} --dry-run --json"), "").succeeded();
    }
    for command in ["topic list", "config show t", "browse t"] {
        run.run(&format!("{command} --config client.properties"), "").succeeded();
        run.run(command, "").succeeded();
    }
}

#[test]
fn no_file_or_log_holds_a_key_outside_what_was_exported() {
    let run = TracedSandbox::start();
    for (password, is_right) in [(run.password.as_str(), true), (WRONG, false)] {
        assert_eq!([0, 1].map(|version| log_in(&run, password, version)), [is_right; 2]);
        let statuses = use_http(&run, password);
        assert!(statuses.iter().all(|status| (*status == 200) == is_right), "{statuses:?}");
    }
    #[cfg(feature = "console")]
    use_the_console(&run);
    for command in [
        "status",
        "status --json",
        "key list --json",
        "traffic --json --for 0",
        "snapshot save one",
        "snapshot restore one --yes",
    ] {
        run.run(command, "").succeeded();
    }
    run.run(&format!("key revoke {} --yes", run.user), "").succeeded();
    run.assert_nothing_leaked(&[WRONG]);
}
