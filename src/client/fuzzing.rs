//! What reaches the console: connection files, files of records, payloads, and typed text.

#![allow(clippy::unwrap_used, reason = "test code, also when it is built for the fuzzer")]

use std::path::Path;
use std::sync::{Arc, LazyLock};

use crate::client::cluster_file::ClusterFile;
use crate::client::connection::{
    JumpHost, MaskMethod, MaskRule, PseudonymKey, SocksProxy, import_text, parse_addresses,
};
use crate::client::connectors::{is_secret, parse_config};
use crate::client::dead_letters::DeadLetter;
use crate::client::kafka::{AwsProfile, Header, Masked, Record, RecordMask, TopicRules, read_proxy_reply};
use crate::client::masking::{FieldSurvey, MaskPath, Masker, Masking};
use crate::client::messages::{Facet, Import, ImportOptions};
use crate::client::moves::{parse_broker_ids, parse_rate, read_plan};
use crate::client::payload::{
    Decoder, Document, Encoder, Expression, Format, JsonSchema, Number, SchemaKind, SchemaText, Schemas,
    Side, Template, check_children, preview,
};
use crate::client::quotas::parse_quota;
use crate::client::schemas::{SchemaSource, SchemaType, compare_fields};
use crate::client::trace::{TopicPattern, TracedValue};
use crate::common::fuzzing::{AVRO, PROTO, texts};
use crate::common::units::{parse_duration, parse_size};

static SCHEMAS: LazyLock<Arc<Schemas>> =
    LazyLock::new(|| Arc::new(Schemas::new(|id| Ok(id.number().and_then(schema)))));
static ENCODERS: LazyLock<[Encoder; 2]> =
    LazyLock::new(|| [1, 2].map(|id| Encoder::with_schema(&schema(id).unwrap(), id).unwrap()));

fn schema(id: u32) -> Option<SchemaText> {
    let (kind, text) = if id == 1 { (SchemaKind::Avro, AVRO) } else { (SchemaKind::Protobuf, PROTO) };
    (1..=2).contains(&id).then(|| SchemaText { kind, text: text.to_owned(), references: Vec::new() })
}

pub fn connection(dir: &Path, bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let is_tunnel = JumpHost::parse(&text).is_ok() | SocksProxy::parse(&text).is_ok();
    import_text(&text, Some(dir)).is_ok()
        | is_tunnel
        | ClusterFile::parse(&text).is_ok_and(|file| !file.to_toml().is_empty())
        | parse_config(&text).is_ok_and(|config| config.iter().all(|(name, value)| !is_secret(name, value)))
        | text.parse::<crate::common::control::Forwarded>().is_ok()
        | AwsProfile::parse("dev".to_owned(), &text, &text).exists()
        | read_proxy_reply(&mut &*bytes).is_ok()
}

