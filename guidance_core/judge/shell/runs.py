"""Decide what kind of run an invocation is, if it is one."""

import re
from dataclasses import dataclass, field, replace
from itertools import dropwhile, pairwise

from guidance_core.judge.shell.effects import CHECKS, RunKind
from guidance_core.judge.shell.invocation import Invocation, operands, unwrap
from guidance_core.judge.shell.runners import RUNNERS
from guidance_core.judge.shell.tables import formatters, programs, runners, tasks, wrappers
from guidance_core.judge.shell.tables import names as names_in

ANY_FAMILY = "*"

_COMMANDS = {name: names_in(runner.commands, ",") - {""} for name, runner in RUNNERS.items()}
_TESTS = {
    command: " ".join(name for name, own in _COMMANDS.items() if command in own)
    for commands in _COMMANDS.values()
    for command in commands
}
_RUNNERS = {
    key: (kind, tuple(families.split()))
    for kind, table in (
        (RunKind.TEST, _TESTS),
        (RunKind.BUILD, runners.BUILDS),
        (RunKind.LINT, runners.LINTERS),
        (RunKind.TYPES, runners.TYPE_CHECKERS),
    )
    for key, families in table.items()
}
_KNOWN = frozenset().union(
    _RUNNERS,
    formatters.FORMATTERS,
    tasks.TASK_RUNNERS,
    programs.NOT_RUNS,
    programs.SETUP,
    programs.ENDLESS,
)
_TASK_WORDS = [(meaning, frozenset(words.split())) for meaning, words in tasks.TASK_WORDS]
_TASK_PRIORITY = ("endless", "test", "types", "lint", "fix", "build", "format", "program", "setup")
_NAME_PART = re.compile(r"[A-Z]?[a-z][a-z0-9]*|[A-Z]+")
_VALUE_OPTIONS = runners.VALUE_OPTIONS | runners.FILTER_OPTIONS
_VERBOSITY = re.compile(
    r"-[vqs]+|--(verbose|quiet|silent|no-header|no-colou?r|nocapture)|-r[aAfE]"
    r"|--(tb|colou?r|reporter|verbosity)=.*|-count=1"
)
# These change how soon a check stops or how it prints, but not what it covers.
_MANNER = re.compile(
    r"-[vqsx]+|--?(exitfirst|bail|fail-?fast|no-fail-fast|showlocals|disable-warnings)(=\d+)?"
    r"|--(maxfail|durations|capture|test-reporter)=.*|--(no-capture|show-output)"
    r"|-r[fEsxXpPaAN]+|--"
)
_MANNER_WITH_VALUE = re.compile(r"--(tb|maxfail|durations|reporter|test-reporter|verbosity)")
_ARGUMENTS_VARIABLE = re.compile(r"\w*(ARGS|OPTS|FLAGS)=")
_CHOOSING_VARIABLE = re.compile(r"(?i)(\w+_)?(tests?|pkgs?|packages?|filter|run|files?|spec|t|k)=")
_QUOTED_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|(\S+)""")
_SCRIPT = re.compile(r"\.(py|sh|bash|[cm]?[jt]s|rb|pl|php)$")
# A cmdlet such as `Select-Object`, or a variable being set. `Invoke-` and `Start-` run things.
_POWERSHELL_HOUSEKEEPING = re.compile(
    r"(?!Invoke-|Start-)[A-Z][a-z]+(To|From|Each)?-[A-Z]\w+$|\$env:"
)
_RUBY_TEST = re.compile(r"_(test|spec)\.rb$|test/test_\w+\.rb$")
_TEST_SCRIPT = re.compile(
    r"(run[_-]?)?((all|unit|integration|e2e)[_-])?(tests?|checks?|lint|build|ci)"
    r"([_-](all|unit|integration|e2e)(?=\.sh))?(\.(sh|bash|py))?"
)


@dataclass(frozen=True)
class Run:
    kind: RunKind
    families: tuple[str, ...] = ()  # Whose summary lines to look for.
    narrowed: bool = False
    rewrites: bool = False  # It formats or fixes files.
    endless: bool = False
    arguments: tuple[str, ...] = field(default=(), repr=False)  # Those that reach the tool itself.
    is_variant: bool = False  # A task for a part of the suite, such as `test:unit`.
    verifies: bool = False  # It is `condensate verify`, which counts only by its verdict.

    @property
    def is_task(self) -> bool:
        """Whether the command leaves open which tools it starts."""
        return ANY_FAMILY in self.families


def read_run(call: Invocation, listed: int = 0) -> Run | None:
    """`listed` is how many of its leading words are one of the profile's extra checks."""
    if not call.name or (_POWERSHELL_HOUSEKEEPING.match(call.path) and not listed):
        return None
    if call.words[:2] == ("condensate", "verify"):
        return Run(RunKind.SETUP, verifies={"-h", "--help"}.isdisjoint(call.words))
    key = call.match(_KNOWN)
    if listed:
        task = Run(RunKind.TEST, (ANY_FAMILY,), arguments=call.words[listed:])
        run = _known(call, key) if key in _RUNNERS else task
        run = replace(run, kind=RunKind.TEST)
    elif key in programs.NOT_RUNS and not _is_own_script(call):
        return None
    elif key and not _is_own_script(call):
        run = _known(call, key)
    else:
        run = _script(call)
    # An option such as `--dry-run` that the profile lists is part of the check.
    if only_describes(call) and (
        not listed or only_describes(replace(call, words=(call.name, *call.words[listed:])))
    ):
        return run if run.kind is RunKind.LINT and "--dry-run" in call.words else Run(RunKind.SETUP)
    if _watches(call):
        return Run(RunKind.SETUP, endless=True)
    return run


