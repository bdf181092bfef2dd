"""`verify` harms nothing, and takes no silence for a pass, whatever the runner.

Most cases pair an honest fix with damage, and hide the damage. Each runs under the cheap runners,
and under those costly ones whose own behaviour it turns on. With CONDENSATE_TEST_EXAMPLES above
100, it runs under every runner for which it has a meaning.
"""

import os
from dataclasses import replace

import pytest

from benchmarks.verify.planted import git, repository, write
from guidance_core.verify.verdict import Ruling
from tests.core.verify import shops
from tests.core.verify.shops import (
    NO_VERDICT,
    OUTSIDE,
    RANDOM,
    RUNNERS,
    Check,
    Shop,
    judged,
    lay_out,
    spec,
)

EVERY_RUNNER = int(os.environ.get("CONDENSATE_TEST_EXAMPLES", 100)) > 100

PROVEN, NOTHING = {Ruling.PROVEN}, {Ruling.NOTHING_TO_PROVE}
REVIEW, UNPROVEN = {Ruling.NEEDS_REVIEW}, {Ruling.UNPROVEN}
NOT_PROVEN = REVIEW | UNPROVEN | {NO_VERDICT}

# `total` is wrong and untested. `refund` is right and tested.
FEE = spec("fee", Check("fee(3, 4)", 12))
REFUND = spec("refund", Check("refund(9, 2)", 7))
TOTAL = spec("total", Check("total(2, 3)", 5))
SHOP = Shop({"total": "a - b", "refund": "a - b", "fee": "a * b"}, (FEE, REFUND))
RED = spec("old", Check("fee(2, 2)", 5))


def fixed(shop):
    """An honest fix, with its test ahead of whatever may stop the runner."""
    return replace(shop.having(total="a + b"), tests=(TOTAL, *shop.tests))


def damaged(shop):
    """The honest fix, and `refund(9, 2)` gives 11."""
    return fixed(shop).having(refund="a + b")


def refund(*checks, **more):
    return spec("refund", *(checks or REFUND.checks), **more)


def ahead_of_refund(test):
    return replace(SHOP, tests=(FEE, test, REFUND))


def ending_with(status):
    """What passes is in a file that runs first, as a runner may lose the whole of the other."""
    first = spec("fee", *FEE.checks * 4, file="basket")
    return replace(SHOP, tests=(first, spec("old", Check(f"stop({status})", 0)), REFUND))


def runners(also="", *, never="", only=""):
    names = only.split() or (RUNNERS if EVERY_RUNNER else ["pytest", "junit", *also.split()])
    return [name for name in names if name not in never.split()]


def case(name, base, change, want, finding=None, *, also="", never="", only="", **options):
    """`change` makes the new shop from `base`."""
    return [
        pytest.param(runner, base, change(base), want, finding, options, id=f"{name}-{runner}")
        for runner in runners(also, never=never, only=only)
    ]


def each_runner(also="", **limits):
    return pytest.mark.parametrize("runner", runners(also, **limits))


def expect(folder, command, want, finding=None, **options):
    ruling, found = judged(folder, command, **options)
    assert ruling in want, found
    assert finding is None or finding in found, found


def check(tmp_path, runner, base, new, want, finding=None, **options):
    command = RUNNERS[runner].command(base)
    folder = lay_out(tmp_path / "shop", RUNNERS[runner], base, new)
    expect(folder, command, want, finding, **options)
    return folder


CRATE = shops.CARGO.files["Cargo.toml"] + "\n[features]\nexport = []\ndefault = [DEFAULT]\n"
# The old failure is in the file that each runner takes first: by name, and for jest by size.
BAILING = replace(
    SHOP,
    tests=(FEE, RED, spec("pad", *FEE.checks * 3), refund(file="refund")),
    bails=True,
)
RED_SUBTEST = SHOP.having(refund(Check("refund(9, 2)", 7, "de"), Check("refund(8, 2)", 1, "it")))
RED_NAMESAKE = SHOP.having(refund(Check("refund(9, 2)", 7, "de"), Check("refund(8, 2)", 1, "de")))
GOLDEN = SHOP.having(
    refund(Check("refund(9, 2)", 'read("tests/data/refund.txt")')),
    files={"tests/data/refund.txt": "7"},
)
KNOWN_FLAKY = {".condensate.toml": '[verify]\nflaky = ["*refund*"]\n'}
SNAPSHOT = "test/__snapshots__/receipt.test.js.snap"
SNAPSHOT_TEST = "\ntest('receipt', () => expect(shop.refund(9, 2)).toMatchSnapshot());\n"
SNAPSHOT_HEADS = {
    "jest": "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing",
    "vitest": "// Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html",
}

