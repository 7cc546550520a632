//! Putting any number of hits in order of time, in bounded memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use crate::client::kafka::RecordRef;

/// A hit's place in a trace. A record without a timestamp comes first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub timestamp: Option<i64>,
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
}

impl Moment {
    pub fn of(topic: &str, record: &RecordRef<'_>) -> Self {
        let RecordRef { timestamp, partition, offset, .. } = *record;
        Self { timestamp, topic: topic.to_owned(), partition, offset }
    }
}

type Line = (Moment, Vec<u8>);

/// Whenever the lines in memory reach a size, they are sorted and written to a temporary file as a run.
pub struct SortedLines {
    lines: Vec<Line>,
    memory_bytes: usize,
    memory_bytes_max: usize,
    /// Has no name, so it is gone when the process ends.
    file: Option<File>,
    runs: Vec<Range<u64>>,
}

impl SortedLines {
    pub fn new(memory_bytes_max: usize) -> Self {
        Self { lines: Vec::new(), memory_bytes: 0, memory_bytes_max, file: None, runs: Vec::new() }
    }

    pub fn push(&mut self, moment: Moment, line: Vec<u8>) -> io::Result<()> {
        self.memory_bytes += 2 * size_of::<Line>() + moment.topic.len() + line.capacity();
        self.lines.push((moment, line));
        if self.memory_bytes >= self.memory_bytes_max { self.write_run() } else { Ok(()) }
    }

    fn write_run(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            absent => absent.insert(tempfile::tempfile()?),
        };
        let (start, mut out) = (file.stream_position()?, BufWriter::new(file));
        self.lines.sort_unstable();
        self.lines.drain(..).try_for_each(|line| write_line(&mut out, &line))?;
        self.runs.push(start..out.stream_position()?);
        self.memory_bytes = 0;
        Ok(())
    }

    /// Hands over every line, the earliest first.
    pub fn drain(mut self, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        if self.file.is_some() {
            self.write_run()?;
        }
        let Some(file) = &self.file else {
            self.lines.sort_unstable();
            return self.lines.iter().try_for_each(|(_, line)| take(line));
        };
        let mut runs =
            Vec::from_iter(self.runs.into_iter().map(|unread| BufReader::new(Run { file, unread })));
        let mut heads = BinaryHeap::new();
        for (index, run) in runs.iter_mut().enumerate() {
            heads.extend(read_head(run)?.map(|head| Reverse((head, index))));
        }
        while let Some(Reverse(((_, length), index))) = heads.pop() {
            take(&read_bytes(&mut runs[index], length)?)?;
            heads.extend(read_head(&mut runs[index])?.map(|head| Reverse((head, index))));
        }
        Ok(())
    }
}

/// Reads a part of a file that other runs read too.
struct Run<'a> {
    file: &'a File,
    unread: Range<u64>,
}

impl Read for Run<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.seek(SeekFrom::Start(self.unread.start))?;
        let count = self.file.take(self.unread.end - self.unread.start).read(buffer)?;
        self.unread.start += count as u64;
        Ok(count)
    }
}

/// Kafka's own number for a record without a timestamp.
const NO_TIMESTAMP: i64 = -1;

fn write_line(out: &mut impl Write, (moment, line): &Line) -> io::Result<()> {
    let Moment { timestamp, topic, partition, offset } = moment;
    let numbers = [
        timestamp.unwrap_or(NO_TIMESTAMP),
        (*partition).into(),
        *offset,
        topic.len() as i64,
        line.len() as i64,
    ];
    [numbers.map(i64::to_le_bytes).as_flattened(), topic.as_bytes(), line]
        .iter()
        .try_for_each(|bytes| out.write_all(bytes))
}

/// The next line's moment and length. The line itself stays in the file until its turn.
fn read_head(run: &mut BufReader<Run<'_>>) -> io::Result<Option<(Moment, usize)>> {
    if run.buffer().is_empty() && run.get_ref().unread.is_empty() {
        return Ok(None);
    }
    let mut numbers = [[0; 8]; 5];
    run.read_exact(numbers.as_flattened_mut())?;
    let [timestamp, partition, offset, topic_length, length] = numbers.map(i64::from_le_bytes);
    let topic = String::from_utf8(read_bytes(run, topic_length as usize)?).map_err(io::Error::other)?;
    let timestamp = (timestamp != NO_TIMESTAMP).then_some(timestamp);
    Ok(Some((Moment { timestamp, topic, partition: partition as i32, offset }, length as usize)))
}

fn read_bytes(run: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    run.read_exact(&mut bytes).map(|()| bytes)
}

#[test]
fn lines_come_out_in_order_whether_or_not_they_fit_in_memory() {
    let moment = |number: i64| Moment {
        timestamp: (number % 7 != 0).then_some(number * 31 % 50),
        topic: format!("topic-{}", number % 3),
        partition: (number % 2) as i32,
        offset: number,
    };
    let line = |moment: &Moment| format!("{moment:?}").repeat(1 + moment.offset as usize % 200).into_bytes();
    let mut expected = Vec::from_iter((0..500).map(moment));
    expected.sort();
    for memory_bytes_max in [1, 100_000, usize::MAX] {
        let (mut sorted, mut lines) = (SortedLines::new(memory_bytes_max), Vec::new());
        (0..500).map(moment).for_each(|moment| sorted.push(moment.clone(), line(&moment)).unwrap());
        assert_eq!(sorted.runs.is_empty(), memory_bytes_max == usize::MAX);
        let take = |line: &[u8]| {
            lines.push(line.to_vec());
            Ok(())
        };
        sorted.drain(take).unwrap();
        assert!(lines.into_iter().eq(expected.iter().map(line)), "{memory_bytes_max}");
    }
}
