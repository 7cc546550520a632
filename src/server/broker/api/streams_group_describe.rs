//! StreamsGroupDescribe. Kafka Streams uses classic groups here, so no group is found.

use std::ops::RangeInclusive;

use super::consumer_group_describe::describe_group;
use super::{Call, distinct};
use crate::common::wire::messages::StreamsGroupDescribeRequestData;
use crate::common::wire::messages::streams_group_describe_response::*;
use crate::server::broker::Refusal;

pub const VERSIONS: RangeInclusive<i16> = 0..=0;

pub fn handle(call: &Call<'_>, request: StreamsGroupDescribeRequestData) -> StreamsGroupDescribeResponseData {
    let groups = distinct(request.group_ids, Clone::clone).into_iter().map(|group_id| {
        let (error_code, error_message) =
            Refusal::fields(&describe_group::<()>(call, group_id.as_str(), "streams", |_| None));
        DescribedGroup { error_code, error_message, group_id, ..Default::default() }
    });
    StreamsGroupDescribeResponseData { groups: groups.collect(), ..Default::default() }
}
