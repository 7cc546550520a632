use std::net::{TcpListener, TcpStream};
use std::path::Path;

use openssl::ssl::{SslConnector, SslMethod, SslVersion};
use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};

use crate::support::process::Serve;
use crate::support::sandbox::TestSandbox;
use crate::support::{lasting_port, timeout};

/// The TLS version that was agreed, if the certificate passed as that of `name`.
fn tls_version_of(address: &str, ca_file: &str, name: &str, version: SslVersion) -> Option<&'static str> {
    let mut connector = SslConnector::builder(SslMethod::tls_client()).unwrap();
    connector.set_ca_file(ca_file).unwrap();
    connector.set_min_proto_version(Some(version)).unwrap();
    connector.set_max_proto_version(Some(version)).unwrap();
    let stream = connector.build().connect(name, TcpStream::connect(address).unwrap()).ok()?;
    Some(stream.ssl().version_str())
}

fn advertised_at(address: &str) -> String {
    let consumer: BaseConsumer = ClientConfig::new().set("bootstrap.servers", address).create().unwrap();
    consumer.fetch_metadata(None, timeout()).unwrap().brokers()[0].host().to_owned()
}

#[test]
fn tls_1_2_and_1_3_pass_for_each_local_name_and_the_ca_outlasts_a_restart() {
    let mut sandbox = TestSandbox::start(&["--containers"]);
    let ca = std::fs::read(sandbox.address("ca_file")).unwrap();
    sandbox.run("stop");
    sandbox.serve = Serve::start(sandbox.home.path(), &["--containers"]);
    let (ca_file, https) = (sandbox.address("ca_file"), sandbox.address("https_url").replace("https://", ""));
    assert_eq!(std::fs::read(&ca_file).unwrap(), ca);
    for address in [sandbox.address("sasl_bootstrap"), https] {
        for name in ["localhost", "127.0.0.1", "host.docker.internal"] {
            let agreed = [SslVersion::TLS1_2, SslVersion::TLS1_3]
                .map(|version| tls_version_of(&address, &ca_file, name, version));
            assert_eq!(agreed, [Some("TLSv1.2"), Some("TLSv1.3")]);
        }
        assert_eq!(tls_version_of(&address, &ca_file, "stranger.test", SslVersion::TLS1_3), None);
    }
}

#[test]
fn only_the_container_listener_advertises_the_docker_host_name() {
    let sandbox = TestSandbox::start(&["--containers"]);
    let for_containers = sandbox.address("containers_bootstrap").replace("host.docker.internal", "127.0.0.1");
    assert_eq!(
        [&for_containers, &sandbox.serve.bootstrap].map(|address| advertised_at(address)),
        ["host.docker.internal", "127.0.0.1"]
    );
    sandbox.run("key create --save kit");
    let compose = std::fs::read_to_string(sandbox.home.path().join("kit/compose.yaml")).unwrap();
    assert!(compose.contains(&sandbox.address("containers_bootstrap")), "{compose}");
    sandbox.fails("serve --ephemeral --port 0 --containers 192.0.2.1", "--allow-open-access");
}

#[test]
fn a_custom_certificate_is_served_and_a_mismatched_key_is_reported() {
    // Another sandbox's CA is a certificate and key like any other.
    let (donor, other) = (TestSandbox::start(&[]), TestSandbox::start(&[]));
    let file = |sandbox: &TestSandbox, name: &str| sandbox.serve.data_dir.join(name).display().to_string();
    let (cert, key) = (file(&donor, "ca.pem"), file(&donor, "ca-key.pem"));
    let sandbox = TestSandbox::start(&["--tls-cert", &cert, "--tls-key", &key]);
    let mut connector = SslConnector::builder(SslMethod::tls_client()).unwrap();
    connector.set_verify(openssl::ssl::SslVerifyMode::NONE);
    let stream = connector
        .build()
        .connect("localhost", TcpStream::connect(sandbox.address("sasl_bootstrap")).unwrap())
        .unwrap();
    assert_eq!(stream.ssl().peer_certificate().unwrap().to_pem().unwrap(), std::fs::read(&cert).unwrap());
    assert!(sandbox.address("ca_file") == cert && !Path::new(&file(&sandbox, "ca-key.pem")).exists());

    let serve =
        |cert: &str, key: &str| format!("serve --ephemeral --port 0 --tls-cert {cert} --tls-key {key}");
    sandbox.fails(&serve(&cert, &file(&other, "ca-key.pem")), "is not the key");
    sandbox.fails(&serve(&cert, &cert), "no private key");
    sandbox.fails(&serve(&file(&donor, "sandbox.json"), &key), "no certificate");
    sandbox.fails(&serve("missing.pem", &key), "missing.pem cannot be read");
}

#[test]
fn a_busy_default_port_turns_off_its_listener_alone_and_a_busy_chosen_one_is_an_error() {
    // If something else holds it, that serves as well.
    let _default = TcpListener::bind("127.0.0.1:8081");
    let busy = TcpListener::bind("127.0.0.1:0").unwrap();
    let free = lasting_port().to_string();
    let sandbox =
        TestSandbox::start(&["--port", &free, "--tls-port", "0", "--http-port", "0", "--https-port", "0"]);
    let status = sandbox.json("status --json");
    assert!(status.get("schema_registry_url").is_none() && status.get("https_url").is_some(), "{status}");
    assert!(sandbox.run("status").contains("--registry-port"));
    sandbox.fails(
        &format!("serve --ephemeral --port 0 --https-port {}", busy.local_addr().unwrap().port()),
        "--https-port",
    );
}
