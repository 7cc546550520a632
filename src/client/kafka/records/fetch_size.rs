//! How much a scan asks of each partition. Every round of fetches waits for the network once, so it asks for more
//! as long as that wait is most of the round.

use std::time::Duration;

use crate::common::limits::{DISTANT_ROUND_BYTES_MAX, FETCH_REPLY_BYTES};

/// A broker's answer has room for so many partitions with a full share.
pub(super) const SHARES_PER_REPLY: usize = 4;
const SHARE_BYTES_MIN: usize = FETCH_REPLY_BYTES / SHARES_PER_REPLY;
const DOUBLINGS_MAX: u32 = 4;

#[derive(Clone, Copy)]
pub(super) struct FetchSize {
    lanes: usize,
    round_trip: Duration,
    doublings: u32,
}

impl FetchSize {
    /// For one of a scan's lanes.
    pub fn new(lanes: usize, round_trip: Duration) -> Self {
        Self { lanes, round_trip, doublings: 0 }
    }

    pub fn bytes_each(&self, partitions: usize) -> usize {
        let partitions = partitions * self.lanes;
        let usual = (FETCH_REPLY_BYTES / partitions).max(SHARE_BYTES_MIN);
        (SHARE_BYTES_MIN << self.doublings).min(DISTANT_ROUND_BYTES_MAX / partitions).max(usual)
    }

    pub fn note_round(&mut self, took: Duration) {
        if took < 2 * self.round_trip {
            self.doublings = (self.doublings + 2).min(DOUBLINGS_MAX);
        } else if took > 4 * self.round_trip {
            self.doublings = self.doublings.saturating_sub(1);
        }
    }
}

#[test]
fn only_distant_brokers_on_a_fast_network_are_asked_for_more_and_a_round_stays_bounded() {
    let mebibytes = |lanes, round_trip_ms, rounds_ms: &[u64]| {
        let mut size = FetchSize::new(lanes, Duration::from_millis(round_trip_ms));
        rounds_ms.iter().for_each(|ms| size.note_round(Duration::from_millis(*ms)));
        [1, 6, 24, 1000].map(|partitions| size.bytes_each(partitions) >> 20)
    };
    assert_eq!(mebibytes(1, 1, &[60; 10]), [4, 1, 1, 1]);
    assert_eq!(mebibytes(1, 50, &[60; 10]), [16, 16, 4, 1]);
    assert_eq!(mebibytes(6, 50, &[60; 10]), [16, 2, 1, 1]);
    assert_eq!(mebibytes(1, 50, &[60, 60, 900, 900, 900, 900]), [4, 1, 1, 1]);
}
