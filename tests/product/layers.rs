//! One package has no crate walls, so this holds the modules to the import rules of docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// What each folder may use besides itself.
const LAYERS: &[(&str, &[&str])] = &[
    ("common", &[]),
    ("server", &["common"]),
    ("client", &["common"]),
    ("cli", &["common", "client", "server::sandbox"]),
    ("window", &["common", "client", "server::sandbox"]),
];

/// Modules below a feature's `mod.rs` that other features use by name, as in `text::note`.
const SHARED_MODULES: &[&str] = &[
    "window::page::figures",
    "window::page::header",
    "window::page::list",
    "window::page::placeholders",
    "window::theme::fonts",
    "window::widgets::text",
];

/// A word, and the only path under `src` where it may stand.
const CONFINED: &[(&str, &str)] = &[
    ("egui", "window"),
    ("eframe", "window"),
    ("rfd::", "window"),
    ("clap", "cli"),
    ("rdkafka::", "client/kafka"),
    ("keyring::", "client/connection"),
    ("kacrab_protocol", "common/wire"),
    ("Color32::from_", "window/theme"),
    ("impl Console", "window/console"),
    ("History::begin", "client/change"),
];

type Module = Vec<String>;

fn sources(dir: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// Every path that follows `prefix` at the start of `tokens`, with groups such as `{a, b::c}` spread out.
fn read_paths<'a>(tokens: &mut &[&'a str], mut prefix: Vec<&'a str>, paths: &mut Vec<Vec<&'a str>>) {
    while let Some(token) = tokens.split_off_first() {
        if *token == "{" {
            while tokens[0] != "}" {
                read_paths(tokens, prefix.clone(), paths);
                let end = tokens.iter().position(|token| [",", "}"].contains(token)).unwrap();
                *tokens = &tokens[end + usize::from(tokens[end] == ",")..];
            }
            *tokens = &tokens[1..];
            return;
        }
        prefix.extend((*token != "self").then_some(*token));
        if tokens.first() != Some(&"::") {
            break;
        }
        *tokens = &tokens[1..];
    }
    paths.push(prefix);
}

/// What a file names through `crate::` or `super::`, in imports, re-exports and code alike.
fn paths_used(module: &Module, code: &str) -> Vec<Module> {
    let pattern = regex::Regex::new(r"\w+|::|\S").unwrap();
    let (outer, tests) = code.split_once("\nmod tests {").unwrap_or((code, ""));
    let mut used = Vec::new();
    for (code, module) in [(outer, module.clone()), (tests, [&module[..], &["tests".to_owned()]].concat())] {
        let tokens = Vec::from_iter(pattern.find_iter(code).map(|token| token.as_str()));
        let mut rest = &tokens[..];
        let mut paths = Vec::new();
        while let Some(start) = rest.windows(2).position(|pair| matches!(pair, ["crate" | "super", "::"])) {
            rest = &rest[start..];
            read_paths(&mut rest, Vec::new(), &mut paths);
        }
        for path in paths {
            let ups = path.iter().take_while(|segment| **segment == "super").count();
            let base = if ups == 0 { &[][..] } else { &module[..module.len() - ups] };
            used.push(
                base.iter().cloned().chain(path[ups.max(1)..].iter().map(ToString::to_string)).collect(),
            );
        }
    }
    used
}

fn has_word(code: &str, word: &str) -> bool {
    code.match_indices(word).any(|(at, _)| !code[..at].ends_with(char::is_alphanumeric))
}

fn is_under(path: &Module, parent: &str) -> bool {
    path.iter().take(parent.split("::").count()).eq(parent.split("::"))
}

