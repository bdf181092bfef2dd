"""Read from a check's arguments what it was asked to cover."""

import posixpath
import re
from collections.abc import Iterator

from guidance_core.judge.shell.effects import CHECKS, RunKind, Selection
from guidance_core.judge.shell.flow import Stage
from guidance_core.judge.shell.paths import absolute
from guidance_core.judge.shell.runners import RUNNERS
from guidance_core.judge.shell.runners.record import Options
from guidance_core.judge.shell.runs import Run
from guidance_core.judge.shell.tables import runners, tasks

_MAX_WORDS = 400
_EVERYTHING = frozenset({".", "./", "./...", "...", "//..."})
_UNKNOWN_RUNNER = Options(
    names="-t --testNamePattern --test-name-pattern -run -g --grep",
    expressions="-k",
    excluded="--deselect --ignore --skip -skip",
    operand=RUNNERS["pytest"].options.operand,
)
_OTHER_CHECK = Options(
    excluded="--exclude",
    opaque="-p --package",
    values="--select --ignore --ext --config-file --outDir --tsconfig",
    subcommands="check run",
)
_SPECIAL = re.compile(r"(?<!\\)[\[\](){}?+*^$]|\\\w")
_ALL_BUT = re.compile(r"\^?\(\?!(?:\.\*)?([^()]*)\)(?:\.\*\$?)?")
_GROUP = re.compile(r"([^()|]*)\((?:\?:)?([^()]*)\)([^()|]*)")
_LOOSE_ENDS = re.compile(r"^(\^|\.?\*)+|(\.?\*|\$)$")


def read_selection(stage: Stage, run: Run, runner: str) -> Selection:
    folder, is_filtered = _place(stage)
    if run.kind not in CHECKS and not runner:
        return Selection(folder)
    options = RUNNERS[runner].options if runner else _UNKNOWN_RUNNER
    choices = _Choices(options if runner or run.kind is RunKind.TEST else _OTHER_CHECK)
    choices.read(run.arguments[:_MAX_WORDS])
    paths = choices.paths
    if options.default_path and not run.is_task:
        paths = [] if {"./...", "..."} & set(paths) else paths or [options.default_path]
    elif not _EVERYTHING.isdisjoint(paths):
        paths = []
    is_computed = "xargs" in stage.call.wrappers or len(run.arguments) > _MAX_WORDS
    return Selection(
        folder,
        tuple(dict.fromkeys(paths)),
        () if choices.has_whole_file and choices.has_node else tuple(dict.fromkeys(choices.names)),
        tuple(dict.fromkeys(choices.excluded)),
        choices.opaque or run.is_variant or is_filtered or is_computed,
    )


def _place(stage: Stage) -> tuple[str, bool]:
    """The folder that the tool or a wrapper is sent to, and whether one picks among packages."""
    folder, program = stage.folder, ""
    is_filtered = "yarn workspace" in stage.call.wrappers
    words = [*stage.step.words[:_MAX_WORDS], ""]
    for position, word in enumerate(words[:-1]):
        option, has_value, value = word.partition("=")
        value = value if has_value else words[position + 1]
        if word == "--":
            program = ""
        elif (name := word.rpartition("/")[2]) in tasks.FOLDER_OPTIONS:
            program = name
        elif name == stage.call.name:
            program = ""
        elif option in tasks.FOLDER_OPTIONS.get(program, "").split():
            folder = absolute(posixpath.dirname(value) if ".toml" in value else value, folder)
        elif option in tasks.PACKAGE_OPTIONS.get(program, "").split():
            is_filtered = True
    return folder, is_filtered


