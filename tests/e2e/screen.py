"""An agent CLI as a person uses it: interactive, in a tmux server of its own."""

import contextlib
import subprocess
import tempfile
from dataclasses import dataclass

from tests import needs
from tests.e2e.engines import FAKE_KEY, add_settings, claude
from tests.e2e.model import Model, serving
from tests.e2e.rig import PATIENCE_SECONDS, strings
from tests.host.waiting import until


@dataclass
class Screen:
    command: list[str]
    environment: dict[str, str]
    model: Model

    def tmux(self, *arguments):
        return subprocess.check_output([*self.command, *arguments], env=self.environment, text=True)

    @property
    def text(self):
        return self.tmux("capture-pane", "-p", "-J", "-S", "-200").rstrip()

    def shows(self, words, times=1):
        """Waits for them, wherever the screen wraps its lines."""
        until(
            lambda: " ".join(self.text.split()).count(words) >= times,
            lambda: f"No {words!r} in:\n{self.text}",
            PATIENCE_SECONDS,
        )

    def type(self, message):
        self.tmux("send-keys", "-l", message)
        self.shows(f"\u276f {message}")
        self.tmux("send-keys", "Enter")

    @property
    def model_heard(self):
        return "\n".join(strings(self.model.requests))


@contextlib.contextmanager
def in_tmux(agent, arguments, variables, model, url):
    proxy = {"HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1,localhost"}
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        command = [needs.program("tmux"), "-u", "-f", "/dev/null", "-S", f"{folder}/socket"]
        screen = Screen(command, agent.environment | variables | proxy, model)
        window = ("-d", "-x", "120", "-y", "50", "-c", str(agent.project))
        screen.tmux("new-session", *window, str(agent.binary), *arguments)
        try:
            yield screen
        finally:
            print(screen.text)
            screen.tmux("kill-server")


@contextlib.contextmanager
def interactive_claude(agent, steps):
    model = Model("claude", steps, agent.project)
    with serving(model) as url:
        arguments, variables = claude.launch(agent.home, agent.project, url, "")
        known = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [FAKE_KEY]}}
        add_settings(agent.home / ".claude.json", known)
        with in_tmux(agent, arguments[: arguments.index("-p")], variables, model, url) as screen:
            screen.shows("\u276f")
            yield screen
