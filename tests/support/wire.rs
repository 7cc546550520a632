//! A Kafka client with one connection, no thread and no retry, so that its user knows exactly what
//! was acknowledged, and when. The benchmark's probe is built on it too.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::{Bytes, BytesMut};
use kacrab_protocol::generated::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kacrab_protocol::generated::fetch_request::{FetchPartition, FetchTopic};
use kacrab_protocol::generated::fetch_response::PartitionData;
use kacrab_protocol::generated::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kacrab_protocol::generated::produce_request::{PartitionProduceData, TopicProduceData};
use kacrab_protocol::generated::*;
use kacrab_protocol::record::{Record, RecordBatch};
use kacrab_protocol::{KafkaString, ProtocolError, version};

const TIMEOUT_MS: i32 = 120_000;

pub trait Request {
    const KEY: ApiKey;
    const VERSION: i16;
    type Response;
    fn encode(&self, out: &mut BytesMut) -> Result<(), ProtocolError>;
    fn decode(bytes: &mut Bytes) -> Result<Self::Response, ProtocolError>;
}

macro_rules! requests {
    ($($key:ident $version:literal: $request:ident => $response:ident,)*) => {$(
        impl Request for $request {
            const KEY: ApiKey = ApiKey::$key;
            const VERSION: i16 = $version;
            type Response = $response;

            fn encode(&self, out: &mut BytesMut) -> Result<(), ProtocolError> {
                self.write(out, $version)
            }

            fn decode(bytes: &mut Bytes) -> Result<$response, ProtocolError> {
                $response::read(bytes, $version)
            }
        }
    )*};
}

requests! {
    CreatePartitions 3: CreatePartitionsRequestData => CreatePartitionsResponseData,
    ConsumerGroupHeartbeat 1: ConsumerGroupHeartbeatRequestData => ConsumerGroupHeartbeatResponseData,
    CreateTopics 7: CreateTopicsRequestData => CreateTopicsResponseData,
    DeleteRecords 2: DeleteRecordsRequestData => DeleteRecordsResponseData,
    DeleteTopics 5: DeleteTopicsRequestData => DeleteTopicsResponseData,
    DescribeConfigs 4: DescribeConfigsRequestData => DescribeConfigsResponseData,
    DescribeLogDirs 2: DescribeLogDirsRequestData => DescribeLogDirsResponseData,
    Fetch 12: FetchRequestData => FetchResponseData,
    IncrementalAlterConfigs 1: IncrementalAlterConfigsRequestData => IncrementalAlterConfigsResponseData,
    ListOffsets 6: ListOffsetsRequestData => ListOffsetsResponseData,
    OffsetCommit 8: OffsetCommitRequestData => OffsetCommitResponseData,
    OffsetFetch 7: OffsetFetchRequestData => OffsetFetchResponseData,
    Produce 9: ProduceRequestData => ProduceResponseData,
    SaslAuthenticate 2: SaslAuthenticateRequestData => SaslAuthenticateResponseData,
    SaslHandshake 1: SaslHandshakeRequestData => SaslHandshakeResponseData,
}

pub trait Stream: Read + Write {}

impl<S: Read + Write> Stream for S {}

pub struct Client<S = TcpStream>(pub S);

impl Client {
    pub fn connect(address: &str) -> io::Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_millis(TIMEOUT_MS as u64)))?;
        Ok(Self(stream))
    }
}

impl<S: Stream> Client<S> {
    pub fn send(&mut self, request: &impl Request) -> io::Result<()> {
        self.0.write_all(&frame(request)?)
    }

    pub fn receive<R: Request>(&mut self) -> io::Result<R::Response> {
        let mut size = [0; 4];
        self.0.read_exact(&mut size)?;
        let mut frame = vec![0; u32::from_be_bytes(size) as usize];
        self.0.read_exact(&mut frame)?;
        let mut frame = Bytes::from(frame);
        ResponseHeaderData::read(&mut frame, version::response_header_version(R::KEY as i16, R::VERSION))
            .and_then(|_| R::decode(&mut frame))
            .map_err(io::Error::other)
    }

    pub fn call<R: Request>(&mut self, request: &R) -> io::Result<R::Response> {
        self.send(request)?;
        self.receive::<R>()
    }

    pub fn create(&mut self, names: &[&str], partitions: i32, configs: &[(&str, &str)]) -> io::Result<()> {
        let config = |(name, value): &(&str, &str)| {
            CreatableTopicConfig::default().with_name(text(name)).with_value(Some(text(value)))
        };
        let topic = |name: &&str| CreatableTopic {
            name: text(name),
            num_partitions: partitions,
            replication_factor: 1,
            configs: configs.iter().map(config).collect(),
            ..Default::default()
        };
        let request = CreateTopicsRequestData::default().with_topics(names.iter().map(topic).collect());
        let created = self.call(&request.with_timeout_ms(TIMEOUT_MS))?.topics;
        created.iter().try_for_each(|topic| accepted(topic.error_code))
    }

    pub fn delete(&mut self, topic: &str) -> io::Result<()> {
        let request = DeleteTopicsRequestData::default().with_topic_names(vec![text(topic)]);
        accepted(self.call(&request.with_timeout_ms(TIMEOUT_MS))?.responses[0].error_code)
    }

