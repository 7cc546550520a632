//! DescribeUserScramCredentials, which `kafka-configs` asks about users. There are none.

use std::ops::RangeInclusive;

use super::Call;
use crate::common::wire::messages::DescribeUserScramCredentialsRequestData;
use crate::common::wire::messages::describe_user_scram_credentials_response::*;
use crate::common::wire::{ErrorCode, text};

pub const VERSIONS: RangeInclusive<i16> = 0..=0;

pub fn handle(
    _: &Call<'_>,
    request: DescribeUserScramCredentialsRequestData,
) -> DescribeUserScramCredentialsResponseData {
    let results = request.users.into_iter().flatten().map(|user| DescribeUserScramCredentialsResult {
        user: user.name,
        error_code: ErrorCode::ResourceNotFound.code(),
        error_message: Some(text("The sandbox has no SCRAM credentials.")),
        ..Default::default()
    });
    DescribeUserScramCredentialsResponseData { results: results.collect(), ..Default::default() }
}
