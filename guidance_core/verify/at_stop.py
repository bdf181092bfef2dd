"""Verify a task's change for the hook, within a stop's time, and print what the server is told.

    python -m guidance_core.verify.at_stop HOME ROOT SESSION_FOLDER SESSION ENTRY...

It prints one line of JSON. It ends, with all that it has started, when its input closes.
"""

import json
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from guidance_core import project_file
from guidance_core.findings import AGAINST, FOR_REVIEW, Finding
from guidance_core.hook.pinning import CLONE
from guidance_core.leave import Leave
from guidance_core.lib.errors import Refused
from guidance_core.verify import DEFAULT_SECONDS, receipts, report, steps
from guidance_core.verify.change import Change, Tree, read_change
from guidance_core.verify.clock import Clock, OutOfTime
from guidance_core.verify.copies import Copy
from guidance_core.verify.git import Repository
from guidance_core.verify.judging import Judging
from guidance_core.verify.launching import launch
from guidance_core.verify.places.weighing import Terms
from guidance_core.verify.proposing import commands_of
from guidance_core.verify.scratch import scratch_for
from guidance_core.verify.settling import NONE_IS_NEAR
from guidance_core.verify.suites import Plan
from guidance_core.verify.task_base import base_of
from guidance_core.verify.verdict import Verdict

ALLOW = "To have the tests run at each stop: `condensate allow`."
ALLOW_AGAIN = "The project's commands have changed. To let them run: `condensate allow`."
TOO_LONG = "Nothing was verified: the tests did not end within {:g} s."
PLACES_SECONDS = 10
# A suite whose first run takes more of the time than this leaves too little for the others.
_FIRST_RUN_SHARE = 0.6
_TOO_SLOW_FOR_SECONDS = 3600
_MOST_NAMES = 1000


