//! One program for every target in `src/fuzzing.rs`, since each would take long to link.
//! `HUBDECK_FUZZ_CORPUS` is a folder named after the target, and gets the target's seeds.

#![no_main]

use std::cell::RefCell;
use std::path::PathBuf;

use hubdeck::fuzzing::Runner;

thread_local! {
    static RUNNER: RefCell<Runner> = RefCell::new(start());
}

fn start() -> Runner {
    let corpus = PathBuf::from(std::env::var_os("HUBDECK_FUZZ_CORPUS").expect("use tests/fuzz/run"));
    let name = corpus.file_name().unwrap_or_default().to_string_lossy();
    let runner = Runner::named(&name).unwrap_or_else(|| panic!("src/fuzzing.rs has no target named {name}"));
    for (number, seed) in runner.seeds().iter().enumerate() {
        std::fs::write(corpus.join(format!("seed-{number}")), seed).expect("a corpus folder");
    }
    runner
}

libfuzzer_sys::fuzz_target!(init: RUNNER.with(|_| ()), |bytes: &[u8]| {
    RUNNER.with_borrow_mut(|runner| runner.read(bytes));
});
