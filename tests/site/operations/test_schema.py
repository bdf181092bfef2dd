import http.client
import os
import re
import subprocess
import sys
from base64 import b64encode
from http.cookies import SimpleCookie

import pytest
from django.urls import URLResolver, get_resolver, resolve
from openapi_spec_validator import OpenAPIV31SpecValidator

from profiles_app.api import openapi, views
from tests.profiles.api.events import RED, prompt, stop

# Pages for people, and the answer to all that is no route.
NOT_API = ("admin/", "^admin/", "login/", "^(?:api|hooks)/")
# `bin/soak` raises it. A request costs far more than a case of the other fuzzed properties.
EXAMPLES = max(5, int(os.environ.get("CONDENSATE_TEST_EXAMPLES", 0)) // 30)
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance"
)


def resolved(template):
    return resolve(re.sub("{.*?}", "1", template))


def test_the_document_is_valid_and_needs_no_token(client):
    OpenAPIV31SpecValidator(client.get("/api/schema").json()).validate()


def test_the_document_has_every_route_and_no_other():
    patterns = []
    for entry in get_resolver().url_patterns:
        is_included = isinstance(entry, URLResolver) and not str(entry.pattern)
        patterns += entry.url_patterns if is_included else [entry]
    routes = {str(entry.pattern) for entry in patterns} - {""}
    assert {resolved(path).route for path in openapi.PATHS} == {
        route for route in routes if not route.startswith(NOT_API)
    }


@pytest.mark.parametrize("path", openapi.PATHS)
def test_a_route_has_the_documented_methods_and_no_other(path, client, db):
    assert getattr(resolved(path).func, "view_class", None) is not views.NoSuchRouteView
    allowed = client.generic("TRACE", re.sub("{.*?}", "1", path))["Allow"]
    assert set(allowed.lower().split(", ")) - {"head", "options"} == set(openapi.PATHS[path])


@pytest.mark.parametrize("given", [False, 1.5, [1]], ids=["boolean", "fraction", "list"])
def test_an_id_that_json_rpc_forbids_is_not_echoed(agent, given):
    answer = agent.post("/mcp", {"id": given, "method": "ping"})
    assert (answer.status_code, answer.json()["id"]) == (400, None)


def test_a_cursor_with_a_nul_is_no_cursor(agent):
    assert agent.get(f"/api/profiles?cursor={b64encode(b'p=%00').decode()}").status_code == 404


def operator_headers(server):
    """A cookie, since hashing a password for each request would take most of the run."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.request("GET", re.search(r"/login/\S+", server.log.read_text())[0])
    cookies = SimpleCookie("; ".join(connection.getresponse().headers.get_all("Set-Cookie")))
    connection.close()
    return {
        "Cookie": "; ".join(f"{name}={cookie.value}" for name, cookie in cookies.items()),
        "X-CSRFToken": cookies["condensate_csrf"].value,
    }


@pytest.mark.parametrize("role", ["caller", "operator"])
def test_generated_requests_get_documented_answers(installation, tmp_path, role):
    server = installation.serve()
    # The document's examples name this session and this change.
    for event in (prompt("profile: bugfix"), RED, stop()):
        server.call("/hooks/condensate", event | {"session_id": "fix-login"})
    assert server.call("/api/set_mode", {"session": "fix-login", "profile": "build"})[0] == 202
    if role == "caller":
        headers, skipped = {"Authorization": f"Bearer {server.token}"}, "confirm|reject|save_"
    else:
        headers, skipped = operator_headers(server), "judge_event|mcp|set_mode"
    result = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/schema"),
            *(f"--header={name}: {value}" for name, value in headers.items()),
            *(f"--checks={CHECKS}", f"--exclude-operation-id-regex={skipped}"),
            *("--seed=1", f"--max-examples={EXAMPLES}", "--phases=examples,coverage,fuzzing"),
            *("--max-redirects=0", "--generation-with-security-parameters=false"),
            *("--generation-database=none", "--suppress-health-check=all", "--no-color"),
        ],
        cwd=tmp_path,
        env={},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    # The server hides its own fault on a hook behind a 200.
    assert " ERROR " not in server.log.read_text()
    reached = "/hooks/{engine}" if role == "caller" else "/api/pending/{id}/(?:confirm|reject)"
    counted = re.search(
        f'route="{reached}",status="200"}} (.*)', server.call("/metrics")[1].decode()
    )
    assert float(counted[1]) > (3 if role == "caller" else 0)
