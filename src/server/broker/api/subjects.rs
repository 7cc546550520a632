//! What each request is about and how it ended, for faults and the traffic view.

use super::{Call, borrowed, distinct};
use crate::common::configs::TOPIC_RESOURCE;
use crate::common::wire::messages::*;
use crate::common::wire::{KafkaString, KafkaUuid, Request};
use crate::server::broker::Space;
use crate::server::broker::net::Session;

/// The request types to which a fault can give an error.
pub const REFUSABLE: &[crate::common::wire::ApiKey] = {
    use crate::common::wire::ApiKey::*;
    &[
        Produce,
        Fetch,
        ListOffsets,
        Metadata,
        OffsetCommit,
        OffsetFetch,
        FindCoordinator,
        JoinGroup,
        Heartbeat,
        LeaveGroup,
        SyncGroup,
        CreateTopics,
        DeleteTopics,
        CreatePartitions,
        InitProducerId,
        AddOffsetsToTxn,
        EndTxn,
        TxnOffsetCommit,
        ConsumerGroupHeartbeat,
        ShareGroupHeartbeat,
        ShareFetch,
        ShareAcknowledge,
    ]
};

/// The request types that name topics.
pub const ABOUT_TOPICS: &[crate::common::wire::ApiKey] = {
    use crate::common::wire::ApiKey::*;
    &[
        Produce,
        Fetch,
        ListOffsets,
        Metadata,
        OffsetCommit,
        TxnOffsetCommit,
        CreateTopics,
        CreatePartitions,
        DeleteTopics,
        DeleteRecords,
        OffsetForLeaderEpoch,
        AddPartitionsToTxn,
        DescribeConfigs,
        AlterConfigs,
        IncrementalAlterConfigs,
        DescribeTopicPartitions,
        ShareFetch,
        ShareAcknowledge,
    ]
};

#[derive(Default)]
pub struct Subject {
    pub topics: Vec<String>,
    pub group: Option<String>,
}

pub trait RequestInfo: Request {
    fn subject(&self, _: &Session) -> Subject {
        Subject::default()
    }

    /// The answer that is one error as a whole. Requests about topics ask [`Call::fault_on`] instead.
    fn refusal(&self, _error_code: i16, _: &Call<'_>) -> Option<Self::Response> {
        None
    }
}

/// An answer's first error.
pub struct FirstError<'a> {
    pub code: i16,
    pub message: Option<&'a str>,
    pub topic: Option<&'a str>,
}

pub trait ResponseInfo {
    fn first_error(&self) -> Option<FirstError<'_>>;
}

pub trait Throttled {
    /// Tells the client how long it must wait. A few responses have no field for that.
    fn set_throttle(&mut self, _ms: i32) {}
}

pub fn first_error<'a>(
    code: i16,
    message: &'a Option<KafkaString>,
    topic: Option<&'a KafkaString>,
) -> Option<FirstError<'a>> {
    (code != 0).then(|| FirstError {
        code,
        message: borrowed(message),
        topic: topic.map(KafkaString::as_str),
    })
}

fn of_topics<'a>(names: impl IntoIterator<Item = &'a KafkaString>) -> Subject {
    Subject { topics: names.into_iter().map(ToString::to_string).collect(), group: None }
}

fn of_group(id: &KafkaString) -> Subject {
    Subject { topics: Vec::new(), group: Some(id.to_string()) }
}

fn name_or_id(space: &Space, name: Option<&KafkaString>, id: KafkaUuid) -> Option<String> {
    let by_id = || space.topic_with_id(id.into()).ok().map(|topic| topic.record.name.clone());
    name.filter(|name| !name.is_empty()).map(ToString::to_string).or_else(by_id)
}

/// A fetch in a session is also about the topics that it does not name again.
fn of_fetch(asked: &FetchRequestData, session: &Session) -> Subject {
    let fetch_session = session.state.fetch_session.lock();
    let continued =
        fetch_session.iter().filter(|open| open.id == asked.session_id && asked.session_epoch > 0);
    let known = continued.flat_map(|open| open.topics()).map(|(name, id)| (name, *id));
    let all = asked.topics.iter().map(|topic| (&topic.topic, topic.topic_id)).chain(known);
    let names = all.filter_map(|(name, id)| name_or_id(&session.space, Some(name), id));
    Subject { topics: distinct(names.collect(), String::clone), group: None }
}

/// A share session does not name its topics again, so the request is about all that its group reads.
fn of_share_group(id: &Option<KafkaString>, session: &Session) -> Subject {
    let id = borrowed(id).unwrap_or_default();
    Subject {
        topics: session.broker.coordinator(&session.space).topics_read_by(id),
        group: Some(id.to_owned()),
    }
}

