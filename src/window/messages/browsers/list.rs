//! One topic's list of messages. The list is a window on the query's result, with a cursor at each end. When
//! a row is evicted, the cursor at that end moves back so that the row can be loaded again.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::Duration;

use uuid::Uuid;

use super::hits::Rank;
use super::inspection::Inspection;
use super::timeline::TimelineState;
use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, Cursor, Gaps, Progress, Topic, describe_stops};
use crate::client::messages::{Query, Row, ScanStats, Selection};
use crate::client::payload::Pattern;
use crate::client::timeline::TimeCounts;
use crate::common::limits::{HITS_MAX, ROWS_BYTES_MAX, ROWS_MAX};
use crate::window::console::{ClusterKey, Job};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    Top,
    Bottom,
}

/// The progress and outcome of a search.
#[derive(Debug, Clone, Default)]
pub struct Scan {
    pub stats: ScanStats,
    pub elapsed: Duration,
    /// The times of all hits, listed or not.
    pub times: Option<TimeCounts>,
    /// True during the first of the two passes that "Latest per key" needs.
    pub is_finding_keys: bool,
    pub is_finished: bool,
    /// For each earlier page of hits: the rank of its last hit, and the number of hits.
    pub(super) earlier: Vec<(Rank, usize)>,
}

impl Scan {
    pub fn hits_above(&self) -> usize {
        self.earlier.iter().map(|(_, count)| count).sum()
    }
}

pub struct Browser {
    pub id: Uuid,
    pub topic: String,
    pub query: Query,
    /// In the query's order.
    pub rows: VecDeque<Arc<Row>>,
    /// Rows added at the top minus rows removed there, so that the list can keep its scroll position.
    pub top_shift: i64,
    /// Live has paused, since the list is full and the user is reading it.
    pub is_paused_for_room: bool,
    pub is_live: bool,
    /// The user is reading rows that new ones must not push out.
    pub is_held: bool,
    /// The number of messages that arrived too fast to be listed.
    pub skipped: u64,
    pub failure: Option<ClusterError>,
    pub inspection: Option<Inspection>,
    /// Changes whenever the rows are replaced.
    pub generation: Uuid,
    pub scan: Option<Scan>,
    /// What is missing from the listed range.
    pub gaps: Gaps,
    /// The progress of a page that is slow to load.
    pub progress: Option<Progress>,
    /// The user has stopped a page from loading.
    pub is_stopped: bool,
    pub timeline: TimelineState,

    pub(super) cluster_key: ClusterKey,
    pub(super) client: Weak<Cluster>,
    /// The topic's id and partition count. If either changes, reading starts over.
    pub(super) shape: (Uuid, usize),
    pub(super) size_bytes: usize,
    /// The tail has begun to push rows out at the bottom.
    pub(super) is_at_capacity: bool,
    /// `None` until the first rows have come.
    pub(super) source: Option<Source>,
    /// Open the first row in the inspector as soon as it has loaded.
    pub(super) inspects_first_row: bool,
    pub(super) read_job: Option<Job>,
    pub(super) tail_job: Option<Job>,
}

pub(super) struct Source {
    pub selection: Selection,
    pub above: Cursor,
    pub below: Cursor,
}

impl Source {
    pub fn new(selection: Selection) -> Self {
        Self { above: selection.cursor.reversed(), below: selection.cursor.clone(), selection }
    }

    pub fn cursor(&mut self, end: End) -> &mut Cursor {
        if end == End::Top { &mut self.above } else { &mut self.below }
    }
}

impl Browser {
    pub(super) fn new(
        cluster_key: ClusterKey,
        client: Weak<Cluster>,
        topic: String,
        shape: (Uuid, usize),
    ) -> Self {
        Self {
            id: Uuid::new_v4(),
            topic,
            query: Query::default(),
            rows: VecDeque::new(),
            top_shift: 0,
            is_paused_for_room: false,
            // A production topic can be very busy, so Live starts turned off for a remote cluster.
            is_live: cluster_key.capabilities().is_local,
            is_held: false,
            skipped: 0,
            failure: None,
            inspection: None,
            generation: Uuid::nil(),
            scan: None,
            gaps: Gaps::default(),
            progress: None,
            is_stopped: false,
            timeline: TimelineState::default(),
            cluster_key,
            client,
            shape,
            size_bytes: 0,
            is_at_capacity: false,
            source: None,
            inspects_first_row: false,
            read_job: None,
            tail_job: None,
        }
    }

    pub fn is_loading(&self) -> bool {
        self.read_job.is_some()
    }

    pub fn has_more(&self, end: End) -> bool {
        match (&self.scan, &self.source, end) {
            (Some(scan), _, End::Top) => !scan.earlier.is_empty(),
            (Some(scan), _, End::Bottom) => {
                scan.is_finished && scan.stats.hits > (scan.hits_above() + self.rows.len()) as u64
            }
            (None, Some(source), End::Top) => source.above.has_more(),
            (None, Some(source), End::Bottom) => source.below.has_more(),
            (None, None, _) => false,
        }
    }

