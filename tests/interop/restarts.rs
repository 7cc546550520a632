//! A sandbox that is killed and comes back on the same port, and programs that outlive that.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use tempfile::{TempDir, tempdir};

use crate::support::lasting_port;
use crate::support::process::{Running, Serve, run};

/// Long enough for a JVM on a busy machine to sit out a session time-out.
const TIMEOUT: Duration = Duration::from_secs(240);

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < TIMEOUT, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(200));
    }
}

pub struct RestartableSandbox {
    serve: Option<Serve>,
    args: String,
    pub bootstrap: String,
    pub home: TempDir,
}

impl RestartableSandbox {
    pub fn start(args: &str) -> Self {
        let port = lasting_port();
        // Another test's sandbox could take the usual TLS port while this one's broker is stopped.
        let (args, bootstrap) = (format!("--port {port} --tls-port 0 {args}"), format!("127.0.0.1:{port}"));
        let mut sandbox = Self { serve: None, args, bootstrap, home: tempdir().unwrap() };
        sandbox.kill_and_restart();
        sandbox
    }

    pub fn kill_and_restart(&mut self) {
        drop(self.serve.take());
        self.serve = Some(Serve::start(self.home.path(), &Vec::from_iter(self.args.split_whitespace())));
    }
}

/// A program that is talked to in lines, and killed when this is dropped.
pub struct Program {
    running: Running,
    output: Receiver<String>,
    /// Its output, as far as it has been waited for.
    pub lines: Vec<String>,
}

impl Program {
    /// Its standard error is shown with the test's output, if the test fails.
    pub fn start(command: &mut Command) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) =
            (BufReader::new(child.stdout.take().unwrap()), BufReader::new(child.stderr.take().unwrap()));
        let (sender, output) = channel();
        std::thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        std::thread::spawn(move || stderr.lines().map_while(Result::ok).for_each(|line| eprintln!("{line}")));
        Self { running: Running(child), output, lines: Vec::new() }
    }

    pub fn say(&mut self, line: &str) {
        writeln!(self.running.0.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    pub fn close_input(&mut self) {
        drop(self.running.0.stdin.take());
    }

    /// As a service manager does: with SIGTERM, and waiting for the end.
    pub fn stop(mut self) {
        let process = &mut self.running.0;
        run(Command::new("sh").args(["-c", &format!("kill {}", process.id())]), "").succeeded();
        eventually("the program to end", || process.try_wait().unwrap().is_some());
    }

    /// Reads on until `count` more lines have begun with `start`.
    #[track_caller]
    pub fn wait_for_lines(&mut self, start: &str, count: usize) {
        let (deadline, mut seen) = (Instant::now() + TIMEOUT, 0);
        while seen < count {
            let line = self.output.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            let line = line.unwrap_or_else(|error| panic!("no line starts with {start:?}: {error}"));
            seen += usize::from(line.starts_with(start));
            self.lines.push(line);
        }
    }

    /// Takes in what it has printed so far.
    pub fn catch_up(&mut self) {
        self.lines.extend(self.output.try_iter());
    }
}
