//! The message types of a file, each with the indexes that name it in Confluent's wire format.

use prost::encoding::encode_varint;
use prost_reflect::MessageDescriptor;

use super::ProtoSchema;

impl ProtoSchema {
    /// Full names, in the file's order.
    pub fn message_types(&self) -> Vec<(String, Vec<u8>)> {
        let mut found = Vec::new();
        collect(self.file.messages().collect(), &[], self.declares_map_entries, &mut found);
        found
    }

    /// The full name of the message type that these indexes name.
    pub fn message_name(&self, indexes: &[u8]) -> Option<String> {
        Some(self.message_at(indexes).ok()?.0.full_name().to_owned())
    }
}

/// Confluent's serializers count the entry types of maps only if the text declares them.
fn collect(
    messages: Vec<MessageDescriptor>,
    parent: &[usize],
    counts_entries: bool,
    found: &mut Vec<(String, Vec<u8>)>,
) {
    let counted = messages.into_iter().filter(|message| counts_entries || !message.is_map_entry());
    for (at, message) in counted.enumerate().filter(|(_, message)| !message.is_map_entry()) {
        let (path, mut bytes) = ([parent, &[at]].concat(), Vec::new());
        // The path to the first message is written as an empty one.
        let written = if path == [0] { &[] } else { &path[..] };
        for number in [written.len()].iter().chain(written) {
            encode_varint(*number as u64 * 2, &mut bytes);
        }
        found.push((message.full_name().to_owned(), bytes));
        collect(message.child_messages().collect(), &path, counts_entries, found);
    }
}
