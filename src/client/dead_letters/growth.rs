//! Whether a topic has gained partitions since its dead letters were first written. An empty topic has no
//! records that show its partitioner, but the dead letters have keys and original partitions.

use std::collections::HashSet;

use crate::common::wire::partitioner::Partitioner;

/// Fewer keys often fit some smaller partition count by chance.
const CONCLUSIVE_KEYS: usize = 12;

#[derive(Debug, Clone)]
pub struct Growth {
    partition_count: usize,
    /// The partitioners and counts that fit every dead letter so far, the likeliest first.
    candidates: Vec<(Partitioner, usize)>,
    /// The hashes of the first distinct keys.
    keys: HashSet<u32>,
}

impl Growth {
    pub fn new(partition_count: usize) -> Self {
        let with_count = |count| Partitioner::ALL.map(|partitioner| (partitioner, count));
        // A single partition would fit every partitioner.
        let mut candidates = Vec::from_iter((2..=partition_count).rev().flat_map(with_count));
        candidates.sort_by_key(|(partitioner, count)| (*count < partition_count, *partitioner as u8));
        Self { partition_count, candidates, keys: HashSet::new() }
    }

    pub fn observe(&mut self, key: &[u8], original_partition: i32) {
        if self.keys.len() < CONCLUSIVE_KEYS {
            self.keys.insert(Partitioner::Murmur2.hash(key));
        }
        self.candidates
            .retain(|(partitioner, count)| partitioner.partition_of(key, *count) == original_partition);
    }

    /// The topic's partitioner, if the dead letters fit it only with fewer partitions than there are now.
    pub fn partitioner(&self) -> Option<Partitioner> {
        let (partitioner, count) = self.candidates.first()?;
        (*count < self.partition_count && self.keys.len() >= CONCLUSIVE_KEYS).then_some(*partitioner)
    }

    /// Whether the dead letters may have been placed when the topic had fewer partitions.
    pub fn is_possible(&self) -> bool {
        !self.keys.is_empty()
            && self.candidates.first().is_none_or(|(_, count)| *count < self.partition_count)
    }

    /// Where a key belongs now.
    pub fn partition_of(&self, key: &[u8], original_partition: i32) -> i32 {
        self.partitioner().map_or(original_partition, |it| it.partition_of(key, self.partition_count))
    }
}

#[test]
fn a_key_leaves_its_original_partition_only_if_the_topic_has_grown() {
    let keys = Vec::from_iter((0..30).map(|number| format!("order-{number}").into_bytes()));
    let with_letters = |place: &dyn Fn(&[u8]) -> i32| {
        let mut growth = Growth::new(8);
        keys.iter().for_each(|key| growth.observe(key, place(key)));
        Vec::from_iter(keys.iter().map(|key| growth.partition_of(key, place(key))))
    };
    for partitioner in Partitioner::ALL {
        let now = Vec::from_iter(keys.iter().map(|key| partitioner.partition_of(key, 8)));
        assert_eq!(with_letters(&|key| partitioner.partition_of(key, 3)), now);
        assert_eq!(with_letters(&|key| partitioner.partition_of(key, 8)), now);
    }
    let (mut growth, place) = (Growth::new(8), Partitioner::Murmur2.partition_of(&keys[0], 3));
    growth.observe(&keys[0], place);
    assert_eq!(growth.partition_of(&keys[0], place), place, "one key proves nothing");
    let custom = |key: &[u8]| key.len() as i32 - 3;
    assert_eq!(with_letters(&custom), Vec::from_iter(keys.iter().map(|key| custom(key))));
}
