//! The files of kafkactl, rpk and MirrorMaker 2.

use super::profile_tests::{PROD, only, profiles};
use super::*;
use crate::client::connection::TokenSource;

const KAFKACTL: &str = "contexts:
  default:
    brokers:
      - localhost:9092
    sasl: {enabled: false, username: unused}
  Prod-EU:
    brokers: [prod.test:9093]
    requestTimeout: 20s
    kafkaVersion: 2.5.0
    tls: {enabled: true, ca: ca.pem, cert: /c.pem, certKey: /c.key, insecure: false}
    sasl: {enabled: true, username: alice, password: hunter2}
    schemaRegistry: {url: 'reg.test:8081', username: bob, password: secret, tls: {enabled: true}}
current-context: default
";

const RPK: &str = "version: 7
globals: {prompt: '', dial_timeout: 15s}
current_profile: cloud
profiles:
    - name: cloud
      kafka_api:
        brokers: [seed.test]
        tls: {}
        sasl: {user: alice, password: hunter2, mechanism: SCRAM-SHA-512}
      admin_api: {addresses: [seed.test], tls: {enabled: true}}
      schema_registry: {addresses: [seed.test], tls: {}}
    - name: local
      kafka_api:
        brokers: [127.0.0.1:19092]
      admin_api: {}
cloud_auth:
    - {name: sso, auth_token: other-secret}
";

fn choose(text: &str, name: &str) -> Result<Imported, String> {
    import_text(text, Some(Path::new("/conf")))?.choose(Some(name))
}

#[test]
fn each_context_of_kafkactl_is_a_profile() {
    assert_eq!(
        profiles(KAFKACTL),
        ["default: localhost:9092 PLAINTEXT PLAIN".to_owned(), format!("Prod-EU: {PROD}")]
    );
    let Imported { connection, secrets, dropped, .. } = choose(KAFKACTL, "prod-eu").unwrap();
    let registry = connection.registry.unwrap();
    assert_eq!(
        (&*connection.name, &*registry.url, &*registry.username),
        ("Prod-EU", "https://reg.test:8081", "bob")
    );
    assert_eq!(secrets[&Secret::RegistryPassword].expose_secret(), "secret");
    assert!(connection.ca_file.unwrap().ends_with("conf/ca.pem") && connection.tls.key_file.is_some());
    assert_eq!((connection.timeouts.request_ms, dropped), (Some(20_000), vec!["kafkaversion".to_owned()]));
}

#[test]
fn a_mistake_in_a_contexts_security_stops_only_that_context() {
    for (old, new) in [
        ("{enabled: true, ca", "{enabled: ture, ca"),
        ("{enabled: true, ca", "{enable: true, ca"),
        ("insecure:", "minVersion:"),
        ("kafkaVersion", "tlsCA"),
        ("alice,", "alice, mechanism: gssapi,"),
    ] {
        let text = KAFKACTL.replace(old, new);
        assert!(choose(&text, "Prod-EU").unwrap_err().starts_with("Line "), "{new}");
        assert!(choose(&text, "default").is_ok());
    }
}

#[test]
fn the_plug_ins_for_aws_and_azure_become_the_built_in_logins() {
    let oauth = |provider: &str| {
        let login = format!("mechanism: oauth, tokenprovider: {provider}");
        choose(&KAFKACTL.replace("username: alice, password: hunter2", &login), "Prod-EU")
            .unwrap()
            .connection
            .oauth
    };
    let aws = oauth("{plugin: aws, options: {region: eu-west-1, profile: dev, debug: true}}");
    assert_eq!((aws.source, &*aws.aws.region, &*aws.aws.profile), (TokenSource::Aws, "eu-west-1", "dev"));
    assert_eq!(oauth("{plugin: azure}").source, TokenSource::AzureCli);
}

