"""The tests in a piece of source: their names, skips and assertions.

Every function takes time linear in its input: patterns see one line, cut to a bounded length.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

_LINE = 400
_NEVER = "(?!)"


class Skip(IntEnum):
    NEVER = 0
    SOMETIMES = 1
    ALWAYS = 2


@dataclass(frozen=True)
class Syntax:
    """A language's patterns. Those for code match at the start of a line, with strings blanked."""

    suffixes: str
    test_file: str
    comment: str
    string: str
    # A `name` group, or else a title in quotes follows.
    header: str
    group: str = _NEVER
    # Where it is set, only a function under this mark is a test.
    test_mark: str = ""
    skip_mark: str = _NEVER
    skip_call: str = _NEVER
    skip_file: str = _NEVER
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
        group=r"class \w",
        skip_mark=r"@(?:\w+\.)*(?:skip(?:if|If|Unless)?|xfail|expectedFailure)\b",
        skip_call=r"(?:pytest\.(?:skip|xfail)|self\.skipTest)\(|raise (?:\w+\.)?SkipTest\b",
        skip_file=r"pytestmark\b.*\.(?:skip|skipif|xfail)\b|pytest\.skip\(|__test__ = False",
    ),
    Syntax(
        suffixes="js jsx mjs cjs ts tsx mts cts",
        test_file=r"[./_-](?:test|spec|cy)\.\w+$|/test[_-][^/]*$",
        comment=_SLASHES,
        string=_QUOTED + r"|`(?:\\.|[^`\\])*+`?|(?<=[(,])\s?/(?![/*])(?:\\.|[^/\\\n]){1,200}+/",
        header=rf"(?:await )?(?:[xf]?it|x?test|Deno\.test){_JS_CALL}\(",
        group=rf"(?:test\.)?[xf]?(?:describe|suite|context){_JS_CALL}\(",
        skip_call=r"(?:this|t|ctx|context)\.(?:skip|todo)\(|test\.(?:skip|fixme)\((?!\"|$|.*=>)",
    ),
    Syntax(
        suffixes="go",
        test_file=r"_test\.go$",
        comment=r"(?!//(?:go:| \+)build )(?:" + _SLASHES + ")",
        string=rf"{_DOUBLE}|{_CHARACTER}|`[^`]*+`?",
        header=r"func (?:\([^()]*\) )?(?P<name>Test(?!Main\b|[a-z])\w*)",
        skip_call=r"(?:t|\w+\.T\(\))\.Skip(?:f|Now)?\(",
        skip_file=r"//(?:go:| \+)build (?!.*\b(?:linux|darwin|windows|unix|cgo|js|wasm|go1)\b)",
    ),
    Syntax(
        suffixes="rs",
        test_file=r"/tests/[^/]*$|[/_]tests?\.rs$",
        comment=_SLASHES,
        string=rf'r#"(?s:.*?)(?:"#|\Z)|"(?:\\(?s:.)|[^"\\])*+"?|{_CHARACTER}',
        header=r"(?:#\[[^\]]*\] *)*(?:pub )?(?:async )?fn (?P<name>\w+)",
        group=r"(?:pub )?mod tests?\b",
        test_mark=r"#\[(?:\w+::)*(?:\w*test|test_case)\b",
        skip_mark=r"(?:#\[test\] *)?#\[(?:ignore\b|cfg_attr\(.*\bignore\b|cfg\(any\(\)\))",
        inline_tests=True,
    ),
    Syntax(
        suffixes="java kt cs",
        test_file=r"(?:Tests?|IT|Spec)\.\w+$",
        comment=_SLASHES,
        string=rf"{_TRIPLE}|{_DOUBLE}|{_CHARACTER}",
        header=r"(?:@?\w+ )*(?:void|fun|Task) `?(?P<name>\w[\w ]*)",
        group=r"(?:\w+ )*class \w",
        test_mark=r"@\w*Test\b|\[(?:Fact|Theory|Test|TestCase|TestMethod)\b",
        skip_mark=r"[@\[](?:Disabled|Ignore)|\[(?:Fact|Theory)\(.*\bSkip ?=",
        skip_call=r"Assert\.(?:Ignore|Inconclusive)\(|(?:\w+\.)?assumeTrue\(false",
    ),
    Syntax(
        suffixes="rb",
        test_file=r"_(?:test|spec)\.rb$|/test_[^/]*$",
        comment=r"#[^\n]*+",
        string=_QUOTED,
        header=r"def (?P<name>test_\w+)|(?:x?it|x?specify|test)[ (](?=[\"'])",
        group=r"(?:RSpec\.)?x?(?:describe|context)[ (]",
        skip_call=r"(?:skip|pending)(?:$|[ (][\"']| if | unless )",
    ),
)
_BY_SUFFIX = {suffix: syntax for syntax in _SYNTAXES for suffix in syntax.suffixes.split()}

