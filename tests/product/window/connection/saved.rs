use std::net::TcpListener;

use hubdeck::{Sandbox, SandboxOptions};
use tempfile::tempdir;

use crate::support::window::{Window, assert_in_no_file};

#[test]
fn a_saved_cluster_is_there_after_a_restart_and_marked_stale_when_it_is_lost() {
    let home = tempdir().unwrap();
    let other = Sandbox::start(SandboxOptions::default()).unwrap();
    let mut window = Window::open(home.path());
    window.start_adding_cluster("staging", &format!("PLAINTEXT://{}", other.bootstrap()), "PLAINTEXT", None);
    window.click("Test connection");
    window.see("Connected to 1 broker with 0 topics");
    window.click("Save");
    window.see("No topics yet");
    window.create_topic("theirs", "1");
    drop(window);

    let mut window = Window::open(home.path());
    window.see("Your Kafka sandbox is running");
    window.click("staging");
    window.click("Topics");
    window.see_row(&["theirs", "1", "0"]);
    drop(other);
    window.click("Refresh");
    window.see("Showing what was last seen");
    window.see("Actions for theirs");

    window.click("Actions for staging");
    window.click("Remove…");
    window.click("Remove");
    window.see("Your Kafka sandbox is running");
    window.see_no("staging");
}

#[test]
fn a_cluster_that_never_answers_is_reported_while_the_window_goes_on() {
    let home = tempdir().unwrap();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut window = Window::open(home.path());
    window.start_adding_cluster("silent", &silent.local_addr().unwrap().to_string(), "PLAINTEXT", None);
    window.click("Save");
    window.see("Connecting to silent");
    window.click("Theme");
    window.click("Light");
    window.see("no answer in time");
    assert_eq!(window.0.ctx.theme(), egui::Theme::Light);
}

#[test]
fn with_no_keyring_the_password_stays_in_memory_and_the_window_says_so() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    let address = window.address();
    window.start_adding_cluster("secure", &address, "SASL_PLAINTEXT", Some(("PLAIN", "hunter2-in-memory")));
    window.click("Save");
    window.see("This system has no keyring, so this cluster's password is kept in memory only");
    drop(window);
    assert_in_no_file(home.path(), "hunter2-in-memory");

    let mut window = Window::open(home.path());
    window.click("secure");
    window.see("no password is stored");
    window.click("Enter the password…");
    window.click("Save");
    window.see("A login needs a password");
}

#[test]
fn a_cluster_saved_in_another_window_appears_on_coming_back() {
    let home = tempdir().unwrap();
    let mut first = Window::open(home.path());
    let address = first.address();
    let mut second = Window::open(home.path());
    second.start_adding_cluster("shared", &address, "PLAINTEXT", None);
    second.click("Save");
    second.see("Saved shared");
    first.0.event(egui::Event::WindowFocused(true));
    first.see("Actions for shared");
}

#[test]
fn two_windows_do_not_lose_each_others_connections() {
    let home = tempdir().unwrap();
    let mut first = Window::open(home.path());
    let address = first.address();
    let mut second = Window::open(home.path());
    first.start_adding_cluster("mine", &address, "PLAINTEXT", None);
    second.start_adding_cluster("yours", &address, "PLAINTEXT", None);
    for window in [&mut first, &mut second] {
        window.click("Save");
        window.see("Saved ");
    }
    second.close();
    first.close();
    let mut window = Window::open(home.path());
    window.see("Actions for mine");
    window.see("Actions for yours");
}
