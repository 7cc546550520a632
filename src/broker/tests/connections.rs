use proptest::prelude::*;

use super::*;
use crate::broker::api::SERVED;
use crate::wire::messages::describe_configs_request::DescribeConfigsResource;
use crate::wire::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use crate::wire::messages::metadata_request::MetadataRequestTopic;
use crate::wire::messages::*;
use crate::wire::{ApiKey, old_versions};

fn at_every_version<R: Request>(client: &mut TestClient, request: impl Fn(i16) -> R) {
    let (_, versions) = SERVED.iter().find(|(key, _)| *key == R::KEY).unwrap();
    for version in versions.clone().filter(|version| old_versions::stand_in(R::KEY, *version).is_none()) {
        client.call(version, &request(version));
    }
}

/// The codec refuses to encode some fields at versions that lack them.
#[test]
fn every_advertised_version_can_be_answered() {
    let broker = TestBroker::start(Plan::Open);
    let client = &mut broker.connect();
    client.create("orders", 1, &[]);
    let names = || ["orders", "not valid"].map(text);
    at_every_version(client, |_| ApiVersionsRequestData::default());
    at_every_version(client, |version| MetadataRequestData {
        topics: Some(names().map(|name| MetadataRequestTopic::default().with_name(Some(name))).into()),
        include_topic_authorized_operations: version >= 8,
        ..Default::default()
    });
    let latest = || vec![ListOffsetsPartition::default().with_timestamp(-1)];
    let topics = names().map(|name| ListOffsetsTopic::default().with_name(name).with_partitions(latest()));
    at_every_version(client, |_| ListOffsetsRequestData::default().with_topics(topics.to_vec()));
    at_every_version(client, |version| match version {
        ..4 => FindCoordinatorRequestData::default(),
        _ => FindCoordinatorRequestData::default().with_coordinator_keys(names().into()),
    });
    let creatable = |version| vec![new_topic(&format!("v{version}"), 1, &[]), new_topic("orders", 1, &[])];
    at_every_version(client, |version| CreateTopicsRequestData::default().with_topics(creatable(version)));
    let resources =
        names().map(|name| DescribeConfigsResource::default().with_resource_type(2).with_resource_name(name));
    at_every_version(client, |_| {
        DescribeConfigsRequestData::default().with_resources(resources.to_vec()).with_include_synonyms(true)
    });
    at_every_version(client, |version| {
        DeleteTopicsRequestData::default()
            .with_timeout_ms(60_000)
            .with_topic_names(vec![text(format!("v{version}"))])
    });
    at_every_version(client, |_| InitProducerIdRequestData::default());
    at_every_version(client, |_| DescribeLogDirsRequestData::default());
    at_every_version(client, |_| DescribeClusterRequestData::default());
    at_every_version(client, |_| DescribeGroupsRequestData::default().with_groups(names().into()));
    at_every_version(client, |_| ConsumerGroupDescribeRequestData::default().with_group_ids(names().into()));
    at_every_version(client, |_| DeleteGroupsRequestData::default().with_groups_names(names().into()));
    at_every_version(client, |_| ListGroupsRequestData::default());
    at_every_version(client, |_| ListTransactionsRequestData::default());
    at_every_version(client, |_| ListConfigResourcesRequestData::default());
    at_every_version(client, |_| ElectLeadersRequestData::default());
    at_every_version(client, |_| AlterPartitionReassignmentsRequestData::default());
    at_every_version(client, |_| DescribeAclsRequestData::default());
    at_every_version(client, |_| DescribeClientQuotasRequestData::default());
}

#[test]
fn a_newer_client_is_told_the_range_and_produce_is_advertised_from_0() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    client.stream.write_all(&[0, 0, 0, 11, 0, 18, 0, 99, 0, 0, 0, 7, 255, 255, 0]).unwrap();
    let header =
        RequestHeader { key: ApiKey::ApiVersions, version: 0, correlation_id: 7, client_id: text("") };
    assert_eq!(
        client.receive::<ApiVersionsRequestData>(&header).error_code,
        ErrorCode::UnsupportedVersion.code()
    );
    let produce = client.call(3, &ApiVersionsRequestData::default()).api_keys.remove(0);
    assert_eq!((produce.api_key, produce.min_version), (0, 0));
}

#[test]
fn a_malformed_frame_closes_only_its_own_connection() {
    let broker = TestBroker::start(Plan::Open);
    let mut bystander = broker.connect();
    let frames: [&[u8]; 6] = [
        b"GET / HTTP/1.1\r\n\r\n",
        &[255, 255, 255, 255],
        &[0, 0, 0, 0],
        &[0, 0, 0, 10, 77, 77, 0, 0, 0, 0, 0, 1, 255, 255],
        // Metadata that claims two billion topics.
        &[0, 0, 0, 14, 0, 3, 0, 1, 0, 0, 0, 1, 255, 255, 127, 255, 255, 255],
        &[3, 0, 0, 0, 0, 3],
    ];
    for frame in frames {
        let mut client = broker.connect();
        client.stream.write_all(frame).unwrap();
        assert_eq!(client.read_frame(), None, "{frame:?}");
        assert_eq!(bystander.call(12, &MetadataRequestData::default()).controller_id, 1);
    }
}

#[test]
fn random_bodies_never_panic_a_handler() {
    let broker = TestBroker::start(Plan::MessageHub);
    let session = Session::new(
        broker.broker.clone(),
        broker.broker.anonymous(),
        super::Endpoint { host: text("127.0.0.1"), port: 1 },
    );
    let byte = prop_oneof![4 => 0u8..3, 1 => Just(255), 1 => any::<u8>()];
    let config = ProptestConfig { cases: 5000, failure_persistence: None, ..Default::default() };
    proptest!(config, |(api in 0..SERVED.len(), version in 0i16..20, body in prop::collection::vec(byte, 0..80))| {
        let (key, versions) = &SERVED[api];
        let header = RequestHeader { key: *key, version: version % (versions.end() + 1), correlation_id: 1, client_id: text("") };
        let handling = async { tokio::time::timeout(Duration::ZERO, crate::broker::api::dispatch(&session, [127, 0, 0, 1].into(), &header, body.into())).await };
        if let Ok(Err(hangup)) = broker._runtime.block_on(handling) {
            prop_assert!(!matches!(hangup, crate::broker::net::Hangup::Unanswerable(_)), "{header:?}: {hangup}");
        }
    });
}
