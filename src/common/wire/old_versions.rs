//! The request versions that Kafka 4.0 dropped, and the codec with it.
//!
//! A request is rewritten as the oldest version that the codec knows, and its answer is rewritten
//! back. Fetch answers are the exception: [`super::fetch_reply`] writes every version itself.

use bytes::{BufMut, Bytes, BytesMut};
use kacrab_protocol::{read_i32, read_nullable_string, write_nullable_string, write_string};

use super::messages::*;
use super::{ApiKey, Message, WireError};

/// The version to decode and answer in, for a `version` that the codec lacks.
pub fn codec_version(key: ApiKey, version: i16) -> Option<i16> {
    let oldest = match key {
        ApiKey::Fetch => 4,
        ApiKey::Produce => 3,
        ApiKey::CreateTopics | ApiKey::OffsetCommit | ApiKey::OffsetForLeaderEpoch => 2,
        ApiKey::CreateAcls
        | ApiKey::DeleteAcls
        | ApiKey::DeleteTopics
        | ApiKey::DescribeAcls
        | ApiKey::DescribeConfigs
        | ApiKey::DescribeLogDirs
        | ApiKey::ListOffsets
        | ApiKey::OffsetFetch => 1,
        _ => 0,
    };
    (0..oldest).contains(&version).then_some(oldest)
}

const NULL_STRING: &[u8] = &[0xff; 2];
const MINUS_ONE_32: &[u8] = &[0xff; 4];
const MINUS_ONE_64: &[u8] = &[0xff; 8];
const FALSE: &[u8] = &[0];
const LITERAL_PATTERN: &[u8] = &[3];

/// The body of a request, as [`codec_version`]'s version has it.
pub fn upgrade_request(key: ApiKey, version: i16, body: Bytes) -> Result<Bytes, WireError> {
    let mut edit = Rewrite { rest: body, out: BytesMut::new() };
    match (key, version) {
        (ApiKey::Produce, _) => edit.insert(NULL_STRING),
        // No limit on the whole answer before version 3, and no isolation level.
        (ApiKey::Fetch, 3) => edit.keep(16)?.insert(FALSE),
        (ApiKey::Fetch, _) => edit.keep(12)?.insert(&i32::MAX.to_be_bytes()).insert(FALSE),
        // Drops the number of offsets wanted: the response always has a single offset.
        (ApiKey::ListOffsets, _) => edit.keep(4)?.partitions(|edit| edit.keep(12)?.skip(4))?,
        (ApiKey::OffsetCommit, 0) => edit.string()?.insert(MINUS_ONE_32).insert(&[0, 0]).insert(MINUS_ONE_64),
        // Leaves out the client's commit time.
        (ApiKey::OffsetCommit, _) => {
            edit.string()?.keep(4)?.string()?.insert(MINUS_ONE_64);
            edit.partitions(|edit| edit.keep(12)?.skip(8)?.string())?
        }
        (ApiKey::OffsetForLeaderEpoch, _) => {
            edit.partitions(|edit| edit.keep(4)?.insert(MINUS_ONE_32).keep(4))?
        }
        // Neither validateOnly nor synonyms.
        (ApiKey::CreateTopics | ApiKey::DescribeConfigs, 0) => edit.keep_rest().insert(FALSE),
        (ApiKey::DescribeAcls, _) => edit.acl()?,
        (ApiKey::CreateAcls | ApiKey::DeleteAcls, _) => edit.array(Rewrite::acl)?,
        _ => &mut edit,
    }
    .keep_rest();
    Ok(edit.out.freeze())
}

