//! Keys, values and headers: decoded, encoded and searched, without changing what they say.

mod avro;
mod binary_json;
mod children;
mod command;
mod coordinator;
mod decode;
mod diff;
mod document;
mod encode;
mod format;
mod framing;
mod jq;
mod json;
mod json_schema;
mod number;
mod path;
mod pattern;
mod preview;
mod protobuf;
mod readable;
#[cfg(test)]
mod reading_tests;
mod sample;
mod schema_cache;
mod schemas;
mod structure;
mod template;

pub use avro::{AvroSchema, branch_name as avro_branch_name, to_digits as decimal_digits};
#[cfg(any(test, fuzzing))]
pub use children::check_children;
pub use children::{for_each_child, unquoted};
pub use decode::{Data, Decoded, Decoder};
pub use diff::{DiffLine, LineChange, diff, diff_as_written};
pub use document::Document;
pub use encode::{Encoder, parse_hex};
pub use format::Format;
pub use framing::{Framed, SchemaId, Side};
pub use jq::{Expression, JqOutcome, Process, Projection, serve_jq};
pub use json::{Members, Token, items as json_items, push_string, tokens, with_plain_letters};
pub use json_schema::{JsonSchema, Keywords};
pub use number::Number;
pub use path::{FieldPath, Step};
pub use pattern::{ExpressionError, Pattern};
pub use preview::{Preview, as_text, hex, hex_line, preview};
pub use protobuf::ProtoSchema;
pub use protobuf::{message_names, unpack as unpack_any};
pub use readable::{Readable, with_readable_values};
pub use schema_cache::{FetchError, Schemas};
pub use schemas::{Schema, SchemaKind, SchemaText, schema_id};
pub use structure::Structure;
pub use template::Template;
