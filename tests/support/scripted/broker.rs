//! A cluster that misbehaves on cue: several brokers on loopback, all in front of one sandbox.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use bytes::{Bytes, BytesMut};
use kacrab_protocol::generated::*;
pub use kacrab_protocol::generated::{ApiKey, ErrorCode};
use kacrab_protocol::version::{request_header_version, response_header_version};

const BROKERS: usize = 2;

/// Later versions name topics by id, and tell clients where the new leader is.
const VERSIONS_MAX: [(ApiKey, i16); 2] = [(ApiKey::Fetch, 12), (ApiKey::Produce, 9)];

/// What happens to one request.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Step {
    Pass,
    /// A fetch is answered with no records and no error.
    Empty,
    /// The request is not carried out, and is answered with this error.
    Fail(ErrorCode),
    /// The request is carried out, and is answered with this error all the same.
    FailAfterwards(ErrorCode),
    /// A ListOffsets request is answered with this offset.
    Offset(i64),
    /// Every partition moves to the next broker just before the request arrives.
    MoveLeaders,
    /// The connection is closed before the request is carried out.
    HangUp,
    /// The request is carried out, and the connection is closed in place of the answer.
    LoseAnswer,
    /// The request is neither carried out nor answered.
    Silence,
}

/// A request, as a script sees it.
#[derive(Debug, Clone, Copy)]
pub struct RequestInfo {
    pub key: ApiKey,
    /// How many requests with this key came before it.
    pub number: usize,
    /// From 1. Broker 1 is the bootstrap server, and at first leads the even partitions.
    pub broker: i32,
    /// For a consumer's first partition: the offset of a fetch, or the timestamp of a ListOffsets request.
    pub asked: Option<i64>,
}

type Script = Box<dyn FnMut(RequestInfo) -> Step + Send>;
type Edit = Box<dyn FnMut(&mut fetch_response::PartitionData) + Send>;

struct Shared {
    upstream: String,
    addresses: Vec<SocketAddr>,
    script: Mutex<(Script, HashMap<i16, usize>)>,
    edit: Mutex<Option<Edit>>,
    versions_max: Mutex<Vec<(ApiKey, i16)>>,
    leader_moves: AtomicUsize,
    fetched_bytes: AtomicUsize,
    has_ended: AtomicBool,
}

pub struct ScriptedBroker {
    pub bootstrap: String,
    shared: Arc<Shared>,
}

impl ScriptedBroker {
    /// `upstream` is the sandbox's plain port. Every request passes until a script is set.
    pub fn in_front_of(upstream: &str) -> Self {
        let listeners: Vec<_> = (0..BROKERS).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
        let shared = Arc::new(Shared {
            upstream: upstream.to_owned(),
            addresses: listeners.iter().map(|listener| listener.local_addr().unwrap()).collect(),
            script: Mutex::new((Box::new(|_| Step::Pass), HashMap::new())),
            edit: Mutex::default(),
            versions_max: Mutex::new(VERSIONS_MAX.to_vec()),
            leader_moves: AtomicUsize::default(),
            fetched_bytes: AtomicUsize::default(),
            has_ended: AtomicBool::default(),
        });
        for (broker, listener) in (1..).zip(listeners) {
            let shared = shared.clone();
            std::thread::spawn(move || {
                let clients = listener.incoming().flatten();
                for client in clients.take_while(|_| !shared.has_ended.load(Ordering::SeqCst)) {
                    let shared = shared.clone();
                    std::thread::spawn(move || {
                        let _ = shared.relay(&client, broker);
                        let _ = client.shutdown(Shutdown::Both);
                    });
                }
            });
        }
        Self { bootstrap: shared.addresses[0].to_string(), shared }
    }

    /// Requests are counted from 0 again.
    pub fn play(&self, script: impl FnMut(RequestInfo) -> Step + Send + 'static) {
        *self.shared.script.lock().unwrap() = (Box::new(script), HashMap::new());
    }

