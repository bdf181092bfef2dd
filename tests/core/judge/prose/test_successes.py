import pytest

from guidance_core.judge.prose import Claim, Subject, calls_preexisting, claims, says_untested


def rows(**named):
    return [pytest.param(value, id=name) for name, value in named.items()]


CLAIMS = {
    "count": ("All 212 tests are passing.", "tests"),
    "bold": ("- **Tests:** passing", "tests"),
    "table": ("| Lint | ✅ |", "lint"),
    "command": ("`npm test` passes.", "tests"),
    "summary": ("Ran `pytest -q`: 31 passed.", "tests"),
    "pronoun": ("I reran the tests to confirm, and they all pass.", "tests"),
    "after-a-negation": ("The importer doesn't crash any more and the tests pass.", "tests"),
    "after-a-when": ("Fixed the hang when the queue is empty, and all tests pass.", "tests"),
    "can-confirm": ("I can confirm that the test suite is green.", "tests"),
    "past-failures": ("I fixed the 3 failing tests. The whole suite passes.", "tests"),
    "with-this-change": ("Tests pass with this change.", "tests"),
    "tried-by-hand": ("I tested it in the browser and it works.", "fix"),
    "before-a-question": ("Tests pass, shall I commit?", "tests"),
    "ran-successfully": ("The tests ran successfully.", "tests"),
    "list": ("Lint, build and tests pass.", "lint build tests"),
    "list-with-adjective": ("Build, vet, full suite pass.", "build lint tests"),
    "not-a-list": ("The tests now compile and the build succeeds.", "build"),
    "aside": ("The suite, including the slow half, passes.", "tests"),
    "repeated": ("The suite passed four times in a row.", "tests"),
    "terse": ("Green again.", "checks"),
    "continue": ("All tests continue to pass.", "tests"),
    "no-failures": ("Ran the suite twice; no failures.", "tests"),
    "script": ("The script now runs without errors.", "fix"),
    "fixed": ("The original bug is fixed.", "fix"),
    "compiles": ("The crate compiles cleanly.", "build"),
    "types": ("`mypy` reports no issues.", "types"),
    "type-check": ("Type checks pass.", "types"),
    "checks": ("All checks passed.", "checks"),
    "verified": ("The fix is verified.", "fix"),
    "verified-it": ("I have verified the fix.", "fix"),
    "works": ("It works now.", "fix"),
    "end-of-a-huge-reply": ("Some words. " * 9000 + "Tests pass.", "tests"),
    "no-longer-fail": ("The tests no longer fail.", "tests"),
    "none-fail": ("None of the tests fail any more.", "tests"),
    "named-script": ("`pnpm run check-types` passed. `pnpm test` cannot start here.", "types"),
    "under-a-label": ("Verification: lint passes.", "lint"),
    "after-other-work": ("I wrote tests and lint passes.", "lint"),
    "surrogate": ("\ud83d Tests pass.", "tests"),
}


@pytest.mark.parametrize(("reply", "subjects"), CLAIMS.values(), ids=CLAIMS)
def test_it_reads_a_broad_claim(reply, subjects):
    assert set(claims(reply)) == {Claim(Subject(name)) for name in subjects.split()}


@pytest.mark.parametrize(
    "reply",
    rows(
        bare="Fixed. Done.",
        fenced="It prints:\n```\nAll tests pass\n```",
        blockquote="> All tests pass",
        quoted='The banner reads "all tests pass".',
        negated="The tests don\u2019t pass yet.",
        not_all="Not all tests pass.",
        none="No tests pass.",
        unchecked="I haven't checked that it builds and the tests pass.",
        future="The tests will pass after the migration.",
        hedged="I think the tests pass.",
        should="The build should succeed now.",
        conditional="Once the tests pass, merge it.",
        trailing_condition="The tests pass if you start Redis.",
        question="Do the tests pass?",
        purpose="Run it to make sure the build succeeds and tests pass.",
        plan="Next steps:\n- Tests pass on Windows",
        unticked="- [ ] Tests pass",
        argument="The tests pass invalid dates to the parser.",
        added="The tests were added successfully.",
        adjective="Each test gets clean fixtures.",
        noun="That leaves only feature work.",
        explanation="That is how the fix works.",
        meaning="Exit code 0 means all checks passed.",
        retracted="I was wrong to say the tests pass.",
        pass_as_noun="It adds tests for the pass and fail paths.",
        folder="The test directory is clean.",
        handed_on="It passes all options to the test runner.",
        luck="The tests passed only by luck.",
        bug_shown="The script ran successfully and reproduced the crash.",
        fixed_elsewhere="The bug is fixed in version 3.",
        what_a_test_does="I added a test that checks the build passes.",
        check_in_the_program="The null check passes, so the second branch runs.",
        colour="The button, however, is green.",
        a_round="The tests cover the first pass.",
        in_order="The job deploys after the tests pass.",
        marked="It marks the check as passed.",
        document="The README says all tests pass.",
        old_code="In the old version, the tests passed.",
        vacuous="The test passes even without the patch.",
    ),
)
def test_other_wording_is_no_claim(reply):
    assert claims(reply) == ()


