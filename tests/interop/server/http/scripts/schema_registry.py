"""Confluent's Python client writes and reads all three formats through the sandbox's registry.

Takes the registry's URL and a folder from `hubdeck key create --save`.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, Producer
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from google.type import date_pb2

url, folder = sys.argv[1], Path(sys.argv[2])
kafka: dict[str, Any] = dict(
    line.split("=", 1) for line in (folder / "librdkafka.properties").read_text().splitlines()
)

PRICE_DESCRIPTOR = """name: "shop/price.proto" package: "shop" syntax: "proto3"
    message_type { name: "Price" field { name: "cents" number: 1 label: LABEL_OPTIONAL type: TYPE_SINT64 } }"""
ORDER_DESCRIPTOR = """name: "shop/order.proto" package: "shop" syntax: "proto3"
    dependency: ["shop/price.proto", "google/type/date.proto"]
    message_type { name: "First" }
    message_type { name: "Order"
        field { name: "net_price" number: 1 label: LABEL_OPTIONAL type: TYPE_MESSAGE type_name: ".shop.Price" }
        field { name: "due" number: 2 label: LABEL_OPTIONAL type: TYPE_MESSAGE type_name: ".google.type.Date" } }"""
PRICE_TEXT = 'syntax = "proto3"; package shop; message Price { sint64 cents = 1; }'
ORDER_TEXT = """syntax = "proto3"; package shop;
    import "shop/price.proto"; import "google/type/date.proto";
    message First {}
    message Order { Price net_price = 1; google.type.Date due = 2; } // as a person would write it"""


def registry() -> SchemaRegistryClient:
    """A new client each time, so that nothing comes from its cache."""
    login = f"{kafka['sasl.username']}:{kafka['sasl.password']}"
    return SchemaRegistryClient({"url": url, "basic.auth.user.info": login})


def error_code(call: Callable[[], object]) -> int:
    try:
        call()
    except SchemaRegistryError as error:
        return error.error_code
    raise AssertionError("it was not refused")


def through_kafka(topic: str, value: object, serializer: Any, deserializer: Any) -> Any:
    headers: list[Any] = []
    producer = Producer(kafka)
    encoded = serializer(value, SerializationContext(topic, MessageField.VALUE, headers))
    producer.produce(topic, encoded, headers=headers)
    assert producer.flush(60) == 0
    consumer = Consumer({**kafka, "group.id": topic, "auto.offset.reset": "earliest"})
    consumer.subscribe([topic])
    record = consumer.poll(60)
    consumer.close()
    assert record is not None
    return deserializer(record.value(), SerializationContext(topic, MessageField.VALUE, record.headers()))


def avro_order(*more_fields: dict[str, object]) -> Schema:
    fields = [{"name": "price", "type": "shop.Price"}, *more_fields]
    text = json.dumps({"type": "record", "name": "shop.Order", "fields": fields})
    return Schema(text, "AVRO", [SchemaReference("shop.Price", "price", 1)])


def check_avro() -> None:
    price = {"type": "record", "name": "shop.Price", "fields": [{"name": "cents", "type": "long"}]}
    registry().register_schema("price", Schema(json.dumps(price)))
    order = {"price": {"cents": 2**40}}  # The client takes no value shorter than 6 bytes.
    serializer = AvroSerializer(registry(), avro_order())
    assert through_kafka("avro", order, serializer, AvroDeserializer(registry())) == order
    serializer = AvroSerializer(
        registry(), avro_order(), conf={"schema.id.serializer": header_schema_id_serializer}
    )
    assert through_kafka("by-guid", order, serializer, AvroDeserializer(registry())) == order

    needy = avro_order({"name": "note", "type": "string"})
    easy = avro_order({"name": "note", "type": "string", "default": ""})
    assert [registry().test_compatibility("avro-value", schema) for schema in (needy, easy)] == [False, True]
    assert error_code(lambda: registry().register_schema("avro-value", needy)) == 409
    registry().register_schema("avro-value", easy)
    assert registry().get_versions("avro-value") == [1, 2]
    assert registry().lookup_schema("avro-value", avro_order()).version == 1
    registry().set_compatibility("avro-value", "FULL_TRANSITIVE")
    assert registry().get_compatibility("avro-value") == "FULL_TRANSITIVE"
    assert not registry().test_compatibility_all_versions("avro-value", needy)

    assert registry().get_referenced_by("price", 1) == [2, 3]
    assert error_code(lambda: registry().delete_subject("price")) == 42206
    assert registry().delete_subject("avro-value") == [1, 2]
    assert registry().get_subjects(deleted_only=True) == ["avro-value"]
    assert registry().delete_subject("avro-value", permanent=True) == [1, 2]
    assert error_code(lambda: registry().get_schema(3)) == 40403


def check_json() -> None:
    registry().register_schema("cents", Schema('{"type": "integer"}', "JSON"))
    text = json.dumps({"title": "Order", "type": "object", "properties": {"cents": {"$ref": "cents.json"}}})
    schema = Schema(text, "JSON", [SchemaReference("cents.json", "cents", 1)])
    deserializer = JSONDeserializer(None, schema_registry_client=registry())
    assert through_kafka("json", {"cents": 990}, JSONSerializer(schema, registry()), deserializer) == {
        "cents": 990
    }
    assert registry().get_latest_version("json-value").schema == schema


def check_protobuf() -> None:
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(date_pb2.DESCRIPTOR.serialized_pb)
    for descriptor in (PRICE_DESCRIPTOR, ORDER_DESCRIPTOR):
        pool.Add(text_format.Parse(descriptor, descriptor_pb2.FileDescriptorProto()))
    kind = message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Order"))
    order = kind(net_price={"cents": -990}, due={"year": 2026})

    # Registered as text, as Java's client does, then found and read by this one, which uses descriptors.
    registry().register_schema("shop/price.proto", Schema(PRICE_TEXT, "PROTOBUF"))
    references = [SchemaReference("shop/price.proto", "shop/price.proto", 1)]
    registry().register_schema("text-value", Schema(ORDER_TEXT, "PROTOBUF", references))
    serializer = ProtobufSerializer(kind, registry(), {"auto.register.schemas": False})
    deserializer = ProtobufDeserializer(kind, schema_registry_client=registry())
    assert through_kafka("text", order, serializer, deserializer) == order

    # And the other way.
    for permanent in (False, True):
        registry().delete_subject("text-value", permanent)
    deserializer = ProtobufDeserializer(kind, schema_registry_client=registry())
    assert through_kafka("descriptor", order, ProtobufSerializer(kind, registry()), deserializer) == order
    served = registry().get_latest_version("descriptor-value").schema.schema_str
    assert served is not None and ".shop.Price net_price = 1;" in served, served
    assert (
        registry().lookup_schema("descriptor-value", Schema(ORDER_TEXT, "PROTOBUF", references)).version == 1
    )


check_avro()
check_json()
check_protobuf()
print("done")
