//! DescribeClientQuotas, which `kafka-configs` asks about users and clients. There are no quotas.

use std::ops::RangeInclusive;

use super::Call;
use crate::common::wire::messages::{DescribeClientQuotasRequestData, DescribeClientQuotasResponseData};

pub const VERSIONS: RangeInclusive<i16> = 0..=1;

pub fn handle(_: &Call<'_>, _: DescribeClientQuotasRequestData) -> DescribeClientQuotasResponseData {
    DescribeClientQuotasResponseData { entries: Some(Vec::new()), ..Default::default() }
}
