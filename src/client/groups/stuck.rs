//! The rule for a stuck group: its offset in a partition stands still while its lag there grows.
//!
//! Kafka does not say when an offset was committed, so this takes at least two looks at the group.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{Group, GroupType, Position, Unread};
use crate::common::limits::{MARKER_LAG_MAX, STUCK_AFTER_COMMITS, STUCK_AFTER_MAX};
use crate::common::units::{count_of, format_age, format_count};

/// What was seen of a partition in which a group is stuck.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stuck {
    pub offset: i64,
    /// For how long the offset was seen to stand still. It may have done so for longer.
    pub still_for: Duration,
    /// The offsets that the partition has gained in that time.
    pub growth: u64,
}

/// Compares each look at a group with the earlier ones, and sets [`Position::stuck`].
#[derive(Debug, Clone, Default)]
pub struct StuckWatch {
    /// An offset must stand still for this long, even if less would suit its group.
    patience: Duration,
    /// The most that any look has lacked to call a standstill stuck.
    pub time_lacking: Duration,
    groups: HashMap<String, Seen>,
}

#[derive(Debug, Clone, Default)]
struct Seen {
    /// By topic and partition, where the group has messages to read.
    standstills: HashMap<(String, i32), Standstill>,
    /// The longest that the group was seen to wait before it moved on.
    longest_pause: Duration,
}

#[derive(Debug, Clone, Copy)]
struct Standstill {
    offset: i64,
    since: Instant,
    last_seen: Instant,
    first_end: i64,
}

impl StuckWatch {
    /// A group gets at least the usual time, since it may only be between two commits. That holds without
    /// members too, because a consumer that assigns its own partitions is not a member.
    pub fn with_patience(patience: Duration) -> Self {
        Self { patience, ..Self::default() }
    }

    /// The group's lag must have been measured.
    pub fn observe(&mut self, group: &mut Group, now: Instant) {
        let seen = self.groups.entry(group.id.clone()).or_default();
        let usual = (commit_interval(group) * STUCK_AFTER_COMMITS).max(seen.longest_pause * 2);
        let patience = usual.min(STUCK_AFTER_MAX).max(self.patience);
        let mut before = std::mem::take(&mut seen.standstills);
        for position in &mut group.positions {
            let key = (position.topic.clone(), position.partition);
            let known = before.remove(&key);
            let unmoved = known.filter(|known| Some(known.offset) == position.committed);
            if let (Some(ended), None) = (known, unmoved) {
                seen.longest_pause = seen.longest_pause.max(ended.last_seen - ended.since);
            }
            let standstill = match (&position.log, position.committed) {
                (Ok(log), Some(offset)) if has_messages_to_read(position) => {
                    let new = Standstill { offset, since: now, last_seen: now, first_end: log.end };
                    let standstill = Standstill { last_seen: now, ..unmoved.unwrap_or(new) };
                    let growth = log.end.saturating_sub(standstill.first_end).max(0) as u64;
                    let still_for = now - standstill.since;
                    position.stuck =
                        (growth > 0 && still_for >= patience).then_some(Stuck { offset, still_for, growth });
                    if growth > 0 {
                        self.time_lacking = self.time_lacking.max(patience.saturating_sub(still_for));
                    }
                    Some(standstill)
                }
                // A partition that is out of reach for a moment does not start the time again.
                (Err(_), _) => unmoved,
                _ => None,
            };
            seen.standstills.extend(standstill.map(|standstill| (key, standstill)));
        }
    }

    pub fn forget(&mut self, group: &str) {
        self.groups.remove(group);
    }
}

/// How often a group of this kind commits by default.
fn commit_interval(group: &Group) -> Duration {
    let is_streams = group.group_type == GroupType::Streams || group.assignor == "stream";
    // A sink connector's group is named after the connector, and differs in nothing else.
    let seconds = if group.id.starts_with("connect-") {
        60
    } else if is_streams {
        30
    } else {
        5
    };
    Duration::from_secs(seconds)
}

/// A small lag that may not be read can consist of transaction markers, which no consumer commits past.
fn has_messages_to_read(position: &Position) -> bool {
    position.first_unread().is_some()
        && (position.unread != Unread::Forbidden || position.lag() > Some(MARKER_LAG_MAX))
}

