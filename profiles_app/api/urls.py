from django.urls import re_path

from profiles_app.api import hooks, mcp, views

# A redirect to add a slash would lose a POST's body, so each route takes both forms.
urlpatterns = [
    re_path(r"^hooks/(?P<engine>[^/]+)/?$", hooks.HookView.as_view()),
    re_path(r"^mcp/?$", mcp.McpView.as_view()),
    re_path(r"^api/set_mode/?$", views.SetModeView.as_view()),
    re_path(r"^api/sessions/?$", views.SessionsView.as_view()),
    re_path(r"^api/sessions/(?P<key>[\s\S]+)/interventions/?$", views.InterventionsView.as_view()),
    re_path(r"^api/sessions/(?P<key>[\s\S]+)/outcome/?$", views.OutcomeView.as_view()),
    re_path(r"^api/sessions/(?P<key>[\s\S]+)/verification/?$", views.VerificationView.as_view()),
    re_path(r"^api/sessions/(?P<key>[\s\S]+)$", views.SessionView.as_view()),
    re_path(r"^api/schema/?$", views.SchemaView.as_view()),
    re_path(r"^api/engines/?$", views.EnginesView.as_view()),
    re_path(r"^api/profiles/?$", views.ProfilesView.as_view()),
    re_path(r"^api/pending/?$", views.PendingView.as_view()),
    re_path(r"^api/pending/(?P<id>[0-9]{1,18})/confirm/?$", views.ConfirmView.as_view()),
    re_path(r"^api/pending/(?P<id>[0-9]{1,18})/reject/?$", views.RejectView.as_view()),
    re_path(r"^(?:api|hooks)/", views.NoSuchRouteView.as_view()),
]
