//! Errors from a cluster, with messages for the user.

use crate::common::wire::{ErrorCode, KafkaString};

/// The kinds that a screen tells apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    Unreachable,
    Login,
    /// The keyring lacks a secret, or there is no keyring.
    NoPassword,
    NotPermitted,
    /// The connection is marked as read-only.
    ReadOnly,
    NotOffered,
    Missing,
    Refused,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ClusterError {
    pub kind: ErrorKind,
    pub message: String,
    /// The change may have been made despite the error, wholly or in part.
    pub is_unsettled: bool,
    pub cause: Option<ErrorCause>,
}

/// What a caller needs to know beyond the [`ErrorKind`]. Nothing may depend on an error's wording.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ErrorCause {
    NoSuchTopic,
    MissingSecret { keyring_entry: String },
}

impl ClusterError {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), is_unsettled: false, cause: None }
    }

    pub(in crate::client) fn caused_by(self, cause: ErrorCause) -> Self {
        Self { cause: Some(cause), ..self }
    }

    pub(in crate::client) fn no_such_topic(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Missing, message).caused_by(ErrorCause::NoSuchTopic)
    }

    pub(in crate::client) fn unsettled(self) -> Self {
        Self { is_unsettled: true, ..self }
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, message)
    }

    pub(in crate::client) fn unreachable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unreachable, message)
    }

    /// For a response that leaves out what was requested.
    pub(in crate::client) fn unanswered() -> Self {
        Self::new(ErrorKind::Refused, "The cluster's response was incomplete. Try again.")
    }

    /// `permission` reads like "the Describe permission on the cluster".
    pub(in crate::client) fn lacking(permission: &str) -> Self {
        Self::new(
            ErrorKind::NotPermitted,
            format!("You need {permission}. Ask the cluster's admin for access."),
        )
    }

    /// Turns a response's error code and message into a result. `permission` is what the request needs in
    /// an ACL.
    pub(in crate::client) fn check(
        code: i16,
        message: Option<&KafkaString>,
        permission: &str,
    ) -> Result<(), Self> {
        let code = ErrorCode::from(code);
        let kind = match code {
            ErrorCode::None => return Ok(()),
            ErrorCode::TopicAuthorizationFailed
            | ErrorCode::GroupAuthorizationFailed
            | ErrorCode::TransactionalIdAuthorizationFailed
            | ErrorCode::ClusterAuthorizationFailed => {
                return Err(Self::lacking(permission));
            }
            ErrorCode::UnknownTopicOrPartition | ErrorCode::UnknownTopicId => {
                return Err(Self::no_such_topic(
                    "There is no such topic or partition. It may have been deleted.",
                ));
            }
            ErrorCode::GroupIdNotFound => {
                return Err(Self::new(ErrorKind::Missing, "The group does not exist."));
            }
            ErrorCode::SecurityDisabled => {
                return Err(Self::new(
                    ErrorKind::NotOffered,
                    "This cluster runs without an authorizer, so it has no ACLs.",
                ));
            }
            ErrorCode::NotController => {
                return Err(Self::new(
                    ErrorKind::Refused,
                    "The cluster has no active controller. Check that its controllers are running, and try again.",
                ));
            }
            ErrorCode::UnsupportedVersion => ErrorKind::NotOffered,
            _ => ErrorKind::Refused,
        };
        let message = message.filter(|message| !message.is_empty());
        Err(Self::new(kind, message.map_or_else(|| code.to_string(), KafkaString::to_string)))
    }
}
