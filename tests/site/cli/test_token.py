import pytest

from guidance_core.lib.errors import Refused
from profiles_app.access import credentials


def test_a_token_works_until_revoked_and_is_not_stored(installation):
    (token,) = installation.run("token", "create", "ci").stdout.splitlines()
    server = installation.serve()
    headers = {"Authorization": f"Bearer {token}"}
    assert server.call("/api/profiles", headers=headers)[0] == 200
    assert not any(token.encode() in path.read_bytes() for path in server.home.iterdir())
    installation.run("token", "revoke", "ci")
    assert server.call("/api/profiles", headers=headers)[0] == 401


@pytest.mark.parametrize(
    ("action", "name", "cause"),
    [
        pytest.param(credentials.create_token, "ci", "token revoke ci", id="taken"),
        pytest.param(credentials.create_token, "a b", "cannot name", id="bad-name"),
        pytest.param(credentials.revoke_token, "cd", "Known callers: ci", id="unknown"),
    ],
)
def test_a_mistake_names_its_cause_and_keeps_the_token(db, action, name, cause):
    token = credentials.create_token("ci")
    with pytest.raises(Refused, match=cause):
        action(name)
    assert credentials.caller_with(token).name == "ci"


def test_a_revoked_caller_can_have_a_new_token(db):
    before = credentials.caller_with(credentials.create_token("ci"))
    credentials.revoke_token("ci")
    assert credentials.caller_with(credentials.create_token("ci")) == before
