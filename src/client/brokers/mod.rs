//! The brokers: their health, their disks and their load.

mod health;
mod load;

pub use health::Health;
pub use load::{Disk, Disks, Rates};
