//! CreatePartitions.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::{Call, repeated};
use crate::broker::Refusal;
use crate::wire::messages::CreatePartitionsRequestData;
use crate::wire::messages::create_partitions_response::*;

pub const VERSIONS: RangeInclusive<i16> = 0..=3;

pub fn handle(call: &Call<'_>, request: CreatePartitionsRequestData) -> CreatePartitionsResponseData {
    let admin = call.admin().validate_only(request.validate_only);
    let twice = repeated(request.topics.iter().map(|topic| &topic.name));
    let mut answered = HashSet::new();
    let results = request.topics.iter().filter(|topic| answered.insert(&topic.name)).map(|topic| {
        let assignments: Option<Vec<Vec<i32>>> = topic
            .assignments
            .as_ref()
            .map(|list| list.iter().map(|assignment| assignment.broker_ids.clone()).collect());
        let result = match twice.contains(&topic.name) {
            true => Err(Refusal::invalid_request("Duplicate topic name.")),
            false => admin.create_partitions(topic.name.as_str(), topic.count, assignments.as_deref()),
        };
        let (error_code, error_message) = Refusal::fields(&result);
        CreatePartitionsTopicResult {
            name: topic.name.clone(),
            error_code,
            error_message,
            ..Default::default()
        }
    });
    CreatePartitionsResponseData { results: results.collect(), ..Default::default() }
}
