"""95% intervals for shares and means, and for the difference between two independent samples."""

from dataclasses import dataclass
from math import hypot, sqrt
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Share:
    size: int = 0
    hits: int = 0

    def interval(self) -> Interval:
        """Wilson's, which stays honest at none and at all."""
        share, weight = self.hits / self.size, _Z**2 / self.size
        centre = (share + weight / 2) / (1 + weight)
        reach = _Z * sqrt((share * (1 - share) + weight / 4) / self.size) / (1 + weight)
        # Exact at the ends, where rounding would leave the share outside its own interval.
        low = centre - reach if self.hits else 0.0
        return Interval(share, low, centre + reach if self.hits < self.size else 1.0)

    def minus(self, other: "Share") -> Interval:
        """Newcombe's, made from the two Wilson intervals."""
        ours, theirs = self.interval(), other.interval()
        value = ours.value - theirs.value
        return Interval(
            value,
            value - hypot(ours.value - ours.low, theirs.high - theirs.value),
            value + hypot(ours.high - ours.value, theirs.value - theirs.low),
        )


@dataclass(frozen=True)
class Mean:
    """A sample of whole numbers, by the sums that a database can give."""

    size: int = 0
    total: int = 0
    squares: int = 0

    def interval(self) -> Interval:
        """Student's."""
        return _around(self.total / self.size, self._variance_of_mean, self.size - 1)

    def minus(self, other: "Mean") -> Interval:
        """Welch's, which lets the two samples differ in spread."""
        value = self.total / self.size - other.total / other.size
        ours, theirs = self._variance_of_mean, other._variance_of_mean
        if not ours + theirs:
            return Interval(value, value, value)
        degrees = (ours + theirs) ** 2 / (ours**2 / (self.size - 1) + theirs**2 / (other.size - 1))
        return _around(value, ours + theirs, degrees)

    @property
    def _variance_of_mean(self) -> float:
        # The subtraction is in whole numbers, so it loses no digits.
        return (self.size * self.squares - self.total**2) / (self.size**2 * (self.size - 1))


def _around(value: float, variance: float, degrees: float) -> Interval:
    reach = _student_quantile(degrees) * sqrt(variance)
    return Interval(value, value - reach, value + reach)


def _student_quantile(degrees: float) -> float:
    """The Cornish-Fisher series. From 19 degrees of freedom up, it is right to 6 digits."""
    z = _Z
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / degrees**power for power, term in enumerate(terms))
