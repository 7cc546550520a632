"""Clients that stay connected and do as each line of input says: Puppets.java, with librdkafka."""

import sys
import threading
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer

producers: dict[str, Producer] = {}


def say(line: str) -> None:
    sys.stdout.write(line + "\n")
    sys.stdout.flush()


def consume(name: str, topic: str, config: dict[str, Any]) -> None:
    def on_assign(_: Consumer, partitions: list[Any]) -> None:
        if partitions:
            say(f"{name} assigned")

    consumer = Consumer(
        config | {"group.id": name, "auto.offset.reset": "earliest", "enable.auto.commit": False}
    )
    consumer.subscribe([topic], on_assign=on_assign)
    while True:
        record = consumer.poll(0.1)
        if record is None:
            continue
        if error := record.error():
            say(f"{name} error {error.name()}")
            continue
        try:
            consumer.commit(asynchronous=False)
        except KafkaException as refusal:
            say(f"{name} error {refusal.args[0].name()}")
        say(f"{name} read {(record.value() or b'').decode()}")


def send(producer: Producer, topic: str, value: str) -> None:
    outcomes: list[KafkaError | None] = []
    producer.produce(topic, value, on_delivery=lambda error, _: outcomes.append(error))
    producer.flush()
    if outcomes[0] is not None:
        raise KafkaException(outcomes[0])


def obey(verb: str, name: str, *arguments: str) -> None:
    topic = name.split("-")[0]
    config: dict[str, Any] = {"bootstrap.servers": sys.argv[1], "client.id": name}
    config |= dict(setting.split("=") for setting in arguments if "=" in setting)
    if verb == "producer":
        producers[name] = Producer(config)
        if "transactional.id" in config:
            producers[name].init_transactions()
    elif verb == "consumer":
        threading.Thread(target=consume, args=(name, topic, config), daemon=True).start()
    elif verb == "send":
        send(producers[name], topic, arguments[0])
    else:
        getattr(producers[name], f"{verb}_transaction")()


for line in sys.stdin:
    try:
        obey(*line.split())
        say("answer ok")
    except KafkaException as failure:
        say(f"answer failed {failure.args[0].name()}")
