//! Kerberos, AWS, Azure and OAuth settings, as Java, librdkafka and their frameworks spell them.

use std::path::Path;

use percent_encoding::percent_decode_str;

use super::Imported;
use super::names::TOKEN_URL;
use super::settings::{check_filled_in, local_path};
use crate::client::connection::fields::parse_extensions;
use crate::client::connection::logins::is_msk;
use crate::client::connection::stores::certificates_in;
use crate::client::connection::urls::check_url;
use crate::client::connection::{Kerberos, OAuth, Secret, TokenSource};

/// The setting that an option of a JAAS entry stands for. Blank if the option changes nothing for Hubdeck.
pub fn setting_of_option(option: &str) -> Option<&'static str> {
    Some(match option.to_lowercase().as_str() {
        "username" | "clientid" | "oauth.client.id" => "sasl.username",
        "password" | "clientsecret" | "oauth.client.secret" => "sasl.password",
        "scope" | "oauth.scope" | "unsecuredloginlistclaim_scope" => "sasl.oauthbearer.scope",
        "oauth.token.endpoint.uri" => TOKEN_URL,
        "oauth.access.token.location" => "jaas.options.token.file",
        "ssl.truststore.location" | "oauth.ssl.truststore.location" => "https.ca.location",
        "ssl.truststore.certificates" | "oauth.ssl.truststore.certificates" => "https.ca.pem",
        "ssl.truststore.password" | "oauth.ssl.truststore.password" => "jaas.options.ssl.truststore.password",
        "unsecuredloginstringclaim_sub" => "jaas.options.unsecured.login.string.claim.sub",
        "servicename" => "sasl.kerberos.service.name",
        "principal" => "sasl.kerberos.principal",
        "keytab" => "sasl.kerberos.keytab",
        "usekeytab" => "jaas.options.use.key.tab",
        "ticketcache" => "jaas.options.ticket.cache",
        "awsprofilename" => "jaas.options.aws.profile.name",
        "awsrolearn" => "jaas.options.aws.role.arn",
        "awsrolesessionname" => "jaas.options.aws.role.session.name",
        "awsroleexternalid" => "jaas.options.aws.role.external.id",
        "useticketcache"
        | "storekey"
        | "donotprompt"
        | "renewtgt"
        | "renewticket"
        | "refreshkrb5config"
        | "awsdebugcreds"
        | "ssl.truststore.type"
        | "oauth.ssl.truststore.type" => "",
        _ => return None,
    })
}

/// What the settings say, before it is known which login they describe.
#[derive(Default)]
pub struct Logins {
    kerberos: Kerberos,
    principal: String,
    /// `useKeyTab`, without which Java ignores the keytab.
    uses_keytab: Option<bool>,
    pub mentions_kerberos: bool,
    pub mentions_aws: bool,
    mentions_azure: bool,
    /// The token would come from a cloud's metadata service, which Hubdeck never calls.
    asks_metadata_service: bool,
    token_file: String,
    key_file: String,
    assertion_file: String,
    unsigned_subject: String,
    /// librdkafka reads `sasl.oauthbearer.config` as an unsigned token only if this is on.
    allows_unsigned: bool,
    unsigned_config: String,
}

