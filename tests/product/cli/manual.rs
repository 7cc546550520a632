//! What the packages install beside the binary.

use crate::support::process::{hubdeck, run};

#[test]
fn every_command_has_a_man_page_and_completes() {
    let home = tempfile::tempdir().unwrap();
    let output =
        |args: &[&str]| run(hubdeck(home.path()).args(args).current_dir(home.path()), "").succeeded();
    output(&["man-pages", "man"]);
    let page = std::fs::read_to_string(home.path().join("man/hubdeck-key-create.1")).unwrap();
    assert!(page.contains(r"\-\-space"), "{page}");
    for shell in ["bash", "zsh", "fish"] {
        assert!(output(&["completions", shell]).contains("registry-port"), "{shell}");
    }
}
