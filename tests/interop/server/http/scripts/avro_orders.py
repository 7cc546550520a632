"""Writes 500 Avro orders under two schemas, or prints those that its group has not read yet.

Takes `write` or `read`, the brokers, the registry's URL and a topic of one partition.
"""

import json
import sys

from confluent_kafka import Consumer, Producer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

action, bootstrap, url, topic = sys.argv[1:]
registry = SchemaRegistryClient({"url": url})
context = SerializationContext(topic, MessageField.VALUE)


def write() -> None:
    fields = [{"name": "number", "type": "int"}, {"name": "note", "type": "string", "default": ""}]
    schemas = [json.dumps({"type": "record", "name": "Order", "fields": fields[:count]}) for count in (1, 2)]
    serializers = [AvroSerializer(registry, schema) for schema in schemas]
    producer = Producer({"bootstrap.servers": bootstrap, "enable.idempotence": True})
    for number in range(500):
        producer.produce(topic, serializers[number // 250]({"number": number, "note": "late"}, context))
    assert producer.flush(120) == 0


def read() -> None:
    decode = AvroDeserializer(registry)
    settings = {"group.id": "readers", "auto.offset.reset": "earliest", "enable.partition.eof": True}
    consumer = Consumer({"bootstrap.servers": bootstrap, **settings})
    consumer.subscribe([topic])
    while (record := consumer.poll(120)) is not None and record.error() is None:
        print(json.dumps(decode(record.value(), context)))
    consumer.close()


{"write": write, "read": read}[action]()
