//! Reading what real serializers write, and sending back what was shown.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::mock_registry::{MockRegistry, certificate};
use crate::support::sandbox::TestSandbox;

const GUID: uuid::Uuid = uuid::uuid!("0b9cf4a2-5d1e-4c57-9f0e-3a6b1c2d4e5f");
const NOT_FOUND: (u16, Value) = (404, Value::Null);

fn framed(id: u32, body: &[u8]) -> Vec<u8> {
    [&[0], &id.to_be_bytes()[..], body].concat()
}

fn message(key: &[u8], value: &[u8], headers: &[(&str, &[u8])]) -> Value {
    let base64 = |bytes: &[u8]| BASE64_STANDARD.encode(bytes);
    let headers = Vec::from_iter(
        headers.iter().map(|(name, value)| json!({"name": name, "value_base64": base64(value)})),
    );
    json!({"partition": 0, "key_base64": base64(key), "value_base64": base64(value), "headers": headers})
}

fn fill(sandbox: &TestSandbox, topic: &str, records: impl IntoIterator<Item = Value>) {
    sandbox.run(&format!("topic create {topic}"));
    sandbox.produce(topic, records);
}

fn register(sandbox: &TestSandbox, subject: &str, kind: &str, schema: &str) -> u32 {
    let url = format!("{}/subjects/{subject}/versions", sandbox.address("schema_registry_url"));
    let answer = ureq::post(url).send_json(json!({"schemaType": kind, "schema": schema}));
    answer.unwrap().body_mut().read_json::<Value>().unwrap()["id"].as_u64().unwrap() as u32
}

fn column(sandbox: &TestSandbox, browse: &str, name: &str) -> Value {
    sandbox.records(browse).iter().map(|record| record[name].clone()).collect()
}

fn avro(name: &str, field: &str, kind: &str) -> String {
    json!({"type": "record", "name": name, "fields": [{"name": field, "type": kind}]}).to_string()
}

fn decoding_with(sandbox: &TestSandbox, url: &str) -> String {
    format!("--decode -b {} --registry {url}", sandbox.serve.bootstrap)
}

