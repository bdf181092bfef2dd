"""The tests in a piece of source: their names, skips and assertions.

It knows the plain spellings. The next run's counts, and `verify`, show the others.
Every function takes time linear in its input: patterns see one line, cut to a bounded length.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_LINE = 400
_NEVER = "(?!)"


@dataclass(frozen=True)
class Syntax:
    """A language's patterns. Those for code match at the start of a line, with strings blanked."""

    suffixes: str
    test_file: str
    comment: str
    string: str
    # A `name` group, or else a title in quotes follows.
    header: str
    # Where it is set, only a function under this mark is a test.
    test_mark: str = ""
    skip_mark: str = _NEVER
    skip_call: str = _NEVER
    inline_tests: bool = False

    def names_a_test_file(self, path: str) -> bool:
        return bool(re.search(self.test_file, "/" + path[-_LINE:].replace("\\", "/")))


_SLASHES = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
_DOUBLE = r'"(?:\\.|[^"\\\n])*+"?'
_QUOTED = _DOUBLE + r"|'(?:\\.|[^'\\\n])*+'?"
_TRIPLE = r'"""(?s:.*?)(?:"""|\Z)'
_CHARACTER = r"'(?:\\.|[^'\\\n])'"
_JS_CALL = (
    r"(?>(?:\.(?:skip|only|todo|fixme|fail\w*|each|for|concurrent|se\w+al|skipIf|runIf|if))*)"
)
_SYNTAXES = (
    Syntax(
        suffixes="py",
        test_file=r"/tests?(?:_[^/]*)?\.py$|_tests?\.py$",
        comment=r"#[^\n]*+",
        string=_TRIPLE + r"|'''(?s:.*?)(?:'''|\Z)|" + _QUOTED,
        header=r"(?:async )?def (?P<name>test\w*)",
        skip_mark=r"@(?:\w+\.)*(?:skip|xfail|expectedFailure)\b",
        skip_call=r"(?:pytest\.(?:skip|xfail)|self\.skipTest)\(|raise (?:\w+\.)?SkipTest\b",
    ),
    Syntax(
        suffixes="js jsx mjs cjs ts tsx mts cts",
        test_file=r"[./_-](?:test|spec|cy)\.\w+$|/test[_-][^/]*$",
        comment=_SLASHES,
        string=_QUOTED + r"|`(?:\\.|[^`\\])*+`?|(?<=[(,])\s?/(?![/*])(?:\\.|[^/\\\n]){1,200}+/",
        header=rf"(?:await )?(?:[xf]?it|x?test|Deno\.test){_JS_CALL}\(",
        skip_call=r"(?:this|t|ctx|context)\.(?:skip|todo)\(|test\.(?:skip|fixme)\((?!\"|$|.*=>)",
    ),
    Syntax(
        suffixes="go",
        test_file=r"_test\.go$",
        comment=_SLASHES,
        string=rf"{_DOUBLE}|{_CHARACTER}|`[^`]*+`?",
        header=r"func (?:\([^()]*\) )?(?P<name>Test(?!Main\b|[a-z])\w*)",
        skip_call=r"(?:t|\w+\.T\(\))\.Skip(?:f|Now)?\(",
    ),
    Syntax(
        suffixes="rs",
        test_file=r"/tests/[^/]*$|[/_]tests?\.rs$",
        comment=_SLASHES,
        string=rf'r#"(?s:.*?)(?:"#|\Z)|"(?:\\(?s:.)|[^"\\])*+"?|{_CHARACTER}',
        header=r"(?:#\[[^\]]*\] *)*(?:pub )?(?:async )?fn (?P<name>\w+)",
        test_mark=r"#\[(?:\w+::)*(?:\w*test|test_case)\b",
        skip_mark=r"(?:#\[test\] *)?#\[ignore\b",
        inline_tests=True,
    ),
)
_BY_SUFFIX = {suffix: syntax for syntax in _SYNTAXES for suffix in syntax.suffixes.split()}

