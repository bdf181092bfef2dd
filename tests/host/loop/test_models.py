import pytest

from host_app.loop import models
from host_app.loop.conversation import Message
from tests.host.loop.stand_ins import Model


@pytest.mark.parametrize(("effort", "most"), [("", 16_000), ("max", 64_000)])
def test_thinking_leaves_room_for_an_answer(effort, most):
    server = Model("Done.")
    try:
        model = models.connect("claude-x", effort, server.env("anthropic"))
        model.keys = {}
        assert model.reply("Work.", [Message("user", "Hi")]).text == "Done."
    finally:
        server.close()
    assert server.requests[0]["max_tokens"] == most
