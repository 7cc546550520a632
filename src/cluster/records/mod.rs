//! Reading and sending records, over the direct connection. Reading never joins a group and never
//! commits, so it needs no right but Read on the topic.

mod chunk;
mod cursor;
mod fetcher;
mod pager;
mod record;
mod scan;
mod sender;
mod tail;

pub use chunk::Chunk;
pub use cursor::{Cursor, Span, Start};
pub use pager::Sieve;
pub use record::{Header, NewRecord, Record, RecordRef, Standing};
pub use scan::{HandOn, Progress};
pub use sender::{Sender, TopicRules};

pub use crate::wire::partitioner::partition_of_key;

/// Asked now and then by long work, which ends early once it answers yes.
pub type IsCancelled<'a> = &'a (dyn Fn() -> bool + Sync);
