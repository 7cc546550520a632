use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;

use tempfile::tempdir;

use crate::support::process::{Finished, Serve, hubdeck, run};
use crate::support::wait_for;

fn command(home: &Path, args: &[&str]) -> Finished {
    run(hubdeck(home).args(args), "")
}

#[track_caller]
fn assert_fails(finished: Finished, code: i32, words: &[&str]) {
    assert_eq!((finished.code, finished.stdout.as_str()), (Some(code), ""), "{}", finished.stderr);
    assert!(words.iter().all(|word| finished.stderr.contains(word)), "{}", finished.stderr);
    assert!(code == 2 || finished.stderr.lines().count() == 1, "{}", finished.stderr);
}

#[test]
fn status_finds_the_sandbox_and_stop_ends_it_cleanly() {
    for args in [&[][..], &["--ephemeral"]] {
        let home = tempdir().unwrap();
        let mut serve = Serve::start(home.path(), args);
        let line = command(home.path(), &["status", "--json", "--wait", "10s"]).succeeded();
        let status: serde_json::Value = serde_json::from_str(&line).unwrap();
        assert_eq!(status["bootstrap"], serve.bootstrap);

        command(home.path(), &["stop", "--yes"]).succeeded();
        assert!(wait_for("serve to end", || serve.process.0.try_wait().unwrap()).success());
        assert_eq!(serve.data_dir.exists(), args.is_empty());
        assert_fails(command(home.path(), &["status"]), 1, &["no sandbox is running", "hubdeck serve"]);
    }
}

#[cfg(unix)]
#[test]
fn sigterm_is_a_clean_stop_and_the_plan_is_remembered() {
    let home = tempdir().unwrap();
    let mut serve = Serve::start(home.path(), &["--plan", "message-hub"]);
    run(std::process::Command::new("sh").args(["-c", &format!("kill {}", serve.process.0.id())]), "")
        .succeeded();
    assert!(wait_for("serve to end", || serve.process.0.try_wait().unwrap()).success());
    let _serve = Serve::start(home.path(), &[]);
    assert!(command(home.path(), &["status"]).succeeded().contains("default (message-hub plan)"));
}

#[test]
fn serve_explains_why_it_cannot_start_and_what_to_do() {
    let home = tempdir().unwrap();
    let busy = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = busy.local_addr().unwrap().port().to_string();
    let serve = |args: &[&str]| command(home.path(), &[&["serve", "--port", &port], args].concat());
    assert_fails(serve(&[]), 1, &[&port, "in use", "--port"]);
    assert_fails(serve(&["--bind", "0.0.0.0"]), 1, &["--allow-open-access"]);
    assert_fails(serve(&["--set", "num.partitions=many"]), 1, &["num.partitions", "whole number"]);
    assert_fails(serve(&["--set", "no.such.key=1"]), 1, &["no.such.key"]);
    assert_fails(serve(&["--plan", "gold"]), 2, &["message-hub", "open"]);
    assert_fails(serve(&["--ephemeral", "--data-dir", "x"]), 2, &["--ephemeral"]);
    let _first = Serve::start(home.path(), &[]);
    assert_fails(serve(&[]), 1, &["another Hubdeck", "hubdeck stop", "--data-dir"]);
}

#[test]
fn the_control_token_is_in_no_log() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    let finished = run(hubdeck(home.path()).env("RUST_LOG", "trace").arg("status"), "");
    assert!(finished.stdout.contains(&serve.bootstrap));
    assert_eq!(finished.stderr, "", "libraries log the request, token and all, below the info level");
}

#[test]
fn a_newer_data_folder_is_refused_untouched() {
    let (home, data) = (tempdir().unwrap(), tempdir().unwrap());
    std::fs::write(data.path().join("sandbox.json"), r#"{"format": 99}"#).unwrap();
    let args = ["serve", "--port", "0", "--data-dir", data.path().to_str().unwrap()];
    assert_fails(command(home.path(), &args), 1, &["newer Hubdeck", "99"]);
    assert_eq!(std::fs::read_dir(data.path()).unwrap().count(), 1);
}

#[test]
fn the_run_file_of_a_killed_sandbox_is_ignored() {
    let home = tempdir().unwrap();
    let run_file = Serve::start(home.path(), &[]).data_dir.join("run.json");
    let anonymous = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut stale: serde_json::Value = serde_json::from_slice(&std::fs::read(&run_file).unwrap()).unwrap();
    stale["control_port"] = anonymous.local_addr().unwrap().port().into();
    std::fs::write(&run_file, stale.to_string()).unwrap();
    assert_fails(command(home.path(), &["stop"]), 1, &["no sandbox is running"]);
    anonymous.set_nonblocking(true).unwrap();
    assert!(anonymous.accept().is_err());
}

#[test]
fn control_needs_the_owners_token_and_refuses_web_pages() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    let run_file = serve.data_dir.join("run.json");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&run_file.metadata().unwrap()) & 0o077, 0);
    let run: serde_json::Value = serde_json::from_slice(&std::fs::read(run_file).unwrap()).unwrap();
    let (address, token) = (format!("127.0.0.1:{}", run["control_port"]), run["token"].as_str().unwrap());
    let status_of = |host: &str, token: &str, extra: &str| {
        let mut stream = TcpStream::connect(&address).unwrap();
        write!(
            stream,
            "GET /control/status HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\n{extra}\r\n"
        )
        .unwrap();
        let mut line = [0; 12];
        stream.read_exact(&mut line).unwrap();
        String::from_utf8_lossy(&line[9..]).into_owned()
    };
    assert_eq!(status_of(&address, token, ""), "200");
    assert_eq!(status_of(&address, "guess", ""), "401");
    assert_eq!(status_of("rebound.test", token, ""), "403");
    assert_eq!(status_of(&address, token, "Origin: http://page.test\r\n"), "403");
}
