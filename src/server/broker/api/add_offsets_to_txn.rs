//! AddOffsetsToTxn, which lets a transaction commit offsets for a group.

use std::ops::RangeInclusive;

use super::{Call, code_of, fenced_as_of};
use crate::common::wire::messages::{AddOffsetsToTxnRequestData, AddOffsetsToTxnResponseData};
use crate::server::broker::transactions::Producer;

pub const VERSIONS: RangeInclusive<i16> = 0..=4;
const FENCED_FROM: i16 = 2;

pub fn handle(call: &Call<'_>, request: AddOffsetsToTxnRequestData) -> AddOffsetsToTxnResponseData {
    let producer = Producer { id: request.producer_id, epoch: request.producer_epoch };
    let result = call.coordinator().include(
        request.transactional_id.as_str(),
        producer,
        &[],
        Some(request.group_id.as_str()),
    );
    let error_code = code_of(&result.map_err(fenced_as_of(call.version >= FENCED_FROM)));
    AddOffsetsToTxnResponseData { error_code, ..Default::default() }
}
