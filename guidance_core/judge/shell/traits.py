"""Traits of a stage that notes ask about: heavy, timing, showing a diff, never ending."""

import re

from guidance_core.judge.shell.effects import RunKind
from guidance_core.judge.shell.flow import Stage
from guidance_core.judge.shell.invocation import Invocation, has_flag, operands
from guidance_core.judge.shell.runs import Run, only_describes
from guidance_core.judge.shell.tables import names, programs
from guidance_core.judge.shell.tables.wrappers import GATES, INTERPRETERS, TIME_LIMITS

_CLOCK = re.compile(
    r"perf_counter|process_time|time\.(?:time|monotonic)|performance\.now|Date\.now|hrtime"
    r"|Time\.now|microtime"
)
_STOPWATCH = re.compile(r"timeit|console\.time\(|Benchmark\.(?:measure|realtime)")
_LIMIT = re.compile(r"alarm\(|setitimer|RLIMIT_CPU|timeout ?[=:(]|Timeout\.timeout")
_NO_PATCH = names(
    """--stat --shortstat --numstat --name-only --name-status --quiet --no-patch -s --check
    --summary --raw"""
)


def is_ungated_heavy(stage: Stage) -> bool:
    call = stage.call
    if not GATES.isdisjoint(call.wrappers) or only_describes(call):
        return False
    if call.name in ("make", "cmake"):
        return any(
            word in ("-j", "--jobs") and not (value.isdigit() or value.startswith(("$", "`")))
            for word, value in zip(call.words, (*call.words[1:], ""), strict=True)
        ) and not any(word.startswith(("-l", "--load-average")) for word in call.words)
    if call.name in programs.TREE_WALKERS:
        return _walks_from_root(call)
    return call.name in programs.STRESS_TOOLS


def _walks_from_root(call: Invocation) -> bool:
    words = call.words
    if call.name == "find":
        return operands(words[1:])[:1] == ["/"] and "-maxdepth" not in words
    if call.name == "grep" and not (has_flag(words, "r") or has_flag(words, "R")):
        return False
    if "-L" in words or "--max-depth" in words or (call.name == "fd" and "-d" in words):
        return False
    if call.name in ("du", "tree"):
        return "/" in operands(words[1:])
    paths = operands(words[1:], programs.SEARCH_VALUE_OPTIONS)
    # The first operand is the pattern, unless an option gave it.
    has_pattern = call.name != "fd" and not {"-e", "-f", "--regexp"}.isdisjoint(words)
    return "/" in (paths if has_pattern else paths[1:])


def times_without_limit(stages: list[Stage], runs: list[Run | None]) -> bool:
    timed_group = False
    written = ""  # A script that the line writes may be the one that it then runs.
    for stage, run in zip(stages, runs, strict=True):
        call = stage.call
        if call.name == "ulimit" and has_flag(call.words, "t"):
            return False
        timed_group = timed_group or call.words == ("time",)
        if stage.writes and stage.step.stdin:
            written = stage.step.stdin
        if run is None or run.kind is not RunKind.PROGRAM:
            continue
        script, written = f"{' '.join(call.words)}\n{stage.step.stdin or written}", ""
        if not TIME_LIMITS.isdisjoint(call.wrappers) or _LIMIT.search(script):
            continue
        if call.match(programs.TIMERS):
            if "timeout " not in script:
                return True
        elif timed_group or "time" in call.wrappers or _times_itself(call.name, script):
            return True
    return False


def _times_itself(name: str, script: str) -> bool:
    if name not in INTERPRETERS:
        return False
    readings = _CLOCK.findall(script)
    return bool(_STOPWATCH.search(script)) or (len(readings) > 1 and "-" in script)


def shows_diff(stage: Stage) -> bool:
    call = stage.call
    if stage.stdout or (stage.sink and stage.sink.call.name in ("wc", "git", "patch")):
        return False
    asks_for_patch = not {"-p", "-u", "--patch"}.isdisjoint(call.words)
    action = call.head[:2]
    if action in (("git", "diff"), ("git", "show")):
        shows_file = "show" in call.head[:2] and any(":" in word for word in operands(call.words))
        return asks_for_patch or (_NO_PATCH.isdisjoint(call.words) and not shows_file)
    if action == ("git", "log") or call.head == ("git", "stash", "show"):
        return asks_for_patch
    if call.head in (("gh", "pr", "diff"), ("glab", "mr", "diff")):
        return _NO_PATCH.isdisjoint(call.words)
    if call.name == "diff":
        return has_flag(call.words, "u", "--unified") or has_flag(call.words, "U")
    is_reader = call.name in ("cat", "head", "tail", "sed", "less", "bat", "nl")
    return is_reader and any(word.endswith((".diff", ".patch")) for word in call.words)


def is_endless(stage: Stage, run: Run | None) -> bool:
    call = stage.call
    if not TIME_LIMITS.isdisjoint(call.wrappers):
        return False
    if follower := call.match(programs.FOLLOWERS):
        arguments = call.after(follower)
        return has_flag(arguments, "f", "--follow") or has_flag(arguments, "F")
    if call.words == ("sleep", "infinity") or "watch" in call.wrappers:
        return True
    return run is not None and run.endless
