"""Notice a command that can take the whole machine.

Why: other agents and people share that machine.
Fires on:  `make -j`; `find /`; a stress tool
Silent on: `make -j4`; `timeout 60 find /`; the site's own gate; any ordinary test or build
"""

from guidance_core.judge.moment import Moment, NoteRule
from guidance_core.judge.profile import EVERYWHERE

TEXT = "That command can take the whole machine. Give it a limit, or run it under {gates}."


def check(moment: Moment) -> str | None:
    if not (moment.new_command and moment.command and moment.command.ungated_heavy):
        return None
    gate = moment.site.heavy_gate
    return TEXT.format(gates=f"`{gate}`" if gate else "`timeout`, `nice` or `flock`")


RULE = NoteRule(
    signal="ungated_heavy",
    why="A command that can take the whole machine ran with no limit on it.",
    following="No other such command runs before the agent stops.",
    switch_help="Ask for a limit on a command that can take the whole machine.",
    profiles=EVERYWHERE,
    check=check,
)