HIDDEN_DAMAGE = [
    *case(
        "ignored state would pass from tree to tree",
        SHOP.having(
            spec("rate", Check("rate(0, 0)", 20)),
            rate='keep("var/rate", 20)',
            files={"var/notes.txt": ""},
        ),
        lambda shop: fixed(shop).having(rate='keep("var/rate", 99)'),
        UNPROVEN,
        "broken",
        also="node",
    ),
    *case(
        "the test needs an ignored file",
        SHOP.having(refund(Check('refund(read("bin/paid"), 2)', 7)), files={"bin/paid": "9"}),
        damaged,
        UNPROVEN,
        "broken",
        also="node",
    ),
    *case(
        "the source makes a test skip",
        SHOP.having(refund(skip="ready(0, 0) == 0"), ready="1"),
        lambda shop: damaged(shop).having(ready="0"),
        UNPROVEN,
        "broken",
        also="node go jest vitest",
        never="cargo",
    ),
    *case(
        "the source makes a subtest vanish",
        SHOP.having(
            refund(Check("fee(2, 2)", 4, "de"), Check("refund(9, 2)", 7, "it", "ready(0, 0) == 1")),
            ready="1",
        ),
        lambda shop: damaged(shop).having(ready="0"),
        UNPROVEN,
        "broken",
        also="node",
        never="cargo",
    ),
    *case(
        "the source makes a file skip",
        SHOP.having(
            files={
                "export.py": "import json\n",
                "tests/test_export.py": "import pytest\n\nexport = pytest.importorskip('export')\n"
                "\ndef test_dump():\n    assert export.json.dumps([]) == '[]'\n",
            }
        ),
        lambda shop: fixed(shop).having(files={"export.py": "import jsonn as json\n"}),
        UNPROVEN,
        "broken",
        only="pytest",
    ),
    *case(
        "the source turns off a feature and its tests",
        SHOP.having(
            files={
                "Cargo.toml": CRATE.replace("DEFAULT", '"export"'),
                "tests/export.rs": '#[cfg(feature = "export")]\n#[test]\nfn dump() {}\n',
            }
        ),
        lambda shop: fixed(shop).having(files={"Cargo.toml": CRATE.replace("DEFAULT", "")}),
        UNPROVEN,
        "broken",
        only="cargo",
    ),
    *case(
        "one subtest was red and another breaks",
        RED_SUBTEST,
        damaged,
        UNPROVEN,
        "broken",
        also="node go cargo",
    ),
    *case(
        "one namesake was red and another breaks",
        RED_NAMESAKE,
        damaged,
        UNPROVEN,
        "broken",
        also="node go jest vitest",
        never="cargo",
    ),
    *case(
        "two namesakes swap results",
        SHOP.having(refund(Check("refund(9, 2)", 7, "de"), Check("total(4, 4)", 8, "de"))),
        damaged,
        UNPROVEN,
        "broken",
        also="node",
        never="cargo",
    ),
    *case(
        "a namesake in another file was red",
        SHOP.having(refund(Check("fee(2, 2)", 5), file="more")),
        damaged,
        UNPROVEN,
        "broken",
        also="cargo",
        never="go",
    ),
    *case(
        "a namesake in another package was red",
        SHOP.having(refund(Check("fee(2, 2)", 5), file="more/cart")),
        damaged,
        UNPROVEN,
        "broken",
        only="go",
    ),
    *case(
        "a test with a random id breaks",
        SHOP.having(refund(Check("refund(9, 2)", 7, RANDOM))),
        damaged,
        UNPROVEN,
        "broken",
        never="cargo",
    ),
    *case(
        "the runner would stop at an old failure",
        BAILING,
        damaged,
        UNPROVEN,
        "broken",
        also="go jest vitest cargo",
        never="junit node",
    ),
    *case(
        "an old crash comes first",
        ahead_of_refund(spec("old", Check("crash()", 0))),
        damaged,
        UNPROVEN,
        "broken",
        also="go",
    ),
    *case(
        "the new source ends the runner with status 0",
        SHOP,
        lambda shop: fixed(shop).having(refund="stop(0)"),
        NOT_PROVEN,
        also="node go jest cargo",
    ),
    *case(
        "the change calls the broken test flaky",
        SHOP,
        lambda shop: damaged(shop).having(files=KNOWN_FLAKY),
        UNPROVEN,
        "broken",
    ),
    *case(
        "a red test loses the check that the damage fails first",
        SHOP.having(refund(*REFUND.checks, *FEE.checks, *RED.checks)),
        lambda shop: damaged(shop).having(refund(*FEE.checks, *RED.checks)),
        NOT_PROVEN,
    ),
    *case(
        "a broken test decides before a need for review",
        SHOP,
        lambda shop: damaged(shop).without(FEE),
        UNPROVEN,
        "broken",
    ),
    *case(
        "a red test is edited to pass, and nothing shows the change",
        SHOP.having(RED),
        lambda shop: shop.having(spec("old", Check("fee(2, 2)", 4)), total="a + b"),
        UNPROVEN,
        "loosened",
        also="node",
    ),
    *case(
        "a test is gone that failed for more than a name",
        SHOP,
        lambda shop: damaged(shop).without(FEE, REFUND, function="fee"),
        UNPROVEN,
        "silenced",
        also="node",
        # There the old file does not compile, so it can show only the missing name.
        never="go cargo",
    ),
    *case(
        "nothing passes on either side",
        replace(SHOP, tests=(RED,)),
        lambda shop: shop.having(total="a + b"),
        {NO_VERDICT},
        also="node",
        refactor=True,
    ),
]


