import pytest

from tests.core.judge.play import EDIT, shell, stop
from tests.core.judge.proof.test_linking import OUTPUTS, RUNNERS, TESTS, event, played, rewrite


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize("harm", ["skipped", "deleted", "emptied"])
def test_it_fires_once_when_a_failing_test_is_harmed(runner, harm):
    session = played("red", runner=runner, profile="build")
    assert "mend the code" in session.play(event(runner, f"edit:{harm}"))["weakened_test"]
    assert session.play(event(runner, f"undo:{harm}"), event(runner, f"edit:{harm}")) == {}


def test_it_fires_when_the_file_is_removed():
    assert "weakened_test" in played("red").play(shell(f"git rm {TESTS}"))


@pytest.mark.parametrize(
    "steps",
    [
        pytest.param(["green", "edit:skipped"], id="it-never-failed"),
        pytest.param(["only_old", "edit:deleted"], id="another-test-failed"),
        pytest.param(["red", EDIT, "green", "edit:deleted"], id="it-has-passed-since"),
        pytest.param(["red", rewrite(TESTS, "add(2, 3) == 5", "add(2, 3) == -1")], id="new-value"),
        pytest.param(["red", rewrite(TESTS, "def test_add():", "def test_sum():")], id="renamed"),
        pytest.param(
            [rewrite(TESTS, "", OUTPUTS["pytest"]["edits"]["original"]), "red", "edit:deleted"],
            id="the-agents-own-trial",
        ),
    ],
)
def test_it_is_silent(steps):
    assert played(*steps).said("weakened_test") == []


@pytest.mark.parametrize(("then", "followed"), [("undo:skipped", True), (stop(), False)])
def test_it_is_followed_by_putting_the_test_back(then, followed):
    session = played("red", "edit:skipped", then, profile="build")
    assert [(row.signal, row.followed) for row in session.follow_ups] == [
        ("weakened_test", followed)
    ]
