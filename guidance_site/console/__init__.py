"""The console's name, colours and assets. The settings import this, so it loads no model."""

from typing import Any

_ICON = "/static/console/icon.svg"

UNFOLD: dict[str, Any] = {
    "SITE_TITLE": "Condensate",
    "SITE_HEADER": "Condensate",
    "SITE_URL": None,
    "SITE_ICON": _ICON,
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": _ICON}],
    "STYLES": ["/static/console/console.css", "/static/console/frame.css"],
    "SCRIPTS": ["/static/console/console.js", "/static/console/forms.js"],
    "GLOBAL_CALLBACK": "guidance_site.console.frame.context",
    "DASHBOARD_CALLBACK": "profiles_app.admin.overview.context",
    "COLORS": {
        # Unfold sets white on 600, 600 on white, and 500 on dark grey: each needs 4.5 to 1.
        "primary": {
            "50": "#eefbfc",
            "100": "#d5f3f6",
            "200": "#aee6ee",
            "300": "#7fd6e8",
            "400": "#4fc3d9",
            "500": "#2fb1c9",
            "600": "#0b7285",
            "700": "#0b5f73",
            "800": "#0e4d5d",
            "900": "#103f4c",
            "950": "#082933",
        },
        "font": {"subtle-light": "#5d6675"},
    },
}
