//! The window's long jobs for the sandbox: copying a topic, and exporting a topics file.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Reply;
use super::copy::{CopyFailure, CopyPlan, CopyRequest};
use crate::cluster::{Cluster, ClusterError, Progress, Record, Resource, Topic};
use crate::configs::units::count_of;
use crate::configs::{CLEANUP_POLICY, CleanupPolicy, ConfigMap, topic_key};
use crate::console::browser::{Selection, refusal};
use crate::console::jobs::Reporter;
use crate::console::{ClusterKey, Console, Level, Task, TaskState};
use crate::control::topics_file::{self, SeedRecord, SeedTopic};
use crate::limits::{REPORT_INTERVAL, TOPICS_FILE_BYTES_MAX};

/// A job that a dialog follows. Dropping the dialog's copy stops the job.
pub struct Followed<T> {
    pub answer: Reply<T>,
    progress: Arc<Mutex<Progress>>,
    is_stopped: Arc<AtomicBool>,
}

impl<T> Default for Followed<T> {
    fn default() -> Self {
        Self { answer: Reply::default(), progress: Arc::default(), is_stopped: Arc::default() }
    }
}

impl<T> Clone for Followed<T> {
    fn clone(&self) -> Self {
        Self {
            answer: self.answer.clone(),
            progress: self.progress.clone(),
            is_stopped: self.is_stopped.clone(),
        }
    }
}

impl<T> Followed<T> {
    pub fn progress(&self) -> Progress {
        *self.progress.lock()
    }

    /// Asks the job to end early. It still answers.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    fn is_dropped(&self) -> bool {
        Arc::strong_count(&self.progress) == 1
    }

    fn reporting_to<'a>(&'a self, reporter: &'a Reporter) -> impl FnMut(Progress) + 'a {
        let mut woken = Instant::now();
        move |progress| {
            *self.progress.lock() = progress;
            if woken.elapsed() >= REPORT_INTERVAL {
                woken = Instant::now();
                reporter.report(|_| {});
            }
        }
    }
}

pub struct TopicsExport {
    pub path: PathBuf,
    pub topics: Vec<Topic>,
    /// The newest of each topic.
    pub records_each: u64,
}

impl Console {
    pub(super) fn preview_copy(
        &mut self,
        target: ClusterKey,
        request: CopyRequest,
        followed: Followed<Arc<CopyPlan>>,
    ) {
        /// Typing asks anew with each letter, and only the last should read a production topic.
        const PAUSE: Duration = Duration::from_millis(300);
        let (source, plan) = (self.opener(self.cluster_key), self.space(target).map(|space| space.plan));
        let target = self.opener(target);
        self.jobs.start_to_the_end(move |reporter| {
            std::thread::sleep(PAUSE);
            let is_cancelled = || followed.is_dropped();
            if !is_cancelled() {
                let prepare = || {
                    CopyPlan::prepare(
                        [source()?, target()?],
                        plan,
                        &request,
                        followed.reporting_to(reporter),
                        &is_cancelled,
                    )
                };
                let outcome = prepare().map(Arc::new).map_err(|error| error.message);
                reporter.report(move |_| followed.answer.put(outcome));
            }
        });
    }

    pub(super) fn copy_topic(
        &mut self,
        plan: Arc<CopyPlan>,
        raises_retention: bool,
        followed: Followed<Option<CopyFailure>>,
    ) {
        let home = self.home.clone();
        self.jobs.start_to_the_end(move |reporter| {
            let must_stop = || followed.is_dropped() || followed.is_stopped.load(Ordering::Relaxed);
            let outcome = plan.run(raises_retention, &home, followed.reporting_to(reporter), &must_stop);
            reporter.report(move |console| {
                match &outcome {
                    Ok(summary) => console.notify(Level::Success, summary),
                    Err(failure) if followed.is_dropped() => console.notify(Level::Warning, &failure.reason),
                    Err(_) => {}
                }
                followed.answer.put(Ok(outcome.err()));
                console.refresh(console.cluster_key);
            });
        });
    }