class _Choices:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.paths: list[str] = []
        self.names: list[str] = []
        self.excluded: list[str] = []
        self.opaque = self.has_whole_file = self.has_node = False

    def read(self, arguments: tuple[str, ...]) -> None:
        options = self.options
        for option, value in self._pairs(arguments):
            if "`" in value or re.search(r"\$[\w({]", value):
                self.opaque = self.opaque or option not in runners.VALUE_OPTIONS
            elif not option:
                self._operand(value)
            elif option in options.names.split():
                self._pattern(value)
            elif option in options.expressions.split():
                self._expression(value)
            elif option in options.paths:
                self.paths.append(options.paths[option].format(value))
            elif option in options.excluded.split():
                path, name = options.operand(value)
                self.excluded += _alternatives(name or path) or [value]
            elif option not in options.values.split() + options.flags.split():
                opaque = f"{options.opaque} {options.opaque_flags}".split()
                self.opaque = self.opaque or option in opaque or option in runners.FILTER_OPTIONS

    def _pairs(self, arguments: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        """Each option with its value, and each operand with the option ""."""
        own = self.options
        choosing = f"{own.names} {own.expressions} {own.excluded} {own.opaque} {own.values}".split()
        flags = f"{own.flags} {own.opaque_flags} -- --verbose --quiet".split()
        valued = {*choosing, *own.paths, *runners.VALUE_OPTIONS, *runners.FILTER_OPTIONS} - {*flags}
        words, may_be_value = iter(arguments), False
        for word in words:
            option, has_value, value = word.partition("=")
            if word in flags:
                yield word, ""
            elif not word.startswith("-"):
                # After an option that we do not know, only a path is surely not its value.
                is_value = may_be_value and "/" not in word and "." not in word
                is_number = word.replace(".", "").isdigit()
                if not is_value and not is_number and word not in own.subcommands.split():
                    yield "", word
            elif has_value or word in valued:
                yield option, value if has_value else next(words, "")
            elif re.fullmatch(r"-[vqxs]+[kmt]", word) and f"-{word[-1]}" in valued:
                yield f"-{word[-1]}", next(words, "")
            may_be_value = word.startswith("--") and not (
                has_value or word in valued or word in flags
            )

    def _operand(self, word: str) -> None:
        path, name = self.options.operand(word)
        path, has_line = re.subn(r"(:\d+){1,8}$", "", path)
        self.paths += [path] if path else []
        self.names += [name] if name else []
        self.opaque = self.opaque or bool(has_line)
        self.has_node = self.has_node or bool(path and name)
        self.has_whole_file = self.has_whole_file or not name

    def _pattern(self, pattern: str) -> None:
        all_but = _ALL_BUT.fullmatch(pattern)
        found = _alternatives(all_but[1] if all_but else pattern)
        (self.excluded if all_but else self.names).extend(filter(None, found))
        self.opaque = self.opaque or not found

    def _expression(self, text: str) -> None:
        """`a or b`, `not a and not b`, `a and not (b or c)`. Any other is opaque."""
        text = re.sub(
            r"\bnot \(([^()]*)\)", lambda m: "not " + m[1].replace(" or ", " and not "), text
        )
        terms = [term.strip() for term in text.split(" and ")]
        excluded = [term[4:] for term in terms if term.startswith("not ")]
        wanted = [term.strip("()") for term in terms if not term.startswith("not ")]
        names = [name.strip() for term in wanted for name in term.split(" or ")]
        if len(wanted) > 1 or any(re.search(r"[\s()]", name) for name in names + excluded):
            self.opaque = True
        else:
            self.names += filter(None, names)
            self.excluded += excluded


def _alternatives(pattern: str) -> list[str]:
    """The plain texts that a regular expression chooses, or none if it is not that simple."""
    pattern = pattern[:2000]
    choices = pattern.split("|")
    if group := _GROUP.fullmatch(pattern):
        choices = [group[1] + choice + group[3] for choice in group[2].split("|")]
    choices = [_LOOSE_ENDS.sub("", choice).replace("$/^", "/") for choice in choices]
    if any(map(_SPECIAL.search, choices)):
        return []
    return [choice.replace("\\", "") for choice in choices]
