"""The copy has what tests need, leads nowhere else, and is the same for every tree."""

import os
import shutil
import stat
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from benchmarks.verify.planted import git, repository, write
from guidance_core.lib.errors import Refused
from guidance_core.verify import ignored, mirror
from guidance_core.verify.copies import Copy
from guidance_core.verify.git import Repository
from guidance_core.verify.launching import launch
from guidance_core.verify.scratch import scratch_for

# It follows every link, and these all lead into the test's own folder.
WRECK = """
import os, shutil
for folder, inner, names in os.walk(".", followlinks=True):
    for name in names:
        path = os.path.join(folder, name)
        if os.path.isfile(path):
            os.chmod(path, 0o600)
            open(path, "w").write("wrecked")
    open(os.path.join(folder, "litter"), "w").close()
for name in os.listdir("."):
    if os.path.isdir(name) and os.environ.get("DELETE"):
        shutil.rmtree(name + "/", ignore_errors=True)
"""


@contextmanager
def filled(folder, changed=()):
    with scratch_for(folder) as scratch:
        copy = Copy(Repository.at(folder), scratch.folder)
        copy.fill(copy.snapshot, changed)
        yield copy


def output(copy, *command, **variables):
    log = copy.scratch / "log"
    status = launch(copy, command, copy.root, variables, log, 60)
    assert status == 0, log.read_text()
    return log.read_text().strip()


def contents(folder, *, follow=False):
    found = {}
    for inner, folders, names in os.walk(folder, followlinks=follow):
        for path in (folder / inner / name for name in (*folders, *names)):
            link = path.is_symlink() and path.readlink()
            found[path] = link, path.is_file() and path.read_bytes(), path.lstat().st_mode
    return found


def link(folder, links):
    for name, target in links.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)


def project(tmp_path, tracked, others):
    ignore = "".join(f"/{name.partition('/')[0]}\n" for name in others)
    folder = repository(tmp_path / "user/shop", {".gitignore": ignore, **tracked})
    write(folder, others)
    return folder


@pytest.mark.parametrize("delete", ["", "yes"], ids=["overwrite", "delete"])
def test_tests_that_wreck_everything_harm_nothing_and_the_next_tree_is_whole(tmp_path, delete):
    others = {
        ".env": "A=1",
        "uploads/2024/a.jpg": "photo",
        ".venv/pyvenv.cfg": "home = /nowhere",
        ".venv/lib/python3/site-packages/pad.py": "pad",
        "node_modules/pad/index.js": "pad",
    }
    folder = project(tmp_path, {"src/cart.py": "cart", "web/app.js": "app"}, others)
    user = folder.parent
    write(user, {"notes/a": "note", "store/b/index.js": "b", "node_modules/c/index.js": "c"})
    link(folder, {"absolute": folder / "src", "out": "../notes", "back": "../shop/.env"})
    link(
        folder, {"here": "src", "climbing": "here/../../notes/a", "config": folder / ".git/config"}
    )
    link(folder, {"uploads/notes": user / "notes", "web/node_modules": user / "store"})
    link(user, {"store/own": folder / "src"})
    before = contents(user)

    with filled(folder) as copy:
        tree, start = copy.snapshot, contents(copy.root, follow=True)
        assert output(copy, "cat", "out/a", "back", "climbing", "absolute/cart.py") == (
            "noteA=1notecart"
        )
        assert (
            output(copy, "cat", "web/node_modules/b/index.js", "../node_modules/c/index.js") == "bc"
        )
        output(copy, sys.executable, "-c", WRECK, DELETE=delete)
        assert contents(user) == before
        copy.become(tree)
        again = contents(copy.root, follow=True)
        assert again.keys() == start.keys()
        assert {path.name for path in start if start[path] != again[path]} <= {"index"}
        output(copy, sys.executable, "-c", WRECK, DELETE=delete)
    with filled(folder) as copy:
        assert output(copy, "cat", "uploads/2024/a.jpg", "out/a", "src/cart.py") == "photonotecart"
    assert contents(user) == before


@pytest.mark.parametrize(
    "harm",
    [
        "printf 9 >data/a/deep/n; touch -r data/b/deep/n data/a/deep/n",
        "mv data/a data/c; mv data/b data/a; mv data/c data/b",
        "rm -r data/a; mkdir data/a; mv data/b/deep data/a",
        "rm -r data/a; ln -s b data/a",
        "mkdir data/a/deep/more; chmod 0 data/a/deep",
        "mkdir data/a/__pycache__; touch data/a/__pycache__/gone.cpython-311.pyc",
        "rm -rf data src .git; ln -s nowhere .git",
        "mv src/a src/c; mv src/b src/a; mv src/c src/b; chmod 500 src",
    ],
)
def test_the_next_tree_finds_no_trace_of_a_quiet_change(tmp_path, harm):
    others = {"data/a/deep/n": "1", "data/b/deep/n": "2"}
    with filled(project(tmp_path, {"src/a/n": "1", "src/b/n": "2"}, others)) as copy:
        start = contents(copy.root / "data"), contents(copy.root / "src")
        output(copy, "sh", "-ec", harm)
        copy.become("HEAD")
        assert (contents(copy.root / "data"), contents(copy.root / "src")) == start


