use super::classic_groups::GROUP;
use super::offsets::outsider;
use super::*;
use crate::common::configs::{PlanLimits, PlanRules};
use crate::common::limits::LOGIN_FRAME_BYTES_MAX;
use crate::common::units::{DAY_MS, HOUR_MS};
use crate::common::wire::messages::metadata_request::*;
use crate::common::wire::messages::{
    ApiVersionsRequestData, DescribeLogDirsRequestData, InitProducerIdRequestData,
    ListConfigResourcesRequestData, ListTransactionsRequestData, SaslAuthenticateRequestData,
    SaslHandshakeRequestData,
};
use crate::server::storage::Disk;

impl TestBroker {
    /// A key of the space, which is created if need be.
    pub(super) fn key(&self, space: &str) -> String {
        if self.broker.space(space).is_none() {
            self.broker.create_space(space, Plan::MessageHub.into()).unwrap();
        }
        self.broker.create_key(&self.broker.space(space).unwrap(), "").unwrap().api_key.0
    }

    /// To a listener that needs a login, with no TLS in the way.
    pub(super) fn connect_to_login_listener(&self) -> TestClient {
        let socket = self._runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let stream = TcpStream::connect(socket.local_addr().unwrap()).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        self._runtime.spawn(
            Listener {
                broker: self.broker.clone(),
                kind: ListenerKind::Console,
                advertised_host: None,
                node: 1,
                ports: self.ports.clone(),
            }
            .serve(socket),
        );
        TestClient { stream, sent: 0 }
    }

    fn try_log_in(&self, user: &str, password: &str) -> Result<TestClient, ErrorCode> {
        let mut client = self.connect_to_login_listener();
        assert_eq!(client.call(1, &handshake("PLAIN")).error_code, 0);
        let token =
            SaslAuthenticateRequestData::default().with_auth_bytes(format!("\0{user}\0{password}").into());
        match client.call(2, &token).error_code {
            0 => Ok(client),
            code => {
                assert!(client.read_frame().is_none());
                Err(code.into())
            }
        }
    }

    pub(super) fn log_in(&self, key: &str) -> TestClient {
        self.try_log_in(&key[..16], &key[16..]).unwrap()
    }

    pub(super) fn accepts(&self, key: &str) -> bool {
        self.try_log_in("token", key).is_ok()
    }
}

impl TestClient {
    pub(super) fn topics(&mut self) -> Vec<String> {
        let all = self.call(12, &MetadataRequestData::default().with_topics(None));
        all.topics.iter().map(|topic| topic.name.as_ref().unwrap().to_string()).collect()
    }
}

pub fn handshake(mechanism: &str) -> SaslHandshakeRequestData {
    SaslHandshakeRequestData::default().with_mechanism(text(mechanism))
}

#[test]
fn a_key_has_message_hubs_shape_works_both_ways_and_is_stored_as_a_hash() {
    let broker = TestBroker::start(Plan::Open);
    let key = broker.key("team");
    assert!(key.len() == 48 && key.bytes().all(|byte| byte.is_ascii_alphanumeric()), "{key}");
    let broker = broker.kill_and_restart();
    assert!(broker.accepts(&key) && broker.try_log_in(&key[..16], &key[16..]).is_ok());
    let wrong = format!("{}{}", &key[16..47], if key.ends_with('a') { 'b' } else { 'a' });
    for (user, password) in
        [(&key[..16], &*wrong), (&key[..17], &key[17..]), ("token", &key[16..]), ("team", ""), ("", "é")]
    {
        assert_eq!(broker.try_log_in(user, password).err(), Some(ErrorCode::SaslAuthenticationFailed));
    }
    broker
        .disk
        .edit("/data/keys.json", |bytes| assert!(!String::from_utf8_lossy(bytes).contains(&key[16..])));
}

#[test]
fn after_a_version_0_handshake_the_token_comes_bare() {
    let broker = TestBroker::start(Plan::Open);
    let key = broker.key("team");
    for (password, is_right) in [(&key[16..], true), ("wrong", false)] {
        let mut client = broker.connect_to_login_listener();
        assert_eq!(client.call(0, &handshake("PLAIN")).error_code, 0);
        let token = format!("\0{}\0{password}", &key[..16]);
        client.stream.write_all(&[&(token.len() as i32).to_be_bytes(), token.as_bytes()].concat()).unwrap();
        assert_eq!(client.read_frame(), is_right.then(Bytes::new));
        assert!(!is_right || client.topics().is_empty());
    }
}

