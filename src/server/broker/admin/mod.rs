//! Kafka's AdminManager: every change to topics and configs, whichever API asks for it.
//!
//! Each call checks everything first. Creation and deletion then go through the purgatory; every
//! other change has reached the disk when its call returns.

mod access;
mod alter;
mod create;
mod delete;
mod describe;
mod loggers;
mod plan;
mod purgatory;
mod refusals;
mod replicas;

use std::sync::Arc;
use std::sync::atomic::AtomicI64;

use parking_lot::MutexGuard;

pub use alter::{Change, Operation};
pub use create::{INTERNAL_TOPICS, NewTopic, check_topic_name};
pub use delete::Target;
pub use describe::{CLIENT_METRICS_RESOURCE, GROUP_RESOURCE, Resource};
pub use purgatory::{Deadline, Unfinished, Work};
pub use refusals::Refusals;

use super::layout::{TOPIC_FILE, folder_name};
use super::partition::Partition;
use super::topic::{Topic, TopicRecord};
use super::{Broker, Principal, Refusal, Space};
use crate::common::configs::Layers;
use crate::common::wire::ErrorCode;
use crate::server::storage::Log;

macro_rules! log {
    ($level:ident, $($text:tt)*) => {
        tracing::$level!(
            target: crate::common::logging::ADMIN_MANAGER,
            "[Admin Manager on Broker 1]: {}",
            format_args!($($text)*)
        )
    };
}

/// One step of the work, for whoever follows it at level TRACE or ALL.
macro_rules! step {
    ($($text:tt)*) => { crate::server::broker::admin::log!(trace, $($text)*) };
}

use {log, step};

pub struct AdminManager<'a> {
    broker: &'a Broker,
    space: &'a Space,
    validate_only: bool,
    caller: Caller,
    /// Counted per request, to bound the memory that one request can take.
    partitions_added: AtomicI64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Caller {
    /// The sandbox itself, as when it reads a topics file.
    Sandbox,
    /// The window or a command, which shows a refusal where the change was asked for.
    Console,
    Anonymous,
    /// May change nothing that other spaces share.
    LoggedIn,
}

impl Broker {
    pub fn admin<'a>(&'a self, space: &'a Space) -> AdminManager<'a> {
        AdminManager {
            broker: self,
            space,
            validate_only: false,
            caller: Caller::Sandbox,
            partitions_added: AtomicI64::new(0),
        }
    }
}

impl<'a> AdminManager<'a> {
    /// Runs every check and stores nothing.
    pub fn validate_only(self, validate_only: bool) -> Self {
        Self { validate_only, ..self }
    }

    pub fn on_behalf_of(self, principal: &Principal) -> Self {
        let caller = match principal {
            Principal::Console => Caller::Console,
            Principal::Key(_) | Principal::User(_) => Caller::LoggedIn,
            Principal::Anonymous => Caller::Anonymous,
        };
        Self { caller, ..self }
    }

    /// Changes run one at a time, so that concurrent requests cannot exceed a quota.
    pub(super) fn take_turn(&self) -> Result<MutexGuard<'a, Layers>, Refusal> {
        let turn = self.broker.admin.lock();
        if self.space.is_closed() {
            let message = "The space was deleted or restored during the request. Connect again.";
            return Err(Refusal::new(ErrorCode::NotController, message));
        }
        Ok(turn)
    }

    /// Logs how a request ended.
    fn report<T>(&self, what: std::fmt::Arguments<'_>, outcome: Result<T, Refusal>) -> Result<T, Refusal> {
        let space = &self.space.name;
        match &outcome {
            Ok(_) if self.validate_only => log!(debug, "Validated {what} in space {space}"),
            Ok(_) => log!(debug, "Accepted {what} in space {space}"),
            Err(refusal) if self.is_notable(refusal) => self.warn(&what.to_string(), refusal),
            Err(refusal) => log!(debug, "Refused {what} in space {space}: {}", refusal.message),
        }
        outcome
    }

    /// Whether a plan with limits has refused the settings that a client asked for.
    fn is_notable(&self, refusal: &Refusal) -> bool {
        use ErrorCode::*;
        let is_about_settings = matches!(
            refusal.code,
            PolicyViolation
                | InvalidConfig
                | InvalidPartitions
                | InvalidReplicationFactor
                | InvalidReplicaAssignment
        );
        is_about_settings
            && !self.validate_only
            && self.caller != Caller::Sandbox
            && self.space.rules().limits().is_some()
    }

    fn warn(&self, what: &str, refusal: &Refusal) {
        let is_shown = self.caller != Caller::Console;
        self.space.report_refusal(what, refusal, is_shown, self.broker.now_ms());
    }

    /// Does the background part of accepted work.
    pub fn finish(&self, batch: &[Arc<Unfinished>]) {
        let (creations, deletions): (Vec<_>, Vec<_>) =
            batch.iter().map(Arc::as_ref).partition(|unfinished| unfinished.work == Work::Creation);
        self.finish_creations(&creations);
        deletions.into_iter().for_each(|deletion| self.finish_deletion(deletion));
        self.broker.activity.note_change();
    }

    fn topic_dir(&self, id: uuid::Uuid) -> std::path::PathBuf {
        self.space.dir.join(folder_name(id))
    }

    /// With the partitions that `record` has beyond those of `existing`. Nothing is stored.
    fn build_topic(&self, id: uuid::Uuid, record: TopicRecord, existing: Option<&Topic>) -> Topic {
        let (mut partitions, placements) =
            existing.map(|topic| (topic.partitions.clone(), topic.placements.clone())).unwrap_or_default();
        let (dir, epoch) = (self.topic_dir(id), record.leader_epoch);
        let added = (partitions.len() as i32..record.partitions)
            .map(|index| Partition::new(Log::empty(&self.broker.files, dir.join(index.to_string()))));
        partitions.extend(added);
        self.space.assemble_topic((id, record), partitions, (placements, epoch))
    }

    fn change_topic(&self, topic: &Topic, record: TopicRecord) -> Result<(), Refusal> {
        if !self.validate_only {
            step!("Storing topic {} with overrides {:?}", record.name, record.overrides.configs);
            self.space.new_topics(&self.broker.files).take_off_list(topic.id)?;
            self.broker.files.write_json(&self.topic_dir(topic.id).join(TOPIC_FILE), &record)?;
            let changed = self.space.put_topic(self.build_topic(topic.id, record, Some(topic)));
            self.broker.settle(self.space, &[changed]);
            self.broker.activity.note_change();
        }
        Ok(())
    }
}
