//! What went wrong with a cluster, in words for the person.

use crate::wire::{ErrorCode, KafkaString};

/// The kinds that a screen tells apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trouble {
    Unreachable,
    Login,
    /// The keyring has none, or there is no keyring.
    NoPassword,
    NotPermitted,
    /// The connection is marked so.
    ReadOnly,
    NotOffered,
    Missing,
    Refused,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ClusterError {
    pub trouble: Trouble,
    pub message: String,
    /// The change that failed may have been made all the same, or in part.
    pub is_unsettled: bool,
}

impl ClusterError {
    pub fn new(trouble: Trouble, message: impl Into<String>) -> Self {
        Self { trouble, message: message.into(), is_unsettled: false }
    }

    pub(super) fn unsettled(self) -> Self {
        Self { is_unsettled: true, ..self }
    }

    pub(super) fn unreachable(message: impl Into<String>) -> Self {
        Self::new(Trouble::Unreachable, message)
    }

    /// For an answer that leaves out what was asked about.
    pub(super) fn unanswered() -> Self {
        Self::new(Trouble::Refused, "The cluster's answer was incomplete. Try again.")
    }

    pub(super) fn lacking(right: &str) -> Self {
        Self::new(
            Trouble::NotPermitted,
            format!("This needs the right {right}. Ask the cluster's admin for it."),
        )
    }

    pub(super) fn leaderless() -> Self {
        Self::new(Trouble::Refused, "The partition has no leader now. Start the brokers that hold it.")
    }

    /// A result's code and message as an error. `right` is what the request needs in an ACL.
    pub(super) fn check(code: i16, message: Option<&KafkaString>, right: &str) -> Result<(), Self> {
        let code = ErrorCode::from(code);
        let trouble = match code {
            ErrorCode::None => return Ok(()),
            ErrorCode::TopicAuthorizationFailed
            | ErrorCode::GroupAuthorizationFailed
            | ErrorCode::ClusterAuthorizationFailed => {
                return Err(Self::lacking(right));
            }
            ErrorCode::UnknownTopicOrPartition | ErrorCode::UnknownTopicId => {
                return Err(Self::new(
                    Trouble::Missing,
                    "There is no such topic or partition. It may have been deleted.",
                ));
            }
            ErrorCode::GroupIdNotFound => {
                return Err(Self::new(Trouble::Missing, "The group does not exist."));
            }
            ErrorCode::SecurityDisabled => {
                return Err(Self::new(
                    Trouble::NotOffered,
                    "It runs without an authorizer, so it has no ACLs.",
                ));
            }
            ErrorCode::NotController => {
                return Err(Self::new(
                    Trouble::Refused,
                    "The cluster has no active controller. Check that its controllers are running, and try again.",
                ));
            }
            ErrorCode::UnsupportedVersion => Trouble::NotOffered,
            _ => Trouble::Refused,
        };
        let message = message.filter(|message| !message.is_empty());
        Err(Self::new(trouble, message.map_or_else(|| code.to_string(), KafkaString::to_string)))
    }
}
