//! Proxies, time-outs, and what the check says about certificates. The interop tests cover SSH.

use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;

use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::PKey;
use openssl::ssl::{SslAcceptor, SslMethod};
use openssl::x509::extension::SubjectAlternativeName;
use openssl::x509::{X509, X509NameBuilder};
use serde_json::Value;
use tempfile::{TempDir, tempdir};

use super::far_end::FarEnd;
use super::web_server::WebServer;
use super::{Keyring, command, open_window, run_command};
use crate::support::process::{Serve, run};
use crate::support::window::assert_in_no_file;

/// A sandbox that advertises a name which only the far end knows, and its address by that name.
fn far_sandbox() -> (TempDir, Serve, String) {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &["--advertise", "kafka-1.far.test"]);
    let bootstrap = format!("kafka-1.far.test:{}", serve.bootstrap.rsplit(':').next().unwrap());
    (home, serve, bootstrap)
}

/// Each step as `title outcome detail`.
fn check(home: &Path, name: &str) -> Vec<String> {
    let checked = run_command(home, &format!("connection check {name} --json"));
    let steps: Vec<Value> = serde_json::from_str(&checked.stdout).unwrap();
    let line =
        |step: &Value| ["step", "outcome", "detail"].map(|field| step[field].as_str().unwrap()).join(" ");
    steps.iter().map(line).collect()
}

#[test]
fn brokers_the_registry_and_token_endpoints_are_all_reached_by_name_through_the_proxy() {
    let ((home, _serve, bootstrap), proxy) = (far_sandbox(), FarEnd::start(None));
    let (registry, issuer) = (WebServer::start(200, "[]"), WebServer::start(200, r#"{"access_token":"t"}"#));
    let settings = format!(
        "bootstrap.servers={bootstrap}\nschema.registry.url=http://registry.far.test:{}\n\
         bearer.auth.issuer.endpoint.url=http://issuer.far.test:{}/token\nbearer.auth.client.id=a\nbearer.auth.client.secret=b",
        registry.address.port(),
        issuer.address.port()
    );
    std::fs::write(home.path().join("settings"), settings).unwrap();
    let through = |line: &str, input: &str| {
        run(&mut command(home.path(), &format!("{line} --config settings --socks {}", proxy.address)), input)
            .succeeded()
    };
    through("topic create t", "");
    through("produce t --file -", "{\"value\":\"proof\"}\n");
    assert!(through("browse t", "").contains("proof"));
    through("schema list", "");
    assert_eq!(proxy.names(), ["issuer.far.test", "kafka-1.far.test", "registry.far.test"]);
    assert_eq!(issuer.requests()[0], "POST /token HTTP/1.1");
}

#[test]
fn the_check_tells_a_broken_proxy_from_a_broker_that_the_proxy_cannot_reach() {
    let ((home, _serve, bootstrap), open, guarded) =
        (far_sandbox(), FarEnd::start(None), FarEnd::start(Some("p")));
    let web_server = TcpListener::bind("127.0.0.1:0").unwrap();
    let web_address = web_server.local_addr().unwrap();
    std::thread::spawn(move || {
        let mut client = web_server.accept().unwrap().0;
        std::io::Write::write_all(&mut client, b"HTTP/1.1 400 Bad Request\r\n\r\n").unwrap();
        std::io::copy(&mut client, &mut std::io::sink())
    });
    std::fs::write(home.path().join("settings"), "bootstrap.servers=unused:1").unwrap();
    let cases = [
        (open.address, &*bootstrap, "Permissions passed", ""),
        (open.address, "typo.test:9092", "TCP failed", "the host was not found"),
        (guarded.address, &bootstrap, "Tunnel failed", "requires a login"),
        (web_address, &bootstrap, "Tunnel failed", "does not answer as a SOCKS5 proxy"),
    ];
    for (number, (proxy, bootstrap, start, detail)) in cases.into_iter().enumerate() {
        let line = format!("connection import settings --name c{number} -b {bootstrap} --socks {proxy}");
        run_command(home.path(), &line).succeeded();
        let steps = check(home.path(), &format!("c{number}"));
        let last = steps.last().unwrap();
        assert!(last.starts_with(start) && last.contains(detail), "{steps:?}");
    }
}

#[test]
fn a_proxys_wrong_password_is_sent_once_and_the_right_one_is_kept_in_the_keyring() {
    let ((home, _serve, bootstrap), proxy) = (far_sandbox(), FarEnd::start(Some("hunter2")));
    let line =
        format!("topic list -b {bootstrap},two.far.test:1,three.far.test:1 --socks ann@{}", proxy.address);
    assert!(run_command(home.path(), &line).stderr.contains("HUBDECK_PROXY_PASSWORD"));
    let refused = run(command(home.path(), &line).env("HUBDECK_PROXY_PASSWORD", "wrong"), "");
    assert!(refused.stderr.contains("rejected the user name ann") && proxy.rejected() == 1, "{refused:?}");

    let (home, keyring) = (tempdir().unwrap(), Arc::<Keyring>::default());
    let mut window = open_window(home.path(), &keyring);
    window.start_adding_cluster("far", &bootstrap, "PLAINTEXT", None);
    window.click("Network");
    window.click("SOCKS5 proxy");
    window.fill("Proxy", &proxy.address.to_string());
    window.fill("Proxy user name", "ann");
    window.fill("Proxy password", "hunter2");
    window.click("Test connection");
    window.see(&format!("Connected to the proxy {}", proxy.address));
    window.see("Connected to 1 broker");
    window.click("Save");
    window.see("Saved far");
    window.create_topic("by-proxy", "1");
    assert_eq!(keyring.values(), ["hunter2"]);
    assert_in_no_file(home.path(), "hunter2");
}

#[test]
fn a_jump_host_that_looks_like_an_option_is_refused_before_ssh_starts() {
    let home = tempdir().unwrap();
    let refused = run_command(home.path(), "topic list -b 127.0.0.1:1 --ssh=-V");
    assert!(refused.code == Some(1) && refused.stderr.contains("Write the jump host as"), "{refused:?}");
}

#[test]
fn a_broker_that_is_slower_than_the_default_time_out_is_reached_with_a_longer_one() {
    let (home, sandbox) =
        (tempdir().unwrap(), hubdeck::Sandbox::start(hubdeck::SandboxOptions::default()).unwrap());
    let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), sandbox.bootstrap().to_owned());
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten().take(2) {
            let server = std::net::TcpStream::connect(&target).unwrap();
            for (mut from, mut to) in
                [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
            {
                std::thread::spawn(move || {
                    std::thread::sleep(std::time::Duration::from_secs(9));
                    std::io::copy(&mut from, &mut to)
                });
            }
        }
    });
    let list = |timeout: &str| {
        run_command(home.path(), &format!("broker list -b {address} --connect-timeout {timeout}"))
    };
    assert!(list("1s").stderr.contains("in time"));
    list("1m").succeeded();
    let refused = list("5h");
    assert!(refused.code == Some(2) && refused.stderr.contains("from 1 s to 4 min"), "{refused:?}");
}

