//! Starting the sandbox, changing how it starts, and following what becomes of it.

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;

use super::{SandboxState, Sandboxed, tell};
use crate::console::{ClusterKey, Console, Level, Page, SandboxSettings, Task, TaskState};
use crate::control::{Order, Status};
use crate::sandbox::Sandbox;

impl Console {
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
        self.is_sandbox_ephemeral()
            .then(|| "This sandbox is ephemeral, so a restart would lose its data.".to_owned())
    }

    pub(in crate::console) fn is_sandbox_ephemeral(&self) -> bool {
        self.tools.options.data_dir.is_none()
    }

    /// Lets the sandbox outlive the window.
    pub fn release_sandbox(&self) -> Option<Sandbox> {
        self.tools.supervisor.release()
    }

    pub(super) fn sandbox_changed(&mut self, state: SandboxState) {
        let status_of = |console: &Self| console.running_sandbox().map(|running| running.status.clone());
        let before = status_of(self);
        self.sandbox = state;
        let now = status_of(self);
        self.follow_spaces(before.as_ref(), now.as_ref());
        let Some(now) = now else { return self.tools.traffic = Default::default() };
        let is_new = |notice: &&String| before.as_ref().is_none_or(|before| !before.notices.contains(notice));
        now.notices.iter().filter(is_new).for_each(|notice| self.notify(Level::Warning, notice));
        for space in &now.spaces {
            let known = before.as_ref().and_then(|before| before.space(space.id)?.refusals.last());
            if let Some(latest) = space.refusals.last().filter(|latest| known != Some(*latest)) {
                self.notify_refusal(space.id, latest);
            }
        }
        if before.is_none() {
            self.announce_joining(&now);
        }
        (self.tools.options.settings, self.tools.options.plan) = (now.settings, None);
    }

    fn announce_joining(&mut self, now: &Status) {
        if self.running_sandbox().is_some_and(|running| !running.is_ours)
            && now.settings != self.tools.options.settings
        {
            self.notify(
                Level::Info,
                "This window has joined a running sandbox, which keeps its own port and settings",
            );
        }
    }

    fn follow_spaces(&mut self, before: Option<&Status>, now: Option<&Status>) {
        let both = before.zip(now);
        let goes_on =
            both.filter(|(before, now)| before.console == now.console && before.generation == now.generation);
        for key in Vec::from_iter(self.clusters.keys().copied().filter(|key| key.is_sandbox())) {
            match goes_on.filter(|_| self.space(key).is_some()) {
                Some((before, now)) if before.changes != now.changes => self.refresh(key),
                Some(_) => {}
                None => self.forget_cluster(key),
            }
        }
        let Some(now) = now else { return };
        if let Some(space) = self.tools.new_space.as_ref().and_then(|name| now.named_space(name).ok()) {
            self.tools.new_space = None;
            self.go(ClusterKey::Sandbox(space.id), Page::Topics);
        } else if self.cluster_key.is_sandbox() && self.space(self.cluster_key).is_none() {
            self.go(ClusterKey::SANDBOX, Page::Topics);
        }
    }

    pub(super) fn restart_sandbox(&mut self) {
        self.sandbox_changed(SandboxState::Starting);
        self.tools.supervisor.restart(self.tools.options.clone());
    }

    /// Remembered, so that programs find the sandbox at the same address next time.
    pub(super) fn move_to_free_port(&mut self) {
        const CANDIDATES: std::ops::Range<u16> = 19092..19192;
        let SandboxState::Failed(crate::sandbox::SandboxError::PortBusy { address, .. }) = self.sandbox
        else {
            return;
        };
        let mut settings = self.sandbox_settings();
        let taken: Vec<u16> = settings.ports_mut().map(|port| *port).collect();
        let is_free = |port: &u16| !taken.contains(port) && TcpListener::bind((address.ip(), *port)).is_ok();
        let free = CANDIDATES.into_iter().find(is_free).unwrap_or(0);
        settings.ports_mut().filter(|port| **port == address.port()).take(1).for_each(|port| *port = free);
        self.start_with(settings);
    }

    pub(super) fn configure_sandbox(&mut self, settings: SandboxSettings, task: Task) {
        if settings == self.sandbox_settings() && self.running_sandbox().is_some() {
            return task.set(TaskState::Done(String::new()));
        }
        let in_use = self
            .running_sandbox()
            .map(|running| running.status.settings.clone().pinned_to(&running.status.addresses));
        let (options, control) = (self.tools.options.clone().with(settings), self.control().ok());
        task.set(TaskState::Working);
        // Tried first, so that a slip does not take down a sandbox that works.
        self.jobs.start_to_the_end(move |reporter| {
            let outcome = options.rehearse(in_use).and_then(|settings| {
                let check = |(control, path): (Arc<Sandboxed>, PathBuf)| {
                    tell(&*control, Order::CheckTopicsFile { path })
                };
                control.zip(settings.topics_file.clone()).map_or(Ok(()), check).map(|()| settings)
            });
            reporter.report(move |console| match outcome {
                Ok(settings) => {
                    console.start_with(settings);
                    task.set(TaskState::Done(String::new()));
                }
                Err(reason) => console.conclude(task, Err(reason)),
            });
        });
    }

    fn start_with(&mut self, settings: SandboxSettings) {
        let before = std::mem::replace(&mut self.tools.options.settings, settings.clone());
        if !self.is_sandbox_ephemeral() {
            self.change_settings(move |stored| {
                stored.sandbox = stored.sandbox.with_edits(&before, &settings)
            });
        }
        self.restart_sandbox();
    }
}
