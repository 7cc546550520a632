//! ListGroups: those of every type that this broker coordinates.

use std::ops::RangeInclusive;

use super::Call;
use super::permissions::CLUSTER;
use crate::common::wire::messages::ListGroupsRequestData;
use crate::common::wire::messages::list_groups_response::*;
use crate::common::wire::{KafkaString, text};
use crate::server::broker::access::{Permission, ResourceKind};

pub const VERSIONS: RangeInclusive<i16> = 0..=5;

pub fn handle(call: &Call<'_>, request: ListGroupsRequestData) -> ListGroupsResponseData {
    let passes = |filter: &[KafkaString], name: &str| {
        filter.is_empty() || filter.iter().any(|wanted| wanted.as_str().trim().eq_ignore_ascii_case(name))
    };
    let sees_all = call.may(Permission::Describe, CLUSTER);
    let is_listed = |id: &str| {
        call.check_coordinator(id).is_ok()
            && (sees_all || call.may(Permission::Describe, (ResourceKind::Group, id)))
    };
    let groups = call.coordinator().inspect(|state| {
        let all = state.groups.by_id.iter().map(|(id, group)| (id, &group.membership));
        all.filter(|(id, group)| {
            is_listed(id)
                && passes(&request.states_filter, group.state_name())
                && passes(&request.types_filter, group.type_name())
        })
        .map(|(id, group)| ListedGroup {
            group_id: text(id),
            protocol_type: text(group.protocol_type()),
            group_state: text(group.state_name()),
            group_type: text(group.type_name()),
            ..Default::default()
        })
        .collect()
    });
    ListGroupsResponseData { groups, ..Default::default() }
}