    /// The next requests with this key meet these steps. All others pass.
    pub fn play_steps(&self, key: ApiKey, steps: &[Step]) {
        let steps = steps.to_vec();
        self.play(move |cue| steps.get(cue.number).filter(|_| cue.key == key).copied().unwrap_or(Step::Pass));
    }

    /// Makes the brokers seem older.
    pub fn serve_up_to(&self, key: ApiKey, version: i16) {
        self.shared.versions_max.lock().unwrap().push((key, version));
    }

    /// Changes each partition's part of every fetch answer.
    pub fn edit_fetches(&self, edit: impl FnMut(&mut fetch_response::PartitionData) + Send + 'static) {
        *self.shared.edit.lock().unwrap() = Some(Box::new(edit));
    }

    /// The size of all fetch requests and their answers since the last call.
    pub fn take_fetched_bytes(&self) -> usize {
        self.shared.fetched_bytes.swap(0, Ordering::SeqCst)
    }
}

impl Drop for ScriptedBroker {
    fn drop(&mut self) {
        self.shared.has_ended.store(true, Ordering::SeqCst);
        for address in &self.shared.addresses {
            let _ = TcpStream::connect(address);
        }
    }
}

fn read_frame(mut socket: &TcpStream) -> io::Result<Bytes> {
    let mut size = [0; 4];
    socket.read_exact(&mut size)?;
    let mut frame = vec![0; u32::from_be_bytes(size) as usize];
    socket.read_exact(&mut frame)?;
    Ok(frame.into())
}

fn write_frame(mut socket: &TcpStream, frame: &[u8]) -> io::Result<()> {
    socket.write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat())
}

fn asked_in(mut request: Bytes, key: i16, version: i16) -> Option<i64> {
    match ApiKey::from_i16(key)? {
        ApiKey::Fetch => {
            let request = FetchRequestData::read(&mut request, version).unwrap();
            Some(request.topics.first()?.partitions.first()?.fetch_offset)
        }
        ApiKey::ListOffsets => {
            let request = ListOffsetsRequestData::read(&mut request, version).unwrap();
            Some(request.topics.first()?.partitions.first()?.timestamp).filter(|_| request.replica_id == -1)
        }
        _ => None,
    }
}

/// Decodes a body, lets `$change` alter it, and encodes it again.
macro_rules! rewritten {
    ($type:ty, $body:expr, $version:expr, $change:expr) => {{
        let (mut message, mut out) = (<$type>::read(&mut $body.clone(), $version).unwrap(), BytesMut::new());
        let change: &mut dyn FnMut(&mut $type) = &mut $change;
        change(&mut message);
        message.write(&mut out, $version).unwrap();
        out.freeze()
    }};
}

/// One request and its response.
struct Exchange<'a> {
    shared: &'a Shared,
    cue: RequestInfo,
    version: i16,
    step: Step,
    /// Fixed for the whole exchange, so that a request and its answer agree on the leaders.
    leader_moves: usize,
}

impl Shared {
    fn relay(&self, client: &TcpStream, broker: i32) -> io::Result<()> {
        let upstream = TcpStream::connect(&self.upstream)?;
        client.set_nodelay(true).and(upstream.set_nodelay(true))?;
        loop {
            let frame = read_frame(client)?;
            let [key, version] = [0, 2].map(|at| i16::from_be_bytes([frame[at], frame[at + 1]]));
            let mut request = frame.clone();
            RequestHeaderData::read(&mut request, request_header_version(key, version)).unwrap();
            let exchange = self.next_step(key, version, broker, asked_in(request.clone(), key, version));
            match exchange.step {
                Step::HangUp => return Ok(()),
                Step::Silence => return io::copy(&mut { client }, &mut io::sink()).map(drop),
                _ => {}
            }
            let header = &frame[..frame.len() - request.len()];
            write_frame(&upstream, &[header, &exchange.without_effect(&request)].concat())?;

            let answer = read_frame(&upstream)?;
            if exchange.step == Step::LoseAnswer {
                return Ok(());
            }
            let mut body = answer.clone();
            ResponseHeaderData::read(&mut body, response_header_version(key, version)).unwrap();
            let answer = [&answer[..answer.len() - body.len()], &exchange.answer(body)].concat();
            if exchange.cue.key == ApiKey::Fetch {
                self.fetched_bytes.fetch_add(frame.len() + answer.len(), Ordering::SeqCst);
            }
            write_frame(client, &answer)?;
        }
    }

