"""Writes one order in each format with Confluent's serializers, or checks that every record is that order.

Takes `write` or `read`, the bootstrap address and the registry's URL.
"""

import json
import sys
from decimal import Decimal
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format, timestamp_pb2

direction, bootstrap, url = sys.argv[1:]
registry = SchemaRegistryClient({"url": url})
ID = 2**53 + 1

ADDRESS = """name: "shop/address.proto" package: "shop" syntax: "proto3"
    message_type { name: "Address" field { name: "city" number: 1 label: LABEL_OPTIONAL type: TYPE_STRING } }"""
ORDER = """name: "shop/order.proto" package: "shop" syntax: "proto3"
    dependency: ["shop/address.proto", "google/protobuf/timestamp.proto"]
    message_type { name: "Order"
        field { name: "id" number: 1 label: LABEL_OPTIONAL type: TYPE_INT64 }
        field { name: "ship_to" number: 2 label: LABEL_OPTIONAL type: TYPE_MESSAGE type_name: ".shop.Address" }
        field { name: "at" number: 3 label: LABEL_OPTIONAL type: TYPE_MESSAGE
                type_name: ".google.protobuf.Timestamp" }
        field { name: "tags" number: 4 label: LABEL_REPEATED type: TYPE_STRING } }"""

# An order, its serializer and its deserializer.
Case = tuple[object, Any, Any]


def avro() -> Case:
    address = {"type": "record", "name": "shop.Address", "fields": [{"name": "city", "type": "string"}]}
    registry.register_schema("address", Schema(json.dumps(address)))
    fields = [
        {"name": "id", "type": "long"},
        {"name": "total", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}},
        {"name": "note", "type": ["null", "string"]},
        {"name": "tags", "type": {"type": "map", "values": {"type": "array", "items": "double"}}},
        {"name": "ship_to", "type": "shop.Address"},
    ]
    text = json.dumps({"type": "record", "name": "shop.Order", "fields": fields})
    schema = Schema(text, "AVRO", [SchemaReference("shop.Address", "address", 1)])
    order = {"id": ID, "total": Decimal("-9.90"), "note": "Zürich", "tags": {"a": [1.5]}}
    return order | {"ship_to": {"city": "Lyon"}}, AvroSerializer(registry, schema), AvroDeserializer(registry)


def protobuf() -> Case:
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    for descriptor in (ADDRESS, ORDER):
        pool.Add(text_format.Parse(descriptor, descriptor_pb2.FileDescriptorProto()))
    kind = message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Order"))
    order = kind(id=ID, ship_to={"city": "Lyon"}, at={"seconds": 1767225600}, tags=["Zürich"])
    return order, ProtobufSerializer(kind, registry), ProtobufDeserializer(kind)


def json_schema() -> Case:
    schema = json.dumps({"title": "Order", "type": "object", "required": ["id", "city"]})
    deserializer = JSONDeserializer(None, schema_registry_client=registry)
    return {"id": ID, "city": "Lyon"}, JSONSerializer(schema, registry), deserializer


for topic, case in (("avro", avro), ("protobuf", protobuf), ("json", json_schema)):
    expected, serializer, deserializer = case()
    context = SerializationContext(topic, MessageField.VALUE)
    if direction == "write":
        producer = Producer({"bootstrap.servers": bootstrap})
        producer.produce(topic, serializer(expected, context))
        assert producer.flush(60) == 0
    else:
        consumer = Consumer({"bootstrap.servers": bootstrap, "group.id": topic})
        consumer.assign([TopicPartition(topic, 0, 0)])
        orders = [deserializer(record.value(), context) for record in consumer.consume(2, 60)]
        consumer.close()
        assert orders == [expected] * len(orders), orders
        print(topic, len(orders))
