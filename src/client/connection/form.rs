//! The form that adds or edits a cluster. Nothing here is `Debug`: it holds secrets.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use secrecy::ExposeSecret;
use secrecy::zeroize::Zeroizing;
use uuid::Uuid;

use super::address::parse_addresses;
use super::fields::{belongs_in_keyring, parse_extensions, typed_path};
use super::import::Imported;
use super::login_form::Login;
use super::network_form::{NetworkForm, RouteChoice};
use super::registry_form::RegistryFiles;
use super::secrets::{Secret, Secrets};
use super::urls::check_url;
use super::{
    AwsLogin, ConnectForm, ConnectSecret, Connection, Kerberos, Mechanism, OAuth, Registry, Tls, Tunnel,
};

use crate::common::configs::PlanLimits;
use crate::common::units::{format_exact_size, parse_size};

/// Shown in place of a property's value that is in the keyring.
const STORED: &str = "(in the keyring)";

/// Not allowed as properties, because librdkafka would then use another cluster or login than our own
/// client.
const OWN_FIELDS: [&str; 6] = [
    "bootstrap.servers",
    "metadata.broker.list",
    "security.protocol",
    "sasl.mechanism",
    "sasl.mechanisms",
    "sasl.username",
];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum QuotaChoice {
    #[default]
    None,
    MessageHub,
    Own,
}

#[derive(Clone, Default, PartialEq)]
pub struct ConnectionForm {
    pub is_new: bool,
    /// The fields that are edited in their saved form. The other fields are edited as text, below.
    pub connection: Connection,
    pub bootstrap: String,
    pub extensions: String,
    pub ca_file: String,
    pub key_store: String,
    pub key_file: String,
    pub registry: Registry,
    pub registry_files: RegistryFiles,
    pub connect: Vec<ConnectForm>,
    pub network: NetworkForm,
    pub quota: QuotaChoice,
    pub partitions_max: String,
    pub partition_size_max: String,
    pub address_map: String,
    pub properties: Zeroizing<String>,
    typed: BTreeMap<Secret, Zeroizing<String>>,
    /// The secrets that are in the keyring. Leaving their field blank keeps them.
    pub stored: BTreeSet<Secret>,
    saved_urls: BTreeMap<Secret, String>,
}

pub struct ConnectionRequest {
    pub connection: Connection,
    /// The secrets that were typed or imported. The other secrets stay as they are stored.
    pub secrets: Secrets,
}

fn joined(pairs: &BTreeMap<String, String>, between: &str, separator: &str) -> String {
    pairs
        .iter()
        .map(|(name, value)| format!("{name}{between}{value}"))
        .collect::<Vec<String>>()
        .join(separator)
}