macro_rules! asked {
    ($($type:ident $(|$request:ident, $session:pat_param| $subject:expr)? $(=> $($response:ident { $($field:tt)* })?)?;)*) => {$(
        impl RequestInfo for $type {
            $(fn subject(&self, $session: &Session) -> Subject {
                let $request = self;
                $subject
            })?
            $($(#[expect(clippy::allow_attributes)] #[allow(clippy::needless_update)]
            fn refusal(&self, error_code: i16, _: &Call<'_>) -> Option<$response> {
                Some($response { error_code, $($field)* ..Default::default() })
            })?)?
        }
    )*};
}

asked! {
    ProduceRequestData |asked, session| {
        let names = asked.topic_data.iter().filter_map(|topic| name_or_id(&session.space, Some(&topic.name), topic.topic_id));
        Subject { topics: names.collect(), group: None }
    };
    ShareGroupHeartbeatRequestData |asked, _| of_group(&asked.group_id) => ShareGroupHeartbeatResponseData {};
    ShareFetchRequestData |asked, session| of_share_group(&asked.group_id, session) => ShareFetchResponseData {};
    ShareAcknowledgeRequestData |asked, session| of_share_group(&asked.group_id, session) => ShareAcknowledgeResponseData {};
    DescribeTopicPartitionsRequestData |asked, _| of_topics(asked.topics.iter().map(|topic| &topic.name));
    FetchRequestData |asked, session| of_fetch(asked, session);
    ListOffsetsRequestData |asked, _| of_topics(asked.topics.iter().map(|topic| &topic.name));
    MetadataRequestData |asked, _| of_topics(asked.topics.iter().flatten().flat_map(|topic| &topic.name));
    OffsetCommitRequestData |asked, _| Subject {
        group: Some(asked.group_id.to_string()),
        ..of_topics(asked.topics.iter().map(|topic| &topic.name))
    };
    TxnOffsetCommitRequestData |asked, _| Subject {
        group: Some(asked.group_id.to_string()),
        ..of_topics(asked.topics.iter().map(|topic| &topic.name))
    };
    JoinGroupRequestData |asked, _| of_group(&asked.group_id) => JoinGroupResponseData { protocol_name: Some(KafkaString::default()), };
    HeartbeatRequestData |asked, _| of_group(&asked.group_id) => HeartbeatResponseData {};
    LeaveGroupRequestData |asked, _| of_group(&asked.group_id) => LeaveGroupResponseData {};
    SyncGroupRequestData |asked, _| of_group(&asked.group_id) => SyncGroupResponseData {};
    ConsumerGroupHeartbeatRequestData |asked, _| of_group(&asked.group_id) => ConsumerGroupHeartbeatResponseData {};
    AddOffsetsToTxnRequestData |asked, _| of_group(&asked.group_id) => AddOffsetsToTxnResponseData {};
    OffsetDeleteRequestData |asked, _| of_group(&asked.group_id);
    InitProducerIdRequestData => InitProducerIdResponseData {};
    EndTxnRequestData => EndTxnResponseData {};
    CreateTopicsRequestData |asked, _| of_topics(asked.topics.iter().map(|topic| &topic.name));
    CreatePartitionsRequestData |asked, _| of_topics(asked.topics.iter().map(|topic| &topic.name));
    DeleteTopicsRequestData |asked, session| {
        let mut subject = of_topics(&asked.topic_names);
        subject.topics.extend(asked.topics.iter().filter_map(|topic| name_or_id(&session.space, topic.name.as_ref(), topic.topic_id)));
        subject
    };
    DeleteRecordsRequestData |asked, _| of_topics(asked.topics.iter().map(|topic| &topic.name));
    OffsetForLeaderEpochRequestData |asked, _| of_topics(asked.topics.iter().map(|topic| &topic.topic));
    AddPartitionsToTxnRequestData |asked, _| of_topics(asked.v3_and_below_topics.iter().map(|topic| &topic.name));
    DescribeConfigsRequestData |asked, _| {
        let topics = asked.resources.iter().filter(|item| item.resource_type == TOPIC_RESOURCE);
        of_topics(topics.map(|item| &item.resource_name))
    };
    AlterConfigsRequestData |asked, _| {
        let topics = asked.resources.iter().filter(|item| item.resource_type == TOPIC_RESOURCE);
        of_topics(topics.map(|item| &item.resource_name))
    };
    IncrementalAlterConfigsRequestData |asked, _| {
        let topics = asked.resources.iter().filter(|item| item.resource_type == TOPIC_RESOURCE);
        of_topics(topics.map(|item| &item.resource_name))
    };
    AlterPartitionReassignmentsRequestData; ApiVersionsRequestData; ConsumerGroupDescribeRequestData;
    CreateAclsRequestData; DeleteAclsRequestData; DeleteGroupsRequestData; DescribeAclsRequestData;
    DescribeClientQuotasRequestData; DescribeClusterRequestData; DescribeGroupsRequestData;
    DescribeLogDirsRequestData; DescribeProducersRequestData; DescribeTransactionsRequestData;
    DescribeUserScramCredentialsRequestData; ElectLeadersRequestData; ListConfigResourcesRequestData;
    ListGroupsRequestData; ListPartitionReassignmentsRequestData; ListTransactionsRequestData;
    SaslAuthenticateRequestData; SaslHandshakeRequestData; WriteTxnMarkersRequestData;
    AlterReplicaLogDirsRequestData; CreateDelegationTokenRequestData; RenewDelegationTokenRequestData;
    ExpireDelegationTokenRequestData; DescribeDelegationTokenRequestData; AlterClientQuotasRequestData;
    AlterUserScramCredentialsRequestData; DescribeQuorumRequestData; UpdateFeaturesRequestData;
    UnregisterBrokerRequestData; ShareGroupDescribeRequestData; AddRaftVoterRequestData;
    RemoveRaftVoterRequestData; StreamsGroupDescribeRequestData; DescribeShareGroupOffsetsRequestData;
    AlterShareGroupOffsetsRequestData; DeleteShareGroupOffsetsRequestData;
}

