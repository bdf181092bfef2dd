"""What a file is, by its path within the project: source, test, docs or scratch.

The judge and `verify` both ask here.
"""

import posixpath
import re
from enum import StrEnum


class PathKind(StrEnum):
    SOURCE = "source"
    TEST = "test"
    SCRATCH = "scratch"
    DOCS = "docs"


_TEST_FOLDER = (
    r"(?i)(^|/)(tests?|__tests?__|__mocks__|__snapshots__|__fixtures__|test[_-]?data|fixtures|e2e"
    r"|fuzz_targets|cypress|testutils?|androidtest)/"
    r"|^testing/"
    # In these languages, a package of such a name is source.
    r"|(^|/)specs?/(?!.*\.(py|go|rs)$)"
    r"|(^|/)snapshots/(snap_|(?!.*\.(py|go|rs|[jt]sx?|java|kt|rb)$))"
)
# Such as `unit_tests/`, but also a shop's `ab_tests/`.
_MAY_BE_TEST_FOLDER = r"(?i)(.*/)?([\w.-]+[_.-]tests?|test_?(app|project))/"
_TEST_MODULE = (
    r"test[_-].*\.(py|[cm]?[jt]sx?|rb|sh|c|cc|cpp|php|lua|R)"
    r"|tests?\.(py|[cm]?[jt]s|rs|rb|sh|c|cc|cpp|php|lua)|.*[_.-]tests?\.\w+"
    r"|.*[_.-]spec\.([cm]?[jt]sx?|rb|lua|coffee)|.*\.(cy\.[jt]sx?|bats)"
    r"|\w+(Tests?|Spec|[a-z0-9]IT)\.(java|kt|scala|groovy|cs|fs|php|swift|cpp)"
)
_HARNESS = (
    r"conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|.*\.(snap|feature)|\.mocharc.*"
    r"|(jest|vitest)([.-][\w.-]+)?\.([cm]?[jt]s|json)|setupTests\.\w+|phpunit\.xml.*"
    r"|\.rspec|nextest\.toml"
)
_SCRATCH_FOLDER = (
    r"(^|/)(node_modules|__pycache__|\.git|\.?venv|\.tox|\.nox|\.\w*_?cache|\.next|\.turbo|\.gradle"
    r"|\.hypothesis|\.nyc_output|test-results|playwright-report"
    r"|htmlcov|[^/]+\.egg-info|\.?scratch(pad)?|\.tmp|\.[a-z]+/plans)(/|$)"
    r"|^(tmp|temp|dist|_?build|\.build|out|target|obj|coverage|repro|reproduction)(/|$)"
    r"|^(frontend|backend|client|server|web|ui|app)/(dist|build|coverage)(/|$)"
    r"|^(packages|apps|crates)/[^/]+/(dist|build|target|coverage)(/|$)"
)
_GENERATED_NAME = (
    r"\.(log|tmp|bak|backup|orig|rej|out|pid|pyc|o|prof|swp|tsbuildinfo)$"
    r"|(^|/)(\.coverage(\.[^/]+)?|coverage\.(html|xml|txt)|junit\.xml|lcov\.info|\.ds_store)$"
)
_SCRATCH_NAME = (
    r"\.(diff|patch)$"
    r"|^(repro|reproduce|reproducer|reproduction|scratch|mre|poc)([_.\d-]|$)|[_-]repro\.\w+$"
    r"|^(notes?|plan|todo)([_-][\w-]+)?(\.(md|txt))?$|[_-](plan|notes)\.(md|txt)$"
    r"|^\.?(commit|pr)[_-]?(msg|message|body|description)\.txt$"
    r"|^(out|output|results?|log)\d*\.txt$"
)
# Inside a package `debug.py` and `check_links.py` are source; only the top folder is a workbench.
_SCRATCH_AT_TOP = (
    r"(debug|tmp|temp|try|verify|demo|quick|minimal)[_-][^/]*\.\w+$"
    r"|(debug|tmp|temp|bug|issue)\d*\.\w+$"
    r"|(check|show)[_-](fix|bug|issue).*|edge[_-]cases?\.\w+$"
    r"|(check|inspect|investigate|explore|diagnose|trace|analy[sz]e|validate|confirm|simple|final"
    r"|comprehensive|example|issue|bug)_\w+\.py$|\w+_(debug|demo|bug|issue|verification)\d*\.py$"
)
_DOCS_NAME = (
    r"\.(md|mdx|markdown|rst|adoc)$"
    r"|^(readme|changelog|changes|news|license|licence|notice|authors|contributing)(\.txt)?$"
    # Like docs, these change nothing that a run could show.
    r"|^(\.(gitignore|gitattributes|editorconfig|mailmap)|codeowners|\.env\.(example|sample))$"
    r"|\.(png|jpe?g|gif|webp|ico|mp4|mov|webm|pdf)$"
)
_DOCS_FOLDER = r"(docs?|documentation|changelog\.d|\.changeset)(/|$)"
# No run on this machine can show a change to these either.
_CI = r"\.(github/workflows|circleci|buildkite|vscode|idea)/|(\.gitlab-ci\.yml|jenkinsfile)$"
_PROGRAM = (
    r"\.(pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|[ch](pp|c)?|cs|swift|rb|php|exs?|lua"
    r"|dart|sh|sql|proto|s?css|toml|ya?ml|snap)$"
)


def kind_of(path: str) -> PathKind:
    """With no listing at hand, a doubtful folder is taken for the tests'."""
    name, lower = posixpath.basename(path).lower(), path.lower()
    if is_generated(lower):
        return PathKind.SCRATCH
    # A command may name a folder, as `rm -r tests` does.
    if re.search(_TEST_FOLDER, path if "." in name else f"{path}/") or doubtful_folder(f"{path}/"):
        return PathKind.TEST
    if re.search(_SCRATCH_NAME, name):
        return PathKind.SCRATCH
    if re.search(_DOCS_NAME, name) or re.match(f"{_DOCS_FOLDER}|{_CI}", lower):
        return PathKind.DOCS
    if is_test(path):
        return PathKind.TEST
    return PathKind.SCRATCH if re.match(_SCRATCH_AT_TOP, lower) else PathKind.SOURCE


def kind_in_tree(path: str, *, is_tracked: bool, is_written: bool) -> PathKind:
    """What git tracks is nobody's scratch. A new file that no one wrote by hand may be output."""
    kind = kind_of(path)
    if is_tracked and kind is PathKind.SCRATCH and not is_generated(path.lower()):
        return PathKind.TEST if is_test(path) else PathKind.SOURCE
    may_be_code = is_tracked or is_written or re.search(_PROGRAM, path)
    return kind if may_be_code or kind is PathKind.DOCS else PathKind.SCRATCH


def is_test(path: str) -> bool:
    """A test, its data or its runner's settings. End a folder's path with a slash."""
    name = posixpath.basename(path)
    return bool(
        re.search(_TEST_FOLDER, path) or is_test_module(path) or re.fullmatch(_HARNESS, name)
    )


def is_test_module(path: str) -> bool:
    """A file that holds tests, and that other tests are unlikely to use."""
    return bool(re.fullmatch(_TEST_MODULE, posixpath.basename(path)))


def doubtful_folder(path: str) -> str:
    """The folder above this path that is the tests' only if it holds some, or ""."""
    found = re.match(_MAY_BE_TEST_FOLDER, path)
    return found[0] if found else ""


def is_generated(path: str) -> bool:
    return bool(re.search(_SCRATCH_FOLDER, path) or re.search(_GENERATED_NAME, path))
