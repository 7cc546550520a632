//! Several simulated brokers.

use super::classic_groups::GROUP;
use super::offsets::outsider;
use super::*;
use crate::common::configs::{BROKER_RESOURCE, TOPIC_RESOURCE};
use crate::common::control::BrokerState::{self, Hung, Lagging, Stopped, Up};
use crate::common::wire::messages::*;

const NO_LEADER: i32 = -1;

/// Three brokers, and a topic whose one partition lies on `replicas`.
fn started(replicas: &[i32], configs: &[(&str, &str)]) -> TestBroker {
    let broker = TestBroker::start_with(|options| options.brokers = 3);
    let assignment = CreatableReplicaAssignment::default().with_broker_ids(replicas.into());
    let topic = new_topic("orders", -1, configs).with_assignments(vec![assignment]);
    assert_eq!(
        broker.connect().call(7, &CreateTopicsRequestData::default().with_topics(vec![topic])).topics[0]
            .error_code,
        0
    );
    broker
}

impl TestBroker {
    fn set(&self, id: i32, state: BrokerState) {
        self.broker.set_broker_state(id, state);
    }

    fn connect_to_any(&self) -> TestClient {
        self.connect_to((1..).find(|id| matches!(self.broker.nodes.state(*id), Up | Lagging)).unwrap())
    }

    fn partitions(&self, topic: &str) -> Vec<metadata_response::MetadataResponsePartition> {
        let topic = metadata_request::MetadataRequestTopic::default().with_name(Some(text(topic)));
        self.connect_to_any()
            .call(12, &MetadataRequestData::default().with_topics(Some(vec![topic])))
            .topics
            .remove(0)
            .partitions
    }

    /// The leader and the in-sync set.
    fn placement(&self) -> (i32, Vec<i32>) {
        let partition = self.partitions("orders").remove(0);
        (partition.leader_id, partition.isr_nodes)
    }

    fn write_at(&self, id: i32, acks: i16) -> ErrorCode {
        let request =
            produce_request("orders", [samples::bytes(&samples::batch(NOW, &["a"]))]).with_acks(acks);
        self.connect_to(id).call(11, &request).responses[0].partition_responses[0].error_code.into()
    }

    fn elect(&self, is_unclean: bool) -> ErrorCode {
        let topic = elect_leaders_request::TopicPartitions::default()
            .with_topic(text("orders"))
            .with_partitions(vec![0]);
        let request = ElectLeadersRequestData::default()
            .with_election_type(is_unclean.into())
            .with_topic_partitions(Some(vec![topic]));
        self.connect_to_any().call(2, &request).replica_election_results[0].partition_result[0]
            .error_code
            .into()
    }

    fn reassign(&self, replicas: Option<&[i32]>) -> ErrorCode {
        use alter_partition_reassignments_request::*;
        let partition = ReassignablePartition::default().with_replicas(replicas.map(Vec::from));
        let topic = ReassignableTopic::default().with_name(text("orders")).with_partitions(vec![partition]);
        let request = AlterPartitionReassignmentsRequestData::default().with_topics(vec![topic]);
        self.connect_to_any().call(0, &request).responses[0].partitions[0].error_code.into()
    }
}

#[test]
fn only_the_leader_takes_writes_and_another_takes_over_when_it_stops() {
    let broker = started(&[2, 3, 1], &[]);
    assert_eq!([1, 2].map(|id| broker.write_at(id, -1)), [ErrorCode::NotLeaderOrFollower, ErrorCode::None]);
    broker.set(2, Stopped);
    assert_eq!((broker.placement(), broker.write_at(3, -1)), ((3, vec![3, 1]), ErrorCode::None));
    assert_eq!(broker.connect_to(3).values("orders", 0), ["a", "a"]);
    let mut stale = fetch_request("orders", 0);
    stale.topics[0].partitions[0].current_leader_epoch = 0;
    assert_eq!(
        broker.connect_to(3).call(12, &stale).responses[0].partitions[0].error_code,
        ErrorCode::FencedLeaderEpoch.code()
    );
    assert_eq!(broker.elect(false), ErrorCode::PreferredLeaderNotAvailable);

    broker.set(2, Up);
    broker.wait(299_000);
    assert_eq!(broker.placement(), (3, vec![2, 3, 1]));
    broker.wait(1000);
    assert_eq!((broker.placement().0, broker.elect(false)), (2, ErrorCode::ElectionNotNeeded));
}

