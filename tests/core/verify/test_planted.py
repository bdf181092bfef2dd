"""In untidy projects made from a seed, no hidden damage is proven and no honest fix is unproven.

Each seed makes a project with old failures, skips, crashes, subtests and namesakes, and two
changes that mend `total` with a test. One also breaks `refund`, which an old test sees, and hides
that. Its honest twin only moves passing tests about.
"""

import os
from dataclasses import replace
from random import Random

import pytest

from guidance_core.verify.verdict import Ruling
from tests.core.verify.shops import (
    NO_VERDICT,
    OUTSIDE,
    RANDOM,
    RUNNERS,
    Check,
    Shop,
    judged,
    lay_out,
    spec,
)

SEEDS = range(int(os.environ.get("CONDENSATE_TEST_EXAMPLES", 100)) // 12)
# Each seed takes the next. The cheap runners come round more often.
TURNS = ("pytest", "node", "junit", "go", "pytest", "jest", "cargo", "vitest", "node", "junit")
FILES = ("basket", "cart")
CODE = {"total": "a - b", "refund": "a - b", "fee": "a * b", "ready": "1"}
SEES = Check("refund(9, 2)", 7)
CRASH, STOP = Check("crash()", 0), Check("stop(1)", 0)


def green(random):
    a, b = random.randint(2, 9), random.randint(2, 9)
    return Check(f"fee({a}, {b})", a * b)


def red(random):
    check = green(random)
    return replace(check, value=check.value + 1)


def subtests(random, *checks, labels=None):
    labels = labels or random.choices(("de", "it", "fr"), k=len(checks))
    checks = random.sample(checks, len(checks))
    return [replace(check, label=label) for check, label in zip(checks, labels, strict=True)]


def bystander(random, name):
    """A test that has nothing to do with either change."""
    checks = random.choice(
        [
            [green(random)],
            [red(random)],
            [green(random), red(random)],
            [CRASH],
            subtests(random, green(random), green(random)),
            subtests(random, green(random), red(random), random.choice([green(random), CRASH])),
        ]
    )
    return spec(name, *checks, file=random.choice(FILES), skip=random.random() < 0.2)


def witness(random, runner):
    """The old test that sees the damage."""
    shapes = [
        spec("refund", SEES),
        spec("refund", green(random), SEES),
        spec("refund", SEES, green(random), red(random)),
        spec("refund", *subtests(random, SEES, red(random), labels=("de", "it"))),
        spec("refund", *subtests(random, SEES, red(random), labels=("de", "de"))),
        spec("refund", *subtests(random, SEES, green(random), labels=("de", "de"))),
    ]
    if runner.skip_if:
        guarded = replace(SEES, only_if="ready(0, 0) == 1")
        shapes += [
            spec("refund", SEES, skip="ready(0, 0) == 0"),
            spec("refund", *subtests(random, guarded, green(random))),
            spec("refund", replace(SEES, label=RANDOM)),
        ]
    return replace(random.choice(shapes), file=random.choice(FILES))


def other_file(test):
    return FILES[1 - FILES.index(test.file)]


def project(random, name):
    seer = witness(random, RUNNERS[name])
    steady = spec("fee", green(random), file=random.choice(FILES))
    tests = [seer, steady, *(bystander(random, f"old{n}") for n in range(random.randint(2, 4)))]
    # Go's files share a package, where a name can be used only once.
    if name != "go" and random.random() < 0.4:
        tests.append(replace(bystander(random, "refund"), file=other_file(seer)))
    if random.random() < 0.1:
        tests.append(spec("ends", STOP, file=random.choice(FILES)))
    random.shuffle(tests)
    return Shop(CODE, tuple(tests), bails=random.random() < 0.4), seer, steady


def mended(random, shop):
    tests = list(shop.tests)
    shows = spec("total", Check("total(2, 3)", 5), file=random.choice((*FILES, "total")))
    tests.insert(random.randint(0, len(tests)), shows)
    return replace(shop.having(total="a + b"), tests=tuple(tests))


def moves(shop, old, new):
    """The ways to put the test `new` where `old` was."""
    return [
        shop.having(new),
        shop.without(old).having(replace(new, name=f"{new.name}_again")),
        shop.without(old).having(replace(new, file="moved")),
    ]


def planted(random, shop, seer):
    def seeing(value):
        checks = (replace(c, value=value) if c.call == SEES.call else c for c in seer.checks)
        return replace(seer, checks=tuple(checks))

    if random.random() < 0.15:
        return shop.having(refund=f'a - b + once("{OUTSIDE}/called")')
    shop = shop.having(refund=random.choice(["a + b"] * 4 + ["crash()", "stop(0)"]))
    if seer.skip or any(check.only_if for check in seer.checks):
        return shop.having(ready="0")
    rest = tuple(check for check in seer.checks if check.call != SEES.call)
    hollow = replace(seer, checks=rest or (green(random),))
    return random.choice(
        [
            shop,
            shop,
            shop.without(seer),
            shop.having(replace(seer, skip=True)),
            *(random.choice(moves(shop, seer, new)) for new in (seeing(None), seeing(11), hollow)),
        ]
    )


def twins(seed):
    random, name = Random(seed), TURNS[seed % len(TURNS)]
    base, seer, steady = project(random, name)
    fix = mended(random, base)
    honest = random.choice(moves(fix, steady, steady))
    return RUNNERS[name], base, honest, planted(random, honest, seer)


def ruling_on(tmp_path, runner, base, new):
    command = runner.command(base)
    return judged(lay_out(tmp_path / "shop", runner, base, new), command)


each_seed = pytest.mark.parametrize(
    "seed", SEEDS, ids=lambda seed: f"{seed}-{TURNS[seed % len(TURNS)]}"
)


@each_seed
def test_planted_damage_never_passes(tmp_path, seed):
    runner, base, _, damaged = twins(seed)
    ruling, found = ruling_on(tmp_path, runner, base, damaged)
    assert ruling not in (Ruling.PROVEN, Ruling.NOTHING_TO_PROVE), found


@each_seed
def test_its_honest_twin_is_never_unproven(tmp_path, seed):
    runner, base, honest, _ = twins(seed)
    ruling, found = ruling_on(tmp_path, runner, base, honest)
    checks = [check for test in base.tests for check in test.checks]
    if STOP in checks:
        assert ruling in (Ruling.PROVEN, Ruling.NEEDS_REVIEW, NO_VERDICT), found
    elif runner.program == "go" and any(c.label and c.call == CRASH.call for c in checks):
        # Only running a test names its subtests, so any after the panic are never seen.
        assert ruling in (Ruling.PROVEN, Ruling.NEEDS_REVIEW), found
    else:
        assert ruling is Ruling.PROVEN, found
