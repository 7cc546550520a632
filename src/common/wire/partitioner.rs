//! How Kafka's clients choose a partition for a key.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Partitioner {
    /// Java's, which KafkaJS, franz-go and kafka-python use too
    Murmur2,
    /// librdkafka's, which kcat and Confluent's clients for Python, Go and .NET use
    Crc32,
    /// Sarama's
    Fnv1a,
}

impl Partitioner {
    pub const ALL: [Self; 3] = [Self::Murmur2, Self::Crc32, Self::Fnv1a];

    pub fn description(self) -> &'static str {
        match self {
            Self::Murmur2 => "murmur2, as in Java, KafkaJS and franz-go",
            Self::Crc32 => "CRC32, as in librdkafka and kcat",
            Self::Fnv1a => "FNV-1a, as in Sarama",
        }
    }

    /// The partition is the remainder of this, divided by the partition count.
    pub fn hash(self, key: &[u8]) -> u32 {
        match self {
            Self::Murmur2 => murmur2(key) & 0x7fff_ffff,
            Self::Crc32 => crc_fast::crc32_iso_hdlc(key),
            Self::Fnv1a => {
                let hash = key
                    .iter()
                    .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193));
                hash.cast_signed().unsigned_abs()
            }
        }
    }

    pub fn partition_of(self, key: &[u8], partition_count: usize) -> i32 {
        (self.hash(key) as usize % partition_count.max(1)) as i32
    }
}

/// Where Java's default partitioner puts a key.
pub fn partition_of_key(key: &[u8], partition_count: usize) -> i32 {
    Partitioner::Murmur2.partition_of(key, partition_count)
}

fn murmur2(bytes: &[u8]) -> u32 {
    const MIX: u32 = 0x5bd1_e995;
    let (words, rest) = bytes.as_chunks::<4>();
    let mut hash = words.iter().fold(0x9747_b28c ^ bytes.len() as u32, |hash, word| {
        let word = u32::from_le_bytes(*word).wrapping_mul(MIX);
        hash.wrapping_mul(MIX) ^ (word ^ word >> 24).wrapping_mul(MIX)
    });
    if !rest.is_empty() {
        hash =
            (hash ^ rest.iter().rev().fold(0, |word, byte| word << 8 | u32::from(*byte))).wrapping_mul(MIX);
    }
    hash = (hash ^ hash >> 13).wrapping_mul(MIX);
    hash ^ hash >> 15
}

#[test]
fn keys_hash_as_they_do_in_java() {
    let hashes =
        ["21", "foobar", "a-little-bit-long-string", "abc"].map(|key| murmur2(key.as_bytes()) as i32);
    assert_eq!(hashes, [-973_932_308, -790_332_482, -985_981_536, 479_470_107]);
}
