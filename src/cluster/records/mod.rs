//! Reading and sending records.

mod pager;
mod reader;
mod sender;

pub use pager::{Cursor, Page, Start};
pub use reader::{Header, Record};
pub use sender::NewRecord;

use super::{Cluster, ClusterError, Trouble, figures, librdkafka};