/// Splits each line of `left=right`, and returns it with its line number.
fn assignments(text: &str) -> impl Iterator<Item = (usize, Option<(&str, &str)>)> {
    let lines =
        (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    lines
        .map(|(number, line)| (number, line.split_once('=').map(|(left, right)| (left.trim(), right.trim()))))
}

impl ConnectionForm {
    pub fn blank() -> Self {
        Self { is_new: true, ..Self::editing(&Connection { id: Uuid::new_v4(), ..Default::default() }) }
    }

    pub fn editing(connection: &Connection) -> Self {
        let path =
            |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string()).unwrap_or_default();
        let mut properties = connection.properties.clone();
        properties.extend(connection.secrets.iter().filter_map(|secret| match secret {
            Secret::Property(name) => Some((name.clone(), STORED.to_owned())),
            _ => None,
        }));
        let registry = connection.registry.clone().unwrap_or_default();
        let oauth =
            OAuth { source: connection.token_source().unwrap_or_default(), ..connection.oauth.clone() };
        let limits = connection.quota.unwrap_or(PlanLimits::MESSAGE_HUB);
        Self {
            is_new: false,
            connection: Connection { oauth, ..connection.clone() },
            bootstrap: connection.bootstrap.join(", "),
            extensions: joined(&connection.oauth.extensions, "=", ", "),
            ca_file: path(&connection.ca_file),
            key_store: path(&connection.tls.key_store),
            key_file: path(&connection.tls.key_file),
            registry: registry.clone(),
            registry_files: RegistryFiles::of(&registry),
            connect: connection.connect.iter().map(ConnectForm::of).collect(),
            network: NetworkForm::of(connection),
            quota: match connection.quota {
                None => QuotaChoice::None,
                Some(PlanLimits::MESSAGE_HUB) => QuotaChoice::MessageHub,
                Some(_) => QuotaChoice::Own,
            },
            partitions_max: limits.partitions_max.to_string(),
            partition_size_max: format_exact_size(limits.partition_bytes_max),
            address_map: joined(&connection.address_map, " = ", "\n"),
            properties: joined(&properties, "=", "\n").into(),
            typed: BTreeMap::new(),
            stored: connection.secrets_needed(),
            saved_urls: [
                (Secret::TokenUrl, connection.oauth.token_url.clone()),
                (Secret::RegistryUrl, registry.url),
                (Secret::RegistryTokenUrl, registry.token_url),
            ]
            .into_iter()
            .chain(
                connection
                    .connect
                    .iter()
                    .map(|connect| (connect.secret(ConnectSecret::Url), connect.url.clone())),
            )
            .collect(),
        }
    }

    /// Changes just the login of a cluster whose brokers are known, as after a new password.
    fn apply_login(&mut self, imported: &Imported) {
        let (connection, new) = (&mut self.connection, &imported.connection);
        if !connection.protocol.uses_sasl() || imported.names_protocol && new.protocol.uses_tls() {
            connection.protocol = new.protocol;
        }
        // A JAAS entry does not say which SCRAM mechanism to use.
        if !(connection.mechanism == Mechanism::ScramSha256 && new.mechanism == Mechanism::ScramSha512) {
            connection.mechanism = new.mechanism;
        }
        connection.username.clone_from(&new.username);
        connection.oauth.source = new.oauth.source;
        connection.oauth.aws =
            AwsLogin { region: connection.oauth.aws.region.clone(), ..new.oauth.aws.clone() };
        let Kerberos { service, config_file, .. } = std::mem::take(&mut connection.kerberos);
        let service = if new.kerberos.service.is_empty() { service } else { new.kerberos.service.clone() };
        connection.kerberos = Kerberos { service, config_file, ..new.kerberos.clone() };
        self.stored.remove(&Secret::Password);
        let password = imported.secrets.get(&Secret::Password).map_or("", ExposeSecret::expose_secret);
        password.clone_into(self.secret_mut(Secret::Password));
    }

    /// Replaces how the cluster is reached, so that no stored secret goes to a host from the file.
    pub fn apply_import(&mut self, imported: &Imported) {
        let Connection { id, protocol, mechanism, username, oauth, kerberos, .. } =
            imported.connection.clone();
        let oauth = OAuth { source: oauth.source, aws: oauth.aws, ..Default::default() };
        let login_alone =
            Connection { id, protocol, mechanism, username, oauth, kerberos, ..Default::default() };
        if imported.connection == login_alone && protocol.uses_sasl() && !self.bootstrap.trim().is_empty() {
            return self.apply_login(imported);
        }
        let Connection { id, ref name, colour, is_read_only, is_production, quota, .. } = self.connection;
        let name = if name.trim().is_empty() { &imported.connection.name } else { name };
        let quota = imported.connection.quota.or(quota);
        let connection = Connection {
            id,
            name: name.clone(),
            colour,
            is_read_only,
            is_production,
            quota,
            masking: self.connection.masking.clone(),
            ..imported.connection.clone()
        };
        let typed = imported
            .secrets
            .iter()
            .map(|(secret, value)| (secret.clone(), value.expose_secret().to_owned().into()));
        let bootstrap = if connection.bootstrap.is_empty() {
            self.bootstrap.clone()
        } else {
            connection.bootstrap.join(", ")
        };
        // The proxy and the Connect clusters that the user has entered stay, and so do their secrets.
        let keeps_proxy = self.network.route == RouteChoice::Socks;
        let stays = |secret: &Secret| {
            matches!(secret, Secret::Connect(..)) || keeps_proxy && *secret == Secret::ProxyPassword
        };
        let mut fresh = Self::editing(&connection);
        fresh.saved_urls.extend(self.saved_urls.extract_if(.., |secret, _| stays(secret)));
        *self = Self {
            is_new: self.is_new,
            bootstrap,
            connect: std::mem::take(&mut self.connect),
            network: self.network.clone().over(NetworkForm::of(&connection)),
            typed: typed.chain(self.typed.extract_if(.., |secret, _| stays(secret))).collect(),
            stored: self.stored.extract_if(.., stays).collect(),
            ..fresh
        };
    }

    /// Ignores secret fields and Connect clusters that were shown but left empty.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let [mut this, mut other] = [self.clone(), other.clone()];
        for form in [&mut this, &mut other] {
            form.typed.retain(|_, value| !value.is_empty());
            form.connect.retain(|connect| !connect.settings.url.is_empty());
        }
        this == other
    }

    pub fn secret_mut(&mut self, secret: Secret) -> &mut String {
        self.typed.entry(secret).or_default()
    }

    pub(super) fn typed(&self, secret: &Secret) -> Option<&str> {
        self.typed.get(secret).map(|value| value.as_str()).filter(|value| !value.is_empty())
    }

    pub(super) fn has(&self, secret: &Secret) -> bool {
        self.typed(secret).is_some() || self.stored.contains(secret)
    }

    /// A blank name defaults to the first broker's host.
    pub fn checked_name(&self, saved: &[Connection]) -> Result<String, String> {
        let name = match self.connection.name.trim() {
            "" => parse_addresses(&self.bootstrap)
                .map(|addresses| addresses[0].host.clone())
                .unwrap_or_default(),
            name => name.to_owned(),
        };
        let others =
            saved.iter().filter(|other| other.id != self.connection.id).map(|other| other.name.as_str());
        match others.chain(["Sandbox"]).find(|taken| taken.to_lowercase() == name.to_lowercase()) {
            Some(taken) => Err(format!("There is already a cluster named {taken}")),
            None => Ok(name),
        }
    }

    pub fn checked_bootstrap(&self) -> Result<Vec<String>, String> {
        Ok(parse_addresses(&self.bootstrap)?.iter().map(ToString::to_string).collect())
    }

    /// Shows the command from the keyring for editing, unless another one has been typed meanwhile.
    pub fn show_token_command(&mut self, command: &str) {
        if self.stored.remove(&Secret::TokenCommand) && self.connection.oauth.token_command.is_empty() {
            command.clone_into(&mut self.connection.oauth.token_command);
        }
    }

    /// Whether this is still the saved URL, whose secret part is in the keyring.
    pub fn is_stored_url(&self, url: &str, secret: &Secret) -> bool {
        self.stored.contains(secret) && self.saved_urls.get(secret).is_some_and(|saved| saved == url.trim())
    }

    pub(super) fn checked_url(&self, url: &str, secret: Secret) -> Result<String, String> {
        if self.is_stored_url(url, &secret) { Ok(url.trim().to_owned()) } else { check_url(url) }
    }

    pub fn checked_extensions(&self) -> Result<BTreeMap<String, String>, String> {
        let is_offered = self.login() == Login::Sasl(Mechanism::OAuthBearer) && self.connection.uses_oauth();
        parse_extensions(if is_offered { &self.extensions } else { "" })
    }

    pub fn checked_partitions_max(&self) -> Result<i64, String> {
        let count =
            self.partitions_max.trim().replace(',', "").parse::<i32>().ok().filter(|count| *count > 0);
        count.map(i64::from).ok_or_else(|| "Give a whole number of at least 1".to_owned())
    }

    pub fn checked_partition_size_max(&self) -> Result<i64, String> {
        Some(parse_size(&self.partition_size_max)?)
            .filter(|bytes| *bytes > 0)
            .ok_or_else(|| "Give a size above zero".to_owned())
    }

    fn checked_quota(&self) -> Result<Option<PlanLimits>, String> {
        Ok(match self.quota {
            QuotaChoice::None => None,
            QuotaChoice::MessageHub => Some(PlanLimits::MESSAGE_HUB),
            QuotaChoice::Own => Some(PlanLimits {
                partitions_max: self.checked_partitions_max()?,
                partition_bytes_max: self.checked_partition_size_max()?,
                segment_bytes: 0,
                ..PlanLimits::MESSAGE_HUB
            }),
        })
    }

    pub fn checked_address_map(&self) -> Result<BTreeMap<String, String>, String> {
        let mapping = |(number, sides): (usize, Option<(&str, &str)>)| {
            let (advertised, reachable) =
                sides.ok_or_else(|| format!("Line {number}: write it like kafka:9092 = localhost:19092"))?;
            let address = |text: &str| {
                parse_addresses(text)
                    .map(|found| found[0].to_string())
                    .map_err(|problem| format!("Line {number}: {problem}"))
            };
            Ok((address(advertised)?, address(reachable)?))
        };
        assignments(&self.address_map).map(mapping).collect()
    }

    /// Includes the properties that hold secrets.
    pub fn checked_properties(&self) -> Result<BTreeMap<String, String>, String> {
        let property = |(number, sides): (usize, Option<(&str, &str)>)| match sides
            .map(|(name, value)| (name.to_lowercase(), value))
        {
            Some((name, _)) if OWN_FIELDS.contains(&name.as_str()) => {
                Err(format!("Line {number}: set {name} in its own field of this form"))
            }
            Some((name, STORED)) if !self.stored.contains(&Secret::Property(name.clone())) => {
                Err(format!("Line {number}: enter the value of {name}"))
            }
            Some((name, value)) if !name.is_empty() && !name.contains(' ') => Ok((name, value.to_owned())),
            _ => Err(format!("Line {number}: write it as name=value")),
        };
        assignments(&self.properties).map(property).collect()
    }

    /// A cluster without TLS still needs the stores if its registry or token endpoint uses HTTPS.
    pub fn uses_stores(&self) -> bool {
        let is_https = |url: &str| url.trim().starts_with("https:");
        let connection = &self.connection;
        connection.protocol.uses_tls() || is_https(&self.registry.url) || self.uses_https_token_endpoint()
    }

    pub fn request(&self, saved: &[Connection]) -> Result<ConnectionRequest, String> {
        self.checked_password()?;
        let path = |text: &str| typed_path(text, None).filter(|_| self.uses_stores());
        let tls = Tls {
            key_store: path(&self.key_store),
            key_file: path(&self.key_file),
            ..self.connection.tls.clone()
        };
        let (hidden, properties): (BTreeMap<_, _>, _) = self
            .checked_properties()?
            .into_iter()
            .partition(|(name, value)| value == STORED || belongs_in_keyring(name, value));
        let (tunnel, timeouts) = self.checked_network()?;
        let mut connection = Connection {
            name: self.checked_name(saved)?,
            bootstrap: self.checked_bootstrap()?,
            username: self.checked_username()?,
            oauth: OAuth { extensions: self.checked_extensions()?, ..self.checked_token_source()? },
            kerberos: self.checked_kerberos()?,
            ca_file: path(&self.ca_file),
            tls: if self.uses_stores() { tls } else { Tls::default() },
            registry: self.checked_registry()?,
            connect: self.checked_connect()?,
            quota: self.checked_quota()?,
            address_map: self.checked_address_map()?,
            tunnel,
            timeouts,
            properties,
            ..self.connection.clone()
        };
        let has_identity = connection.tls.has_identity();
        let uses = [
            (Secret::TrustStorePassword, connection.ca_file.is_some()),
            (Secret::ProxyPassword, connection.tunnel.as_ref().is_some_and(Tunnel::needs_password)),
            (Secret::KeyStorePassword, has_identity),
            (Secret::KeyPassword, has_identity),
            (Secret::Key, has_identity && connection.tls.key_file.is_none()),
        ];
        connection.secrets = uses
            .into_iter()
            .chain(self.token_secrets(&connection.oauth))
            .chain(connection.registry.iter().flat_map(|registry| self.registry_secrets(registry)))
            .chain(connection.connect.iter().flat_map(|connect| self.connect_secrets(connect)))
            .filter(|(secret, is_used)| *is_used && self.has(secret))
            .map(|(secret, _)| secret)
            .collect();
        let mut secrets = connection.exposed_secrets();
        secrets.keys().for_each(|secret| connection.hide(secret.clone()));
        let needed = connection.secrets_needed().into_iter();
        secrets.extend(needed.filter_map(|secret| self.typed(&secret).map(|value| (secret, value.into()))));
        for (name, value) in hidden {
            connection.secrets.insert(Secret::Property(name.clone()));
            secrets.extend((value != STORED).then(|| (Secret::Property(name), value.into())));
        }
        Ok(ConnectionRequest { connection, secrets })
    }
}

