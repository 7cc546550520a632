//! DeleteGroups. A group goes with its offsets, once it has no members.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::{Call, after, code_of};
use crate::common::wire::messages::DeleteGroupsRequestData;
use crate::common::wire::messages::delete_groups_response::*;
use crate::server::broker::access::Permission;

pub const VERSIONS: RangeInclusive<i16> = 0..=2;

pub fn handle(call: &Call<'_>, request: DeleteGroupsRequestData) -> DeleteGroupsResponseData {
    let mut answered = HashSet::new();
    let results =
        request.groups_names.iter().filter(|id| answered.insert(*id)).map(|id| DeletableGroupResult {
            group_id: id.clone(),
            error_code: code_of(&after(call.admit_to_group(Permission::Delete, id.as_str()), || {
                call.coordinator().delete_group(id.as_str())
            })),
            ..Default::default()
        });
    DeleteGroupsResponseData { results: results.collect(), ..Default::default() }
}
