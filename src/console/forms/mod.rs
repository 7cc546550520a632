//! What a person types, and how it becomes a request. Each field is checked by a method of its
//! own, so that a screen can show the problem beside it.

mod acl;
mod config;
mod connection;
pub mod message;
mod plan;
pub mod position;
mod topic;
pub mod values;

pub use acl::AclForm;
pub use config::{ConfigDraft, ConfigScope, Edit};
pub use connection::{ConnectionForm, ConnectionRequest, QuotaChoice};
pub use message::MessageForm;
pub use plan::{Tightening, tightenings};
pub use position::{parse_offset, parse_time};
pub use topic::{TopicForm, parse_partitions, partitions_used};

/// For an error's text where it begins a sentence.
pub fn capitalized(text: &str) -> String {
    let mut text = text.to_owned();
    text.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    text
}
