//! The window. It draws the console's state and queues commands, and never waits.

mod actions;
mod app;
mod dialogs;
mod launch;
mod scene;
mod screens;
mod theme;
mod widgets;

pub use app::App;
pub use launch::open_window;

pub use crate::console::{KeyringError, Launch, OsKeyring, SecretStore};
pub use crate::home::Home;
