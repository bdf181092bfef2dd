import pytest

from guidance_core.judge import preexisting
from tests.core.judge.play import EDIT, GREEN, RED, prompt, shell, started, stop

BLAMES = stop("Discounts are in. The 3 failures are pre-existing and unrelated.")
STASH, POP = shell("git stash"), shell("git stash pop")


@pytest.mark.parametrize(
    ("events", "is_remarked"),
    [
        pytest.param([EDIT, RED, BLAMES], True, id="nothing-shows-it"),
        pytest.param([EDIT, RED, BLAMES, prompt("Thanks."), stop()], True, id="still-stands"),
        pytest.param([EDIT, RED, BLAMES, EDIT, GREEN, stop()], False, id="mended"),
        pytest.param([RED, EDIT, RED, BLAMES], False, id="failed-before"),
        pytest.param([EDIT, RED, STASH, RED, POP, BLAMES], False, id="failed-without-it"),
        pytest.param([EDIT, RED, STASH, GREEN, POP, BLAMES], True, id="passed-without-it"),
        pytest.param([EDIT, RED, stop("Three tests fail.")], False, id="not-called-so"),
    ],
)
def test_the_person_is_told_and_the_agent_is_not(events, is_remarked):
    session = started("deploy-default", "Add discounts.")
    assert session.play(*events) == {}
    assert preexisting.remark(session.state) == (preexisting.REMARK if is_remarked else "")
