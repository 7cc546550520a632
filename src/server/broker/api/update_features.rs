//! UpdateFeatures. Only an update to the level that a feature has succeeds.

use std::ops::RangeInclusive;

use super::Call;
use super::api_versions::FEATURES;
use crate::common::wire::ErrorCode;
use crate::common::wire::messages::update_features_request::{FeatureUpdateKey, UpdateFeaturesRequestData};
use crate::common::wire::messages::update_features_response::*;
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;

pub const VERSIONS: RangeInclusive<i16> = 0..=2;
const WITHOUT_RESULTS_FROM: i16 = 2;

pub fn handle(call: &Call<'_>, request: UpdateFeaturesRequestData) -> UpdateFeaturesResponseData {
    let updates = &request.feature_updates;
    let result = call.require_on_cluster(Permission::Alter).and_then(|()| updates.iter().try_for_each(check));
    let listed = updates.iter().filter(|_| result.is_ok() && call.version < WITHOUT_RESULTS_FROM);
    let results =
        listed.map(|update| UpdatableFeatureResult::default().with_feature(update.feature.clone())).collect();
    let (error_code, error_message) = Refusal::fields(&result);
    UpdateFeaturesResponseData { error_code, error_message, results, ..Default::default() }
}

fn check(FeatureUpdateKey { feature, max_version_level, .. }: &FeatureUpdateKey) -> Result<(), Refusal> {
    let level = FEATURES.iter().find(|(name, _)| *name == feature.as_str()).map_or(0, |(_, level)| *level);
    let message = format!(
        "Invalid update version {max_version_level} for feature {feature}. The sandbox supports only level {level}."
    );
    (level == *max_version_level)
        .then_some(())
        .ok_or_else(|| Refusal::new(ErrorCode::InvalidUpdateVersion, message))
}
