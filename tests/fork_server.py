"""A Python that has imported the libraries once, and forks for each command of `tests.forks`.

It never loads Django's settings, so each command still reads its own environment.
"""

import gc
import importlib
import json
import os
import runpy
import socket
import sys

LIBRARIES = """
    click environ platformdirs prometheus_client psycopg regex requests waitress yaml
    pydantic.dataclasses pydantic.json_schema pydantic.main pydantic.type_adapter pydantic.types
    django.contrib.admin django.contrib.auth.hashers django.contrib.auth.password_validation
    django.contrib.postgres.fields django.contrib.postgres.search django.contrib.staticfiles.finders
    django.core.management.commands.migrate django.core.serializers.python django.core.wsgi
    django.db.backends.postgresql.base django.db.backends.sqlite3.base django.template.defaulttags
    django.test django.utils.log django.views.generic rest_framework.compat whitenoise.middleware
    guidance_core.engines.base guidance_core.judge guidance_core.wiring.known
    guidance_site.upkeep.start_up
"""


def preload():
    for name in LIBRARIES.split():
        importlib.import_module(name)
    sys.modules["guidance_core.judge.prose.patterns"].compile_all()
    assert not sys.modules["django.conf"].settings.configured
    gc.freeze()


def next_command():
    """Returns only in a new process: the request, and its three streams."""
    requests = socket.socket(fileno=int(sys.argv[1]))
    watchers = set()
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        if not (watcher := os.fork()):
            requests.close()
            return watched(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        watchers = {pid for pid in watchers if not os.waitpid(pid, os.WNOHANG)[0]} | {watcher}
    for pid in watchers:
        os.waitpid(pid, os.WNOHANG)
    os._exit(0)


def watched(connection, *streams):
    """Only a parent learns how a process ended, so one stays behind to tell the test."""
    with socket.socket(fileno=connection) as test:
        with test.makefile() as lines:
            request = json.loads(lines.readline())
        if not (pid := os.fork()):
            if request["own_group"]:
                os.setpgid(0, 0)
            test.sendall(b"%11d" % os.getpid())
            return request, streams
        try:
            test.sendall(b"%11d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        finally:
            os._exit(0)


if __name__ == "__main__":
    preload()
    request, streams = next_command()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv = request["argv"]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
