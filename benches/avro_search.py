"""Avro orders through Confluent's Python client: avro_search.py BOOTSTRAP REGISTRY COUNT [CUSTOMER].

Without CUSTOMER it sends COUNT orders. With it, it reads that many and prints those of the customer.
"""

import json
import sys

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

TOPIC = "avro"
CONTEXT = SerializationContext(TOPIC, MessageField.VALUE)


def record(name: str, /, **types: object) -> dict[str, object]:
    return {"type": "record", "name": name, "fields": [{"name": key, "type": types[key]} for key in types]}


def send(bootstrap: str, registry: SchemaRegistryClient, count: int) -> None:
    item = record("Item", sku="string", name="string", quantity="int", price="double")
    schema = record("Order", id="long", customer="string", items={"type": "array", "items": item})
    serialize = AvroSerializer(registry, json.dumps(schema))
    producer = Producer({"bootstrap.servers": bootstrap, "queue.buffering.max.messages": count})
    items = [{"sku": f"SKU-{at:04}", "name": "Teapot", "quantity": at, "price": 5.9} for at in range(7)]
    for number in range(count):
        order = {"id": number, "customer": f"C-{number % 50_000:06}", "items": items}
        producer.produce(TOPIC, serialize(order, CONTEXT), partition=number % 6)
    producer.flush()


def search(bootstrap: str, registry: SchemaRegistryClient, count: int, customer: str) -> None:
    deserialize = AvroDeserializer(registry)
    # With room for the whole topic in its queue, the client never waits before it fetches again.
    queue = {"queued.min.messages": 10_000_000, "queued.max.messages.kbytes": 2_097_151}
    consumer = Consumer({"bootstrap.servers": bootstrap, "group.id": "unused", **queue})
    consumer.assign([TopicPartition(TOPIC, partition, OFFSET_BEGINNING) for partition in range(6)])
    while count > 0:
        for message in consumer.consume(min(count, 10_000)):
            count -= 1
            order = deserialize(message.value(), CONTEXT)
            if isinstance(order, dict) and order["customer"] == customer:
                print(order)


if __name__ == "__main__":
    client = SchemaRegistryClient({"url": sys.argv[2]})
    if len(sys.argv) == 4:
        send(sys.argv[1], client, int(sys.argv[3]))
    else:
        search(sys.argv[1], client, int(sys.argv[3]), sys.argv[4])
