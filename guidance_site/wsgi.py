import gc
import os

from django.core.wsgi import get_wsgi_application
from django.urls import reverse

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "guidance_site.settings")
application = get_wsgi_application()
# Django imports views at the first request, which would then miss a hook's deadline.
reverse("healthz")
# What is loaded by now lives for good. A full collection would walk it all, in some event's time.
gc.freeze()
