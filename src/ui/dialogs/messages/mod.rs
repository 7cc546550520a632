//! Forms that read and write messages.

mod send;

pub use send::SendMessage;
