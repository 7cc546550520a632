//! A request's failure as Kafka reports it: a code for programs and a sentence for the user.

use std::io;

use crate::common::configs::{PlanViolation, Setting};
use crate::common::wire::batch::BatchError;
use crate::common::wire::{ErrorCode, KafkaString, text};
use crate::server::storage::SequenceError;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub code: ErrorCode,
    pub message: String,
    pub setting: Option<Setting>,
    /// If the space's plan refused: the message without [`PlanViolation::ADVICE`].
    pub plan_reason: Option<String>,
}

impl Refusal {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), setting: None, plan_reason: None }
    }

    pub fn about(self, setting: Setting) -> Self {
        Self { setting: Some(setting), ..self }
    }

    pub fn invalid_request(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InvalidRequest, message)
    }

    pub fn unknown_topic(name: &str) -> Self {
        Self::new(ErrorCode::UnknownTopicOrPartition, format!("Topic '{name}' does not exist."))
    }

    /// The `error_code` and `error_message` fields of a result.
    pub fn fields<T>(result: &Result<T, Self>) -> (i16, Option<KafkaString>) {
        match result {
            Ok(_) => (ErrorCode::None.code(), None),
            Err(refusal) => (refusal.code.code(), Some(text(&refusal.message))),
        }
    }
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        crate::common::logging::log_rarely!(error, "could not read or write the data folder: {error}");
        let message = format!(
            "The sandbox could not read or write its data folder: {error}. Check its free space and permissions."
        );
        Self::new(ErrorCode::KafkaStorageError, message)
    }
}

impl From<PlanViolation> for Refusal {
    fn from(violation: PlanViolation) -> Self {
        let refusal = Self::new(ErrorCode::PolicyViolation, violation.to_string());
        Self { setting: Some(violation.setting), plan_reason: Some(violation.reason), ..refusal }
    }
}

impl From<BatchError> for Refusal {
    fn from(error: BatchError) -> Self {
        let code = match error {
            BatchError::Truncated | BatchError::Checksum | BatchError::Compression(_) => {
                ErrorCode::CorruptMessage
            }
            BatchError::Format(_) | BatchError::UnknownCodec | BatchError::Record => ErrorCode::InvalidRecord,
        };
        Self::new(code, format!("Nothing was stored: {error}."))
    }
}

impl From<SequenceError> for Refusal {
    fn from(error: SequenceError) -> Self {
        let code = match error {
            SequenceError::OldEpoch { .. } => ErrorCode::InvalidProducerEpoch,
            SequenceError::OutOfOrder { .. } => ErrorCode::OutOfOrderSequenceNumber,
            SequenceError::OutsideTransaction => ErrorCode::InvalidTxnState,
        };
        Self::new(code, error.to_string())
    }
}

impl From<Refusal> for ErrorCode {
    fn from(refusal: Refusal) -> Self {
        refusal.code
    }
}

impl From<Refusal> for io::Error {
    fn from(refusal: Refusal) -> Self {
        Self::other(refusal.message)
    }
}
