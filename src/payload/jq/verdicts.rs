//! Verdicts already given. A filter on a status, a type or a country meets the same few inputs again
//! and again, once the fields that it does not look at are left out.

use std::collections::HashMap;

/// Together, about two mebibytes at most.
const INPUTS_MAX: usize = 8192;
const INPUT_BYTES_MAX: usize = 200;

pub struct Verdicts(Option<HashMap<Box<[u8]>, u8>>);

impl Verdicts {
    /// An expression that reads the clock may judge the same input otherwise later on.
    pub fn of(expression: &str) -> Self {
        let mut words = expression.split(|letter: char| !letter.is_ascii_alphanumeric());
        Self((!words.any(|word| word == "now")).then(HashMap::new))
    }

    pub fn recall_or(&mut self, input: &[u8], judge: impl FnOnce() -> u8) -> u8 {
        let Some(known) = self.0.as_mut().filter(|_| input.len() <= INPUT_BYTES_MAX) else { return judge() };
        if let Some(verdict) = known.get(input) {
            return *verdict;
        }
        let verdict = judge();
        // Once it is full, the inputs evidently differ, and replacing them would only cost time.
        if known.len() < INPUTS_MAX {
            known.insert(input.into(), verdict);
        }
        verdict
    }
}

#[test]
fn an_input_is_judged_once_and_memory_is_bounded() {
    let mut verdicts = Verdicts::of(".value.unknown");
    assert_eq!([b'y', b'n'].map(|verdict| verdicts.recall_or(b"same", || verdict)), *b"yy");
    assert_eq!([b'y', b'n'].map(|verdict| verdicts.recall_or(&[0; 1000], || verdict)), *b"yn");
    for number in 0..2 * INPUTS_MAX {
        assert_eq!(verdicts.recall_or(&number.to_be_bytes(), || number as u8), number as u8);
    }
    assert_eq!(verdicts.0.unwrap().len(), INPUTS_MAX);
}

#[test]
fn an_expression_that_reads_the_clock_is_asked_each_time() {
    let mut verdicts = Verdicts::of(".value.expires<now-60");
    assert_eq!([b'n', b'y'].map(|verdict| verdicts.recall_or(b"same", || verdict)), *b"ny");
}
