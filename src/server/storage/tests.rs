use std::collections::BTreeSet;
use std::sync::Arc;

use proptest::prelude::*;

use super::memory_disk::MemoryDisk;
use super::segment::Segment;
use super::*;
use crate::common::limits::OPEN_FILES_MAX;
use crate::common::units::{HOUR_MS, MINUTE_MS};
use crate::common::wire::batch::samples;

const RULES: SegmentRules = SegmentRules {
    size_bytes: 1000,
    span_ms: i64::MAX,
    jitter_ms: 0,
    index_bytes: 1000,
    index_interval_bytes: 100,
};
const NOW: i64 = 1000 * HOUR_MS;
const FIRST_SEGMENT: &str = "/log/00000000000000000000.log";

fn open(disk: &Arc<MemoryDisk>) -> Log {
    Log::open(&Files::new(disk.restarted()), "/log".into(), &RULES, NOW).unwrap()
}

/// Each record's value is its offset, and its time ten times that.
fn fill(log: &mut Log, count: usize, now_ms: i64) {
    for _ in 0..count {
        let offset = log.end_offset();
        log.append(&mut samples::batch(offset * 10, &[&offset.to_string()]), &RULES, now_ms).unwrap();
    }
}

fn sync(log: &mut Log, closing: bool) {
    if let Some(mut job) = log.begin_sync(NOW, closing).unwrap() {
        job.run().unwrap();
        log.finish_sync(&job);
    }
}

fn values(mut range: FileRange) -> Vec<(i64, String)> {
    let mut bytes = vec![0; range.size_bytes];
    range.take_into(&mut bytes).unwrap();
    samples::values(&bytes)
}

#[track_caller]
fn assert_holds(log: &Log, offsets: std::ops::Range<i64>) {
    assert_eq!(log.start_offset()..log.end_offset(), offsets);
    for offset in offsets {
        let read = values(log.read(offset, 1, true, Isolation::Uncommitted).unwrap().records.unwrap());
        assert_eq!(read, [(offset, offset.to_string())]);
        assert_eq!(log.find_time(offset * 10 - 5).unwrap().unwrap().offset, offset);
    }
}

#[test]
fn a_read_starts_at_the_batch_that_holds_the_offset() {
    let mut log = open(&MemoryDisk::new());
    log.append(&mut samples::batch(100, &["a", "b", "c"]), &RULES, NOW).unwrap();
    assert_eq!(values(log.read(2, 1000, false, Isolation::Uncommitted).unwrap().records.unwrap()).len(), 3);
    assert!(log.read(2, 10, false, Isolation::Uncommitted).unwrap().records.is_none());
    assert!(log.read(3, 1000, true, Isolation::Uncommitted).unwrap().records.is_none());
    assert_eq!(log.find_time(101).unwrap().unwrap().offset, 1);
    assert_eq!(log.find_time(103).unwrap(), None);
    assert_eq!(log.find_greatest_time().unwrap().unwrap().offset, 2);
}

#[test]
fn a_read_ends_with_the_last_whole_batch_that_fits() {
    let mut log = open(&MemoryDisk::new());
    fill(&mut log, 10, NOW);
    let batch_bytes = log.size_bytes() as usize / 10;
    for (offset, max_bytes) in
        (0..3).flat_map(|offset| (batch_bytes..7 * batch_bytes).map(move |max| (offset, max)))
    {
        let range = log.read(offset, max_bytes, false, Isolation::Uncommitted).unwrap().records.unwrap();
        assert_eq!(range.size_bytes, max_bytes / batch_bytes * batch_bytes);
    }
}

