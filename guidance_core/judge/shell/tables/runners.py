"""Checks other than tests: leading words -> the family of their lines in `summaries.py`."""

from guidance_core.judge.shell.tables import names

BUILDS = {
    "build": "pybuild",  # python -m build
    "uv build": "pybuild",
    "poetry build": "pybuild",
    "hatch build": "pybuild",
    "setup.py build": "compiler",
    "setup.py build_ext": "compiler",
    "py_compile": "python",
    "compileall": "python",
    "sphinx-build": "pybuild",
    "mkdocs build": "pybuild",
    "vite build": "bundler",
    "next build": "bundler",
    "nuxt build": "bundler",
    "astro build": "bundler",
    "ng build": "bundler",
    "react-scripts build": "bundler",
    "bun build": "bundler",
    "webpack": "bundler",
    "rollup": "bundler",
    "esbuild": "bundler",
    "tsup": "bundler",
    "go build": "go",
    "cargo build": "cargo",
    "cargo b": "cargo",
    "cargo doc": "cargo",
    "rustc": "compiler",
    "javac": "compiler",
    "kotlinc": "compiler",
    "dotnet build": "dotnet",
    "dotnet publish": "dotnet",
    "msbuild": "dotnet",
    "gcc": "compiler",
    "g++": "compiler",
    "cc": "compiler",
    "c++": "compiler",
    "clang": "compiler",
    "clang++": "compiler",
    "cmake --build": "compiler cmake task",
    "meson compile": "compiler cmake task",
    "bazel build": "bazel",
    "swift build": "compiler swift",
    "swiftc": "compiler",
    "mix compile": "elixir",
    "zig build": "compiler",
    "docker build": "docker",
    "docker buildx build": "docker",
    "docker compose build": "docker",
}

LINTERS = {
    "ruff": "ruff",
    "flake8": "located",
    "pyflakes": "located",
    "pycodestyle": "located",
    "pylint": "pylint",
    "bandit": "pylint",
    "lint-imports": "pylint",
    "manage.py check": "django",
    "pre-commit run": "precommit",
    "prek run": "precommit",
    "eslint": "eslint",
    "next lint": "eslint",
    "ng lint": "eslint",
    "stylelint": "eslint",
    "oxlint": "biome",
    "biome check": "biome",
    "biome lint": "biome",
    "biome ci": "biome",
    "deno lint": "biome",
    "node --check": "node",
    "node -c": "node",
    "ruby -c": "ruby",
    "go vet": "go",
    "staticcheck": "go",
    "golangci-lint run": "golangci",
    "cargo clippy": "cargo",
    "ktlint": "located",
    "detekt": "located",
    "rubocop": "rubocop",
    "standardrb": "rubocop",
    "phpcs": "phpstan",
    "php -l": "phpstan",
    "clang-tidy": "compiler",
    "cppcheck": "compiler",
    "swiftlint": "compiler swift",
    "mix credo": "elixir",
    "dart analyze": "dart",
    "flutter analyze": "dart",
    "shellcheck": "shellcheck",
    "actionlint": "located",
    "hadolint": "located",
    "yamllint": "eslint",
    "markdownlint": "located",
    "terraform validate": "compiler",
}

TYPE_CHECKERS = {
    "mypy": "mypy",
    "dmypy run": "mypy",
    "pyright": "pyright",
    "basedpyright": "pyright",
    "ty check": "ruff",
    "pyrefly check": "pyright",
    "tsc": "tsc",
    "tsgo": "tsc",
    "vue-tsc": "tsc",
    "svelte-check": "pyright",
    "deno check": "compiler",
    "flow check": "tsc",
    "cargo check": "cargo",
    "cargo c": "cargo",
    "srb tc": "tsc",
    "phpstan": "phpstan",
    "psalm": "phpstan",
    "mix dialyzer": "elixir",
}

# Families whose tools print nothing when all is well.
SILENT_ON_SUCCESS = frozenset(
    {"go", "golangci", "tsc", "eslint", "located", "compiler", "shellcheck", "python", "node"}
)

# Tools that always have a word for a failure: one line for each way to fail. When a `grep` that
# would keep all of them prints nothing, the run passed.
FAILURE_LINES = {
    "cargo": ("error: could not compile",),
    "tsc": ("error TS",),
    "mypy": (" error: ",),
    "pyright": (" error: ",),
    "compiler": (" error: ",),
    "dotnet": (": error ",),
}

# Options that choose some tests or packages.
FILTER_OPTIONS = names(
    """-k -m -t -g -e -R -L -p -run --run --grep --filter --tests --test --testNamePattern --lf
    --last-failed --testPathPattern --testPathPatterns --test-name-pattern --example --name --tag
    --only --package --lib --doc --spec --onlyChanged --changed --group --testsuite -Dtest -pl
    -only-testing --workspace -w -F"""
)
# Other options whose value is the next word, and so names no test.
VALUE_OPTIONS = names(
    """-n -c -o -j -C -f -W -r --tb --maxfail --config --cov --cov-report --rootdir --timeout
    -timeout -count -tags -parallel -coverprofile --reporter --project --features --target --ignore
    --format --deselect --durations --settings --parallel --jobs --workers --maxWorkers
    --manifest-path --test-dir --configuration --import --require --color --verbosity --prefix --dir
    --cwd --file --directory -scheme -destination -project -workspace -configuration -sdk"""
)
WHOLE_SUITE = frozenset(
    {".", "...", "./...", "//...", "test", "tests", "spec", "src", "run", "check", "discover"}
)