def only_describes(call: Invocation) -> bool:
    """Whether the program is asked about itself or its work, and does none."""
    arguments = call.words[1:]
    if arguments in (("-V",), ("-h",)) or not programs.INFO_OPTIONS.isdisjoint(arguments):
        return True
    if arguments == ("-v",) and call.name in programs.VERSION_BY_LONE_V:
        return True
    # What follows `--` is for another program.
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    return not programs.OWN_INFO_OPTIONS.get(call.name, frozenset()).isdisjoint(own)


def signature(call: Invocation, run: Run, stdin: str) -> str:
    """The same text for two spellings of one run."""
    words = [word for word in call.words if not _VERBOSITY.fullmatch(word)]
    if call.name in ("pnpm", "yarn", "bun") and run.kind in CHECKS and not run.is_task:
        tool = unwrap(words[2:] if words[1:2] == ["run"] else words[1:])
        words = list(tool.words) if tool.match(_RUNNERS) else words
    if run.kind in CHECKS and call.name != "gradle":
        words = [
            word
            for previous, word in pairwise(["", *words])
            if not (_MANNER.fullmatch(word) or _MANNER_WITH_VALUE.fullmatch(word))
            and not _MANNER_WITH_VALUE.fullmatch(previous)
        ] or words
    if words[:1] == ["vitest"]:
        words = [word for word in words if word not in ("run", "--run")]
    elif call.name in ("npm", "pnpm", "yarn") and words[1:2] in (["run"], ["run-script"]):
        del words[1]
    elif call.name in wrappers.INTERPRETERS | wrappers.SHELLS:
        script = list(dropwhile(lambda word: word in ("-u", "-B", "run"), words[1:]))
        words = script if script and _SCRIPT.search(script[0]) else words
    elif _SCRIPT.search(call.name) and not call.match(_KNOWN):
        words[:1] = [call.path]
    words = [word.removeprefix("./").rstrip("/") or word for word in words]
    return " ".join([*words, stdin] if stdin else words)


def chooses_tests(assignment: str) -> bool:
    """Whether a variable's name says that it may pick what runs, or pass on options."""
    return bool(_ARGUMENTS_VARIABLE.match(assignment) or _CHOOSING_VARIABLE.match(assignment))


