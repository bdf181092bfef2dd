"""Build the packages that tests import as built, once for each version of the source."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from guidance_core.lib.errors import Refused
from guidance_core.verify import disk, sweeping
from guidance_core.verify.copies import Copy
from guidance_core.verify.launching import launch
from guidance_core.verify.projects import Project


@dataclass(frozen=True)
class Builds:
    copy: Copy
    seconds: float
    progress: Callable[[str], None]

    def provide(self, projects: Iterable[Project], version: str, log: Path) -> bool:
        """False if a build failed, and has said why in the log."""
        for project in projects:
            name = hashlib.sha256(os.fsencode(f"{version} {project.folder}")).hexdigest()
            kept, folder = self.copy.scratch / "builds" / name, self.copy.root / project.folder
            if kept.exists():
                self.copy.is_used = True
                shutil.copytree(kept, folder, dirs_exist_ok=True)
            elif folder.is_dir() and not self._build(project, folder, kept, log):
                return False
        return True

    def _build(self, project: Project, folder: Path, kept: Path, log: Path) -> bool:
        self.progress(f"Building {project.folder}")
        marker = self.copy.scratch / "building"
        disk.next_tick(marker)
        try:
            if launch(self.copy, project.build, folder, {}, log, self.seconds):
                return False
        except subprocess.TimeoutExpired:
            raise Refused(
                f"The build of {project.folder} did not end within {self.seconds:g} seconds. "
                "Raise --timeout."
            ) from None
        kept.mkdir(parents=True)
        for file in sweeping.written(folder, marker.stat().st_ctime_ns):
            if file.is_file() and not file.is_symlink():
                (kept / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file, kept / file.relative_to(folder))
        return True