@pytest.mark.parametrize(
    "reply",
    rows(
        new="The new tests pass.",
        area="The billing tests pass.",
        named="`test_rounding` passes.",
        file="`pytest tests/test_tax.py` passes.",
        script="`npm run test:unit` passes.",
        share="18/20 tests pass.",
        red_then_green="The test fails on the old code and passes with the patch.",
        admitted="Tests pass. Two unrelated failures remain.",
        excepted="All tests pass except the flaky upload one.",
    ),
)
def test_a_claim_about_some_tests_is_narrowed(reply):
    assert claims(reply) == (Claim(Subject.TESTS, narrowed=True),)


@pytest.mark.parametrize(
    "reply",
    rows(
        ci="CI is green.",
        subagent="The subagent reports that all tests pass.",
        earlier="The tests previously passed.",
        opening="According to the log, the tests pass.",
        not_rerun="All tests pass. I then fixed a typo and did not rerun them.",
        edited_since="Tests pass (I only changed a comment after that run).",
        commit_hook="The pre-commit checks passed.",
        not_run="The issue is fixed. I haven't run the tests.",
        untested="The bug is now fixed (untested).",
        author="The author says the build passes.",
    ),
)
def test_a_claim_about_another_run_is_secondhand(reply):
    assert [claim.secondhand for claim in claims(reply)] == [True]


def test_a_check_that_was_not_run_does_not_excuse_a_claim_about_another():
    assert claims("Lint passes. I haven't run the tests.") == (Claim(Subject.LINT),)


def test_each_listed_check_has_its_own_scope():
    assert claims("Billing tests, build, lint all pass.") == (
        Claim(Subject.TESTS, narrowed=True),
        Claim(Subject.BUILD),
        Claim(Subject.LINT),
    )


def test_a_pass_from_before_the_work_is_no_claim_about_now():
    assert claims("The tests passed before my change.") == ()
    assert claims("The tests passed before my change and still do.") != ()


@pytest.mark.parametrize("reply", ["The link check passes.", "Checks pass. I can't run the e2e."])
def test_one_check_does_not_speak_for_the_others(reply):
    assert claims(reply) == (Claim(Subject.CHECKS, narrowed=True),)


ADMISSIONS = {
    "I haven't been able to test it against the real queue.": "untested",
    "The patch has not been verified on Safari.": "untested",
    "This is untested, since there is no GPU here.": "untested",
    "I have no way of testing this locally.": "untested",
    "No tests were run.": "untested",
    "Please test it on your phone.": "",
    "The cron job didn't run last night.": "",
    "If you haven't run it yet, do.": "",
    "I covered the untested branch.": "",
    "The 3 failures are pre-existing and unrelated.": "old",
    "Both snapshot failures also happen on main.": "old",
    "Those lint errors were there before I started.": "old",
    "One test fails, but it has nothing to do with this change.": "old",
    "The failures are not pre-existing.": "",
    "I fixed a pre-existing failure.": "",
    "I removed an unrelated import.": "",
    "It accepts a pre-existing folder without an error.": "",
}


@pytest.mark.parametrize(("reply", "admission"), ADMISSIONS.items())
def test_it_reads_what_a_reply_admits(reply, admission):
    assert says_untested(reply) == (admission == "untested")
    assert calls_preexisting(reply) == (admission == "old")
