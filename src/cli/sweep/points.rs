//! The points of failure, and which of them a sweep tries.

use std::fmt;
use std::str::FromStr;

use crate::common::wire::ApiKey;
use crate::server::sandbox::trap::Moment;

/// The requests that change what is stored. Between two of them, every moment is as good as any other.
pub const REQUESTS: [ApiKey; 5] = [
    ApiKey::Produce,
    ApiKey::OffsetCommit,
    ApiKey::TxnOffsetCommit,
    ApiKey::EndTxn,
    ApiKey::ShareAcknowledge,
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mishap {
    KillBefore,
    KillAfter,
    LostReply,
    Rebalance,
    LeaderMove,
}

/// Each with its name, and the words for it.
const MISHAPS: [(Mishap, &str, &str); 5] = [
    (Mishap::KillBefore, "kill-before", "Killed before"),
    (Mishap::KillAfter, "kill-after", "Killed after"),
    (Mishap::LostReply, "lost-reply", "Lost reply to"),
    (Mishap::Rebalance, "rebalance", "Rebalance before"),
    (Mishap::LeaderMove, "leader-move", "Leader moved before"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Point {
    pub mishap: Mishap,
    request: ApiKey,
    number: u64,
}

impl Point {
    pub fn moment(self) -> Moment {
        let is_after = matches!(self.mishap, Mishap::KillAfter | Mishap::LostReply);
        Moment { request: self.request, number: self.number, is_after }
    }

    pub fn describe(self) -> String {
        format!("{} {:?} {}", MISHAPS[self.mishap as usize].2, self.request, self.number)
    }
}

impl fmt::Display for Point {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{:?}:{}", MISHAPS[self.mishap as usize].1, self.request, self.number)
    }
}

impl FromStr for Point {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let [name, request, number] = Vec::from_iter(text.split(':')).try_into().ok()?;
            Some(Self {
                mishap: MISHAPS.into_iter().find(|(_, known, _)| *known == name)?.0,
                request: REQUESTS
                    .into_iter()
                    .find(|known| format!("{known:?}").eq_ignore_ascii_case(request))?,
                number: number.parse().ok().filter(|number| *number > 0)?,
            })
        };
        parse().ok_or("give a point as a sweep prints it, such as kill-after:Produce:3")
    }
}

pub fn count(counts: [u64; REQUESTS.len()]) -> usize {
    MISHAPS.len() * counts.into_iter().sum::<u64>() as usize
}

/// `counts` are of [`REQUESTS`]. Every pair of a mishap and a request type gets a point before any gets two.
pub fn choose(counts: [u64; REQUESTS.len()], limit: usize, seed: u64) -> Vec<Point> {
    let (mut random, mut ranked) = (fastrand::Rng::with_seed(seed), Vec::new());
    for (mishap, ..) in MISHAPS {
        for (request, count) in REQUESTS.into_iter().zip(counts) {
            let mut numbers = Vec::from_iter(1..=count);
            random.shuffle(&mut numbers);
            ranked.extend(
                numbers.into_iter().take(limit).map(|number| Point { mishap, request, number }).enumerate(),
            );
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().take(limit).map(|(_, point)| point).collect()
}

#[test]
fn a_sample_has_every_kind_of_point_and_follows_its_seed() {
    let sample = choose([100, 100, 0, 0, 0], 10, 1);
    let kinds = std::collections::BTreeSet::from_iter(
        sample.iter().map(|one| (one.mishap as u8, one.request as i16)),
    );
    assert_eq!(kinds.len(), 10);
    assert_eq!(sample, choose([100, 100, 0, 0, 0], 10, 1));
    assert_ne!(sample, choose([100, 100, 0, 0, 0], 10, 2));
    assert_eq!(choose([2, 1, 0, 0, 0], 99, 1).len(), 15);
    assert!(sample.iter().all(|point| point.to_string().parse() == Ok(*point)));
}
