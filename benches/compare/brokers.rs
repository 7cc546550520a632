//! Setting up and launching the three brokers alike.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use kacrab_protocol::generated::{SaslAuthenticateRequestData, SaslHandshakeRequestData};
use openssl::ssl::{SslConnector, SslMethod};
use tempfile::TempDir;

use crate::process::{Process, output_of, retry};
use crate::support::lasting_port;
use crate::support::wire::{Client, Stream, accepted, text};
use crate::{Result, Setup};

const PEER_USER: &str = "bench";
const PEER_PASSWORD: &str = "bench-secret";

/// What `kafka-server-start.sh` gives the JVM.
const KAFKA_JVM: &str = "-Xmx1G -Xms1G -server -XX:+UseG1GC -XX:MaxGCPauseMillis=20 \
    -XX:InitiatingHeapOccupancyPercent=35 -XX:+ExplicitGCInvokesConcurrent -XX:MaxInlineLevel=15 \
    -Djava.awt.headless=true";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Hubdeck,
    Kafka,
    Kfake,
    /// No broker: see [`crate::bare`].
    Bare,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hubdeck => "Hubdeck",
            Self::Kafka => "Kafka",
            Self::Kfake => "kfake",
            Self::Bare => "Bare copy",
        }
    }
}

/// A broker's folder and ports, ready for a launch.
pub struct Installation<'a> {
    pub kind: Kind,
    setup: &'a Setup,
    dir: TempDir,
    port: u16,
    tls_port: u16,
}

pub fn java(setup: &Setup) -> Command {
    let logging = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/log4j2.properties");
    let mut command = Command::new("java");
    command.arg("-cp").arg(setup.kafka_libs.join("*")).arg(format!("-Dlog4j2.configurationFile={logging}"));
    command
}

impl<'a> Installation<'a> {
    pub fn new(setup: &'a Setup, kind: Kind) -> Result<Self> {
        let [port, tls_port, controller_port] = [(); 3].map(|()| lasting_port());
        let installation = Self { kind, setup, dir: tempfile::tempdir()?, port, tls_port };
        if kind == Kind::Kafka {
            installation.format_kafka(controller_port)?;
        }
        Ok(installation)
    }

    pub fn address(&self, is_secure: bool) -> String {
        format!("127.0.0.1:{}", if is_secure { self.tls_port } else { self.port })
    }

    pub fn connect(&self) -> Result<Client> {
        let address = self.address(false);
        retry(|| Client::connect(&address))
    }

    /// Logged in over TLS, if there is a login.
    pub fn connect_as(&self, login: Option<&Login>) -> Result<Client<Box<dyn Stream>>> {
        let address = self.address(login.is_some());
        let socket = retry(|| Client::connect(&address))?.0;
        let Some(Login { user, password, ca_file }) = login else { return Ok(Client(Box::new(socket))) };
        let mut tls = SslConnector::builder(SslMethod::tls_client())?;
        tls.set_ca_file(ca_file)?;
        let mut client: Client<Box<dyn Stream>> = Client(Box::new(tls.build().connect("127.0.0.1", socket)?));
        accepted(
            client.call(&SaslHandshakeRequestData::default().with_mechanism(text("PLAIN")))?.error_code,
        )?;
        let token = format!("\0{user}\0{password}").into();
        accepted(client.call(&SaslAuthenticateRequestData::default().with_auth_bytes(token))?.error_code)?;
        Ok(client)
    }

    fn certificate(&self, name: &str) -> PathBuf {
        self.setup.certificates.join(name)
    }