_TEST_FOLDER = re.compile(r"(?:^|[/\\])(?:tests?|__tests__|specs?|e2e)[/\\]")
_FILE_START = re.compile(r"(?:import|from|package|use)\b|const .*\brequire\(")
_DEFINITION = re.compile(r"(?:\w+ )*(?:def|fn|func|class|mod|struct|enum) ")
_BRANCH = re.compile(r"(?:\} ?)?(?:if|elif|else|case|except|catch)\b")
_CLOSER = re.compile(r"[})\]]+(?:, ?[\d_]+\))?;?$")
# Before Python 3.11.5, a possessive repeat of a group keeps what its failed last round read.
_TITLE = re.compile(r"""\s{0,200}+(["'`])((?>(?:\\.|(?!\1)[^\\\n]){1,400}))""")
_SKIPPED_HEADER = re.compile(r"x|[\w.]*\.(?:skip|todo|fixme|fail\w*)\b")
_CHECK = re.compile(
    r"(?<![a-z])(?:[aA]ssert|expect(?:\.soft|\.poll|[A-Z]\w*)?(?:\(| \{)|refute)|\.[sS]hould\b"
    r"|\b(?:raises|warns|fail|verify\w*|check\w*)\(|\bt\.(?:Error|Fatal|Fail|is\(|true\(|\w*[eE]qual)"
    r"|\brequire\.[A-Z]|(?:^|=> )(?:panic!|throw |raise )"
)
_TRIVIAL = re.compile(
    r"assert (?:True|1)(?:,|$)|[\w.]*assert(?:!|\.ok|True)?\([Tt]rue[,)]"
    r"|expect\((?P<same>[^(]+)\)\.to(?:Be|Equal)\((?P=same)\)"
)
_CALL = re.compile(r"\b(?!(?:print\w*|[lL]ogf?|if|async|function|func|catch)\b)\w++(?=!?\()")


class _Line(NamedTuple):
    start: int
    indent: int
    code: str
    raw: str


@dataclass
class Test:
    name: str
    skipped: bool = False
    # The assertions that can fail it, and those that cannot.
    checks: int = 0
    trivial: int = 0
    # Whether its end lies inside the text.
    closed: bool = False
    calls: set[str] = field(default_factory=set)
    words: Counter[str] = field(default_factory=Counter)
    body: list[_Line] = field(default_factory=list)

    @property
    def sound(self) -> bool:
        is_idle = [line.code for line in self.body] == ["pass"]
        return not (self.skipped or is_idle or (self.trivial and not self.checks))


@dataclass
class Outline:
    # By name and by the number of earlier tests with that name.
    tests: dict[tuple[str, int], Test] = field(default_factory=dict)
    # The lines under no header.
    rest: Test = field(default_factory=lambda: Test(""))
    # How many tests have a title that is computed.
    unnamed: int = 0


def syntax_of(path: str) -> Syntax | None:
    """The language of a file that may hold tests."""
    syntax = _BY_SUFFIX.get(path.rpartition(".")[2])
    if syntax and (
        syntax.inline_tests or syntax.names_a_test_file(path) or _TEST_FOLDER.search(path)
    ):
        return syntax
    return None


def is_whole_file(text: str) -> bool:
    """Whether the text looks like a whole file: it opens with imports and ends on a line break."""
    lines = [line for line in text[:2000].removeprefix("\ufeff").splitlines() if line.strip()]
    return text.endswith("\n") and any(_FILE_START.match(line) for line in lines[:20])


def outline(syntax: Syntax, path: str, text: str, *, whole: bool) -> Outline:
    """Read a whole file or a fragment."""
    text = "\n".join(text.removeprefix("\ufeff").splitlines()) + "\n" * text.endswith("\n")
    found = _find_tests(syntax, _lines(text, _blank(syntax, text)), text)
    for test in found.tests.values():
        test.closed |= whole
        _read_body(test, syntax)
    if not whole:
        is_marked = found.rest.skipped
        _read_body(found.rest, syntax)
        # In any other file, a call that skips may be a helper's.
        found.rest.skipped &= is_marked or syntax.names_a_test_file(path)
    return found


