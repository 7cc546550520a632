use std::time::Instant;

use super::classic_groups::{GROUP, Member};
use super::*;
use crate::common::control::{Effect, Fault};
use crate::common::limits::TRAFFIC_EXCHANGES_MAX;
use crate::common::wire::messages::*;
use crate::common::wire::{ApiKey, KafkaString};
use crate::server::broker::api::REFUSABLE;

impl TestBroker {
    pub(super) fn fault(&self, fault: Fault) {
        self.broker.faults.add(fault, self.broker.now_ms()).unwrap();
    }
}

fn error(name: &str) -> Fault {
    Effect::Error { error: name.to_owned() }.into()
}

fn named(text: &str) -> Option<String> {
    Some(text.to_owned())
}

fn started() -> (TestBroker, TestClient) {
    let broker = TestBroker::start(Plan::MessageHub);
    let mut client = broker.connect();
    ["orders", "other"].into_iter().for_each(|topic| client.create(topic, 1, &[]));
    (broker, client)
}

fn write(client: &mut TestClient, topic: &str) -> i16 {
    client.produce(topic, &samples::batch(NOW, &["a"])).error_code
}

#[test]
fn an_error_hits_only_what_it_names_for_as_long_as_it_says_and_stores_nothing() {
    let (broker, mut client) = started();
    broker.fault(Fault {
        topic: named("orders"),
        request: named("produce"),
        count: Some(2),
        ..error("not leader or follower")
    });
    broker.fault(Fault { client: named("someone else"), ..error("19") });
    assert_eq!(["other", "orders", "orders", "orders"].map(|topic| write(&mut client, topic)), [0, 6, 6, 0]);
    assert_eq!(client.values("orders", 0).len(), 1);

    broker.fault(Fault { duration_ms: Some(1000), ..error("REQUEST_TIMED_OUT") });
    assert_eq!((write(&mut client, "other"), client.fetch("other", 0).error_code), (7, 7));
    broker.clock.advance(1000);
    let active = broker.broker.faults.list(NOW + 1000).iter().filter(|fault| !fault.is_spent).count();
    assert_eq!((write(&mut client, "other"), active), (0, 1));
}

#[test]
fn a_share_hits_some_and_spares_some() {
    let (broker, mut client) = started();
    broker.fault(Fault { share: Some(0.25), ..error("7") });
    let hits = (0..600).filter(|_| write(&mut client, "orders") != 0).count();
    assert!((75..=225).contains(&hits), "{hits} is over seven standard deviations off");
}

#[test]
fn every_request_that_may_be_given_an_error_gets_it() {
    use crate::common::wire::messages::{
        list_offsets_request::*, offset_commit_request::*, txn_offset_commit_request::*,
    };
    let (broker, mut client) = started();
    let (orders, group) = (text("orders"), text(GROUP));
    let mut tried = Vec::new();
    macro_rules! each {
        ($($version:literal $request:expr;)*) => {$({
            let request = $request;
            let key = client.header_of(&request);
            broker.fault(Fault { request: Some(format!("{key:?}")), count: Some(1), ..error("BROKER_NOT_AVAILABLE") });
            client.call($version, &request);
            let last = broker.broker.read_traffic(0).exchanges.pop().unwrap();
            assert_eq!((last.request, last.problem.unwrap().error), (format!("{key:?}"), "BROKER_NOT_AVAILABLE".to_owned()));
            tried.push(key);
        })*};
    }
    each! {
        11 produce_request("orders", [samples::bytes(&samples::batch(NOW, &["a"]))]);
        12 fetch_request("orders", 0);
        7 ListOffsetsRequestData::default().with_topics(vec![ListOffsetsTopic::default().with_name(orders.clone()).with_partitions(vec![Default::default()])]);
        12 MetadataRequestData::default().with_topics(Some(vec![metadata_request::MetadataRequestTopic::default().with_name(Some(orders.clone()))]));
        9 OffsetCommitRequestData::default().with_topics(vec![OffsetCommitRequestTopic::default().with_name(orders.clone()).with_partitions(vec![Default::default()])]);
        7 OffsetFetchRequestData::default().with_group_id(group.clone());
        4 FindCoordinatorRequestData::default().with_coordinator_keys(vec![group.clone()]);
        2 JoinGroupRequestData::default();
        4 HeartbeatRequestData::default();
        2 LeaveGroupRequestData::default();
        5 SyncGroupRequestData::default();
        7 CreateTopicsRequestData::default().with_topics(vec![new_topic("new", 1, &[])]);
        5 DeleteTopicsRequestData::default().with_topic_names(vec![orders.clone()]);
        3 CreatePartitionsRequestData::default().with_topics(vec![Default::default()]);
        4 InitProducerIdRequestData::default();
        3 AddOffsetsToTxnRequestData::default();
        3 EndTxnRequestData::default();
        3 TxnOffsetCommitRequestData::default().with_topics(vec![TxnOffsetCommitRequestTopic::default().with_name(orders.clone()).with_partitions(vec![Default::default()])]);
        1 ConsumerGroupHeartbeatRequestData::default();
        1 ShareGroupHeartbeatRequestData::default();
        1 ShareFetchRequestData::default();
        1 ShareAcknowledgeRequestData::default();
    }
    assert_eq!((&tried[..], client.topics().len()), (REFUSABLE, 2));
}

