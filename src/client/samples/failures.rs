//! What has gone wrong in the sample shop: orders that became dead letters, and a group that is stuck at a
//! payment which it cannot read.

use std::collections::{BTreeMap, HashMap};

use super::{ORDERS, PAYMENTS, pick};
use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, Header, NewRecord};

/// The amount of this payment is a string with a decimal comma.
pub const BAD_PAYMENT: u64 = 612;
const STUCK_GROUP: &str = "billing";

const WRAPPER: &str = "org.springframework.kafka.listener.ListenerExecutionFailedException";
const WRAPPER_MESSAGE: &str =
    "Listener method 'public void shop.fulfilment.OrderListener.onOrder(shop.Order)' threw exception";
const WRAPPER_FRAMES: &str = "\
\tat org.springframework.kafka.listener.KafkaMessageListenerContainer$ListenerConsumer.decorateException(KafkaMessageListenerContainer.java:2994)
\tat org.springframework.kafka.listener.KafkaMessageListenerContainer$ListenerConsumer.doInvokeOnMessage(KafkaMessageListenerContainer.java:2901)
\tat org.springframework.kafka.listener.KafkaMessageListenerContainer$ListenerConsumer.run(KafkaMessageListenerContainer.java:1335)
\tat java.base/java.lang.Thread.run(Thread.java:1583)
";
const LISTENER_FRAMES: &str = "\
\tat shop.fulfilment.OrderListener.onOrder(OrderListener.java:31)
\tat java.base/java.lang.reflect.Method.invoke(Method.java:580)
\tat org.springframework.messaging.handler.invocation.InvocableHandlerMethod.invoke(InvocableHandlerMethod.java:119)
\tat org.springframework.kafka.listener.adapter.HandlerAdapter.invoke(HandlerAdapter.java:78)
\t... 3 more
";

/// The partition and offset that each record gets in a new topic.
fn positions(records: &[NewRecord]) -> impl Iterator<Item = (i32, i64)> {
    let mut ends = HashMap::<i32, i64>::new();
    records.iter().map(move |record| {
        let partition = record.partition.unwrap_or_default();
        let end = ends.entry(partition).or_default();
        *end += 1;
        (partition, *end - 1)
    })
}

/// Some of the orders, as Spring Kafka writes them to a dead-letter topic.
pub fn dead_letters(orders: &[NewRecord]) -> Vec<NewRecord> {
    let failed = (0..).zip(orders.iter().zip(positions(orders))).filter(|(number, _)| number % 50 == 17);
    failed.map(|(number, (order, position))| dead_letter(number, order, position)).collect()
}

fn dead_letter(number: u64, order: &NewRecord, (partition, offset): (i32, i64)) -> NewRecord {
    let (cause, message, frames) = match number / 50 % 6 {
        0 => (
            "java.lang.NullPointerException",
            r#"Cannot invoke "shop.Address.postcode()" because "address" is null"#.to_owned(),
            "\tat shop.fulfilment.Labels.print(Labels.java:58)\n",
        ),
        1 | 4 => (
            "java.net.SocketTimeoutException",
            "Read timed out".to_owned(),
            "\tat java.base/sun.nio.ch.NioSocketImpl.timedRead(NioSocketImpl.java:278)\n\
             \tat java.base/java.net.Socket$SocketInputStream.read(Socket.java:1099)\n\
             \tat shop.fulfilment.WarehouseClient.reserve(WarehouseClient.java:74)\n",
        ),
        _ => (
            "shop.fulfilment.OutOfStockException",
            format!("{} is out of stock in every warehouse", pick(number, &super::SKUS)),
            "\tat shop.fulfilment.Stock.reserve(Stock.java:42)\n",
        ),
    };
    let stack_trace = format!(
        "{WRAPPER}: {WRAPPER_MESSAGE}\n{WRAPPER_FRAMES}Caused by: {cause}: {message}\n{frames}{LISTENER_FRAMES}"
    );
    let time = order.timestamp.unwrap_or_default();
    let added: [(&str, Vec<u8>); 10] = [
        ("exception-fqcn", WRAPPER.into()),
        ("exception-cause-fqcn", cause.into()),
        ("exception-message", format!("{WRAPPER_MESSAGE}; {message}").into()),
        ("exception-stacktrace", stack_trace.into()),
        ("original-topic", ORDERS.into()),
        ("original-partition", partition.to_be_bytes().into()),
        ("original-offset", offset.to_be_bytes().into()),
        ("original-timestamp", time.to_be_bytes().into()),
        ("original-timestamp-type", "CreateTime".into()),
        ("original-consumer-group", "fulfilment".into()),
    ];
    let added =
        added.map(|(name, value)| Header { name: format!("kafka_dlt-{name}").into(), value: Some(value) });
    NewRecord {
        partition: Some(0),
        timestamp: Some(time + 9_000),
        headers: [&order.headers[..], &added].concat(),
        ..order.clone()
    }
}

/// A group that has read all payments, except that one partition stands at the bad payment.
pub fn add_stuck_group(cluster: &Cluster, payments: &[NewRecord]) -> Result<(), ClusterError> {
    let mut offsets =
        BTreeMap::from_iter(positions(payments).map(|(partition, offset)| (partition, offset + 1)));
    offsets.extend(positions(payments).nth(BAD_PAYMENT as usize));
    cluster.create_group(STUCK_GROUP, PAYMENTS, &offsets)
}