    /// Returns the batch's first offset.
    pub fn produce(&mut self, topic: &str, partition: i32, batch: &Bytes) -> io::Result<i64> {
        let answer = self.call(&produce_request(topic, [partition], batch))?;
        let answer = &answer.responses[0].partition_responses[0];
        accepted(answer.error_code).map(|()| answer.base_offset)
    }

    pub fn fetch(&mut self, topic: &str, partition: i32, offset: i64) -> io::Result<PartitionData> {
        let mut answer = self.call(&fetch_request(topic, partition, offset))?;
        let answer = answer.responses.remove(0).partitions.remove(0);
        accepted(answer.error_code).map(|()| answer)
    }

    /// The offset of partition 0 of each topic. `timestamp` is -1 for the end, and -2 for the start.
    pub fn offsets(&mut self, topics: &[&str], timestamp: i64) -> io::Result<Vec<i64>> {
        self.offsets_of_partitions(topics, 1, timestamp)
    }

    /// Of a topic that no record has been deleted from.
    pub fn record_count(&mut self, topic: &str, partitions: i32) -> io::Result<i64> {
        Ok(self.offsets_of_partitions(&[topic], partitions, -1)?.iter().sum())
    }

    fn offsets_of_partitions(&mut self, topics: &[&str], count: i32, timestamp: i64) -> io::Result<Vec<i64>> {
        let partition =
            |index| ListOffsetsPartition::default().with_partition_index(index).with_timestamp(timestamp);
        let partitions = Vec::from_iter((0..count).map(partition));
        let topic = |name: &&str| {
            ListOffsetsTopic::default().with_name(text(name)).with_partitions(partitions.clone())
        };
        let request = ListOffsetsRequestData::default().with_topics(topics.iter().map(topic).collect());
        let answers = self.call(&request.with_replica_id(-1))?.topics;
        let answers = answers.iter().flat_map(|topic| &topic.partitions);
        answers.map(|answer| accepted(answer.error_code).map(|()| answer.offset)).collect()
    }
}

/// A broker's refusal is an error of the kind `InvalidInput`, with the code's name.
pub fn accepted(code: i16) -> io::Result<()> {
    match ErrorCode::from(code) {
        ErrorCode::None => Ok(()),
        refusal => Err(io::Error::new(io::ErrorKind::InvalidInput, format!("{refusal:?}"))),
    }
}

pub fn text(value: &str) -> KafkaString {
    value.to_owned().into()
}

pub fn frame<R: Request>(request: &R) -> io::Result<Bytes> {
    let header = RequestHeaderData {
        request_api_key: R::KEY as i16,
        request_api_version: R::VERSION,
        client_id: Some(text("probe")),
        ..Default::default()
    };
    let mut frame = BytesMut::zeroed(4);
    header
        .write(&mut frame, version::request_header_version(R::KEY as i16, R::VERSION))
        .and_then(|()| request.encode(&mut frame))
        .map_err(io::Error::other)?;
    let size = (frame.len() as u32 - 4).to_be_bytes();
    frame[..4].copy_from_slice(&size);
    Ok(frame.freeze())
}

/// One record for each key and value.
pub fn batch(records: impl IntoIterator<Item = (Option<Bytes>, Bytes)>) -> io::Result<Bytes> {
    let record = |(offset_delta, (key, value))| Record {
        attributes: 0,
        timestamp_delta: 0,
        offset_delta,
        key,
        value: Some(value),
        headers: Vec::new(),
    };
    let records: Vec<Record> = (0..).zip(records).map(record).collect();
    let now_ms = SystemTime::now().duration_since(UNIX_EPOCH).map_err(io::Error::other)?.as_millis() as i64;
    let batch = RecordBatch {
        base_offset: 0,
        partition_leader_epoch: -1,
        magic: 2,
        attributes: 0,
        last_offset_delta: records.len() as i32 - 1,
        first_timestamp: now_ms,
        max_timestamp: now_ms,
        producer_id: -1,
        producer_epoch: -1,
        base_sequence: -1,
        records,
    };
    let mut encoded = BytesMut::new();
    batch.encode(&mut encoded).map_err(io::Error::other)?;
    Ok(encoded.freeze())
}

/// `count` records without a key, of `size` bytes each.
pub fn filler(count: usize, size: usize) -> io::Result<Bytes> {
    batch(std::iter::repeat_n((None, vec![b'x'; size].into()), count))
}

/// The same batch for each partition, with `acks=all`.
pub fn produce_request(
    topic: &str,
    partitions: impl IntoIterator<Item = i32>,
    batch: &Bytes,
) -> ProduceRequestData {
    let partition =
        |index| PartitionProduceData::default().with_index(index).with_records(Some(batch.clone()));
    let partitions = partitions.into_iter().map(partition).collect();
    let topic = TopicProduceData::default().with_name(text(topic)).with_partition_data(partitions);
    ProduceRequestData { acks: -1, timeout_ms: TIMEOUT_MS, topic_data: vec![topic], ..Default::default() }
}

/// Fetches up to 1 MiB, without waiting.
pub fn fetch_request(topic: &str, partition: i32, fetch_offset: i64) -> FetchRequestData {
    let asked =
        FetchPartition { partition, fetch_offset, partition_max_bytes: 1 << 20, ..Default::default() };
    let topic = FetchTopic::default().with_topic(text(topic)).with_partitions(vec![asked]);
    FetchRequestData { min_bytes: 1, topics: vec![topic], ..Default::default() }
}
