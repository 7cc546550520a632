//! What is known about a subject: its versions, its settings, and what uses it.

use serde::{Deserialize, Serialize};

use super::{
    RegistryClient, SchemaField, Setting, SettingValue, SubjectVersion, invalid_schema, split_context,
};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::payload::SchemaId;
use crate::common::limits::REGISTRY_REQUESTS_AT_ONCE;
use crate::common::parallel::{Threads, map_on_threads};
use crate::common::url::escape_path_segment;

/// A version of a subject.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct VersionName {
    pub subject: String,
    pub version: i32,
}

impl std::fmt::Display for VersionName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} v{}", self.subject, self.version)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct SubjectDetail {
    pub shown: SubjectVersion,
    /// Oldest first, including the soft-deleted versions.
    pub versions: Vec<i32>,
    pub deleted_versions: Vec<i32>,
    /// The error says why the fields cannot be listed.
    pub fields: Result<Vec<SchemaField>, String>,
    /// These are `None` if the registry does not tell, because each may need a permission of its own.
    pub level: Option<SettingValue>,
    pub mode: Option<SettingValue>,
    pub referrers: Option<Vec<VersionName>>,
}

impl SubjectDetail {
    pub fn is_deleted(&self) -> bool {
        self.deleted_versions.contains(&self.shown.version)
    }
}

/// The topic that a subject is named after, as in `orders-value` or `orders-shop.Paid`.
pub fn topic_named_in(subject: &str, is_topic: impl Fn(&str) -> bool) -> Option<&str> {
    // The name of a record type has no hyphen.
    split_context(subject).1.rsplit_once('-').map(|(topic, _)| topic).filter(|topic| is_topic(topic))
}

impl RegistryClient {
    /// The subjects whose versions have all been soft-deleted.
    pub fn deleted_subjects(&self, live: &[String]) -> Result<Vec<String>, ClusterError> {
        let mut subjects = self.list_subjects("subjects?deleted=true")?;
        subjects.retain(|subject| live.binary_search(subject).is_err());
        Ok(subjects)
    }

    /// The latest version of each subject, or `None` for a subject that is deleted or may not be read.
    pub fn latest_versions(&self, subjects: &[String]) -> Result<Vec<Option<SubjectVersion>>, ClusterError> {
        let latest = |subject: &String| match self.version(subject, None) {
            Err(error) if error.kind == ErrorKind::NotPermitted => Ok(None),
            outcome => outcome,
        };
        // A registry that fails is not asked about every subject.
        let batches = subjects.chunks(REGISTRY_REQUESTS_AT_ONCE * 4);
        batches
            .flat_map(|batch| map_on_threads(batch, Threads::UpTo(REGISTRY_REQUESTS_AT_ONCE), latest))
            .collect()
    }

    /// Returns all versions, oldest first, and those of them that were soft-deleted.
    pub(super) fn all_versions(&self, subject: &str) -> Result<(Vec<i32>, Vec<i32>), ClusterError> {
        let live = self.versions(subject)?;
        let path = format!("subjects/{}/versions?deleted=true", escape_path_segment(subject));
        let mut deleted: Vec<i32> = self.get(&path)?.unwrap_or_default();
        deleted.retain(|version| !live.contains(version));
        let mut all = [live, deleted.clone()].concat();
        all.sort_unstable();
        Ok((all, deleted))
    }

    /// Like [`Self::version`], but a missing version is an error.
    pub fn existing_version(
        &self,
        subject: &str,
        version: Option<i32>,
    ) -> Result<SubjectVersion, ClusterError> {
        self.version(subject, version)?.ok_or_else(|| missing(subject, version))
    }

    pub(super) fn fields_of(&self, version: &SubjectVersion) -> Result<Vec<SchemaField>, String> {
        let fields = self
            .source_of(&version.subject, &version.schema)
            .and_then(|source| source.fields().map_err(invalid_schema));
        fields.map_err(|error| error.message)
    }

