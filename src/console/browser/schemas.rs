//! The registry's subjects, kept fresh while they are in view.

use std::sync::Arc;

use crate::cluster::registry::{RegistryClient, SchemaType, SubjectVersion};
use crate::cluster::{ClusterError, Trouble};
use crate::console::jobs::{Job, Reporter};
use crate::console::{ClusterKey, Console, Page, Remote};
use crate::limits::SCHEMA_LISTING_INTERVAL;
use crate::payload::{Data, Document};

pub struct SchemaView {
    pub(super) cluster_key: ClusterKey,
    /// False if the connection names no registry.
    pub has_registry: bool,
    pub subjects: Remote<Vec<String>>,
    /// The subject that is open, and the version unless it is the latest.
    pub chosen: Option<(String, Option<i32>)>,
    /// Holds `None` for a subject that is gone.
    pub detail: Remote<Option<(SubjectDetail, Arc<Document>)>>,
    job: Option<Job>,
}

#[derive(Clone, PartialEq)]
pub struct SubjectDetail {
    pub versions: Vec<i32>,
    pub compatibility: Option<String>,
    pub shown: SubjectVersion,
}

impl Console {
    pub(super) fn ensure_schemas(&mut self) {
        let (key, is_in_view) = (self.cluster_key, self.page == Page::Schemas);
        self.reading.schemas.take_if(|view| view.cluster_key != key);
        let Some(client) = self.client().filter(|_| is_in_view) else {
            return self.reading.schemas.iter_mut().for_each(|view| view.job = None);
        };
        let view = self.reading.schemas.get_or_insert_with(|| SchemaView {
            cluster_key: key,
            has_registry: client.access().connection.registry.is_some(),
            subjects: Remote::default(),
            chosen: None,
            detail: Remote::default(),
            job: None,
        });
        if view.job.is_none() && view.has_registry {
            let chosen = view.chosen.clone();
            view.job = Some(self.jobs.start(move |reporter| {
                client.registry().iter().for_each(|registry| watch(registry, &chosen, reporter))
            }));
        }
    }

    pub(super) fn show_subject(&mut self, subject: String, version: Option<i32>) {
        if let Some(view) = &mut self.reading.schemas {
            (view.chosen, view.job, view.detail.failure) = (Some((subject, version)), None, None);
        }
    }

    pub(super) fn refresh_schemas(&mut self) {
        self.reading.schemas.iter_mut().for_each(|view| view.job = None);
    }
}

fn watch(registry: &RegistryClient, chosen: &Option<(String, Option<i32>)>, reporter: &Reporter) {
    let (mut known_subjects, mut known_detail) = (None, None);
    let report = |change: Box<dyn FnOnce(&mut SchemaView) + Send>| {
        reporter.report(|console| {
            console.reading.schemas.iter_mut().zip([change]).for_each(|(view, change)| change(view))
        })
    };
    while !reporter.is_cancelled() {
        if let Some(detail) = chosen.as_ref().map(|(subject, version)| describe(registry, subject, *version))
            && known_detail.replace(detail.clone()).as_ref() != Some(&detail)
        {
            let shown =
                detail.map(|found| found.map(|detail| (detail.clone(), Arc::new(document(&detail.shown)))));
            report(Box::new(|view| view.detail.settle(shown)));
        }
        let subjects = registry.subjects();
        // A rejected login is not tried again unasked, since that can lock the account.
        let is_rejected = subjects.as_ref().is_err_and(|error| error.trouble == Trouble::Login);
        if known_subjects.replace(subjects.clone()).as_ref() != Some(&subjects) {
            report(Box::new(|view| view.subjects.settle(subjects)));
        }
        if is_rejected {
            return;
        }
        std::thread::sleep(SCHEMA_LISTING_INTERVAL);
    }
}

fn describe(
    registry: &RegistryClient,
    subject: &str,
    version: Option<i32>,
) -> Result<Option<SubjectDetail>, ClusterError> {
    let Some(shown) = registry.version(subject, version)? else { return Ok(None) };
    // The level may need a right of its own, and the rest stands without it.
    let compatibility = registry.compatibility(subject).ok().flatten();
    Ok(Some(SubjectDetail { versions: registry.versions(subject)?, compatibility, shown }))
}

fn document(version: &SubjectVersion) -> Document {
    let text = &version.schema.schema;
    match version.schema.schema_type {
        SchemaType::Protobuf => Document::plain(text.trim_end()),
        SchemaType::Avro | SchemaType::Json => Document::of(&Data::Json(text.into())).unwrap_or_default(),
    }
}
