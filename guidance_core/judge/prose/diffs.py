"""Notice a diff that adds code whose cost can outgrow its input: a regex or a nested loop."""

import re

from guidance_core.lib.text import ESCAPE_CODE

# fmt: off
_CODE_SUFFIXES = frozenset({
    "py", "pyi", "pyx", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte",
    "go", "rs", "java", "kt", "kts", "scala", "groovy", "cs", "fs", "rb", "php", "pl", "pm",
    "c", "h", "cc", "cpp", "cxx", "hpp", "m", "mm", "swift", "ex", "exs", "erl", "lua", "dart",
    "zig", "r", "jl", "sh", "bash",
})
# fmt: on
_STRING_OR_COMMENT = re.compile(
    r"""\"(?:[^"\\]|\\.){0,200}+"|'(?:[^'\\]|\\.){0,200}+'|(?:^|\s)(?:#|//|/\*).*+"""
)
_REGEX = re.compile(
    r"\b(?:re|regex)\.(?:compile|match|fullmatch|search|subn?|split|findall|finditer)\("
    r"|\bregexp\.(?:MustCompile|Compile|Match)|\bReg(?:ex|Exp|exp)(?:Builder)?(?:::new)?\("
    r"|\bRege(?:x|xp)\.(?:new|IsMatch|Match|Matches|Replace|Split|compile)\b|\.toRegex\("
    r"|\bPattern\.(?:compile|matches)\(|\bpreg_(?:match|replace|split)|\bstd::w?regex\b"
    r"|\bregcomp\(|\bNSRegularExpression\(|~r[/{\"]|%r[{(]|=~ {0,2}(?:m|s)?/"
)
# A literal such as /a+/, where a division cannot stand.
_REGEX_LITERAL = re.compile(
    r"(?:[=(,:!&|]|\breturn) {0,2}/(?![/*> ])(?:[^/\\]|\\.){1,200}+/[dgimsuxy]{0,6}+ ?(?:[.,;)]|$)"
)
_LOOP = re.compile(
    r"(?:\w{1,30}: )?(?:(?:for|foreach|while|until)[ (]|async for |(?:loop|do) ?\{)"
    r"|.{0,120}?\.(?:forEach|for_each|each|each_with_index|times)(?: do\b| ?[({])"
)
_COMPREHENSION = re.compile(r"\bfor [\w, ()]{1,60}? in ")
_LONGEST_LINE = 500
_CHARACTERS_READ, _LINES_READ = 300_000, 10_000


def adds_costly_code(diff: str) -> bool:
    """Whether a unified diff's added lines of code hold a regular expression or a nested loop."""
    in_code_file = in_docstring = is_shell = False
    loops: list[int] = []  # The indentation of each loop that is open.
    for line in ESCAPE_CODE.sub("", diff[:_CHARACTERS_READ]).splitlines()[:_LINES_READ]:
        if line.startswith("diff "):
            in_code_file = False
        elif line.startswith("+++ "):
            path = line[4:].partition("\t")[0].strip('" ').lower()
            in_code_file = path.rpartition(".")[2] in _CODE_SUFFIXES and ".min." not in path
            is_shell = path.endswith((".sh", ".bash"))
        if line.startswith(("@@", "+++ ")):
            loops, in_docstring = [], False
            continue
        if not in_code_file or not line.startswith(("+", " ")):
            continue
        text = line[1:_LONGEST_LINE].expandtabs(4)
        if text.count('"""') % 2:
            in_docstring = not in_docstring if line[0] == "+" else False
            text = text.partition('"""')[0] if in_docstring else ""
        elif in_docstring:
            continue
        code = _STRING_OR_COMMENT.sub(_blank, text).strip()
        if not code or code == "{" or code.startswith(("* ", "*/", "-- ")):
            continue
        indent = len(text) - len(text.lstrip())
        while loops and loops[-1] >= indent:
            loops.pop()
        is_loop = bool(_LOOP.match(code))
        depth = len(loops) + max(is_loop, len(_COMPREHENSION.findall(code)))
        has_regex = _REGEX.search(code) or (not is_shell and _REGEX_LITERAL.search(code))
        if line[0] == "+" and (has_regex or (depth > 1 and depth > len(loops))):
            return True
        if is_loop:
            loops.append(indent)
    return False


def _blank(match: re.Match[str]) -> str:
    return '""' if match[0][0] in "\"'" else ""
