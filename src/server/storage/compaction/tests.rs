use proptest::prelude::*;

use super::*;
use crate::common::wire::batch::samples;
use crate::common::wire::compression::Codec;
use crate::common::wire::marker::Outcome;
use crate::common::wire::records::{Records, put_record};
use crate::server::storage::memory_disk::MemoryDisk;
use crate::server::storage::test_log::{NOW, RULES, TestLog, batch_of};
use crate::server::storage::{Admission, Disk, TimedOffset};

#[test]
fn the_latest_value_keeps_its_offset_in_every_codec() {
    for codec in Codec::ALL {
        let log = TestLog::open(&MemoryDisk::new());
        ["a=1 b=1 c=1", "a=2", "b=2 a=3"]
            .into_iter()
            .for_each(|records| log.append(batch_of(codec, records)));
        assert!(log.seal_and_compact(&RULES, NOW).unwrap());
        assert_eq!(log.shown(), "2:c=1 4:b=2 5:a=3");
        assert!(!compact(&log, &RULES, NOW).unwrap(), "nothing is new");
    }
}

#[test]
fn a_read_starts_with_an_empty_batch_only_to_reach_the_end() {
    let log = TestLog::open(&MemoryDisk::new());
    (0..200).for_each(|number| log.put(&format!("a={number}")));
    log.put("b");
    log.seal_and_compact(&RULES, NOW).unwrap();
    let first_batch = |offset| {
        let mut range = log.0.borrow().read(offset, 1, true, Isolation::Committed).unwrap().records.unwrap();
        let mut bytes = vec![0; range.size_bytes];
        range.take_into(&mut bytes).unwrap();
        let header = Batch::parse(&bytes).unwrap().header;
        (header.last_offset(), header.record_count)
    };
    assert!(log.0.borrow().segments.len() > 20, "each emptied segment keeps an empty batch");
    assert_eq!(first_batch(0), (199, 1));
    compact(&log, &RULES, NOW + RULES.delete_retention_ms).unwrap();
    assert_eq!(first_batch(200), (200, 0));
}

#[test]
fn a_tombstone_stays_for_its_retention_counted_from_its_first_compaction() {
    let disk = MemoryDisk::new();
    let log = TestLog::open(&disk);
    log.put("a=1 b=1");
    log.put("a");
    log.seal_and_compact(&RULES, NOW + 5000).unwrap();
    for (later_ms, shown) in [(5999, "1:b=1 2:a"), (6000, "1:b=1")] {
        let log = TestLog::open(&disk);
        compact(&log, &RULES, NOW + later_ms).unwrap();
        assert_eq!(log.shown(), shown);
    }
    disk.remove_file("/log/checkpoint.json".as_ref()).unwrap();
    assert_eq!(TestLog::open(&disk).0.borrow().end_offset(), 3, "the emptied end is no damage");
}

#[test]
fn the_lags_and_the_ratio_decide_when() {
    let log = TestLog::open(&MemoryDisk::new());
    log.put("a=1 a=2 b=1 c=1 d=1");
    assert!(!compact(&log, &RULES, NOW + 100).unwrap(), "the newest segment is left alone");
    let lagging = CompactionRules { lag_min_ms: 50, lag_max_ms: 100, dirty_ratio_min: 0.9, ..RULES };
    assert!(!log.seal_and_compact(&lagging, NOW + 49).unwrap());
    assert!(compact(&log, &lagging, NOW + 50).unwrap());
    log.put("a=3");
    assert!(!compact(&log, &lagging, NOW + 100).unwrap());
    assert!(compact(&log, &lagging, NOW + 101).unwrap());
    assert_eq!(log.shown(), "2:b=1 3:c=1 4:d=1 5:a=3");
    log.put("a=4");
    assert!(!log.seal_and_compact(&lagging, NOW + 60).unwrap(), "too little is new");
}

#[test]
fn aborted_and_open_transactions_replace_nothing_and_spent_markers_go() {
    let log = TestLog::open(&MemoryDisk::new());
    let write = |id, sequence, records| {
        log.append(samples::in_transaction(batch_of(Codec::None, records), id, 0, sequence))
    };
    write(1, 0, "a=1");
    log.append(Outcome::Commit.marker(1, 0, NOW));
    write(1, 1, "a=aborted");
    log.append(Outcome::Abort.marker(1, 0, NOW));
    write(1, 2, "b=1");
    log.append(Outcome::Commit.marker(1, 0, NOW));
    log.seal_and_compact(&RULES, NOW).unwrap();
    write(2, 0, "b=open");
    log.seal_and_compact(&RULES, NOW).unwrap();
    assert_eq!(log.shown(), "0:a=1 1:| 3:| 4:b=1 5:|");
    log.append(Outcome::Commit.marker(2, 0, NOW));
    log.seal_and_compact(&RULES, NOW + 1000).unwrap();
    assert_eq!(log.shown(), "0:a=1 1:| 5:| 6:b=open 7:|");
}