#[test]
fn a_file_never_sets_a_program_to_run() {
    let provider = "mechanism: oauth, tokenprovider: {plugin: generic, options: {script: /bin/token}}";
    let text = KAFKACTL.replace("username: alice, password: hunter2", provider);
    let imported = choose(&text, "Prod-EU").unwrap();
    assert!(imported.notes.iter().any(|note| note.contains("token provider was not imported")));
    assert!(imported.connection.uses_oauth() && !imported.connection.has_token_command());
    assert!(!format!("{imported:?}").contains("/bin/token"));
    let imported = only("bootstrap.servers=a:1\ntunnel.ssh=bastion\nssh.host=bastion");
    assert_eq!((imported.connection.tunnel, imported.dropped.len()), (None, 2));
}

#[test]
fn each_profile_of_rpk_is_read_and_an_empty_tls_block_turns_tls_on() {
    let expected = [
        "cloud: seed.test:9092 SASL_SSL SCRAM-SHA-512 alice hunter2",
        "local: 127.0.0.1:19092 PLAINTEXT PLAIN",
    ];
    assert_eq!(profiles(RPK), expected);
    let connection = choose(RPK, "cloud").unwrap().connection;
    let registry = connection.registry.unwrap();
    assert_eq!((&*registry.url, &*registry.username), ("https://seed.test:8081", "alice"));
    assert_eq!(connection.timeouts.connect_ms, Some(15_000));
    for text in [
        "name: one\nkafka_api:\n  brokers: [a:1]\n  tls:\n    ca_file: /ca.pem\n",
        "redpanda:\n  kafka_api: [{address: 0.0.0.0}]\nrpk:\n  kafka_api:\n    brokers: [a:1]\n    tls: {truststore_file: /ca.pem}\n",
    ] {
        let connection = only(text).connection;
        assert!(connection.protocol.uses_tls() && connection.ca_file.unwrap().ends_with("ca.pem"), "{text}");
    }
}

#[test]
fn mirror_makers_clusters_may_have_any_alias_and_keep_their_own_logins() {
    for [first, second] in [["cloud", "main"], ["us", "us-west"], ["A", "B"]] {
        let text = format!(
            "clusters = {first}, {second}\n{first}.bootstrap.servers = prod.test:9093\n\
             {first}.security.protocol=SASL_SSL\n{first}.sasl.jaas.config=LOGIN\n{second}.bootstrap.servers = dr.test:9092\n\
             {first}->{second}.enabled = true\n{first}->{second}.producer.sasl.mechanism=PLAIN\nreplication.factor=1"
        );
        assert_eq!(
            profiles(&text),
            [format!("{first}: {PROD}"), format!("{second}: dr.test:9092 PLAINTEXT PLAIN")]
        );
    }
    let shared =
        "clusters=a\na.bootstrap.servers=prod.test:9093\nsecurity.protocol=SASL_SSL\nsasl.jaas.config=LOGIN";
    assert_eq!(profiles(shared), [format!("a: {PROD}")]);
    let connector = "source.cluster.alias=old\nsource.cluster.bootstrap.servers=a:1\ntarget.cluster.alias=new\n\
                     target.cluster.bootstrap.servers=b:1\ntarget.cluster.security.protocol=SSL\ntasks.max=1";
    assert_eq!(profiles(connector), ["old: a:1 PLAINTEXT PLAIN", "new: b:1 SSL PLAIN"]);
    assert_eq!(choose(connector, "old").unwrap().connection.name, "old");
}

#[test]
fn longer_time_outs_and_a_socks_proxy_are_imported() {
    let imported = only(
        "bootstrap.servers=a:1\nconsumer.request.timeout.ms=60000\nproducer.request.timeout.ms=20000\n\
         socket.connection.setup.timeout.ms=1000\nsocksProxyHost=proxy.test\nsocksProxyPort=9",
    );
    let Connection { timeouts, tunnel, .. } = imported.connection;
    assert_eq!((timeouts.request_ms, timeouts.connect_ms), (Some(60_000), None));
    assert_eq!(tunnel.unwrap().url(), "socks5://proxy.test:9");
    assert_eq!(imported.dropped, ["socket.connection.setup.timeout.ms"]);
}
