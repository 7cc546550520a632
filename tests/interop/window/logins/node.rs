//! One Apache Kafka node with a KDC and a token endpoint, which all tests of the further logins share until the test program ends.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use tempfile::TempDir;

use crate::support::process::{Finished, hubdeck, run};
use crate::support::window::Window;
use crate::tools::{java_command, provided};

pub struct LoginNode {
    _script: Child,
    pub sasl: String,
    pub mutual_tls: String,
    pub token_url: String,
    /// Its certificate is `endpoint.pem`, which the brokers' CA did not sign.
    pub secure_token_url: String,
    dir: PathBuf,
}

pub static NODE: LazyLock<LoginNode> = LazyLock::new(|| {
    let dir = tempfile::tempdir_in(provided("HOME")).unwrap().keep();
    let mut command =
        Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/window/logins/node.sh"));
    let mut script = command.arg(&dir).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(script.stdout.take().unwrap()).lines().next();
    let line =
        line.unwrap_or_else(|| panic!("{}", std::fs::read_to_string(dir.join("node.log")).unwrap())).unwrap();
    let words = Vec::from_iter(line.split(' ').map(str::to_owned));
    let [sasl, mutual_tls, token_url, secure_token_url] = words.try_into().unwrap();
    LoginNode { _script: script, sasl, mutual_tls, token_url, secure_token_url, dir }
});

impl LoginNode {
    pub fn file(&self, name: &str) -> String {
        self.dir.join(name).display().to_string()
    }

    pub fn text_of(&self, name: &str) -> String {
        std::fs::read_to_string(self.file(name)).unwrap()
    }

    /// Fills the form up to the login's own fields.
    pub fn start_adding(&self, window: &mut Window, name: &str, login: &str) {
        window.start_adding_cluster(name, &self.sasl, "SASL_SSL", None);
        window.click("Certificates");
        window.fill("CA file", &self.file("ca.pem"));
        window.click("Cluster");
        window.choose("Login", login);
    }
}

/// Someone with a `client.properties`, and a home folder that comes first on the PATH.
pub struct User {
    home: TempDir,
    variables: Vec<(&'static str, String)>,
}

impl User {
    /// `login` is the lines that follow the brokers and their CA.
    pub fn with(login: &str) -> Self {
        let (brokers, ca) = (&NODE.sasl, NODE.file("ca.pem"));
        Self::with_file(&format!(
            "bootstrap.servers={brokers}\nsecurity.protocol=SASL_SSL\nssl.truststore.type=PEM\nssl.truststore.location={ca}\n{login}\n"
        ))
    }

    pub fn with_file(settings: &str) -> Self {
        let user = Self { home: tempfile::tempdir().unwrap(), variables: Vec::new() };
        user.write("client.properties", settings);
        user
    }

    pub fn env(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    pub fn file(&self, name: &str) -> String {
        self.home.path().join(name).display().to_string()
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.file(name), text).unwrap();
    }

    /// Stands in for a cloud's CLI.
    pub fn install(&self, name: &str, script: &str) {
        self.write(name, &format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(self.file(name), std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn run(&self, words: &str, input: &str) -> Finished {
        let (home, mut command) = (self.home.path(), hubdeck(self.home.path()));
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("AWS_")) {
            command.env_remove(name);
        }
        command.current_dir(home).env("PATH", format!("{}:{}", home.display(), provided("PATH")));
        command.env("AWS_EC2_METADATA_DISABLED", "true").env("KRB5CCNAME", self.file("tickets"));
        command.env("KRB5_CONFIG", NODE.file("krb5.conf")).envs(self.variables.iter().cloned());
        run(command.args(words.split(' ')), input)
    }

    /// Imports the file, and then administers, writes and reads. Returns what the connection check printed.
    #[track_caller]
    pub fn do_everything(&self) -> String {
        self.run("connection import client.properties --name work", "").succeeded();
        let checked = self.run("connection check work", "").succeeded();
        let topic = format!("topic-{}", fastrand::u64(..));
        let on_topic =
            |words: &str, input: &str| self.run(&format!("{words} {topic} -c work --yes"), input).succeeded();
        on_topic("topic create", "");
        on_topic("produce --file -", "{\"value\": \"proof\"}\n");
        assert!(on_topic("browse", "").contains("proof"));
        on_topic("topic delete", "");
        checked
    }

    /// The error of a command that uses the file as it is.
    #[track_caller]
    pub fn refusal(&self) -> String {
        let finished = self.run("topic list --config client.properties", "");
        assert_eq!(finished.code, Some(1), "{finished:?}");
        finished.stderr
    }
}

/// Shows that the files are spelled as Java's client wants them. `allowed` is the URLs and files that Java may use for tokens.
#[track_caller]
pub fn assert_java_connects(users: &[User], allowed: &[&str]) {
    // Without a hosts file, Java does not turn the broker's address into the principal broker/localhost.
    let options = format!(
        "-Djdk.net.hosts.file=/dev/null -Djava.security.krb5.conf={} -Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={} -Dorg.apache.kafka.sasl.oauthbearer.allowed.files={1}",
        NODE.file("krb5.conf"),
        allowed.join(",")
    );
    let files = users.iter().map(|user| user.file("client.properties"));
    run(java_command("ListTopics").env("JAVA_TOOL_OPTIONS", options).args(files), "").succeeded();
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{text}");
}
