//! `hubdeck stop`.

use std::time::{Duration, Instant};

use super::output::print;
use super::{Failure, Paths};
use crate::common::control::{Control, ControlError, ControlRequest};
use crate::common::limits::CONTROL_TIMEOUT;

/// Returns once everything is on the disk and the data folder is free.
pub fn run(paths: &Paths) -> Result<(), Failure> {
    let (sandbox, status) = paths.find_sandbox()?;
    // A sandbox may stop faster than it answers.
    if let Err(refused @ ControlError::Refused(_)) = sandbox.call(ControlRequest::Stop) {
        return Err(refused.into());
    }
    let started = Instant::now();
    while sandbox.is_running() {
        if started.elapsed() > CONTROL_TIMEOUT {
            let process = status.process_id;
            return Err(
                format!("the sandbox is still running; end process {process} if it does not stop").into()
            );
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    print(format!("Stopped the sandbox on {}", status.addresses.bootstrap))
}
