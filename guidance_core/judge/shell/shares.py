"""Give each run on a line the report that its own share of the output holds, or none."""

import re
from dataclasses import dataclass, replace

from guidance_core.judge.shell.effects import Report, Result, RunKind, Selection
from guidance_core.judge.shell.exits import Outcome
from guidance_core.judge.shell.flow import Stage
from guidance_core.judge.shell.output import Excerpt
from guidance_core.judge.shell.reports import MAX_NAMES, read_report, without_unchosen
from guidance_core.judge.shell.runners import RUNNERS
from guidance_core.judge.shell.runners.record import Runner
from guidance_core.judge.shell.runs import Run
from guidance_core.judge.shell.selection import read_selection
from guidance_core.judge.shell.setup_faults import is_setup_fault


@dataclass(eq=False)
class _Speaker:
    """A run whose output shows."""

    stage: Stage
    run: Run
    result: Result
    excerpt: Excerpt


def read_coverage(
    stages: list[Stage], runs: list[Run | None], outcomes: list[Outcome]
) -> dict[int, tuple[Selection, Report]]:
    """What each run was asked to cover and what it reported, by the index of its stage."""
    speakers = {
        stage.index: _Speaker(stage, run, outcome.result, outcome.excerpt)
        for stage, run, outcome in zip(stages, runs, outcomes, strict=True)
        if run and outcome.excerpt and outcome.reached and not stage.background
    }
    coverage = {}
    for stage, run in zip(stages, runs, strict=True):
        if run is None:
            continue
        report = Report()
        if speaker := speakers.get(stage.index):
            report = _report(speaker, list(speakers.values()))
        if not report.runner and run.kind is RunKind.TEST and run.families[0] in RUNNERS:
            report = replace(report, runner=run.families[0])
        selection = read_selection(stage, run, report.runner)
        if report.runner and (
            RUNNERS[report.runner].skips_unchosen or "nextest" in stage.call.head
        ):
            report = without_unchosen(report, selection)
        coverage[stage.index] = selection, report
    return coverage


def _report(speaker: _Speaker, speakers: list[_Speaker]) -> Report:
    own = speaker.excerpt
    beside = [
        other
        for other in speakers
        if other.excerpt.span.start < own.span.stop and own.span.start < other.excerpt.span.stop
    ]
    lines, report = own.lines, Report()
    is_alone = all(other is speaker or other.result is Result.PASSED for other in beside)
    if speaker.run.kind in (RunKind.TEST, RunKind.PROGRAM) and (shown := own.runners()):
        claimed = {name for s in beside if not s.run.is_task for name in _tested_with(s)}
        shown = [name for name in shown if not (speaker.run.is_task and name in claimed)]
        reports = []
        for name in shown:
            share = _share(speaker, beside, RUNNERS[name])
            if share is not None:
                tests = sum(s.run.kind is RunKind.TEST for s in speakers)
                may_repeat = speaker.run.is_task and tests == 1 and not speaker.stage.in_loop
                reports.append(read_report(RUNNERS[name], share, own.view, may_repeat=may_repeat))
                if len(share) < len(own.lines):
                    lines, is_alone = share, True
        report = _joined(reports, is_whole=len(reports) == len(shown))
    if speaker.stage.in_loop:
        report = Report(report.runner)
    if speaker.result is not Result.PASSED and is_alone:
        stripped = [line.strip() for line in lines]
        report = replace(report, setup_fault=is_setup_fault(stripped, speaker.stage.folder))
    return report


def _tested_with(speaker: _Speaker) -> tuple[str, ...]:
    return speaker.run.families if speaker.run.kind is RunKind.TEST else ()


def _share(speaker: _Speaker, beside: list[_Speaker], runner: Runner) -> list[str] | None:
    """The lines that are this run's, or None if they cannot be told from another's."""
    lines = speaker.excerpt.unprefixed()
    named = [s for s in beside if runner.name in _tested_with(s)]
    tests = [s for s in beside if s in named or (s.run.is_task and s.run.kind is RunKind.TEST)]
    anyone = [s for s in beside if s in tests or s.run.kind is RunKind.PROGRAM]
    if anyone == [speaker]:
        return lines
    is_end = re.compile(runner.last_line or "(?!)").match
    ends = [number for number, line in enumerate(lines, 1) if is_end(line.strip())]
    is_same_span = all(s.excerpt.span == speaker.excerpt.span for s in anyone)
    for rivals in (anyone, tests, named):
        if speaker in rivals and len(ends) == len(rivals) > 1 and is_same_span:
            position = rivals.index(speaker)
            return lines[[0, *ends][position] : ends[position]]
    return lines if tests == [speaker] or (named == [speaker] and len(ends) == 1) else None


def _joined(reports: list[Report], *, is_whole: bool) -> Report:
    """One task may start several runners. Their names add up, but their totals may be partial."""
    if len(reports) == 1 and is_whole:
        return reports[0]
    return Report(
        failing=tuple(case for report in reports for case in report.failing)[:MAX_NAMES],
        passing=tuple(case for report in reports for case in report.passing)[:MAX_NAMES],
        skipped=tuple(case for report in reports for case in report.skipped)[:MAX_NAMES],
    )
