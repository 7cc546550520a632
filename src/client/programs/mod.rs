//! Starting other programs in the way that each system needs. Use this in place of `Command::new`.

mod environment;

use std::ffi::OsStr;
use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::OnceLock;

static OWN_PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// A program, by its path or by the name that the user would type in a terminal. It gets the environment
/// of that terminal, and opens no console window.
///
/// The first call may wait for the user's shell, so the window makes it in a job.
pub fn program(name: impl AsRef<OsStr>) -> Command {
    let name = name.as_ref();
    let found = user_variable("PATH").filter(|_| cfg!(windows)).and_then(|path| find_on_windows(name, &path));
    let mut command = Command::new(found.as_deref().map_or(name, AsRef::as_ref));
    command.envs(environment::of_login_shell());
    hide_console(&mut command);
    command
}

/// Hubdeck itself, for work that needs a process of its own.
pub fn own_program() -> io::Result<Command> {
    Ok(program(match OWN_PROGRAM.get() {
        Some(path) => path.clone(),
        // This still works after an upgrade has replaced the file.
        None if cfg!(target_os = "linux") => "/proc/self/exe".into(),
        None => std::env::current_exe()?,
    }))
}

/// Names the `hubdeck` binary, for use from another program, such as a test.
pub fn set_own_program(path: PathBuf) {
    let _ = OWN_PROGRAM.set(path);
}

/// A command line that the user wrote, for `sh` or `cmd` to run exactly as written.
pub fn shell(line: &str) -> Command {
    let mut command = program(if cfg!(windows) { "cmd" } else { "/bin/sh" });
    #[cfg(unix)]
    command.args(["-c", line]);
    // cmd does not understand the backslashes that `arg` puts before quotes. With /S it removes the outer
    // pair of quotes and nothing else, and with /D no start-up script prints into the output.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::raw_arg(&mut command, format!("/D /S /C \"{line}\""));
    command
}

/// An environment variable, as the user's terminal has it.
pub fn user_variable(name: &str) -> Option<std::ffi::OsString> {
    environment::of_login_shell().get(name).map(Into::into).or_else(|| std::env::var_os(name))
}

/// `Command` looks only for `.exe` files, but `az` and the tools from npm are batch files.
fn find_on_windows(name: &OsStr, path: &OsStr) -> Option<PathBuf> {
    let dirs = std::env::split_paths(path).filter(|dir| dir.is_absolute());
    dirs.flat_map(|dir| ["exe", "cmd", "bat"].map(|ending| dir.join(name).with_added_extension(ending)))
        .find(|file| file.is_file())
}

/// In a terminal, the program shares Hubdeck's console, so that it can ask the user a question.
#[cfg(windows)]
fn hide_console(command: &mut Command) {
    use std::io::IsTerminal;

    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    if !(io::stdin().is_terminal() || io::stderr().is_terminal()) {
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NO_WINDOW);
    }
}

#[cfg(unix)]
fn hide_console(_: &mut Command) {}

/// A program with every process that it starts, such as the parts of a pipeline. Dropping it ends them all.
///
/// On Unix they run in the background of a terminal, so they cannot prompt there and get no Ctrl+C.
pub struct ProcessTree {
    pub child: Child,
    /// Windows ends a job's processes when the job is closed, even if Hubdeck was killed.
    #[cfg(windows)]
    _job: win32job::Job,
}

impl ProcessTree {
    #[cfg(unix)]
    pub fn start(command: &mut Command) -> io::Result<Self> {
        Ok(Self { child: std::os::unix::process::CommandExt::process_group(command, 0).spawn()? })
    }

    #[cfg(windows)]
    pub fn start(command: &mut Command) -> io::Result<Self> {
        use std::os::windows::io::AsRawHandle;

        use win32job::{ExtendedLimitInfo, Job};

        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        let child = command.spawn()?;
        // This fails for a program that has ended already.
        let _ = job.assign_process(child.as_raw_handle() as isize);
        Ok(Self { child, _job: job })
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    use super::*;

    #[test]
    fn a_quoted_program_and_its_quoted_arguments_reach_the_shell_as_written() {
        let dir = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
        let script = dir.path().join("second.cmd");
        let (text, runner) = if cfg!(windows) { ("@echo %~2", "") } else { ("echo \"$2\"", "sh ") };
        std::fs::write(&script, text).unwrap();
        let output = shell(&format!("{runner}\"{}\" \"a b\" \"c  d\"", script.display())).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), "c  d");
    }

    #[test]
    fn a_batch_file_is_found_by_its_bare_name_in_the_order_of_the_path() {
        let dirs = [(); 2].map(|()| tempfile::tempdir().unwrap());
        // Azure's folder also has a script for bash, with no ending.
        for file in [dirs[0].path().join("az"), dirs[0].path().join("az.cmd"), dirs[1].path().join("az.exe")]
        {
            std::fs::write(file, "").unwrap();
        }
        let path = std::env::join_paths(dirs.iter().map(|dir| dir.path())).unwrap();
        assert_eq!(find_on_windows("az".as_ref(), &path), Some(dirs[0].path().join("az.cmd")));
        assert_eq!(find_on_windows("aws".as_ref(), &path), None);
    }

    #[test]
    fn dropping_a_tree_ends_the_processes_that_its_program_started() {
        // The inner process holds the pipe open for as long as it waits for its input.
        let line = if cfg!(windows) { "cmd /C \"echo started& pause\"" } else { "(echo started; cat); true" };
        let mut tree = ProcessTree::start(shell(line).stdin(Stdio::piped()).stdout(Stdio::piped())).unwrap();
        let _input = tree.child.stdin.take();
        let mut lines = BufReader::new(tree.child.stdout.take().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "started");
        drop(tree);
        let (report, ended) = std::sync::mpsc::channel();
        std::thread::spawn(move || report.send(lines.map_while(Result::ok).count()));
        assert!(ended.recv_timeout(std::time::Duration::from_secs(60)).is_ok());
    }
}
