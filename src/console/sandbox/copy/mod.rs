//! Copying a topic from one cluster to another. The window and `hubdeck copy` share this.

mod destination;
mod framing;
mod schemas;
mod survey;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::cluster::{
    Bounds, Checkpoint, Cluster, ClusterError, ConfigChange, IsCancelled, Origin, Partitioner, Placement,
    Progress, Record, Resource, Sender, Topic, Trouble,
};
use crate::configs::units::{count_of, format_duration, format_size};
use crate::configs::{CLEANUP_POLICY, CleanupPolicy, PlanRules, RETENTION_MS, check_topic_name_rules};
use crate::console::History;
use crate::console::browser::{Formats, Query, Selection, Standing, Tally, describe_partial, refusal};
use crate::console::sandbox::own_configs;
use crate::home::Home;
use crate::limits::REQUEST_TIMEOUT;
use destination::Destination;
use schemas::Schemas;
use survey::Survey;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CopyRequest {
    pub topic: String,
    pub name: String,
    /// For a new topic, in place of the source's count.
    pub partitions: Option<i32>,
    /// For a new topic, in place of the source's.
    pub replication_factor: Option<i16>,
    /// For a target with too few partitions, in place of what the topics' records show.
    pub partitioner: Option<Partitioner>,
    pub query: Query,
    pub formats: Formats,
    /// Only this many, from the end at which the query starts.
    pub count: Option<u64>,
    /// Only what an earlier copy has left.
    pub rest: Option<Rest>,
}

/// What a copy that ended halfway has left to do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rest {
    /// The source topic's name and id.
    source: (String, uuid::Uuid),
    /// What the query ran over at first. Each key's latest record is looked for in all of it.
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
    pub rest: Option<Box<Rest>>,
}

