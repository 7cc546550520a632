use super::*;
use crate::common::control::{Effect, Fault};
use crate::common::wire::ErrorCode::{
    FetchSessionIdNotFound, FetchSessionTopicIdError, InvalidFetchSessionEpoch,
};
use crate::common::wire::messages::FetchResponseData;

struct Reader {
    client: TestClient,
    id: i32,
    epoch: i32,
    max_bytes: i32,
}

/// A partition's index, error code and values.
type Part = (i32, i16, String);

fn part(index: i32, values: &str) -> Part {
    (index, 0, values.to_owned())
}

impl Reader {
    /// Of a topic with three empty partitions.
    fn opened(broker: &TestBroker) -> Self {
        let mut reader = Self { client: broker.connect(), id: 0, epoch: 0, max_bytes: i32::MAX };
        reader.client.create("orders", 3, &[]);
        assert_eq!(reader.read(&[(0, 0), (1, 0), (2, 0)], &[]), [0, 1, 2].map(|index| part(index, "")));
        assert_ne!(reader.id, 0);
        reader
    }

    fn request(&self, offsets: &[(i32, i64)], forgotten: &[i32]) -> FetchRequestData {
        let partition = |&(partition, fetch_offset): &(i32, i64)| FetchPartition {
            partition,
            fetch_offset,
            partition_max_bytes: 1 << 20,
            ..Default::default()
        };
        let topic = FetchTopic::default()
            .with_topic(text("orders"))
            .with_partitions(offsets.iter().map(partition).collect());
        FetchRequestData {
            session_id: self.id,
            session_epoch: self.epoch,
            max_bytes: self.max_bytes,
            topics: Vec::from_iter((!offsets.is_empty()).then_some(topic)),
            forgotten_topics_data: vec![
                ForgottenTopic::default().with_topic(text("orders")).with_partitions(forgotten.to_vec()),
            ],
            ..Default::default()
        }
    }

    fn read(&mut self, offsets: &[(i32, i64)], forgotten: &[i32]) -> Vec<Part> {
        let answer = self.client.call(12, &self.request(offsets, forgotten));
        self.take(answer)
    }

    fn take(&mut self, answer: FetchResponseData) -> Vec<Part> {
        assert_eq!(answer.error_code, 0);
        (self.id, self.epoch) = (answer.session_id, self.epoch + 1);
        let show = |part: fetch_response::PartitionData| {
            let values = samples::values(&part.records.unwrap()).into_iter().map(|(_, value)| value);
            (part.partition_index, part.error_code, values.collect())
        };
        answer.responses.into_iter().flat_map(|topic| topic.partitions).map(show).collect()
    }
}

fn write(broker: &TestBroker, values: &[&str]) {
    let batches = values.iter().map(|value| samples::bytes(&samples::batch(NOW, &[*value])));
    broker.connect().call(11, &produce_request("orders", batches));
}

#[test]
fn a_session_sends_only_what_has_changed() {
    let broker = TestBroker::start(Plan::Open);
    let mut reader = Reader::opened(&broker);
    assert_eq!(reader.read(&[], &[]), []);
    write(&broker, &["a", "b"]);
    assert_eq!(reader.read(&[], &[]), [part(0, "a"), part(1, "b")]);
    assert_eq!(reader.read(&[(0, 1)], &[]), [part(1, "b")], "until the client moves on");
    assert_eq!(reader.read(&[], &[1]), []);

    let waiting =
        reader.client.send(12, &reader.request(&[], &[]).with_min_bytes(1).with_max_wait_ms(60_000));
    write(&broker, &["c", "d"]);
    let answer = reader.client.receive::<FetchRequestData>(&waiting);
    assert_eq!(reader.take(answer), [part(0, "c")]);
    assert_eq!(reader.read(&[(0, 2), (1, 2)], &[]), [part(1, "")], "a new partition tells its offsets");
    assert_eq!((reader.read(&[], &[0, 1, 2]), reader.id), (vec![], 0), "an empty session ends");
}

#[test]
fn partitions_take_turns_in_a_reply_that_is_full() {
    let broker = TestBroker::start(Plan::Open);
    let mut reader = Reader { max_bytes: 1, ..Reader::opened(&broker) };
    write(&broker, &["a", "b", "c"]);
    let values = (0..4).flat_map(|_| reader.read(&[], &[])).map(|(.., values)| values);
    assert_eq!(String::from_iter(values), "abca");
}

#[test]
fn errors_and_faults_reach_partitions_that_the_request_does_not_name() {
    let broker = TestBroker::start(Plan::Open);
    let mut reader = Reader::opened(&broker);
    reader.read(&[], &[1, 2]);
    let fault = Effect::Error { error: "NOT_LEADER_OR_FOLLOWER".to_owned() };
    broker.fault(Fault { topic: Some("orders".to_owned()), count: Some(2), ..fault.into() });
    let codes = [(); 4].map(|()| reader.read(&[], &[]).first().map(|(_, code, _)| *code));
    assert_eq!(codes, [Some(6), Some(6), Some(0), None]);
}

#[test]
fn a_wrong_id_epoch_or_version_is_refused_as_by_kafka() {
    let broker = TestBroker::start(Plan::Open);
    let mut reader = Reader::opened(&broker);
    let next = reader.request(&[], &[]);
    let code = |client: &mut TestClient, version, request| {
        ErrorCode::from(client.call::<FetchRequestData>(version, &request).error_code)
    };
    assert_eq!(code(&mut broker.connect(), 12, next.clone()), FetchSessionIdNotFound);
    assert_eq!(
        code(&mut reader.client, 12, next.clone().with_session_id(reader.id ^ 1)),
        FetchSessionIdNotFound
    );
    assert_eq!(code(&mut reader.client, 12, next.clone().with_session_epoch(7)), InvalidFetchSessionEpoch);
    assert_eq!(reader.read(&[], &[]), []);

    let next = reader.request(&[], &[]).with_forgotten_topics_data(Vec::new());
    let closing = reader.request(&[(0, 0)], &[]).with_session_epoch(-1);
    assert_eq!(reader.client.call(12, &closing).session_id, 0);
    assert_eq!(code(&mut reader.client, 12, next.clone()), FetchSessionIdNotFound);

    reader.epoch = 0;
    reader.read(&[(0, 0)], &[]);
    let next = next.with_session_id(reader.id).with_session_epoch(1);
    assert_eq!(code(&mut reader.client, 13, next), FetchSessionTopicIdError);
}
