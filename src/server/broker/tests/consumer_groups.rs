use super::classic_groups::{self, GROUP};
use super::offsets::outsider;
use super::*;
use crate::common::wire::ErrorCode::*;
use crate::common::wire::consumer_protocol::decode_assignment;
use crate::common::wire::messages::consumer_group_heartbeat_request::*;
use crate::common::wire::messages::{ConsumerGroupDescribeRequestData, ConsumerGroupHeartbeatResponseData};
use crate::server::broker::admin::GROUP_RESOURCE;

type Heartbeat = ConsumerGroupHeartbeatRequestData;
const SESSION_MS: i64 = 45_000;
const REBALANCE_MS: i64 = 20_000;

struct Member {
    client: TestClient,
    /// What it will send next. It confirms an assignment with the heartbeat after it.
    heartbeat: Heartbeat,
}

impl Member {
    fn new(broker: &TestBroker, id: &str) -> Self {
        let heartbeat = Heartbeat {
            group_id: text(GROUP),
            member_id: text(id),
            rebalance_timeout_ms: REBALANCE_MS as i32,
            subscribed_topic_names: Some(vec![text("orders")]),
            topic_partitions: Some(Vec::new()),
            ..Default::default()
        };
        Self { client: broker.connect(), heartbeat }
    }

    fn send(&mut self) -> Result<ConsumerGroupHeartbeatResponseData, ErrorCode> {
        let response = self.client.call(1, &self.heartbeat);
        if response.error_code == 0 { Ok(response) } else { Err(response.error_code.into()) }
    }

    /// How many partitions it has afterwards.
    fn step(&mut self) -> Result<usize, ErrorCode> {
        let response = self.send()?;
        (self.heartbeat.member_epoch, self.heartbeat.rebalance_timeout_ms) = (response.member_epoch, -1);
        if let Some(assignment) = response.assignment {
            let owned = assignment.topic_partitions.into_iter();
            let owned = owned.map(|topic| {
                TopicPartitions::default().with_topic_id(topic.topic_id).with_partitions(topic.partitions)
            });
            self.heartbeat.topic_partitions = Some(owned.collect());
        }
        Ok(self.heartbeat.topic_partitions.iter().flatten().map(|topic| topic.partitions.len()).sum())
    }
}

fn started() -> TestBroker {
    let broker = TestBroker::start(Plan::Open);
    broker.connect().create("orders", 4, &[]);
    broker
}

fn state(broker: &TestBroker) -> String {
    let request = ConsumerGroupDescribeRequestData::default().with_group_ids(vec![text(GROUP)]);
    broker.connect().call(1, &request).groups[0].group_state.to_string()
}

#[test]
fn a_partition_moves_only_after_its_owner_has_given_it_up_even_across_a_kill() {
    let broker = started();
    let (mut first, mut second) = (Member::new(&broker, "first"), Member::new(&broker, "second"));
    assert_eq!([first.step(), second.step(), first.step(), second.step()], [Ok(4), Ok(0), Ok(2), Ok(0)]);
    let broker = broker.kill_and_restart();
    (first.client, second.client) = (broker.connect(), broker.connect());
    assert_eq!(
        (second.step(), first.heartbeat.member_epoch, state(&broker).as_str()),
        (Ok(0), 1, "Reconciling")
    );
    assert_eq!([first.step(), second.step()], [Ok(2), Ok(2)]);
    assert_eq!((first.heartbeat.member_epoch, state(&broker).as_str()), (2, "Stable"));

    let claims = [outsider(), (text("first"), 1), (text("first"), 2)];
    assert_eq!(
        claims.map(|claim| broker.connect().commit(claim, "orders", 1)),
        [UnknownMemberId, StaleMemberEpoch, None]
    );
    first.heartbeat.member_epoch = 1;
    assert_eq!((first.step(), first.heartbeat.member_epoch), (Ok(2), 2), "it may have missed one answer");
    first.heartbeat.member_epoch = 3;
    assert_eq!(first.step(), Err(FencedMemberEpoch));
    first.heartbeat.member_epoch = -1;
    assert_eq!((first.send().unwrap().member_epoch, second.step()), (-1, Ok(4)));
}

#[test]
fn a_member_that_is_silent_or_clings_to_a_partition_is_dropped() {
    let broker = started();
    let (mut clinging, mut second) = (Member::new(&broker, "clinging"), Member::new(&broker, "second"));
    assert_eq!([clinging.step(), second.step()], [Ok(4), Ok(0)]);
    clinging.send().unwrap();
    broker.wait(REBALANCE_MS - 1);
    assert_eq!((clinging.send().map(drop), second.step()), (Ok(()), Ok(0)));
    broker.wait(1);
    assert_eq!([clinging.step(), second.step()], [Err(UnknownMemberId), Ok(4)]);
    broker.wait(SESSION_MS);
    assert_eq!(state(&broker), "Empty");
}

