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
        assert!(output(&["completions", shell]).contains("HUBDECK_COMPLETE"), "{shell}");
    }
    assert_eq!(completions(home.path(), "serve --registry-p"), ["--registry-port"]);
}

/// What fish is offered for the last word.
fn completions(home: &std::path::Path, line: &str) -> Vec<String> {
    let offered =
        run(hubdeck(home).env("HUBDECK_COMPLETE", "fish").args(["--", "hubdeck"]).args(line.split(' ')), "");
    offered.succeeded().lines().map(|line| line.split('\t').next().unwrap().to_owned()).collect()
}

#[cfg(feature = "console")]
#[test]
fn topics_and_groups_complete_from_the_cluster_on_the_command_line() {
    use crate::support::sandbox::TestSandbox;
    let (own, other) = (TestSandbox::start(&[]), TestSandbox::start(&[]));
    own.run("topic create orders");
    other.run("topic create origins");
    let external = crate::support::external_client::ExternalClient::at(&own.serve.bootstrap);
    ["billing", "b;rm -r x"].into_iter().for_each(|group| external.commit(group, "orders", &[0]));
    for (line, expected) in [
        ("browse or".to_owned(), &["orders"][..]),
        ("topic describe or".to_owned(), &["orders"]),
        ("group reset billing --topic or".to_owned(), &["orders"]),
        ("group describe b".to_owned(), &["billing"]),
        (format!("topic -b {} delete or", other.serve.bootstrap), &["origins"]),
        (format!("browse -b {} or", other.serve.bootstrap), &["origins"]),
        ("browse -c nowhere or".to_owned(), &[]),
    ] {
        assert_eq!(completions(own.home.path(), &line), expected, "{line}");
    }
}
