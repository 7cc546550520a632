//! Copying a topic from one cluster to another. The window and `hubdeck copy` share this.

mod batch;
mod case;
mod change;
mod destination;
mod framing;
mod masking;
mod schemas;
mod source_stats;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub use batch::{CopyBatch, CopyRest, RunCopies};
pub use case::{CaseRequest, gather_case};

use crate::client::connection::MaskMethod;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{
    Bounds, Checkpoint, Cluster, ConfigChange, IsCancelled, Origin, Placement, Progress, Record, Resource,
    Sender, Topic, TransactionState,
};
use crate::client::masking::Masking;
use crate::client::messages::{Formats, Query, ScanStats, Selection, refusal};
use crate::client::topics::own_configs;
use crate::common::configs::{
    CLEANUP_POLICY, CleanupPolicy, PlanRules, RETENTION_MS, check_topic_name_rules,
};
use crate::common::limits::REQUEST_TIMEOUT;
use crate::common::units::{count_of, format_count, format_duration, format_size};
use crate::common::wire::partitioner::Partitioner;
use destination::Destination;
use schemas::Schemas;
use source_stats::SourceStats;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CopyRequest {
    pub topic: String,
    pub name: String,
    /// The partition count of a new topic. `None` uses the source's.
    pub partitions: Option<i32>,
    /// The replication factor of a new topic. `None` uses the source's.
    pub replication_factor: Option<i16>,
    /// For a target with fewer partitions. `None` detects the partitioner from the topics' records.
    pub partitioner: Option<Partitioner>,
    pub query: Query,
    pub formats: Formats,
    /// Only this many, from the end at which the query starts.
    pub count: Option<u64>,
    /// These rules apply in addition to those of the source's connection.
    pub masking: Masking,
}

/// What a copy that ended halfway has left to do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct ResumePoint {
    /// The source topic's name and id.
    source: (String, uuid::Uuid),
    /// The range that the query first covered. Each key's latest record is looked for in all of it.
    span: Bounds,
    /// The part of it that is left.
    bounds: Bounds,
    checkpoint: Checkpoint,
    total: u64,
    keeps_partitions: bool,
    /// The configs that are set once all records are in.
    later_configs: Vec<(String, Option<String>)>,
}

