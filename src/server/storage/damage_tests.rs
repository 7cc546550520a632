//! Damage to a log with transactions, bit by bit. `HUBDECK_TEST_EVERY_BIT=1` flips all bits of each byte, not one.

use std::path::Path;
use std::sync::Arc;

use super::memory_disk::MemoryDisk;
use super::test_log::{NOW, RULES, TestLog, batch_of};
use super::{Disk, Isolation, SegmentRules, SharedLog};
use crate::common::limits::CHECK_KEPT_MS;
use crate::common::wire::batch::{BatchHeader, samples};
use crate::common::wire::compression::Codec;
use crate::common::wire::marker::Outcome;

/// Two producers whose transactions overlap each other and the segments' edges. Each number is a producer.
const SCRIPT: &str = "1:a=1 0:old=1 2:b=1,c=1 1:commit 1:a=aborted 2:d=1 0:e=1,f=1 1:abort 1:g=1 2:commit \
                      2:b=aborted 1:commit 0:old=2 2:h=aborted 2:abort 2:i=1 2:commit 0:j=1";

fn stopped(is_compacted: bool) -> Arc<MemoryDisk> {
    let disk = MemoryDisk::new();
    let log = TestLog::open(&disk);
    for (sequence, (producer, step)) in (0..).zip(SCRIPT.split(' ').filter_map(|step| step.split_once(':'))) {
        let (producer, records) =
            (producer.parse().unwrap(), || batch_of(Codec::None, &step.replace(',', " ")));
        log.append(match step {
            "commit" => Outcome::Commit.marker(producer, 0, NOW),
            "abort" => Outcome::Abort.marker(producer, 0, NOW),
            _ if producer == 0 => records(),
            _ => samples::in_transaction(records(), producer, 0, sequence),
        });
    }
    if is_compacted {
        log.seal_and_compact(&RULES, NOW).unwrap();
    }
    log.0.borrow_mut().progress.needs_checkpoint = true;
    log.sync().unwrap();
    disk
}

fn records(log: &TestLog) -> Vec<(i64, String)> {
    log.read().into_iter().filter(|(_, record)| record != "|").collect()
}

/// The header of the batch that holds this byte, and where that batch starts.
fn batch_at(bytes: &[u8], at: usize) -> (BatchHeader, usize) {
    let mut start = 0;
    loop {
        let header = BatchHeader::parse(&bytes[start..]).unwrap();
        if at < start + header.size_bytes {
            return (header, start);
        }
        start += header.size_bytes;
    }
}

#[derive(Debug, Clone, Copy)]
enum When {
    /// The file's time of change gives it away.
    EditedWhileStopped,
    RottedWhileStopped,
    RottedWhileRunning,
}

fn open_damaged(
    disk: &Arc<MemoryDisk>,
    path: &Path,
    when: When,
    damage: impl FnOnce(&mut Vec<u8>),
) -> TestLog {
    match when {
        When::EditedWhileStopped => disk.edit(path, damage),
        When::RottedWhileStopped => disk.rot(path, damage),
        When::RottedWhileRunning => {
            let log = TestLog::open(disk);
            log.read();
            log.0.borrow_mut().seal().unwrap();
            disk.rot(path, damage);
            [NOW, NOW + CHECK_KEPT_MS].into_iter().for_each(|now_ms| log.0.borrow().expire_checks(now_ms));
            return log;
        }
    }
    TestLog::open(disk)
}

fn flip_bits(ending: &str, is_compacted: bool) {
    let sound = stopped(is_compacted);
    let (whole, mut flips) = (TestLog::open(&sound), 0);
    let (all, end_offset) = (records(&whole), whole.0.borrow().end_offset());
    let bits_of_each = if std::env::var_os("HUBDECK_TEST_EVERY_BIT").is_some() { 8 } else { 1 };
    let times = [When::EditedWhileStopped, When::RottedWhileStopped, When::RottedWhileRunning];
    for path in sound.find(ending) {
        let bytes = whole.0.borrow().files.read_whole(&path).unwrap();
        for at in 0..bytes.len() {
            let hit = (ending == ".log").then(|| batch_at(&bytes, at).0);
            let mut left = all.clone();
            left.retain(|(offset, _)| {
                hit.is_none_or(|hit| !(hit.base_offset..=hit.last_offset()).contains(offset))
            });
            for (bit, when) in (at..at + bits_of_each).flat_map(|bit| times.map(|when| (bit % 8, when))) {
                let (disk, case) =
                    (sound.duplicate(), format!("bit {bit} of byte {at} of {path:?}, {when:?}"));
                let log = open_damaged(&disk, &path, when, |bytes| bytes[at] ^= 1 << bit);
                assert_eq!(records(&log), left, "{case}");
                log.repair();
                assert_eq!(
                    (log.0.borrow().findings.len(), log.0.borrow().end_offset()),
                    (1, end_offset),
                    "{case}"
                );
                log.sync().unwrap();
                let log = TestLog::open(&disk);
                assert_eq!((records(&log), log.0.borrow().findings.len()), (left.clone(), 0), "{case}");
                flips += 1;
            }
        }
    }
    assert!(flips > 0);
}

