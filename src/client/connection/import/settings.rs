//! What each known client setting means for a connection, under Java's names and librdkafka's.

use std::path::{Path, PathBuf};

use secrecy::zeroize::Zeroizing;

use super::logins::{Logins, setting_of_option};
use super::names::{BROKERS, HOST_CHECK, PROTOCOL, REGISTRY_URL, Setting, TLS_VERSIONS};
use super::{Imported, jaas, network, registry, unknown};
use crate::client::connection::address::parse_addresses;
use crate::client::connection::fields::{parse_extensions, typed_path};
use crate::client::connection::secrets::Secret;
use crate::client::connection::stores::certificates_in;
use crate::client::connection::urls::check_url;
use crate::client::connection::{Mechanism, Protocol, Registry, TokenSource};

#[derive(Default)]
struct Importer<'a> {
    imported: Imported,
    folder: Option<&'a Path>,
    protocol: Option<Protocol>,
    /// The protocol in front of a broker's address.
    scheme: Option<Protocol>,
    mechanism: Option<Mechanism>,
    ca_file: Option<Option<PathBuf>>,
    skips_host_check: Option<bool>,
    needs_tls_1_3: Option<bool>,
    /// The mechanism that the JAAS login module implies.
    module: Option<Mechanism>,
    logins: Logins,
    /// Classes that would fetch a token, which Hubdeck cannot run.
    handlers: Vec<String>,
    registry: Registry,
    /// The `user:password` in the registry's address.
    registry_login: String,
    /// Whether anything but the protocol asks for encryption.
    mentions_tls: bool,
}

pub fn read(settings: &[Setting], folder: Option<&Path>) -> Result<Imported, String> {
    let mut importer = Importer { folder, ..Default::default() };
    for setting in settings.iter().filter(|setting| setting.is_known()) {
        importer.apply(setting).map_err(|problem| setting.locate(&problem))?;
    }
    if let Some((scheme, protocol)) = importer.scheme.zip(importer.protocol)
        && (scheme.uses_tls() && !protocol.uses_tls() || scheme.uses_sasl() && !protocol.uses_sasl())
    {
        return Err(format!(
            "The brokers' addresses start with {}://, but security.protocol is {}. Correct one of them",
            scheme.name(),
            protocol.name()
        ));
    }
    let registry_login = Zeroizing::new(std::mem::take(&mut importer.registry_login));
    let mut imported = importer.finish()?;
    registry::read(&mut imported, settings, &registry_login, folder)?;
    imported.dropped.extend(unknown::list(settings, imported.connection.protocol)?);
    network::read(&mut imported, settings)?;
    Ok(imported)
}

/// Java would take the last address, and with it a password that was written for the first.
fn check_not_replaced<T: PartialEq + Default>(known: &T, new: &T) -> Result<(), String> {
    if *known != T::default() && known != new {
        return Err(
            "An earlier line gives another address, so it is not clear which login belongs to which. \
                    Remove one, or put a line of #--- between the two profiles"
                .to_owned(),
        );
    }
    Ok(())
}

/// Programs differ in which of two spellings they obey, so taking either could weaken the connection.
fn set_once<T: PartialEq>(known: &mut Option<T>, new: T) -> Result<(), String> {
    if known.as_ref().is_some_and(|known| *known != new) {
        return Err(
            "Another line gives this security setting a different value. Remove one of them".to_owned()
        );
    }
    *known = Some(new);
    Ok(())
}

/// Whether a list of TLS versions rules out 1.2, which is the oldest that Hubdeck speaks.
fn needs_tls_1_3(versions: &str) -> Result<bool, String> {
    let versions = versions.to_lowercase();
    let versions = Vec::from_iter(versions.split([',', ' ']).filter(|version| !version.is_empty()));
    if versions.is_empty() || versions.contains(&"tlsv1.2") {
        Ok(false)
    } else if versions.contains(&"tlsv1.3") {
        Ok(true)
    } else {
        Err("The list must include TLSv1.2 or TLSv1.3".to_owned())
    }
}

pub fn check_filled_in(value: &str) -> Result<&str, String> {
    let is_placeholder = [("${", "}"), ("{{", "}}"), ("<", ">")]
        .iter()
        .any(|(open, close)| value.starts_with(open) && value.ends_with(close));
    if is_placeholder {
        Err("The value is a placeholder. Replace it with the real value".to_owned())
    } else {
        Ok(value)
    }
}

fn is_network_path(text: &str) -> bool {
    let path =
        text.trim().trim_matches(['"', '\'']).trim_start_matches("file://").trim_start_matches("file:");
    path.chars().take(2).filter(|letter| "/\\".contains(*letter)).count() == 2 || path.starts_with("\\?")
}

