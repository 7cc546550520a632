//! The body of a produce request. It may be large, so nothing in it is parsed into a general JSON tree.

use std::fmt;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde::de::{Error, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::media::BINARY_ONLY;
use crate::common::limits::REST_RECORDS_MAX;
use crate::server::gateway::call::Call;
use crate::server::gateway::error::ApiError;
use crate::server::gateway::kafka::NewRecord;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A record, with the partition that it asks for.
pub type Addressed = (Option<i32>, NewRecord);

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow, deserialize_with = "counted")]
    records: Vec<SentRecord<'a>>,
    key_schema: Option<IgnoredAny>,
    key_schema_id: Option<IgnoredAny>,
    value_schema: Option<IgnoredAny>,
    value_schema_id: Option<IgnoredAny>,
}

/// Strict, since a misspelled `value` would store a tombstone.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SentRecord<'a> {
    #[serde(borrow)]
    key: Option<&'a RawValue>,
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    partition: Option<i32>,
}

/// Stops at the first record too many.
fn counted<'de, D: Deserializer<'de>, T: Deserialize<'de>>(list: D) -> Result<Vec<T>, D::Error> {
    struct Counted<T>(Vec<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Counted<T> {
        type Value = Vec<T>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(formatter, "a list of 1 to {REST_RECORDS_MAX} records")
        }

        fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Vec<T>, A::Error> {
            while self.0.len() <= REST_RECORDS_MAX
                && let Some(record) = list.next_element()?
            {
                self.0.push(record);
            }
            match self.0.len() {
                1..=REST_RECORDS_MAX => Ok(self.0),
                count => Err(A::Error::invalid_length(count, &self)),
            }
        }
    }
    list.deserialize_seq(Counted(Vec::new()))
}

pub fn parse(call: &Call) -> Result<Vec<Addressed>, ApiError> {
    let body: Body<'_> = call.json()?;
    if [body.key_schema, body.key_schema_id, body.value_schema, body.value_schema_id]
        .iter()
        .any(Option::is_some)
    {
        return Err(ApiError::new(422, format!("The body has a schema. {BINARY_ONLY}"))
            .with_summary("The body has a schema, and only the binary format is supported"));
    }
    let record = |(at, sent): (usize, SentRecord<'_>)| {
        let field = |name: &str, json: Option<&RawValue>| {
            json.map(decode).transpose().map_err(|fault| {
                ApiError::new(422, format!("records[{at}].{name} {fault}"))
                    .with_summary("A key or value is not a string in base64")
            })
        };
        Ok((sent.partition, NewRecord { key: field("key", sent.key)?, value: field("value", sent.value)? }))
    };
    body.records.into_iter().enumerate().map(record).collect()
}

fn decode(json: &RawValue) -> Result<Vec<u8>, String> {
    let mut text: String =
        serde_json::from_str(json.get()).map_err(|_| format!("is not a string. {BINARY_ONLY}"))?;
    // MIME encoders, and the base64 command, break their lines.
    text.retain(|letter| letter != '\r' && letter != '\n');
    BASE64
        .decode(text)
        .map_err(|error| format!("is not base64: {}.", error.to_string().trim_end_matches('.')))
}
