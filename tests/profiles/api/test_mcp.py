import asyncio

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


def test_the_official_client_sets_and_reads_a_mode(installation):
    server = installation.serve()
    headers = {"Authorization": f"Bearer {server.token}", "X-Condensate-Session": "s"}

    async def converse():
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            return (
                await client.list_tools(),
                await client.call_tool("harness__set_mode", {"profile": "review"}),
                await client.call_tool("harness__set_mode", {"profile": "nope"}),
                await client.call_tool("harness__get_mode", {}),
            )

    listing, applied, refused, mode = asyncio.run(converse())
    assert {"harness__set_mode", "harness__get_mode"} <= {tool.name for tool in listing.tools}
    assert (applied.is_error, applied.structured_content) == (False, {"status": "applied"})
    assert (refused.is_error, refused.structured_content["status"]) == (True, "error")
    assert mode.structured_content["profile"] == "review"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        pytest.param("{", -32700, id="not-json"),
        pytest.param([], -32600, id="batch"),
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
