//! ListConfigResources: the topics, the brokers, and the groups and subscriptions to client metrics that have
//! configs of their own.

use std::ops::RangeInclusive;

use super::Call;
use crate::common::configs::{BROKER_RESOURCE, LOGGER_RESOURCE, TOPIC_RESOURCE};
use crate::common::wire::messages::ListConfigResourcesRequestData;
use crate::common::wire::messages::list_config_resources_response::*;
use crate::common::wire::text;
use crate::server::broker::access::Permission;
use crate::server::broker::admin::{CLIENT_METRICS_RESOURCE, GROUP_RESOURCE};

/// Version 0 lists only the subscriptions to client metrics.
pub const VERSIONS: RangeInclusive<i16> = 0..=1;

pub fn handle(call: &Call<'_>, request: ListConfigResourcesRequestData) -> ListConfigResourcesResponseData {
    if let Err(refusal) = call.require_on_cluster(Permission::DescribeConfigs) {
        return ListConfigResourcesResponseData { error_code: refusal.code.code(), ..Default::default() };
    }
    let topics =
        call.session.space.topics().into_iter().map(|topic| (TOPIC_RESOURCE, topic.record.name.clone()));
    let groups: Vec<String> =
        call.coordinator().inspect(|state| state.groups.configs.keys().cloned().collect());
    let all = topics
        .chain(
            call.session
                .space
                .live_brokers()
                .flat_map(|id| [BROKER_RESOURCE, LOGGER_RESOURCE].map(|kind| (kind, id.to_string()))),
        )
        .chain(call.access.client_metrics.keys().map(|name| (CLIENT_METRICS_RESOURCE, name.clone())))
        .chain(groups.into_iter().map(|id| (GROUP_RESOURCE, id)));
    let types = if call.version == 0 { &[CLIENT_METRICS_RESOURCE] } else { &request.resource_types[..] };
    let wanted = all.filter(|(kind, _)| types.is_empty() || types.contains(kind));
    let resources = wanted.map(|(resource_type, name)| ConfigResource {
        resource_name: text(name),
        resource_type,
        ..Default::default()
    });
    ListConfigResourcesResponseData { config_resources: resources.collect(), ..Default::default() }
}
