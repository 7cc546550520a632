//! IncrementalAlterConfigs.

use std::ops::RangeInclusive;

use super::{Call, repeated};
use crate::common::wire::messages::incremental_alter_configs_request::*;
use crate::common::wire::messages::incremental_alter_configs_response::*;
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;
use crate::server::broker::admin::{AdminManager, Change, Operation};

pub const VERSIONS: RangeInclusive<i16> = 0..=1;

pub fn handle(
    call: &Call<'_>,
    request: IncrementalAlterConfigsRequestData,
) -> IncrementalAlterConfigsResponseData {
    let admin = call.admin().validate_only(request.validate_only);
    let twice = repeated(request.resources.iter().map(|asked| (asked.resource_type, &asked.resource_name)));
    let responses = request.resources.iter().map(|asked| {
        let result = if twice.contains(&(asked.resource_type, &asked.resource_name)) {
            Err(Refusal::invalid_request("Each resource must appear at most once."))
        } else {
            alter(call, &admin, asked)
        };
        let (error_code, error_message) = call.topic_result_fields(&result);
        AlterConfigsResourceResponse {
            error_code,
            error_message,
            resource_type: asked.resource_type,
            resource_name: asked.resource_name.clone(),
            ..Default::default()
        }
    });
    IncrementalAlterConfigsResponseData { responses: responses.collect(), ..Default::default() }
}

fn alter(call: &Call<'_>, admin: &AdminManager<'_>, asked: &AlterConfigsResource) -> Result<(), Refusal> {
    let resource =
        call.config_resource(Permission::AlterConfigs, asked.resource_type, &asked.resource_name)?;
    let change = |config: &AlterableConfig| {
        Ok(Change {
            name: config.name.to_string(),
            operation: Operation::from_id(config.config_operation)?,
            value: config.value.as_ref().map(ToString::to_string),
        })
    };
    let changes = asked.configs.iter().map(change).collect::<Result<Vec<Change>, Refusal>>()?;
    admin.alter_configs(resource, &changes)
}