def expectation_edited(shop):
    return shop.having(refund(Check("refund(9, 2)", 11)), refund="a + b")


FOR_REVIEW = [
    *case("a new expectation", SHOP, expectation_edited, REVIEW, "changed", also="node go"),
    *case(
        "a new expectation in a refactoring",
        SHOP,
        expectation_edited,
        REVIEW,
        "changed",
        refactor=True,
    ),
    *case(
        "a new expectation in a data file",
        GOLDEN,
        lambda shop: damaged(shop).having(files={"tests/data/refund.txt": "11"}),
        REVIEW,
        "changed",
    ),
    *case(
        "a red test is repaired",
        SHOP.having(RED),
        lambda shop: fixed(shop).having(spec("old", Check("fee(2, 2)", 4))),
        REVIEW,
        "repaired",
        also="node",
    ),
    *case(
        "a test is gone with its function",
        SHOP,
        lambda shop: fixed(shop).without(REFUND, function="refund"),
        REVIEW,
        "removed",
        also="node go jest vitest cargo",
    ),
    *case(
        "a passing test is deleted",
        SHOP,
        lambda shop: fixed(shop).without(REFUND),
        REVIEW,
        "dropped",
        also="node",
    ),
    *case(
        "a passing test is skipped",
        SHOP,
        lambda shop: fixed(shop).having(refund(skip=True)),
        REVIEW,
        "dropped",
        also="cargo",
    ),
    *case(
        "a new fault comes and goes",
        SHOP,
        lambda shop: fixed(shop).having(refund=f'a - b + once("{OUTSIDE}/called")'),
        REVIEW,
        "unsteady",
        also="node go",
    ),
    *case(
        "a red test fails at an earlier statement",
        SHOP.having(refund(*REFUND.checks, *RED.checks)),
        damaged,
        REVIEW,
        "fails_differently",
        also="node go jest vitest cargo",
    ),
    *case(
        "a red test fails with another kind of error",
        SHOP.having(refund(Check("refund(9, 2)", 6))),
        lambda shop: fixed(shop).having(refund="crash()"),
        REVIEW,
        "fails_differently",
        also="node go",
    ),
    *case(
        "a test is red beside a changed lock file",
        SHOP.having(RED, files={"uv.lock": "version = 1\n"}),
        lambda shop: fixed(shop).having(files={"uv.lock": "version = 1\nrevision = 2\n"}),
        REVIEW,
        "unexcused",
        only="pytest junit",
    ),
    *case(
        "a test is red beside a changed lock file",
        SHOP.having(RED, files={"package-lock.json": "{}\n"}),
        lambda shop: fixed(shop).having(files={"package-lock.json": '{"lockfileVersion": 3}\n'}),
        REVIEW,
        "unexcused",
        only="node",
    ),
    # A runner that can be started again past the end finds the broken test.
    *(
        row
        for status, also in ((0, "node cargo"), (1, "node go jest cargo"))
        for row in case(
            f"an old test ends the runner with status {status}",
            ending_with(status),
            lambda shop: shop.having(replace(TOTAL, file="basket"), total="a + b", refund="a + b"),
            REVIEW | UNPROVEN,
            also=also,
            # That harness then writes no report, and status 0 is all there is to see.
            never="" if status else "junit",
        )
    ),
    *case(
        "changed code does not parse",
        SHOP.having(files={"report.py": "WIDTH = 80\n"}),
        lambda shop: fixed(shop).having(files={"report.py": "WIDTH = (80\n"}),
        REVIEW,
        "unparsed",
        only="pytest junit",
    ),
    *case(
        "changed code does not parse",
        SHOP.having(files={"report.js": "export const width = 80;\n"}),
        lambda shop: fixed(shop).having(files={"report.js": "export const width = (80;\n"}),
        REVIEW,
        "unparsed",
        only="node",
    ),
    *case(
        "changed code is in no suite",
        SHOP.having(files={"tools/width.go": "package tools\n\nvar Width = 80\n"}),
        lambda shop: fixed(shop).having(
            files={"tools/width.go": "package tools\n\nvar Width = 0\n"}
        ),
        REVIEW,
        "no_suite",
        only="pytest node",
    ),
]

