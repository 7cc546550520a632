//! The binary itself, on an X server.

use std::process::{Command, Stdio};

use tempfile::tempdir;

use crate::support::process::{Running, hubdeck, run};
use crate::support::wait_for;
use crate::tools::{kcat, provided};

/// The ids of the process's windows.
fn windows_of(process: &Running) -> String {
    let search =
        ["search", "--all", "--onlyvisible", "--pid", &process.0.id().to_string(), "--name", "^Hubdeck$"];
    run(Command::new("xdotool").args(search), "").stdout.trim().to_owned()
}

fn xdotool(commands: &str) {
    run(Command::new("xdotool").args(commands.split(' ')), "");
}

#[test]
fn the_sandbox_can_outlive_its_window_and_its_terminal() {
    provided("DISPLAY");
    let home = tempdir().unwrap();
    let log = home.path().join("log");
    let mut process = Running(
        hubdeck(home.path())
            .args(["--port", "0"])
            .stderr(std::fs::File::create(&log).unwrap())
            .spawn()
            .unwrap(),
    );
    let status = run(hubdeck(home.path()).args(["status", "--json", "--wait", "60s"]), "").succeeded();
    let status: serde_json::Value = serde_json::from_str(&status).unwrap();
    let bootstrap = status["bootstrap"].as_str().unwrap();
    kcat(bootstrap, &["-P", "-t", "orders"], "before\n");
    let _client = Running(
        Command::new("kcat")
            .args(["-b", bootstrap, "-C", "-t", "orders", "-q"])
            .stdout(Stdio::null())
            .spawn()
            .unwrap(),
    );
    wait_for("the client", || {
        run(hubdeck(home.path()).args(["traffic", "--clients"]), "")
            .succeeded()
            .contains("rdkafka")
            .then_some(())
    });

    let window = wait_for("the window", || Some(windows_of(&process)).filter(|id| !id.is_empty()));
    wait_for("the window to close", || {
        xdotool(&format!("windowfocus {window} sleep 1 key ctrl+q sleep 1 key ctrl+Return sleep 1"));
        windows_of(&process).is_empty().then_some(())
    });
    wait_for("a line saying that it keeps running", || {
        std::fs::read_to_string(&log).unwrap().contains("keeps running").then_some(())
    });
    run(Command::new("sh").args(["-c", &format!("kill -HUP {}", process.0.id())]), "").succeeded();
    assert_eq!(kcat(bootstrap, &["-C", "-t", "orders", "-e", "-q"], ""), "before\n");
    run(hubdeck(home.path()).arg("stop"), "").succeeded();
    assert!(wait_for("the process to end", || process.0.try_wait().unwrap()).success());
}

#[test]
fn a_display_that_does_not_answer_is_named() {
    let home = tempdir().unwrap();
    let finished = run(hubdeck(home.path()).env("DISPLAY", "not a display"), "");
    assert_eq!((finished.code, finished.stderr.lines().count()), (Some(1), 1), "{finished:?}");
    assert!(
        finished.stderr.contains("check DISPLAY") && finished.stderr.contains("hubdeck serve"),
        "{finished:?}"
    );
}

#[test]
fn a_display_library_that_cannot_be_loaded_is_named() {
    for (library, named) in [
        ("libxkbcommon-x11.so", "libxkbcommon-x11-0"),
        ("libXcursor.so", "libxcursor1"),
        ("libGL.so", "libgl1"),
    ] {
        // Empty files that the loader finds first stand in for the missing library.
        let home = tempdir().unwrap();
        for name in [library, "libEGL.so"] {
            ["", ".0", ".1"].iter().for_each(|version| {
                std::fs::write(home.path().join(format!("{name}{version}")), "").unwrap()
            });
        }
        let finished =
            run(hubdeck(home.path()).args(["--port", "0"]).env("LD_LIBRARY_PATH", home.path()), "");
        assert_eq!((finished.code, finished.stderr.lines().count()), (Some(1), 1), "{finished:?}");
        assert!(finished.stderr.contains(named), "{finished:?}");
    }
}

#[test]
fn a_signal_closes_the_window_and_stops_the_sandbox_cleanly() {
    let home = tempdir().unwrap();
    let mut process = Running(hubdeck(home.path()).args(["--port", "0", "--ephemeral"]).spawn().unwrap());
    let status = run(hubdeck(home.path()).args(["status", "--json", "--wait", "60s"]), "").succeeded();
    let status: serde_json::Value = serde_json::from_str(&status).unwrap();
    wait_for("the window", || (!windows_of(&process).is_empty()).then_some(()));
    run(Command::new("sh").args(["-c", &format!("kill {}", process.0.id())]), "").succeeded();
    assert!(wait_for("the process to end", || process.0.try_wait().unwrap()).success());
    assert!(!std::path::Path::new(status["data_dir"].as_str().unwrap()).exists());
}
