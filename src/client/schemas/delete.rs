//! Deleting a version or a whole subject: a soft deletion or a permanent one.

use std::sync::{Arc, OnceLock};

use ureq::http::Method;

use super::subject::missing;
use super::{RegistryClient, split_context};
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
    /// What the preview listed. Copies share it, because the window previews a copy.
    previewed: Arc<OnceLock<Vec<Doomed>>>,
}

/// A version that is to be deleted.
#[derive(Debug, Clone, PartialEq)]
struct Doomed {
    version: i32,
    id: u32,
    is_live: bool,
}

fn refused(message: String) -> ClusterError {
    ClusterError::new(ErrorKind::Refused, message)
}

impl DeleteSchema {
    pub fn new(subject: String, version: Option<i32>, is_permanent: bool) -> Self {
        Self { subject, version, is_permanent, previewed: Arc::default() }
    }

    fn target(&self) -> String {
        match self.version {
            Some(version) => format!("version {version} of {}", self.subject),
            None => format!("the subject {}", self.subject),
        }
    }

    fn verb(&self) -> &'static str {
        if self.is_permanent { "permanently delete" } else { "soft-delete" }
    }

    /// Fails if the registry would refuse to delete one of them.
    fn versions(&self, registry: &RegistryClient) -> Result<Vec<Doomed>, ClusterError> {
        let (mut versions, deleted) = registry.all_versions(&self.subject)?;
        versions.retain(|version| self.version.is_none_or(|wanted| wanted == *version));
        if versions.is_empty() {
            return Err(missing(&self.subject, self.version));
        }
        if let Some(mode) = registry.unusual_mode(&self.subject).filter(|mode| mode != "IMPORT") {
            let subject = &self.subject;
            return Err(refused(format!(
                "The mode of {subject} is {mode}. To delete a schema, set the mode to READWRITE."
            )));
        }
        versions.retain(|version| self.is_permanent || !deleted.contains(version));
        let doomed = |version| {
            Ok(Doomed {
                version,
                id: self.check_version(registry, version)?,
                is_live: !deleted.contains(&version),
            })
        };
        versions.into_iter().map(doomed).collect()
    }

    /// Returns the version's id.
    fn check_version(&self, registry: &RegistryClient, version: i32) -> Result<u32, ClusterError> {
        let (subject, found) = (&self.subject, registry.existing_version(&self.subject, Some(version))?);
        if split_context(&found.subject).1 != split_context(subject).1 {
            return Err(refused(format!(
                "{subject} is an alias of the subject {}. To delete that subject, use its own name.",
                found.subject
            )));
        }
        // A registry that does not tell still refuses the deletion.
        let mut referrers = registry.referrers(subject, version, self.is_permanent).unwrap_or_default();
        referrers.retain(|referrer| self.version.is_some() || referrer.subject != *subject);
        let Some(referrer) = referrers.first() else { return Ok(found.id) };
        Err(refused(format!(
            "Version {version} of {subject} cannot be deleted, because version {} of {} refers to it. {} that version first.",
            referrer.version,
            referrer.subject,
            capitalized(self.verb())
        )))
    }
}

impl Change for DeleteSchema {
    fn describe(&self) -> String {
        format!("{} {}", self.verb(), self.target())
    }

    fn question(&self) -> Option<String> {
        Some(format!("{}?", capitalized(&self.describe())))
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        let registry = cluster.require_registry()?;
        let versions = self.versions(&registry)?;
        if versions.is_empty() {
            return Ok(Preview::of_nothing(format!(
                "{} is already soft-deleted.",
                capitalized(&self.target())
            )));
        }
        self.previewed.get_or_init(|| versions.clone());
        let line = |Doomed { version, id, is_live }: &Doomed| {
            format!("Version {version} (id {id}){}", if *is_live { "" } else { ", already soft-deleted" })
        };
        let warning = if self.is_permanent {
            "This cannot be undone. Messages that were written with a deleted schema can no longer be decoded, unless another subject has the same schema."
        } else {
            "Existing messages can still be decoded. Producers that look up a deleted schema will fail, or will register it again."
        };
        let count = count_of(versions.len(), "version");
        Ok(Preview {
            details: versions.iter().map(line).collect(),
            warnings: vec![warning.to_owned()],
            ..Preview::new(format!(
                "This {}s {count} of {} from {}:",
                self.verb(),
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
        let versions = self.versions(&registry)?;
        if self.previewed.get().is_some_and(|previewed| *previewed != versions) {
            return Err(refused(format!(
                "The subject {} has changed since the preview, so nothing was deleted. Start the deletion again.",
                self.subject
            )));
        }
        // A registry deletes permanently only what it has soft-deleted before.
        let has_live_versions = versions.iter().any(|doomed| doomed.is_live);
        if has_live_versions {
            delete(&path)?;
        }
        if self.is_permanent {
            delete(&format!("{path}?permanent=true")).map_err(|error| {
                let message = format!("{} is only soft-deleted. {error}", capitalized(&self.target()));
                ClusterError { message, is_unsettled: has_live_versions || error.is_unsettled, ..error }
            })?;
        }
        Ok(format!("{}d {}", capitalized(self.verb()), self.target()))
    }
}
