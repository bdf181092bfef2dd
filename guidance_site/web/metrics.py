"""`/metrics`. Every label's values come from the code, so no client can add a series.

Each worker counts in a row of shared memory, and a scrape adds the rows up. prometheus_client
would share through files, and a full disk would then crash the worker.
"""

import logging
import math
import re
import threading
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from itertools import accumulate, product
from time import perf_counter
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.db.models import Count
from django.http import HttpResponse
from django.utils import timezone
from prometheus_client import CollectorRegistry
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.utils import floatToGoString
from rest_framework.request import Request
from rest_framework.views import APIView

from guidance_core.engines import ADAPTERS
from guidance_core.judge.rules import SIGNALS
from ledger_app.models import Intervention, Outcome
from profiles_app.api import openapi
from profiles_app.api.access import HasRight
from profiles_app.models import PendingChange
from profiles_app.shared_memory import Numbers

# Longest first, since a session's key may hold slashes.
_ROUTES = [*sorted(openapi.PATHS, key=len, reverse=True), "/admin{page}", "/static/{file}"]
_ROUTE = re.compile(
    "|".join(f"({re.sub('{.*?}', '.+', route)})/?" for route in _ROUTES), flags=re.DOTALL
)
_LABELS = [*_ROUTES[:-2], "console", "static"]
_HOOK_PATHS = {f"/hooks/{engine}{slash}": engine for engine in ADAPTERS for slash in ("", "/")}
_BUCKETS = (0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, math.inf)
# By the `counted_as` in a log record's `extra`.
_FAULTS = {
    "rule_faults": "Times that a rule raised and was skipped.",
    "unjudged_hooks": "Hooks answered {} after a fault of ours.",
}
_ANSWERS = list(product([*_LABELS, "other"], (str(status.value) for status in HTTPStatus)))
_SERIES = [*_ANSWERS, *product(ADAPTERS, [*_BUCKETS, "sum"]), *_FAULTS]
_PLACES: dict[object, int] = {series: place for place, series in enumerate(_SERIES)}
_counts = Numbers("counts", settings.CONDENSATE_WORKERS * len(_SERIES))
_counting = threading.Lock()


def route_of(path: str) -> str:
    found = _ROUTE.fullmatch(path)
    return _LABELS[found.lastindex - 1] if found and found.lastindex else "other"


def _add(worker: int, series: object, amount: float = 1) -> None:
    with _counting:
        _counts.values[worker * len(_SERIES) + _PLACES[series]] += amount


def _total(series: object) -> float:
    return float(sum(_counts.values[_PLACES[series] :: len(_SERIES)]))


def measured(application: WSGIApplication, worker: int) -> WSGIApplication:
    logging.getLogger().addHandler(FaultCounter(worker))

    def measure(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path, started = environ["PATH_INFO"], perf_counter()

        def count(status: str, *rest: Any) -> Any:
            _add(worker, (route_of(path), status[:3]))
            if status.startswith("200") and (engine := _HOOK_PATHS.get(path)):
                seconds = perf_counter() - started
                _add(worker, (engine, _BUCKETS[bisect_left(_BUCKETS, seconds)]))
                _add(worker, (engine, "sum"), seconds)
            return start_response(status, *rest)

        return application(environ, count)

    return measure


class FaultCounter(logging.Handler):
    """These faults are hidden from the agent on purpose, so the log is where they show."""

    def __init__(self, worker: int = 0) -> None:
        super().__init__(logging.ERROR)
        self.worker = worker

    def emit(self, record: logging.LogRecord) -> None:
        if (name := getattr(record, "counted_as", "")) in _FAULTS:
            _add(self.worker, name)


class WorkersFigures:
    def collect(self) -> Iterator[Metric]:
        requests = CounterMetricFamily(
            "condensate_requests", "Requests answered.", labels=["route", "status"]
        )
        for answer in _ANSWERS:
            if count := _total(answer):
                requests.add_metric(answer, count)
        yield requests
        seconds = HistogramMetricFamily(
            "condensate_hook_seconds",
            "Time to answer a hook with 200, less its wait for a thread.",
            labels=["engine"],
        )
        for engine in ADAPTERS:
            counts = accumulate(_total((engine, bound)) for bound in _BUCKETS)
            buckets = list(zip(map(floatToGoString, _BUCKETS), counts, strict=True))
            seconds.add_metric([engine], buckets, _total((engine, "sum")))
        yield seconds
        for name, meaning in _FAULTS.items():
            yield CounterMetricFamily(f"condensate_{name}", meaning, _total(name))


class DatabaseFigures:
    """Read at a scrape, at a cost that follows the rows since the last one and not the ledger."""

    # PostgreSQL commits ids out of order, so rows younger than this are counted afresh each time.
    SETTLING = timedelta(minutes=1)
    SIGNAL_LABELS = (*SIGNALS, "mode_change", "custom", "other")
    SERIES = tuple(product(SIGNAL_LABELS, Outcome.values))

    def __init__(self) -> None:
        # The server's start, the last id that is counted, and the counts. It is replaced whole,
        # so it is right whichever worker wrote it last.
        self._tally = Numbers("ledger", 2 + len(self.SERIES))
        self._tally.values[0] = timezone.now().timestamp()

    def collect(self) -> Iterator[Metric]:
        rows = CounterMetricFamily(
            "condensate_ledger_rows",
            "Rows that any server has written since this one started.",
            labels=["signal", "outcome"],
        )
        counts = self._ledger_counts()
        for series in self.SERIES:
            rows.add_metric(series, counts[series])
        yield rows
        yield GaugeMetricFamily(
            "condensate_pending_changes",
            "Changes that wait for an operator.",
            PendingChange.objects.waiting().count(),
        )

    def _ledger_counts(self) -> Counter[tuple[str, str]]:
        started, last, *earlier = array("d", self._tally.values.tobytes())
        counted_to = int(last) or _last_id_before(datetime.fromtimestamp(started, UTC))
        settled = max(counted_to, _last_id_before(timezone.now() - self.SETTLING))
        counts = Counter(dict(zip(self.SERIES, map(int, earlier), strict=True)))
        counts += self._count(pk__gt=counted_to, pk__lte=settled)
        self._tally.values[1:] = array("d", [settled, *(counts[each] for each in self.SERIES)])
        # With no upper bound, SQLite would rather walk the whole index of signals.
        return counts + self._count(pk__gt=settled, pk__lte=2**63 - 1)

    def _count(self, **ids: int) -> Counter[tuple[str, str]]:
        counts: Counter[tuple[str, str]] = Counter()
        groups = Intervention.objects.filter(**ids).values_list("signal", "outcome")
        for signal, outcome, rows in groups.annotate(rows=Count("*")):
            name = signal.partition(":")[0]
            counts[name if name in self.SIGNAL_LABELS else "other", outcome] += rows
        return counts


def _last_id_before(time: datetime) -> int:
    earlier = Intervention.objects.filter(time__lt=time).order_by("-time", "-pk")
    return earlier.values_list("pk", flat=True).first() or 0


REGISTRY = CollectorRegistry()
REGISTRY.register(WorkersFigures())
REGISTRY.register(DatabaseFigures())


class MetricsView(APIView):
    permission_classes = [HasRight]
    right = "ledger_app.view_intervention"

    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(REGISTRY), content_type=CONTENT_TYPE_PLAIN_0_0_4)
