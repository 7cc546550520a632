//! Verdicts already given. A filter on a status, a type or a country meets the same few inputs again
//! and again, once the fields that it does not look at are left out.

use std::collections::HashMap;

/// Together, about two mebibytes at most.
const INPUTS_MAX: usize = 8192;
const INPUT_BYTES_MAX: usize = 200;

#[derive(Default)]
pub struct Verdicts(HashMap<Box<[u8]>, u8>);

impl Verdicts {
    pub fn recall_or(&mut self, input: &[u8], judge: impl FnOnce() -> u8) -> u8 {
        if input.len() > INPUT_BYTES_MAX {
            return judge();
        }
        if let Some(known) = self.0.get(input) {
            return *known;
        }
        let verdict = judge();
        // Once it is full, the inputs evidently differ, and replacing them would only cost time.
        if self.0.len() < INPUTS_MAX {
            self.0.insert(input.into(), verdict);
        }
        verdict
    }
}

#[test]
fn an_input_is_judged_once_and_memory_is_bounded() {
    let mut verdicts = Verdicts::default();
    assert_eq!([b'y', b'n'].map(|verdict| verdicts.recall_or(b"same", || verdict)), *b"yy");
    assert_eq!([b'y', b'n'].map(|verdict| verdicts.recall_or(&[0; 1000], || verdict)), *b"yn");
    for number in 0..2 * INPUTS_MAX {
        assert_eq!(verdicts.recall_or(&number.to_be_bytes(), || number as u8), number as u8);
    }
    assert_eq!(verdicts.0.len(), INPUTS_MAX);
}