impl Logins {
    pub fn apply(
        &mut self,
        imported: &mut Imported,
        (name, value): (&str, &str),
        folder: Option<&Path>,
    ) -> Result<(), String> {
        let path = |value: &str| -> Result<String, String> {
            let path = local_path(check_filled_in(value)?, folder)?;
            Ok(path.map(|path| path.display().to_string()).unwrap_or_default())
        };
        let text = || check_filled_in(value).map(str::to_owned);
        let (oauth, lower) = (&mut imported.connection.oauth, value.to_lowercase());
        self.mentions_kerberos |= name.starts_with("sasl.kerberos.") && !value.is_empty();
        match name {
            "sasl.kerberos.service.name" => self.kerberos.service = value.to_owned(),
            "sasl.kerberos.principal" => self.principal = text()?,
            "sasl.kerberos.keytab" => self.kerberos.keytab = path(value)?,
            "jaas.options.use.key.tab" => self.uses_keytab = Some(lower == "true"),
            "jaas.options.ticket.cache" => {
                self.kerberos.ticket_cache = path(value.trim_start_matches("FILE:"))?
            }

            "jaas.options.aws.region" => oauth.aws.region = text()?,
            "jaas.options.aws.profile.name" => oauth.aws.profile = text()?,
            "jaas.options.aws.role.arn" => oauth.aws.role_arn = text()?,
            "jaas.options.aws.role.session.name" => oauth.aws.role_session_name = text()?,
            "jaas.options.aws.role.external.id" => oauth.aws.external_id = text()?,
            "sasl.login.callback.handler.class" | "sasl.client.callback.handler.class" => {
                self.mentions_aws |= lower.contains("msk.auth.iam");
                self.mentions_azure |= lower.contains("azure");
            }
            "sasl.oauthbearer.metadata.authentication.type" => {
                self.asks_metadata_service = !["", "none"].contains(&lower.as_str())
            }

            TOKEN_URL if lower.starts_with("file:") => {
                self.token_file = path(&percent_decode_str(value).decode_utf8_lossy())?
            }
            TOKEN_URL => oauth.token_url = check_url(value)?,
            "jaas.options.token.file" => self.token_file = path(value)?,
            "https.ca.location" if value == "probe" || Path::new(&path(value)?).is_dir() => {}
            "https.ca.location" => oauth.ca_file = path(value)?,
            "https.ca.pem" => oauth.ca_pem = certificates_in(value)?,
            "jaas.options.ssl.truststore.password" => {
                imported.keep(Secret::TokenTrustStorePassword, &text()?)
            }
            "sasl.oauthbearer.scope" => oauth.scope = value.to_owned(),
            "sasl.oauthbearer.extensions" => oauth.extensions.extend(parse_extensions(value)?),
            "sasl.oauthbearer.header.urlencode" => oauth.url_encodes_secret = lower == "true",

            "sasl.oauthbearer.grant.type" => oauth.assertion.is_grant |= lower.ends_with("bearer"),
            "sasl.oauthbearer.jwt.retriever.class" => oauth.assertion.is_grant |= lower.contains("jwtbearer"),
            "sasl.oauthbearer.assertion.file" => self.assertion_file = path(value)?,
            "sasl.oauthbearer.assertion.private.key.file" => self.key_file = path(value)?,
            "sasl.oauthbearer.assertion.private.key.pem" => imported.keep(Secret::SigningKey, &text()?),
            "sasl.oauthbearer.assertion.private.key.passphrase" => {
                imported.keep(Secret::SigningKeyPassword, &text()?)
            }
            "sasl.oauthbearer.assertion.template.file" => oauth.assertion.template_file = path(value)?,
            "sasl.oauthbearer.assertion.claim.iss" => oauth.assertion.issuer = text()?,
            "sasl.oauthbearer.assertion.claim.sub" => oauth.assertion.subject = text()?,
            "sasl.oauthbearer.assertion.claim.aud" => oauth.assertion.audience = text()?,
            "sasl.oauthbearer.assertion.claim.exp.seconds" => {
                let seconds = value.parse().map_err(|_| "Give a whole number of seconds")?;
                oauth.assertion.lifetime_seconds = Some(seconds);
            }

            "jaas.options.unsecured.login.string.claim.sub" => self.unsigned_subject = text()?,
            "enable.sasl.oauthbearer.unsecure.jwt" => self.allows_unsigned = lower == "true",
            "sasl.oauthbearer.config" => self.unsigned_config = value.to_owned(),
            _ => {}
        }
        Ok(())
    }

    /// Keeps what the connection's mechanism uses.
    pub fn finish(mut self, imported: &mut Imported) -> Result<(), String> {
        let connection = &mut imported.connection;
        if connection.uses_kerberos() {
            self.kerberos.service = self.kerberos.checked_service()?;
            self.kerberos.uses_keytab = self.uses_keytab.unwrap_or(!self.kerberos.keytab.is_empty());
            if !self.kerberos.uses_keytab {
                self.kerberos.keytab.clear();
            }
            connection.username = std::mem::take(&mut self.principal);
            connection.kerberos = std::mem::take(&mut self.kerberos);
        }
        if connection.uses_oauth() {
            self.choose_token_source(imported)?;
            imported.notes.extend(self.token_note(imported));
        } else {
            connection.oauth = OAuth::default();
        }
        let source = imported.connection.token_source();
        let unused = [
            (Secret::Password, !imported.connection.needs_password()),
            (Secret::SigningKey, source != Some(TokenSource::SigningKey)),
            (Secret::SigningKeyPassword, source != Some(TokenSource::SigningKey)),
            (Secret::TokenTrustStorePassword, imported.connection.oauth.ca_file.is_empty()),
        ];
        for (secret, _) in unused.iter().filter(|(_, is_unused)| *is_unused) {
            imported.secrets.remove(secret);
            imported.connection.secrets.remove(secret);
        }
        Ok(())
    }

