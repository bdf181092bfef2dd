"""Our intervals against those of statsmodels and SciPy."""

import random
from importlib import import_module

import pytest

from profiles_app.effect.intervals import Interval, Mean, Share

SHARES = [(20, 0), (20, 20), (21, 1), (56, 48), (200, 100), (1_000_000, 3)]


# Imported late, or every worker of every run would spend seconds on them while it collects.
@pytest.fixture
def stats():
    return import_module("scipy.stats")


@pytest.fixture
def proportion():
    return import_module("statsmodels.stats.proportion")


def ends(interval):
    return pytest.approx((interval.low, interval.high), rel=1e-5, abs=1e-9)


def mean_of(values):
    return Mean(len(values), sum(values), sum(value**2 for value in values))


@pytest.mark.parametrize(("size", "hits"), SHARES)
def test_a_share_has_wilsons_interval(proportion, size, hits):
    expected = proportion.proportion_confint(hits, size, method="wilson")
    assert expected == ends(Share(size, hits).interval())


@pytest.mark.parametrize("first", SHARES, ids=str)
@pytest.mark.parametrize("second", SHARES, ids=str)
def test_two_shares_have_newcombes(proportion, first, second):
    expected = proportion.confint_proportions_2indep(*first[::-1], *second[::-1], method="newcomb")
    assert tuple(expected) == ends(Share(*first).minus(Share(*second)))


@pytest.mark.parametrize(
    ("sizes", "spread", "offset"),
    [
        pytest.param((20, 20), 1, 0, id="the-smallest"),
        pytest.param((20, 900), 0.1, 0, id="unequal"),
        pytest.param((5000, 300), 2, 0, id="large"),
        pytest.param((40, 40), 1, 10**9, id="far-from-zero"),
    ],
)
def test_means_have_students_and_welchs(stats, sizes, spread, offset):
    rng = random.Random(1)
    first = [offset + int(rng.lognormvariate(3, 1)) for _ in range(sizes[0])]
    second = [offset + int(rng.lognormvariate(3, spread)) for _ in range(sizes[1])]
    student = stats.ttest_1samp(first, 0).confidence_interval()
    welch = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert tuple(student) == ends(mean_of(first).interval())
    assert tuple(welch) == ends(mean_of(first).minus(mean_of(second)))


def test_samples_with_no_spread_differ_exactly():
    assert mean_of([5] * 20).minus(mean_of([3] * 20)) == Interval(2, 2, 2)
