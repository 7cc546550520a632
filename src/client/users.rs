//! SCRAM users. A password leaves this computer only as a salted hash, and is written nowhere.

use openssl::hash::MessageDigest;
use secrecy::{ExposeSecret, SecretString};

use crate::client::change::{Change, Preview};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, Target};
use crate::common::wire::messages::DescribeUserScramCredentialsRequestData;
use crate::common::wire::messages::alter_user_scram_credentials_request::*;
use crate::common::wire::text;

/// In the order of the protocol's numbers, which begin at 1.
pub const MECHANISMS: [&str; 2] = ["SCRAM-SHA-256", "SCRAM-SHA-512"];
/// The default of Kafka's own tools.
const ITERATIONS: i32 = 4096;

#[derive(Debug, Clone, PartialEq)]
pub struct User {
    pub name: String,
    pub mechanisms: Vec<&'static str>,
}

/// Letters and digits only, so that it needs no escaping in any client's settings.
pub fn new_password() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

pub fn checked_user_name(typed: &str) -> Result<String, String> {
    match typed.trim() {
        "" => Err("Enter the user's name".to_owned()),
        name if name.to_lowercase().starts_with("user:") => {
            Err("Leave out User:, which belongs only in an ACL".to_owned())
        }
        name => Ok(name.to_owned()),
    }
}

fn number_of(mechanism: &str) -> i8 {
    MECHANISMS.iter().position(|known| *known == mechanism).map_or(0, |at| at as i8 + 1)
}

impl Cluster {
    /// Sorted by name.
    pub fn list_users(&self) -> Result<Vec<User>, ClusterError> {
        let response = self.direct.call(Target::AnyBroker, 0..=0, |_| {
            DescribeUserScramCredentialsRequestData::default().with_users(None)
        })?;
        ClusterError::check(
            response.error_code,
            response.error_message.as_ref(),
            "the Describe permission on the cluster",
        )?;
        let mut users = Vec::from_iter(response.results.into_iter().map(|result| {
            let has = |mechanism: &&str| {
                result.credential_infos.iter().any(|info| info.mechanism == number_of(mechanism))
            };
            User { name: result.user.to_string(), mechanisms: MECHANISMS.into_iter().filter(has).collect() }
        }));
        users.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(users)
    }

    fn mechanisms_of(&self, name: &str) -> Result<Vec<&'static str>, ClusterError> {
        Ok(self
            .list_users()?
            .into_iter()
            .find(|user| user.name == name)
            .map(|user| user.mechanisms)
            .unwrap_or_default())
    }

    /// Kafka changes one credential of a user in a request.
    fn alter_credentials(
        &self,
        requests: impl IntoIterator<Item = AlterUserScramCredentialsRequestData>,
    ) -> Result<(), ClusterError> {
        for (done, request) in requests.into_iter().enumerate() {
            let response = self.ask_controller(
                0..=0,
                |_| request.clone(),
                |response| response.results.first().map(|result| result.error_code),
            );
            let checked = response.and_then(|response| {
                let result = response.results.first().ok_or_else(ClusterError::unanswered)?;
                ClusterError::check(
                    result.error_code,
                    result.error_message.as_ref(),
                    "the Alter permission on the cluster",
                )
            });
            checked.map_err(|error| if done > 0 { error.unsettled() } else { error })?;
        }
        Ok(())
    }

    fn is_logged_in_as(&self, name: &str) -> bool {
        self.own_principal().is_some_and(|own| own.strip_prefix("User:") == Some(name))
    }
}

/// Creates a user, or gives one a new password.
pub struct SetUser {
    pub name: String,
    /// The user's other mechanisms get the password too, so that the old one stops working.
    pub mechanism: &'static str,
    pub password: SecretString,
}