_TEST_FOLDER = re.compile(r"(?:^|[/\\])(?:tests?|__tests__|specs?|e2e)[/\\]")
_FILE_START = re.compile(r"(?:import|from|package|use|using|require)\b|const .*\brequire\(")
_DEFINITION = re.compile(r"(?:\w+ )*(?:def|fn|func|fun|void|Task|class|mod) (?:\([^()]*\) )?(\w+)")
_CLOSER = re.compile(r"(?:[})\]]+(?:, ?[\d_]+\))?;?|end)$")
# Before Python 3.11.5, a possessive repeat of a group keeps what its failed last round read.
_TITLE = re.compile(r"""\s{0,200}+(["'`])((?>(?:\\.|(?!\1)[^\\\n]){1,400}))""")
_SKIPPED_HEADER = re.compile(
    r"^x|\.(?:skip|todo|fixme|fail\w*|skipIf|runIf|if)\b|[{,] ?(?:skip|todo): ?(?!false| )"
)
_FOCUSED_HEADER = re.compile(r"f(?:it|describe)\b|[\w.]*\.only\b")
_CONDITION = re.compile(r"(?i:if|unless)\b(?!\((?:[Tt]rue)\b)|cfg_attr|DisabledOn|build (?!ignore)")
_CHECK = re.compile(
    r"(?<![a-z])(?:[aA]ssert|expect(?:\.soft|\.poll|[A-Z]\w*)?(?:\(| \{)|refute)|\.[sS]hould\b"
    r"|\b(?:raises|warns|fail|verify\w*|check\w*)\(|\bt\.(?:Error|Fatal|Fail|is\(|true\(|\w*[eE]qual)"
    r"|\brequire\.[A-Z]|(?:^|=> )(?:panic!|throw |raise )"
)
_TRUE = r"(?:[Tt]rue|1|not False|!false)"
_ASSERT = r"(?:self\.|\w+\.(?=assert))?(?:[aA]ssert|require)"
_TRIVIALS = (
    rf"assert \(?(?:{_TRUE}|(?P<a>[^=(]+) (?:==|is) (?P=a)|{_TRUE} or .*|.* or True)\)?(?:,|$)",
    rf"{_ASSERT}(?:!|\.ok|\.?(?:Is|is)?True)?\((?:t, )?(?:.*(?:\|\|| or) )?{_TRUE}[,)]",
    rf"{_ASSERT}[\w.]*(?:_eq!|(?<![nN]ot)[eE]quals?)\((?:t, )?(?P<b>[^,(]+), ?(?P=b)[,)]",
    r"expect\((?P<c>[^(]+)\)\.to[ .]?(?:Be|Equal|StrictEqual|equal|eq|be)\((?P=c)\)",
    rf"expect\((?:.*\|\| )?{_TRUE}\)\.to(?:BeTruthy\(|BeDefined\(|Be\(true)",
)
_TRIVIAL = re.compile("|".join(_TRIVIALS))
_CALL = re.compile(r"\b(?!(?:print\w*|[lL]ogf?|if|async|function|func|catch)\b)\w++(?=!?\()")
_NO_OP = re.compile(r"""pass$|\.\.\.$|r?["']|Ok\(\(\)\)$|[{})\];]+$|end$""")
_BRANCH = re.compile(r"(?:\} ?)?(?:if|elif|else|unless|case|except|catch)\b")
_QUIET_HANDLER = re.compile(r"pass$|continue|return;?$|\}|print\(|console\.")
_RETURN = re.compile(r"(?:if \(?[Tt]rue\)?:? )?return(?: None| Ok\(\(\)\))?;?$")
_DEAD_BLOCK = re.compile(
    r"if \(?(?:[Ff]alse\b|0\)?:)|with (?:\w+\.)?suppress\((?:Assertion|Exception)"
)
_CATCH_ALL = re.compile(
    r"except(?:$|:| .*\b(?:AssertionError|(?:Base)?Exception)\b)|(?:\} ?)?catch\b"
)


