//! Creating, growing, emptying, deleting and exporting topics.

mod changes;
mod export;
mod form;
mod requests;

pub use changes::{CreateTopic, DeleteTopic, EmptyTopic, GROWTH_WARNING, GrowTopic};
pub use export::{TopicsExport, own_configs};
pub use form::{TopicForm, parse_partitions, partitions_used};
pub use requests::NewTopic;