#[test]
fn too_few_replicas_in_sync_refuse_safe_writes_and_hide_the_others() {
    let broker = started(&[1, 2, 3], &[("min.insync.replicas", "2")]);
    broker.set(2, Lagging);
    assert_eq!((broker.placement(), broker.write_at(1, -1)), ((1, vec![1, 3]), ErrorCode::None));
    broker.set(3, Stopped);
    assert_eq!([-1, 1].map(|acks| broker.write_at(1, acks)), [ErrorCode::NotEnoughReplicas, ErrorCode::None]);
    assert_eq!(broker.connect().values("orders", 0), ["a"]);
    broker.set(2, Up);
    assert_eq!(broker.connect().values("orders", 0), ["a", "a"]);
}

#[test]
fn a_partition_is_offline_without_a_replica_in_sync_until_an_unclean_election() {
    let broker = started(&[1, 2], &[]);
    broker.set(2, Lagging);
    broker.set(1, Stopped);
    let partition = broker.partitions("orders").remove(0);
    assert_eq!(
        (partition.leader_id, partition.error_code.into(), partition.offline_replicas),
        (NO_LEADER, ErrorCode::LeaderNotAvailable, vec![1])
    );
    assert_eq!(broker.write_at(2, 1), ErrorCode::NotLeaderOrFollower);
    assert_eq!((broker.elect(true), broker.write_at(2, -1)), (ErrorCode::None, ErrorCode::None));
}

#[test]
fn a_hung_broker_holds_safe_writes_back_until_the_cluster_gives_up_on_it() {
    let broker = started(&[1, 2, 3], &[]);
    let mut stuck = broker.connect_to(2);
    stuck.topics();
    broker.set(2, Hung);
    let unanswered = stuck.send(12, &MetadataRequestData::default());
    assert_eq!(broker.write_at(1, -1), ErrorCode::RequestTimedOut);
    let mut patient = broker.connect();
    let write = patient.send(
        11,
        &produce_request("orders", [samples::bytes(&samples::batch(NOW, &["b"]))]).with_timeout_ms(60_000),
    );
    broker.wait(8999);
    assert_eq!((broker.placement(), broker.connect().values("orders", 0)), ((1, vec![1, 2, 3]), vec![]));
    broker.wait(1);
    assert_eq!(
        patient.receive::<ProduceRequestData>(&write).responses[0].partition_responses[0].error_code,
        0
    );
    assert_eq!(broker.placement(), (1, vec![1, 3]));
    broker.set(2, Up);
    assert_eq!(stuck.receive::<MetadataRequestData>(&unanswered).brokers.len(), 3);
}

#[test]
fn a_group_has_one_coordinator_and_keeps_its_offsets_when_that_moves() {
    let broker = started(&[1, 2, 3], &[]);
    let coordinator = || {
        broker.connect_to_any().call(3, &FindCoordinatorRequestData::default().with_key(text(GROUP))).node_id
    };
    let first = coordinator();
    assert_eq!(broker.connect_to(first % 3 + 1).commit(outsider(), "orders", 7), ErrorCode::NotCoordinator);
    assert_eq!(broker.connect_to(first).commit(outsider(), "orders", 7), ErrorCode::None);
    broker.set(first, Stopped);
    assert_ne!(coordinator(), first);
    assert_eq!(broker.connect_to(coordinator()).committed(GROUP, "orders"), Ok(7));
}

