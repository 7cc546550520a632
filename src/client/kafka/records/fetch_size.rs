//! How much a scan asks of each partition. Every round of fetches waits for the network once, so distant brokers
//! are asked for more.

use std::time::Duration;

use crate::common::limits::{DISTANT_ROUND, DISTANT_ROUND_BYTES_MAX, FETCH_REPLY_BYTES};

/// A broker's answer has room for so many partitions with a full share.
pub(super) const SHARES_PER_REPLY: usize = 4;
const SHARE_BYTES_MIN: usize = FETCH_REPLY_BYTES / SHARES_PER_REPLY;
const DOUBLINGS_MAX: u32 = 3;

#[derive(Default)]
pub(super) struct FetchSize {
    doublings: u32,
}

impl FetchSize {
    pub fn bytes_each(&self, partitions: usize) -> usize {
        let usual = (FETCH_REPLY_BYTES / partitions).max(SHARE_BYTES_MIN);
        (SHARE_BYTES_MIN << self.doublings).min(DISTANT_ROUND_BYTES_MAX / partitions).max(usual)
    }

    pub fn note_round(&mut self, took: Duration) {
        if DISTANT_ROUND.contains(&took) {
            self.doublings = (self.doublings + 1).min(DOUBLINGS_MAX);
        } else {
            self.doublings = self.doublings.saturating_sub(1);
        }
    }
}

#[test]
fn only_distant_brokers_on_a_fast_network_are_asked_for_more_and_a_round_stays_bounded() {
    let mut size = FetchSize::default();
    for (ms, mebibytes) in [(3, [4, 1, 1, 1]), (60, [8, 8, 2, 1]), (900, [4, 1, 1, 1])] {
        (0..10).for_each(|_| size.note_round(Duration::from_millis(ms)));
        assert_eq!([1, 6, 24, 1000].map(|partitions| size.bytes_each(partitions) >> 20), mebibytes);
    }
}
