//! EndTxn. The markers are written before the answer, so the next transaction never has to wait.

use std::ops::RangeInclusive;

use super::{Call, code_of, fenced_as_of};
use crate::common::wire::marker::Outcome;
use crate::common::wire::messages::{EndTxnRequestData, EndTxnResponseData};
use crate::server::broker::transactions::Producer;

/// Version 5 belongs to the newer transaction protocol.
pub const VERSIONS: RangeInclusive<i16> = 0..=4;
const FENCED_FROM: i16 = 2;

pub fn handle(call: &Call<'_>, request: EndTxnRequestData) -> EndTxnResponseData {
    let producer = Producer { id: request.producer_id, epoch: request.producer_epoch };
    let outcome = if request.committed { Outcome::Commit } else { Outcome::Abort };
    let result = call.coordinator().end_transaction(request.transactional_id.as_str(), producer, outcome);
    let error_code = code_of(&result.map_err(fenced_as_of(call.version >= FENCED_FROM)));
    EndTxnResponseData { error_code, ..Default::default() }
}
