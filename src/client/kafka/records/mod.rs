//! Reading and sending records. Reading never joins a group and never commits, so it needs only the Read
//! permission on the topic.

mod batches;
mod chunk;
mod cursor;
mod fetch_size;
mod fetcher;
mod gaps;
mod mask;
mod pager;
mod pinning;
mod record;
mod scan;
mod sender;
mod tail;
mod time_index;

pub use cursor::{Bounds, Cursor, Span, Start, Stops};
pub use gaps::{Gaps, Reading, describe_stops};
pub use mask::RecordMask;
pub use pager::{Paging, RecordFilter};
pub use record::{Header, Masked, NewRecord, Record, RecordRef, TransactionState};
pub use scan::Progress;
pub use sender::{Checkpoint, Origin, Placement, Sender, TopicRules};
pub use tail::Arrival;
pub use time_index::TimeIndex;

/// Long-running work calls this regularly, and ends early once it returns true.
pub type IsCancelled<'a> = &'a (dyn Fn() -> bool + Sync);
