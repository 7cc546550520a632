//! AddOffsetsToTxn, which lets a transaction commit offsets for a group.

use std::ops::RangeInclusive;

use super::{Call, after, code_of, fenced_as_of};
use crate::common::wire::messages::{AddOffsetsToTxnRequestData, AddOffsetsToTxnResponseData};
use crate::server::broker::access::{Permission, ResourceKind};
use crate::server::broker::transactions::Producer;

pub const VERSIONS: RangeInclusive<i16> = 0..=4;
const FENCED_FROM: i16 = 2;

pub fn handle(call: &Call<'_>, request: AddOffsetsToTxnRequestData) -> AddOffsetsToTxnResponseData {
    let producer = Producer { id: request.producer_id, epoch: request.producer_epoch };
    let (id, group) = (request.transactional_id.as_str(), request.group_id.as_str());
    let admitted = call.admit_to_transaction(Permission::Write, id);
    let admitted = admitted.and_then(|()| call.require(Permission::Read, (ResourceKind::Group, group)));
    let result = after(admitted, || call.coordinator().include(id, producer, &[], Some(group)));
    let error_code = code_of(&result.map_err(fenced_as_of(call.version >= FENCED_FROM)));
    AddOffsetsToTxnResponseData { error_code, ..Default::default() }
}
