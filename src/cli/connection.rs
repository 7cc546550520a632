//! `hubdeck connection`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::{Value, json};

use super::connect_options::ConnectOptions;
use super::network::NetworkOptions;
use super::output::{
    ConfirmOptions, confirm, or_dash, print, print_json, print_table, printable, remark, warn,
};
use super::target::{find_connection, import_profile, saved_connections};
use super::{Failure, Paths};
use crate::client::check::{Outcome, check_connection};
use crate::client::connection::{
    Access, Colour, Connection, ConnectionForm, ConnectionRequest, Imported, OsKeyring, Secret, Tunnel,
    change_connections, parse_addresses, public_url, remove_secrets, store_secrets,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Save a connection from service credentials, client.properties, application.yml, jaas.conf, or the settings
    /// of librdkafka, kcat, kafkactl, rpk or MirrorMaker 2
    Import(Box<Import>),
    /// List the saved connections
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Connect step by step, and name the step that fails
    Check {
        /// The saved connection's name
        name: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove a saved connection and its secrets. The cluster is not changed
    Remove {
        /// The saved connection's name
        name: String,
        #[command(flatten)]
        confirmation: ConfirmOptions,
    },
}

#[derive(clap::Args)]
pub struct Import {
    /// The file with the settings
    file: PathBuf,
    /// The connection's name [default: the context's name, or the first broker's host]
    #[arg(long)]
    name: Option<String>,
    /// The profile to import, if the file has several
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// The brokers' addresses, if the file does not name any
    #[arg(short, long, value_name = "HOST:PORT")]
    bootstrap: Option<String>,
    /// The region for AWS MSK IAM, if it is not in the brokers' names or the AWS profile
    #[arg(long, value_name = "REGION")]
    aws_region: Option<String>,
    /// Refuse every change through this connection
    #[arg(long)]
    read_only: bool,
    /// Refuse changes through this connection until it is unlocked
    #[arg(long)]
    production: bool,
    #[command(flatten)]
    network: NetworkOptions,
    /// The colour that marks this connection in the window
    #[arg(long, alias = "color", value_parser = colour_parser())]
    colour: Option<Colour>,
    /// Show what the file holds, and store nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connect: ConnectOptions,
}

fn colour_parser() -> impl TypedValueParser<Value = Colour> {
    PossibleValuesParser::new(["red", "orange", "yellow", "green", "blue", "purple"])
        .try_map(|name| serde_json::from_value::<Colour>(name.into()))
}

pub fn run(paths: &Paths, command: Command) -> Result<(), Failure> {
    match command {
        Command::Import(args) => import(paths, *args),
        Command::List { json } => list(&saved_connections(paths)?, json),
        Command::Check { name, json } => check(find_connection(paths, &name)?, json),
        Command::Remove { name, confirmation } => {
            let connection = find_connection(paths, &name)?;
            print(format_args!(
                "This removes the connection {} to {}, and its secrets.",
                connection.name,
                connection.bootstrap.join(",")
            ))?;
            if !confirm(confirmation, "Remove it?")? {
                return Ok(());
            }
            change_connections(&paths.home, |saved| saved.remove(connection.id))?;
            remove_secrets(&OsKeyring, connection.id, &connection.secrets_needed())
                .into_iter()
                .for_each(warn);
            print(format_args!("Removed {}", connection.name))
        }
    }
}

fn mechanism(connection: &Connection) -> Option<&'static str> {
    connection.protocol.uses_sasl().then(|| connection.mechanism.name())
}

fn summary(connection: &Connection, has_password: bool) -> Value {
    json!({
        "name": Some(&connection.name).filter(|name| !name.is_empty()),
        "bootstrap": connection.bootstrap,
        "protocol": connection.protocol.name(),
        "mechanism": mechanism(connection),
        "username": Some(&connection.username).filter(|name| !name.is_empty()),
        "has_password": has_password,
        "read_only": connection.is_read_only,
        "production": connection.is_production,
        "connect": Vec::from_iter(connection.connect.iter().map(|connect| json!({"name": connect.name, "url": public_url(&connect.url)}))),
        "tunnel": connection.tunnel.as_ref().map(Tunnel::url),
    })
}

fn list(connections: &[Connection], as_json: bool) -> Result<(), Failure> {
    if as_json {
        return print_json(&Vec::from_iter(
            connections.iter().map(|connection| summary(connection, connection.needs_password())),
        ));
    }
    let given = |text: &str| or_dash(Some(text.to_owned()).filter(|text| !text.is_empty()));
    let rows = connections.iter().map(|connection| {
        [
            given(&connection.name),
            given(&connection.bootstrap.join(",")),
            given(connection.protocol.name()),
            given(if connection.protocol.uses_sasl() { connection.login().name() } else { "" }),
            given(&connection.username),
            given(match (connection.is_read_only, connection.is_production) {
                (true, true) => "read-only, production",
                (true, false) => "read-only",
                (false, true) => "production",
                (false, false) => "read and write",
            }),
            or_dash(connection.tunnel.as_ref().map(Tunnel::url)),
        ]
    });
    print_table(["name", "bootstrap", "protocol", "mechanism", "user", "access", "tunnel"], rows)
}

