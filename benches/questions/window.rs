//! The window's own code with no display, joined to the sandbox in another process.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;
use hubdeck::window::OsKeyring;

use crate::CUSTOMER;
use crate::orders::{Outcome, frames_until, spread};
use crate::support::window::Window;

/// The search hits a third of the records, and each record has a key of its own.
pub const WORK: [&str; 4] = ["search", "trace", "breakdown", "profile"];

fn open(home: &Path) -> Window {
    let mut window = Window::open_with(home, Arc::new(OsKeyring), |options| options.port(0));
    window.see("Actions for large");
    window
}

pub fn compare_timeline(home: &Path) {
    let mut window = open(home);
    let mut ms_until = |part: &str| {
        window.see("Actions for large");
        window.0.get_by_label("large").click();
        let started = Instant::now();
        frames_until(&mut window, part, Duration::from_millis(1));
        let elapsed = started.elapsed();
        window.0.key_press_modifiers(Modifiers::COMMAND, Key::W);
        elapsed.as_secs_f64() * 1000.0
    };
    let (timeline, newest) =
        (0..7).map(|_| (ms_until("Timeline of"), ms_until("100 messages so far"))).unzip();
    let (timeline, newest) = (spread(timeline), spread(newest));
    let ratio = timeline.0 / newest.0;
    println!(
        "timeline on screen, ms: {}; newest 100: {}; {ratio:.2} times as long, target 3",
        timeline.1, newest.1
    );
}

pub fn work(home: &Path, work: &str) -> Outcome<()> {
    let mut window = open(home);
    window.click("large");
    window.see("100 messages so far");
    let done = match work {
        "search" => {
            window.fill("Search messages", "paid");
            window.press(Key::Enter);
            "Searched the whole topic"
        }
        "trace" => {
            window.press_with(Modifiers::COMMAND, Key::K);
            window.fill("Topic, group or action", CUSTOMER);
            window.see("through the topics");
            window.press(Key::Enter);
            "between the first and the last hit"
        }
        "breakdown" => {
            window.command("Break down by a field");
            window.click("By key");
            "messages, in"
        }
        "profile" => {
            window.click("Stats");
            window.click("Make the profile");
            "messages, in"
        }
        _ => return Err(format!("choose one of {WORK:?}").into()),
    };
    frames_until(&mut window, done, Duration::from_millis(100));
    Ok(())
}
