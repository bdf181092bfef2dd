"""What the places come to: which of them a person must read, or that the proof is hollow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from guidance_core.findings import Finding
from guidance_core.lib.text import count, plain
from guidance_core.verify import report
from guidance_core.verify.change import Change
from guidance_core.verify.comparing import Comparison, is_named
from guidance_core.verify.failures import names_not_found
from guidance_core.verify.kinds import Kind
from guidance_core.verify.places.holding import Holding
from guidance_core.verify.places.place import Place
from guidance_core.verify.places.surveying import Survey
from guidance_core.verify.results import Outcome
from guidance_core.verify.secrecy import Mask
from guidance_core.verify.verdict import TriedPlace, Verdict

_LONGEST_LINE = 120


@dataclass(frozen=True)
class Terms:
    strict: bool
    accept: Sequence[str]
    seconds: float


def with_places(
    verdict: Verdict,
    change: Change,
    comparisons: Sequence[Comparison],
    terms: Terms,
    mask: Mask,
    progress: Callable[[str], None],
) -> Verdict:
    holding = Holding(change, comparisons, terms.seconds, progress)
    paths = [file.path for file in change.files]
    survey = Survey(change, [p for p in paths if any(holding.runs(c, p) for c in comparisons)])
    if survey.places:
        progress(f"{report.so_far(verdict)} Next, {count(len(survey.places), 'changed place')}.")
    holding.try_all(survey.places)
    fixed = {t: c for c in comparisons for t, kind in c.findings().items() if kind is Finding.FIXED}
    tailored = [Place(*spot, ()) for spot in survey.written_for(fixed)]
    accepted = [
        place
        for place in (*holding.held, *tailored)
        if is_named(place.name, terms.accept) or is_named(place.file, terms.accept)
    ]
    # The report shows an unheld function or branch in place of those inside it.
    accepted += [p for p in holding.held if any(_is_inside(p, outer) for outer in accepted)]
    held = {place: found for place, found in holding.held.items() if found or place not in accepted}
    fails = (comparison.record(test).without_fix for test, comparison in fixed.items())
    is_shown = any(f.outcome is Outcome.FAILED and not names_not_found(f.text) for f in fails)
    is_hollow = False in held.values() and True not in held.values() and not holding.left_out
    if is_hollow and is_shown:
        # The fix may lie in what has no place, or in two places of which either will do.
        placed = {place.file for place in holding.held}
        is_elsewhere = any(f.path not in placed for f in change.of_kind(Kind.SOURCE, Kind.TEXT))
        is_hollow = not (is_elsewhere or sum(not place.novelty for place in held) > 1)
    unheld = [] if is_hollow else _to_read(held, strict=terms.strict)
    let_through = [place for place in accepted if not holding.held.get(place)]
    lines = {file.path: change.text(file.new).split("\n") for file in survey.files}
    return replace(
        verdict,
        tests=verdict.tests
        | {
            Finding.UNHELD: [p.name for p in holding.held if p in unheld or p in let_through],
            Finding.WRITTEN_FOR_TEST: [place.name for place in tailored],
        },
        accepted=sorted({*verdict.accepted, *(place.name for place in let_through)}),
        places=[TriedPlace(p.file, p.line, found) for p, found in holding.held.items()],
        code={
            place.name: mask.text(
                plain("".join(lines[place.file][place.line - 1 : place.line]).strip())
            )[:_LONGEST_LINE]
            for place in (*holding.held, *tailored)
        },
        inner_places=_inner([place for place, found in held.items() if found is False]),
        hollow=is_hollow,
        places_left_out=holding.left_out,
        every_test_tried=holding.is_thorough,
    )


def _is_inside(place: Place, outer: Place) -> bool:
    return outer.file == place.file and outer.line < place.line <= outer.last_line


def _inner(unheld: list[Place]) -> list[str]:
    return [place.name for place in unheld if any(_is_inside(place, outer) for outer in unheld)]


def _to_read(held: dict[Place, bool | None], *, strict: bool) -> list[Place]:
    if strict:
        return [place for place, found in held.items() if not found]
    unheld = [place for place, found in held.items() if found is False]
    if len(unheld) > sum(map(bool, held.values())):
        return unheld
    with_one = {place.novelty for place, found in held.items() if found}
    return [place for place in unheld if place.novelty and place.novelty not in with_one]
