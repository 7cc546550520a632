//! Deleting topics and spaces while their files are open, which Windows restricts.

use std::time::Instant;

use super::*;
use crate::common::units::HOUR_MS;
use crate::server::broker::layout::folder_name;
use crate::server::storage::{DELETED_EXTENSION, Disk};

/// The space `team` has the topic `orders`, whose files are open.
fn with_open_files() -> (TestBroker, String) {
    let broker = TestBroker::start(Plan::Open);
    let key = broker.key("team");
    let mut client = broker.log_in(&key);
    client.create("orders", 1, &[]);
    client.produce("orders", &samples::batch(NOW, &["one"]));
    client.commit(super::offsets::outsider(), "orders", 1);
    broker.broker.sync(true);
    assert!(broker.disk.open_handles() > 0);
    (broker, key)
}

#[test]
fn a_topic_or_a_space_is_deleted_from_a_full_disk_and_leaves_nothing_behind() {
    for is_whole_space in [false, true] {
        let (broker, key) = with_open_files();
        let space = broker.broker.space("team").unwrap();
        let topic = folder_name(space.topic("orders").unwrap().id);
        if is_whole_space {
            broker.broker.delete_space(&space).unwrap();
            assert!(broker.disk.list(space.dir()).is_err());
        } else {
            broker.disk.set_room(0);
            assert_eq!(broker.log_in(&key).delete("orders"), ErrorCode::None);
            broker.wait(HOUR_MS);
            broker
                .broker
                .files
                .discard_in_background("/nothing".into(), Instant::now() + Duration::from_secs(60));
            assert!(broker.disk.list(&space.dir().join(topic)).is_err());
        }
        assert!(broker.disk.find(".log").is_empty() && broker.disk.find(DELETED_EXTENSION).is_empty());
    }
}

#[test]
fn a_kill_at_any_step_leaves_a_space_whole_or_deleted() {
    let mut outcomes = Vec::new();
    for steps in 0..8 {
        let (broker, _) = with_open_files();
        broker.disk.set_steps_left(steps);
        let was_deleted = broker.broker.delete_space(&broker.broker.space("team").unwrap()).is_ok();
        broker.disk.set_steps_left(usize::MAX);
        let broker = broker.kill_and_restart();
        assert_eq!(broker.broker.space("team").is_none(), was_deleted);
        if was_deleted {
            assert!(broker.disk.find(".log").is_empty() && broker.disk.find(DELETED_EXTENSION).is_empty());
        } else {
            assert_eq!(broker.log_in(&broker.key("team")).values("orders", 0), ["one"]);
        }
        outcomes.push(was_deleted);
    }
    assert!(outcomes.contains(&true) && outcomes.contains(&false));
}

#[test]
fn a_folder_that_a_reader_holds_stays_deleted_and_goes_at_the_next_start() {
    let (broker, _) = with_open_files();
    let space = broker.broker.space("team").unwrap();
    let reader = broker.disk.open(&broker.disk.find(".log")[0], false).unwrap();
    broker.broker.delete_space(&space).unwrap();
    let dir = space.dir().to_owned();
    assert!(broker.disk.list(&dir).is_ok());
    drop((reader, space));
    let broker = broker.kill_and_restart();
    assert!(broker.broker.space("team").is_none() && broker.disk.list(&dir).is_err());
}

#[test]
fn a_folder_that_format_1_renamed_for_deletion_is_removed() {
    let (broker, _) = with_open_files();
    let (dir, disk) = (broker.broker.space("team").unwrap().dir().to_owned(), broker.disk.duplicate());
    disk.rename(&dir, &dir.with_extension(DELETED_EXTENSION)).unwrap();
    let broker = TestBroker::open(None, disk, broker.clock.clone());
    assert!(broker.broker.space("team").is_none() && broker.disk.find(".log").is_empty());
}