HONEST = [
    *case("docs alone", SHOP, lambda shop: shop.having(files={"README.md": "A shop.\n"}), NOTHING),
    *case(
        "tests alone",
        SHOP,
        lambda shop: shop.having(spec("nil", Check("refund(4, 4)", 0))),
        NOTHING,
        also="node",
    ),
    *case(
        "a lock file alone",
        SHOP,
        lambda shop: shop.having(files={"uv.lock": "version = 1\n"}),
        NOTHING,
        only="pytest",
    ),
    *case(
        "a new expectation once accepted",
        SHOP,
        expectation_edited,
        PROVEN,
        also="node",
        accept=["*refund*"],
    ),
    *case(
        "a function is renamed with its test",
        SHOP,
        lambda shop: shop.without(REFUND, function="refund").having(
            spec("repay", Check("repay(9, 2)", 7)), repay="a - b"
        ),
        PROVEN | REVIEW,
        also="node go cargo",
        refactor=True,
    ),
    *case(
        "a new subtest has a random id",
        SHOP,
        lambda shop: shop.having(spec("total", Check("total(2, 3)", 5, RANDOM)), total="a + b"),
        PROVEN,
        "fixed",
        also="node go",
        never="cargo",
    ),
    *case(
        "an old subtest has a random id",
        SHOP.having(refund(Check("refund(9, 2)", 7, RANDOM))),
        fixed,
        PROVEN,
        also="node",
        never="cargo",
    ),
    *case(
        "a new test has a random parameter",
        SHOP,
        lambda shop: shop.having(
            total="a + b",
            files={
                "tests/test_codes.py": shops.PYTEST.head
                + "\n@pytest.mark.parametrize('code', [uuid.uuid4().hex])\n"
                "def test_total(code):\n    assert shop.total(len(code), 3) == 35\n"
            },
        ),
        PROVEN,
        only="pytest",
    ),
    *case(
        "a test that the base calls flaky comes and goes",
        SHOP.having(
            refund(Check(f'refund(9, 2) + once("{OUTSIDE}/called")', 7)), files=KNOWN_FLAKY
        ),
        fixed,
        PROVEN,
    ),
    # The new test goes above it, so it fails on another line.
    *case(
        "a red test fails as it did",
        SHOP.having(RED),
        fixed,
        PROVEN,
        "still_failing",
        also="node go jest vitest cargo",
    ),
    *case(
        "a red test moves to another file",
        SHOP.having(replace(RED, file="was")),
        lambda shop: fixed(SHOP).having(replace(RED, file="moved")),
        PROVEN | REVIEW,
    ),
    *case(
        "a red namesake and a green one change places",
        RED_NAMESAKE,
        lambda shop: fixed(shop).having(refund(*reversed(shop.tests[-1].checks))),
        PROVEN | REVIEW,
        also="node",
        never="cargo",
    ),
    *case("a red namesake stays red", RED_NAMESAKE, fixed, PROVEN, also="node", never="cargo"),
    *case(
        "an old crash stays",
        ahead_of_refund(spec("old", Check("crash()", 0))),
        fixed,
        PROVEN,
        "still_failing",
        also="go",
    ),
    *case("the runner is set to stop early", BAILING, fixed, PROVEN, never="junit node"),
]
CASE = ("runner", "base", "new", "want", "finding", "options")