/// The body of an answer in [`codec_version`]'s version, as `version` has it.
pub fn downgrade_response(key: ApiKey, version: i16, body: Bytes) -> Result<Bytes, WireError> {
    let mut edit = Rewrite { rest: body, out: BytesMut::new() };
    // The `skip(4)` at the front or the end drops the throttle time.
    match (key, version) {
        (ApiKey::Produce, 0) => edit.partitions(|edit| edit.keep(14)?.skip(8))?.skip(4)?,
        (ApiKey::Produce, 1) => edit.partitions(|edit| edit.keep(14)?.skip(8))?,
        (ApiKey::ListOffsets, _) => edit.partitions(|edit| edit.keep(6)?.skip(8)?.offset_as_list())?,
        (ApiKey::CreateTopics, 0) => edit.skip(4)?.array(|edit| edit.string()?.keep(2)?.skip_string())?,
        (ApiKey::OffsetForLeaderEpoch, 0) => {
            edit.skip(4)?.partitions(|edit| edit.keep(6)?.skip(4)?.keep(8))?
        }
        (ApiKey::CreateTopics | ApiKey::DeleteTopics | ApiKey::OffsetForLeaderEpoch, _) => edit.skip(4)?,
        (ApiKey::DescribeConfigs, _) => edit.configs_without_sources()?,
        // Without the type of the pattern. A request of version 0 matches only literal patterns.
        (ApiKey::DescribeAcls, _) => edit
            .keep(6)?
            .string()?
            .array(|edit| edit.keep(1)?.string()?.skip(1)?.array(|edit| edit.string()?.string()?.keep(2)))?,
        (ApiKey::DeleteAcls, _) => edit.keep(4)?.array(|edit| {
            edit.keep(2)?
                .string()?
                .array(|edit| edit.keep(2)?.string()?.keep(1)?.string()?.skip(1)?.string()?.string()?.keep(2))
        })?,
        _ => &mut edit,
    }
    .keep_rest();
    Ok(edit.out.freeze())
}

/// Copies a message field by field.
struct Rewrite {
    rest: Bytes,
    out: BytesMut,
}

type Step<'a> = Result<&'a mut Rewrite, WireError>;

impl Rewrite {
    fn take(&mut self, count: usize) -> Result<Bytes, WireError> {
        if self.rest.len() < count {
            return Err(WireError::Malformed("the request is cut short"));
        }
        Ok(self.rest.split_to(count))
    }

    fn insert(&mut self, bytes: &[u8]) -> &mut Self {
        self.out.put_slice(bytes);
        self
    }

    fn keep(&mut self, count: usize) -> Step<'_> {
        let bytes = self.take(count)?;
        Ok(self.insert(&bytes))
    }

    fn keep_rest(&mut self) -> &mut Self {
        let bytes = std::mem::take(&mut self.rest);
        self.insert(&bytes)
    }

    fn skip(&mut self, count: usize) -> Step<'_> {
        self.take(count)?;
        Ok(self)
    }

    fn string(&mut self) -> Step<'_> {
        write_nullable_string(&mut self.out, read_nullable_string(&mut self.rest)?.as_ref())?;
        Ok(self)
    }

    fn skip_string(&mut self) -> Step<'_> {
        read_nullable_string(&mut self.rest)?;
        Ok(self)
    }

    fn array(&mut self, item: impl Fn(&mut Self) -> Step<'_>) -> Step<'_> {
        let count = read_i32(&mut self.rest)?;
        self.out.put_i32(count);
        for _ in 0..count {
            item(self)?;
        }
        Ok(self)
    }

    /// A list of topics, each a name and a list of partitions.
    fn partitions(&mut self, partition: impl Fn(&mut Self) -> Step<'_>) -> Step<'_> {
        self.array(|edit| edit.string()?.array(&partition))
    }

    fn acl(&mut self) -> Step<'_> {
        self.keep(1)?.string()?.insert(LITERAL_PATTERN).string()?.string()?.keep(2)
    }

    fn offset_as_list(&mut self) -> Step<'_> {
        let offset = self.take(8)?;
        Ok(if offset == MINUS_ONE_64 {
            self.insert(&0i32.to_be_bytes())
        } else {
            self.insert(&1i32.to_be_bytes()).insert(&offset)
        })
    }

    /// Version 0 says only whether a value is the default.
    fn configs_without_sources(&mut self) -> Step<'_> {
        const DEFAULT_SOURCE: i8 = 5;
        let response = DescribeConfigsResponseData::decode(&mut self.rest, 1)?;
        let out = &mut self.out;
        out.put_i32(response.throttle_time_ms);
        out.put_i32(response.results.len() as i32);
        for result in &response.results {
            out.put_i16(result.error_code);
            write_nullable_string(out, result.error_message.as_ref())?;
            out.put_i8(result.resource_type);
            write_string(out, &result.resource_name)?;
            out.put_i32(result.configs.len() as i32);
            for config in &result.configs {
                write_string(out, &config.name)?;
                write_nullable_string(out, config.value.as_ref())?;
                let is_default = config.config_source == DEFAULT_SOURCE;
                out.put_slice(&[config.read_only, is_default, config.is_sensitive].map(u8::from));
            }
        }
        Ok(self)
    }
}
