//! Sets and lists of broker ids, small enough for every partition to have its own.

use std::ops::{BitAnd, BitOr, Sub};

use crate::common::limits::BROKERS_MAX;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct BrokerSet(u16);

impl BrokerSet {
    pub const EMPTY: Self = Self(0);

    pub fn of(id: i32) -> Self {
        Self(if (1..=BROKERS_MAX).contains(&id) { 1 << id } else { 0 })
    }

    pub fn contains(self, id: i32) -> bool {
        !(self & Self::of(id)).is_empty()
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn iter(self) -> impl Iterator<Item = i32> {
        (1..=BROKERS_MAX).filter(move |id| self.contains(*id))
    }

    pub fn set(&mut self, id: i32, is_member: bool) {
        *self = if is_member { *self | Self::of(id) } else { *self - Self::of(id) };
    }
}

impl BitAnd for BrokerSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for BrokerSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Sub for BrokerSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// Distinct ids in order of preference. Zeros fill the rest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Replicas([u8; BROKERS_MAX as usize]);

impl Replicas {
    pub fn iter(self) -> impl Iterator<Item = i32> {
        self.0.into_iter().take_while(|id| *id != 0).map(i32::from)
    }

    pub fn first(self) -> i32 {
        self.0[0].into()
    }

    pub fn all(self) -> BrokerSet {
        self.iter().fold(BrokerSet::EMPTY, |all, id| all | BrokerSet::of(id))
    }

    pub fn among(self, set: BrokerSet) -> impl Iterator<Item = i32> {
        self.iter().filter(move |id| set.contains(*id))
    }
}

/// Repeats are dropped. The ids must be those of brokers.
impl FromIterator<i32> for Replicas {
    fn from_iter<I: IntoIterator<Item = i32>>(ids: I) -> Self {
        let mut replicas = Self::default();
        for id in ids {
            let listed = replicas.all();
            if !listed.contains(id) {
                replicas.0[listed.len()] = id as u8;
            }
        }
        replicas
    }
}
