//! Keyed permutations of a range of numbers. Short values have too few forms for a hash, which would give
//! two of them the same pseudonym.

use openssl::sha::sha256;

/// Larger ranges are hashed, since a collision among so many values does not happen.
pub const SIZE_MAX: u128 = 1 << 120;

const ROUNDS: u8 = 10;

/// A Feistel network over the smallest square that holds the range.
struct Shuffle {
    seed: [u8; 32],
    size: u128,
    side: u128,
}

impl Shuffle {
    fn mix(&self, round: u8, half: u128) -> u128 {
        let mut block = [round; 41];
        block[..32].copy_from_slice(&self.seed);
        block[32..40].copy_from_slice(&(half as u64).to_be_bytes());
        sha256(&block)[..12].iter().fold(0, |number, byte| number << 8 | u128::from(*byte)) % self.side
    }

    /// Repeats until the result is in the range, which keeps it a permutation of the range.
    fn apply(&self, mut number: u128, is_inverse: bool) -> u128 {
        let side = self.side;
        loop {
            let (mut left, mut right) = (number / side, number % side);
            for round in 0..ROUNDS {
                (left, right) = if is_inverse {
                    ((right + side - self.mix(ROUNDS - 1 - round, left)) % side, left)
                } else {
                    (right, (left + self.mix(round, right)) % side)
                };
            }
            number = left * side + right;
            if number < self.size {
                return number;
            }
        }
    }
}

/// The number that follows `number` in a secret order of `0..size`. No two numbers have the same successor,
/// and none is its own, unless it is the only one. `number` must be below `size`.
pub fn successor(seed: [u8; 32], number: u128, size: u128) -> u128 {
    let shuffle = Shuffle { seed, size, side: (size - 1).isqrt() + 1 };
    shuffle.apply((shuffle.apply(number, false) + 1) % size, true)
}
