//! Creating, growing, emptying and deleting topics.

use std::collections::BTreeSet;

use crate::client::error::{ClusterError, ErrorKind};
use crate::client::health::setting_risks;
use crate::client::kafka::{Cluster, Listing, Node, Retry, Target, Topic, needs_new_leader};
use crate::common::configs::{ConfigMap, Source};
use crate::common::limits::{PARTITIONS_EMPTIED_AT_ONCE, REQUEST_TIMEOUT, TOPIC_CHANGE_WAIT};
use crate::common::parallel::{Threads, map_on_threads};
use crate::common::wire::messages::DeleteTopicsRequestData;
use crate::common::wire::messages::create_partitions_request::*;
use crate::common::wire::messages::create_topics_request::*;
use crate::common::wire::messages::delete_records_request::*;
use crate::common::wire::{ErrorCode, text};

const DELETE_PERMISSION: &str = "the Delete permission on the topic";
pub(super) const CANNOT_EMPTY: &str = "The topic's cleanup.policy does not include delete, so its messages cannot be removed. \
    Add delete to the policy, or delete the topic and create it again.";

/// Emptying cannot be undone, so it does not start while a partition is known to be offline.
pub(super) fn check_all_online(listing: &Listing) -> Result<(), ClusterError> {
    listing.outage().map_or(Ok(()), |outage| {
        Err(ClusterError::refused(format!(
            "The topic cannot be emptied now, and nothing was deleted. {outage}"
        )))
    })
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NewTopic {
    pub name: String,
    pub partitions: i32,
    /// `None` takes the cluster's default.
    pub replication_factor: Option<i16>,
    pub configs: ConfigMap,
}

/// What a broker says of a topic that it creates. Before Kafka 2.4 it says nothing.
#[derive(Default)]
struct Created {
    configs: ConfigMap,
    /// The configs that are set on the topic itself.
    overrides: ConfigMap,
    replication_factor: Option<i16>,
    risks: Vec<String>,
}

impl Cluster {
    pub fn create_topic(&self, new: &NewTopic) -> Result<(), ClusterError> {
        self.create(new, false).map(drop)
    }

    /// Creates nothing. Returns the configs that the topic would have, if the broker says.
    pub fn validate_topic(&self, new: &NewTopic) -> Result<ConfigMap, ClusterError> {
        Ok(self.create(new, true)?.configs)
    }

    /// Creates nothing. Returns what the health check would say of the topic, with the defaults that it would inherit.
    pub fn risks_of(&self, new: &NewTopic) -> Result<Vec<String>, ClusterError> {
        Ok(self.create(new, true)?.risks)
    }

    /// Returns the overrides that the cluster stores differently than they were given or adds to them, and the
    /// topic's risks.
    pub(super) fn create_and_compare(
        &self,
        new: &NewTopic,
        validate_only: bool,
    ) -> Result<(ConfigMap, Vec<String>), ClusterError> {
        let Created { overrides: mut stored, risks, .. } = self.create(new, validate_only)?;
        stored.retain(|name, value| new.configs.get(name) != Some(&*value));
        Ok((stored, risks))
    }

    /// Creates nothing. Returns the replication factor that the topic would have, if the broker says.
    pub fn replication_factor_for(&self, new: &NewTopic) -> Result<Option<i16>, ClusterError> {
        Ok(self.create(new, true)?.replication_factor)
    }

    fn create(&self, new: &NewTopic, validate_only: bool) -> Result<Created, ClusterError> {
        let broker_count = self.list_brokers()?.nodes.len();
        let sent_factor = std::cell::Cell::new(-1);
        let config = |(name, value): (&String, &String)| {
            CreatableTopicConfig::default().with_name(text(name)).with_value(Some(text(value)))
        };
        let response = self.ask_controller(
            2..=7,
            |version| {
                // Before version 4 a cluster cannot be asked for its default.
                let default_factor = if version >= 4 { -1 } else { broker_count.min(3) as i16 };
                sent_factor.set(new.replication_factor.unwrap_or(default_factor));
                let topic = CreatableTopic {
                    name: text(&new.name),
                    num_partitions: new.partitions,
                    replication_factor: sent_factor.get(),
                    configs: new.configs.iter().map(config).collect(),
                    ..Default::default()
                };
                CreateTopicsRequestData {
                    topics: vec![topic],
                    timeout_ms: self.timeouts().work_ms(),
                    validate_only,
                    ..Default::default()
                }
            },
            |response| response.topics.first().map(|topic| topic.error_code),
        )?;
        let result = response.topics.first().ok_or_else(ClusterError::unanswered)?;
        if result.error_code == ErrorCode::RequestTimedOut.code() && !validate_only {
            return self.wait_for_partitions(&new.name, |count| count > 0).map(|()| Created::default());
        }
        ClusterError::check(
            result.error_code,
            result.error_message.as_ref(),
            "the Create permission on the topic or the cluster",
        )?;
        let configs = |only_overrides: bool| -> ConfigMap {
            let configs = result.configs.iter().flatten();
            configs
                .filter(|config| !only_overrides || config.config_source == Source::Topic as i8)
                .filter_map(|config| Some((config.name.to_string(), config.value.as_ref()?.to_string())))
                .collect()
        };
        // Before version 5 the response does not have the factor.
        let replication_factor =
            [result.replication_factor, sent_factor.get()].into_iter().find(|factor| *factor > 0);
        let (all, factor) =
            (configs(false), replication_factor.filter(|_| broker_count > 1).map(|factor| factor as usize));
        let risks =
            setting_risks(&new.name, factor, |key| all.get(key).or(new.configs.get(key)).map(String::as_str));
        let risks = risks.into_iter().map(|(_, meaning)| format!("{meaning}.")).collect();
        Ok(Created { configs: all, overrides: configs(true), replication_factor, risks })
    }

    pub fn grow_topic(&self, name: &str, total: i32) -> Result<(), ClusterError> {
        let topic = CreatePartitionsTopic { name: text(name), count: total, ..Default::default() };
        let request = CreatePartitionsRequestData::default()
            .with_topics(vec![topic])
            .with_timeout_ms(self.timeouts().work_ms());
        let response = self.ask_controller(
            0..=3,
            |_| request.clone(),
            |response| response.results.first().map(|topic| topic.error_code),
        )?;
        let result = response.results.first().ok_or_else(ClusterError::unanswered)?;
        if result.error_code == ErrorCode::RequestTimedOut.code() {
            return self.wait_for_partitions(name, |count| count >= total as usize);
        }
        ClusterError::check(
            result.error_code,
            result.error_message.as_ref(),
            "the Alter permission on the topic",
        )
    }

    /// A cluster goes on with a change whose request has timed out, so the topic's metadata has the outcome.
    /// A topic that does not exist has no partitions.
    fn wait_for_partitions(&self, name: &str, is_done: impl Fn(usize) -> bool) -> Result<(), ClusterError> {
        let mut retry = Retry::for_up_to(TOPIC_CHANGE_WAIT);
        loop {
            let count = match self.locate(name) {
                Ok(listing) => Some(listing.topics[0].partitions.len()),
                Err(error) if error.kind == ErrorKind::Missing => Some(0),
                Err(_) => None,
            };
            if count.is_some_and(&is_done) {
                return Ok(());
            }
            if !retry.wait() {
                let message = format!(
                    "The cluster has not finished changing {name} after {} s, and may still do so. Look at the \
                     topic before you try again.",
                    TOPIC_CHANGE_WAIT.as_secs()
                );
                return Err(ClusterError::new(ErrorKind::Refused, message).unsettled());
            }
        }
    }

    /// Deletes every message, and keeps the topic, its configs and its offsets.
    pub fn empty_topic(&self, name: &str) -> Result<(), ClusterError> {
        let (mut listing, mut retry) = (self.locate(name)?, Retry::for_up_to(REQUEST_TIMEOUT));
        let total = listing.topics[0].partitions.len();
        check_all_online(&listing)?;
        let (mut emptied, mut failure) = (0, None);
        loop {
            let mut moved = BTreeSet::new();
            for outcome in
                map_on_threads(&listing.nodes, Threads::OnePerItem, |node| self.empty_on(node, &listing))
                    .into_iter()
                    .flatten()
            {
                for (number, code) in
                    outcome.inspect_err(|error| failure = Some(error.clone())).unwrap_or_default()
                {
                    match check_emptied(code) {
                        Ok(()) => emptied += 1,
                        Err(_) if needs_new_leader(code.into()) => {
                            moved.insert(number);
                        }
                        Err(error) => failure = Some(error),
                    }
                }
            }
            let Some(&first) = moved.first() else { break };
            match if retry.wait() { self.locate(name) } else { Err(listing.leaderless(first)) } {
                Ok(located) => listing = located,
                Err(error) => {
                    failure.get_or_insert(error);
                    break;
                }
            }
            listing.topics[0].partitions.retain(|partition| moved.contains(&partition.number));
        }
        if emptied >= total {
            return Ok(());
        }
        let mut error = failure.or(listing.outage()).unwrap_or_else(ClusterError::unanswered);
        if emptied > 0 {
            error.is_unsettled = true;
            error.message =
                format!("{} of {total} partitions were not emptied. {}", total - emptied, error.message);
        }
        Err(error)
    }

    /// Returns, for each request up to the first that fails, its partitions with their error codes.
    fn empty_on(&self, node: &Node, listing: &Listing) -> Vec<Result<Vec<(i32, i16)>, ClusterError>> {
        const TO_THE_END: i64 = -1;
        let Topic { name, partitions, .. } = &listing.topics[0];
        let led = partitions.iter().filter(|partition| partition.leader == node.id);
        let led: Vec<_> = led
            .map(|partition| DeleteRecordsPartition {
                partition_index: partition.number,
                offset: TO_THE_END,
                ..Default::default()
            })
            .collect();
        let mut outcomes = Vec::new();
        for partitions in led.chunks(PARTITIONS_EMPTIED_AT_ONCE) {
            let topic =
                DeleteRecordsTopic::default().with_name(text(name)).with_partitions(partitions.to_vec());
            let request = DeleteRecordsRequestData::default()
                .with_topics(vec![topic])
                .with_timeout_ms(self.timeouts().work_ms());
            let outcome =
                self.direct.call(Target::Broker(&node.address), 0..=2, |_| request).map(|response| {
                    let parts = response.topics.iter().flat_map(|topic| &topic.partitions);
                    parts.map(|part| (part.partition_index, part.error_code)).collect()
                });
            if outcomes.push_mut(outcome).is_err() {
                break;
            }
        }
        outcomes
    }

    pub fn delete_topic(&self, name: &str) -> Result<(), ClusterError> {
        let request = DeleteTopicsRequestData::default()
            .with_topic_names(vec![text(name)])
            .with_timeout_ms(self.timeouts().work_ms());
        let response = self.ask_controller(
            1..=5,
            |_| request.clone(),
            |response| response.responses.first().map(|topic| topic.error_code),
        )?;
        let result = response.responses.first().ok_or_else(ClusterError::unanswered)?;
        if result.error_code == ErrorCode::RequestTimedOut.code() {
            return self.wait_for_partitions(name, |count| count == 0);
        }
        ClusterError::check(result.error_code, result.error_message.as_ref(), DELETE_PERMISSION)
    }
}

fn check_emptied(code: i16) -> Result<(), ClusterError> {
    // Kafka sends only the code, without a message.
    let reason = (ErrorCode::from(code) == ErrorCode::PolicyViolation).then(|| text(CANNOT_EMPTY));
    ClusterError::check(code, reason.as_ref(), DELETE_PERMISSION)
}
