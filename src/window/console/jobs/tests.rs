use std::sync::mpsc;
use std::time::Duration;

use super::*;
use crate::client::connection::OsKeyring;
use crate::common::files::Home;
use crate::server::sandbox::SandboxOptions;
use crate::window::console::Launch;

#[test]
fn a_panic_in_a_job_is_reported_and_other_jobs_go_on() {
    let (dir, (wake, woken)) = (tempfile::tempdir().unwrap(), mpsc::channel());
    let launch = Launch {
        home: Home::under(dir.path().to_owned()),
        adjust: Box::new(|_| SandboxOptions::default()),
        secrets: Arc::new(OsKeyring),
    };
    let mut console = Console::new(launch, Vec::new(), move || _ = wake.send(()));
    let wait_for_notice = |console: &mut Console, part: &str| {
        while !console.notices.iter().any(|notice| notice.text.contains(part)) {
            woken.recv_timeout(Duration::from_secs(60)).unwrap();
            console.apply_job_updates();
        }
    };
    let _job = console.jobs.start(|_| panic!("a panic that the test asked for"));
    wait_for_notice(&mut console, "A background task failed");
    console.jobs.start_detached(|reporter| reporter.report(|console| console.notify(Level::Info, "next")));
    wait_for_notice(&mut console, "next");
}