impl Group {
    /// The partitions in which a [`StuckWatch`] found the group stuck, in one topic or in all.
    pub fn stuck(&self, topic: Option<&str>) -> Vec<(&Position, Stuck)> {
        let chosen = self.positions.iter().filter(|at| topic.is_none_or(|topic| at.topic == topic));
        let mut stuck = Vec::from_iter(chosen.filter_map(|position| Some((position, position.stuck?))));
        // The first to stop is the likeliest cause of the others.
        stuck.sort_by_key(|(_, stuck)| std::cmp::Reverse(stuck.still_for));
        stuck
    }

    /// A few sentences on where the group is stuck. `None` if it is not.
    pub fn describe_stuck(&self, topic: Option<&str>) -> Option<String> {
        let all = self.stuck(topic);
        let (position, stuck) = all.first()?;
        let mut sentences = vec![format!(
            "The group is stuck at offset {} in partition {} of {}. The offset has not moved for at least {}, while the lag there grew by {}.",
            stuck.offset,
            position.partition,
            position.topic,
            format_age(stuck.still_for.as_millis() as i64),
            format_count(stuck.growth),
        )];
        if all.len() > 1 {
            sentences.push(format!("It is also stuck in {}.", count_of(all.len() - 1, "other partition")));
        }
        if self.members.is_empty() {
            sentences.push("It has no members, so its consumers may have stopped or crashed.".to_owned());
        }
        Some(sentences.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::client::error::ClusterError;

    /// Each look is a second, a committed offset and an end offset, or -1 if the partition does not answer.
    /// Returns the seconds at which the group is stuck.
    fn stuck_at(id: &str, unread: Unread, looks: &[(u64, i64, i64)]) -> Vec<u64> {
        let (mut watch, start) = (StuckWatch::default(), Instant::now());
        let is_stuck = |&&(second, committed, end): &&(u64, i64, i64)| {
            let log = if end < 0 { Err(ClusterError::unanswered()) } else { Ok(0..end) };
            let positions = vec![Position { log, unread, ..Position::new("t", 0, Some(committed)) }];
            let mut group = Group { id: id.to_owned(), positions, ..Default::default() };
            watch.observe(&mut group, start + Duration::from_secs(second));
            group.describe_stuck(None).is_some()
        };
        looks.iter().filter(is_stuck).map(|(second, ..)| *second).collect()
    }

    #[test]
    fn a_group_is_stuck_only_while_its_offset_stands_still_and_its_lag_has_grown() {
        let stuck = |looks| stuck_at("billing", Unread::Unknown, looks);
        assert_eq!(stuck(&[(0, 3, 5), (10, 3, 6), (15, 3, 6), (60, 3, 9), (62, 4, 9)]), [15, 60]);
        assert_eq!(stuck(&[(0, 3, 5), (8, 3, -1), (16, 3, 6)]), [16]);
        assert!(stuck(&[(0, 3, 5), (600, 3, 5)]).is_empty(), "the lag does not grow");
        assert!(stuck(&[(0, 3, 5), (20, 4, 90), (40, 5, 900)]).is_empty(), "it is only slow");
        assert!(stuck(&[(0, 5, 5), (600, 5, 6), (602, 5, 7)]).is_empty(), "it had caught up");
    }

    #[test]
    fn transaction_markers_make_no_group_stuck() {
        for unread in [Unread::Nothing, Unread::Forbidden] {
            assert!(stuck_at("billing", unread, &[(0, 3, 4), (60, 3, 6)]).is_empty());
        }
    }

    #[test]
    fn a_group_that_commits_seldom_gets_more_time() {
        let looks = [(0, 3, 5), (59, 3, 50), (180, 3, 90)];
        assert_eq!(stuck_at("connect-archive", Unread::Unknown, &looks), [180]);
        let looks = [(0, 0, 5), (40, 0, 50), (42, 50, 52), (82, 50, 90), (122, 50, 99)];
        assert_eq!(stuck_at("batches", Unread::Unknown, &looks), [40, 122]);
    }
}
