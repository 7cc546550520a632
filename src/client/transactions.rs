//! Open transactions, which hold back consumers that read only what is committed.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::client::change::{Change, Preview};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, LATEST, Listing, Node, Target, Topic};
use crate::client::trends::{Ends, now_seconds};
use crate::common::units::{count_of, format_count};
use crate::common::wire::messages::write_txn_markers_request::{WritableTxnMarker, WritableTxnMarkerTopic};
use crate::common::wire::messages::*;
use crate::common::wire::{ErrorCode, text};

const ALREADY_ENDING: &str = "The transaction has already been committed or aborted, and waits only for its markers to be written. Check that all its partitions can be written.";

/// One producer's open transaction on one partition.
#[derive(Debug, Clone, PartialEq)]
pub struct OpenTransaction {
    pub topic: String,
    pub partition: i32,
    pub producer_id: i64,
    pub first_offset: i64,
    /// The offsets from there to the partition's end.
    pub held_back: u64,
    /// When it began if a coordinator has it, and otherwise the timestamp of its last record.
    pub since_ms: i64,
    pub owner: Owner,
    leader: Node,
    producer_epoch: i16,
    coordinator_epoch: i32,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Owner {
    /// The coordinator will end it when its time is up.
    Live { transactional_id: String, timeout_ms: i32, coordinator: Node },
    /// Its outcome is decided, and the coordinator is writing its markers.
    Ending { transactional_id: String },
    /// No coordinator knows it, so nothing will ever end it.
    Hanging,
    /// The login may not see every transactional id, or a coordinator did not answer.
    Unknown,
}

impl OpenTransaction {
    pub fn transactional_id(&self) -> Option<&str> {
        if let Owner::Live { transactional_id, .. } | Owner::Ending { transactional_id } = &self.owner {
            Some(transactional_id)
        } else {
            None
        }
    }

    pub fn producer(&self) -> String {
        self.transactional_id()
            .map_or_else(|| format!("the producer with the id {}", self.producer_id), str::to_owned)
    }

    pub fn state(&self) -> &'static str {
        match self.owner {
            Owner::Live { .. } => "open",
            Owner::Ending { .. } => "ending",
            Owner::Hanging => "hanging",
            Owner::Unknown => "unknown",
        }
    }

    fn is(&self, other: &Self) -> bool {
        (&self.topic, self.partition, self.producer_id, self.first_offset)
            == (&other.topic, other.partition, other.producer_id, other.first_offset)
    }
}

impl Cluster {
    /// By partition, from the last stable offset to the end: what open transactions hold back.
    pub fn stable_offsets(&self, topic: &str) -> Result<BTreeMap<i32, Range<i64>>, ClusterError> {
        let (ends, mut stable) = self.ends_and_stable(&self.locate(topic)?)?;
        let held = |(number, stable): (i32, i64)| Some((number, stable..*ends.get(topic)?.get(&number)?));
        Ok(stable.remove(topic).into_iter().flatten().filter_map(held).collect())
    }

    /// The ends are asked for first, so that new records alone make no partition look held back.
    fn ends_and_stable(&self, listing: &Listing) -> Result<(Ends, Ends), ClusterError> {
        let (ends, stable) = (self.offsets(listing, LATEST, false), self.offsets(listing, LATEST, true));
        ends.failure.or(stable.failure).map_or(Ok((ends.found, stable.found)), Err)
    }

