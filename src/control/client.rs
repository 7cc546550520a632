//! Controls a sandbox that runs in another process.

use ureq::http::Response;

use super::{Control, ControlError, Order, RunDir, RunFile, Status, routes};
use crate::limits::{CONTROL_TIMEOUT, FRAME_BYTES_MAX, ORDER_TIMEOUT};

pub struct ControlClient {
    agent: ureq::Agent,
    run: RunFile,
    run_dir: RunDir,
}

impl ControlClient {
    /// The sandbox that runs on `run_dir`, once it has answered as the one its run file names.
    pub fn find(run_dir: &RunDir) -> Option<(Self, Status)> {
        let run = run_dir.read()?;
        let config = ureq::Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(CONTROL_TIMEOUT));
        let client = Self { agent: config.build().into(), run, run_dir: run_dir.clone() };
        let status = client.status().ok()?;
        Some((client, status))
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
    ControlError::Unreachable(error.to_string())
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
        let request = self.agent.get(self.url(routes::STATUS)?).header("Authorization", self.authorization());
        let status: Status = accepted(request.call())?.read_json().map_err(unreachable)?;
        if status.cluster_id != self.run.cluster_id {
            return Err(ControlError::Unreachable("another sandbox has taken its port".to_owned()));
        }
        Ok(status)
    }

    fn carry_out(&self, order: Order) -> Result<serde_json::Value, ControlError> {
        let patience = if matches!(order, Order::Stop | Order::Traffic { .. }) {
            CONTROL_TIMEOUT
        } else {
            ORDER_TIMEOUT
        };
        let request = self.agent.post(self.url(routes::ORDER)?).header("Authorization", self.authorization());
        let answer = request.config().timeout_global(Some(patience)).build().send_json(order);
        accepted(answer)?.with_config().limit(FRAME_BYTES_MAX as u64).read_json().map_err(unreachable)
    }
}
