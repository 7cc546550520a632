//! Controls a sandbox that runs in another process.

use std::time::Duration;

use ureq::http::Response;

use super::{Control, ControlError, ControlRequest, RunDir, RunFile, Status, routes};
use crate::common::limits::{CONTROL_TIMEOUT, FRAME_BYTES_MAX, LONG_CONTROL_TIMEOUT};

pub struct ControlClient {
    agent: ureq::Agent,
    run: RunFile,
    run_dir: RunDir,
}

impl ControlClient {
    /// The sandbox that runs on `run_dir`, once it has answered as the one its run file names.
    /// `None` if none runs there, and an error if one runs but has not answered within `timeout`.
    pub fn find(run_dir: &RunDir, timeout: Duration) -> Result<Option<(Self, Status)>, ControlError> {
        let dir = run_dir.0.display();
        let Some(run) = run_dir.read() else {
            if !run_dir.is_locked() {
                return Ok(None);
            }
            return Err(ControlError::Unreachable(format!(
                "it is running on {dir}, but run.json in that folder is missing or unreadable; wait if the \
                 sandbox is starting or stopping, free some space if the disk is full, and run this command \
                 as the user who started the sandbox"
            )));
        };
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        let client = Self { agent: config.build().into(), run, run_dir: run_dir.clone() };
        match client.status_within(timeout) {
            Ok(status) => Ok(Some((client, status))),
            Err(_) if !run_dir.is_locked() => Ok(None),
            Err(ControlError::Unreachable(cause)) => {
                let process =
                    client.run.process_id.map_or("its process".into(), |id| format!("process {id}"));
                Err(ControlError::Unreachable(format!(
                    "{process} is running the sandbox on {dir}, but may be suspended or very busy \
                     ({cause}); resume it with `fg` \
                     or `kill -CONT`, or wait for it with `hubdeck status --wait 1m`"
                )))
            }
            Err(refused) => Err(refused),
        }
    }

    fn status_within(&self, timeout: Duration) -> Result<Status, ControlError> {
        let request = self.agent.get(self.url(routes::STATUS)?).header("Authorization", self.authorization());
        let answer = request.config().timeout_global(Some(timeout)).build().call();
        let status: Status = accepted(answer)?.read_json().map_err(unreachable)?;
        if status.cluster_id != self.run.cluster_id {
            return Err(ControlError::Unreachable("another sandbox has taken its port".to_owned()));
        }
        Ok(status)
    }

    /// False also when another sandbox has since taken over the folder.
    pub fn is_running(&self) -> bool {
        self.run_dir.read().is_some_and(|run| run.token == self.run.token)
    }

    fn url(&self, route: &str) -> Result<String, ControlError> {
        if !self.is_running() {
            return Err(ControlError::Unreachable("it has stopped".to_owned()));
        }
        Ok(format!("http://127.0.0.1:{}{route}", self.run.control_port))
    }

    fn authorization(&self) -> String {
        format!("Bearer {}", self.run.token)
    }
}

fn unreachable(error: ureq::Error) -> ControlError {
    ControlError::Unreachable(match error {
        ureq::Error::Timeout(_) => "the request timed out".to_owned(),
        error => error.to_string(),
    })
}

fn accepted(response: Result<Response<ureq::Body>, ureq::Error>) -> Result<ureq::Body, ControlError> {
    let (head, mut body) = response.map_err(unreachable)?.into_parts();
    if head.status.is_success() {
        return Ok(body);
    }
    Err(ControlError::Refused(body.read_to_string().map_err(unreachable)?))
}

impl Control for ControlClient {
    fn status(&self) -> Result<Status, ControlError> {
        self.status_within(CONTROL_TIMEOUT)
    }

    fn call(&self, request: ControlRequest) -> Result<serde_json::Value, ControlError> {
        let timeout = if matches!(request, ControlRequest::Stop | ControlRequest::Traffic { .. }) {
            CONTROL_TIMEOUT
        } else {
            LONG_CONTROL_TIMEOUT
        };
        let post = self.agent.post(self.url(routes::REQUEST)?).header("Authorization", self.authorization());
        let answer = post.config().timeout_global(Some(timeout)).build().send_json(request);
        accepted(answer)?.with_config().limit(FRAME_BYTES_MAX as u64).read_json().map_err(unreachable)
    }
}
