//! Whatever reads bytes from outside, with sound inputs to start from. An input may be refused, and
//! must never panic. The tests here damage the inputs at random, and `tests/fuzz` hands them to libFuzzer.

#![allow(clippy::unwrap_used, reason = "test code, also when it is built for the fuzzer")]

#[cfg(feature = "console")]
mod console;
mod requests;
mod sandbox;
#[cfg(test)]
mod tests;

use sandbox::Rig;

/// Inputs create, fill and delete topics, so the broker starts afresh now and then.
const INPUTS_PER_BROKER: usize = 2000;

struct Target {
    name: &'static str,
    /// Says whether the input was accepted.
    read: fn(&Rig, &[u8]) -> bool,
    /// Sound inputs to start from.
    seeds: fn() -> Vec<Vec<u8>>,
}

const TARGETS: &[Target] = &[
    Target { name: "frame", read: sandbox::frame, seeds: requests::frames },
    Target { name: "batch", read: sandbox::batch, seeds: sandbox::batches },
    Target { name: "message_set", read: sandbox::message_set, seeds: sandbox::message_sets },
    Target { name: "schema", read: sandbox::schema, seeds: sandbox::schemas },
    Target { name: "topics_file", read: sandbox::topics_file, seeds: sandbox::topics_files },
    #[cfg(feature = "console")]
    Target { name: "connection", read: console::connection, seeds: console::connections },
    #[cfg(feature = "console")]
    Target { name: "import", read: console::import, seeds: console::imports },
    #[cfg(feature = "console")]
    Target { name: "payload", read: console::payload, seeds: console::payloads },
    #[cfg(feature = "console")]
    Target { name: "typed_text", read: console::typed_text, seeds: console::typed_texts },
];

fn texts(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.as_bytes().to_vec()).collect()
}

/// Feeds one target.
pub struct Runner {
    target: &'static Target,
    rig: Rig,
    input_count: usize,
}

impl Runner {
    pub fn named(name: &str) -> Option<Self> {
        let target = TARGETS.iter().find(|target| target.name == name)?;
        Some(Self { target, rig: Rig::start().unwrap(), input_count: 0 })
    }

    pub fn seeds(&self) -> Vec<Vec<u8>> {
        (self.target.seeds)()
    }

    /// Says whether the input was accepted.
    pub fn read(&mut self, bytes: &[u8]) -> bool {
        self.input_count += 1;
        if self.input_count.is_multiple_of(INPUTS_PER_BROKER) {
            self.rig = Rig::start().unwrap();
        }
        (self.target.read)(&self.rig, bytes)
    }
}
