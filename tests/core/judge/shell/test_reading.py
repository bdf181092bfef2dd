"""What can be told from a command before it runs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidance_core.judge.shell import Edited, PathKind, Ran, Restored, SetAside, read_command

CWD = "/home/ann/shop"
LABELS = {
    "read": ("cat a.py | grep -n pytest", ""),
    "housekeeping": ("git add . && git commit -m 'pytest | tail' && sleep 1", ""),
    "lookup": ("command -v pytest", ""),
    "comment": ("ls # && pytest", ""),
    "heredoc-body": ("git commit -m \"$(cat <<'EOF'\nit's pytest | tail\nEOF\n)\"", ""),
    "function-never-called": ("t() { pytest; }", ""),
    "program": ("python app.py | head", "runs"),
    "version": ("pytest --version | head -1", "runs"),
    "install": ("npm ci | tail", "runs"),
    "formatter": ("cargo fmt", "runs edits"),
    "formatter-that-checks": ("cargo fmt --check", "runs check"),
    "fixing-linter": ("ruff check --fix .", "runs edits check"),
    "scratch-redirect": ("ls > /tmp/a", ""),
    "inline-edit": ("python - <<E\np = Path('a.py')\np.write_text('')\nE", "runs edits"),
    "wrappers": ("A=1 timeout -k 1 60 uv run --with x python3.12 -m pytest", "runs check"),
    "container": ("docker compose -f a.yml exec -T web bundle exec rspec", "runs check"),
    "workspace-task": ("pnpm --filter web test:unit", "runs check"),
    "find-exec": ("find . -exec shellcheck {} +", "runs check"),
    "gradle-task": ("./gradlew :app:testDebugUnitTest", "runs check"),
    "program-in-a-variable": ("T='go test'; $T ./...", "runs check"),
    "after-heredoc": ("cat > /tmp/a <<A; pytest\nx\nA", "runs check"),
    "shift-is-no-heredoc": ("echo $((1 << n))\npytest", "runs check"),
    "quoted-bar": ("pytest -k 'a|b' 2>&1", "runs check"),
    "and-list": ("pytest && ls 2>&1 | tail", "runs check"),
    "pipe": ("cd a && pytest 2>&1 | tail", "runs check masked"),
    "or-true": ("pytest || true", "runs check masked"),
    "sequence": ("pytest\necho done", "runs check masked"),
    "condition": ("if pytest; then echo ok; fi", "runs check masked"),
    "loop": ("for d in a b; do make -C $d; done", "runs check masked"),
    "inner-shell": ("bash -lc 'pytest | tail'", "runs check masked"),
    "piped-subshell": ("(cd a && pytest) | tail", "runs check masked"),
    "pipefail": ("set -euo pipefail; pytest | tail; echo done", "runs check"),
    "pipefail-as-option": ("bash -o pipefail -c 'pytest | tail'", "runs check"),
    "pipefail-off-again": ("set -o pipefail; set +o pipefail; pytest | tail", "runs check masked"),
    "pipefail-in-a-subshell": ("(set -o pipefail); pytest | tail", "runs check masked"),
    "or-exit": ("pytest || { echo no; exit 1; }; echo done", "runs check"),
    "status-kept": ("pytest; s=$?; echo done; exit $s", "runs check"),
    "pipe-status-kept": ("pytest | tail; exit ${PIPESTATUS[0]}", "runs check"),
    "captured": ("out=$(pytest)", "runs check"),
}


@pytest.mark.parametrize(("text", "labels"), LABELS.values(), ids=LABELS)
def test_labels(text, labels):
    command = read_command(text, cwd=CWD)
    found = [name for name in ("runs", "edits", "check", "masked") if getattr(command, name)]
    assert found == labels.split()


@pytest.mark.parametrize(
    ("asks", "works"),
    [
        ("tsc -v", "pytest -v"),
        ("gcc -v", "tsc -b -v"),
        ("gcc -E a.c", "gcc -c a.c"),
        ("go test -h", "go test -v"),
        ("cargo test -h", "cargo test -- -h"),
        ("ctest -N", "ctest -V -j2"),
        ("make -p", "make -s"),
        ("tox -l", "tox -e py -- -l"),
        ("./gradlew test -m", "pytest -m slow"),
        ("rustc --explain E0308", "rustc a.rs"),
        ("ruff config", "ruff check config"),
        ("vitest list", "vitest run list"),
    ],
)
def test_a_tool_that_only_describes_itself_is_no_check(asks, works):
    assert (read_command(asks).check, read_command(works).check) == (False, True)


TRAITS = {
    "make-without-number": ("make -j test", "ungated_heavy"),
    "make-with-number": ("make -j 4", ""),
    "find-from-root": ("find / -name a", "ungated_heavy"),
    "find-in-folder": ("find /usr -name a", ""),
    "search-from-root": ("rg -t py todo /", "ungated_heavy"),
    "pattern-in-an-option": ("grep -r -e todo /", "ungated_heavy"),
    "slash-is-the-pattern": ("rg -t py / src; grep -r -A 3 / src; grep -r -e a -e / src", ""),
    "shallow-search": ("fd -d 1 . /", ""),
    "make-dry-run": ("make -j -n", ""),
    "gated": ("nice bash -c 'make -j'", ""),
    "own-gate": ("queue make -j", ""),
    "timed-program": ("time python a.py", "times_without_limit"),
    "timed-group": ("time (python a.py)", "times_without_limit"),
    "clock": ("node -e 't=Date.now(); f(); log(Date.now()-t)'", "times_without_limit"),
    "timed-with-limit": ("time timeout 10 python a.py", ""),
    "alarm": ("python - <<E\nsignal.alarm(9); timeit(f)\nE", ""),
    "timed-check": ("time pytest", ""),
    "diff": ("git -C a diff main | head", "shows_diff"),
    "diff-summary": ("git diff --stat", ""),
    "file-at-revision": ("git show HEAD:a.py", ""),
    "patch-file": ("cat a.patch", "shows_diff"),
    "dev-server": ("npm run dev", "endless"),
    "watcher": ("tsc --watch", "endless"),
    "follow": ("tail -f a.log", "endless"),
    "suite": ("vitest run", ""),
}


@pytest.mark.parametrize(("text", "trait"), TRAITS.values(), ids=TRAITS)
def test_traits(text, trait):
    command = read_command(text, heavy_gate="queue")
    names = ("ungated_heavy", "times_without_limit", "shows_diff", "endless")
    assert [name for name in names if getattr(command, name)] == trait.split()


SOURCE, TEST = Edited(PathKind.SOURCE), Edited(PathKind.TEST)
CHANGES = {
    "sed": ("sed -i 's/a/b/' a.py", [SOURCE]),
    "bsd-sed": ("sed -i '' -e 's/a/b/' tests/a.py", [TEST]),
    "sed-that-reads": ("sed -n '/i/p' a.py", []),
    "after-cd": ("cd /tmp && echo x > a.py", [Edited(PathKind.SCRATCH)]),
    "tee": ("cat <<E | tee tests/a.py\nx\nE", [TEST]),
    "tidying": ("rm repro.py", [Edited(PathKind.SCRATCH)]),
    "caches": ("find . -name '*.pyc' -delete", [Edited(PathKind.SCRATCH)]),
    "xargs": ("grep -rl a . | xargs sed -i s/a/b/", [SOURCE]),
    "unknown-patch": ("git apply /tmp/a.diff", [SOURCE]),
    "named-patch": ("apply_patch <<E\n*** Add File: tests/a.py\n+x\nE", [TEST]),
    "formatter": ("black .", []),
    "saved-report": ("pytest | tee report.json", []),
    "trial-data": ("rm -f out*.csv", [Edited(PathKind.SCRATCH)]),
    "trial-script": ("rm test_fix.py", [Edited(PathKind.SCRATCH)]),
    "removed-test": ("rm tests/test_fix.py", [Edited(PathKind.TEST)]),
    "built-binary": ("rm ./shop", [Edited(PathKind.SCRATCH)]),
    "removed-package": ("rm -r shop", [Edited(PathKind.SOURCE)]),
    "stash": ("git stash -u; git stash list; git stash pop", [SetAside(stashed=True), Restored()]),
    "checkout-path": ("git checkout -- a.py", [SetAside()]),
    "checkout-docs": ("git checkout HEAD -- README.md docs/a.rst", [Edited(PathKind.DOCS)]),
    "restore-docs-and-source": ("git restore README.md a.py", [SetAside()]),
    "restore-in-another-checkout": ("cd /tmp/base && git checkout HEAD~ -- a.py", [SetAside()]),
    "restore-all": ("git restore .", [SetAside()]),
    "checkout-branch": ("git checkout release/1.2", []),
    "unstage": ("git restore --staged a.py", []),
}


@pytest.mark.parametrize(("text", "changes"), CHANGES.values(), ids=CHANGES)
def test_changes(text, changes):
    effects = read_command(text, cwd=CWD).effects("", 0)
    assert [effect for effect in effects if not isinstance(effect, Ran)] == changes


def only_run(text, **options):
    (run,) = read_command(text, **options).effects("", 0)
    return run


@pytest.mark.parametrize(
    "text",
    ["pytest tests/a.py", "pytest -k a", "go test ./cart", "npm test -- a", "mvn test -Dtest=A"],
)
def test_naming_tests_narrows(text):
    assert only_run(text).narrowed


@pytest.mark.parametrize(
    "text", ["pytest -n 4 tests/", "go test -count 1 ./...", "cargo test --workspace", "make test"]
)
def test_the_whole_suite_is_not_narrowed(text):
    assert not only_run(text).narrowed


def test_a_signature_ignores_how_a_run_is_dressed():
    plain = only_run("pytest a.py").signature
    assert only_run("uv run python -m pytest -vv a.py 2>&1 | tail").signature == plain
    assert only_run("pytest b.py").signature != plain


def test_a_profile_adds_checks():
    assert only_run("./qa all").kind == "program"
    assert only_run("timeout 9 ./qa all -x", check_commands=("./qa all",)).kind == "test"


def test_output_sent_to_a_file_is_not_seen():
    assert not only_run("pytest > /tmp/a").output_seen
    assert only_run("pytest > /tmp/a; tail /tmp/a").output_seen


def test_the_repr_does_not_quote_the_command():
    assert "secret" not in repr(read_command("pytest secret"))


HUGE = {
    "nesting": "echo " + "$(" * 3000 + ")" * 3000,
    "chain": "true && " * 5000 + "true",
    "heredoc": "cat <<E\n" + "$a " * 100_000 + "\nE",
    "recursion": "f() { f; f; f; }; g() { :; }",
    "surrogate": "echo \ud800",
    "unfinished-arrays": "a=(" * 20_000,
    "blank-subcommands": "git '' 'a b'",
    "unfinished-pipeline": "a|" * 30_000,
}


@pytest.mark.parametrize("text", HUGE.values(), ids=HUGE)
def test_a_check_is_found_before_awkward_text(text):
    assert read_command(f"pytest\n{text}").check


PIECES = [
    *"pytest|git|stash|npm|run|make|sed|-i|find|-exec|xargs|bash|-c|exit|echo|$?|cd|uv".split("|"),  # noqa: SIM905
    *("|", "&&", "||", ";", "&", "\n", "(", ")", "{", "}", "'", '"', "''", "$(", "`", ">", "<<E"),
    *("E", "if", "then", "else", "fi", "for", "do", "done", "!", "a=", "f()", "f", "--", "\u00b2"),
]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=14), st.sampled_from([None, 0, 1, 127]))
def test_any_text_is_read_consistently(pieces, exit_code):
    command = read_command(" ".join(pieces))
    effects = command.effects("1 failed in 1s\n0", exit_code)
    assert command.runs == any(isinstance(effect, Ran) for effect in effects)
