//! A record as it is read, and as it is sent.

use crate::common::wire::records::Headers;

/// Decides whether a `read_committed` consumer would see the record.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TransactionState {
    #[default]
    Committed,
    Aborted,
    /// Its transaction was not known to have ended when it was read.
    Undecided,
    /// The record is a placeholder for a whole batch that could not be decoded. Its value holds the batch's
    /// bytes.
    Unreadable(&'static str),
}

/// Whether masking rules have changed a record since it was read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Masked {
    #[default]
    No,
    Yes,
    /// A key, value or header could not be masked, and has been replaced with the reason.
    Hidden,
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
    pub transaction_state: TransactionState,
    pub masked: Masked,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Header {
    /// Meant to be UTF-8, which no broker checks.
    pub name: Vec<u8>,
    pub value: Option<Vec<u8>>,
}

/// A record borrowed from a fetched batch or from a [`Record`].
#[derive(Debug, Clone, Copy)]
pub struct RecordRef<'a> {
    pub partition: i32,
    pub offset: i64,
    pub timestamp: Option<i64>,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub transaction_state: TransactionState,
    pub masked: Masked,
    pub(super) encoded_headers: Headers<'a>,
    pub(super) listed_headers: &'a [Header],
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NewRecord {
    /// With `None`, the key decides the partition, as it does in the Java client.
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
    /// The memory that the record takes. Thousands of tiny headers take far more than their bytes.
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
            transaction_state: self.transaction_state,
            masked: self.masked,
            encoded_headers: Headers::default(),
            listed_headers: &self.headers,
        }
    }

    /// A record to send to the same partition, with the same timestamp.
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

    #[inline]
    pub fn has_headers(&self) -> bool {
        !self.encoded_headers.is_empty() || !self.listed_headers.is_empty()
    }

    /// The value of the last header with this name, which is the one that Kafka's clients use.
    pub fn last_header(&self, name: &str) -> Option<Option<&'a [u8]>> {
        self.headers().filter(|(known, _)| *known == name.as_bytes()).last().map(|(_, value)| value)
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
            transaction_state: self.transaction_state,
            masked: self.masked,
        }
    }
}

impl NewRecord {
    pub fn size_bytes(&self) -> usize {
        size_of_parts(&self.key, &self.value, &self.headers)
    }
}
