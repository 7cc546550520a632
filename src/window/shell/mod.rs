//! The frame around the pages: the app, the sidebar, the status bar, the palette, and the list of sections.

mod actions;
mod app;
mod closing;
mod command_palette;
mod launch;
mod layout;
mod notices;
mod sections;
mod shortcuts;
mod sidebar;
mod sidebar_sandbox;
mod status_bar;

pub use app::App;
pub use launch::open_window;
