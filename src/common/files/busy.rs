//! Windows refuses to rename or replace a file while a virus scanner, the search index or another
//! Hubdeck is reading it. That takes only a moment, so the change is tried again.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use crate::common::limits::BUSY_FILE_WAIT;

pub fn retry_while_busy(change: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    // ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION.
    retry(change, |error| cfg!(windows) && matches!(error.raw_os_error(), Some(5 | 32)), BUSY_FILE_WAIT)
}

/// Gives a finished temporary file its name, in the place of any file that has that name.
pub fn put_in_place(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    let mut draft = Some(draft.into_temp_path());
    retry_while_busy(|| {
        draft.take().map_or(Ok(()), |one| one.persist(path)).map_err(|failure| {
            draft = Some(failure.path);
            failure.error
        })
    })
}

fn retry(
    mut change: impl FnMut() -> io::Result<()>,
    is_busy: impl Fn(&io::Error) -> bool,
    wait: Duration,
) -> io::Result<()> {
    let started = Instant::now();
    loop {
        match change() {
            Err(error) if is_busy(&error) && started.elapsed() < wait => {
                std::thread::sleep(Duration::from_millis(10));
            }
            outcome => return outcome,
        }
    }
}

#[test]
fn only_a_busy_file_is_tried_again_and_not_for_ever() {
    use io::ErrorKind::{NotFound, ResourceBusy};
    let after = |errors: &[io::ErrorKind], wait| {
        let mut errors = errors.iter();
        let change = || errors.next().map_or(Ok(()), |kind| Err((*kind).into()));
        retry(change, |error| error.kind() == ResourceBusy, wait).map_err(|error| error.kind())
    };
    assert_eq!(after(&[ResourceBusy, ResourceBusy], Duration::MAX), Ok(()));
    assert_eq!(after(&[ResourceBusy, NotFound], Duration::MAX), Err(NotFound));
    assert_eq!(after(&[ResourceBusy], Duration::ZERO), Err(ResourceBusy));
}
