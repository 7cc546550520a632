//! The registry's part of the connection form.

use super::fields::typed_path;
use super::form::ConnectionForm;
use super::secrets::Secret;
use super::{Registry, RegistryLogin, Tls};

/// The registry's stores, as typed paths.
#[derive(Clone, Default, PartialEq)]
pub struct RegistryFiles {
    pub ca_file: String,
    pub key_store: String,
    pub key_file: String,
}

impl RegistryFiles {
    pub(super) fn of(registry: &Registry) -> Self {
        let [ca_file, key_store, key_file] =
            [&registry.ca_file, &registry.tls.key_store, &registry.tls.key_file]
                .map(|path| path.as_ref().map(|path| path.display().to_string()).unwrap_or_default());
        Self { ca_file, key_store, key_file }
    }
}

impl ConnectionForm {
    pub fn checked_registry_url(&self) -> Result<String, String> {
        match self.registry.url.trim() {
            "" => Ok(String::new()),
            url => self.checked_url(url, Secret::RegistryUrl),
        }
    }

    pub fn checked_registry_token_url(&self) -> Result<String, String> {
        match self.registry.login {
            RegistryLogin::OAuth => self.checked_url(&self.registry.token_url, Secret::RegistryTokenUrl),
            _ => Ok(String::new()),
        }
    }

    pub fn checked_registry_username(&self) -> Result<String, String> {
        match (self.registry.login, self.registry.username.trim()) {
            (RegistryLogin::Token, _) => Ok(String::new()),
            (RegistryLogin::OAuth, "") => Err("The registry's login needs a client id".to_owned()),
            (_, name) => Ok(name.to_owned()),
        }
    }

    pub fn checked_registry_secret(&self) -> Result<(), String> {
        match self.registry.login {
            _ if self.has(&Secret::RegistryPassword) => Ok(()),
            RegistryLogin::Basic => Ok(()),
            RegistryLogin::Token => Err("The registry's login needs a token".to_owned()),
            RegistryLogin::OAuth => Err("The registry's login needs a client secret".to_owned()),
        }
    }

    pub fn registry_uses_tls(&self) -> bool {
        let Registry { url, token_url, login, .. } = &self.registry;
        url.trim().starts_with("https:")
            || *login == RegistryLogin::OAuth && token_url.trim().starts_with("https:")
    }

    pub fn checked_registry(&self) -> Result<Option<Registry>, String> {
        let url = self.checked_registry_url()?;
        if url.is_empty() {
            return Ok(None);
        }
        self.checked_registry_secret()?;
        let (Registry { login, scope, logical_cluster, identity_pool, tls, .. }, files) =
            (&self.registry, &self.registry_files);
        let kept = |text: &str, is_used: bool| if is_used { text.trim().to_owned() } else { String::new() };
        let path = |text: &str| typed_path(text, None).filter(|_| self.registry_uses_tls());
        let tls = if self.registry_uses_tls() { tls.clone() } else { Tls::default() };
        Ok(Some(Registry {
            url,
            login: *login,
            username: self.checked_registry_username()?,
            token_url: self.checked_registry_token_url()?,
            scope: kept(scope, *login == RegistryLogin::OAuth),
            logical_cluster: kept(logical_cluster, *login != RegistryLogin::Basic),
            identity_pool: kept(identity_pool, *login != RegistryLogin::Basic),
            ca_file: path(&files.ca_file),
            tls: Tls { key_store: path(&files.key_store), key_file: path(&files.key_file), ..tls },
        }))
    }

    /// Each secret of the registry, and whether these settings use it.
    pub(super) fn registry_secrets(&self, registry: &Registry) -> [(Secret, bool); 7] {
        let has_identity = registry.tls.has_identity();
        [
            (Secret::RegistryPassword, registry.has_login()),
            (Secret::RegistryUrl, self.is_stored_url(&registry.url, &Secret::RegistryUrl)),
            (Secret::RegistryTokenUrl, self.is_stored_url(&registry.token_url, &Secret::RegistryTokenUrl)),
            (Secret::RegistryTrustStorePassword, registry.ca_file.is_some()),
            (Secret::RegistryKeyStorePassword, has_identity),
            (Secret::RegistryKeyPassword, has_identity),
            (Secret::RegistryKey, has_identity && registry.tls.key_file.is_none()),
        ]
    }
}
