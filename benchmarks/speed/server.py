"""A scratch `condensate serve`, of this checkout or of another."""

import os
import re
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from benchmarks.speed.client import Connection, Invalid
from benchmarks.speed.report import Run

ROOT = Path(__file__).resolve().parents[2]


def scratch_environment(folder: Path) -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}


@dataclass(frozen=True)
class Server:
    folder: Path
    environment: dict[str, str]
    pid: int
    port: int
    token: str

    def connect(self) -> closing[Connection]:
        return closing(Connection(self.port, self.token))

    @contextmanager
    def connections(self, count: int) -> Iterator[list[Connection]]:
        with ExitStack() as stack:
            yield [stack.enter_context(self.connect()) for _ in range(count)]

    def faults(self) -> list[str]:
        """A hook that fails inside the server still gets a 200. Only the log tells."""
        errors = re.findall(r".*\bERROR\b.*", (self.folder / "log").read_text())
        # The benchmark sends such bodies on purpose.
        return [line for line in errors if "too many values" not in line]

    def megabytes(self) -> float:
        """What its processes hold now, with each shared page counted once."""
        total = 0
        for pid in _family(self.pid):
            with suppress(OSError, IndexError):
                total += _kilobytes(pid, "Pss", "smaps_rollup")
        return total / 1024

    @contextmanager
    def sampling_memory(self) -> Iterator[list[float]]:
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
        if errors := self.faults():
            raise Invalid(f"The server logged: {errors[0]}")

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


def databases(run: Run) -> Iterator[tuple[str, Callable[[], str]]]:
    """Each kind's name, and a maker of empty ones. PostgreSQL has stock settings, `fsync` too."""
    yield "SQLite", str
    if run.has_postgres:
        with (
            tempfile.TemporaryDirectory() as folder,
            import_module("tests.postgres").cluster(Path(folder)) as cluster,
        ):
            yield "PostgreSQL", cluster.new_database


def check_out(revision: str) -> Path:
    """Another revision, with the packages that it pins."""
    commit = subprocess.check_output(["git", "rev-parse", revision], cwd=ROOT, text=True).strip()
    folder, uv = ROOT / ".tools/checkouts" / commit, ROOT / ".tools/uv"
    folder.mkdir(parents=True, exist_ok=True)
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    for step in (
        ["venv", "--allow-existing", "--python", sys.executable],
        ["pip", "install", "--python=.venv", "-r", "requirements.txt"],
        ["pip", "install", "--python=.venv", "--no-deps", "-e", "."],
    ):
        subprocess.run([uv, "--quiet", *step], cwd=folder, check=True)
    return folder


@contextmanager
def serving(database_url: str = "", checkout: Path = ROOT) -> Iterator[Server]:
    python = sys.executable if checkout == ROOT else str(checkout / ".venv/bin/python")
    with tempfile.TemporaryDirectory() as name, (Path(name) / "log").open("w") as log:
        folder = Path(name)
        environment = scratch_environment(folder) | {
            "CONDENSATE_HOME": str(folder / "home"),
            "DATABASE_URL": database_url,
            # Still counted, but out of the way of a client at full speed.
            "CONDENSATE_RATE_LIMIT": "1000000",
            "CONDENSATE_WORKERS": os.environ.get("CONDENSATE_WORKERS", ""),
        }
        words = [python, "-m", "benchmarks.speed.floor", "serve", "--port", "0"]
        process = subprocess.Popen(words, cwd=checkout, env=environment, stdout=log, stderr=log)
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