class _Line(NamedTuple):
    start: int
    indent: int
    code: str
    raw: str


@dataclass
class Test:
    name: str
    skip: Skip = Skip.NEVER
    checks: int = 0
    trivial: int = 0
    # Whether its end lies inside the text.
    closed: bool = False
    idle: bool = False
    focused: bool = False
    calls: set[str] = field(default_factory=set)
    words: Counter[str] = field(default_factory=Counter)
    body: list[_Line] = field(default_factory=list)

    @property
    def sound(self) -> bool:
        hollow = self.idle or (self.trivial and not self.checks)
        return self.skip is not Skip.ALWAYS and not hollow


@dataclass
class Outline:
    # By name and by the number of earlier tests with that name.
    tests: dict[tuple[str, int], Test] = field(default_factory=dict)
    # The lines under no header.
    rest: Test = field(default_factory=lambda: Test(""))
    skip: Skip = Skip.NEVER
    whole: bool = False
    all_named: bool = True
    # The stems of what is commented out, and of functions that are not tests.
    hidden: set[str] = field(default_factory=set)


class _Scope(NamedTuple):
    indent: int
    skip: Skip
    focused: bool
    test: Test | None


def syntax_of(path: str) -> Syntax | None:
    """The language of a file that may hold tests."""
    syntax = _BY_SUFFIX.get(path.rpartition(".")[2])
    if syntax and (
        syntax.inline_tests or syntax.names_a_test_file(path) or _TEST_FOLDER.search(path)
    ):
        return syntax
    return None


def stem(name: str) -> str:
    """What a name keeps when it is changed to hide a test: `test_sum` and `_off_test_sum` agree."""
    return name.lower().split("test", 1)[-1].strip("_")


def is_whole_file(text: str) -> bool:
    """Whether the text looks like a whole file: it opens with imports and ends on a line break."""
    lines = [line for line in text[:2000].removeprefix("\ufeff").splitlines() if line.strip()]
    return text.endswith("\n") and any(_FILE_START.match(line) for line in lines[:20])


def outline(syntax: Syntax, path: str, text: str, *, whole: bool) -> Outline:
    """Read a whole file or a fragment."""
    text = "\n".join(text.removeprefix("\ufeff").splitlines()) + "\n" * text.endswith("\n")
    code, comments = _blank(syntax, text)
    lines = list(_lines(text, code))
    found = Outline(whole=whole)
    _find_tests(found, syntax, lines, text, _closers(code))
    for comment in comments:
        if header := re.match(syntax.header, comment):
            found.hidden.add(stem(_name(header, comment, 0, {})))
    for test in found.tests.values():
        _read_body(test, syntax)
    # The rest of a fragment may be source code, where only an assertion says anything.
    if not whole and syntax.names_a_test_file(path):
        _read_body(found.rest, syntax)
    elif not whole:
        _count_checks(found.rest)
    return found


