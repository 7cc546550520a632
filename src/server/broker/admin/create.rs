//! createTopics and createPartitions.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use uuid::Uuid;

use super::alter::{Change, Operation, apply_topic_changes};
use super::{AdminManager, Unfinished, Work, step};
use crate::common::configs::{
    CLEANUP_POLICY, ConfigMap, SEGMENT_BYTES, Setting, TopicOverrides, check_topic_name_rules,
};
use crate::common::limits::{PARTITIONS_PER_REQUEST_MAX, SYNCS_AT_ONCE, USUAL_REPLICATION_FACTOR};
use crate::common::wire::ErrorCode;
use crate::server::broker::Refusal;
use crate::server::broker::cluster::checked_replicas;
use crate::server::broker::topic::{OFFSETS_TOPIC, TopicRecord};

#[derive(Debug, Default)]
pub struct NewTopic {
    pub name: String,
    /// `None` takes the broker's default, as for the replication factor.
    pub partitions: Option<i32>,
    pub replication_factor: Option<i16>,
    /// Partition numbers with their brokers, in place of the two counts.
    pub assignments: Vec<(i32, Vec<i32>)>,
    pub configs: Vec<(String, Option<String>)>,
}

/// Kafka reserves these names, so an application must not come to depend on using them.
pub const INTERNAL_TOPICS: [&str; 4] =
    [OFFSETS_TOPIC, "__transaction_state", "__share_group_state", "__cluster_metadata"];

pub fn check_topic_name(name: &str) -> Result<(), Refusal> {
    check_topic_name_rules(name).map_err(|reason| Refusal::new(ErrorCode::InvalidTopicException, reason))
}

