//! A record as it is read, and as it is sent.

use crate::wire::records::Headers;

/// Whether a consumer of committed records would see it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Standing {
    #[default]
    Committed,
    Aborted,
    /// Its transaction was not known to have ended when it was read.
    Undecided,
    /// It stands for a whole batch that could not be opened, whose bytes are its value.
    Unreadable(&'static str),
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Record {
    pub partition: i32,
    pub offset: i64,
    pub timestamp: Option<i64>,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    /// In order, repeats included.
    pub headers: Vec<Header>,
    pub standing: Standing,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Header {
    /// Meant to be UTF-8, which no broker checks.
    pub name: Vec<u8>,
    pub value: Option<Vec<u8>>,
}

/// A record where it lies, in a fetched batch or in a [`Record`].
#[derive(Debug, Clone, Copy)]
pub struct RecordRef<'a> {
    pub partition: i32,
    pub offset: i64,
    pub timestamp: Option<i64>,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub standing: Standing,
    pub(super) encoded_headers: Headers<'a>,
    pub(super) listed_headers: &'a [Header],
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NewRecord {
    /// `None` lets the key choose, as it does in Java.
    pub partition: Option<i32>,
    /// `None` is now, and -1 is no timestamp at all.
    pub timestamp: Option<i64>,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<Header>,
}

fn size_of_parts(key: &Option<Vec<u8>>, value: &Option<Vec<u8>>, headers: &[Header]) -> usize {
    let size = |bytes: &Option<Vec<u8>>| bytes.as_ref().map_or(0, Vec::len);
    size(key)
        + size(value)
        + headers.iter().map(|header| header.name.len() + size(&header.value)).sum::<usize>()
}

impl Record {
    /// What it costs to hold. Thousands of tiny headers cost far more than their bytes.
    pub fn memory_bytes(&self) -> usize {
        const HEADER_OVERHEAD: usize = 112;
        self.size_bytes() + self.headers.len() * HEADER_OVERHEAD
    }

    pub fn size_bytes(&self) -> usize {
        size_of_parts(&self.key, &self.value, &self.headers)
    }

    pub fn borrowed(&self) -> RecordRef<'_> {
        RecordRef {
            partition: self.partition,
            offset: self.offset,
            timestamp: self.timestamp,
            key: self.key.as_deref(),
            value: self.value.as_deref(),
            standing: self.standing,
            encoded_headers: Headers::default(),
            listed_headers: &self.headers,
        }
    }

    /// The same again, in the same partition and with the same timestamp.
    pub fn into_exact_copy(self) -> NewRecord {
        NewRecord {
            partition: Some(self.partition),
            timestamp: Some(self.timestamp.unwrap_or(-1)),
            key: self.key,
            value: self.value,
            headers: self.headers,
        }
    }
}

impl<'a> RecordRef<'a> {
    pub fn headers(&self) -> impl Iterator<Item = (&'a [u8], Option<&'a [u8]>)> + use<'a> {
        let listed = self.listed_headers.iter().map(|header| (&header.name[..], header.value.as_deref()));
        self.encoded_headers.chain(listed)
    }

    pub fn owned(&self) -> Record {
        let header = |(name, value): (&[u8], Option<&[u8]>)| Header {
            name: name.to_vec(),
            value: value.map(<[u8]>::to_vec),
        };
        Record {
            partition: self.partition,
            offset: self.offset,
            timestamp: self.timestamp,
            key: self.key.map(<[u8]>::to_vec),
            value: self.value.map(<[u8]>::to_vec),
            headers: self.headers().map(header).collect(),
            standing: self.standing,
        }
    }
}

impl NewRecord {
    pub fn size_bytes(&self) -> usize {
        size_of_parts(&self.key, &self.value, &self.headers)
    }
}
