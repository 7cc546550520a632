//! However a file is laid out, the connection is as strict as the file, or the file is refused.

use super::profile_tests::{PROD, only, profiles};
use super::*;

#[track_caller]
fn assert_refused(text: &str, hint: &str) {
    let problem = import_text(text, None).unwrap_err();
    assert!(problem.contains(hint) && !problem.contains("hunter2"), "{text}: {problem}");
}

#[test]
fn a_security_heading_completes_the_names_under_it() {
    for prefix in ["", "kafka.", "prod."] {
        let text = format!(
            "[prod]\nbootstrap.servers=prod.test:9093\n[{prefix}security]\nprotocol=SASL_SSL\n\
             [{prefix}SASL]\nmechanism=SCRAM-SHA-256\nusername=alice\npassword=a\\b\n\
             [{prefix}tls]\nenabled=true\nprotocol=TLS\ntruststore.type=PEM\nca.location=ca.pem\nssl.key.password=k"
        );
        assert_eq!(profiles(&text), ["prod: prod.test:9093 SASL_SSL SCRAM-SHA-256 alice a\\b"], "{text}");
        assert_eq!(only(&text).connection.ca_file.as_deref(), Some(Path::new("/conf/ca.pem")));
    }
    for lines in ["[ssl]\nenabled=true", "[ssl]\ncafile=x", "[auth]\npassword=hunter2", "[sasl]\nhunter2=="] {
        assert_refused(&format!("bootstrap.servers=a:1\n{lines}"), "Line 3");
    }
    let named_ssl =
        "[ssl]\nbootstrap.servers=a:1\nsecurity.protocol=SSL\nacks=all\n[plain]\nbootstrap.servers=b:1";
    assert_eq!(profiles(named_ssl), ["ssl: a:1 SSL PLAIN", "plain: b:1 PLAINTEXT PLAIN"]);
    let roles =
        "bootstrap.servers=a:1\n[consumer]\nsecurity.protocol=SSL\n[producer]\nsecurity.protocol=PLAINTEXT";
    assert_eq!(profiles(roles), ["default: a:1 PLAINTEXT PLAIN", "consumer: a:1 SSL PLAIN"]);
}

#[test]
fn a_security_section_stays_with_the_cluster_before_it() {
    let (prod, dev) =
        ("[prod]\nbootstrap.servers=prod.test:9093\n", "[dev]\nbootstrap.servers=dev.test:9092\n");
    let strict = "[security]\nsecurity.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.jaas.config=LOGIN\n";
    let lax = "[security]\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=SCRAM-SHA-256\n\
               [ssl]\nendpoint.identification.algorithm=\nca.location=dev.pem\n";
    for between in ["", "[logging]\nlevel=info\n"] {
        let text = format!("{prod}{between}{strict}{dev}{lax}");
        let expected =
            [format!("prod: {PROD}"), "dev: dev.test:9092 SASL_PLAINTEXT SCRAM-SHA-256".to_owned()];
        assert_eq!(profiles(&text), expected);
        let text = text.replace("LOGIN", "x.PlainLoginModule required;");
        let connection = import_text(&text, None).unwrap().choose(Some("prod")).unwrap().connection;
        assert_eq!((connection.tls.skips_host_check, connection.ca_file), (false, None));
    }
    // The only security section comes last, so it may be for both. It can make the first stricter, but not laxer.
    assert_eq!(profiles(&format!("{dev}{prod}{strict}"))[0], "dev: dev.test:9092 SASL_SSL PLAIN");
    let text = format!("{prod}sasl.jaas.config=LOGIN\n{dev}[security]\nprotocol=SASL_PLAINTEXT");
    assert_eq!(profiles(&text)[0], format!("prod: {PROD}"));
    let text = format!("{prod}[common]\nsecurity.protocol=SSL\n{dev}");
    assert_eq!(profiles(&text), ["prod: prod.test:9093 SSL PLAIN", "dev: dev.test:9092 SSL PLAIN"]);
}