pub struct CopyFailure {
    /// The cause, and what was done.
    pub reason: String,
    pub rest: Option<Box<CopyRest>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CopyNote {
    Info(String),
    /// The copy will differ from the source.
    Warning(String),
    /// The copy cannot be made.
    Error(String),
    /// The target refuses the topic for this reason, but would create it with fewer partitions.
    TooManyPartitions(String),
}

impl CopyNote {
    fn error(&self) -> Option<&str> {
        match self {
            Self::Error(reason) | Self::TooManyPartitions(reason) => Some(reason),
            Self::Info(_) | Self::Warning(_) => None,
        }
    }
}

/// What a copy will do, worked out by reading the source and asking the target. Nothing is written yet.
pub struct CopyPlan {
    pub notes: Vec<CopyNote>,
    span: Bounds,
    selection: Selection,
    target: Arc<Cluster>,
    source_stats: SourceStats,
    destination: Destination,
    schemas: Schemas,
    source: (String, uuid::Uuid),
    /// For the keys, if the records cannot keep their partitions.
    placement: Option<Arc<Placement>>,
    rest: Option<ResumePoint>,
}

impl CopyPlan {
    /// With `rest`, it plans only what an earlier copy has left.
    fn prepare(
        [source, target]: [Arc<Cluster>; 2],
        plan: Option<PlanRules>,
        request: &CopyRequest,
        rest: Option<ResumePoint>,
        mut on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Self, ClusterError> {
        if request.query.span.shows_uncommitted {
            return Err(refusal(
                "Only committed records can be copied, because uncommitted records would become committed on the target.",
            ));
        }
        check_topic_name_rules(&request.name)
            .map_err(|rule| refusal(format!("{rule}. Give the copy another name.")))?;
        let name_topic = |error: ClusterError| match error.kind {
            ErrorKind::Missing => refusal(format!(
                "{} has no topic named {}. Check its name.",
                source.access().connection.name,
                request.topic
            )),
            _ => error,
        };
        let topic = source.locate(&request.topic).map_err(name_topic)?.topics.remove(0);
        let CopyRequest { query, formats, count, .. } = request;
        if let Some(rest) = rest.as_ref().filter(|rest| rest.source != (topic.name.clone(), topic.id)) {
            return Err(refusal(format!(
                "Cannot resume: the first part was copied from another topic, named {}.",
                rest.source.0
            )));
        }
        let mut cursor = source.cursor(&topic.name, &query.span, is_cancelled)?;
        if let Some(rest) = &rest {
            cursor.set_bounds(rest.span.clone());
        }
        let span = cursor.bounds();
        let mut selection =
            Selection::over(source.clone(), cursor, query, formats, &mut on_progress, is_cancelled)?;
        match &rest {
            Some(rest) => selection.cursor.set_bounds(rest.bounds.clone()),
            None => selection.narrow(*count, &mut on_progress, is_cancelled)?,
        }
        selection.mask_hits(&request.masking, formats)?;
        let ((source_stats, stats), gaps) =
            SourceStats::collect(&selection, on_progress, is_cancelled)?.into_parts();

        // Damaged and deleted records will not come back, and the rest is still worth copying.
        let gap = if gaps.is_retriable() { CopyNote::Error } else { CopyNote::Warning };
        let mut notes = Vec::from_iter(gaps.describe().map(gap));
        notes.extend(
            stats.describe_unsearched().into_iter().chain(gaps.describe_undecided()).map(CopyNote::Warning),
        );
        notes.extend(masking::describe(&topic.name, &selection.masks, &stats, rest.is_some()));
        let mut destination =
            Destination::plan((&source, &topic), (&target, plan), request, &source_stats, &mut notes)?;
        if !destination.is_new {
            notes.extend(masking::warn_of_mixing(&selection.masks, &topic, &target, &request.name));
        }
        if let Some(rest) = &rest {
            if destination.is_new {
                return Err(refusal(format!(
                    "Cannot resume: the target has no topic {}, to which the first part was copied.",
                    request.name
                )));
            }
            let change = |(name, value): &(String, Option<String>)| ConfigChange {
                name: name.clone(),
                value: value.clone(),
            };
            destination.later_configs = rest.later_configs.iter().map(change).collect();
            destination.keeps_partitions = rest.keeps_partitions;
            let (sent, total) = (format_count(rest.checkpoint.sent), count_of(rest.total, "message"));
            notes.push(CopyNote::Info(format!(
                "This continues an earlier copy, which sent {sent} of {total}. Nothing is copied twice."
            )));
        }
        let placement = match &rest {
            Some(rest) => rest.checkpoint.placement(&target, request.partitioner, is_cancelled)?,
            None if destination.keeps_partitions => None,
            None => {
                Some(Arc::new(place_keys((&source, &topic), &target, request, &destination, is_cancelled)?))
            }
        };
        notes.extend(
            placement.as_ref().map(|placement| describe_placement(placement, &destination, &source_stats)),
        );
        let schemas = Schemas::plan(&source, &target, request, &source_stats, &mut notes)?;
        let source = (topic.name, topic.id);
        Ok(Self {
            notes,
            span,
            selection,
            target,
            source_stats,
            destination,
            schemas,
            source,
            placement,
            rest,
        })
    }

    pub fn topic(&self) -> &str {
        &self.source.0
    }

    fn target(&self) -> &Cluster {
        &self.target
    }

    pub fn record_count(&self) -> u64 {
        self.source_stats.count
    }

    pub fn summary(&self) -> String {
        let (amount, size) =
            (count_of(self.source_stats.count, "message"), format_size(self.source_stats.size_bytes()));
        format!(
            "{amount} ({size}) to {} on {}",
            self.destination.topic.name,
            self.target.access().connection.name
        )
    }

    pub fn error(&self) -> Option<&str> {
        self.notes.iter().find_map(CopyNote::error)
    }

    /// Whether fewer partitions would avoid [`Self::error`].
    pub fn needs_fewer_partitions(&self) -> bool {
        matches!(self.notes.iter().find(|note| note.error().is_some()), Some(CopyNote::TooManyPartitions(_)))
    }

    /// Whether the user has to choose a partitioner before the copy can be made.
    pub fn needs_partitioner(&self) -> bool {
        self.placement.as_ref().is_some_and(|placement| needs_partitioner(placement, &self.source_stats))
    }

    pub fn creates_topic(&self) -> bool {
        self.destination.is_new
    }

    pub fn adds_to_records(&self) -> bool {
        self.destination.existing_records > 0
    }

    /// Why the target would delete some of the copy at once, and the retention that would keep it.
    pub fn retention_offer(&self) -> Option<(String, String)> {
        let (now_ms, raised_ms) = self.destination.short_retention?;
        let reason = format!(
            "The target keeps messages for {}, so the older ones would expire at once.",
            format_duration(now_ms)
        );
        Some((reason, format!("Raise its retention to {}", format_duration(raised_ms))))
    }

    fn is_source_compacted(&self) -> bool {
        let configs = own_configs(&self.selection.cluster, &self.source.0).unwrap_or_default();
        configs.get(CLEANUP_POLICY).is_some_and(|policy| CleanupPolicy::parse(policy).compact)
    }

    fn rest_after(&self, checkpoint: Checkpoint) -> ResumePoint {
        let (mut bounds, keeps_partitions) =
            (self.selection.cursor.bounds(), self.destination.keeps_partitions);
        for (number, offsets) in bounds.offsets.iter_mut().filter(|_| keeps_partitions) {
            offsets.start = checkpoint.last_position(*number, *number).map_or(offsets.start, |last| last + 1);
        }
        let later_configs =
            self.destination.later_configs.iter().map(|change| (change.name.clone(), change.value.clone()));
        ResumePoint {
            source: self.source.clone(),
            span: self.span.clone(),
            bounds,
            checkpoint,
            total: self.rest.as_ref().map_or(self.source_stats.count, |rest| rest.total),
            keeps_partitions,
            later_configs: later_configs.collect(),
        }
    }

    fn alter(&self, changes: Vec<ConfigChange>) -> Result<(), ClusterError> {
        let topic = Resource::Topic(self.destination.topic.name.clone());
        if changes.is_empty() { Ok(()) } else { self.target.alter_configs(&topic, &changes) }
    }

    fn prepare_target(&self, raises_retention: bool) -> Result<Sender<'_>, ClusterError> {
        let Destination { topic, is_new, short_retention, .. } = &self.destination;
        let raised = short_retention
            .filter(|_| raises_retention)
            .map(|(_, ms)| (RETENTION_MS.to_owned(), ms.to_string()));
        if *is_new {
            let mut topic = topic.clone();
            topic.configs.extend(raised);
            self.target.create_topic(&topic)?;
        } else {
            self.alter(Vec::from_iter(raised.map(|(name, ms)| ConfigChange { name, value: Some(ms) })))?;
        }
        // A broker hears of a new topic a moment after its controller.
        let started = Instant::now();
        loop {
            let found = self.target.locate(&topic.name);
            match found
                .map(|listing| listing.topics[0].partitions.iter().any(|partition| partition.is_offline()))
            {
                Ok(true) | Err(ClusterError { kind: ErrorKind::Missing | ErrorKind::Unreachable, .. })
                    if started.elapsed() < REQUEST_TIMEOUT =>
                {
                    std::thread::sleep(Duration::from_millis(100));
                }
                _ => break,
            }
        }
        let mut sender = self.target.sender(&topic.name)?;
        sender.placement.clone_from(&self.placement);
        if let Some(rest) = &self.rest {
            sender.resume(rest.checkpoint.clone())?;
        }
        Ok(sender)
    }