impl From<String> for CopyFailure {
    fn from(reason: String) -> Self {
        Self { reason, rest: None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Remark {
    Fact(String),
    /// The copy will differ from the source.
    Change(String),
    /// The copy cannot be made.
    Obstacle(String),
}

/// What a copy will do, worked out by reading the source and asking the target. Nothing is written yet.
pub struct CopyPlan {
    pub remarks: Vec<Remark>,
    span: Bounds,
    selection: Selection,
    target: Arc<Cluster>,
    survey: Survey,
    destination: Destination,
    schemas: Schemas,
    source: (String, uuid::Uuid),
    /// For the keys, if the records cannot keep their partitions.
    placement: Option<Arc<Placement>>,
    rest: Option<Rest>,
}

impl CopyPlan {
    /// `plan` is the target's, if it is a space of the sandbox.
    pub fn prepare(
        [source, target]: [Arc<Cluster>; 2],
        plan: Option<PlanRules>,
        request: &CopyRequest,
        mut on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Self, ClusterError> {
        target.check_writable()?;
        if request.query.span.shows_uncommitted {
            return Err(refusal(
                "A copy takes committed records only, since the others would arrive as committed.",
            ));
        }
        check_topic_name_rules(&request.name)
            .map_err(|rule| refusal(format!("{rule}. Give the copy another name.")))?;
        let name_it = |error: ClusterError| match error.trouble {
            Trouble::Missing => refusal(format!(
                "{} has no topic named {}. Check its name.",
                source.access().connection.name,
                request.topic
            )),
            _ => error,
        };
        let topic = source.locate(&request.topic).map_err(name_it)?.topics.remove(0);
        let CopyRequest { query, formats, count, .. } = request;
        if let Some(rest) = request.rest.as_ref().filter(|rest| rest.source != (topic.name.clone(), topic.id))
        {
            return Err(refusal(format!(
                "Cannot go on: the first part was copied from another topic, named {}.",
                rest.source.0
            )));
        }
        let mut cursor = source.cursor(&topic.name, &query.span, is_cancelled)?;
        request.rest.iter().for_each(|rest| cursor.set_bounds(rest.span.clone()));
        let span = cursor.bounds();
        let mut selection =
            Selection::over(source.clone(), cursor, query, formats, &mut on_progress, is_cancelled)?;
        match &request.rest {
            Some(rest) => selection.cursor.set_bounds(rest.bounds.clone()),
            None => selection.narrow(*count, &mut on_progress, is_cancelled)?,
        }
        let ((survey, tally), gaps) = Survey::take(&selection, on_progress, is_cancelled)?.into_parts();

        // Damaged and deleted records stay so, and the rest is still worth copying.
        let gap = if gaps.may_close() { Remark::Obstacle } else { Remark::Change };
        let mut remarks = Vec::from_iter(gaps.describe().map(gap));
        remarks.extend(
            tally.describe_unsearched().into_iter().chain(gaps.describe_undecided()).map(Remark::Change),
        );
        let mut destination =
            Destination::plan((&source, &topic), (&target, plan), request, &survey, &mut remarks)?;
        if let Some(rest) = &request.rest {
            if destination.is_new {
                return Err(refusal(format!(
                    "Cannot go on: the target has no topic {}, to which the first part was copied.",
                    request.name
                )));
            }
            let change = |(name, value): &(String, Option<String>)| ConfigChange {
                name: name.clone(),
                value: value.clone(),
            };
            destination.later_configs = rest.later_configs.iter().map(change).collect();
            destination.keeps_partitions = rest.keeps_partitions;
            let done = describe_partial(rest.checkpoint.sent, rest.total, false);
            remarks.push(Remark::Fact(format!(
                "This goes on with an earlier copy. {done} Nothing is copied twice."
            )));
        }
        let placement = match &request.rest {
            Some(rest) => rest.checkpoint.placement(&target, request.partitioner, is_cancelled)?,
            None if destination.keeps_partitions => None,
            None => {
                Some(Arc::new(place_keys((&source, &topic), &target, request, &destination, is_cancelled)?))
            }
        };
        remarks
            .extend(placement.as_ref().map(|placement| describe_placement(placement, &destination, &survey)));
        let schemas = Schemas::plan(&source, &target, request, &survey, &mut remarks)?;
        let (source, rest) = ((topic.name, topic.id), request.rest.clone());
        Ok(Self { remarks, span, selection, target, survey, destination, schemas, source, placement, rest })
    }

    pub fn record_count(&self) -> u64 {
        self.survey.count
    }

    pub fn summary(&self) -> String {
        let (amount, size) = (count_of(self.survey.count, "message"), format_size(self.survey.size_bytes()));
        format!(
            "{amount} ({size}) to {} on {}",
            self.destination.topic.name,
            self.target.access().connection.name
        )
    }

    pub fn obstacle(&self) -> Option<&str> {
        self.remarks.iter().find_map(|remark| match remark {
            Remark::Obstacle(reason) => Some(reason.as_str()),
            _ => None,
        })
    }

    /// Whether the person has to choose a partitioner before the copy can be made.
    pub fn needs_partitioner(&self) -> bool {
        self.placement.as_ref().is_some_and(|placement| needs_partitioner(placement, &self.survey))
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

    /// Returns the sentence that says what was done.
    pub fn run(
        &self,
        raises_retention: bool,
        home: &Home,
        on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<String, CopyFailure> {
        let name = &self.destination.topic.name;
        let [source, target] =
            [&self.selection.cluster, &self.target].map(|cluster| &cluster.access().connection.name);
        let not_begun = |cause: &dyn std::fmt::Display| CopyFailure {
            reason: format!("{cause} No message was copied."),
            rest: self.rest.clone().map(Box::new),
        };
        self.obstacle().map_or(Ok(()), |reason| Err(not_begun(&reason)))?;
        let intent = format!("copy messages from {source} to {name} on {target}");
        let entry =
            History::begin(home, &self.target, &intent, Vec::new()).map_err(|error| not_begun(&error))?;
        let mut sender = match self.prepare_target(raises_retention) {
            Ok(sender) => sender,
            Err(error) => {
                // The topic may have been created, or its retention raised.
                let summary = format!("Tried to {intent}. {error}");
                entry
                    .finish(summary, Vec::new(), error.is_unsettled)
                    .unwrap_or_else(|problem| tracing::warn!("{problem}"));
                return Err(not_begun(&error));
            }
        };
        let outcome = self.send(&mut sender, on_progress, is_cancelled);
        let summary =
            format!("Copied {} from {source} to {name} on {target}", count_of(sender.sent, "message"));
        entry.finish_transfer(&summary, outcome.as_ref().err());
        let rest = self.rest_after(sender.checkpoint());
        let shortfall = outcome.map_err(|error| {
            let done = describe_partial(rest.checkpoint.sent, rest.total, error.is_unsettled);
            let waiting =
                Vec::from_iter(rest.later_configs.iter().map(|(name, _)| name.as_str())).join(" and ");
            let waiting = if waiting.is_empty() {
                waiting
            } else {
                format!(" {waiting} will be set once the rest is copied.")
            };
            CopyFailure { reason: format!("{error} {done}{waiting}"), rest: Some(rest.clone().into()) }
        })?;
        match (shortfall, self.alter(self.destination.later_configs.clone())) {
            (_, Err(error)) => Err(CopyFailure {
                reason: format!("{summary}, but its last configs were not set. {error}"),
                rest: Some(rest.into()),
            }),
            (Some(shortfall), _) => Err(format!("{summary}, but that is not all. {shortfall}").into()),
            (None, _) if rest.checkpoint.sent >= rest.total => Ok(summary),
            (None, _) if self.is_source_compacted() => {
                Ok(format!("{summary}. Compaction has removed the rest since the preview"))
            }
            (None, _) => {
                let missing = count_of(rest.total - rest.checkpoint.sent, "message");
                Err(format!("{summary}, but that is not all. The source has changed since the preview, and lacks {missing} now.").into())
            }
        }
    }

    fn is_source_compacted(&self) -> bool {
        let configs = own_configs(&self.selection.cluster, &self.source.0).unwrap_or_default();
        configs.get(CLEANUP_POLICY).is_some_and(|policy| CleanupPolicy::parse(policy).compact)
    }

    fn rest_after(&self, checkpoint: Checkpoint) -> Rest {
        let (mut bounds, keeps_partitions) =
            (self.selection.cursor.bounds(), self.destination.keeps_partitions);
        for (number, offsets) in bounds.offsets.iter_mut().filter(|_| keeps_partitions) {
            offsets.start = checkpoint.last_position(*number, *number).map_or(offsets.start, |last| last + 1);
        }
        let later_configs =
            self.destination.later_configs.iter().map(|change| (change.name.clone(), change.value.clone()));
        Rest {
            source: self.source.clone(),
            span: self.span.clone(),
            bounds,
            checkpoint,
            total: self.rest.as_ref().map_or(self.survey.count, |rest| rest.total),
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
                Ok(true) | Err(ClusterError { trouble: Trouble::Missing | Trouble::Unreachable, .. })
                    if started.elapsed() < REQUEST_TIMEOUT =>
                {
                    std::thread::sleep(Duration::from_millis(100));
                }
                _ => break,
            }
        }
        let mut sender = self.target.sender(&topic.name)?;
        sender.placement.clone_from(&self.placement);
        self.rest.iter().try_for_each(|rest| sender.resume(rest.checkpoint.clone()))?;
        Ok(sender)
    }

    /// Returns what is missing for good, if anything is.
    fn send(
        &self,
        sender: &mut Sender<'_>,
        mut on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Option<String>, ClusterError> {
        let ids = self.schemas.register(&self.target)?;
        let take = |records: Vec<Record>, tally: &Tally| {
            for record in
                records.into_iter().filter(|record| !matches!(record.standing, Standing::Unreadable(_)))
            {
                let origin = Origin { stream: record.partition, position: record.offset };
                let mut record = record.into_exact_copy();
                record.partition = record.partition.filter(|_| self.destination.keeps_partitions);
                ids.rewrite(&mut record, &self.selection.lens);
                sender.push_from(origin, record)?;
            }
            on_progress(tally.progress);
            Ok(())
        };
        let (tally, gaps) = self
            .selection
            .scan(|part: &mut Vec<Record>, record| part.push(record.owned()), take, is_cancelled)?
            .into_parts();
        sender.flush()?;
        if !tally.progress.is_complete() {
            return Err(refusal("The copy was stopped."));
        }
        match tally.shortfall(&gaps) {
            Some(shortfall) if gaps.may_close() => Err(refusal(shortfall)),
            shortfall => Ok(shortfall),
        }
    }
}

/// Keys go where the target has them. An empty target takes the source's partitioner.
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

fn needs_partitioner(placement: &Placement, survey: &Survey) -> bool {
    placement.is_in_doubt() && survey.count > survey.keyless
}

fn describe_placement(placement: &Placement, destination: &Destination, survey: &Survey) -> Remark {
    let partitions = count_of(destination.topic.partitions, "partition");
    let placed = format!("With only {partitions}, messages are placed by their keys");
    match placement.partitioner {
        _ if needs_partitioner(placement, survey) => {
            Remark::Obstacle(format!("{placed}. {} Choose a partitioner.", placement.question()))
        }
        Some(partitioner) => Remark::Change(format!("{placed}, with {}.", partitioner.description())),
        None => Remark::Change(format!("{placed}.")),
    }
}

/// The same cluster, with a registry that needs no login.
pub fn with_registry(cluster: &Cluster, url: &str) -> Cluster {
    let mut access = cluster.access().clone();
    access.connection.registry =
        Some(crate::connections::Registry { url: url.to_owned(), username: String::new() });
    Cluster::new(access)
}
