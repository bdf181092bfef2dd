"""Work out how each stage ended, from the line's exit status and its output."""

import re
from dataclasses import dataclass

from profiles_app.judge.shell import output as reading
from profiles_app.judge.shell import silence, statuses
from profiles_app.judge.shell.effects import CHECKS, Result, RunKind
from profiles_app.judge.shell.flow import Stage
from profiles_app.judge.shell.runs import ANY_FAMILY, Run
from profiles_app.judge.shell.tables.programs import FAIL_SILENTLY

# Timed out, could not start, or ended by a signal from outside. A crash (134, 139) is a failure.
_VOID_STATUSES = frozenset({124, 126, 127, 129, 130, 137, 141, 142, 143})
# pytest's usage error, and no tests collected.
_VOID_PYTEST_STATUSES = frozenset({4, 5})
_NOT_STARTED = re.compile(
    r"command not found: (\S+)|(?<!\S)([^\s:]+): (?:command )?not found$"
    r"|: No module named ([\w.]+)$"
    r"|Failed to spawn: `(\S+)`|can't open file '([^']+)'|no such (?:sub)?command: `(\S+)`"
    r"|^(?:\S*sh|env|timeout): .*?([^\s:'\u2018\u2019]+)['\u2019]?: "
    r"(?:No such file|Permission denied)"
    r"|^zsh:.* no such file or directory: (\S+)"
)
_NOT_STARTED_HINT = re.compile("not found|No module|spawn|can't open|[Nn]o such|Permission denied")
_INTERRUPTED = re.compile(
    r"(!+ )?KeyboardInterrupt|Command timed out|\[Request interrupted|Terminated(: 15)?$|Killed$"
    r"|Command aborted|\(eval\):\d+: parse error|\S*sh: (-c|eval): line \d+: syntax error"
)
_USAGE_ERROR = re.compile(
    r"(\S+: )?error: (unrecognized arguments|unexpected argument|unknown option)"
    r"|flag provided but not defined"
)
_COMPLAINT = re.compile(r"(?:\S*sh: (?:line \d+: |\d+: )?|\(eval\):|zsh:)?([\w.-]+):(?:\d+:)? \S")
# A generated line of hundreds of runs is judged by its exit status alone past this many.
_MAX_RUNS_READ = 24


@dataclass
class Outcome:
    masked: bool
    result: Result = Result.UNKNOWN
    reached: bool = True
    output_seen: bool = True
    succeeded: bool | None = None  # By exit status, which a VOID run has too.
    has_spoken: bool = False  # Its summary shows, so it certainly ran.

    def settle(self, succeeded: bool) -> None:
        self.succeeded = succeeded
        if self.result is not Result.VOID:
            self.result = Result.PASSED if succeeded else Result.FAILED


def read_outcomes(
    stages: list[Stage], runs: list[Run | None], output: str, exit_code: int | None
) -> list[Outcome]:
    line = _Line(stages, runs, reading.output_lines(output))
    line.read_complaints(exit_code)
    line.read_summaries()
    line.read_printed_statuses()
    if exit_code == 0:
        line.credit_success()
    elif exit_code is not None:
        line.blame(exit_code)
    line.mark_unreached()
    line.void_the_rest(exit_code)
    return line.outcomes


