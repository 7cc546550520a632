//! What changed between two versions of a subject.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::{RegistryClient, SchemaField};
use crate::client::error::ClusterError;
use crate::client::payload::{DiffLine, diff_as_written};

#[derive(Debug, Clone, PartialEq)]
pub struct Comparison {
    /// The numbers of the two versions.
    pub versions: [i32; 2],
    /// The error says why the fields of one version cannot be listed.
    pub fields: Result<Vec<FieldChange>, String>,
    pub lines: Vec<DiffLine>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct FieldChange {
    pub field: String,
    #[serde(rename = "change")]
    pub kind: FieldChangeKind,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FieldChangeKind {
    Added,
    Removed,
    Changed,
}

impl FieldChangeKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Added => "Added",
            Self::Removed => "Removed",
            Self::Changed => "Changed",
        }
    }
}

fn differences(old: &SchemaField, new: &SchemaField) -> Vec<String> {
    let changed = |what: &str, old: &str, new: &str| {
        let [old, new] = [old, new].map(|value| if value.is_empty() { "none" } else { value });
        (old != new).then(|| format!("{what} {old} → {new}"))
    };
    let only_in = |verb: &str, field: &SchemaField, other: &SchemaField| {
        let known: HashSet<&String> = other.symbols.iter().collect();
        let symbols = field.symbols.iter().filter(|symbol| !known.contains(symbol));
        let symbols = Vec::from_iter(symbols.map(String::as_str));
        (!symbols.is_empty()).then(|| format!("{verb} {}", symbols.join(", ")))
    };
    let need = if new.is_required { "now required" } else { "no longer required" };
    let differences = [
        (old.path != new.path).then(|| format!("renamed from {}", old.path)),
        changed("type", &old.type_name, &new.type_name),
        match (&old.default, &new.default) {
            (Some(old), Some(new)) => changed("default", old, new),
            (None, Some(new)) => Some(format!("gains the default {new}")),
            (Some(old), None) => Some(format!("loses the default {old}")),
            (None, None) => None,
        },
        (old.is_required != new.is_required).then(|| need.to_owned()),
        only_in("gains", new, old),
        only_in("loses", old, new),
        changed("rules", &old.constraints.join(", "), &new.constraints.join(", ")),
        (old.doc != new.doc).then(|| "new description".to_owned()),
    ];
    differences.into_iter().flatten().collect()
}

/// Each branch of a `oneOf` may have a field of the same name, so an identity also counts its repeats.
fn identified(fields: &[SchemaField]) -> impl Iterator<Item = ((String, usize), &SchemaField)> {
    let mut counts = HashMap::new();
    fields.iter().map(move |field| {
        let count = counts.entry(field.identity()).and_modify(|count| *count += 1).or_insert(0);
        ((field.identity(), *count), field)
    })
}

/// In the order of the new fields, followed by the removed fields.
pub fn compare_fields(old: &[SchemaField], new: &[SchemaField]) -> Vec<FieldChange> {
    let earlier: HashMap<_, _> = identified(old).collect();
    let kept: HashSet<_> = identified(new).map(|(identity, _)| identity).collect();
    let whole = |kind: FieldChangeKind, field: &SchemaField| {
        let text = format!("{}, {}", field.type_name, field.details()).trim_end_matches(", ").to_owned();
        FieldChange { field: field.path.clone(), kind, text }
    };
    let change_of = |(identity, field): (_, &SchemaField)| {
        let Some(before) = earlier.get(&identity) else {
            return Some(whole(FieldChangeKind::Added, field));
        };
        let text = differences(before, field).join("; ");
        (!text.is_empty()).then(|| FieldChange {
            field: field.path.clone(),
            kind: FieldChangeKind::Changed,
            text,
        })
    };
    let removed = identified(old).filter(|(identity, _)| !kept.contains(identity));
    identified(new)
        .filter_map(change_of)
        .chain(removed.map(|(_, field)| whole(FieldChangeKind::Removed, field)))
        .collect()
}

impl RegistryClient {
    /// A version of `None` is the latest.
    pub fn compare(
        &self,
        subject: &str,
        from: Option<i32>,
        to: Option<i32>,
    ) -> Result<Comparison, ClusterError> {
        let (old, new) = (self.existing_version(subject, from)?, self.existing_version(subject, to)?);
        let fields = self.fields_of(&old).and_then(|old| Ok(compare_fields(&old, &self.fields_of(&new)?)));
        let (before, after) = (old.schema.document(), new.schema.document());
        let lines = diff_as_written(&before, &after);
        Ok(Comparison { versions: [old.version, new.version], fields, lines })
    }
}