pub fn connections() -> Vec<Vec<u8>> {
    texts(&[
        "bootstrap.servers=a:1,[::1]:2\nsecurity.protocol: SASL_SSL\nsasl.mechanism PLAIN\n# c\nsasl.jaas.config=\\\n \
         org.apache.kafka.common.security.plain.PlainLoginModule required username=\"\\u00e9\" password='p\\\\\"';",
        "/* c */ KafkaClient {\n a.ScramLoginModule required // c\n username=\"u\" password=\"p\\n\";\n};",
        r#"{"messagehub": [{"credentials": {"api_key": "0123456789abcdefXYZ", "kafka_brokers_sasl": ["a:1"]}}]}"#,
        "a: &a {security.protocol: SSL}\nspring:\n  kafka:\n    <<: *a\n    bootstrap-servers: [a:1]\n---\nspring.profiles: b\n",
        "bootstrap.servers=a:1\nconsumer.sasl.username=u\n#---\nb.bootstrap.servers[0]=b:1\n[c]\n%d.kafka.brokers=d:1",
        "[profile dev] # c\nregion = a\ns3 =\n  b = c\n[dev]\naws_access_key_id: k",
        "X='Endpoint=sb://n.servicebus.windows.net/;SharedAccessKeyName=k;SharedAccessKey=a+b=;EntityPath=e'",
        "KafkaClient { a.Krb5LoginModule required useKeyTab=true keyTab=\"/k\" principal=\"u@R\"; };",
        "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.config=principal=u extension_a=b\nhttps.ca.pem=x \\\n \
         -----BEGIN CERTIFICATE-----\\nDEK-Info: A-1,00\\nAAAA\\n-----END CERTIFICATE-----",
        "contexts:\n  a:\n    brokers: [a:1]\n    tls: {enabled: true, ca: c}\n    schemaRegistry: {url: 'r:1'}\n",
        "profiles:\n- name: a\n  kafka_api:\n    brokers: [a]\n    tls: {}\n    sasl: {user: u, password: p}\n",
        "clusters=a, b\na.bootstrap.servers=a:1\nb.bootstrap.servers=b:1\na->b.enabled=true\nsocksProxyHost=p",
        "ssh://ann@[::1]:22",
        "[cluster]\nconfigs.a.ms = '1h'\n[[acl]]\nprincipal = 'a'\ngroup = 'g'\noperations = ['read']\n[[quota]]\nuser = 'a'\nproducer_byte_rate = '1MiB'",
        r#"{"name": "a", "config": {"tasks.max": 1, "url": "jdbc:a://b/c?password=${file:d}"}}"#,
        "\x05\0\0\x03\x01a\0P",
        "kcat -b a:1 -X security.protocol=sasl_ssl -X 'sasl.username=u' \\\n -Xsasl.password=p -L",
    ])
}

pub fn import(dir: &Path, bytes: &[u8]) -> bool {
    let path = dir.join("records");
    std::fs::write(&path, bytes).expect("room in the temporary folder");
    let rules = TopicRules { partition_count: 1, needs_keys: false, record_bytes_max: None };
    Import::open(&path, ImportOptions { is_exact: true, ..Default::default() })
        .is_ok_and(|import| import.check(&rules, &|| false).is_ok())
}

pub fn imports() -> Vec<Vec<u8>> {
    texts(&[
        r#"{"partition":0,"timestamp":1,"key":null,"value":{"a":1.0},"headers":[{"name":"n","value_base64":"/wA="}]}"#,
        "\u{feff}sep=;\r\nTitle\r\n\r\nkey;value;partition;timestamp\r\n'=a;\"b\"\"\n\";0;2026-01-01T00:00:00Z\r\n",
        "key_base64,value,headers\n/wA=,v,\"[{\"\"name\"\":\"\"n\"\",\"\"value\"\":null}]\"\n",
    ])
}

pub fn payload(_: &Path, bytes: &[u8]) -> bool {
    check_children(&String::from_utf8_lossy(bytes));
    for (_, format) in Format::PLAIN {
        let decoded = Decoder::new(&format, Some(SCHEMAS.clone())).decode(Some(bytes));
        preview(&decoded.data);
        if let Some(document) = Document::of(&decoded.data) {
            for line in 0..document.line_count().min(50) {
                let _ = (
                    document.line(line),
                    document.fold_at(line),
                    document.path_at(line, "value"),
                    document.value_at(line),
                );
            }
        }
    }
    let record =
        Record { key: Some(bytes.into()), value: bytes.get(2..).map(Vec::from), ..Record::default() };
    for (topic, side) in [
        ("__consumer_offsets", Side::Key),
        ("__consumer_offsets", Side::Value),
        ("__transaction_state", Side::Value),
    ] {
        Decoder::of_topic(topic, side, &Format::Auto, None, |_| false).decode_record(&record.borrowed());
    }
    Decoder::new(&Format::Auto, Some(SCHEMAS.clone())).decode(Some(bytes)).problem.is_none()
}

