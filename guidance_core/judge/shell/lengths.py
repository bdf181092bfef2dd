"""Count the lines of output that a command line asks for."""

import re

from guidance_core.judge.shell.flow import Stage
from guidance_core.judge.shell.invocation import has_flag, operands
from guidance_core.judge.shell.output import line_limit
from guidance_core.judge.shell.traits import shows_diff

# An engine's own tool for reading gives this much of one file.
_DOCUMENT_LINES = 2000
_RANGE = re.compile(r"(?:^|[; ])(\d{1,9}), ?(\+?)(\d{1,9}) ?p")
_AWK_RANGE = re.compile(r"NR ?>=? ?(\d{1,9}) ?&& ?NR ?<=? ?()(\d{1,9})")
_NAMED_FILE = re.compile(r"[^*?$]*\.\w+")
_BULK = re.compile(
    r"(?i)\.(log|txt|out|csv|tsv|json|jsonl|ndjson|xml|html|svg|lock|sum|map|snap|min\.\w+)$|-lock\."
)
_VIEWS = ("gh pr view", "gh issue view", "git show", "git blame")


def lines_asked_for(stages: list[Stage]) -> int:
    asked = [(stage, _asked(stage)) for stage in stages if not stage.sink and not stage.stdout]
    # A loop repeats its range an unknown number of times.
    return sum(max(n, _DOCUMENT_LINES) if n and stage.in_loop else n for stage, n in asked)


def _asked(stage: Stage) -> int:
    name, words = stage.call.name, stage.call.words
    if name in ("head", "tail") and not any(word.startswith("+") for word in words):
        return line_limit(words) * max(1, len(operands(words[1:], ("-n", "-c"))))
    if name == "awk" or (name == "sed" and has_flag(words, "n")):
        ranges = (_AWK_RANGE if name == "awk" else _RANGE).findall(" ".join(words))
        return sum(max(0, int(last) - (0 if by else int(first)) + 1) for first, by, last in ranges)
    if shows_diff(stage) or stage.call.match(_VIEWS):
        return _DOCUMENT_LINES
    if name not in ("cat", "nl", "bat"):
        return 0
    if stage.source:
        return 0 if stage.source.source else _asked(stage.source)
    files = [path for path in operands(words[1:]) if _NAMED_FILE.fullmatch(path)]
    return _DOCUMENT_LINES if files and not any(map(_BULK.search, files)) else 0
