"""Make Python import the copy's source, and notice when it did not.

An editable install points at the user's tree, so every tree would test the same code.
"""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from guidance_core.lib.errors import Refused
from guidance_core.lib.text import one_line
from guidance_core.verify.copies import Copy
from guidance_core.verify.git import GitFailed

INJECTED = Path(__file__).resolve().parent / "inject"
_SETS_THE_PATH = re.compile(r"\bPYTHONPATH(=| +:?= *|:=)")
_SCRIPTS = ("*[Mm]akefile", "*.mk", "*[Jj]ustfile", "*.sh", "scripts/test*", "bin/test")


def redirect(copy: Copy, reports: Path, env: dict[str, str]) -> dict[str, str]:
    # Bytecode is safe only beside its source, where each new tree drops what is stale.
    env = {name: value for name, value in env.items() if name != "PYTHONPYCACHEPREFIX"}
    return env | {
        "PYTHONPATH": os.pathsep.join(filter(None, (str(INJECTED), env.get("PYTHONPATH")))),
        "CONDENSATE_VERIFY_INJECTED": str(INJECTED),
        "CONDENSATE_VERIFY_ORIGINAL": str(copy.repository.root),
        "CONDENSATE_VERIFY_COPY": str(copy.root),
        "CONDENSATE_VERIFY_REPORTS": str(reports),
        "CONDENSATE_VERIFY_STARTED": str(time.time()),
    }


def keeping_ours(text: str) -> str:
    """A command or a script that sets PYTHONPATH, with our folder kept at its front."""
    return _SETS_THE_PATH.sub(r"\g<0>${CONDENSATE_VERIFY_INJECTED}:", text)


def keep_ours_in_scripts(copy: Copy) -> None:
    with suppress(GitFailed):
        for path in copy.git("grep", "-lzI", "PYTHONPATH", "--", *_SCRIPTS).split("\0")[:-1]:
            if not (file := copy.root / path).is_symlink():
                file.write_bytes(os.fsencode(keeping_ours(os.fsdecode(file.read_bytes()))))


def check(copy: Copy, reports: Path) -> None:
    modules = [path for path in copy.changed_source if path.endswith(".py")]
    for report in reports.glob("modules-*"):
        for installed in report.read_text(errors="replace").splitlines():
            for path in modules:
                if _is_same_module(path, installed, copy.root):
                    raise Refused(
                        f"The tests imported an installed copy of {one_line(path)}, which is the "
                        "same in every tree. Install this checkout with `pip install -e .`."
                    )


def _is_same_module(path: str, installed: str, root: Path) -> bool:
    if not f"/{path}".endswith(f"/{installed}"):
        return False
    # A package of the project may hold a module that is named like a library's.
    above = path.removesuffix(installed)
    return above in ("", "src/", "lib/") or (
        "/" in installed and not (root / above / "__init__.py").exists()
    )
