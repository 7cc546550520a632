//! One request on its way through the broker: its session, the faults that apply to it, and its entry
//! in the traffic view.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;

use super::subjects::{FirstError, RequestInfo, ResponseInfo, Subject, Throttled};
use super::{Answer, off_runtime};
use crate::common::control::{Exchange, Problem, Transfer};
use crate::common::units::format_duration;
use crate::common::wire::frame::RequestHeader;
use crate::common::wire::{ApiKey, ErrorCode, KafkaString, text};
use crate::server::broker::access::{Access, QuotaKind, Requester};
use crate::server::broker::admin::{AdminManager, Deadline, Unfinished};
use crate::server::broker::coordinator::Coordinator;
use crate::server::broker::faults::{FaultEffects, Target};
use crate::server::broker::groups::Client;
use crate::server::broker::habits::{Habits, Recent};
use crate::server::broker::net::{CloseReason, Reply, Session};
use crate::server::broker::{Refusal, traffic};

pub struct Call<'a> {
    pub(super) session: &'a Session,
    pub(super) peer: IpAddr,
    pub(super) header: &'a RequestHeader,
    pub(super) version: i16,
    started: Instant,
    /// Worked out only while there are faults, or someone watches the traffic.
    subject: Subject,
    effects: FaultEffects,
    /// `Some` for the same requests.
    transfers: Option<Mutex<Vec<Transfer>>>,
    /// The reason for a refusal, when the response has no field for it.
    pub(super) refusal_reason: OnceLock<String>,
    /// The space's ACLs and quotas when the request arrived.
    pub(super) access: Arc<Access>,
    pub(super) requester: OnceLock<Requester>,
    /// The first permission that the request lacked.
    pub(super) denial: OnceLock<Refusal>,
    /// The first quota that the client is over, with its value.
    pub(super) exceeded_quota: OnceLock<(QuotaKind, f64)>,
}

impl<'a> Call<'a> {
    pub(super) fn new(session: &'a Session, peer: IpAddr, header: &'a RequestHeader) -> Self {
        let (subject, effects, refusal_reason, requester, denial, exceeded_quota) = Default::default();
        Self {
            session,
            peer,
            header,
            version: header.version,
            started: Instant::now(),
            subject,
            effects,
            transfers: None,
            refusal_reason,
            access: session.space.access(),
            requester,
            denial,
            exceeded_quota,
        }
    }

    /// The broker that answers. The HTTP APIs count as clients of the first.
    pub(super) fn node(&self) -> i32 {
        self.session.node.unwrap_or(1)
    }

    /// How clients of this listener reach a broker, and its rack.
    pub(super) fn address_of(&self, id: i32) -> (KafkaString, i32, Option<KafkaString>) {
        let Session { advertised, broker, .. } = self.session;
        (advertised.host.clone(), advertised.port_of(id), broker.nodes.rack(id).map(text))
    }

