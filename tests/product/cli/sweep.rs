//! What `hubdeck sweep` says before it tries a point of failure. The interop tests sweep real programs.

use crate::support::process::{hubdeck, run};

#[test]
fn a_sweep_says_why_it_can_give_no_verdict() {
    let home = tempfile::tempdir().unwrap();
    let send = format!(
        r#"echo '{{"value": {{"id": 1, "pid": '$$'}}}}' | '{}' produce out --file - -b "$KAFKA_BOOTSTRAP_SERVERS""#,
        env!("CARGO_BIN_EXE_hubdeck")
    );
    std::fs::write(home.path().join("topics.toml"), "[[topic]]\nname = 'out'").unwrap();
    for (options, script, code, words) in [
        ("", "echo oops; exit 3", 1, "ended with:\noops"),
        ("", "true", 1, "wrote no record"),
        ("--timeout 100ms", "sleep 60", 1, "must end by itself"),
        ("", &send, 1, "two clean runs already differ"),
        ("--compare otu", &send, 1, "wrote nothing to otu"),
        ("--id .value.no", &send, 1, "has no .value.no"),
        ("--id .value.id --only kill-after:Produce:9", &send, 1, "nothing was tested"),
        ("--id .value.id --only kill-after:Produce:1", &send, 1, "1 of 1 run went wrong"),
        ("--id .value.id --only kill-before:Produce:1", &send, 0, "Killed before Produce 1"),
    ] {
        let mut sweep = hubdeck(home.path());
        sweep
            .current_dir(home.path())
            .args(format!("sweep --topics topics.toml {options} -- sh -c").split_whitespace());
        let finished = run(sweep.arg(script), "");
        assert!(finished.code == Some(code) && finished.stderr.contains(words), "{options}: {finished:?}");
    }
}