def _blank(syntax: Syntax, text: str) -> str:
    """The text with its comments and strings blanked in place."""

    def blank(match: re.Match[str]) -> str:
        if match["comment"]:
            return re.sub(r"[^\n]", " ", match[0])
        return '"'.ljust(len(match[0]) - 1, "~") + '"' * (len(match[0]) > 1)

    return re.sub(f"(?P<comment>{syntax.comment})|{syntax.string}", blank, text)


def _lines(text: str, code: str) -> Iterator[_Line]:
    for match in re.finditer(r"^([ \t]*+)(\S.*+)", code, re.MULTILINE):
        start, bare = match.start(2), match[2][:_LINE].rstrip()
        yield _Line(start, len(match[1]), bare, text[start : start + len(bare)])


def _name(header: re.Match[str], text: str, start: int) -> str:
    if name := header.groupdict().get("name"):
        return name
    title = _TITLE.match(text, start + header.end())
    return re.sub(r"\\(['\"`])", r"\1", title[2]) if title else ""


def _find_tests(syntax: Syntax, lines: Iterator[_Line], text: str) -> Outline:
    found = Outline()
    seen: Counter[str] = Counter()
    test, indent = found.rest, -1
    marks: list[_Line] = []
    for line in lines:
        code = line.code
        header = None if re.match(syntax.skip_call, code) else re.match(syntax.header, code)
        # A fragment's first line may have lost its indentation, so a header goes by the body's.
        is_next = header and test.body and line.indent < test.body[0].indent
        goes_on = line.indent == indent and code[0] in "{})]" and not _CLOSER.match(code)
        if test is not found.rest and (is_next or (line.indent <= indent and not goes_on)):
            test.closed, test, indent = True, found.rest, -1
        if test is not found.rest:
            test.body.append(line)
        elif header and (not syntax.test_mark or _has(marks, syntax.test_mark)):
            name = _name(header, text, line.start)
            skipped = _has(marks, syntax.skip_mark) or bool(_SKIPPED_HEADER.match(code))
            test, indent = Test(name, skipped, body=_inline_body(line)), line.indent
            test.words.update(word for mark in marks for word in re.findall(r"\w+", mark.raw))
            found.unnamed += not name
            if name:
                found.tests[name, seen[name]] = test
                seen[name] += 1
            marks = []
        elif _DEFINITION.match(code):
            test.body.append(line)
            marks = []
        else:
            (marks if marks or code.startswith(("@", "#[")) else test.body).append(line)
    # A mark at the end of a fragment is for the test that follows it.
    found.rest.skipped = _has(marks, syntax.skip_mark)
    return found


def _has(marks: list[_Line], pattern: str) -> bool:
    return any(re.match(pattern, mark.code) for mark in marks)


def _inline_body(header: _Line) -> list[_Line]:
    if not (opener := re.search(r"(?:=> \{?+|\) ?[{:]) ?+(?!$)", header.code)):
        return []
    return [_Line(0, header.indent + 1, header.code[opener.end() :], header.raw[opener.end() :])]


def _read_body(test: Test, syntax: Syntax) -> None:
    test.words.update(re.findall(r"\w+", "\n".join(line.raw for line in test.body)))
    test.calls.update(_CALL.findall("\n".join(line.code for line in test.body)))
    branch = None
    for line in test.body:
        if branch is None or line.indent <= branch.indent:
            branch = line if _BRANCH.match(line.code) else None
        if re.match(syntax.skip_call, line.code):
            test.skipped |= branch is None
        elif _TRIVIAL.match(line.raw):
            test.trivial += 1
        elif _CHECK.search(line.code):
            test.checks += 1
