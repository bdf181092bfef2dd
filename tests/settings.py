"""The real settings, cut off from the user's own home and switches. DATABASE_URL still counts."""

import atexit
import os
import shutil
import tempfile

for _name in [name for name in os.environ if name.startswith("CONDENSATE_")]:
    # CONDENSATE_TEST_* steer the tests, not the product.
    if not _name.startswith("CONDENSATE_TEST_"):
        del os.environ[_name]
os.environ["CONDENSATE_HOME"] = _home = tempfile.mkdtemp(prefix="condensate-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)

from guidance_site.settings import *  # noqa: E402, F403
from guidance_site.settings import DATABASES  # noqa: E402

# A server that a test starts must never open the database that DATABASE_URL names.
os.environ.pop("DATABASE_URL", None)

DATABASES["default"]["CONN_MAX_AGE"] = 0
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, as in production: a database in memory locks differently.
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
