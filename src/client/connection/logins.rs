//! The settings of the logins that have no password. Paths are text, and blank where there is none.

use serde::{Deserialize, Serialize};

use super::address::{is_loopback_host, is_loopback_url, parse_addresses};
use super::{Connection, Mechanism};

/// Where OAUTHBEARER's tokens come from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TokenSource {
    /// The endpoint, in exchange for a client id and secret.
    #[default]
    ClientSecret,
    /// The endpoint, in exchange for an assertion that Hubdeck signs.
    SigningKey,
    /// The endpoint, in exchange for an assertion that another program keeps in a file.
    AssertionFile,
    TokenFile,
    Command,
    /// Kafka's own default for development, which proves nothing.
    Unsigned,
    /// A request that is signed with the user's AWS keys.
    Aws,
    AzureCli,
}

impl TokenSource {
    pub fn uses_assertion(self) -> bool {
        matches!(self, Self::SigningKey | Self::AssertionFile)
    }

    pub fn uses_endpoint(self) -> bool {
        self == Self::ClientSecret || self.uses_assertion()
    }
}

/// A JWT that proves to a token endpoint who the client is (RFC 7523).
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Assertion {
    /// If true, the assertion is the grant. If false, it replaces the secret of the client credentials grant.
    pub is_grant: bool,
    pub issuer: String,
    pub subject: String,
    pub audience: String,
    /// JSON with further claims under `header` and `payload`.
    pub template_file: String,
    pub lifetime_seconds: Option<u32>,
}

/// A blank field is found as AWS's own tools find it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct AwsLogin {
    pub profile: String,
    pub region: String,
    pub role_arn: String,
    pub role_session_name: String,
    pub external_id: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kerberos {
    /// The first part of the brokers' principals. Blank means `kafka`.
    pub service: String,
    /// If false, the ticket that the user already has is used.
    pub uses_keytab: bool,
    pub keytab: String,
    pub ticket_cache: String,
    /// In place of the system's `krb5.conf`. Never imported, because that file can load libraries.
    pub config_file: String,
}

/// Accepts letters, digits and `signs`. The value becomes an argument of a cloud's CLI, which reads a file or
/// a URL in place of a value that has `://`, and runs through `cmd` on Windows.
pub(super) fn check_name(text: &str, signs: &str, problem: &str) -> Result<String, String> {
    let name = text.trim();
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || signs.contains(letter));
    if is_plain && !name.contains("://") { Ok(name.to_owned()) } else { Err(problem.to_owned()) }
}

impl AwsLogin {
    pub fn checked_profile(&self) -> Result<String, String> {
        check_name(&self.profile, " _-.+@:/=,", "Give the profile's name, as in ~/.aws/config")
    }

    pub fn checked_region(&self) -> Result<String, String> {
        match self.region.trim() {
            region if region.is_empty() || is_aws_region(region) => Ok(region.to_owned()),
            _ => Err("Give a region such as eu-west-1".to_owned()),
        }
    }

    pub fn checked_role_arn(&self) -> Result<String, String> {
        const PROBLEM: &str = "Give the role as arn:aws:iam::123456789012:role/name";
        let arn = check_name(&self.role_arn, "_-.+@:/=,", PROBLEM)?;
        if arn.is_empty() || arn.starts_with("arn:") { Ok(arn) } else { Err(PROBLEM.to_owned()) }
    }

    pub fn checked_role_session_name(&self) -> Result<String, String> {
        check_name(&self.role_session_name, "_-.+@=,", "A session name has only letters, digits and _-.+@=,")
    }

    pub fn checked_external_id(&self) -> Result<String, String> {
        check_name(&self.external_id, "_-.+@:/=,", "An external id has only letters, digits and _-.+@:/=,")
    }

    pub fn checked(&self) -> Result<Self, String> {
        let (profile, region, role_arn) =
            (self.checked_profile()?, self.checked_region()?, self.checked_role_arn()?);
        if role_arn.is_empty() {
            return Ok(Self { profile, region, ..Self::default() });
        }
        let (role_session_name, external_id) =
            (self.checked_role_session_name()?, self.checked_external_id()?);
        Ok(Self { profile, region, role_arn, role_session_name, external_id })
    }
}

impl Kerberos {
    pub fn service(&self) -> &str {
        if self.service.is_empty() { "kafka" } else { &self.service }
    }

    pub fn checked_service(&self) -> Result<String, String> {
        check_name(&self.service, "_-.$", "The Kerberos service name is one word, such as kafka")
    }

