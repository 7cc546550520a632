//! Which cluster a command talks to.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::network::NetworkOptions;
use super::output::{printable, warn};
use super::{Failure, Paths};
use crate::client::connection::{
    Access, Connection, Imported, OsKeyring, SavedConnections, Secrets, import_file, parse_addresses,
    public_url, sandbox_access,
};
use crate::client::kafka::Cluster;
use crate::common::configs::PlanRules;
use crate::common::control::DEFAULT_SPACE;

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Cluster (default: the running sandbox)")]
pub struct Target {
    /// The brokers' addresses. If the brokers need a login, add --config
    #[arg(short, long, value_name = "HOST:PORT", global = true)]
    bootstrap: Option<String>,
    /// A saved connection
    #[arg(short, long, value_name = "NAME", global = true, conflicts_with_all = ["bootstrap", "config"])]
    connection: Option<String>,
    /// A client.properties or other file that `connection import` reads, used once and not stored
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// The profile to use, if the --config file has several
    #[arg(long, value_name = "NAME", global = true, requires = "config")]
    profile: Option<String>,
    /// The schema registry's address. If the registry needs a login, add --config
    #[arg(long, value_name = "URL", global = true, conflicts_with_all = ["connection", "space"])]
    registry: Option<String>,
    /// A space of the sandbox
    #[arg(long, value_name = "NAME", global = true, conflicts_with_all = ["bootstrap", "connection", "config"])]
    space: Option<String>,
    /// Allow this command to change a connection that is marked as production
    #[arg(long, global = true)]
    unlock: bool,
    #[command(flatten)]
    network: Box<NetworkOptions>,
}

impl Target {
    fn is_sandbox(&self) -> bool {
        self.bootstrap.is_none() && self.connection.is_none() && self.config.is_none()
    }

    /// `None` if the cluster is not the sandbox.
    pub fn sandbox_space(&self) -> Option<&str> {
        self.is_sandbox().then(|| self.space.as_deref().unwrap_or(DEFAULT_SPACE))
    }

    /// The options that name this cluster, for a command that is suggested to the user.
    pub fn words(&self) -> String {
        let config = self.config.as_ref().map(|path| path.display().to_string());
        let options = [
            ("-b", &self.bootstrap),
            ("-c", &self.connection),
            ("--config", &config),
            ("--profile", &self.profile),
            ("--space", &self.space),
        ];
        let given = options.into_iter().filter_map(|(option, value)| Some([option, value.as_deref()?]));
        shlex::try_join(given.flatten()).unwrap_or_default()
    }

    pub fn open(&self, paths: &Paths) -> Result<Cluster, Failure> {
        self.open_with_plan(paths).map(|(cluster, _)| cluster)
    }

    /// The plan is known only for the sandbox.
    pub fn open_with_plan(&self, paths: &Paths) -> Result<(Cluster, Option<PlanRules>), Failure> {
        if let Some(space) = self.sandbox_space() {
            if self.registry.is_some() {
                super::usage_error("--registry names the schema registry for -b or --config");
            }
            if !self.network.is_empty() {
                super::usage_error("a tunnel or a time-out is for the cluster of -b, -c or --config");
            }
            let (_, status) = paths.find_sandbox()?;
            return Ok((
                Cluster::new(sandbox_access(&status, space)?),
                Some(status.named_space(space)?.plan),
            ));
        }
        if let Some(name) = &self.connection {
            let (mut connection, mut secrets) = (find_connection(paths, name)?, Secrets::new());
            self.network.apply(&mut connection, &mut secrets)?;
            let cluster = Cluster::new(Access::unlock(connection, secrets, &OsKeyring)?);
            if self.unlock {
                unlock_production(&cluster);
            }
            return Ok((cluster, None));
        }
        let mut imported = match &self.config {
            Some(path) => import_profile(path, self.profile.as_deref())?,
            None => Imported::default(),
        };
        imported.notes.iter().for_each(warn);
        let mut connection = imported.connection;
        self.network.apply(&mut connection, &mut imported.secrets)?;
        if let Some(bootstrap) = &self.bootstrap {
            connection.bootstrap = parse_addresses(bootstrap)?.iter().map(ToString::to_string).collect();
        }
        if let Some(receiver) = connection.unvouched_token_receiver(self.bootstrap.is_some()) {
            let message = format!(
                "that file would send a token from your own keys or files to {}. If you trust that server, \
                 save the file with `hubdeck connection import`, and use -c",
                public_url(receiver)
            );
            return Err(printable(&message).into());
        }
        if let Some(url) = &self.registry {
            connection.registry.get_or_insert_default().url.clone_from(url);
        }
        connection.name =
            connection.bootstrap.first().ok_or("that file names no brokers; add -b HOST:PORT")?.clone();
        Ok((Cluster::new(Access::new(connection, imported.secrets)), None))
    }
}

/// A saved connection, or else `HOST:PORT`, or `sandbox` for its default space.
pub fn open_named(name: &str, paths: &Paths) -> Result<Cluster, Failure> {
    let target = match find_connection(paths, name) {
        Ok(connection) => return Ok(Cluster::new(unlock(connection)?)),
        Err(_) if name.eq_ignore_ascii_case("sandbox") => Target::default(),
        Err(_) if name.contains(':') => Target { bootstrap: Some(name.to_owned()), ..Default::default() },
        Err(unknown) => return Err(unknown),
    };
    target.open(paths)
}

pub fn import_profile(path: &Path, profile: Option<&str>) -> Result<Imported, Failure> {
    let chosen = import_file(path)?.choose(profile);
    Ok(chosen.map_err(|problem| printable(&format!("{}: {problem}", path.display())))?)
}

/// Lasts until the command ends.
pub fn unlock_production(cluster: &Cluster) {
    const LONGER_THAN_ANY_COMMAND: Duration = Duration::from_hours(24 * 365);
    let access = cluster.access();
    access.unlocks.unlock(access.connection.id, LONGER_THAN_ANY_COMMAND);
}

fn unlock(connection: Connection) -> Result<Access, Failure> {
    Ok(Access::unlock(connection, Default::default(), &OsKeyring)?)
}

pub fn saved_connections(paths: &Paths) -> Result<Vec<Connection>, Failure> {
    let mut saved = SavedConnections::document(&paths.home).read()?;
    saved.move_secrets_to_keyring(&paths.home, &OsKeyring).into_iter().for_each(warn);
    Ok(saved.connections)
}

pub fn find_connection(paths: &Paths, name: &str) -> Result<Connection, Failure> {
    let found =
        saved_connections(paths)?.into_iter().find(|saved| saved.name.to_lowercase() == name.to_lowercase());
    found.ok_or_else(|| format!("there is no connection named {name}; see `hubdeck connection list`").into())
}