/// Writes the self-signed certificate to `ca.pem`. It was issued a year ago.
fn acceptor(home: &Path, host: &str, days_left: u32) -> SslAcceptor {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
    let key = PKey::from_ec_key(EcKey::generate(&curve).unwrap()).unwrap();
    let mut name = X509NameBuilder::new().unwrap();
    name.append_entry_by_text("CN", "broker").unwrap();
    let (name, mut builder) = (name.build(), X509::builder().unwrap());
    builder.set_version(2).unwrap();
    builder.set_subject_name(&name).unwrap();
    builder.set_issuer_name(&name).unwrap();
    builder.set_pubkey(&key).unwrap();
    let a_year_ago = jiff::Timestamp::now().as_second() - 365 * 24 * 3600;
    builder.set_not_before(&Asn1Time::from_unix(a_year_ago as _).unwrap()).unwrap();
    builder.set_not_after(&Asn1Time::days_from_now(days_left).unwrap()).unwrap();
    let names = SubjectAlternativeName::new().dns(host).build(&builder.x509v3_context(None, None)).unwrap();
    builder.append_extension(names).unwrap();
    builder.sign(&key, MessageDigest::sha256()).unwrap();
    let certificate = builder.build();
    std::fs::write(home.join("ca.pem"), certificate.to_pem().unwrap()).unwrap();
    let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server()).unwrap();
    acceptor.set_certificate(&certificate).unwrap();
    acceptor.set_private_key(&key).unwrap();
    acceptor.build()
}

#[test]
fn a_partial_wildcard_matches_and_a_certificate_that_expires_soon_is_a_warning() {
    let (home, _serve, bootstrap) = far_sandbox();
    let settings = format!("bootstrap.servers={bootstrap}\nsecurity.protocol=SSL\nssl.ca.location=ca.pem");
    std::fs::write(home.path().join("settings"), settings).unwrap();
    let problems = |name: &str, host: &str, days_left: u32| {
        let proxy = FarEnd::with_tls(acceptor(home.path(), host, days_left));
        run_command(
            home.path(),
            &format!("connection import settings --name {name} --socks {}", proxy.address),
        )
        .succeeded();
        let steps = check(home.path(), name).into_iter();
        Vec::from_iter(steps.filter(|step| step.split(' ').all(|word| word != "passed")))
    };
    assert_eq!(problems("good", "kafka*.far.test", 40), [""; 0]);
    let other = problems("other", "zookeeper*.far.test", 40);
    assert!(other[0].starts_with("TLS failed") && other[0].contains("hostname mismatch"), "{other:?}");
    let soon = problems("soon", "kafka*.far.test", 10);
    let warning = format!("Certificate warning The certificate of {bootstrap} expires in 9 days");
    assert!(soon.len() == 1 && soon[0].starts_with(&warning), "{soon:?}");
}
