//! Creating, growing, emptying and deleting topics.

use std::ops::RangeInclusive;

use rdkafka::admin::{AdminClient, AdminOptions};
use rdkafka::{Offset, TopicPartitionList};

use super::direct::Target;
use super::librdkafka::{Quiet, explain, explain_code};
use super::{Cluster, ClusterError, Listing, Trouble};
use crate::configs::ConfigMap;
use crate::limits::{ADMIN_WORK_TIMEOUT, REQUEST_TIMEOUT};
use crate::wire::messages::create_partitions_request::*;
use crate::wire::messages::create_topics_request::*;
use crate::wire::{Request, text};

const WORK_TIMEOUT_MS: i32 = ADMIN_WORK_TIMEOUT.as_millis() as i32;
const DELETE_RIGHT: &str = "Delete on the topic";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NewTopic {
    pub name: String,
    pub partitions: i32,
    /// `None` takes the cluster's default.
    pub replication_factor: Option<i16>,
    pub configs: ConfigMap,
}

impl Cluster {
    pub fn create_topic(&self, new: &NewTopic) -> Result<(), ClusterError> {
        let listing = self.list_brokers()?;
        let config = |(name, value): (&String, &String)| {
            CreatableTopicConfig::default().with_name(text(name)).with_value(Some(text(value)))
        };
        let response = self.ask_controller(&listing, 2..=7, |version| {
            // Before version 4 a cluster cannot be asked for its default.
            let default_factor = if version >= 4 { -1 } else { listing.nodes.len().min(3) as i16 };
            let topic = CreatableTopic {
                name: text(&new.name),
                num_partitions: new.partitions,
                replication_factor: new.replication_factor.unwrap_or(default_factor),
                configs: new.configs.iter().map(config).collect(),
                ..Default::default()
            };
            CreateTopicsRequestData::default().with_topics(vec![topic]).with_timeout_ms(WORK_TIMEOUT_MS)
        })?;
        let result = response.topics.first().ok_or_else(ClusterError::unanswered)?;
        ClusterError::check(
            result.error_code,
            result.error_message.as_ref(),
            "Create on the topic or the cluster",
        )
    }

    pub fn grow_topic(&self, name: &str, total: i32) -> Result<(), ClusterError> {
        let topic = CreatePartitionsTopic { name: text(name), count: total, ..Default::default() };
        let request =
            CreatePartitionsRequestData::default().with_topics(vec![topic]).with_timeout_ms(WORK_TIMEOUT_MS);
        let response = self.ask_controller(&self.list_brokers()?, 0..=3, |_| request)?;
        let result = response.results.first().ok_or_else(ClusterError::unanswered)?;
        ClusterError::check(result.error_code, result.error_message.as_ref(), "Alter on the topic")
    }

    fn ask_controller<R: Request>(
        &self,
        listing: &Listing,
        versions: RangeInclusive<i16>,
        build: impl FnOnce(i16) -> R,
    ) -> Result<R::Response, ClusterError> {
        let target = listing.address_of(listing.controller).map_or(Target::AnyBroker, Target::Broker);
        self.direct.call(target, versions, build)
    }

    /// Deletes every message, and keeps the topic, its configs and its offsets.
    pub fn empty_topic(&self, name: &str) -> Result<(), ClusterError> {
        let mut ends = TopicPartitionList::new();
        for partition in self.locate(name)?.topics.iter().flat_map(|topic| &topic.partitions) {
            ends.add_partition_offset(name, partition.number, Offset::End)
                .map_err(|error| explain(&error, DELETE_RIGHT))?;
        }
        let admin: AdminClient<Quiet> = self.client(Quiet, &[])?;
        let results = wait_for(admin.delete_records(&ends, &options()))?
            .map_err(|error| explain(&error, DELETE_RIGHT))?;
        let failures: Vec<_> =
            results.elements().iter().filter_map(|partition| partition.error().err()).collect();
        let Some(first) = failures.first() else { return Ok(()) };
        let mut error = explain(first, DELETE_RIGHT);
        if failures.len() < results.count() {
            error.message = format!(
                "{} of {} partitions were not emptied. {}",
                failures.len(),
                results.count(),
                error.message
            );
        }
        Err(error)
    }

    pub fn delete_topic(&self, name: &str) -> Result<(), ClusterError> {
        // Also proves that it is still the same cluster that answers at this address.
        self.locate(name)?;
        let admin: AdminClient<Quiet> = self.client(Quiet, &[])?;
        let results = wait_for(admin.delete_topics(&[name], &options()))?
            .map_err(|error| explain(&error, DELETE_RIGHT))?;
        let result = results.into_iter().next().ok_or_else(ClusterError::unanswered)?;
        result.map(drop).map_err(|(_, code)| explain_code(code, DELETE_RIGHT))
    }
}

fn options() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(REQUEST_TIMEOUT)).operation_timeout(Some(ADMIN_WORK_TIMEOUT))
}

fn wait_for<T>(answer: impl Future<Output = T>) -> Result<T, ClusterError> {
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    Ok(runtime.map_err(|error| ClusterError::new(Trouble::Refused, error.to_string()))?.block_on(answer))
}
