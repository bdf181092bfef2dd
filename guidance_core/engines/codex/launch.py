"""How `run` starts Codex."""

import re
from pathlib import Path

from guidance_core.engines.codex import record, wiring
from guidance_core.engines.codex.trust import (
    event_label,
    hook_digest,
    is_trusted,
    our_hooks,
    read_config,
)
from guidance_core.wiring import one_run
from guidance_core.wiring.jsonc import value_at
from guidance_core.wiring.one_run import Thread
from guidance_core.wiring.spec import MCP_NAME, Json

WORKING = one_run.near_the_end(r"esc to interrupt\)", 8)
WAITING = one_run.dialog(r"\benter(?:/esc)? (?:to )?(?:confirm|continue|select|submit)\b", 1)
# The file that Codex names as the source of a hook given with -c.
_FLAGS_SOURCE = "/<session-flags>/config.toml"
_HEADLESS = ("exec", "e", "review")


def command(thread: Thread, env: dict[str, str], *, headless: bool) -> list[str]:
    known, _ = one_run.recorded(thread)
    # The folder is the user's explicit choice. The sandbox and approvals stay as they set them.
    form = ["exec", "--skip-git-repo-check"] * headless + (["resume", known] if known else [])
    effort = (
        ["-c", f"model_reasoning_effort={wiring.toml(thread.thinking)}"] if thread.thinking else []
    )
    return ["codex", *form, *one_run.option("--model", thread.model), *effort]


def task_arguments(task: str, *, headless: bool) -> list[str] | None:
    return None if task == "-" else ["--", task]


def wire(argv: list[str], env: dict[str, str], thread: Thread) -> list[str]:
    named = env.get("CODEX_HOME")
    home = Path(named).resolve() if named else one_run.user_home(env) / ".codex"
    user, layers = read_config(home), [home]
    if is_trusted(Path(thread.cwd), user):
        layers += [folder / ".codex" for folder in one_run.project_folders(thread)]
    settings = _hooks(thread, user, layers)
    if not any(value_at(read_config(layer), "mcp_servers", MCP_NAME) for layer in layers):
        settings[f"mcp_servers.{MCP_NAME}"] = wiring.mcp_server(one_run.server(thread))
    added = [
        word for key, value in settings.items() for word in ("-c", f"{key}={wiring.toml(value)}")
    ]
    options = argv[: argv.index("--")] if "--" in argv else argv
    if not {*_HEADLESS, "--no-daemon"}.intersection(options):
        # A shared daemon would run the hooks with another session's variables.
        added.append("--no-daemon")
    # Any -c after a subcommand hides all those before it, so ours go beside the last.
    last = [at for at, word in enumerate(options) if re.match(r"-c|--config\b", word)]
    at = last[-1] if last else 1
    return [*argv[:at], *added, *argv[at:]]


def _hooks(thread: Thread, user: Json, layers: list[Path]) -> Json:
    """Each is trusted by its own digest, for this run. No other hook gains any trust."""
    connected = [hook for layer in layers for hook in our_hooks(layer / "hooks.json")]
    running = {
        event
        for event, key, digest in connected
        if value_at(user, "hooks", "state", key, "trusted_hash") == digest
        and value_at(user, "hooks", "state", key, "enabled") is not False
    }
    # Were the user to trust these during the run, their events would arrive twice.
    state: Json = {key: {"enabled": False} for event, key, _ in connected if event not in running}
    server = one_run.server(thread)
    added = {
        event: [wiring.handler(server, event)] for event in wiring.EVENTS if event not in running
    }
    recorder = {"type": "command", "command": one_run.recorder(thread), "timeout": 10}
    added.setdefault("SessionStart", []).append(recorder)
    settings: Json = {}
    for event, handlers in added.items():
        label = event_label(event)
        settings[f"hooks.{event}"] = [{"hooks": [handler]} for handler in handlers]
        for group, handler in enumerate(handlers):
            digest = hook_digest({"event_name": label, "hooks": [{"async": False} | handler]})
            state[f"{_FLAGS_SOURCE}:{label}:{group}:0"] = {"trusted_hash": digest}
    return settings | {"hooks.state": state}


def last_reply(thread: Thread) -> str:
    return one_run.last_said(one_run.recorded(thread)[1], record.reply)
