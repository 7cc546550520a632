//! Child processes, and what `/proc` says of them.

use std::collections::HashMap;
use std::fs;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::Result;

const TICK_SECONDS: f64 = 0.01;
const TIMEOUT: Duration = Duration::from_secs(120);

/// Killed, as by `kill -9`, when it is dropped.
pub struct Process(pub Child);

/// How much CPU a process had used.
pub struct CpuMark {
    by_thread: HashMap<std::ffi::OsString, f64>,
    in_ticks: f64,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let child = command.spawn().map_err(|error| format!("{:?}: {error}", command.get_program()))?;
        Ok(Self(child))
    }

    pub fn stop_cleanly(mut self) -> Result {
        kill_process(Pid::from_child(&self.0), Signal::TERM)?;
        self.0.wait()?;
        Ok(())
    }

    fn path(&self, name: &str) -> String {
        format!("/proc/{}/{name}", self.0.id())
    }

    fn status_mib(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(self.path("status"))?;
        let line = status.lines().find_map(|line| line.strip_prefix(field)).ok_or("the process has ended")?;
        Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    }

    pub fn resident_mib(&self) -> Result<f64> {
        self.status_mib("VmRSS:")
    }

    /// The most that was resident since the last call.
    pub fn take_peak_mib(&self) -> Result<f64> {
        let peak = self.status_mib("VmHWM:")?;
        fs::write(self.path("clear_refs"), "5")?;
        Ok(peak)
    }

    /// What it has handed to `write` and `writev`: its files, and its HTTP answers.
    pub fn written_bytes(&self) -> Result<f64> {
        let io = fs::read_to_string(self.path("io"))?;
        Ok(io
            .lines()
            .find_map(|line| line.strip_prefix("wchar: "))
            .ok_or("the process has ended")?
            .parse()?)
    }

    pub fn cpu_mark(&self) -> Result<CpuMark> {
        let threads = fs::read_dir(self.path("task"))?.flatten();
        let by_thread =
            threads.filter_map(|thread| Some((thread.file_name(), thread_seconds(&thread.path()).ok()?)));
        let stat = fs::read_to_string(self.path("stat"))?;
        let after_name = stat.rsplit(") ").next().unwrap_or_default();
        let user_and_system = after_name.split(' ').skip(11).take(2).map(str::parse::<f64>);
        let ticks: f64 = user_and_system.sum::<std::result::Result<_, _>>()?;
        Ok(CpuMark { by_thread: by_thread.collect(), in_ticks: ticks * TICK_SECONDS })
    }

    /// Threads count nanoseconds, but take their count with them when they end. The process counts
    /// everything, but in ticks, so it is believed where it clearly knows of more.
    pub fn cpu_seconds_since(&self, mark: &CpuMark) -> Result<f64> {
        let now = self.cpu_mark()?;
        let each = now.by_thread.iter().map(|(id, seconds)| seconds - mark.by_thread.get(id).unwrap_or(&0.0));
        let (exact, coarse) = (each.sum::<f64>(), now.in_ticks - mark.in_ticks);
        Ok(if coarse > exact + 2.0 * TICK_SECONDS { coarse } else { exact })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The CPU time of the thread whose folder in `/proc` this is.
pub fn thread_seconds(dir: &std::path::Path) -> Result<f64> {
    let stat = fs::read_to_string(dir.join("schedstat"))?;
    Ok(stat.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e9)
}

/// Runs a program to its end, and returns what it printed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("{:?}: {error}", command.get_program()))?;
    if !output.status.success() {
        return Err(format!("{command:?} failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Pauses for a two-hundredth of the time so far, which is all that it can add to a measurement.
pub fn retry<T, E: std::fmt::Display>(mut attempt: impl FnMut() -> std::result::Result<T, E>) -> Result<T> {
    let started = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return Ok(value),
            Err(error) if started.elapsed() > TIMEOUT => return Err(format!("gave up: {error}").into()),
            Err(_) => std::thread::sleep(started.elapsed() / 200),
        }
    }
}

pub fn elapsed_ms(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1000.0
}