#[test]
fn a_schema_and_its_references_come_from_the_topics_context_and_a_forbidden_one_hides_no_other() {
    let registry = MockRegistry::start(|path, _| {
        let part =
            |field| json!({"subject": "part", "version": 1, "id": 9, "schema": avro("Part", field, "int")});
        let references = json!([{"name": "Part", "subject": "part", "version": 1}]);
        match path {
            "/schemas/ids/1?subject=t-value" => {
                (200, json!({"schema": avro("Right", "part", "Part"), "references": references}))
            }
            "/schemas/ids/1" => (200, json!({"schema": avro("Wrong", "wrong", "int")})),
            "/schemas/ids/1/versions?subject=t-value" => {
                (200, json!([{"subject": ":.eu:t-value", "version": 1}]))
            }
            "/subjects/:.eu:part/versions/1?deleted=true" => (200, part("right")),
            "/subjects/part/versions/1?deleted=true" => (200, part("wrong")),
            "/schemas/ids/2?subject=t-value" => (403, json!({})),
            "/schemas/ids/3" => (200, json!({"schema": r#""int""#})),
            _ => NOT_FOUND,
        }
    });
    let (source, target) = (TestSandbox::start(&[]), TestSandbox::start(&[]));
    fill(&source, "t", [2, 1, 3].map(|id| message(b"k", &framed(id, b"\x0e"), &[])));
    let browse = format!("t {}", decoding_with(&source, &registry.url));
    assert_eq!(column(&source, &browse, "value"), json!([null, {"part": {"right": 7}}, 7]));
    assert!(column(&source, &browse, "value_error")[0].as_str().unwrap().contains("does not permit"));

    target.run(&format!(
        "copy t --source {} --source-registry {} --offset 1",
        source.serve.bootstrap, registry.url
    ));
    assert_eq!(column(&target, "t --decode", "value"), json!([{"part": {"right": 7}}, 7]));
}

#[test]
fn a_guid_in_a_header_and_apicurios_ids_are_followed_also_by_copy() {
    let registry = MockRegistry::start(|path, _| match path {
        _ if path == format!("/apis/ccompat/v7/schemas/guids/{GUID}") => {
            (200, json!({"schema": avro("A", "by_guid", "int")}))
        }
        "/apis/registry/v2/ids/globalIds/5" => (200, avro("B", "global", "Part").into()),
        "/apis/registry/v2/ids/globalIds/5/references" => {
            (200, json!([{"groupId": null, "artifactId": "part", "version": "1.0", "name": "Part"}]))
        }
        "/apis/registry/v2/groups/default/artifacts/part/versions/1.0" => {
            (200, avro("Part", "n", "int").into())
        }
        "/apis/registry/v2/ids/contentIds/5" => (200, avro("C", "content", "int").into()),
        _ => NOT_FOUND,
    });
    let (source, target) = (TestSandbox::start(&[]), TestSandbox::start(&[]));
    let (guid, five) = ([&[1], &GUID.as_bytes()[..]].concat(), 5u64.to_be_bytes());
    let records = [
        message(b"k", b"\x0e", &[("__value_schema_id", &guid)]),
        message(b"k", &[&[0], &five[..], b"\x0e"].concat(), &[]),
        message(b"k", b"\x0e", &[("apicurio.value.globalId", &five)]),
        message(b"k", b"\x0e", &[("apicurio.value.contentId", &five)]),
    ];
    fill(&source, "t", records);
    let (url, global) = (format!("{}/apis/ccompat/v7", registry.url), json!({"global": {"n": 7}}));
    let browse = format!("t {}", decoding_with(&source, &url));
    let expected = json!([{"by_guid": 7}, global, global, {"content": 7}]);
    assert_eq!(column(&source, &browse, "value"), expected);
    assert_eq!(column(&source, &format!("{browse} --find by_guid"), "offset"), json!([0]));

    target.run(&format!("copy t --source {} --source-registry {url}", source.serve.bootstrap));
    assert_eq!(column(&target, "t --decode", "value"), expected);

    // The header would contradict the id that is now in front of the payload.
    register(&target, "again-value", "AVRO", &avro("A", "by_guid", "int"));
    target.run("topic create again");
    target.produce("again --value-format registry", source.records(&format!("{browse} --find by_guid")));
    let again = &target.records("again --decode")[0];
    assert_eq!((&again["value"], &again["headers"]), (&expected[0], &json!([])));
}

#[test]
fn eight_bytes_are_a_number_unless_the_topic_uses_their_schema() {
    let sandbox = TestSandbox::start(&[]);
    let text = register(&sandbox, "named-key", "AVRO", r#""string""#);
    let other =
        register(&sandbox, "other-value", "PROTOBUF", r#"syntax = "proto3"; message M { string s = 1; }"#);
    assert_eq!((text, other), (1, 2));
    let keys = |topic: &str, keys: &[&[u8]]| {
        fill(&sandbox, topic, keys.iter().map(|key| message(key, b"v", &[])));
        column(&sandbox, &format!("{topic} --decode"), "key")
    };
    let (short, long) = (framed(text, b"\x04A7"), framed(text, b"\x08A-17"));
    assert_eq!(keys("numbers", &[&33_556_992i64.to_be_bytes()]), json!([33_556_992]));
    assert_eq!(keys("named", &[&short]), json!(["A7"]));
    assert_eq!(keys("mirrored", &[&short, &long]), json!(["A7", "A-17"]));

    assert_eq!(column(&sandbox, "mirrored --key A-17", "offset"), json!([1]));
    assert_eq!(column(&sandbox, r#"mirrored --key "A7" --key-format registry"#, "offset"), json!([0]));
    assert_eq!(column(&sandbox, "numbers --key 33556992", "offset"), json!([0]));
    assert_eq!(column(&sandbox, "mirrored --key A-1", "offset"), json!([]));
    keys("lost", &[&framed(99, b"\x08A-17"), &long]);
    sandbox.fails("browse lost --key A-17", "--unsearched");
    assert_eq!(column(&sandbox, "lost --key A-17 --unsearched", "offset"), json!([0]));
}

#[test]
fn what_is_shown_is_sent_back_as_the_same_bytes_or_refused() {
    let sandbox = TestSandbox::start(&[]);
    let cases: [(&str, &str, &[&[u8]]); 4] = [
        ("AVRO", r#""string""#, &[b"\x0ahello", b"\x0442", b"\x06\"q\"", b"\x04{}", b"\0", b"\x02\0"]),
        ("AVRO", r#"["null","int","string"]"#, &[b"\0", b"\x02\x54", b"\x04\x0442", b"\x04\x08null"]),
        ("AVRO", r#""bytes""#, &[b"hello", b"\0\0\0\0\x09\xff"]),
        ("JSON", r#"{"type":["string","integer"]}"#, &[b"\"42\"", b"42", b"\"{}\""]),
    ];
    for (at, (kind, schema, bodies)) in cases.into_iter().enumerate() {
        let topic = format!("t{at}");
        let id = register(&sandbox, &format!("{topic}-value"), kind, schema);
        fill(&sandbox, &topic, bodies.iter().map(|body| message(b"k", &framed(id, body), &[])));
        let files = ["--decode", "--decode --csv", ""]
            .map(|options| sandbox.run(&format!("browse {topic} --all {options}")));
        for file in files {
            sandbox.file("shown", &file);
            sandbox.run(&format!("produce {topic} --file shown --exact --value-format registry"));
        }
        let stored = Vec::from_iter(
            sandbox
                .records(&topic)
                .iter()
                .map(|record| [record["value"].clone(), record["value_base64"].clone()]),
        );
        assert_eq!(Vec::from_iter(stored.chunks(bodies.len())), [&stored[..bodies.len()]; 4], "{schema}");
    }

    let id =
        register(&sandbox, "newer-value", "PROTOBUF", r#"syntax = "proto3"; message M { string s = 1; }"#);
    fill(&sandbox, "newer", [message(b"k", &framed(id, b"\0\x0a\x01s\x48\x01"), &[])]);
    for options in ["", "--csv"] {
        sandbox.file("shown", &sandbox.run(&format!("browse newer --decode {options}")));
        sandbox.fails("produce newer --file shown --value-format registry", "would lose data");
    }
}

#[cfg(unix)]
#[test]
fn a_command_decodes_for_printing_and_searching_and_no_imported_file_sets_one() {
    let sandbox = TestSandbox::start(&[]);
    fill(&sandbox, "t", [b"\xff", b"\xfe"].map(|value| message(b"k", value, &[])));
    sandbox.file("decode", r#"touch started; while read -r line; do echo "{\"line\":\"$line\"}"; done"#);
    let script = sandbox.home.path().join("decode");
    std::fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let settings = format!(
        "bootstrap.servers={}\nvalue.format=command:./decode\nvalue.deserializer=./decode",
        sandbox.serve.bootstrap
    );
    sandbox.file("settings", &settings);
    sandbox.run("browse t --decode --config settings");
    assert!(!sandbox.home.path().join("started").exists());

    let browse = "t --decode --value-format command:./decode";
    assert_eq!(column(&sandbox, browse, "value"), json!([{"line": "/w=="}, {"line": "/g=="}]));
    assert_eq!(column(&sandbox, &format!("{browse} --find /g"), "offset"), json!([1]));
    sandbox.fails("browse t --find x --value-format command:./absent", "the command ended");
}

#[test]
fn the_registry_has_its_own_certificates_and_token_and_its_subjects_are_paged() {
    let (server, (client, client_key)) = (certificate("registry"), certificate("client"));
    let registry = MockRegistry::with_tls(&server, &client, |path, headers| {
        let offset = path
            .split_once("offset=")
            .map_or(0, |(_, rest)| rest.split('&').next().unwrap().parse().unwrap());
        match path {
            "/token" => (200, json!({"access_token": "issued"})),
            _ if !headers.contains("authorization: bearer issued")
                || !headers.contains("target-sr-cluster: lsrc-1") =>
            {
                (401, Value::Null)
            }
            _ if path.starts_with("/subjects/") => NOT_FOUND,
            _ if path.starts_with("/subjects") => {
                (200, (offset..5).take(2).map(|number| format!("s{number}")).collect())
            }
            _ => (200, json!({"schema": r#""int""#})),
        }
    });
    let sandbox = TestSandbox::start(&[]);
    fill(&sandbox, "t", [message(b"k", &framed(1, b"\x0e"), &[])]);
    let pem = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
    sandbox.file("ca.pem", &pem(server.0.to_pem().unwrap()));
    sandbox.file(
        "me.pem",
        &(pem(client.to_pem().unwrap()) + &pem(client_key.private_key_to_pem_pkcs8().unwrap())),
    );
    let (ca, identity) =
        ("schema.registry.ssl.truststore.location=ca.pem", "schema.registry.ssl.keystore.location=me.pem");
    let oauth = format!(
        "bearer.auth.issuer.endpoint.url={}/token\nbearer.auth.client.id=u\nbearer.auth.client.secret=s",
        registry.url
    );
    let read = |lines: &[&str]| {
        let start =
            format!("bootstrap.servers={}\nschema.registry.url={}", sandbox.serve.bootstrap, registry.url);
        sandbox
            .file("settings", &format!("{start}\nbearer.auth.logical.cluster=lsrc-1\n{}", lines.join("\n")));
        let record = sandbox.records("t --decode --config settings").remove(0);
        record.get("value").unwrap_or(&record["value_error"]).to_string()
    };
    assert!(read(&[identity, &oauth]).contains("did not answer"));
    assert!(read(&[ca, "bearer.auth.token=issued"]).contains("did not answer"));
    assert!(read(&[ca, identity, "bearer.auth.token=old"]).contains("token has not expired"));
    assert_eq!(read(&[ca, identity, "bearer.auth.token=issued"]), "7");
    assert_eq!(read(&[ca, identity, &oauth]), "7");
    assert_eq!(sandbox.json("schema list --json --config settings").as_array().unwrap().len(), 5);
}

#[test]
fn a_schema_is_asked_for_without_a_forbidden_subject_only_if_there_is_one_context() {
    let sandbox = TestSandbox::start(&[]);
    fill(&sandbox, "t", [message(b"k", &framed(1, b"\x0e"), &[])]);
    let cases = [
        ((200, json!(["."])), json!([7])),
        (NOT_FOUND, json!([7])),
        ((200, json!([".", ".eu"])), json!([null])),
        ((403, json!({})), json!([null])),
    ];
    for (contexts, expected) in cases {
        let registry = MockRegistry::start(move |path, _| match path {
            "/contexts" => contexts.clone(),
            "/schemas/ids/1" => (200, json!({"schema": r#""int""#})),
            _ => (403, json!({})),
        });
        let browse = format!("t {}", decoding_with(&sandbox, &registry.url));
        assert_eq!(column(&sandbox, &browse, "value"), expected);
    }
}

#[test]
fn a_copy_counts_a_schema_with_an_id_and_a_guid_once() {
    let registry = MockRegistry::start(|path, _| {
        let is_schema = path.starts_with("/schemas/") && !path.contains("versions");
        if is_schema { (200, json!({"schema": avro("A", "a", "int")})) } else { NOT_FOUND }
    });
    let (source, target) = (TestSandbox::start(&[]), TestSandbox::start(&[]));
    let guid = [&[1], &GUID.as_bytes()[..]].concat();
    fill(
        &source,
        "t",
        [message(b"k", &framed(1, b"\x0e"), &[]), message(b"k", b"\x0e", &[("__value_schema_id", &guid)])],
    );
    let copied = target
        .try_run(&format!("copy t --source {} --source-registry {}", source.serve.bootstrap, registry.url));
    assert!(format!("{copied:?}").contains("Also copied: 1 schema (id 1)."), "{copied:?}");
    assert_eq!(column(&target, "t --decode", "value"), json!([{"a": 7}, {"a": 7}]));
}
