//! The live tail. Rows that do not fit leave at the bottom, where "load more" finds them again.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::{Browser, Query, Row};
use crate::cluster::{Cluster, ClusterError, Start};
use crate::console::Console;
use crate::console::jobs::Reporter;
use crate::limits::{ROWS_BYTES_MAX, ROWS_MAX, TAIL_INTERVAL};

/// What has come since the window last looked. Bounded, since a hidden window may not look for hours.
#[derive(Default)]
struct Arrivals {
    rows: VecDeque<Arc<Row>>,
    size_bytes: usize,
    /// By partition, the last offset that was dropped for lack of room.
    dropped: BTreeMap<i32, i64>,
    is_announced: bool,
}

impl Arrivals {
    fn push(&mut self, row: Arc<Row>) {
        self.size_bytes += row.record.memory_bytes();
        self.rows.push_back(row);
        while self.rows.len() > ROWS_MAX || self.rows.len() > 1 && self.size_bytes > ROWS_BYTES_MAX {
            let Some(oldest) = self.rows.pop_front() else { break };
            self.size_bytes -= oldest.record.memory_bytes();
            self.dropped.insert(oldest.record.partition, oldest.record.offset);
        }
    }
}

impl Browser {
    pub fn is_tailing(&self) -> bool {
        self.is_live && self.query.start == Start::Newest
    }

    fn take_in(&mut self, arrivals: Arrivals) {
        let fits = arrivals.dropped.is_empty()
            && self.rows.len() + arrivals.rows.len() <= ROWS_MAX
            && self.size_bytes + arrivals.size_bytes <= ROWS_BYTES_MAX;
        if self.is_held && !fits {
            return self.stop_at_top();
        }
        // By time, except that a partition's own order always holds.
        let mut latest: HashMap<i32, Option<i64>> = HashMap::new();
        let mut rows: Vec<(Option<i64>, Arc<Row>)> = (arrivals.rows.into_iter())
            .map(|row| {
                let time = latest.entry(row.record.partition).or_default();
                *time = row.record.timestamp.max(*time);
                (*time, row)
            })
            .collect();
        rows.sort_by_key(|(time, _)| *time);

        if !arrivals.dropped.is_empty() {
            while self.give_back_last_row() {}
        }
        for (partition, offset) in arrivals.dropped {
            self.tail_from.insert(partition, offset + 1);
            self.give_back(partition, offset);
        }
        self.top_shift += rows.len() as i64;
        self.size_bytes += arrivals.size_bytes;
        for (_, row) in rows {
            self.tail_from.insert(row.record.partition, row.record.offset + 1);
            self.rows.push_front(row);
        }
        while self.is_overfull() && self.give_back_last_row() {}
    }

    fn give_back_last_row(&mut self) -> bool {
        let Some(row) = self.rows.pop_back() else { return false };
        self.size_bytes -= row.record.memory_bytes();
        self.give_back(row.record.partition, row.record.offset);
        true
    }

    fn give_back(&mut self, partition: i32, offset: i64) {
        // A page on its way would no longer join the last row.
        (self.page_job, self.is_at_capacity) = (None, true);
        if let Some(cursor) = &mut self.cursor {
            cursor.unread_through(partition, offset);
        }
    }
}

impl Console {
    pub(in crate::console) fn set_live(&mut self, is_live: bool) {
        let Some(browser) = &mut self.reading.browser else { return };
        (browser.is_live, browser.tail_job) = (is_live, None);
        if is_live
            && (browser.query.start != Start::Newest || browser.is_top_cut || browser.failure.is_some())
        {
            let query = Query { start: Start::Newest, ..browser.query };
            self.browse(query);
        }
    }

    pub(super) fn ensure_tail(&mut self) {
        let (Some(client), Some(browser)) = (self.client(), &mut self.reading.browser) else { return };
        if !browser.is_tailing() || browser.cursor.is_none() || browser.tail_job.is_some() {
            return;
        }
        let (topic, offsets) = (browser.topic.clone(), browser.tail_from.clone());
        browser.tail_job = Some(self.jobs.start(move |reporter| {
            if let Err(error) = follow(&client, &topic, &offsets, reporter) {
                reporter.report(move |console| {
                    if let Some(browser) = &mut console.reading.browser {
                        (browser.failure, browser.is_live, browser.tail_job) = (Some(error), false, None);
                    }
                });
            }
        }));
    }
}

fn follow(
    client: &Cluster,
    topic: &str,
    offsets: &BTreeMap<i32, i64>,
    reporter: &Reporter,
) -> Result<(), ClusterError> {
    let reader = client.follow(topic, offsets)?;
    let shared: Arc<Mutex<Arrivals>> = Arc::default();
    let mut announced_at = Instant::now();
    while !reporter.is_cancelled() {
        let row = reader.next(TAIL_INTERVAL)?.map(Row::new);
        let mut arrivals = shared.lock();
        row.into_iter().for_each(|row| arrivals.push(row));
        if !arrivals.rows.is_empty() && !arrivals.is_announced && announced_at.elapsed() >= TAIL_INTERVAL {
            (arrivals.is_announced, announced_at) = (true, Instant::now());
            let shared = shared.clone();
            reporter.report(move |console| {
                let arrivals = std::mem::take(&mut *shared.lock());
                if let Some(browser) = &mut console.reading.browser {
                    browser.take_in(arrivals);
                }
            });
        }
    }
    Ok(())
}
