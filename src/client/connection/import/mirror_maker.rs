//! MirrorMaker 2's properties, which name their clusters. An alias may be any word, even one such as
//! `cloud` or `main`, which means something else in an application's settings.

use super::names::{BROKERS, Setting};
use super::profiles::{Group, Part, overlay};
use crate::common::limits::IMPORT_PROFILES_MAX;

/// One group for each cluster. `None` if these are not MirrorMaker's settings.
pub fn clusters(parts: &[Part]) -> Option<Vec<Group>> {
    let [Part { section: None, settings }] = parts else { return None };
    let value_of = |name: &str| Some(&*settings.iter().rfind(|setting| setting.written == name)?.value);
    // Each cluster's name, and the prefix of its settings.
    let aliases: Vec<(&str, String)> = match value_of("clusters") {
        Some(list) => (list.split(',').map(str::trim).take(IMPORT_PROFILES_MAX + 1))
            .map(|alias| (alias, Setting::new(0, alias, "").written + "."))
            .collect(),
        // A connector's settings.
        None => ["source", "target"]
            .into_iter()
            .filter_map(|end| Some((value_of(&format!("{end}.cluster.alias"))?, format!("{end}.cluster."))))
            .collect(),
    };
    let is_connector = value_of("clusters").is_none();
    let (mut shared, mut own) = (Vec::new(), vec![Vec::new(); aliases.len()]);
    // A name with `->` is about one flow between two clusters.
    for setting in settings.iter().filter(|setting| !setting.written.contains('>')) {
        // With the aliases `us` and `us-west`, the longer one is meant.
        let owners =
            aliases.iter().zip(&mut own).filter(|((_, prefix), _)| setting.written.starts_with(prefix));
        match owners.max_by_key(|((_, prefix), _)| prefix.len()) {
            Some(((_, prefix), own)) => {
                own.push(Setting::new(setting.line, &setting.written[prefix.len()..], &setting.value))
            }
            // A connector's other settings are for its worker, and not for both clusters.
            None if is_connector || setting.written == "clusters" => {}
            // MirrorMaker ignores a cluster that is not on its list.
            None if setting.is_known() && !setting.owner.is_empty() => {}
            None => shared.push(setting.clone()),
        }
    }
    let has_brokers = |settings: &[Setting]| settings.iter().any(|setting| setting.name == BROKERS);
    let clusters = aliases.into_iter().zip(own).filter(|(_, own)| has_brokers(own));
    let groups = Vec::from_iter(clusters.map(|((name, _), own)| overlay(name.to_owned(), &shared, own)));
    (!groups.is_empty()).then_some(groups)
}
