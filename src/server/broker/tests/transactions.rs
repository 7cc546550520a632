use super::classic_groups::{GROUP, Member};
use super::offsets::outsider;
use super::*;
use crate::common::units::DAY_MS;
use crate::common::wire::ErrorCode::*;
use crate::common::wire::messages::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
use crate::common::wire::messages::txn_offset_commit_request::{
    TxnOffsetCommitRequestPartition, TxnOffsetCommitRequestTopic,
};
use crate::common::wire::messages::*;

const ID: &str = "payments";
const TIMEOUT_MS: i32 = 60_000;

pub struct Producer {
    pub client: TestClient,
    id: i64,
    epoch: i16,
    sequences: [i32; 2],
    /// Transaction version 2, as Java's producer has it from 4.0 on.
    is_v2: bool,
}

fn init_request() -> InitProducerIdRequestData {
    InitProducerIdRequestData::default()
        .with_transactional_id(Some(text(ID)))
        .with_transaction_timeout_ms(TIMEOUT_MS)
}

impl Producer {
    pub fn start(broker: &TestBroker) -> Self {
        let mut client = broker.connect();
        let given = client.call(5, &init_request());
        assert_eq!(given.error_code, 0);
        Self { client, id: given.producer_id, epoch: given.producer_epoch, sequences: [0; 2], is_v2: false }
    }

    pub fn add(&mut self, partitions: &[i32]) -> Vec<ErrorCode> {
        let request = AddPartitionsToTxnRequestData {
            v3_and_below_transactional_id: text(ID),
            v3_and_below_producer_id: self.id,
            v3_and_below_producer_epoch: self.epoch,
            v3_and_below_topics: vec![
                AddPartitionsToTxnTopic::default()
                    .with_name(text("orders"))
                    .with_partitions(partitions.into()),
            ],
            ..Default::default()
        };
        let results =
            self.client.call(3, &request).results_by_topic_v3_and_below.remove(0).results_by_partition;
        results.iter().map(|result| result.partition_error_code.into()).collect()
    }

    fn write(&mut self, value: &str) -> ErrorCode {
        self.write_to(0, value)
    }

    pub fn write_to(&mut self, partition: usize, value: &str) -> ErrorCode {
        let sequence = &mut self.sequences[partition];
        let batch = samples::in_transaction(samples::batch(NOW, &[value]), self.id, self.epoch, *sequence);
        let mut request =
            produce_request("orders", [samples::bytes(&batch)]).with_transactional_id(Some(text(ID)));
        request.topic_data[0].partition_data[0].index = partition as i32;
        let code = self.client.call(11 + i16::from(self.is_v2), &request).responses[0].partition_responses[0]
            .error_code;
        *sequence += i32::from(code == 0);
        code.into()
    }

    pub fn add_offset(&mut self, offset: i64) {
        self.add_group();
        assert_eq!(self.commit_offset(outsider(), offset), None);
    }

    pub fn begin_with(&mut self, value: &str) {
        assert_eq!((self.add(&[0]), self.write(value)), (vec![None], None));
    }

    pub fn end(&mut self, committed: bool) -> ErrorCode {
        let (producer_id, producer_epoch) = (self.id, self.epoch);
        let request = EndTxnRequestData {
            transactional_id: text(ID),
            producer_id,
            producer_epoch,
            committed,
            ..Default::default()
        };
        let response = self.client.call(4 + i16::from(self.is_v2), &request);
        if self.is_v2 && response.error_code == 0 {
            (self.id, self.epoch, self.sequences) = (response.producer_id, response.producer_epoch, [0; 2]);
        }
        response.error_code.into()
    }

    fn add_group(&mut self) {
        let request =
            AddOffsetsToTxnRequestData::default().with_transactional_id(text(ID)).with_group_id(text(GROUP));
        assert_eq!(
            self.client
                .call(4, &request.with_producer_id(self.id).with_producer_epoch(self.epoch))
                .error_code,
            0
        );
    }

