//! DescribeLogDirs: each partition's size. The space's folder is the one log directory.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use super::Call;
use crate::common::wire::messages::DescribeLogDirsRequestData;
use crate::common::wire::messages::describe_log_dirs_response::*;
use crate::common::wire::text;

pub const VERSIONS: RangeInclusive<i16> = 0..=4;

pub fn handle(call: &Call<'_>, request: DescribeLogDirsRequestData) -> DescribeLogDirsResponseData {
    let space = &call.session.space;
    let wanted: Option<HashMap<&str, HashSet<i32>>> = request.topics.as_ref().map(|topics| {
        topics
            .iter()
            .map(|topic| (topic.topic.as_str(), topic.partitions.iter().copied().collect()))
            .collect()
    });
    let is_wanted = |name: &str, index: i32| {
        wanted.as_ref().is_none_or(|wanted| wanted.get(name).is_some_and(|indexes| indexes.contains(&index)))
    };
    let topics = space.topics().into_iter().filter_map(|topic| {
        let asked = (0..).zip(&topic.partitions).filter(|(index, _)| is_wanted(&topic.record.name, *index));
        let partitions: Vec<DescribeLogDirsPartition> = asked
            .map(|(partition_index, partition)| DescribeLogDirsPartition {
                partition_index,
                partition_size: partition.log().map_or(0, |log| log.size_bytes() as i64),
                ..Default::default()
            })
            .collect();
        (!partitions.is_empty()).then(|| DescribeLogDirsTopic {
            name: text(&topic.record.name),
            partitions,
            ..Default::default()
        })
    });
    let result = DescribeLogDirsResult {
        log_dir: text(space.dir.to_string_lossy()),
        topics: topics.collect(),
        ..Default::default()
    };
    DescribeLogDirsResponseData { results: vec![result], ..Default::default() }
}
