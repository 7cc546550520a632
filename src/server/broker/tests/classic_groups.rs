use super::*;
use crate::common::wire::ErrorCode::*;
use crate::common::wire::KafkaString;
use crate::common::wire::messages::describe_groups_response::DescribedGroup;
use crate::common::wire::messages::join_group_request::JoinGroupRequestProtocol;
use crate::common::wire::messages::leave_group_request::MemberIdentity;
use crate::common::wire::messages::sync_group_request::SyncGroupRequestAssignment;
use crate::common::wire::messages::*;

pub const GROUP: &str = "billing";
pub const SESSION_MS: i64 = 10_000;
const REBALANCE_MS: i64 = 30_000;
/// Version 0 of a subscription to `orders`.
const SUBSCRIPTION: &[u8] = b"\0\0\0\0\0\x01\0\x06orders\xff\xff\xff\xff";

pub struct Member {
    pub client: TestClient,
    pub join: JoinGroupRequestData,
    pub generation: i32,
    version: i16,
}

impl Member {
    pub fn new(broker: &TestBroker, protocols: &[&str]) -> Self {
        let protocol = |name: &&str| {
            JoinGroupRequestProtocol::default().with_name(text(*name)).with_metadata(SUBSCRIPTION.into())
        };
        let join = JoinGroupRequestData {
            group_id: text(GROUP),
            session_timeout_ms: SESSION_MS as i32,
            rebalance_timeout_ms: REBALANCE_MS as i32,
            protocol_type: text("consumer"),
            protocols: protocols.iter().map(protocol).collect(),
            ..Default::default()
        };
        Self { client: broker.connect(), join, generation: -1, version: 3 }
    }

    fn of_instance(broker: &TestBroker, instance: &str, version: i16) -> Self {
        let mut member = Self { version, ..Self::new(broker, &["range"]) };
        member.join.group_instance_id = Some(text(instance));
        member
    }

    /// The group's only member, with its assignment.
    pub fn alone(broker: &TestBroker) -> Self {
        let mut member = Self::new(broker, &["range"]);
        member.join_now();
        member.assign(&[]);
        member
    }

    pub fn id(&self) -> KafkaString {
        self.join.member_id.clone()
    }

    /// Returns once the broker has parked the request: it sends the answer before it only then.
    fn park<R: Request>(&mut self, version: i16, request: &R) -> RequestHeader {
        let headers = [self.client.header::<ListGroupsRequestData>(0), self.client.header::<R>(version)];
        let frames = [
            headers[0].encode_request(&ListGroupsRequestData::default()),
            headers[1].encode_request(request),
        ];
        self.client.stream.write_all(&frames.map(Result::unwrap).concat()).unwrap();
        self.client.receive::<ListGroupsRequestData>(&headers[0]);
        headers[1].clone()
    }

    fn begin_join(&mut self) -> RequestHeader {
        self.park(self.version, &self.join.clone())
    }

    fn end_join(&mut self, header: &RequestHeader) -> JoinGroupResponseData {
        let joined = self.client.receive::<JoinGroupRequestData>(header);
        (self.join.member_id, self.generation) = (joined.member_id.clone(), joined.generation_id);
        joined
    }

    pub fn join_now(&mut self) -> JoinGroupResponseData {
        let header = self.begin_join();
        self.end_join(&header)
    }

    fn sync_request(&self) -> SyncGroupRequestData {
        SyncGroupRequestData {
            group_id: text(GROUP),
            generation_id: self.generation,
            member_id: self.id(),
            ..Default::default()
        }
    }

