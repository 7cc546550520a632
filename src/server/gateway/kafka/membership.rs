//! A member's requests in the classic group protocol, which every Kafka client speaks.

use std::collections::BTreeMap;

use bytes::{BufMut, BytesMut};

use super::{Kafka, TopicPartition, by_topic, outcome};
use crate::common::limits::REST_SESSION_TIMEOUT_MS;
use crate::common::wire::consumer_protocol::{encode_assignment, subscribed_topics};
use crate::common::wire::messages::consumer_protocol_assignment::ConsumerProtocolAssignmentData;
use crate::common::wire::messages::consumer_protocol_subscription::ConsumerProtocolSubscriptionData;
use crate::common::wire::messages::heartbeat_request::HeartbeatRequestData;
use crate::common::wire::messages::join_group_request::{JoinGroupRequestData, JoinGroupRequestProtocol};
use crate::common::wire::messages::leave_group_request::LeaveGroupRequestData;
use crate::common::wire::messages::sync_group_request::{SyncGroupRequestAssignment, SyncGroupRequestData};
use crate::common::wire::{ErrorCode, WireError, text};
use crate::server::broker::Refusal;

/// The default is someone outside the group.
#[derive(Clone)]
pub struct Member {
    pub id: String,
    pub generation: i32,
}

pub enum Joined {
    /// The broker has given it an id, with which it must join again.
    Named(String),
    /// Only the leader is told each member's topics.
    Admitted(Member, BTreeMap<String, Vec<String>>),
}

impl Default for Member {
    fn default() -> Self {
        Self { id: String::new(), generation: -1 }
    }
}

impl Kafka {
    /// Offers the `range` assignor, and waits for the rest of the group.
    pub async fn join(&self, group: &str, member_id: &str, topics: &[String]) -> Result<Joined, Refusal> {
        let mut metadata = BytesMut::new();
        metadata.put_i16(0);
        let subscription = ConsumerProtocolSubscriptionData {
            topics: topics.iter().map(text).collect(),
            ..Default::default()
        };
        subscription.write(&mut metadata, 0).map_err(|error| unencodable(error.into()))?;
        let request = JoinGroupRequestData {
            group_id: text(group),
            session_timeout_ms: REST_SESSION_TIMEOUT_MS,
            rebalance_timeout_ms: REST_SESSION_TIMEOUT_MS,
            member_id: text(member_id),
            protocol_type: text("consumer"),
            protocols: vec![JoinGroupRequestProtocol {
                name: text("range"),
                metadata: metadata.freeze(),
                ..Default::default()
            }],
            ..Default::default()
        };
        let response = self.0.call(5, &request).await?;
        let id = response.member_id.to_string();
        match response.error_code.into() {
            ErrorCode::MemberIdRequired => return Ok(Joined::Named(id)),
            code @ ErrorCode::InconsistentGroupProtocol => {
                let message =
                    format!("Group '{group}' has members without the range assignor. Use another group.");
                return Err(Refusal::new(code, message));
            }
            _ => outcome(response.error_code, None)?,
        }
        let members = response.members.into_iter();
        let members = members.map(|member| {
            (member.member_id.to_string(), subscribed_topics(member.metadata).unwrap_or_default())
        });
        Ok(Joined::Admitted(Member { id, generation: response.generation_id }, members.collect()))
    }

    /// The leader hands in every member's partitions. Each gets its own back.
    pub async fn sync(
        &self,
        group: &str,
        member: &Member,
        plan: &BTreeMap<&str, Vec<TopicPartition>>,
    ) -> Result<Vec<TopicPartition>, Refusal> {
        let encode = |(id, topic_partitions): (&&str, &Vec<TopicPartition>)| {
            let named = by_topic(
                topic_partitions.iter().map(|topic_partition| (topic_partition, topic_partition.partition)),
            );
            let assignment =
                encode_assignment(named.map(|(name, indexes)| (name.to_string(), indexes)).collect());
            Ok(SyncGroupRequestAssignment {
                member_id: text(*id),
                assignment: assignment.map_err(unencodable)?,
                ..Default::default()
            })
        };
        let request = SyncGroupRequestData {
            group_id: text(group),
            generation_id: member.generation,
            member_id: text(&member.id),
            assignments: plan.iter().map(encode).collect::<Result<_, Refusal>>()?,
            ..Default::default()
        };
        let response = self.0.call(3, &request).await?;
        outcome(response.error_code, None).map(|()| assigned_partitions(response.assignment))
    }

    pub async fn heartbeat(&self, group: &str, member: &Member) -> Result<(), Refusal> {
        let request = HeartbeatRequestData {
            group_id: text(group),
            generation_id: member.generation,
            member_id: text(&member.id),
            ..Default::default()
        };
        outcome(self.0.call(3, &request).await?.error_code, None)
    }

    pub async fn leave(&self, group: &str, member: &Member) -> Result<(), Refusal> {
        let request = LeaveGroupRequestData {
            group_id: text(group),
            member_id: text(&member.id),
            ..Default::default()
        };
        outcome(self.0.call(2, &request).await?.error_code, None)
    }
}

/// Every version starts as version 0 does. A member that was given nothing gets no bytes at all.
pub(super) fn assigned_partitions(assignment: bytes::Bytes) -> Vec<TopicPartition> {
    let decoded = ConsumerProtocolAssignmentData::read(&mut assignment.slice(assignment.len().min(2)..), 0);
    let topics = decoded.map(|data| data.assigned_partitions).unwrap_or_default();
    topics
        .iter()
        .flat_map(|given| given.partitions.iter().map(|index| TopicPartition::new(&given.topic, *index)))
        .collect()
}

fn unencodable(error: WireError) -> Refusal {
    Refusal::invalid_request(format!("The group's request could not be encoded: {error}."))
}
