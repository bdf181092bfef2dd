"""Read a failure: how it came about, its first lines, and the names that it did not find."""

import os
import re
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from guidance_core.lib import path_kinds
from guidance_core.lib.text import ESCAPE_CODE, plain
from guidance_core.verify.identity import GENERATED
from guidance_core.verify.results import Outcome, Result

MOST_READ = 20_000
LINES_KEPT, _LONGEST_LINE = 8, 300
_KIND = re.compile(r"\b\w{0,80}(?:Error|Exception)\b")
_FRAME = re.compile(r"(?<![\w@./+-])([\w@./+-]{1,400}\.\w+)(?::|\", line )(\d{1,9})")
_LIBRARY = re.compile(r"node_modules/|-packages/")
_STACK_LINE = re.compile(r"\s+at .*(:\d+\)?|<anonymous>\)|Method\))( \{)?$")
_NOT_FOUND = re.compile(
    r"""(?x)
    (?: no\ attribute | have\ the\ attribute | import\ name | module\ named | keyword\ argument
      | export\ named | exported\ member | find\ module | load\ url | resolve\ import | undefined:
      | unknown\ field | cannot\ find\ \w+ | unresolved\ imports? | no\ [\w\ ]{1,30}\ named
      | local\ variable | symbol:\ +\w+ ) \ ['"`]? ([\w./:@-]+)
    | \b(\w+) ['"`)]? \ (?: is\ not\ (?:a\ function|a\ constructor|defined)
      | undefined\ \( | does\ not\ exist )
    """
)


@dataclass
class Failures:
    """Reads the failures of one run, while the copy is still that run's tree."""

    root: Path
    # Where the command ran.
    folder: Path
    _files: dict[Path, list[str]] = field(default_factory=dict)

    def read(
        self,
        message: str,
        trace: str = "",
        kind: str = "",
        unit: str = "",
        outcome: Outcome = Outcome.FAILED,
    ) -> Result:
        message, trace = self._relative(message), self._relative(trace or message)
        if not kind and (named := _KIND.search(message)):
            kind = named[0]
        found = (self._statement(path, int(line), unit) for path, line in _FRAME.findall(trace))
        statements = sorted(filter(None, found))
        text = first_lines(message)
        # With no statement to go by, only the same words show the same failure.
        way = [line for line, _ in statements] or [GENERATED.sub("#", _FRAME.sub(r"\1", text))]
        return Result(outcome, (kind, *way), text, tuple(twins for _, twins in statements))

    def _relative(self, text: str) -> str:
        text = ESCAPE_CODE.sub("", text[:MOST_READ])
        return text.replace(f"{self.root.as_uri()}/", "").replace(f"{self.root}/", "")

    def _statement(self, path: str, number: int, unit: str) -> tuple[str, int] | None:
        """Its text and its twins above it, since any edit above would change its number."""
        if _LIBRARY.search(path) or not (path_kinds.is_test(path) or path.endswith(".rs")):
            return None
        for folder in (self.root / unit, self.root, self.folder):
            if (file := folder / path).is_relative_to(self.root) and os.access(file, os.R_OK):
                if file not in self._files:
                    text = file.read_text(errors="replace") if file.is_file() else ""
                    self._files[file] = [line.strip() for line in text.split("\n")]
                *above, line = self._files[file][:number] or [""]
                return line, above.count(line)
        return None


def readable_lines(text: str) -> list[str]:
    lines = (plain(line[: 10 * _LONGEST_LINE]).rstrip() for line in text.split("\n"))
    return [line[:_LONGEST_LINE] for line in lines if line and not _STACK_LINE.match(line)]


def first_lines(message: str) -> str:
    return textwrap.dedent("\n".join(readable_lines(message)[:LINES_KEPT]))


def names_not_found(text: str) -> set[str]:
    """The last part of each, without a file's suffix."""
    names = ("".join(groups) for groups in _NOT_FOUND.findall(text))
    return {re.split(r"[./:]", re.sub(r"\.([cm]?[jt]sx?)?$", "", name))[-1] for name in names}


def is_deprecation(result: Result) -> bool:
    """A suite that makes such warnings errors fails as if the name were already gone."""
    return bool(result.way and re.fullmatch(r"\w*(Deprecat|RemovedIn)\w*Warning", result.way[0]))
