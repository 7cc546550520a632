//! The sample topics whose values have schemas: Avro in two versions with a reference, and Protobuf.

use serde_json::json;

use super::{keyed, order_key, pick, roll, shipped_order, trace_id};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::NewRecord;
use crate::client::payload::{Encoder, SchemaKind, SchemaText};
use crate::client::schemas::{Reference, RegisteredSchema, RegistryClient, SchemaType};

pub const SHIPMENTS: u64 = 300;
/// The shipments before this one have the first version of the schema.
const FIRST_WITH_CARRIER: u64 = 100;

const ADDRESS: &str = r#"{"type":"record","name":"Address","namespace":"shop","fields":[
    {"name":"city","type":"string"},
    {"name":"postcode","type":"string"}]}"#;

const STOCK: &str = r#"syntax = "proto3";

package shop;

message StockLevel {
  string sku = 1;
  Warehouse warehouse = 2;
  int32 available = 3;
  int32 on_order = 4;
}

enum Warehouse {
  UNKNOWN = 0;
  LYON = 1;
  LEEDS = 2;
}
"#;

fn shipment_schema(more_symbols: &str, more_fields: &str) -> String {
    format!(
        r#"{{"type":"record","name":"Shipment","namespace":"shop","fields":[
            {{"name":"order","type":"string","doc":"The key of the order in the topic orders"}},
            {{"name":"status","type":{{"type":"enum","name":"Status","symbols":["PACKED","SENT","DELIVERED"{more_symbols}]}}}},
            {{"name":"to","type":"shop.Address"}},
            {{"name":"grams","type":"int"}},
            {{"name":"updated_at","type":{{"type":"long","logicalType":"timestamp-millis"}}}}{more_fields}]}}"#
    )
}

fn failure(problem: String) -> ClusterError {
    ClusterError::new(ErrorKind::Refused, problem)
}

fn register(
    registry: &RegistryClient,
    subject: &str,
    schema: &RegisteredSchema,
) -> Result<Encoder, ClusterError> {
    let (id, source) =
        (registry.register_with_id(subject, schema, None)?.id, registry.source_of(subject, schema)?);
    let kind = if schema.schema_type == SchemaType::Avro { SchemaKind::Avro } else { SchemaKind::Protobuf };
    Encoder::with_schema(&SchemaText { kind, text: source.text, references: source.references }, id)
        .map_err(failure)
}

fn encoded(
    record: NewRecord,
    value: &serde_json::Value,
    encoder: &Encoder,
) -> Result<NewRecord, ClusterError> {
    Ok(NewRecord { value: Some(encoder.encode(&value.to_string()).map_err(failure)?), ..record })
}

/// Registers the schemas. There is a record for each of the `times`.
pub fn shipments(registry: &RegistryClient, times: &[i64]) -> Result<Vec<NewRecord>, ClusterError> {
    let avro =
        |schema: String, references| RegisteredSchema { schema_type: SchemaType::Avro, schema, references };
    let address = registry.register_with_id("shop.Address", &avro(ADDRESS.to_owned(), Vec::new()), None)?;
    let address =
        Reference { name: address.subject.clone(), subject: address.subject, version: address.version };
    let version =
        |schema: String| register(registry, "shipments-value", &avro(schema, vec![address.clone()]));
    let first = version(shipment_schema("", ""))?;
    let second = version(shipment_schema(
        r#","RETURNED""#,
        r#",{"name":"carrier","type":["null","string"],"default":null}"#,
    ))?;
    let shipment = |(number, time): (u64, &i64)| {
        let order = order_key(shipped_order(number));
        let record = keyed(order.clone(), String::new(), &[("trace-id", &trace_id(shipped_order(number)))]);
        let mut value = json!({
            "order": order,
            "status": pick(number, &["PACKED", "SENT", "SENT", "DELIVERED"]),
            "to": {"city": pick(number, &["Lyon", "Nantes", "Lille"]), "postcode": (10_000 + roll(number, "postcode", 80_000)).to_string()},
            "grams": 150 + roll(number, "grams", 2400),
            "updated_at": time,
        });
        if number < FIRST_WITH_CARRIER {
            return encoded(record, &value, &first);
        }
        value["carrier"] = json!((value["status"] != "PACKED").then(|| pick(number, &["post", "courier"])));
        if number % 25 == 0 {
            value["status"] = "RETURNED".into();
        }
        encoded(record, &value, &second)
    };
    (0..).zip(times).map(shipment).collect()
}

/// Like [`shipments`].
pub fn stock_levels(registry: &RegistryClient, times: &[i64]) -> Result<Vec<NewRecord>, ClusterError> {
    let schema = RegisteredSchema {
        schema_type: SchemaType::Protobuf,
        schema: STOCK.to_owned(),
        references: Vec::new(),
    };
    let encoder = register(registry, "stock-value", &schema)?;
    let level = |number: u64| {
        let sku = pick(number, &super::SKUS);
        let value = json!({
            "sku": sku,
            "warehouse": pick(number, &["LYON", "LEEDS"]),
            "available": roll(number, "available", 400),
            "on_order": roll(number, "reserved", 20),
        });
        encoded(keyed(sku.to_owned(), String::new(), &[]), &value, &encoder)
    };
    (0..times.len() as u64).map(level).collect()
}
