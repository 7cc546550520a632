//! What a person can do with the sandbox beyond what any cluster offers.

pub mod copy;
mod copy_form;
mod fault_form;
mod keys;
mod lifecycle;
mod plan_form;
mod settings_form;
mod supervisor;
mod traffic;
mod transfers;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use copy::{CopyPlan, CopyRequest};
pub use copy_form::{CopyForm, Extent};
pub use fault_form::{FaultForm, FaultKind};
pub use keys::KeyInHand;
pub use plan_form::PlanForm;
pub use settings_form::SandboxForm;
pub use supervisor::{RunningSandbox, SandboxState};
pub use traffic::{ClientRow, TrafficView};
use transfers::own_configs;
pub use transfers::{Followed, TopicsExport};

use super::jobs::Jobs;
use super::slot::Slot;
use super::{ClusterKey, Command, Console, SandboxSettings, Task, TaskState};
use crate::cluster::Access;
use crate::configs::PlanRules;
use crate::connections::{Connection, Protocol, Registry, Secret};
use crate::control::{self, Control, DEFAULT_SPACE, Kit, Loss, Order, SpaceStatus, Status};
use crate::sandbox::SandboxOptions;
use supervisor::Supervisor;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SandboxPage {
    Keys,
    Traffic,
    Faults,
    Snapshots,
}

impl SandboxPage {
    pub fn title(self) -> &'static str {
        match self {
            Self::Keys => "Keys",
            Self::Traffic => "Traffic",
            Self::Faults => "Faults",
            Self::Snapshots => "Snapshots",
        }
    }
}

pub enum SandboxCommand {
    Start,
    StartOnFreePort,
    Configure(SandboxSettings, Task),
    /// With the sentence that says it was done.
    Tell(Order, String, Task),
    CreateSpace {
        name: String,
        plan: PlanRules,
        task: Task,
    },
    DeleteSpace(SpaceStatus, Task),
    CreateKey {
        space: SpaceStatus,
        name: String,
        answer: Reply<KeyInHand>,
    },
    /// Reads it from the keyring.
    UnlockKey {
        space: SpaceStatus,
        user: String,
        answer: Reply<KeyInHand>,
    },
    RevokeKey {
        user: String,
        task: Task,
    },
    SaveKit {
        kit: Box<Kit>,
        dir: PathBuf,
        replaces: bool,
        task: Task,
    },
    PreviewFastForward {
        space: Option<String>,
        ms: i64,
        answer: Reply<Vec<Loss>>,
    },
    /// From the cluster in view.
    PreviewCopy(ClusterKey, Box<CopyRequest>, Followed<Arc<CopyPlan>>),
    Copy {
        plan: Arc<CopyPlan>,
        raises_retention: bool,
        job: Followed<Option<copy::CopyFailure>>,
    },
    ExportTopics(TopicsExport, Task),
    PauseTraffic(bool),
    ClearTraffic,
}

impl From<SandboxCommand> for Command {
    fn from(command: SandboxCommand) -> Self {
        Self::Sandbox(command)
    }
}

/// Where a dialog finds what it asked for, or why that failed.
pub type Reply<T> = Slot<Result<T, String>>;

pub struct Tools {
    pub traffic: TrafficView,
    options: SandboxOptions,
    supervisor: Supervisor,
    /// The keys of an ephemeral sandbox, by user. In the keyring they would outlive it.
    fleeting_keys: HashMap<String, control::Secret>,
    /// To be opened as soon as the sandbox lists it.
    new_space: Option<String>,
}

impl Tools {
    pub(super) fn start(jobs: &Jobs, options: SandboxOptions) -> Self {
        let (traffic, fleeting_keys) = Default::default();
        Self {
            traffic,
            supervisor: Supervisor::start(jobs, options.clone()),
            options,
            fleeting_keys,
            new_space: None,
        }
    }
}

/// How the console reaches a space, which it then treats as any cluster.
pub fn sandbox_access(status: &Status, space: &str) -> Result<Access, String> {
    let space = &status.named_space(space)?.name;
    let connection = Connection {
        name: if space == DEFAULT_SPACE { "Sandbox" } else { space }.to_owned(),
        bootstrap: vec![status.console.bootstrap.clone()],
        protocol: Protocol::SaslPlaintext,
        username: space.clone(),
        registry: status.console.registry_url.clone().map(|url| Registry { url, username: space.clone() }),
        ..Default::default()
    };
    let secrets = [Secret::Password, Secret::RegistryPassword];
    let secrets = secrets.map(|secret| (secret, status.console.password.0.clone().into()));
    Ok(Access { cluster_id: Some(status.cluster_id.clone()), ..Access::new(connection, secrets.into()) })
}

