"""A scratch `condensate serve`, and a timed connection to it."""

import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


class Invalid(Exception):
    """What was timed did not do its work, so there is no figure to report."""


def scratch_environment(folder: Path) -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}


class Connection:
    def __init__(self, port: int, token: str) -> None:
        self.http = HTTPConnection("127.0.0.1", port, timeout=60)
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def post(self, body: bytes, route: str = "/hooks/claude") -> float:
        """The milliseconds until the whole answer is read."""
        start = time.perf_counter()
        self._ask("POST", route, body)
        return (time.perf_counter() - start) * 1000

    def get(self, route: str) -> Any:
        return json.loads(self._ask("GET", route, None))

    def close(self) -> None:
        self.http.close()

    def _ask(self, method: str, route: str, body: bytes | None) -> bytes:
        self.http.request(method, route, body, self.headers)
        response = self.http.getresponse()
        answer = response.read()
        if response.status != 200:
            raise Invalid(f"{route} answered {response.status}: {answer[:200]!r}")
        return answer


@dataclass(frozen=True)
class Server:
    folder: Path
    environment: dict[str, str]
    pid: int
    port: int
    token: str

    def connect(self) -> closing[Connection]:
        return closing(Connection(self.port, self.token))

    def errors(self) -> list[str]:
        """A hook that fails inside the server still gets a 200. Only the log tells."""
        return re.findall(r".*\bERROR\b.*", (self.folder / "log").read_text())

    def faults(self) -> list[str]:
        """Its errors, less the events that it stopped at their budget."""
        return [line for line in self.errors() if "ran out of time or memory" not in line]

    def megabytes(self) -> float:
        """What its processes hold now, with each shared page counted once."""
        total = 0
        for pid in _family(self.pid):
            with suppress(OSError, IndexError):
                total += _kilobytes(pid, "Pss", "smaps_rollup")
        return total / 1024

    @contextmanager
    def sampling_memory(self) -> Iterator[list[float]]:
        """A process that reads one event is gone before its peak could be asked for."""
        samples, done = [self.megabytes()], threading.Event()

        def sample() -> None:
            while not done.wait(0.05):
                samples.append(self.megabytes())

        thread = threading.Thread(target=sample)
        thread.start()
        try:
            yield samples
        finally:
            done.set()
            thread.join()

    def check(self, session: str) -> None:
        with self.connect() as connection:
            profile = connection.get(f"/api/sessions/{session}")["profile"]
            rows = connection.get(f"/api/sessions/{session}/interventions")["results"]
        if profile != "bugfix" or not any(row["kind"] in ("note", "send-back") for row in rows):
            raise Invalid(f"The session {session} earned no note under bugfix.")
        if errors := self.errors():
            raise Invalid(f"The server logged: {errors[0]}")

    def peak_megabytes(self) -> float:
        return sum(_kilobytes(pid, "VmHWM") for pid in _family(self.pid)) / 1024

    def cpu_seconds(self) -> float:
        stats = [Path(f"/proc/{pid}/stat").read_text() for pid in _family(self.pid)]
        ticks = sum(int(each) for stat in stats for each in stat.rpartition(")")[2].split()[11:13])
        return ticks / os.sysconf("SC_CLK_TCK")

    def cap_memory(self, more_megabytes: int) -> None:
        for pid in _family(self.pid):
            cap = (_kilobytes(pid, "VmData") + more_megabytes * 1024) * 1024
            resource.prlimit(pid, resource.RLIMIT_DATA, (cap, cap))


def _family(pid: int) -> list[int]:
    found = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in children.read_text().split():
                found += _family(int(child))
    return found


def _kilobytes(pid: int, field: str, file: str = "status") -> int:
    return int(Path(f"/proc/{pid}/{file}").read_text().partition(f"{field}:")[2].split()[0])


@contextmanager
def serving(database_url: str = "") -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as name, (Path(name) / "log").open("w") as log:
        folder = Path(name)
        environment = scratch_environment(folder) | {
            "CONDENSATE_HOME": str(folder / "home"),
            "DATABASE_URL": database_url,
        }
        words = [sys.executable, "-m", "benchmarks.speed.floor", "serve", "--port", "0"]
        process = subprocess.Popen(words, cwd=ROOT, env=environment, stdout=log, stderr=log)
        try:
            port = _wait_for_port(process, folder)
            token = (folder / "home/token").read_text().strip()
            yield Server(folder, environment, process.pid, port, token)
        finally:
            process.terminate()
            process.wait()


def _wait_for_port(process: subprocess.Popen[bytes], folder: Path) -> int:
    give_up = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < give_up:
        with suppress(OSError, ValueError):
            port = int((folder / "home/url").read_text().rpartition(":")[2])
            with closing(Connection(port, "")) as connection:
                connection.post(b"{}", "/empty")
            return port
        time.sleep(0.05)
    raise Invalid(f"The server did not start:\n{(folder / 'log').read_text()}")
