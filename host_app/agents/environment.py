"""The variables that an agent starts with."""

from collections.abc import Iterable, Mapping

from guidance_core.engines import ENGINES
from guidance_core.lib import home
from host_app.agents import workspace
from host_app.agents.entries import Agent, Settings
from host_app.threads import Thread

_BASIC = ["PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "COLORTERM", "TMPDIR", "LC_*"]
_PROXIES = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY"]
# They describe the launcher's roost job or its terminal, and would be false for the agent.
_NEVER = """
    PI_JOB_ID PI_JOB_TOKEN PI_JOB_DIR PI_DAEMON_SOCK PI_ROOST_RESTORE
    ROOST_JOB_ID ROOST_JOB_TOKEN ROOST_JOB_DIR ROOST_SOCKET
    TERM TERM_PROGRAM TERM_PROGRAM_VERSION TERM_SESSION_ID TERMINAL_EMULATOR LC_TERMINAL
    LC_TERMINAL_VERSION TMUX TMUX_PANE STY WINDOW WINDOWID COLUMNS LINES PWD OLDPWD SHLVL _ GPG_TTY
    SSH_TTY VTE_VERSION WT_SESSION WT_PROFILE_ID ALACRITTY_WINDOW_ID ALACRITTY_SOCKET
    GHOSTTY_RESOURCES_DIR ZELLIJ ZELLIJ_* VSCODE_* KONSOLE_* ITERM_* KITTY_* WEZTERM_*
""".split()  # noqa: SIM905
# An engine marks its children so. One that saw the marks would act as a part of its parent.
_MARKS = [mark for engine in ENGINES.values() for mark in engine.marks]
_EDITOR_MARKS = [mark for engine in ENGINES.values() for mark in engine.editor_marks]


def build(
    settings: Settings,
    agent: Agent,
    thread: Thread,
    inherited: Mapping[str, str],
    *,
    headless: bool,
) -> dict[str, str]:
    def permitted(variables: Mapping[str, str]) -> dict[str, str]:
        return {
            name: value
            for name, value in variables.items()
            if name in settings.env_allow_list or not _is_among(name, settings.env_deny_list)
        }

    base = _without(inherited, _MARKS + _EDITOR_MARKS)
    if settings.inherit_env:
        base = permitted(workspace.entered(settings.workspace_env, thread.cwd, permitted(base)))
    else:
        base = {
            name: value
            for name, value in base.items()
            if _is_among(name, [*_BASIC, *settings.env_allow_list]) or name.upper() in _PROXIES
        }
    ours = {
        "CONDENSATE_SESSION": thread.session,
        "CONDENSATE_HOME": str(home.home()),
        "CONDENSATE_URL": thread.url,
        "CONDENSATE_TOKEN": thread.token,
        # A headless agent writes to the launcher's own terminal.
        "TERM": inherited.get("TERM", "") if headless else "",
    }
    variables = _without(base | permitted(agent.env), _NEVER)
    return variables | {name: value for name, value in ours.items() if value}


def is_inside_an_agent(variables: Mapping[str, str]) -> bool:
    return any(_is_among(name, _MARKS) for name in variables)


def _without(variables: Mapping[str, str], patterns: list[str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if not _is_among(name, patterns)}


def _is_among(name: str, patterns: Iterable[str]) -> bool:
    return any(
        name.startswith(pattern[:-1]) if pattern.endswith("*") else name == pattern
        for pattern in patterns
    )
