//! CreatePartitions.

use std::ops::RangeInclusive;

use super::{Call, distinct, off_runtime, repeated};
use crate::common::wire::messages::create_partitions_request::{
    CreatePartitionsRequestData, CreatePartitionsTopic,
};
use crate::common::wire::messages::create_partitions_response::*;
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;

pub const VERSIONS: RangeInclusive<i16> = 0..=3;

pub async fn handle(call: &Call<'_>, request: CreatePartitionsRequestData) -> CreatePartitionsResponseData {
    let (admin, deadline) =
        (call.admin().validate_only(request.validate_only), call.deadline(request.timeout_ms));
    let twice = repeated(request.topics.iter().map(|topic| &topic.name));
    let asked = distinct(request.topics.iter().collect(), |topic| topic.name.clone());
    let grow = |topic: &&CreatePartitionsTopic| {
        if twice.contains(&topic.name) {
            return Err(Refusal::invalid_request("Duplicate topic name."));
        }
        call.require_on_topic(Permission::Alter, topic.name.as_str())?;
        call.fault_on(topic.name.as_str())?;
        let assignments: Option<Vec<Vec<i32>>> = (topic.assignments.as_ref())
            .map(|list| list.iter().map(|assignment| assignment.broker_ids.clone()).collect());
        admin.create_partitions(topic.name.as_str(), topic.count, assignments.as_deref())
    };
    let results: Vec<Result<(), Refusal>> = off_runtime(|| asked.iter().map(grow).collect());
    let has_work = !request.validate_only && results.iter().any(Result::is_ok);
    let in_time = if has_work { deadline.wait_for_delay().await } else { Ok(()) };
    let results = asked.into_iter().zip(results).map(|(topic, result)| {
        let (error_code, error_message) = call.topic_result_fields(&result.and(in_time.clone()));
        CreatePartitionsTopicResult {
            name: topic.name.clone(),
            error_code,
            error_message,
            ..Default::default()
        }
    });
    CreatePartitionsResponseData { results: results.collect(), ..Default::default() }
}
