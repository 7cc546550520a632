"""The wheel's fixture, as a user's tests would use it."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from confluent_kafka import Consumer, Producer
from hubdeck import Sandbox, SandboxError


def send(hubdeck: Sandbox, value: str) -> None:
    producer = Producer({"bootstrap.servers": hubdeck.bootstrap, "enable.idempotence": True})
    producer.produce("orders", value)
    assert producer.flush(30) == 0


@pytest.mark.parametrize("value", ["first", "second"])
def test_each_test_has_a_clean_broker(hubdeck: Sandbox, value: str) -> None:
    hubdeck.add_fault(lose_reply=True, topic="orders", count=1)
    send(hubdeck, value)
    assert hubdeck.run("browse", "orders").count("\n") == 1
    assert "spent" in hubdeck.run("fault", "list")


@pytest.mark.hubdeck(brokers=3, set="default.replication.factor=3")
def test_a_group_catches_up_without_one_broker(hubdeck: Sandbox) -> None:
    send(hubdeck, "one")
    hubdeck.stop_broker(1)
    settings = {"group.id": "billing", "auto.offset.reset": "earliest"}
    consumer = Consumer({"bootstrap.servers": hubdeck.bootstrap, **settings})
    consumer.subscribe(["orders"])
    assert consumer.poll(30) is not None
    with pytest.raises(SandboxError):
        hubdeck.wait_for_group("billing", "100ms")
    consumer.close()
    hubdeck.wait_for_group("billing")


def test_a_case_opens_and_a_missing_one_says_why(hubdeck: Sandbox, tmp_path: Path) -> None:
    send(hubdeck, "poison")
    hubdeck.run("case", "save", tmp_path / "bug.case", "--topic", "orders")
    with Sandbox(case=tmp_path / "bug.case") as other:
        assert other.run("browse", "orders") == hubdeck.run("browse", "orders")
    with pytest.raises(SandboxError, match="Cannot open the case"):
        Sandbox(case=tmp_path / "other.case")


def test_the_sandbox_ends_with_a_test_run_that_is_killed(tmp_path: Path) -> None:
    program = "import hubdeck; kept = hubdeck.Sandbox(); print(kept.bootstrap, flush=True); input()"
    pipe, environment = subprocess.PIPE, {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", program], stdin=pipe, stdout=pipe, env=environment) as run:
        assert run.stdout
        host, port = run.stdout.readline().decode().split(":")
        socket.create_connection((host, int(port))).close()
        run.kill()
    with pytest.raises(ConnectionError):
        for _ in range(600):
            socket.create_connection((host, int(port))).close()
            time.sleep(0.1)
