//! Metadata, which also creates a missing topic if both sides allow it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{ALL_CLUSTER_OPERATIONS, ALL_TOPIC_OPERATIONS, Call, distinct, off_runtime, operations_if};
use crate::common::wire::messages::metadata_request::{MetadataRequestData, MetadataRequestTopic};
use crate::common::wire::messages::metadata_response::*;
use crate::common::wire::{ErrorCode, text};
use crate::server::broker::admin::{INTERNAL_TOPICS, Work, check_topic_name};
use crate::server::broker::topic::Topic;
use crate::server::broker::{NODE_ID, Refusal};

pub const VERSIONS: RangeInclusive<i16> = 0..=13;

pub fn handle(call: &Call<'_>, request: MetadataRequestData) -> MetadataResponseData {
    let session = call.session;
    let operations = operations_if(request.include_topic_authorized_operations, ALL_TOPIC_OPERATIONS);
    // In version 0 an empty list means every topic; later it means none.
    let topics = match request.topics.filter(|topics| call.version > 0 || !topics.is_empty()) {
        None => session.space.topics().iter().map(|topic| describe(topic, operations)).collect(),
        Some(asked) => {
            let asked = distinct(asked, |topic| (topic.name.clone(), topic.topic_id));
            let answer =
                |asked: MetadataRequestTopic| match find(call, &asked, request.allow_auto_topic_creation) {
                    Ok(topic) => describe(&topic, operations),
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
    MetadataResponseData {
        brokers: vec![MetadataResponseBroker {
            node_id: NODE_ID,
            host: session.advertised.host.clone(),
            port: session.advertised.port.into(),
            ..Default::default()
        }],
        cluster_id: Some(text(&session.broker.cluster_id)),
        controller_id: NODE_ID,
        topics,
        cluster_authorized_operations: operations_if(
            request.include_cluster_authorized_operations,
            ALL_CLUSTER_OPERATIONS,
        ),
        ..Default::default()
    }
}

fn find(call: &Call<'_>, asked: &MetadataRequestTopic, may_create: bool) -> Result<Arc<Topic>, Refusal> {
    let space = &call.session.space;
    let name = match &asked.name {
        Some(name) if asked.topic_id.is_nil() => name.as_str(),
        _ => return space.topic_with_id(asked.topic_id.into()),
    };
    call.fault_on(name)?;
    if let Some(topic) = space.topic(name) {
        return Ok(topic);
    }
    check_topic_name(name)?;
    if space.work_on(name) == Some(Work::Creation) {
        return Err(Refusal::new(ErrorCode::LeaderNotAvailable, "The topic is not ready yet."));
    }
    if !may_create || !space.layers().get::<bool>("auto.create.topics.enable") {
        return space.named_topic(name);
    }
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

fn describe(topic: &Topic, topic_authorized_operations: i32) -> MetadataResponseTopic {
    let partition = |partition_index: i32| MetadataResponsePartition {
        partition_index,
        leader_id: NODE_ID,
        leader_epoch: topic.record.leader_epoch,
        replica_nodes: vec![NODE_ID],
        isr_nodes: vec![NODE_ID],
        ..Default::default()
    };
    MetadataResponseTopic {
        name: Some(text(&topic.record.name)),
        topic_id: topic.id.into(),
        partitions: (0..topic.record.partitions).map(partition).collect(),
        topic_authorized_operations,
        ..Default::default()
    }
}