impl RequestInfo for FindCoordinatorRequestData {
    fn subject(&self, _: &Session) -> Subject {
        of_group(self.coordinator_keys.first().unwrap_or(&self.key))
    }

    fn refusal(&self, error_code: i16, _: &Call<'_>) -> Option<FindCoordinatorResponseData> {
        let coordinator = |key: &KafkaString| find_coordinator_response::Coordinator {
            key: key.clone(),
            node_id: -1,
            port: -1,
            error_code,
            ..Default::default()
        };
        Some(if self.coordinator_keys.is_empty() {
            FindCoordinatorResponseData { error_code, node_id: -1, port: -1, ..Default::default() }
        } else {
            FindCoordinatorResponseData::default()
                .with_coordinators(self.coordinator_keys.iter().map(coordinator).collect())
        })
    }
}

impl RequestInfo for OffsetFetchRequestData {
    fn subject(&self, _: &Session) -> Subject {
        of_group(self.groups.first().map_or(&self.group_id, |group| &group.group_id))
    }

    fn refusal(&self, error_code: i16, call: &Call<'_>) -> Option<OffsetFetchResponseData> {
        let group = |asked: &offset_fetch_request::OffsetFetchRequestGroup| {
            offset_fetch_response::OffsetFetchResponseGroup::default()
                .with_group_id(asked.group_id.clone())
                .with_error_code(error_code)
        };
        // Before version 2 there is no place for an error of the whole.
        (call.version >= 2).then(|| {
            if self.groups.is_empty() {
                OffsetFetchResponseData { error_code, ..Default::default() }
            } else {
                OffsetFetchResponseData::default().with_groups(self.groups.iter().map(group).collect())
            }
        })
    }
}

macro_rules! outcomes {
    ($($($type:ident),+ $(|$answer:ident| $first_error:expr)?;)*) => {
        $(outcomes!(@each [$($type),+] [$(|$answer| $first_error)?]);)*
    };
    (@each [$($type:ident),+] []) => { outcomes!(@each [$($type),+] [|_answer| None]); };
    (@each [$($type:ident),+] [|$answer:ident| $first_error:expr]) => {$(
        impl ResponseInfo for $type {
            fn first_error(&self) -> Option<FirstError<'_>> {
                let $answer = self;
                $first_error
            }
        }

        impl Throttled for $type {
            fn set_throttle(&mut self, ms: i32) {
                self.throttle_time_ms = ms;
            }
        }
    )+};
}

