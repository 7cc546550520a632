//! `connection check`, and the brokers and certificates that it must accept.

use hubdeck::{Sandbox, SandboxOptions};
use openssl::ssl::{SslAcceptor, SslMethod, SslVersion};
use serde_json::Value;
use tempfile::tempdir;

use super::login_broker::LoginBroker;
use super::web_server::WebServer;
use super::{command, run_command};
use crate::support::process::{Serve, run};

#[test]
fn the_registry_is_a_step_of_the_check() {
    let home = tempdir().unwrap();
    let (home, serve) = (home.path(), Serve::start(home.path(), &[]));
    let answers = [(200, r#"["a"]"#), (403, "{}"), (200, "<html>"), (404, "{}"), (302, ""), (401, "{}")];
    let servers = answers.map(|(status, body)| WebServer::start(status, body));
    let urls = servers.iter().map(|server| format!("http://{}", server.address));
    let expected = [
        ("passed", "has 1 subject"),
        ("warning", "list subjects"),
        ("failed", "does not answer as a schema registry"),
        ("failed", "does not answer as a schema registry"),
        ("failed", "does not answer as a schema registry"),
        ("failed", "rejected the login"),
        ("failed", "did not answer"),
    ];
    let urls = urls.chain([format!("http://{}", serve.bootstrap)]);
    for (number, (url, (outcome, detail))) in urls.zip(expected).enumerate() {
        let settings = format!("bootstrap.servers={}\nschema.registry.url={url}", serve.bootstrap);
        std::fs::write(home.join("settings"), settings).unwrap();
        run_command(home, &format!("connection import settings --name c{number}")).succeeded();
        let checked = run_command(home, &format!("connection check c{number} --json"));
        let steps: Vec<Value> = serde_json::from_str(&checked.stdout).unwrap();
        let step = steps.iter().find(|step| step["step"] == "Registry").unwrap();
        assert!(step["outcome"] == outcome && step["detail"].as_str().unwrap().contains(detail), "{step}");
        assert_eq!(checked.code, Some(i32::from(outcome == "failed")));
    }
}

#[test]
fn a_broker_passes_and_works_whichever_versions_of_api_versions_it_offers() {
    // MSK Serverless, Kafka 1.x, and a broker that has dropped the older versions.
    for versions in [2..=3, 0..=1, 3..=4] {
        let (home, sandbox) = (tempdir().unwrap(), Sandbox::start(SandboxOptions::default()).unwrap());
        let (home, broker) = (home.path(), LoginBroker::start(sandbox.bootstrap(), "", versions.clone()));
        std::fs::write(home.join("settings"), format!("bootstrap.servers={}", broker.bootstrap())).unwrap();
        run_command(home, "connection import settings --name msk").succeeded();
        run_command(home, "connection check msk").succeeded();
        run_command(home, "topic create t -c msk").succeeded();
        if versions == (2..=3) {
            run(&mut command(home, "produce t --file - -c msk"), "{\"value\":\"proof\"}\n").succeeded();
            assert!(run_command(home, "browse t -c msk").succeeded().contains("proof"));
            run_command(home, "topic delete t --yes -c msk").succeeded();
        }
    }
}

/// `SSL_CERT_FILE` takes the place of the system's store on every system.
#[test]
fn with_no_ca_file_our_client_and_librdkafka_trust_what_the_system_trusts() {
    let home = tempdir().unwrap();
    let (home, _serve) = (home.path(), Serve::start(home.path(), &[]));
    let json = |line| serde_json::from_str::<Value>(&run_command(home, line).succeeded()).unwrap();
    let (key, status) = (json("key create"), json("status --json"));
    let settings = format!(
        "bootstrap.servers={}\nsasl.username={}\nsasl.password={}",
        status["sasl_bootstrap"], key["user"], key["password"]
    );
    std::fs::write(home.join("settings"), settings).unwrap();
    let untrusted = run_command(home, "topic list --config settings");
    assert!(untrusted.stderr.contains("is not trusted"), "{untrusted:?}");
    for line in ["topic create t", "produce t --file -", "topic delete t --yes"] {
        let mut command = command(home, &format!("{line} --config settings"));
        run(command.env("SSL_CERT_FILE", status["ca_file"].as_str().unwrap()), "{\"value\":1}\n").succeeded();
    }
}

#[test]
fn https_trusts_what_the_system_trusts_beside_the_connections_own_ca() {
    let homes = [(); 2].map(|()| tempdir().unwrap());
    let _serves = homes.each_ref().map(|home| Serve::start(home.path(), &[]));
    let status =
        |home| serde_json::from_str::<Value>(&run_command(home, "status --json").succeeded()).unwrap();
    let (home, own, other) = (homes[0].path(), status(homes[0].path()), status(homes[1].path()));
    let settings = format!(
        "bootstrap.servers={}\nsecurity.protocol=PLAINTEXT\nssl.ca.location={}\nschema.registry.url={}",
        own["bootstrap"], own["ca_file"], other["https_url"]
    );
    std::fs::write(home.join("settings"), settings).unwrap();
    run_command(home, "connection import settings --name c").succeeded();
    assert!(run_command(home, "connection check c").stdout.contains("did not answer ("));
    let mut check = command(home, "connection check c");
    let trusted = run(check.env("SSL_CERT_FILE", other["ca_file"].as_str().unwrap()), "").stdout;
    // The port is not a registry's, but the check only finds that out after TLS has succeeded.
    assert!(trusted.contains("Registry") && !trusted.contains("did not answer ("), "{trusted}");
}

#[test]
fn a_connection_that_needs_tls_1_3_refuses_a_broker_without_it() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (home, address) = (tempdir().unwrap(), listener.local_addr().unwrap());
    let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server()).unwrap();
    acceptor.set_max_proto_version(Some(SslVersion::TLS1_2)).unwrap();
    let acceptor = acceptor.build();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let _ = acceptor.accept(client);
        }
    });
    let is_version_refused = |versions: &str| {
        let settings =
            format!("bootstrap.servers={address}\nsecurity.protocol=SSL\nssl.enabled.protocols={versions}");
        std::fs::write(home.path().join("settings"), settings).unwrap();
        run_command(home.path(), "topic list --config settings").stderr.contains("does not offer TLS 1.3")
    };
    assert_eq!(["TLSv1.3", "TLSv1.2,TLSv1.3"].map(is_version_refused), [true, false]);
}