    /// Without `version`, it shows the latest version, or the last one if all are deleted.
    pub fn describe_subject(
        &self,
        subject: &str,
        version: Option<i32>,
    ) -> Result<SubjectDetail, ClusterError> {
        let (versions, deleted_versions) = self.all_versions(subject)?;
        let last_deleted = versions.last().copied().filter(|_| versions.len() == deleted_versions.len());
        let shown = self.existing_version(subject, version.or(last_deleted))?;
        // The registry has fallen back to a subject of that name in another context.
        if versions.is_empty()
            && split_context(subject).0.is_empty()
            && !split_context(&shown.subject).0.is_empty()
        {
            return self.describe_subject(&shown.subject, version);
        }
        Ok(SubjectDetail {
            fields: self.fields_of(&shown),
            level: self.setting(Setting::Level, Some(subject)).ok(),
            mode: self.setting(Setting::Mode, Some(subject)).ok(),
            referrers: self.referrers(subject, shown.version, false).ok(),
            versions,
            deleted_versions,
            shown,
        })
    }

    /// The versions that refer to this version.
    pub(super) fn referrers(
        &self,
        subject: &str,
        version: i32,
        includes_deleted: bool,
    ) -> Result<Vec<VersionName>, ClusterError> {
        let path = format!(
            "subjects/{}/versions/{version}/referencedby?deleted={includes_deleted}",
            escape_path_segment(subject)
        );
        let mut referrers = Vec::new();
        for id in self.get::<Vec<u32>>(&path)?.unwrap_or_default() {
            referrers.extend(self.versions_with_id(id, subject)?);
        }
        referrers.sort();
        Ok(referrers)
    }

    /// The versions that have this schema, even if they were soft-deleted. The id is looked up in the
    /// context of `subject`.
    pub(super) fn versions_with_id(&self, id: u32, subject: &str) -> Result<Vec<VersionName>, ClusterError> {
        let path = format!("schemas/ids/{id}/versions");
        match self.get_for_subject::<Vec<VersionName>>(&path, subject)? {
            Some(live) if !live.is_empty() => Ok(live),
            _ => {
                let context = Some(split_context(subject).0).filter(|context| !context.is_empty());
                let context = context.map(|context| format!("&subject={}", escape_path_segment(context)));
                Ok(self
                    .get(&format!("{path}?deleted=true{}", context.unwrap_or_default()))?
                    .unwrap_or_default())
            }
        }
    }

    /// The version that has this schema, and its id. Several subjects can share a schema, and then
    /// `usual_subject` is preferred, followed by the other subjects that are named after its topic.
    pub fn name_of_id(
        &self,
        id: SchemaId,
        usual_subject: &str,
    ) -> Result<Option<(VersionName, u32)>, ClusterError> {
        let SchemaId::Number(id) = id else {
            let Some(found) = self.find(id, usual_subject)? else { return Ok(None) };
            let owner = self.subjects_with(id, usual_subject)?.pop();
            let version = match (self.look_up(usual_subject, &found.schema)?, owner) {
                (None, Some(owner)) => self.look_up(&owner, &found.schema)?,
                (version, _) => version,
            };
            return Ok(version
                .map(|SubjectVersion { subject, version, id, .. }| (VersionName { subject, version }, id)));
        };
        let topic = topic_named_in(usual_subject, |_| true);
        let rank = |name: &VersionName| {
            let is_usual = split_context(&name.subject).1 == split_context(usual_subject).1;
            (is_usual, topic_named_in(&name.subject, |_| true) == topic, name.version)
        };
        Ok(self.versions_with_id(id, usual_subject)?.into_iter().max_by_key(rank).map(|name| (name, id)))
    }
}

pub(super) fn missing(subject: &str, version: Option<i32>) -> ClusterError {
    let message = match version {
        Some(version) => format!("The schema registry has no version {version} of the subject {subject}."),
        None => format!("The schema registry has no subject {subject}."),
    };
    ClusterError::new(ErrorKind::Missing, message)
}

#[test]
fn a_subject_names_its_topic_under_each_strategy() {
    for subject in
        ["shop-orders-value", "shop-orders-key", "shop-orders-shop.Paid", ":.test:shop-orders-value"]
    {
        assert_eq!(topic_named_in(subject, |name| name.starts_with("shop")), Some("shop-orders"));
    }
    assert_eq!(topic_named_in("shop.Paid", |_| true), None);
}
