//! InitProducerId, for idempotent and transactional producers.

use std::ops::RangeInclusive;

use super::{Call, after, borrowed, code_of, fenced_as_of};
use crate::common::wire::ErrorCode;
use crate::common::wire::batch::NO_PRODUCER;
use crate::common::wire::messages::{InitProducerIdRequestData, InitProducerIdResponseData};
use crate::server::broker::access::Permission;
use crate::server::broker::transactions::Producer;

/// Version 6 belongs to two-phase commits.
pub const VERSIONS: RangeInclusive<i16> = 0..=5;
const FENCED_FROM: i16 = 4;

pub fn handle(call: &Call<'_>, request: InitProducerIdRequestData) -> InitProducerIdResponseData {
    let known = Some(Producer { id: request.producer_id, epoch: request.producer_epoch })
        .filter(|known| known.id != NO_PRODUCER);
    let result = match borrowed(&request.transactional_id) {
        _ if known.is_some() != (request.producer_epoch != -1) => Err(ErrorCode::InvalidRequest),
        Some(id) => after(call.admit_to_transaction(Permission::Write, id), || {
            call.coordinator().start_producer(id, request.transaction_timeout_ms, known)
        }),
        None => after(call.require_idempotent_write(), || call.coordinator().new_producer()),
    };
    let result = result.map_err(fenced_as_of(call.version >= FENCED_FROM));
    let producer = result.unwrap_or(Producer { id: NO_PRODUCER, epoch: -1 });
    InitProducerIdResponseData {
        error_code: code_of(&result),
        producer_id: producer.id,
        producer_epoch: producer.epoch,
        ..Default::default()
    }
}
