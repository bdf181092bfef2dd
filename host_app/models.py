from django.db import models


class _NoTable(models.Manager["Thread"]):
    """Keeps `dumpdata` from querying a table that does not exist."""

    def get_queryset(self) -> models.QuerySet["Thread"]:
        return super().get_queryset().none()


class Thread(models.Model):
    """Gives the Threads page its address and its rights. The threads themselves are files."""

    objects = _NoTable()

    class Meta:
        managed = False
        default_permissions = ("view",)
        permissions = [("run_thread", "Can start, type into, stop and remove a thread")]

    def __str__(self) -> str:
        return "Threads"
