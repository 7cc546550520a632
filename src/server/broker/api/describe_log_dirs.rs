//! DescribeLogDirs: the size of each replica on this broker. The space's folder is every broker's one log directory.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use super::Call;
use crate::common::wire::messages::DescribeLogDirsRequestData;
use crate::common::wire::messages::describe_log_dirs_response::*;
use crate::common::wire::text;
use crate::server::broker::access::Permission;

pub const VERSIONS: RangeInclusive<i16> = 0..=4;

pub fn handle(call: &Call<'_>, request: DescribeLogDirsRequestData) -> DescribeLogDirsResponseData {
    if let Err(refusal) = call.require_on_cluster(Permission::Describe) {
        return DescribeLogDirsResponseData { error_code: refusal.code.code(), ..Default::default() };
    }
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
        let is_here = |index: i32| topic.placements[index as usize].replicas.all().contains(call.node());
        let asked = (0..)
            .zip(&topic.partitions)
            .filter(|(index, _)| is_here(*index) && is_wanted(&topic.record.name, *index));
        let partitions = Vec::from_iter(asked.map(|(partition_index, partition)| {
            let placement = &topic.placements[partition_index as usize];
            let copying =
                placement.reassignment.as_ref().filter(|_| placement.copying().contains(call.node()));
            let size_bytes = partition.log().map_or(0, |log| log.size_bytes());
            let partition_size =
                size_bytes.saturating_sub(copying.map_or(0, |under_way| under_way.bytes_left)) as i64;
            DescribeLogDirsPartition { partition_index, partition_size, ..Default::default() }
        }));
        (!partitions.is_empty()).then(|| DescribeLogDirsTopic {
            name: text(&topic.record.name),
            partitions,
            ..Default::default()
        })
    });
    let disk =
        fs4::statvfs(&space.dir).map(|disk| (disk.total_space() as i64, disk.available_space() as i64));
    let (total_bytes, usable_bytes) = disk.unwrap_or((-1, -1));
    let result = DescribeLogDirsResult {
        total_bytes,
        usable_bytes,
        log_dir: text(space.dir.to_string_lossy()),
        topics: topics.collect(),
        ..Default::default()
    };
    DescribeLogDirsResponseData { results: vec![result], ..Default::default() }
}
