//! The sandbox's status, and requests from the window to the sandbox.

use std::path::PathBuf;
use std::sync::Arc;

use super::jobs::Jobs;
use super::slot::Slot;
use super::supervisor::{RunningSandbox, SandboxState, Supervisor};
use super::task::{Task, TaskState};
use super::{ClusterKey, Console, Page};
use crate::client::connection::{Access, sandbox_access};
use crate::common::configs::PlanRules;
use crate::common::control::{BrokerStatus, Control, ControlRequest, SpaceStatus};
use crate::server::sandbox::SandboxOptions;

/// The result of a dialog's request, or the reason why the request failed.
pub type Reply<T> = Slot<Result<T, String>>;

pub(super) struct SandboxHost {
    pub options: SandboxOptions,
    pub supervisor: Supervisor,
    /// A newly created space, which is opened as soon as the sandbox lists it.
    pub new_space: Option<String>,
}

impl SandboxHost {
    pub fn start(jobs: &Jobs, options: SandboxOptions) -> Self {
        Self { supervisor: Supervisor::start(jobs, options.clone()), options, new_space: None }
    }
}

impl Console {
    /// `summary` is the message to show on success.
    pub fn send_to_sandbox(&self, request: ControlRequest, summary: String, task: Task) {
        self.run_on_sandbox(task, move |control| send_request(control, request).map(|()| summary));
    }

    pub fn create_space(&mut self, name: String, plan: PlanRules, task: Task) {
        let is_new = self.running_sandbox().is_some_and(|running| running.status.named_space(&name).is_err());
        self.host.new_space = is_new.then(|| name.clone());
        let summary = format!("Created the space {name}");
        self.send_to_sandbox(ControlRequest::CreateSpace { name, plan }, summary, task);
    }

    /// Also goes to the case's topics.
    pub fn open_case(&self, path: PathBuf) {
        let control = self.control();
        self.jobs.start_detached(move |reporter| {
            let open = |control: Arc<dyn Control>| {
                control.query(ControlRequest::OpenCase { path }).map_err(|error| error.to_string())
            };
            let opened: Result<String, String> = control.and_then(open);
            reporter.report(move |console| {
                let status = console.running_sandbox().map(|running| &running.status);
                match opened
                    .as_ref()
                    .ok()
                    .and_then(|name| status?.named_space(name).ok())
                    .map(|space| space.id)
                {
                    Some(id) => console.go(ClusterKey::Sandbox(id), Page::TOPICS),
                    None => console.host.new_space = opened.clone().ok(),
                }
                console.refresh_sandbox_status();
                console.finish_task(
                    Task::default(),
                    opened.map(|space| format!("Opened the case in the space {space}")),
                );
            });
        });
    }

    /// Call this after a request that changes the sandbox's status.
    pub fn refresh_sandbox_status(&self) {
        self.host.supervisor.report_now();
    }

    pub fn control(&self) -> Result<Arc<dyn Control>, String> {
        let running = self.running_sandbox().ok_or("The sandbox is not running. Start it first.")?;
        Ok(running.control.clone())
    }

    /// `work` returns the message to show on success.
    pub fn run_on_sandbox(
        &self,
        task: Task,
        work: impl FnOnce(&SandboxControl) -> Result<String, String> + Send + 'static,
    ) {
        let control = self.control();
        task.set(TaskState::Working);
        self.jobs.start_detached(move |reporter| {
            let outcome = control.and_then(|control| work(&*control));
            reporter.report(move |console| {
                console.refresh_sandbox_status();
                console.finish_task(task, outcome);
            });
        });
    }

    pub fn query_sandbox<T: Send + 'static>(
        &self,
        answer: Reply<T>,
        work: impl FnOnce(&SandboxControl) -> Result<T, String> + Send + 'static,
    ) {
        let control = self.control();
        self.jobs.start_detached(move |reporter| {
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

    /// The simulated brokers of the space in view.
    pub fn simulated_brokers(&self) -> &[BrokerStatus] {
        let in_view = self.running_sandbox().zip(self.space(self.cluster_key));
        in_view.map_or(&[], |(running, space)| running.status.brokers_of(space))
    }

    /// The plan of the space in view.
    pub fn plan(&self) -> Option<PlanRules> {
        self.space(self.cluster_key).map(|space| space.plan)
    }

    pub fn space_access(&self, key: ClusterKey) -> Option<Access> {
        sandbox_access(&self.running_sandbox()?.status, &self.space(key)?.name).ok()
    }
}

pub type SandboxControl = dyn Control;

pub fn send_request(control: &SandboxControl, request: ControlRequest) -> Result<(), String> {
    control.execute(request).map_err(|error| error.to_string())
}
