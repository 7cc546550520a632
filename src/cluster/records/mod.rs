//! Reading and sending records, over the direct connection. Reading never joins a group and never
//! commits, so it needs no right but Read on the topic.

mod batches;
mod chunk;
mod cursor;
mod fetcher;
mod gaps;
mod pager;
mod pinning;
mod record;
mod scan;
mod sender;
mod tail;

pub use cursor::{Bounds, Cursor, Span, Start, Stops};
pub use gaps::{Gaps, Reading, describe_stops};
pub use pager::{Paging, Sieve};
pub use record::{Header, NewRecord, Record, RecordRef, Standing};
pub use scan::Progress;
pub use sender::{Checkpoint, Origin, Placement, Sender, TopicRules};
pub use tail::Arrival;

pub use crate::wire::partitioner::Partitioner;

/// Asked now and then by long work, which ends early once it answers yes.
pub type IsCancelled<'a> = &'a (dyn Fn() -> bool + Sync);
