//! A cache of outcomes. A filter on a status, a type or a country meets the same few inputs again
//! and again, once the fields that it does not look at are left out.

use std::collections::HashMap;

/// Together, about two mebibytes at most.
const INPUTS_MAX: usize = 8192;
const INPUT_BYTES_MAX: usize = 200;

pub struct OutcomeCache(Option<HashMap<Box<[u8]>, u8>>);

impl OutcomeCache {
    /// An expression that reads the clock may give a different outcome for the same input later.
    pub fn of(expression: &str) -> Self {
        let mut words = expression.split(|letter: char| !letter.is_ascii_alphanumeric());
        Self((!words.any(|word| word == "now")).then(HashMap::new))
    }

    pub fn get_or_insert_with(&mut self, input: &[u8], evaluate: impl FnOnce() -> u8) -> u8 {
        let Some(known) = self.0.as_mut().filter(|_| input.len() <= INPUT_BYTES_MAX) else {
            return evaluate();
        };
        if let Some(outcome) = known.get(input) {
            return *outcome;
        }
        let outcome = evaluate();
        // Once it is full, the inputs evidently differ, and replacing them would only cost time.
        if known.len() < INPUTS_MAX {
            known.insert(input.into(), outcome);
        }
        outcome
    }
}

#[test]
fn an_input_is_evaluated_once_and_memory_is_bounded() {
    let mut outcomes = OutcomeCache::of(".value.unknown");
    assert_eq!([b'y', b'n'].map(|outcome| outcomes.get_or_insert_with(b"same", || outcome)), *b"yy");
    assert_eq!([b'y', b'n'].map(|outcome| outcomes.get_or_insert_with(&[0; 1000], || outcome)), *b"yn");
    for number in 0..2 * INPUTS_MAX {
        assert_eq!(outcomes.get_or_insert_with(&number.to_be_bytes(), || number as u8), number as u8);
    }
    assert_eq!(outcomes.0.unwrap().len(), INPUTS_MAX);
}

#[test]
fn an_expression_that_reads_the_clock_is_asked_each_time() {
    let mut outcomes = OutcomeCache::of(".value.expires<now-60");
    assert_eq!([b'n', b'y'].map(|outcome| outcomes.get_or_insert_with(b"same", || outcome)), *b"ny");
}