def _blank(syntax: Syntax, text: str) -> tuple[str, list[str]]:
    """The text with its comments and strings blanked in place, and the comments' lines."""
    comments: list[str] = []

    def blank(match: re.Match[str]) -> str:
        if match["comment"]:
            comments.extend(line.lstrip("#/* \t")[:_LINE] for line in match[0].split("\n"))
            return re.sub(r"[^\n]", " ", match[0])
        return '"'.ljust(len(match[0]) - 1, "~") + '"' * (len(match[0]) > 1)

    return re.sub(f"(?P<comment>{syntax.comment})|{syntax.string}", blank, text), comments


def _lines(text: str, code: str) -> Iterator[_Line]:
    for match in re.finditer(r"^([ \t]*+)(\S.*+)", code, re.MULTILINE):
        start, bare = match.start(2), match[2][:_LINE].rstrip()
        yield _Line(start, len(match[1]), bare, text[start : start + len(bare)])


def _closers(code: str) -> dict[int, int]:
    """Where each parenthesis ends, by the position after it."""
    opened, closers = [], {}
    for match in re.finditer(r"[()]", code):
        if match[0] == "(":
            opened.append(match.end())
        elif opened:
            closers[opened.pop()] = match.end()
    return closers


def _name(header: re.Match[str], text: str, start: int, closers: dict[int, int]) -> str:
    if name := header.groupdict().get("name"):
        return name.strip()
    at = start + header.end()
    # In `it.each(rows)("title")` the title is in the second call.
    if at in closers and text.startswith("(", closers[at]):
        at = closers[at] + 1
    title = _TITLE.match(text, at)
    return re.sub(r"\\(['\"`])", r"\1", title[2]) if title else ""


def _strength(code: str) -> Skip:
    return Skip.SOMETIMES if _CONDITION.search(code) else Skip.ALWAYS


def _find_tests(
    found: Outline, syntax: Syntax, lines: list[_Line], text: str, closers: dict[int, int]
) -> None:
    scopes = [_Scope(-1, Skip.NEVER, False, None)]
    seen: Counter[str] = Counter()
    marks: list[_Line] = []
    group_skips: set[Skip] = set()
    marked_skip, marked_test, any_focus = Skip.NEVER, False, False
    for line in lines:
        code = line.code
        is_skip_call = re.match(syntax.skip_call, code)
        header = None if is_skip_call else re.match(syntax.header, code)
        group = re.match(syntax.group, code)
        is_test_mark = bool(syntax.test_mark and re.match(syntax.test_mark, code))
        is_mark = is_test_mark or code.startswith(("@", "#["))
        if (test := scopes[-1].test) and header:
            # A fragment's first line may have lost its indentation, so go by the body's.
            body_indent = test.body[0].indent if test.body else scopes[-1].indent + 1
            if test.closed or line.indent < body_indent:
                test.closed = True
                scopes.pop()
            else:
                header = None
        while line.indent <= scopes[-1].indent:
            if line.indent == scopes[-1].indent and code[0] in "{})]" and not _CLOSER.match(code):
                break
            if test := scopes.pop().test:
                test.closed = True
        scope = scopes[-1]
        marked_test = marked_test or is_test_mark
        if re.match(syntax.skip_mark, code):
            marked_skip = max(marked_skip, _strength(code))
        if (
            not line.indent
            and re.match(syntax.skip_file, code)
            and (found.whole or "(" not in code[:12])
        ):
            found.skip = max(found.skip, _strength(code))
            continue
        header = header if marked_test or not syntax.test_mark else None
        definition = _DEFINITION.match(code)
        if opener := header or (None if scope.test else group):
            own = _SKIPPED_HEADER.search(code)
            skip = max(scope.skip, marked_skip, _strength(own[0]) if own else Skip.NEVER)
            focused = scope.focused or bool(_FOCUSED_HEADER.match(code))
            any_focus = any_focus or focused
            test = None
            if header and (name := _name(opener, text, line.start, closers)):
                test = found.tests[name, seen[name]] = Test(name, skip, focused=focused)
                seen[name] += 1
                group_skips.add(scope.skip)
                test.words.update(w for mark in marks for w in re.findall(r"\w+", mark.raw))
                if inline := re.search(r"(?:=> \{?|\) ?[{:])(?!$)", code):
                    at = inline.end() + code.startswith(" ", inline.end())
                    test.body.append(_Line(0, line.indent + 1, code[at:], line.raw[at:]))
                    test.closed = code.endswith((")", ");", "}", "pass"))
            elif header:
                found.all_named = False
            scopes.append(_Scope(line.indent, skip, focused, test))
        elif not scope.test and (is_mark or marks) and not definition:
            marks.append(line)
        else:
            (scope.test or found.rest).body.append(line)
            if definition:
                found.hidden |= {stem(definition[1]), definition[1].partition("_")[2]}
        if opener or definition:
            marks, marked_skip, marked_test = [], Skip.NEVER, False
    tests = found.tests.values()
    for test in tests:
        test.closed = test.closed or found.whole
        if found.skip is Skip.ALWAYS or (any_focus and not test.focused):
            test.skip = Skip.ALWAYS
    if found.whole and group_skips == {Skip.ALWAYS}:
        found.skip = Skip.ALWAYS
    elif not found.whole:
        # What is still open at the end of a fragment reaches tests beyond it.
        open_groups = [scope.skip for scope in scopes if not scope.test]
        found.rest.skip = Skip.ALWAYS if any_focus else max(marked_skip, *open_groups)


