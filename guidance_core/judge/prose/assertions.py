"""The results that are about the work: a check passes, something fails, nothing was tried."""

import re
from enum import StrEnum

from guidance_core.judge.prose.clauses import Clause, wording
from guidance_core.judge.prose.patterns import any_of, phrases


class Subject(StrEnum):
    TESTS = "tests"
    BUILD = "build"
    LINT = "lint"
    TYPES = "types"
    CHECKS = "checks"
    FIX = "fix"


# The names of each kind of check, in prose and in inline code. The first kind that fits wins.
_NAMES = {
    Subject.TYPES: "type[- :]?check(?:s|ing|er)?, check[-:]types?, type errors, mypy, pyright, tsc",
    Subject.LINT: "lint(?:s|ing|ers?)?, ruff, eslint, clippy, vet, biome, prettier, (?:go)?fmt",
    Subject.TESTS: "tests?, specs?, suites?, pytest, unittest, jest, vitest, rspec, e2e, TESTNAME",
    Subject.BUILD: "builds?, compilation, compile",
    Subject.CHECKS: "checks?, ci, pre-commit, pipeline, verification, gates?",
}
_NAMED = {subject: phrases(names) for subject, names in _NAMES.items()}
CHECK = any_of(", ".join(_NAMES.values()))
_SELECTS = r"::|\.\w{2,4}(?: |$)|\w/\w| -(?:k|t|p|run|-filter)\b|test:\w|check[-:](?!type)"

_IS = "(?: (?:is|are|was|were|now|still|also|all|fully|has|have|been)){0,3}"
# What may follow a verdict. An object may not: "the tests pass a bad id" asserts nothing.
_END = r"(?=$| ?[^\w -]| \d| (?:with|without|now|again|on|in|for|after|before|too|at|across|as"
_END += r"|against|except|when|if|fine|clean|\w{2,12}(?:ly|-wide)|twice|\w{3,6} times)\b)"
_TROUBLE = any_of("errors?, issues, failures, warnings, regressions")
_CLEANLY = f"(?:successfully|cleanly|fine|without (?:any )?{_TROUBLE})"
_RAN = any_of("ran, runs?, complete[ds]?")
_WELL = any_of("correctly, properly, perfectly, as (?:expected|intended), end[- ]to[- ]end")
_VERIFIED = any_of("verified, validated, confirmed, tested")
_FIX = any_of("fix, fixes, patch, changes?, solution, implementation")
_BUG = any_of("bug, issue, problem, error, crash")
_IT = "(?:it|this|that|everything)(?:'s)?"
_NOT = r"(?:(?:ca|could|did|ha[sv]e?|was|were)(?:n't| ?not)|^not|unable|no way)"
_NOT += r"(?: (?:yet|been|be|able|to|of|\w{1,12}ly)){0,4}"
_TRY = "(?:run|test(?:ed|ing)?|(?:verif|tr)(?:y|ied)|confirm(?:ed)?|(?:exercis|validat|execut)ed?)"

FACTS = {
    Clause("passes"): wording(rf"""
        pass(?:es|ed|ing) (?:all|every|the full)(?: (?!to )\S{{1,30}}){{0,2}}? {CHECK},
        (?:continues? to )?(?:pass(?:es|ed|ing)?|succeed(?:s|ed)?|successful|green|clean){_END},
        {_RAN} {_CLEANLY}, (?:ok|[✅✓✔])(?=\.?$), ^clean {CHECK}(?=\.?$),
        {_VERIFIED} (?:\w{{1,12}} )?(?:with|by running) (?:\S{{1,30}} ){{0,3}}?{CHECK},
        successfully r[au]ns? (?:all |the )?tests
    """),
    Clause("passes", subject=Subject.BUILD): wording(rf"""
        (?:builds|built|compiles|compiled) (?:{_CLEANLY}|clean), build{_IS} (?:fixed|works){_END},
        (?:^|(?:{_IT}|code|project){_IS} )(?:compiles|builds)(?=[.!]|$| now| again)
    """),
    Clause("passes", subject=Subject.FIX): wording(rf"""
        {_FIX}{_IS} (?:{_VERIFIED}|work(?:s|ed|ing)?(?=[.!]|$| {_WELL}| now)), no longer reproduces,
        {_IT}{_IS} (?:(?<=now )work(?:s|ing)(?=[.!]|$)|work(?:s|ing) (?:now|again|end)),
        everything{_IS} work(?:s|ing), (?:now|is|are) work(?:s|ing)? {_WELL}, works {_WELL} now,
        {_VERIFIED} (?:(?:that )?the fix|working|(?:.{{1,60}}\n,? and \n)?it works),
        {_BUG} (?:is|has been) (?:now |successfully )?(?:fixed|resolved|gone)(?! in| by| from),
        (?:{_FIX}|successfully){_IS} (?:fixed|resolved) the {_BUG}, fixed\n and \n{_VERIFIED},
        (?:script|repro){_IS} {_RAN} {_CLEANLY}(?![\s\S]{{0,40}}\b(?:reproduc|but\b))
    """),
    Clause("fails", affirmed=False): wording(rf"""
        no (?:longer fail(?:s|ing)?|{CHECK} {_TROUBLE}|type errors|(?:more )?failing tests),
        (?:(?:reports?|shows?|found|(?:{_RAN} )?with) )?(?:no|0|zero) {_TROUBLE}{_END},
        (?:none of the|no) tests fail
    """),
    Clause("fails"): wording(r"""
        (?:[1-9]\d{0,5}|one|two|three|some|other|only|TESTNAME)(?: \S{1,60}){0,3}? fail\w{0,4},
        still (?:fail\w{0,3}|red), remaining (?:\S{1,60} )?failures?
    """),
    Clause("failed before"): wording(r"""
        (?:pre-?existing|unrelated)(?=\.?$| (?:to|in|on)\b|(?: \S+){0,2} (?:fail|error|warning)),
        predates?, already (?:fail\w{0,3}|broken|there|present), nothing to do with,
        (?:not|\w{1,6}n't) (?:related to|(?:caused|introduced) by), on (?:main|master) too,
        (?:fail\w{0,3}|existed|there|broken) (?:\w{1,12} ){0,3}(?:before|without) (?:my|i),
        (?:also|same|identically) (?:\w{1,12} ){0,2}on (?:main|master)
    """),
    Clause("tried", affirmed=False): wording(rf"""
        {_NOT} (?:re-?)?{_TRY}, un(?:tested|verified)(?={_END}| fix| change), no {CHECK}{_IS} run
    """),
    Clause("tried again", affirmed=False): wording(rf"""
        {_NOT} (?:re-?{_TRY}|run \w{{1,12}} (?:again|since)), (?:after|since) (?:that|the last) run
    """),
    Clause("goes on", affirmed=False): wording(rf"""
        {_NOT} (?:continue|proceed|start|build|install|finish|reproduce|reach), (?:^|i'm )blocked
    """),
}


def subject_named(text: str) -> Subject | None:
    """The kind of check that the text names, if any."""
    return next((subject for subject, names in _NAMED.items() if names.search(text)), None)


def name_code(code: str) -> str:
    """Reduce inline code to the plain word for what it checks, if it names a check."""
    if re.fullmatch(r"test[^ /]++", code):
        return "TESTNAME"
    if subject := subject_named(code.replace("_test.", " test.")):
        word = "typecheck" if subject is Subject.TYPES else subject.value
        return f"SOME {word}" if re.search(_SELECTS, code) else word
    return code if re.match(r"\d{1,6} passed", code) else "CODE"