    pub(super) fn admin(&self) -> AdminManager<'_> {
        self.session.broker.admin(&self.session.space).on_behalf_of(&self.session.principal)
    }

    /// As [`Refusal::fields`], and the session keeps the refusal.
    pub(super) fn topic_result_fields<T>(&self, result: &Result<T, Refusal>) -> (i16, Option<KafkaString>) {
        *self.session.state.topic_refusal.lock() = result.as_ref().err().cloned();
        Refusal::fields(result)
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

    pub(super) fn deadline(&self, timeout_ms: i32) -> Deadline {
        Deadline::new(timeout_ms, self.effects.topic_delay)
    }

    pub(super) fn start<'w>(&self, deadline: Deadline, work: impl IntoIterator<Item = &'w Arc<Unfinished>>) {
        deadline.start(&self.session.broker, &self.session.space, work.into_iter().cloned().collect());
    }

    pub(super) fn has_slow_topics(&self) -> bool {
        !self.effects.topic_delay.is_zero()
    }

    /// The error that a fault gives this topic's part of the request.
    pub(super) fn fault_on(&self, topic: &str) -> Result<(), Refusal> {
        match self.effects.errors.iter().find(|(_, only)| only.as_ref().is_none_or(|only| only == topic)) {
            Some((code, _)) => {
                Err(Refusal::new(*code, "A fault that is set in the sandbox returned this error on purpose."))
            }
            None => Ok(()),
        }
    }

    pub(super) fn is_forced_out_of_group(&self) -> bool {
        self.effects.rebalances
    }

    /// Returns whether [`Self::apply_faults`] has anything to do.
    pub(super) fn inspect(&mut self, request: &impl RequestInfo) -> bool {
        let broker = &self.session.broker;
        if self.session.principal.is_console() || !broker.traffic.is_watched() && broker.faults.is_empty() {
            return false;
        }
        (self.subject, self.transfers) = (request.subject(self.session), Some(Mutex::default()));
        true
    }

    /// `change` is called only if the request will be in the traffic view.
    pub(super) fn note_transfers(&self, change: impl FnOnce(&mut Vec<Transfer>)) {
        if let Some(transfers) = &self.transfers {
            change(&mut transfers.lock());
        }
    }

    pub(super) fn note_habit(&self, note: impl FnOnce(&mut Habits, &mut Recent)) {
        self.session.broker.ledger.note_habit(self.session, self.header.client_id.as_str(), note);
    }

    pub(super) async fn apply_faults(&mut self) -> Result<(), CloseReason> {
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
        self.effects = self.session.broker.faults.effects_for(&target, self.now_ms());
        if !self.effects.latency.is_zero() {
            tokio::time::sleep(self.effects.latency).await;
        }
        if self.effects.disconnects {
            return Err(self.disconnect("A fault dropped the connection before the request was processed."));
        }
        if let Some(group) = self.subject.group.as_ref().filter(|_| self.effects.rebalances) {
            off_runtime(|| self.coordinator().force_rebalance(group));
        }
        Ok(())
    }

    pub(super) fn refusal_of<R: RequestInfo>(&self, request: &R) -> Option<R::Response> {
        request.refusal(self.effects.errors.first()?.0.code(), self)
    }

    pub(super) fn finish(
        &self,
        mut answer: impl Answer + ResponseInfo + Throttled,
    ) -> Result<Option<Reply>, CloseReason> {
        answer.set_throttle(self.throttle_ms());
        self.note_outcome(answer.first_error())?;
        answer.into_reply(self.header)
    }

    fn note_outcome(&self, first_error: Option<FirstError<'_>>) -> Result<(), CloseReason> {
        if self.effects.loses_reply {
            return Err(
                self.disconnect("The request was processed, and a fault then dropped the connection.")
            );
        }
        // Refusals are kept while nobody watches, since users look only once something is wrong.
        let is_refused =
            first_error.as_ref().is_some_and(|first_error| !traffic::is_routine(first_error.code.into()))
                || self.denial.get().is_some()
                || self.exceeded_quota.get().is_some();
        if !self.session.principal.is_console()
            && (is_refused || self.transfers.is_some() || self.session.broker.traffic.is_watched())
        {
            self.note_transfers(|transfers| {
                if self.header.key == ApiKey::Fetch && !transfers.is_empty() {
                    self.session.broker.mark_repeats(
                        &self.session.space,
                        self.header.client_id.as_str(),
                        transfers,
                    );
                }
            });
            let topic = first_error.as_ref().and_then(|first_error| first_error.topic);
            let denied = self.denial.get().map(|denial| traffic::explain(denial.code, Some(&denial.message)));
            let failed = first_error.map(|FirstError { code, message, .. }| {
                traffic::explain(
                    ErrorCode::from(code),
                    self.refusal_reason.get().map(String::as_str).or(message),
                )
            });
            let problem = denied.or(failed).or_else(|| self.throttling());
            self.record(problem, topic);
        }
        Ok(())
    }

    fn throttling(&self) -> Option<Problem> {
        let (kind, value) = self.exceeded_quota.get()?;
        let wait = format_duration(self.throttle_ms().into());
        let explanation =
            format!("The client is over its quota {}={value}, and must wait {wait}.", kind.key());
        Some(Problem { error: "Throttled".to_owned(), explanation })
    }

    fn disconnect(&self, explanation: &str) -> CloseReason {
        self.record(
            Some(Problem { error: "No reply".to_owned(), explanation: explanation.to_owned() }),
            None,
        );
        CloseReason::Fault
    }

    fn record(&self, problem: Option<Problem>, failed_topic: Option<&str>) {
        let others =
            self.subject.topics.iter().map(String::as_str).filter(|topic| Some(*topic) != failed_topic);
        self.session.broker.traffic.record(Exchange {
            number: 0,
            time_ms: self.now_ms(),
            client_id: self.header.client_id.to_string(),
            space: self.session.space.name.clone(),
            request: format!("{:?}", self.header.key),
            version: self.version,
            topics: failed_topic
                .into_iter()
                .chain(others)
                .filter(|name| !name.is_empty())
                .map(str::to_owned)
                .collect(),
            group: self.subject.group.clone(),
            latency_us: self.started.elapsed().as_micros() as u64,
            problem,
            faults: self.effects.descriptions.clone(),
            partitions: self
                .transfers
                .as_ref()
                .map(|all| std::mem::take(&mut *all.lock()))
                .unwrap_or_default(),
        });
    }
}