/// What is masked must still decode.
pub fn masking(_: &Path, bytes: &[u8]) -> bool {
    let decoder =
        |side, format: &Format| Decoder::of_topic("", side, format, Some(SCHEMAS.clone()), |_| true);
    let (reader, record) =
        (decoder(Side::Value, &Format::Auto), Record { value: Some(bytes.into()), ..Record::default() });
    let original = reader.decode(Some(bytes));
    FieldSurvey::default().add_record("", [&original.data; 2], &[]);
    let _ = String::from_utf8_lossy(bytes).parse::<MaskPath>();
    let rules = [
        (".value", MaskMethod::Pseudonymize),
        (".value", MaskMethod::Redact),
        (".value..a", MaskMethod::Pseudonymize),
    ];
    let is_masked = |(path, method)| {
        let masking =
            Masking { rules: vec![MaskRule::new(path, method)], key: Some(PseudonymKey::from_secret("")) };
        let masked = Masker::new("", &masking, &[], decoder).unwrap().unwrap().mask(&record.borrowed());
        let has_schema = original.schema_id.is_some() && masked.masked != Masked::Hidden;
        assert!(!has_schema || reader.decode(masked.value.as_deref()).schema_id == original.schema_id);
        masked.masked != Masked::Hidden
    };
    rules.map(is_masked).contains(&true)
}

