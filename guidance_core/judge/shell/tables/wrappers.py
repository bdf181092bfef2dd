"""Programs that run another program: words -> (options that take a value, operands to skip)."""

from guidance_core.judge.shell.tables import names

_UV = (
    "--with --with-requirements --with-editable --python -p --project --directory --extra --group"
    " --package --env-file --from --index --only-group --no-group"
)
_CONTAINER = (
    "-e --env -w --workdir -u --user -v --volume -p --publish --name --network --env-file"
    " --entrypoint --platform --mount -m --memory --cpus"
)
_CONDA = "-n --name -p --prefix --cwd"

WRAPPERS: dict[str, tuple[str, int]] = {
    "env": ("-u --unset -C --chdir", 0),
    "timeout": ("-s --signal -k --kill-after", 1),
    "gtimeout": ("-s --signal -k --kill-after", 1),
    "time": ("-f --format -o --output", 0),
    "nice": ("-n --adjustment", 0),
    "ionice": ("-c -n", 0),
    "taskset": ("", 1),
    "flock": ("-w --timeout -E", 1),
    "sudo": ("-u --user -g --group -D", 0),
    "doas": ("-u", 0),
    "nohup": ("", 0),
    "setsid": ("", 0),
    "exec": ("-a", 0),
    "command": ("", 0),
    "builtin": ("", 0),
    "stdbuf": ("-i -o -e", 0),
    "unbuffer": ("", 0),
    "caffeinate": ("-t", 0),
    "watch": ("-n --interval", 0),
    "xargs": ("-I -n -P -L -d -s -E -a", 0),
    "xvfb-run": ("-s --server-args -n", 0),
    "xcrun": ("--sdk", 0),
    "valgrind": ("", 0),
    "strace": ("-e -o", 0),
    "ssh": ("-i -p -o -l -F -J", 1),
    "direnv exec": ("", 1),
    "mise exec": ("", 0),
    "mise x": ("", 0),
    "asdf exec": ("", 0),
    "devbox run": ("", 0),
    "nix develop": ("", 0),
    "docker exec": (_CONTAINER, 1),
    "docker run": (_CONTAINER, 1),
    "docker compose exec": (_CONTAINER, 1),
    "docker compose run": (_CONTAINER, 1),
    "kubectl exec": ("-n --namespace -c --container", 1),
    # Python
    "uv run": (_UV, 0),
    "uv tool run": (_UV, 0),
    "uvx": (_UV, 0),
    "poetry run": ("", 0),
    "pipenv run": ("", 0),
    "pipx run": ("--spec", 0),
    "pdm run": ("", 0),
    "rye run": ("", 0),
    "hatch run": ("", 0),
    "pixi run": ("-e --environment", 0),
    "pyenv exec": ("", 0),
    "conda run": (_CONDA, 0),
    "mamba run": (_CONDA, 0),
    "micromamba run": (_CONDA, 0),
    "coverage run": ("--source --rcfile --include --omit --data-file", 0),
    # JavaScript
    "npx": ("-p --package -w --workspace", 0),
    "bunx": ("-p --package", 0),
    "bun x": ("", 0),
    "npm exec": ("-p --package -w --workspace", 0),
    "pnpm exec": ("", 0),
    "pnpm dlx": ("", 0),
    "yarn exec": ("", 0),
    "yarn dlx": ("", 0),
    "yarn workspace": ("", 1),
    "yarn workspaces foreach": ("--from --include --exclude -j", 0),
    "yarn workspaces run": ("", 0),
    "corepack": ("", 0),
    "cross-env": ("", 0),
    "dotenv": ("-e -f", 0),
    "nyc": ("--reporter -r", 0),
    "c8": ("--reporter -r", 0),
    # Others
    "go tool": ("", 0),
    "rustup run": ("", 1),
    "bundle exec": ("", 0),
    "rbenv exec": ("", 0),
    "composer exec": ("", 0),
}

# Wrappers that hand their words to a shell, so that one quoted word is a whole script.
SCRIPT_WRAPPERS = frozenset({"ssh", "watch", "flock"})
# Wrappers that start Python when given a script.
PYTHON_WRAPPERS = frozenset({"uv run", "coverage run"})
SHELLS = frozenset({"bash", "sh", "zsh", "dash", "ksh"})
INTERPRETERS = frozenset({"python", "node", "ruby", "perl", "php", "bun", "deno", "tsx", "ts-node"})
GATES = frozenset({"timeout", "gtimeout", "nice", "ionice", "flock", "taskset"})
TIME_LIMITS = frozenset({"timeout", "gtimeout"})

# rtk's own commands that only show something, and the linters that `rtk lint` takes by name.
RTK_READS = names("read smart json log deps env gain discover config")
RTK_LINTERS = names("eslint biome ruff pylint mypy flake8")
# `rtk npm` takes any other word for a script's name.
NPM_COMMANDS = names("run run-script exec test install i ci ls list view root prefix")

ALIASES = {
    "py.test": "pytest",
    "py": "python",
    "pypy": "python",
    "nodejs": "node",
    "gradlew": "gradle",
    "mvnw": "mvn",
    "gmake": "make",
    "gsed": "sed",
    "podman": "docker",
    "bazelisk": "bazel",
    "django-admin": "manage.py",
    "django": "manage.py",
    "jest.js": "jest",
    "eslint.js": "eslint",
    "vitest.mjs": "vitest",
    "mocha.js": "mocha",
    "pip3": "pip",
}

# Options before a subcommand that take a value, as in `git -C path diff`.
GLOBAL_OPTIONS = {
    "git": "-C -c --git-dir --work-tree",
    "gh": "-R --repo",
    "go": "-C",
    "uv": "--directory --project",
    "poetry": "-C --directory -P --project",
    "npm": "--prefix -w --workspace -C --loglevel",
    "pnpm": "--filter -F -C --dir",
    "yarn": "--cwd",
    "bun": "--cwd --filter",
    "cargo": "--manifest-path -Z -C",
    "docker": "-f --file -p --project-name --profile --env-file --context",
    "kubectl": "-n --namespace --context",
}
