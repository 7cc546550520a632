//! One interface over the codec's generated request and response types.

use bytes::{Bytes, BytesMut};

use super::{ApiKey, WireError, messages};

pub trait Message: Sized {
    fn decode(bytes: &mut Bytes, version: i16) -> Result<Self, WireError>;
    fn encode(&self, out: &mut BytesMut, version: i16) -> Result<(), WireError>;
}

pub trait Request: Message + Clone + 'static {
    const KEY: ApiKey;
    type Response: Message;
}

macro_rules! message {
    ($type:ty) => {
        impl Message for $type {
            fn decode(bytes: &mut Bytes, version: i16) -> Result<Self, WireError> {
                Ok(Self::read(bytes, version)?)
            }

            fn encode(&self, out: &mut BytesMut, version: i16) -> Result<(), WireError> {
                Ok(self.write(out, version)?)
            }
        }
    };
}

macro_rules! requests {
    ($($key:ident: $request:ident => $response:ident,)*) => {$(
        message!(messages::$request);
        message!(messages::$response);

        impl Request for messages::$request {
            const KEY: ApiKey = ApiKey::$key;
            type Response = messages::$response;
        }
    )*};
}

requests! {
    AddOffsetsToTxn: AddOffsetsToTxnRequestData => AddOffsetsToTxnResponseData,
    AddPartitionsToTxn: AddPartitionsToTxnRequestData => AddPartitionsToTxnResponseData,
    AddRaftVoter: AddRaftVoterRequestData => AddRaftVoterResponseData,
    AlterClientQuotas: AlterClientQuotasRequestData => AlterClientQuotasResponseData,
    AlterConfigs: AlterConfigsRequestData => AlterConfigsResponseData,
    AlterPartitionReassignments: AlterPartitionReassignmentsRequestData => AlterPartitionReassignmentsResponseData,
    AlterReplicaLogDirs: AlterReplicaLogDirsRequestData => AlterReplicaLogDirsResponseData,
    AlterShareGroupOffsets: AlterShareGroupOffsetsRequestData => AlterShareGroupOffsetsResponseData,
    AlterUserScramCredentials: AlterUserScramCredentialsRequestData => AlterUserScramCredentialsResponseData,
    ApiVersions: ApiVersionsRequestData => ApiVersionsResponseData,
    ConsumerGroupDescribe: ConsumerGroupDescribeRequestData => ConsumerGroupDescribeResponseData,
    ConsumerGroupHeartbeat: ConsumerGroupHeartbeatRequestData => ConsumerGroupHeartbeatResponseData,
    CreateAcls: CreateAclsRequestData => CreateAclsResponseData,
    CreateDelegationToken: CreateDelegationTokenRequestData => CreateDelegationTokenResponseData,
    CreatePartitions: CreatePartitionsRequestData => CreatePartitionsResponseData,
    CreateTopics: CreateTopicsRequestData => CreateTopicsResponseData,
    DeleteAcls: DeleteAclsRequestData => DeleteAclsResponseData,
    DeleteGroups: DeleteGroupsRequestData => DeleteGroupsResponseData,
    DeleteRecords: DeleteRecordsRequestData => DeleteRecordsResponseData,
    DeleteShareGroupOffsets: DeleteShareGroupOffsetsRequestData => DeleteShareGroupOffsetsResponseData,
    DeleteTopics: DeleteTopicsRequestData => DeleteTopicsResponseData,
    DescribeAcls: DescribeAclsRequestData => DescribeAclsResponseData,
    DescribeClientQuotas: DescribeClientQuotasRequestData => DescribeClientQuotasResponseData,
    DescribeCluster: DescribeClusterRequestData => DescribeClusterResponseData,
    DescribeConfigs: DescribeConfigsRequestData => DescribeConfigsResponseData,
    DescribeDelegationToken: DescribeDelegationTokenRequestData => DescribeDelegationTokenResponseData,
    DescribeGroups: DescribeGroupsRequestData => DescribeGroupsResponseData,
    DescribeLogDirs: DescribeLogDirsRequestData => DescribeLogDirsResponseData,
    DescribeProducers: DescribeProducersRequestData => DescribeProducersResponseData,
    DescribeQuorum: DescribeQuorumRequestData => DescribeQuorumResponseData,
    DescribeShareGroupOffsets: DescribeShareGroupOffsetsRequestData => DescribeShareGroupOffsetsResponseData,
    DescribeTopicPartitions: DescribeTopicPartitionsRequestData => DescribeTopicPartitionsResponseData,
    DescribeTransactions: DescribeTransactionsRequestData => DescribeTransactionsResponseData,
    DescribeUserScramCredentials: DescribeUserScramCredentialsRequestData => DescribeUserScramCredentialsResponseData,
    ElectLeaders: ElectLeadersRequestData => ElectLeadersResponseData,
    EndTxn: EndTxnRequestData => EndTxnResponseData,
    ExpireDelegationToken: ExpireDelegationTokenRequestData => ExpireDelegationTokenResponseData,
    Fetch: FetchRequestData => FetchResponseData,
    FindCoordinator: FindCoordinatorRequestData => FindCoordinatorResponseData,
    Heartbeat: HeartbeatRequestData => HeartbeatResponseData,
    IncrementalAlterConfigs: IncrementalAlterConfigsRequestData => IncrementalAlterConfigsResponseData,
    InitProducerId: InitProducerIdRequestData => InitProducerIdResponseData,
    JoinGroup: JoinGroupRequestData => JoinGroupResponseData,
    LeaveGroup: LeaveGroupRequestData => LeaveGroupResponseData,
    ListConfigResources: ListConfigResourcesRequestData => ListConfigResourcesResponseData,
    ListGroups: ListGroupsRequestData => ListGroupsResponseData,
    ListOffsets: ListOffsetsRequestData => ListOffsetsResponseData,
    ListPartitionReassignments: ListPartitionReassignmentsRequestData => ListPartitionReassignmentsResponseData,
    ListTransactions: ListTransactionsRequestData => ListTransactionsResponseData,
    Metadata: MetadataRequestData => MetadataResponseData,
    OffsetCommit: OffsetCommitRequestData => OffsetCommitResponseData,
    OffsetDelete: OffsetDeleteRequestData => OffsetDeleteResponseData,
    OffsetFetch: OffsetFetchRequestData => OffsetFetchResponseData,
    OffsetForLeaderEpoch: OffsetForLeaderEpochRequestData => OffsetForLeaderEpochResponseData,
    Produce: ProduceRequestData => ProduceResponseData,
    RemoveRaftVoter: RemoveRaftVoterRequestData => RemoveRaftVoterResponseData,
    RenewDelegationToken: RenewDelegationTokenRequestData => RenewDelegationTokenResponseData,
    SaslAuthenticate: SaslAuthenticateRequestData => SaslAuthenticateResponseData,
    SaslHandshake: SaslHandshakeRequestData => SaslHandshakeResponseData,
    ShareAcknowledge: ShareAcknowledgeRequestData => ShareAcknowledgeResponseData,
    ShareFetch: ShareFetchRequestData => ShareFetchResponseData,
    ShareGroupDescribe: ShareGroupDescribeRequestData => ShareGroupDescribeResponseData,
    ShareGroupHeartbeat: ShareGroupHeartbeatRequestData => ShareGroupHeartbeatResponseData,
    StreamsGroupDescribe: StreamsGroupDescribeRequestData => StreamsGroupDescribeResponseData,
    SyncGroup: SyncGroupRequestData => SyncGroupResponseData,
    TxnOffsetCommit: TxnOffsetCommitRequestData => TxnOffsetCommitResponseData,
    UnregisterBroker: UnregisterBrokerRequestData => UnregisterBrokerResponseData,
    UpdateFeatures: UpdateFeaturesRequestData => UpdateFeaturesResponseData,
    WriteTxnMarkers: WriteTxnMarkersRequestData => WriteTxnMarkersResponseData,
}
