from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView

from guidance_site.console import frame
from guidance_site.web import health, metrics, views

admin.site.site_header = admin.site.site_title = "Condensate"
admin.site.site_url = None

urlpatterns = [
    path("", include("profiles_app.api.urls")),
    re_path(r"^healthz/?$", health.healthz, name="healthz"),
    re_path(r"^metrics/?$", metrics.MetricsView.as_view()),
    path("login/<str:secret>", views.sign_in, name="sign-in"),
    path("admin/status", frame.status, name="console-status"),
    # The stock admin has a page for each Django app, which means nothing to an operator.
    re_path(
        r"^admin/(?:auth|host_app|ledger_app|profiles_app)/$",
        RedirectView.as_view(pattern_name="admin:index"),
    ),
    re_path(
        r"^admin/password_change/(?:done/)?$",
        RedirectView.as_view(pattern_name="admin:own_password"),
    ),
    path("admin/", admin.site.urls),
    path("", RedirectView.as_view(pattern_name="admin:index")),
]

handler400 = views.bad_request
