//! The formats in which keys and values can be decoded and encoded.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// How keys or values are to be read or written. It is stored in the settings.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Format {
    /// Guessed for each payload.
    #[default]
    Auto,
    Json,
    Text,
    Hex,
    /// These are big-endian, as Kafka's own serializers write them.
    Int16,
    Int32,
    Int64,
    Uint32,
    Uint64,
    Float,
    Double,
    Uuid,
    /// Avro, Protobuf or JSON Schema behind a schema id.
    Registry,
    Avro {
        schema: PathBuf,
    },
    Protobuf {
        file: PathBuf,
        /// Blank means the file's first message type.
        #[serde(default)]
        message: String,
    },
    RawProtobuf,
    MessagePack,
    Cbor,
    /// A shell command. It comes only from the user's own settings or command line, never from an imported file.
    Command {
        line: String,
    },
}

impl Format {
    /// The formats that need no file, each with its name on the command line.
    pub const PLAIN: [(&str, Self); 16] = [
        ("auto", Self::Auto),
        ("json", Self::Json),
        ("text", Self::Text),
        ("hex", Self::Hex),
        ("registry", Self::Registry),
        ("raw-protobuf", Self::RawProtobuf),
        ("msgpack", Self::MessagePack),
        ("cbor", Self::Cbor),
        ("int16", Self::Int16),
        ("int32", Self::Int32),
        ("int64", Self::Int64),
        ("uint32", Self::Uint32),
        ("uint64", Self::Uint64),
        ("float", Self::Float),
        ("double", Self::Double),
        ("uuid", Self::Uuid),
    ];

    pub fn label(&self) -> &'static str {
        match self {
            Self::Auto => "Guess",
            Self::Json => "JSON",
            Self::Text => "Text",
            Self::Hex => "Hex",
            Self::Int16 => "Int16",
            Self::Int32 => "Int32",
            Self::Int64 => "Int64",
            Self::Uint32 => "Unsigned int32",
            Self::Uint64 => "Unsigned int64",
            Self::Float => "Float",
            Self::Double => "Double",
            Self::Uuid => "UUID",
            Self::Registry => "Schema registry",
            Self::Avro { .. } => "Avro from a file",
            Self::Protobuf { .. } => "Protobuf from a file",
            Self::RawProtobuf => "Protobuf without a schema",
            Self::MessagePack => "MessagePack",
            Self::Cbor => "CBOR",
            Self::Command { .. } => "Decoder command",
        }
    }

    pub fn can_only_decode(&self) -> bool {
        matches!(self, Self::RawProtobuf | Self::MessagePack | Self::Cbor | Self::Command { .. })
    }
}

impl std::str::FromStr for Format {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(schema) = text.strip_prefix("avro:") {
            return Ok(Self::Avro { schema: schema.into() });
        }
        if let Some(line) = text.strip_prefix("command:").filter(|line| !line.trim().is_empty()) {
            return Ok(Self::Command { line: line.to_owned() });
        }
        if let Some(rest) = text.strip_prefix("protobuf:") {
            let (file, message) = rest.rsplit_once('#').unwrap_or((rest, ""));
            return Ok(Self::Protobuf { file: file.into(), message: message.to_owned() });
        }
        Self::PLAIN.into_iter().find(|(name, _)| *name == text).map(|(_, format)| format).ok_or_else(|| {
            format!(
                "choose {}, avro:FILE, protobuf:FILE#MESSAGE or command:COMMAND",
                Self::PLAIN.map(|(name, _)| name).join(", ")
            )
        })
    }
}
