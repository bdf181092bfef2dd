"""A client for the server's API. It needs no Django, and no error of its quotes the token."""

import json
import urllib.error
import urllib.request
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any
from urllib.parse import urlsplit

from guidance_core.lib import home
from guidance_core.lib.addresses import is_loopback, is_web_address

Json = dict[str, Any]


class ClientError(Exception):
    """The message names the cause, and is safe to show."""


class Unreachable(ClientError):
    pass


class TimedOut(Unreachable):
    pass


class NotCondensate(ClientError):
    """Something answered, but not as our server does."""


class Rejected(ClientError):
    def __init__(self, path: str, status: int, cause: str) -> None:
        super().__init__(f"{path} answered {status}: {cause}")
        self.status = status


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would hand the token to wherever a redirect leads."""

    def redirect_request(self, *args: Any) -> None:
        return None


@dataclass(frozen=True)
class Client:
    url: str = field(default_factory=home.server_url)
    token: str = field(default_factory=home.client_token, repr=False)
    # Seconds that the server may stay silent.
    timeout: float = 30

    def call(
        self, path: str, body: Json | None = None, headers: dict[str, str] | None = None
    ) -> Json:
        """POST the body, or GET without one. Any answer but JSON with a 2xx status raises."""
        check_url(self.url)
        fields = {"Content-Type": "application/json"}
        if self.token:
            fields["Authorization"] = f"Bearer {self.token}"
        fields |= headers or {}
        for name, value in fields.items():
            if not (value.isascii() and value.isprintable()):
                raise ClientError(f"The {name} header must be one line of ASCII.")
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, fields)
        proxies = urllib.request.ProxyHandler({} if _skips_proxy(self.url) else None)
        opener = urllib.request.build_opener(proxies, _NoRedirects)
        try:
            try:
                answer = opener.open(request, timeout=self.timeout)
            except urllib.error.HTTPError as error:
                answer = error
            with answer:
                return decode(path, answer.status, answer.read())
        except OSError as error:
            cause = error.reason if isinstance(error, urllib.error.URLError) else error
            if isinstance(cause, TimeoutError):
                raise TimedOut(f"{self.url} did not answer within {self.timeout:g} s.") from None
            raise Unreachable(f"No server answers at {self.url}: {cause}.") from None
        except HTTPException:
            raise NotCondensate(f"{self.url} did not answer in HTTP.") from None


def decode(path: str, status: int, content: bytes) -> Json:
    if status in (202, 204) and not content:
        return {}
    try:
        answer = json.loads(content)
    except (ValueError, RecursionError):
        answer = None
    if not isinstance(answer, dict):
        raise NotCondensate(f"{path} answered {status}, and not in JSON.")
    if status < 300:
        return answer
    if answer.get("status") != "error":
        raise NotCondensate(f"{path} answered {status}.")
    raise Rejected(path, status, str(answer.get("error")))


def check_url(url: str) -> None:
    if not (is_web_address(url) and _can_be_sent(url)):
        raise ClientError(
            f"The server's address is {url!r}. "
            "Set CONDENSATE_URL to one like http://127.0.0.1:8765."
        )


def _can_be_sent(url: str) -> bool:
    try:
        (urlsplit(url).hostname or "").encode("idna")
    except UnicodeError:
        return False
    return url.isascii()


def _skips_proxy(url: str) -> bool:
    """A proxy would read the token, and take these hosts for its own machine."""
    host = urlsplit(url).hostname or ""
    return is_loopback(host) or host.endswith(".localhost")
