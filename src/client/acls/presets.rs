//! The ACLs that the usual kinds of application need.

use super::{Acl, AclForm};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Preset {
    #[default]
    Producer,
    Consumer,
    /// It reads and writes exactly once.
    Transactional,
    Streams,
}

/// A name that is empty is not given.
#[derive(Clone, Default, PartialEq)]
pub struct PresetForm {
    pub preset: Preset,
    /// Its principal, host, permission and kind of match hold for every ACL.
    pub common: AclForm,
    /// With commas between several, here and below.
    pub topics: String,
    /// The topics that a transactional or a Streams application writes.
    pub output_topics: String,
    /// For Streams, the application id.
    pub group: String,
    pub transactional_id: String,
}

const WRITE: &[&str] = &["Write", "Describe"];
const READ: &[&str] = &["Read", "Describe"];

impl PresetForm {
    pub fn acls(&self, request: fn(&AclForm) -> Result<Vec<Acl>, String>) -> Result<Vec<Acl>, String> {
        let Self { preset, topics, output_topics, group, transactional_id, .. } = self;
        let has = |text: &String| !text.trim().is_empty();
        let problem = match preset {
            Preset::Producer | Preset::Consumer if has(output_topics) => "This preset has no output topics",
            Preset::Producer if has(group) => "A producer has no group; use --operation for that resource",
            Preset::Consumer | Preset::Streams if has(transactional_id) => {
                "This preset takes no transactional id"
            }
            Preset::Transactional if !has(transactional_id) => {
                "Give the transactional id (--transactional-id)"
            }
            Preset::Transactional if has(topics) != has(group) || !has(output_topics) => {
                "Give the output topics. If it also reads, give its input topics and its group"
            }
            Preset::Transactional => "",
            _ if !has(topics) => "Give a topic (--topic)",
            Preset::Consumer if !has(group) => "Give the group (--group)",
            Preset::Streams if !has(group) => "Give the application id (--group)",
            _ => "",
        };
        if !problem.is_empty() {
            return Err(problem.to_owned());
        }
        let mut acls = Vec::new();
        let mut add =
            |resource_kind: &'static str, name: &str, is_prefix: bool, operations: &[&'static str]| {
                if !name.trim().is_empty() {
                    let operations = operations.iter().copied().collect();
                    acls.extend(request(&AclForm {
                        resource_kind,
                        resource_name: name.to_owned(),
                        is_prefix,
                        operations,
                        ..self.common.clone()
                    })?);
                }
                Ok::<(), String>(())
            };
        let is_prefix = self.common.is_prefix;
        let on_topics = if *preset == Preset::Producer { &["Write", "Describe", "Create"] } else { READ };
        topics.split(',').try_for_each(|topic| add("Topic", topic, is_prefix, on_topics))?;
        output_topics.split(',').try_for_each(|topic| add("Topic", topic, is_prefix, WRITE))?;
        add("Transactional id", transactional_id, is_prefix, WRITE)?;
        if *preset == Preset::Streams {
            // Its internal topics and its transactional ids begin with the application id and a hyphen.
            let prefix = format!("{}-", group.trim());
            add("Topic", &prefix, true, &["All"])?;
            add("Transactional id", &prefix, true, WRITE)?;
        }
        add("Group", group, is_prefix && *preset != Preset::Streams, &["Read"])?;
        acls.sort();
        acls.dedup();
        Ok(acls)
    }
}