    fn commit_offset(
        &mut self,
        (member_id, generation_id): (crate::common::wire::KafkaString, i32),
        offset: i64,
    ) -> ErrorCode {
        let partition = TxnOffsetCommitRequestPartition::default().with_committed_offset(offset);
        let request = TxnOffsetCommitRequestData {
            transactional_id: text(ID),
            group_id: text(GROUP),
            producer_id: self.id,
            producer_epoch: self.epoch,
            member_id,
            generation_id,
            topics: vec![
                TxnOffsetCommitRequestTopic::default()
                    .with_name(text("orders"))
                    .with_partitions(vec![partition]),
            ],
            ..Default::default()
        };
        self.client.call(4, &request).topics[0].partitions[0].error_code.into()
    }
}

impl TestClient {
    /// The offsets and values that a consumer with `read_committed` gets.
    pub(super) fn committed_records(&mut self, topic: &str, partition: i32) -> Vec<(i64, String)> {
        let mut offset = self.fetch_committed(topic, partition, Option::None).log_start_offset;
        let (start, mut found) = (offset, Vec::new());
        loop {
            let fetched = self.fetch_committed(topic, partition, Some(offset));
            if offset >= fetched.last_stable_offset {
                return found;
            }
            let (mut aborted, records) =
                (fetched.aborted_transactions.unwrap_or_default(), fetched.records.unwrap());
            let mut rest = &records[..];
            assert!(!rest.is_empty(), "a reader would stall at {offset}");
            while !rest.is_empty() {
                let batch = Batch::parse(rest).unwrap();
                let header = &batch.header;
                let holds = |one: &fetch_response::AbortedTransaction| {
                    one.producer_id == header.producer_id && one.first_offset <= header.base_offset
                };
                if header.is_control() {
                    aborted.retain(|one| !holds(one));
                } else if !aborted.iter().any(holds) {
                    found.extend(
                        samples::values(&rest[..header.size_bytes])
                            .into_iter()
                            .filter(|(at, _)| *at >= start),
                    );
                }
                (offset, rest) = (header.last_offset() + 1, &rest[header.size_bytes..]);
            }
        }
    }

    /// With no offset, at the log's end.
    fn fetch_committed(
        &mut self,
        topic: &str,
        partition: i32,
        offset: Option<i64>,
    ) -> fetch_response::PartitionData {
        let offset = offset.unwrap_or_else(|| {
            let asked = list_offsets_request::ListOffsetsPartition::default().with_partition_index(partition);
            let topic = list_offsets_request::ListOffsetsTopic::default()
                .with_name(text(topic))
                .with_partitions(vec![asked.with_timestamp(-1)]);
            self.call(7, &ListOffsetsRequestData::default().with_topics(vec![topic])).topics[0].partitions[0]
                .offset
        });
        let mut request = fetch_request(topic, offset).with_isolation_level(1);
        request.topics[0].partitions[0].partition = partition;
        let fetched = self.call(12, &request).responses.remove(0).partitions.remove(0);
        assert_eq!(fetched.error_code, 0, "{topic}-{partition} at {offset}");
        fetched
    }
}

pub fn started() -> (TestBroker, Producer) {
    let broker = TestBroker::start(Plan::Open);
    broker.connect().create("orders", 2, &[]);
    let producer = Producer::start(&broker);
    (broker, producer)
}

/// The last stable offset, how many records a committed fetch returns, and where aborts start.
fn committed_view(broker: &TestBroker) -> (i64, usize, Vec<i64>) {
    let response = broker.connect().call(12, &fetch_request("orders", 0).with_isolation_level(1));
    let partition = &response.responses[0].partitions[0];
    let aborted = partition.aborted_transactions.iter().flatten().map(|aborted| aborted.first_offset);
    (
        partition.last_stable_offset,
        samples::values(partition.records.as_ref().unwrap()).len(),
        aborted.collect(),
    )
}

fn state(broker: &TestBroker) -> String {
    let request = DescribeTransactionsRequestData::default().with_transactional_ids(vec![text(ID)]);
    broker.connect().call(0, &request).transaction_states[0].transaction_state.to_string()
}

