//! The main screens, compared with the pictures in this folder. After a change that is meant,
//! `HUBDECK_UPDATE_PICTURES=1 cargo test --test product pictures` writes them anew.
//!
//! Nothing in them depends on the machine: the fonts are bundled, the data, its times and the time
//! zone are fixed, and the status bar, which has the port, is cut off.

mod raster;

use std::path::Path;
use std::time::{Duration, Instant};

use egui::{Key, Modifiers};
use image::RgbImage;
use serde_json::json;
use tempfile::tempdir;

use super::SOME_TIME;
use crate::support::process::{hubdeck, run};
use crate::support::timeout;
use crate::support::window::Window;

const WIDTH: u32 = 1024;
const HEIGHT: u32 = 640;
const STATUS_BAR_HEIGHT: u32 = 32;

/// A pixel differs if a channel is off by more than this, which rounding on another CPU is not.
const CHANNEL_TOLERANCE: u8 = 24;
/// A few letters' worth, such as a size that another version of a compressor changes.
const DIFFERENT_PIXELS_MAX: usize = 300;

/// With the pointer away, and after any fading and scrolling.
fn picture_of(window: &mut Window) -> RgbImage {
    window.0.remove_cursor();
    for _ in 0..4 {
        window.0.input_mut().time = Some(window.0.ctx.input(|input| input.time) + 10.0);
        window.0.step();
    }
    let ctx = &window.0.ctx;
    let primitives = ctx.tessellate(window.0.output().shapes.clone(), 1.0);
    raster::paint(&primitives, &ctx.fonts(|fonts| fonts.image()), WIDTH, HEIGHT - STATUS_BAR_HEIGHT)
}

/// Paints the whole window into a temporary file, for the message of a test that fails.
pub fn save_for_review(window: &Window, name: &str) -> std::path::PathBuf {
    let (ctx, path) = (&window.0.ctx, Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.png")));
    let (primitives, size) =
        (ctx.tessellate(window.0.output().shapes.clone(), 1.0), ctx.content_rect().size());
    let picture = raster::paint(&primitives, &ctx.fonts(|fonts| fonts.image()), size.x as u32, size.y as u32);
    picture.save(&path).unwrap();
    path
}

fn different_pixels(a: &RgbImage, b: &RgbImage) -> usize {
    let differs = |(a, b): &(&[u8], &[u8])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > CHANNEL_TOLERANCE);
    assert_eq!(a.dimensions(), b.dimensions());
    a.as_raw().chunks(3).zip(b.as_raw().chunks(3)).filter(differs).count()
}

/// Waits for the screen to look as stored, since its figures arrive one by one.
#[track_caller]
fn see_picture(window: &mut Window, name: &str) {
    let stored =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/product/window/pictures/{name}.png"));
    if std::env::var_os("HUBDECK_UPDATE_PICTURES").is_some() {
        picture_of(window);
        std::thread::sleep(Duration::from_secs(2));
        return picture_of(window).save(stored).unwrap();
    }
    let (expected, started) = (image::open(&stored).unwrap().into_rgb8(), Instant::now());
    loop {
        let picture = picture_of(window);
        let count = different_pixels(&picture, &expected);
        if count <= DIFFERENT_PIXELS_MAX {
            return;
        }
        if started.elapsed() > timeout() {
            let seen = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.png"));
            picture.save(&seen).unwrap();
            panic!("{count} pixels of {} differ from {}", seen.display(), stored.display());
        }
        std::thread::sleep(Duration::from_millis(200));
    }
}