    /// Sorted by topic and partition. Only partitions whose last stable offset lags are looked into.
    pub fn open_transactions(&self, listing: &Listing) -> Result<Vec<OpenTransaction>, ClusterError> {
        let (ends, stable) = self.ends_and_stable(listing)?;
        self.trends.note_ends(now_seconds(), &ends);
        let end_of = |topic: &str, number: i32| ends.get(topic)?.get(&number).copied();
        let is_held = |topic: &str, number: i32| {
            stable
                .get(topic)
                .and_then(|found| found.get(&number))
                .is_some_and(|stable| Some(*stable) < end_of(topic, number))
        };
        let mut open = Vec::new();
        for node in &listing.nodes {
            let asked = |Topic { name, partitions, .. }: &Topic| {
                let held = Vec::from_iter(
                    partitions
                        .iter()
                        .filter(|one| one.leader == node.id && is_held(name, one.number))
                        .map(|one| one.number),
                );
                (!held.is_empty()).then(|| {
                    describe_producers_request::TopicRequest::default()
                        .with_name(text(name))
                        .with_partition_indexes(held)
                })
            };
            open.extend(self.open_on(node, listing.topics.iter().filter_map(asked).collect())?);
        }
        if open.is_empty() {
            return Ok(open);
        }
        self.find_owners(listing, &mut open);
        // One that ended meanwhile would look as if it hung.
        let mut confirmed = Vec::new();
        for mut one in open {
            if one.owner != Owner::Hanging || self.is_still_open(&one)? {
                one.held_back = end_of(&one.topic, one.partition)
                    .map_or(0, |end| end.saturating_sub(one.first_offset).max(0) as u64);
                confirmed.push(one);
            }
        }
        confirmed.sort_by(|a, b| {
            (&a.topic, a.partition, a.first_offset).cmp(&(&b.topic, b.partition, b.first_offset))
        });
        Ok(confirmed)
    }

    fn is_still_open(&self, one: &OpenTransaction) -> Result<bool, ClusterError> {
        let asked = describe_producers_request::TopicRequest::default()
            .with_name(text(&one.topic))
            .with_partition_indexes(vec![one.partition]);
        Ok(self.open_on(&one.leader, vec![asked])?.iter().any(|other| other.is(one)))
    }

    fn open_on(
        &self,
        leader: &Node,
        topics: Vec<describe_producers_request::TopicRequest>,
    ) -> Result<Vec<OpenTransaction>, ClusterError> {
        let mut open = Vec::new();
        if topics.is_empty() {
            return Ok(open);
        }
        for topic in self
            .direct
            .call(Target::Broker(&leader.address), 0..=0, |_| {
                DescribeProducersRequestData::default().with_topics(topics)
            })?
            .topics
        {
            for partition in topic.partitions {
                ClusterError::check(
                    partition.error_code,
                    partition.error_message.as_ref(),
                    &format!("the Read permission on the topic {}", topic.name),
                )?;
                let producers = partition
                    .active_producers
                    .iter()
                    .filter(|producer| producer.current_txn_start_offset >= 0);
                open.extend(producers.map(|producer| OpenTransaction {
                    topic: topic.name.to_string(),
                    partition: partition.partition_index,
                    producer_id: producer.producer_id,
                    first_offset: producer.current_txn_start_offset,
                    held_back: 0,
                    since_ms: producer.last_timestamp,
                    owner: Owner::Unknown,
                    leader: leader.clone(),
                    producer_epoch: producer.producer_epoch as i16,
                    coordinator_epoch: producer.coordinator_epoch,
                }));
            }
        }
        Ok(open)
    }

    fn find_owners(&self, listing: &Listing, open: &mut [OpenTransaction]) {
        let (mut known, mut is_complete) = (BTreeMap::new(), listing.unresponsive.is_empty());
        for node in &listing.nodes {
            match self.transactions_at(node, open.iter().map(|one| one.producer_id).collect()) {
                Ok(states) => {
                    known.extend(states.into_iter().map(|state| (state.producer_id, (state, node))))
                }
                Err(_) => is_complete = false,
            }
        }
        let sees_all =
            is_complete && self.has_every_coordinator(listing) && self.may_describe_every_transaction();
        for one in open {
            let has_partition = |state: &describe_transactions_response::TransactionState| {
                state.topics.iter().any(|topic| {
                    topic.topic.as_str() == one.topic && topic.partitions.contains(&one.partition)
                })
            };
            one.owner = match known.get(&one.producer_id) {
                Some((state, _)) if state.transaction_state.as_str().starts_with("Prepare") => {
                    one.since_ms = state.transaction_start_time_ms;
                    Owner::Ending { transactional_id: state.transactional_id.to_string() }
                }
                Some((state, node)) if has_partition(state) => {
                    one.since_ms = state.transaction_start_time_ms;
                    Owner::Live {
                        transactional_id: state.transactional_id.to_string(),
                        timeout_ms: state.transaction_timeout_ms,
                        coordinator: (*node).clone(),
                    }
                }
                Some(_) => Owner::Hanging,
                None if sees_all => Owner::Hanging,
                None => Owner::Unknown,
            };
        }
    }

