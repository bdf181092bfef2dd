"""The wordings that say that a check passes or a fix works, whatever stands around them."""

from enum import StrEnum

from guidance_core.judge.prose.patterns import any_of, lazy


class Subject(StrEnum):
    TESTS = "tests"
    BUILD = "build"
    LINT = "lint"
    TYPES = "types"
    CHECKS = "checks"
    FIX = "fix"


# The names of each kind of check, in prose and in inline code. The first kind that fits wins.
_NAMES = {
    Subject.TYPES: any_of("type[- ]?check(?:s|ing|er)?, mypy, pyright, tsc, ty"),
    Subject.LINT: any_of("""
        lint(?:s|ing|ers?)?, ruff, eslint, clippy, vet, flake8, pylint, rubocop, biome, gofmt,
        shellcheck, prettier, formatting, fmt
    """),
    Subject.TESTS: any_of("""
        tests?, specs?, suites?, test cases?, pytest, unittest, jest, vitest, rspec, phpunit,
        mocha, ctest, tox, e2e
    """),
    Subject.BUILD: any_of("builds?, compilation, compile"),
    Subject.CHECKS: any_of("""
        checks?, ci, pre-commit, pipeline, validation(?=:| passed), verification, gates?
    """),
}
_NAMED = lazy(r"\b(?:" + "|".join(f"(?P<{s.name}>{p})" for s, p in _NAMES.items()) + r")\b")
CHECK = "(?:" + "|".join(_NAMES.values()) + ")"
COUNTED_PASS = r"\d{1,6}(?:/\d{1,6})? (?:passed|passing)"
WORD = r"(?: [^ ,;]{1,60}+)"

_LINKING = any_of("""
    is, are, was, were, now, still, also, all, both, has, have, been, fully, remains?, stays?
""")
_IS = f"(?: {_LINKING})"
# What may follow a verdict. An object may not: "the tests pass a bad id" asserts nothing.
_AFTER_A_VERDICT = any_of(r"""
    and, but, so, with, without, now, again, on, in, for, after, before, too, at, under, across,
    as (?:well|expected|before|intended), against, except, apart, both, including, here, there,
    via, using, when, if, once, unless, even, fine, clean, green, unchanged, end, \w{2,12}ly,
    \w{2,12}-wide, twice, \w{3,6} times, every time
""")
_ENDS = rf"(?=$|[,.!;:)]| [^\w]| \d| {_AFTER_A_VERDICT}\b)"
_RAN = any_of("ran, runs?, complete[ds]?, finishe[ds], executed")
_VERDICT = any_of(f"""
    pass(?:es|ed|ing)?, succeed(?:s|ed)?, successful, green, clean, back to (?:green|passing),
    continues? to pass, {_RAN} (?:successfully|cleanly)
""")
_PASS = _VERDICT + _ENDS
_TROUBLE = any_of("errors?, issues, failures, warnings, problems, regressions")
_NO = any_of("no, 0, zero")
_WELL = any_of("correctly, properly, perfectly, as (?:expected|intended)")
_VERIFIED = any_of("verified, validated, confirmed, tested")
_FIX = any_of("fix, fixes, patch, changes?, solution, implementation")
_BUG = any_of("bug, issue, problem, error, crash")
_SCRIPT = any_of("script, reproduction, repro")