    /// Like Hubdeck, Kafka is to have records on the disk a second after it acknowledged them.
    fn format_kafka(&self, controller_port: u16) -> Result {
        let listeners = format!("OPEN://{},SECURE://{}", self.address(false), self.address(true));
        let (data, keystore) = (self.dir.path().join("data"), self.certificate("broker.p12"));
        let (data, keystore) = (data.display(), keystore.display());
        let properties = format!(
            "process.roles=broker,controller
            node.id=1
            controller.quorum.voters=1@127.0.0.1:{controller_port}
            controller.listener.names=CTRL
            inter.broker.listener.name=OPEN
            listeners={listeners},CTRL://127.0.0.1:{controller_port}
            advertised.listeners={listeners}
            listener.security.protocol.map=OPEN:PLAINTEXT,CTRL:PLAINTEXT,SECURE:SASL_SSL
            log.dirs={data}
            log.flush.interval.ms=1000
            log.flush.scheduler.interval.ms=1000
            log.initial.task.delay.ms=0
            log.segment.delete.delay.ms=0
            offsets.topic.replication.factor=1
            group.initial.rebalance.delay.ms=0
            sasl.enabled.mechanisms=PLAIN
            listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule \
                required user_{PEER_USER}=\"{PEER_PASSWORD}\";
            ssl.keystore.type=PKCS12
            ssl.keystore.location={keystore}
            ssl.keystore.password=changeit"
        );
        let file = self.dir.path().join("server.properties");
        std::fs::write(&file, properties)?;
        let format = ["kafka.tools.StorageTool", "format", "-t", "aHViZGVjay1pbnRlcm9wAA", "-c"];
        output_of(java(self.setup).arg("-XX:TieredStopAtLevel=1").args(format).arg(file)).map(drop)
    }

    /// The `hubdeck` binary, on this site's data.
    pub fn hubdeck(&self) -> Command {
        let mut command = Command::new(&self.setup.hubdeck);
        command.env("HUBDECK_HOME", self.dir.path()).env_remove("RUST_LOG");
        command
    }

    /// What `hubdeck` and `hubdeck serve` both take.
    pub fn hubdeck_options(&self) -> Vec<String> {
        let ports = format!("--port {} --tls-port {}", self.port, self.tls_port);
        let others = "--plan open --http-port 0 --https-port 0 --registry-port 0";
        ports.split(' ').chain(others.split(' ')).map(str::to_owned).collect()
    }

    pub fn launch(&self) -> Result<Process> {
        let mut command;
        match self.kind {
            Kind::Hubdeck => {
                command = self.hubdeck();
                command.arg("serve").args(self.hubdeck_options());
            }
            Kind::Kafka => {
                command = java(self.setup);
                command
                    .args(KAFKA_JVM.split(' '))
                    .arg("kafka.Kafka")
                    .arg(self.dir.path().join("server.properties"));
                // It warns of each retry of the probe's.
                command.stderr(std::fs::File::create(self.dir.path().join("kafka.log"))?);
            }
            Kind::Kfake | Kind::Bare => command = self.kfake(self.port),
        }
        Process::spawn(command.stdout(Stdio::null()))
    }

    /// kfake has one listener, so SASL_SSL takes a second process.
    pub fn launch_secure_kfake(&self) -> Result<Process> {
        let mut command = self.kfake(self.tls_port);
        command
            .arg("-cert")
            .arg(self.certificate("broker.pem"))
            .arg("-key")
            .arg(self.certificate("broker.key"));
        Process::spawn(command.args(["-user", PEER_USER, "-password", PEER_PASSWORD]))
    }

    fn kfake(&self, port: u16) -> Command {
        let mut command = Command::new(&self.setup.kfake);
        command.args(["-port", &port.to_string(), "-data"]).arg(self.dir.path().join(port.to_string()));
        command
    }

    /// Call this once the broker runs.
    pub fn login(&self) -> Result<Login> {
        if self.kind != Kind::Hubdeck {
            let ca_file = self.certificate("ca.pem").display().to_string();
            return Ok(Login { user: PEER_USER.into(), password: PEER_PASSWORD.into(), ca_file });
        }
        Ok(serde_json::from_str(&retry(|| output_of(self.hubdeck().args(["key", "create", "--json"])))?)?)
    }
}

#[derive(serde::Deserialize)]
pub struct Login {
    pub user: String,
    pub password: String,
    pub ca_file: String,
}