#[test]
fn a_prefix_does_not_hide_a_security_setting() {
    let cases = [
        ("app.kafka.", "app.kafka.ssl.bundle"),
        ("spring.kafka.", "app.kafka.ssl.bundle"),
        ("spring.kafka.", "app.kafka.ssl.truststore.location"),
        ("spring.kafka.", "spring.cloud.stream.kafka.bindings.in.consumer.configuration.ssl.ca.location"),
        ("primary.", "primary.ssl.crl.location"),
        ("primary.", "primary.consumer.ssl.cipher.suites"),
        ("kafka.primary.", "kafka.primary.ssl.cipher.suites"),
        ("CONNECT_", "CONNECT_SSL_CIPHER_SUITES"),
    ];
    for (prefix, name) in cases {
        let text = format!("{prefix}bootstrap.servers=a:1\n{prefix}security.protocol=SSL\n{name}=hunter2");
        assert_refused(&text, "Line 3");
        assert_refused(&format!("{text}\nspring.application.name=shop"), "Line 3");
    }
    let two = "primary.bootstrap.servers=a:1\nprimary.ssl.crl.location=x\nbackup.bootstrap.servers=b:1";
    let is_taken = |name| import_text(two, None).unwrap().choose(Some(name)).is_ok();
    assert_eq!(["primary", "backup"].map(is_taken), [false, true]);

    let stream = "spring.cloud.stream.kafka";
    let text = format!(
        "{stream}.binder.brokers=a:1\n{stream}.default.consumer.configuration.ssl.truststore.location=trust.jks"
    );
    assert_eq!(only(&text).connection.ca_file.as_deref(), Some(Path::new("/conf/trust.jks")));
}

#[test]
fn an_applications_other_security_settings_do_not_stop_the_import() {
    let text = "spring.application.name=shop\napp.kafka.bootstrap-servers=a:1\napp.kafka.ssl.trust-store-type=JKS\n\
                app.security.jwt.secret=x\nserver.ssl.bundle=web\napp.kafka.topics.security-events=audit";
    assert_eq!(profiles(text), ["default: a:1 PLAINTEXT PLAIN"]);
}

#[test]
fn two_values_for_one_security_setting_are_refused() {
    let pairs = [
        "security.protocol=SASL_SSL\nSECURITY_PROTOCOL=PLAINTEXT",
        "spring.kafka.security.protocol=PLAINTEXT\nspring.kafka.properties.security.protocol=SASL_SSL",
        "sasl.mechanism=SCRAM-SHA-512\nsasl.mechanisms=PLAIN",
        "ssl.truststore.location=a.pem\nssl.ca.location=",
        "ssl.endpoint.identification.algorithm=https\nkafka.ssl.endpoint.identification.algorithm=",
    ];
    for lines in pairs {
        assert_refused(&format!("bootstrap.servers=a:1\n{lines}"), "Line 3");
    }
    assert_refused("security.protocol=PLAINTEXT\nbootstrap.servers=SASL_SSL://a:1", "start with SASL_SSL://");
    let agreeing = [
        "bootstrap.servers=PLAINTEXT://a:1\nsecurity.protocol=ssl\nSECURITY_PROTOCOL=SSL",
        "security.protocol=PLAINTEXT\n[p]\nbootstrap.servers=a:1\nsecurity.protocol=SSL\nconsumer.security.protocol=SSL",
        "x-a: &a\n  security.protocol: SSL\nx-b: &b\n  security.protocol: PLAINTEXT\n\
         kafka:\n  <<: [*a, *b]\n  bootstrap.servers: a:1",
    ];
    for text in agreeing {
        assert_eq!(only(text).connection.protocol.name(), "SSL", "{text}");
    }
}

#[test]
fn a_file_that_allows_only_tls_1_3_gives_a_connection_that_needs_it() {
    let text =
        |versions| format!("bootstrap.servers=a:1\nssl.enabled.protocols={versions}\nssl.protocol=TLSv1.3");
    let needs = |versions| only(&text(versions)).connection.tls.needs_tls_1_3;
    assert_eq!(["TLSv1.3", "TLSv1.2", "TLSv1.3, TLSv1.2", ""].map(needs), [true, false, false, false]);
    assert_refused(&text("TLSv1.4"), "Line 2");
}
