"""Parts of a profile that can be read, but would never do what their author meant.

They are refused when a profile is saved. One that is stored already still loads.
"""

import re
import shlex

from guidance_core.documents.mistakes import Mistake
from guidance_core.judge.profile import Profile
from guidance_core.judge.shell import CHECKS, Ran, read_command
from guidance_core.judge.shell.listed import commands_of

# A tab and a line break are left out: JSON's escapes for them mean the same in a pattern.
STRAY_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_JSON_ESCAPES = {"\b": ("backspace", "b"), "\f": ("form feed", "f")}
_PASTED_MARK = re.compile(r"[$%>*•-] |`")
_CURLY_QUOTE = re.compile(r"(?:^|[ =])[\u2018\u201c\u201e]")


def find(profile: Profile) -> list[Mistake]:
    checks = [
        Mistake(("check_commands", index), f"This would never count as a check. {cause}")
        for index, line in enumerate(profile.check_commands)
        if (cause := _never_counts(line))
    ]
    return checks + [
        Mistake(("notes", index, "pattern"), cause)
        for index, note in enumerate(profile.notes)
        if (cause := _stray_control(note.pattern, is_pattern=True))
    ]


def _never_counts(line: str) -> str:
    if cause := _stray_control(line, is_pattern=False) or _mistyped(line):
        return cause
    command = read_command(line, check_commands=(line,))
    runs = [effect for effect in command.effects("", 0) if isinstance(effect, Ran)]
    if any(run.kind in CHECKS for run in runs):
        hidden = "The rest of the line hides its exit status. List the command alone."
        return hidden if command.masked else ""
    commands = commands_of(line)
    if not commands:
        return "It holds no command."
    if len(commands) > 1:
        return "It is several commands. List each check by itself, or put them in a script."
    if commands[0].background:
        return "It runs in the background, where its result is not seen. Remove the &."
    if command.endless:
        return "It watches for changes, so it never ends."
    if commands[0].call.words[:2] == ("condensate", "verify"):
        # It counts by its verdict.
        return ""
    return "It is not read as a run. Put it in a script, and list that."


def _mistyped(line: str) -> str:
    if mark := _PASTED_MARK.match(line):
        return f'It starts with "{mark[0].strip()}". Write the command alone.'
    try:
        shlex.split(line, comments=True)
    except ValueError:
        return "A quote is not closed, or the line ends with a backslash."
    unquoted = re.sub(r"""'[^']*'|"[^"]*\"""", "", line)
    return 'It has curly quotes. Use straight ones (").' if _CURLY_QUOTE.search(unquoted) else ""


def _stray_control(text: str, *, is_pattern: bool) -> str:
    if not (found := STRAY_CONTROL.search(text)):
        return ""
    what, code = "The pattern" if is_pattern else "It", ord(found[0])
    if found[0] in _JSON_ESCAPES:
        name, letter = _JSON_ESCAPES[found[0]]
        return (
            f"{what} holds a control character, a {name} (U+{code:04X}): that is how JSON reads "
            f"\\{letter}. In JSON, double the backslash: \\\\{letter}."
        )
    cure = f" To match it, write \\x{code:02x}, which in JSON is \\\\x{code:02x}."
    return (
        f"{what} holds the control character U+{code:04X}.{cure if is_pattern else ' Remove it.'}"
    )
