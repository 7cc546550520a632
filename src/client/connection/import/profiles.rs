//! Telling apart the connections that one file describes, so that no login goes to another's host.
//!
//! A file is split three times: by its documents and sections, by the clusters that prefixes name
//! (`primary.`), and by kinds of client (`consumer.`) where these disagree.

use std::collections::{HashMap, HashSet};

use super::names::{BROKERS, PROTOCOL, REGISTRY_TOKEN_URL, REGISTRY_URL, Setting, TLS_VERSIONS, TOKEN_URL};
use super::{mirror_maker, sections};
use crate::client::connection::Protocol;
use crate::common::limits::IMPORT_PROFILES_MAX;

/// The name of the settings that a file gives no name.
const DEFAULT: &str = "default";

/// A document or a section.
#[derive(Default)]
pub struct Part {
    pub section: Option<String>,
    pub settings: Vec<Setting>,
}

/// The settings of one connection. If two have the same name, the later one wins.
#[derive(Clone, Default)]
pub struct Group {
    pub name: String,
    pub settings: Vec<Setting>,
    /// Whether a shared login was left out, because it is for another host.
    pub lacks_shared_login: bool,
}

pub fn split(parts: Vec<Part>) -> Result<Vec<Group>, String> {
    let mut groups = mirror_maker::clusters(&parts).map_or_else(|| by_part(parts), Ok)?;
    for stage in [by_owner, by_role] {
        let mut finer = Vec::new();
        let is_alone = groups.len() == 1;
        for group in groups {
            let mut pieces = stage(&group)?;
            let has_siblings = pieces.len() > 1;
            for piece in &mut pieces {
                piece.lacks_shared_login |= group.lacks_shared_login;
                if !has_siblings || !is_alone && piece.name == DEFAULT {
                    piece.name.clone_from(&group.name);
                } else if !is_alone {
                    piece.name = format!("{}/{}", group.name, piece.name);
                }
            }
            finer.extend(pieces);
            check_count(finer.len())?;
        }
        groups = finer;
    }
    Ok(groups)
}

pub fn check_count(count: usize) -> Result<(), String> {
    if count > IMPORT_PROFILES_MAX {
        return Err(format!(
            "The file has more than {IMPORT_PROFILES_MAX} profiles. Keep only the profile that you need"
        ));
    }
    Ok(())
}

fn value_of<'a>(settings: &'a [Setting], name: &str) -> Option<&'a str> {
    settings.iter().rfind(|setting| setting.name == name).map(|setting| setting.value.as_str())
}

fn has_brokers(settings: &[Setting]) -> bool {
    value_of(settings, BROKERS).is_some()
}

/// Groups of settings, in the order in which their names first appear.
#[derive(Default)]
struct NamedSettings(Vec<(String, Vec<Setting>)>);

impl NamedSettings {
    fn add(&mut self, name: &str, settings: impl IntoIterator<Item = Setting>) -> Result<(), String> {
        match self.0.iter_mut().find(|(known, _)| known.to_lowercase() == name.to_lowercase()) {
            Some((_, known)) => known.extend(settings),
            None => self.0.push((name.to_owned(), Vec::from_iter(settings))),
        }
        check_count(self.0.len())
    }

    fn over(self, shared: &[Setting]) -> Vec<Group> {
        self.0.into_iter().map(|(name, own)| overlay(name, shared, own)).collect()
    }
}

/// `own` on top of `shared`, without any shared login whose host `own` replaces.
pub fn overlay(name: String, shared: &[Setting], own: Vec<Setting>) -> Group {
    let replaces = |name: &str| value_of(shared, name).zip(value_of(&own, name)).is_some_and(|(a, b)| a != b);
    let (moves_brokers, moves_registry) =
        (replaces(BROKERS) || replaces(TOKEN_URL), replaces(REGISTRY_URL) || replaces(REGISTRY_TOKEN_URL));
    let lacks_shared_login =
        moves_brokers && shared.iter().any(Setting::is_login) && !own.iter().any(Setting::is_login);
    let own_names: HashSet<_> =
        own.iter().map(|setting| (setting.name, &setting.owner, &setting.role)).collect();
    let with_own_brokers: HashSet<_> =
        own.iter().filter(|setting| setting.name == BROKERS).map(|setting| &setting.owner).collect();
    let is_left_out = |setting: &Setting| {
        moves_brokers && setting.is_login()
            || moves_registry && setting.is_registry_login()
            || setting.name == BROKERS && with_own_brokers.contains(&setting.owner)
            || setting.is_known() && own_names.contains(&(setting.name, &setting.owner, &setting.role))
    };
    let mut settings = Vec::from_iter(shared.iter().filter(|setting| !is_left_out(setting)).cloned());
    settings.extend(own);
    Group { name, settings, lacks_shared_login }
}

