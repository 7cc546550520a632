//! One interface over the codec's generated request and response types.

use bytes::{Bytes, BytesMut};

use super::{ApiKey, WireError, messages};

pub trait Message: Sized {
    fn decode(bytes: &mut Bytes, version: i16) -> Result<Self, WireError>;
    fn encode(&self, out: &mut BytesMut, version: i16) -> Result<(), WireError>;
}

pub trait Request: Message {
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
    AlterConfigs: AlterConfigsRequestData => AlterConfigsResponseData,
    ApiVersions: ApiVersionsRequestData => ApiVersionsResponseData,
    CreatePartitions: CreatePartitionsRequestData => CreatePartitionsResponseData,
    CreateTopics: CreateTopicsRequestData => CreateTopicsResponseData,
    DeleteRecords: DeleteRecordsRequestData => DeleteRecordsResponseData,
    DeleteTopics: DeleteTopicsRequestData => DeleteTopicsResponseData,
    DescribeCluster: DescribeClusterRequestData => DescribeClusterResponseData,
    DescribeConfigs: DescribeConfigsRequestData => DescribeConfigsResponseData,
    DescribeLogDirs: DescribeLogDirsRequestData => DescribeLogDirsResponseData,
    Fetch: FetchRequestData => FetchResponseData,
    FindCoordinator: FindCoordinatorRequestData => FindCoordinatorResponseData,
    IncrementalAlterConfigs: IncrementalAlterConfigsRequestData => IncrementalAlterConfigsResponseData,
    InitProducerId: InitProducerIdRequestData => InitProducerIdResponseData,
    ListOffsets: ListOffsetsRequestData => ListOffsetsResponseData,
    ListPartitionReassignments: ListPartitionReassignmentsRequestData => ListPartitionReassignmentsResponseData,
    Metadata: MetadataRequestData => MetadataResponseData,
    OffsetForLeaderEpoch: OffsetForLeaderEpochRequestData => OffsetForLeaderEpochResponseData,
    Produce: ProduceRequestData => ProduceResponseData,
    SaslAuthenticate: SaslAuthenticateRequestData => SaslAuthenticateResponseData,
    SaslHandshake: SaslHandshakeRequestData => SaslHandshakeResponseData,
}
