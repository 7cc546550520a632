//! The job that starts the sandbox, or joins one in another process, and reports how it is doing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Instant;

use super::jobs::{Jobs, Reporter};
use crate::common::control::{self, Control, ControlClient, DEFAULT_SPACE, RunDir, Status};
use crate::common::limits::{FIND_TIMEOUT, SANDBOX_STATUS_INTERVAL};
use crate::server::sandbox::{Sandbox, SandboxError, SandboxOptions};

pub enum SandboxState {
    Starting,
    Running(Box<RunningSandbox>),
    /// Stopped by `hubdeck stop`.
    Stopped,
    Failed(SandboxError),
}

#[derive(Clone)]
pub struct RunningSandbox {
    pub status: Status,
    /// False if it runs in another process.
    pub is_ours: bool,
    pub bytes_in_per_second: u64,
    pub control: Arc<dyn Control>,
}

enum SupervisorRequest {
    Restart(Box<SandboxOptions>),
    Report,
    Release(mpsc::Sender<Sandbox>),
}

pub struct Supervisor {
    requests: mpsc::Sender<SupervisorRequest>,
    has_joined: Arc<AtomicBool>,
}

impl Supervisor {
    pub fn start(jobs: &Jobs, options: SandboxOptions) -> Self {
        let (requests, inbox) = mpsc::channel();
        let supervisor = Self { requests, has_joined: Arc::default() };
        let has_joined = supervisor.has_joined.clone();
        jobs.start_detached(move |reporter| {
            let measured_at = Instant::now();
            Worker {
                reporter,
                options,
                has_joined,
                own: None,
                control: None,
                awaits_lock: false,
                last: None,
                measured_at,
            }
            .run(&inbox);
        });
        supervisor
    }

    pub fn restart(&self, options: SandboxOptions) {
        let _ = self.requests.send(SupervisorRequest::Restart(Box::new(options)));
    }

    pub fn report_now(&self) {
        let _ = self.requests.send(SupervisorRequest::Report);
    }

    /// Ends the watch, and hands over the sandbox if it runs in this process.
    pub fn release(&self) -> Option<Sandbox> {
        // The other process may be suspended, and the watch stuck waiting for it.
        if self.has_joined.load(Ordering::Relaxed) {
            return None;
        }
        let (handover, handed) = mpsc::channel();
        self.requests.send(SupervisorRequest::Release(handover)).ok()?;
        handed.recv().ok()
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        // Dropped here, so that its clean stop is over before the process ends.
        drop(self.release());
    }
}

struct Worker<'a> {
    reporter: &'a Reporter,
    options: SandboxOptions,
    has_joined: Arc<AtomicBool>,
    /// A sandbox that is stopping keeps its lock for a while after it stops responding.
    awaits_lock: bool,
    own: Option<Sandbox>,
    control: Option<Arc<dyn Control>>,
    /// The last reported status, and the incoming bytes per second.
    last: Option<(Status, u64)>,
    measured_at: Instant,
}

impl Worker<'_> {
    fn run(mut self, requests: &mpsc::Receiver<SupervisorRequest>) {
        self.start();
        loop {
            self.poll();
            match requests.recv_timeout(SANDBOX_STATUS_INTERVAL) {
                Ok(SupervisorRequest::Restart(options)) => {
                    self.options = *options;
                    self.start();
                }
                Ok(SupervisorRequest::Report) | Err(RecvTimeoutError::Timeout) => {}
                Ok(SupervisorRequest::Release(handover)) => {
                    if let Some(sandbox) = self.own {
                        let _ = handover.send(sandbox);
                    }
                    return;
                }
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn start(&mut self) {
        self.disconnect(SandboxState::Starting);
        self.awaits_lock = false;
        self.join_or_start();
    }

    fn join_or_start(&mut self) {
        if !self.join() {
            match Sandbox::start(self.options.clone()) {
                Ok(sandbox) => (self.control, self.own) = (Some(sandbox.control()), Some(sandbox)),
                Err(SandboxError::Locked { .. }) if self.awaits_lock => return,
                Err(error) => {
                    self.awaits_lock = matches!(error, SandboxError::Locked { .. });
                    return self.disconnect(SandboxState::Failed(error));
                }
            }
        }
        self.awaits_lock = false;
        self.apply_plan();
    }

    /// `--plan` is applied only once. Later restarts keep the plan that the space has by then.
    fn apply_plan(&mut self) {
        if let Some(control) = &self.control
            && let Some(plan) = self.options.plan.take()
            && control.status().is_ok_and(|status| status.spaces[0].plan.plan() != plan)
            && let Err(error) = control.execute(control::ControlRequest::SetPlan {
                space: DEFAULT_SPACE.to_owned(),
                plan: plan.into(),
            })
        {
            tracing::warn!("the plan was not changed: {error}");
        }
    }

    fn join(&mut self) -> bool {
        let find = |dir| ControlClient::find(&RunDir(dir), FIND_TIMEOUT).ok().flatten();
        let found = self.options.data_dir.clone().and_then(find);
        self.has_joined.store(found.is_some(), Ordering::Relaxed);
        let Some((client, status)) = found else { return false };
        // Copy its settings, so that clients notice no difference if this process takes over.
        self.options.settings = status.settings.pinned_to(&status.addresses);
        self.control = Some(Arc::new(client));
        true
    }

    fn disconnect(&mut self, state: SandboxState) {
        (self.control, self.last) = (None, None);
        self.reporter.report(move |console| console.sandbox_changed(state));
        self.own = None;
    }

    /// Reports only a change, so that a quiet sandbox never makes the window draw.
    fn poll(&mut self) {
        if self.own.as_ref().is_some_and(|sandbox| *sandbox.stop_requests().borrow()) {
            return self.disconnect(SandboxState::Stopped);
        }
        if self.awaits_lock {
            self.join_or_start();
        } else if self.control.is_none() {
            self.join();
        }
        let Some(control) = self.control.clone() else { return };
        let Ok(status) = control.status() else {
            // The other process has exited, so this process takes over.
            return self.start();
        };
        let elapsed =
            std::mem::replace(&mut self.measured_at, Instant::now()).elapsed().max(SANDBOX_STATUS_INTERVAL);
        let added = self.last.as_ref().map_or(0, |(last, _)| status.bytes_in.saturating_sub(last.bytes_in));
        let bytes_in_per_second = (added as f64 / elapsed.as_secs_f64()) as u64;
        let current = Some((status.clone(), bytes_in_per_second));
        if self.last != current {
            self.last = current;
            let running =
                RunningSandbox { status, is_ours: self.own.is_some(), bytes_in_per_second, control };
            self.reporter
                .report(move |console| console.sandbox_changed(SandboxState::Running(running.into())));
        }
    }
}
