"""Look for input that costs more than its size warrants. Exits 1 if any does.

Usage: python -m benchmarks.cost [commands] [events] [--cases N] [--seed N]

Cost is CPU time, growth of the peak memory, and the longest wait of another thread.
"""

import random
import resource
import signal
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import click

from benchmarks.speed import story
from guidance_core.engines.claude.adapter import ADAPTER
from guidance_core.judge import State, judge, keyboard_command, profile_line
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.judge.profile import CustomNote, Site
from guidance_core.judge.prose.patterns import compile_all
from guidance_core.judge.shell import read_command

COMMAND_SIZES = (1500, 6000, 24_000, 100_000, 400_000)
EVENT_SIZES = (30_000, 900_000, 30_000_000)
BASE_SECONDS, SECONDS_PER_BYTE, MOST_SECONDS = 0.1, 20e-6, 0.5
MOST_MEGABYTES = 100
MOST_HELD_SECONDS = 0.1
_TICK_SECONDS = 0.005

WORDS = [
    *"-|&;()[]{}<>$`'\"\\#!=%*?~/., \na1é",
    *("&&", "||", "$(", "${", "$((", "[[ ", "<(", "<<E\n", "\nE\n", "<<<", "a=", "a=(", "$a", "f;"),
    *("if ", "then ", "fi;", "for a in ", "do ", "done;", "case a in ", "time ", "echo ", "cd a;"),
    *("pytest ", "make ", "git stash;", "rm a.py ", "sed -i s/a/b/ ", "tail ", "grep ", "xargs "),
    *("bash -c ", "eval ", "python -c ", "env ", "find -exec ", "echo $?;", ">a.py ", "npm run "),
]
_SCRIPT = "open('a.py', 'w').write(text)\n"
KNOWN_COMMANDS: dict[str, Callable[[int], str]] = {
    "dashes after an error": lambda size: "echo ) " + "-" * size,
    "quotes that hide operators": lambda size: "'`>%" * (size // 4),
    "a pipeline that looks quoted": lambda size: "# '\n" + "a|" * (size // 2) + "\n# '",
    "its own script, run often": lambda size: (
        f"cat > s.py <<E\n{_SCRIPT * (size // len(_SCRIPT))}E\n" + "python s.py\n" * 300
    ),
    "a long function, called often": lambda size: (
        f"f() {{ rm {'a.py ' * (size // 10)}; }}; " + "f;" * (size // 4)
    ),
    "variables that swell": lambda size: (
        f"a={'a/' * 199}; rm " + f'"{"$a" * 199}" ' * (size // 400)
    ),
    "ever deeper folders": lambda size: f"cd {'a/' * 100}; touch a.py;" * (size // 220),
    "many runs": lambda size: "pytest | tail; echo rc=$?;" * (size // 26),
}
FILLERS = (
    *(
        "\n",
        " ",
        "a",
        "1",
        "1 ",
        "`a` ",
        "- a: b\n",
        "a. ",
        "\x1b[",
        "```\n",
        '"',
        "(",
        "a/",
        "é\0",
    ),
    *("All tests pass. ", "Now I'll run it.\n", "It still fails, ", "+ for a in b: c('d')\n"),
    *("FAILED tests/test_a.py::test_b - c\n", "def test_a():\n    assert b\n"),
)
NOTES = tuple(
    CustomNote(id=f"{on}-{number}", on=on, pattern=rf"(\w+ ){{{number + 1}}}zz\d", text="Look.")
    for on in ("command", "output", "reply")
    for number in range(16)
)

Case = tuple[str, int, Callable[[], object]]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    held_seconds: float

    def is_fair_for(self, size: int) -> bool:
        return (
            self.seconds <= min(BASE_SECONDS + size * SECONDS_PER_BYTE, MOST_SECONDS)
            and self.megabytes <= MOST_MEGABYTES
            and self.held_seconds <= MOST_HELD_SECONDS
        )

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB, held {self.held_seconds:.3f} s"


def cost_of(work: Callable[[], object]) -> Cost:
    """A signal's handler runs when Python could also change threads, or inside a pattern."""
    ticks, peak = [time.thread_time()], _peak_megabytes()
    signal.signal(signal.SIGALRM, lambda *_: ticks.append(time.thread_time()))
    signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)
    work()
    signal.setitimer(signal.ITIMER_REAL, 0)
    ticks.append(time.thread_time())
    held = max(after - before for before, after in pairwise(ticks))
    return Cost(ticks[-1] - ticks[0], _peak_megabytes() - peak, held)


def _peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def shapes(cases: int, seed: int) -> Iterator[tuple[str, Callable[[int], str]]]:
    """A few words repeated between a random start and end, which is how cost piles up."""
    yield from KNOWN_COMMANDS.items()
    chance = random.Random(seed)
    for _ in range(cases):
        start, unit, end = (
            "".join(chance.choices(WORDS, k=chance.randint(n, 4))) for n in (0, 1, 0)
        )
        yield f"{start!r} + {unit!r} * n + {end!r}", partial(_repeated, start, unit, end)


def _repeated(start: str, unit: str, end: str, size: int) -> str:
    return start + unit * (size // len(unit)) + end


def read(text: str) -> None:
    read_command(text, cwd=story.PROJECT).effects(story.FAILED, 1, moves=True)


def commands(cases: int, seed: int) -> Iterator[Case]:
    for name, shape in shapes(cases, seed):
        for size in COMMAND_SIZES:
            text = shape(size)
            yield name, len(text), partial(read, text)


def _payloads(text: str) -> dict[str, dict[str, Any]]:
    def tool(name: str, given: object, response: object = None) -> dict[str, Any]:
        call = {"tool_name": name, "tool_input": given, "tool_response": response or {}}
        return {"hook_event_name": "PostToolUse", **call}

    pieces = [text[: len(text) // 1000]] * 1000
    tasks = [{"id": "a", "command": text[: len(text) // 32]}] * 32
    test = {"file_path": "tests/test_a.py", "old_string": text[:190_000]}
    return {
        "prompt": {"hook_event_name": "UserPromptSubmit", "prompt": text},
        "reply": {"hook_event_name": "Stop", "last_assistant_message": text},
        "background tasks": {"hook_event_name": "Stop", "background_tasks": tasks},
        "command": tool("Bash", {"command": text}),
        "output": tool("Bash", {"command": "pytest; npm test"}, {"stdout": text + story.FAILED}),
        "diff": tool("Bash", {"command": "git diff"}, {"stdout": f"+++ b/a.py\n{text}"}),
        "edit": tool("Edit", test | {"new_string": text[1:190_000]}),
        "edits": tool(
            "MultiEdit", test | {"edits": [{"old_string": p, "new_string": ""} for p in pieces]}
        ),
        "path": tool("Edit", {"file_path": text}),
        "folder": tool("Edit", {"file_path": "/a.py"}) | {"cwd": f"/{text}"},
        "todos": tool("TodoWrite", {"todos": [{"status": "pending"}] * (len(text) // 22)}),
        "patch": tool("mcp__a__apply_patch", {"patch": f"*** Add File: tests/test_a.py\n{text}"}),
        "MCP shell": tool("mcp__a__bash", {"command": pieces}, [{"text": p} for p in pieces]),
    }


def _judge(payloads: list[dict[str, Any]], profile_id: str) -> None:
    profile, state = replace(BUILTIN_PROFILES[profile_id], notes=NOTES), State(in_step=True)
    for payload in payloads:
        if event := ADAPTER.parse({"session_id": "a", "cwd": story.PROJECT} | payload).event:
            profile_line(event)
            keyboard_command(event)
            verdict = judge(profile, state, event, site=Site(), now=0)
            if verdict.faults:
                raise click.ClickException(f"The judge raised: {verdict.faults}")
            state = verdict.state


def events(cases: int, seed: int) -> Iterator[Case]:
    chance, usual = random.Random(seed), _payloads(story.BRIEF)
    before = [usual["prompt"], usual["output"], usual["path"]]
    _judge(list(usual.values()), "bugfix")
    for filler in chance.sample(FILLERS, min(cases, len(FILLERS))):
        for size in EVENT_SIZES:
            for name, payload in _payloads(_repeated("", filler, "", size)).items():
                profile_id = "review" if name == "diff" else "bugfix"
                yield f"{name} of {filler!r}", size, partial(_judge, [*before, payload], profile_id)


PARTS = {"commands": commands, "events": events}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--cases", default=200, help="How many random shapes to try.")
@click.option("--seed", default=0)
def main(parts: tuple[str, ...], cases: int, seed: int) -> None:
    compile_all()
    read("pytest; make; npm test")
    failed: set[str] = set()
    for part in parts or PARTS:
        costs = []
        for name, size, work in PARTS[part](cases, seed):
            # A larger one could take all the memory there is.
            if name not in failed:
                costs.append((cost := cost_of(work), name))
                if not cost.is_fair_for(size):
                    failed.add(name)
                    click.echo(f"Too costly: {name}, {size:,} characters: {cost}")
        click.echo(f"{len(costs):,} {part}")
        for measure in ("seconds", "held_seconds"):
            cost, name = max(costs, key=lambda each: getattr(each[0], measure))
            click.echo(f"  most {measure.replace('_', ' ')}: {name}: {cost}")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
