//! Why the registry refuses, with the codes that Confluent's clients know.

#[derive(Debug, thiserror::Error)]
pub enum RegistryError {
    #[error("Subject '{0}' not found.")]
    NoSubject(String),
    #[error("Version {0} not found.")]
    NoVersion(i32),
    #[error("Schema {0} not found.")]
    NoSchemaWithId(String),
    #[error("Schema not found under subject '{0}'.")]
    NoSuchSchema(String),
    #[error("Subject '{0}' was soft deleted. Set permanent=true to delete it permanently.")]
    SubjectIsDeleted(String),
    #[error("Subject '{0}' was not deleted first. Delete it without permanent=true, then with it.")]
    SubjectIsLive(String),
    #[error("Version {1} of subject '{0}' was soft deleted. Set permanent=true to delete it permanently.")]
    VersionIsDeleted(String, i32),
    #[error(
        "Version {1} of subject '{0}' was not deleted first. Delete it without permanent=true, then with it."
    )]
    VersionIsLive(String, i32),
    #[error("Subject '{0}' has no compatibility level of its own.")]
    NoLevel(String),
    #[error("Subject '{0}' has no mode of its own.")]
    NoMode(String),
    #[error(
        "Schema being registered is incompatible with an earlier schema for subject \"{subject}\" at level \
         {level}: {}. Change the schema, or the level with PUT /config/{subject}.",
        .problems.join("; ")
    )]
    Incompatible { subject: String, level: super::Level, problems: Vec<String> },
    #[error("Invalid schema: {0}")]
    InvalidSchema(String),
    #[error("'{0}' is not a version. Use a number from 1, or latest.")]
    InvalidVersion(String),
    #[error(
        "'{0}' is not a compatibility level. Use NONE, BACKWARD, FORWARD, FULL, BACKWARD_TRANSITIVE, \
         FORWARD_TRANSITIVE or FULL_TRANSITIVE."
    )]
    InvalidLevel(String),
    #[error("'{0}' is not a mode. Use READWRITE, READONLY or IMPORT.")]
    InvalidMode(String),
    #[error("{0}.")]
    NotPermitted(String),
    #[error(
        "Version {version} of subject '{subject}' is referenced by schema {by}. Delete schema {by} first."
    )]
    Referenced { subject: String, version: i32, by: i32 },
    #[error(
        "A subject's name must have 1 to {} bytes and no control characters, and cannot be only a context.",
        crate::common::limits::SUBJECT_BYTES_MAX
    )]
    InvalidSubject,
    #[error("The space's schemas cannot be read or stored: {0}. Check the sandbox's data folder.")]
    Disk(#[from] std::io::Error),
}

impl RegistryError {
    /// Its first three digits are the HTTP status.
    pub fn code(&self) -> u32 {
        match self {
            Self::NoSubject(_) => 40401,
            Self::NoVersion(_) => 40402,
            Self::NoSchemaWithId(_) | Self::NoSuchSchema(_) => 40403,
            Self::SubjectIsDeleted(_) => 40404,
            Self::SubjectIsLive(_) => 40405,
            Self::VersionIsDeleted(..) => 40406,
            Self::VersionIsLive(..) => 40407,
            Self::NoLevel(_) => 40408,
            Self::NoMode(_) => 40409,
            Self::Incompatible { .. } => 409,
            Self::InvalidSchema(_) => 42201,
            Self::InvalidVersion(_) => 42202,
            Self::InvalidLevel(_) => 42203,
            Self::InvalidMode(_) => 42204,
            Self::NotPermitted(_) => 42205,
            Self::Referenced { .. } => 42206,
            Self::InvalidSubject => 42208,
            Self::Disk(_) => 50001,
        }
    }
}

/// Why text could not be read as JSON, to follow "it". The parser's own words for its bound do not state it.
pub fn json_error_reason(error: &serde_json::Error) -> String {
    match error.to_string() {
        reason if reason.starts_with("recursion limit") => "nests more than 127 levels deep".to_owned(),
        reason => format!("is not JSON: {reason}"),
    }
}