fn add_sample_data(home: &Path) {
    let command = |words: &str, input: &str| run(hubdeck(home).args(words.split(' ')), input).succeeded();
    command("topic create orders --partitions 6 --set retention.ms=-1", "");
    command("topic create customers --partitions 3 --set cleanup.policy=compact", "");
    command("topic create payments.settled.v2 --partitions 12", "");
    let order = |number: i64| {
        let status = ["paid", "placed", "shipped"][number as usize % 3];
        let value =
            format!(r#"{{"status":"{status}","total":{number}.90,"items":[{{"sku":"MUG"}}],"gift":false}}"#);
        let (key, headers) = (format!("A-{}", 100 + number), json!([{"name": "source", "value": "ios"}]));
        format!(
            "{}\n",
            json!({"partition": number % 6, "timestamp": SOME_TIME + number * 1500, "key": key, "value": value, "headers": headers})
        )
    };
    command("produce orders --file - --exact", &(0..60).map(order).collect::<String>());
}

fn open_in_theme(home: &tempfile::TempDir, theme: &str) -> Window {
    let settings = json!({"format": 1, "theme": theme, "browser": {"time_zone": "UTC"}});
    std::fs::write(home.path().join("settings.json"), settings.to_string()).unwrap();
    let mut window =
        Window::open_with(home.path(), std::sync::Arc::new(crate::support::window::NoKeyring), |options| {
            options.port(0).plan(hubdeck::Plan::Open)
        });
    // Shortcuts are spelled otherwise on macOS.
    window.0.ctx.set_os(egui::os::OperatingSystem::Nix);
    window.0.set_size(egui::vec2(WIDTH as f32, HEIGHT as f32));
    window.address();
    window
}

fn open_with_sample_data(home: &tempfile::TempDir, theme: &str) -> Window {
    let mut window = open_in_theme(home, theme);
    add_sample_data(home.path());
    window.see_row(&["orders", "6", "60"]);
    window
}

fn walk_through(theme: &str) {
    let home = tempdir().unwrap();
    let mut window = open_with_sample_data(&home, theme);
    see_picture(&mut window, &format!("topics-{theme}"));

    window.click("orders");
    window.click("A-157");
    window.see("Close the inspector");
    see_picture(&mut window, &format!("messages-{theme}"));

    window.press_with(Modifiers::ALT, Key::Num3);
    window.click("retention.ms");
    see_picture(&mut window, &format!("config-{theme}"));

    window.click("Add cluster");
    window.click("SASL_SSL");
    see_picture(&mut window, &format!("connection-{theme}"));
}

#[test]
fn the_main_screens_look_as_stored_in_the_dark_theme() {
    walk_through("dark");
}

#[test]
fn the_main_screens_look_as_stored_in_the_light_theme() {
    walk_through("light");
}

#[test]
fn the_send_form_looks_as_stored_in_both_themes() {
    let schema = "syntax = \"proto3\"; package shop;
        message Paid { int64 order_id = 1; string customer = 2; repeated Line lines = 3; }
        message Line { string sku = 1; }";
    let value = "{\n  \"order_id\": 1042,\n  \"customer\": \"Ada\",\n  \"lines\": [\n    { \"sku\": \"MUG\" }\n  ],\n  \"gift\": true\n}";
    for theme in ["dark", "light"] {
        let home = tempdir().unwrap();
        let mut window = open_with_sample_data(&home, theme);
        let status = run(hubdeck(home.path()).args(["status", "--json"]), "").succeeded();
        let status: serde_json::Value = serde_json::from_str(&status).unwrap();
        let registry = crate::support::http::Client::of(status["schema_registry_url"].as_str().unwrap());
        let body = json!({"schemaType": "PROTOBUF", "schema": schema});
        registry.send("POST /subjects/orders-shop.Paid/versions", body).json(200);
        window.click("orders");
        window.click("Send message…");
        window.see("Protobuf shop.Paid");
        window.fill("Key", "A-157");
        window.fill("Value", value);
        window.see("gift'");
        see_picture(&mut window, &format!("send-{theme}"));
    }
}

fn walk_through_schemas(theme: &str) {
    let home = tempdir().unwrap();
    let window = &mut open_in_theme(&home, theme);
    super::schemas::add_samples(window);
    window.click("Schemas");
    window.see("to.city");
    see_picture(window, &format!("subject-{theme}"));
    window.click("Compare versions");
    window.see("gains RETURNED");
    see_picture(window, &format!("compare-{theme}"));
    window.click("New version…");
    window.fill("Schema", super::schemas::WITH_NEW_FIELD);
    window.see("is not compatible");
    window.click("Try");
    window.see("Schemas that the topic holds");
    see_picture(window, &format!("register-{theme}"));
    window.click("Cancel");
    window.choose("Subject actions", "Delete subject…");
    window.see("Version 2 (id 3)");
    see_picture(window, &format!("delete-subject-{theme}"));
}

#[test]
fn the_schema_screens_look_as_stored_in_the_dark_theme() {
    walk_through_schemas("dark");
}

#[test]
fn the_schema_screens_look_as_stored_in_the_light_theme() {
    walk_through_schemas("light");
}
