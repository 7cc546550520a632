mod brokers;
mod tools;
mod welcome;

use std::net::TcpListener;
use std::sync::Arc;

use hubdeck::window::Home;
use hubdeck::{Sandbox, SandboxOptions};
use tempfile::tempdir;

use super::{Program, SOME_TIME};
use crate::support::lasting_port;
use crate::support::process::{Serve, hubdeck, run};
use crate::support::window::NoKeyring;
use crate::support::window::Window;

#[test]
fn a_busy_port_leaves_the_window_open_with_a_way_out() {
    let home = tempdir().unwrap();
    let busy = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = busy.local_addr().unwrap().port();
    let mut window = Window::open_with(home.path(), Arc::new(NoKeyring), move |options| options.port(port));
    window.see(&format!("Port {port} is in use"));
    window.click("Use a free port");
    window.see("Your Kafka sandbox is running");
}

#[test]
fn a_locked_folder_leaves_the_window_open_with_a_way_out() {
    let home = tempdir().unwrap();
    std::fs::create_dir(home.path().join("sandbox")).unwrap();
    let lock = std::fs::File::create(home.path().join("sandbox/lock")).unwrap();
    lock.lock().unwrap();
    let mut window = Window::open(home.path());
    window.see("The data folder is in use");
    drop(lock);
    window.see("Your Kafka sandbox is running");
}

#[test]
fn the_window_joins_a_running_sandbox_and_takes_over_when_it_ends() {
    let home = tempdir().unwrap();
    let serve =
        Serve::start(home.path(), &["--set", "num.partitions=4", "--port", &lasting_port().to_string()]);
    let mut window = Window::open(home.path());
    let address = serve.bootstrap.clone();
    assert_eq!(window.address(), address);
    window.create_topic("orders", "2");
    let owner = window.see("run by process");
    drop(serve);
    window.see_no(&owner);
    assert_eq!(window.address(), address, "taking over keeps the address and the settings");
    Program::connect(&address).send("first-use", [(3, SOME_TIME, None)]);
    window.see_row(&["first-use", "4"]);
    window.see_row(&["orders", "2"]);

    run(hubdeck(home.path()).arg("stop"), "").succeeded();
    window.click("Start the sandbox");
    window.see_row(&["orders", "2"]);
}

#[test]
fn settings_restart_the_sandbox_and_are_remembered_for_serve_too() {
    let home = tempdir().unwrap();
    let mut window = Window::open_on_message_hub(home.path());
    window.address();
    window.click("Sandbox settings");
    let busy = TcpListener::bind("127.0.0.1:0").unwrap();
    window.fill("Kafka", &busy.local_addr().unwrap().port().to_string());
    window.click("Save and restart");
    window.see("Cannot listen on port");
    window.see("Sandbox running");
    window.fill("Kafka", "0");
    window.click("Start-up");
    window.fill("Broker configs at start-up", "num.partitions = 3");
    window.click("Save and restart");
    window.see_no("Save and restart");
    window.click("Switch to plain Kafka");
    window.see("with no login and no quota");
    let settings = home.path().join("settings.json");
    window.wait_until("the settings file", |_| settings.exists().then_some(()));
    drop(window);

    let serve = Serve::start(home.path(), &[]);
    let mut window = Window::open(home.path());
    Program::connect(&serve.bootstrap).send("first-use", [(2, SOME_TIME, None)]);
    window.see_row(&["first-use", "3"]);
    window.see("Plain Kafka (open plan)");
}

#[test]
fn the_window_reaches_a_sandbox_that_advertises_an_address_it_does_not_listen_on() {
    let home = tempdir().unwrap();
    let _serve = Serve::start(home.path(), &["--advertise", "127.0.0.2"]);
    let mut window = Window::open(home.path());
    window.create_topic("orders", "1");
    window.see_row(&["orders", "1", "0"]);
}

#[test]
fn closing_asks_only_while_a_program_is_connected() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    let address = window.address();
    window.create_topic("orders", "1");
    assert!(!window.asks_before_closing(), "the console's own connections do not count");

    let program = Program::connect(&address);
    program.send("orders", [(0, SOME_TIME, None)]);
    window.see("1 client");
    assert!(window.asks_before_closing());
    window.see("my-program");
    window.click("Stop it and quit");
    assert!(!window.asks_before_closing());
    drop(window);
    // It has let go of its folder.
    Sandbox::start(SandboxOptions::default().data_dir(Home::under(home.path().to_owned()).data_dir)).unwrap();
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_display_it_says_so_and_names_serve() {
    let home = tempdir().unwrap();
    let finished = run(
        hubdeck(home.path()).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET"),
        "",
    );
    assert_eq!(finished.code, Some(1));
    assert!(
        finished.stderr.contains("no display") && finished.stderr.contains("hubdeck serve"),
        "{finished:?}"
    );
}
