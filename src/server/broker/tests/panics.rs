//! A panic ends only the request or the background task in which it happens.

use std::sync::atomic::Ordering::Relaxed;

use super::*;
use crate::common::units::HOUR_MS;

#[test]
fn a_panic_under_a_partitions_lock_ends_only_its_own_connection() {
    let broker = TestBroker::start(Plan::Open);
    let (mut victim, mut bystander) = (broker.connect(), broker.connect());
    bystander.create("orders", 1, &[]);
    broker.disk.will_panic.store(true, Relaxed);
    victim.send(11, &produce_request("orders", [samples::bytes(&samples::batch(NOW, &["lost"]))]));
    assert_eq!(victim.read_frame(), None);

    assert_eq!(bystander.produce("orders", &samples::batch(NOW, &["a"])).base_offset, 0);
    assert_eq!(all_values(&mut broker.connect(), "orders"), "a");
    assert_eq!(all_values(&mut broker.kill_and_restart().connect(), "orders"), "a");
}

#[test]
fn syncing_goes_on_after_a_panic_in_retention() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    for (topic, retention_ms) in [("short", "1"), ("long", "-1")] {
        client.create(topic, 1, &[("retention.ms", retention_ms)]);
        client.produce(topic, &samples::batch(NOW, &["a"]));
    }
    broker.clock.advance(HOUR_MS);
    broker.disk.will_panic.store(true, Relaxed);
    let maintenance = crate::server::broker::Maintenance::start(broker.broker.clone()).unwrap();
    let (topics, started) = (broker.broker.spaces()[0].topics(), std::time::Instant::now());
    let is_synced = |topic: &std::sync::Arc<crate::server::broker::topic::Topic>| {
        !topic.partitions[0].log().unwrap().wants_sync(NOW + HOUR_MS, false)
    };
    while !topics.iter().filter(|topic| topic.record.name == "long").all(is_synced) {
        assert!(started.elapsed().as_secs() < 60, "nothing syncs any more");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    drop(maintenance);
    assert!(!broker.disk.will_panic.load(Relaxed));

    broker.disk.lose_power(|_| 0);
    assert_eq!(all_values(&mut broker.kill_and_restart().connect(), "long"), "a");
}
