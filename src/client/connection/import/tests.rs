use secrecy::ExposeSecret;

use super::*;
use crate::client::connection::Mechanism;

const PROPERTIES: &str = r#"bootstrap.servers=a.test:9093,b.test:9093
security.protocol=SASL_SSL
sasl.mechanism=PLAIN
sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="alice" password="pä$$;=#w";
"#;
const EXPECTED: &str = "a.test:9093,b.test:9093 SASL_SSL PLAIN alice pä$$;=#w";

pub(super) fn summary(imported: &Imported) -> String {
    let Connection { bootstrap, protocol, mechanism, username, .. } = &imported.connection;
    let password = imported.secrets.get(&Secret::Password).map_or("", ExposeSecret::expose_secret);
    format!("{} {} {} {username} {password}", bootstrap.join(","), protocol.name(), mechanism.name())
}

fn read(text: &str) -> Imported {
    import_text(text, Some(Path::new("/conf"))).unwrap().choose(None).unwrap()
}

#[test]
fn properties_read_the_same_however_they_were_saved() {
    let texts = [
        PROPERTIES.replace('\n', "\r\n"),
        PROPERTIES.replace('\n', "  \r"),
        PROPERTIES.replace(" username", " \\\n    username").replace(" password", " \\ \n\tpassword"),
        PROPERTIES.replace(" username", "\n  username").replace(" password", "\n  password"),
        PROPERTIES.replace('"', "\\\""),
        PROPERTIES.replace('"', "'"),
        PROPERTIES.replace("=\"", "=“").replace('"', "”"),
        PROPERTIES.replace('ä', "\\u00e4").replace(":9093", "\\:9093"),
        PROPERTIES
            .replace("=SASL_SSL", " = \"sasl_ssl\"")
            .replace("sasl.mechanism=PLAIN", "SASL.Mechanism: plain"),
        PROPERTIES.replace("a.test:9093,", "SASL_SSL://a.test:9093,\\\n  SASL_SSL://"),
        format!("# staging\n[kafka]\n\n{PROPERTIES}"),
    ];
    let saved = [
        format!("\u{feff}{PROPERTIES}").into_bytes(),
        format!("\u{feff}{PROPERTIES}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("\u{feff}{PROPERTIES}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        PROPERTIES.chars().map(|letter| letter as u8).collect(),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    for bytes in texts.map(String::into_bytes).into_iter().chain(saved) {
        std::fs::write(file.path(), &bytes).unwrap();
        let (imported, text) =
            (import_file(file.path()).unwrap().choose(None).unwrap(), String::from_utf8_lossy(&bytes));
        assert_eq!((summary(&imported).as_str(), imported.dropped.len()), (EXPECTED, 0), "{text}");
    }
}

#[test]
fn librdkafka_and_kcat_settings_keep_their_backslashes() {
    let texts = [
        "metadata.broker.list=a.test:1\nsecurity.protocol=sasl_plaintext\nsasl.mechanisms=SCRAM-SHA-256\nsasl.password=a\\nb\\\nsasl.username=bob",
        "kcat -L -b a.test:1 \\\n -X security.protocol=SASL_PLAINTEXT -Xsasl.mechanism=SCRAM-SHA-256 -X sasl.username=bob -X 'sasl.password=a\\nb\\'",
        r#"{"bootstrap.servers":"a.test:1","security.protocol":"SASL_PLAINTEXT","sasl.mechanisms":"SCRAM-SHA-256","sasl.username":"bob","sasl.password":"a\\nb\\"}"#,
    ];
    for text in texts {
        assert_eq!(summary(&read(text)), "a.test:1 SASL_PLAINTEXT SCRAM-SHA-256 bob a\\nb\\", "{text}");
    }
}

#[test]
fn credentials_are_found_in_every_wrapper_and_select_the_plan() {
    let bare = r#"{"api_key":"demoUser00000001demoPassword00000000000000000001","kafka_brokers_sasl":["a.test:9093"]}"#;
    let wrappers = [
        "@",
        "```json\n// from the console\n@\n```",
        r#"{"credentials":@}"#,
        r#"{"db":[{"credentials":{"user":"x"}}],"messagehub-dev":[{"label":"messagehub","credentials":@}]}"#,
        r#"[{"credentials":@}]"#,
        r#"{"__bx_creds":{"messagehub":@}}"#,
        r#"export VCAP_SERVICES='{"messagehub":[{"credentials":@}]}'"#,
    ];
    for wrapper in wrappers {
        let imported = read(&wrapper.replace('@', bare));
        assert_eq!(
            summary(&imported),
            "a.test:9093 SASL_SSL PLAIN demoUser00000001 demoPassword00000000000000000001"
        );
        assert_eq!(imported.connection.quota.unwrap().partitions_max, 100);
    }
    let today = read(r#"{"apikey":"k-1","bootstrap_endpoints":"a.test:1,b.test:2"}"#);
    assert_eq!(summary(&today), "a.test:1,b.test:2 SASL_SSL PLAIN token k-1");
}

#[test]
fn a_jaas_file_gives_the_clients_login_and_no_brokers() {
    let text = "/* mine */ Client { x.DigestLoginModule required username=\"zk\"; };\nKafkaClient\n{\n  // old: username=\"x\"\n  \
                org.apache.kafka.common.security.scram.ScramLoginModule required\n serviceName=\"kafka\"\n username=bob\n password=\"a\\\"b//c\";\n};";
    assert_eq!(summary(&read(text)), " SASL_SSL SCRAM-SHA-512 bob a\"b//c");
}

#[test]
fn oauth_stores_and_the_registry_are_imported_but_settings_that_run_code_are_not() {
    let imported = read(
        "bootstrap.servers=a.test:1\nsecurity.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n\
         sasl.oauthbearer.token.endpoint.url=https://id.test/token\n\
         sasl.jaas.config=x.OAuthBearerLoginModule required clientId='app' clientSecret='s' scope='kafka' extension_logicalCluster='lkc-1';\n\
         ssl.truststore.location=certs/trust.jks\nssl.truststore.password=t\nssl.keystore.location=/k\\temp\\users.p12\n\
         schema.registry.url=https://reg:pw@reg.test/\n\
         plugin.library.paths=/tmp/x.so\nsasl.kerberos.kinit.cmd=touch x\nssl.engine.location=/tmp/y.so\ntoken.command=id\nhunter2.secret\n",
    );
    let connection = &imported.connection;
    assert_eq!(
        (connection.mechanism, connection.oauth.extensions["logicalCluster"].as_str()),
        (Mechanism::OAuthBearer, "lkc-1")
    );
    assert_eq!(connection.ca_file.as_deref(), Some(Path::new("/conf/certs/trust.jks")));
    assert_eq!(connection.tls.key_store.as_deref(), Some(Path::new("/k\\temp\\users.p12")));
    assert_eq!(connection.registry.as_ref().unwrap().url, "https://reg.test");
    assert_eq!(
        Vec::from_iter(imported.secrets.keys()),
        [&Secret::Password, &Secret::RegistryPassword, &Secret::TrustStorePassword]
    );
    assert!(connection.properties.is_empty() && connection.oauth.token_command.is_empty());
    assert_eq!(
        imported.dropped,
        [
            "plugin.library.paths",
            "sasl.kerberos.kinit.cmd",
            "ssl.engine.location",
            "token.command",
            "line 14"
        ]
    );
}

#[test]
fn a_mistake_is_named_by_its_line_and_never_by_its_value() {
    let cases = [
        ("a.b=c\nsecurity.protocol=hunter2", "Line 2"),
        ("\n\nsasl.jaas.config=x.PlainLoginModule required password=\"hunter2;", "Line 3"),
        ("KafkaClient {\n x.PlainLoginModule required\n password \"hunter2\";\n};", "Line 3"),
        ("{\n\"api_key\": \"hunter2\"\n\"user\": 1}", "Line 3"),
        ("sasl.mechanism=hunter2", "GSSAPI"),
        ("sasl.password=${hunter2}", "placeholder"),
        ("bootstrap.servers=a:1,\\\nsasl.password=hunter2", "Line 1"),
        ("a.b=c\nssl.ca.pem=-----BEGIN CERTIFICATE-----\nAAAA\nssl.key.password=hunter2", "Line 2"),
        ("hunter2", "no brokers"),
    ];
    for (text, hint) in cases {
        let problem = import_text(text, None).unwrap_err();
        assert!(problem.contains(hint) && !problem.contains("hunter2"), "{problem}");
    }
}

proptest::proptest! {
    #[test]
    fn no_text_panics(start in 0..6usize, text in r#"[a-zé\\"'“{}=;:/*#u0 \n-]{0,40}"#) {
        let _ = import_text(&format!("{}{text}", ["", "sasl.jaas.config=", "KafkaClient {", "kcat ", "a:\n  b: ", "[a]\n%"][start]), None);
    }
}