#[test]
fn committed_reads_stop_at_an_open_transaction_and_list_aborted_ones_across_restarts() {
    let (mut broker, mut producer) = started();
    for (value, commits) in [("kept", true), ("dropped", false)] {
        producer.begin_with(value);
        assert_eq!(
            [producer.end(commits), producer.end(commits), producer.end(!commits)],
            [None, None, InvalidTxnState]
        );
    }
    producer.begin_with("open");
    broker.connect().produce("orders", &samples::batch(NOW, &["behind it"]));
    for stops_cleanly in [false, true] {
        broker.broker.sync(stops_cleanly);
        broker = broker.kill_and_restart();
        assert_eq!((committed_view(&broker), state(&broker).as_str()), ((4, 4, vec![2]), "Ongoing"));
    }
    producer.client = broker.connect();
    let mut reader = broker.connect();
    let parked =
        reader.send(12, &fetch_request("orders", 4).with_isolation_level(1).with_max_wait_ms(i32::MAX));
    assert_eq!([producer.write("more"), producer.end(true)], [None, None]);
    assert_eq!(reader.receive::<FetchRequestData>(&parked).responses[0].partitions[0].last_stable_offset, 8);
    assert_eq!(committed_view(&broker), (8, 8, vec![2]));
}

#[test]
fn a_write_outside_its_transaction_is_refused() {
    let (broker, mut producer) = started();
    assert_eq!([producer.write("early"), producer.end(true)], [InvalidTxnState; 2]);
    assert_eq!(producer.add(&[0, 2]), [OperationNotAttempted, UnknownTopicOrPartition]);
    producer.begin_with("a");
    let plain = samples::from_producer(samples::batch(NOW, &["plain"]), producer.id, producer.epoch, 1);
    assert_eq!(producer.client.produce("orders", &plain).error_code, InvalidTxnState.code());
    assert_eq!([producer.end(true), producer.write("late")], [None, InvalidTxnState]);
    assert_eq!(committed_view(&broker), (2, 2, vec![]));
    let too_long = init_request().with_transaction_timeout_ms(900_001);
    assert_eq!(producer.client.call(5, &too_long).error_code, InvalidTransactionTimeout.code());
}

#[test]
fn a_successor_or_the_time_out_aborts_and_fences() {
    for times_out in [false, true] {
        let (broker, mut old) = started();
        old.begin_with("zombie");
        broker.wait(TIMEOUT_MS.into());
        assert_eq!(committed_view(&broker), (0, 0, vec![]));
        if times_out {
            broker.wait(1)
        } else {
            assert_eq!(Producer::start(&broker).id, old.id)
        }
        assert_eq!(committed_view(&broker), (2, 2, vec![0]));
        assert_eq!(
            [old.write("more"), old.add(&[1])[0], old.end(true)],
            [InvalidProducerEpoch, ProducerFenced, ProducerFenced]
        );
        broker.wait(7 * DAY_MS);
        assert_eq!(old.end(true), InvalidProducerIdMapping);
    }
}

#[test]
fn a_producer_may_raise_its_own_epoch_and_ask_twice_and_the_last_epoch_gives_a_new_id() {
    let (broker, mut producer) = started();
    let raise = init_request().with_producer_id(producer.id).with_producer_epoch(0);
    assert_eq!([(); 2].map(|()| producer.client.call(5, &raise).producer_epoch), [1, 1]);
    Producer::start(&broker);
    assert_eq!(
        [5, 3].map(|version| ErrorCode::from(producer.client.call(version, &raise).error_code)),
        [ProducerFenced, InvalidProducerEpoch]
    );

    let space = broker.broker.space("default").unwrap();
    let start = || broker.broker.coordinator(&space).start_producer(ID, TIMEOUT_MS, Option::None).unwrap();
    (3..i16::MAX).for_each(|epoch| assert_eq!(start().epoch, epoch));
    let fresh = start();
    assert!(fresh.id > producer.id && fresh.epoch == 0);
}

