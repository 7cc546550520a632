//! Metadata, which also creates a missing topic if both sides allow it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::permissions::CLUSTER;
use super::{Call, distinct, off_runtime};
use crate::common::control::CONSOLE_CLIENT_ID;
use crate::common::wire::messages::metadata_request::{MetadataRequestData, MetadataRequestTopic};
use crate::common::wire::messages::metadata_response::*;
use crate::common::wire::{ErrorCode, text};
use crate::server::broker::Refusal;
use crate::server::broker::access::{Permission, ResourceKind};
use crate::server::broker::admin::{INTERNAL_TOPICS, Work, check_topic_name};
use crate::server::broker::cluster::Placement;
use crate::server::broker::topic::{OFFSETS_TOPIC, Topic};

pub const VERSIONS: RangeInclusive<i16> = 0..=13;

pub fn handle(call: &Call<'_>, request: MetadataRequestData) -> MetadataResponseData {
    let session = call.session;
    let describe = |topic: &Topic| describe(call, topic, request.include_topic_authorized_operations);
    // In version 0 an empty list means every topic; later it means none.
    let topics = match request.topics.filter(|topics| call.version > 0 || !topics.is_empty()) {
        None => session
            .space
            .topics()
            .iter()
            .filter(|topic| call.may_describe_topic(&topic.record.name))
            .map(|topic| describe(topic))
            .collect(),
        Some(asked) => {
            let asked = distinct(asked, |topic| (topic.name.clone(), topic.topic_id));
            let answer =
                |asked: MetadataRequestTopic| match find(call, &asked, request.allow_auto_topic_creation) {
                    Ok(topic) => describe(&topic),
                    Err(refusal) => MetadataResponseTopic {
                        error_code: refusal.code.code(),
                        name: asked.name.or_else(|| (call.version < 12).then(Default::default)),
                        topic_id: asked.topic_id,
                        ..Default::default()
                    },
                };
            asked.into_iter().map(answer).collect()
        }
    };
    let brokers = Vec::from_iter(session.space.live_brokers().map(|node_id| {
        let (host, port, rack) = call.address_of(node_id);
        MetadataResponseBroker { node_id, host, port, rack, ..Default::default() }
    }));
    MetadataResponseData {
        cluster_id: Some(text(&session.broker.cluster_id)),
        controller_id: brokers.first().map_or(-1, |broker| broker.node_id),
        brokers,
        topics,
        cluster_authorized_operations: call
            .operations_if(request.include_cluster_authorized_operations, CLUSTER),
        ..Default::default()
    }
}

fn find(call: &Call<'_>, asked: &MetadataRequestTopic, may_create: bool) -> Result<Arc<Topic>, Refusal> {
    let space = &call.session.space;
    let name = match &asked.name {
        Some(name) if asked.topic_id.is_nil() => name.as_str(),
        _ => return call.topic_by_id(Permission::Describe, asked.topic_id),
    };
    call.require_on_topic(Permission::Describe, name)?;
    call.fault_on(name)?;
    if let Some(topic) = space.topic(name) {
        return Ok(topic);
    }
    check_topic_name(name)?;
    // A cluster that has had a group has this topic, so a lag monitor counts on finding it. Hubdeck itself does not.
    if name == OFFSETS_TOPIC
        && call.session.node.is_some()
        && call.header.client_id.as_str() != CONSOLE_CLIENT_ID
    {
        return off_runtime(|| call.admin().create_offsets_topic()).and_then(|()| space.named_topic(name));
    }
    if space.work_on(name) == Some(Work::Creation) {
        return Err(Refusal::new(ErrorCode::LeaderNotAvailable, "The topic is not ready yet."));
    }
    if !may_create || !space.layers().get::<bool>("auto.create.topics.enable") {
        return space.named_topic(name);
    }
    call.require_on_topic_or_cluster(Permission::Create, name)?;
    // Kafka answers before its controller has created the topic, so a client must ask again.
    let outcome = off_runtime(|| create(call, name));
    call.refusal_reason.get_or_init(|| match &outcome {
        Ok(()) => {
            "The topic is being created on first use. As with Kafka, the client must ask again.".to_owned()
        }
        Err(refusal) => refusal.message.clone(),
    });
    match outcome {
        Err(refusal) if refusal.code == ErrorCode::PolicyViolation => Err(refusal),
        // Kafka gives a producer this error at its first write. Without it, the producer would wait for the topic.
        Err(refusal) if INTERNAL_TOPICS.contains(&name) => {
            Err(Refusal::new(ErrorCode::InvalidTopicException, refusal.message))
        }
        _ => Err(Refusal::unknown_topic(name)),
    }
}

fn create(call: &Call<'_>, name: &str) -> Result<(), Refusal> {
    match call.admin().create_on_first_use(name) {
        Ok(creation) if call.has_slow_topics() => call.start(call.deadline(0), [&creation]),
        Ok(creation) => {
            call.admin().finish(std::slice::from_ref(&creation));
            creation.outcome()?;
        }
        Err(refusal) if refusal.code == ErrorCode::TopicAlreadyExists => {}
        Err(refusal) => return Err(refusal),
    }
    Ok(())
}

fn describe(call: &Call<'_>, topic: &Topic, includes_operations: bool) -> MetadataResponseTopic {
    let fenced = call.session.broker.nodes.conditions().fenced;
    let partition = |(partition_index, placement): (i32, &Placement)| MetadataResponsePartition {
        error_code: placement.leader.map_or(ErrorCode::LeaderNotAvailable, |_| ErrorCode::None).code(),
        partition_index,
        leader_id: placement.leader.unwrap_or(-1),
        leader_epoch: placement.epoch,
        // Version 0 cannot name a broker that it does not list.
        replica_nodes: placement
            .replicas
            .iter()
            .filter(|id| call.version > 0 || !fenced.contains(*id))
            .collect(),
        isr_nodes: placement.replicas.among(placement.in_sync).collect(),
        offline_replicas: placement.replicas.among(fenced).collect(),
        ..Default::default()
    };
    MetadataResponseTopic {
        name: Some(text(&topic.record.name)),
        topic_id: topic.id.into(),
        is_internal: topic.is_internal(),
        partitions: (0..).zip(&topic.placements).map(partition).collect(),
        topic_authorized_operations: call
            .operations_if(includes_operations, (ResourceKind::Topic, &topic.record.name)),
        ..Default::default()
    }
}