impl AdminManager<'_> {
    /// Reserves the name and the partitions. Unless this only validates, the caller has the work finished.
    pub fn create_topic(&self, new: NewTopic) -> Result<Arc<Unfinished>, Refusal> {
        let name = new.name.clone();
        let outcome = self.accept_topic(new);
        match &outcome {
            Ok(_) if !self.validate_only => self.space.refusals.lock().forget_topic(&name),
            Err(refusal) if self.is_notable(refusal) => {
                self.space.refusals.lock().remember_topic(&name, refusal)
            }
            _ => {}
        }
        self.report(format_args!("the creation of topic {name}"), outcome)
    }

    /// As [`Self::create_topic`], with the broker's defaults. Metadata has no field for the reason of a
    /// refusal, so it is reported on every plan.
    pub fn create_on_first_use(&self, name: &str) -> Result<Arc<Unfinished>, Refusal> {
        let what = format!("the automatic creation of topic {name}");
        let allowed = self.space.refusals.lock().check_first_use(name);
        let new = NewTopic { name: name.to_owned(), ..Default::default() };
        match allowed.and_then(|()| self.accept_topic(new)) {
            Err(refusal) if refusal.code != ErrorCode::TopicAlreadyExists => {
                self.warn(&what, &refusal);
                Err(refusal)
            }
            outcome => self.report(format_args!("{what}"), outcome),
        }
    }

    /// Creates the topic that mirrors the groups' offsets, whatever the plan says.
    pub fn create_offsets_topic(&self) -> Result<(), Refusal> {
        let (turn, layers) = (self.take_turn()?, self.space.layers());
        if self.space.find_name(|name| name == OFFSETS_TOPIC).is_some() {
            return Ok(());
        }
        let mut overrides = TopicOverrides::default();
        let as_in_kafka =
            [(CLEANUP_POLICY, "compact"), (SEGMENT_BYTES, "104857600"), ("compression.type", "producer")];
        overrides.configs.extend(as_in_kafka.map(|(key, value)| (key.to_owned(), value.to_owned())));
        let partitions = layers.get("offsets.topic.num.partitions");
        let record =
            TopicRecord::new(OFFSETS_TOPIC.to_owned(), partitions, USUAL_REPLICATION_FACTOR, overrides);
        let record = TopicRecord { is_internal: true, ..record };
        let creation =
            Unfinished::new(Work::Creation, Arc::new(self.build_topic(new_topic_id(), record, None)));
        self.space.reserve(creation.clone());
        drop(turn);
        self.finish(std::slice::from_ref(&creation));
        self.broker.coordinator(self.space).refill_offsets_topic();
        creation.outcome()
    }

    fn accept_topic(&self, mut new: NewTopic) -> Result<Arc<Unfinished>, Refusal> {
        let _turn = self.take_turn()?;
        step!("Checking the name, configs and counts of topic {}", new.name);
        let (layers, rules) = (self.space.layers(), self.space.rules());
        self.check_name_is_free(&new.name).map_err(|refusal| refusal.about(Setting::Name))?;

        let mut changes = Vec::new();
        for (name, value) in &new.configs {
            if value.is_none() {
                return Err(Refusal::new(
                    ErrorCode::InvalidConfig,
                    format!("Null value not supported for topic configs: {name}"),
                ));
            }
            changes.push(Change { name: name.clone(), operation: Operation::Set, value: value.clone() });
        }
        let wanted = apply_topic_changes(ConfigMap::new(), &changes, &layers)?;

        let (partitions, replication_factor) = match new.assignments.len() {
            0 => (
                new.partitions.unwrap_or_else(|| layers.get("num.partitions")),
                new.replication_factor.unwrap_or_else(|| layers.get("default.replication.factor")),
            ),
            count => {
                new.assignments.sort();
                check_assignments(&new)?;
                let first = checked_replicas(&new.assignments[0].1, self.space.broker_count())?;
                (count as i32, first.all().len() as i16)
            }
        };
        // As in Kafka, a factor below 1 is reported before the partition count, and one that is too high after it.
        if replication_factor >= 1 {
            check_partition_count(partitions)?;
        }
        self.check_replication_factor(replication_factor)?;

        step!("Asking the {} plan about topic {}", rules.plan(), new.name);
        rules.check_name(&new.name)?;
        if rules.limits().is_some() {
            rules.check_quota(self.space.partitions_used(), partitions.into())?;
        }
        self.count_added(partitions.into())?;
        let overrides = rules.admit(&new.name, &TopicOverrides::default(), wanted, &layers)?;
        let (id, mut record) =
            (new_topic_id(), TopicRecord::new(new.name, partitions, replication_factor, overrides));
        let given = Vec::from_iter(new.assignments.into_iter().map(|(_, brokers)| brokers));
        self.assign_replicas((id, &mut record), (0, replication_factor as usize), &given)?;
        let creation = Unfinished::new(Work::Creation, Arc::new(self.build_topic(id, record, None)));
        if !self.validate_only {
            self.space.reserve(creation.clone());
        }
        Ok(creation)
    }

    /// All the creations share one sync.
    pub(super) fn finish_creations(&self, creations: &[&Unfinished]) {
        if creations.is_empty() {
            return;
        }
        let record = |Unfinished { topic, .. }: &&Unfinished| {
            step!("Storing topic {} with {} partitions", topic.record.name, topic.record.partitions);
            (topic.id, topic.record.clone())
        };
        let (turn, store) = (self.take_turn(), self.space.new_topics(&self.broker.files));
        let (records, uses_list) = (creations.iter().map(record).collect(), creations.len() > SYNCS_AT_ONCE);
        let outcome = turn.as_ref().map_err(Refusal::clone).and_then(|_| {
            Ok(if uses_list { store.store_in_list(&records) } else { store.store_in_folders(&records) }?)
        });
        for creation in creations {
            creation.finish_with(self.space, outcome.clone(), || {
                self.broker.settle(self.space, &Vec::from_iter(self.space.topic_with_id(creation.topic.id)));
            });
        }
        if uses_list
            && outcome.is_ok()
            && let Err(error) = store.move_list_to_folders()
        {
            tracing::warn!("new topics are stored, but their folders could not be made yet: {error}");
        }
    }

    fn count_added(&self, partitions: i64) -> Result<(), Refusal> {
        let total = self.partitions_added.load(Ordering::Relaxed) + partitions;
        if total > PARTITIONS_PER_REQUEST_MAX {
            let message = format!(
                "At most {PARTITIONS_PER_REQUEST_MAX} partitions can be created at once, and {total} were asked for."
            );
            return Err(Refusal::new(ErrorCode::PolicyViolation, message).about(Setting::Partitions));
        }
        self.partitions_added.store(total, Ordering::Relaxed);
        Ok(())
    }

    fn check_name_is_free(&self, name: &str) -> Result<(), Refusal> {
        check_topic_name(name)?;
        if INTERNAL_TOPICS.contains(&name) {
            return Err(Refusal::invalid_request(format!(
                "Creation of internal topic {name} is prohibited. Kafka reserves this name, so choose another name."
            )));
        }
        // In this order, since background work may end between the two.
        let taken = match self.space.work_on(name) {
            Some(Work::Deletion) => Some("is marked for deletion"),
            Some(Work::Creation) => Some("already exists"),
            None => self.space.topic(name).map(|_| "already exists"),
        };
        if let Some(state) = taken {
            return Err(Refusal::new(ErrorCode::TopicAlreadyExists, format!("Topic '{name}' {state}.")));
        }
        // Kafka's metric names cannot tell '.' from '_', so neither may topic names.
        let unify = |byte: u8| if byte == b'.' { b'_' } else { byte };
        let collides =
            |other: &str| other.len() == name.len() && other.bytes().map(unify).eq(name.bytes().map(unify));
        match name.contains(['.', '_']).then(|| self.space.find_name(collides)).flatten() {
            Some(other) => {
                let message = format!("Topic '{name}' collides with existing topic: {other}");
                Err(Refusal::new(ErrorCode::InvalidTopicException, message))
            }
            None => Ok(()),
        }
    }

    /// `assignments`, if given, lists the brokers of each added partition.
    pub fn create_partitions(
        &self,
        name: &str,
        total: i32,
        assignments: Option<&[Vec<i32>]>,
    ) -> Result<(), Refusal> {
        self.report(
            format_args!("growing topic {name} to {total} partitions"),
            self.grow(name, total, assignments),
        )
    }

    fn grow(&self, name: &str, total: i32, assignments: Option<&[Vec<i32>]>) -> Result<(), Refusal> {
        let _turn = self.take_turn()?;
        if self.space.work_on(name) == Some(Work::Deletion) {
            return Err(Refusal::new(ErrorCode::InvalidTopicException, "The topic is queued for deletion."));
        }
        let topic = self.space.named_topic(name)?;
        if topic.is_internal() {
            let message = format!("{name} cannot grow, because its groups would move to other partitions.");
            return Err(Refusal::new(ErrorCode::InvalidTopicException, message));
        }
        let current = topic.record.partitions;
        if total <= current {
            let message = format!(
                "Topic '{name}' has {current} partitions, so the new total must be higher, but {total} was asked for."
            );
            return Err(Refusal::new(ErrorCode::InvalidPartitions, message));
        }
        let added = i64::from(total - current);
        if let Some(assignments) = assignments.filter(|assignments| assignments.len() as i64 != added) {
            let message = format!(
                "{added} partitions are being added, but {} assignments were given.",
                assignments.len()
            );
            return Err(Refusal::new(ErrorCode::InvalidReplicaAssignment, message));
        }
        self.space.rules().check_quota(self.space.partitions_used(), added)?;
        self.count_added(added)?;
        let mut record = TopicRecord { partitions: total, ..topic.record.clone() };
        let factor = topic.placements[0].settled_replicas().len();
        self.assign_replicas((topic.id, &mut record), (current, factor), assignments.unwrap_or_default())?;
        self.change_topic(&topic, record)
    }
}

/// Kafka's tools print ids in base64, and would take one that starts with a dash for a flag.
fn new_topic_id() -> Uuid {
    const DASH: u8 = 62;
    std::iter::repeat_with(Uuid::new_v4).find(|id| id.as_bytes()[0] >> 2 != DASH).unwrap_or_default()
}

fn check_partition_count(partitions: i32) -> Result<(), Refusal> {
    if partitions < 1 {
        let message = format!("A topic needs at least 1 partition, and {partitions} were asked for.");
        return Err(Refusal::new(ErrorCode::InvalidPartitions, message).about(Setting::Partitions));
    }
    Ok(())
}

fn check_assignments(new: &NewTopic) -> Result<(), Refusal> {
    if new.partitions.is_some() || new.replication_factor.is_some() {
        return Err(Refusal::invalid_request(
            "With a manual assignment, the partition count and replication factor must be -1.",
        ));
    }
    if !new.assignments.iter().map(|(number, _)| *number).eq(0..new.assignments.len() as i32) {
        let message = "Partitions must be numbered from 0, with no gap or repeat.";
        return Err(Refusal::new(ErrorCode::InvalidReplicaAssignment, message));
    }
    Ok(())
}
