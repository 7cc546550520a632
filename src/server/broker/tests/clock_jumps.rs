//! The system clock is set far back or forward.

use super::classic_groups::{GROUP, Member};
use super::offsets::outsider;
use super::*;
use crate::common::units::{DAY_MS, HOUR_MS};

#[test]
fn a_jump_of_the_clock_takes_only_what_retention_would() {
    for plan in [Plan::MessageHub, Plan::Open] {
        let broker = TestBroker::start(plan);
        let client = &mut broker.connect();
        for (topic, hours) in [("short", 2), ("long", 48)] {
            client.create(topic, 1, &[("retention.ms", &(hours * HOUR_MS).to_string())]);
            client.produce(topic, &samples::batch(NOW, &["a"]));
        }
        client.commit(outsider(), "long", 1);
        let _member = Member::alone(&broker);

        broker.wait(-365 * DAY_MS);
        assert_eq!(client.produce("long", &samples::batch(NOW - 365 * DAY_MS, &["b"])).base_offset, 1);
        assert_eq!(all_values(client, "short"), "a");
        broker.wait(365 * DAY_MS + 20 * HOUR_MS);
        assert_eq!(client.fetch("short", 1).log_start_offset, 1, "{plan}");
        assert_eq!((all_values(client, "long"), client.committed(GROUP, "long")), ("ab".into(), Ok(1)));
        Member::alone(&broker);
    }
}
