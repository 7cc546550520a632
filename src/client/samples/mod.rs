//! Made-up topics of a small web shop, so that a first look at the window has something to show.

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

struct Sample {
    name: &'static str,
    partitions: i32,
    config: Option<(&'static str, String)>,
    count: u64,
    records: Records,
}

enum Records {
    Plain(fn(u64) -> NewRecord),
    /// Makes a record for each of the times. The topic is left out if the sandbox's registry is turned off.
    WithSchemas(fn(&RegistryClient, &[i64]) -> Result<Vec<NewRecord>, ClusterError>),
}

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

fn add_to(cluster: &Cluster) -> Result<String, ClusterError> {
    let samples = [
        Sample { name: "orders", partitions: 6, config: None, count: 1200, records: Records::Plain(order) },
        Sample {
            name: "payments",
            partitions: 3,
            config: Some((RETENTION_MS, (7 * DAY_MS).to_string())),
            count: 900,
            records: Records::Plain(payment),
        },
        Sample {
            name: "customers",
            partitions: 3,
            config: Some((CLEANUP_POLICY, "compact".into())),
            count: CUSTOMERS,
            records: Records::Plain(customer),
        },
        Sample {
            name: "shop-logs",
            partitions: 1,
            config: None,
            count: 400,
            records: Records::Plain(log_line),
        },
        Sample {
            name: "shipments",
            partitions: 2,
            config: None,
            count: with_schemas::SHIPMENTS,
            records: Records::WithSchemas(with_schemas::shipments),
        },
        Sample {
            name: "stock",
            partitions: 1,
            config: None,
            count: 150,
            records: Records::WithSchemas(with_schemas::stock_levels),
        },
    ];
    let (existing, now_ms) = (cluster.list()?, SystemClock.now_ms());
    let mut added = 0;
    for sample in samples.iter().filter(|sample| existing.topic(sample.name).is_none()) {
        let step_ms = 45 * MINUTE_MS / sample.count as i64;
        let time = |number: u64| {
            now_ms - (sample.count - number) as i64 * step_ms + roll(number, "time", step_ms as u64) as i64
        };
        let times = Vec::from_iter((0..sample.count).map(time));
        let records = match (&sample.records, cluster.registry()) {
            (Records::Plain(record), _) => (0..sample.count).map(record).collect(),
            (Records::WithSchemas(records), Some(registry)) => records(&registry, &times)?,
            (Records::WithSchemas(_), None) => continue,
        };
        let configs = sample.config.iter().map(|(name, value)| ((*name).to_owned(), value.clone())).collect();
        cluster.create_topic(&NewTopic {
            name: sample.name.to_owned(),
            partitions: sample.partitions,
            replication_factor: None,
            configs,
        })?;
        let timed = records
            .into_iter()
            .zip(times)
            .map(|(record, time)| NewRecord { timestamp: Some(time), ..record });
        cluster.send(sample.name, &Vec::from_iter(timed))?;
        added += 1;
    }
    Ok(match added {
        0 => "The sample topics already exist".to_owned(),
        _ => format!("Added {}", count_of(added, "sample topic")),
    })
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
    let trace = format!("{:016x}", roll(number, "trace", u64::MAX));
    keyed(
        format!("A-{}", 1000 + number),
        value,
        &[("trace-id", &trace), ("source", pick(number, &["web", "ios", "android"]))],
    )
}

fn payment(number: u64) -> NewRecord {
    let value = format!(
        r#"{{"order":"A-{}","amount":{},"method":"{}","approved":{}}}"#,
        1000 + number,
        total(number),
        pick(number, &["card", "transfer", "voucher"]),
        roll(number, "approved", 12) > 0,
    );
    keyed(format!("P-{}", 7000 + number), value, &[])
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
