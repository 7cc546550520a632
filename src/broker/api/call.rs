//! One request on its way through the broker: whom it is for, the faults that hit it, and its entry
//! in the traffic view.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::subjects::{Asked, Outcome, Subject, Trouble};
use super::{Answer, off_runtime};
use crate::broker::admin::{AdminManager, Patience, Unfinished};
use crate::broker::coordinator::Coordinator;
use crate::broker::faults::{Strike, Target};
use crate::broker::groups::Client;
use crate::broker::net::{Hangup, Reply, Session};
use crate::broker::{Principal, Refusal, traffic};
use crate::control::{Exchange, Problem};
use crate::wire::frame::RequestHeader;
use crate::wire::{ApiKey, ErrorCode};

pub struct Call<'a> {
    pub(super) session: &'a Session,
    peer: IpAddr,
    pub(super) header: &'a RequestHeader,
    pub(super) version: i16,
    started: Instant,
    /// Worked out only while there are faults, or someone watches the traffic.
    subject: Subject,
    strike: Strike,
    /// A refusal whose reason has no place in the answer.
    pub(super) unsaid_reason: OnceLock<String>,
}

impl<'a> Call<'a> {
    pub(super) fn new(session: &'a Session, peer: IpAddr, header: &'a RequestHeader) -> Self {
        let (subject, strike, unsaid_reason) = Default::default();
        Self {
            session,
            peer,
            header,
            version: header.version,
            started: Instant::now(),
            subject,
            strike,
            unsaid_reason,
        }
    }

    pub(super) fn admin(&self) -> AdminManager<'_> {
        self.session.broker.admin(&self.session.space).on_behalf_of(&self.session.principal)
    }

    pub(super) fn coordinator(&self) -> Coordinator<'_> {
        self.session.broker.coordinator(&self.session.space)
    }

    pub(super) fn client(&self) -> Client {
        // With the slash that Java's addresses have, as Kafka's tools show them.
        Client { id: self.header.client_id.to_string(), host: format!("/{}", self.peer) }
    }

    pub(super) fn now_ms(&self) -> i64 {
        self.session.broker.now_ms()
    }

    pub(super) fn patience(&self, timeout_ms: i32) -> Patience {
        Patience::new(timeout_ms, self.strike.topic_delay)
    }

    pub(super) fn start<'w>(&self, patience: Patience, work: impl IntoIterator<Item = &'w Arc<Unfinished>>) {
        patience.start(&self.session.broker, &self.session.space, work.into_iter().cloned().collect());
    }

    pub(super) fn has_slow_topics(&self) -> bool {
        !self.strike.topic_delay.is_zero()
    }

    /// The error that a fault gives this topic's part of the request.
    pub(super) fn fault_on(&self, topic: &str) -> Result<(), Refusal> {
        match self.strike.errors.iter().find(|(_, only)| only.as_ref().is_none_or(|only| only == topic)) {
            Some((code, _)) => Err(Refusal::new(*code, "A fault in the sandbox gave this error on purpose.")),
            None => Ok(()),
        }
    }

    pub(super) fn is_forced_out_of_group(&self) -> bool {
        self.strike.rebalances
    }

    fn is_console(&self) -> bool {
        matches!(self.session.principal, Principal::Console)
    }

    /// Returns whether [`Self::suffer`] has anything to do.
    pub(super) fn look_at(&mut self, request: &impl Asked) -> bool {
        let broker = &self.session.broker;
        if self.is_console() || !broker.traffic.is_watched() && broker.faults.is_empty() {
            return false;
        }
        self.subject = request.subject(self.session);
        true
    }

    pub(super) async fn suffer(&mut self) -> Result<(), Hangup> {
        let is_heartbeat = matches!(self.header.key, ApiKey::Heartbeat | ApiKey::ConsumerGroupHeartbeat);
        let group = self.subject.group.as_ref().filter(|_| is_heartbeat);
        let group_topics = group.map(|group| self.coordinator().topics_read_by(group)).unwrap_or_default();
        let target = Target {
            space: &self.session.space.name,
            request: Some(self.header.key),
            client: self.header.client_id.as_str(),
            topics: &self.subject.topics,
            group_topics: &group_topics,
        };
        self.strike = self.session.broker.faults.strike(&target, self.now_ms());
        if !self.strike.latency.is_zero() {
            tokio::time::sleep(self.strike.latency).await;
        }
        if self.strike.disconnects {
            return Err(self.cut_off("A fault dropped the connection before the request was carried out."));
        }
        if let Some(group) = self.subject.group.as_ref().filter(|_| self.strike.rebalances) {
            off_runtime(|| self.coordinator().force_rebalance(group));
        }
        Ok(())
    }

    pub(super) fn refusal_of<R: Asked>(&self, request: &R) -> Option<R::Response> {
        request.refusal(self.strike.errors.first()?.0.code(), self)
    }

    pub(super) fn conclude(&self, answer: impl Answer + Outcome) -> Result<Option<Reply>, Hangup> {
        self.note_outcome(answer.trouble())?;
        answer.into_reply(self.header)
    }

    fn note_outcome(&self, trouble: Option<Trouble<'_>>) -> Result<(), Hangup> {
        if self.strike.loses_reply {
            return Err(self.cut_off("The request was carried out, and a fault then dropped the connection."));
        }
        // Refusals are kept while nobody watches, since people look only once something is wrong.
        let is_refused = trouble.as_ref().is_some_and(|trouble| !traffic::is_routine(trouble.code.into()));
        if !self.is_console() && (is_refused || self.session.broker.traffic.is_watched()) {
            let topic = trouble.as_ref().and_then(|trouble| trouble.topic);
            let problem = trouble.map(|Trouble { code, message, .. }| {
                traffic::explain(
                    ErrorCode::from(code),
                    self.unsaid_reason.get().map(String::as_str).or(message),
                )
            });
            self.record(problem, topic);
        }
        Ok(())
    }

    fn cut_off(&self, explanation: &str) -> Hangup {
        self.record(
            Some(Problem { error: "No reply".to_owned(), explanation: explanation.to_owned() }),
            None,
        );
        Hangup::Fault
    }

    fn record(&self, problem: Option<Problem>, culprit: Option<&str>) {
        let others = self.subject.topics.iter().map(String::as_str).filter(|topic| Some(*topic) != culprit);
        self.session.broker.traffic.record(Exchange {
            number: 0,
            time_ms: self.now_ms(),
            client_id: self.header.client_id.to_string(),
            space: self.session.space.name.clone(),
            request: format!("{:?}", self.header.key),
            version: self.version,
            topics: culprit
                .into_iter()
                .chain(others)
                .filter(|name| !name.is_empty())
                .map(str::to_owned)
                .collect(),
            group: self.subject.group.clone(),
            latency_us: self.started.elapsed().as_micros() as u64,
            problem,
            faults: self.strike.descriptions.clone(),
        });
    }
}
