"""The files with which systemd and launchd run `condensate serve` at login."""

import os
import plistlib
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from guidance_core.lib import home
from guidance_core.lib.errors import Refused

UNIT = "condensate.service"
LABEL = "local.condensate"
RESTART_SECONDS = 5
_CLIENT_SETTING = re.compile("CONDENSATE_(URL|TOKEN|SESSION|NEVER_CONTINUE|OFF|TEST_.*)")
# A database's or a webhook's URL holds its password.
_SECRET = re.compile("(?<!_PUBLIC_)URL|KEY|TOKEN|SECRET|PASSWORD")


@dataclass(frozen=True)
class Service:
    command: list[str]
    settings: dict[str, str]
    secrets: dict[str, str] = field(repr=False)

    @classmethod
    def from_environment(cls, host: str, port: int) -> "Service":
        found = {"CONDENSATE_HOME": str(home.home())}
        # A service's own PATH lacks the agents and their tools.
        if folders := [folder for folder in os.get_exec_path() if folder.startswith("/")]:
            found["PATH"] = os.pathsep.join(dict.fromkeys(folders))
        for name, value in sorted(os.environ.items()):
            is_setting = re.fullmatch("CONDENSATE_[A-Z0-9_]+|DATABASE_URL", name)
            if is_setting and (value := value.strip()) and not _CLIENT_SETTING.fullmatch(name):
                # The service starts in another folder.
                is_path = name.endswith("_PATH")
                found.setdefault(name, str(home.expanded(name, value)) if is_path else value)
        for name, value in (found | {"Python's path": sys.executable, "--host": host}).items():
            if not value.isprintable():
                raise Refused(f"{name} holds a character that a service file cannot.")
        serve = ["serve", "--host", host, "--port", str(port)]
        secrets = {name: found.pop(name) for name in list(found) if _SECRET.search(name)}
        return cls([sys.executable, "-P", "-m", "guidance_site", *serve], found, secrets)


class Systemd:
    """A unit's own settings show in `systemctl show`, so secrets get a file of their own."""

    program = "systemctl"
    log = f"journalctl --user -u {UNIT}"

    def __init__(self) -> None:
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.path = config / "systemd/user" / UNIT
        self.secrets_path = home.home() / "service.env"
        self.paths = [self.path, self.secrets_path]

    def render(self, service: Service) -> str:
        command = service.command
        if re.search(r"""["'\\]""", command[0]):
            # systemd refuses these in a program's path, though not in an argument.
            command = ["/bin/sh", "-c", 'exec "$0" "$@"', *command]
        lines = [f"Environment={_word(f'{k}={v}')}" for k, v in service.settings.items()]
        if service.secrets:
            pattern = re.sub(r"([\\*?\[])", r"\\\1", str(self.secrets_path))
            lines.append(f"EnvironmentFile={pattern.replace('%', '%%')}")
        return "\n".join(
            [
                "[Unit]",
                "Description=Condensate",
                "",
                "[Service]",
                # The colon keeps a "$" in a path from being read as a variable.
                f"ExecStart=:{' '.join(map(_word, command))}",
                *lines,
                "# The sign-in link goes to standard output, and must stay out of the journal.",
                "StandardOutput=null",
                "StandardError=journal",
                "# Agents that were started from the console outlive the server.",
                "KillMode=process",
                "Restart=on-failure",
                f"RestartSec={RESTART_SECONDS}",
                "",
                "[Install]",
                "WantedBy=default.target",
                "",
            ]
        )

    def files(self, service: Service) -> dict[Path, str]:
        quoted = {k: re.sub(r'([\\"$`])', r"\\\1", v) for k, v in service.secrets.items()}
        secrets = "".join(f'{name}="{value}"\n' for name, value in quoted.items())
        return ({self.secrets_path: secrets} if secrets else {}) | {self.path: self.render(service)}

    def start(self) -> list[list[str]]:
        return [
            ["--user", "daemon-reload"],
            ["--user", "enable", UNIT],
            ["--user", "restart", UNIT],
        ]

    def stop(self) -> list[str]:
        return ["--user", "disable", "--now", UNIT]


class Launchd:
    """launchd reads no second file, so the installed agent itself holds the secrets."""

    program = "launchctl"

    def __init__(self) -> None:
        self.path = Path.home() / "Library/LaunchAgents" / f"{LABEL}.plist"
        self.paths = [self.path]
        self.log = str(home.home() / "service.log")

    def render(self, service: Service) -> str:
        return self._plist(service.command, service.settings)

    def files(self, service: Service) -> dict[Path, str]:
        return {self.path: self._plist(service.command, service.settings | service.secrets)}

    def _plist(self, command: list[str], settings: dict[str, str]) -> str:
        agent = {
            "Label": LABEL,
            "ProgramArguments": command,
            "EnvironmentVariables": settings,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": RESTART_SECONDS,
            # Else launchd throttles it, and agents wait for each answer.
            "ProcessType": "Interactive",
            # The sign-in link goes to standard output.
            "StandardOutPath": os.devnull,
            "StandardErrorPath": self.log,
        }
        return plistlib.dumps(agent).decode()

    def start(self) -> list[list[str]]:
        return [["bootstrap", f"gui/{os.getuid()}", str(self.path)]]

    def stop(self) -> list[str]:
        return ["bootout", f"gui/{os.getuid()}/{LABEL}"]


def manager() -> Systemd | Launchd:
    managers: dict[str, type[Systemd | Launchd]] = {"linux": Systemd, "darwin": Launchd}
    if sys.platform not in managers:
        raise Refused("This needs systemd or launchd. Have your system run `condensate serve`.")
    return managers[sys.platform]()


def _word(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'