#[test]
fn secrets_stay_out_of_what_is_saved_or_logged_and_are_kept_when_left_alone() {
    let mut form = ConnectionForm::blank();
    (form.bootstrap, form.connection.username) = ("a.test:9093".into(), "alice".into());
    form.connection.protocol = super::Protocol::SaslSsl;
    form.secret_mut(Secret::Password).push_str("hunter2");
    form.properties.push_str("linger.ms = 5\nssl.key.password=hunter2");
    let ConnectionRequest { connection, secrets } = form.request(&[]).unwrap();
    assert_eq!((secrets.len(), connection.properties.len()), (2, 1));
    let again = ConnectionForm::editing(&connection).request(&[]).unwrap();
    assert!(again.connection == connection && again.secrets.is_empty());
    let shown = format!("{:?}", super::access::Access::new(connection, secrets));
    assert!(shown.contains("alice") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn a_jaas_file_changes_only_the_login_and_any_other_file_keeps_no_stored_secret() {
    let import = |text: &str| super::import::import_text(text, None).unwrap().choose(None).unwrap();
    let old =
        import("bootstrap.servers=a:1\nsasl.username=old\nssl.keystore.location=/k\nssl.key.password=x")
            .connection;
    let mut form = ConnectionForm::editing(&old);
    form.apply_import(&import("KafkaClient { x.PlainLoginModule required username=new password=p; };"));
    let ConnectionRequest { connection, secrets } = form.request(&[]).unwrap();
    assert_eq!(
        (connection.username.as_str(), &connection.tls, &connection.secrets, secrets.len()),
        ("new", &old.tls, &old.secrets, 1)
    );
    form.apply_import(&import("bootstrap.servers=elsewhere:1\nsasl.username=old"));
    assert!(form.request(&[]).err().unwrap().contains("needs a password"));
}

#[test]
fn a_login_from_a_file_that_asks_for_tls_is_not_sent_without_it() {
    for (line, expected) in [("security.protocol=SASL_SSL", "SASL_SSL"), ("", "SASL_PLAINTEXT")] {
        let mut form = ConnectionForm::blank();
        form.bootstrap = "a.test:9093".into();
        form.connection.protocol = super::Protocol::SaslPlaintext;
        let text = format!("{line}\nsasl.username=alice\nsasl.password=p");
        form.apply_import(&super::import::import_text(&text, None).unwrap().choose(None).unwrap());
        assert_eq!(form.connection.protocol.name(), expected);
    }
}
