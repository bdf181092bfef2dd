"""What a hook adds to any engine's event: the work tree, and what `verify` found at a stop."""

import re
from dataclasses import replace

from guidance_core.engines.fields import Json, strings, table, tables, text, whole_number
from guidance_core.findings import Finding
from guidance_core.judge.bounds import LONGEST_PATH
from guidance_core.judge.events import Event, FileChange, Stop, Tree, Verification
from guidance_core.lib.text import both_ends, plain

TREE_FIELD, VERIFICATION_FIELD = "condensate_tree", "condensate_verification"
# In the answer to a stop: the hook is to verify, and send the stop again.
REQUEST_FIELD = "condensate_verify"
_FLAGS = (
    *("needs_review", "uncommitted", "refactor", "coarse", "only_nearest"),
    *("hollow", "dependencies_changed"),
)
_COUNTS = (
    *("passing", "accepted", "places", "places_held", "new_failing"),
    *("fixed_and_changed", "not_loaded", "left_out", *Finding),
)
_MOST_CHANGES, _MOST_COUNTED, _LONGEST_FAILURES = 300, 10**9, 4000


def with_observations(event: Event, payload: Json) -> Event:
    if root := text(told := table(payload, TREE_FIELD), "root")[:LONGEST_PATH]:
        tree = Tree(
            root=root,
            changes=tuple(map(_change, tables(told, "changes")[:_MOST_CHANGES])),
            store=text(told, "store"),
            is_shared=told.get("shared") is True,
            verifies=told.get("verifies") is True,
        )
        event = replace(event, tree=tree)
    if isinstance(event, Stop) and (told := table(payload, VERIFICATION_FIELD)):
        event = replace(event, verification=_verification(told))
    return event


def _change(told: Json) -> FileChange:
    age = told.get("age")
    return FileChange(
        path=text(told, "path")[-LONGEST_PATH:],
        was=text(told, "was"),
        now=text(told, "now"),
        committed=text(told, "committed" if "committed" in told else "was"),
        age=age if isinstance(age, int | float) else 0,
        entry=_count(told, "entry"),
    )


def _verification(told: Json) -> Verification:
    """Only what has a fixed form is kept, so no field can carry a name into the database."""
    found: Json = {}
    if text(told, "proof") in ("proven", "unproven", "none"):
        found = {"proof": told["proof"], "at_stop": True}
        found |= {name: told.get(name) is True for name in _FLAGS}
        found |= {str(name): _count(told, name) for name in _COUNTS}
        for name in ("base", "head"):
            found[name] = told[name] if re.fullmatch("[0-9a-f]{40,64}", text(told, name)) else ""
    results = table(told, "checks")
    failures = both_ends(text(told, "failures"), _LONGEST_FAILURES)
    return Verification(
        found=found,
        checks={name: passed for name, passed in results.items() if isinstance(passed, bool)},
        names=tuple(name[:200] for name in strings(told, "names")),
        failures="\n".join(map(plain, failures.splitlines())).strip(),
        obstacle=text(told, "obstacle")[:500],
        lacks_leave=told.get("lacks_leave") is True,
    )


def _count(told: Json, name: str) -> int:
    return min(max(whole_number(told, name) or 0, 0), _MOST_COUNTED)
