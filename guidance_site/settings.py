"""Django's settings. The `#:` comments become the table in docs/settings.md."""

from pathlib import Path

from django.utils.crypto import salted_hmac

from guidance_site import console
from guidance_site.config import database, environment, judge_settings, sharing

#: CONDENSATE_HOME (your user data folder): Holds the SQLite database, `secret_key`, the local
#:   `token` and the server's `url`. A new or empty folder gets mode 0700.
CONDENSATE_HOME = environment.private_home()
#: CONDENSATE_SECRET_KEY (the file `secret_key`): Signs cookies and keys the digests of runs.
#:   Servers that share a database need the same one.
SECRET_KEY = environment.secret_key(CONDENSATE_HOME)

CONDENSATE_CONSENT_TIER = judge_settings.consent_tier()
#: CONDENSATE_LEDGER_PATH: See [the ledger file](#the-ledger-file).
CONDENSATE_LEDGER_PATH = environment.file_to_write("CONDENSATE_LEDGER_PATH")
#: CONDENSATE_PROFILES_PATH: See [the profiles file](#the-profiles-file).
CONDENSATE_PROFILES_PATH = environment.file_to_write("CONDENSATE_PROFILES_PATH")
#: CONDENSATE_WEBHOOK_URL: The http(s) URL of a chat webhook that is told when a change waits.
CONDENSATE_WEBHOOK_URL = environment.web_address("CONDENSATE_WEBHOOK_URL")
#: CONDENSATE_PUBLIC_URL: `https://HOST[:PORT]` of [a proxy that ends
#:   TLS](operations.md#behind-a-tls-proxy). Its host is allowed too.
CONDENSATE_PUBLIC_URL = environment.public_url()
#: CONDENSATE_RATE_LIMIT: [Requests a second](operations.md#the-rate-limit) from one caller to one
#:   server; 0 for no limit, on sessions too.
CONDENSATE_RATE_LIMIT = environment.limit("CONDENSATE_RATE_LIMIT", default=1000, most=1_000_000)
#: CONDENSATE_RETENTION_DAYS: [Deletes](operations.md#retention) ledger rows and idle sessions older
#:   than this. 0 keeps all.
CONDENSATE_RETENTION_DAYS = environment.limit("CONDENSATE_RETENTION_DAYS", default=0, most=36_500)
#: CONDENSATE_LOG_FORMAT: `text` or [`json`](operations.md#logs).
CONDENSATE_LOG_FORMAT = environment.log_format()
CONDENSATE_SITE = judge_settings.site(
    digest_key=salted_hmac("digests", "", secret=SECRET_KEY, algorithm="sha256").digest(),
)

# Never a setting: Django's debug pages show request bodies.
DEBUG = False
#: CONDENSATE_ALLOWED_HOSTS (none): Host names to answer to, separated by commas. Loopback and the
#:   `--host` are always allowed. Forms from `https://HOST` are accepted for a host named in full.
ALLOWED_HOSTS = environment.allowed_hosts()
#: DATABASE_URL (SQLite in the home): `postgres://USER:PASSWORD@HOST:PORT/NAME` or
#:   `sqlite:////PATH`. Unset it if your shell has one for another project: `serve` migrates the
#:   database that it names.
DATABASES = {"default": database.configuration(CONDENSATE_HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
#: CONDENSATE_WORKERS (1 on SQLite; on PostgreSQL one for each core, up to 6): How many
#:   [processes](operations.md#workers) answer requests.
CONDENSATE_WORKERS = environment.workers(DATABASES["default"]["ENGINE"])
# `serve` sets CONDENSATE_LISTENS_ON to its --host.
CONDENSATE_SHARED = sharing.why_shared(
    judge_settings.text("CONDENSATE_LISTENS_ON"),
    ALLOWED_HOSTS,
    DATABASES["default"]["ENGINE"],
    CONDENSATE_PUBLIC_URL,
)

INSTALLED_APPS = [
    "unfold",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "ledger_app",
    "profiles_app",
    "host_app",
]
MIDDLEWARE = [
    "guidance_site.web.proxy.forwarded",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "guidance_site.web.wanted_page.remember",
    "guidance_site.web.health.ExplainFaults",
]
ROOT_URLCONF = "guidance_site.urls"
WSGI_APPLICATION = "guidance_site.wsgi.application"

_PACKAGE = Path(__file__).resolve().parent
# A wheel has the templates inside the package; a checkout has them beside it.
_TEMPLATES = _PACKAGE / "templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_TEMPLATES if _TEMPLATES.is_dir() else _PACKAGE.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

UNFOLD = console.UNFOLD

USE_I18N = False
TIME_ZONE = "UTC"

# Cookies ignore the port, so the stock names would clash with a developer's own Django site.
SESSION_COOKIE_NAME = "condensate_session"
CSRF_COOKIE_NAME = "condensate_csrf"
# Behind a proxy that ends TLS, a form comes from https:// while the server sees http://.
CSRF_TRUSTED_ORIGINS = environment.https_origins()
if CONDENSATE_PUBLIC_URL:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = CONDENSATE_PUBLIC_URL.removeprefix("https://")
    # Probes and local agents come straight to the port, and a redirect would lose a POST's body.
    SECURE_REDIRECT_EXEMPT = [r"^(hooks|api)/", r"^(mcp|healthz|metrics)/?$"]
AUTHENTICATION_BACKENDS = ["profiles_app.access.sign_in_limit.LimitedBackend"]
CACHES = {
    "default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"},
    "failed-sign-ins": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "failed_sign_ins",
        # Past this size expired rows are swept, and only then live ones.
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    },
}
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 1024 * 1024
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "profiles_app.api.access.CallerAuthentication",
        "profiles_app.api.access.PasswordAuthentication",
        "profiles_app.api.access.CookieAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["profiles_app.api.access.IsCaller"],
    "DEFAULT_PARSER_CLASSES": [],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "profiles_app.api.wire.AlwaysJson",
    "EXCEPTION_HANDLER": "profiles_app.api.wire.error_response",
    # An answer may echo a lone surrogate, which only an escape can carry.
    "UNICODE_JSON": False,
    "DEFAULT_SCHEMA_CLASS": "profiles_app.api.openapi.AutoSchema",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Condensate",
    "OAS_VERSION": "3.1.0",
    "PREPROCESSING_HOOKS": ["profiles_app.api.openapi.without_optional_slash"],
    # The stock hook makes a named component of each set of choices.
    "POSTPROCESSING_HOOKS": [],
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {"()": "guidance_site.web.logs.JsonFormatter"},
        "text": {
            "()": "guidance_site.web.logs.DiscreetFormatter",
            "fmt": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        },
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": CONDENSATE_LOG_FORMAT}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        # A client's mistake is reported to the client.
        "django.request": {"level": "ERROR"},
        # It warns of every request that waits for a thread.
        "waitress.queue": {"level": "ERROR"},
        "guidance_site.cli.serve": {"level": "INFO"},
        "profiles_app.services.retention": {"level": "INFO"},
        "host_app.running.steering": {"level": "INFO"},
    },
}
