//! The parts of the window that every page shares.

mod closing;
mod internal_errors;
mod keyboard;
mod layout;
mod steadiness;
