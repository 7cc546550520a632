//! The Kafka requests behind the HTTP APIs, in plain types.

mod groups;
mod membership;
mod offsets;
mod records;
mod topics;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::common::wire::{ErrorCode, KafkaString, text};
use crate::server::broker::local::LocalClient;
use crate::server::broker::net::Session;
use crate::server::broker::{Broker, Login, Principal, Refusal};
pub use membership::{Joined, Member};
pub use offsets::{Commit, EARLIEST, LATEST};
pub use records::{Budget, Cursor, NewRecord, Record};
pub use topics::{Capacity, NewTopic, Replicas, TopicInfo, TopicInfos};

#[derive(Clone)]
pub struct Kafka(LocalClient);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TopicPartition {
    pub topic: String,
    pub partition: i32,
}

impl Kafka {
    pub fn new(broker: Arc<Broker>, login: Login, peer: IpAddr, client_id: &str) -> Self {
        let session = Session::local(broker, login);
        Self(LocalClient { session, peer, client_id: text(client_id) })
    }

    pub fn named(&self, client_id: &str) -> Self {
        Self(LocalClient { client_id: text(client_id), ..self.0.clone() })
    }

    /// For what a route looks up for its own use, which must not need a permission of the client.
    fn trusted(&self) -> Self {
        let Session { broker, space, .. } = self.session().clone();
        Self(LocalClient {
            session: Session::local(broker, Login { space, principal: Principal::Console }),
            ..self.0.clone()
        })
    }

    pub fn session(&self) -> &Session {
        &self.0.session
    }
}

impl TopicPartition {
    pub fn new(topic: impl ToString, partition: i32) -> Self {
        Self { topic: topic.to_string(), partition }
    }
}

/// An answer's `error_code` and `error_message` as a result.
fn outcome(code: i16, message: Option<&KafkaString>) -> Result<(), Refusal> {
    match ErrorCode::from(code) {
        ErrorCode::None => Ok(()),
        code => Err(Refusal::new(code, message.map_or_else(|| code.to_string(), ToString::to_string))),
    }
}

/// The one result of a request for one thing.
fn sole<T>(results: Vec<T>) -> Result<T, Refusal> {
    results
        .into_iter()
        .next()
        .ok_or_else(|| Refusal::new(ErrorCode::UnknownServerError, "The broker's response is empty."))
}

/// Kafka's requests list partitions under their topics.
fn by_topic<'a, T>(
    items: impl IntoIterator<Item = (&'a TopicPartition, T)>,
) -> impl Iterator<Item = (KafkaString, Vec<T>)> {
    let mut topics: BTreeMap<&str, Vec<T>> = BTreeMap::new();
    for (topic_partition, item) in items {
        topics.entry(&topic_partition.topic).or_default().push(item);
    }
    topics.into_iter().map(|(name, items)| (text(name), items))
}
