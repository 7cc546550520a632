//! The file's TOML. The same cluster always gives the same text.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::{Spanned, Value};

use super::ClusterFile;
use crate::client::acls::{Acl, AclForm};
use crate::client::quotas::{Entity, QUOTA_KEYS, Quotas, parse_quota};
use crate::common::acls::{CLUSTER_NAME, OPERATIONS};
use crate::common::control::topics_file::{self, LineError, config_lines, quoted, topic_lines};
use crate::common::files::read_text;
use crate::common::limits::TOPICS_FILE_BYTES_MAX;

/// Each kind of resource, and its key in the file.
const RESOURCE_KEYS: [(&str, &str); 6] = [
    ("Topic", "topic"),
    ("Group", "group"),
    ("Transactional id", "transactional_id"),
    ("Delegation token", "delegation_token"),
    ("User", "user"),
    ("Cluster", "cluster"),
];
const ENTITY_KEYS: [&str; 3] = ["user", "client_id", "ip"];

#[derive(Deserialize)]
struct File {
    #[serde(alias = "topics")]
    topic: Option<IgnoredAny>,
    cluster: Option<Spanned<ClusterEntry>>,
    #[serde(alias = "acls")]
    acl: Option<Vec<Spanned<AclEntry>>>,
    #[serde(alias = "quotas")]
    quota: Option<Vec<Spanned<toml::Table>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ClusterEntry {
    #[serde(default, alias = "config")]
    configs: toml::Table,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AclEntry {
    principal: String,
    operations: Vec<String>,
    topic: Option<String>,
    group: Option<String>,
    transactional_id: Option<String>,
    delegation_token: Option<String>,
    user: Option<String>,
    #[serde(default)]
    cluster: bool,
    #[serde(default)]
    prefix: bool,
    #[serde(default)]
    deny: bool,
    host: Option<String>,
}

impl AclEntry {
    /// Names and hosts are taken as they are, since a cluster can have ACLs that match nothing.
    fn acls(self) -> Result<Vec<Acl>, String> {
        let names = [
            self.topic,
            self.group,
            self.transactional_id,
            self.delegation_token,
            self.user,
            self.cluster.then(|| CLUSTER_NAME.to_owned()),
        ];
        let named = RESOURCE_KEYS.into_iter().zip(names).filter_map(|((kind, _), name)| Some((kind, name?)));
        let [(resource_kind, resource_name)] = <[_; 1]>::try_from(Vec::from_iter(named))
            .map_err(|_| "an ACL needs exactly one of topic, group, transactional_id and cluster = true")?;
        let principal = if self.principal.contains(':') {
            self.principal
        } else {
            AclForm { principal: self.principal, ..AclForm::default() }.checked_principal()?
        };
        let acl = Acl {
            principal,
            resource_kind,
            resource_name,
            is_prefix: self.prefix,
            operation: "",
            is_allowed: !self.deny,
            host: self.host.unwrap_or("*".to_owned()),
        };
        let with_operation = |typed: &String| {
            let operation = OPERATIONS[2..]
                .iter()
                .find(|known| known.eq_ignore_ascii_case(&typed.replace(['-', '_'], "")));
            Ok(Acl {
                operation: operation.ok_or_else(|| {
                    format!("{typed} is not an operation; choose from {}", OPERATIONS[2..].join(", "))
                })?,
                ..acl.clone()
            })
        };
        if self.operations.is_empty() {
            return Err("an ACL needs at least one operation".to_owned());
        }
        self.operations.iter().map(with_operation).collect()
    }
}

fn add_quota(quotas: &mut Quotas, mut table: toml::Table) -> Result<(), String> {
    let text_of = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let names = ENTITY_KEYS.map(|key| table.remove(key).map(text_of).unwrap_or_default());
    let (entity, known) =
        (Entity::parse(names.each_ref().map(String::as_str))?, QUOTA_KEYS.map(|(key, _)| key));
    let limit = |(key, value): (String, Value)| match known.contains(&key.as_str()) {
        true => parse_quota(&key, &text_of(value))
            .map_err(|problem| format!("{key}: {problem}"))
            .map(|value| (key, value)),
        false => Err(format!("{key} is not a quota; choose from {}", known.join(", "))),
    };
    let limits = table.into_iter().map(limit).collect::<Result<_, String>>()?;
    quotas.insert(entity.clone(), limits).map_or(Ok(()), |_| Err(format!("{entity} has two quota entries")))
}

impl ClusterFile {
    pub fn read(path: &Path) -> Result<Self, String> {
        Self::parse(&read_text(path, TOPICS_FILE_BYTES_MAX)?)
            .map_err(|line_error| topics_file::locate(path, line_error))
    }

    pub fn parse(text: &str) -> Result<Self, LineError> {
        let line_at = |start: usize| text.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1;
        let topics = topics_file::parse(text)?;
        let file: File = toml::from_str(text).map_err(|error| {
            (error.span().map_or(1, |span| line_at(span.start)), error.message().to_owned())
        })?;
        let mut parsed = Self { topics: file.topic.map(|_| topics), ..Self::default() };
        if let Some(entry) = file.cluster {
            let start = entry.span().start;
            parsed.configs = Some(
                topics_file::parse_configs(entry.into_inner().configs)
                    .map_err(|(name, what)| (line_at(start), format!("{name}: {what}")))?,
            );
        }
        (parsed.acls, parsed.quotas) =
            (file.acl.as_ref().map(|_| BTreeSet::new()), file.quota.as_ref().map(|_| Quotas::new()));
        for entry in file.acl.into_iter().flatten() {
            let start = entry.span().start;
            parsed
                .acls
                .get_or_insert_default()
                .extend(entry.into_inner().acls().map_err(|what| (line_at(start), what))?);
        }
        for entry in file.quota.into_iter().flatten() {
            let start = entry.span().start;
            add_quota(parsed.quotas.get_or_insert_default(), entry.into_inner())
                .map_err(|what| (line_at(start), what))?;
        }
        Ok(parsed)
    }

    pub fn to_toml(&self) -> String {
        let mut lines = vec!["# To make a cluster match this file, run: hubdeck apply THIS_FILE".to_owned()];
        let are_empty = [
            ("topic", self.topics.as_ref().map(Vec::is_empty)),
            ("acl", self.acls.as_ref().map(BTreeSet::is_empty)),
            ("quota", self.quotas.as_ref().map(Quotas::is_empty)),
        ];
        lines.extend(
            are_empty
                .into_iter()
                .filter(|(_, is_empty)| *is_empty == Some(true))
                .map(|(key, _)| format!("{key} = []")),
        );
        if let Some(configs) = &self.configs {
            lines.extend(["\n[cluster]".to_owned()].into_iter().chain(config_lines(configs)));
        }
        lines.extend(topic_lines(self.topics.as_deref().unwrap_or_default()));
        let mut by_target = BTreeMap::<Acl, Vec<String>>::new();
        for acl in self.acls.iter().flatten() {
            by_target.entry(Acl { operation: "", ..acl.clone() }).or_default().push(quoted(acl.operation));
        }
        for (acl, operations) in by_target {
            let key = RESOURCE_KEYS
                .iter()
                .find(|(kind, _)| *kind == acl.resource_kind)
                .map_or("unknown", |(_, key)| key);
            let resource = if key == "cluster" { "true".to_owned() } else { quoted(&acl.resource_name) };
            lines.push(format!("\n[[acl]]\nprincipal = {}\n{key} = {resource}", quoted(&acl.principal)));
            lines.extend(acl.is_prefix.then(|| "prefix = true".to_owned()));
            lines.push(format!("operations = [{}]", operations.join(", ")));
            lines.extend((!acl.is_allowed).then(|| "deny = true".to_owned()));
            lines.extend((acl.host != "*").then(|| format!("host = {}", quoted(&acl.host))));
        }
        for (entity, limits) in self.quotas.iter().flatten() {
            lines.push("\n[[quota]]".to_owned());
            let names = ENTITY_KEYS.into_iter().zip(entity.names()).filter(|(_, name)| !name.is_empty());
            lines.extend(names.map(|(key, name)| format!("{key} = {}", quoted(name))));
            // TOML's whole numbers end where Kafka's "no limit" is.
            let number = |value: f64| {
                if value.fract() == 0.0 { (value as i64).to_string() } else { value.to_string() }
            };
            lines.extend(limits.iter().map(|(key, value)| format!("{key} = {}", number(*value))));
        }
        lines.join("\n") + "\n"
    }
}

#[test]
fn each_flaw_is_named_with_its_line() {
    for (text, line, words) in [
        ("\n[[acl]]\nprincipal = 'a'\noperations = ['read']", 2, "exactly one of"),
        ("[[acl]]\nprincipal = 'a'\ntopic = 't'\noperations = ['reed']", 1, "reed is not an operation"),
        ("[[acl]]\nprincipal = 'a'\ntopic = 't'\noperation = 'read'", 4, "operations"),
        ("[[quota]]\nuser = 'a'\n[[quota]]\nuser = 'a'", 3, "two quota entries"),
        ("[[quota]]\nuser = 'a'\nproduce_rate = 1", 1, "producer_byte_rate"),
        ("[cluster]\nconfigs.log.retention.ms = 'soon'", 1, "log.retention.ms"),
        ("[[users]]\nname = 'a'", 1, "users"),
    ] {
        let line_error = ClusterFile::parse(text).unwrap_err();
        assert!(line_error.0 == line && line_error.1.contains(words), "{text}: {line_error:?}");
    }
}
