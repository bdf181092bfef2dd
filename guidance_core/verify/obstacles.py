"""What keeps a suite from being judged: no tests, a base that does not build, or a missing file."""

import re

from guidance_core.lib.errors import Refused
from guidance_core.lib.text import one_line
from guidance_core.verify.change import Tree
from guidance_core.verify.observations import Observations
from guidance_core.verify.results import WHOLE_COMMAND, Outcome

_NO_MODULE = re.compile(r"Cannot find (module|package)")
_LIBRARY = re.compile(r"node_modules|/python\d|/usr/")


def may_want_a_build(seen: Observations) -> bool:
    seen.see(Tree.CHANGED, None)
    now, copy = seen.now, seen.trials.change.copy
    if set(copy.withheld) - now.rebuilt:
        # A test may start the built program, or skip without it, and say nothing of that.
        return len(now.passing) < len(now.tests)
    failures = (now.tests[test] for test in now.failing)
    return any(one.outcome is Outcome.UNLOADED or _NO_MODULE.search(one.text) for one in failures)


def check_that_nothing_is_missing(seen: Observations) -> None:
    if path := _missing(seen):
        cause = (
            "was built from one version of the source. Give a command that builds it"
            if path in seen.trials.change.copy.withheld
            else "is too large to copy. Move what they do not need out of it"
        )
        raise Refused(
            f"The tests fail, and may need {one_line(path)}, which {cause}.\n{seen.now.last_lines}"
        )


def _missing(seen: Observations) -> str:
    """Tests that fail in every tree may do so for want of what the copy was not given."""
    now, copy = seen.now, seen.trials.change.copy
    said = "\n".join([now.last_lines, *(now.tests[test].text for test in now.failing)])
    own = "\n".join(line for line in said.splitlines() if not _LIBRARY.search(line))
    is_unloaded = any(now.tests[test].outcome is Outcome.UNLOADED for test in now.failing)
    lacking = [p for p in (*copy.withheld, *copy.too_large) if p not in now.rebuilt]
    for path in lacking if now.failing else ():
        name = re.escape(path.rstrip("/").rpartition("/")[2])
        if is_unloaded or seen.trials.is_coarse or re.search(rf"\b{name}\b", own):
            return path
    return ""


def check_that_tests_run(seen: Observations, *, may_be_empty: bool) -> None:
    now, base = seen.now, seen.runs(Tree.BASE)[0]
    if seen.trials.is_coarse or now.passing or base.passing:
        return
    if may_be_empty and not (now.tests or base.tests):
        return
    check_that_nothing_is_missing(seen)
    if any(test.name for test in now.failing):
        cause = "No test passes, with or without the change. Mend that"
    elif now.failing:
        cause = "The tests did not load, or a step before them failed. Mend that"
    else:
        cause = "No test ran. Check the command"
    raise Refused(f"{cause}, or give another command after `--`. It printed:\n{now.last_lines}")


def check_that_the_base_builds(seen: Observations) -> None:
    for base in seen.runs(Tree.BASE):
        if base.of(WHOLE_COMMAND).outcome is Outcome.UNLOADED:
            raise Refused(
                "The old tree does not build, so nothing can be compared with it. Choose a "
                f"--base that does, or install what it needs. It printed:\n{base.last_lines}"
            )
