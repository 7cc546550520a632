//! The sandbox's HTTP side.

mod control;

pub use control::control_router;
