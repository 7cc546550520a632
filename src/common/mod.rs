//! What the sandbox and the client share. Nothing here uses the rest of Hubdeck.

pub mod acls;
pub mod avro_names;
pub mod clock;
pub mod configs;
pub mod control;
pub mod files;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
pub mod limits;
pub mod logging;
pub mod parallel;
pub mod protobuf;
pub mod scram;
pub mod units;
pub mod url;
pub mod wire;
