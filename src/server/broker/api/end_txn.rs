//! EndTxn. The markers are written before the answer, so the next transaction never has to wait.

use std::ops::RangeInclusive;

use super::{Call, after, code_of, fenced_as_of};
use crate::common::wire::marker::Outcome;
use crate::common::wire::messages::{EndTxnRequestData, EndTxnResponseData};
use crate::server::broker::access::Permission;
use crate::server::broker::transactions::{Ending, Producer};

pub const VERSIONS: RangeInclusive<i16> = 0..=5;
const EPOCH_PER_TRANSACTION_FROM: i16 = 5;
const FENCED_FROM: i16 = 2;

pub fn handle(call: &Call<'_>, request: EndTxnRequestData) -> EndTxnResponseData {
    let producer = Producer { id: request.producer_id, epoch: request.producer_epoch };
    let outcome = if request.committed { Outcome::Commit } else { Outcome::Abort };
    let (id, raises_epoch) = (request.transactional_id.as_str(), call.version >= EPOCH_PER_TRANSACTION_FROM);
    let result = after(call.admit_to_transaction(Permission::Write, id), || {
        call.coordinator().end_transaction(id, producer, Ending { outcome, raises_epoch })
    });
    let next = result.ok().filter(|_| raises_epoch).unwrap_or(Producer { id: -1, epoch: -1 });
    let error_code = code_of(&result.map_err(fenced_as_of(call.version >= FENCED_FROM)));
    EndTxnResponseData { error_code, producer_id: next.id, producer_epoch: next.epoch, ..Default::default() }
}
