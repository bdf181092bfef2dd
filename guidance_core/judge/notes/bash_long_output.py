"""Notice output that is too long to be read.

Why: it fills the context, and the engine may cut out the lines that mattered.
Fires on:  more lines than the profile's `bash_output_lines`, or else the site's limit
Silent on: lines that were asked for: `sed -n 1,600p`, `tail -500`, a source file, a diff
"""

import re

from guidance_core.judge.events import ShellEnd
from guidance_core.judge.moment import Moment, NoteRule
from guidance_core.judge.profile import EVERYWHERE
from guidance_core.lib.text import LEFT_OUT

TEXT = (
    "That command printed {lines} lines, over the limit of {limit}. "
    "Narrow it, or write the output to a file and search that."
)
_TOOK = re.compile(r"\[took [\d.]+ s\]")


def check(moment: Moment) -> str | None:
    if not isinstance(moment.event, ShellEnd):
        return None
    limit = moment.profile.bash_output_lines or moment.site.bash_output_lines
    output = moment.event.output.rstrip("\n")
    is_cut = LEFT_OUT in output
    lines = output.count("\n") + 1 - (LEFT_OUT.count("\n") if is_cut else 0)
    if _TOOK.fullmatch(output, output.rfind("\n") + 1):
        lines -= 1
    if lines <= limit or (moment.command and lines - moment.command.lines_asked_for <= limit):
        return None
    printed = f"at least {lines}" if is_cut or moment.event.end_lost else lines
    return TEXT.format(lines=printed, limit=limit)


def followed(moment: Moment) -> bool | None:
    return True if isinstance(moment.event, ShellEnd) else None


RULE = NoteRule(
    signal="bash_long_output",
    why="A command printed more lines than the limit.",
    following="The next command's output is within the limit.",
    followed=followed,
    switch_help="Ask for a narrower command after very long output.",
    profiles=EVERYWHERE,
    check=check,
)
