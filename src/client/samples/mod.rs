//! Made-up topics of a small web shop, so that a first look at the window has something to show.

mod failures;
mod with_schemas;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::client::change::{Change, Preview};
use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, Header, NewRecord};
use crate::client::schemas::RegistryClient;
use crate::client::topics::NewTopic;
use crate::common::clock::{Clock, SystemClock};
use crate::common::configs::{CLEANUP_POLICY, RETENTION_MS};
use crate::common::units::{DAY_MS, MINUTE_MS, count_of};
use crate::common::wire::partitioner::partition_of_key;
use with_schemas::SHIPMENTS;

struct Sample {
    name: &'static str,
    partitions: i32,
    config: Option<(&'static str, String)>,
    records: Records,
}

/// The times are in milliseconds from now, and there is a record for each.
enum Records {
    Plain(fn(u64) -> NewRecord, Vec<i64>),
    /// The topic is left out if the sandbox's registry is turned off.
    WithSchemas(fn(&RegistryClient, &[i64]) -> Result<Vec<NewRecord>, ClusterError>, Vec<i64>),
    /// The topic is left out unless the orders that it points at have just been added.
    DeadLetters,
}

const ORDERS: &str = "orders";
const PAYMENTS: &str = "payments";
const ORDER_COUNT: u64 = 1200;
const PAYMENT_COUNT: u64 = 900;
const CUSTOMERS: u64 = 60;
const SKUS: [&str; 5] = ["KETTLE-2L", "MUG-BLUE", "TEA-ASSAM", "TEA-SENCHA", "GRINDER-S"];

/// A topic whose name is taken is left alone.
pub struct AddSamples {
    pub space: String,
}

impl Change for AddSamples {
    fn describe(&self) -> String {
        "add sample data".to_owned()
    }

    fn question(&self) -> Option<String> {
        None
    }

    fn preview(&self, _: &Cluster) -> Result<Preview, ClusterError> {
        Ok(Preview::new(format!("This adds the sample topics to the space {}.", self.space)))
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        let space = &self.space;
        add_to(cluster).map(|summary| format!("{summary} in the space {space}")).map_err(|error| {
            ClusterError {
                message: format!("Cannot add the sample data to the space {space}: {error}"),
                ..error
            }
        })
    }
}

fn samples() -> [Sample; 7] {
    let sample = |name, partitions, records| Sample { name, partitions, config: None, records };
    // Payments and shipments follow the newest orders, which are the ones that a first look shows.
    let payment_time = |number| order_time(paid_order(number)) + 300 + roll(number, "wait", 900) as i64;
    let shipment_time =
        |number| order_time(shipped_order(number)) + 20_000 + roll(number, "packing", 900) as i64;
    [
        sample(ORDERS, 6, Records::Plain(order, Vec::from_iter((0..ORDER_COUNT).map(order_time)))),
        Sample {
            config: Some((RETENTION_MS, (7 * DAY_MS).to_string())),
            ..sample(
                PAYMENTS,
                3,
                Records::Plain(payment, Vec::from_iter((0..PAYMENT_COUNT).map(payment_time))),
            )
        },
        Sample {
            config: Some((CLEANUP_POLICY, "compact".into())),
            ..sample("customers", 2, Records::Plain(customer, spread_times(CUSTOMERS)))
        },
        sample("shop-logs", 1, Records::Plain(log_line, spread_times(400))),
        sample(
            "shipments",
            2,
            Records::WithSchemas(with_schemas::shipments, Vec::from_iter((0..SHIPMENTS).map(shipment_time))),
        ),
        sample("stock", 1, Records::WithSchemas(with_schemas::stock_levels, spread_times(150))),
        sample("orders-dlt", 1, Records::DeadLetters),
    ]
}

fn add_to(cluster: &Cluster) -> Result<String, ClusterError> {
    let (existing, now_ms) = (cluster.list()?, SystemClock.now_ms());
    let (mut added, mut orders) = (0, Vec::new());
    for sample in samples().iter().filter(|sample| existing.topic(sample.name).is_none()) {
        let from_now = |times: &[i64]| Vec::from_iter(times.iter().map(|time| now_ms + time));
        let records = match (&sample.records, cluster.registry()) {
            (Records::Plain(record, times), _) => sample.placed((0..).map(record), from_now(times)),
            (Records::WithSchemas(records, times), Some(registry)) => {
                sample.placed(records(&registry, &from_now(times))?, from_now(times))
            }
            (Records::DeadLetters, _) if !orders.is_empty() => failures::dead_letters(&orders),
            (Records::WithSchemas(..) | Records::DeadLetters, _) => continue,
        };
        let configs = sample.config.iter().map(|(name, value)| ((*name).to_owned(), value.clone())).collect();
        cluster.create_topic(&NewTopic {
            name: sample.name.to_owned(),
            partitions: sample.partitions,
            replication_factor: None,
            configs,
        })?;
        cluster.send(sample.name, &records)?;
        match sample.name {
            ORDERS => orders = records,
            PAYMENTS => failures::add_stuck_group(cluster, &records)?,
            _ => {}
        }
        added += 1;
    }
    Ok(match added {
        0 => "The sample topics already exist".to_owned(),
        _ => format!("Added {}", count_of(added, "sample topic")),
    })
}

impl Sample {
    /// Gives a record each of the times, and the partition that Java's producer would choose.
    fn placed(&self, records: impl IntoIterator<Item = NewRecord>, times: Vec<i64>) -> Vec<NewRecord> {
        let place = |(time, record): (i64, NewRecord)| NewRecord {
            partition: record.key.as_deref().map(|key| partition_of_key(key, self.partitions as usize)),
            timestamp: Some(time),
            ..record
        };
        times.into_iter().zip(records).map(place).collect()
    }
}

/// When one of `count` records was written, in milliseconds from now. The last order still has time to ship.
fn spread_time(number: u64, count: u64) -> i64 {
    let step_ms = 45 * MINUTE_MS / count as i64;
    roll(number, "time", step_ms as u64) as i64 - (count - number) as i64 * step_ms - 25_000
}

fn spread_times(count: u64) -> Vec<i64> {
    (0..count).map(|number| spread_time(number, count)).collect()
}

fn order_time(number: u64) -> i64 {
    spread_time(number, ORDER_COUNT)
}

fn paid_order(payment: u64) -> u64 {
    ORDER_COUNT - PAYMENT_COUNT + payment
}

fn shipped_order(shipment: u64) -> u64 {
    ORDER_COUNT - SHIPMENTS + shipment
}

fn order_key(order: u64) -> String {
    format!("A-{}", 1000 + order)
}

/// An order's payment and shipment have the same id.
fn trace_id(order: u64) -> String {
    format!("{:016x}", roll(order, "trace", u64::MAX))
}

/// A number below `sides` that looks random and depends only on the arguments.
fn roll(number: u64, purpose: &str, sides: u64) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one((number, purpose)) % sides
}

