//! One cluster under comparison. An answer is a line that starts with its error code.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::TcpStream;

use bytes::{Bytes, BytesMut};
use kacrab_protocol::KafkaString;
use kacrab_protocol::generated::*;
use kacrab_protocol::record::{Record, RecordBatch, decode_batches};
use kacrab_protocol::version::{request_header_version, response_header_version};

use super::{Config, NewRecord, Role, Step};
use crate::support::wait_for;

const ANY: i8 = 1;
const TOPIC: i8 = 2;
const GROUP: i8 = 3;
const LITERAL: i8 = 3;
const TRANSACTIONAL: i16 = 0x10;
const CONTROL: i16 = 0x20;
const LOG_APPEND_TIME: i16 = 0x08;

/// Kafka's coordinators are not ready at first, and finish a transaction after they answer.
fn is_retriable(code: i16) -> bool {
    use ErrorCode::*;
    matches!(
        code.into(),
        CoordinatorLoadInProgress | CoordinatorNotAvailable | NotCoordinator | ConcurrentTransactions
    )
}

fn text(value: &str) -> KafkaString {
    value.to_owned().into()
}

/// Builds a message from the fields that matter.
macro_rules! with {
    ($($path:ident)::+ { $($field:ident $(: $value:expr)?),* $(,)? }) => {
        $($path)::+ { $($field $(: $value)?,)* ..Default::default() }
    };
}

macro_rules! call {
    ($peer:expr, $key:ident $version:tt -> $response:ty, $request:expr) => {{
        let mut body = BytesMut::new();
        $request.write(&mut body, $version).unwrap();
        <$response>::read(&mut $peer.exchange(ApiKey::$key, $version, &body), $version).unwrap()
    }};
}

pub struct Peer {
    /// To broker 1, broker 2, and so on.
    streams: Vec<TcpStream>,
    /// The index of the broker that gets every request but those for a coordinator.
    target: usize,
    /// The indexes of the group's and the transactional id's coordinators.
    coordinators: [usize; 2],
    uses_transaction_version_2: bool,
    /// Names the group, the transactional id, and the topic that `settle` uses.
    name: KafkaString,
    idempotent: (i64, i16),
    transactional: (i64, i16),
    /// The next one, by producer id, topic and partition.
    sequences: HashMap<(i64, String, i32), i32>,
    settled: i64,
}

impl Peer {
    pub fn connect(bootstrap: &str, name: &str, uses_transaction_version_2: bool) -> Self {
        let mut peer = Self {
            streams: bootstrap.split(',').map(|address| TcpStream::connect(address).unwrap()).collect(),
            target: 0,
            coordinators: [0; 2],
            uses_transaction_version_2,
            name: text(name),
            idempotent: (0, 0),
            transactional: (0, 0),
            sequences: HashMap::new(),
            settled: 0,
        };
        for key_type in [0, 1] {
            let request = with!(FindCoordinatorRequestData { key: text(name), key_type });
            let (_, id) = peer.retrying(|peer| {
                let found = call!(peer, FindCoordinator 3 -> FindCoordinatorResponseData, request);
                (found.error_code, found.node_id)
            });
            peer.coordinators[key_type as usize] = id as usize - 1;
        }
        [peer.idempotent, peer.transactional] = [None, Some(text(name))].map(|transactional_id| {
            let request =
                with!(InitProducerIdRequestData { transactional_id, transaction_timeout_ms: 900_000 });
            let (_, producer) = peer.retrying(|peer| {
                let given = call!(peer, InitProducerId 4 -> InitProducerIdResponseData, request);
                (given.error_code, (given.producer_id, given.producer_epoch))
            });
            producer
        });
        peer.create(text(name), 1, 1, &[]);
        peer.settle();
        peer
    }

