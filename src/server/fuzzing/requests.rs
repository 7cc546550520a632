//! Valid requests, in every version that the codec writes, about a topic and a group that exist.

use crate::common::wire::ApiKey;
use crate::common::wire::KafkaString;
use crate::common::wire::Request;
use crate::common::wire::frame::RequestHeader;
use crate::common::wire::messages::*;
use crate::common::wire::text;

pub const NAME: &str = "t";
const VERSION_MAX: i16 = 18;

fn name() -> KafkaString {
    text(NAME)
}

fn versions<R: Request>(request: &R) -> Vec<Vec<u8>> {
    let frame = |version| {
        RequestHeader { key: R::KEY, version, correlation_id: 0, client_id: name() }.encode_request(request)
    };
    (0..=VERSION_MAX).filter_map(|version| Some(frame(version).ok()?[4..].to_vec())).collect()
}

pub fn produce(records: Vec<u8>) -> ProduceRequestData {
    let partition = produce_request::PartitionProduceData::default().with_records(Some(records.into()));
    let topic =
        produce_request::TopicProduceData::default().with_name(name()).with_partition_data(vec![partition]);
    ProduceRequestData::default().with_acks(1).with_topic_data(vec![topic])
}

pub fn frames() -> Vec<Vec<u8>> {
    let fetched = fetch_request::FetchPartition::default().with_partition_max_bytes(1000);
    let fetch = fetch_request::FetchTopic::default().with_topic(name()).with_partitions(vec![fetched]);
    let offsets = list_offsets_request::ListOffsetsTopic::default()
        .with_name(name())
        .with_partitions(vec![Default::default()]);
    let commit = offset_commit_request::OffsetCommitRequestTopic::default()
        .with_name(name())
        .with_partitions(vec![Default::default()]);
    let cut = delete_records_request::DeleteRecordsTopic::default()
        .with_name(name())
        .with_partitions(vec![Default::default()]);
    let created = create_topics_request::CreatableTopic::default()
        .with_name(text("u"))
        .with_num_partitions(1)
        .with_replication_factor(1);
    let grown = create_partitions_request::CreatePartitionsTopic::default()
        .with_name(name())
        .with_count(2)
        .with_assignments(None);
    let config = incremental_alter_configs_request::AlterableConfig::default()
        .with_name(text("retention.ms"))
        .with_value(Some(text("3600000")));
    let altered = incremental_alter_configs_request::AlterConfigsResource::default()
        .with_resource_type(2)
        .with_resource_name(name())
        .with_configs(vec![config]);
    let join = JoinGroupRequestData::default()
        .with_group_id(name())
        .with_session_timeout_ms(10_000)
        .with_protocol_type(text("consumer"));
    let protocol = join_group_request::JoinGroupRequestProtocol::default()
        .with_name(text("range"))
        .with_metadata(b"\0\0\0\0\0\x01\0\x01t\0\0\0\0"[..].into());
    let beat = ConsumerGroupHeartbeatRequestData::default()
        .with_group_id(name())
        .with_member_id(name())
        .with_rebalance_timeout_ms(1);
    let shared = share_fetch_request::FetchTopic::default().with_partitions(vec![Default::default()]);
    let target =
        alter_partition_reassignments_request::ReassignablePartition::default().with_replicas(Some(vec![1]));
    let moved = alter_partition_reassignments_request::ReassignableTopic::default()
        .with_name(name())
        .with_partitions(vec![target]);
    let sound = [
        versions(&produce(crate::server::fuzzing::batches().remove(0))),
        versions(&FetchRequestData::default().with_topics(vec![fetch])),
        versions(&ListOffsetsRequestData::default().with_topics(vec![offsets])),
        versions(&OffsetCommitRequestData::default().with_group_id(name()).with_topics(vec![commit])),
        versions(&DeleteRecordsRequestData::default().with_topics(vec![cut])),
        versions(&CreateTopicsRequestData::default().with_topics(vec![created])),
        versions(&CreatePartitionsRequestData::default().with_topics(vec![grown])),
        versions(&IncrementalAlterConfigsRequestData::default().with_resources(vec![altered])),
        versions(&join.with_protocols(vec![protocol])),
        versions(
            &ShareGroupHeartbeatRequestData::default()
                .with_group_id(text("s"))
                .with_member_id(name())
                .with_subscribed_topic_names(Some(vec![name()])),
        ),
        versions(
            &ShareFetchRequestData::default()
                .with_group_id(Some(text("s")))
                .with_member_id(Some(name()))
                .with_topics(vec![shared]),
        ),
        versions(&AlterPartitionReassignmentsRequestData::default().with_topics(vec![moved])),
        versions(
            &beat
                .with_subscribed_topic_regex(Some(text(r"t|\w[a-z]{1,2}")))
                .with_topic_partitions(Some(Vec::new())),
        ),
        versions(
            &InitProducerIdRequestData::default()
                .with_transactional_id(Some(name()))
                .with_transaction_timeout_ms(1000),
        ),
    ];
    // Zeros are an empty request of any kind in its early versions, and ones in its later ones.
    let keys = (0..=92).filter(|key| ApiKey::from_i16((*key).into()).is_some());
    let empty = keys.flat_map(|key| {
        [(0, 0), (1, 0), (4, 1)]
            .map(|(version, fill)| [vec![0, key, 0, version], vec![0; 7], vec![fill; 40]].concat())
    });
    sound.into_iter().flatten().chain(empty).collect()
}
