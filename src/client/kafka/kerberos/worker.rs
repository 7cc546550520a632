//! The child process, which answers requests until its input closes.

use std::io::{self, Write};

#[cfg(unix)]
use super::gssapi::Library;
#[cfg(windows)]
use super::sspi::Library;
use super::{Cause, Failure};

pub fn serve_kerberos() -> io::Result<()> {
    let mut library = Library::default();
    for line in io::stdin().lines() {
        let answer = library.answer(serde_json::from_str(&line?)?);
        writeln!(io::stdout(), "{}", serde_json::to_string(&answer)?)?;
    }
    Ok(())
}

pub(super) fn out_of_order() -> Failure {
    Failure { cause: Cause::Other, reason: "the steps of the login are out of order".to_owned() }
}