    fn exchange(&mut self, key: ApiKey, version: i16, body: &[u8]) -> Bytes {
        let stream = &mut self.streams[match key {
            ApiKey::OffsetCommit | ApiKey::OffsetFetch => self.coordinators[0],
            ApiKey::InitProducerId
            | ApiKey::AddPartitionsToTxn
            | ApiKey::EndTxn
            | ApiKey::DescribeTransactions => self.coordinators[1],
            _ => self.target,
        }];
        let mut header = BytesMut::new();
        let fields = with!(RequestHeaderData {
            request_api_key: key as i16,
            request_api_version: version,
            client_id: Some(text("same"))
        });
        fields.write(&mut header, request_header_version(key as i16, version)).unwrap();
        let length = ((header.len() + body.len()) as u32).to_be_bytes();
        stream.write_all(&[&length[..], &header, body].concat()).unwrap();
        let mut length = [0; 4];
        stream.read_exact(&mut length).unwrap();
        let mut frame = vec![0; u32::from_be_bytes(length) as usize];
        stream.read_exact(&mut frame).unwrap();
        let mut frame = Bytes::from(frame);
        ResponseHeaderData::read(&mut frame, response_header_version(key as i16, version)).unwrap();
        frame
    }

    fn retrying<T>(&mut self, mut ask: impl FnMut(&mut Self) -> (i16, T)) -> (i16, T) {
        wait_for("a coordinator", || Some(ask(self)).filter(|(code, _)| !is_retriable(*code)))
    }

    /// Returns once every earlier change is in force: Kafka applies them in order, so a later
    /// one that shows is the sign.
    pub fn settle(&mut self) {
        self.settled += 1;
        let (name, value) = (self.name.clone(), self.settled.to_string());
        self.alter(name.clone(), 0, "segment.jitter.ms", &value);
        let expected = format!("segment.jitter.ms={value} ");
        let target = self.target;
        for broker in 0..self.streams.len() {
            self.target = broker;
            wait_for("a change to show", || {
                self.describe_configs(name.clone()).contains(&expected).then_some(())
            });
        }
        self.target = target;
        let request = with!(DescribeTransactionsRequestData { transactional_ids: vec![name] });
        wait_for("markers", || {
            let described = call!(self, DescribeTransactions 0 -> DescribeTransactionsResponseData, request);
            (!described.transaction_states[0].transaction_state.as_str().starts_with("Prepare")).then_some(())
        });
    }

    /// The two clusters place replicas differently, so a broker is chosen by what it is to the partition.
    pub fn aim_at(&mut self, topic: &str, index: i32, role: Role) {
        let partitions = self.metadata(topic, false).partitions;
        let partition = partitions.iter().find(|partition| partition.partition_index == index);
        let chosen = partition.map_or(1, |partition| {
            let has_role = |id: &i32| match role {
                Role::Leader => false,
                Role::Follower => *id != partition.leader_id && partition.replica_nodes.contains(id),
                Role::Stranger => !partition.replica_nodes.contains(id),
            };
            (1..=self.streams.len() as i32).find(has_role).unwrap_or(partition.leader_id)
        });
        self.target = chosen as usize - 1;
    }

