//! InitProducerId, for idempotent producers. A transactional id is refused.

use std::ops::RangeInclusive;

use super::Call;
use crate::broker::Refusal;
use crate::wire::ErrorCode;
use crate::wire::batch::NO_PRODUCER;
use crate::wire::messages::{InitProducerIdRequestData, InitProducerIdResponseData};

pub const VERSIONS: RangeInclusive<i16> = 0..=5;

pub fn handle(call: &Call<'_>, request: InitProducerIdRequestData) -> InitProducerIdResponseData {
    let broker = &call.session.broker;
    let result = match request.transactional_id {
        Some(id) => {
            tracing::warn!("the transactional id {id} was refused: the sandbox does not serve transactions");
            Err(Refusal::new(ErrorCode::UnsupportedVersion, "The sandbox does not serve transactions."))
        }
        None => broker.producer_ids.next(&broker.files).map_err(Refusal::from),
    };
    let (error_code, _) = Refusal::fields(&result);
    let (producer_id, producer_epoch) = result.map_or((NO_PRODUCER, -1), |id| (id, 0));
    InitProducerIdResponseData { error_code, producer_id, producer_epoch, ..Default::default() }
}
