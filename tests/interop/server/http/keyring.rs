//! The part of `tests/product/server/secrets.rs` that needs a real keyring.

use crate::support::traced::TracedSandbox;

#[test]
fn a_saved_connection_keeps_its_password_out_of_every_file_and_log() {
    let run = TracedSandbox::start();
    for command in [
        "connection import client.properties --name watched",
        "connection list --json",
        "connection check watched",
        "topic create t -c watched",
        "browse t -c watched",
    ] {
        run.run(command, "").succeeded();
    }
    run.assert_nothing_leaked(&[]);
}
