import json

import pytest

from tests.core.replay.written import story

HISTORY = [
    {"role": "user", "content": "Shown", "is_demo": True},
    {"role": "user", "content": "Go."},
]


@pytest.mark.parametrize(
    ("action", "observation", "expected"),
    [
        pytest.param("python repro.py", "oops", "$ python repro.py -> None", id="shell"),
        pytest.param("str_replace_editor view a.py", "The file is", "ToolEnd", id="view"),
        pytest.param(
            "str_replace_editor str_replace a.py --old_str 'x'",
            "The file /shop/a.py has been edited.",
            "edit /shop/a.py",
            id="edit",
        ),
        pytest.param("str_replace_editor str_replace a.py", "No match", "ToolEnd", id="no-match"),
        pytest.param(
            "edit 1:1\nx\nend_of_edit",
            "[File: /shop/a.py (3 lines total)]",
            "edit /shop/a.py",
            id="window-edit",
        ),
        pytest.param(
            "edit 1:1\n(\nend_of_edit",
            "Your proposed edit has introduced errors.\n[File: /shop/a.py (3 lines total)]",
            "ToolEnd",
            id="rejected-window-edit",
        ),
        pytest.param("submit", "", "stop Thought.", id="submit"),
    ],
)
def test_a_step_becomes_an_event(tmp_path, action, observation, expected):
    state = json.dumps({"working_dir": "/shop"})
    step = {"action": action, "observation": observation, "thought": "Thought.", "state": state}
    path = tmp_path / "a.traj"
    path.write_text(json.dumps({"trajectory": [step], "history": HISTORY}, indent=2))
    assert story(path) == ["user Go.", expected]
