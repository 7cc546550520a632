//! Files with several profiles, Spring's YAML, and settings with a prefix.

use super::tests::summary;
use super::*;

const LOGIN: &str = r#"x.PlainLoginModule required username="alice" password="hunter2";"#;
pub(super) const PROD: &str = "prod.test:9093 SASL_SSL PLAIN alice hunter2";

/// Each profile as its name, followed by where it connects and as whom.
pub(super) fn profiles(text: &str) -> Vec<String> {
    let profiles = import_text(&text.replace("LOGIN", LOGIN), Some(Path::new("/conf"))).unwrap();
    let describe =
        |profile: &Profile| format!("{}: {}", profile.name, summary(profile.imported.as_ref().unwrap()));
    profiles.list.iter().map(|profile| describe(profile).trim_end().to_owned()).collect()
}

pub(super) fn only(text: &str) -> Imported {
    import_text(&text.replace("LOGIN", LOGIN), Some(Path::new("/conf"))).unwrap().choose(None).unwrap()
}

#[test]
fn a_password_never_goes_to_another_profiles_host() {
    let prod = "bootstrap.servers=prod.test:9093\nsecurity.protocol=SASL_SSL\nsasl.jaas.config=LOGIN\n";
    let dev = "bootstrap.servers=dev.test:9092\n";
    let on = "spring.config.activate.on-profile";
    let prefixed =
        |prefix: &str, text: &str| String::from_iter(text.lines().map(|line| format!("{prefix}{line}\n")));
    let cases = [
        (format!("[prod]\n{prod}[ dev ] ; local\n{dev}"), ["prod", "dev"], "PLAINTEXT"),
        (format!("{prod}#---\n{dev}"), ["default", "2"], "PLAINTEXT"),
        (format!("{}!---\r\n{dev}", prod.replace('\n', "\r\n")), ["default", "2"], "PLAINTEXT"),
        (
            format!("{}#---\n{dev}", prod.replace("sasl.jaas", "#---\nsasl.jaas")),
            ["default", "3"],
            "PLAINTEXT",
        ),
        (format!("{on}=prod\n{prod}#---\n{on}=dev\n{dev}"), ["prod", "dev"], "PLAINTEXT"),
        (format!("[default]\n{prod}[profile dev]\n{dev}"), ["default", "dev"], "PLAINTEXT"),
        (prefixed("primary.", prod) + &prefixed("backup.", dev), ["primary", "backup"], "PLAINTEXT"),
        (prefixed("consumer.", prod) + &prefixed("producer.", dev), ["consumer", "producer"], "PLAINTEXT"),
        // These inherit the security of the shared settings, but not their login.
        (format!("{prod}#---\n{on}=dev\n{dev}"), ["default", "dev"], "SASL_SSL"),
        (format!("{prod}[dev]\n{dev}"), ["default", "dev"], "SASL_SSL"),
        (format!("{prod}%dev.kafka.{dev}"), ["default", "dev"], "SASL_SSL"),
        (format!("{prod}producer.{dev}"), ["default", "producer"], "SASL_SSL"),
    ];
    for (text, [first, second], protocol) in cases {
        let expected = [format!("{first}: {PROD}"), format!("{second}: dev.test:9092 {protocol} PLAIN")];
        assert_eq!(profiles(&text), expected, "{text}");
    }
    let problem =
        import_text(&format!("# prod\n{}# dev\n{dev}", prod.replace("LOGIN", LOGIN)), None).unwrap_err();
    assert!(problem.contains("Line 6") && problem.contains("#---"), "{problem}");
}

#[test]
fn a_registrys_password_stays_with_its_registry() {
    let text = "bootstrap.servers=a:1\nschema.registry.url=https://one.test\nbasic.auth.user.info=u:hunter2\n\
                [two]\nschema.registry.url=https://two.test";
    let two = import_text(text, None).unwrap().choose(Some("two")).unwrap();
    assert_eq!((two.connection.registry.unwrap().url.as_str(), two.secrets.len()), ("https://two.test", 0));
}