#[test]
fn readers_that_take_turns_each_go_on_where_they_stopped() {
    let mut log = open(&MemoryDisk::new());
    fill(&mut log, 40, NOW);
    let mut seen = [Vec::new(), Vec::new()];
    for reader in [0, 0, 1, 0, 1, 1].into_iter().cycle().take(80) {
        let read = log.read(seen[reader].len() as i64, 160 + 70 * reader, false, Isolation::Uncommitted);
        seen[reader].extend(read.unwrap().records.into_iter().flat_map(values).map(|(offset, _)| offset));
    }
    assert_eq!(seen, [(); 2].map(|()| Vec::from_iter(0..40)));
}

#[test]
fn the_greatest_time_is_never_that_of_a_deleted_record() {
    let mut log = open(&MemoryDisk::new());
    for timestamp in [900, 100, 300, 200] {
        log.append(&mut samples::batch(timestamp, &["a", "b"]), &RULES, NOW).unwrap();
    }
    log.delete_before(3).unwrap();
    assert_eq!(
        log.find_greatest_time().unwrap().map(|found| (found.offset, found.timestamp)),
        Some((5, 301))
    );
}

#[test]
fn an_index_that_was_changed_in_place_is_rebuilt() {
    for name in ["00000000000000000000.index", "00000000000000000000.timeindex"] {
        let (disk, path) = (MemoryDisk::new(), format!("/log/{name}"));
        let mut log = open(&disk);
        fill(&mut log, 40, NOW);
        sync(&mut log, true);
        let sound = log.files.read_whole(path.as_ref()).unwrap();
        disk.edit(&path, |bytes| bytes.reverse());
        assert_holds(&open(&disk), 0..40);
        assert_eq!(log.files.read_whole(path.as_ref()).unwrap(), sound);
    }
}

#[test]
fn a_torn_tail_is_cut_and_kept_aside() {
    let disk = MemoryDisk::new();
    fill(&mut open(&disk), 3, NOW);
    disk.edit(FIRST_SEGMENT, |bytes| bytes.truncate(bytes.len() - 1));
    let mut log = open(&disk);
    fill(&mut log, 2, NOW);
    assert_holds(&log, 0..4);
    assert!(disk.stat(format!("{FIRST_SEGMENT}.damaged-1").as_ref()).unwrap().size_bytes > 0);
}

#[test]
fn lost_or_garbled_indexes_and_checkpoints_cost_no_record() {
    for name in
        ["00000000000000000000.index", "00000000000000000000.timeindex", "checkpoint.json", "arrival-times"]
    {
        let disk = MemoryDisk::new();
        let mut log = open(&disk);
        fill(&mut log, 40, NOW);
        sync(&mut log, true);
        disk.edit(format!("/log/{name}"), |bytes| bytes.truncate(5));
        assert_holds(&open(&disk), 0..40);
    }
    let disk = MemoryDisk::new();
    let mut log = open(&disk);
    fill(&mut log, 40, NOW);
    disk.edit("/log/00000000000000000000.index", |bytes| bytes.iter_mut().for_each(|byte| *byte ^= 3));
    assert_holds(&log, 0..40);
}

#[test]
fn a_full_disk_stores_nothing_of_the_batch_and_recovers() {
    let disk = MemoryDisk::new();
    let mut log = open(&disk);
    fill(&mut log, 30, NOW);
    disk.set_room(20);
    assert!(log.append(&mut samples::batch(0, &["refused"]), &RULES, NOW).is_err());
    assert!(log.delete_before(20).unwrap(), "deleting makes room for its own record");
    disk.set_room(usize::MAX);
    fill(&mut log, 1, NOW);
    assert_holds(&open(&disk), 20..31);
}

#[test]
fn a_repeat_is_recognised_after_a_kill_and_after_a_clean_stop() {
    for closes_cleanly in [false, true] {
        let disk = MemoryDisk::new();
        let mut log = open(&disk);
        fill(&mut log, 2, NOW);
        let mut batch = samples::from_producer(samples::batch(5, &["a"]), 7, 0, 0);
        log.append(&mut batch, &RULES, NOW).unwrap();
        sync(&mut log, closes_cleanly);
        let admission = open(&disk).producers.admit(&batch.header);
        assert_eq!(admission, Ok(Admission::Repeat { base_offset: 2, max_timestamp: 5 }));
    }
}

