use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

/// Why a sandbox did not start. Each message names the way out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SandboxError {
    /// Another program listens on this address.
    #[error("port {} is already in use on {}; stop the program that holds it, or choose another port with --port", .0.port(), .0.ip())]
    PortBusy(SocketAddr),
    /// The system refused to listen on this address.
    #[error("cannot listen on {0}: {1}; choose another --bind address or --port")]
    Listen(SocketAddr, #[source] io::Error),
    /// Another sandbox runs on this folder.
    #[error("another Hubdeck is using {}; end it with `hubdeck stop`, or choose another folder with --data-dir", .0.display())]
    Locked(PathBuf),
    /// A later release wrote this folder. It has not been touched.
    #[error("{} was written by a newer Hubdeck (data format {}); upgrade, or choose another folder with --data-dir", .0.display(), .1)]
    NewerFormat(PathBuf, u32),
    /// This folder cannot be read or written.
    #[error("the data folder {} cannot be used: {}; mend that, or choose another folder with --data-dir", .0.display(), .1)]
    DataFolder(PathBuf, #[source] io::Error),
    /// An option has a value that cannot work.
    #[error("{0}")]
    InvalidOptions(String),
    /// The system has no thread or socket to spare.
    #[error("the sandbox could not start: {0}; close some programs and try again")]
    System(#[source] io::Error),
}