#[test]
fn a_producers_sequence_survives_the_loss_of_its_records_and_the_checkpoint() {
    let disk = MemoryDisk::new();
    let log = TestLog::open(&disk);
    let batch = samples::from_producer(batch_of(Codec::None, "a=1"), 7, 0, 41);
    log.append(batch.clone());
    log.put("a=2");
    log.seal_and_compact(&RULES, NOW).unwrap();
    disk.remove_file("/log/checkpoint.json".as_ref()).unwrap();
    let log = TestLog::open(&disk);
    assert_eq!(log.shown(), "1:a=2");
    assert!(matches!(
        log.0.borrow().producers.admit(&batch.header),
        Ok(Admission::Repeat { base_offset: 0, .. })
    ));
}

#[test]
fn a_kill_or_power_loss_at_any_step_loses_no_key() {
    for steps in 0.. {
        let disk = MemoryDisk::new();
        let log = TestLog::open(&disk);
        (0..20).for_each(|round| log.put(&format!("k{}={round}", round % 7)));
        log.seal_and_compact(&RULES, NOW).unwrap();
        (20..32).for_each(|round| log.put(&format!("k{}={round}", round % 5)));
        log.sync().unwrap();
        let table = log.table();

        disk.set_steps_left(steps);
        let has_finished = log.seal_and_compact(&RULES, NOW).is_ok();
        disk.set_steps_left(usize::MAX);
        disk.lose_power(|unsynced| unsynced * (steps % 2));
        let log = TestLog::open(&disk);
        assert_eq!((log.table(), log.0.borrow().end_offset()), (table.clone(), 32), "after {steps} steps");
        log.seal_and_compact(&RULES, NOW).unwrap();
        assert_eq!((log.read().len(), log.table()), (7, table));
        let names = disk.list("/log".as_ref()).unwrap();
        assert!(
            !names.iter().any(|name| ["cleaned", "swap", "damaged"].iter().any(|left| name.contains(left))),
            "{names:?}"
        );
        if has_finished {
            return assert!(steps > 20);
        }
    }
}

#[test]
fn ten_times_the_keys_take_ten_times_the_work_however_few_fit_into_memory() {
    let steps_for = |keys: usize| {
        let (disk, segments) = (MemoryDisk::new(), SegmentRules { size_bytes: 20_000, ..RULES.segments });
        let log = TestLog::open(&disk);
        for (round, key) in (0..2).flat_map(|round| (0..keys).map(move |key| (round, key))) {
            log.0
                .borrow_mut()
                .append(&mut batch_of(Codec::None, &format!("k{key}={round}")), &segments, NOW)
                .unwrap();
        }
        log.seal_and_compact(&CompactionRules { keys_max: 20, segments, ..RULES }, NOW).unwrap();
        assert_eq!(
            log.read(),
            Vec::from_iter((0..keys).map(|key| ((keys + key) as i64, format!("k{key}=1"))))
        );
        assert_eq!(disk.find(".cleaned").len(), 0);
        log.1.get()
    };
    let (few, many) = (steps_for(200), steps_for(2000));
    assert!(many <= 12 * few, "{few} and {many} steps");
}

#[derive(Debug, Clone)]
enum Step {
    Put { producer: i64, keys: Vec<(u8, bool)> },
    End { producer: i64, commits: bool },
    Compact { keys_max: usize },
    Kill { loses_checkpoint: bool },
}

fn step() -> impl Strategy<Value = Step> {
    let keys = prop::collection::vec((0u8..6, prop::bool::weighted(0.8)), 1..4);
    prop_oneof![
        6 => (0i64..3, keys).prop_map(|(producer, keys)| Step::Put { producer, keys }),
        3 => (1i64..3, any::<bool>()).prop_map(|(producer, commits)| Step::End { producer, commits }),
        2 => (1usize..8).prop_map(|keys_max| Step::Compact { keys_max }),
        1 => any::<bool>().prop_map(|loses_checkpoint| Step::Kill { loses_checkpoint }),
    ]
}

