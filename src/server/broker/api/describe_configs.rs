//! DescribeConfigs.

use std::ops::RangeInclusive;

use super::{Call, distinct};
use crate::common::configs::{Entry, Source, Synonym};
use crate::common::wire::messages::DescribeConfigsRequestData;
use crate::common::wire::messages::describe_configs_response::*;
use crate::common::wire::text;
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;
use crate::server::broker::admin::{CLIENT_METRICS_RESOURCE, GROUP_RESOURCE};

pub const VERSIONS: RangeInclusive<i16> = 0..=4;
const CLIENT_METRICS_SOURCE: i8 = 7;
const GROUP_SOURCE: i8 = 8;

pub fn handle(call: &Call<'_>, request: DescribeConfigsRequestData) -> DescribeConfigsResponseData {
    let resources = distinct(request.resources.iter().collect(), |asked| {
        (asked.resource_type, asked.resource_name.clone())
    });
    let results = resources.into_iter().map(|asked| {
        let result = call
            .config_resource(Permission::DescribeConfigs, asked.resource_type, &asked.resource_name)
            .and_then(|resource| call.admin().describe_configs(resource, call.node()));
        let (error_code, error_message) = Refusal::fields(&result);
        let keys = asked.configuration_keys.as_deref().unwrap_or_default();
        let is_wanted = |entry: &Entry| keys.is_empty() || keys.iter().any(|key| key.as_str() == entry.name);
        let entries = result.unwrap_or_default().into_iter().filter(is_wanted);
        DescribeConfigsResult {
            error_code,
            error_message,
            resource_type: asked.resource_type,
            resource_name: asked.resource_name.clone(),
            configs: entries.map(|entry| encode(entry, asked.resource_type, &request)).collect(),
            ..Default::default()
        }
    });
    DescribeConfigsResponseData { results: results.collect(), ..Default::default() }
}

fn encode(
    entry: Entry,
    resource_type: i8,
    request: &DescribeConfigsRequestData,
) -> DescribeConfigsResourceResult {
    // Other overrides are layered as a topic's are, but have source numbers of their own.
    let number = |source: Source| match (source, resource_type) {
        (Source::Topic, GROUP_RESOURCE) => GROUP_SOURCE,
        (Source::Topic, CLIENT_METRICS_RESOURCE) => CLIENT_METRICS_SOURCE,
        _ => source as i8,
    };
    let synonym = |synonym: Synonym| DescribeConfigsSynonym {
        name: text(synonym.name),
        value: synonym.value.map(text),
        source: number(synonym.source),
        ..Default::default()
    };
    DescribeConfigsResourceResult {
        name: text(entry.name),
        value: entry.value.map(text),
        read_only: entry.read_only,
        config_source: number(entry.source),
        is_sensitive: entry.sensitive,
        synonyms: entry.synonyms.into_iter().filter(|_| request.include_synonyms).map(synonym).collect(),
        config_type: entry.value_type as i8,
        documentation: entry.help.filter(|_| request.include_documentation).map(text),
        ..Default::default()
    }
}
