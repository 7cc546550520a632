"""Copies the topic `in` to `out`, and ends when its group has committed everything.

The argument says when it commits: `before` it sends, `after` it has sent, or in a `transaction`.
"""

import os
import sys

from confluent_kafka import Consumer, Producer, TopicPartition

RECORDS = 8


def main(mode: str) -> None:
    cluster = {"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"]}
    settings = {"group.id": "relay", "auto.offset.reset": "earliest", "enable.auto.commit": False}
    consumer = Consumer({**cluster, **settings, "fetch.wait.max.ms": 50})
    own = {"transactional.id": "relay"} if mode == "transaction" else {}
    producer = Producer({**cluster, **own, "enable.idempotence": True, "linger.ms": 0})
    producer.list_topics("out")
    if own:
        producer.init_transactions()
    position = consumer.committed([TopicPartition("in", 0)])[0].offset
    consumer.subscribe(["in"])
    while position < RECORDS:
        record = consumer.poll(0.1)
        if record is None or record.error():
            continue
        position = (record.offset() or 0) + 1
        offsets = [TopicPartition("in", 0, position)]
        if mode == "before":
            consumer.commit(offsets=offsets, asynchronous=False)
        if own:
            producer.begin_transaction()
        producer.produce("out", record.value(), record.key())
        producer.flush()
        if mode == "after":
            consumer.commit(offsets=offsets, asynchronous=False)
        if own:
            producer.send_offsets_to_transaction(offsets, consumer.consumer_group_metadata())
            producer.commit_transaction()
    consumer.close()


main(sys.argv[1])
