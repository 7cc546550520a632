//! Reading and writing on a cluster that misbehaves.

mod reading;
mod resuming;
mod writing;