fn import(paths: &Paths, args: Import) -> Result<(), Failure> {
    let mut imported = import_profile(&args.file, args.profile.as_deref())?;
    let connection = &mut imported.connection;
    let brokers = match args.bootstrap {
        None if connection.bootstrap.is_empty() && !args.dry_run => Some(ask_for_brokers()?),
        given => given,
    };
    if let Some(brokers) = brokers {
        connection.bootstrap = parse_addresses(&brokers)?.iter().map(ToString::to_string).collect();
    }
    let first_host =
        parse_addresses(&connection.bootstrap.join(",")).map(|addresses| addresses[0].host.clone());
    connection.name = args
        .name
        .map(|name| name.trim().to_owned())
        .filter(|name| !name.is_empty())
        .or(Some(connection.name.clone()).filter(|name| !name.is_empty()))
        .or(first_host.ok())
        .unwrap_or_default();
    (connection.is_read_only, connection.colour) = (args.read_only, args.colour);
    connection.is_production = args.production;
    if let Some(region) = args.aws_region {
        connection.oauth.aws.region = region;
    }
    args.network.apply(connection, &mut imported.secrets)?;
    args.connect.apply(connection, &mut imported.secrets)?;
    imported.notes.iter().for_each(warn);
    if !imported.dropped.is_empty() {
        remark(format_args!(
            "hubdeck: settings that were not imported: {}",
            printable(&imported.dropped.join(", "))
        ));
    }
    let request = request(paths, &imported);
    if args.dry_run {
        request
            .err()
            .into_iter()
            .for_each(|problem| warn(printable(&format!("the import would fail: {problem}"))));
    } else {
        store(paths, request?)?;
        remark(format_args!("Saved {}", imported.connection.name));
    }
    if !args.json {
        return list(&[imported.connection], false);
    }
    let mut summary = summary(&imported.connection, imported.secrets.contains_key(&Secret::Password));
    summary["dropped"] = imported.dropped.into();
    print_json(&summary)
}

fn ask_for_brokers() -> Result<String, Failure> {
    if !io::stdin().is_terminal() {
        return Err("that file names no brokers; add -b HOST:PORT".into());
    }
    remark("That file names no brokers. Enter them, as host:port,host:port");
    Ok(io::stdin().lines().next().transpose()?.unwrap_or_default())
}

fn request(paths: &Paths, imported: &Imported) -> Result<ConnectionRequest, Failure> {
    let (mut form, saved) = (ConnectionForm::editing(&imported.connection), saved_connections(paths)?);
    form.apply_import(imported);
    form.checked_name(&saved).map_err(|problem| {
        format!("{problem}; choose another name with --name, or remove the existing connection")
    })?;
    form.request(&saved)
        .map_err(|problem| format!("{problem}; add it to the file, or import the file in the window").into())
}

/// Stores the secrets first, so that no connection is saved without them.
fn store(paths: &Paths, ConnectionRequest { connection, secrets }: ConnectionRequest) -> Result<(), Failure> {
    let id = connection.id;
    let stored = store_secrets(&OsKeyring, id, &secrets).map_err(|error| {
        format!("{error}, so the secret cannot be stored and nothing was saved; set up or unlock a keyring, or pass the file with --config")
    });
    let outcome = stored.and_then(|()| change_connections(&paths.home, |saved| saved.put(connection)));
    if outcome.is_err() {
        remove_secrets(&OsKeyring, id, &secrets.into_keys().collect());
    }
    outcome?;
    Ok(())
}

fn check(connection: Connection, as_json: bool) -> Result<(), Failure> {
    let mut steps = Vec::new();
    let outcome = check_connection(Access::unlock(connection, Default::default(), &OsKeyring), |step| {
        let mark = match step.outcome {
            Outcome::Passed => "ok",
            Outcome::Warning => "warning",
            Outcome::Failed => "FAILED",
        };
        if !as_json {
            let _ = print(printable(&format!("{mark:8}{:14}{}", step.title, step.detail)));
        }
        steps.push(step);
    });
    if as_json {
        print_json(&steps)?;
    }
    let failed = steps.iter().find(|step| step.outcome == Outcome::Failed).map_or("", |step| &step.title);
    // The step has printed the reason.
    let summary = outcome.map_err(|_| printable(&format!("the check failed at the step {failed}")))?;
    if as_json { Ok(()) } else { print(summary) }
}