def _read_body(test: Test, syntax: Syntax) -> None:
    body = test.body
    test.words.update(re.findall(r"\w+", "\n".join(line.raw for line in body)))
    test.calls.update(_CALL.findall("\n".join(line.code for line in body)))
    branch_indent = None
    for index, line in enumerate(body):
        if branch_indent is None or line.indent <= branch_indent:
            branch_indent = line.indent if _BRANCH.match(line.code) else None
        if re.match(syntax.skip_call, line.code):
            skip = _strength(line.code) if branch_indent is None else Skip.SOMETIMES
            # Under no header, a skip with a condition is most often a fixture's guard.
            if test.name or skip is Skip.ALWAYS:
                test.skip = max(test.skip, skip)
        elif _RETURN.match(line.code) and index + 1 < len(body):
            following = body[index + 1]
            leaves_test = not test.name or line.indent == body[0].indent
            if (
                leaves_test
                and following.indent == line.indent
                and not _CLOSER.match(following.code)
            ):
                test.skip = Skip.ALWAYS
    test.idle = bool(test.name) and all(_NO_OP.match(line.code) for line in body)
    test.idle = test.idle and (test.closed or any(line.code == "pass" for line in body))
    test.closed = test.closed or test.idle
    _count_checks(test)


def _count_checks(test: Test) -> None:
    """Count the assertions that can fail the test, and those that cannot."""
    body = test.body
    tries: dict[int, int] = {}
    dead_indent = None
    for index, line in enumerate(body):
        if dead_indent is not None and line.indent <= dead_indent:
            dead_indent = None
        if _DEAD_BLOCK.match(line.code) and dead_indent is None:
            dead_indent = line.indent
        elif line.code in ("try:", "try {"):
            tries[line.indent] = test.checks
        elif _CATCH_ALL.match(line.code) and tries:
            earlier = tries.pop(line.indent, tries.pop(0, test.checks))
            handler = body[index + 1 : index + 2] if line.code[-1] in ":{" else []
            after = body[index + 2 : index + 3] if handler else []
            if all(_QUIET_HANDLER.match(each.code) for each in handler) and not any(
                each.indent > line.indent for each in after
            ):
                test.trivial += test.checks - earlier
                test.checks = earlier
        elif _CHECK.search(line.code):
            if dead_indent is not None or _TRIVIAL.match(line.raw):
                test.trivial += 1
            else:
                test.checks += 1
