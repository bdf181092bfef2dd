"""Find the places of a whole change, and the code in it that was written for the test."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from guidance_core.verify import syntax
from guidance_core.verify.change import Change, ChangedFile
from guidance_core.verify.git import GitFailed
from guidance_core.verify.kinds import Kind
from guidance_core.verify.languages import Language, language_of
from guidance_core.verify.places import hunks, matching, tailoring
from guidance_core.verify.places.knock_outs import Versions, body_of
from guidance_core.verify.places.place import Place
from guidance_core.verify.places.statements import every, field, outermost, text_of
from guidance_core.verify.results import Test

_NO_PLACES = re.compile(
    r"(^|/)(migrations|alembic/versions|settings|docs?|examples?|benches|benchmarks?)/"
    r"|(^|/)(\w*settings\w*|setup|manage|[aw]sgi)\.py$|\.config\.\w+$|\.d\.[cm]?ts$|(^|/)build\.rs$"
)
_GENERATED = re.compile(r"(?i)code generated|@generated|auto-?generated|do not edit")
_LONGEST_LINE = 2000


@dataclass(frozen=True)
class Survey:
    change: Change
    # The changed source that some suite runs.
    paths: Collection[str]

    @cached_property
    def places(self) -> list[Place]:
        return [place for file in self.files for place in self._places_of(file)]

    @cached_property
    def files(self) -> list[ChangedFile]:
        return [
            file
            for file in self.change.of_kind(Kind.SOURCE)
            if file.new and file.path in self.paths and not _NO_PLACES.search(file.path)
        ]

    def written_for(self, fixed: Collection[Test]) -> list[tuple[str, int]]:
        tested = set(self._tested_values(fixed))
        return [
            (file.path, line)
            for file in self.files
            if (language := language_of(file.path)) and self._is_readable(file)
            for line in sorted(tailoring.lines_for_the_test(language, *self._texts(file), tested))
        ]

    def _places_of(self, file: ChangedFile) -> list[Place]:
        if not self._is_readable(file):
            return [Place(file.path, 1, ())]
        if not (language := language_of(file.path)):
            return hunks.places(file.path, *self._texts(file))
        try:
            return Versions(file.path, language, *self._texts(file), self._old_bodies).places()
        except RecursionError:
            return [Place(file.path, 1, ())]

    def _texts(self, file: ChangedFile) -> tuple[str, str]:
        """The old source has the new tests, so that a test inside it is no difference."""
        return self.change.text(self.change.without_fix(file)), self.change.text(file.new)

    def _is_readable(self, file: ChangedFile) -> bool:
        old, new = self._texts(file)
        if max(len(old), len(new)) > syntax.MOST_CHARACTERS or _GENERATED.search(new[:500]):
            return False
        is_minified = len(new) > _LONGEST_LINE and len(new) / (new.count("\n") + 1) > 200
        return not is_minified and file.path not in self._unparsed

    @cached_property
    def _unparsed(self) -> list[str]:
        return self.change.unparsed

    @cached_property
    def _old_bodies(self) -> set[bytes]:
        """Only those of which there are no more now: a copy is new code, and a move is not."""
        old, new = Counter[bytes](), Counter[bytes]()
        for file in self.change.of_kind(Kind.SOURCE):
            if language := language_of(file.path):
                old.update(_bodies(language, self.change.text(file.old)))
                new.update(_bodies(language, self.change.text(file.new)))
        return {body for body in old if old[body] >= new[body]}

    def _tested_values(self, fixed: Collection[Test]) -> Iterator[str]:
        """The literals on the lines that were added to tests, and in each fixed test itself."""
        change = self.change
        for file in change.tests:
            language = language_of(file.path)
            if language and len(new := change.text(file.new)) <= syntax.MOST_CHARACTERS:
                old = change.text(change.with_old_tests(file))
                spans = matching.unequal(old.split("\n"), new.split("\n"))
                added = {line for _, span in spans for line in span}
                yield from tailoring.values_in(syntax.parse(language, new), added)
        titles = {re.split(r"::| > ", re.split(r" ?\[|/", test.name)[0])[-1] for test in fixed}
        for path in self._files_of(fixed, titles):
            whole = change.copy.repository.root / path
            if (language := language_of(path)) and whole.stat().st_size <= syntax.MOST_CHARACTERS:
                for node in every(syntax.parse(language, whole.read_text(errors="replace"))):
                    given = (
                        arguments.named_children if (arguments := field(node, "arguments")) else []
                    )
                    title = field(node, "name") or next(iter(given), None)
                    if text_of(title).strip(b"\"'`").decode(errors="replace") in titles - {""}:
                        yield from tailoring.values_in(node)

    def _files_of(self, fixed: Collection[Test], titles: Collection[str]) -> set[str]:
        root = self.change.copy.repository.root
        files = {test.unit for test in fixed if test.unit and (root / test.unit).is_file()}
        # Go and Rust name a package, so the test is looked for.
        unplaced = [title for title in titles if title.isidentifier()] if not files else []
        listing = ("grep", "-lzwIF", "-f-", self.change.snapshot, "--", "*.go", "*.rs")
        try:
            found = self.change.copy.git(*listing, fed="\n".join(unplaced)) if unplaced else ""
        except GitFailed:
            found = ""
        return files | {path.partition(":")[2] for path in found.split("\0")[:-1]}


def _bodies(language: Language, text: str) -> list[bytes]:
    if len(text) > syntax.MOST_CHARACTERS:
        return []
    functions = outermost(syntax.parse(language, text), lambda n: n.type in language.functions)
    return [body_of(body) for function in functions if (body := field(function, "body"))]
