//! Telling payloads that carry a schema id from payloads that only appear to.
//!
//! An 8-byte integer often begins with a zero byte and a valid id, and may even decode.

use std::collections::BTreeMap;

use crate::client::kafka::RecordRef;
use crate::client::payload::{Decoder, Framed, SchemaId};
use crate::common::limits::COPY_SCHEMAS_MAX;

/// What the keys, or the values, of the copied records say.
#[derive(Default)]
pub struct Framing {
    /// Holds at most one id more than `COPY_SCHEMAS_MAX`.
    pub ids: BTreeMap<SchemaId, Evidence>,
    /// Some payload has the length of a number and fits no schema.
    pub has_numbers: bool,
}

#[derive(Default, Clone, Copy)]
pub struct Evidence {
    /// A payload fits the schema, and cannot be a number.
    pub is_certain: bool,
    /// A payload fits the schema, and has the length of a number.
    pub is_possible: bool,
    /// A payload names the schema, which cannot be fetched or parsed.
    pub is_unchecked: bool,
    /// A payload that cannot be a number names the schema and does not fit it.
    pub has_mismatches: bool,
}

pub fn may_be_number(payload: &[u8], framed: Option<&Framed<'_>>) -> bool {
    payload.len() == 8 && !framed.is_some_and(Framed::is_in_headers)
}

impl Framing {
    /// May wait for the registry.
    pub fn note(&mut self, record: &RecordRef<'_>, payload: &[u8], decoder: &Decoder) {
        let framed = decoder.framing_in_use(record);
        let is_short = may_be_number(payload, framed.as_ref());
        let Some(framed @ Framed { id, .. }) = framed else {
            self.has_numbers |= is_short && matches!(payload[0], 0 | 0xff);
            return;
        };
        if !is_short && self.ids.get(&id).is_some_and(|known| known.is_certain) {
            return;
        }
        let evidence = match decoder.fits(&framed, is_short) {
            Some(true) => Evidence { is_certain: !is_short, is_possible: is_short, ..Evidence::default() },
            _ if is_short => {
                self.has_numbers = true;
                return;
            }
            Some(false) => Evidence { has_mismatches: true, ..Evidence::default() },
            None => Evidence { is_unchecked: true, ..Evidence::default() },
        };
        self.add(id, evidence);
    }

    pub fn merge(&mut self, other: Self) {
        self.has_numbers |= other.has_numbers;
        other.ids.into_iter().for_each(|(id, evidence)| self.add(id, evidence));
    }

    fn add(&mut self, id: SchemaId, more: Evidence) {
        let known = self.ids.entry(id).or_default();
        known.is_certain |= more.is_certain;
        known.is_possible |= more.is_possible;
        known.is_unchecked |= more.is_unchecked;
        known.has_mismatches |= more.has_mismatches;
        // Random bytes give ids without end, and registries count up from 1.
        if self.ids.len() > COPY_SCHEMAS_MAX + 1 {
            self.ids.pop_last();
        }
    }
}