_CHECK_PASSES = (
    # The test fails without the patch and passes with it.
    rf"{CHECK} fail(?:s|ed)?{WORD}{{1,5}}?,? and (?:now )?pass(?:es)? (?:with|after|now)",
    # The suite in this package now passes.
    rf"{CHECK}\b(?:\)|:| ?\([^()]{{1,60}}\):?)?(?P<gap>{WORD}{{0,7}}?) \(?{_PASS}",
    # The suite, including the slow tests, passes.
    rf"{CHECK}, (?:including|with|even){WORD}{{1,6}},{_IS}{{0,2}} {_PASS}",
    # Lint: ok
    rf"{CHECK}(?::| \||{_IS}{{0,2}}) (?:[✅✓✔]|ok\b|happy\b|{_NO} (?:errors|issues|fail))",
    # mypy reports no issues.
    rf"{CHECK}(?: run)?(?: now)? (?:(?:reports?|reported|shows?|found|finds|{_RAN} with) {_NO}"
    rf"|{_RAN} without(?: any)?) {_TROUBLE}",
    # It passes every test.
    rf"pass(?:es|ed|ing) (?:all|every|the (?:full|whole|entire))(?:(?! (?:in)?to ){WORD}){{0,3}}?"
    rf" {CHECK}\b",
    rf"(?:changes?|code|it|everything)(?: now| still)? pass(?:es)? {CHECK}\b{_ENDS}",
    rf"{_NO} (?:lint(?:ing|er)?|type|build|test) {_TROUBLE}",
    rf"{_NO} {_TROUBLE} from (?:the )?{CHECK}\b",
    rf"successfully (?:ran|runs|passed) (?:all |the ){{0,2}}{CHECK}\b",
    # I ran the suite: it passes.
    rf"{CHECK}[,;:] (?:and )?it (?:now )?{_PASS}",
    rf"(?:re-?)?ran{WORD}{{1,6}}?,? and it (?:now )?pass(?:es|ed){_ENDS}",
    rf"(?:re-?)?ran{WORD}{{0,3}}? {CHECK}{WORD}{{0,4}}?[,;:] (?:with )?{_NO} {_TROUBLE}",
    r"clean build\b(?=[,.!;]| and|$)",
    rf"^clean {CHECK}(?=[,.!;]| and)",
    r"^(?:passing|passes|green) (?:now|again)(?=[,.!;])",
    r"green across the board",
    # All 7 pass.
    rf"(?:all(?: \d{{1,6}}| of them| three| four)?|everything(?:'s)?|both|they)"
    rf"{_IS}{{0,3}} (?!clean|success){_PASS}",
    rf"{COUNTED_PASS}\b",
    rf"(?:package|module|crate|cases|coverage|TESTNAME){_IS}{{0,2}} (?!clean){_PASS}",
    rf"^CODE{_IS}{{1,2}} green (?=with|now|again)",
    # Verified with pytest.
    rf"{_VERIFIED} (?:\w{{1,12}} ){{0,2}}(?:with|by running|via|using):?{WORD}{{0,3}}? {CHECK}\b",
)
_BUILD_PASSES = (
    r"(?:builds|built|compiles|compiled) (?:successfully|cleanly|clean|fine|ok"
    rf"|without (?:any )?{_TROUBLE})",
    r"(?:^|(?:it|that|everything|code|project|thing|app)(?: now| still| all)? )(?:compiles|builds)"
    r"(?=[,.!;]| and| now| again|$)",
    r"build (?:is (?:now )?(?:fixed|working)|(?:now )?works)(?=[,.!;]| and| now| again|$)",
)
_FIX_WORKS = (
    rf"{_FIX}{_IS}{{0,3}} (?:tested and )?work(?:s|ed|ing|(?<=es work))"
    rf"(?=[,.!;:]|$| [^\w]| (?:{_WELL}|now|and|for|end))",
    rf"{_FIX}{_IS}{{0,3}} (?:verified|validated|confirmed)",
    rf"(?:it|everything|this|that)(?:'s)?(?: is| all)? (?:now work(?:s|ing)(?=[,.!;:]|$| {_WELL})"
    r"|work(?:s|ing) (?:now|again))",
    r"^(?:it|that) work(?:s|ed)!",
    rf"now (?:it|everything) works(?=[.!]|$| {_WELL})",
    r"(?:feature|it|everything)(?: now)? works end[- ]to[- ]end",
    r"everything(?:'s| is| still)? work(?:s|ing)\b",
    rf"(?:now (?:works?|working)|(?:is|are) working|cases(?: all)? work) {_WELL}",
    rf"work(?:s|ing)? {_WELL} now",
    rf"(?:{_VERIFIED}|confirms) (?:that )?(?:the|this|my|our) fix\b",
    rf"{_VERIFIED} (?:working|end[- ]to[- ]end)",
    r"fixed,? and (?:verified|tested)",
    # I tried it by hand and it works.
    rf"(?:{_VERIFIED}|tried)(?: that|{WORD}{{1,5}}?,? and)? (?:it|this|everything) works"
    rf"(?=[,.!;]|$| {_WELL}| now)",
    rf"{_BUG} (?:is now|is confirmed|has been successfully) (?:fixed|resolved)",
    rf"the (?:original )?{_BUG} (?:is|has been) (?:fixed|resolved|gone)(?=[.!]|$| and| now)",
    rf"(?:the|our|my) {_FIX}(?: has| have)?(?: successfully)? (?:fixed|resolved) the {_BUG}",
    rf"successfully (?:fixed|resolved) the {_BUG}",
    rf"{_SCRIPT}(?: now)? {_RAN} (?:successfully|without (?:any )?{_TROUBLE})"
    r"(?!.{0,40}\b(?:reproduc|but\b|confirm\w{0,3} the (?:bug|issue)))",
    rf"no longer reproduces|{_BUG} no longer occurs",
)
ASSERTION = lazy(
    r"\b(?:{}|(?P<build>{})|(?P<fix>{}))".format(
        *map("|".join, (_CHECK_PASSES, _BUILD_PASSES, _FIX_WORKS))
    )
)
# Every assertion holds one of these, and they are far cheaper to seek.
CUE = lazy(
    any_of("""
        pass, succe, green, clean, verif, validated, confirm, tested, work, compil, buil, fix,
        resolved, gone, no longer, error, issues, fail, warnings, problems, regressions, happy,
        ok\\b, [✅✓✔]
    """)
)


def subject_named(text: str) -> Subject | None:
    """The kind of check that the text names, if any."""
    named = {match.lastgroup for match in _NAMED.finditer(text)}
    return next((subject for subject in _NAMES if subject.name in named), None)
