//! The child process. It reads frames, each a length and then bytes: first the expression, then
//! groups of JSON lines. It answers a group with a frame that has a letter for each line, then a
//! new line and the first failure's message.

use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use jaq_core::data::JustLut;
use jaq_core::{Ctx, ValT, Vars};
use jaq_json::Val;

use super::cache::OutcomeCache;
use super::natives::error_of;
use super::{Filter, compile};

use crate::common::limits::{JQ_MEMORY_BYTES_MAX, JQ_RECORD_TIMEOUT, MIB};

pub(super) const TIMED_OUT: i32 = 75;
const OUT_OF_MEMORY: i32 = 76;

/// Odd while a record is being evaluated.
static STEPS: AtomicU64 = AtomicU64::new(0);

pub(super) fn read_frame(input: &mut impl Read, frame: &mut Vec<u8>) -> io::Result<()> {
    let mut length = [0; 4];
    input.read_exact(&mut length)?;
    frame.resize(u32::from_le_bytes(length) as usize, 0);
    input.read_exact(frame)
}

pub(super) fn write_frame(output: &mut impl Write, frame: &[u8]) -> io::Result<()> {
    output.write_all(&(frame.len() as u32).to_le_bytes())?;
    output.write_all(frame)?;
    output.flush()
}

/// Returns when its parent hangs up.
pub fn serve_jq() -> io::Result<()> {
    cap_memory()?;
    let evaluator = std::thread::Builder::new().stack_size(64 * MIB).spawn(answer)?;
    // It ends itself, so that it never outlives a parent that was killed. Ticks are counted, and
    // not time, since the machine may sleep.
    const TICK: Duration = Duration::from_millis(10);
    let (mut seen, mut stuck_for) = (0, Duration::ZERO);
    let parent = parent_id();
    while !evaluator.is_finished() && parent_id() == parent {
        std::thread::sleep(TICK);
        let steps = STEPS.load(Ordering::Relaxed);
        stuck_for = if steps == seen && steps % 2 == 1 { stuck_for + TICK } else { Duration::ZERO };
        seen = steps;
        if stuck_for >= JQ_RECORD_TIMEOUT {
            std::process::exit(TIMED_OUT);
        }
        if memory_in_use() > JQ_MEMORY_BYTES_MAX {
            std::process::exit(OUT_OF_MEMORY);
        }
    }
    Ok(())
}

/// Only Linux can refuse a process more memory, so the process also watches itself.
fn memory_in_use() -> u64 {
    // On Windows the second figure is the memory that was committed. Elsewhere it is mere address space.
    let bytes = memory_stats::memory_stats()
        .map_or(0, |stats| if cfg!(windows) { stats.virtual_mem } else { stats.physical_mem });
    bytes as u64
}

#[cfg(unix)]
fn parent_id() -> u32 {
    std::os::unix::process::parent_id()
}

#[cfg(not(unix))]
fn parent_id() -> u32 {
    0
}

#[cfg(unix)]
fn cap_memory() -> io::Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    for (resource, bytes) in [(Resource::Core, 0), (Resource::Data, JQ_MEMORY_BYTES_MAX)] {
        let bytes = Some(getrlimit(resource).current.map_or(bytes, |current| current.min(bytes)));
        // macOS may refuse, and holds no process to this limit anyway.
        match setrlimit(resource, Rlimit { current: bytes, maximum: bytes }) {
            Err(error) if cfg!(target_os = "linux") => return Err(error.into()),
            _ => {}
        }
    }
    Ok(())
}

#[cfg(not(unix))]
fn cap_memory() -> io::Result<()> {
    Ok(())
}

fn answer() -> io::Result<()> {
    let (mut input, mut output, mut frame) = (io::stdin().lock(), io::stdout().lock(), Vec::new());
    read_frame(&mut input, &mut frame)?;
    let expression = String::from_utf8_lossy(&frame);
    let (filter, mut outcomes) =
        (compile(&expression).map_err(io::Error::other)?, OutcomeCache::of(&expression));
    loop {
        read_frame(&mut input, &mut frame)?;
        let (mut letters, mut first_failure, mut start) = (Vec::new(), None, 0);
        for end in memchr::memchr_iter(b'\n', &frame) {
            STEPS.fetch_add(1, Ordering::Relaxed);
            let line = &frame[start..end];
            letters.push(outcomes.get_or_insert_with(line, || match evaluate(&filter, line) {
                Ok(true) => b'y',
                Ok(false) => b'n',
                Err(problem) => {
                    first_failure
                        .get_or_insert_with(|| problem.to_string().chars().take(200).collect::<String>());
                    b'e'
                }
            }));
            STEPS.fetch_add(1, Ordering::Relaxed);
            start = end + 1;
        }
        letters.push(b'\n');
        letters.extend(first_failure.unwrap_or_default().bytes());
        write_frame(&mut output, &letters)?;
    }
}

/// Whether any of the expression's results is neither false nor null.
pub(super) fn evaluate(filter: &Filter, json: &[u8]) -> Result<bool, jaq_json::Error> {
    let input = jaq_json::read::parse_single(json).map_err(jaq_json::Error::str)?;
    for result in filter.id.run((Ctx::<JustLut<Val>>::new(&filter.lut, Vars::new([])), input)) {
        match result {
            Ok(value) if value.as_bool() => return Ok(true),
            Ok(_) => {}
            Err(exception) => return Err(error_of(exception)),
        }
    }
    Ok(false)
}

#[test]
fn memory_that_was_filled_counts_as_in_use() {
    let filled = std::hint::black_box(vec![1_u8; 64 * MIB]);
    assert!((filled.len() as u64..1 << 36).contains(&memory_in_use()));
}