/// `files` has each file's path under `src`, without its extension, and its text.
fn faults_in(files: &[(String, String)]) -> Vec<String> {
    let module_of =
        |name: &str| Module::from_iter(name.trim_end_matches("/mod").split('/').map(str::to_owned));
    let modules = BTreeSet::from_iter(files.iter().map(|(name, _)| module_of(name)));
    let (mut faults, mut uses) = (Vec::new(), BTreeMap::<String, BTreeSet<String>>::new());
    for (name, source) in
        files.iter().filter(|(name, _)| !["lib", "main", "fuzzing"].contains(&name.as_str()))
    {
        let module = module_of(name);
        let Some((layer, allowed)) = LAYERS.iter().find(|(layer, _)| *layer == module[0]) else {
            faults.push(format!("{name} is in none of the five folders"));
            continue;
        };
        let code =
            Vec::from_iter(source.lines().filter(|line| !line.trim_start().starts_with("//"))).join("\n");
        let strays = CONFINED.iter().filter(|(word, home)| {
            has_word(&code, word) && !format!("{name}/").starts_with(&format!("{home}/"))
        });
        faults.extend(strays.map(|(word, home)| format!("{name} has {word}, which belongs in {home}")));
        for path in paths_used(&module, &code) {
            if !is_under(&path, layer) && !allowed.iter().any(|other| is_under(&path, other)) {
                faults.push(format!("{name} may not use {}", path.join("::")));
            }
            let is_feature = path.len() > 1 && modules.contains(&path[..2]) && path[0] != "common";
            if !is_feature || module.starts_with(&path[..2]) {
                continue;
            }
            // A function can have the name of the module that it is in, so only a longer path counts.
            let is_inner = path.len() > 3 && path[0] != "server" && modules.contains(&path[..3]);
            if is_inner && !SHARED_MODULES.iter().any(|shared| is_under(&path, shared)) {
                faults.push(format!("{name} goes past a mod.rs to {}", path.join("::")));
            }
            if module.len() > 1 {
                uses.entry(module[..2].join("::")).or_default().insert(path[..2].join("::"));
            }
        }
    }
    faults.extend(cycle_in(uses));
    faults
}

/// Takes away the features that use nothing or that nothing uses, until only cycles are left.
fn cycle_in(mut uses: BTreeMap<String, BTreeSet<String>>) -> Option<String> {
    loop {
        let before = uses.clone();
        uses.values_mut().for_each(|used| used.retain(|feature| before.contains_key(feature)));
        uses.retain(|feature, used| !used.is_empty() && before.values().any(|used| used.contains(feature)));
        if uses == before {
            return (!uses.is_empty()).then(|| format!("these use each other: {uses:?}"));
        }
    }
}

#[test]
fn modules_use_only_what_they_may() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let read = |path: PathBuf| {
        let name = path.strip_prefix(&root).unwrap().with_extension("").to_str().unwrap().replace('\\', "/");
        (name, std::fs::read_to_string(path).unwrap())
    };
    let faults = faults_in(&Vec::from_iter(sources(&root).into_iter().map(read)));
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn each_way_around_the_rules_is_noticed() {
    let cases = [
        ("client/acls/mod", "use crate::server::broker::Broker;", "may not use server::broker::Broker"),
        ("client/acls/mod", "pub use crate::{common::units, window::App};", "may not use window::App"),
        ("client/acls/form", "fn f() { crate::cli::run() }", "may not use cli::run"),
        (
            "cli/acls",
            "use crate::server::{sandbox::Sandbox, storage::Log};",
            "may not use server::storage::Log",
        ),
        ("client/acls/mod", "use super::groups::{reset::Move as Step};", "past a mod.rs"),
        ("client/acls/mod", "use super::groups::Group;", "use each other"),
        ("client/acls/mod", "use clap::Parser;", "belongs in cli"),
        ("extras", "", "none of the five folders"),
    ];
    for (name, source, expected) in cases {
        let files =
            [(name, source), ("client/groups/mod", "use super::acls::Acl;"), ("client/groups/reset", "")];
        let faults = faults_in(&files.map(|(name, source)| (name.to_owned(), source.to_owned())));
        assert!(faults.iter().any(|fault| fault.contains(expected)), "{source}: {faults:?}");
    }
}
