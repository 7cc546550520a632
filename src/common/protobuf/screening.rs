//! Refuses input that would crash the Protobuf compiler. The compiler works out an option's value by a recursion that
//! it does not bound, and panics on a descriptor that uses editions.

use prost_reflect::{DynamicMessage, ReflectMessage, Value};
use prost_types::FileDescriptorProto;

use crate::common::limits::SCHEMA_DEPTH_MAX;

const USES_EDITIONS: &str =
    "it uses editions, which Hubdeck cannot compile. Write it with syntax = \"proto3\" or \"proto2\".";

/// Each bracket is a level, and so is each dot of a name.
pub fn check_text(text: &str) -> Result<(), String> {
    if first_statement(text).starts_with("edition") {
        return Err(USES_EDITIONS.to_owned());
    }
    let (mut brackets, mut dots, mut rest) = (0_usize, 0, text.as_bytes());
    while let Some((&byte, after)) = rest.split_first() {
        match byte {
            b'{' | b'[' | b'<' => brackets += 1,
            b'}' | b']' | b'>' => brackets = brackets.saturating_sub(1),
            b'.' => dots += 1,
            b';' | b',' | b'=' | b':' => dots = 0,
            _ => {}
        }
        if brackets.max(dots) > SCHEMA_DEPTH_MAX {
            return Err(format!("it nests more than {SCHEMA_DEPTH_MAX} levels deep."));
        }
        rest = &after[quoted_length(byte, after).unwrap_or(after.len())..];
    }
    Ok(())
}

/// The text from its first word that is not in a comment.
fn first_statement(text: &str) -> &str {
    let mut rest = text.trim_start_matches('\u{feff}').trim_start();
    while let Some(after) = rest.strip_prefix('/') {
        rest = after[quoted_length(b'/', after.as_bytes()).unwrap_or(after.len())..].trim_start();
    }
    rest
}

/// How much of `after` belongs to a string or comment that `first` opens. `None` if that never ends.
fn quoted_length(first: u8, after: &[u8]) -> Option<usize> {
    match (first, after.first()) {
        (b'/', Some(b'/')) | (b'#', _) => after.iter().position(|byte| *byte == b'\n'),
        (b'/', Some(b'*')) => after[1..].windows(2).position(|pair| pair == b"*/").map(|at| at + 3),
        (b'"' | b'\'', _) => {
            let mut is_escaped = false;
            let end = after.iter().position(|byte| {
                let was_escaped = is_escaped;
                is_escaped = !was_escaped && *byte == b'\\';
                !was_escaped && *byte == first
            });
            end.map(|at| at + 1)
        }
        _ => Some(0),
    }
}

/// Decoding is bounded. But a descriptor can hold options as text, which no compiler leaves in one.
pub fn check_descriptor(bytes: &[u8]) -> Result<(), String> {
    let file = DynamicMessage::decode(FileDescriptorProto::default().descriptor(), bytes)
        .map_err(|error| format!("it is neither .proto text nor a descriptor in base64: {error}."))?;
    if file.get_field_by_name("syntax").is_some_and(|syntax| syntax.as_str() == Some("editions")) {
        return Err(USES_EDITIONS.to_owned());
    }
    let file = Value::Message(file);
    let mut pending = vec![&file];
    while let Some(value) = pending.pop() {
        match value {
            Value::Message(message) if message.descriptor().name() == "UninterpretedOption" => {
                return Err(
                    "the descriptor has options that were not compiled. Send its .proto text.".to_owned()
                );
            }
            Value::Message(message) => pending.extend(message.fields().map(|(_, value)| value)),
            Value::List(items) => pending.extend(items),
            _ => {}
        }
    }
    Ok(())
}
