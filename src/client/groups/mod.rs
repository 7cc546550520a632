//! Groups of every type, seen from outside: nothing here joins one.

mod changes;
mod coordinator;
mod delete;
mod describe;
mod lag;
mod list;
mod members;
mod offsets;
mod readers;
mod reset;
mod skip;
mod stuck;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

pub use changes::{DeleteGroup, DeleteOffsets, ResetOffsets};
pub use lag::Depth;
pub use list::{GroupList, ListedGroup};
pub use readers::Readers;
pub use reset::{Reset, ResetPlan, ResetTo};
pub use skip::{Skip, SkipMessage};
pub use stuck::{Stuck, StuckWatch};

use crate::client::error::{ClusterError, ErrorKind};
use crate::common::units::{count_of, format_count};

const DESCRIBE_PERMISSION: &str = "the Describe permission on the group";

type ById<T> = HashMap<String, Result<T, coordinator::Failure>>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum GroupType {
    #[default]
    Classic,
    Consumer,
    Share,
    Streams,
    /// A type that is newer than Hubdeck.
    Unknown,
}

impl GroupType {
    /// Brokers before Kafka 3.8 give no name, and have only classic groups.
    fn from_name(name: &str) -> Self {
        let known = [Self::Classic, Self::Consumer, Self::Share, Self::Streams];
        let found = known.into_iter().find(|known| known.name().eq_ignore_ascii_case(name));
        found.unwrap_or(if name.is_empty() { Self::Classic } else { Self::Unknown })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Consumer => "consumer",
            Self::Share => "share",
            Self::Streams => "streams",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Group {
    pub id: String,
    pub state: String,
    pub group_type: GroupType,
    /// What a classic group is for: `consumer`, `connect` and the like. Empty if it only stores offsets.
    pub protocol: String,
    pub assignor: String,
    pub members: Vec<Member>,
    /// The topics that its members have asked for, whether or not they have been given a partition.
    pub subscribed: BTreeSet<String>,
    /// Sorted by topic and partition.
    pub positions: Vec<Position>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Member {
    pub id: String,
    pub instance_id: Option<String>,
    pub client_id: String,
    pub host: String,
    pub assignment: BTreeMap<String, Vec<i32>>,
}

/// Where a group stands in one partition.
#[derive(Debug, Clone, PartialEq)]
pub struct Position {
    pub topic: String,
    pub partition: i32,
    /// For a share group, its start offset.
    pub committed: Option<i64>,
    /// The broker's own count for a share group, which may be done with records past its start offset.
    reported_lag: Option<u64>,
    /// The offsets that the partition holds, or why they are not known.
    pub log: Result<Range<i64>, ClusterError>,
    /// Indexes into the group's members. Only in a share group can there be several.
    pub owners: Vec<usize>,
    pub unread: Unread,
    /// Set by a [`StuckWatch`].
    pub stuck: Option<Stuck>,
}

/// What was found by reading past the committed offset.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unread {
    Unknown,
    /// The login may not read the topic.
    Forbidden,
    /// Only transaction markers or gaps follow.
    Nothing,
    Since {
        timestamp: i64,
    },
}

impl Position {
    /// Its log is yet to be measured.
    fn new(topic: &str, partition: i32, committed: Option<i64>) -> Self {
        Self {
            topic: topic.to_owned(),
            partition,
            committed,
            reported_lag: None,
            log: Err(ClusterError::unanswered()),
            owners: Vec::new(),
            unread: Unread::Unknown,
            stuck: None,
        }
    }

    /// Where the group would read on, which is later than its offset if retention has passed that.
    pub fn next_offset(&self) -> Option<i64> {
        Some(self.committed?.max(self.log.as_ref().ok()?.start))
    }

    /// `None` also for an offset past the end, where it is not known what the group has yet to read.
    pub fn lag(&self) -> Option<u64> {
        let behind = u64::try_from(self.log.as_ref().ok()?.end.saturating_sub(self.next_offset()?)).ok()?;
        let behind = self.reported_lag.map_or(behind, |reported| reported.min(behind));
        Some(if self.unread == Unread::Nothing { 0 } else { behind })
    }

    pub fn loss(&self) -> Loss {
        let Ok(log) = &self.log else { return Loss::default() };
        let distance = |from: i64, to: i64| to.saturating_sub(from).max(0) as u64;
        Loss {
            deleted_unread: self.progress_in(log).map_or(0, |progress| distance(progress, log.start)),
            past_end: self.committed.map_or(0, |committed| distance(log.end, committed)),
        }
    }

    /// The committed offset, plus the later records that a share group is done with. Kafka stores a
    /// share group's start offset late, so there are often some.
    fn progress_in(&self, log: &Range<i64>) -> Option<i64> {
        let by_lag = self.reported_lag.map(|lag| log.end.saturating_sub_unsigned(lag));
        Some(self.committed?.max(by_lag.unwrap_or(0)))
    }

    /// The offset of the first message that the group has yet to read, if there is one and it is known.
    pub fn first_unread(&self) -> Option<i64> {
        let (next, progress) = (self.next_offset()?, self.progress_in(self.log.as_ref().ok()?)?);
        (self.lag()? > 0 && progress <= next).then_some(next)
    }
}

/// How far committed offsets lie outside their partitions, counted in offsets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Loss {
    /// Below the start: these messages were deleted before the group read them.
    pub deleted_unread: u64,
    /// Past the end: the group will skip the messages that get these offsets.
    pub past_end: u64,
}

impl Loss {
    pub fn is_none(self) -> bool {
        self == Self::default()
    }

