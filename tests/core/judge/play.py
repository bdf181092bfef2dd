"""Play events to the judge as one session."""

from dataclasses import replace

from guidance_core.judge import State, judge, standing
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.judge.events import FileEdit, Prompt, ShellEnd, Stop, TodoChange
from guidance_core.judge.profile import Site

CWD = "/home/dev/project"
FAILED = "FAILED tests/test_calc.py::test_add - assert -1 == 5\n1 failed, 2 passed in 0.02s"
PASSED = "3 passed in 0.01s"
FULL_REVIEW = (
    "correctness: off by one in the pager\nsecurity: none\ndata-loss: none\n"
    "performance: linear\ncontract: unchanged"
)


def shell(command, output="", exit_code=0, **fields):
    return ShellEnd(command=command, output=output, exit_code=exit_code, **fields)


def edit(path="calc.py", **fields):
    return FileEdit(paths=(path,), **fields)


def prompt(text="Fix it.", **fields):
    return Prompt(text=text, **fields)


def stop(reply="Done.", **fields):
    return Stop(reply=reply, **fields)


def todos(*open_flags, **fields):
    return TodoChange(tasks={str(n): flag for n, flag in enumerate(open_flags)}, **fields)


RED = shell("pytest", FAILED, 1)
GREEN = shell("pytest", PASSED)
EDIT = edit()
READ = shell("ls", "calc.py")


class Session:
    def __init__(
        self, profile="bugfix", *, site=None, never_continue=False, held_out=False, **changes
    ):
        self.profile = replace(BUILTIN_PROFILES[profile], **changes)
        self.site = site or Site()
        self.never_continue = never_continue
        self.held_out = held_out
        self.state = State()
        self.now = 0.0
        self.rows = []
        self.follow_ups = []
        self.notices = []

    def play(self, *events):
        """Return what the last event made the judge say to the agent, by signal."""
        for event in events:
            verdict = judge(
                self.profile,
                self.state,
                replace(event, cwd=event.cwd or CWD),
                site=self.site,
                now=self.now,
                never_continue=self.never_continue,
                held_out=self.held_out,
            )
            assert verdict.faults == []
            self.state = verdict.state
            self.rows += verdict.decisions
            self.follow_ups += verdict.follow_ups
            self.notices += verdict.notices
        return {row.signal: row.text for row in verdict.decisions if not row.suppressed}

    def said(self, signal):
        return [row.text for row in self.rows if row.signal == signal and not row.suppressed]

    def suppressed(self, signal):
        return [row.suppressed for row in self.rows if row.signal == signal and row.suppressed]

    @property
    def standing(self):
        return standing(self.profile, self.state)


def started(profile="bugfix", brief="Fix it.", **options):
    session = Session(profile, **options)
    session.play(prompt(brief))
    return session


def listed_items(send_back):
    return [line[2:].partition(":")[0] for line in send_back.splitlines() if line.startswith("- ")]