    fn choose_token_source(&mut self, imported: &mut Imported) -> Result<(), String> {
        if self.allows_unsigned || self.unsigned_config.contains("extension_") {
            self.read_unsigned_config(imported)?;
        }
        let (connection, has_key) =
            (&mut imported.connection, imported.secrets.contains_key(&Secret::SigningKey));
        if self.asks_metadata_service {
            connection.oauth.token_url.clear();
        }
        let has_endpoint = !connection.oauth.token_url.is_empty();
        let has_client = has_endpoint || imported.secrets.contains_key(&Secret::Password);
        let is_azure = !has_client && (self.mentions_azure || connection.is_event_hubs());
        let sources = [
            (self.mentions_aws, TokenSource::Aws, ""),
            (!self.token_file.is_empty(), TokenSource::TokenFile, &self.token_file),
            (!self.assertion_file.is_empty(), TokenSource::AssertionFile, &self.assertion_file),
            (has_key || !self.key_file.is_empty(), TokenSource::SigningKey, &self.key_file),
            (!has_endpoint && !self.unsigned_subject.is_empty(), TokenSource::Unsigned, ""),
            (is_azure, TokenSource::AzureCli, ""),
        ];
        let oauth = &mut connection.oauth;
        if let Some((_, source, file)) = sources.into_iter().find(|(applies, ..)| *applies) {
            (oauth.source, oauth.file) = (source, file.to_owned());
        }
        if oauth.source == TokenSource::Unsigned {
            connection.username.clone_from(&self.unsigned_subject);
        }
        oauth.aws = oauth.aws.checked()?;
        if !oauth.aws.profile.is_empty() && !oauth.aws.role_arn.is_empty() {
            oauth.aws.role_arn.clear();
            imported
                .notes
                .push("The profile is used and the role is not, as in AWS's Java library".to_owned());
        }
        Ok(())
    }

    /// Reads `principal=admin scope=a,b extension_traceId=1`.
    fn read_unsigned_config(&mut self, imported: &mut Imported) -> Result<(), String> {
        let oauth = &mut imported.connection.oauth;
        for (name, value) in self.unsigned_config.split(' ').filter_map(|item| item.split_once('=')) {
            match (name, name.strip_prefix("extension_")) {
                (_, Some(name)) => oauth.extensions.extend(parse_extensions(&format!("{name}={value}"))?),
                ("principal", _) if self.allows_unsigned => value.clone_into(&mut self.unsigned_subject),
                ("scope", _) if self.allows_unsigned => oauth.scope = value.replace(',', " "),
                _ => {}
            }
        }
        Ok(())
    }

    /// A file from someone else must not send the user's own credentials anywhere unnoticed.
    fn token_note(&self, imported: &Imported) -> Option<String> {
        let (oauth, brokers) = (&imported.connection.oauth, &imported.connection.bootstrap);
        Some(match oauth.source {
            TokenSource::Aws if brokers.iter().all(|broker| is_msk(broker)) => return None,
            TokenSource::Aws => {
                "These brokers do not have MSK addresses. Connecting sends them a token that is signed with your AWS keys".into()
            }
            TokenSource::AzureCli => "Tokens will come from the account that is signed in to the Azure CLI".into(),
            TokenSource::TokenFile => format!("The token in {} will be sent to the brokers", oauth.file),
            _ if self.asks_metadata_service => {
                "Hubdeck does not ask a cloud's metadata service for tokens. Enter a command that prints a token".into()
            }
            source if source.uses_endpoint() && oauth.token_url.is_empty() => {
                "No token endpoint is given. Enter its address, or a command that prints a token".into()
            }
            TokenSource::AssertionFile => format!("The assertion in {} will be sent to the token endpoint", oauth.file),
            TokenSource::SigningKey if !oauth.file.is_empty() => {
                format!("An assertion that is signed with {} will be sent to the token endpoint", oauth.file)
            }
            TokenSource::SigningKey if !oauth.assertion.template_file.is_empty() => {
                format!("The claims in {} will be sent to the token endpoint", oauth.assertion.template_file)
            }
            _ => return None,
        })
    }
}
