//! Whether a topic has gained partitions since its dead letters were first written. An empty topic has no
//! records that show its partitioner, but the dead letters have keys and original partitions.

use crate::common::wire::partitioner::Partitioner;

#[derive(Debug, Clone)]
pub struct Growth {
    partition_count: usize,
    /// The partitioners and counts that fit every dead letter so far, the likeliest first.
    candidates: Vec<(Partitioner, usize)>,
}

impl Growth {
    pub fn new(partition_count: usize) -> Self {
        let with_count = |count| Partitioner::ALL.map(|partitioner| (partitioner, count));
        let mut candidates = Vec::from_iter((1..=partition_count).rev().flat_map(with_count));
        candidates.sort_by_key(|(partitioner, count)| (*count < partition_count, *partitioner as u8));
        Self { partition_count, candidates }
    }

    pub fn observe(&mut self, key: &[u8], original_partition: i32) {
        self.candidates
            .retain(|(partitioner, count)| partitioner.partition_of(key, *count) == original_partition);
    }

    /// The topic's partitioner, if the dead letters fit it only with fewer partitions than there are now.
    pub fn partitioner(&self) -> Option<Partitioner> {
        let (partitioner, count) = self.candidates.first()?;
        (*count < self.partition_count).then_some(*partitioner)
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
    let custom = |key: &[u8]| key.len() as i32 - 3;
    assert_eq!(with_letters(&custom), Vec::from_iter(keys.iter().map(|key| custom(key))));
}