    /// A few words for a table, such as "3 lost".
    pub fn label(self) -> Option<String> {
        let parts = [(self.deleted_unread, "lost"), (self.past_end, "past the end")];
        let parts = parts.iter().filter(|(count, _)| *count > 0);
        let parts = Vec::from_iter(parts.map(|(count, what)| format!("{} {what}", format_count(*count))));
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    pub fn explanations(self) -> impl Iterator<Item = String> {
        let deleted = format!(
            "The group lost {}, which had been deleted before it could read that far.",
            count_of(self.deleted_unread, "message")
        );
        let past_end = format!(
            "The group has committed past the end of a partition, as happens when a log is truncated or restored. It can miss the next {} unless its offsets are reset.",
            count_of(self.past_end, "message")
        );
        [(self.deleted_unread, deleted), (self.past_end, past_end)]
            .into_iter()
            .filter_map(|(count, text)| (count > 0).then_some(text))
    }
}

/// A sum over partitions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Lag {
    pub messages: u64,
    /// Some partitions have messages but no usable offset, or could not be measured.
    pub is_partial: bool,
    pub loss: Loss,
    pub oldest_unread: Option<i64>,
    /// Some partitions that lag have not been read, so there may be an older unread message.
    pub is_age_partial: bool,
}

impl Group {
    /// In one topic, or in all. `None` if the group has no offsets there.
    pub fn lag(&self, topic: Option<&str>) -> Option<Lag> {
        let counted =
            self.positions.iter().filter(|position| topic.is_none_or(|topic| position.topic == topic));
        counted.clone().find(|position| position.committed.is_some())?;
        let counted = counted.filter(|position| {
            position.committed.is_some() || !position.log.as_ref().is_ok_and(Range::is_empty)
        });
        Some(counted.fold(Lag::default(), |sum, position| Lag {
            messages: sum.messages.saturating_add(position.lag().unwrap_or(0)),
            is_partial: sum.is_partial || position.lag().is_none(),
            loss: Loss {
                deleted_unread: sum.loss.deleted_unread.saturating_add(position.loss().deleted_unread),
                past_end: sum.loss.past_end.saturating_add(position.loss().past_end),
            },
            is_age_partial: sum.is_age_partial
                || position.lag() != Some(0) && !matches!(position.unread, Unread::Since { .. }),
            oldest_unread: match position.unread {
                Unread::Since { timestamp } => Some(sum.oldest_unread.unwrap_or(timestamp).min(timestamp)),
                _ => sum.oldest_unread,
            },
        }))
    }

    pub fn topics(&self) -> Vec<&str> {
        let mut topics: Vec<&str> = self.positions.iter().map(|position| position.topic.as_str()).collect();
        topics.dedup();
        topics
    }

    pub fn reads(&self, topic: &str) -> bool {
        self.subscribed.contains(topic) || self.positions.iter().any(|position| position.topic == topic)
    }

    /// While a classic group rebalances, Kafka does not say what its members have subscribed to.
    pub fn hides_subscriptions(&self) -> bool {
        self.protocol == "consumer" && self.state.ends_with("Rebalance") && self.subscribed.is_empty()
    }

    pub fn may_read(&self, topic: &str) -> bool {
        self.reads(topic) || self.hides_subscriptions()
    }

    /// An error that names the group's members, if it has any. An active group's offsets cannot be changed.
    pub fn active_error(&self) -> Option<ClusterError> {
        const NAMED_MAX: usize = 5;
        let name = |member: &Member| format!("{} on {}", member.client_id, member.host);
        let mut names: Vec<String> = self.members.iter().take(NAMED_MAX).map(name).collect();
        names.extend(
            (self.members.len() > NAMED_MAX).then(|| format!("{} more", self.members.len() - NAMED_MAX)),
        );
        let message = format!("{} is active: {}. Stop its consumers first.", self.id, names.join(", "));
        (!names.is_empty()).then(|| ClusterError::new(ErrorKind::Refused, message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn position(committed: Option<i64>, log: Result<Range<i64>, ClusterError>, unread: Unread) -> Position {
        Position { log, unread, ..Position::new("t", 0, committed) }
    }

    #[test]
    fn a_partition_without_a_leader_makes_the_total_partial_and_hides_nothing_else() {
        let positions = vec![
            position(Some(2), Ok(5..10), Unread::Since { timestamp: 7 }),
            position(Some(9), Ok(0..10), Unread::Nothing),
            position(None, Ok(0..10), Unread::Unknown),
            position(Some(1), Err(ClusterError::unanswered()), Unread::Unknown),
        ];
        let group = Group { positions, ..Default::default() };
        let loss = Loss { deleted_unread: 3, past_end: 0 };
        assert_eq!(
            group.lag(None),
            Some(Lag { messages: 5, is_partial: true, loss, oldest_unread: Some(7), is_age_partial: true })
        );
        assert_eq!(group.lag(Some("other")), None);
    }

    #[test]
    fn only_an_offset_outside_the_log_is_a_loss() {
        let cases = [
            (4, Some(5), Some("1 lost")),
            (5, Some(5), None),
            (10, Some(0), None),
            (11, None, Some("1 past the end")),
        ];
        for (committed, lag, label) in cases {
            let position = position(Some(committed), Ok(5..10), Unread::Unknown);
            assert_eq!((position.lag(), position.loss().label().as_deref()), (lag, label), "{committed}");
        }
    }

    #[test]
    fn a_share_group_lags_only_by_the_records_that_it_is_not_done_with() {
        let shared = |log| Position { reported_lag: Some(4), ..position(Some(0), Ok(log), Unread::Unknown) };
        let figures = |at: Position| (at.lag(), at.loss().deleted_unread, at.first_unread());
        assert_eq!(figures(shared(0..10)), (Some(4), 0, None));
        assert_eq!(figures(shared(6..10)), (Some(4), 0, Some(6)));
        assert_eq!(figures(shared(8..10)), (Some(2), 2, Some(8)));
    }
}
