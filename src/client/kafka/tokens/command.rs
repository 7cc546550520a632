//! Running a program that prints a secret. Nothing that it prints is ever shown.

use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use secrecy::zeroize::Zeroizing;

use super::failure;
use crate::client::error::ClusterError;
use crate::client::programs::shell;
use crate::common::limits::{TOKEN_BYTES_MAX, TOKEN_COMMAND_TIMEOUT};

/// Reads as the end of a sentence that starts with the program's name.
#[derive(Debug, thiserror::Error)]
#[error("{what}")]
pub struct ProgramError {
    what: String,
    pub is_missing: bool,
}

pub fn output_of(command: &mut Command) -> Result<Zeroizing<String>, ProgramError> {
    let started = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut child = started.map_err(|error| ProgramError {
        what: format!("did not start ({error})"),
        is_missing: error.kind() == io::ErrorKind::NotFound,
    })?;
    let (report, printed) = mpsc::channel();
    let output = child.stdout.take();
    std::thread::spawn(move || {
        let mut text = Zeroizing::new(String::new());
        let read = output.map(|output| output.take(TOKEN_BYTES_MAX).read_to_string(&mut text));
        report.send(matches!(read, Some(Ok(_))).then_some(text)).ok()
    });
    let deadline = Instant::now() + TOKEN_COMMAND_TIMEOUT;
    let printed = printed.recv_timeout(TOKEN_COMMAND_TIMEOUT);
    while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(5));
    }
    let _ = child.kill();
    let what = match (printed, child.wait()) {
        (Ok(Some(text)), Ok(status)) if status.success() => return Ok(text),
        (Err(_), _) => format!("did not finish within {} s", TOKEN_COMMAND_TIMEOUT.as_secs()),
        (_, Ok(status)) if !status.success() => format!("failed ({status})"),
        _ => "printed something that is not text".to_owned(),
    };
    Err(ProgramError { what, is_missing: false })
}

pub fn run_token_command(line: &str) -> Result<Zeroizing<String>, ClusterError> {
    output_of(&mut shell(line))
        .map_err(|problem| failure(format!("The token command {problem}. Run it in a terminal to see why.")))
}

#[cfg(unix)]
#[test]
fn a_failed_token_command_is_reported_without_its_output() {
    let error = run_token_command("echo hunter2; exit 3").unwrap_err().message;
    assert!(error.contains("exit status: 3") && !error.contains("hunter2"), "{error}");
}