#[test]
fn offsets_take_effect_with_their_transaction() {
    let (broker, mut producer) = started();
    let mut member = Member::alone(&broker);
    assert_eq!(producer.commit_offset((member.id(), 1), 5), InvalidTxnState);
    for (offset, commits) in [(5, true), (9, false)] {
        producer.add_group();
        assert_eq!(producer.commit_offset((member.id(), 0), offset), IllegalGeneration);
        assert_eq!(producer.commit_offset((member.id(), 1), offset), None);
        assert_eq!(member.client.committed(GROUP, "orders"), Err(UnstableOffsetCommit));
        producer.end(commits);
        assert_eq!(member.client.committed(GROUP, "orders"), Ok(5));
    }
    producer.add_group();
    assert_eq!(
        [
            producer.commit_offset(outsider(), 6),
            member.client.commit((member.id(), 1), "orders", 7),
            producer.end(true)
        ],
        [None; 3]
    );
    assert_eq!(member.client.committed(GROUP, "orders"), Ok(7), "the one sent last wins");
}

#[test]
fn a_commit_cut_at_any_byte_happens_wholly_or_not_at_all() {
    let mut outcomes = std::collections::BTreeSet::new();
    for room in (0..1200).step_by(37) {
        let (broker, mut producer) = started();
        producer.begin_with("a");
        producer.add_group();
        producer.commit_offset(outsider(), 1);
        broker.disk.set_room(room);
        let is_acknowledged = producer.end(true) == None;
        broker.disk.set_room(usize::MAX);
        let broker = broker.kill_and_restart();
        let has_committed = state(&broker) == "CompleteCommit";
        Producer::start(&broker);
        let found = (committed_view(&broker), broker.connect().committed(GROUP, "orders"));
        assert_eq!(
            found,
            if has_committed { ((2, 2, vec![]), Ok(1)) } else { ((2, 2, vec![0]), Ok(-1)) },
            "{room}"
        );
        outcomes.insert((is_acknowledged, has_committed));
    }
    assert_eq!(Vec::from_iter(outcomes), [(false, false), (false, true), (true, true)]);
}

#[test]
fn a_transaction_that_power_loss_took_from_the_journal_stalls_no_reader() {
    let (broker, mut producer) = started();
    producer.begin_with("orphan");
    broker.broker.space("default").unwrap().topic("orders").unwrap().partitions[0].sync(NOW, false).unwrap();
    broker.disk.lose_power(|_| 0);
    assert_eq!(committed_view(&broker.kill_and_restart()), (2, 2, vec![0]));
}

#[test]
fn an_acknowledged_commit_survives_power_loss() {
    let (broker, mut producer) = started();
    producer.begin_with("safe");
    producer.end(true);
    broker.disk.lose_power(|_| 0);
    assert_eq!(committed_view(&broker.kill_and_restart()), (2, 2, vec![]));
}

#[test]
fn an_operator_can_abort_a_hanging_transaction_but_not_tear_a_live_one() {
    let (broker, mut producer) = started();
    producer.begin_with("hanging");
    let topic = write_txn_markers_request::WritableTxnMarkerTopic::default()
        .with_name(text("orders"))
        .with_partition_indexes(vec![0]);
    let marker = write_txn_markers_request::WritableTxnMarker::default()
        .with_producer_id(producer.id)
        .with_topics(vec![topic]);
    let request = WriteTxnMarkersRequestData::default().with_markers(vec![marker]);
    let abort = |broker: &TestBroker| {
        ErrorCode::from(broker.connect().call(1, &request).markers[0].topics[0].partitions[0].error_code)
    };
    assert_eq!(abort(&broker), ConcurrentTransactions);

    // The journal is lost, and the start has no room for its own marker.
    broker.broker.space("default").unwrap().topic("orders").unwrap().partitions[0].sync(NOW, true).unwrap();
    broker.disk.edit(&broker.disk.find("coordinator.journal")[0], Vec::clear);
    broker.disk.set_room(0);
    let broker = broker.kill_and_restart();
    broker.disk.set_room(usize::MAX);
    assert_eq!(committed_view(&broker), (0, 0, vec![]));
    assert_eq!([abort(&broker), abort(&broker)], [None, InvalidTxnState]);
    assert_eq!(committed_view(&broker), (2, 2, vec![0]));
}