    /// A coordinator is the leader of a partition of Kafka's own topic. The sandbox needs no such topic.
    fn has_every_coordinator(&self, asked: &Listing) -> bool {
        match self.locate("__transaction_state") {
            Ok(listing) => listing.topics[0]
                .partitions
                .iter()
                .all(|partition| asked.address_of(partition.leader).is_some()),
            Err(error) if error.kind == ErrorKind::Missing => true,
            // Without the permission to see that topic, it is enough that no broker is missing.
            Err(_) => self
                .list()
                .is_ok_and(|all| all.health().loads.keys().all(|id| asked.address_of(*id).is_some())),
        }
    }

    /// Kafka leaves the others out of a list without saying so. An id that nobody uses stands for all.
    fn may_describe_every_transaction(&self) -> bool {
        let request = |_| {
            DescribeTransactionsRequestData::default()
                .with_transactional_ids(vec![text(uuid::Uuid::new_v4().to_string())])
        };
        let may_describe_any = self.direct.call(Target::AnyBroker, 0..=0, request).is_ok_and(|response| {
            response
                .transaction_states
                .iter()
                .all(|state| state.error_code != ErrorCode::TransactionalIdAuthorizationFailed.code())
        });
        let has_no_rules = || match self.list_acls() {
            Ok(acls) => acls.iter().all(|acl| acl.resource_kind != "Transactional id"),
            Err(error) => error.kind == ErrorKind::NotOffered,
        };
        !self.capabilities().may_hide_topics
            || may_describe_any && (has_no_rules() || self.may_on_cluster("ClusterAction") == Some(true))
    }

    fn transactions_at(
        &self,
        node: &Node,
        producer_ids: Vec<i64>,
    ) -> Result<Vec<describe_transactions_response::TransactionState>, ClusterError> {
        const PERMISSION: &str = "the Describe permission on the transactional id";
        let target = Target::Broker(&node.address);
        let listed = self.direct.call(target, 0..=1, |_| {
            ListTransactionsRequestData::default().with_producer_id_filters(producer_ids)
        })?;
        ClusterError::check(listed.error_code, None, PERMISSION)?;
        let ids = listed.transaction_states.into_iter().map(|state| state.transactional_id).collect();
        let states = self
            .direct
            .call(target, 0..=0, |_| DescribeTransactionsRequestData::default().with_transactional_ids(ids))?
            .transaction_states;
        states
            .iter()
            .try_for_each(|state| ClusterError::check(state.error_code, None, PERMISSION))
            .map(|()| states)
    }
}

/// A live transaction is aborted as a whole, through its coordinator. A hanging one gets a marker on its partition.
pub struct AbortTransaction(OpenTransaction);

