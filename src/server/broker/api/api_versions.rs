//! ApiVersions. No features are finalized, so clients keep to the older transaction protocol.

use std::ops::RangeInclusive;

use super::{Answer, Call, SERVED};
use crate::common::wire::frame::RequestHeader;
use crate::common::wire::messages::api_versions_response::ApiVersion;
use crate::common::wire::messages::{ApiVersionsRequestData, ApiVersionsResponseData};
use crate::common::wire::{ApiKey, ErrorCode};
use crate::server::broker::net::{CloseReason, Reply};

pub const VERSIONS: RangeInclusive<i16> = 0..=4;

pub fn handle(_: &Call<'_>, _: ApiVersionsRequestData) -> ApiVersionsResponseData {
    served()
}

fn served() -> ApiVersionsResponseData {
    ApiVersionsResponseData { api_keys: SERVED.iter().map(advertise).collect(), ..Default::default() }
}

pub fn before_login(header: &RequestHeader) -> Result<Option<Reply>, CloseReason> {
    if VERSIONS.contains(&header.version) { served().into_reply(header) } else { too_new(header) }
}

fn advertise((key, versions): &(ApiKey, RangeInclusive<i16>)) -> ApiVersion {
    ApiVersion {
        api_key: *key as i16,
        min_version: *versions.start(),
        max_version: *versions.end(),
        ..Default::default()
    }
}

/// A client that is newer than the broker gets a version 0 answer, and tries again.
pub fn too_new(header: &RequestHeader) -> Result<Option<Reply>, CloseReason> {
    let response = ApiVersionsResponseData {
        error_code: ErrorCode::UnsupportedVersion.code(),
        api_keys: vec![advertise(&(ApiKey::ApiVersions, VERSIONS))],
        ..Default::default()
    };
    response.into_reply(&RequestHeader { version: 0, ..header.clone() })
}
