//! ApiVersions, with the features that tell clients which protocols to use.

use std::ops::RangeInclusive;

use super::{Answer, Call, SERVED};
use crate::common::wire::frame::RequestHeader;
use crate::common::wire::messages::api_versions_response::{
    ApiVersion, FinalizedFeatureKey, SupportedFeatureKey,
};
use crate::common::wire::messages::{ApiVersionsRequestData, ApiVersionsResponseData};
use crate::common::wire::{ApiKey, ErrorCode, text};
use crate::server::broker::net::{CloseReason, Reply};

pub const VERSIONS: RangeInclusive<i16> = 0..=4;

/// Each at the level that a new cluster of Kafka 4.2 has. The sandbox supports no other level.
pub const FEATURES: [(&str, i16); 5] = [
    ("eligible.leader.replicas.version", 1),
    ("group.version", 1),
    ("metadata.version", 29),
    ("share.version", 1),
    ("transaction.version", 2),
];

pub fn handle(_: &Call<'_>, _: ApiVersionsRequestData) -> ApiVersionsResponseData {
    served()
}

fn served() -> ApiVersionsResponseData {
    let supported = |(name, level): (&str, i16)| {
        SupportedFeatureKey::default().with_name(text(name)).with_min_version(level).with_max_version(level)
    };
    let finalized = |(name, level): (&str, i16)| {
        FinalizedFeatureKey::default()
            .with_name(text(name))
            .with_min_version_level(level)
            .with_max_version_level(level)
    };
    ApiVersionsResponseData {
        api_keys: SERVED.iter().map(advertise).collect(),
        supported_features: FEATURES.map(supported).into(),
        finalized_features_epoch: 0,
        finalized_features: FEATURES.map(finalized).into(),
        ..Default::default()
    }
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