    pub(super) fn export_topics(&mut self, export: TopicsExport, task: Task) {
        let cluster = self.opener(self.cluster_key);
        task.set(TaskState::Working);
        self.jobs.start_to_the_end(move |reporter| {
            let outcome = cluster().and_then(|cluster| export.run(&cluster)).map_err(|error| error.message);
            reporter.report(move |console| console.conclude(task, outcome));
        });
    }
}

impl TopicsExport {
    fn run(&self, cluster: &Arc<Cluster>) -> Result<String, ClusterError> {
        let (mut seeds, mut room) = (Vec::new(), TOPICS_FILE_BYTES_MAX / 2);
        for topic in &self.topics {
            let mut configs = own_configs(cluster, &topic.name)?;
            configs.retain(|name, _| topic_key(name).is_some());
            let records = self.newest_records(cluster, &topic.name, &mut room)?;
            seeds.push(SeedTopic {
                name: topic.name.clone(),
                partitions: Some(topic.partitions.len() as i32),
                configs,
                records,
                line: 0,
            });
        }
        let path = self.path.display();
        let written = crate::home::write_privately(&self.path, topics_file::write(&seeds).as_bytes());
        written.map_err(|error| refusal(format!("Cannot write {path}: {error}. Choose another place.")))?;
        let mut values =
            seeds.iter().flat_map(|seed| &seed.records).filter_map(|record| record.value.as_deref());
        let uses_schemas = values.any(|value| crate::payload::schema_id(value).is_some_and(|(id, _)| id > 0));
        let caveat = if uses_schemas {
            ". Some messages need schemas, which the file does not hold; copying a topic brings those along"
        } else {
            ""
        };
        Ok(format!("Saved {} in {path}{caveat}", count_of(seeds.len(), "topic")))
    }

    /// Without their timestamps, by which they would soon expire.
    fn newest_records(
        &self,
        cluster: &Arc<Cluster>,
        topic: &str,
        room: &mut u64,
    ) -> Result<Vec<SeedRecord>, ClusterError> {
        let mut seeds = Vec::new();
        if self.records_each == 0 {
            return Ok(seeds);
        }
        let mut selection = Selection::open(
            cluster.clone(),
            topic,
            &Default::default(),
            &Default::default(),
            |_| {},
            &|| false,
        )?;
        selection.narrow(Some(self.records_each), drop, &|| false)?;
        let take = |records: Vec<Record>, _: &_| {
            for record in records {
                let too_much =
                    || refusal("The messages are too large for a topics file. Take fewer of each topic.");
                *room = room.checked_sub(record.memory_bytes() as u64).ok_or_else(too_much)?;
                let headers = record.headers.into_iter().map(|header| (header.name, header.value)).collect();
                let (partition, key, value) = (Some(record.partition), record.key, record.value);
                seeds.push(SeedRecord { partition, key, value, headers, ..Default::default() });
            }
            Ok(())
        };
        let (_, gaps) = selection
            .scan(|part: &mut Vec<Record>, record| part.push(record.owned()), take, &|| false)?
            .into_parts();
        gaps.describe().map_or(Ok(seeds), |gaps| Err(refusal(format!("Cannot read all of {topic}. {gaps}"))))
    }
}

/// A topic's overrides that make sense on another cluster, and its policy even if that is inherited.
pub fn own_configs(cluster: &Cluster, topic: &str) -> Result<ConfigMap, ClusterError> {
    let resource = Resource::Topic(topic.to_owned());
    let mut entries = cluster.describe_configs(&resource)?;
    entries.retain(|entry| {
        let is_compacted = entry.name == CLEANUP_POLICY
            && entry.value.as_deref().is_some_and(|policy| CleanupPolicy::parse(policy).compact);
        let is_local = entry.name.ends_with(".throttled.replicas")
            || entry.name.starts_with("remote.")
            || entry.name.starts_with("local.");
        is_compacted || resource.overrides(entry) && !is_local
    });
    Ok(entries.into_iter().filter_map(|entry| Some((entry.name, entry.value?))).collect())
}
