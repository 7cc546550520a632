//! Keeps connections from taking the file descriptors that storage and the commands need.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::common::limits::{DESCRIPTORS_FOR_CONSOLE, DESCRIPTORS_FOR_STORAGE};

/// Like the limit, it covers every listener of every sandbox in the process.
static CONNECTIONS: AtomicUsize = AtomicUsize::new(0);

/// One connection's share of the process's descriptors, until it is dropped.
pub struct Descriptor(());

#[derive(Debug, thiserror::Error)]
#[error(
    "the limit of {limit} open files leaves room for {room} connections; close some clients, or raise the limit \
     with `ulimit -n` and start the sandbox again"
)]
pub struct NoDescriptor {
    limit: usize,
    room: usize,
}

impl Descriptor {
    pub fn for_client() -> Result<Self, NoDescriptor> {
        Self::take(0)
    }

    pub fn for_console() -> Result<Self, NoDescriptor> {
        Self::take(DESCRIPTORS_FOR_CONSOLE)
    }

    fn take(extra_room: usize) -> Result<Self, NoDescriptor> {
        let limit = open_files_limit();
        // Under a limit too low for all of storage's files, a sandbox with few partitions still works.
        let shared = limit.saturating_sub(DESCRIPTORS_FOR_STORAGE + DESCRIPTORS_FOR_CONSOLE).max(limit / 8);
        let room = shared + extra_room;
        CONNECTIONS
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |open| (open < room).then_some(open + 1))
            .map(|_| Self(()))
            .map_err(|_| NoDescriptor { limit, room })
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        CONNECTIONS.fetch_sub(1, Ordering::Relaxed);
    }
}

#[cfg(unix)]
fn open_files_limit() -> usize {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX)
}

#[cfg(not(unix))]
fn open_files_limit() -> usize {
    usize::MAX
}
