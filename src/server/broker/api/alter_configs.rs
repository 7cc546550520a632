//! AlterConfigs, which replaces all of a resource's configs: those left out are reset.

use std::ops::RangeInclusive;

use super::{Call, owned, repeated};
use crate::common::wire::messages::AlterConfigsRequestData;
use crate::common::wire::messages::alter_configs_response::*;
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;
use crate::server::broker::admin::{Change, Operation};

pub const VERSIONS: RangeInclusive<i16> = 0..=2;

pub fn handle(call: &Call<'_>, request: AlterConfigsRequestData) -> AlterConfigsResponseData {
    let admin = call.admin().validate_only(request.validate_only);
    let twice = repeated(request.resources.iter().map(|asked| (asked.resource_type, &asked.resource_name)));
    let responses = request.resources.iter().map(|asked| {
        let changes: Vec<Change> = (asked.configs.iter())
            .map(|config| Change {
                name: config.name.to_string(),
                operation: Operation::Set,
                value: owned(&config.value),
            })
            .collect();
        let result = if twice.contains(&(asked.resource_type, &asked.resource_name)) {
            Err(Refusal::invalid_request("Each resource must appear at most once."))
        } else {
            call.config_resource(Permission::AlterConfigs, asked.resource_type, &asked.resource_name)
                .and_then(|resource| admin.replace_configs(resource, &changes))
        };
        let (error_code, error_message) = Refusal::fields(&result);
        AlterConfigsResourceResponse {
            error_code,
            error_message,
            resource_type: asked.resource_type,
            resource_name: asked.resource_name.clone(),
            ..Default::default()
        }
    });
    AlterConfigsResponseData { responses: responses.collect(), ..Default::default() }
}
