//! Creating, growing, emptying and deleting topics.

use std::ops::RangeInclusive;

use rdkafka::admin::{AdminClient, AdminOptions};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{Offset, TopicPartitionList};

use super::direct::Target;
use super::librdkafka::{Context, explain, explain_code};
use super::listing::{Node, on_each};
use super::{Cluster, ClusterError, Listing, Topic, Trouble};
use crate::configs::ConfigMap;
use crate::limits::{ADMIN_WORK_TIMEOUT, REQUEST_TIMEOUT};
use crate::wire::messages::DeleteTopicsRequestData;
use crate::wire::messages::create_partitions_request::*;
use crate::wire::messages::create_topics_request::*;
use crate::wire::messages::delete_records_request::*;
use crate::wire::{ErrorCode, Request, text};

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
        self.create(new, false).map(drop)
    }

    /// Creates nothing. Returns the configs that the topic would have, if the broker says.
    pub fn validate_topic(&self, new: &NewTopic) -> Result<ConfigMap, ClusterError> {
        self.create(new, true)
    }

    fn create(&self, new: &NewTopic, validate_only: bool) -> Result<ConfigMap, ClusterError> {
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
            CreateTopicsRequestData {
                topics: vec![topic],
                timeout_ms: WORK_TIMEOUT_MS,
                validate_only,
                ..Default::default()
            }
        })?;
        let result = response.topics.first().ok_or_else(ClusterError::unanswered)?;
        ClusterError::check(
            result.error_code,
            result.error_message.as_ref(),
            "Create on the topic or the cluster",
        )?;
        let configs = result.configs.iter().flatten();
        Ok(configs
            .filter_map(|config| Some((config.name.to_string(), config.value.as_ref()?.to_string())))
            .collect())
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
        self.check_writable()?;
        let listing = self.locate(name)?;
        let partitions = &listing.topics[0].partitions;
        let outcomes = match self.admin_client()? {
            Some(admin) => empty_with(&admin, &listing.topics[0])?,
            None => self.empty_directly(&listing),
        };
        let left = partitions.len().saturating_sub(outcomes.iter().flatten().count());
        if left == 0 {
            return Ok(());
        }
        let mut error = outcomes.into_iter().find_map(Result::err).unwrap_or_else(ClusterError::leaderless);
        if left < partitions.len() {
            error.is_unsettled = true;
            error.message =
                format!("{left} of {} partitions were not emptied. {}", partitions.len(), error.message);
        }
        Err(error)
    }

    /// `None` where rdkafka cannot serve. Its admin client is never asked for a token.
    fn admin_client(&self) -> Result<Option<AdminClient<Context>>, ClusterError> {
        let can_serve = self.suits_librdkafka() && !self.access.connection.uses_oauth();
        can_serve.then(|| self.client(self.context(), &[])).transpose()
    }

    fn empty_directly(&self, listing: &Listing) -> Vec<Result<(), ClusterError>> {
        const TO_THE_END: i64 = -1;
        let Topic { name, partitions, .. } = &listing.topics[0];
        let empty = |node: &Node| {
            let led = partitions.iter().filter(|partition| partition.leader == node.id);
            let led: Vec<_> = led
                .map(|partition| DeleteRecordsPartition {
                    partition_index: partition.number,
                    offset: TO_THE_END,
                    ..Default::default()
                })
                .collect();
            if led.is_empty() {
                return Vec::new();
            }
            let topic = DeleteRecordsTopic::default().with_name(text(name)).with_partitions(led);
            let request =
                DeleteRecordsRequestData::default().with_topics(vec![topic]).with_timeout_ms(WORK_TIMEOUT_MS);
            match self.direct.call(Target::Broker(&node.address), 0..=2, |_| request) {
                Ok(response) => (response.topics.iter().flat_map(|topic| &topic.partitions))
                    .map(|partition| check_emptied(partition.error_code))
                    .collect(),
                Err(error) => vec![Err(error)],
            }
        };
        on_each(&listing.nodes, empty).into_iter().flatten().collect()
    }

    pub fn delete_topic(&self, name: &str) -> Result<(), ClusterError> {
        self.check_writable()?;
        // librdkafka would wait out its time limit on a wrong password.
        self.locate(name)?;
        if let Some(admin) = self.admin_client()? {
            let results = wait_for(admin.delete_topics(&[name], &options()))?
                .map_err(|error| explain(&error, DELETE_RIGHT))?;
            let result = results.into_iter().next().ok_or_else(ClusterError::unanswered)?;
            return result.map(drop).map_err(|(_, code)| explain_code(code, DELETE_RIGHT));
        }
        let request = DeleteTopicsRequestData::default()
            .with_topic_names(vec![text(name)])
            .with_timeout_ms(WORK_TIMEOUT_MS);
        let response = self.ask_controller(&self.list_brokers()?, 1..=5, |_| request)?;
        let result = response.responses.first().ok_or_else(ClusterError::unanswered)?;
        ClusterError::check(result.error_code, result.error_message.as_ref(), DELETE_RIGHT)
    }
}

fn check_emptied(code: i16) -> Result<(), ClusterError> {
    // Kafka gives the code alone.
    let reason = "The topic's cleanup.policy does not include delete, so its messages cannot be removed. \
                  Add delete to the policy, or delete the topic and create it again.";
    let reason = (ErrorCode::from(code) == ErrorCode::PolicyViolation).then(|| text(reason));
    ClusterError::check(code, reason.as_ref(), DELETE_RIGHT)
}

fn empty_with(
    admin: &AdminClient<Context>,
    topic: &Topic,
) -> Result<Vec<Result<(), ClusterError>>, ClusterError> {
    let failed = |error: KafkaError| match error.rdkafka_error_code() {
        Some(RDKafkaErrorCode::PolicyViolation) => check_emptied(RDKafkaErrorCode::PolicyViolation as i16),
        _ => Err(explain(&error, DELETE_RIGHT)),
    };
    let mut ends = TopicPartitionList::new();
    for partition in topic.partitions.iter().filter(|partition| !partition.is_offline()) {
        ends.add_partition_offset(&topic.name, partition.number, Offset::End).or_else(failed)?;
    }
    Ok(match wait_for(admin.delete_records(&ends, &options()))? {
        Ok(results) => results.elements().iter().map(|partition| partition.error().or_else(failed)).collect(),
        Err(error) => vec![failed(error)],
    })
}

fn options() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(REQUEST_TIMEOUT)).operation_timeout(Some(ADMIN_WORK_TIMEOUT))
}

fn wait_for<T>(answer: impl Future<Output = T>) -> Result<T, ClusterError> {
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    Ok(runtime.map_err(|error| ClusterError::new(Trouble::Refused, error.to_string()))?.block_on(answer))
}
