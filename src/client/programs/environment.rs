//! The environment of the user's terminal. A program that is started from the macOS Finder or Dock lacks
//! everything that the shell's start-up files set, such as Homebrew's folder in `PATH`, or `AWS_PROFILE`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use crate::common::limits::{LOGIN_SHELL_BYTES_MAX, LOGIN_SHELL_TIMEOUT};

type Variables = BTreeMap<String, String>;

/// Printed around the variables, since start-up files may print anything.
const MARK: &str = "--hubdeck-environment--";
/// These describe the shell's own process.
const NOT_INHERITED: [&str; 4] = ["_", "OLDPWD", "PWD", "SHLVL"];
const PATH_WITH_HOMEBREW: &str = "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";

/// Empty if Hubdeck has the right environment already.
pub(super) fn of_login_shell() -> &'static Variables {
    static VARIABLES: LazyLock<Variables> = LazyLock::new(|| {
        // Every shell sets SHLVL, and the Finder does not.
        if !cfg!(target_os = "macos") || std::env::var_os("SHLVL").is_some() {
            return Variables::new();
        }
        let shell = std::env::var_os("SHELL").unwrap_or_else(|| "/bin/zsh".into());
        ask(&mut Command::new(shell), LOGIN_SHELL_TIMEOUT).unwrap_or_else(|| {
            tracing::warn!("the login shell did not print its environment, so a standard PATH is used");
            let inherited = std::env::var("PATH").unwrap_or_default();
            Variables::from([("PATH".to_owned(), format!("{PATH_WITH_HOMEBREW}:{inherited}"))])
        })
    });
    &VARIABLES
}

fn ask(shell: &mut Command, timeout: Duration) -> Option<Variables> {
    // Interactive as well, since most people set PATH in .zshrc.
    shell.args(["-i", "-l", "-c", &format!("echo; echo {MARK}; /usr/bin/env; echo {MARK}")]);
    let mut child = shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let output = child.stdout.take()?;
    let (report, printed) = mpsc::channel();
    // It reads up to the second mark only, since a start-up file may leave an agent that holds the pipe.
    std::thread::spawn(move || report.send(read(BufReader::new(output.take(LOGIN_SHELL_BYTES_MAX)))).ok());
    let variables = printed.recv_timeout(timeout);
    let _ = child.kill();
    let _ = child.wait();
    variables.ok().filter(|variables| variables.contains_key("PATH"))
}

fn read(output: impl BufRead) -> Variables {
    let lines =
        output.split(b'\n').map_while(Result::ok).map(|line| String::from_utf8_lossy(&line).into_owned());
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let mut found: Vec<(String, String)> = Vec::new();
    for line in lines.skip_while(|line| line != MARK).skip(1).take_while(|line| line != MARK) {
        if let Some((name, value)) = line.split_once('=').filter(|(name, _)| is_name(name)) {
            found.push((name.to_owned(), value.to_owned()));
        } else if let Some((_, value)) = found.last_mut() {
            value.extend(["\n", &line]);
        }
    }
    found.into_iter().filter(|(name, _)| !NOT_INHERITED.contains(&name.as_str())).collect()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// Stands in for a shell that runs `start_up` and then its last argument.
    fn ask_after(start_up: &str, timeout: Duration) -> Option<Variables> {
        ask(Command::new("sh").args(["-c", &format!("{start_up}; eval \"$4\""), "sh"]), timeout)
    }

    #[test]
    fn what_the_start_up_files_set_is_taken_and_what_they_print_is_not() {
        let start_up = "printf 'GREETING=hi\\nno new line'; export PATH=/brew:$PATH TWO='a=1\n b'";
        let variables = ask_after(start_up, Duration::from_secs(60)).unwrap();
        assert!(variables["PATH"].starts_with("/brew:"));
        assert_eq!(variables["TWO"], "a=1\n b");
        assert!(!variables.contains_key("GREETING") && !variables.contains_key("PWD"));
    }

    #[test]
    fn a_shell_that_hangs_or_fails_gives_no_environment() {
        assert_eq!(ask_after("exec sleep 600", Duration::from_millis(50)), None);
        assert_eq!(ask_after("exit 1", Duration::from_secs(60)), None);
    }
}
