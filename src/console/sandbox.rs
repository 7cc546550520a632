//! The console's commands for the sandbox.

use std::net::TcpListener;

use super::{ClusterKey, Console, Level, RunningSandbox, SandboxSettings, SandboxState, Task, TaskState};
use crate::configs::{Plan, PlanRules};
use crate::control::DEFAULT_SPACE;
use crate::sandbox::Sandbox;

impl Console {
    pub fn running_sandbox(&self) -> Option<&RunningSandbox> {
        match &self.sandbox {
            SandboxState::Running(running) => Some(running),
            _ => None,
        }
    }

    /// The plan of the cluster in view, if it is known to have one.
    pub fn plan(&self) -> Option<PlanRules> {
        self.running_sandbox().filter(|_| self.cluster_key == ClusterKey::Sandbox)?.plan()
    }

    /// As in force: the remembered settings, with this launch's flags over them.
    pub fn sandbox_settings(&self) -> SandboxSettings {
        self.sandbox_options.settings.clone()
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
        self.sandbox_options
            .data_dir
            .is_none()
            .then(|| "This sandbox is ephemeral, so a restart would lose its data.".to_owned())
    }

    /// Lets the sandbox outlive the window.
    pub fn release_sandbox(&self) -> Option<Sandbox> {
        self.supervisor.release()
    }

    pub(super) fn sandbox_changed(&mut self, state: SandboxState) {
        let before = self.running_sandbox().map(|running| running.status.clone());
        self.sandbox = state;
        let now = self.running_sandbox().map(|running| &running.status);
        match before.as_ref().zip(now) {
            Some((before, now))
                if before.local_bootstrap == now.local_bootstrap && before.cluster_id == now.cluster_id =>
            {
                if before.changes != now.changes {
                    self.refresh(ClusterKey::Sandbox);
                }
            }
            _ => self.forget_cluster(ClusterKey::Sandbox),
        }
        let Some(running) = self.running_sandbox() else { return };
        let (in_force, is_ours) = (running.status.settings.clone(), running.is_ours);
        if !is_ours && in_force != self.sandbox_options.settings {
            self.notify(
                Level::Info,
                "This window has joined a running sandbox, which keeps its own port and settings",
            );
        }
        (self.sandbox_options.settings, self.sandbox_options.plan) = (in_force, None);
    }

    pub(super) fn restart_sandbox(&mut self) {
        self.sandbox_changed(SandboxState::Starting);
        self.supervisor.restart(self.sandbox_options.clone());
    }

    /// Remembered, so that programs find the sandbox at the same address next time.
    pub(super) fn move_to_free_port(&mut self) {
        const CANDIDATES: std::ops::Range<u16> = 19092..19192;
        let bind = self.sandbox_options.settings.bind;
        let port = CANDIDATES.into_iter().find(|port| TcpListener::bind((bind, *port)).is_ok()).unwrap_or(0);
        self.sandbox_options.settings.port = port;
        if self.sandbox_options.data_dir.is_some() {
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
            let outcome = control.set_plan(DEFAULT_SPACE, plan).map_err(|error| error.to_string()).map(
                |()| match plan {
                    Plan::Open => "The sandbox now behaves as plain Kafka".to_owned(),
                    Plan::MessageHub => "The sandbox now has Message Hub's limits".to_owned(),
                },
            );
            reporter.report(move |console| {
                console.supervisor.report_now();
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
        self.sandbox_options.settings = settings.clone();
        self.sandbox_options.plan = plan.or(self.sandbox_options.plan);
        self.change_settings(move |stored| stored.sandbox = settings.clone());
        self.restart_sandbox();
        task.set(TaskState::Done(String::new()));
    }
}
