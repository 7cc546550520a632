//! The schema registry's login and TLS stores, read as Confluent's clients read them.

use std::path::Path;

use secrecy::ExposeSecret;

use super::Imported;
use super::names::{REGISTRY_LOGIN, REGISTRY_STORES, REGISTRY_TOKEN_URL, Setting};
use super::settings::{self, check_filled_in};
use crate::client::connection::registry::STORE_SECRETS;
use crate::client::connection::urls::check_url;
use crate::client::connection::{Registry, RegistryLogin, Secret, TokenSource};

const BASIC_SOURCE: &str = "basic.auth.credentials.source";
const BEARER_SOURCE: &str = "bearer.auth.credentials.source";

struct Settings<'a>(&'a [Setting]);

impl Settings<'_> {
    fn find(&self, name: &str) -> Option<&Setting> {
        self.0.iter().rfind(|setting| setting.name == name && !setting.value.is_empty())
    }

    /// Empty if the setting is not there.
    fn value(&self, name: &str) -> Result<String, String> {
        let value = self.find(name).map_or("", |setting| &setting.value);
        check_filled_in(value).map(str::to_owned).map_err(|problem| self.problem(name, &problem))
    }

    fn problem(&self, name: &str, problem: &str) -> String {
        self.find(name).map_or(problem.to_owned(), |setting| setting.locate(problem))
    }
}

/// `login_in_url` is the `user:password` that the registry's address had.
pub fn read(
    imported: &mut Imported,
    settings: &[Setting],
    login_in_url: &str,
    folder: Option<&Path>,
) -> Result<(), String> {
    let Some(mut registry) = imported.connection.registry.take() else {
        let unused =
            settings.iter().filter(|setting| setting.is_for_registry() && setting.name != BASIC_SOURCE);
        imported.dropped.extend(unused.map(|setting| setting.label().to_owned()));
        return Ok(());
    };
    read_stores(imported, &mut registry, settings, folder)?;
    let settings = Settings(settings);
    let has_bearer = [BEARER_SOURCE, "bearer.auth.token", "bearer.auth.client.id"]
        .iter()
        .any(|name| settings.find(name).is_some());
    let secret = if has_bearer {
        read_bearer(imported, &mut registry, &settings)?
    } else {
        read_basic(imported, &mut registry, &settings, login_in_url)?
    };
    imported.keep(Secret::RegistryPassword, &secret);
    imported.connection.registry = Some(registry);
    Ok(())
}

fn brokers_password(imported: &Imported) -> String {
    imported.secrets.get(&Secret::Password).map_or("", ExposeSecret::expose_secret).to_owned()
}

/// Returns the password.
fn read_basic(
    imported: &Imported,
    registry: &mut Registry,
    settings: &Settings<'_>,
    login_in_url: &str,
) -> Result<String, String> {
    let user_info = settings.find(REGISTRY_LOGIN).map_or("", |setting| &setting.value);
    let from_url = percent_encoding::percent_decode_str(login_in_url).decode_utf8_lossy();
    let choices = match settings.value(BASIC_SOURCE)?.to_uppercase().as_str() {
        "SASL_INHERIT" => {
            registry.username.clone_from(&imported.connection.username);
            return Ok(brokers_password(imported));
        }
        "URL" => [&*from_url, user_info],
        "USER_INFO" | "" => [user_info, &*from_url],
        _ => return Err(settings.problem(BASIC_SOURCE, "The source must be URL, USER_INFO or SASL_INHERIT")),
    };
    let Some(login) = choices.into_iter().find(|login| !login.is_empty()) else { return Ok(String::new()) };
    let problem = |problem: &str| settings.problem(REGISTRY_LOGIN, problem);
    let (user, password) =
        login.split_once(':').ok_or_else(|| problem("Write the registry's login as user:password"))?;
    check_filled_in(user).map_err(|text| problem(&text))?.clone_into(&mut registry.username);
    Ok(password.to_owned())
}