    /// Returns a description of the records that can never be copied, if there are any.
    fn send(
        &self,
        sender: &mut Sender<'_>,
        mut on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Option<String>, ClusterError> {
        let ids = self.schemas.register(&self.target)?;
        let take = |records: Vec<Record>, stats: &ScanStats| {
            // A record may fail now, though it could be masked for the preview.
            stats.describe_unmaskable().map_or(Ok(()), |reason| Err(refusal(reason)))?;
            for record in records
                .into_iter()
                .filter(|record| !matches!(record.transaction_state, TransactionState::Unreadable(_)))
            {
                let origin = Origin { stream: record.partition, position: record.offset };
                let mut record = ids.exact_copy(record, &self.selection.decoders);
                record.partition = record.partition.filter(|_| self.destination.keeps_partitions);

                sender.push_from(origin, record)?;
            }
            on_progress(stats.progress);
            Ok(())
        };
        let (stats, gaps) = self
            .selection
            .scan(|part: &mut Vec<Record>, record| part.push(record.owned()), take, is_cancelled)?
            .into_parts();
        sender.flush()?;
        if !stats.progress.is_complete() {
            return Err(refusal("The copy was stopped."));
        }
        match stats.shortfall(&gaps) {
            Some(shortfall) if gaps.is_retriable() => Err(refusal(shortfall)),
            shortfall => Ok(shortfall),
        }
    }
}

/// Keys go to the partitions where the target already has them. An empty target takes the source's partitioner.
fn place_keys(
    (source, original): (&Cluster, &Topic),
    target: &Cluster,
    request: &CopyRequest,
    destination: &Destination,
    is_cancelled: IsCancelled<'_>,
) -> Result<Placement, ClusterError> {
    let count = destination.topic.partitions as usize;
    let found = if destination.existing_records > 0 {
        target.placement(&request.name, is_cancelled)?
    } else {
        let partitioner = source.placement(&original.name, is_cancelled)?.partitioner;
        Placement::by(partitioner.unwrap_or(Partitioner::Murmur2), count)
    };
    Ok(request.partitioner.map(|chosen| found.with(chosen)).unwrap_or(found))
}

fn needs_partitioner(placement: &Placement, source_stats: &SourceStats) -> bool {
    placement.is_in_doubt() && source_stats.count > source_stats.keyless
}

fn describe_placement(
    placement: &Placement,
    destination: &Destination,
    source_stats: &SourceStats,
) -> CopyNote {
    let partitions = count_of(destination.topic.partitions, "partition");
    let placed = if source_stats.key_methods.is_empty() {
        format!("With only {partitions}, messages are placed by their keys")
    } else {
        "Messages are placed by their masked keys".to_owned()
    };
    let is_as_usual =
        !source_stats.key_methods.is_empty() && !source_stats.key_methods.contains(&MaskMethod::Redact);
    let note = if is_as_usual { CopyNote::Info } else { CopyNote::Warning };
    match placement.partitioner {
        _ if needs_partitioner(placement, source_stats) => {
            CopyNote::Error(format!("{placed}. {} Choose a partitioner.", placement.question()))
        }
        _ if destination.topic.partitions == 1 => {
            note("All messages go to the target's only partition.".to_owned())
        }
        Some(partitioner) => note(format!("{placed}, with {}.", partitioner.description())),
        None => note(format!("{placed}.")),
    }
}

/// The same cluster, with a registry that needs no login.
pub fn with_registry(cluster: &Cluster, url: &str) -> Cluster {
    let mut access = cluster.access().clone();
    access.connection.registry = Some(crate::client::connection::Registry::at(url));
    Cluster::new(access)
}