impl AbortTransaction {
    /// The one that `is_meant` picks among those that are open now.
    pub fn plan(
        cluster: &Cluster,
        topic: Option<&str>,
        is_meant: impl Fn(&OpenTransaction) -> bool,
    ) -> Result<Self, ClusterError> {
        let listing = topic.map_or_else(|| cluster.list(), |topic| cluster.locate(topic))?;
        match cluster.open_transactions(&listing)?.into_iter().find(is_meant) {
            None => Err(ClusterError::new(
                ErrorKind::Missing,
                "There is no such open transaction. It may have ended.",
            )),
            Some(OpenTransaction { owner: Owner::Unknown, .. }) => Err(ClusterError::refused(
                "It is not known whether a coordinator has this transaction, and aborting a part of a live one would tear it. Every broker must answer, and you need the Describe permission on all transactional ids.",
            )),
            Some(OpenTransaction { owner: Owner::Ending { .. }, .. }) => {
                Err(ClusterError::refused(ALREADY_ENDING))
            }
            Some(open) => Ok(Self(open)),
        }
    }
}

impl Change for AbortTransaction {
    fn describe(&self) -> String {
        format!("abort the transaction of {}", self.0.producer())
    }

    fn question(&self) -> Option<String> {
        Some("Abort this transaction?".to_owned())
    }

    fn preview(&self, _: &Cluster) -> Result<Preview, ClusterError> {
        let OpenTransaction { topic, partition, first_offset, held_back, owner, .. } = &self.0;
        let mut warnings = vec!["Its records will never reach a consumer that reads only committed records. This cannot be undone.".to_owned()];
        warnings.extend((*owner != Owner::Hanging).then(|| "The transaction is live, and is aborted on all its partitions. Its producer is fenced, and must be started again.".to_owned()));
        let summary = format!(
            "This aborts the transaction of {}. In {topic}-{partition} it holds back {}, from offset {} on.",
            self.0.producer(),
            count_of(*held_back, "offset"),
            format_count(*first_offset)
        );
        Ok(Preview { warnings, ..Preview::new(summary) })
    }

    fn prepare(&mut self, cluster: &Cluster) -> Result<(), ClusterError> {
        Self::plan(cluster, Some(&self.0.topic), |one| one.is(&self.0) && one.owner == self.0.owner).map(drop)
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        let open = &self.0;
        if let Owner::Live { transactional_id, timeout_ms, coordinator } = &open.owner {
            let request = |_| {
                InitProducerIdRequestData::default()
                    .with_transactional_id(Some(text(transactional_id)))
                    .with_transaction_timeout_ms(*timeout_ms)
            };
            let code = cluster.direct.call(Target::Broker(&coordinator.address), 0..=4, request)?.error_code;
            // Kafka also answers so if the producer has just begun to commit.
            if code == ErrorCode::ConcurrentTransactions.code() {
                let states = cluster
                    .transactions_at(coordinator, vec![open.producer_id])
                    .map_err(ClusterError::unsettled)?;
                if states.iter().any(|state| state.transaction_state.as_str().ends_with("Commit")) {
                    return Err(ClusterError::refused(
                        "The producer committed the transaction just before, so it was not aborted.",
                    ));
                }
            } else {
                ClusterError::check(code, None, "the Write permission on the transactional id")?;
            }
        } else {
            let marker = WritableTxnMarker {
                producer_id: open.producer_id,
                producer_epoch: open.producer_epoch,
                transaction_result: false,
                topics: vec![
                    WritableTxnMarkerTopic::default()
                        .with_name(text(&open.topic))
                        .with_partition_indexes(vec![open.partition]),
                ],
                coordinator_epoch: open.coordinator_epoch.max(0),
                ..Default::default()
            };
            let response = cluster.direct.call(Target::Broker(&open.leader.address), 0..=1, |_| {
                WriteTxnMarkersRequestData::default().with_markers(vec![marker])
            })?;
            let result = response
                .markers
                .iter()
                .flat_map(|marker| &marker.topics)
                .flat_map(|topic| &topic.partitions)
                .next();
            ClusterError::check(
                result.ok_or_else(ClusterError::unanswered)?.error_code,
                None,
                "the Alter permission on the cluster",
            )?;
        }
        Ok(format!("Aborted the transaction of {}", open.producer()))
    }
}
