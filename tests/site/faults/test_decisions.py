"""Decisions on PostgreSQL, with two servers."""

import base64
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from tests import forks
from tests.profiles.api.events import EDIT, prompt

PASSWORD = "correct horse battery"
OPERATOR = {"Authorization": "Basic " + base64.b64encode(f"ops:{PASSWORD}".encode()).decode()}


def test_racing_answers_decide_once_and_are_heard_once(install, cluster):
    url = cluster.new_database()
    first, second = (install(name, url, CONDENSATE_SECRET_KEY="shared") for name in "ab")
    first.serve()
    second.home.mkdir()
    (second.home / "token").write_text(first.token)
    servers = first, second.serve()
    env = {
        "DJANGO_SETTINGS_MODULE": "guidance_site.settings",
        "DJANGO_SUPERUSER_PASSWORD": PASSWORD,
    }
    arguments = ["createsuperuser", "--noinput", "--username=ops", "--email="]
    assert forks.run("django", arguments, env=first.env | env).returncode == 0

    def send(server, key, event=EDIT):
        answer = server.call("/hooks/condensate", event | {"session_id": key})[1]
        return answer.get("hookSpecificOutput", {}).get("additionalContext", "")

    def decide(server, change, verb, start):
        start.wait()
        return server.call(f"/api/pending/{change}/{verb}", {"reason": verb}, OPERATOR)[0]

    def work(server, key, decisions):
        notes = []
        while not all(decision.done() for decision in decisions):
            notes.append(send(server, key))
        return [*notes, send(server, key)]

    for turn, verbs in enumerate([["confirm"], ["confirm", "reject"], ["reject", "confirm"]] * 2):
        key, start = f"s{turn}", Barrier(len(verbs))
        send(first, key, prompt("profile: bugfix"))
        send(second, key)
        change = first.call("/api/set_mode", {"session": key, "profile": "build"})[1]["id"]
        with ThreadPoolExecutor(6) as pool:
            decisions = [
                pool.submit(decide, server, change, verb, start)
                for server, verb in zip(servers, verbs, strict=False)
            ]
            events = [pool.submit(work, server, key, decisions) for server in servers * 2]
        statuses = [decision.result() for decision in decisions]
        assert sorted(statuses) == [200, 409][: len(verbs)]
        winner = verbs[statuses.index(200)]
        [told] = [note for notes in events for note in notes.result() if "An operator" in note]
        assert f"An operator {winner}ed" in told
        profile = "build" if winner == "confirm" else "bugfix"
        assert [one.call(f"/api/sessions/{key}")[1]["profile"] for one in servers] == [profile] * 2
        rows = second.call(f"/api/sessions/{key}/interventions")[1]["results"]
        assert [row["signal"] for row in rows].count("decision") == 1
