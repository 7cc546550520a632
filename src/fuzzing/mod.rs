//! Whatever reads bytes from outside, fed with seeded damage to sound inputs. An input may be
//! refused, and must never panic. For a long run, give each reader more inputs:
//! `HUBDECK_FUZZ_INPUTS=100000 cargo test --lib fuzzing`.

#[cfg(feature = "console")]
mod console;
mod requests;
mod sandbox;

use std::panic::{AssertUnwindSafe, catch_unwind};

use sandbox::Rig;

struct Target {
    /// Says whether the input was accepted.
    read: fn(&Rig, &[u8]) -> bool,
    /// Sound inputs to start from.
    seeds: fn() -> Vec<Vec<u8>>,
}

const TARGETS: &[Target] = &[
    Target { read: sandbox::frame, seeds: requests::frames },
    Target { read: sandbox::batch, seeds: sandbox::batches },
    Target { read: sandbox::message_set, seeds: sandbox::message_sets },
    Target { read: sandbox::schema, seeds: sandbox::schemas },
    Target { read: sandbox::topics_file, seeds: sandbox::topics_files },
    #[cfg(feature = "console")]
    Target { read: console::connection, seeds: console::connections },
    #[cfg(feature = "console")]
    Target { read: console::import, seeds: console::imports },
    #[cfg(feature = "console")]
    Target { read: console::payload, seeds: console::payloads },
    #[cfg(feature = "console")]
    Target { read: console::typed_text, seeds: console::typed_texts },
];

fn texts(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.as_bytes().to_vec()).collect()
}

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
    // Inputs create, fill and delete topics, so the broker starts afresh now and then.
    const INPUTS_PER_BROKER: usize = 2000;
    let count = std::env::var("HUBDECK_FUZZ_INPUTS").map_or(600, |count| count.parse().unwrap());
    let mut failures = Vec::new();
    for (number, target) in TARGETS.iter().enumerate() {
        let (seeds, mut random, mut rig) =
            ((target.seeds)(), fastrand::Rng::with_seed(1), Rig::start().unwrap());
        let accepted = seeds.iter().filter(|seed| (target.read)(&rig, seed)).count();
        if accepted * 3 < seeds.len() {
            failures.push(format!("target {number} refuses most seeds, so damage reaches little of it"));
        }
        for (at, seed) in seeds.iter().cycle().take(count).enumerate() {
            if (at + 1).is_multiple_of(INPUTS_PER_BROKER) {
                rig = Rig::start().unwrap();
            }
            let mut bytes = seed.clone();
            (0..random.usize(0..4)).for_each(|_| damage(&mut bytes, &seeds, &mut random));
            if catch_unwind(AssertUnwindSafe(|| (target.read)(&rig, &bytes))).is_err() {
                failures.push(format!("target {number}, input {at}: {}", bytes.escape_ascii()));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
