"""A Kafka-compatible broker and a schema registry for one test."""

import json
import os
import subprocess
import tempfile
from importlib.metadata import files
from typing import Self

__all__ = ["Sandbox", "SandboxError"]

Argument = str | int | os.PathLike[str]


class SandboxError(RuntimeError):
    """The sandbox did not start, or a command failed."""


def _binary() -> str:
    installed = (file for file in files("hubdeck") or [] if file.name in ("hubdeck", "hubdeck.exe"))
    return str(next(installed).locate())


class Sandbox:
    """Runs on free ports, with temporary data. Keywords are options of `hubdeck serve`, such as brokers=3."""

    def __init__(self, *arguments: Argument, **options: Argument) -> None:
        self._home = tempfile.TemporaryDirectory(prefix="hubdeck-test-")
        self._environment = {**os.environ, "HUBDECK_HOME": self._home.name}
        self._binary = _binary()
        words = ["serve", "--ephemeral", "--port", "0", "--json", "--exit-with-parent"]
        words += [*map(str, arguments), *_as_options(options)]
        with tempfile.TemporaryFile() as log:
            self._process = subprocess.Popen(
                [self._binary, *words],
                env=self._environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
            line = self._process.stdout.readline() if self._process.stdout else b""
            if not line:
                self.close()
                log.seek(0)
                raise SandboxError(log.read().decode(errors="replace").strip())
        addresses = json.loads(line)
        self.bootstrap: str = addresses["bootstrap"]
        self.schema_registry_url: str = addresses["schema_registry_url"]

    def run(self, *arguments: Argument, input: str = "") -> str:
        """Runs any `hubdeck` command on this sandbox, answers yes to its questions, and returns its output."""
        command = [self._binary, *map(str, arguments), "--yes"]
        done = subprocess.run(
            command, env=self._environment, input=input, capture_output=True, encoding="utf-8", check=False
        )
        if done.returncode != 0:
            raise SandboxError(done.stderr.strip())
        return done.stdout

    def add_fault(self, **options: Argument) -> None:
        """Keywords are options of `hubdeck fault add`, such as lose_reply=True, topic="orders", count=1."""
        self.run("fault", "add", *_as_options(options))

    def clear_faults(self) -> None:
        self.run("fault", "clear")

    def stop_broker(self, broker_id: int) -> None:
        self.run("broker", "stop", broker_id)

    def start_broker(self, broker_id: int) -> None:
        self.run("broker", "start", broker_id)

    def wait_for_group(self, group: str, timeout: str = "30s") -> None:
        """Returns when the group has committed everything in its topics."""
        self.run("group", "wait", group, "--timeout", timeout)

    def close(self) -> None:
        # On Windows the closed input stops it, and a signal would leave its data behind.
        if os.name != "nt":
            self._process.terminate()
        if self._process.stdin and not self._process.stdin.closed:
            self._process.communicate()
        self._home.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _as_options(options: dict[str, Argument]) -> list[str]:
    """A name may end in an underscore, as `for_` must."""
    named = {f"--{name.rstrip('_').replace('_', '-')}": value for name, value in options.items()}
    return [
        name if value is True else f"{name}={value}" for name, value in named.items() if value is not False
    ]