    /// Why Kerberos cannot be used in this program, if it cannot.
    pub fn check_supported(&self) -> Result<(), String> {
        if !cfg!(feature = "kerberos") {
            Err("This build of Hubdeck has no Kerberos. Install a packaged build, or build it with --features kerberos"
                .to_owned())
        } else if cfg!(windows) && self.uses_keytab {
            Err("Windows logs in with the ticket of your Windows account, and cannot use a keytab".to_owned())
        } else {
            Ok(())
        }
    }
}

pub fn is_aws_region(text: &str) -> bool {
    let is_word = |part: &&str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_lowercase());
    match Vec::from_iter(text.split('-')).as_slice() {
        [words @ .., number] => words.len() >= 2 && words.iter().all(is_word) && number.parse::<u8>().is_ok(),
        [] => false,
    }
}

/// The region in the name of an MSK broker, such as `b-1.shop.ab12.c2.kafka.eu-west-1.amazonaws.com`.
pub fn aws_region_in(brokers: &str) -> Option<String> {
    parse_addresses(brokers).ok()?.iter().find_map(|address| {
        let host = address.host.to_lowercase();
        let before = [".amazonaws.com", ".amazonaws.com.cn", ".api.aws", ".on.aws"]
            .iter()
            .find_map(|domain| host.strip_suffix(domain))?;
        before.rsplit('.').find(|label| is_aws_region(label)).map(str::to_owned)
    })
}

/// Anyone can have a host under amazonaws.com, but only MSK has these names.
pub(super) fn is_msk(broker: &str) -> bool {
    let Some(region) = aws_region_in(broker) else { return false };
    let host = broker.rsplit_once(':').map_or(broker, |(host, _)| host).to_lowercase();
    let domains = ["amazonaws.com", "amazonaws.com.cn", "api.aws"];
    let is_under =
        |service: &str| domains.iter().any(|domain| host.ends_with(&format!(".{service}.{region}.{domain}")));
    is_under("kafka") || is_under("kafka-serverless")
}

impl Connection {
    fn uses_token_files(&self) -> bool {
        self.uses_oauth() && !(self.oauth.file.is_empty() && self.oauth.assertion.template_file.is_empty())
    }

    /// Whether the login comes from this computer's accounts or files, and not from the settings.
    pub(super) fn uses_own_credential(&self) -> bool {
        self.uses_kerberos()
            || self.uses_token_files()
            || matches!(self.token_source(), Some(TokenSource::Aws | TokenSource::AzureCli))
    }

    /// A server that would get a token from this computer's AWS keys or files, and that only the settings vouch for.
    pub fn unvouched_token_receiver(&self, are_brokers_typed: bool) -> Option<&str> {
        let source =
            self.token_source().filter(|source| *source == TokenSource::Aws || self.uses_token_files())?;
        if source.uses_endpoint() {
            return Some(self.oauth.token_url.as_str())
                .filter(|url| !url.is_empty() && !is_loopback_url(url));
        }
        let is_vouched = |broker: &str| {
            are_brokers_typed
                || source == TokenSource::Aws && is_msk(broker)
                || parse_addresses(broker).is_ok_and(|all| all.iter().all(|one| is_loopback_host(&one.host)))
        };
        self.bootstrap.iter().map(String::as_str).find(|broker| !is_vouched(broker))
    }

    /// `None` unless the login is OAUTHBEARER.
    pub fn token_source(&self) -> Option<TokenSource> {
        // Format 1 names no source.
        self.uses_oauth()
            .then(|| if self.has_token_command() { TokenSource::Command } else { self.oauth.source })
    }

    pub fn uses_kerberos(&self) -> bool {
        self.protocol.uses_sasl() && self.mechanism == Mechanism::Gssapi
    }
}

#[test]
fn the_region_is_found_in_the_names_of_msk_brokers_only() {
    let cases = [
        ("b-1.eu-shop-1.ab12.c2.kafka.us-east-2.amazonaws.com:9098", Some("us-east-2")),
        ("boot-ab12.c1.kafka-serverless.us-gov-west-1.amazonaws.com:9098", Some("us-gov-west-1")),
        ("localhost:1, B-1.x.c2.kafka.CN-NORTH-1.amazonaws.com.cn:9098", Some("cn-north-1")),
        ("kafka.eu-west-1.example.test:9098", None),
    ];
    for (brokers, region) in cases {
        assert_eq!(aws_region_in(brokers).as_deref(), region, "{brokers}");
    }
}
