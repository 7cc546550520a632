//! Copying a topic from one cluster to another. The window and `hubdeck copy` share this.

mod destination;
mod schemas;
mod survey;

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::cluster::{
    Cluster, ClusterError, ConfigChange, IsCancelled, Progress, Record, Resource, Sender, Trouble,
};
use crate::configs::units::{count_of, format_count, format_duration, format_size};
use crate::configs::{PlanRules, RETENTION_MS, check_topic_name_rules};
use crate::console::History;
use crate::console::browser::{Formats, Query, Selection, Standing, refusal};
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
    pub query: Query,
    pub formats: Formats,
    /// Only this many, from the end at which the query starts.
    pub count: Option<u64>,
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
    selection: Selection,
    target: Arc<Cluster>,
    survey: Survey,
    destination: Destination,
    schemas: Schemas,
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
        let mut selection =
            Selection::open(source.clone(), &topic.name, query, formats, &mut on_progress, is_cancelled)?;
        selection.narrow(*count, &mut on_progress, is_cancelled)?;
        let ((survey, tally), gaps) = Survey::take(&selection, on_progress, is_cancelled)?.into_parts();

        // Damaged and deleted records stay so, and the rest is still worth copying.
        let gap = if gaps.may_close() { Remark::Obstacle } else { Remark::Change };
        let mut remarks = Vec::from_iter(gaps.describe().map(gap));
        remarks.extend(
            tally.describe_unsearched().into_iter().chain(gaps.describe_undecided()).map(Remark::Change),
        );
        let destination =
            Destination::plan((&source, &topic), (&target, plan), request, &survey, &mut remarks)?;
        let schemas = Schemas::plan(&source, &target, request, &survey, &mut remarks)?;
        Ok(Self { remarks, selection, target, survey, destination, schemas })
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

    /// Returns the sentence that says what was done. So does a failure, after its cause.
    pub fn run(
        &self,
        raises_retention: bool,
        home: &Home,
        on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<String, String> {
        let name = &self.destination.topic.name;
        self.obstacle().map_or(Ok(()), |reason| Err(reason.to_owned()))?;
        let [source, target] =
            [&self.selection.cluster, &self.target].map(|cluster| &cluster.access().connection.name);
        let not_begun = |error: ClusterError| format!("{error} No message was copied.");
        let intent = format!("copy messages from {source} to {name} on {target}");
        let entry = History::begin(home, &self.target, &intent, Vec::new()).map_err(not_begun)?;
        let mut sender = match self.prepare_target(raises_retention) {
            Ok(sender) => sender,
            Err(error) => {
                // The topic may have been created, or its retention raised.
                let summary = format!("Tried to {intent}. {error}");
                entry
                    .finish(summary, Vec::new(), error.is_unsettled)
                    .unwrap_or_else(|problem| tracing::warn!("{problem}"));
                return Err(not_begun(error));
            }
        };
        let outcome = self.send(&mut sender, on_progress, is_cancelled);
        let summary =
            format!("Copied {} from {source} to {name} on {target}", count_of(sender.sent, "message"));
        entry.finish_transfer(&summary, outcome.as_ref().err());
        let settled = self.alter(self.destination.later_configs.clone());
        let so_far = format!(
            "{} of {} are in {name}",
            format_count(sender.sent),
            count_of(self.survey.count, "message")
        );
        match (outcome, settled) {
            (_, _) if is_cancelled() && sender.sent < self.survey.count => {
                Err(format!("The copy was stopped. {so_far}."))
            }
            (Err(error), _) => Err(format!("{error} At least {so_far}.")),
            (Ok(Some(shortfall)), _) => Err(format!("{summary}, but that is not all. {shortfall}")),
            (Ok(None), Err(error)) => Err(format!("{so_far}, but its last configs were not set. {error}")),
            (Ok(None), Ok(())) if sender.sent < self.survey.count => {
                Ok(format!("{summary}; the source has deleted the rest meanwhile"))
            }
            (Ok(None), Ok(())) => Ok(summary),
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
                _ => return self.target.sender(&topic.name),
            }
        }
    }

    fn send(
        &self,
        sender: &mut Sender<'_>,
        mut on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Option<String>, ClusterError> {
        let ids = self.schemas.register(&self.target)?;
        let take = |records: Vec<Record>, tally: &crate::console::browser::Tally| {
            for record in
                records.into_iter().filter(|record| !matches!(record.standing, Standing::Unreadable(_)))
            {
                let mut record = record.into_exact_copy();
                record.partition = record.partition.filter(|_| self.destination.keeps_partitions);
                ids.rewrite(&mut record);
                sender.push(record)?;
            }
            on_progress(tally.progress);
            Ok(())
        };
        let (tally, gaps) = self
            .selection
            .scan(|part: &mut Vec<Record>, record| part.push(record.owned()), take, is_cancelled)?
            .into_parts();
        sender.flush().map(|()| tally.shortfall(&gaps))
    }
}

/// The same cluster, with a registry that needs no login.
pub fn with_registry(cluster: &Cluster, url: &str) -> Cluster {
    let mut access = cluster.access().clone();
    access.connection.registry =
        Some(crate::connections::Registry { url: url.to_owned(), username: String::new() });
    Cluster::new(access)
}
