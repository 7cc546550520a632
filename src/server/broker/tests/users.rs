use base64::prelude::*;
use openssl::hash::MessageDigest;

use super::acls::acl;
use super::spaces::handshake;
use super::*;
use crate::common::scram::{ScramKeys, mask};
use crate::common::wire::messages::alter_user_scram_credentials_request::*;
use crate::common::wire::messages::*;

fn salted(password: &str) -> Vec<u8> {
    let mut salted = vec![0; 32];
    openssl::pkcs5::pbkdf2_hmac(password.as_bytes(), b"salt", 4096, MessageDigest::sha256(), &mut salted)
        .unwrap();
    salted
}

pub fn user_request(name: &str, password: &str) -> AlterUserScramCredentialsRequestData {
    let credential = ScramCredentialUpsertion {
        name: text(name),
        mechanism: 1,
        iterations: 4096,
        salt: Bytes::from_static(b"salt"),
        salted_password: salted(password).into(),
        ..Default::default()
    };
    AlterUserScramCredentialsRequestData::default().with_upsertions(vec![credential])
}

impl TestClient {
    /// Returns how long the login lasts.
    fn scram(&mut self, name: &str, password: &str) -> Result<i64, ErrorCode> {
        assert_eq!(self.call(1, &handshake("SCRAM-SHA-256")).error_code, 0);
        let mut send = |message: String| {
            let response =
                self.call(2, &SaslAuthenticateRequestData::default().with_auth_bytes(message.into()));
            if response.error_code == 0 { Ok(response) } else { Err(ErrorCode::from(response.error_code)) }
        };
        let first = format!("n={name},r=nonce");
        let challenge = String::from_utf8(send(format!("n,,{first}"))?.auth_bytes.into()).unwrap();
        let (last, digest) =
            (format!("c=biws,{}", challenge.split(',').next().unwrap()), MessageDigest::sha256());
        let keys = ScramKeys::new(digest, &salted(password)).unwrap();
        let proof = mask(digest, &keys.stored, &format!("{first},{challenge},{last}"), &keys.client).unwrap();
        Ok(send(format!("{last},p={}", BASE64_STANDARD.encode(proof)))?.session_lifetime_ms)
    }
}

#[test]
fn a_user_logs_in_to_the_space_that_made_it_and_its_password_is_not_stored() {
    let broker = TestBroker::start(Plan::Open);
    let mut team = broker.log_in(&broker.key("team"));
    team.create("ours", 1, &[]);
    assert_eq!(team.call(0, &user_request("alice", "secret")).results[0].error_code, 0);
    let mut other = broker.connect();
    assert_eq!(
        other.call(0, &user_request("alice", "mine")).results[0].error_code,
        ErrorCode::UnacceptableCredential.code()
    );
    assert!(other.call(0, &DescribeUserScramCredentialsRequestData::default()).results.is_empty());

    let broker = broker.kill_and_restart();
    for (name, password) in [("alice", "mine"), ("bob", "secret"), ("", "")] {
        assert_eq!(
            broker.connect_to_login_listener().scram(name, password),
            Err(ErrorCode::SaslAuthenticationFailed)
        );
    }
    let mut alice = broker.connect_to_login_listener();
    assert_eq!((alice.scram("alice", "secret"), alice.topics()), (Ok(0), vec!["ours".to_owned()]));
    broker.disk.edit(
        broker.broker.space("team").unwrap().dir().join("access.json").to_str().unwrap(),
        |bytes| {
            let stored = String::from_utf8_lossy(bytes);
            assert!(stored.contains("alice") && !stored.contains(&BASE64_STANDARD.encode(salted("secret"))));
        },
    );
}

#[test]
fn acls_know_a_user_by_name() {
    let broker = TestBroker::start(Plan::Open);
    broker.connect().create("orders", 1, &[]);
    broker.set_acls([acl("allow User:alice Read Topic orders")]);
    for (name, visible) in [("alice", 1), ("bob", 0)] {
        broker.connect().call(0, &user_request(name, "secret"));
        let mut client = broker.connect_to_login_listener();
        client.scram(name, "secret").unwrap();
        assert_eq!(client.topics().len(), visible);
    }
}

#[test]
fn a_login_expires_unless_the_same_user_repeats_it() {
    let broker = TestBroker::start_with(|options| {
        options.static_configs.insert("connections.max.reauth.ms".into(), "60000".into());
    });
    let [mut renewed, mut swapped, mut idle] = ["alice", "bob", "carol"].map(|name| {
        broker.connect().call(0, &user_request(name, "secret"));
        let mut client = broker.connect_to_login_listener();
        assert_eq!(client.scram(name, "secret"), Ok(60_000));
        client
    });
    broker.wait(50_000);
    assert_eq!(renewed.scram("alice", "secret"), Ok(60_000));
    assert_eq!(swapped.scram("alice", "secret"), Err(ErrorCode::SaslAuthenticationFailed));
    broker.wait(50_000);
    assert!(renewed.topics().is_empty());
    idle.send(12, &MetadataRequestData::default());
    assert!(idle.read_frame().is_none());
}
