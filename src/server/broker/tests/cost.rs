//! What the broker writes and syncs grows with the work, and no faster.

use std::time::Instant;

use super::*;
use crate::common::limits::SYNC_INTERVAL;
use crate::common::wire::messages::offset_commit_request::*;
use crate::server::broker::Maintenance;

#[test]
fn busy_partitions_are_synced_once_in_each_interval() {
    const PARTITIONS: usize = 50;
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    client.create("busy", PARTITIONS as i32, &[]);
    let request = produce_request("busy", vec![samples::bytes(&samples::batch(NOW, &["a"])); PARTITIONS]);
    client.call(11, &request);
    broker.broker.sync(false);

    let (before, started) = (broker.disk.syncs(), Instant::now());
    let _maintenance = Maintenance::start(broker.broker.clone()).unwrap();
    let syncs = || broker.disk.syncs() - before;
    while syncs() <= 2 * PARTITIONS {
        client.call(11, &request);
        assert!(started.elapsed().as_secs() < 120, "nothing syncs any more");
    }
    assert!(started.elapsed() >= 3 * SYNC_INTERVAL, "{} syncs in {:?}", syncs(), started.elapsed());
}

#[test]
fn an_offset_takes_a_few_bytes_and_new_groups_bring_no_rewrite() {
    const GROUPS: usize = 2000;
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    client.create("orders", 50, &[]);
    let offset = |partition_index| OffsetCommitRequestPartition {
        partition_index,
        committed_offset: 12_345,
        ..Default::default()
    };
    let topic = OffsetCommitRequestTopic::default()
        .with_name(text("orders"))
        .with_partitions((0..50).map(offset).collect());
    let mut request = OffsetCommitRequestData::default().with_topics(vec![topic]);
    let written = broker.disk.bytes_written_by(|| {
        for number in 0..GROUPS {
            request.group_id = text(number.to_string());
            client.call(9, &request);
        }
        broker.broker.sync(false);
    });
    assert!((1 << 20..GROUPS * 50 * 16).contains(&written), "{written}");
    assert_eq!(broker.kill_and_restart().connect().committed("1999", "orders"), Ok(12_345));
}
