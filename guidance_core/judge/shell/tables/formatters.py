"""Formatters: leading words -> the options that make one write, or "" if it writes unasked."""

from guidance_core.judge.shell.tables import names

FORMATTERS = {
    "black": "",
    "isort": "",
    "pyupgrade": "",
    "ruff format": "",
    "autopep8": "-i --in-place",
    "autoflake": "-i --in-place",
    "yapf": "-i --in-place",
    "prettier": "-w --write",
    "biome format": "--write",
    "deno fmt": "",
    "dprint fmt": "",
    "gofmt": "-w",
    "gofumpt": "-w",
    "goimports": "-w",
    "go fmt": "",
    "golangci-lint fmt": "",
    "cargo fmt": "",
    "rustfmt": "",
    "google-java-format": "-i --replace",
    "dotnet format": "",
    "csharpier": "",
    "php-cs-fixer fix": "",
    "pint": "",
    "phpcbf": "",
    "clang-format": "-i",
    "swiftformat": "",
    "swift format": "-i --in-place",
    "swift-format": "-i --in-place",
    "mix format": "",
    "dart format": "",
    "zig fmt": "",
    "shfmt": "-w",
    "stylua": "",
    "terraform fmt": "",
}

# With one of these a formatter is a linter: it writes nothing, and fails on what it would change.
CHECK_OPTIONS = names(
    """--check -check --check-only --check-formatted --verify-no-changes --dry-run --diff --test
    --lint --list-different"""
)
# With one of these a linter also rewrites files.
FIX_OPTIONS = frozenset({"--fix", "--write", "--apply", "--autocorrect", "--autocorrect-all"})
# Options that mean "fix" or "check" to one program alone.
OWN_FIX_OPTIONS = {
    "rubocop": names("-a -A"),
    "jest": names("-u --updateSnapshot"),
    "vitest": names("-u --update"),
}
OWN_CHECK_OPTIONS = {"prettier": names("-c -l"), "isort": names("-c")}
