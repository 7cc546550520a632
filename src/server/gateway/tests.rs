//! Tests that need a manual clock or their own limits. The other HTTP tests are in `tests/product`.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::runtime::Runtime;

use super::{Gateway, Server, Service, Spaces};
use crate::common::clock::ManualClock;
use crate::common::configs::{PlanLimits, PlanRules};
use crate::common::limits::{
    HTTP_CONNECTIONS_MAX, HTTP_TIMEOUT, REST_INSTANCE_IDLE_MS, REST_INSTANCES_PER_SPACE_MAX, REST_RESTART_MS,
};
use crate::common::units::DAY_MS;
use crate::server::broker::{Broker, BrokerOptions};
use crate::server::storage::memory_disk::MemoryDisk;

const MESSAGE_HUB: PlanRules = PlanRules::MessageHub(PlanLimits::MESSAGE_HUB);

/// Writes requests by hand, so that a test can also send half a request.
struct Client {
    address: SocketAddr,
    api_key: String,
}

struct Reply {
    status: u16,
    retry_after: Option<u32>,
    body: Value,
}

impl Client {
    fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream
    }

    /// `line` is the method and the path.
    fn request(&self, line: &str, body: &str) -> String {
        format!(
            "{line} HTTP/1.1\r\nHost: localhost\r\nX-Auth-Token: {}\r\nContent-Type: application/json\r\n\
             Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
            self.api_key,
            body.len()
        )
    }

    fn send(&self, line: &str, body: impl ToString) -> Reply {
        self.send_raw(&self.request(line, &body.to_string()))
    }

    fn send_raw(&self, request: &str) -> Reply {
        let (mut stream, mut response) = (self.connect(), String::new());
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        Reply {
            status: head[9..12].parse().unwrap(),
            retry_after: head.lines().find_map(|line| line.strip_prefix("Retry-After: ")?.parse().ok()),
            body: serde_json::from_str(body).unwrap(),
        }
    }
}

impl Reply {
    #[track_caller]
    fn json(&self, status: u16) -> &Value {
        assert_eq!(self.status, status, "{}", self.body);
        &self.body
    }

    /// The first three digits of `code` are the HTTP status.
    #[track_caller]
    fn refused(&self, code: u32, cause: &str) {
        let error = self.json(code.to_string()[..3].parse().unwrap());
        assert_eq!(error["error_code"], code, "{error}");
        assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
    }
}

struct TestGateway {
    gateway: Arc<Gateway>,
    broker: Arc<Broker>,
    clock: Arc<ManualClock>,
    anonymous: Client,
    runtime: Runtime,
}

impl TestGateway {
    fn start(timeout: Duration) -> Self {
        let clock = Arc::new(ManualClock::at(1_767_225_600_000));
        let broker = Broker::open(BrokerOptions {
            data_dir: "/data".into(),
            cluster_id: "test".into(),
            plan: None,
            static_configs: Default::default(),
            brokers: 1,
            racks: Vec::new(),
            disk: MemoryDisk::new(),
            clock: clock.clone(),
        })
        .unwrap();
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let anonymous = Client { address: listener.local_addr().unwrap(), api_key: String::new() };
        let gateway =
            Gateway { broker: broker.clone(), host_names: Vec::new(), spaces: Spaces::default(), timeout };
        let gateway = Arc::new(gateway);
        runtime.spawn(gateway.clone().serve_apis(listener, None));
        Self { gateway, broker, clock, anonymous, runtime }
    }

    fn new_space(&self, name: &str, plan: PlanRules) -> Client {
        self.broker.create_space(name, plan).unwrap();
        self.new_key(name)
    }

