//! Telling apart the connections that one file describes, so that no login goes to another's host.
//!
//! A file is split three times: by its documents and sections, by the clusters that prefixes name
//! (`primary.`), and by kinds of client (`consumer.`) where these disagree.

use std::collections::HashMap;

use super::names::{BROKERS, REGISTRY_LOGIN, REGISTRY_URL, Setting, TOKEN_URL};
use crate::limits::IMPORT_PROFILES_MAX;

/// The name of the settings that a file gives no name.
const DEFAULT: &str = "default";

/// Sections that divide one connection's settings by subject.
const SUBJECTS: [&str; 14] = [
    "default", "common", "global", "kafka", "client", "consumer", "producer", "admin", "security", "auth",
    "sasl", "ssl", "tls", "registry",
];

/// A document or a section.
#[derive(Default)]
pub struct Part {
    pub section: Option<String>,
    pub settings: Vec<Setting>,
}

/// The settings of one connection. Of two with the same name the later one holds.
#[derive(Clone, Default)]
pub struct Group {
    pub name: String,
    pub settings: Vec<Setting>,
    /// Whether a shared login was left out, because it is for another host.
    pub lacks_shared_login: bool,
}

pub fn split(parts: Vec<Part>) -> Result<Vec<Group>, String> {
    let mut groups = by_part(parts)?;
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

fn check_count(count: usize) -> Result<(), String> {
    if count > IMPORT_PROFILES_MAX {
        return Err(format!(
            "It has more than {IMPORT_PROFILES_MAX} profiles. Keep only the one that you need"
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

/// In the order in which their names first appear.
#[derive(Default)]
struct Named(Vec<(String, Vec<Setting>)>);

impl Named {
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
fn overlay(name: String, shared: &[Setting], own: Vec<Setting>) -> Group {
    let replaces = |name: &str| value_of(shared, name).zip(value_of(&own, name)).is_some_and(|(a, b)| a != b);
    let (moves_brokers, moves_registry) = (replaces(BROKERS) || replaces(TOKEN_URL), replaces(REGISTRY_URL));
    let lacks_shared_login =
        moves_brokers && shared.iter().any(Setting::is_login) && !own.iter().any(Setting::is_login);
    let own_names: HashMap<_, _> =
        own.iter().map(|setting| ((setting.name, &setting.owner), &setting.role)).collect();
    let is_left_out = |setting: &Setting| {
        let overriding_role = own_names.get(&(setting.name, &setting.owner)).filter(|_| setting.is_known());
        moves_brokers && setting.is_login()
            || moves_registry && setting.name == REGISTRY_LOGIN
            || overriding_role.is_some_and(|role| setting.name == BROKERS || **role == setting.role)
    };
    let mut settings = Vec::from_iter(shared.iter().filter(|setting| !is_left_out(setting)).cloned());
    settings.extend(own);
    Group { name, settings, lacks_shared_login }
}

/// Takes out the setting with which a Spring document names its profiles.
fn take_profile_names(part: &mut Part) -> Vec<String> {
    let is_name = |setting: &mut Setting| {
        ["springconfigactivateonprofile", "springprofiles"].contains(&&*setting.written.replace('.', ""))
    };
    let listed =
        part.settings.extract_if(.., is_name).last().map(|setting| setting.value).unwrap_or_default();
    let names = listed.split(',').map(str::trim).filter(|name| !name.is_empty());
    let is_subject = |section: &str| {
        let lower = section.to_lowercase();
        let mut words = lower.split(|letter: char| !letter.is_alphanumeric());
        words.all(|word| word == "schema" || SUBJECTS.contains(&word)) && !has_brokers(&part.settings)
    };
    let section = part.section.as_deref().filter(|section| *section != "DEFAULT" && !is_subject(section));
    names.chain(section).map(str::to_owned).collect()
}

fn by_part(mut parts: Vec<Part>) -> Result<Vec<Group>, String> {
    let (mut shared, mut named) = (Vec::new(), Named::default());
    // Quarkus writes `%dev.` in front of a profile's settings.
    for part in &mut parts {
        for setting in part.settings.extract_if(.., |setting| setting.written.starts_with('%')) {
            let (profile, name) = setting.written[1..].split_once('.').unwrap_or_default();
            named.add(profile, [Setting::new(setting.line, name, &setting.value)])?;
        }
    }
    let names = Vec::from_iter(parts.iter_mut().map(take_profile_names));
    let with_brokers = Vec::from_iter(parts.iter().map(|part| has_brokers(&part.settings)));
    let cluster_count = with_brokers.iter().filter(|has| **has).count();
    let unnamed_count =
        names.iter().zip(&with_brokers).filter(|(names, has)| names.is_empty() && **has).count();
    let mut previous = Vec::new();
    for (number, (part, mut names)) in (1..).zip(parts.into_iter().zip(names)) {
        let names_brokers = has_brokers(&part.settings);
        if names.is_empty() && names_brokers && unnamed_count > 1 {
            names.push(if number == 1 { DEFAULT.to_owned() } else { number.to_string() });
        }
        if names.is_empty() {
            // A login that follows one of several clusters is for that cluster alone.
            let follows_one = !names_brokers && cluster_count > 1 && !previous.is_empty();
            let is_private = |setting: &Setting| setting.is_login() || setting.name == REGISTRY_LOGIN;
            let (private, rest): (Vec<_>, _) =
                part.settings.into_iter().partition(|setting| follows_one && is_private(setting));
            previous.iter().try_for_each(|name: &String| named.add(name, private.clone()))?;
            shared.extend(rest);
        } else {
            names.iter().try_for_each(|name| named.add(name, part.settings.clone()))?;
        }
        if names_brokers || !names.is_empty() {
            previous = names;
        }
    }
    let is_about_kafka = |setting: &Setting| setting.is_known() || setting.written.contains("kafka");
    named.0.retain(|(_, own)| own.iter().any(is_about_kafka));
    let offers_shared = has_brokers(&shared) && !named.0.iter().any(|(name, _)| name == DEFAULT);
    Ok(with_default(named, shared, offers_shared))
}

fn with_default(named: Named, shared: Vec<Setting>, offers_shared: bool) -> Vec<Group> {
    let mut groups = named.over(&shared);
    if offers_shared || groups.is_empty() {
        groups.insert(0, Group { name: DEFAULT.to_owned(), settings: shared, lacks_shared_login: false });
    }
    groups
}

fn by_owner(group: &Group) -> Result<Vec<Group>, String> {
    // Other prefixes, such as `server.` before `ssl.key.password`, are not a Kafka client's.
    let is_of_a_client = |setting: &&Setting| {
        [BROKERS, "security.protocol"].contains(&setting.name) || setting.name.starts_with("sasl.")
    };
    let mut named = Named::default();
    for setting in group.settings.iter().filter(is_of_a_client).filter(|setting| !setting.owner.is_empty()) {
        named.add(&setting.owner, [])?;
    }
    let mut shared = Vec::new();
    for setting in &group.settings {
        let own = Setting { owner: String::new(), ..setting.clone() };
        match named.0.iter_mut().find(|(owner, _)| *owner == setting.owner) {
            Some((_, settings)) => settings.push(own),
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
    let (mut shared, mut named) = (Vec::new(), Named::default());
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
