use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Runner, TARGETS, Target};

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
