//! What the sandbox's clients have used, and what they do that they probably should not.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Sorted.
    pub uses: Vec<Use>,
    /// Some uses were not kept, because there were too many.
    pub is_partial: bool,
    pub mistakes: Vec<Mistake>,
}

/// A permission that a client's request needed. The words are those of an ACL.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Use {
    pub space: String,
    pub client_id: String,
    pub principal: String,
    pub resource_kind: String,
    pub resource_name: String,
    pub operation: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mistake {
    pub space: String,
    /// For scripts, so it must never change.
    pub kind: String,
    /// A client id, or a group.
    pub subject: String,
    pub text: String,
    pub remedy: String,
}

/// A client that writes or reads a topic.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Link<'a> {
    pub space: &'a str,
    pub topic: &'a str,
    pub reads: bool,
    pub client_id: &'a str,
}

impl Usage {
    pub fn links(&self) -> BTreeSet<Link<'_>> {
        let on_topics = self.uses.iter().filter(|one| one.resource_kind == "Topic");
        on_topics
            .filter(|one| ["Read", "Write"].contains(&one.operation.as_str()))
            .map(|one| Link {
                space: &one.space,
                topic: &one.resource_name,
                reads: one.operation == "Read",
                client_id: &one.client_id,
            })
            .collect()
    }
}
