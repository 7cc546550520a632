//! Connections that are marked as production.

use std::sync::Arc;

use egui::{ViewportCommand, ViewportId};
use tempfile::{TempDir, tempdir};

use super::{command, open_window, run_command};
use crate::support::process::{Serve, run};
use crate::support::window::Window;

fn cluster() -> (TempDir, Serve) {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    run_command(home.path(), "topic create orders").succeeded();
    (home, serve)
}

fn import(home: &std::path::Path, serve: &Serve, options: &str) {
    std::fs::write(home.join("settings"), format!("bootstrap.servers={}", serve.bootstrap)).unwrap();
    run_command(home, &format!("connection import settings {options}")).succeeded();
}

#[test]
fn a_command_changes_production_only_with_unlock_and_read_only_still_wins() {
    let (home, serve) = cluster();
    let home = home.path();
    import(home, &serve, "--name live --production");
    import(home, &serve, "--name frozen --production --read-only");
    run_command(home, "topic delete orders -c live --dry-run").succeeded();
    for line in [
        "topic create more -c live",
        "produce orders --file - -c live",
        "copy orders --as copied --source live --target live",
        "topic delete orders -c live",
    ] {
        let attempt = |line: String| run(&mut command(home, &line), "{\"value\":1}\n");
        let refused = attempt(format!("{line} --yes"));
        assert!(refused.code == Some(1) && refused.stderr.contains("add --unlock"), "{line}: {refused:?}");
        let frozen = attempt(format!("{} --yes --unlock", line.replace("live", "frozen")));
        assert!(frozen.stderr.contains("is read-only"), "{line}: {frozen:?}");
        attempt(format!("{line} --yes --unlock")).succeeded();
    }
    assert_eq!(run_command(home, "browse copied -c live").succeeded().lines().count(), 1);
}

/// Clicks, and waits for the title that follows.
fn title_after(window: &mut Window, label: &str) -> String {
    window.settled(label, false).click_accesskit();
    window.wait_until("a new title", |window| {
        window.0.output().viewport_output[&ViewportId::ROOT].commands.iter().find_map(|command| match command
        {
            ViewportCommand::Title(title) => Some(title.clone()),
            _ => None,
        })
    })
}

#[test]
fn an_imported_connection_appears_in_the_open_window_and_is_locked_until_the_window_unlocks_it() {
    let ((_cluster_home, serve), home) = (cluster(), tempdir().unwrap());
    let mut window = open_window(home.path(), &Arc::default());
    window.see("Add your first cluster…");
    import(home.path(), &serve, "--name live --production");
    assert_eq!(title_after(&mut window, "live"), "live (production) – Hubdeck");
    window.click("Topics");
    window.see("Actions for orders");
    assert!(!window.can_click("Create topic…"));

    window.click("Unlock…");
    window.click("15 minutes");
    assert_eq!(title_after(&mut window, "Unlock"), "live (production, unlocked) – Hubdeck");
    window.create_topic("allowed", "1");
    assert!(run_command(home.path(), "topic create scripted -c live").stderr.contains("add --unlock"));
    window.command("Lock connection");
    window.see("Unlock…");
    assert!(!window.can_click("Create topic…"));

    run_command(home.path(), "connection remove live --yes").succeeded();
    window.see_no("Actions for live");
}
