//! Whatever reads bytes from outside, with valid inputs to start from. An input may be refused, and
//! must never panic. The tests here damage the inputs at random, and `tests/fuzz` hands them to libFuzzer.

#![allow(clippy::unwrap_used, reason = "test code, also when it is built for the fuzzer")]

use std::path::Path;

#[cfg(feature = "console")]
use crate::client::fuzzing as client;
use crate::server::fuzzing::{self as server, Harness, requests};

/// Inputs create, fill and delete topics, so the broker starts afresh now and then.
const INPUTS_PER_BROKER: usize = 2000;

enum Reader {
    Server(fn(&Harness, &[u8]) -> bool),
    /// Is given a folder to write in.
    Client(fn(&Path, &[u8]) -> bool),
}

struct Target {
    name: &'static str,
    /// Says whether the input was accepted.
    read: Reader,
    /// Valid inputs to start from.
    seeds: fn() -> Vec<Vec<u8>>,
}

const TARGETS: &[Target] = &[
    Target { name: "frame", read: Reader::Server(server::frame), seeds: requests::frames },
    Target { name: "batch", read: Reader::Server(server::batch), seeds: server::batches },
    Target { name: "message_set", read: Reader::Server(server::message_set), seeds: server::message_sets },
    Target { name: "schema", read: Reader::Server(server::schema), seeds: server::schemas },
    Target { name: "case", read: Reader::Server(server::case), seeds: server::cases },
    Target { name: "topics_file", read: Reader::Server(server::topics_file), seeds: server::topics_files },
    #[cfg(feature = "console")]
    Target { name: "connection", read: Reader::Client(client::connection), seeds: client::connections },
    #[cfg(feature = "console")]
    Target { name: "import", read: Reader::Client(client::import), seeds: client::imports },
    #[cfg(feature = "console")]
    Target { name: "payload", read: Reader::Client(client::payload), seeds: client::payloads },
    #[cfg(feature = "console")]
    Target { name: "dead_letter", read: Reader::Client(client::dead_letter), seeds: client::dead_letters },
    #[cfg(feature = "console")]
    Target { name: "masking", read: Reader::Client(client::masking), seeds: client::masked_payloads },
    #[cfg(feature = "console")]
    Target { name: "typed_text", read: Reader::Client(client::typed_text), seeds: client::typed_texts },
    #[cfg(feature = "console")]
    Target { name: "schema_text", read: Reader::Client(client::schema_text), seeds: server::schemas },
    #[cfg(feature = "console")]
    Target { name: "admin_text", read: Reader::Client(client::admin_text), seeds: client::admin_texts },
    #[cfg(feature = "console")]
    Target { name: "jq", read: Reader::Client(client::jq), seeds: client::jq_expressions },
];

/// Feeds one target.
pub struct Runner {
    target: &'static Target,
    harness: Harness,
    input_count: usize,
}

impl Runner {
    pub fn named(name: &str) -> Option<Self> {
        let target = TARGETS.iter().find(|target| target.name == name)?;
        Some(Self { target, harness: Harness::start().unwrap(), input_count: 0 })
    }

    pub fn seeds(&self) -> Vec<Vec<u8>> {
        (self.target.seeds)()
    }

    /// Says whether the input was accepted.
    pub fn read(&mut self, bytes: &[u8]) -> bool {
        self.input_count += 1;
        if self.input_count.is_multiple_of(INPUTS_PER_BROKER) {
            self.harness = Harness::start().unwrap();
        }
        match self.target.read {
            Reader::Server(read) => read(&self.harness, bytes),
            Reader::Client(read) => read(self.harness.dir.path(), bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    const INPUTS_PER_TARGET: usize = 600;

    fn damage(bytes: &mut Vec<u8>, seeds: &[Vec<u8>], random: &mut fastrand::Rng) {
        let span_in = |bytes: &[u8], random: &mut fastrand::Rng| {
            let at = random.usize(0..=bytes.len());
            at..bytes.len().min(at + random.usize(0..9))
        };
        let span = span_in(bytes, random);
        match random.u8(0..6) {
            0 | 1 => bytes[span].fill([0, 1, 0x7f, 0x80, 0xff, b'9'][random.usize(0..6)]),
            2 => random.fill(&mut bytes[span]),
            3 => bytes.drain(span).for_each(drop),
            4 => bytes.splice(span.clone(), bytes[span].repeat(random.usize(2..20))).for_each(drop),
            _ => {
                let other = &seeds[random.usize(0..seeds.len())];
                bytes.splice(span, other[span_in(other, random)].to_vec()).for_each(drop);
            }
        }
    }

    #[test]
    fn damaged_input_never_panics() {
        let mut failures = Vec::new();
        for Target { name, .. } in TARGETS {
            let (mut runner, mut random) = (Runner::named(name).unwrap(), fastrand::Rng::with_seed(1));
            let seeds = runner.seeds();
            if seeds.iter().filter(|seed| runner.read(seed)).count() * 3 < seeds.len() {
                failures.push(format!("{name} refuses most seeds, so damage reaches little of it"));
            }
            for seed in seeds.iter().cycle().take(INPUTS_PER_TARGET) {
                let mut bytes = seed.clone();
                (0..random.usize(0..4)).for_each(|_| damage(&mut bytes, &seeds, &mut random));
                if catch_unwind(AssertUnwindSafe(|| runner.read(&bytes))).is_err() {
                    failures.push(format!("{name}: {}", bytes.escape_ascii()));
                }
            }
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }
}