    pub fn take(&mut self, topic: &str, index: i32, step: &Step) -> String {
        // Deleting under an open transaction is where the two differ on purpose: Kafka writes its
        // marker into a later topic of that name, or reports a stable offset below the log's start.
        if let Step::Delete | Step::DeleteRecords { .. } = step {
            self.take(topic, index, &Step::EndTransaction { commits: false });
            self.settle();
        }
        let name = text(topic);
        match *step {
            Step::Create { partitions, replication_factor, ref configs } => {
                self.create(name, partitions, replication_factor, configs)
            }
            Step::Delete => {
                self.sequences.retain(|(_, other, _), _| other != topic);
                let request = with!(DeleteTopicsRequestData { topic_names: vec![name], timeout_ms: 60_000 });
                call!(self, DeleteTopics 5 -> DeleteTopicsResponseData, request).responses[0]
                    .error_code
                    .to_string()
            }
            Step::Grow { total } => {
                let topics = vec![with!(create_partitions_request::CreatePartitionsTopic {
                    name,
                    count: total,
                    assignments: None
                })];
                let request = with!(CreatePartitionsRequestData { topics, timeout_ms: 60_000 });
                call!(self, CreatePartitions 3 -> CreatePartitionsResponseData, request).results[0]
                    .error_code
                    .to_string()
            }
            Step::Alter { operation, config: (key, value) } => self.alter(name, operation, key, value),
            Step::DescribeConfigs => self.describe_configs(name),
            Step::Produce(ref records) => self.produce(topic, index, records, (-1, -1), 0),
            Step::ProduceIdempotently { ref records, skew } => {
                self.produce(topic, index, records, self.idempotent, skew)
            }
            Step::ProduceInTransaction(ref records) if self.uses_transaction_version_2 => {
                self.produce(topic, index, records, self.transactional, 0)
            }
            Step::ProduceInTransaction(ref records) => match self.add_to_transaction(name, index) {
                0 => self.produce(topic, index, records, self.transactional, 0),
                code => code.to_string(),
            },
            Step::EndTransaction { commits } => self.end_transaction(commits),
            Step::Fetch { offset, isolation_level } => self.fetch(name, index, offset, isolation_level),
            Step::ListOffset { timestamp, isolation_level } => {
                let partitions = vec![with!(list_offsets_request::ListOffsetsPartition {
                    partition_index: index,
                    timestamp
                })];
                let topics = vec![with!(list_offsets_request::ListOffsetsTopic { name, partitions })];
                let request = with!(ListOffsetsRequestData { replica_id: -1, isolation_level, topics });
                let found = call!(self, ListOffsets 7 -> ListOffsetsResponseData, request)
                    .topics
                    .remove(0)
                    .partitions
                    .remove(0);
                format!("{} at {}", found.error_code, found.offset)
            }
            Step::DeleteRecords { offset } => {
                let partitions = vec![with!(delete_records_request::DeleteRecordsPartition {
                    partition_index: index,
                    offset
                })];
                let topics = vec![with!(delete_records_request::DeleteRecordsTopic { name, partitions })];
                let request = with!(DeleteRecordsRequestData { topics, timeout_ms: 60_000 });
                let result = call!(self, DeleteRecords 2 -> DeleteRecordsResponseData, request)
                    .topics
                    .remove(0)
                    .partitions
                    .remove(0);
                format!("{} from {}", result.error_code, result.low_watermark)
            }
            Step::CommitOffset { offset, metadata_bytes } => {
                self.commit_offset(name, index, offset, metadata_bytes)
            }
            Step::FetchOffset => self.fetch_offset(name, index),
            Step::AddAcl { is_on_group, operation, is_allowed } => {
                let creations = vec![with!(create_acls_request::AclCreation {
                    resource_type: if is_on_group { GROUP } else { TOPIC },
                    resource_name: if is_on_group { self.name.clone() } else { name },
                    resource_pattern_type: LITERAL,
                    principal: text("User:*"),
                    host: text("*"),
                    operation,
                    permission_type: 2 + i8::from(is_allowed)
                })];
                call!(self, CreateAcls 3 -> CreateAclsResponseData, with!(CreateAclsRequestData { creations })).results[0].error_code.to_string()
            }
            Step::RemoveAcls => {
                let filters = vec![with!(delete_acls_request::DeleteAclsFilter {
                    resource_type_filter: ANY,
                    pattern_type_filter: ANY,
                    operation: ANY,
                    permission_type: ANY,
                    resource_name_filter: None,
                    principal_filter: None,
                    host_filter: None
                })];
                let result = call!(self, DeleteAcls 3 -> DeleteAclsResponseData, with!(DeleteAclsRequestData { filters })).filter_results.remove(0);
                format!("{} for {}", result.error_code, result.matching_acls.len())
            }
        }
    }

    /// The error code of Metadata for one topic.
    pub fn look_up(&mut self, topic: &str, allow_auto_topic_creation: bool) -> i16 {
        self.metadata(topic, allow_auto_topic_creation).error_code
    }

    fn metadata(
        &mut self,
        topic: &str,
        allow_auto_topic_creation: bool,
    ) -> metadata_response::MetadataResponseTopic {
        let topics = Some(vec![with!(metadata_request::MetadataRequestTopic { name: Some(text(topic)) })]);
        let request = with!(MetadataRequestData { topics, allow_auto_topic_creation });
        call!(self, Metadata 12 -> MetadataResponseData, request).topics.remove(0)
    }

    fn create(
        &mut self,
        name: KafkaString,
        num_partitions: i32,
        replication_factor: i16,
        configs: &[Config],
    ) -> String {
        use create_topics_request::*;
        let configs = configs
            .iter()
            .map(|(key, value)| with!(CreatableTopicConfig { name: text(key), value: Some(text(value)) }));
        // One broker of the sandbox accepts up to three replicas on purpose.
        let replication_factor =
            if self.streams.len() == 1 { replication_factor.min(1) } else { replication_factor };
        let topics = vec![with!(CreatableTopic {
            name,
            num_partitions,
            replication_factor,
            configs: configs.collect()
        })];
        let result = call!(self, CreateTopics 7 -> CreateTopicsResponseData, with!(CreateTopicsRequestData { topics })).topics.remove(0);
        format!("{} with {} partitions", result.error_code, result.num_partitions)
    }

