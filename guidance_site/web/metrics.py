"""`/metrics`. Every label's values come from the code, so no client can add a series."""

import logging
import re
import threading
from collections import Counter as Tally
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from time import perf_counter
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.db.models import Count
from django.http import HttpResponse
from django.utils import timezone
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from rest_framework.request import Request
from rest_framework.views import APIView

from guidance_core.engines import ADAPTERS
from guidance_core.judge.rules import SIGNALS
from ledger_app.models import Intervention, Outcome
from profiles_app.api import openapi
from profiles_app.api.access import HasRight
from profiles_app.models import PendingChange

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)
_REQUESTS = Counter(
    "condensate_requests", "Requests answered.", ["route", "status"], registry=REGISTRY
)
_HOOK_SECONDS = Histogram(
    "condensate_hook_seconds",
    "Time to answer a hook with 200, less its wait for a thread.",
    ["engine"],
    buckets=(0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
    registry=REGISTRY,
)
# By the `counted_as` in a log record's `extra`.
_FAULTS = {
    name: Counter(f"condensate_{name}", meaning, registry=REGISTRY)
    for name, meaning in (
        ("rule_faults", "Times that a rule raised and was skipped."),
        ("unjudged_hooks", "Hooks answered {} after a fault of ours."),
    )
}

_HOOK_TIMERS = {
    f"/hooks/{engine}{slash}": _HOOK_SECONDS.labels(engine)
    for engine in ADAPTERS
    for slash in ("", "/")
}
# Longest first, since a session's key may hold slashes.
_ROUTES = [*sorted(openapi.PATHS, key=len, reverse=True), "/admin{page}", "/static/{file}"]
_ROUTE = re.compile(
    "|".join(f"({re.sub('{.*?}', '.+', route)})/?" for route in _ROUTES), flags=re.DOTALL
)
_LABELS = [*_ROUTES[:-2], "console", "static"]


def route_of(path: str) -> str:
    found = _ROUTE.fullmatch(path)
    return _LABELS[found.lastindex - 1] if found and found.lastindex else "other"


def measured(application: WSGIApplication) -> WSGIApplication:
    logging.getLogger().addHandler(FaultCounter(logging.ERROR))

    def measure(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path, started = environ["PATH_INFO"], perf_counter()

        def count(status: str, *rest: Any) -> Any:
            _REQUESTS.labels(route_of(path), status[:3]).inc()
            if status.startswith("200") and (timer := _HOOK_TIMERS.get(path)):
                timer.observe(perf_counter() - started)
            return start_response(status, *rest)

        return application(environ, count)

    return measure


class FaultCounter(logging.Handler):
    """These faults are hidden from the agent on purpose, so the log is where they show."""

    def emit(self, record: logging.LogRecord) -> None:
        if counter := _FAULTS.get(getattr(record, "counted_as", "")):
            counter.inc()


class DatabaseFigures:
    """Read at a scrape, at a cost that follows the rows since the last one and not the ledger."""

    # PostgreSQL commits ids out of order, so rows younger than this are counted afresh each time.
    SETTLING = timedelta(minutes=1)
    SIGNAL_LABELS = (*SIGNALS, "mode_change", "custom", "other")

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._started = timezone.now()
        self._counted_to: int | None = None
        self._counts: Tally[tuple[str, str]] = Tally()

    def collect(self) -> Iterator[Metric]:
        rows = CounterMetricFamily(
            "condensate_ledger_rows",
            "Rows that any server has written since this one started.",
            labels=["signal", "outcome"],
        )
        counts = self._ledger_counts()
        for signal in self.SIGNAL_LABELS:
            for outcome in Outcome.values:
                rows.add_metric([signal, outcome], counts[signal, outcome])
        yield rows
        yield GaugeMetricFamily(
            "condensate_pending_changes",
            "Changes that wait for an operator.",
            PendingChange.objects.waiting().count(),
        )

    def _ledger_counts(self) -> Tally[tuple[str, str]]:
        with self._lock:
            if self._counted_to is None:
                self._counted_to = _last_id_before(self._started)
            settled = max(self._counted_to, _last_id_before(timezone.now() - self.SETTLING))
            self._counts += self._count(pk__gt=self._counted_to, pk__lte=settled)
            self._counted_to = settled
            # With no upper bound, SQLite would rather walk the whole index of signals.
            return self._counts + self._count(pk__gt=settled, pk__lte=2**63 - 1)

    def _count(self, **ids: int) -> Tally[tuple[str, str]]:
        counts: Tally[tuple[str, str]] = Tally()
        groups = Intervention.objects.filter(**ids).values_list("signal", "outcome")
        for signal, outcome, rows in groups.annotate(rows=Count("*")):
            name = signal.partition(":")[0]
            counts[name if name in self.SIGNAL_LABELS else "other", outcome] += rows
        return counts


def _last_id_before(time: datetime) -> int:
    earlier = Intervention.objects.filter(time__lt=time).order_by("-time", "-pk")
    return earlier.values_list("pk", flat=True).first() or 0


REGISTRY.register(DatabaseFigures())


class MetricsView(APIView):
    permission_classes = [HasRight]
    right = "ledger_app.view_intervention"

    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(REGISTRY), content_type=CONTENT_TYPE_PLAIN_0_0_4)
