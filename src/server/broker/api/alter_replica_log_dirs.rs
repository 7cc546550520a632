//! AlterReplicaLogDirs. Each broker has one log directory, and so every replica is where it can be.

use std::ops::RangeInclusive;

use super::{Call, after, code_of};
use crate::common::wire::ErrorCode;
use crate::common::wire::messages::AlterReplicaLogDirsRequestData;
use crate::common::wire::messages::alter_replica_log_dirs_response::*;
use crate::server::broker::access::Permission;

pub const VERSIONS: RangeInclusive<i16> = 1..=2;

pub fn handle(call: &Call<'_>, request: AlterReplicaLogDirsRequestData) -> AlterReplicaLogDirsResponseData {
    let space = &call.session.space;
    let check = |path: &str, name: &str, index: i32| {
        if path != space.dir.to_string_lossy() {
            return Err(ErrorCode::LogDirNotFound);
        }
        let is_here =
            space.topic(name).is_some_and(|topic| topic.replica_at(call.session.node, index, -1).is_ok());
        is_here.then_some(()).ok_or(ErrorCode::ReplicaNotAvailable)
    };
    let topics =
        request.dirs.iter().flat_map(|dir| dir.topics.iter().map(move |topic| (dir.path.as_str(), topic)));
    let results = topics.map(|(path, topic)| {
        let partitions = topic.partitions.iter().map(|&partition_index| {
            let result = after(call.require_on_cluster(Permission::Alter), || {
                check(path, topic.name.as_str(), partition_index)
            });
            AlterReplicaLogDirPartitionResult {
                partition_index,
                error_code: code_of(&result),
                ..Default::default()
            }
        });
        AlterReplicaLogDirTopicResult {
            topic_name: topic.name.clone(),
            partitions: partitions.collect(),
            ..Default::default()
        }
    });
    AlterReplicaLogDirsResponseData { results: results.collect(), ..Default::default() }
}