@dataclass
class Stop:
    root: Path
    leave: Leave
    session: str
    # The best answer so far.
    told: dict[str, Any] = field(default_factory=dict)
    _runs: int = 0

    def answer(self) -> None:
        print(json.dumps(self.told), flush=True)

    def verify(self, session_folder: Path, entries: list[int]) -> None:
        has_any_leave = self.leave.is_given_to(self.session) or self.leave.commands() is not None
        if not (has_any_leave or receipts.any_for(self.root)):
            return self._lack_leave(ALLOW)
        self.clock = Clock(project_file.STOP_SECONDS, self._give_up)
        self.told = {"obstacle": TOO_LONG.format(self.clock.seconds)}
        repository = Repository.at(self.root)
        with scratch_for(repository.root) as scratch:
            copy = Copy(repository, scratch.folder)
            change = read_change(copy, base_of(copy, session_folder, entries), lambda _: None)
            self.clock.seconds = change.settings.stop_seconds
            self.clock.allow_all()
            self.told = {"obstacle": TOO_LONG.format(self.clock.seconds)}
            return self._judge(Judging(Plan(change, (), "."), scratch.cache, self._progress))

    def _judge(self, judging: Judging) -> None:
        change = judging.plan.change
        root, trees = change.copy.repository.root, (change.trees[Tree.BASE], change.snapshot)
        commands = {
            one for files in judging.plan.files for one in commands_of(change.settings, files)
        }
        allowed = self.leave.commands()
        may_run = self.leave.is_given_to(self.session) or (
            allowed is not None and commands <= set(allowed)
        )
        known = receipts.find(root, *trees)
        # A receipt has no failure's text, which the agent needs.
        if known and not (may_run and known.standing(AGAINST)):
            self._tell(known, change)
            if may_run and self._other_checks(change):
                judging.fill()
                self._run_checks(change)
            return None
        if not may_run:
            return (
                self._lack_leave(ALLOW)
                if allowed is None
                else self._lack_leave(ALLOW_AGAIN, commands)
            )
        print("Condensate: verifying the change.", file=sys.stderr, flush=True)
        verdict, is_partial = self._by_tests(judging, receipts.folder_of(root) / "too-slow")
        self._tell(verdict, change, is_partial=is_partial)
        if verdict.command and not verdict.standing(AGAINST):
            self._run_checks(change)
        if not is_partial:
            self.clock.allow(PLACES_SECONDS)
            budget = 0.7 * min(PLACES_SECONDS, self.clock.left - 2)
            verdict = judging.with_places(verdict, Terms(False, (), max(budget, 0)))
            self.clock.allow_all()
            self._tell(verdict, change)
            receipts.keep(root, *trees, verdict)
        return None

    def _by_tests(self, judging: Judging, too_slow: Path) -> tuple[Verdict, bool]:
        """The verdict, and whether only the nearest tests ran."""
        slow_at = too_slow.stat().st_mtime if too_slow.exists() else 0
        is_known = slow_at > time.time() - _TOO_SLOW_FOR_SECONDS
        if not (is_known and too_slow.read_text() == str(self.clock.seconds)):
            with suppress(OutOfTime):
                self.clock.allow(_FIRST_RUN_SHARE * self.clock.seconds)
                return judging.by_tests(DEFAULT_SECONDS), False
            too_slow.parent.mkdir(exist_ok=True)
            too_slow.write_text(str(self.clock.seconds))
        self.clock.allow_all()
        try:
            return judging.by_tests(DEFAULT_SECONDS, only_nearest=True), True
        except OutOfTime:
            # It may be this change that hangs, and not the suite that is slow.
            too_slow.unlink()
            raise
        except Refused as error:
            raise OutOfTime if NONE_IS_NEAR in str(error) else error from None

    def _give_up(self) -> None:
        self.answer()
        os._exit(0)

    def _progress(self, line: str) -> None:
        self._runs += line.startswith("Running")
        if self._runs == 2 and line.startswith("Running"):
            self.clock.allow_all()

    def _tell(self, verdict: Verdict, change: Change, *, is_partial: bool = False) -> None:
        against = verdict.standing(AGAINST)
        deciding = against or ({} if is_partial else verdict.standing(FOR_REVIEW))
        checks = self.told.get("checks", {})
        is_unclear = is_partial or verdict.standing((Finding.UNSEEN, Finding.FAILS_DIFFERENTLY))
        if verdict.command and (against or not is_unclear):
            checks |= dict.fromkeys(
                filter(project_file.runs_tests, change.settings.checks), not against
            )
        self.told = verdict.without_names() | {
            "only_nearest": is_partial,
            "checks": checks,
            "names": [name for names in deciding.values() for name in names][:_MOST_NAMES],
            "failures": report.faults(verdict),
        }

    def _other_checks(self, change: Change) -> dict[str, str]:
        checks = change.settings.checks
        return {name: checks[name] for name in checks if not project_file.runs_tests(name)}

    def _run_checks(self, change: Change) -> None:
        """One that fails on the base too is not the task's doing, and may fail only in a copy."""
        copy = change.copy
        (log := copy.scratch / "reports/check.log").parent.mkdir(exist_ok=True)

        def passes(line: str, tree: Tree) -> bool:
            copy.become(change.trees[tree])
            with suppress(Refused, ValueError):
                return not launch(copy, steps.command_of(line), copy.root, {}, log, DEFAULT_SECONDS)
            return False

        for name, line in self._other_checks(change).items():
            if (passed := passes(line, Tree.CHANGED)) or passes(line, Tree.BASE):
                self.told["checks"][name] = passed

    def _lack_leave(self, sentence: str, commands: set[str] | None = None) -> None:
        mention = self.leave.mention(commands or ())
        more = {} if mention.exists() else {"obstacle": sentence, "mention": str(mention)}
        self.told = {"lacks_leave": True, **more}


def _end_with_input() -> None:
    while os.read(0, 1):
        pass
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


def main(home: str, root: str, session_folder: str, session: str, *entries: str) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_end_with_input, daemon=True).start()
    folder = Path(session_folder)
    stop = Stop(
        Path(root), Leave(Path(home), Path(os.fsdecode((folder / CLONE).read_bytes()))), session
    )
    try:
        stop.verify(folder, list(map(int, entries)))
    except OutOfTime:
        pass
    except Refused as error:
        if stop.leave.commands() is None and not stop.leave.is_given_to(session):
            stop.told = {"lacks_leave": True}
        elif "proof" not in stop.told:
            stop.told = {"obstacle": f"Nothing was verified. {str(error).splitlines()[0]}"}
    except KeyboardInterrupt:
        return
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    stop.answer()


if __name__ == "__main__":
    main(*sys.argv[1:])
