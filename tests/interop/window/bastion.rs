//! A real sshd on loopback, with its own keys, config and known hosts. It alone resolves the names under
//! `far.test`.

use std::fs;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use tempfile::TempDir;

use crate::support::process::{hubdeck, run};

const NOBODY: u32 = 65534;
const FAR_NAMES: &str = "kafka-1.far.test kafka-2.far.test kafka-3.far.test";

pub struct Bastion {
    port: u16,
    /// An sshd for each connection, and that connection.
    sessions: Arc<Mutex<Vec<(Child, TcpStream)>>>,
    dir: TempDir,
}

fn write(path: PathBuf, text: &str, mode: u32) {
    fs::write(&path, text).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

impl Bastion {
    /// The ssh config calls it `bastion`.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let bastion = Self { port, sessions: Arc::default(), dir: tempfile::tempdir().unwrap() };
        // As root, sshd would need a folder in /run.
        let is_root = rustix::process::geteuid().is_root();
        bastion.write_files(is_root);
        let (sessions, dir) = (Arc::downgrade(&bastion.sessions), bastion.home().to_owned());
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(sessions) = sessions.upgrade() else { return };
                let socket = || OwnedFd::from(client.try_clone().unwrap());
                let mut sshd = Command::new("/usr/sbin/sshd");
                sshd.args(["-i", "-e", "-f"]).arg(dir.join("sshd_config"));
                sshd.env("LD_PRELOAD", "libnss_wrapper.so").env("NSS_WRAPPER_HOSTS", dir.join("hosts"));
                if is_root {
                    sshd.uid(NOBODY).gid(NOBODY);
                }
                let mut sessions = sessions.lock().unwrap();
                let child = sshd.stdin(socket()).stdout(socket()).stderr(Stdio::null()).spawn().unwrap();
                sessions.push((child, client));
            }
        });
        bastion
    }

    fn write_files(&self, is_root: bool) {
        let (file, dir) = (|name: &str| self.home().join(name), self.home().display());
        let output =
            |line: &str| run(Command::new("sh").args(["-c", line]).current_dir(self.home()), "").succeeded();
        output(
            "for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done; chmod 755 .; chmod 644 user.pub",
        );
        if is_root {
            std::os::unix::fs::chown(file("host"), Some(NOBODY), None).unwrap();
        }
        let user = output(&if is_root { format!("id -nu {NOBODY}") } else { "id -nu".to_owned() });
        write(file("hosts"), &format!("127.0.0.1 {FAR_NAMES}\n"), 0o644);
        let sshd_config =
            format!("HostKey {dir}/host\nAuthorizedKeysFile {dir}/user.pub\nStrictModes no\nUseDNS no\n");
        write(file("sshd_config"), &sshd_config, 0o644);
        write(
            file("known_hosts"),
            &format!("bastion {}", fs::read_to_string(file("host.pub")).unwrap()),
            0o644,
        );
        // The settings of `clinging` would leave a tunnel behind, if Hubdeck did not override them.
        let config = format!(
            "Host stranger\nHostKeyAlias stranger\nHost behind\nProxyJump bastion\nHostName kafka-1.far.test\n\
             Host *\nHostName 127.0.0.1\nPort {}\nUser {}\nHostKeyAlias bastion\nIdentityFile {dir}/user\nIdentityAgent none\n\
             UserKnownHostsFile {dir}/known_hosts\nGlobalKnownHostsFile /dev/null\n\
             Host clinging\nForkAfterAuthentication yes\nControlPath {dir}/shared\nControlMaster auto\nControlPersist 60\n",
            self.port,
            user.trim()
        );
        write(file("config"), &config, 0o644);
        // ssh does not look for its config in HOME.
        let wrapper = format!("#!/bin/sh\nexec {} -F {dir}/config \"$@\"\n", output("command -v ssh").trim());
        write(file("wrapper"), &wrapper, 0o644);
        output("mkdir bin; install -m 755 wrapper bin/ssh");
    }

    pub fn home(&self) -> &Path {
        self.dir.path()
    }

    /// `hubdeck` with the words of `line`, whose ssh has this bastion's config.
    pub fn command(&self, line: &str) -> Command {
        let mut command = hubdeck(self.home());
        let path = format!("{}/bin:{}", self.home().display(), std::env::var("PATH").unwrap());
        command.env("PATH", path).current_dir(self.home()).args(line.split(' '));
        command
    }

    /// How many connections there have been.
    pub fn logins(&self) -> usize {
        self.sessions.lock().unwrap().len()
    }

    pub fn open_sessions(&self) -> usize {
        self.sessions
            .lock()
            .unwrap()
            .iter_mut()
            .filter_map(|(sshd, _)| sshd.try_wait().unwrap().is_none().then_some(()))
            .count()
    }

    pub fn drop_connections(&self) {
        for (_, socket) in self.sessions.lock().unwrap().iter() {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

impl Drop for Bastion {
    fn drop(&mut self) {
        self.drop_connections();
        for (sshd, _) in std::mem::take(&mut self.sessions).lock().unwrap().iter_mut() {
            let _ = sshd.wait();
        }
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}
