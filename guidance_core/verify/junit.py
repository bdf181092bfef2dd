"""Read JUnit XML as a stream, since a report may hold all that the tests printed."""

import posixpath
from collections.abc import Callable, Iterable
from pathlib import Path
from xml.sax import SAXParseException, parse
from xml.sax.handler import ContentHandler
from xml.sax.xmlreader import AttributesImpl

from guidance_core.lib.errors import Refused
from guidance_core.lib.text import one_line
from guidance_core.verify.failures import MOST_READ, Failures
from guidance_core.verify.results import PASSED, SKIPPED, Results, Test

# From a case's class and name.
Locate = Callable[[str, str], Test]


class _NoReportError(Exception):
    pass


class _Report(ContentHandler):
    def __init__(self, results: Results, failures: Failures, locate: Locate) -> None:
        self.results, self.failures, self.locate = results, failures, locate
        self.is_report = False
        self.suites: list[str] = []
        self.test, self.result = Test(""), PASSED
        self.failure: dict[str, str] | None = None

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        if not self.is_report and name not in ("testsuites", "testsuite"):
            raise _NoReportError
        self.is_report = True
        if name == "testsuite":
            self.suites.append(attrs.get("name", ""))
        elif name == "testcase":
            group = attrs.get("classname") or "".join(self.suites[-1:])
            self.test = self.locate(group, attrs.get("name") or "(unnamed)")
            self.result = PASSED
        elif name == "skipped" and self.result.passes:
            self.result = SKIPPED
        elif name in ("failure", "error"):
            self.failure = {"message": "", "type": "", **dict(attrs.items()), "trace": ""}

    def characters(self, content: str) -> None:
        if self.failure and len(self.failure["trace"]) < MOST_READ:
            self.failure["trace"] += content

    def endElement(self, name: str) -> None:
        if name == "testsuite":
            self.suites.pop()
        elif name == "testcase":
            self.results.add(self.test, self.result)
        elif name in ("failure", "error") and (said := self.failure):
            self.failure = None
            message = said["message"] or said["trace"]
            if said["type"].endswith(("Error", "Exception")):
                message = f"{said['type']}: {message.removeprefix(said['type'])}"
            self.result = self.failures.read(
                message, said["trace"], said["type"], posixpath.dirname(self.test.unit)
            )


def _nowhere(group: str, name: str) -> Test:
    return Test("", ".".join(filter(None, (group, name))))


def read(files: Iterable[Path], failures: Failures, locate: Locate = _nowhere) -> Results | None:
    """None if no file is a report."""
    results, is_any = Results(), False
    for file in files:
        report = _Report(results, failures, locate)
        try:
            with file.open("rb") as stream:
                parse(stream, report)
        except _NoReportError:
            continue
        except (SAXParseException, LookupError, ValueError) as error:
            if report.is_report:
                cause = str(error).replace(f"{failures.root}/", "")
                raise Refused(
                    f"A JUnit report does not parse: {one_line(cause)}. "
                    "Mend what writes it, or give a command that writes none."
                ) from None
        is_any |= report.is_report
    return results if is_any else None
