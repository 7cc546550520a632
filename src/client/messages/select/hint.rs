//! Noticing a jq expression that looks for a field of the value at the top of the message.

use std::fmt;

use super::decoders::Decoders;
use crate::client::kafka::RecordRef;
use crate::client::payload::{Data, FieldPath, Members, Projection, Step};

/// The members of the line that an expression is given.
const LINE_MEMBERS: [&str; 13] = [
    "topic",
    "partition",
    "offset",
    "timestamp",
    "key",
    "key_base64",
    "key_error",
    "value",
    "value_base64",
    "value_error",
    "headers",
    "transaction",
    "unreadable",
];

/// How many records of each group are decoded to look for the field.
const SAMPLE_RECORDS: usize = 8;

/// The expression reads `.name`, which is always null.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hint {
    name: String,
    /// The jq text that reaches something of that name, if a message was seen to have it.
    pub meant: Option<String>,
}

fn path(names: &[&str]) -> String {
    FieldPath(names.iter().map(|name| Step::Field((*name).to_owned())).collect()).to_string()
}

impl Hint {
    pub(super) fn find(
        projection: &Projection,
        decoders: &Decoders,
        records: &[RecordRef<'_>],
    ) -> Option<Self> {
        let name = projection.field_names().find(|name| !LINE_MEMBERS.contains(name))?;
        let has_field = |data: Data<'_>| match data {
            Data::Json(json) => Members::parse(&json).is_ok_and(|members| members.get(name).is_some()),
            _ => false,
        };
        let sample = || records.iter().step_by(records.len().div_ceil(SAMPLE_RECORDS).max(1));
        let meant = if sample().any(|record| has_field(decoders.value_of(record).data)) {
            Some(path(&["value", name]))
        } else if sample().any(|record| has_field(decoders.key.decode_record(record).data)) {
            Some(path(&["key", name]))
        } else {
            let is_header = sample().any(|record| record.last_header(name).is_some());
            is_header.then(|| format!("(.headers | from_entries){}", path(&[name])))
        };
        Some(Self { name: name.to_owned(), meant })
    }

    /// The expression with the path that was meant. `None` if the path cannot be found in its text.
    pub fn corrected(&self, expression: &str) -> Option<String> {
        // A string is matched only to be skipped. A dot after a name or a bracket continues another path.
        let pattern = format!(r#""(?:[^"\\]|\\.)*"|(^|[^\w\])"?.])\.{}\b"#, regex::escape(&self.name));
        let meant = self.meant.as_ref()?;
        let corrected =
            regex::Regex::new(&pattern).ok()?.replace_all(expression, |found: &regex::Captures<'_>| {
                found
                    .get(1)
                    .map_or_else(|| found[0].to_owned(), |before| format!("{}{meant}", before.as_str()))
            });
        (corrected != expression).then(|| corrected.into_owned())
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let typed = path(&[&self.name]);
        let typed = if typed.starts_with('.') { typed } else { format!(".{typed}") };
        match &self.meant {
            Some(meant) => write!(out, "There is no {typed}. Did you mean {meant}?"),
            None => write!(
                out,
                "A message has no {typed}. Paths begin with .value, .key, .headers, .partition, .offset or .timestamp."
            ),
        }
    }
}

#[test]
fn only_the_path_itself_is_corrected() {
    let hint = Hint { name: "status".into(), meant: Some(".value.status".into()) };
    assert_eq!(
        hint.corrected(r#".status == "a .status" or (.status|length) > .value.a.status + .status_code"#)
            .unwrap(),
        r#".value.status == "a .status" or (.value.status|length) > .value.a.status + .status_code"#
    );
    assert_eq!(hint.corrected(r#".["status"]"#), None);
}