fn pick(number: u64, choices: &[&'static str]) -> &'static str {
    choices[roll(number, choices[0], choices.len() as u64) as usize]
}

fn keyed(key: String, value: String, headers: &[(&str, &str)]) -> NewRecord {
    let header = |(name, value): &(&str, &str)| Header {
        name: (*name).into(),
        value: Some(value.as_bytes().to_vec()),
    };
    NewRecord {
        key: Some(key.into()),
        value: Some(value.into()),
        headers: headers.iter().map(header).collect(),
        ..Default::default()
    }
}

fn total(order: u64) -> String {
    format!("{}.{}0", 4 + roll(order, "euros", 180), roll(order, "cents", 10))
}

fn order(number: u64) -> NewRecord {
    let value = format!(
        r#"{{"status":"{}","total":{},"currency":"EUR","customer":"C-{}","items":[{{"sku":"{}","quantity":{}}}],"gift":{}}}"#,
        pick(number, &["placed", "paid", "paid", "packed", "shipped", "cancelled"]),
        total(number),
        100 + roll(number, "customer", CUSTOMERS),
        pick(number, &SKUS),
        1 + roll(number, "quantity", 4),
        roll(number, "gift", 6) == 0,
    );
    keyed(
        order_key(number),
        value,
        &[("trace-id", &trace_id(number)), ("source", pick(number, &["web", "ios", "android"]))],
    )
}

fn payment(number: u64) -> NewRecord {
    let order = paid_order(number);
    let amount = match number {
        failures::BAD_PAYMENT => format!(r#""{}""#, total(order).replace('.', ",")),
        _ => total(order),
    };
    let value = format!(
        r#"{{"order":"{}","amount":{amount},"method":"{}","approved":{}}}"#,
        order_key(order),
        pick(number, &["card", "transfer", "voucher"]),
        roll(number, "approved", 12) > 0,
    );
    keyed(format!("P-{}", 7000 + number), value, &[("trace-id", &trace_id(order))])
}

fn customer(number: u64) -> NewRecord {
    let value = format!(
        r#"{{"city":"{}","tier":"{}","newsletter":{}}}"#,
        pick(number, &["Zürich", "Kraków", "São Paulo", "Lyon", "Tromsø", "Leeds"]),
        pick(number, &["basic", "basic", "plus"]),
        roll(number, "newsletter", 2) == 0,
    );
    keyed(format!("C-{}", 100 + number), value, &[])
}

fn log_line(number: u64) -> NewRecord {
    let path = pick(number, &["/", "/cart", "/checkout", "/products/tea", "/search?q=kettle"]);
    let line = format!(
        "GET {path} {} {} ms",
        pick(number, &["200", "200", "200", "304", "404"]),
        3 + roll(number, "ms", 240)
    );
    NewRecord { value: Some(line.into()), ..Default::default() }
}
