//! The commands, run as a user runs them.

#[cfg(feature = "console")]
mod acls;
#[cfg(feature = "console")]
mod change;
#[cfg(feature = "console")]
mod copy;
#[cfg(feature = "console")]
mod groups;
#[cfg(feature = "console")]
mod history;
#[cfg(feature = "console")]
mod imports;
mod manual;
#[cfg(feature = "console")]
mod messages;
mod serve;
#[cfg(feature = "console")]
mod topics;
