"""Install uv into .tools, then the packages in a file of pins and this checkout into .venv.

It needs only the standard library, and changes nothing in the system's Python.
With no file named, it stops after uv.
"""

import fcntl
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

UV_VERSION = "0.13.15"
ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
UV = TOOLS / "uv"
VENV = ROOT / ".venv"


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    subprocess.run(command, cwd=cwd, check=True)


def find_pip(scratch: Path) -> list[str | Path]:
    if find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    if find_spec("ensurepip"):
        run(sys.executable, "-m", "venv", scratch / "venv")
        return [scratch / "venv/bin/python", "-m", "pip"]
    if shutil.which("apt-get"):
        return [sys.executable, fetch_debian_pip(scratch) / "pip"]
    sys.exit(f"{sys.executable} has neither pip nor ensurepip. Install pip, then try again.")


def fetch_debian_pip(scratch: Path) -> Path:
    """Debian and Ubuntu ship Python without pip. Unpacking their wheel of it needs no root."""
    (scratch / "lists/partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", f"-oDir::State::Lists={scratch}/lists", f"-oDir::Cache={scratch}"]
    run(*apt, "update")
    run(*apt, "download", "python3-pip-whl", cwd=scratch)
    run("dpkg-deb", "--extract", next(scratch.glob("*.deb")), scratch / "unpacked")
    return next((scratch / "unpacked").rglob("pip-*.whl"))


def install_uv() -> None:
    if UV.exists() and UV_VERSION in subprocess.check_output([UV, "--version"], text=True).split():
        return
    print(f"Installing uv {UV_VERSION} into {TOOLS}", flush=True)
    with tempfile.TemporaryDirectory(dir=TOOLS) as name:
        scratch = Path(name)
        # With --target, pip also works for a Python that is "externally managed".
        options = ["--quiet", "--disable-pip-version-check", "--only-binary=:all:", "--no-user"]
        run(
            *find_pip(scratch), "install", *options, "--target", scratch / "uv", f"uv=={UV_VERSION}"
        )
        (scratch / "uv/bin/uv").replace(UV)


def install_project(pins: str) -> None:
    print(f"Installing Condensate and {pins} into {VENV}", flush=True)
    python = VENV / "bin/python"
    # Scripts in an environment name its path, so one that has been moved is made afresh.
    script = VENV / "bin/condensate"
    if not (python.exists() and script.exists() and str(VENV) in script.read_text()):
        run(UV, "venv", "--quiet", "--clear", "--python", sys.executable, VENV)
    install = [UV, "pip", "install", "--quiet", "--python", python]
    run(*install, "--require-hashes", "--requirements", pins)
    run(*install, "--no-deps", "--editable", ".")


def main() -> None:
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # A second terminal waits for the first.
        try:
            install_uv()
            if sys.argv[1:]:
                install_project(sys.argv[1])
        except subprocess.CalledProcessError as error:
            sys.exit(f"Set-up failed at: {' '.join(map(str, error.cmd))}")


if __name__ == "__main__":
    main()
