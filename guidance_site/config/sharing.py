"""Whether a server is one person's own. Only such a server starts agents and types into them."""

from guidance_core.lib.addresses import is_loopback
from guidance_site.config.database import POSTGRESQL


def why_shared(
    listens_on: str, allowed_hosts: list[str], database_engine: str, public_url: str = ""
) -> str:
    """The end of a sentence that starts "This server"; empty if it is not shared."""
    if not listens_on:
        return "was not started by `condensate serve`, so it may listen beyond loopback"
    if not is_loopback(listens_on):
        return f"listens on {listens_on}"
    if public_url:
        return "is behind a proxy (CONDENSATE_PUBLIC_URL)"
    if names := [name for name in allowed_hosts if not is_loopback(name)]:
        return f"answers to {', '.join(names)} (CONDENSATE_ALLOWED_HOSTS)"
    if database_engine == POSTGRESQL:
        return "uses PostgreSQL"
    return ""