#[test]
fn transactions_are_listed_by_state_producer_age_and_pattern() {
    let (broker, mut producer) = started();
    producer.begin_with("a");
    broker.wait(1000);
    let all = ListTransactionsRequestData::default;
    let cases = [
        (all().with_state_filters(vec![text("Ongoing")]), all().with_state_filters(vec![text("Empty")])),
        (all().with_producer_id_filters(vec![producer.id]), all().with_producer_id_filters(vec![77])),
        (all().with_duration_filter(999), all().with_duration_filter(1000)),
        (
            all().with_transactional_id_pattern(Some(text("pay.*"))),
            all().with_transactional_id_pattern(Some(text("pay"))),
        ),
    ];
    for (matching, other) in cases {
        assert_eq!(
            [&matching, &other].map(|request| producer.client.call(2, request).transaction_states.len()),
            [1, 0]
        );
    }
}

#[test]
fn a_transaction_that_was_open_in_a_snapshot_is_aborted_by_the_restore_and_cannot_commit() {
    let (broker, mut producer) = started();
    producer.begin_with("half");
    broker.broker.save_snapshot("one", false).unwrap();
    broker.broker.restore_snapshot("one").unwrap();
    assert_eq!(committed_view(&broker), (2, 2, vec![0]), "the record and its abort marker");
    producer.client = broker.connect();
    assert_eq!(producer.end(true), ErrorCode::InvalidProducerIdMapping);
}

#[test]
fn an_abandoned_transaction_times_out_as_usual_after_the_clock_is_set_back() {
    let (broker, mut producer) = started();
    producer.begin_with("abandoned");
    broker.wait(-365 * DAY_MS);
    broker.wait(TIMEOUT_MS.into());
    assert_eq!(committed_view(&broker), (0, 0, vec![]));
    broker.wait(1);
    assert_eq!(committed_view(&broker), (2, 2, vec![0]));
}

pub fn started_with_version_2() -> (TestBroker, Producer) {
    let (broker, producer) = started();
    (broker, Producer { is_v2: true, ..producer })
}

#[test]
fn with_version_2_a_write_joins_the_transaction_and_each_end_raises_the_epoch() {
    let (broker, mut producer) = started_with_version_2();
    assert_eq!([producer.write("a"), producer.end(true)], [None, None]);
    assert_eq!(producer.epoch, 1);
    // The answer was lost, and a write was held up on the way.
    producer.epoch = 0;
    assert_eq!(
        [producer.write("late"), producer.end(false), producer.end(true)],
        [InvalidProducerEpoch, InvalidTxnState, None]
    );
    assert_eq!(
        [producer.write("b"), producer.end(false), producer.write("c"), producer.end(true)],
        [None; 4]
    );
    let broker = broker.kill_and_restart();
    assert_eq!(broker.connect().committed_records("orders", 0), [(0, "a".to_owned()), (4, "c".to_owned())]);
}

#[test]
fn with_version_2_a_producer_that_paused_too_long_aborts_and_goes_on() {
    let (broker, mut producer) = started_with_version_2();
    producer.write("a");
    broker.wait(i64::from(TIMEOUT_MS) + 1);
    assert_eq!([producer.write("b"), producer.end(false)], [InvalidProducerEpoch, None]);
    assert_eq!([producer.write("c"), producer.end(true)], [None, None]);
    assert_eq!(broker.connect().committed_records("orders", 0), [(2, "c".to_owned())]);

    Producer::start(&broker);
    assert_eq!([producer.write("d"), producer.end(false)], [InvalidProducerEpoch, ProducerFenced]);
}

#[test]
fn with_version_2_the_producer_gets_a_new_id_when_its_epochs_run_out() {
    let (broker, mut producer) = started_with_version_2();
    let first_id = producer.id;
    while producer.epoch < i16::MAX - 1 {
        assert_eq!(producer.end(false), None);
    }
    assert_eq!([producer.write("a"), producer.end(true)], [None, None]);
    assert!(producer.id != first_id && producer.epoch == 0);
    assert_eq!([producer.write("b"), producer.end(true)], [None, None]);
    assert_eq!(broker.connect().committed_records("orders", 0), [(0, "a".to_owned()), (2, "b".to_owned())]);
}