#[test]
fn a_pattern_matches_whole_names_and_finds_new_topics() {
    let broker = started();
    let mut member = Member::new(&broker, "only");
    (member.heartbeat.subscribed_topic_names, member.heartbeat.subscribed_topic_regex) =
        (Option::None, Some(text("order.|x")));
    assert_eq!(member.step(), Ok(4));
    [("order2", 3), ("orders-old", 5), ("xx", 5)]
        .into_iter()
        .for_each(|(name, width)| member.client.create(name, width, &[]));
    assert_eq!(member.step(), Ok(7));
    member.heartbeat.subscribed_topic_regex = Some(text(""));
    assert_eq!(member.step(), Ok(0));
}

#[test]
fn a_static_member_gets_its_partitions_back_and_nobody_else_does() {
    let broker = started();
    let [mut old, mut new] = ["old", "new"].map(|id| Member::new(&broker, id));
    [&mut old, &mut new].into_iter().for_each(|member| member.heartbeat.instance_id = Some(text("pod-0")));
    assert_eq!([old.step(), new.step()], [Ok(4), Err(UnreleasedInstanceId)]);
    old.heartbeat.member_epoch = -2;
    old.send().unwrap();
    assert_eq!((new.step(), new.heartbeat.member_epoch), (Ok(4), 1));
    old.heartbeat.member_epoch = 1;
    assert_eq!(old.step(), Err(FencedInstanceId));
}

#[test]
fn bad_heartbeats_are_refused() {
    type Spoil = fn(&mut Heartbeat);
    let cases: [(Spoil, ErrorCode); 6] = [
        (|heartbeat| heartbeat.group_id = text(""), InvalidRequest),
        (|heartbeat| heartbeat.rebalance_timeout_ms = -1, InvalidRequest),
        (|heartbeat| heartbeat.member_epoch = -2, InvalidRequest),
        (|heartbeat| heartbeat.member_epoch = 1, GroupIdNotFound),
        (|heartbeat| heartbeat.server_assignor = Some(text("fair")), UnsupportedAssignor),
        (|heartbeat| heartbeat.subscribed_topic_regex = Some(text("a)(b")), InvalidRegularExpression),
    ];
    let broker = started();
    for (spoil, code) in cases {
        let mut member = Member::new(&broker, "only");
        spoil(&mut member.heartbeat);
        assert_eq!(member.step(), Err(code));
    }
}

/// Partitions 0 to 3 of `orders`, without the length of its user data.
const ALL_FOUR: &str = "\0\0\0\0\0\x01\0\x06orders\0\0\0\x04\0\0\0\0\0\0\0\x01\0\0\0\x02\0\0\0\x03";

fn classic_owner(broker: &TestBroker, user_data: &str) -> classic_groups::Member {
    let mut member = classic_groups::Member::new(broker, &["range"]);
    member.join_now();
    member.assign(&[(member.id(), [ALL_FOUR, user_data].concat().leak().as_bytes())]);
    member
}

#[test]
fn a_live_group_moves_to_the_consumer_protocol_and_back() {
    let broker = started();
    let (mut classic, mut modern) = (classic_owner(&broker, "\0\0\0\0"), Member::new(&broker, "modern"));
    assert_eq!((modern.step(), classic.heartbeat()), (Ok(0), RebalanceInProgress));
    assert_eq!(modern.client.commit((classic.id(), 1), "orders", 9), None);
    assert_eq!(classic.join_now().leader, text(""));
    assert_eq!(
        decode_assignment(classic.assign(&[]).assignment).unwrap(),
        [("orders".to_owned(), vec![0, 1])]
    );
    assert_eq!((modern.step(), classic.heartbeat(), state(&broker).as_str()), (Ok(2), None, "Stable"));
    assert_eq!(modern.client.commit((classic.id(), 1), "orders", 10), IllegalGeneration);

    let broker = broker.kill_and_restart();
    (classic.client, modern.client, modern.heartbeat.member_epoch) = (broker.connect(), broker.connect(), -1);
    assert_eq!(
        (classic.heartbeat(), modern.send().map(drop), classic.heartbeat()),
        (None, Ok(()), RebalanceInProgress)
    );
    assert_eq!((classic.join_now().leader, modern.client.committed(GROUP, "orders")), (classic.id(), Ok(9)));
}

#[test]
fn a_group_with_a_custom_assignor_moves_only_once_it_is_empty() {
    let broker = started();
    let (mut classic, mut modern) = (classic_owner(&broker, "\0\0\0\x01x"), Member::new(&broker, "modern"));
    assert_eq!((modern.step(), classic.heartbeat()), (Err(GroupIdNotFound), None));
    classic.leave();
    assert_eq!(modern.step(), Ok(4));
}

