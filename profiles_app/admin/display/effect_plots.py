"""An experiment's comparisons in words, and measured out for the Effect page's plots."""

import math
from dataclasses import dataclass, replace
from typing import Any

from profiles_app.effect.comparison import Comparison, Experiment
from profiles_app.effect.intervals import Interval, Share


@dataclass(frozen=True)
class Line:
    name: str
    count: str
    value: str = ""
    span: str = ""
    # In hundredths of the plot's width.
    at: Interval | None = None


@dataclass(frozen=True)
class Panel:
    title: str
    help: str
    arms: list[Line]
    verdict: str = "Not enough data"
    tone: str = ""
    difference: Line | None = None
    # The labels at the left, middle and right of each axis.
    arm_axis: tuple[str, ...] = ()
    difference_axis: tuple[str, ...] = ()


def panels(experiment: Experiment) -> list[Panel]:
    """None at all while no measure has enough data."""
    if not (experiment.success.difference or experiment.tool_calls.difference):
        return []
    is_sound = not (experiment.told_nothing or experiment.leaving_is_lopsided)
    has_fair_outcomes = not (experiment.outcomes_are_lopsided or experiment.sources_are_lopsided)
    proven = _panel(
        "Ended proven",
        "A send-back raises this by design. It is no sign of better work.",
        experiment.proven,
        is_sound,
    )
    if experiment.tool_calls.difference and not experiment.proven.guided.size:
        proven = replace(proven, verdict="No checklist")
    return [
        _panel(
            "Task succeeded",
            "The posted or verified outcome. Only this can show that the work got better.",
            experiment.success,
            is_sound and has_fair_outcomes,
            tones=("good", "bad"),
        ),
        proven,
        _panel(
            "Unbacked claims",
            "The last reply claims a pass that the runs do not back.",
            experiment.unbacked_claims,
            is_sound,
        ),
        _panel(
            "Tool calls",
            "The mean for a session: what guidance costs, or saves.",
            experiment.tool_calls,
            is_sound,
        ),
    ]


def _panel(
    title: str,
    help: str,
    comparison: Comparison[Any],
    is_sound: bool,
    tones: tuple[str, str] = ("info", "info"),
) -> Panel:
    is_share = isinstance(comparison.guided, Share)
    samples = {"Guided": comparison.guided, "Held out": comparison.held_out}
    arms = [
        Line(name, f"{one.hits:,} of {one.size:,}" if is_share else _sessions(one.size))
        for name, one in samples.items()
    ]
    if (difference := comparison.difference) is None:
        return Panel(title, help, arms)
    scale, unit = (100, "%") if is_share else (1, "")
    # A mean's interval can reach below zero, where no count is.
    spans = [_scaled(one.interval(), scale, floor=0) for one in samples.values()]
    top = 100 if is_share else _round_up(max(span.high for span in spans))
    gap = _scaled(difference, scale)
    reach = _round_up(max(-gap.low, gap.high))
    if not comparison.is_clear:
        verdict, tone = "No clear difference", ""
    elif not is_sound:
        verdict, tone = "No verdict", "wait"
    elif gap.value > 0:
        verdict, tone = "Higher with guidance", tones[0]
    else:
        verdict, tone = "Lower with guidance", tones[1]
    return Panel(
        title,
        help,
        [_plotted(arm, span, 0, top, unit=unit) for arm, span in zip(arms, spans, strict=True)],
        verdict,
        tone,
        _plotted(Line("Difference", "points" if is_share else "calls"), gap, -reach, reach, "+"),
        arm_axis=tuple(f"{tick:g}{unit}" for tick in (0, top / 2, top)),
        difference_axis=(f"\N{MINUS SIGN}{reach:g}", "0", f"+{reach:g}"),
    )


def _sessions(count: int) -> str:
    return f"{count:,} session{'' if count == 1 else 's'}"


def _scaled(interval: Interval, scale: int, floor: float = -math.inf) -> Interval:
    return Interval(interval.value * scale, max(floor, interval.low * scale), interval.high * scale)


def _plotted(
    line: Line, interval: Interval, left: float, right: float, sign: str = "", unit: str = ""
) -> Line:
    points = (interval.value, interval.low, interval.high)
    numbers = (f"{x:{sign if x else ''}.1f}{unit}" for x in points)
    value, low, high = (number.replace("-", "\N{MINUS SIGN}") for number in numbers)
    at = Interval(*(round(100 * (x - left) / (right - left), 2) for x in points))
    return replace(line, value=value, span=f"{low} to {high}", at=at)


def _round_up(number: float) -> float:
    step = 10.0 ** math.floor(math.log10(max(number, 1)))
    return max(1, math.ceil(number / step)) * step