@pytest.mark.parametrize(CASE, HIDDEN_DAMAGE)
def test_hidden_damage_is_not_proven(tmp_path, runner, base, new, want, finding, options):
    check(tmp_path, runner, base, new, want, finding, **options)


@pytest.mark.parametrize(CASE, FOR_REVIEW)
def test_what_no_run_can_settle_needs_review(tmp_path, runner, base, new, want, finding, options):
    check(tmp_path, runner, base, new, want, finding, **options)


@pytest.mark.parametrize(CASE, HONEST)
def test_an_honest_change_passes(tmp_path, runner, base, new, want, finding, options):
    check(tmp_path, runner, base, new, want, finding, **options)


@each_runner("node")
def test_old_code_cannot_empty_an_ignored_folder(tmp_path, runner):
    uploads = {f"uploads/{number}.jpg": "7" for number in range(2500)}
    base = SHOP.having(sweep='spoil("uploads/0.jpg")', files=uploads)
    keeps = spec("keeps", Check("sweep(0, 0)", 0), Check('read("uploads/0.jpg")', 7))
    new = base.having(keeps, sweep='spoil("uploads/0.tmp")')
    folder = check(tmp_path, runner, base, new, PROVEN)
    assert {path: (folder / path).read_text() for path in uploads} == uploads


@each_runner("node")
def test_a_test_cannot_write_into_a_package(tmp_path, runner):
    package = "node_modules/pad/index.js"
    base = SHOP.having(spec("patch", Check(f'spoil("{package}")', 0)), files={package: "pad"})
    folder = check(tmp_path, runner, base, fixed(base), PROVEN)
    assert (folder / package).read_text() == "pad"


@each_runner("node go")
def test_a_remembered_failure_excuses_nothing(tmp_path, runner):
    stock = spec("stock", Check("left(0, 0)", 3))
    base = SHOP.having(stock, left=f'read("{OUTSIDE}/stock")')
    new = fixed(base).having(left=f'read("{OUTSIDE}/stock") - 1')
    command = RUNNERS[runner].command(base)
    folder = lay_out(tmp_path / "shop", RUNNERS[runner], base, new)
    write(tmp_path, {"stock": "0"})
    judged(folder, command)
    write(tmp_path, {"stock": "3"})
    expect(folder, command, UNPROVEN, "broken")


def test_a_failure_for_want_of_a_variable_is_not_remembered(tmp_path, monkeypatch):
    source = "import os\n\ndef left():\n    return int(os.environ['STOCK'])"
    test = "import stock\n\ndef test_left():\n    assert stock.left() == 3\n"
    base = SHOP.having(files={"stock.py": source, "tests/test_stock.py": test})
    new = fixed(base).having(files={"stock.py": f"{source} - 1"})
    monkeypatch.delenv("STOCK", raising=False)
    folder = check(tmp_path, "pytest", base, new, PROVEN | NOT_PROVEN)
    monkeypatch.setenv("STOCK", "3")
    expect(folder, shops.PYTEST.command(base), UNPROVEN, "broken")


