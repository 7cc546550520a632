use std::time::{Duration, Instant};

use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;

use super::*;
use crate::client::connection::OsKeyring;
use crate::common::files::Home;
use crate::server::sandbox::SandboxOptions;

struct Broken;

impl Dialog for Broken {
    fn ui(&mut self, ctx: &Context, _: &mut Scene<'_>) -> Flow {
        egui::Window::new("Broken").show(ctx, |_| panic!("a panic that the test asked for"));
        Flow::Close
    }
}

#[track_caller]
fn see(window: &mut Harness<'_, App>, part: &str) {
    let started = Instant::now();
    while window.query_all_by_label_contains(part).next().is_none() {
        assert!(started.elapsed() < Duration::from_secs(60), "{part} never showed");
        std::thread::sleep(Duration::from_millis(20));
        window.step();
    }
}

#[test]
fn a_panic_while_drawing_takes_down_neither_the_window_nor_the_broker() {
    let dir = tempfile::tempdir().unwrap();
    let launch = Launch {
        home: Home::under(dir.path().to_owned()),
        adjust: Box::new(|_| SandboxOptions::default()),
        secrets: Arc::new(OsKeyring),
    };
    let builder = Harness::builder().with_size([1280.0, 900.0]).with_step_dt(0.001).with_max_steps(1000);
    let mut window = builder.build_eframe(|creation| App::new(&creation.egui_ctx, launch));
    see(&mut window, "127.0.0.1:");

    window.state_mut().dialogs.push(Box::new(Broken));
    see(&mut window, "Something failed inside Hubdeck");
    let app = window.state();
    assert!(app.dialogs.is_empty());
    std::net::TcpStream::connect(&app.console.running_sandbox().unwrap().status.addresses.bootstrap).unwrap();
}