    pub fn assign(&mut self, shares: &[(KafkaString, &'static [u8])]) -> SyncGroupResponseData {
        let share = |(id, share): &(KafkaString, &'static [u8])| {
            SyncGroupRequestAssignment::default().with_member_id(id.clone()).with_assignment((*share).into())
        };
        self.client.call(5, &self.sync_request().with_assignments(shares.iter().map(share).collect()))
    }

    pub fn heartbeat(&mut self) -> ErrorCode {
        let request = HeartbeatRequestData {
            group_id: text(GROUP),
            generation_id: self.generation,
            member_id: self.id(),
            group_instance_id: self.join.group_instance_id.clone(),
            ..Default::default()
        };
        self.client.call(4, &request).error_code.into()
    }

    pub fn leave(&mut self) -> ErrorCode {
        let request = LeaveGroupRequestData::default().with_group_id(text(GROUP)).with_member_id(self.id());
        self.client.call(0, &request).error_code.into()
    }
}

fn describe(broker: &TestBroker) -> DescribedGroup {
    broker
        .connect()
        .call(5, &DescribeGroupsRequestData::default().with_groups(vec![text(GROUP)]))
        .groups
        .remove(0)
}

/// Takes a newcomer through a whole rebalance with the leader.
fn admit(leader: &mut Member, newcomer: &mut Member) {
    let waiting = newcomer.begin_join();
    assert_eq!(leader.heartbeat(), RebalanceInProgress);
    assert_eq!(leader.join_now().members.len(), 2);
    assert_eq!(newcomer.end_join(&waiting).members, []);
    let syncing = newcomer.park(5, &newcomer.sync_request());
    assert_eq!(leader.assign(&[(leader.id(), b"first"), (newcomer.id(), b"second")]).assignment, "first");
    assert_eq!(newcomer.client.receive::<SyncGroupRequestData>(&syncing).assignment, "second");
}

#[test]
fn a_lone_member_is_answered_at_once_in_every_version() {
    let broker = TestBroker::start(Plan::Open);
    for version in 0..=9 {
        let mut member = Member { version, ..Member::new(&broker, &["range"]) };
        if version >= 4 {
            assert_eq!(member.join_now().error_code, MemberIdRequired.code());
        }
        let joined = member.join_now();
        assert_eq!(
            (joined.error_code, joined.leader, &joined.members[0].metadata[..]),
            (0, member.id(), SUBSCRIPTION)
        );
        assert_eq!(member.client.call(version.min(5), &member.sync_request()).error_code, 0);
        assert_eq!([member.heartbeat(), member.leave(), member.heartbeat()], [None, None, UnknownMemberId]);
    }
}

#[test]
fn a_stable_group_goes_on_after_a_kill_and_drops_who_stays_away() {
    let broker = TestBroker::start(Plan::Open);
    let (mut first, mut second) = (Member::alone(&broker), Member::new(&broker, &["range"]));
    admit(&mut first, &mut second);
    broker.clock.advance(5 * SESSION_MS);
    let broker = broker.kill_and_restart();
    first.client = broker.connect();
    broker.wait(SESSION_MS - 1);
    assert_eq!(first.heartbeat(), None);
    let described = describe(&broker);
    assert_eq!(
        (described.group_state.as_str(), described.members[0].client_host.as_str()),
        ("Stable", "/127.0.0.1")
    );
    assert!(described.members.iter().any(|member| member.member_assignment == "second"));

    broker.wait(1);
    assert_eq!(first.heartbeat(), RebalanceInProgress);
    assert_eq!((first.join_now().members.len(), first.generation), (1, 3));
    first.generation = 2;
    assert_eq!(first.heartbeat(), IllegalGeneration);
}

#[test]
fn a_waiting_member_outlasts_its_session_and_one_that_never_rejoins_is_dropped() {
    let broker = TestBroker::start(Plan::Open);
    let (mut stuck, mut newcomer) = (Member::alone(&broker), Member::new(&broker, &["range"]));
    let waiting = newcomer.begin_join();
    for _ in 0..6 {
        assert_eq!(stuck.heartbeat(), RebalanceInProgress);
        broker.wait(REBALANCE_MS / 6);
    }
    assert_eq!(newcomer.end_join(&waiting).leader, newcomer.id());
    assert_eq!(stuck.heartbeat(), UnknownMemberId);
}

#[test]
fn a_leader_that_never_assigns_is_dropped() {
    let broker = TestBroker::start(Plan::Open);
    let (mut leader, mut follower) = (Member::alone(&broker), Member::new(&broker, &["range"]));
    let waiting = follower.begin_join();
    leader.join_now();
    follower.end_join(&waiting);
    let syncing = follower.park(5, &follower.sync_request());
    for _ in 0..6 {
        assert_eq!(leader.heartbeat(), None);
        broker.wait(REBALANCE_MS / 6);
    }
    assert_eq!(
        follower.client.receive::<SyncGroupRequestData>(&syncing).error_code,
        RebalanceInProgress.code()
    );
    assert_eq!(follower.join_now().leader, follower.id());
}

#[test]
fn the_protocol_is_one_that_all_support_and_bad_joins_disturb_nobody() {
    let broker = TestBroker::start(Plan::Open);
    let mut leader = Member::new(&broker, &["sticky", "range"]);
    assert_eq!(leader.join_now().protocol_name, Some(text("sticky")));
    leader.assign(&[]);
    type Spoil = fn(&mut JoinGroupRequestData);
    let cases: [(Spoil, ErrorCode); 6] = [
        (|join| join.protocols[0].name = text("other"), InconsistentGroupProtocol),
        (|join| join.protocols.clear(), InconsistentGroupProtocol),
        (|join| join.protocol_type = text("connect"), InconsistentGroupProtocol),
        (|join| join.session_timeout_ms = 5999, InvalidSessionTimeout),
        (|join| join.group_id = text(""), InvalidGroupId),
        (|join| join.member_id = text("stranger"), UnknownMemberId),
    ];
    for (spoil, code) in cases {
        let mut member = Member::new(&broker, &["range"]);
        spoil(&mut member.join);
        assert_eq!((member.join_now().error_code.into(), leader.heartbeat()), (code, None));
    }
    admit(&mut leader, &mut Member::new(&broker, &["range"]));
    assert_eq!(describe(&broker).protocol_data.as_str(), "range");
}

#[test]
fn a_static_member_returns_without_a_rebalance_and_fences_its_old_self() {
    let broker = TestBroker::start(Plan::Open);
    let (mut old, mut other) = (Member::of_instance(&broker, "pod-0", 9), Member::new(&broker, &["range"]));
    old.join_now();
    admit(&mut old, &mut other);
    for version in [9, 5] {
        let mut new = Member::of_instance(&broker, "pod-0", version);
        let joined = new.join_now();
        assert_eq!((joined.skip_assignment, joined.leader == new.id()), (version == 9, version == 9));
        assert_eq!(new.assign(&[]).assignment, "first");
        assert_eq!([old.heartbeat(), new.heartbeat(), other.heartbeat()], [FencedInstanceId, None, None]);
    }
    let named = |instance: &str| MemberIdentity::default().with_group_instance_id(Some(text(instance)));
    let request = LeaveGroupRequestData::default()
        .with_group_id(text(GROUP))
        .with_members(vec![named("pod-9"), named("pod-0")]);
    let codes: Vec<ErrorCode> =
        broker.connect().call(5, &request).members.iter().map(|left| left.error_code.into()).collect();
    assert_eq!((codes, other.heartbeat()), (vec![UnknownMemberId, None], RebalanceInProgress));
}

#[test]
fn a_silent_member_times_out_as_usual_after_the_clock_is_set_back() {
    let broker = TestBroker::start(Plan::Open);
    let _silent = Member::alone(&broker);
    broker.wait(-1000 * SESSION_MS);
    broker.wait(SESSION_MS - 1);
    assert_eq!(describe(&broker).members.len(), 1);
    broker.wait(1);
    assert_eq!(describe(&broker).members.len(), 0);
}

#[test]
fn a_rebalance_goes_on_after_the_clock_is_set_back_and_waits_for_no_one_who_has_gone() {
    let broker = TestBroker::start(Plan::Open);
    let (mut leader, mut follower) = (Member::alone(&broker), Member::new(&broker, &["range"]));
    let mut gone = Member { version: 4, ..Member::new(&broker, &["range"]) };
    assert_eq!(gone.join_now().error_code, MemberIdRequired.code());
    let waiting = [follower.begin_join(), leader.begin_join()];
    broker.wait(-1000 * SESSION_MS);
    broker.wait(SESSION_MS - 1);
    assert_eq!([follower.end_join(&waiting[0]).error_code, leader.end_join(&waiting[1]).error_code], [0, 0]);

    let syncing = follower.park(5, &follower.sync_request());
    broker.wait(-1000 * SESSION_MS);
    assert_eq!(leader.assign(&[(follower.id(), b"share")]).error_code, 0);
    assert_eq!(follower.client.receive::<SyncGroupRequestData>(&syncing).assignment, b"share"[..]);
}

#[test]
fn a_return_or_a_leave_stores_only_its_own_member_and_outlasts_a_kill() {
    const LARGE: &[u8] = &[0; 10_000];
    let broker = TestBroker::start(Plan::Open);
    let (mut large, mut old) = (Member::new(&broker, &["range"]), Member::of_instance(&broker, "pod-0", 9));
    large.join.protocols[0].metadata = LARGE.into();
    large.join_now();
    admit(&mut large, &mut old);
    let mut new = Member::of_instance(&broker, "pod-0", 9);
    let written_bytes = broker.disk.bytes_written_by(|| {
        new.join_now();
    });
    assert!(written_bytes < 1000);
    let broker = broker.kill_and_restart();
    [&mut large, &mut old, &mut new].into_iter().for_each(|member| member.client = broker.connect());
    assert_eq!([large.heartbeat(), old.heartbeat(), new.heartbeat()], [None, FencedInstanceId, None]);
    assert_eq!(new.assign(&[]).assignment, "second");

    assert!(broker.disk.bytes_written_by(|| assert_eq!(new.leave(), None)) < 1000);
    let broker = broker.kill_and_restart();
    large.client = broker.connect();
    assert_eq!((large.heartbeat(), large.join_now().members.len()), (RebalanceInProgress, 1));
}