outcomes! {
    JoinGroupResponseData, HeartbeatResponseData, LeaveGroupResponseData, SyncGroupResponseData,
    InitProducerIdResponseData, AddOffsetsToTxnResponseData, EndTxnResponseData, OffsetDeleteResponseData,
    ListGroupsResponseData, ListTransactionsResponseData |answer| first_error(answer.error_code, &None, None);
    ConsumerGroupHeartbeatResponseData, DescribeAclsResponseData,
    ShareGroupHeartbeatResponseData, UpdateFeaturesResponseData,
    AlterShareGroupOffsetsResponseData, DeleteShareGroupOffsetsResponseData
        |answer| first_error(answer.error_code, &answer.error_message, None);
    ShareFetchResponseData |answer| first_error(answer.error_code, &answer.error_message, None).or_else(|| {
        answer.responses.iter().flat_map(|topic| &topic.partitions).find_map(|item| {
            first_error(item.acknowledge_error_code, &item.acknowledge_error_message, None)
                .or_else(|| first_error(item.error_code, &item.error_message, None))
        })
    });
    ShareAcknowledgeResponseData |answer| first_error(answer.error_code, &answer.error_message, None).or_else(|| {
        answer.responses.iter().flat_map(|topic| &topic.partitions)
            .find_map(|item| first_error(item.error_code, &item.error_message, None))
    });
    ProduceResponseData |answer| answer.responses.iter().find_map(|topic| {
        topic.partition_responses.iter()
            .find_map(|item| first_error(item.error_code, &item.error_message, Some(&topic.name)))
    });
    ListOffsetsResponseData, OffsetCommitResponseData, TxnOffsetCommitResponseData, DeleteRecordsResponseData
        |answer| answer.topics.iter().find_map(|topic| {
            topic.partitions.iter().find_map(|item| first_error(item.error_code, &None, Some(&topic.name)))
        });
    OffsetForLeaderEpochResponseData |answer| answer.topics.iter().find_map(|topic| {
        topic.partitions.iter().find_map(|item| first_error(item.error_code, &None, Some(&topic.topic)))
    });
    MetadataResponseData, DescribeTopicPartitionsResponseData
        |answer| answer.topics.iter().find_map(|topic| first_error(topic.error_code, &None, topic.name.as_ref()));
    CreateTopicsResponseData
        |answer| answer.topics.iter()
            .find_map(|item| first_error(item.error_code, &item.error_message, Some(&item.name)));
    CreatePartitionsResponseData
        |answer| answer.results.iter()
            .find_map(|item| first_error(item.error_code, &item.error_message, Some(&item.name)));
    DeleteTopicsResponseData
        |answer| answer.responses.iter()
            .find_map(|item| first_error(item.error_code, &item.error_message, item.name.as_ref()));
    AlterConfigsResponseData, IncrementalAlterConfigsResponseData
        |answer| answer.responses.iter().find_map(|item| first_error(item.error_code, &item.error_message, None));
    DescribeConfigsResponseData, CreateAclsResponseData, AlterUserScramCredentialsResponseData
        |answer| answer.results.iter().find_map(|item| first_error(item.error_code, &item.error_message, None));
    DeleteGroupsResponseData |answer| answer.results.iter().find_map(|item| first_error(item.error_code, &None, None));
    DescribeGroupsResponseData, ConsumerGroupDescribeResponseData, ShareGroupDescribeResponseData
        |answer| answer.groups.iter().find_map(|item| first_error(item.error_code, &item.error_message, None));
    OffsetFetchResponseData |answer| {
        let of_groups = || answer.groups.iter().find_map(|item| first_error(item.error_code, &None, None));
        first_error(answer.error_code, &None, None).or_else(of_groups)
    };
    FindCoordinatorResponseData |answer| {
        let of_keys = || answer.coordinators.iter()
            .find_map(|item| first_error(item.error_code, &item.error_message, None));
        first_error(answer.error_code, &answer.error_message, None).or_else(of_keys)
    };
    AddPartitionsToTxnResponseData |answer| answer.results_by_topic_v3_and_below.iter().find_map(|topic| {
        topic.results_by_partition.iter()
            .find_map(|item| first_error(item.partition_error_code, &None, Some(&topic.name)))
    });
    AlterPartitionReassignmentsResponseData, ApiVersionsResponseData, DeleteAclsResponseData,
    DescribeClientQuotasResponseData, DescribeClusterResponseData, DescribeLogDirsResponseData,
    DescribeProducersResponseData, DescribeTransactionsResponseData, DescribeUserScramCredentialsResponseData,
    ElectLeadersResponseData, ListConfigResourcesResponseData, ListPartitionReassignmentsResponseData,
    FetchResponseData,
    AlterReplicaLogDirsResponseData, CreateDelegationTokenResponseData, RenewDelegationTokenResponseData,
    ExpireDelegationTokenResponseData, DescribeDelegationTokenResponseData, AlterClientQuotasResponseData,
    UnregisterBrokerResponseData, AddRaftVoterResponseData,
    RemoveRaftVoterResponseData, StreamsGroupDescribeResponseData, DescribeShareGroupOffsetsResponseData;
}

macro_rules! without_throttle {
    ($($type:ident |$answer:ident| $first_error:expr;)*) => {$(
        impl ResponseInfo for $type {
            fn first_error(&self) -> Option<FirstError<'_>> {
                let $answer = self;
                $first_error
            }
        }

        impl Throttled for $type {}
    )*};
}

without_throttle! {
    SaslHandshakeResponseData |answer| first_error(answer.error_code, &None, None);
    SaslAuthenticateResponseData |answer| first_error(answer.error_code, &answer.error_message, None);
    DescribeQuorumResponseData |answer| first_error(answer.error_code, &answer.error_message, None);
    WriteTxnMarkersResponseData |_answer| None;
}
