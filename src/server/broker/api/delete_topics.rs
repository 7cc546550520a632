//! DeleteTopics, by name or, from version 6, by id.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::permissions::CLUSTER;
use super::{Call, distinct, off_runtime, repeated};
use crate::common::wire::messages::DeleteTopicsRequestData;
use crate::common::wire::messages::delete_topics_response::*;
use crate::common::wire::{ErrorCode, KafkaString, KafkaUuid, text};
use crate::server::broker::Refusal;
use crate::server::broker::access::{Permission, ResourceKind};
use crate::server::broker::admin::{Target, Unfinished};

pub const VERSIONS: RangeInclusive<i16> = 0..=6;

type Asked = (Option<KafkaString>, KafkaUuid);

pub async fn handle(call: &Call<'_>, request: DeleteTopicsRequestData) -> DeleteTopicsResponseData {
    let deadline = call.deadline(request.timeout_ms);
    let by_name = request.topic_names.into_iter().map(|name| (Some(name), KafkaUuid::ZERO));
    let asked: Vec<Asked> =
        by_name.chain(request.topics.into_iter().map(|topic| (topic.name, topic.topic_id))).collect();
    let twice = repeated(asked.iter().cloned());
    let asked = distinct(asked, Asked::clone);
    let accept = |asked: &Asked| {
        if twice.contains(asked) {
            Err(Refusal::invalid_request("Duplicate topic."))
        } else {
            delete(call, asked)
        }
    };
    let accepted: Vec<Result<(Arc<Unfinished>, bool), Refusal>> =
        off_runtime(|| asked.iter().map(accept).collect());
    call.start(
        deadline,
        accepted.iter().flatten().filter(|(_, is_new)| *is_new).map(|(deletion, _)| deletion),
    );
    let mut responses = Vec::new();
    for ((mut name, mut topic_id), result) in asked.into_iter().zip(accepted) {
        let result = match result {
            Ok((deletion, _)) => {
                (name, topic_id) = (Some(text(&deletion.topic.record.name)), deletion.topic.id.into());
                deadline.wait_for(&deletion).await
            }
            Err(refusal) => Err(refusal),
        };
        let (error_code, error_message) = Refusal::fields(&result);
        responses.push(DeletableTopicResult {
            name,
            topic_id,
            error_code,
            error_message,
            ..Default::default()
        });
    }
    DeleteTopicsResponseData { responses, ..Default::default() }
}

fn delete(call: &Call<'_>, (name, id): &Asked) -> Result<(Arc<Unfinished>, bool), Refusal> {
    let target = match (name, id.is_nil()) {
        (Some(name), true) => Target::Name(name.as_str()),
        (None, false) => Target::Id((*id).into()),
        _ => return Err(Refusal::invalid_request("Give either a topic's name or its id.")),
    };
    let space = &call.session.space;
    let marked =
        || space.unfinished().into_iter().map(|work| work.topic.clone()).find(|topic| target.is(topic));
    match (target.find(space).ok().or_else(marked), target) {
        (Some(topic), _) => {
            call.require_on_topic_or_cluster(Permission::Delete, &topic.record.name)?;
            call.fault_on(&topic.record.name)?;
        }
        // Only a client that may describe a topic learns that it does not exist.
        (None, Target::Name(name)) if !call.may(Permission::Delete, CLUSTER) => {
            call.require_on_topic(Permission::Describe, name)?;
            // It may be created before the deletion has its turn.
            if !call.may(Permission::Delete, (ResourceKind::Topic, name)) {
                return Err(Refusal::unknown_topic(name));
            }
        }
        (None, _) => {}
    }
    call.admin().delete_topic(target).map_err(|refusal| match refusal.code {
        ErrorCode::TopicDeletionDisabled if call.version < 3 => Refusal::invalid_request(refusal.message),
        _ => refusal,
    })
}
