import gc
import os
from typing import Any

from django.core.wsgi import get_wsgi_application
from django.urls import reverse

from guidance_core.judge.prose import patterns

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "guidance_site.settings")
_django = get_wsgi_application()

from guidance_site.upkeep import listening  # noqa: E402  It needs Django to be set up.


def application(environ: Any, start_response: Any) -> Any:
    # Not at import: a server that loads the site and then forks would lose the thread.
    listening.start()
    return _django(environ, start_response)


# Django imports views at the first request, which would then miss a hook's deadline.
reverse("healthz")
patterns.compile_all()
# What is loaded by now lives for good. A full collection would walk it all, in some event's time.
gc.freeze()
# An event makes thousands of objects, and next to no cycles.
gc.set_threshold(50_000)
