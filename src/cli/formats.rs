//! The options that say how records are decoded.

use crate::client::messages::Formats;
use crate::client::payload::Format;

#[derive(clap::Args, serde::Serialize)]
pub struct FormatArgs {
    /// How to decode keys, if the guess is wrong: text, json, hex, int64, uuid, registry, avro:FILE,
    /// protobuf:FILE#MESSAGE, msgpack, cbor, command:COMMAND and more
    #[arg(long, value_name = "FORMAT")]
    key_format: Option<Format>,
    /// How to decode values. The choices are the same as for --key-format
    #[arg(long, value_name = "FORMAT")]
    value_format: Option<Format>,
}

impl FormatArgs {
    pub fn formats(&self) -> Formats {
        Formats {
            key: self.key_format.clone().unwrap_or_default(),
            value: self.value_format.clone().unwrap_or_default(),
        }
    }
}
