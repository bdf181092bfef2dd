import asyncio
import json
import subprocess
import sys

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_client_sets_and_reads_a_mode(installation, mode, revision):
    server = installation.serve()
    headers = {"Authorization": f"Bearer {server.token}", "X-Condensate-Session": "s"}

    async def converse():
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False) as http,
            Client(
                streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode
            ) as client,
        ):
            assert client.protocol_version == revision
            return (
                await client.list_tools(),
                await client.call_tool("harness__set_mode", {"profile": "review"}),
                await client.call_tool("harness__set_mode", {"profile": "nope"}),
                await client.call_tool("harness__get_mode", {}),
            )

    listing, applied, refused, read = asyncio.run(converse())
    assert {"harness__set_mode", "harness__get_mode"} <= {tool.name for tool in listing.tools}
    assert (applied.is_error, applied.structured_content) == (False, {"status": "applied"})
    assert (refused.is_error, refused.structured_content["status"]) == (True, "error")
    assert read.structured_content["profile"] == "review"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        pytest.param("{", -32700, id="not-json"),
        pytest.param([], -32600, id="empty-batch"),
        pytest.param({"id": 1, "method": "server/discover"}, -32601, id="unknown-method"),
        pytest.param({"id": 1, "method": "tools/call", "params": []}, -32602, id="bad-params"),
        pytest.param(
            {"id": 1, "method": "tools/call", "params": {"name": 1}}, -32602, id="no-tool"
        ),
    ],
)
def test_a_bad_message_gets_its_error_code(agent, body, code):
    assert agent.post("/mcp", body).json()["error"]["code"] == code


def test_notifications_streams_and_strangers(agent, client):
    assert agent.post("/mcp", {"method": "notifications/initialized"}).status_code == 202
    assert agent.get("/mcp").status_code == 405
    assert client.post("/mcp").status_code == 401


@pytest.mark.parametrize("revision", HANDSHAKE_PROTOCOL_VERSIONS)
def test_a_handshake_agrees_on_each_revision_of_the_sdk(agent, revision):
    body = {"id": 1, "method": "initialize", "params": {"protocolVersion": revision}}
    answer = agent.post("/mcp", body, {"MCP-Protocol-Version": revision})
    assert answer.json()["result"]["protocolVersion"] == revision


@pytest.mark.parametrize(
    ("header", "value", "status"),
    [
        ("MCP-Protocol-Version", "1900-01-01", 400),
        ("MCP-Protocol-Version", "", 400),
        ("Origin", "https://other.example", 403),
        ("Origin", "http://testserver:81", 403),
        ("Origin", "null", 403),
        ("Origin", "http://testserver", 200),
    ],
)
def test_the_version_and_the_origin_are_checked(agent, header, value, status):
    assert agent.post("/mcp", {"id": 1, "method": "ping"}, {header: value}).status_code == status


def test_a_request_with_no_handshake_must_agree_with_its_headers(agent):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    body = {"id": 1, "method": "tools/list", "params": {"_meta": meta}}
    answer = agent.post("/mcp", body, {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "ping"})
    assert (answer.status_code, answer.json()["error"]["code"]) == (400, -32020)
    through_the_bridge = agent.post("/mcp", body)
    assert through_the_bridge.json()["result"]["resultType"] == "complete"


PING, NOTICE = {"id": 1, "method": "ping"}, {"method": "notifications/initialized"}


@pytest.mark.parametrize("headers", [{}, {"MCP-Protocol-Version": "2025-03-26"}])
def test_a_batch_is_answered_message_by_message(agent, headers):
    call = {"name": "harness__set_mode", "arguments": {"session": "s", "profile": "review"}}
    batch = [PING, NOTICE, {"id": "b", "method": "tools/call", "params": call}, [PING]]
    pong, applied, nested = agent.post("/mcp", batch, headers).json()
    assert pong == {"jsonrpc": "2.0", "id": 1, "result": {}}
    assert (applied["id"], applied["result"]["structuredContent"]) == ("b", {"status": "applied"})
    assert (nested["id"], nested["error"]["code"]) == (None, -32600)
    assert agent.post("/mcp", [NOTICE], headers).status_code == 202


@pytest.mark.parametrize(
    ("size", "revision", "cause"),
    [(1, "2025-06-18", "no batches"), (51, "2025-03-26", "the most is 50")],
)
def test_a_batch_is_refused_with_its_cause(agent, size, revision, cause):
    answer = agent.post("/mcp", [PING] * size, {"MCP-Protocol-Version": revision})
    assert answer.status_code == 400
    assert cause in answer.json()["error"]["message"]


def test_the_stdio_bridge_passes_a_batch_on(installation):
    server = installation.serve()
    lines = "".join(json.dumps(batch) + "\n" for batch in ([NOTICE], [NOTICE, PING]))
    relay = "import sys; from guidance_core.hook.mcp_bridge import relay; relay(sys.argv[1])"
    printed = subprocess.check_output(
        [sys.executable, "-c", relay, server.home], input=lines, env=server.env, text=True
    )
    assert json.loads(printed) == [{"jsonrpc": "2.0", "id": 1, "result": {}}]
