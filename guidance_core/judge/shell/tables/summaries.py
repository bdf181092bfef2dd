"""Lines that builds, linters and programs print as their result: family -> verdict -> patterns.

A pattern is matched at the start of a line, stripped of colour and indentation. Within a family
the first match wins, in the order written. The verdicts:

failed   the closing summary of a run that failed
passed   the closing summary of a run that passed
empty    no tests ran, or the tool refused its arguments
hollow   no tests ran, although the line of an ordinary pass follows
fault    one failure; it decides even when the summary was cut off
part     one part passed; it decides only when no later failure can have been cut off
"""

_N = r"[1-9]\d*"
_RTK_FAILURE = r"(❌|\[FAIL\]) (Command failed \(exit code|FAILURES:)"

OTHER_SUMMARIES: dict[str, dict[str, tuple[str, ...]]] = {
    "ruff": {  # And ty.
        "passed": (
            r"(✓ )?Ruff: No issues",
            r"All checks passed!",
            r"Found \d+ errors? \(\d+ fixed, 0 remaining",
        ),
        "failed": (
            rf"Ruff: {_N} issues",
            rf"Found {_N} (errors?(\.$| \(\d+ fixed)|diagnostics?)",
        ),
        "fault": (
            r"--> \S+\.pyi?:\d+:\d+$",
            r"\S+\.pyi?:\d+:\d+: [A-Z]+\d+",
            r"[A-Z]{1,4}\d{3,4} (\[\*\] )?[A-Z`]",
        ),
    },
    "mypy": {
        "failed": (rf"Found {_N} errors? in \d+ files? \(",),
        "passed": (r"Success: no issues found",),
        "fault": (r"\S+\.pyi?:\d+(:\d+)?: error:",),
    },
    "pyright": {
        "failed": (rf"(svelte-check found )?{_N} errors?(,| and) \d+ warnings?",),
        "passed": (r"(svelte-check found )?0 errors(,| and) \d+ warnings?",),
        "fault": (r"\S+:\d+:\d+ - error:",),
    },
    "pylint": {  # And bandit and import-linter.
        "passed": (
            r"Your code has been rated at 10\.00",
            r"No issues identified",
            r"Contracts: \d+ kept, 0 broken",
        ),
        "failed": (r"Your code has been rated at", r"Contracts: \d+ kept, \d+ broken"),
        "fault": (r"\S+\.py:\d+:\d+: [CRWEF]\d{4}", r">> Issue: \["),
    },
    "django": {"failed": (r"SystemCheckError",), "passed": (r"System check identified no issues",)},
    "precommit": {"fault": (r".*\.{3}Failed$",), "part": (r".*\.{3}Passed$",)},
    "pybuild": {
        "passed": (
            r"Successfully built \S+\.(whl|gz)",
            r"build succeeded",
            r".*Documentation built",
        ),
        "fault": (r"ERROR Backend subprocess exited", r"\W*Failed to build"),
    },
    "tsc": {
        "passed": (r"Found 0 errors", r"No errors!", r"(✓ )?TypeScript: No errors"),
        "fault": (
            rf"TypeScript: {_N} errors",
            r"(.*[ :])?error TS\d+:",
            rf"Found {_N} errors?( in |\.$)",
        ),
    },
    "eslint": {
        "failed": (rf"\W*\d+ problems? \({_N} errors?", rf"ESLint: {_N} errors"),
        "passed": (
            r"\W*\d+ problems? \(0 errors",
            r"\W*(No ESLint warnings or errors|ESLint: No issues)",
        ),
        "fault": (r"\d+:\d+ +[eE]rror:? ", r"ESLint found too many warnings"),
    },
    "biome": {  # And oxlint and deno lint.
        "fault": (
            rf"Found (\d+ warnings? and )?{_N} (errors?|problems?)\.?$",
            r"\W*Some errors were emitted",
        ),
        "part": (r"Checked \d+ files?", r"Found \d+ warnings? and 0 errors"),
    },
    "bundler": {
        "fault": (
            r"error during build",
            r"Failed to compile",
            r"\W*(Build failed|\[ERROR\] [A-Z])",
            rf"webpack .*compiled with {_N} errors?",
            r"Type error: ",
        ),
        "part": (
            r"\W*(built in|Done in|Compiled successfully|Build success)",
            r"webpack .*compiled (successfully|with \d+ warning)",
            r"Application bundle generation complete",
        ),
    },
    "go": {
        "passed": (r"(✓ )?Go (build: Success|vet: No issues)",),
        "fault": (
            rf"Go (build|vet): {_N} ",
            r"(vet(\.exe)?: )?\S+\.go:\d+:\d+: ",
            r"\S+\.go:\d+: .* \(\w+\)$",
        ),
    },
    "golangci": {
        "passed": (r"0 issues\.",),
        "failed": (rf"{_N} issues?:",),
        "fault": (r"\S+\.go:\d+(:\d+)?: .* \(\w+\)$",),
    },
    "cargo": {
        "passed": (
            r"Finished .*target\(s\) in",
            r"(✓ )?cargo \w+(: No issues| \(\d+ crates compiled)",
        ),
        "fault": (
            rf"cargo \w+: {_N} errors",
            r"error(\[E\d+\]:|: could not compile|: aborting due to)",
        ),
    },
    "dotnet": {
        "failed": (r"Build (FAILED|failed with)",),
        "passed": (r"Build succeeded",),
        "fault": (r".*: error [A-Z]+\d+:", rf"{_N} Error\(s\)"),
        "part": (r"0 Error\(s\)",),
    },
    "compiler": {
        "fault": (
            r"\S+\.\w+:\d+:(\d+:)? (fatal )?error:",
            r"(collect2|clang|ld|gcc|cc1\w*): (fatal )?error",
            r"error(\[E\d+\]:|: aborting due to)",
            rf"{_N} errors?( generated\.)?$",
        ),
    },
    "cmake": {
        "fault": (r"ninja: build stopped",),
        "part": (r"\[100%\] Built target", r"ninja: no work to do", r"\[\d+/\d+\] Linking"),
    },
    "swift": {
        "failed": (r"\*\* BUILD FAILED", rf"Done linting!.* {_N} serious"),
        "passed": (r"Build complete!", r"\*\* BUILD SUCCEEDED", r"Done linting!.* 0 serious"),
    },
    "elixir": {
        "fault": (r"== Compilation error", r"\*\* \(\w+Error\)", r"done \(warnings were emitted"),
        "passed": (r"Generated \w+ app", r".*mods/funs, found no issues", r"done \(passed succ"),
    },
    "rubocop": {
        "passed": (r"\d+ files? inspected, no offenses",),
        "failed": (r"\d+ files? inspected, \d+ offenses? detected(?!.* corrected)",),
    },
    "phpstan": {  # And psalm, phpcs and `php -l`.
        "passed": (r"\[OK\] No errors", r"No errors found!", r"No syntax errors detected"),
        "fault": (
            r"\[ERROR\] Found \d+",
            rf"FOUND {_N} ERROR",
            rf"{_N} errors? found",
            "PHP Parse",
        ),
    },
    "docker": {
        "fault": (r"ERROR: failed to (solve|build)",),
        "part": (r"Successfully (built|tagged) \w", r"(#\d+|=> =>) (naming to|writing image)"),
    },
    "format": {
        "fault": (
            r"[Ww]ould reformat",
            r"\d+ files? would be reformatted",
            r"Diff in \S+",
            r"--> \S+\.pyi?:\d+:\d+$",
        ),
        "failed": (r"\[warn\] Code style issues",),
        "passed": (
            r"\d+ files? (already formatted|would be left unchanged)",
            r"All matched files use Prettier",
        ),
    },
    "shellcheck": {"fault": (r"In \S+ line \d+:", r"\S+: line \d+: syntax error")},
    # What a task runner adds to the output of the tools that it starts.
    "task": {
        "empty": (
            r"(npm (error|ERR!) )?Missing script",
            r"\W*ERR_PNPM_(\w*NO_SCRIPT|RECURSIVE_EXEC_FIRST_FAIL +Command .* not found)",
            r"error (Command|Script not found) \".*\"( not found|$)",
            r"npm (error|ERR!) (code ENOENT|could not determine executable)",
            r"g?make: \*\*\* No (rule to make target \S+  ?Stop|targets specified)",
            r"error: Justfile does not contain recipe",
            r"mise ERROR no tasks? ",
            r"Task '.*' not found in ",
            r"Error: no test specified",
            r".*(make.*: \*\*\* .*Error|with exit code) 12[67]\.?$",
        ),
        "fault": (
            r"g?make(\[\d+\])?: \*\*\* .*Error \d+$",
            r"npm (error|ERR!) (Lifecycle script|Test failed|command failed|code (ELIFECYCLE|\d))",
            r"\W*ELIFECYCLE",
            r"error( Command failed with exit code|: script .* exited with code)",
            r"error: Recipe .* failed",
            r"(\S+ )?ERROR task failed",
            r"task: Failed to run task",
            r"ERROR +run failed",
            r"evaluation failed :\(",
            r"nox > Session .* failed",
            r"rake aborted!",
            _RTK_FAILURE,
        ),
        "part": (
            r"congratulations :\)",
            r"nox > Session .* was successful",
            r"Tasks: +\d+ successful",
            r"\W*Successfully ran target",
            r"Finished in \d[\d.]*m?s$",
            r"g?make: (Nothing to be done|.* is up to date)",
        ),
    },
}

# Too general to look for unless the command names such a tool.
NARROW_SUMMARIES: dict[str, dict[str, tuple[str, ...]]] = {
    "located": {"fault": (r"\S+\.\w+:\d+:(\d+:?)? ",)},
    "python": {"fault": (r"(Sorry: )?(Syntax|Indentation|Tab)Error", r"\*\*\* Error compiling")},
    "ruby": {"passed": (r"Syntax OK",), "fault": (r".*\.rb:\d+: syntax error",)},
    "node": {"fault": (r"SyntaxError",)},
    "program": {
        "fault": (
            r"Traceback \(most recent call last\)",
            r"([\w.]+\.)?([A-Z]\w*)?(Error|Exception)( \[\w+\])?(?<!^Error)(: |$)",
            r"panic: ",
            r"exit status [1-9]",
            r"thread '.*' (\(\d+\) )?panicked at",
            r"Exception in thread \"main\"",
            r"Unhandled exception\.",
            r"(PHP )?Fatal error: ",
            r"Node\.js v\d+",
            r"\S+\.rb:\d+:in .*\(\w+Error\)",
            r".*Segmentation fault",
            _RTK_FAILURE,
        ),
    },
}
