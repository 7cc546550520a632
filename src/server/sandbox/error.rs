use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

/// Why a sandbox did not start, or did not do something. Each message names the way out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SandboxError {
    /// Another program listens on the address.
    #[error(
        "port {} is already in use on {}; stop the program that holds it, or choose another port with {flag}",
        address.port(),
        address.ip()
    )]
    #[non_exhaustive]
    PortBusy {
        address: SocketAddr,
        #[doc(hidden)]
        flag: &'static str,
    },

    /// The system refused to listen on the address.
    #[error("cannot listen on {address}: {source}; choose another --bind address or --port")]
    #[non_exhaustive]
    Listen { address: SocketAddr, source: io::Error },

    /// Another sandbox runs on the folder.
    #[error(
        "another Hubdeck is using {}; stop it with `hubdeck stop`, or choose another folder with --data-dir",
        dir.display()
    )]
    #[non_exhaustive]
    Locked { dir: PathBuf },

    /// A later release wrote the folder. It has not been touched.
    #[error(
        "{} was written by a newer Hubdeck (data format {format}); upgrade, or choose another folder with \
         --data-dir",
        dir.display()
    )]
    #[non_exhaustive]
    NewerFormat { dir: PathBuf, format: u32 },

    /// The folder cannot be read or written.
    #[error(
        "the data folder {} cannot be used: {source}; fix the problem, or choose another folder with --data-dir",
        dir.display()
    )]
    #[non_exhaustive]
    DataFolder { dir: PathBuf, source: io::Error },

    /// An option has a value that cannot work.
    #[error("{0}")]
    InvalidOptions(String),

    /// A running sandbox did not do what it was asked.
    #[error("{0}")]
    Refused(String),

    /// The system has no thread or socket to spare.
    #[error("the sandbox could not start: {0}; close some programs and try again")]
    System(#[source] io::Error),
}