/// The file that a setting names. Relative paths start in `folder`.
pub fn local_path(value: &str, folder: Option<&Path>) -> Result<Option<PathBuf>, String> {
    // Spring's class path starts in the folder that holds application.yml.
    let path = value.strip_prefix("classpath:").map(|path| path.trim_start_matches(['/', '\\']));
    let path = path.unwrap_or(value.trim_start_matches("file://").trim_start_matches("file:"));
    // On Windows, just looking at a network path logs in to its host.
    if is_network_path(value) || is_network_path(path) {
        return Err("This is a network path. Copy the file to this computer, and give that path".into());
    }
    // A URL has a slash before the drive, as in file:///C:/token.
    let has_drive = value.starts_with("file:") && path.starts_with('/') && path.get(2..3) == Some(":");
    Ok(typed_path(if has_drive { &path[1..] } else { path }, folder))
}

impl Importer<'_> {
    fn apply(&mut self, setting: &Setting) -> Result<(), String> {
        let (name, value) = (setting.name, setting.value.as_str());
        let is_store =
            name.starts_with("ssl.") && !name.ends_with("password") && !name.ends_with("algorithm");
        self.mentions_tls |= is_store && !value.is_empty();
        self.apply_login(setting)?;
        self.apply_tls(name, value)?;
        self.apply_address(name, value)
    }

    fn apply_address(&mut self, name: &str, value: &str) -> Result<(), String> {
        match name {
            BROKERS => {
                let addresses = parse_addresses(check_filled_in(value)?)
                    .map_err(|_| "The brokers must be a list of host:port, with nothing else on the line")?;
                let brokers = addresses.iter().map(ToString::to_string).collect();
                check_not_replaced(&self.imported.connection.bootstrap, &brokers)?;
                self.imported.connection.bootstrap = brokers;
                let lower = value.to_lowercase();
                self.mentions_tls |=
                    ["ssl://", "tls://", "https://"].iter().any(|scheme| lower.contains(scheme));
                let scheme = value.split_once("://").map(|(scheme, _)| scheme.trim_matches(['"', '\'', ' ']));
                self.scheme = self.scheme.or(scheme.and_then(Protocol::named));
            }
            REGISTRY_URL if !value.is_empty() => {
                let url = value.split(',').next().unwrap_or_default().trim();
                let with_login =
                    url.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?)));
                let url = match with_login {
                    Some((scheme, (login, host))) => {
                        login.clone_into(&mut self.registry_login);
                        check_url(&format!("{scheme}://{host}"))?
                    }
                    None => check_url(url)?,
                };
                check_not_replaced(&self.registry.url, &url)?;
                self.registry.url = url;
            }
            _ => {}
        }
        Ok(())
    }

    fn apply_login(&mut self, setting: &Setting) -> Result<(), String> {
        let (connection, value) = (&mut self.imported.connection, setting.value.as_str());
        match setting.name {
            PROTOCOL => {
                let named = Protocol::named(value)
                    .ok_or("The protocol must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")?;
                set_once(&mut self.protocol, named)?;
            }
            "sasl.mechanism" => {
                let name = value.to_uppercase().replace('_', "-");
                // MSK takes the same signature as an OAUTHBEARER token.
                self.logins.mentions_aws |= name == "AWS-MSK-IAM";
                let name = name.replace("AWS-MSK-IAM", "OAUTHBEARER");
                let known = Mechanism::ALL.into_iter().find(|mechanism| mechanism.name() == name);
                let problem = "The mechanism must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, GSSAPI or AWS_MSK_IAM";
                set_once(&mut self.mechanism, known.ok_or(problem)?)?;
            }
            "sasl.jaas.config" | "jaas.login.module" => self.apply_jaas(setting)?,
            "sasl.username" => check_filled_in(value)?.clone_into(&mut connection.username),
            "sasl.password" => self.imported.keep(Secret::Password, check_filled_in(value)?),
            name => {
                self.handlers.extend(name.ends_with("handler.class").then(|| setting.label().to_owned()));
                self.logins.apply(&mut self.imported, (name, value), self.folder)?
            }
        }
        Ok(())
    }

    fn apply_jaas(&mut self, setting: &Setting) -> Result<(), String> {
        let login = jaas::parse(&setting.value).map_err(|(line, problem)| match setting.line {
            0 => format!("Line {line}: {problem}"),
            _ => problem.to_owned(),
        })?;
        let modules = [
            ("scram", Mechanism::ScramSha512),
            ("oauth", Mechanism::OAuthBearer),
            ("iamlogin", Mechanism::OAuthBearer),
            ("krb5", Mechanism::Gssapi),
            ("plain", Mechanism::Plain),
            ("messagehub", Mechanism::Plain),
        ];
        let problem = "The login module is not supported. Use a PLAIN, SCRAM, OAUTHBEARER, Kerberos or AWS IAM login module";
        self.logins.mentions_aws |= login.module.contains("iamlogin");
        self.module = Some(modules.iter().find(|(word, _)| login.module.contains(word)).ok_or(problem)?.1);
        for (option, value) in &login.options {
            if let Some(extension) = option.strip_prefix("extension_") {
                let extensions = &mut self.imported.connection.oauth.extensions;
                extensions.extend(parse_extensions(&format!("{extension}={value}"))?);
            } else if let Some(name) = setting_of_option(option) {
                self.apply_login(&Setting {
                    name,
                    value: value.clone(),
                    ..Setting::new(setting.line, "", "")
                })?;
            } else {
                self.imported.dropped.push(format!("the login option {option}"));
            }
        }
        Ok(())
    }

    fn apply_tls(&mut self, name: &str, value: &str) -> Result<(), String> {
        let path = if name.ends_with("location") { local_path(value, self.folder)? } else { None };
        let connection = &mut self.imported.connection;
        match name {
            "ssl.truststore.location" if value == "probe" => {}
            "ssl.truststore.location" if path.as_ref().is_some_and(|path| path.is_dir()) => {
                self.imported.notes.push(
                    "The CA location is a folder, so the system's certificates are trusted instead. Choose a CA file"
                        .to_owned(),
                );
            }
            "ssl.truststore.location" => set_once(&mut self.ca_file, path)?,
            "ssl.keystore.location" => connection.tls.key_store = path,
            "ssl.key.location" => connection.tls.key_file = path,
            "ssl.truststore.certificates" => connection.tls.ca_pem = certificates_in(value)?,
            "ssl.keystore.certificate.chain" => connection.tls.certificate_pem = certificates_in(value)?,
            "ssl.keystore.key" => self.imported.keep(Secret::Key, value),
            "ssl.truststore.password" => {
                self.imported.keep(Secret::TrustStorePassword, check_filled_in(value)?)
            }
            "ssl.keystore.password" => self.imported.keep(Secret::KeyStorePassword, check_filled_in(value)?),
            "ssl.key.password" => self.imported.keep(Secret::KeyPassword, check_filled_in(value)?),
            HOST_CHECK => {
                set_once(&mut self.skips_host_check, value.is_empty() || value.eq_ignore_ascii_case("none"))?
            }
            TLS_VERSIONS => set_once(&mut self.needs_tls_1_3, needs_tls_1_3(value)?)?,
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Imported, String> {
        let Imported { connection, secrets, names_protocol, notes, .. } = &mut self.imported;
        let has_user = !connection.username.is_empty() || secrets.contains_key(&Secret::Password);
        let has_login = self.module.or(self.mechanism).is_some() || has_user;
        let assumed = if has_login {
            Protocol::SaslSsl
        } else if self.mentions_tls {
            Protocol::Ssl
        } else {
            Protocol::Plaintext
        };
        let named = self.protocol.or(self.scheme);
        *names_protocol = named.is_some();
        connection.protocol = named.unwrap_or(assumed);
        connection.ca_file = self.ca_file.flatten();
        connection.tls.skips_host_check = self.skips_host_check.unwrap_or_default();
        connection.tls.needs_tls_1_3 = self.needs_tls_1_3.unwrap_or_default();
        // GSSAPI is the default of Kafka's clients, so their files often leave it out.
        let implied = (self.logins.mentions_kerberos && !has_user).then_some(Mechanism::Gssapi);
        connection.mechanism = self.mechanism.or(self.module).or(implied).unwrap_or_default();
        connection.registry = Some(self.registry).filter(|registry| !registry.url.is_empty());
        if !connection.protocol.uses_sasl() {
            connection.username.clear();
            secrets.remove(&Secret::Password);
        }
        let remarks = [
            (
                named.is_none() && assumed.uses_tls(),
                format!("No security protocol is given, so {} was assumed", assumed.name()),
            ),
            (
                self.mechanism.is_none() && self.module == Some(Mechanism::ScramSha512),
                "No SCRAM mechanism is given, so SCRAM-SHA-512 was assumed".to_owned(),
            ),
            (
                has_login && !connection.protocol.uses_sasl(),
                format!(
                    "The imported login is not used, because the protocol is {}",
                    connection.protocol.name()
                ),
            ),
            (
                connection.tls.skips_host_check,
                "The imported settings turn off the check of the brokers' host names".to_owned(),
            ),
        ];
        notes.extend(remarks.into_iter().filter(|(applies, _)| *applies).map(|(_, remark)| remark));
        self.logins.finish(&mut self.imported)?;
        if !matches!(self.imported.connection.oauth.source, TokenSource::Aws | TokenSource::AzureCli) {
            self.imported.dropped.extend(self.handlers);
        }
        Ok(self.imported)
    }
}
