//! What classic consumers put inside a group's opaque metadata and assignments.

use bytes::{BufMut, Bytes, BytesMut};
use kacrab_protocol::{read_i16, read_i32, read_string};

use super::messages::consumer_protocol_assignment::{ConsumerProtocolAssignmentData, TopicPartition};
use super::messages::consumer_protocol_subscription::ConsumerProtocolSubscriptionData;
use super::{WireError, text};

/// Later versions only add fields at the end.
const VERSION_MAX: i16 = 3;

/// Topic names, each with partition numbers.
pub type NamedPartitions = Vec<(String, Vec<i32>)>;

pub struct Subscription {
    pub topics: Vec<String>,
    /// Empty from an eager consumer, which gives everything up before it joins.
    pub owned: NamedPartitions,
    pub rack_id: Option<String>,
}

impl Subscription {
    pub fn decode(mut bytes: Bytes) -> Result<Self, WireError> {
        let version = read_i16(&mut bytes)?.min(VERSION_MAX);
        let data = ConsumerProtocolSubscriptionData::read(&mut bytes, version)?;
        Ok(Self {
            topics: data.topics.iter().map(ToString::to_string).collect(),
            owned: data
                .owned_partitions
                .into_iter()
                .map(|owned| (owned.topic.to_string(), owned.partitions))
                .collect(),
            rack_id: data.rack_id.map(|rack| rack.to_string()),
        })
    }
}

/// The front of a subscription alone, since some clients misstate the version of the rest.
pub fn subscribed_topics(mut bytes: Bytes) -> Result<Vec<String>, WireError> {
    let _version = read_i16(&mut bytes)?;
    (0..read_i32(&mut bytes)?).map(|_| Ok(read_string(&mut bytes)?.to_string())).collect()
}

/// Fails for an assignment with data of its assignor's own, which partitions alone do not convey.
pub fn decode_assignment(mut bytes: Bytes) -> Result<NamedPartitions, WireError> {
    let version = read_i16(&mut bytes)?.min(VERSION_MAX);
    let data = ConsumerProtocolAssignmentData::read(&mut bytes, version)?;
    if data.user_data.is_some_and(|data| !data.is_empty()) {
        return Err(WireError::Malformed("the assignment holds data of a custom assignor"));
    }
    Ok(data
        .assigned_partitions
        .into_iter()
        .map(|given| (given.topic.to_string(), given.partitions))
        .collect())
}

/// In version 0, which every consumer reads and no later version adds to.
pub fn encode_assignment(partitions: NamedPartitions) -> Result<Bytes, WireError> {
    let topics = partitions.into_iter().map(|(name, partitions)| TopicPartition {
        topic: text(name),
        partitions,
        ..Default::default()
    });
    let mut out = BytesMut::new();
    out.put_i16(0);
    ConsumerProtocolAssignmentData { assigned_partitions: topics.collect(), ..Default::default() }
        .write(&mut out, 0)?;
    Ok(out.freeze())
}
