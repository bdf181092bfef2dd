"""A session from the API, in the words of `condensate status`."""

import re
from datetime import datetime
from urllib.parse import quote

from guidance_core import findings
from guidance_core.client import Json
from guidance_core.lib.text import count, one_line

_MOST_TASKS = 10
_RUNS = {"test": "tests", "verify": "condensate verify"}
# What could be markup, a link, a mention or a table's edge in the middle of a line.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#@!$]|:(?=//|\w+:)|(?<=www)\.")


def last_heard(session: Json) -> datetime:
    return datetime.fromisoformat(session["last_heard_at"] or session["started_at"])


def line(session: Json) -> str:
    if session["paused"]:
        return "off for this session"
    waits = f", {session['pending']['profile']} waits for an operator" if session["pending"] else ""
    proof = (
        "" if session["standing"] == "none" and not session["verified"] else f", {_proof(session)}"
    )
    return f"{_profile(session)}{proof}{waits}"


def _profile(session: Json) -> str:
    worked, now = session["task_profile"], session["profile"]
    return now if worked == now else f"{worked} (now {now})"


def plain(session: Json) -> str:
    lines = [f"Condensate: {session['verdict']}", ""]
    for heading, values in (*_facts(session), ("Link", [session["url"]])):
        lines += [f"{'' if place else heading:10} {value}" for place, value in enumerate(values)]
    return "\n".join(map(one_line, lines))


def markdown(session: Json) -> str:
    lines = [f"**Condensate:** {_escaped(session['verdict'])}", "", "| | |", "|---|---|"]
    for heading, values in _facts(session):
        if values:
            lines.append(f"| {heading} | {'<br>'.join(map(_escaped, values))} |")
    link = quote(session["url"], safe=":/%[]")
    return "\n".join([*lines, "", f"[The session in the console]({link})"])


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda mark: f"\\{mark[0]}", one_line(text))


def _facts(session: Json) -> list[tuple[str, list[str]]]:
    *_, task = tasks = session["tasks"]
    heard = f"last heard {last_heard(session).astimezone():%Y-%m-%d %H:%M %Z}"
    place = _listed(session["project"], session["branch"], session["commit"][:10])
    paused = "paused by the user" if session["paused"] else ""
    numbered = [f"{n}. {one['profile']}: {_proof(one)}" for n, one in enumerate(tasks, start=1)]
    steps = [_step(step) for step in task["steps"]]
    if task["steps_left_out"]:
        steps.append(f"({count(task['steps_left_out'], 'step')} left out of the middle)")
    if task["gap"]:
        steps.append("(the server may have missed events)")
    items = [
        f"{'covered' if item['covered'] else 'missing'}  {item['id']}: {_why(item)}"
        for item in session["checklist"]
    ]
    verified = [_verified(found) for found in task["verifications"][-_MOST_TASKS:]]
    if verified and not task["ruling"]:
        verified.append("(the verdict rests on none of these)")
    return [
        ("Session", [_listed(session["session"], session["engine"], heard)]),
        ("Project", [place] if place else []),
        ("Profile", [_listed(_profile(session), f"tier {session['tier']}", paused)]),
        ("Proof", [_proof(session)]),
        ("Checklist", items),
        ("Verify", verified),
        ("Tasks", numbered[-_MOST_TASKS:]),
        ("Steps", steps),
    ]


def _verified(found: Json) -> str:
    ruling = findings.RULINGS[findings.ruling_of(found)]
    places = found.get("places")
    held = (
        f"{found.get('places_held', 0):,} of {count(places, 'changed place')} held"
        if places
        else ""
    )
    said = _listed(ruling, *findings.phrases(found).values(), held)
    return " ".join([f"{said}.", *findings.remarks(found)])


def _why(item: Json) -> str:
    return str(item.get("why", item["label"]))


def _listed(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def _proof(work: Json) -> str:
    standing = work["standing"]
    said = findings.STANDINGS[standing]
    if standing == "unproven" and work["missing"]:
        said += f" (missing: {', '.join(findings.lacking(work['missing']))})"
    if work.get("skipped"):
        said += f" ({count(work['skipped'], 'test')} skipped)"
    return _listed(said, findings.basis(standing, verified=work["verified"]))


def _step(step: Json) -> str:
    if step["kind"] == "edit":
        return count(step["edits"], f"{step['changed']} edit")
    counts = [f"{step[name]} {name}" for name in ("failed", "passed", "skipped") if step.get(name)]
    numbers = f" ({', '.join(counts)})" if counts else ""
    return f"{_RUNS.get(step['kind'], step['kind'])}: {step['result']}{numbers}"