/// Returns the token or the client secret.
fn read_bearer(
    imported: &mut Imported,
    registry: &mut Registry,
    settings: &Settings<'_>,
) -> Result<String, String> {
    registry.logical_cluster = settings.value("bearer.auth.logical.cluster")?;
    registry.identity_pool = settings.value("bearer.auth.identity.pool.id")?;
    let token = settings.value("bearer.auth.token")?;
    match settings.value(BEARER_SOURCE)?.to_uppercase().as_str() {
        "STATIC_TOKEN" | "" if !token.is_empty() => {
            registry.login = RegistryLogin::Token;
            Ok(token)
        }
        "STATIC_TOKEN" => Err(settings.problem(BEARER_SOURCE, "Give the token as bearer.auth.token")),
        "OAUTHBEARER" | "" => {
            let endpoint = settings.value(REGISTRY_TOKEN_URL)?;
            if endpoint.is_empty() {
                return Err(settings.problem(
                    BEARER_SOURCE,
                    &format!("Give the registry's token endpoint as {REGISTRY_TOKEN_URL}"),
                ));
            }
            registry.login = RegistryLogin::OAuth;
            registry.token_url =
                check_url(&endpoint).map_err(|problem| settings.problem(REGISTRY_TOKEN_URL, &problem))?;
            registry.username = settings.value("bearer.auth.client.id")?;
            registry.scope = settings.value("bearer.auth.scope")?;
            settings.value("bearer.auth.client.secret")
        }
        "SASL_OAUTHBEARER_INHERIT" => {
            let (brokers, oauth) = (&imported.connection, &imported.connection.oauth);
            if brokers.token_source() != Some(TokenSource::ClientSecret) || oauth.token_url.is_empty() {
                return Err(settings.problem(
                    BEARER_SOURCE,
                    "The brokers' login has no token endpoint and client secret to inherit",
                ));
            }
            registry.login = RegistryLogin::OAuth;
            (registry.username, registry.token_url, registry.scope) =
                (brokers.username.clone(), oauth.token_url.clone(), oauth.scope.clone());
            if registry.identity_pool.is_empty() {
                registry.identity_pool = oauth.extensions.get("identityPoolId").cloned().unwrap_or_default();
            }
            Ok(brokers_password(imported))
        }
        _ => {
            let note = "The registry's token comes from a class that Hubdeck cannot run, so enter the registry's login";
            imported.notes.push(note.to_owned());
            Ok(String::new())
        }
    }
}

/// The stores have the same settings as the brokers' stores, behind a prefix.
fn read_stores(
    imported: &mut Imported,
    registry: &mut Registry,
    settings: &[Setting],
    folder: Option<&Path>,
) -> Result<(), String> {
    let without_prefix = |setting: &Setting| {
        let name = setting
            .name
            .strip_prefix("schema.registry.")
            .filter(|_| setting.name.starts_with(REGISTRY_STORES))?;
        Some(Setting { name, ..setting.clone() })
    };
    let own = Vec::from_iter(settings.iter().filter_map(without_prefix));
    let stores = settings::read(&own, folder)?;
    (registry.ca_file, registry.tls) = (stores.connection.ca_file, stores.connection.tls);
    for (usual, own) in STORE_SECRETS {
        imported.keep(own, stores.secrets.get(&usual).map_or("", ExposeSecret::expose_secret));
    }
    if std::mem::take(&mut registry.tls.skips_host_check) {
        imported.notes.push(
            "The file turns off the check of the registry's host name, but Hubdeck always checks it"
                .to_owned(),
        );
    }
    let names_ca =
        own.iter().any(|setting| setting.name == "ssl.truststore.location" && !setting.value.is_empty());
    if names_ca && !registry.has_ca() {
        imported.notes.push("The registry's CA location is not a file, so it was not imported".to_owned());
    }
    Ok(())
}
