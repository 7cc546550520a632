//! Another application on the same cluster. It uses librdkafka, and none of Hubdeck's code.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rdkafka::admin::{
    AdminClient, AdminOptions, AlterConfig, ConfigSource, NewTopic, ResourceSpecifier, TopicReplication,
};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use super::{timeout, wait_for};

pub const HOUR_MS: i64 = 3_600_000;

pub struct ExternalClient(pub ClientConfig);

pub fn wait<T>(answer: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(answer)
}

impl ExternalClient {
    pub fn at(bootstrap: &str) -> Self {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", bootstrap).set("client.id", "billing-app");
        Self(config)
    }

    pub fn admin(&self) -> AdminClient<DefaultClientContext> {
        self.0.create().unwrap()
    }

    pub fn create_all(&self, topics: &[NewTopic<'_>]) {
        let options = AdminOptions::new().operation_timeout(Some(timeout())).request_timeout(Some(timeout()));
        for created in wait(self.admin().create_topics(topics, &options)).unwrap() {
            created.unwrap();
        }
    }

    pub fn create(&self, name: &str, partitions: i32, configs: &[(&str, &str)]) {
        self.create_all(&[NewTopic {
            config: configs.to_vec(),
            ..NewTopic::new(name, partitions, TopicReplication::Fixed(1))
        }]);
    }

    /// Each record is a partition, its age in hours, and a value.
    pub fn send(&self, topic: &str, records: &[(i32, i64, &str)]) {
        let producer: BaseProducer = self.0.create().unwrap();
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64;
        for (partition, hours, value) in records {
            let record = BaseRecord::<(), str>::to(topic)
                .partition(*partition)
                .timestamp(now - hours * HOUR_MS)
                .payload(value);
            producer.send(record).map_err(|(error, _)| error).unwrap();
        }
        producer.flush(timeout()).unwrap();
    }

    /// Sends two records to the first partition, and leaves their transaction open.
    pub fn begin_transaction(&self, id: &str, topic: &str) -> BaseProducer {
        let producer: BaseProducer = self
            .0
            .clone()
            .set("transactional.id", id)
            .set("transaction.timeout.ms", "600000")
            .create()
            .unwrap();
        producer.init_transactions(timeout()).unwrap();
        producer.begin_transaction().unwrap();
        for value in ["first", "second"] {
            producer
                .send(BaseRecord::<(), str>::to(topic).partition(0).payload(value))
                .map_err(|(error, _)| error)
                .unwrap();
        }
        producer.flush(timeout()).unwrap();
        producer
    }

    pub fn overrides(&self, topic: &str) -> BTreeMap<String, String> {
        let described =
            wait(self.admin().describe_configs(&[ResourceSpecifier::Topic(topic)], &AdminOptions::new()))
                .unwrap();
        let entries = described.into_iter().flat_map(|resource| resource.unwrap().entries);
        entries
            .filter(|entry| entry.source == ConfigSource::DynamicTopic)
            .map(|entry| (entry.name, entry.value.unwrap()))
            .collect()
    }

    /// Waits, since brokers hear of a change one by one.
    #[track_caller]
    pub fn see_overrides(&self, topic: &str, expected: &[(&str, &str)]) {
        let expected: BTreeMap<String, String> =
            expected.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        wait_for(&format!("{topic} to have {expected:?}"), || {
            (self.overrides(topic) == expected).then_some(())
        });
    }

    /// Sets one config, and keeps the topic's other overrides.
    pub fn set(&self, topic: &str, name: &str, value: &str) {
        let mut overrides = self.overrides(topic);
        overrides.insert(name.to_owned(), value.to_owned());
        let change = overrides
            .iter()
            .fold(AlterConfig::new(ResourceSpecifier::Topic(topic)), |change, (name, value)| {
                change.set(name, value)
            });
        wait(self.admin().alter_configs([&change], &AdminOptions::new())).unwrap().remove(0).unwrap();
    }

    fn consumer(&self, group: &str, protocol: &str) -> BaseConsumer {
        self.0
            .clone()
            .set("group.id", group)
            .set("group.protocol", protocol)
            .set("enable.auto.commit", "false")
            .create()
            .unwrap()
    }

    /// An offset for each partition, from the first on.
    pub fn commit(&self, group: &str, topic: &str, offsets: &[i64]) {
        let (consumer, mut list) = (self.consumer(group, "classic"), TopicPartitionList::new());
        (0..).zip(offsets).for_each(|(partition, offset)| {
            list.add_partition_offset(topic, partition, Offset::Offset(*offset)).unwrap()
        });
        wait_for("the commit", || consumer.commit(&list, CommitMode::Sync).ok());
    }

    /// The committed offset of each partition, or -1 where there is none.
    pub fn committed(&self, group: &str, topic: &str, partitions: i32) -> Vec<i64> {
        let mut list = TopicPartitionList::new();
        list.add_partition_range(topic, 0, partitions - 1);
        let found = self.consumer(group, "classic").committed_offsets(list, timeout()).unwrap();
        found
            .elements()
            .iter()
            .map(|partition| if let Offset::Offset(offset) = partition.offset() { offset } else { -1 })
            .collect()
    }

    /// The consumer stays in the group until it is dropped. `protocol` is `classic` or `consumer`.
    pub fn join(&self, group: &str, topic: &str, protocol: &str) -> BaseConsumer {
        let consumer = self.consumer(group, protocol);
        consumer.subscribe(&[topic]).unwrap();
        wait_for("an assignment", || {
            consumer.poll(Duration::from_millis(50));
            (consumer.assignment().unwrap().count() > 0).then_some(())
        });
        consumer
    }

    pub fn has_topic(&self, topic: &str) -> bool {
        self.admin()
            .inner()
            .fetch_metadata(None, timeout())
            .unwrap()
            .topics()
            .iter()
            .any(|listed| listed.name() == topic)
    }
}