pub fn masked_payloads() -> Vec<Vec<u8>> {
    let personal =
        r#"{"a": ["a@b.c", "2026-01-31T09:00:00Z", "10.0.0.1", "007", -1.50e3, "{\"a\":1}"], "1": true}"#;
    [payloads(), texts(&[personal, r#".value.a[0]["b"]..c[]"#])].concat()
}

pub fn payloads() -> Vec<Vec<u8>> {
    let json = r#"{"a": [1e9, -0.10, "é\u00e9\n", {}], "b": {"c": null}}"#.as_bytes();
    let avro = b"\0\0\0\0\x01\x04\0\x02\x02\x02k\0\x02v\0\0\x02\x07\x80\x01ab";
    let protobuf = b"\0\0\0\0\x02\0\x08\x01\x12\x07\x0a\x01k\x12\x02\x20\0\x1a\x01d\x2a\x02\x08\x01";
    [json, avro, protobuf, &protobuf[6..]].map(Vec::from).into()
}

/// Lines of `name=value` are a record's headers. `|` in a value stands for a line break.
pub fn dead_letter(_: &Path, bytes: &[u8]) -> bool {
    let header = |line: &[u8]| {
        let mut parts = line.splitn(2, |byte| *byte == b'=');
        let unfold =
            |value: &[u8]| value.iter().map(|byte| if *byte == b'|' { b'\n' } else { *byte }).collect();
        Header { name: parts.next().unwrap_or_default().to_vec(), value: parts.next().map(unfold) }
    };
    let record =
        Record { headers: bytes.split(|byte| *byte == b'\n').map(header).collect(), ..Record::default() };
    DeadLetter::of(&record.borrowed()).is_some_and(|letter| {
        let stack_trace = letter.parse_stack_trace();
        let _ = (stack_trace.to_string(), letter.own_message(&stack_trace), letter.short_cause());
        letter.origin().is_some()
    })
}

pub fn dead_letters() -> Vec<Vec<u8>> {
    texts(&[
        "kafka_dlt-original-topic=a\nkafka_dlt-original-partition=\0\0\0\x01\nkafka_dlt-original-offset=\0\0\0\0\0\0\0\x02\n\
         kafka_dlt-exception-fqcn=a.B\nkafka_dlt-exception-stacktrace=a.B: é|\tat a.B.c(B.java:1)|Caused by: d.E|\t... 1 more",
        "__connect.errors.topic=a\n__connect.errors.partition=1\n__connect.errors.offset=2\n__connect.errors.stage",
    ])
}

pub fn typed_text(_: &Path, bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let _ = (parse_duration(&text), parse_size(&text), parse_addresses(&text));
    let is_facet = text.parse::<Facet>().is_ok();
    let _ = Number::parse(&text).map(|number| number.divided_by(3, 2).shortest());
    let _ = (
        text.parse::<TopicPattern>(),
        TracedValue { text: text.to_string(), ..Default::default() }.pattern(),
    );
    let are_partitions = crate::client::messages::parse_partitions(&text).is_ok();
    let _ = Template::parse(&text).map(|template| template.fill(1, jiff::Timestamp::UNIX_EPOCH));
    for encoder in Format::PLAIN.iter().flat_map(|(_, format)| Encoder::new(format)) {
        let _ = encoder.encode(&text);
    }
    ENCODERS.each_ref().map(|encoder| encoder.encode(&text).is_ok()).contains(&true)
        || is_facet
        || are_partitions
}

pub fn typed_texts() -> Vec<Vec<u8>> {
    texts(&[
        "1.5h",
        "512MiB",
        "-12.50e3",
        r#".value.items[].a[0]["b c"]"#,
        "0,3,10-20",
        "a:1, SSL://[::1]:2",
        "{{n}} {{int 1 9}} {{decimal -1 9}} {{pick a b}} {{time}}",
        r#"{"a": null, "b": [{"k": "v"}], "c": 9.90, "d": "2026-01-01T00:00:00Z", "e": "ab"}"#,
        r#"{"a": ["1"], "b": {"k": {"e": "X"}}, "f": "2026-01-01T00:00:00Z"}"#,
    ])
}

/// What the console does with a schema that a registry or a file gives it.
pub fn schema_text(_: &Path, bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes).into_owned();
    let json = JsonSchema::new(&text, &[]);
    let _ = (json.sample(), json.validate(r#"{"a": "ab12", "b": [{"a": 1}], "c": 2.5}"#));
    for kind in [SchemaKind::Avro, SchemaKind::Protobuf] {
        let encoder =
            Encoder::with_schema(&SchemaText { kind, text: text.clone(), references: Vec::new() }, 1);
        let _ = encoder.map(|encoder| encoder.encode(r#"{"a": null}"#));
    }
    let has_fields = |schema_type| {
        let fields = SchemaSource { schema_type, text: text.clone(), references: Vec::new() }.fields();
        fields.map(|fields| compare_fields(&fields[fields.len() / 2..], &fields)).is_ok()
    };
    [SchemaType::Avro, SchemaType::Protobuf, SchemaType::Json].map(has_fields).contains(&true)
}

pub fn admin_text(dir: &Path, bytes: &[u8]) -> bool {
    let (path, text) = (dir.join("plan.json"), String::from_utf8_lossy(bytes));
    std::fs::write(&path, bytes).expect("room in the temporary folder");
    read_plan(&path).is_ok()
        | parse_rate(&text).is_ok()
        | parse_broker_ids(&text).is_ok()
        | parse_quota("producer_byte_rate", &text).is_ok()
        | parse_quota("request_percentage", &text).is_ok()
}

pub fn admin_texts() -> Vec<Vec<u8>> {
    let plan = r#"{"version": 1, "partitions": [{"topic": "t", "partition": 0, "replicas": [1, 2], "log_dirs": ["any"]}]}"#;
    texts(&[plan, "1.5MiB/s", "1, 2,3", "25%"])
}

pub fn jq(_: &Path, bytes: &[u8]) -> bool {
    Expression::new(&String::from_utf8_lossy(bytes)).is_ok()
}

pub fn jq_expressions() -> Vec<Vec<u8>> {
    texts(&[
        r#".value | select((.a[1:] | length) * 2 % 3 > -1 and "\(.b?)" == "é") | .c // {(.d): 1}"#,
        "def f($a): .x |= $a; reduce .[] as [$p, {q: $q}] (0; try f($p) catch .)",
    ])
}
