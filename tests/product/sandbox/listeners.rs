use std::net::{TcpListener, TcpStream};
use std::path::Path;

use openssl::ssl::{SslConnector, SslMethod, SslVersion};
use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};

use super::Desk;
use crate::support::PATIENCE;
use crate::support::process::Serve;

/// The TLS version that was agreed, if the certificate passed as that of `name`.
fn shake_hands(address: &str, ca_file: &str, name: &str, version: SslVersion) -> Option<&'static str> {
    let mut connector = SslConnector::builder(SslMethod::tls_client()).unwrap();
    connector.set_ca_file(ca_file).unwrap();
    connector.set_min_proto_version(Some(version)).unwrap();
    connector.set_max_proto_version(Some(version)).unwrap();
    let stream = connector.build().connect(name, TcpStream::connect(address).unwrap()).ok()?;
    Some(stream.ssl().version_str())
}

fn advertised_at(address: &str) -> String {
    let consumer: BaseConsumer = ClientConfig::new().set("bootstrap.servers", address).create().unwrap();
    consumer.fetch_metadata(None, PATIENCE).unwrap().brokers()[0].host().to_owned()
}

#[test]
fn tls_1_2_and_1_3_pass_for_each_local_name_and_the_ca_outlasts_a_restart() {
    let mut desk = Desk::start(&["--containers"]);
    let ca = std::fs::read(desk.address("ca_file")).unwrap();
    desk.run("stop");
    desk.serve = Serve::start(desk.home.path(), &["--containers"]);
    let (ca_file, https) = (desk.address("ca_file"), desk.address("https_url").replace("https://", ""));
    assert_eq!(std::fs::read(&ca_file).unwrap(), ca);
    for address in [desk.address("sasl_bootstrap"), https] {
        for name in ["localhost", "127.0.0.1", "host.docker.internal"] {
            let agreed = [SslVersion::TLS1_2, SslVersion::TLS1_3]
                .map(|version| shake_hands(&address, &ca_file, name, version));
            assert_eq!(agreed, [Some("TLSv1.2"), Some("TLSv1.3")]);
        }
        assert_eq!(shake_hands(&address, &ca_file, "stranger.test", SslVersion::TLS1_3), None);
    }
}

#[test]
fn containers_are_told_their_name_for_the_host_and_programs_on_it_are_not() {
    let desk = Desk::start(&["--containers"]);
    let for_containers = desk.address("containers_bootstrap").replace("host.docker.internal", "127.0.0.1");
    assert_eq!(
        [&for_containers, &desk.serve.bootstrap].map(|address| advertised_at(address)),
        ["host.docker.internal", "127.0.0.1"]
    );
    desk.run("key create --save kit");
    let compose = std::fs::read_to_string(desk.home.path().join("kit/compose.yaml")).unwrap();
    assert!(compose.contains(&desk.address("containers_bootstrap")), "{compose}");
    desk.fails("serve --ephemeral --port 0 --containers 192.0.2.1", "--allow-open-access");
}

#[test]
fn a_certificate_of_ones_own_is_served_and_a_wrong_pair_is_named() {
    // Another sandbox's CA is a certificate and key like any other.
    let (donor, other) = (Desk::start(&[]), Desk::start(&[]));
    let file = |desk: &Desk, name: &str| desk.serve.data_dir.join(name).display().to_string();
    let (cert, key) = (file(&donor, "ca.pem"), file(&donor, "ca-key.pem"));
    let desk = Desk::start(&["--tls-cert", &cert, "--tls-key", &key]);
    let mut connector = SslConnector::builder(SslMethod::tls_client()).unwrap();
    connector.set_verify(openssl::ssl::SslVerifyMode::NONE);
    let stream = connector
        .build()
        .connect("localhost", TcpStream::connect(desk.address("sasl_bootstrap")).unwrap())
        .unwrap();
    assert_eq!(stream.ssl().peer_certificate().unwrap().to_pem().unwrap(), std::fs::read(&cert).unwrap());
    assert!(desk.address("ca_file") == cert && !Path::new(&file(&desk, "ca-key.pem")).exists());

    let serve =
        |cert: &str, key: &str| format!("serve --ephemeral --port 0 --tls-cert {cert} --tls-key {key}");
    desk.fails(&serve(&cert, &file(&other, "ca-key.pem")), "is not the key");
    desk.fails(&serve(&cert, &cert), "no private key");
    desk.fails(&serve(&file(&donor, "sandbox.json"), &key), "no certificate");
    desk.fails(&serve("missing.pem", &key), "missing.pem cannot be read");
}

#[test]
fn a_busy_default_port_turns_off_its_listener_alone_and_a_busy_chosen_one_is_an_error() {
    // If something else holds it, that serves as well.
    let _default = TcpListener::bind("127.0.0.1:8081");
    let busy = TcpListener::bind("127.0.0.1:0").unwrap();
    // Below the range from which the system hands ports out to the other tests.
    let free =
        (20_000..30_000).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap().to_string();
    let desk = Desk::start(&["--port", &free, "--tls-port", "0", "--http-port", "0", "--https-port", "0"]);
    let status = desk.json("status --json");
    assert!(status.get("schema_registry_url").is_none() && status.get("https_url").is_some(), "{status}");
    assert!(desk.run("status").contains("--registry-port"));
    desk.fails(
        &format!("serve --ephemeral --port 0 --https-port {}", busy.local_addr().unwrap().port()),
        "--https-port",
    );
}
