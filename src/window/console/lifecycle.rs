//! Starting the sandbox, changing its settings, and reacting to changes in its state.

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;

use super::notices::Level;
use super::page::Page;
use super::sandbox::{SandboxControl, send_request};
use super::supervisor::SandboxState;
use super::task::{Task, TaskState};
use super::{ClusterKey, Console};
use crate::common::control::{ControlRequest, SandboxSettings, Status};
use crate::server::sandbox::Sandbox;

impl Console {
    /// The settings in effect: the saved settings, overridden by the flags of this launch.
    pub fn sandbox_settings(&self) -> SandboxSettings {
        self.host.options.settings.clone()
    }

    /// Why the sandbox cannot be restarted with other settings, or `None` if it can.
    pub fn restart_disabled_reason(&self) -> Option<String> {
        let running = self.running_sandbox()?;
        if !running.is_ours {
            return Some(format!(
                "The sandbox is running in another process ({}), so its settings cannot be changed from this window.",
                running.status.process_id
            ));
        }
        self.is_sandbox_ephemeral()
            .then(|| "This sandbox is ephemeral, so a restart would lose its data.".to_owned())
    }

    pub fn is_sandbox_ephemeral(&self) -> bool {
        self.host.options.data_dir.is_none()
    }

    /// Lets the sandbox outlive the window.
    pub fn release_sandbox(&self) -> Option<Sandbox> {
        self.host.supervisor.release()
    }

    pub fn sandbox_changed(&mut self, state: SandboxState) {
        let status_of = |console: &Self| console.running_sandbox().map(|running| running.status.clone());
        let before = status_of(self);
        self.sandbox = state;
        let now = status_of(self);
        self.sync_spaces(before.as_ref(), now.as_ref());
        let Some(now) = now else { return };
        let is_new = |notice: &&String| before.as_ref().is_none_or(|before| !before.notices.contains(notice));
        for notice in now.notices.iter().filter(is_new) {
            self.notify(Level::Warning, notice);
        }
        for space in &now.spaces {
            // A refusal under the old plan no longer says what the space does.
            if before
                .as_ref()
                .and_then(|before| before.space(space.id))
                .is_some_and(|old| old.plan != space.plan)
            {
                self.notices.retain(|notice| notice.refused_by != Some(space.id));
            }
            let known = before.as_ref().and_then(|before| before.space(space.id)?.refusals.last());
            if let Some(latest) = space.refusals.last().filter(|latest| known != Some(*latest)) {
                self.notify_refusal(space.id, latest);
            }
        }
        if before.is_none() {
            self.announce_joining(&now);
        }
        (self.host.options.settings, self.host.options.plan) = (now.settings, None);
    }

    fn announce_joining(&mut self, now: &Status) {
        if self.running_sandbox().is_some_and(|running| !running.is_ours)
            && now.settings != self.host.options.settings
        {
            self.notify(
                Level::Info,
                "This window connected to a sandbox that was already running. That sandbox keeps its own port and settings",
            );
        }
    }

    fn sync_spaces(&mut self, before: Option<&Status>, now: Option<&Status>) {
        let both = before.zip(now);
        let same_sandbox =
            both.filter(|(before, now)| before.console == now.console && before.generation == now.generation);
        for key in Vec::from_iter(self.clusters.keys().copied().filter(|key| key.is_sandbox())) {
            match same_sandbox.filter(|_| self.space(key).is_some()) {
                Some((before, now)) if before.changes != now.changes => self.refresh(key),
                Some(_) => {}
                None => self.forget_cluster(key),
            }
        }
        let Some(now) = now else { return };
        if let Some(space) = self.host.new_space.as_ref().and_then(|name| now.named_space(name).ok()) {
            self.host.new_space = None;
            self.go(ClusterKey::Sandbox(space.id), Page::TOPICS);
        } else if self.cluster_key.is_sandbox() && self.space(self.cluster_key).is_none() {
            self.go(ClusterKey::SANDBOX, Page::TOPICS);
        }
    }

    pub fn restart_sandbox(&mut self) {
        self.sandbox_changed(SandboxState::Starting);
        self.host.supervisor.restart(self.host.options.clone());
    }

    /// The new port is saved, so that programs find the sandbox at the same address next time.
    pub fn move_to_free_port(&mut self) {
        const CANDIDATES: std::ops::Range<u16> = 19092..19192;
        let SandboxState::Failed(crate::server::sandbox::SandboxError::PortBusy { address, .. }) =
            self.sandbox
        else {
            return;
        };
        let mut settings = self.sandbox_settings();
        let taken: Vec<u16> = settings.ports_mut().map(|port| *port).collect();
        let is_free = |port: &u16| !taken.contains(port) && TcpListener::bind((address.ip(), *port)).is_ok();
        let free = CANDIDATES.into_iter().find(is_free).unwrap_or(0);
        if let Some(port) = settings.ports_mut().find(|port| **port == address.port()) {
            *port = free;
        }
        self.start_with(settings);
    }

    pub fn configure_sandbox(&mut self, settings: SandboxSettings, task: Task) {
        if settings == self.sandbox_settings() && self.running_sandbox().is_some() {
            return task.set(TaskState::Done(String::new()));
        }
        let in_use = self
            .running_sandbox()
            .map(|running| running.status.settings.clone().pinned_to(&running.status.addresses));
        let (options, control) = (self.host.options.clone().with(settings), self.control().ok());
        task.set(TaskState::Working);
        // Check the settings first, so that a mistake does not stop a working sandbox.
        self.jobs.start_detached(move |reporter| {
            let outcome = options.check_start(in_use).and_then(|settings| {
                let check = |(control, path): (Arc<SandboxControl>, PathBuf)| {
                    send_request(&*control, ControlRequest::CheckTopicsFile { path })
                };
                control.zip(settings.topics_file.clone()).map_or(Ok(()), check).map(|()| settings)
            });
            reporter.report(move |console| match outcome {
                Ok(settings) => {
                    console.start_with(settings);
                    task.set(TaskState::Done(String::new()));
                }
                Err(reason) => console.finish_task(task, Err(reason)),
            });
        });
    }

    fn start_with(&mut self, settings: SandboxSettings) {
        let before = std::mem::replace(&mut self.host.options.settings, settings.clone());
        if !self.is_sandbox_ephemeral() {
            self.change_settings(move |stored| {
                stored.sandbox = stored.sandbox.with_edits(&before, &settings)
            });
        }
        self.restart_sandbox();
    }
}