/// Takes out the setting with which a Spring document names its profiles.
fn take_spring_profiles(part: &mut Part) -> Vec<String> {
    let is_name = |setting: &mut Setting| {
        ["springconfigactivateonprofile", "springprofiles"].contains(&&*setting.written.replace('.', ""))
    };
    let listed =
        part.settings.extract_if(.., is_name).last().map(|setting| setting.value).unwrap_or_default();
    listed.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// The profile that a part's heading names. `clusters` are the headings that have brokers, in lower case.
fn read_heading(part: &mut Part, clusters: &HashSet<String>) -> Option<String> {
    let heading = part.section.as_deref().filter(|heading| *heading != "DEFAULT")?;
    let parent = sections::parent(heading)
        .filter(|parent| clusters.contains(&parent.to_lowercase()) && !sections::is_subject(parent));
    if has_brokers(&part.settings) || parent.is_none() && !sections::is_subject(heading) {
        return Some(heading.to_owned());
    }
    if let Some(role) = sections::role(&heading[parent.map_or(0, str::len)..]) {
        let without_role = part.settings.iter_mut().filter(|setting| setting.role.is_empty());
        without_role.for_each(|setting| setting.role.clone_from(&role));
    }
    parent.map(str::to_owned)
}

/// Whether a security setting can be given to a cluster that it may not be meant for. A mechanism, a
/// token endpoint or a laxer check could give that cluster's password away.
fn is_safe_to_share(setting: &Setting, shared: &[Setting]) -> bool {
    let is_strict = match setting.name {
        "" => return true,
        PROTOCOL => Protocol::named(&setting.value).is_none_or(Protocol::uses_tls),
        name => name == TLS_VERSIONS || name.starts_with("ssl.truststore."),
    };
    is_strict && value_of(shared, setting.name).is_none()
}

fn by_part(mut parts: Vec<Part>) -> Result<Vec<Group>, String> {
    let (mut shared, mut named) = (Vec::new(), NamedSettings::default());
    // Quarkus writes `%dev.` in front of a profile's settings.
    for part in &mut parts {
        for setting in part.settings.extract_if(.., |setting| setting.written.starts_with('%')) {
            let (profile, name) = setting.written[1..].split_once('.').unwrap_or_default();
            named.add(profile, [Setting::new(setting.line, name, &setting.value)])?;
        }
    }
    let mut names = Vec::from_iter(parts.iter_mut().map(take_spring_profiles));
    let has_spring_profiles = names.iter().any(|names| !names.is_empty());
    let clusters = parts.iter().filter(|part| has_brokers(&part.settings));
    let clusters =
        HashSet::from_iter(clusters.filter_map(|part| Some(part.section.as_ref()?.to_lowercase())));
    for (part, names) in parts.iter_mut().zip(&mut names) {
        names.extend(read_heading(part, &clusters));
    }
    let with_brokers = Vec::from_iter(parts.iter().map(|part| has_brokers(&part.settings)));
    let cluster_count = with_brokers.iter().filter(|has| **has).count();
    let unnamed_count =
        names.iter().zip(&with_brokers).filter(|(names, has)| names.is_empty() && **has).count();
    let is_about_kafka = |setting: &Setting| setting.is_known() || setting.written.contains("kafka");
    let (mut previous, mut clusters_left, mut has_security_per_cluster) = (Vec::new(), cluster_count, false);
    for (number, (part, mut names)) in (1..).zip(parts.into_iter().zip(names)) {
        let names_brokers = has_brokers(&part.settings);
        if names.is_empty() && names_brokers && unnamed_count > 1 {
            names.push(if number == 1 { DEFAULT.to_owned() } else { number.to_string() });
        }
        clusters_left -= usize::from(names_brokers);
        let is_a_profile = names_brokers || !names.is_empty() && part.settings.iter().any(is_about_kafka);
        if !names.is_empty() {
            names.iter().try_for_each(|name| named.add(name, part.settings.clone()))?;
        } else if names_brokers || cluster_count < 2 || previous.is_empty() {
            shared.extend(part.settings);
        } else {
            // What follows one of several clusters is for that cluster, unless it says that it is for all.
            let is_for_all = has_spring_profiles || part.section.as_deref().is_some_and(sections::is_shared);
            let mut own = Vec::new();
            for setting in part.settings {
                if setting.is_login() || setting.is_registry_login() {
                    own.push(setting);
                } else if is_for_all || !setting.is_about_security() {
                    shared.push(setting);
                } else {
                    has_security_per_cluster |= clusters_left > 0;
                    // A file's only security section may be meant for all, if it comes after all of them.
                    if !has_security_per_cluster && is_safe_to_share(&setting, &shared) {
                        shared.push(setting.clone());
                    }
                    own.push(setting);
                }
            }
            previous.iter().try_for_each(|name: &String| named.add(name, own.clone()))?;
        }
        if is_a_profile {
            previous = names;
        }
    }
    named.0.retain(|(_, own)| own.iter().any(is_about_kafka));
    let offers_shared = has_brokers(&shared) && !named.0.iter().any(|(name, _)| name == DEFAULT);
    Ok(with_default(named, shared, offers_shared))
}

fn with_default(named: NamedSettings, shared: Vec<Setting>, offers_shared: bool) -> Vec<Group> {
    let mut groups = named.over(&shared);
    if offers_shared || groups.is_empty() {
        groups.insert(0, Group { name: DEFAULT.to_owned(), settings: shared, lacks_shared_login: false });
    }
    groups
}

fn by_owner(group: &Group) -> Result<Vec<Group>, String> {
    // Other prefixes, such as `server.` before `ssl.key.password`, are not a Kafka client's.
    let is_client_setting =
        |setting: &&Setting| [BROKERS, PROTOCOL].contains(&setting.name) || setting.name.starts_with("sasl.");
    // `app.kafka.` is a client's prefix and `app.` alone is not, whereas `primary.` needs no further word.
    let (mut named, mut only_clients) = (NamedSettings::default(), HashSet::new());
    for setting in group.settings.iter().filter(is_client_setting).filter(|setting| !setting.owner.is_empty())
    {
        named.add(&setting.owner, [])?;
        only_clients.extend(Some(&setting.owner).filter(|_| !setting.written.contains("kafka")));
    }
    let mut shared = Vec::new();
    for setting in &group.settings {
        let own = Setting { owner: String::new(), ..setting.clone() };
        match named.0.iter_mut().find(|(owner, _)| *owner == setting.owner) {
            Some((_, settings)) => {
                let is_for_client =
                    only_clients.contains(&setting.owner) || setting.written.contains("kafka");
                settings.push(Setting { secures_kafka: is_for_client && own.is_about_security(), ..own });
            }
            None if setting.owner.is_empty() => shared.push(own),
            None => shared.push(Setting { name: "", ..own }),
        }
    }
    let offers_shared = has_brokers(&shared);
    Ok(with_default(named, shared, offers_shared))
}

fn by_role(group: &Group) -> Result<Vec<Group>, String> {
    let mut values: HashMap<&str, HashMap<&str, &str>> = HashMap::new();
    for setting in group.settings.iter().filter(|setting| setting.is_known()) {
        values.entry(setting.name).or_default().insert(&setting.role, &setting.value);
    }
    let agree = |by_role: &HashMap<&str, &str>| {
        by_role.values().zip(by_role.values().skip(1)).all(|(one, next)| one == next)
    };
    if values.values().all(agree) {
        return Ok(vec![group.clone()]);
    }
    let (mut shared, mut named) = (Vec::new(), NamedSettings::default());
    for setting in &group.settings {
        let own = Setting { role: String::new(), ..setting.clone() };
        match setting.role.as_str() {
            "" => shared.push(own),
            role => named.add(role, [own])?,
        }
    }
    let offers_shared = has_brokers(&shared);
    Ok(with_default(named, shared, offers_shared))
}
