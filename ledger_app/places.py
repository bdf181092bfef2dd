"""The project and branch of a row's session, for as long as that session is stored.

A row names its session by value. The app that keeps sessions stands above this one, and lends
their table with `lend`.
"""

from collections.abc import Sequence
from typing import Any

from django.db.models import Model, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import IsNull

from ledger_app.models import Intervention

# Stands for the empty name in a filter, where that would mean any project.
NO_PROJECT = "(none)"

_model: Any = None


def lend(model: type[Model]) -> None:
    """It has `caller__name`, `key`, `project` and `branch`."""
    global _model
    _model = model


def sessions() -> QuerySet[Any]:
    return QuerySet(_model)


def in_project(name: str, column: str = "project") -> Q:
    return Q((f"{column}__in", [name, ""] if name == NO_PROJECT else [name]))


def has_session(condition: Q) -> Q:
    """For a query over ledger rows."""
    own = sessions().filter(caller__name=OuterRef("caller"), key=OuterRef("session"))
    # Not EXISTS, for which PostgreSQL would read every session first.
    return Q(IsNull(Subquery(own.filter(condition).values("pk")[:1]), False))


def sessions_of(rows: Sequence[Intervention]) -> list[Any]:
    """Each row's session, or None."""
    callers, keys = {row.caller for row in rows}, {row.session for row in rows}
    found = sessions().filter(caller__name__in=callers, key__in=keys).select_related("caller")
    named = {
        (session.caller.name, session.key): session
        for session in found.only("caller__name", "key", "project", "branch")
    }
    return [named.get((row.caller, row.session)) for row in rows]