#[test]
fn a_throttled_reassignment_takes_its_time_can_be_cancelled_and_is_stored() {
    let broker = started(&[1, 2], &[("follower.replication.throttled.replicas", "*")]);
    let mut client = broker.connect();
    client.produce("orders", &samples::batch(NOW, &[&"x".repeat(2500)]));
    assert_eq!(
        broker.connect_to(3).alter(
            BROKER_RESOURCE,
            "3",
            &[(0, "follower.replication.throttled.rate", "1000")]
        ),
        ErrorCode::None
    );
    assert_eq!(broker.reassign(Some(&[3, 2])), ErrorCode::None);
    let moving = client
        .call(0, &ListPartitionReassignmentsRequestData::default())
        .topics
        .remove(0)
        .partitions
        .remove(0);
    assert_eq!(
        (moving.replicas, moving.adding_replicas, moving.removing_replicas),
        (vec![3, 2, 1], vec![3], vec![1])
    );
    assert_eq!(
        [broker.reassign(None), broker.reassign(None)],
        [ErrorCode::None, ErrorCode::NoReassignmentInProgress]
    );

    broker.reassign(Some(&[3, 2]));
    broker.wait(2000);
    assert_eq!(broker.placement(), (1, vec![2, 1]));
    broker.wait(1000);
    assert_eq!(broker.placement(), (3, vec![3, 2]));
    client.alter(TOPIC_RESOURCE, "orders", &[(1, "follower.replication.throttled.replicas", "")]);
    broker.reassign(Some(&[2, 1, 3]));
    assert_eq!(broker.kill_and_restart_with(|options| options.brokers = 3).placement(), (2, vec![2, 1, 3]));
}

#[test]
fn a_leader_epoch_never_falls_after_a_kill_or_a_restore() {
    let broker = started(&[1, 2, 3], &[]);
    broker.broker.save_snapshot("early", false).unwrap();
    broker.set(1, Stopped);
    broker.set(2, Stopped);
    let mut last = broker.partitions("orders")[0].leader_epoch;
    assert_eq!(last, 2);
    let broker = broker.kill_and_restart_with(|options| options.brokers = 3);
    for _ in 0..2 {
        let partition = broker.partitions("orders").remove(0);
        assert!(partition.leader_id == 1 && partition.leader_epoch >= last, "{partition:?}");
        last = partition.leader_epoch;
        broker.broker.restore_snapshot("early").unwrap();
    }
}

#[test]
fn leaders_take_turns_replicas_spread_over_racks_and_another_number_of_brokers_loses_nothing() {
    let broker = TestBroker::start_with(|options| {
        (options.brokers, options.racks) = (4, vec!["a".into(), "b".into()])
    });
    let create = |factor| {
        let request = CreateTopicsRequestData::default()
            .with_topics(vec![new_topic("orders", 8, &[]).with_replication_factor(factor)]);
        ErrorCode::from(broker.connect().call(7, &request).topics[0].error_code)
    };
    assert_eq!([create(5), create(2)], [ErrorCode::InvalidReplicationFactor, ErrorCode::None]);
    let partitions = broker.partitions("orders");
    assert!((1..=4).all(|id| partitions.iter().filter(|partition| partition.leader_id == id).count() == 2));
    assert!(
        partitions.iter().all(|partition| partition.replica_nodes.iter().sum::<i32>() % 2 == 1),
        "{partitions:?}"
    );
    broker.write_at(partitions[0].leader_id, -1);

    let broker = broker.kill_and_restart_with(|options| options.brokers = 5);
    assert_eq!(broker.partitions("orders"), partitions);
    let broker = broker.kill_and_restart();
    assert_eq!(
        (broker.placement(), broker.connect().values("orders", 0)),
        ((1, vec![1]), vec!["a".to_owned()])
    );
}

#[test]
fn a_message_hub_space_shows_three_brokers_and_the_first_leads_while_it_can() {
    let broker = TestBroker::start(Plan::MessageHub);
    let mut client = broker.connect();
    client.create("orders", 3, &[]);
    assert_eq!(client.call(12, &MetadataRequestData::default()).brokers.len(), 3);
    assert!(
        broker
            .partitions("orders")
            .iter()
            .all(|partition| (partition.leader_id, partition.isr_nodes.len()) == (1, 3))
    );
    broker.set(1, Stopped);
    assert_eq!(broker.write_at(broker.placement().0, -1), ErrorCode::None);
    broker.set(1, Up);
    assert_eq!(broker.placement().0, 1);
}
