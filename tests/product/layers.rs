//! One package has no crate walls, so this holds the modules to docs/architecture.md.

use std::path::{Path, PathBuf};

const USED_BY_ALL: &[&str] = &["clock", "configs", "home", "limits", "logging"];

const MAY_USE: &[(&str, &[&str])] = &[
    ("broker", &["storage", "wire", "control"]),
    ("cli", &["console", "control", "sandbox"]),
    ("clock", &[]),
    ("cluster", &["connections", "control", "wire"]),
    ("configs", &[]),
    ("connections", &[]),
    ("console", &["cluster", "connections", "payload", "control", "sandbox"]),
    ("control", &[]),
    (
        "fuzzing",
        &["broker", "cluster", "connections", "console", "control", "payload", "registry", "storage", "wire"],
    ),
    ("gateway", &["broker", "control", "registry", "storage", "wire"]),
    ("logging", &[]),
    ("registry", &["storage"]),
    ("home", &[]),
    ("limits", &[]),
    ("payload", &["registry"]),
    ("sandbox", &["gateway", "broker", "control", "storage", "wire"]),
    ("storage", &["wire"]),
    ("ui", &["console", "control", "payload"]),
    ("wire", &[]),
];

/// A word, and the only path under `src` where it may stand.
const CONFINED: &[(&str, &str)] = &[
    ("egui", "ui"),
    ("eframe", "ui"),
    ("rfd::", "ui"),
    ("rdkafka::", "cluster"),
    ("keyring::", "connections"),
    ("kacrab_protocol", "wire"),
    ("Color32::from_", "ui/theme"),
];

fn sources(dir: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

/// So that `reframe` is not taken for `eframe`.
fn has_word_start(line: &str, start: &str) -> bool {
    line.match_indices(start).any(|(at, _)| !line[..at].ends_with(char::is_alphanumeric))
}

#[test]
fn modules_use_only_what_they_may() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for path in sources(&root) {
        let relative = path.strip_prefix(&root).unwrap().with_extension("");
        let module = relative.iter().next().unwrap().to_str().unwrap();
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let (_, allowed) =
            MAY_USE.iter().find(|(name, _)| *name == module).expect("a module that the table lacks");
        let source = std::fs::read_to_string(&path).unwrap();
        for line in source.lines().filter(|line| !line.trim_start().starts_with("//")) {
            for rest in line.split("crate::").skip(1) {
                let used =
                    rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap();
                if used != module && !allowed.contains(&used) && !USED_BY_ALL.contains(&used) {
                    faults.push(format!("{}: {}", relative.display(), line.trim()));
                }
            }
            if CONFINED.iter().any(|(word, home)| has_word_start(line, word) && !relative.starts_with(home)) {
                faults.push(format!("{}: {}", relative.display(), line.trim()));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
