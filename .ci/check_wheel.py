"""Install Condensate outside the checkout, from its wheel and from its git URL, and use each."""

import http.cookiejar
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
UV = shutil.which("uv", path=f"{ROOT / '.tools'}{os.pathsep}{os.environ['PATH']}") or "uv"
PACKAGES = ("guidance_site", "host_app", "ledger_app", "profiles_app", "guidance_core")
PAGES = ("", "profiles_app/session/", "profiles_app/profile/", "host_app/thread/")
# uv's names. The tree-sitter packages have no wheel for Alpine on arm64.
PLATFORMS = (
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-unknown-linux-musl",
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
)


def run(*command: object, **options: object) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    require(result.returncode == 0, f"{command} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def require(holds: object, fault: str) -> None:
    if not holds:
        sys.exit(fault)


def resolve_from_wheels(pins: Path) -> None:
    command = [UV, "pip", "compile", ROOT / "pyproject.toml", "--only-binary", ":all:"]
    command += ["--constraint", pins, "--python-version", "3.11", "--python-platform"]
    for platform in PLATFORMS:
        run(*command, platform, env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "13.0"})
    print(f"It needs no compiler on {', '.join(PLATFORMS)}.")


def build(folder: Path) -> Path:
    run(UV, "build", "--quiet", "--out-dir", folder, ROOT)
    [wheel] = folder.glob("*.whl")
    tracked = run("git", "-C", ROOT, "ls-files", "templates", *PACKAGES).split()
    wanted = {re.sub("^templates/", "guidance_site/templates/", name) for name in tracked}
    missing = wanted - set(zipfile.ZipFile(wheel).namelist())
    require(not missing, f"The wheel lacks {sorted(missing)}")
    return wheel


def own_files(venv: Path) -> dict[Path, float]:
    [site] = venv.glob("lib/*/site-packages")
    return {path: path.stat().st_mtime for name in PACKAGES for path in (site / name).rglob("*")}


def install_and_use(source: str, folder: Path) -> None:
    venv, home = folder / "venv", folder / "home"
    home.mkdir(parents=True)
    run(UV, "venv", "--quiet", "--python", sys.executable, venv)
    pins = ["--constraint", folder.parent / "pins.txt"]
    run(UV, "pip", "install", "--quiet", "--python", venv, *pins, source, cwd=folder)
    # As pip does at install, so that any later write shows.
    for name in PACKAGES:
        run(venv / "bin/python", "-m", "compileall", "-q", *venv.glob(f"lib/*/*/{name}"))
    before = own_files(venv)
    options = {"cwd": home, "env": {"HOME": str(home), "PATH": f"{venv}/bin:/usr/bin:/bin"}}
    with subprocess.Popen(
        ["condensate", "serve", "--port", "0"], stdout=subprocess.PIPE, text=True, **options
    ) as server:
        try:
            link = next((line.split()[-1] for line in server.stdout if "/login/" in line), "")
            require(link, "serve printed no sign-in link.")
            use(link, home, options)
        finally:
            server.terminate()
    verify_a_fix(folder / "shop", options)
    changed = set(own_files(venv).items()) ^ set(before.items())
    require(not changed, f"It wrote inside its own folder: {sorted(changed)}")
    print(f"Installed from {source.rpartition('/')[2]}: it serves, connects and verifies.")


def verify_a_fix(shop: Path, options: dict[str, object]) -> None:
    shop.mkdir()
    options = options | {"cwd": shop}
    (shop / "cart.py").write_text("def total(prices):\n    return max(prices)\n")
    run("git", "init", "--initial-branch=main", **options)
    run("git", "add", ".", **options)
    run("git", "-c", "user.name=CI", "-c", "user.email=ci@localhost", "commit", "-mCart", **options)
    (shop / "cart.py").write_text("def total(prices):\n    return sum(prices)\n")
    (shop / "test_cart.py").write_text(
        "import unittest\nimport cart\n\nclass Cart(unittest.TestCase):\n"
        "    def test_total(self):\n        self.assertEqual(cart.total([1, 2]), 3)\n"
    )
    report = run("condensate", "verify", "--", "python", "-m", "unittest", **options)
    require("Proven: 1 test failed before" in report, f"verify said {report!r}")


def use(link: str, home: Path, options: dict[str, object]) -> None:
    url = link.partition("/login/")[0]
    cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies)
    for _ in range(300):
        try:
            browser.open(f"{url}/healthz").close()
            break
        except OSError:
            time.sleep(0.1)
    require("proof: proven" in run("condensate", "demo", **options), "The demo proved nothing.")
    require(b"demo-bugfix" in browser.open(link).read(), "The console does not show the demo.")
    for page in PAGES:
        html = browser.open(f"{url}/admin/{page}").read().decode()
        assets = re.findall(r'"(/static/[^"]+)"', html)
        require(assets, f"/admin/{page} names no asset.")
        for asset in assets:
            browser.open(url + asset).close()
    require("paths" in json.load(browser.open(f"{url}/api/schema")), "There is no API schema.")
    for engine in ("claude", "codex", "copilot", "gemini", "opencode"):
        run("condensate", "connect", engine, **options)
    [group] = json.loads((home / ".gemini/settings.json").read_text())["hooks"]["BeforeAgent"]
    event = {"session_id": "s", "hook_event_name": "BeforeAgent", "prompt": "profile: bugfix"}
    answer = run("sh", "-c", group["hooks"][0]["command"], input=json.dumps(event), **options)
    require("Show the failure first" in answer, f"The connected hook answered {answer!r}")


with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    # Without their hashes: a git URL has none, and one hash makes them all required.
    pinned = re.findall(r"^(\w[^\\\n]*)", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    (scratch / "pins.txt").write_text("\n".join(pinned))
    resolve_from_wheels(scratch / "pins.txt")
    install_and_use(str(build(scratch / "dist")), scratch / "wheel")
    install_and_use(f"git+{ROOT.as_uri()}", scratch / "git")