impl Console {
    pub(super) fn run_sandbox_command(&mut self, command: SandboxCommand) {
        match command {
            SandboxCommand::Start => self.restart_sandbox(),
            SandboxCommand::StartOnFreePort => self.move_to_free_port(),
            SandboxCommand::Configure(settings, task) => self.configure_sandbox(settings, task),
            SandboxCommand::Tell(order, summary, task) => {
                self.order(task, move |control| tell(control, order).map(|()| summary))
            }
            SandboxCommand::CreateSpace { name, plan, task } => {
                let is_new =
                    self.running_sandbox().is_some_and(|running| running.status.named_space(&name).is_err());
                self.tools.new_space = is_new.then(|| name.clone());
                let summary = format!("Created the space {name}");
                self.order(task, move |control| {
                    tell(control, Order::CreateSpace { name, plan }).map(|()| summary)
                });
            }
            SandboxCommand::DeleteSpace(space, task) => {
                let (users, summary) =
                    (space.keys.into_iter().map(|key| key.user), format!("Deleted the space {}", space.name));
                self.end_keys(Order::DeleteSpace { name: space.name }, users.collect(), summary, task);
            }
            SandboxCommand::CreateKey { space, name, answer } => self.create_key(space, name, answer),
            SandboxCommand::UnlockKey { space, user, answer } => self.unlock_key(space, user, answer),
            SandboxCommand::RevokeKey { user, task } => {
                self.end_keys(
                    Order::RevokeKey { user: user.clone() },
                    vec![user],
                    "Revoked the key".to_owned(),
                    task,
                );
            }
            SandboxCommand::SaveKit { kit, dir, replaces, task } => self.order(task, move |_| {
                let existing = Kit::existing_files(&dir);
                if !replaces && !existing.is_empty() {
                    return Err(format!(
                        "That folder already has {}. Choose another, or replace them.",
                        existing.join(", ")
                    ));
                }
                kit.save(&dir).map(|()| format!("Saved the settings in {}", dir.display()))
            }),
            SandboxCommand::PreviewFastForward { space, ms, answer } => {
                let order = Order::FastForward { space, ms, is_preview: true };
                self.inquire(answer, |control| control.ask(order).map_err(|error| error.to_string()));
            }
            SandboxCommand::PauseTraffic(is_paused) => self.tools.traffic.pause(is_paused),
            SandboxCommand::PreviewCopy(target, request, job) => self.preview_copy(target, *request, job),
            SandboxCommand::Copy { plan, raises_retention, job } => {
                self.copy_topic(plan, raises_retention, job)
            }
            SandboxCommand::ExportTopics(export, task) => self.export_topics(export, task),
            SandboxCommand::ClearTraffic => self.tools.traffic.clear(),
        }
    }

    pub(super) fn ensure_tools(&mut self) {
        self.ensure_traffic();
    }

    fn control(&self) -> Result<Arc<dyn Control>, String> {
        let running = self.running_sandbox().ok_or("The sandbox is not running. Start it first.")?;
        Ok(running.control.clone())
    }

    /// `work` returns the sentence that says it was done.
    fn order(
        &mut self,
        task: Task,
        work: impl FnOnce(&Sandboxed) -> Result<String, String> + Send + 'static,
    ) {
        let control = self.control();
        task.set(TaskState::Working);
        self.jobs.start_to_the_end(move |reporter| {
            let outcome = control.and_then(|control| work(&*control));
            reporter.report(move |console| {
                console.tools.supervisor.report_now();
                console.conclude(task, outcome);
            });
        });
    }

    fn inquire<T: Send + 'static>(
        &self,
        answer: Reply<T>,
        work: impl FnOnce(&Sandboxed) -> Result<T, String> + Send + 'static,
    ) {
        let control = self.control();
        self.jobs.start_to_the_end(move |reporter| {
            let outcome = control.and_then(|control| work(&*control));
            reporter.report(move |_| answer.put(outcome));
        });
    }

    pub fn running_sandbox(&self) -> Option<&RunningSandbox> {
        match &self.sandbox {
            SandboxState::Running(running) => Some(running),
            _ => None,
        }
    }

    pub fn space(&self, key: ClusterKey) -> Option<&SpaceStatus> {
        let ClusterKey::Sandbox(id) = key else { return None };
        self.running_sandbox()?.status.space(id)
    }

    /// The plan of the space in view.
    pub fn plan(&self) -> Option<PlanRules> {
        self.space(self.cluster_key).map(|space| space.plan)
    }

    pub(super) fn space_title(&self) -> &str {
        let space = self.space(self.cluster_key).filter(|space| space.name != DEFAULT_SPACE);
        space.map_or("Sandbox", |space| &space.name)
    }

    pub(super) fn space_access(&self, key: ClusterKey) -> Option<Access> {
        sandbox_access(&self.running_sandbox()?.status, &self.space(key)?.name).ok()
    }
}

type Sandboxed = dyn Control;

fn tell(control: &Sandboxed, order: Order) -> Result<(), String> {
    control.tell(order).map_err(|error| error.to_string())
}