#[test]
fn nothing_but_the_handshake_is_served_before_login() {
    let broker = TestBroker::start(Plan::Open);
    for handshake_done in [false, true] {
        let mut client = broker.connect_to_login_listener();
        assert_eq!(client.call(3, &ApiVersionsRequestData::default()).error_code, 0);
        if handshake_done {
            client.call(1, &handshake("PLAIN"));
        }
        client.send(7, &CreateTopicsRequestData::default().with_topics(vec![new_topic("sneaked", 1, &[])]));
        assert!(client.read_frame().is_none());
    }
    assert!(broker.connect().topics().is_empty());

    let mut client = broker.connect_to_login_listener();
    let refused = client.call(1, &handshake("GSSAPI"));
    assert_eq!(
        (refused.error_code.into(), refused.mechanisms),
        (ErrorCode::UnsupportedSaslMechanism, ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"].map(text).into())
    );
    let mut client = broker.connect_to_login_listener();
    client.stream.write_all(&(LOGIN_FRAME_BYTES_MAX as i32 + 1).to_be_bytes()).unwrap();
    assert!(client.read_frame().is_none());
}

#[test]
fn no_request_shows_or_touches_another_space() {
    let broker = TestBroker::start(Plan::MessageHub);
    let (mut ours, mut theirs) = (broker.log_in(&broker.key("ours")), broker.log_in(&broker.key("theirs")));
    ours.create("orders", 100, &[]);
    ours.produce("orders", &samples::batch(NOW, &["secret"]));
    ours.commit(outsider(), "orders", 1);
    let start = InitProducerIdRequestData::default()
        .with_transactional_id(Some(text("t")))
        .with_transaction_timeout_ms(1000);
    assert_eq!(ours.call(4, &start).error_code, 0);
    let id = ours.call(12, &MetadataRequestData::default().with_topics(None)).topics[0].topic_id;

    for other in [&mut theirs, &mut broker.connect()] {
        assert!(other.topics().is_empty() && other.groups().is_empty());
        assert!(other.call(0, &ListTransactionsRequestData::default()).transaction_states.is_empty());
        assert!(
            other.call(4, &DescribeLogDirsRequestData::default().with_topics(None)).results[0]
                .topics
                .is_empty()
        );
        assert!(
            other
                .call(1, &ListConfigResourcesRequestData::default().with_resource_types(vec![2]))
                .config_resources
                .is_empty()
        );
        let mut by_id = fetch_request("", 0);
        by_id.topics[0].topic_id = id;
        assert_eq!(
            other.call(13, &by_id).responses[0].partitions[0].error_code,
            ErrorCode::UnknownTopicId.code()
        );
        assert_eq!(other.delete("orders"), ErrorCode::UnknownTopicOrPartition);
        other.create("orders", 100, &[]);
        assert!(other.values("orders", 0).is_empty());
        assert_eq!(other.committed(GROUP, "orders"), Ok(-1));
        assert_eq!(other.call(4, &start).producer_epoch, 0, "the same transactional id fences nobody");
    }
    assert_eq!(
        (ours.values("orders", 0), ours.committed(GROUP, "orders")),
        (vec!["secret".to_owned()], Ok(1))
    );
}

#[test]
fn a_key_holder_cannot_change_what_other_spaces_get() {
    let broker = TestBroker::start(Plan::Open);
    let mut holder = broker.log_in(&broker.key("default"));
    for (kind, name, key, value) in
        [(4, "1", "message.max.bytes", "5"), (4, "", "message.max.bytes", "5"), (8, "1", "root", "OFF")]
    {
        assert_eq!(holder.alter(kind, name, &[(0, key, value)]), ErrorCode::ClusterAuthorizationFailed);
    }
    holder.create("orders", 1, &[]);
    assert_eq!(holder.config("orders", "max.message.bytes").0, "1048588");
}

#[test]
fn revoking_a_key_ends_its_connections_even_in_a_long_poll_and_spares_the_others() {
    let broker = TestBroker::start(Plan::Open);
    let (key, other_key) = (broker.key("team"), broker.key("team"));
    let (mut idle, mut polling, mut other) =
        (broker.log_in(&key), broker.log_in(&key), broker.log_in(&other_key));
    polling.create("orders", 1, &[]);
    polling.send(12, &fetch_request("orders", 0).with_max_wait_ms(600_000));
    broker.broker.revoke_key(&key[..16]).unwrap();
    assert!(idle.read_frame().is_none() && polling.read_frame().is_none());
    assert_eq!(other.topics(), ["orders"]);
    assert!(!broker.accepts(&key) && !broker.kill_and_restart().accepts(&key));
}

#[test]
fn a_deleted_space_takes_its_data_keys_and_connections_along() {
    let broker = TestBroker::start(Plan::Open);
    let key = broker.key("team");
    let (mut client, space) = (broker.log_in(&key), broker.broker.space("team").unwrap());
    client.create("orders", 1, &[]);
    broker.broker.delete_space(&space).unwrap();
    assert!(client.read_frame().is_none() && broker.disk.list(space.dir()).is_err());
    let again = broker.key("team");
    let broker = broker.kill_and_restart();
    assert!(!broker.accepts(&key) && broker.log_in(&again).topics().is_empty());
    assert!(broker.broker.delete_space(&broker.broker.anonymous().space).is_err());
    for name in ["TEAM", "", "../up", "-x", &"n".repeat(65)] {
        assert!(broker.broker.create_space(name, PlanRules::Open).is_err(), "{name}");
    }
}

#[test]
fn edited_numbers_bind_new_topics_outlast_a_restart_and_delete_nothing() {
    let broker = TestBroker::start(Plan::MessageHub);
    let mut client = broker.connect();
    client.create("older", 1, &[]);
    client.produce("older", &samples::batch(NOW, &["kept"]));
    let limits = PlanLimits { partitions_max: 2, retention_default_ms: HOUR_MS, ..PlanLimits::MESSAGE_HUB };
    broker.broker.admin(&broker.broker.anonymous().space).set_plan(PlanRules::MessageHub(limits)).unwrap();

    let (disk, clock) = (broker.disk.clone(), broker.clock.clone());
    drop(broker);
    let broker = TestBroker::open(Some(Plan::MessageHub), disk, clock);
    let mut client = broker.connect();
    assert_eq!([2, 1].map(|count| client.try_create("newer", count, &[]).code()), [44, 0]);
    assert_eq!(
        ["older", "newer"].map(|topic| client.config(topic, "retention.ms").0),
        [DAY_MS, HOUR_MS].map(|ms| ms.to_string())
    );
    broker.wait(2 * HOUR_MS);
    assert_eq!(client.values("older", 0), ["kept"]);
}
