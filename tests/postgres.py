"""A throwaway PostgreSQL on loopback.

`python -m tests.postgres COMMAND...` runs a command with DATABASE_URL naming one.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg


def programs():
    """The folder of PostgreSQL's server programs, or None. Debian keeps them off PATH."""
    if found := shutil.which("pg_ctl"):
        return Path(found).resolve().parent
    found = Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")
    newest = max(found, key=lambda path: float(path.parts[-3]), default=None)
    return newest and newest.parent


def new_database(url, template="template1"):
    """The URL of a new database on the server of `url`, empty unless `template` names another."""
    name = f"condensate_test_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return urlsplit(url)._replace(path=f"/{name}").geturl()


def drop_database(url, doomed_url):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {urlsplit(doomed_url).path[1:]} WITH (FORCE)")


class Cluster:
    def __init__(self, data, log, user):
        self.data, self.log, self.user = data, log, user
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"postgres://condensate@127.0.0.1:{self.port}/postgres"

    def run(self, program, *arguments):
        with self.log.open("a") as log:
            done = subprocess.run(
                [programs() / program, "-D", self.data, *arguments],
                cwd=self.data,
                user=self.user,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        if done.returncode:
            raise RuntimeError(f"{program} failed:\n{self.log.read_text()[-2000:]}")

    def start(self):
        self.run("pg_ctl", "start", "--wait")

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash: the next start has to recover."""
        if (self.data / "postmaster.pid").exists():
            self.run("pg_ctl", "stop", "--wait", "--mode", mode)

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    @contextmanager
    def frozen(self):
        """It keeps its connections and its port, and answers nothing."""
        first = int((self.data / "postmaster.pid").read_text().split()[0])
        os.kill(first, signal.SIGSTOP)
        # Each child leads a group of its own.
        listed = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "ppid="], text=True)
        pairs = (map(int, line.split()) for line in listed.splitlines())
        children = [pid for pid, parent in pairs if parent == first]
        try:
            for pid in children:
                os.kill(pid, signal.SIGSTOP)
            yield
        finally:
            for pid in (*children, first):
                os.kill(pid, signal.SIGCONT)

    def new_database(self):
        return new_database(self.url)


@contextmanager
def cluster(folder, **settings):
    """A running server with stock settings but for `settings`. Its log is left in `folder`."""
    if programs() is None:
        raise FileNotFoundError("PostgreSQL's server is not installed.")
    Path(folder).mkdir(parents=True, exist_ok=True)
    # PostgreSQL refuses to run as root, and no other user may be able to enter `folder`.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="condensate-postgres-") as data:
        if user:
            shutil.chown(data, user)
        server = Cluster(Path(data), Path(folder) / "postgres.log", user)
        server.run("initdb", "-U", "condensate", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        address = {"listen_addresses": "127.0.0.1", "port": server.port}
        settings = {**address, "unix_socket_directories": "", **settings}
        with (server.data / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
        try:
            server.start()
            yield server
        finally:
            server.stop("immediate")


if __name__ == "__main__":
    if programs() is None:
        print("Skipped on PostgreSQL: its server is not installed.", file=sys.stderr)
        sys.exit(os.environ.get("CONDENSATE_TEST_STRICT") == "1")
    with tempfile.TemporaryDirectory() as scratch, cluster(scratch, fsync="off") as running:
        sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "DATABASE_URL": running.url}))
