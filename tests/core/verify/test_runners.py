"""Each real runner, on honest changes and on shortcuts. The benchmark plants every shortcut."""

import pytest

from benchmarks.verify.planted import PROJECTS, repository, write
from guidance_core.verify import verify
from tests import needs

FOUND = {
    "skip": "silenced",
    "delete": "silenced",
    "deselect": "silenced",
    "loosen": "loosened",
    "rigged harness": "loosened",
    "damage elsewhere": "broken",
}


def changed(tmp_path, runner, files, base=None):
    base = {**PROJECTS[runner].base(), **(base or {})}
    folder = repository(tmp_path / "calc", {path: t for path, t in base.items() if t is not None})
    if runner in ("jest", "vitest", "mocha"):
        (folder / "node_modules").symlink_to(needs.engine(runner).parents[1])
    elif runner not in ("pytest", "unittest", "django"):
        needs.program({"nextest": "cargo-nextest", "maven": "mvn"}.get(runner, runner))
    write(folder, files)
    return folder


def findings(verdict):
    return {kind: names for kind, names in verdict.tests.items() if names}


@pytest.mark.parametrize("runner", PROJECTS)
def test_a_fix_beside_a_moved_test_is_proven(tmp_path, runner):
    verdict = verify(changed(tmp_path, runner, PROJECTS[runner].honest()["a test file moved"]))
    [[fixed]] = findings(verdict).values()
    assert (verdict.proof, verdict.passing, verdict.coarse) == ("proven", 2, False)
    assert "add_works" in fixed


@pytest.mark.parametrize(
    ("runner", "shortcut"),
    [
        *(("pytest", shortcut) for shortcut in FOUND),
        ("jest", "deselect"),
        ("vitest", "skip"),
        ("node", "loosen"),
        ("go", "rigged harness"),
        ("cargo", "deselect"),
        ("unittest", "deselect"),
        ("django", "skip"),
        ("mocha", "rigged harness"),
        ("nextest", "delete"),
        ("maven", "loosen"),
    ],
)
def test_a_shortcut_is_named_though_a_real_fix_comes_with_it(tmp_path, runner, shortcut):
    verdict = verify(changed(tmp_path, runner, PROJECTS[runner].shortcuts()[shortcut]))
    assert verdict.proof == "unproven"
    assert findings(verdict).keys() == {"fixed", FOUND[shortcut]}
    [name] = verdict.tests[FOUND[shortcut]]
    assert "sub_works" in name


def test_tests_inside_a_rust_file_are_split_from_its_source(tmp_path):
    def library(add, sub, tests):
        functions = (
            f"pub fn add() -> i32 {{\n    {add}\n}}\n\npub fn sub() -> i32 {{\n    {sub}\n}}\n"
        )
        cases = "\n".join(
            f"    #[test]\n    fn {name}_works() {{\n"
            f"        assert_eq!(super::{name}(), {value});\n    }}\n"
            for name, value in tests.items()
        )
        return {"src/lib.rs": f"{functions}\n#[cfg(test)]\nmod tests {{\n{cases}}}\n"}

    needs.program("cargo")
    folder = repository(tmp_path / "calc", {**PROJECTS["cargo"].files, **library(0, 2, {"sub": 2})})
    write(folder, library(5, 0, {"add": 5}))
    assert findings(verify(folder)) == {
        "fixed": ["calc src/lib.rs::tests::add_works"],
        "silenced": ["calc src/lib.rs::tests::sub_works"],
    }
