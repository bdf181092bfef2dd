"""Follow a stage's exit status: into the line's own status, or into something that prints it."""

import re

from guidance_core.judge.shell.flow import EXIT_NONZERO, Stage

_LOOK_AHEAD = 12
_EXPANSION = re.compile(r"\$\{[^}]{0,60}\}|\$\([^)]{0,200}\)|\$[\w?]+|%[ds]")
_LONGEST_MESSAGE = 200


def find_masked(stages: list[Stage]) -> list[bool]:
    """For each stage: would the line exit 0 if this stage alone failed?"""
    ends_nonzero: dict[int, bool] = {EXIT_NONZERO: True}
    for stage in reversed(stages):
        ends_nonzero[stage.index] = ends_nonzero.get(stage.on_success, False)
    has_exit = any(stage.call.name in ("exit", "test", "[") for stage in stages)
    return [
        not ends_nonzero.get(stage.on_failure, False)
        and not (has_exit and _is_passed_on(stage, stages))
        for stage in stages
    ]


def message(stage: Stage) -> str:
    """What an `echo` or `printf` prints to the agent, with its expansions left in."""
    if stage.call.name not in ("echo", "printf") or stage.stdout or stage.sink:
        return ""
    words = [word for word in stage.call.words[1:] if word not in ("-e", "-n", "--")]
    if stage.call.name == "printf" and words:
        text, *values = words
        for value in values[:8]:
            text = re.sub("%[ds]", value.replace("\\", ""), text, count=1)
        words = [text]
    return " ".join(words).replace("\\n", " ").strip()[:_LONGEST_MESSAGE]


def message_pattern(text: str, status_name: str = "") -> str:
    """A pattern for the line that `text` prints; group 1 holds `status_name`'s value."""
    pattern, position, others = "", 0, 0
    for match in _EXPANSION.finditer(text):
        pattern += re.escape(text[position : match.start()])
        position = match.end()
        if status_name and match[0] == status_name:
            pattern += r"(\d{1,3}(?: \d{1,3})*)" if status_name[-2:] in ("@]", "]}") else r"(\d+)"
        elif (others := others + 1) > 2:  # More wildcards would backtrack badly.
            return pattern + ".*"
        else:
            pattern += ".{0,100}?"
    return pattern + re.escape(text[position:])


def printed_status(stage: Stage, stages: list[Stage], lines: list[str]) -> int | None:
    """The stage's status, where a later `echo` shows it."""
    for reader, name in _readers(stage, stages):
        text = message(reader)
        if name not in _EXPANSION.findall(text):
            continue
        pattern = re.compile(message_pattern(text, name))
        found = [
            match[1] for line in lines if (match := pattern.fullmatch(line)) and match.groups()
        ]
        twins = [other for other in stages if other.step.words == reader.step.words]
        if not found or (len(twins) > 1 and len(found) != len(twins)):
            continue
        if len(twins) > 1:
            found = [found[twins.index(reader)]]
        position = stage.pipe_position if name[-3:] in ("@]}", "*]}") else 0
        rounds = found if stage.in_loop else found[-1:]
        values = [int(v) for row in rounds for v in row.split()[position : position + 1]]
        return max(values, default=None)
    return None


def announced(stage: Stage, stages: list[Stage], lines: list[str]) -> bool | None:
    """Whether the stage succeeded, by a message that only one outcome leads to (`&& echo ok`)."""
    on_success, on_failure = _announcements(stage, stages)
    if any(text in lines for text in on_failure):
        return False
    return True if any(text in lines for text in on_success) else None


def is_reported(stage: Stage, stages: list[Stage], lines: list[str]) -> bool:
    """Whether the line prints, saves or tests the stage's status, or has a word for its failure."""
    if _announcements(stage, stages)[1] or printed_status(stage, stages, lines) is not None:
        return True
    for reader, name in _readers(stage, stages):
        # An array of another shell prints nothing, and a name in single quotes prints itself.
        is_unset = "pipestatus" in name.lower() and bool(message(reader))
        is_used = name in _EXPANSION.findall(" ".join(reader.step.words))
        if is_used and not is_unset and not any(name in line for line in lines):
            return True
    return False


def _announcements(stage: Stage, stages: list[Stage]) -> tuple[set[str], set[str]]:
    """The messages that only the stage's success leads to, and those that only its failure does."""
    if stage.on_success == stage.on_failure:
        return set(), set()
    after_success = {message(other) for other in _path(stage.on_success, stages)}
    after_failure = {message(other) for other in _path(stage.on_failure, stages, 3 * _LOOK_AHEAD)}
    return after_success - after_failure - {""}, after_failure - after_success - {""}


def _path(index: int, stages: list[Stage], limit: int = _LOOK_AHEAD) -> list[Stage]:
    path: list[Stage] = []
    while index >= 0 and len(path) < limit:
        path.append(stages[index])
        index = stages[index].on_success
    return path


def _readers(stage: Stage, stages: list[Stage]) -> list[tuple[Stage, str]]:
    """Later stages that can read this one's status, each with the expansion that holds it."""
    last = stage
    for _ in range(_LOOK_AHEAD):
        last = last.sink or last
    position = stage.pipe_position
    names = [f"${{PIPESTATUS[{position}]}}", f"${{pipestatus[{position + 1}]}}"]
    names += ["${PIPESTATUS[@]}", "${PIPESTATUS[*]}", "${pipestatus[@]}"]
    if last is not stage and last.on_failure != last.on_success:
        start = last.on_success
    else:
        start = last.on_failure
    if position == 0:
        names += ["$PIPESTATUS", "${PIPESTATUS}"]
    if last is stage or stage.pipefail:
        names += ["$?", "${?}"]
    if not (path := _path(start, stages)):
        return []
    readers = [(path[0], name) for name in names]
    for assignment in path[0].step.assignments:
        variable, _, value = assignment.partition("=")
        if value in names:
            readers += [(s, name) for s in path for name in (f"${variable}", f"${{{variable}}}")]
    return readers


def _is_passed_on(stage: Stage, stages: list[Stage]) -> bool:
    """`exit $status`, or a closing `[ $status -eq 0 ]`."""
    for reader, name in _readers(stage, stages):
        text = " ".join(reader.call.words)
        if reader.call.name == "exit" and text == f"exit {name}":
            return True
        is_last_test = reader.call.name == "test" and reader.on_failure == EXIT_NONZERO
        if is_last_test and (f"{name} -eq 0" in text or f"{name} = 0" in text):
            return True
    return False