impl TestClient {
    fn header_of<R: Request>(&self, _: &R) -> ApiKey {
        R::KEY
    }
}

#[test]
fn a_dropped_connection_writes_nothing_and_a_lost_reply_writes() {
    for (effect, stored) in [(Effect::Disconnect, 0), (Effect::LoseReply, 1)] {
        let (broker, mut client) = started();
        broker.fault(Fault { count: Some(1), ..effect.into() });
        client.send(11, &produce_request("orders", [samples::bytes(&samples::batch(NOW, &["a"]))]));
        assert!(client.read_frame().is_none());
        assert_eq!(broker.connect().values("orders", 0).len(), stored);
    }
}

#[test]
fn latency_holds_a_request_back_for_at_least_its_time() {
    let (broker, mut client) = started();
    broker.fault(Effect::Latency { ms: 40 }.into());
    let started = Instant::now();
    assert!(write(&mut client, "orders") == 0 && started.elapsed() >= Duration::from_millis(40));
}

#[test]
fn a_forced_rebalance_happens_once() {
    let (broker, mut client) = started();
    let member_id: KafkaString = Member::alone(&broker).id();
    let heartbeat = HeartbeatRequestData::default()
        .with_group_id(text(GROUP))
        .with_member_id(member_id)
        .with_generation_id(1);
    assert_eq!(client.call(4, &heartbeat).error_code, 0);
    broker.fault(Effect::Rebalance.into());
    assert_eq!(client.call(4, &heartbeat).error_code, ErrorCode::RebalanceInProgress.code());
    let listed = broker.broker.faults.list(NOW);
    assert_eq!(Vec::from_iter(listed.iter().map(|fault| (fault.hits, fault.is_spent))), [(1, true)]);
}

#[test]
fn a_fault_that_cannot_work_is_refused_with_what_can() {
    let broker = TestBroker::start(Plan::Open);
    for (fault, word) in [
        (error("NO_SUCH_THING"), "NOT_LEADER_OR_FOLLOWER"),
        (Fault { request: named("ApiVersions"), ..error("6") }, "Produce, Fetch"),
        (Fault { request: named("Prodoos"), ..Effect::Disconnect.into() }, "Produce, Fetch"),
        (Fault { share: Some(f64::NAN), ..error("6") }, "100%"),
        (Fault { request: named("JoinGroup"), topic: named("orders"), ..error("6") }, "do not name a topic"),
        (Effect::Latency { ms: -1 }.into(), "1 ms"),
    ] {
        assert!(broker.broker.faults.add(fault, NOW).unwrap_err().message.contains(word));
    }
}

#[test]
fn traffic_keeps_refusals_always_the_rest_while_watched_and_never_a_password() {
    let (broker, mut client) = started();
    assert_eq!(client.try_create("huge", 500, &[]), ErrorCode::PolicyViolation);
    write(&mut client, "orders");
    let page = broker.broker.read_traffic(0);
    let [refused] = &page.exchanges[..] else { panic!("{page:?}") };
    assert!(
        refused.matches("createtopics huge policy")
            && refused.problem.as_ref().unwrap().explanation.contains("100 partitions")
    );

    let key = broker.key("team");
    let mut holder = broker.log_in(&key);
    holder.topics();
    assert!(!broker.accepts(&format!("{key}x")));
    write(&mut client, "orders");
    let page = broker.broker.read_traffic(page.last);
    assert!(page.exchanges.iter().any(|exchange| exchange.matches("produce orders test")));
    assert!(page.connections.iter().any(|one| one.key.as_deref() == Some(&key[..16]) && one.space == "team"));
    assert!(!format!("{page:?}").contains(&key[16..]));

    (0..TRAFFIC_EXCHANGES_MAX + 7).for_each(|_| broker.broker.traffic.record(Default::default()));
    let page = broker.broker.read_traffic(page.last);
    assert!(page.exchanges.len() == TRAFFIC_EXCHANGES_MAX && page.skipped >= 7);
}
