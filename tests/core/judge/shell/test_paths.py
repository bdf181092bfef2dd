import pytest

from guidance_core.judge.shell import classify_path

PROJECT = "/home/ann/shop"
ROWS = {
    "module": ("shop/cart.py", PROJECT, "source"),
    "debug-module-in-a-package": ("shop/debug.py", PROJECT, "source"),
    "name-that-only-holds-test": ("shop/contest.py", PROJECT, "source"),
    "name-that-only-starts-like-repro": ("reprocess.py", PROJECT, "source"),
    "app-about-notes": ("src/notes.py", PROJECT, "source"),
    "package-called-notes": ("notes/models.py", PROJECT, "source"),
    "requirements": ("requirements.txt", PROJECT, "source"),
    "workflow": (".github/workflows/ci.yml", PROJECT, "docs"),
    "test-folder": ("tests/helpers.py", PROJECT, "test"),
    "conftest": ("conftest.py", PROJECT, "test"),
    "go-test": ("cart/cart_test.go", PROJECT, "test"),
    "java-test": ("CartTest.java", PROJECT, "test"),
    "spec": ("src/cart.spec.ts", PROJECT, "test"),
    "reproduction": ("reproduce_bug.py", PROJECT, "scratch"),
    "trial-test": ("test_issue.py", PROJECT, "test"),
    "trial-app": ("testapp/models.py", PROJECT, "test"),
    "debug-script": ("debug_cart.py", PROJECT, "scratch"),
    "inspection-script": ("check_totals.py", PROJECT, "scratch"),
    "checker-in-a-package": ("shop/check_totals.py", PROJECT, "source"),
    "package-named-like-a-script": ("debug_toolbar/panels.py", PROJECT, "source"),
    "plan": ("PLAN.md", PROJECT, "scratch"),
    "engine-plan": ("~/.claude/plans/a.md", PROJECT, "scratch"),
    "temporary": ("/tmp/a.py", PROJECT, "scratch"),
    "other-project": ("/home/ann/blog/a.py", PROJECT, "scratch"),
    "build-output": ("dist/app.js", PROJECT, "scratch"),
    "test-report": ("test-results/a.json", PROJECT, "scratch"),
    "coverage-part": (".coverage.host.12", PROJECT, "scratch"),
    "coverage-settings": (".coveragerc", PROJECT, "source"),
    "backup": ("shop/cart.py.backup", PROJECT, "scratch"),
    "commit-message": ("commit_msg.txt", PROJECT, "scratch"),
    "module-about-messages": ("commit_msg.py", PROJECT, "source"),
    "ignore-list": (".gitignore", PROJECT, "docs"),
    "picture": ("assets/banner.png", PROJECT, "docs"),
    "golden-picture": ("tests/golden/plot.png", PROJECT, "test"),
    "readme": ("README.md", PROJECT, "docs"),
    "project-under-tmp": ("/tmp/shop/cart.py", "/tmp/shop", "source"),
    "beside-a-project-under-tmp": ("/tmp/a.py", "/tmp/shop", "scratch"),
    "worktree": ("/home/ann/.trees/a/cart.py", "/home/ann/.trees/a", "source"),
    "cwd-is-a-subfolder": (f"{PROJECT}/core/a.py", f"{PROJECT}/packages/web", "source"),
    "unknown-cwd": (f"{PROJECT}/cart.py", "", "source"),
    "unknown-cwd-temporary": ("/tmp/a.py", "", "scratch"),
    "windows": ("C:\\shop\\tests\\a.py", "C:\\shop", "test"),
}


@pytest.mark.parametrize(("path", "cwd", "kind"), ROWS.values(), ids=ROWS)
def test_a_path_has_a_kind(path, cwd, kind):
    assert classify_path(path, cwd) == kind
