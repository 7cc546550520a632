//! A program that ends with Hubdeck, even if Hubdeck is killed. So do the programs that it has started.

use std::io;
use std::process::{ChildStderr, ChildStdin, Command, ExitStatus, Stdio};

use crate::client::programs::{ProcessTree, program};

/// The shell becomes the program. A subshell stays behind, and ends their process group when its input
/// closes. A copy of Hubdeck could not do that job, because `killall hubdeck` would end it too.
const SCRIPT: &str =
    r#"exec 3<&0; (read -r line <&3; kill -s TERM 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-"#;

/// The shell's exit code for a program that it cannot find.
const NOT_FOUND: i32 = 127;

pub struct Tethered {
    tree: ProcessTree,
    /// The system closes this when Hubdeck ends, in whatever way.
    _input: Option<ChildStdin>,
}

impl Tethered {
    /// The command to give to [`Self::start`].
    pub fn command(name: &str) -> Command {
        // There, a process tree ends with Hubdeck by itself.
        if cfg!(windows) {
            return program(name);
        }
        let mut command = program("/bin/sh");
        command.args(["-c", SCRIPT, "sh", name]);
        command
    }

    /// Also returns the program's standard error.
    pub fn start(command: &mut Command) -> io::Result<(Self, ChildStderr)> {
        let mut tree =
            ProcessTree::start(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()))?;
        let errors = tree.child.stderr.take().ok_or_else(|| io::Error::other("it has no pipes"))?;
        Ok((Self { _input: tree.child.stdin.take(), tree }, errors))
    }

    /// `None` while it runs.
    pub fn status(&mut self) -> Option<io::Result<ExitStatus>> {
        match self.tree.child.try_wait().transpose()? {
            Ok(status) if status.code() == Some(NOT_FOUND) => Some(Err(io::ErrorKind::NotFound.into())),
            ended => Some(ended),
        }
    }
}
