"""The real settings, cut off from the user's own home and switches.

With DATABASE_URL naming PostgreSQL, the tests and their servers make databases of their own there.
"""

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

# Kept under another name for xdist's workers, which start after DATABASE_URL is removed below.
if _url := os.environ.get("DATABASE_URL") or os.environ.get("CONDENSATE_TEST_DATABASE_URL"):
    os.environ["DATABASE_URL"] = os.environ["CONDENSATE_TEST_DATABASE_URL"] = _url

from guidance_site.settings import *  # noqa: E402, F403
from guidance_site.settings import DATABASES  # noqa: E402

# A server that a test starts must never open the database that DATABASE_URL names.
os.environ.pop("DATABASE_URL", None)

DATABASES["default"]["CONN_MAX_AGE"] = 0
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, as in production: a database in memory locks differently.
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Else each new test client would first index every static file.
WHITENOISE_AUTOREFRESH = True