#[test]
fn age_by_arrival_ignores_timestamps_and_segments() {
    let disk = MemoryDisk::new();
    let mut log = open(&disk);
    fill(&mut log, 3, NOW);
    fill(&mut log, 2, NOW + 10 * MINUTE_MS);
    let mut log = open(&disk);
    let retention = Retention { age: Some(Age::ByArrival(HOUR_MS)), size: None };
    for (minutes, start) in [(60, 0), (61, 3), (70, 3), (71, 5)] {
        log.apply_retention(&retention, NOW + minutes * MINUTE_MS).unwrap();
        assert_holds(&log, start..5);
    }
    assert_eq!(log.size_bytes(), 0);
    assert_holds(&open(&disk), 5..5);
}

#[test]
fn arrival_times_stay_right_when_their_file_is_trimmed() {
    let mut log = open(&MemoryDisk::new());
    (0..5000).for_each(|minute| fill(&mut log, 1, NOW + minute * MINUTE_MS));
    let retention = Retention { age: Some(Age::ByArrival(0)), size: None };
    for minute in [4500, 4990] {
        log.apply_retention(&retention, NOW + minute * MINUTE_MS).unwrap();
        assert_eq!(log.start_offset(), minute);
    }
    assert!(log.arrivals.index.len() <= 500);
}

#[test]
fn age_by_timestamp_takes_whole_segments() {
    let mut log = open(&MemoryDisk::new());
    fill(&mut log, 30, 0);
    let second_segment = log.segments[1].summary.base_offset;
    let retention = Retention { age: Some(Age::ByTimestamp(1000)), size: None };
    log.apply_retention(&retention, 1000 + (second_segment + 2) * 10).unwrap();
    assert_holds(&log, second_segment..30);
}

#[test]
fn long_past_timestamps_stay_for_five_minutes_or_a_shorter_retention() {
    for (age_ms, kept_ms) in [(60 * MINUTE_MS, 5 * MINUTE_MS), (1000, 1000)] {
        let mut log = open(&MemoryDisk::new());
        fill(&mut log, 30, NOW);
        let retention = Retention { age: Some(Age::ByTimestamp(age_ms)), size: None };
        log.apply_retention(&retention, NOW + kept_ms).unwrap();
        assert_holds(&log, 0..30);
        log.apply_retention(&retention, NOW + kept_ms + 1).unwrap();
        assert_holds(&log, 30..30);
    }
}

#[test]
fn the_two_size_rules_stop_on_either_side_of_the_limit() {
    let cases = [
        (SizeLimit::KeepAtLeast(20_000), 20_000..21_000),
        (SizeLimit::StayWithin(20_000), 19_001..20_001),
        // A cap smaller than a segment must not take every record.
        (SizeLimit::StayWithin(100), 100..1100),
    ];
    for (limit, sizes) in cases {
        let mut log = open(&MemoryDisk::new());
        fill(&mut log, 400, NOW);
        log.apply_retention(&Retention { age: None, size: Some(limit) }, NOW).unwrap();
        assert!(sizes.contains(&log.size_bytes()), "{limit:?}: {}", log.size_bytes());
    }
}

#[test]
fn a_reply_under_way_outlives_its_segment() {
    let disk = MemoryDisk::new();
    fill(&mut open(&disk), 1, NOW);
    let mut log = open(&disk);
    let range = log.read(0, 1000, true, Isolation::Uncommitted).unwrap().records.unwrap();
    log.delete_before(1).unwrap();
    assert_eq!(values(range), [(0, "0".to_owned())]);
}

#[test]
fn open_files_stay_bounded() {
    let disk = MemoryDisk::new();
    let mut log = open(&disk);
    fill(&mut log, 2000, NOW);
    assert_holds(&log, 0..2000);
    assert!(log.segments.len() > OPEN_FILES_MAX && disk.open_handles() <= OPEN_FILES_MAX);
}