#[test]
fn the_command_line_must_name_one_of_several_profiles_and_a_broken_one_blocks_no_other() {
    let text = "[Prod]\nbootstrap.servers=a:1\n[dev]\nbootstrap.servers=b:1\nsecurity.protocol=${X}\n[copy]\nbootstrap.servers=a:1";
    let choose = |name| import_text(text, None).unwrap().choose(name);
    assert!(choose(None).unwrap_err().contains("Prod (a:1, PLAINTEXT), dev (has a mistake)"));
    assert!(choose(Some("qa")).unwrap_err().contains("no profile qa"));
    assert!(choose(Some("dev")).unwrap_err().contains("Line 5"));
    for name in ["prod", "copy"] {
        assert_eq!(choose(Some(name)).unwrap().connection.bootstrap, ["a:1"]);
    }
}

#[test]
fn one_connection_reads_the_same_under_every_prefix_and_nesting() {
    let texts = [
        "bootstrap.servers=prod.test:9093\nconsumer.security.protocol=SASL_SSL\nconsumer.sasl.jaas.config=LOGIN",
        "bootstrap.servers=prod.test:9093\nconsumer.security.protocol=SASL_SSL\nproducer.security.protocol=sasl_ssl\n\
         consumer.sasl.jaas.config=LOGIN\nproducer.sasl.jaas.config=LOGIN\nsecurity.protocol=SASL_SSL\nsasl.jaas.config=LOGIN",
        "spring.kafka.bootstrap-servers[0]=prod.test:9093\nspring.kafka.consumer.properties[security.protocol]=SASL_SSL\n\
         spring.kafka.properties.sasl.jaas.config=LOGIN",
        "CONNECT_BOOTSTRAP_SERVERS=prod.test:9093\nCONNECT_SECURITY_PROTOCOL=SASL_SSL\nCONNECT_SASL_JAAS_CONFIG=LOGIN",
        "[kafka]\nbootstrap.servers=prod.test:9093\n[security]\nsecurity.protocol=SASL_SSL\nsasl.jaas.config=LOGIN\n[database]\nssl=true",
        "bootstrap.servers=prod.test:9093\n#---\nsecurity.protocol=SASL_SSL\nsasl.jaas.config=LOGIN\n#---\n",
        "server:\n  ssl:\n    enabled: true\n    key-password: other\nsecurity:\n  jwt: other\ninfo:\n  version: @project.version@\n\
         spring:\n  kafka:\n    bootstrap-servers:\n      - prod.test:9093 # main\n    security:\n      protocol: SASL_SSL\n    \
         properties:\n      sasl:\n        jaas:\n          config: >\n            LOGIN\n",
        "spring:\n  kafka:\n    bootstrapServers: prod.test:9093\n    consumer:\n      security.protocol: SASL_SSL\n    jaas:\n      \
         enabled: true\n      login-module: x.PlainLoginModule\n      options: {username: alice, password: hunter2}",
        "spring.cloud.stream.kafka.binder:\n  brokers: prod.test:9093\n  configuration:\n    security.protocol: SASL_SSL\n    sasl.jaas.config: 'LOGIN'",
        "x-base: &base\n  security.protocol: PLAINTEXT\nkafka:\n  <<: *base\n  security.protocol: SASL_SSL\n  \
         bootstrap.servers: prod.test:9093\n  sasl.jaas.config: LOGIN",
        "kind: ConfigMap\ndata:\n  client.properties: |\n    bootstrap.servers=prod.test:9093\n    sasl.jaas.config=LOGIN",
        r#"{"Kafka":{"BootstrapServers":"prod.test:9093","SecurityProtocol":"SaslSsl","SaslUsername":"alice","SaslPassword":"hunter2"}}"#,
    ];
    for text in texts {
        let found = profiles(text);
        assert!(found.len() == 1 && found[0].ends_with(PROD), "{text}: {found:?}");
        assert_eq!(only(text).secrets.len(), 1, "{text}");
    }
}

