"""Task runners, and what a task's name says about it."""

from guidance_core.judge.shell.tables import names

# Leading words -> the task that runs when none is named.
TASK_RUNNERS = {
    "npm": "",
    "npm run": "",
    "npm run-script": "",
    "pnpm": "install",
    "pnpm run": "",
    "yarn": "install",
    "yarn run": "",
    "bun": "",
    "bun run": "",
    "deno task": "",
    "node --run": "",
    "turbo": "",
    "turbo run": "",
    "nx": "",
    "lerna run": "",
    "make": "build",
    "ninja": "build",
    "just": "",
    "task": "",
    "mise": "",
    "mise run": "",
    "mage": "",
    "tox": "test",
    "nox": "test",
    "poe": "",
    "rails": "",
    "mix do": "",
    "invoke": "",
    "rake": "test",
    "composer": "",
    "composer run": "",
    "composer run-script": "",
    "cargo make": "build",
    "cargo xtask": "",
    "gradle": "",
    "mvn": "",
    "sbt": "",
    "ant": "build",
    "lein": "",
    "stack": "",
    "cabal": "",
    "xcodebuild": "build",
}

# Runners that take several tasks at once, with the kind of a task that no word below explains.
MANY_TASKS = {
    "make": "build",
    "ninja": "build",
    "xcodebuild": "build",
    "tox": "test",
    "nox": "test",
    "gradle": "program",
    "mvn": "program",
    "sbt": "program",
    "mix do": "program",
    "rake": "program",
    "turbo": "program",
    "turbo run": "program",
    "nx": "program",
}
# Runners whose tasks mean something else than the words below say.
OWN_MEANINGS = {
    "mvn install": "test",
    "mvn package": "test",
    "npm ci": "setup",
    "npm t": "test",
    "npm i": "setup",
    "pnpm i": "setup",
    "bun i": "setup",
}
# Options that take a value for most tools, but none for these.
PLAIN_FLAGS = {
    "pnpm": "-r -w",
    "yarn": "-W -R -p -t",
    "mvn": "-o -e -C -c",
    "gradle": "-m -t -w --parallel",
    "make": "-e -r -R -w -j",
    "rake": "-t",
    "turbo": "--parallel",
}
# Package managers that run a tool of that name when they have no such script.
RUN_TOOLS_TOO = frozenset({"pnpm", "pnpm run", "yarn", "yarn run", "bun", "bun run"})
# Options that send a tool to another folder.
FOLDER_OPTIONS = {
    "bun": "--cwd",
    "cargo": "-C --manifest-path",
    "env": "-C --chdir",
    "go": "-C",
    "jest": "--rootDir",
    "just": "-d --working-directory",
    "make": "-C --directory",
    "mise": "-C --cd",
    "npm": "-C --prefix",
    "npx": "--prefix",
    "pnpm": "-C --dir",
    "poetry": "-C --directory",
    "task": "-d --dir",
    "turbo": "--cwd",
    "uv": "--directory",
    "vitest": "--root --dir",
    "yarn": "--cwd",
}
# Options with which those pick some of a workspace's packages.
PACKAGE_OPTIONS = {
    "bun": "-F --filter",
    "npm": "-w --workspace",
    "npx": "-w --workspace",
    "pnpm": "-F --filter",
    "turbo": "-F --filter --affected",
}
# A test task with any other word in its name, such as `test:unit`, runs a part of the suite.
WHOLE_SUITE_WORDS = names(
    """test tests spec specs check checks ci all full run runtests verify validate coverage cov
    precommit pytest jest vitest once verbose race sh bash py"""
)

# After one of these, a word of `SUBJECTS` says what is checked: `build:server` serves nothing.
LEADING_VERBS = frozenset({"test", "tests", "build", "lint", "typecheck", "check", "compile"})
SUBJECTS = frozenset({"server", "storybook", "preview", "update", "sync", "clean"})

# The first row with a word of the task's name decides: `test:watch` is endless, `lint:fix` fixes.
TASK_WORDS = (
    ("endless", "watch serve server runserver storybook preview bootrun"),
    ("setup", "install uninstall setup deps add remove update upgrade clean init bootstrap sync"),
    ("setup", "prepare"),
    ("fix", "fix"),
    ("types", "typecheck typechecks types type tsc mypy pyright typing"),
    ("lint", "lint lints eslint vet clippy ruff flake8 rubocop checkstyle detekt analyze analyse"),
    ("format", "fmt format prettier spotless tidy"),
    ("test", "test tests spec specs e2e unit unittest integration pytest jest vitest runtests"),
    ("build", "build compile assemble bundle package dist jar"),
    ("test", "check checks ci verify validate coverage cov precommit"),
    ("endless", "dev start"),
    ("program", "run deploy publish release migrate seed generate gen bench benchmark demo up"),
    ("program", "down stop restart logs status shell console reset db migrations"),
    ("setup", "help list ls info view outdated audit why version tasks trust use link config"),
)