class _Line:
    def __init__(self, stages: list[Stage], runs: list[Run | None], lines: list[str]) -> None:
        self.stages, self.runs, self.lines = stages, runs, lines
        self.outcomes = [Outcome(masked) for masked in statuses.find_masked(stages)]
        self.running = [(s, run) for s, run in zip(stages, runs, strict=True) if run]
        del self.running[:-_MAX_RUNS_READ]
        self.messages = {s.index: text for s in stages if (text := statuses.message(s))}

    def read_complaints(self, exit_code: int | None) -> None:
        """Programs that could not start, and housekeeping that reported its own failure."""
        missing = {
            match[match.lastindex or 0].rpartition("/")[2]
            for line in self.lines
            if _NOT_STARTED_HINT.search(line) and (match := _NOT_STARTED.search(line))
        }
        complaints = {m[1]: line for line in self.lines[:200] if (m := _COMPLAINT.match(line))}
        # A task whose tool is missing prints nothing but its runner's own lines.
        no_tool_spoke = bool(missing) and all(
            finding.family == "task"
            for finding in reading.findings(Run(RunKind.TEST, (ANY_FAMILY,)), self.lines)
        )
        for stage, run, outcome in zip(self.stages, self.runs, self.outcomes, strict=True):
            call = stage.call
            if exit_code == 0 and not outcome.masked:
                continue
            if run and missing:
                names = {word.rpartition("/")[2] for word in (call.path, *call.words[:3])}
                names |= {wrapper.split()[0] for wrapper in call.wrappers}
                if names & missing or (ANY_FAMILY in run.families and no_tool_spoke):
                    outcome.result, outcome.succeeded = Result.VOID, False
            elif not run and _is_about(complaints.get(call.name, ""), call.words):
                outcome.succeeded = False
                # `rm a b` may fail on one file and still remove the other.
                if call.name != "rm":
                    outcome.result = Result.FAILED

    def read_summaries(self) -> None:
        sections = {stage.index: self._section(stage) for stage, _ in self.running}
        if len(self.running) == 1:
            # Engines that send stderr after stdout break the order, so the whole output counts.
            sections = dict.fromkeys(sections, range(len(self.lines)))
        views = {
            stage.index: reading.view_of(stage, self.stages, len(sections[stage.index]))
            for stage, _ in self.running
        }
        for stage, run in self.running:
            outcome, view = self.outcomes[stage.index], views[stage.index]
            outcome.output_seen = view.seen
            if not view.seen or run.kind is RunKind.SETUP or outcome.result is Result.VOID:
                continue
            section = sections[stage.index]
            lines = self.lines[section.start : section.stop]
            neighbours = [
                (other, other_run)
                for other, other_run in self.running
                if sections[other.index] == section and views[other.index].seen
            ]
            found = reading.own_findings(stage, run, neighbours, reading.findings(run, lines))
            outcome.result = reading.verdict(run, found, view)
            if run.kind is RunKind.PROGRAM and outcome.result is Result.VOID:
                outcome.result = Result.UNKNOWN
            if outcome.result in (Result.PASSED, Result.FAILED):
                outcome.succeeded = outcome.result is Result.PASSED
                outcome.has_spoken = bool(outcome.succeeded) or run.kind is RunKind.TEST
            elif outcome.result is Result.UNKNOWN:
                self._read_silence(stage, run, lines, view, len(neighbours) > 1)

    def _read_silence(
        self, stage: Stage, run: Run, lines: list[str], view: reading.View, shared: bool
    ) -> None:
        outcome = self.outcomes[stage.index]
        if run.kind in CHECKS and any(map(_USAGE_ERROR.match, lines)) and not shared:
            outcome.result, outcome.succeeded = Result.VOID, False
            return
        if not outcome.masked:
            return
        if run.kind in CHECKS and not shared and reading.ends_in_crash(lines, view):
            outcome.settle(False)
            return
        section = self._section(stage)
        own_lines = self._without_messages(self.lines[section.start : section.stop])
        others_print = shared or any(
            other is not stage and not other.source and other.call.name in ("git", "ls", "grep")
            for other in self.stages
        )
        if silence.passed_a_sieve(stage, run, own_lines) or silence.passed_in_silence(
            stage, run, self._without_messages(lines), view, others_print
        ):
            outcome.settle(True)

    def _without_messages(self, lines: list[str]) -> list[str]:
        printed = [statuses.message_pattern(text) for text in list(self.messages.values())[:24]]
        if not printed:
            return lines
        message = re.compile("|".join(p for p in printed if p.strip(".{0,1}?")) or "(?!)")
        # `exit: $EMPTY` has lost its last space.
        return [s for s in lines if not (message.fullmatch(s) or message.fullmatch(f"{s} "))]

    def _section(self, stage: Stage) -> range:
        """The lines between the headings that the line echoes before and after this stage."""
        start, stop = 0, len(self.lines)
        if stage.in_loop:
            return range(stop)
        for index, text in list(self.messages.items())[:_MAX_RUNS_READ]:
            try:
                position = self.lines.index(text, start)
            except ValueError:
                continue
            if index > stage.index:
                stop = position
                break
            start = position + 1
        return range(start, stop)

    def read_printed_statuses(self) -> None:
        if not self.messages:
            return
        for stage, run in self.running:
            outcome = self.outcomes[stage.index]
            status = statuses.printed_status(stage, self.stages, self.lines)
            said = statuses.announced(stage, self.stages, self.lines)
            if status == 0 or said:
                outcome.settle(True)
                outcome.has_spoken = True
            elif (status or said is False) and self._is_only_suspect(stage):
                self._fail(stage, run, status or 1)

    def _is_only_suspect(self, stage: Stage) -> bool:
        """In `a && b; echo $?` the status may be that of either."""
        if self.outcomes[stage.index].succeeded is not None:
            return not self.outcomes[stage.index].succeeded or stage.on_success == stage.on_failure
        return not any(
            other is not stage
            and other.on_failure == stage.on_failure
            and other.sink is None
            and (self._may_fail(other) or self.outcomes[other.index].succeeded is False)
            for other in self.stages
        )

    def _may_fail(self, stage: Stage) -> bool:
        if self.outcomes[stage.index].succeeded is not None:
            return False
        compares = stage.call.name == "git" and not {"--exit-code", "--quiet"}.isdisjoint(
            stage.call.words
        )
        return bool(self.runs[stage.index] or stage.call.match(FAIL_SILENTLY) or compares)

    def _fail(self, stage: Stage, run: Run | None, status: int) -> None:
        outcome = self.outcomes[stage.index]
        is_pytest = run is not None and run.families == ("pytest",)
        if (
            status in _VOID_STATUSES
            or status < 0
            or (is_pytest and status in _VOID_PYTEST_STATUSES)
        ):
            outcome.result = Result.VOID
        outcome.settle(False)

    def credit_success(self) -> None:
        """Exit 0 passes every unmasked stage that certainly ran."""
        index = 0 if self.stages else -1
        is_certain = True
        while index >= 0:
            stage, outcome = self.stages[index], self.outcomes[index]
            if not outcome.masked and (is_certain or outcome.succeeded is not None):
                outcome.settle(True)
            is_branch = stage.on_success != stage.on_failure
            if is_branch and outcome.masked and self._may_fail(stage):
                is_certain = is_certain and self._rejoins(stage)
            elif not is_certain and self._is_join(index):
                is_certain = True
                continue
            index = stage.on_failure if outcome.succeeded is False else stage.on_success

    def _rejoins(self, stage: Stage) -> bool:
        """Whether what follows success runs after a failure too, as in `a || true; b`."""
        return 0 <= stage.on_failure < stage.on_success

    def _is_join(self, index: int) -> bool:
        """Whether every way to exit 0 passes through this stage."""
        return index < 200 and all(
            0 <= target <= index or (target < 0 and not self.outcomes[stage.index].masked)
            for stage in self.stages[:index]
            for target in (stage.on_success, stage.on_failure)
        )

    def blame(self, exit_code: int) -> None:
        """Find the stage whose failure the non-zero status reports."""
        self.mark_unreached()
        pairs = list(zip(self.stages, self.outcomes, strict=True))
        spoke = max((s.index for s, o in pairs if o.has_spoken), default=0)
        visible = [(s, o) for s, o in pairs if not o.masked and o.reached]
        open_ = [(s, o) for s, o in visible if s.index >= spoke]
        suspects = [s for s, o in open_ if o.succeeded is False][:1]
        suspects = suspects or [s for s, _ in open_ if self._may_fail(s)]
        if exit_code != 1 and any(self.runs[s.index] for s in suspects):
            # grep and its kind say "no" with 1, and name themselves on any other failure.
            suspects = [s for s in suspects if self.runs[s.index] or s.call.name in ("git", "gh")]
        if len(suspects) > 1 and self._kind(suspects[-1]) is RunKind.PROGRAM:
            # In `make && ./app`, a failed build would have said so.
            suspects = [
                s
                for s in suspects
                if self._kind(s) is not RunKind.BUILD or not self.outcomes[s.index].output_seen
            ]
        if not suspects and open_ and self.runs[open_[-1][0].index]:
            # A passing summary and a failing status: a coverage floor, a crash at exit.
            suspects = [open_[-1][0]]
        first = suspects[0].index if suspects else spoke
        for stage, outcome in visible:
            if stage.index < first and not (stage.sink and stage.sink.index >= first):
                outcome.settle(True)
        if len(suspects) == 1:
            self._fail(suspects[0], self.runs[first], exit_code)

    def _kind(self, stage: Stage) -> RunKind | None:
        run = self.runs[stage.index]
        return run.kind if run else None

    def mark_unreached(self) -> None:
        possible = {0}
        for stage, outcome in zip(self.stages, self.outcomes, strict=True):
            outcome.reached = stage.index in possible or outcome.has_spoken
            if not outcome.reached:
                continue
            if outcome.succeeded is not False:
                possible.add(stage.on_success)
            if outcome.succeeded is False or self._may_fail(stage):
                possible.add(stage.on_failure)
            if stage.sink:
                possible.add(stage.sink.index)

    def void_the_rest(self, exit_code: int | None) -> None:
        was_cut_short = exit_code is not None and (exit_code in _VOID_STATUSES or exit_code < 0)
        was_cut_short = was_cut_short or any(map(_INTERRUPTED.match, self.lines[-6:]))
        for stage, run, outcome in zip(self.stages, self.runs, self.outcomes, strict=True):
            if run is None:
                continue
            is_undecided = outcome.result is Result.UNKNOWN or (
                exit_code != 0
                and not outcome.has_spoken
                and (outcome.result is Result.FAILED or outcome.masked)
            )
            proves_nothing = run.kind is RunKind.SETUP or stage.background or not outcome.reached
            if proves_nothing or (was_cut_short and is_undecided):
                outcome.result = Result.VOID


def _is_about(complaint: str, words: tuple[str, ...]) -> bool:
    if complaint.startswith("sed: -e expression"):
        return True
    return bool(complaint) and any(word in complaint for word in words[1:] if len(word) > 1)