    fn alter(&mut self, resource_name: KafkaString, config_operation: i8, key: &str, value: &str) -> String {
        use incremental_alter_configs_request::*;
        let configs =
            vec![with!(AlterableConfig { name: text(key), config_operation, value: Some(text(value)) })];
        let resources = vec![with!(AlterConfigsResource { resource_type: TOPIC, resource_name, configs })];
        let request = with!(IncrementalAlterConfigsRequestData { resources });
        call!(self, IncrementalAlterConfigs 1 -> IncrementalAlterConfigsResponseData, request).responses[0]
            .error_code
            .to_string()
    }

    fn describe_configs(&mut self, resource_name: KafkaString) -> String {
        let resource =
            with!(describe_configs_request::DescribeConfigsResource { resource_type: TOPIC, resource_name });
        let request = with!(DescribeConfigsRequestData { resources: vec![resource] });
        let result = call!(self, DescribeConfigs 4 -> DescribeConfigsResponseData, request).results.remove(0);
        let shown = result.configs.iter().map(|config| {
            format!(
                "{}={} {}",
                config.name,
                config.value.clone().unwrap_or_default(),
                config.config_source == 1
            )
        });
        let mut shown = Vec::from_iter(shown);
        shown.sort();
        format!("{} {}", result.error_code, shown.join(", "))
    }

    fn end_transaction(&mut self, committed: bool) -> String {
        let (producer_id, producer_epoch) = self.transactional;
        let request = with!(EndTxnRequestData {
            transactional_id: self.name.clone(),
            producer_id,
            producer_epoch,
            committed
        });
        let (code, epoch) = self.retrying(|peer| {
            let version = if peer.uses_transaction_version_2 { 5 } else { 3 };
            let response = call!(peer, EndTxn version -> EndTxnResponseData, request);
            (response.error_code, response.producer_epoch)
        });
        if self.uses_transaction_version_2 && code == 0 {
            self.transactional.1 = epoch;
            self.sequences.retain(|(id, ..), _| *id != producer_id);
        }
        format!("{code} with the epoch {epoch}")
    }

    fn add_to_transaction(&mut self, name: KafkaString, index: i32) -> i16 {
        let request = with!(AddPartitionsToTxnRequestData {
            v3_and_below_transactional_id: self.name.clone(),
            v3_and_below_producer_id: self.transactional.0,
            v3_and_below_producer_epoch: self.transactional.1,
            v3_and_below_topics: vec![with!(add_partitions_to_txn_request::AddPartitionsToTxnTopic {
                name,
                partitions: vec![index]
            })],
        });
        let ask = |peer: &mut Self| {
            let response = call!(peer, AddPartitionsToTxn 3 -> AddPartitionsToTxnResponseData, request);
            (response.results_by_topic_v3_and_below[0].results_by_partition[0].partition_error_code, ())
        };
        self.retrying(ask).0
    }

    fn produce(
        &mut self,
        topic: &str,
        index: i32,
        records: &[NewRecord],
        producer: (i64, i16),
        skew: i32,
    ) -> String {
        let place = (producer.0, topic.to_owned(), index);
        let next = self.sequences.get(&place).copied();
        let base_sequence = if producer.0 < 0 { -1 } else { next.map_or(0, |next| next + skew) };
        let (first_timestamp, is_transactional) = (records[0].timestamp, producer == self.transactional);
        let encode = |(offset_delta, record): (i32, &NewRecord)| Record {
            attributes: 0,
            timestamp_delta: record.timestamp - first_timestamp,
            offset_delta,
            key: record.key.clone().map(Bytes::from),
            value: record.value.clone().map(Bytes::from),
            headers: Vec::new(),
        };
        let batch = RecordBatch {
            base_offset: 0,
            partition_leader_epoch: -1,
            magic: 2,
            attributes: if is_transactional { TRANSACTIONAL } else { 0 },
            last_offset_delta: records.len() as i32 - 1,
            first_timestamp,
            max_timestamp: records.iter().map(|record| record.timestamp).max().unwrap(),
            producer_id: producer.0,
            producer_epoch: producer.1,
            base_sequence,
            records: (0..).zip(records).map(encode).collect(),
        };
        let mut bytes = BytesMut::new();
        batch.encode(&mut bytes).unwrap();
        let partition_data =
            vec![with!(produce_request::PartitionProduceData { index, records: Some(bytes.freeze()) })];
        let request = with!(ProduceRequestData {
            transactional_id: is_transactional.then(|| self.name.clone()),
            acks: -1,
            timeout_ms: 60_000,
            topic_data: vec![with!(produce_request::TopicProduceData { name: text(topic), partition_data })],
        });
        let version = if self.uses_transaction_version_2 { 12 } else { 9 };
        let result = call!(self, Produce version -> ProduceResponseData, request)
            .responses
            .remove(0)
            .partition_responses
            .remove(0);
        if result.error_code == 0 {
            self.sequences.insert(place, base_sequence + records.len() as i32);
        }
        let bad_records = Vec::from_iter(result.record_errors.iter().map(|error| error.batch_index));
        format!("{} at {}, faults in {bad_records:?}", result.error_code, result.base_offset)
    }

