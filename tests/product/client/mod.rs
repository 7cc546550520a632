//! How the client side connects, reads and writes, tested through the commands and the window.

mod connection;
mod messages;
