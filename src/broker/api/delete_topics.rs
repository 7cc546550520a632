//! DeleteTopics, by name or, from version 6, by id.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Call, repeated};
use crate::broker::Refusal;
use crate::broker::topic::Topic;
use crate::wire::messages::DeleteTopicsRequestData;
use crate::wire::messages::delete_topics_response::*;
use crate::wire::{ErrorCode, KafkaString, KafkaUuid, text};

pub const VERSIONS: RangeInclusive<i16> = 0..=6;

type Target = (Option<KafkaString>, KafkaUuid);

pub fn handle(call: &Call<'_>, request: DeleteTopicsRequestData) -> DeleteTopicsResponseData {
    let by_name = request.topic_names.into_iter().map(|name| (Some(name), KafkaUuid::ZERO));
    let targets: Vec<Target> =
        by_name.chain(request.topics.into_iter().map(|topic| (topic.name, topic.topic_id))).collect();
    let twice = repeated(&targets);
    let mut answered = HashSet::new();
    let responses = targets.iter().filter(|target| answered.insert(*target)).map(|target| {
        let result = match twice.contains(target) {
            true => Err(Refusal::invalid_request("Duplicate topic.")),
            false => delete(call, target),
        };
        let (error_code, error_message) = Refusal::fields(&result);
        let (name, topic_id) =
            result.map_or_else(|_| target.clone(), |topic| (Some(text(&topic.record.name)), topic.id.into()));
        DeletableTopicResult { name, topic_id, error_code, error_message, ..Default::default() }
    });
    DeleteTopicsResponseData { responses: responses.collect(), ..Default::default() }
}

fn delete(call: &Call<'_>, (name, id): &Target) -> Result<Arc<Topic>, Refusal> {
    let topic = match (name, id.is_nil()) {
        (Some(name), true) => call.session.space.named_topic(name.as_str())?,
        (None, false) => call.session.space.topic_with_id((*id).into())?,
        _ => return Err(Refusal::invalid_request("Give either a topic's name or its id.")),
    };
    call.admin().delete_topic(topic.id).map_err(|refusal| match refusal.code {
        ErrorCode::TopicDeletionDisabled if call.version < 3 => Refusal::invalid_request(refusal.message),
        ErrorCode::UnknownTopicId if name.is_some() => Refusal::unknown_topic(&topic.record.name),
        _ => refusal,
    })?;
    Ok(topic)
}