#[test]
fn a_flipped_bit_in_a_segment_costs_its_batch_alone_and_no_transaction_its_outcome() {
    flip_bits(".log", false);
}

#[test]
fn a_flipped_bit_in_a_compacted_segment_costs_its_batch_alone() {
    flip_bits(".log", true);
}

#[test]
fn a_flipped_bit_in_an_index_costs_nothing() {
    for ending in [".txnindex", ".index", ".timeindex"] {
        [false, true].into_iter().for_each(|is_compacted| flip_bits(ending, is_compacted));
    }
}

#[test]
fn compaction_takes_no_damaged_index_or_offset_for_the_truth() {
    let sound = stopped(false);
    let table = TestLog::open(&sound).table();
    // A byte of the aborted transaction's producer id, and one of the base offset of `a=1`.
    for (ending, at, lost) in [(".txnindex", 9, ""), (".log", 7, "a")] {
        let disk = sound.duplicate();
        let log = TestLog::open(&disk);
        log.read();
        disk.rot(&disk.find(ending)[0], |bytes| bytes[at] ^= 4);
        assert!(log.seal_and_compact(&RULES, NOW).is_err());
        log.repair();
        assert!(log.seal_and_compact(&RULES, NOW).unwrap());
        assert_eq!(log.table(), table.clone().into_iter().filter(|(key, _)| key != lost).collect());
    }
}

#[test]
fn a_marker_that_is_wiped_out_is_a_commit_only_where_the_indexes_prove_it() {
    let (sound, mut markers) = (stopped(false), 0);
    let whole = TestLog::open(&sound);
    let all = records(&whole);
    for path in sound.find(".log") {
        let (bytes, mut next) = (whole.0.borrow().files.read_whole(&path).unwrap(), 0);
        while next < bytes.len() {
            let (header, start) = batch_at(&bytes, next);
            next += header.size_bytes;
            if !header.is_control() {
                continue;
            }
            markers += 1;
            for when in [When::EditedWhileStopped, When::RottedWhileStopped] {
                for has_indexes in [true, false] {
                    let disk = sound.duplicate();
                    if !has_indexes {
                        disk.find(".txnindex")
                            .iter()
                            .for_each(|index| disk.rot(index, |bytes| bytes.fill(0)));
                    }
                    let log = open_damaged(&disk, &path, when, |bytes| bytes[start..next].fill(0));
                    let (found, case) = (records(&log), format!("offset {}, {when:?}", header.base_offset));
                    assert!(found.iter().all(|record| all.contains(record)), "{case}: {found:?}");
                    let is_told =
                        log.0.borrow().findings.iter().any(|told| told.contains("counts as aborted"));
                    assert!(found == all || !has_indexes && is_told, "{case}: {found:?}");
                    assert_eq!(log.0.borrow().producers.first_open_offset(), None, "{case}");
                }
            }
        }
    }
    assert_eq!(markers, 6);
}

#[test]
fn a_sealed_segment_is_checked_once_and_again_when_another_program_has_changed_it() {
    let disk = stopped(false);
    let log = TestLog::open(&disk);
    let due = || log.0.borrow().due_checks().len();
    assert_eq!(due(), disk.find(".log").len(), "a start reads no segment");
    log.read();
    (0..20).for_each(|_| log.put("k=v"));
    assert_eq!(due(), 0, "what has just arrived was checked then");
    let first = disk.find(".log").remove(0);
    disk.edit(&first, |bytes| bytes[70] ^= 1);
    assert_eq!(due(), 1);
    assert!(log.inspect(|log| log.read(0, 1000, true, Isolation::Uncommitted)).is_err());
    log.repair();
    assert!(disk.stat(&first.with_added_extension("damaged-1")).is_ok());
}

#[test]
fn a_large_index_that_is_damaged_after_it_was_read_shows_no_aborted_record() {
    let rules = SegmentRules { size_bytes: 1 << 20, index_bytes: 1 << 20, ..RULES.segments };
    // A byte of the producer id: in the first entry, at the start of a later group, and near the end.
    for slot in [0, 128, 319] {
        let disk = MemoryDisk::new();
        let log = TestLog::open(&disk);
        let write = |sequences: std::ops::Range<i32>| {
            for sequence in sequences {
                let records = samples::in_transaction(batch_of(Codec::None, "a=aborted"), 1, 0, sequence);
                for mut batch in [records, Outcome::Abort.marker(1, 0, NOW)] {
                    log.0.borrow_mut().append(&mut batch, &rules, NOW).unwrap();
                }
            }
            assert_eq!(records(&log), []);
        };
        write(0..200);
        write(200..330);
        disk.rot(&disk.find(".txnindex")[0], |bytes| bytes[slot * 34 + 9] ^= 4);
        assert_eq!(records(&log), [], "entry {slot}");
        assert_eq!(log.0.borrow().findings.len(), 1, "entry {slot}");
    }
}
