//! The latest requests, for the traffic view. While nobody reads them and no fault is set, only refusals are kept.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use super::Broker;
use super::net::CloseReason;
use crate::common::control::{Exchange, Problem, TrafficPage};
use crate::common::limits::{
    TRAFFIC_EXCHANGES_MAX, TRAFFIC_LEASE, TRAFFIC_TEXT_BYTES_MAX, TRAFFIC_TOPICS_MAX,
};
use crate::common::wire::{ErrorCode, names};

#[derive(Default)]
pub struct Traffic {
    is_watched: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    exchanges: VecDeque<Exchange>,
    last: u64,
    read_at: Option<Instant>,
}

impl Traffic {
    pub fn is_watched(&self) -> bool {
        self.is_watched.load(Ordering::Relaxed)
    }

    pub fn record(&self, mut exchange: Exchange) {
        exchange.topics.truncate(TRAFFIC_TOPICS_MAX);
        exchange.topics.shrink_to_fit();
        exchange.partitions.truncate(TRAFFIC_TOPICS_MAX);
        exchange.partitions.shrink_to_fit();
        let explanation = exchange.problem.as_mut().map(|problem| &mut problem.explanation);
        let texts = [Some(&mut exchange.client_id), exchange.group.as_mut(), explanation];
        texts.into_iter().flatten().chain(&mut exchange.topics).for_each(shorten);
        let mut state = self.state.lock();
        if state.read_at.is_some_and(|at| at.elapsed() > TRAFFIC_LEASE) {
            self.is_watched.store(false, Ordering::Relaxed);
        }
        if state.exchanges.len() == TRAFFIC_EXCHANGES_MAX {
            state.exchanges.pop_front();
        }
        state.last += 1;
        exchange.number = state.last;
        state.exchanges.push_back(exchange);
    }
}

/// Clients choose these texts, and could make each 32 KiB long.
pub fn shorten(text: &mut String) {
    if text.len() > TRAFFIC_TEXT_BYTES_MAX {
        *text = format!("{}…", &text[..text.floor_char_boundary(TRAFFIC_TEXT_BYTES_MAX)]);
    }
}

impl Broker {
    /// The exchanges after the numbered one. Every request is recorded for a while from now.
    pub fn read_traffic(&self, after: u64) -> TrafficPage {
        let connections = self.clients.connections();
        let mut state = self.traffic.state.lock();
        state.read_at = Some(Instant::now());
        self.traffic.is_watched.store(true, Ordering::Relaxed);
        let first = state.exchanges.partition_point(|exchange| exchange.number <= after);
        let exchanges: Vec<Exchange> = state.exchanges.range(first..).cloned().collect();
        let skipped = exchanges.first().filter(|_| after > 0).map_or(0, |first| first.number - after - 1);
        TrafficPage { connections, exchanges, skipped, last: state.last }
    }

    /// `request` is a method and a path. Neither it nor `explanation` may hold anything that was sent with it.
    pub fn note_http_refusal(
        &self,
        client: &str,
        space: &str,
        mut request: String,
        status: u16,
        explanation: &str,
    ) {
        shorten(&mut request);
        self.traffic.record(Exchange {
            time_ms: self.now_ms(),
            client_id: client.to_owned(),
            space: space.to_owned(),
            request,
            version: -1,
            problem: Some(Problem { error: format!("HTTP {status}"), explanation: explanation.to_owned() }),
            ..Default::default()
        });
    }

    /// A client is told nothing when its connection is closed, so this is where the user finds the reason.
    pub(super) fn note_close(&self, peer: SocketAddr, reason: &CloseReason) {
        let explanation = format!("The sandbox closed the connection: {reason}.");
        self.traffic.record(Exchange {
            time_ms: self.now_ms(),
            client_id: peer.ip().to_string(),
            request: if matches!(reason, CloseReason::Login(_)) { "Login" } else { "Connection" }.to_owned(),
            problem: Some(Problem { error: "Disconnected".to_owned(), explanation }),
            ..Default::default()
        });
    }
}

/// Errors that are steps of a protocol, and say nothing is wrong.
pub fn is_routine(code: ErrorCode) -> bool {
    matches!(code, ErrorCode::MemberIdRequired | ErrorCode::RebalanceInProgress)
}

/// `message` is the broker's own sentence, where it gave one.
pub fn explain(code: ErrorCode, message: Option<&str>) -> Problem {
    use ErrorCode::*;
    let plain = match code {
        OffsetOutOfRange => {
            "The client asked for an offset that was deleted or does not exist yet. Its auto.offset.reset \
             decides where it continues."
        }
        UnknownTopicOrPartition => {
            "The topic or partition does not exist in this space. Check its name, or create it."
        }
        UnknownTopicId => {
            "The topic was deleted, and perhaps created again. The client will fetch new metadata."
        }
        LeaderNotAvailable => "The topic is still being created or deleted. The client will try again.",
        MemberIdRequired => "A normal step of joining: the member is given its id, and asks again with it.",
        RebalanceInProgress => "The group is rebalancing, and this member must join again.",
        UnknownMemberId => {
            "This member was removed from the group. It was inactive for longer than its session.timeout.ms or \
             max.poll.interval.ms, or the sandbox was restored. It must join again."
        }
        IllegalGeneration | StaleMemberEpoch | FencedMemberEpoch => {
            "The group has rebalanced since this member's last heartbeat. The member must catch up with \
             the group first."
        }
        FencedLeaderEpoch => {
            "The partition has a new leader, or the sandbox was restored from a snapshot. The client will fetch new \
             metadata."
        }
        NotLeaderOrFollower => {
            "This broker does not lead the partition, or the partition is offline. The client will fetch new metadata."
        }
        NotCoordinator => {
            "Another broker coordinates this group or transaction. The client will look for that broker."
        }
        CoordinatorNotAvailable => "Every broker is down, or the sandbox cannot write to its data folder.",
        InconsistentGroupProtocol => {
            "This member shares no partition.assignment.strategy with the rest of its group."
        }
        InvalidSessionTimeout => {
            "session.timeout.ms is not between group.min.session.timeout.ms and group.max.session.timeout.ms."
        }
        FencedInstanceId => "Another member has joined with the same group.instance.id.",
        NonEmptyGroup | GroupSubscribedToTopic => "The group still has members. Stop its consumers first.",
        ProducerFenced | InvalidProducerEpoch => {
            "A newer producer has this transactional.id, or the transaction timed out. After a time-out, a \
             producer on transaction version 2 can abort and go on. Otherwise, restart this producer."
        }
        InvalidTransactionTimeout => {
            "transaction.timeout.ms is above the broker's transaction.max.timeout.ms."
        }
        _ => "",
    };
    let known = message.filter(|text| !text.is_empty()).or(Some(plain).filter(|text| !text.is_empty()));
    Problem {
        error: names::of_error(code),
        explanation: known.map_or_else(|| code.to_string(), str::to_owned),
    }
}
