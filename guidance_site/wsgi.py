import gc
import os

import django
from django.urls import reverse

from guidance_site.dispatch import Handler

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "guidance_site.settings")
django.setup(set_prefix=False)
application = Handler()
# Django imports views at the first request, which would then miss a hook's deadline.
reverse("healthz")
# What is loaded by now lives for good. A full collection would walk it all, in some event's time.
gc.freeze()