    fn fetch(
        &mut self,
        topic: KafkaString,
        partition: i32,
        fetch_offset: i64,
        isolation_level: i8,
    ) -> String {
        let partitions = vec![with!(fetch_request::FetchPartition {
            partition,
            fetch_offset,
            partition_max_bytes: 1 << 20
        })];
        let request = with!(FetchRequestData {
            isolation_level,
            topics: vec![with!(fetch_request::FetchTopic { topic, partitions })]
        });
        let found =
            call!(self, Fetch 12 -> FetchResponseData, request).responses.remove(0).partitions.remove(0);
        let batches =
            decode_batches(&mut found.records.unwrap_or_default()).unwrap().into_iter().map(|batch| {
                // Where the broker sets the time, the two differ.
                let max_timestamp =
                    (batch.attributes & (CONTROL | LOG_APPEND_TIME) == 0).then_some(batch.max_timestamp);
                let records =
                    batch.records.iter().map(|record| (record.timestamp_delta, &record.key, &record.value));
                format!(
                    "{:?}",
                    (
                        batch.base_offset,
                        batch.attributes,
                        max_timestamp,
                        batch.base_sequence,
                        Vec::from_iter(records)
                    )
                )
            });
        let aborted =
            Vec::from_iter(found.aborted_transactions.iter().flatten().map(|aborted| aborted.first_offset));
        let edges = [found.log_start_offset, found.last_stable_offset, found.high_watermark];
        format!(
            "{} within {edges:?}, aborts from {aborted:?}: {}",
            found.error_code,
            Vec::from_iter(batches).join(" ")
        )
    }

    fn commit_offset(
        &mut self,
        name: KafkaString,
        partition_index: i32,
        committed_offset: i64,
        metadata_bytes: usize,
    ) -> String {
        use offset_commit_request::*;
        let committed_metadata = Some(text(&"m".repeat(metadata_bytes)));
        let partitions = vec![with!(OffsetCommitRequestPartition {
            partition_index,
            committed_offset,
            committed_metadata
        })];
        let request = with!(OffsetCommitRequestData {
            group_id: self.name.clone(),
            topics: vec![with!(OffsetCommitRequestTopic { name, partitions })]
        });
        let ask = |peer: &mut Self| {
            (
                call!(peer, OffsetCommit 8 -> OffsetCommitResponseData, request).topics[0].partitions[0]
                    .error_code,
                (),
            )
        };
        self.retrying(ask).0.to_string()
    }

    fn fetch_offset(&mut self, name: KafkaString, index: i32) -> String {
        let topics = Some(vec![with!(offset_fetch_request::OffsetFetchRequestTopic {
            name,
            partition_indexes: vec![index]
        })]);
        let request = with!(OffsetFetchRequestData { group_id: self.name.clone(), topics });
        let (_, mut response) = self.retrying(|peer| {
            let response = call!(peer, OffsetFetch 7 -> OffsetFetchResponseData, request);
            (response.error_code, response)
        });
        if response.error_code != 0 {
            return response.error_code.to_string();
        }
        let found = response.topics.remove(0).partitions.remove(0);
        format!("{} at {} {:?}", found.error_code, found.committed_offset, found.metadata)
    }
}
