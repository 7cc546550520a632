//! ListConfigResources: the topics, the broker, and the groups that have configs of their own.

use std::ops::RangeInclusive;

use super::Call;
use crate::common::configs::{BROKER_RESOURCE, LOGGER_RESOURCE, TOPIC_RESOURCE};
use crate::common::wire::messages::ListConfigResourcesRequestData;
use crate::common::wire::messages::list_config_resources_response::*;
use crate::common::wire::text;
use crate::server::broker::NODE_ID;
use crate::server::broker::admin::GROUP_RESOURCE;

/// Version 0 lists client-metrics subscriptions only, and there are none.
pub const VERSIONS: RangeInclusive<i16> = 0..=1;

pub fn handle(call: &Call<'_>, request: ListConfigResourcesRequestData) -> ListConfigResourcesResponseData {
    let topics =
        call.session.space.topics().into_iter().map(|topic| (TOPIC_RESOURCE, topic.record.name.clone()));
    let groups: Vec<String> =
        call.coordinator().inspect(|state| state.groups.configs.keys().cloned().collect());
    let all = topics
        .chain([BROKER_RESOURCE, LOGGER_RESOURCE].map(|kind| (kind, NODE_ID.to_string())))
        .chain(groups.into_iter().map(|id| (GROUP_RESOURCE, id)));
    let types = &request.resource_types;
    let wanted = all.filter(|(kind, _)| call.version > 0 && (types.is_empty() || types.contains(kind)));
    let resources = wanted.map(|(resource_type, name)| ConfigResource {
        resource_name: text(name),
        resource_type,
        ..Default::default()
    });
    ListConfigResourcesResponseData { config_resources: resources.collect(), ..Default::default() }
}
