//! The parent's end of the child process. Each request and each answer is a line of JSON.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Instant;

use super::{Answer, Failure, Request, kdc_unreachable, refusal};
use crate::client::connection::Kerberos;
use crate::client::error::ClusterError;
use crate::client::programs::{ProcessTree, own_program};

pub struct Process {
    input: ChildStdin,
    answers: Receiver<String>,
    _process: ProcessTree,
}

impl Process {
    pub fn start(settings: &Kerberos) -> Result<Self, ClusterError> {
        // The library passes over a file that it cannot read, and then blames something else.
        for (role, path) in [("keytab", &settings.keytab), ("Kerberos configuration", &settings.config_file)]
        {
            if let Some(Err(error)) = (!path.is_empty()).then(|| std::fs::File::open(path)) {
                return Err(refusal(format!("The {role} {path} cannot be read: {error}. Check its path.")));
            }
        }
        Self::spawn(settings)
            .map_err(|error| refusal(format!("The process for Kerberos did not start: {error}.")))
    }

    fn spawn(settings: &Kerberos) -> io::Result<Self> {
        let mut command = own_program()?;
        command.arg("kerberos-worker").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        if settings.uses_keytab {
            // MIT's library reads the first variable and Heimdal's the second. The user's own tickets stay untouched.
            let keytab = format!("FILE:{}", settings.keytab);
            command.env("KRB5_CLIENT_KTNAME", &keytab).env("KRB5_KTNAME", &keytab);
            command.env("KRB5CCNAME", "MEMORY:hubdeck");
        } else if !settings.ticket_cache.is_empty() {
            command.env("KRB5CCNAME", &settings.ticket_cache);
        }
        if !settings.config_file.is_empty() {
            command.env("KRB5_CONFIG", &settings.config_file);
        }
        let mut process = ProcessTree::start(&mut command)?;
        let pipes = process.child.stdin.take().zip(process.child.stdout.take());
        let (input, output) = pipes.ok_or_else(|| io::Error::other("it has no pipes"))?;
        let (report, answers) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| report.send(line)).ok()
        })?;
        Ok(Self { input, answers, _process: process })
    }

    pub fn ask(
        &mut self,
        request: &Request,
        deadline: Instant,
    ) -> Result<Result<Answer, Failure>, ClusterError> {
        // If this fails the child has ended, and no answer comes.
        let _ = writeln!(self.input, "{}", serde_json::to_string(request).unwrap_or_default());
        match self.answers.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Err(RecvTimeoutError::Timeout) => Err(kdc_unreachable("no answer in time")),
            line => (line.ok().and_then(|line| serde_json::from_str(&line).ok()))
                .ok_or_else(|| ClusterError::unreachable("The process for Kerberos ended early. Try again.")),
        }
    }
}
