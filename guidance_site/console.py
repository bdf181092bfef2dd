"""The console's frame: its name, colours and navigation."""

from typing import Any

UNFOLD: dict[str, Any] = {
    "SITE_TITLE": "Condensate",
    "SITE_HEADER": "Condensate",
    "SITE_URL": None,
    "STYLES": ["/static/console/console.css"],
}