    fn new_key(&self, space: &str) -> Client {
        let key = self.broker.create_key(&self.broker.space(space).unwrap(), "").unwrap();
        Client { address: self.anonymous.address, api_key: key.api_key.0 }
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
    let server = TestGateway::start(HTTP_TIMEOUT);
    let [hub, open] =
        [("hub", MESSAGE_HUB), ("open", PlanRules::Open)].map(|(name, plan)| server.new_space(name, plan));
    let statuses = || [&hub, &open].map(|client| use_instance(client).status);
    assert_eq!(statuses(), [404, 404]);
    server.clock.advance(DAY_MS - 1);
    for _ in 0..2 {
        assert_eq!([&hub, &open].map(|client| create_instance(client, "c").status), [200, 200]);
        assert_eq!(statuses(), [200, 200]);
        server.clock.advance(1);
        assert_eq!((statuses(), use_instance(&hub).retry_after), ([503, 200], Some(3)));
        server.clock.advance(REST_RESTART_MS - 1);
        assert_eq!(statuses(), [503, 200]);
        server.clock.advance(1);
        assert_eq!(statuses(), [404, 200]);
        // A day without requests has its restart too, and the next keeps to the same time.
        server.clock.advance(2 * DAY_MS - REST_RESTART_MS - 1);
    }
}

#[test]
fn a_key_past_its_burst_gets_429_while_other_keys_and_open_spaces_do_not() {
    let server = TestGateway::start(HTTP_TIMEOUT);
    let limits = PlanLimits { rest_requests_per_second: 1, rest_burst: 5, ..PlanLimits::MESSAGE_HUB };
    let greedy = server.new_space("hub", PlanRules::MessageHub(limits));
    let mut replies = (0..100).map(|_| greedy.send("GET /topics", "")).enumerate();
    let (admitted, refused) = replies.find(|(_, reply)| reply.status != 200).unwrap();
    assert!(admitted >= 5, "{admitted}");
    assert_eq!(refused.json(429), &json!({"error_code": 429, "message": "Too Many Requests"}));
    assert_eq!(refused.retry_after, Some(1));
    assert_eq!(server.new_key("hub").send("GET /topics", "").json(200), &json!([]));
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(greedy.send("GET /topics", "").json(200), &json!([]));

    let open = server.new_space("open", PlanRules::Open);
    assert!((0..400).all(|_| open.send("GET /brokers", "").status == 200));
}

#[test]
fn instances_are_bounded_and_an_idle_one_makes_room() {
    let server = TestGateway::start(HTTP_TIMEOUT);
    let client = server.new_space("open", PlanRules::Open);
    create_instance(&client, "c").json(200);
    for number in 1..REST_INSTANCES_PER_SPACE_MAX {
        create_instance(&client, &number.to_string()).json(200);
    }
    server.clock.advance(REST_INSTANCE_IDLE_MS - 1);
    create_instance(&client, "more").refused(50301, "at most 1000");
    use_instance(&client).json(200);
    server.clock.advance(1);
    create_instance(&client, "more").json(200);
    use_instance(&client).json(200);
    client.send("DELETE /consumers/g/instances/1", "").refused(40403, "not found");
}

#[test]
fn an_instance_ends_after_its_idle_time_though_the_clock_was_set_back() {
    let server = TestGateway::start(HTTP_TIMEOUT);
    let client = server.new_space("open", PlanRules::Open);
    create_instance(&client, "c").json(200);
    server.clock.advance(-DAY_MS);
    create_instance(&client, "c").refused(40902, "already exists");
    server.clock.advance(REST_INSTANCE_IDLE_MS);
    use_instance(&client).refused(40403, "not found");
}

#[test]
fn a_request_that_stalls_is_ended() {
    let server = TestGateway::start(Duration::from_secs(2));
    let client = server.new_space("hub", MESSAGE_HUB);
    let mut silent = client.connect();
    silent.write_all(b"GET /topics HTTP/1.1\r\nHo").unwrap();
    let request = client.request("POST /topics/t", "{\"records\": []}");
    client.send_raw(&request[..request.len() - 1]).refused(408, "did not arrive");
    assert!(silent.read_to_end(&mut Vec::new()).is_ok());
}

#[test]
fn connections_are_bounded() {
    let server = TestGateway::start(HTTP_TIMEOUT);
    let _held = Vec::from_iter((0..HTTP_CONNECTIONS_MAX).map(|_| server.anonymous.connect()));
    server.anonymous.send_raw("").refused(503, "Too many open connections");
}

#[test]
fn a_client_that_does_not_read_its_response_is_disconnected() {
    let server = TestGateway::start(Duration::from_millis(50));
    let request = server.anonymous.request("GET /topics", "");
    let error = server.runtime.block_on(async {
        // The pipe holds the whole request, but not the longer response.
        let (mut client_side, server_side) = tokio::io::duplex(request.len());
        client_side.write_all(request.as_bytes()).await.unwrap();
        let serving = Server::new(server.gateway.clone(), Service::Apis, None)
            .serve_http(server_side, Ipv4Addr::LOCALHOST.into());
        tokio::time::timeout(Duration::from_secs(60), serving).await.unwrap().unwrap_err()
    });
    let cause = error.source().and_then(|cause| cause.downcast_ref::<std::io::Error>());
    assert_eq!(cause.map(std::io::Error::kind), Some(std::io::ErrorKind::TimedOut), "{error}");
}