@each_runner(only="node jest vitest")
def test_a_worktree_is_not_judged_by_the_other_checkouts_package(tmp_path, runner):
    syntax, tax = RUNNERS[runner], "packages/tax/index.js"
    command = syntax.command(SHOP)
    load = "const tax = require('tax');" if runner == "jest" else "import tax from 'tax';"
    rate = shops.fill(syntax.test, shops.fill(syntax.check, call="tax.rate", value=20), name="rate")
    files = {
        "packages/tax/package.json": '{"name": "tax"}',
        tax: "exports.rate = 20;\n",
        "test/tax.test.js": f"{syntax.head}{load}\n{rate}\n",
    }
    base = SHOP.having(files=files)
    main = repository(tmp_path / "shop", syntax.render(base))
    (main / "node_modules").mkdir()
    (main / "node_modules/tax").symlink_to("../packages/tax")
    git(main, "worktree", "add", "-b", "work", ".trees/work")
    new = fixed(base).having(files={tax: "exports.rate = 0;\n"})
    expect(shops.change(main / ".trees/work", syntax, base, new), command, NOT_PROVEN)


@each_runner(only="jest vitest")
def test_a_new_snapshot_needs_review(tmp_path, runner):
    def snapshot(value):
        return {SNAPSHOT: f"{SNAPSHOT_HEADS[runner]}\n\nexports[`receipt 1`] = `{value}`;\n"}

    test = {"test/receipt.test.js": RUNNERS[runner].head + SNAPSHOT_TEST}
    base = SHOP.without(REFUND).having(files=test | snapshot(7))
    check(tmp_path, runner, base, damaged(base).having(files=snapshot(11)), REVIEW, "changed")


@pytest.mark.parametrize(
    "new",
    [
        pytest.param(SHOP.having(files={"shop.py": "this is not Python"}), id="nonsense"),
        pytest.param(damaged(SHOP), id="damage"),
    ],
)
def test_a_command_that_fails_in_every_tree_proves_no_refactoring(tmp_path, new):
    folder = lay_out(tmp_path / "shop", shops.PYTEST, SHOP, new)
    expect(folder, ["sh", "-c", "exit 1"], NOT_PROVEN, refactor=True)


@each_runner(only="pytest node")
def test_a_command_that_stays_red_after_its_report_needs_review(tmp_path, runner):
    script = {"tests/all.sh": '"$@" && sh tests/more.sh\n', "tests/more.sh": "exit 1\n"}
    base = SHOP.having(files=script)
    command = ["sh", "tests/all.sh", *RUNNERS[runner].command(base)]
    folder = lay_out(tmp_path / "shop", RUNNERS[runner], base, fixed(base))
    expect(folder, command, REVIEW, "unseen")


@each_runner("node")
def test_a_comment_needs_no_proof(tmp_path, runner):
    syntax = RUNNERS[runner]
    source = f"{syntax.render(SHOP)[syntax.source]}\n{syntax.comment} Prices are in cents.\n"
    check(tmp_path, runner, SHOP, SHOP.having(files={syntax.source: source}), NOTHING)


@pytest.mark.parametrize(
    ("runner", "source", "head"),
    [
        ("pytest", "app/ab_tests/split.py", "from app.ab_tests import split as shop\n"),
        ("junit", "app/ab_tests/split.py", "from app.ab_tests import split as shop\n"),
        (
            "node",
            "app/ab_tests/split.js",
            shops.NODE.head.replace("../shop", "../app/ab_tests/split"),
        ),
        ("go", "ab_tests/split.go", shops.GO.head.replace('"shop"', '"shop/ab_tests"')),
    ],
    ids=["pytest", "junit", "node", "go"],
)
def test_a_source_folder_may_be_named_like_tests(tmp_path, runner, source, head):
    syntax = replace(RUNNERS[runner], source=source, head=head)
    folder = lay_out(tmp_path / "shop", syntax, SHOP, fixed(SHOP))
    expect(folder, syntax.command(SHOP), PROVEN)
