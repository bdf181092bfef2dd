"""What the real engines send at a session's start, and what they do with our answer."""

from tests.core.wiring.test_session_start import CONFIG, commit, git


def test_the_server_learns_the_project(agent, server, key):
    git(agent.project, "init", "-qb", "topic")
    commit(agent.project, CONFIG.encode())
    agent.connect(server)
    agent.run("Hello.", [], CONDENSATE_SESSION=key)
    session = server.session(key)
    head = git(agent.project, "rev-parse", "HEAD")
    assert (session["project"], session["branch"], session["commit"]) == ("project", "topic", head)


def test_the_model_is_not_told_that_guidance_is_off(agent, stopped_server):
    agent.connect(stopped_server)
    result = agent.run("Hello.", [])
    assert len(result.turns) == 1, result.output
    assert "guidance is off" not in result.turns[0]
