"""Work out how each stage ended, first from the line's output and then from its exit status."""

import re

from guidance_core.judge.shell import output as reading
from guidance_core.judge.shell import plain_words, silence, statuses
from guidance_core.judge.shell.effects import CHECKS, Result, RunKind
from guidance_core.judge.shell.exits import Outcome, Trace
from guidance_core.judge.shell.flow import Stage
from guidance_core.judge.shell.runs import ANY_FAMILY, Run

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
    r"(\S+: )?error: (unrecognized (arguments|subcommand)|unexpected argument|unknown option)"
    r"|flag provided but not defined"
)
_REPLAYED = re.compile(r">>> FULL TURBO|from the cache instead of .* for (\d+) out of \1 tasks")
_COMPLAINT = re.compile(r"(?:\S*sh: (?:line \d+: |\d+: )?|\(eval\):|zsh:)?([\w.-]+):(?:\d+:)? \S")
# A generated line of hundreds of runs is judged by its exit status alone past this many.
_MAX_RUNS_READ = 24


def read_outcomes(
    stages: list[Stage], runs: list[Run | None], output: str, exit_code: int | None
) -> list[Outcome]:
    trace = Trace(stages, runs)
    line = _Line(trace, reading.output_lines(output))
    line.read_complaints(exit_code)
    line.read_summaries()
    line.read_printed_statuses()
    if exit_code == 0:
        trace.credit_success()
    elif exit_code is not None:
        trace.blame(exit_code)
    trace.mark_unreached()
    trace.void_the_rest(exit_code, interrupted=any(map(_INTERRUPTED.match, line.lines[-6:])))
    line.mark_reported()
    line.doubt_replays()
    return trace.outcomes


class _Line:
    """Settles the outcomes that a line's output shows."""

    def __init__(self, trace: Trace, lines: list[str]) -> None:
        self.trace, self.indented = trace, lines
        self.lines = [line.lstrip() for line in lines]
        self.stages, self.runs, self.outcomes = trace.stages, trace.runs, trace.outcomes
        self.running = [(s, run) for s, run in zip(self.stages, self.runs, strict=True) if run]
        del self.running[:-_MAX_RUNS_READ]
        self.messages = {s.index: text for s in self.stages if (text := statuses.message(s))}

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
                if names & missing or (run.is_task and no_tool_spoke):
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
        # In `go vet && go test`, vet's complaints look like those of tests that do not compile.
        explained: set[int] = set()
        for stage, run in self.running:
            outcome, view = self.outcomes[stage.index], views[stage.index]
            outcome.output_seen = view.seen
            if not view.seen or run.kind is RunKind.SETUP:
                continue
            section = sections[stage.index]
            lines = self.lines[section.start : section.stop]
            everyones = reading.findings(run, lines)
            indented = self.indented[section.start : section.stop]
            outcome.excerpt = reading.Excerpt(section, indented, view, everyones)
            if outcome.result is Result.VOID:
                continue
            neighbours = [
                (other, other_run)
                for other, other_run in self.running
                if sections[other.index] == section and views[other.index].seen
            ]
            found = reading.own_findings(stage, run, neighbours, everyones)
            outcome.result = reading.verdict(run, found, view)
            if run.kind is RunKind.PROGRAM and outcome.result is Result.VOID:
                outcome.result = Result.UNKNOWN
            if outcome.result in (Result.PASSED, Result.FAILED):
                outcome.succeeded = outcome.result is Result.PASSED
                places = {section.start + finding.line for finding in found}
                is_test = run.kind is RunKind.TEST
                outcome.has_spoken = outcome.succeeded or (is_test and not places <= explained)
                explained |= set() if is_test else places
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
            elif (status or said is False) and self.trace.is_only_suspect(stage):
                self.trace.fail(stage, run, status or 1)

    def doubt_replays(self) -> None:
        """A pass that a task runner has from its cache proves nothing, but may be reported."""
        for stage, run in self.running:
            outcome = self.outcomes[stage.index]
            ending = self.lines[: self._section(stage).stop][-8:]
            if (
                run.is_task
                and outcome.result is Result.PASSED
                and any(map(_REPLAYED.search, ending))
            ):
                outcome.result, outcome.reported = Result.UNKNOWN, True

    def mark_reported(self) -> None:
        """`build && ./app; echo $?` hides nothing, even if we cannot tell which of them failed."""
        for stage, run in self.running:
            outcome = self.outcomes[stage.index]
            if run.kind in CHECKS and outcome.masked and outcome.result is Result.UNKNOWN:
                is_read = statuses.is_reported(stage, self.stages, self.lines)
                outcome.reported = is_read or silence.counts_failures(stage)
                if not outcome.reported and (shown := outcome.excerpt):
                    lines = self._without_messages([line.lstrip() for line in shown.lines])
                    outcome.reported = plain_words.answers_the_agent(
                        stage, run.kind, lines, shown.view
                    )


def _is_about(complaint: str, words: tuple[str, ...]) -> bool:
    if complaint.startswith("sed: -e expression"):
        return True
    return bool(complaint) and any(word in complaint for word in words[1:] if len(word) > 1)