#[test]
fn spring_documents_without_a_profile_are_shared_and_classpath_stores_are_found() {
    let text = "spring:\n  kafka:\n    security:\n      protocol: SASL_SSL\n    ssl:\n      trust-store-location: classpath:/trust.jks\n\
                ---\nspring:\n  config.activate.on-profile: prod\n  kafka:\n    bootstrap-servers: prod.test:9093\n    properties.sasl.jaas.config: LOGIN\n\
                ---\nspring:\n  profiles: [dev, test]\n  kafka:\n    bootstrap-servers: [a:1, b:2]\n    security.protocol: SSL\n\
                ---\nspring.profiles: quiet\nlogging.level.root: WARN\n";
    assert_eq!(profiles(text), [format!("prod: {PROD}"), "dev: a:1,b:2 SSL PLAIN".to_owned()]);
    let profiles = import_text(&text.replace("LOGIN", LOGIN), Some(Path::new("/conf"))).unwrap();
    let test = profiles.choose(Some("test")).unwrap();
    assert_eq!(test.connection.ca_file.as_deref(), Some(Path::new("/conf/trust.jks")));
}

#[test]
fn a_security_setting_that_is_not_understood_is_refused() {
    let lines = [
        "security.protocl=hunter2",
        "securty.protocol=SASL_SSL",
        "consumer.ssl.truststore.locaton=/hunter2",
        "spring.kafka.ssl.bundle=hunter2",
        "ssl.crl.location=/hunter2",
        "ssl.ca.location=//host.test/hunter2",
        "kafka.use-tls=true",
        "producer.security.protocol=hunter2",
        "ssl=true",
    ];
    for line in lines {
        let problem = import_text(&format!("bootstrap.servers=a:1\n{line}"), None).unwrap_err();
        assert!(problem.starts_with("Line 2") && !problem.contains("hunter2"), "{line}: {problem}");
    }
    assert!(import_text("kcat -b a:1 -F prod.conf", None).unwrap_err().contains("-F"));
    for text in ["bootstrap.servers=kafka+ssl://a:1", "bootstrap.servers=a:1\nssl.ca.location=probe"] {
        assert!(only(text).connection.protocol.uses_tls(), "{text}");
    }
}

#[test]
fn broken_and_oversized_yaml_is_refused() {
    let doubling = (1..40).map(|level| format!("k{level}: &k{level}\n  a: *k{0}\n  b: *k{0}\n", level - 1));
    let cases = [
        ("spring:\n  kafka:\n    password: \"hunter2\n  x: 1".to_owned(), "not valid YAML"),
        (format!("k0: &k0 hunter2\n{}", String::from_iter(doubling)), "too much"),
        (format!("a:\n  b: {}{}", "[".repeat(100), "]".repeat(100)), "levels deep"),
        (
            String::from_iter((0..200).map(|number| format!("[p{number}]\nbootstrap.servers=a:1\n"))),
            "100 profiles",
        ),
    ];
    for (text, hint) in cases {
        let problem = import_text(&text, None).unwrap_err();
        assert!(problem.contains(hint) && !problem.contains("hunter2"), "{problem}");
    }
}

#[test]
fn a_guessed_encoding_is_used_and_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = "# 本番環境の接続設定です\nbootstrap.servers=a:1\nsasl.username=山田\nsasl.password=p";
    std::fs::write(file.path(), encoding_rs::SHIFT_JIS.encode(text).0).unwrap();
    let imported = import_file(file.path()).unwrap().choose(None).unwrap();
    assert_eq!(imported.connection.username, "山田");
    assert!(imported.notes.iter().any(|note| note.contains("Shift_JIS")), "{:?}", imported.notes);
}
