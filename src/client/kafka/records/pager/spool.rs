//! Records that wait for their turn in a merge: in memory while there is room, and otherwise in a
//! temporary file that has no name. Fetching them again would cost a whole batch each time.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::rc::Rc;

use crate::client::kafka::records::record::{Masked, Record, RecordRef, TransactionState};
use crate::common::limits::PAGE_BYTES_MAX;
use crate::common::wire::batch::BatchHeader;
use crate::common::wire::records::{Records, put_record_with_headers};

#[derive(Clone, Default)]
pub struct Spool(Rc<RefCell<Storage>>);

#[derive(Default)]
struct Storage {
    memory_bytes: usize,
    file: Option<File>,
    file_bytes: u64,
    /// The starts of unused blocks of the file, by their size, which is a power of two.
    free: HashMap<usize, Vec<u64>>,
}

/// Records that were stored together. Their space is free once the last of them is dropped.
struct StoredGroup {
    spool: Spool,
    place: Place,
    /// The states of the records that are not committed, by their position.
    transaction_states: HashMap<u32, TransactionState>,
}

enum Place {
    Memory(Box<[u8]>),
    Block { start: u64, size: usize },
}

pub struct Stored {
    pub offset: i64,
    masked: Masked,
    group: Rc<StoredGroup>,
    position: u32,
    length: u32,
}

impl Spool {
    pub fn store(&self, records: &[&RecordRef<'_>]) -> io::Result<Vec<Stored>> {
        let (mut bytes, mut transaction_states, mut spans) = (Vec::new(), HashMap::new(), Vec::new());
        for record in records {
            let (position, headers) = (bytes.len() as u32, Vec::from_iter(record.headers()));
            let timestamp = record.timestamp.unwrap_or(-1);
            put_record_with_headers(&mut bytes, 0, timestamp, record.key, record.value, headers.into_iter());
            transaction_states.extend(
                (record.transaction_state != TransactionState::Committed)
                    .then_some((position, record.transaction_state)),
            );
            spans.push((record.offset, record.masked, position, bytes.len() as u32 - position));
        }
        let place = self.0.borrow_mut().put(bytes)?;
        let group = Rc::new(StoredGroup { spool: self.clone(), place, transaction_states });
        let stored = |(offset, masked, position, length)| Stored {
            offset,
            masked,
            group: group.clone(),
            position,
            length,
        };
        Ok(spans.into_iter().map(stored).collect())
    }
}

impl Storage {
    fn put(&mut self, bytes: Vec<u8>) -> io::Result<Place> {
        if self.memory_bytes + bytes.len() <= PAGE_BYTES_MAX {
            self.memory_bytes += bytes.len();
            return Ok(Place::Memory(bytes.into()));
        }
        let size = bytes.len().next_power_of_two();
        let start = self.free.entry(size).or_default().pop().unwrap_or(self.file_bytes);
        self.file_bytes = self.file_bytes.max(start + size as u64);
        self.file_at(start)?.write_all(&bytes)?;
        Ok(Place::Block { start, size })
    }

    fn file_at(&mut self, position: u64) -> io::Result<&mut File> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let file = self.file.insert(file);
        file.seek(SeekFrom::Start(position))?;
        Ok(file)
    }
}

impl Drop for StoredGroup {
    fn drop(&mut self) {
        let mut storage = self.spool.0.borrow_mut();
        match self.place {
            Place::Memory(ref bytes) => storage.memory_bytes -= bytes.len(),
            Place::Block { start, size } => storage.free.entry(size).or_default().push(start),
        }
    }
}

impl Stored {
    pub fn load(&self, partition: i32) -> io::Result<Record> {
        let mut read = Vec::new();
        let bytes = match &self.group.place {
            Place::Memory(bytes) => &bytes[self.position as usize..][..self.length as usize],
            Place::Block { start, .. } => {
                read.resize(self.length as usize, 0);
                let mut storage = self.group.spool.0.borrow_mut();
                storage.file_at(start + u64::from(self.position))?.read_exact(&mut read)?;
                &read
            }
        };
        let mut header = BatchHeader::default();
        (header.record_count, header.base_timestamp) = (1, 0);
        let record =
            Records::new(&header, bytes).next().and_then(Result::ok).ok_or(io::ErrorKind::InvalidData)?;
        let record = RecordRef {
            partition,
            offset: self.offset,
            timestamp: Some(record.timestamp).filter(|timestamp| *timestamp != -1),
            key: record.key,
            value: record.value,
            transaction_state: self.group.transaction_states.get(&self.position).copied().unwrap_or_default(),
            masked: self.masked,
            encoded_headers: record.headers,
            listed_headers: &[],
        };
        Ok(record.owned())
    }
}

#[test]
fn records_come_back_whole_from_the_file_and_its_space_is_used_again() {
    let record = |offset: i64| Record {
        partition: 3,
        offset,
        timestamp: Some(offset - 10).filter(|timestamp| *timestamp != -1),
        value: Some(vec![offset as u8; PAGE_BYTES_MAX / 8]),
        headers: vec![crate::client::kafka::records::record::Header { name: b"trace".to_vec(), value: None }],
        transaction_state: if offset % 2 == 0 {
            TransactionState::Committed
        } else {
            TransactionState::Aborted
        },
        ..Record::default()
    };
    let spool = Spool::default();
    let fill = || {
        let stored = (0..12).flat_map(|offset| spool.store(&[&record(offset).borrowed()]).unwrap());
        assert!(Vec::from_iter(stored).iter().all(|stored| stored.load(3).unwrap() == record(stored.offset)));
        spool.0.borrow().file_bytes
    };
    let file_bytes = fill();
    assert!(file_bytes > 0 && fill() == file_bytes);
}
