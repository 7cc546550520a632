//! Deleting a version or a whole subject, softly or permanently.

use ureq::http::Method;

use super::RegistryClient;
use super::subject::missing;
use crate::client::change::{Change, Preview};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::Cluster;
use crate::common::units::{capitalized, count_of};
use crate::common::url::escape_path_segment;

#[derive(Debug, Clone)]
pub struct DeleteSchema {
    pub subject: String,
    /// `None` is the whole subject.
    pub version: Option<i32>,
    pub is_permanent: bool,
}

impl DeleteSchema {
    fn target(&self) -> String {
        match self.version {
            Some(version) => format!("version {version} of {}", self.subject),
            None => format!("the subject {}", self.subject),
        }
    }

    fn manner(&self) -> &'static str {
        if self.is_permanent { "permanently" } else { "softly" }
    }

    /// The versions to delete, each with whether it is still live. Fails if another schema refers to one.
    fn versions(&self, registry: &RegistryClient) -> Result<Vec<(i32, bool)>, ClusterError> {
        let (mut versions, deleted) = registry.all_versions(&self.subject)?;
        versions.retain(|version| self.version.is_none_or(|wanted| wanted == *version));
        if versions.is_empty() {
            return Err(missing(&self.subject, self.version));
        }
        versions.retain(|version| self.is_permanent || !deleted.contains(version));
        for version in &versions {
            // A registry that does not tell still refuses the deletion.
            let mut referrers = registry.referrers(&self.subject, *version).unwrap_or_default();
            referrers.retain(|referrer| self.version.is_some() || referrer.subject != self.subject);
            if let Some(referrer) = referrers.first() {
                let message = format!(
                    "Version {version} of {} cannot be deleted, because version {} of {} refers to it. Delete that version first.",
                    self.subject, referrer.version, referrer.subject
                );
                return Err(ClusterError::new(ErrorKind::Refused, message));
            }
        }
        Ok(versions.into_iter().map(|version| (version, !deleted.contains(&version))).collect())
    }
}

impl Change for DeleteSchema {
    fn describe(&self) -> String {
        format!("delete {} {}", self.target(), self.manner())
    }

    fn question(&self) -> Option<String> {
        Some(format!("{}?", capitalized(&self.describe())))
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        let registry = cluster.require_registry()?;
        let versions = self.versions(&registry)?;
        if versions.is_empty() {
            return Ok(Preview::of_nothing(format!(
                "{} is already deleted softly.",
                capitalized(&self.target())
            )));
        }
        let line = |&(version, is_live): &(i32, bool)| {
            let id = registry.existing_version(&self.subject, Some(version))?.id;
            Ok(format!(
                "Version {version} (id {id}){}",
                if is_live { "" } else { ", already deleted softly" }
            ))
        };
        let warning = if self.is_permanent {
            "This cannot be undone. Messages that were written with a deleted schema can no longer be decoded, unless another subject has the same schema."
        } else {
            "Existing messages can still be decoded. Producers that look up a deleted schema will fail, or will register it again."
        };
        let count = count_of(versions.len(), "version");
        Ok(Preview {
            details: versions.iter().map(line).collect::<Result<_, ClusterError>>()?,
            warnings: vec![warning.to_owned()],
            ..Preview::new(format!(
                "This {} deletes {count} of {} from {}:",
                self.manner(),
                self.subject,
                cluster.name()
            ))
        })
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        let registry = cluster.require_registry()?;
        let version = self.version.map(|version| format!("/versions/{version}")).unwrap_or_default();
        let path = format!("subjects/{}{version}", escape_path_segment(&self.subject));
        let delete = |path: &str| {
            registry.write(Method::DELETE, path, None)?.ok_or_else(|| missing(&self.subject, self.version))
        };
        // A registry deletes permanently only what it has deleted softly before.
        let has_live_versions = self.versions(&registry)?.iter().any(|(_, is_live)| *is_live);
        if has_live_versions {
            delete(&path)?;
        }
        if self.is_permanent {
            delete(&format!("{path}?permanent=true")).map_err(|error| {
                let message = format!("{} is deleted only softly. {error}", capitalized(&self.target()));
                ClusterError { message, is_unsettled: has_live_versions || error.is_unsettled, ..error }
            })?;
        }
        Ok(format!("Deleted {} {}", self.target(), self.manner()))
    }
}
