//! A command of the user's that decodes a format that Hubdeck does not know.
//!
//! It keeps running. For each payload it reads a line of base64 and prints a line of JSON or text.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::Mutex;

use super::framing::Side;
use crate::client::programs::{ProcessTree, shell};
use crate::common::limits::{DECODER_FAILURES_MAX, DECODER_LINE_BYTES_MAX, DECODER_RETRY, DECODER_TIMEOUT};

pub struct DecoderCommand {
    line: String,
    topic: String,
    side: Side,
    pub(super) timeout: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Started for the first payload, and again after it has ended.
    running: Option<Running>,
    failures_in_a_row: usize,
    last_failure: Option<(Instant, String)>,
}

struct Running {
    _tree: ProcessTree,
    requests: Sender<String>,
    answers: Receiver<Vec<u8>>,
}

impl DecoderCommand {
    pub fn new(line: &str, topic: &str, side: Side) -> Self {
        Self {
            line: line.to_owned(),
            topic: topic.to_owned(),
            side,
            timeout: DECODER_TIMEOUT,
            state: Mutex::default(),
        }
    }

    /// The line that the command prints for this payload.
    pub fn decode(&self, payload: &[u8]) -> Result<String, String> {
        let mut state = self.state.lock();
        if let Some((when, problem)) = &state.last_failure
            && state.failures_in_a_row >= DECODER_FAILURES_MAX
            && when.elapsed() < DECODER_RETRY
        {
            return Err(problem.clone());
        }
        let answer = match self.ask(&mut state.running, payload) {
            Ok(answer) => answer,
            Err(problem) => {
                let problem = format!("the command {problem}. Run it in a terminal to see why");
                state.failures_in_a_row += 1;
                state.last_failure = Some((Instant::now(), problem.clone()));
                return Err(problem);
            }
        };
        state.failures_in_a_row = 0;
        let answer =
            str::from_utf8(&answer).map_err(|_| "the command printed something that is not UTF-8")?;
        match answer.strip_prefix("error:") {
            Some(reason) => Err(reason.trim().to_owned()),
            None => Ok(answer.trim_end_matches(['\n', '\r']).to_owned()),
        }
    }

    /// After a failure the process is ended, so that a late answer is not taken for the next payload's.
    fn ask(&self, slot: &mut Option<Running>, payload: &[u8]) -> Result<Vec<u8>, String> {
        let running = match slot.take() {
            Some(running) => running,
            None => self.start().map_err(|error| format!("did not start ({error})"))?,
        };
        let too_many = || "printed more than one line for a message".to_owned();
        if running.answers.try_recv().is_ok() {
            return Err(too_many());
        }
        // If the command has ended, the missing answer says so.
        let _ = running.requests.send(STANDARD.encode(payload) + "\n");
        let answer = running.answers.recv_timeout(self.timeout).map_err(|error| match error {
            RecvTimeoutError::Timeout => {
                format!("printed no line within {:?}. It must flush its output after each line", self.timeout)
            }
            RecvTimeoutError::Disconnected => "ended without printing a whole line".to_owned(),
        })?;
        if answer.split_inclusive(|byte| *byte == b'\n').nth(1).is_some() {
            return Err(too_many());
        }
        *slot = Some(running);
        Ok(answer)
    }

    fn start(&self) -> io::Result<Running> {
        let mut command = shell(&self.line);
        command.env("HUBDECK_TOPIC", &self.topic).env("HUBDECK_PART", self.side.name());
        let mut tree =
            ProcessTree::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()))?;
        let pipes = tree.child.stdin.take().zip(tree.child.stdout.take());
        let ((requests, to_write), (report, answers)) = (mpsc::channel::<String>(), mpsc::sync_channel(1));
        let running = Running { _tree: tree, requests, answers };
        let (mut input, output) = pipes.ok_or_else(|| io::Error::other("it has no pipes"))?;
        // Both pipes block if the command hangs, so each has a thread.
        std::thread::Builder::new()
            .spawn(move || to_write.iter().try_for_each(|line| input.write_all(line.as_bytes())))?;
        std::thread::Builder::new().spawn(move || {
            let mut output = BufReader::new(output);
            while read_answer(&mut output).is_some_and(|answer| report.send(answer).is_ok()) {}
        })?;
        Ok(running)
    }
}

/// A whole line, and anything that was printed together with it.
fn read_answer(output: &mut BufReader<impl Read>) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    output.by_ref().take(DECODER_LINE_BYTES_MAX).read_until(b'\n', &mut line).ok()?;
    line.ends_with(b"\n").then(|| [&line, output.buffer()].concat())
}