#[derive(Debug, Clone)]
enum Step {
    Append(usize),
    Sync { closing: bool },
    DeleteBefore(i64),
    Kill,
    LosePower { seed: u64 },
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        3 => (1usize..30).prop_map(Step::Append),
        2 => any::<bool>().prop_map(|closing| Step::Sync { closing }),
        1 => (0i64..20).prop_map(Step::DeleteBefore),
        1 => Just(Step::Kill),
        2 => any::<u64>().prop_map(|seed| Step::LosePower { seed }),
    ]
}

proptest! {
    #[test]
    fn a_kill_loses_nothing_and_power_loss_leaves_a_clean_prefix(steps in prop::collection::vec(step(), 1..20)) {
        let disk = MemoryDisk::new();
        let mut log = open(&disk);
        let (mut start, mut end, mut synced) = (0, 0, 0);
        for step in steps {
            match step {
                Step::Append(count) => {
                    fill(&mut log, count, NOW);
                    end += count as i64;
                }
                Step::Sync { closing } => {
                    sync(&mut log, closing);
                    synced = end;
                }
                Step::DeleteBefore(count) => {
                    start = end.min(start + count);
                    log.delete_before(start).unwrap();
                }
                Step::Kill => log = open(&disk),
                Step::LosePower { seed } => {
                    disk.lose_power_unevenly(&mut fastrand::Rng::with_seed(seed));
                    log = open(&disk);
                    prop_assert!((synced..=end).contains(&log.end_offset()));
                    end = log.end_offset();
                }
            }
            assert_holds(&log, start..end);
        }
    }
}

proptest! {
    #[test]
    fn damage_before_the_checkpoint_costs_only_the_batches_that_it_hits(
        segment in 0usize..4, at in 0usize..1000, length in 1usize..200, is_cut_off: bool,
    ) {
        let disk = MemoryDisk::new();
        let mut log = open(&disk);
        fill(&mut log, 50, NOW);
        sync(&mut log, true);
        let Segment { summary, log: file, .. } = &log.segments[segment];
        let at = at % summary.size_bytes as usize;
        let hit = at..if is_cut_off { summary.size_bytes as usize } else { (at + length).min(summary.size_bytes as usize) };
        let place = |offset| log.read(offset, 1, true, Isolation::Uncommitted).unwrap().records.unwrap();
        let is_spared = |offset: &i64| {
            let FileRange { file: own, position, size_bytes } = place(*offset);
            own.path != file.path || position as usize >= hit.end || position as usize + size_bytes <= hit.start
        };
        let kept = Vec::from_iter((0..50).filter(is_spared));
        disk.edit(&file.path, |bytes| {
            if is_cut_off {
                bytes.truncate(at);
            } else {
                bytes[hit].iter_mut().for_each(|byte| *byte ^= 0xff);
            }
        });
        let damaged = log.files.read_whole(&file.path).unwrap();

        for is_first_start in [true, false] {
            let log = open(&disk);
            let read = |offset| values(log.read(offset, 1, true, Isolation::Uncommitted).unwrap().records.unwrap());
            let found = BTreeSet::from_iter((0..50).flat_map(read));
            prop_assert!(found.iter().all(|(offset, value)| *value == offset.to_string()), "{found:?}");
            prop_assert!(kept.iter().all(|offset| found.contains(&(*offset, offset.to_string()))), "{found:?}");
            prop_assert_eq!(log.end_offset(), 50);
            // The leader epoch lies outside the checksum.
            prop_assert_eq!(log.findings.len(), usize::from(is_first_start && found.len() < 50));
        }
        for kept in disk.find(".damaged-1") {
            prop_assert_eq!(&log.files.read_whole(&kept).unwrap(), &damaged);
        }
    }
}
