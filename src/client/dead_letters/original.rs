//! Finding the record that a dead letter was made from.

use std::sync::Arc;

use super::letter::DeadLetter;
use crate::client::error::{ClusterError, ErrorCause, ErrorKind};
use crate::client::kafka::{Cluster, IsCancelled, Record, Span, Start};
use crate::client::messages::{Formats, Query, Selection, refusal};

/// The record at exactly this offset, and the selection that decodes it.
pub fn read_at(
    cluster: &Arc<Cluster>,
    (topic, partition, offset): (&str, i32, i64),
    formats: &Formats,
    is_cancelled: IsCancelled<'_>,
) -> Result<(Option<Record>, Selection), ClusterError> {
    let span = Span {
        start: Start::Offset(offset),
        partitions: vec![partition],
        shows_uncommitted: true,
        ..Span::default()
    };
    let query = Query { span, ..Query::default() };
    let selection = Selection::open(cluster.clone(), topic, &query, formats, drop, is_cancelled)?;
    let mut first = None;
    let take = |record| {
        first = Some(record);
        Ok(false)
    };
    let (_, gaps) = selection.page(&selection.cursor, 1, take, drop, is_cancelled)?.into_parts();
    match (first.filter(|record: &Record| record.offset == offset), gaps.describe()) {
        (None, Some(gaps)) => Err(refusal(gaps)),
        (record, _) => Ok((record, selection)),
    }
}

impl DeadLetter {
    /// The original's topic, partition and offset, if the headers give all three.
    pub fn origin(&self) -> Option<(&str, i32, i64)> {
        Some((self.original_topic.as_deref()?, self.original_partition?, self.original_offset?))
    }

    /// Fails if the original is gone, so that the record after it is never taken for it.
    pub fn find_original(
        &self,
        cluster: &Arc<Cluster>,
        formats: &Formats,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(Record, Selection), ClusterError> {
        let missing = |message: String| ClusterError::new(ErrorKind::Missing, message);
        let Some((origin, place)) = self.origin().zip(self.describe_origin()) else {
            return Err(missing("The headers do not say where the original message is.".to_owned()));
        };
        match read_at(cluster, origin, formats, is_cancelled) {
            Err(error) if error.cause == Some(ErrorCause::NoSuchTopic) => Err(missing(format!(
                "The original message was in {}, but this cluster has no such topic.",
                origin.0
            ))),
            Err(error) => Err(error),
            Ok((None, _)) => Err(missing(format!(
                "The original message is no longer in {place}. Retention or compaction may have removed it."
            ))),
            Ok((Some(record), _))
                if self.original_timestamp.is_some_and(|time| record.timestamp != Some(time)) =>
            {
                Err(missing(format!(
                    "The message in {place} is not the original, since it has another timestamp. The topic may have been copied or created again."
                )))
            }
            Ok((Some(record), selection)) => Ok((record, selection)),
        }
    }
}
