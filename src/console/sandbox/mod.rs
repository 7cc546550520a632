//! The console's commands for the sandbox.

mod settings_form;
mod supervisor;

use std::net::TcpListener;

pub use settings_form::SandboxForm;
pub use supervisor::{RunningSandbox, SandboxState};

use super::jobs::Jobs;
use super::{ClusterKey, Command, Console, Level, SandboxSettings, Task, TaskState};
use crate::cluster::Access;
use crate::configs::{Plan, PlanRules};
use crate::connections::{Connection, Protocol, Registry, Secret};
use crate::control::{DEFAULT_SPACE, Order, SpaceStatus, Status};
use crate::sandbox::{Sandbox, SandboxOptions};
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
    StartSandbox,
    StartSandboxOnFreePort,
    SetPlan(Plan, Task),
    ConfigureSandbox(SandboxSettings, Option<Plan>, Task),
}

impl From<SandboxCommand> for Command {
    fn from(command: SandboxCommand) -> Self {
        Self::Sandbox(command)
    }
}

pub struct Tools {
    options: SandboxOptions,
    supervisor: Supervisor,
}

impl Tools {
    pub(super) fn start(jobs: &Jobs, options: SandboxOptions) -> Self {
        Self { supervisor: Supervisor::start(jobs, options.clone()), options }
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
            SandboxCommand::StartSandbox => self.restart_sandbox(),
            SandboxCommand::StartSandboxOnFreePort => self.move_to_free_port(),
            SandboxCommand::SetPlan(plan, task) => self.set_plan(plan, task),
            SandboxCommand::ConfigureSandbox(settings, plan, task) => {
                self.configure_sandbox(settings, plan, task)
            }
        }
    }

    pub(super) fn ensure_tools(&mut self) {}

    pub fn space(&self, key: ClusterKey) -> Option<&SpaceStatus> {
        let ClusterKey::Sandbox(id) = key else { return None };
        self.running_sandbox()?.status.space(id)
    }

    pub(super) fn space_title(&self) -> &str {
        self.space(self.cluster_key)
            .filter(|space| space.name != DEFAULT_SPACE)
            .map_or("Sandbox", |space| &space.name)
    }

    pub(super) fn space_access(&self, key: ClusterKey) -> Option<Access> {
        sandbox_access(&self.running_sandbox()?.status, &self.space(key)?.name).ok()
    }

    pub fn running_sandbox(&self) -> Option<&RunningSandbox> {
        match &self.sandbox {
            SandboxState::Running(running) => Some(running),
            _ => None,
        }
    }

    /// The plan of the cluster in view, if it is known to have one.
    pub fn plan(&self) -> Option<PlanRules> {
        self.space(self.cluster_key).map(|space| space.plan)
    }

    /// As in force: the remembered settings, with this launch's flags over them.
    pub fn sandbox_settings(&self) -> SandboxSettings {
        self.tools.options.settings.clone()
    }

    /// Why the sandbox cannot be restarted with other settings, if that is so.
    pub fn restart_obstacle(&self) -> Option<String> {
        let running = self.running_sandbox()?;
        if !running.is_ours {
            return Some(format!(
                "The sandbox runs in process {}, which chose its own addresses.",
                running.status.process_id
            ));
        }
        self.tools
            .options
            .data_dir
            .is_none()
            .then(|| "This sandbox is ephemeral, so a restart would lose its data.".to_owned())
    }

    /// Lets the sandbox outlive the window.
    pub fn release_sandbox(&self) -> Option<Sandbox> {
        self.tools.supervisor.release()
    }

    pub(super) fn sandbox_changed(&mut self, state: SandboxState) {
        let before = self.running_sandbox().map(|running| running.status.clone());
        self.sandbox = state;
        let now = self.running_sandbox().map(|running| &running.status);
        match before.as_ref().zip(now) {
            Some((before, now)) if before.console == now.console && before.generation == now.generation => {
                if before.changes != now.changes {
                    self.refresh(ClusterKey::SANDBOX);
                }
            }
            _ => self.forget_cluster(ClusterKey::SANDBOX),
        }
        let Some(running) = self.running_sandbox() else { return };
        let (in_force, is_ours) = (running.status.settings.clone(), running.is_ours);
        if !is_ours && in_force != self.tools.options.settings {
            self.notify(
                Level::Info,
                "This window has joined a running sandbox, which keeps its own port and settings",
            );
        }
        (self.tools.options.settings, self.tools.options.plan) = (in_force, None);
    }

    pub(super) fn restart_sandbox(&mut self) {
        self.sandbox_changed(SandboxState::Starting);
        self.tools.supervisor.restart(self.tools.options.clone());
    }

    /// Remembered, so that programs find the sandbox at the same address next time.
    pub(super) fn move_to_free_port(&mut self) {
        const CANDIDATES: std::ops::Range<u16> = 19092..19192;
        let bind = self.tools.options.settings.bind;
        let port = CANDIDATES.into_iter().find(|port| TcpListener::bind((bind, *port)).is_ok()).unwrap_or(0);
        self.tools.options.settings.port = port;
        if self.tools.options.data_dir.is_some() {
            self.change_settings(move |stored| stored.sandbox.port = port);
        }
        self.restart_sandbox();
    }

    pub(super) fn set_plan(&mut self, plan: Plan, task: Task) {
        let Some(control) = self.running_sandbox().map(|running| running.control.clone()) else {
            return self.conclude(task, Err("The sandbox is not running. Start it first.".to_owned()));
        };
        task.set(TaskState::Working);
        self.jobs.start_to_the_end(move |reporter| {
            let outcome = control
                .tell(Order::SetPlan { space: DEFAULT_SPACE.to_owned(), plan: plan.into() })
                .map_err(|error| error.to_string())
                .map(|()| match plan {
                    Plan::Open => "The sandbox now behaves as plain Kafka".to_owned(),
                    Plan::MessageHub => "The sandbox now has Message Hub's limits".to_owned(),
                });
            reporter.report(move |console| {
                console.tools.supervisor.report_now();
                console.conclude(task, outcome);
            });
        });
    }

    /// `plan` is given only if it is to change.
    pub(super) fn configure_sandbox(&mut self, settings: SandboxSettings, plan: Option<Plan>, task: Task) {
        if settings == self.sandbox_settings() && self.running_sandbox().is_some() {
            return match plan {
                Some(plan) => self.set_plan(plan, task),
                None => task.set(TaskState::Done(String::new())),
            };
        }
        // Tried first, so that a slip does not take down a sandbox that works.
        let is_ours_now = self
            .running_sandbox()
            .is_some_and(|running| running.status.addresses.port() == Some(settings.port));
        if let Err(error) = TcpListener::bind((settings.bind, if is_ours_now { 0 } else { settings.port })) {
            let reason = format!(
                "Cannot listen on port {} of {} ({}). Choose another.",
                settings.port,
                settings.bind,
                error.kind()
            );
            return self.conclude(task, Err(reason));
        }
        self.tools.options.settings = settings.clone();
        self.tools.options.plan = plan.or(self.tools.options.plan);
        self.change_settings(move |stored| stored.sandbox = settings.clone());
        self.restart_sandbox();
        task.set(TaskState::Done(String::new()));
    }
}
