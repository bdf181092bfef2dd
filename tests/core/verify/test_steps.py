import pytest

from guidance_core.verify import steps
from guidance_core.verify.runners import npm


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a && b x; c", [(".", "a"), (".", "b x"), (".", "c")]),
        ("cd web && A=1 b 'x y' *.js", [("web", "cd web || exit; A=1 b 'x y' *.js")]),
        ("set -e\ncross-env A='1 && 2' b", [(".", "A='1 && 2' b")]),
        ("a 2>&1 | b && c", [(".", "sh -c 'a 2>&1 | b'"), (".", "c")]),
        ("a || b; c", [(".", "sh -c 'a || b; c'")]),
        ("for x in 1; do a; done", [(".", "sh -c 'for x in 1; do a; done'")]),
        ("a $(b; c)", [(".", "sh -c 'a $(b; c)'")]),
        ("a 'open", [(".", "sh -c 'a '\"'\"'open'")]),
    ],
)
def test_a_line_is_split_only_where_that_keeps_its_meaning(line, expected):
    assert [(step.folder, step.line()) for step in steps.of_line(line)] == expected


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        ({"pretest": "tsc", "test": "npm run unit -- -i", "unit": "jest"}, ["tsc", "jest -i"]),
        ({"test": "run-s t:*", "t:a": "jest", "t:b": "mocha", "u": "x"}, ["jest", "mocha"]),
        ({"test": "TZ=UTC yarn unit", "unit": "vitest"}, ["export TZ=UTC ; vitest"]),
        ({"test": "pnpm lint && jest", "lint": "exit 1"}, ["pnpm lint", "jest"]),
        ({"test": "npm test"}, ["npm test"]),
    ],
)
def test_a_script_is_followed_through_those_that_it_calls(scripts, expected):
    assert [step.line() for step in npm.expand("test", (), scripts)] == expected
