//! What takes a clock that the test moves, or bounds that it sets. The rest is in `tests/product/http`.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::runtime::Runtime;

use super::{Gateway, Spaces};
use crate::broker::{Broker, BrokerOptions};
use crate::clock::ManualClock;
use crate::configs::units::DAY_MS;
use crate::configs::{PlanLimits, PlanRules};
use crate::limits::{
    HTTP_CONNECTIONS_MAX, HTTP_PATIENCE, REST_INSTANCE_IDLE_MS, REST_INSTANCES_PER_SPACE_MAX, REST_RESTART_MS,
};
use crate::storage::memory_disk::MemoryDisk;
use client::{Client, Reply};

#[path = "../../tests/product/http/client.rs"]
mod client;

const MESSAGE_HUB: PlanRules = PlanRules::MessageHub(PlanLimits::MESSAGE_HUB);

struct Rig {
    broker: Arc<Broker>,
    clock: Arc<ManualClock>,
    stranger: Client,
    _runtime: Runtime,
}

impl Rig {
    fn start(patience: Duration) -> Self {
        let clock = Arc::new(ManualClock::at(1_767_225_600_000));
        let broker = Broker::open(BrokerOptions {
            data_dir: "/data".into(),
            cluster_id: "test".into(),
            plan: None,
            static_configs: Default::default(),
            disk: MemoryDisk::new(),
            clock: clock.clone(),
        })
        .unwrap();
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let stranger = Client::of(&listener.local_addr().unwrap().to_string());
        let gateway =
            Gateway { broker: broker.clone(), host_names: Vec::new(), spaces: Spaces::default(), patience };
        runtime.spawn(Arc::new(gateway).serve_apis(listener, None));
        Self { broker, clock, stranger, _runtime: runtime }
    }

    fn new_space(&self, name: &str, plan: PlanRules) -> Client {
        self.broker.create_space(name, plan).unwrap();
        self.new_key(name)
    }

    fn new_key(&self, space: &str) -> Client {
        let key = self.broker.create_key(&self.broker.space(space).unwrap(), "").unwrap();
        self.stranger.with("X-Auth-Token", &key.api_key.0)
    }
}

fn create_instance(client: &Client, name: &str) -> Reply {
    client.send("POST /consumers/g", json!({"name": name}))
}

fn use_instance(client: &Client) -> Reply {
    client.send("GET /consumers/g/instances/c/subscription", "")
}

#[test]
fn the_rest_api_restarts_once_a_day_on_the_message_hub_plan_alone() {
    let rig = Rig::start(HTTP_PATIENCE);
    let [hub, open] =
        [("hub", MESSAGE_HUB), ("open", PlanRules::Open)].map(|(name, plan)| rig.new_space(name, plan));
    let statuses = || [&hub, &open].map(|client| use_instance(client).status);
    assert_eq!(statuses(), [404, 404]);
    rig.clock.advance(DAY_MS - 1);
    for _ in 0..2 {
        assert_eq!([&hub, &open].map(|client| create_instance(client, "c").status), [200, 200]);
        assert_eq!(statuses(), [200, 200]);
        rig.clock.advance(1);
        assert_eq!((statuses(), use_instance(&hub).header("Retry-After")), ([503, 200], Some("3")));
        rig.clock.advance(REST_RESTART_MS - 1);
        assert_eq!(statuses(), [503, 200]);
        rig.clock.advance(1);
        assert_eq!(statuses(), [404, 200]);
        // A day without requests has its restart too, and the next keeps to the same time.
        rig.clock.advance(2 * DAY_MS - REST_RESTART_MS - 1);
    }
}

#[test]
fn a_key_past_its_burst_gets_429_while_other_keys_and_open_spaces_do_not() {
    let rig = Rig::start(HTTP_PATIENCE);
    let limits = PlanLimits { rest_requests_per_second: 1, rest_burst: 5, ..PlanLimits::MESSAGE_HUB };
    let greedy = rig.new_space("hub", PlanRules::MessageHub(limits));
    let mut replies = (0..100).map(|_| greedy.send("GET /topics", "")).enumerate();
    let (admitted, refused) = replies.find(|(_, reply)| reply.status != 200).unwrap();
    assert!(admitted >= 5, "{admitted}");
    assert_eq!(refused.json(429), json!({"error_code": 429, "message": "Too Many Requests"}));
    assert_eq!(refused.header("Retry-After"), Some("1"));
    assert_eq!(rig.new_key("hub").get("/topics"), json!([]));
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(greedy.get("/topics"), json!([]));

    let open = rig.new_space("open", PlanRules::Open);
    assert!((0..400).all(|_| open.send("GET /brokers", "").status == 200));
}

#[test]
fn instances_are_bounded_and_an_idle_one_makes_room() {
    let rig = Rig::start(HTTP_PATIENCE);
    let client = rig.new_space("open", PlanRules::Open);
    create_instance(&client, "c").json(200);
    (1..REST_INSTANCES_PER_SPACE_MAX)
        .for_each(|number| drop(create_instance(&client, &number.to_string()).json(200)));
    rig.clock.advance(REST_INSTANCE_IDLE_MS - 1);
    create_instance(&client, "more").refused(50301, "at most 1000");
    use_instance(&client).json(200);
    rig.clock.advance(1);
    create_instance(&client, "more").json(200);
    use_instance(&client).json(200);
    client.send("DELETE /consumers/g/instances/1", "").refused(40403, "not found");
}

#[test]
fn an_instance_ends_after_its_idle_time_though_the_clock_was_set_back() {
    let rig = Rig::start(HTTP_PATIENCE);
    let client = rig.new_space("open", PlanRules::Open);
    create_instance(&client, "c").json(200);
    rig.clock.advance(-DAY_MS);
    create_instance(&client, "c").refused(40902, "already exists");
    rig.clock.advance(REST_INSTANCE_IDLE_MS);
    use_instance(&client).refused(40403, "not found");
}

#[test]
fn a_request_that_stalls_is_ended() {
    let rig = Rig::start(Duration::from_secs(2));
    let client = rig.new_space("hub", MESSAGE_HUB);
    let mut silent = client.connect();
    silent.write_all(b"GET /topics HTTP/1.1\r\nHo").unwrap();
    let request = client.request("POST /topics/t", "{\"records\": []}");
    Reply::to(client.connect(), &request[..request.len() - 1]).refused(408, "did not arrive");
    assert!(std::io::Read::read_to_end(&mut silent, &mut Vec::new()).is_ok());
}

#[test]
fn connections_are_bounded() {
    let rig = Rig::start(HTTP_PATIENCE);
    let _held = Vec::from_iter((0..HTTP_CONNECTIONS_MAX).map(|_| rig.stranger.connect()));
    Reply::to(rig.stranger.connect(), "").refused(503, "Too many open connections");
}