proptest! {
    /// Producer 0 writes outside of transactions.
    #[test]
    fn a_committed_reader_builds_the_same_table_as_without_compaction(steps in prop::collection::vec(step(), 1..60)) {
        let disk = MemoryDisk::new();
        let (mut log, whole) = (TestLog::open(&disk), TestLog::open(&MemoryDisk::new()));
        for (at, step) in (0..).zip(steps) {
            let mut batch = None;
            match step {
                Step::Put { producer, keys } => {
                    let records = keys.iter().map(|(key, is_set)| if *is_set { format!("k{key}={at}") } else { format!("k{key}") });
                    let plain = batch_of(Codec::None, &Vec::from_iter(records).join(" "));
                    batch = Some(if producer == 0 { plain } else { samples::in_transaction(plain, producer, 0, at) });
                }
                Step::End { producer, commits } => {
                    batch = Some(if commits { Outcome::Commit } else { Outcome::Abort }.marker(producer, 0, NOW));
                }
                Step::Compact { keys_max } => {
                    log.seal_and_compact(&CompactionRules { keys_max, ..RULES }, NOW + i64::from(at) * 300).unwrap();
                    let records: Vec<String> = log.read().into_iter().map(|(_, record)| record).collect();
                    let is_settled = log.0.borrow().producers.first_open_offset().is_none();
                    let copies = |key| records.iter().filter(|record| record.starts_with(&format!("k{key}"))).count();
                    prop_assert!(!is_settled || (0..6).all(|key| copies(key) <= 1), "{records:?}");
                }
                Step::Kill { loses_checkpoint } => {
                    if loses_checkpoint {
                        let _ = disk.remove_file("/log/checkpoint.json".as_ref());
                    }
                    log = TestLog::open(&disk);
                }
            }
            batch.into_iter().for_each(|batch| [&log, &whole].into_iter().for_each(|log| log.append(batch.clone())));
            prop_assert_eq!(log.table(), whole.table());
        }
    }
}

proptest! {
    /// Each batch is a list of keys with times, and `None` stands for a compaction.
    #[test]
    fn reads_and_time_look_ups_agree_with_what_compaction_has_left(
        steps in prop::collection::vec(prop::option::weighted(0.8, prop::collection::vec((0u8..8, 0i64..40), 1..4)), 1..50),
        deleted in 0i64..10,
        is_restarted: bool,
    ) {
        let disk = MemoryDisk::new();
        let mut log = TestLog::open(&disk);
        for step in steps {
            let Some(records) = step else {
                log.seal_and_compact(&RULES, NOW).unwrap();
                continue;
            };
            let (mut header, mut encoded) = (samples::batch(0, &vec![""; records.len()]).header, Vec::new());
            header.max_timestamp = records.iter().map(|(_, time)| *time).max().unwrap();
            (0..).zip(&records).for_each(|(delta, (key, time))| put_record(&mut encoded, delta, *time, Some(&[*key]), Some(b"")));
            log.append(Batch::pack(header, Codec::None, &encoded).unwrap());
        }
        log.0.borrow_mut().delete_before(deleted).unwrap();
        if is_restarted {
            log = TestLog::open(&disk);
        }
        let log = log.0.borrow();
        let read_from = |mut offset: i64, max_bytes| {
            let mut found = Vec::new();
            while offset < log.end_offset() {
                let mut range = log.read(offset, max_bytes, true, Isolation::Uncommitted).unwrap().records.unwrap();
                let mut bytes = vec![0; range.size_bytes];
                range.take_into(&mut bytes).unwrap();
                let mut rest = &bytes[..];
                while !rest.is_empty() {
                    let batch = Batch::parse(rest).unwrap();
                    let records = Records::new(&batch.header, &batch.body).map(Result::unwrap);
                    found.extend(records.filter(|record| record.offset >= offset).map(|record| (record.offset, record.timestamp)));
                    (offset, rest) = (batch.header.last_offset() + 1, &rest[batch.header.size_bytes..]);
                }
            }
            found
        };
        let all = read_from(log.start_offset(), 1);
        for offset in log.start_offset()..log.end_offset() {
            prop_assert_eq!(read_from(offset, 200), &all[all.partition_point(|(at, _)| *at < offset)..]);
        }
        let first_from = |time: i64| all.iter().copied().find(|(_, own)| *own >= time);
        let shown = |found: io::Result<Option<TimedOffset>>| found.unwrap().map(|found| (found.offset, found.timestamp));
        for time in 0..=40 {
            prop_assert_eq!(shown(log.find_time(time)), first_from(time));
        }
        prop_assert_eq!(shown(log.find_greatest_time()), all.iter().map(|(_, time)| *time).max().and_then(first_from));
    }
}
