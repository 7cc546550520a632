//! Running the `hubdeck` binary and other programs.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub fn hubdeck(home: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hubdeck"));
    command.env("HUBDECK_HOME", home).env_remove("RUST_LOG");
    command
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn succeeded(self) -> String {
        assert_eq!(self.code, Some(0), "{}\n{}", self.stdout, self.stderr);
        self.stdout
    }
}

pub fn run(command: &mut Command, input: &str) -> Finished {
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child =
        spawned.unwrap_or_else(|error| panic!("{:?} did not start: {error}", command.get_program()));
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().unwrap()
    });
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Finished { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// A child process that is killed, as by `kill -9`, when this is dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// `hubdeck serve`, on a free port unless `args` name one.
pub struct Serve {
    pub process: Running,
    pub bootstrap: String,
    pub data_dir: PathBuf,
}

impl Serve {
    pub fn start(home: &Path, args: &[&str]) -> Self {
        let mut command = hubdeck(home);
        command.args(["serve", "--json"]).args(args);
        if !args.contains(&"--port") {
            command.args(["--port", "0"]);
        }
        Self::spawn(&mut command)
    }

    /// `command` runs `serve --json`.
    pub fn spawn(command: &mut Command) -> Self {
        let mut process = Running(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut line = String::new();
        BufReader::new(process.0.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let addresses: serde_json::Value = serde_json::from_str(&line).expect("serve did not start");
        let field = |name: &str| addresses[name].as_str().unwrap().to_owned();
        Self { process, bootstrap: field("bootstrap"), data_dir: field("data_dir").into() }
    }
}

/// `hubdeck serve` under a resource limit. `ulimit` is the arguments of the shell's command of that name.
#[cfg(target_os = "linux")]
pub fn serve_under(ulimit: &str, home: &Path) -> Serve {
    let script = format!(r#"ulimit {ulimit} && exec "$0" serve --json --port 0 --plan open"#);
    let mut command = Command::new("sh");
    Serve::spawn(command.args(["-c", &script, env!("CARGO_BIN_EXE_hubdeck")]).env("HUBDECK_HOME", home))
}

#[cfg(target_os = "linux")]
pub fn allow_many_sockets() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
}