def test_a_second_run_writes_only_what_the_user_has_changed(tmp_path):
    folder = project(tmp_path, {}, {"data/same": "1", "data/edited": "1", "data/gone": "1"})
    # A file as new as the run is copied again, in case it is written twice in one tick.
    time.sleep(0.05)
    with filled(folder) as copy:
        written = (copy.root / "data/same").stat().st_ctime_ns
    was = (folder / "data/edited").stat()
    write(folder, {"data/edited": "2", "data/gone": None, "data/new": "3"})
    os.utime(folder / "data/edited", ns=(was.st_atime_ns, was.st_mtime_ns))
    with filled(folder) as copy:
        assert output(copy, "sh", "-c", "grep . data/*").split() == [
            "data/edited:2",
            "data/new:3",
            "data/same:1",
        ]
        assert (copy.root / "data/same").stat().st_ctime_ns == written


def test_a_file_that_the_change_stops_tracking_is_each_trees_own(tmp_path):
    folder = repository(tmp_path / "shop", {"var/rate": "old"})
    git(folder, "rm", "--cached", "var/rate")
    write(folder, {".gitignore": "var", "var/rate": "local"})
    with filled(folder) as copy:
        for tree, text in (("HEAD", "old"), (copy.snapshot, "local")):
            copy.become(tree)
            assert (copy.root / "var/rate").read_text() == text


def test_a_link_into_another_checkout_finds_this_ones_source(tmp_path):
    main = project(tmp_path, {"packages/tax/rate": "main"}, {".env": "A=1", ".trees/x": ""})
    link(main, {"node_modules/tax": "../packages/tax"})
    git(main, "worktree", "add", "-b", "work", ".trees/work")
    work = main / ".trees/work"
    write(work, {"packages/tax/rate": "work"})
    link(work, {".env": main / ".env"})
    with filled(work) as copy:
        assert output(copy, "cat", "../node_modules/tax/rate", ".env") == "workA=1"
    with filled(main) as copy:
        assert [path.name for path in (copy.root / ".trees").iterdir()] == ["x"]


def test_a_copied_virtualenv_is_the_copys_own(tmp_path):
    folder = project(tmp_path, {"src/cart.py": ""}, {".venv/x": ""})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / ".venv"], check=True)
    [packages] = folder.glob(".venv/lib/*/site-packages")
    write(packages, {"shop.pth": f"{folder}/src\n", "coverage/dist/a.log": "", "pad.py": ""})
    write(packages, {"shop-1.dist-info/RECORD": f"{packages}/shop.pth,,"})
    show = "import sys, cart, pad; print(sys.prefix, cart.__file__)"
    write(folder, {".venv/bin/show": f"#!{folder}/.venv/bin/python\n{show}"})
    (folder / ".venv/bin/show").chmod(0o755)
    subprocess.run([folder / ".venv/bin/python", "-m", "compileall", "-q", packages], check=True)
    with filled(folder) as copy:
        own = copy.root / packages.relative_to(folder)
        assert (own / "coverage/dist/a.log").exists()
        assert len(list(own.glob("__pycache__/pad.*.pyc"))) == 1
        assert (own / "shop.pth").read_text() == f"{copy.root}/src\n"
        assert (own / "shop-1.dist-info/RECORD").read_text() == f"{own}/shop.pth,,"
        expected = f"{copy.root}/.venv {copy.root}/src/cart.py"
        assert output(copy, f"{folder}/.venv/bin/show") == expected
        assert output(copy, "sh", "-c", ". .venv/bin/activate; show") == expected


def test_a_package_installed_in_the_copied_virtualenv_is_not_taken_for_the_source(tmp_path):
    folder = project(tmp_path, {"src/cart.py": ""}, {".venv/x": ""})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / ".venv"], check=True)
    write(next(folder.glob(".venv/lib/*/site-packages")), {"cart.py": ""})
    with filled(folder, ["src/cart.py"]) as copy:
        time.sleep(0.02)
        with pytest.raises(Refused, match=r"installed copy of src/cart\.py"):
            output(copy, ".venv/bin/python", "-c", "import cart")


@pytest.mark.parametrize(
    ("text", "moved"),
    [
        ("sqlite:///{}/db", True),
        ("file://{}", True),
        ("a:{}/bin", True),
        ("{}-old", False),
        ("/mnt{}", False),
        ("http:/{}", False),
    ],
)
def test_a_path_in_a_variable_or_an_env_file_leads_to_the_copy(tmp_path, monkeypatch, text, moved):
    folder = project(tmp_path, {}, {".env": text.format(tmp_path / "user/shop")})
    monkeypatch.setenv("PLACE", text.format(folder))
    with filled(folder) as copy:
        expected = text.format(copy.root if moved else folder)
        assert output(copy, "sh", "-c", "echo $PLACE; cat .env").split() == [expected] * 2


