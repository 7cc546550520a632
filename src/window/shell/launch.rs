//! Opening the window, and saying what is missing when it cannot be opened.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::app::App;
use crate::server::sandbox::Sandbox;
use crate::window::console::{Launch, Layout, WindowShape};

const WITHOUT_WINDOW: &str = "to run the sandbox without a window, use `hubdeck serve`";

/// The libraries that the window loads at run time: a word from the error if loading fails, the name of the
/// library, and the Debian packages that contain it.
const LIBRARIES: &[(&str, &str, &str)] = &[
    ("libxkbcommon-x11", "the library libxkbcommon-x11", "libxkbcommon-x11-0"),
    ("libxkbcommon", "the library libxkbcommon", "libxkbcommon0"),
    (
        "xlib's shared",
        "one of libX11, libX11-xcb, libXcursor and libXi",
        "libx11-6 libx11-xcb1 libxcursor1 libxi6",
    ),
    ("wayland library", "the library libwayland-client", "libwayland-client0"),
    ("glutin", "a working OpenGL library (libGL)", "libgl1"),
    ("opengl", "a working OpenGL library (libGL)", "libgl1"),
];

static HAS_OPENED: AtomicBool = AtomicBool::new(false);

/// Returns when the window is closed, with the sandbox if the user chose to keep it running.
/// `on_open` is given a way to close it from any thread.
pub fn open_window(
    launch: Launch,
    on_open: impl FnOnce(Box<dyn FnOnce() + Send>),
) -> Result<Option<Sandbox>, String> {
    let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if cfg!(all(unix, not(target_os = "macos")))
        && !["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"].into_iter().any(is_set)
    {
        return Err(format!(
            "there is no display (DISPLAY and WAYLAND_DISPLAY are not set); {WITHOUT_WINDOW}"
        ));
    }
    // Some libraries panic when they cannot be loaded. Before the window opens, that is reported as an
    // ordinary error.
    let report_panic = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if HAS_OPENED.load(Ordering::Relaxed) {
            report_panic(info);
        } else {
            tracing::debug!("{info}");
        }
    }));

    let options = options(Layout::read(&launch.home).window);
    let kept_sandbox = Rc::new(Cell::new(None));
    let create_app: eframe::AppCreator<'_> = Box::new(|creation| {
        HAS_OPENED.store(true, Ordering::Relaxed);
        let mut app = App::new(&creation.egui_ctx, launch);
        app.kept_sandbox = kept_sandbox.clone();
        let (must_quit, ctx) = (app.must_quit.clone(), creation.egui_ctx.clone());
        on_open(Box::new(move || {
            must_quit.store(true, Ordering::Relaxed);
            ctx.request_repaint();
        }));
        Ok(Box::new(app))
    });
    let cause =
        match panic::catch_unwind(AssertUnwindSafe(|| eframe::run_native("Hubdeck", options, create_app))) {
            Ok(Ok(())) => return Ok(kept_sandbox.take()),
            Ok(Err(error)) => error.to_string(),
            Err(payload) => {
                let message = payload
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(payload.downcast_ref::<&str>().copied());
                message.unwrap_or("a library failed").to_owned()
            }
        };
    let failure = if HAS_OPENED.load(Ordering::Relaxed) {
        format!("the window failed: {cause}")
    } else {
        explain(&cause)
    };
    if was_started_from_the_desktop() {
        let dialog = rfd::MessageDialog::new().set_level(rfd::MessageLevel::Error).set_title("Hubdeck");
        dialog.set_description(format!("Hubdeck has stopped, because {failure}.")).show();
    }
    Err(failure)
}

/// Then nobody sees standard error. `hubdeckw.exe` has none.
#[cfg(windows)]
fn was_started_from_the_desktop() -> bool {
    std::os::windows::io::AsRawHandle::as_raw_handle(&std::io::stderr()).is_null()
}

/// The Finder has launchd start a program. On Linux, the desktop keeps standard error in its log.
#[cfg(unix)]
fn was_started_from_the_desktop() -> bool {
    cfg!(target_os = "macos") && std::os::unix::process::parent_id() == 1
}

fn options(shape: Option<WindowShape>) -> eframe::NativeOptions {
    const SIZE_MIN: egui::Vec2 = egui::vec2(900.0, 560.0);
    let size = egui::Vec2::from(shape.map_or([1280.0, 800.0], |shape| shape.size));
    let icon =
        eframe::icon_data::from_png_bytes(include_bytes!("../../../assets/icon.png")).unwrap_or_default();
    let viewport = egui::ViewportBuilder::default()
        .with_title("Hubdeck")
        .with_app_id("hubdeck")
        .with_icon(icon)
        .with_inner_size(size.clamp(SIZE_MIN, SIZE_MIN * 8.0))
        .with_maximized(shape.is_some_and(|shape| shape.is_maximized))
        .with_min_inner_size(SIZE_MIN);
    eframe::NativeOptions { viewport, ..Default::default() }
}

fn explain(cause: &str) -> String {
    let lower = cause.to_lowercase();
    let problem = match LIBRARIES.iter().find(|(word, ..)| lower.contains(word)) {
        Some(("glutin" | "opengl", ..)) if !cfg!(target_os = "linux") => {
            "the graphics driver does not offer OpenGL; update the driver".to_owned()
        }
        Some((_, what, packages)) => {
            format!("{what} is missing; install it (on Debian and Ubuntu: {packages})")
        }
        None if lower.contains("x server") || lower.contains("compositor") => {
            "the display is not responding; check DISPLAY or WAYLAND_DISPLAY".to_owned()
        }
        None => cause.lines().next().unwrap_or_default().to_owned(),
    };
    format!("the window cannot open: {problem}; or, {WITHOUT_WINDOW}")
}
