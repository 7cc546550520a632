//! The parent's end of the child process.

use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use super::Expression;
use super::worker::{TIMED_OUT, read_frame, write_frame};
use crate::client::programs;
use crate::common::limits::{JQ_MEMORY_BYTES_MAX, JQ_RECORD_TIMEOUT};
use crate::common::units::format_size;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JqOutcome {
    Match,
    NoMatch,
    Failed,
}

/// Why the expression is no longer run.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("The search was cancelled.")]
    Cancelled,
    #[error("The expression was stopped after {} s on one message. Check it for an endless loop.", JQ_RECORD_TIMEOUT.as_secs())]
    TimedOut,
    #[error(
        "The expression was stopped: it needs more than {} of memory. Check it for an endless loop.",
        format_size(JQ_MEMORY_BYTES_MAX)
    )]
    OutOfMemory,
    #[error("The process that runs jq expressions failed: {0}")]
    Broken(#[from] std::io::Error),
}

pub struct Process {
    child: Child,
    input: ChildStdin,
    answers: Receiver<Vec<u8>>,
    /// The error message of the first record that failed.
    pub first_failure: Option<String>,
}

impl Process {
    pub fn start(expression: &Expression) -> Result<Self, Stop> {
        let mut command = programs::own_program()?;
        command.arg("jq-worker").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, mut output) = pipes.ok_or_else(|| std::io::Error::other("it has no pipes"))?;
        let (report, answers) = mpsc::channel();
        let mut process = Self { child, input, answers, first_failure: None };
        std::thread::Builder::new().spawn(move || {
            let mut frame = Vec::new();
            while read_frame(&mut output, &mut frame).is_ok() && report.send(frame.clone()).is_ok() {}
        })?;
        write_frame(&mut process.input, expression.text.as_bytes())?;
        Ok(process)
    }

    /// One outcome for each of the JSON lines.
    pub fn evaluate(
        &mut self,
        lines: &[u8],
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Vec<JqOutcome>, Stop> {
        // If this fails the child has ended, and its status says why.
        let _ = write_frame(&mut self.input, lines);
        let answer = loop {
            match self.answers.recv_timeout(Duration::from_millis(50)) {
                Ok(answer) => break answer,
                Err(RecvTimeoutError::Timeout) if is_cancelled() => return Err(Stop::Cancelled),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(match self.child.wait()?.code() {
                        Some(TIMED_OUT) => Stop::TimedOut,
                        Some(code @ 0..=2) => {
                            std::io::Error::other(format!("it ended with status {code}")).into()
                        }
                        _ => Stop::OutOfMemory,
                    });
                }
            }
        };
        let (letters, failure) = answer.split_at(memchr::memchr(b'\n', &answer).unwrap_or(answer.len()));
        if letters.contains(&b'e') {
            self.first_failure.get_or_insert_with(|| String::from_utf8_lossy(failure).trim().to_owned());
        }
        let outcome = |letter: &u8| match letter {
            b'y' => JqOutcome::Match,
            b'n' => JqOutcome::NoMatch,
            _ => JqOutcome::Failed,
        };
        Ok(letters.iter().map(outcome).collect())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