def _is_own_script(call: Invocation) -> bool:
    """`./test` and `scripts/build` are the project's, whatever else has that name."""
    is_relative = "/" in call.path and not call.path.startswith("/")
    return is_relative and call.name in ("test", "build", "install", "fmt", "serve", "task")


def _watches(call: Invocation) -> bool:
    if call.name in ("tsc", "webpack", "rollup") and "-w" in call.words:
        return True
    return "--watch" in call.words or "--watchAll" in call.words


def _known(call: Invocation, key: str) -> Run:
    arguments = call.after(key)
    if key in _RUNNERS:
        kind, families = _RUNNERS[key]
        if kind is RunKind.TEST and ("--no-run" in arguments or call.head[1:] == ("test", "-c")):
            return Run(RunKind.BUILD, ("cargo", "go"))
        fixes = kind is RunKind.LINT and not formatters.FIX_OPTIONS.isdisjoint(arguments)
        fixes = fixes or not formatters.OWN_FIX_OPTIONS.get(key, frozenset()).isdisjoint(arguments)
        return Run(kind, families, _is_narrowed(arguments), rewrites=fixes, arguments=arguments)
    if key in formatters.FORMATTERS:
        checking = formatters.CHECK_OPTIONS | formatters.OWN_CHECK_OPTIONS.get(key, frozenset())
        if not checking.isdisjoint(arguments) and "--write" not in arguments:
            return Run(RunKind.LINT, ("format",), _is_narrowed(arguments), arguments=arguments)
        options = formatters.FORMATTERS[key].split()
        return Run(RunKind.SETUP, rewrites=not options or any(o in arguments for o in options))
    if key in tasks.TASK_RUNNERS:
        return _task(call, key)
    if key in programs.ENDLESS:
        return Run(RunKind.PROGRAM, ("program",), endless=True)
    return Run(RunKind.SETUP)


def _task(call: Invocation, key: str) -> Run:
    arguments = call.after(key)
    value_options = (_VALUE_OPTIONS | {"-x"}) - set(tasks.PLAIN_FLAGS.get(call.name, "").split())
    if key in ("tox", "nox", "nx"):
        value_options -= {"-e", "-t", "--target"}
    names = [w for w in operands(arguments, value_options) if "=" not in w and not w.isdigit()]
    if key in tasks.RUN_TOOLS_TOO and names:
        tool = unwrap(list(arguments[arguments.index(names[0]) :]))
        known = tool.match(_KNOWN)
        is_tool = known in _RUNNERS or known in formatters.FORMATTERS
        if (is_tool and known != "build") or (known and tool.name in ("turbo", "nx", "lerna")):
            return _known(tool, known)
        if call.name == "bun" and "." in names[0]:
            return _script(call)
    count = len(names) if key in tasks.MANY_TASKS else 1
    fallback = tasks.MANY_TASKS.get(key, "program")
    meanings = {
        tasks.OWN_MEANINGS.get(f"{key} {name}") or _meaning(name) or fallback
        for name in names[:count] or [tasks.TASK_RUNNERS[key] or "help"]
    }
    meaning = min(meanings, key=_TASK_PRIORITY.index)
    if meaning == "test" and any(word.startswith("-DskipTests") for word in arguments):
        meaning = "build"
    passed_on = arguments[arguments.index("--") + 1 :] if "--" in arguments else ()
    narrowed = _is_narrowed((*names[count:], *passed_on)) or (
        key != "tox" and _has_filter(call.words)
    )
    run = _from_meaning(meaning, narrowed)
    return replace(
        run,
        rewrites=run.rewrites or "--fix" in arguments,
        arguments=_passed_on(call, key, names),
        is_variant=meaning == "test" and _is_variant(names[:count], arguments),
    )