    pub fn format_problem(&self) -> Option<String> {
        Some(format!(
            "The chosen format cannot be used: {}.",
            self.source.as_ref()?.selection.decoders.setup_error()?
        ))
    }

    /// Whether the row comes after an open transaction, so that `read_committed` consumers cannot see it yet.
    pub fn is_held_back(&self, row: &Row) -> bool {
        let stop = self.source.as_ref().and_then(|source| source.above.stops.get(&row.record.partition));
        stop.is_some_and(|stop| row.record.offset >= *stop)
    }

    /// Describes the messages that open transactions hide, and the consumers that they block.
    pub fn open_transactions(&self) -> Option<String> {
        let stops = describe_stops(&self.source.as_ref()?.above.stops)?;
        Some(self.gaps.describe_undecided().map_or(stops.clone(), |undecided| format!("{undecided} {stops}")))
    }

    /// Keeps the rows so far.
    pub(super) fn stop_reading(&mut self) {
        (self.read_job, self.is_stopped) = (None, self.is_loading());
    }

    /// An upper bound on the number of messages that have arrived since Live paused.
    pub fn newer_count(&self, topic: &Topic) -> u64 {
        let ends = topic
            .partitions
            .iter()
            .filter_map(|partition| Some((partition.number, partition.offsets.as_ref()?.end)));
        self.source
            .as_ref()
            .map_or(0, |source| ends.map(|(partition, end)| source.above.distance_to(partition, end)).sum())
    }

    /// The pattern to highlight in the rows.
    pub fn pattern(&self) -> Option<&Pattern> {
        self.source.as_ref()?.selection.pattern()
    }

    pub fn index_of(&self, position: (i32, i64)) -> Option<usize> {
        self.rows.iter().position(|row| row.position() == position)
    }

    pub(super) fn clear(&mut self) {
        self.rows.clear();
        self.gaps = Gaps::default();
        (self.size_bytes, self.skipped, self.is_at_capacity, self.is_paused_for_room) = (0, 0, false, false);
        self.generation = Uuid::new_v4();
    }

    pub(super) fn pause_for_room(&mut self) {
        self.is_paused_for_room |= self.is_tailing();
        (self.is_live, self.tail_job) = (false, None);
    }

    pub(super) fn has_room_for(&self, rows: usize, size_bytes: usize) -> bool {
        let count = self.rows.len() + rows;
        count <= 1
            || count <= if self.scan.is_some() { HITS_MAX } else { ROWS_MAX }
                && self.size_bytes + size_bytes <= ROWS_BYTES_MAX
    }

    /// Adds rows, the nearest first, and makes room at the other end.
    pub(super) fn extend(&mut self, end: End, rows: impl IntoIterator<Item = Arc<Row>>) {
        for row in rows {
            self.size_bytes += row.memory_bytes();
            self.top_shift += i64::from(end == End::Top);
            if end == End::Top { self.rows.push_front(row) } else { self.rows.push_back(row) }
        }
        while !self.has_room_for(0, 0) {
            self.evict_row(if end == End::Top { End::Bottom } else { End::Top });
        }
    }

    /// Takes the row at this end out of the list.
    pub(super) fn evict_row(&mut self, end: End) {
        let Some(row) = (if end == End::Top { self.rows.pop_front() } else { self.rows.pop_back() }) else {
            return;
        };
        self.size_bytes -= row.memory_bytes();
        if let Some(source) = &mut self.source {
            source.cursor(end).rewind_to(row.record.partition, row.record.offset);
        }
        match end {
            End::Top => {
                self.top_shift -= 1;
                self.pause_for_room();
            }
            // Cancel any page that is loading, because it would no longer follow the last row.
            End::Bottom => (self.read_job, self.is_at_capacity) = (None, true),
        }
    }

    /// Removes the rows that were deleted by retention or by emptying the topic.
    pub(super) fn drop_before(&mut self, firsts: &std::collections::BTreeMap<i32, i64>) {
        let count = self.rows.len();
        self.rows
            .retain(|row| firsts.get(&row.record.partition).is_none_or(|first| row.record.offset >= *first));
        if self.rows.len() < count {
            self.size_bytes = self.rows.iter().map(|row| row.memory_bytes()).sum();
            let gone = (count - self.rows.len()) as u64;
            if let Some(scan) = &mut self.scan {
                scan.stats.hits = scan.stats.hits.saturating_sub(gone);
                // The timeline cannot tell which of its hits are gone.
                scan.times = None;
            }
        }
        for cursor in self.source.iter_mut().flat_map(|source| [&mut source.above, &mut source.below]) {
            for (partition, first) in firsts {
                cursor.skip_deleted(*partition, *first);
            }
        }
    }
}
