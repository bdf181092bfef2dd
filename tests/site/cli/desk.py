"""A user's machine in a folder: a home, a project, and only the programs that a test installs."""

import os
import shutil

from click.testing import CliRunner

from guidance_core.engines.claude import wiring as claude
from guidance_core.engines.codex import doctor as codex
from guidance_core.engines.gemini import doctor as gemini
from guidance_site.cli import main


class Desk:
    def __init__(self, folder, monkeypatch):
        self.user, self.project, self.bin, self.data = (
            folder / name for name in ("user", "project", "bin", "data")
        )
        for each in (self.user, self.project, self.bin, self.data):
            each.mkdir()
        for program in ("sh", "node", "git"):
            if found := shutil.which(program):
                (self.bin / program).symlink_to(found)
        prefixes = (
            "CONDENSATE_",
            "CLAUDE_",
            "CODEX_",
            "COPILOT_",
            "GEMINI_",
            "XDG_",
            "DATABASE_URL",
        )
        for name in [name for name in os.environ if name.startswith(prefixes)]:
            if not name.startswith("CONDENSATE_TEST_"):
                monkeypatch.delenv(name)
        monkeypatch.setenv("HOME", str(self.user))
        monkeypatch.setenv("PATH", str(self.bin))
        monkeypatch.setenv("CONDENSATE_HOME", str(self.data))
        monkeypatch.setattr(claude, "MANAGED_FOLDER", folder / "managed")
        monkeypatch.setattr(codex, "REQUIREMENTS", folder / "managed/requirements.toml")
        monkeypatch.setattr(gemini, "SYSTEM_FOLDER", folder / "managed")
        monkeypatch.chdir(self.project)

    def install(self, *names, script=""):
        for name in names:
            (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.bin / name).chmod(0o755)

    def run(self, *arguments, status=0, **variables):
        result = CliRunner().invoke(main, arguments, env=variables, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output
