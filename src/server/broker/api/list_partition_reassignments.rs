//! ListPartitionReassignments, which `kafka-topics --describe` asks for. One node has none.

use std::ops::RangeInclusive;

use super::Call;
use crate::common::wire::messages::{
    ListPartitionReassignmentsRequestData, ListPartitionReassignmentsResponseData,
};

pub const VERSIONS: RangeInclusive<i16> = 0..=0;

pub fn handle(
    _: &Call<'_>,
    _: ListPartitionReassignmentsRequestData,
) -> ListPartitionReassignmentsResponseData {
    ListPartitionReassignmentsResponseData::default()
}