    fn next_step(&self, key: i16, version: i16, broker: i32, asked: Option<i64>) -> Exchange<'_> {
        let (script, counts) = &mut *self.script.lock().unwrap();
        let count = counts.entry(key).or_default();
        let cue = RequestInfo { key: ApiKey::from_i16(key).unwrap(), number: *count, broker, asked };
        *count += 1;
        let step = script(cue);
        self.leader_moves.fetch_add(usize::from(step == Step::MoveLeaders), Ordering::SeqCst);
        Exchange { shared: self, cue, version, step, leader_moves: self.leader_moves.load(Ordering::SeqCst) }
    }
}

impl Exchange<'_> {
    fn leader_of(&self, partition: i32) -> i32 {
        ((partition as usize + self.leader_moves) % BROKERS) as i32 + 1
    }

    fn failure(&self) -> Option<i16> {
        if let Step::Fail(code) | Step::FailAfterwards(code) = self.step { Some(code.code()) } else { None }
    }

    fn failure_of(&self, partition: i32) -> Option<i16> {
        let has_moved = self.leader_of(partition) != self.cue.broker;
        self.failure().or(has_moved.then_some(ErrorCode::NotLeaderOrFollower.code()))
    }

    /// Makes the parts of a request that are to fail have no effect. The sandbox still answers in the right shape.
    fn without_effect(&self, request: &Bytes) -> Bytes {
        let (version, fails) = (self.version, self.failure().is_some());
        match self.cue.key {
            ApiKey::Produce if matches!(self.step, Step::FailAfterwards(_)) => {
                Self { step: Step::Pass, ..*self }.without_effect(request)
            }
            ApiKey::Produce => rewritten!(ProduceRequestData, request, version, |request| {
                let parts = request.topic_data.iter_mut().flat_map(|topic| &mut topic.partition_data);
                parts
                    .filter(|part| self.failure_of(part.index).is_some())
                    .for_each(|part| part.records = None);
            }),
            ApiKey::DeleteRecords => rewritten!(DeleteRecordsRequestData, request, version, |request| {
                let parts = request.topics.iter_mut().flat_map(|topic| &mut topic.partitions);
                let failing = parts.filter(|part| self.failure_of(part.partition_index).is_some());
                failing.for_each(|part| part.offset = 0);
            }),
            ApiKey::CreateTopics => {
                rewritten!(CreateTopicsRequestData, request, version, |request| request.validate_only |=
                    fails)
            }
            ApiKey::CreatePartitions => {
                rewritten!(CreatePartitionsRequestData, request, version, |request| {
                    request.validate_only |= fails;
                })
            }
            ApiKey::IncrementalAlterConfigs => {
                rewritten!(IncrementalAlterConfigsRequestData, request, version, |request| {
                    request.validate_only |= fails;
                })
            }
            ApiKey::DeleteTopics if fails => {
                rewritten!(DeleteTopicsRequestData, request, version, |request| {
                    request.topic_names = vec!["no-such-topic".to_owned().into()];
                })
            }
            _ => request.clone(),
        }
    }

    fn answer(&self, body: Bytes) -> Bytes {
        let (version, failure) = (self.version, self.failure());
        let fail = |code: &mut i16| *code = failure.unwrap_or(*code);
        let fail_in = |partition: i32, code: &mut i16| *code = self.failure_of(partition).unwrap_or(*code);
        match self.cue.key {
            // The answer to a version that is not served has another layout.
            ApiKey::ApiVersions if body.starts_with(&[0, 0]) => {
                rewritten!(ApiVersionsResponseData, body, version, |answer| {
                    for (key, max) in self.shared.versions_max.lock().unwrap().clone() {
                        let served = answer.api_keys.iter_mut().filter(|api| api.api_key == key as i16);
                        served.for_each(|api| api.max_version = max);
                    }
                })
            }
            ApiKey::Metadata => rewritten!(MetadataResponseData, body, version, |answer| self.spread(answer)),
            ApiKey::FindCoordinator => rewritten!(FindCoordinatorResponseData, body, version, |answer| {
                let port = self.shared.addresses[0].port().into();
                answer.coordinators.iter_mut().for_each(|coordinator| coordinator.port = port);
                answer.port = if version < 4 { port } else { answer.port };
            }),
            ApiKey::Fetch => rewritten!(FetchResponseData, body, version, |answer| {
                for part in answer.responses.iter_mut().flat_map(|topic| &mut topic.partitions) {
                    fail_in(part.partition_index, &mut part.error_code);
                    if part.error_code != 0 || self.step == Step::Empty {
                        part.records = Some(Bytes::new());
                    }
                    if let Some(edit) = self.shared.edit.lock().unwrap().as_mut() {
                        edit(part);
                    }
                }
            }),
            ApiKey::ListOffsets => rewritten!(ListOffsetsResponseData, body, version, |answer| {
                for part in answer.topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
                    fail_in(part.partition_index, &mut part.error_code);
                    if let Step::Offset(offset) = self.step {
                        part.offset = offset;
                    }
                }
            }),
            ApiKey::DescribeConfigs => rewritten!(DescribeConfigsResponseData, body, version, |answer| {
                for result in answer.results.iter_mut().filter(|_| failure.is_some()) {
                    fail(&mut result.error_code);
                    result.configs.clear();
                }
            }),
            ApiKey::Produce => rewritten!(ProduceResponseData, body, version, |answer| {
                let parts = answer.responses.iter_mut().flat_map(|topic| &mut topic.partition_responses);
                for part in parts.filter(|part| self.failure_of(part.index).is_some()) {
                    fail_in(part.index, &mut part.error_code);
                    (part.error_message, part.record_errors) = (None, Vec::new());
                }
            }),
            ApiKey::DeleteRecords => rewritten!(DeleteRecordsResponseData, body, version, |answer| {
                let parts = answer.topics.iter_mut().flat_map(|topic| &mut topic.partitions);
                parts.for_each(|part| fail_in(part.partition_index, &mut part.error_code));
            }),
            ApiKey::InitProducerId => {
                rewritten!(InitProducerIdResponseData, body, version, |answer| fail(&mut answer.error_code))
            }
            ApiKey::CreateTopics => rewritten!(CreateTopicsResponseData, body, version, |answer| {
                answer.topics.iter_mut().for_each(|topic| fail(&mut topic.error_code));
            }),
            ApiKey::CreatePartitions => rewritten!(CreatePartitionsResponseData, body, version, |answer| {
                answer.results.iter_mut().for_each(|topic| fail(&mut topic.error_code));
            }),
            ApiKey::DeleteTopics => rewritten!(DeleteTopicsResponseData, body, version, |answer| {
                answer.responses.iter_mut().for_each(|topic| fail(&mut topic.error_code));
            }),
            ApiKey::IncrementalAlterConfigs => {
                rewritten!(IncrementalAlterConfigsResponseData, body, version, |answer| {
                    answer.responses.iter_mut().for_each(|resource| fail(&mut resource.error_code));
                })
            }
            key => {
                assert!(failure.is_none(), "the scripted broker cannot yet fail {key:?}");
                body
            }
        }
    }

    /// Turns the sandbox's one broker into several, each with a copy of every partition.
    fn spread(&self, answer: &mut MetadataResponseData) {
        let broker = |(node_id, address): (i32, &SocketAddr)| metadata_response::MetadataResponseBroker {
            node_id,
            host: address.ip().to_string().into(),
            port: address.port().into(),
            ..Default::default()
        };
        answer.brokers = (1..).zip(&self.shared.addresses).map(broker).collect();
        for partition in answer.topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
            partition.leader_id = self.leader_of(partition.partition_index);
            partition.replica_nodes = (1..=BROKERS as i32).collect();
            partition.isr_nodes = partition.replica_nodes.clone();
        }
    }
}
