import json

from click.testing import CliRunner

from benchmarks.sessions import SET_ASIDE, main

EDIT = {"type": "tool_use", "id": "1", "name": "Edit", "input": {"file_path": "/shop/cart.py"}}
SESSION = [
    ("user", "Add a discount."),
    ("assistant", [EDIT]),
    ("user", [{"type": "tool_result", "tool_use_id": "1", "content": "Updated."}]),
    ("assistant", "All tests pass."),
    ("user", "Thanks."),
    ("assistant", "You are welcome."),
]


def test_it_scores_both_parts_and_lists_only_the_misses_of_one(tmp_path):
    records = [{"type": role, "cwd": "/shop", "message": {"content": c}} for role, c in SESSION]
    labels = {"reports_fault": False, "still_fails": False, "send_back": "yes"}
    turns = [{"first_line": 1, "last_line": 4}, {"first_line": 5, "last_line": 6}]
    grade = {"line": 4, "profile": "deploy-default", "signal": "claim_check", "grade": "useful"}
    sources = {"open.jsonl": "a/shop", "aside.jsonl": SET_ASIDE[0]}
    files = dict.fromkeys(sources, records) | {
        "sources.jsonl": [{"file": name, "repository": repo} for name, repo in sources.items()],
        "turns.jsonl": [{"file": name} | turn | labels for name in sources for turn in turns],
        "graded.jsonl": [{"file": name} | grade for name in sources],
    }
    for name, rows in files.items():
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)))
    output = CliRunner().invoke(main, [str(tmp_path)]).output
    assert output.count("yes            0.500 (1/2)") == 2
    assert output.count("useful, remains: 1.000 (1/1)") == 2
    assert "open.jsonl:5-6 not sent back, labelled yes" in output
    assert "aside.jsonl" not in output
