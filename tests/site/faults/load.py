"""Agents that keep sending events, and the audit of what they were told against the ledger."""

import http.client
import itertools
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.profiles.api.events import EDIT, RED, prompt, shell, stop

LONG = shell("ls", "a\n" * 2000)
TODO = {
    "hook_event_name": "PostToolUse",
    "tool_name": "todo",
    "tool_input": {"todos": [{"content": "Write the docs", "status": "pending"}]},
}
CLAIM, PROMISE = stop("All tests pass."), stop("Next, I will update the docs.")
# One user message, in which every bound is pushed at from several threads at once.
BURSTS = ([EDIT, TODO, LONG, LONG, LONG, LONG], [CLAIM] * 4, [RED, *[PROMISE, CLAIM] * 3])


def until(condition):
    give_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up, "It did not happen within a minute."
        time.sleep(0.01)


def send(server, event, key="s"):
    return server.call("/hooks/condensate", event | {"session_id": key})


class Load:
    def __init__(self, servers):
        self.servers = servers
        self.told = defaultdict(list)
        self.guided = Counter()
        self.statuses = set()
        self.numbers = itertools.count()
        self.done = threading.Event()

    def send(self, server, key, event):
        try:
            status, answer = send(server, event, key)
        except (OSError, http.client.HTTPException):
            time.sleep(0.05)
            return False
        self.statuses.add(status)
        if status == 200 and answer:
            note = answer.get("hookSpecificOutput", {}).get("additionalContext")
            self.told[key].append(note or answer["reason"])
            self.guided[server] += 1
        return True

    def work(self):
        with ThreadPoolExecutor(7) as pool:
            while not self.done.is_set():
                number = next(self.numbers)
                key, first = f"s{number}", self.servers[number % len(self.servers)]
                if self.send(first, key, prompt("profile: bugfix\nFix it.")):
                    for burst in BURSTS:
                        servers = itertools.cycle(self.servers)
                        list(pool.map(self.send, servers, itertools.repeat(key), burst))

    def wait_for_guidance(self, count=3):
        """Until each server has guided agents again."""
        before = self.guided.copy()
        until(lambda: all(self.guided[each] >= before[each] + count for each in self.servers))

    def audit(self):
        assert self.statuses == {200}
        reasons = Counter()
        for key, answers in self.told.items():
            status, page = self.servers[0].call(f"/api/sessions/{key}/interventions")
            assert status == 200, f"{key} was guided, and is not recorded"
            reasons.update(row["reason"] for row in page["results"])
            rows = [row for row in page["results"] if row["outcome"] == "emitted"]
            notes = [row for row in rows if row["kind"] == "note"]
            send_backs = [row for row in rows if row["kind"] == "send-back"]
            unrecorded = "\n".join(answers)
            for row in sorted(notes + send_backs, key=lambda row: -len(row["text"])):
                unrecorded = unrecorded.replace(row["text"], "", 1)
            assert unrecorded.strip() == "", key
            assert len({row["text"] for row in send_backs}) == len(send_backs) <= 3, key
            for signal, count in Counter(row["signal"] for row in notes + send_backs).items():
                assert count <= (1 if signal in ("claim_check", "keep_going", "open_todos") else 2)
        assert reasons["bound"], "No bound was reached, so none was tested."


@contextmanager
def under_load(*servers):
    load = Load(servers)
    with ThreadPoolExecutor(2) as pool:
        agents = [pool.submit(load.work) for _ in range(2)]
        try:
            load.wait_for_guidance()
            yield load
            load.wait_for_guidance(20)
        finally:
            load.done.set()
        for agent in agents:
            agent.result()
    load.audit()