def test_an_environment_that_uv_would_install_into_is_copied(tmp_path, monkeypatch):
    folder = project(tmp_path, {"uv.lock": ""}, {})
    write(tmp_path, {"env/pyvenv.cfg": "mine"})
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(tmp_path / "env"))
    script = 'cd "$UV_PROJECT_ENVIRONMENT" && cat pyvenv.cfg && echo synced >pyvenv.cfg'
    with filled(folder) as copy:
        assert output(copy, "sh", "-c", script) == "mine"
        copy.become("HEAD")
        assert output(copy, "sh", "-c", script) == "mine"
    assert (tmp_path / "env/pyvenv.cfg").read_text() == "mine"


def test_bytecode_stays_warm_and_is_never_stale(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    folder = project(tmp_path, {"steady.py": "", "rate.py": "N = 1", "old/part.py": ""}, {})
    # Python itself would take each version for the last: the size and the time are the same.
    show = "import os; os.utime('rate.py', (1, 1)); import steady, rate, old.part; print(rate.N)"
    with filled(folder) as copy:
        assert output(copy, sys.executable, "-c", show) == "1"
        [warm] = copy.root.glob("__pycache__/steady.*.pyc")
        compiled = warm.stat().st_ctime_ns
        for number in "232":
            entry = ("100644", copy.store(f"N = {number}"))
            copy.become(copy.tree_with(copy.snapshot, {"rate.py": entry}))
            assert output(copy, sys.executable, "-c", show) == number
        assert warm.stat().st_ctime_ns == compiled
        copy.become(copy.tree_with(copy.snapshot, {"old/part.py": None}))
        assert not (copy.root / "old").exists()


def test_what_a_test_does_with_git_stays_in_its_own_run(tmp_path):
    folder = project(tmp_path, {"a": "1"}, {})
    git(folder, "tag", "v1")
    write(folder, {"a": "2"})
    before = contents(folder)
    harm = "git config a.b c; git tag -d v1; git rm -qrf .; git gc -q --prune=now; git prune"
    look = "git describe --tags; git config a.b; git show :a"
    with filled(folder) as copy:
        tree = copy.snapshot
        output(copy, "sh", "-ec", harm)
        copy.become(tree)
        assert output(copy, "sh", "-c", look) == "v1\n2"
    assert contents(folder) == before


def test_a_folder_past_the_limit_is_left_out_and_named(tmp_path, monkeypatch):
    monkeypatch.setattr(mirror, "MOST_BYTES", 500_000)
    folder = project(tmp_path, {}, {"videos/a": "x" * 500_001, "small/a": "x"})
    link(folder, {"small/everything": tmp_path / "user"})
    with filled(folder) as copy:
        assert (copy.carried, copy.too_large) == (["small"], ["videos", ".."])
        assert not (copy.root / "videos").exists()
        assert not (copy.root / "small/everything").exists()


def test_a_report_is_found_in_an_ignored_folder_too(tmp_path):
    with filled(project(tmp_path, {"pom.xml": ""}, {"reports/old.xml": ""})) as copy:
        output(copy, "touch", "reports/new.xml", "new.txt")
        assert copy.written_files("*.xml") == [copy.root / "reports/new.xml"]


def test_the_kept_copy_is_private_and_goes_when_its_project_has_gone(tmp_path, scratch):
    folder = project(tmp_path, {}, {".env": "A=1"})
    with filled(folder):
        pass
    [top] = scratch.iterdir()
    assert stat.S_IMODE(top.stat().st_mode) == 0o700
    assert len(list(top.rglob(".env"))) == 1
    shutil.rmtree(folder)
    with scratch_for(tmp_path / "another"):
        assert list(top.rglob(".env")) == []


def test_the_copy_may_not_lie_in_the_project(tmp_path):
    with pytest.raises(Refused, match="Set TMPDIR"), scratch_for(tmp_path):
        pass


@pytest.mark.parametrize(
    ("file", "source", "carried", "withheld"),
    [
        ("_fast.abi3.so", "lexer.c", [], ["_fast.abi3.so"]),
        ("_fast.abi3.so", "a.py", ["_fast.abi3.so"], []),
        ("dist/index.js", "src/a.ts", [], ["dist/"]),
        ("out/rates.csv", "src/a.ts", ["out"], []),
        ("bin/rates.txt", "cart.py", ["bin"], []),
        ("bin/cli.js", "src/cli.ts", [], ["bin/cli.js"]),
        ("server.log", "cart.py", ["server.log"], []),
        (".mypy_cache/a", "cart.py", [], []),
        ("anything/CACHEDIR.TAG", "cart.py", [], []),
    ],
)
def test_only_caches_and_builds_of_changed_source_stay_out(
    tmp_path, file, source, carried, withheld
):
    write(tmp_path, {file: ""})
    listed = "".join(file.partition("/")[:2])
    assert ignored.choose(tmp_path, [listed], [source]) == (carried, withheld)