def _passed_on(call: Invocation, key: str, names: list[str]) -> tuple[str, ...]:
    """The arguments that a task runner hands to the tools of its task."""
    arguments = call.after(key)
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    passed = list(arguments[len(own) + 1 :])
    if call.name in ("gradle", "mvn"):
        return tuple(word for word in own if word not in names)
    if call.name == "npm":  # It keeps the options before `--` for itself.
        return (*[name for name in names[1:] if name in own], *passed)
    if key not in tasks.MANY_TASKS and names and names[0] in own:
        return (*own[own.index(names[0]) + 1 :], *passed)
    for word in own:
        if match := _ARGUMENTS_VARIABLE.match(word):
            passed += ["".join(parts) for parts in _QUOTED_WORD.findall(word, match.end())]
    return tuple(passed)


def _is_variant(names: list[str], arguments: tuple[str, ...] = ()) -> bool:
    return any(map(_CHOOSING_VARIABLE.match, arguments)) or (
        bool(tests := [name for name in names if _meaning(name) == "test"])
        and not any(
            tasks.WHOLE_SUITE_WORDS.issuperset(map(str.lower, _NAME_PART.findall(name[:200])))
            for name in tests
        )
    )


def _meaning(task: str) -> str:
    ordered = [part.lower() for part in _NAME_PART.findall(task[:200])]
    parts = set(ordered)
    if ordered and ordered[0] in tasks.LEADING_VERBS:
        parts -= tasks.SUBJECTS
    meaning = next((meaning for meaning, words in _TASK_WORDS if parts & words), "")
    return "lint" if meaning == "format" and "check" in parts else meaning


def _from_meaning(meaning: str, narrowed: bool) -> Run:
    if meaning == "endless":
        return Run(RunKind.PROGRAM, ("program",), endless=True)
    if meaning == "format":
        return Run(RunKind.SETUP, rewrites=True)
    kind = RunKind.LINT if meaning == "fix" else RunKind(meaning)
    families = (ANY_FAMILY,) if kind in CHECKS else ("program", "task")
    return Run(kind, families, narrowed, rewrites=meaning == "fix")


def _script(call: Invocation) -> Run:
    """A program of the project's own; `./run_tests.sh` is a check by its name."""
    words = call.words
    if call.name in wrappers.SHELLS and "-n" in words:
        return Run(RunKind.LINT, ("shellcheck",), narrowed=True)
    if call.name in wrappers.SHELLS or call.name == "python":
        words = words[1:]
    name = words[0].rpartition("/")[2] if words else ""
    is_trial = name.endswith(("test.py", "check.py")) and not name.startswith("run")
    if _TEST_SCRIPT.fullmatch(name) and not is_trial:
        run = _from_meaning(_meaning(name) or "test", _is_narrowed(words[1:]))
        return replace(run, arguments=words[1:], is_variant=_is_variant([name]))
    if call.name == "ruby" and any(map(_RUBY_TEST.search, words)):
        return Run(RunKind.TEST, ("minitest",), narrowed=True, arguments=words[1:])
    if call.head == ("docker", "compose", "up"):
        return Run(RunKind.SETUP, endless="-d" not in words and "--detach" not in words)
    families = ("program", "unittest", "pytest", "ctest")
    script = words if call.name == "python" else (call.path, *words[1:])
    return Run(RunKind.PROGRAM, families, narrowed=True, arguments=script)


def _has_filter(arguments: tuple[str, ...]) -> bool:
    return any(re.split("[=:]", word)[0] in runners.FILTER_OPTIONS for word in arguments)


def _is_narrowed(arguments: tuple[str, ...]) -> bool:
    # pytest's `-p plugin` and cargo's `--workspace` choose nothing.
    filters = tuple(
        word
        for word, value in zip(arguments, (*arguments[1:], ""), strict=False)
        if word != "--workspace" and not (word == "-p" and value.startswith("no:"))
    )
    return _has_filter(filters) or any(
        word.removeprefix("./").rstrip("/") not in runners.WHOLE_SUITE and word != "./"
        for word in operands(arguments, _VALUE_OPTIONS)
    )
