//! Java's choice of a partition for a key.

/// Where Java's default partitioner puts a key: by its MurmurHash2.
pub fn partition_of_key(key: &[u8], partition_count: usize) -> i32 {
    ((murmur2(key) & 0x7fff_ffff) as usize % partition_count.max(1)) as i32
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
