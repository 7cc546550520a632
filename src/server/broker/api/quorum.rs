//! The requests about the controllers. The first broker that is up is the only voter, as it is the controller
//! in Metadata, and the others observe.

use std::ops::RangeInclusive;

use super::Call;
use crate::common::wire::messages::*;
use crate::common::wire::{ErrorCode, KafkaString, text};
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;

fn refuse(call: &Call<'_>, code: ErrorCode, message: impl Into<String>) -> (i16, Option<KafkaString>) {
    Refusal::fields::<()>(&call.require_on_cluster(Permission::Alter).and(Err(Refusal::new(code, message))))
}

fn refuse_change_of_voters(call: &Call<'_>) -> (i16, Option<KafkaString>) {
    refuse(
        call,
        ErrorCode::UnsupportedVersion,
        "The sandbox has a static quorum, whose voters cannot be changed.",
    )
}

pub mod describe_quorum {
    use describe_quorum_response::{Listener, Node, PartitionData, ReplicaState, TopicData};

    use super::*;

    pub const VERSIONS: RangeInclusive<i16> = 0..=2;
    const NODES_FROM: i16 = 2;

    pub fn handle(call: &Call<'_>, _: DescribeQuorumRequestData) -> DescribeQuorumResponseData {
        if let Err(refusal) = call.require_on_cluster(Permission::Describe) {
            return DescribeQuorumResponseData { error_code: refusal.code.code(), ..Default::default() };
        }
        // There is no metadata log. This rises with every change, as its end would.
        let (end_offset, now_ms) = (call.session.broker.activity.changes() as i64, call.now_ms());
        let voter = call.session.space.live_brokers().next().unwrap_or(call.node());
        let replica = |replica_id: i32| ReplicaState {
            replica_id,
            log_end_offset: end_offset,
            last_fetch_timestamp: now_ms,
            last_caught_up_timestamp: now_ms,
            ..Default::default()
        };
        let partition = PartitionData {
            leader_id: voter,
            leader_epoch: 1,
            high_watermark: end_offset,
            current_voters: vec![replica(voter)],
            observers: call.session.space.live_brokers().filter(|id| *id != voter).map(replica).collect(),
            ..Default::default()
        };
        let (host, port, _) = call.address_of(voter);
        let listener = Listener { name: text("CONTROLLER"), host, port: port as u16, ..Default::default() };
        let node = Node { node_id: voter, listeners: vec![listener], ..Default::default() };
        DescribeQuorumResponseData {
            topics: vec![TopicData {
                topic_name: text("__cluster_metadata"),
                partitions: vec![partition],
                ..Default::default()
            }],
            nodes: Vec::from_iter((call.version >= NODES_FROM).then_some(node)),
            ..Default::default()
        }
    }
}

pub mod add_raft_voter {
    use super::*;

    pub const VERSIONS: RangeInclusive<i16> = 0..=1;

    pub fn handle(call: &Call<'_>, _: AddRaftVoterRequestData) -> AddRaftVoterResponseData {
        let (error_code, error_message) = refuse_change_of_voters(call);
        AddRaftVoterResponseData { error_code, error_message, ..Default::default() }
    }
}

pub mod remove_raft_voter {
    use super::*;

    pub const VERSIONS: RangeInclusive<i16> = 0..=0;

    pub fn handle(call: &Call<'_>, _: RemoveRaftVoterRequestData) -> RemoveRaftVoterResponseData {
        let (error_code, error_message) = refuse_change_of_voters(call);
        RemoveRaftVoterResponseData { error_code, error_message, ..Default::default() }
    }
}

pub mod unregister_broker {
    use super::*;

    pub const VERSIONS: RangeInclusive<i16> = 0..=0;

    pub fn handle(call: &Call<'_>, request: UnregisterBrokerRequestData) -> UnregisterBrokerResponseData {
        let id = request.broker_id;
        let (error_code, error_message) = if (1..=call.session.space.broker_count()).contains(&id) {
            refuse(
                call,
                ErrorCode::InvalidRequest,
                "To remove brokers, start the sandbox with a lower --brokers.",
            )
        } else {
            refuse(
                call,
                ErrorCode::BrokerIdNotRegistered,
                format!("Broker ID {id} is not currently registered"),
            )
        };
        UnregisterBrokerResponseData { error_code, error_message, ..Default::default() }
    }
}