#[test]
fn a_groups_configs_set_its_pace() {
    let broker = started();
    let mut member = Member::new(&broker, "only");
    let mut set = |name, value| member.client.alter(GROUP_RESOURCE, GROUP, &[(0, name, value)]);
    assert_eq!([set("consumer.session.timeout.ms", "900"), set("retention.ms", "1")], [InvalidConfig; 2]);
    assert_eq!(
        [set("consumer.heartbeat.interval.ms", "300"), set("consumer.session.timeout.ms", "900")],
        [None; 2]
    );
    let broker = broker.kill_and_restart();
    assert_eq!(Member::new(&broker, "only").send().unwrap().heartbeat_interval_ms, 300);
    broker.wait(900);
    assert_eq!(state(&broker), "Empty");
}

impl Member {
    fn owned(&self) -> impl Iterator<Item = i32> {
        self.heartbeat.topic_partitions.iter().flatten().flat_map(|topic| topic.partitions.clone())
    }

    fn leave(mut self) {
        self.heartbeat.member_epoch = -1;
        self.send().unwrap();
    }
}

/// Three rounds: partitions are taken away, given up, and given out. Returns how many each member has.
fn settle(members: &mut [Member]) -> Vec<usize> {
    let mut round = || Vec::from_iter(members.iter_mut().map(|member| member.step().unwrap()));
    round();
    round();
    round()
}

#[test]
fn ten_times_the_members_write_at_most_twelve_times_the_bytes() {
    let [few, many] = [15, 150].map(|count| {
        let broker = TestBroker::start(Plan::Open);
        broker.connect().create("orders", count, &[]);
        let mut members = Vec::from_iter((0..count).map(|at| Member::new(&broker, &format!("{at:03}"))));
        broker.disk.bytes_written_by(|| {
            settle(&mut members);
            assert!(settle(&mut members).iter().all(|share| *share == 1));
            members.into_iter().for_each(Member::leave);
        })
    });
    assert!(many <= 12 * few, "{few} and {many}");
}

#[test]
fn amid_joins_leaves_and_kills_no_partition_has_two_owners_and_shares_become_even() {
    const PARTITIONS: usize = 12;
    for seed in 0..10 {
        let (mut random, mut broker) = (fastrand::Rng::with_seed(seed), TestBroker::start(Plan::Open));
        broker.connect().create("orders", PARTITIONS as i32, &[]);
        let mut members = vec![Member::new(&broker, "first")];
        for turn in 0..150 {
            let at = random.usize(..members.len());
            match random.u8(..20) {
                0..3 => {
                    members.push_mut(Member::new(&broker, &turn.to_string())).step().unwrap();
                }
                3..5 if at > 0 => members.remove(at).leave(),
                5 => {
                    broker = broker.kill_and_restart();
                    members.iter_mut().for_each(|member| member.client = broker.connect());
                }
                _ => {
                    members[at].step().unwrap();
                }
            }
            let mut owned = std::collections::BTreeSet::new();
            assert!(members.iter().flat_map(Member::owned).all(|index| owned.insert(index)), "seed {seed}");
        }
        settle(&mut members);
        let shares = settle(&mut members);
        assert_eq!((shares.iter().sum(), state(&broker).as_str()), (PARTITIONS, "Stable"), "seed {seed}");
        assert!(shares.iter().max().unwrap() - shares.iter().min().unwrap() <= 1, "seed {seed}");

        let held = |members: &[Member]| {
            Vec::from_iter(
                members.iter().map(|member| (member.heartbeat.member_epoch, Vec::from_iter(member.owned()))),
            )
        };
        let (before, broker) = (held(&members), broker.kill_and_restart());
        members.iter_mut().for_each(|member| member.client = broker.connect());
        settle(&mut members);
        assert_eq!(held(&members), before, "a kill does not disturb a stable group, seed {seed}");
    }
}

#[test]
fn a_newcomer_with_another_subscription_gets_only_its_own_topics() {
    let broker = started();
    broker.connect().create("refunds", 3, &[]);
    let mut members = ["a", "b", "c", "d"].map(|id| Member::new(&broker, id));
    members[2].heartbeat.subscribed_topic_names = Some(vec![text("refunds")]);
    assert_eq!(settle(&mut members[..2]).iter().sum::<usize>(), 4);
    settle(&mut members);
    let shares = settle(&mut members);
    assert_eq!((shares[2], shares[0] + shares[1] + shares[3], shares.iter().min()), (3, 4, Some(&1)));
}

#[test]
fn members_that_a_lost_entry_leaves_with_one_partition_must_join_again() {
    let broker = started();
    let (mut first, mut second) = (Member::new(&broker, "first"), Member::new(&broker, "second"));
    assert_eq!([first.step(), second.step()], [Ok(4), Ok(0)]);
    broker.disk.set_room(0);
    assert_eq!([first.step(), first.step()], [Ok(2), Ok(2)]);
    broker.disk.set_room(usize::MAX);
    assert_eq!(second.step(), Ok(2));
    let broker = broker.kill_and_restart();
    (first.client, second.client) = (broker.connect(), broker.connect());
    assert_eq!([first.step(), second.step()], [Err(UnknownMemberId); 2]);
    assert_eq!(Member::new(&broker, "first").step(), Ok(4));
}