impl SetUser {
    fn request(&self, mechanism: &str) -> Result<AlterUserScramCredentialsRequestData, ClusterError> {
        let digest =
            if mechanism == MECHANISMS[0] { MessageDigest::sha256() } else { MessageDigest::sha512() };
        let (salt, mut salted) = (new_password(), vec![0; digest.size()]);
        openssl::pkcs5::pbkdf2_hmac(
            self.password.expose_secret().as_bytes(),
            salt.as_bytes(),
            ITERATIONS as usize,
            digest,
            &mut salted,
        )
        .map_err(|error| ClusterError::refused(format!("The password could not be hashed: {error}")))?;
        let credential = ScramCredentialUpsertion {
            name: text(&self.name),
            mechanism: number_of(mechanism),
            iterations: ITERATIONS,
            salt: salt.into(),
            salted_password: salted.into(),
            ..Default::default()
        };
        Ok(AlterUserScramCredentialsRequestData::default().with_upsertions(vec![credential]))
    }

    fn mechanisms(&self, existing: &[&str]) -> Vec<&'static str> {
        MECHANISMS.into_iter().filter(|one| *one == self.mechanism || existing.contains(one)).collect()
    }
}

impl Change for SetUser {
    fn describe(&self) -> String {
        format!("set the password of the user {}", self.name)
    }

    fn question(&self) -> Option<String> {
        Some("Set this password?".to_owned())
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        let (name, existing) = (&self.name, cluster.mechanisms_of(&self.name)?);
        let mechanisms = self.mechanisms(&existing).join(" and ");
        if existing.is_empty() {
            return Ok(Preview::new(format!(
                "This creates the user {name} in {}, for {mechanisms}.",
                cluster.name()
            )));
        }
        let mut warnings =
            vec!["Clients with the old password fail at their next login. This cannot be undone.".to_owned()];
        warnings.extend(
            cluster.is_logged_in_as(name).then(|| {
                "This connection logs in as that user, and will need the new password too.".to_owned()
            }),
        );
        Ok(Preview {
            warnings,
            needs_typed_name: cluster.is_logged_in_as(name),
            ..Preview::new(format!(
                "This replaces the password of {name} in {}, for {mechanisms}.",
                cluster.name()
            ))
        })
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        let existing = cluster.mechanisms_of(&self.name)?;
        let requests: Result<Vec<_>, ClusterError> =
            self.mechanisms(&existing).into_iter().map(|mechanism| self.request(mechanism)).collect();
        cluster.alter_credentials(requests?)?;
        Ok(format!(
            "{} {}",
            if existing.is_empty() { "Created the user" } else { "Replaced the password of the user" },
            self.name
        ))
    }
}

pub struct DeleteUser(pub String);

impl DeleteUser {
    fn mechanisms(&self, cluster: &Cluster) -> Result<Vec<&'static str>, ClusterError> {
        let missing = || {
            ClusterError::new(ErrorKind::Missing, format!("{} has no SCRAM user {}.", cluster.name(), self.0))
        };
        Some(cluster.mechanisms_of(&self.0)?).filter(|all| !all.is_empty()).ok_or_else(missing)
    }
}

impl Change for DeleteUser {
    fn describe(&self) -> String {
        format!("delete the user {}", self.0)
    }

    fn question(&self) -> Option<String> {
        Some(format!("Delete {}?", self.0))
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        let (mechanisms, is_own) =
            (self.mechanisms(cluster)?.join(" and "), cluster.is_logged_in_as(&self.0));
        let mut warnings = vec![
            "Its clients fail at their next login, and its ACLs and quotas stay. This cannot be undone."
                .to_owned(),
        ];
        warnings.extend(
            is_own.then(|| "This connection logs in as that user, and will be locked out.".to_owned()),
        );
        Ok(Preview {
            warnings,
            needs_typed_name: is_own,
            ..Preview::new(format!(
                "This deletes the user {} from {}, for {mechanisms}.",
                self.0,
                cluster.name()
            ))
        })
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        let request = |mechanism: &str| {
            let deletion = ScramCredentialDeletion::default()
                .with_name(text(&self.0))
                .with_mechanism(number_of(mechanism));
            AlterUserScramCredentialsRequestData::default().with_deletions(vec![deletion])
        };
        cluster
            .alter_credentials(self.mechanisms(cluster)?.into_iter().map(request))
            .map(|()| format!("Deleted the user {}", self.0))
    }
}
